"""The self-contained wheel, which scripts/build-wheel makes from the one in RONDO_WHEEL."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rondo
from systems import HERE, run

SYSTEM = r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z|cuda|nvidia.*)\.so|ld-linux"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if "RONDO_WHEEL" not in os.environ or not any(Path(rondo.__path__[0]).glob("*mumps*")):
        pytest.skip("RONDO_WHEEL is not set, or that build has no MUMPS")
    folder = tmp_path_factory.mktemp("wheel")
    variables = os.environ | {"PYTHON": sys.executable, "RONDO_WHEEL_DIR": str(folder)}
    script = HERE.parent.parent / "scripts/build-wheel"
    subprocess.run([script, os.environ["RONDO_WHEEL"]], env=variables, check=True)
    [wheel] = folder.glob("rondo-*manylinux*.whl")
    shutil.unpack_archive(wheel, folder / "site", "zip")
    return folder / "site"


def test_it_solves_with_no_library_of_the_system_but_the_languages(installed):
    printed = run(f"""
        import sys
        sys.path.insert(0, "{installed}")
        loaded = lambda: {{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}}
        A, b = grid(20), random(400)
        before = loaded()
        import rondo
        for options in {{}}, dict(precond="direct"), dict(precond="amg", devices=3, backend="host"):
            assert residual(A, rondo.solve(A, b, **options), b) < 1e-8
        print(*loaded() - before)
    """)
    assert f"{installed}/rondo/librondo_mumps" in printed
    for library in printed.split():
        assert re.search(f"^{installed}|{SYSTEM}|cpython", library)
    for library in installed.rglob("*.so*"):
        needed = subprocess.check_output(["objdump", "-p", library], text=True)
        for name in re.findall(r"NEEDED +(\S+)", needed):
            assert re.match(SYSTEM, name) or any(installed.rglob(name)), f"{library} needs {name}"
    assert (installed / "rondo/py.typed").exists()
    assert (installed / "rondo/_core.pyi").exists()


def test_beside_mpi_it_serves_single_ranks(installed):
    pytest.importorskip("mpi4py")
    code = f"""
        import os, sys, pytest
        sys.path.insert(0, "{installed}")
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        import rondo
        from mpi4py import MPI
        A, b = grid(9), random(81)
        assert residual(A, rondo.solve(A, b, comm=MPI.COMM_SELF), b) < 1e-8
        pytest.raises(rondo.Unavailable, rondo.Solver, A, comm=MPI.COMM_WORLD).match("from source")
    """
    run(code, launcher=[os.environ.get("MPIEXEC", "mpiexec"), "-n", "2"])
