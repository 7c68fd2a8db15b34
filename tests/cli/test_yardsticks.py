import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
import scipy.io

SCRIPT = Path(__file__).parents[2] / "scripts/yardsticks"
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
PEERS = """problem\tsetup_ms\tsolve_ms\tresidual
poisson7:16\t9000\t1000\t1e-9
poisson7:16\t1\t4000\t2e-8
poisson7:16\t1\t1\t1e-3
poisson7:16\t1\t1\tnan
"""


def yardsticks(rondo, *arguments):
    bench = Path(rondo.options.rondo).with_name("rondo-bench")
    if not bench.exists():
        pytest.skip("rondo-bench was not built")
    command = [sys.executable, SCRIPT, "--bench", bench, *arguments]
    return subprocess.run(command, cwd=rondo.folder, capture_output=True, text=True, timeout=300)


def test_ratios_are_to_the_best_setting_that_converged(rondo):
    (rondo.folder / "peers.tsv").write_text(PEERS)
    file = rondo.write("own.mtx", reference.anisotropic7(5))
    done = yardsticks(rondo, "poisson7:16", file, file, "--peers=peers.tsv", "--chart=chart.svg")
    assert done.returncode == 0, done.stderr
    rows = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]
    first, again = (row for row in rows if row[0] == "poisson7:16")
    assert (first[7], again[7]) == ("4001.0", "1000.0")
    assert float(first[8]) == pytest.approx(4001 / (float(first[3]) + float(first[4])), rel=0.1)
    assert float(again[8]) == pytest.approx(1000 / float(again[4]), rel=0.1)
    assert [row[7:] for row in rows if row[0] == "own"] == 4 * [["", ""]]
    assert "poisson7:16" in (rondo.folder / "chart.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent.mtx"], "absent.mtx"), (["poisson7:4", "--peers=bad.tsv"], "bad.tsv is not a table")],
)
def test_bad_input_is_named(rondo, arguments, cause):
    (rondo.folder / "bad.tsv").write_text("problem,setup_ms\nx,1\n")
    done = yardsticks(rondo, *arguments)
    assert done.returncode == 2
    assert cause in done.stderr


def test_recorded_times_of_a_gpu_are_not_compared_with_the_host(rondo, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = yardsticks(rondo, "poisson7:32", "tets:6")
    assert done.returncode == 0, done.stderr
    assert "no ratios" in done.stderr
    assert "Ratio" not in done.stdout
    assert done.stdout.count("| tets:6 |") == 2


def test_an_application_is_solved_with_its_hints(rondo):
    folder = rondo.folder / "poisson7:16"
    folder.mkdir()
    scipy.io.mmwrite(str(folder / "A.mtx"), reference.poisson7(4))
    scipy.io.mmwrite(str(folder / "b.mtx"), np.ones((64, 1)))
    for name in "Ab":
        (folder / f"{name}.mtx").rename(folder / f"{name}.petsc")
    (rondo.folder / "peers.tsv").write_text(PEERS)
    command = [sys.executable, SCRIPT.with_name("applications"), folder, "--peers=peers.tsv"]
    command += ["--rondo", rondo.options.rondo, "--", "--precond=jacobi"]
    row = subprocess.check_output(command, cwd=rondo.folder, text=True).splitlines()[2]
    assert row.startswith("| poisson7:16 | 64 | cg, jacobi |")
    assert "| 4001 |" in row
    (folder / "hints.json").write_text('{"block_size": 5}')
    done = subprocess.run(command, cwd=rondo.folder, capture_output=True, text=True)
    assert done.returncode == 2
    assert "block-size 5 does not divide" in done.stderr


def test_the_mesh_gives_a_definite_laplacian(rondo):
    subprocess.run([sys.executable, BENCHMARKS / "mesh.py", "9", rondo.folder / "a"], check=True)
    assert rondo.run("convert", "a", "--output", "a.mtx").returncode == 0
    a = scipy.io.mmread(str(rondo.folder / "a.mtx")).toarray()
    assert a.shape == (2 * 6**3, 2 * 6**3)
    assert np.array_equal(a, a.T)
    assert np.linalg.eigvalsh(a)[0] > 0
    assert np.sum(abs(a.sum(axis=1)) < 1e-12) >= 2 * 3**3  # The rows far from the boundary.


def test_a_peer_is_handed_each_problem_as_a_petsc_file(rondo):
    driver = rondo.folder / "driver"
    driver.write_text('#!/bin/sh\necho a note\nprintf "%s\\t%s\\n" "$2" $(wc -c <"$1")\n')
    driver.chmod(0o755)
    file = rondo.folder / rondo.write("own.mtx", reference.poisson7(2))
    command = [sys.executable, BENCHMARKS / "time_peers.py", "--rondo", rondo.options.rondo]
    table = subprocess.check_output([*command, "--driver", driver, "poisson7:2", file], text=True)
    head, *rows = table.splitlines()
    assert head == (BENCHMARKS / "h100.tsv").read_text().splitlines()[0]
    size = 16 + 4 * 8 + 12 * 32  # The header, 8 rows and 32 entries.
    assert rows == [f"poisson7:2\t{size}", f"own\t{size}"]
