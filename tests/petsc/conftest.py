import shlex
import subprocess
from pathlib import Path

import pytest

SKIPPED = 77


def pytest_addoption(parser):
    for name in ("plugin", "tutorials", "mpiexec", "mpicxx", "flags"):
        parser.addoption(f"--{name}")


def pytest_sessionstart(session):
    folder = Path(session.config.option.tutorials)
    if not (folder / "ksp/ksp/tutorials/ex2.c").exists():
        pytest.exit(f"skipped: PETSc's tutorials are not in {folder}", returncode=SKIPPED)


def output_of(*command, cwd):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def tutorial(request, tmp_path_factory):
    """Runs one, such as ksp/ksp/ex2, with the plug-in loaded, and gives its output."""
    given = request.config.option
    folder = tmp_path_factory.mktemp("tutorials")

    def run(name, ranks, options):
        program = folder / name.replace("/", "-")
        if not program.exists():
            source = Path(given.tutorials, Path(name).parent, "tutorials", Path(name).name + ".c")
            flags = shlex.split(given.flags)
            output_of(given.mpicxx, "-xc", source, "-xnone", *flags, "-o", program, cwd=folder)
        words = ["-dll_append", given.plugin, "-ksp_converged_reason", *options.split()]
        return output_of(given.mpiexec, "-n", ranks, program, *words, cwd=folder)

    return run
