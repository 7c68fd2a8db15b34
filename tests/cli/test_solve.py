import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import reference
import scipy.sparse as sp

A = reference.diffusion7(5)
CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.toml"))


def test_report_and_summary(rondo):
    done = rondo.run(
        "solve", rondo.write("A.mtx", A), "--json", "r.json", "--output", "x.mtx", ranks=2
    )
    report = json.loads((rondo.folder / "r.json").read_text())
    assert done.returncode == 0
    assert done.stdout.count("converged") == 1
    assert report["relative_residual"] == pytest.approx(
        reference.residual(A, np.ones(125), rondo.read())
    )
    assert (report["status"], report["rhs"], report["ranks"], report["nodes"]) == (
        "converged",
        "ones",
        2,
        1,
    )
    assert set(report["seconds"]) == {"read", "upload", "setup", "solve"}
    assert report["peak_bytes"] > 12 * A.nnz / 2
    if report["backend"] == "host":
        assert done.stderr.count("Running on the host") == 1
        assert "host" in report["warnings"][0]


def test_gzip_guess_and_tolerances(rondo):
    plain = rondo.folder / rondo.write("A.mtx", A)
    (rondo.folder / "A.mtx.gz").write_bytes(gzip.compress(plain.read_bytes()))
    loose = rondo.solve("A.mtx.gz", "--rtol", "1e-3", "--output", "x.mtx")
    assert 1e-8 < loose["relative_residual"] <= 1e-3
    assert rondo.solve("A.mtx", "--rtol", "1e-3", "--x0", "x.mtx")["iterations"] == 0
    assert rondo.solve("A.mtx", "--rtol", "0", "--atol", "12")["iterations"] == 0


def test_more_workers_than_rows(rondo):
    rondo.write("A.mtx", sp.diags([2.0, 2.0, 2.0]))
    for precond in ("auto", "chebyshev"):
        report = rondo.solve(
            "A.mtx", "--devices", 2, "--precond", precond, "--output", "x.mtx", ranks=3
        )
        assert report["workers"] == 6
        assert rondo.read() == pytest.approx(3 * [0.5])


def test_not_converging_still_writes_everything(rondo):
    options = "--max-iters=3", "--precond=jacobi", "--output=x.mtx", "--history=h.csv"
    report = rondo.solve(rondo.write("A.mtx", A), *options, status=3, ranks=2)
    assert (report["status"], report["iterations"]) == ("max_iterations", 3)
    assert report["relative_residual"] == pytest.approx(
        reference.residual(A, np.ones(125), rondo.read())
    )
    history = np.genfromtxt(rondo.folder / "h.csv", delimiter=",", names=True)
    assert list(history["iteration"]) == [1, 2, 3]
    assert history["relative_residual"][-1] == pytest.approx(report["relative_residual"])


@pytest.mark.parametrize("method", ["cg", "pipecg", "bicgstab", "gmres", "minres"])
def test_fixed_iterations_run_past_convergence(rondo, method):
    report = rondo.solve(
        "--problem", "poisson7:2", "--method", method, "--fixed-iters", 300, "--repeat", 2
    )
    assert (report["status"], report["iterations"], len(report["rounds"])) == (
        "max_iterations",
        300,
        1,
    )


def test_fixed_iterations_outlast_an_underflow(rondo):
    b = np.random.default_rng(5).standard_normal((64, 100))
    files = rondo.write("A.mtx", reference.diffusion7(4)), "--rhs", rondo.write("b.mtx", b)
    report = rondo.solve(*files, "--method", "cg", "--precond", "jacobi", "--fixed-iters", 5000)
    assert {(one["status"], one["iterations"]) for one in report["rounds"]} == {
        ("max_iterations", 5000)
    }
    assert max(one["relative_residual"] for one in report["rounds"]) < 1e-13


def test_a_null_space_from_a_file(rondo):
    a = reference.pressure7(4)
    b = a @ reference.sines(64) + 0.5
    files = rondo.write("A.mtx", a), "--rhs", rondo.write("b.mtx", b)
    assert "--nullspace" in " ".join(rondo.solve(*files, status=3)["warnings"])
    report = rondo.solve(*files, "--nullspace", rondo.write("n.mtx", np.full(64, 3.0)), ranks=2)
    assert report["nullspace_share"] == pytest.approx(4 / np.linalg.norm(b))


def test_reproducible_files_are_identical(rondo):
    def solution(ranks, devices):
        rondo.solve(
            *f"--problem diffusion7:12 --reproducible --devices {devices} --output x.mtx".split(),
            ranks=ranks,
        )
        return (rondo.folder / "x.mtx").read_bytes()

    assert len({solution(*layout) for layout in [(1, 1), (2, 1), (1, 3), (2, 2), (3, 2)]}) == 1


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_shipped_configs(rondo, config):
    assert rondo.solve("--config", config)["status"] == "converged"


def test_info(rondo):
    done = rondo.run("info", "--backend", "host", "--devices", 2, "--json", "-", ranks=2)
    report = json.loads(done.stdout)
    assert report["checks"] == {"all_reduce": True, "all_gather": True}
    assert (report["workers"], len(report["devices"]), report["transport"]) == (4, 4, "mpi")


def test_help_is_printed_once(rondo):
    done = rondo.run("solve", "--help", ranks=2)
    assert done.returncode == 0
    assert done.stdout.count("--max-iters") == 1


def test_a_right_hand_side_in_the_matrix_file(rondo):
    b = reference.sines(125)
    parts = [
        ([1211216, 125, 125, A.nnz, *np.diff(A.indptr), *A.indices], ">i4"),
        (A.data, ">f8"),
        ([1211214, 125], ">i4"),
        (b, ">f8"),
    ]
    (rondo.folder / "system").write_bytes(b"".join(np.array(*part).tobytes() for part in parts))
    assert rondo.solve("system", "--output", "x.mtx", ranks=2)["rhs"] == "system"
    assert reference.residual(A, b, rondo.read()) <= 1e-8
