import numpy as np
import pytest
import reference


@pytest.mark.parametrize("name", ["anisotropic7", "elasticity"])
def test_problem_is_as_defined(rondo, name):
    a = getattr(reference, name)(5)
    b = np.random.default_rng(1).normal(size=a.shape[0])
    rondo.solve(
        *f"--problem {name}:5 --precond amg --rtol 1e-11 --devices 4 --output x.mtx --rhs".split(),
        rondo.write("b.mtx", b),
    )
    assert reference.residual(a, b, rondo.read()) < 2e-11


def test_report_tells_the_hierarchy(rondo):
    options = "--problem poisson7:16 --precond amg --devices 2 --amg-precision double"
    report = rondo.solve(*options.split())
    amg = report["amg"]
    levels = amg["hierarchy"]
    assert amg["levels"] == len(levels) > 1
    assert levels[0] == {
        "rows": 4096,
        "nonzeros": report["nonzeros"],
        "workers": 2,
        "precision": "double",
    }
    total = sum(level["nonzeros"] for level in levels)
    assert amg["operator_complexity"] == pytest.approx(total / report["nonzeros"])


def test_rigid_body_modes_from_a_file(rondo):
    n = 6
    nodes = np.array([node for node in reference.cells(n + 1) if node[0] > 0], dtype=float)
    modes = [np.tile(axis, len(nodes)) for axis in np.eye(3)]
    modes += [np.cross(axis, nodes).ravel() for axis in np.eye(3)]
    system = [rondo.write("a.mtx", reference.elasticity(n)), "--precond", "amg", "--devices", 2]
    file = rondo.write("modes.mtx", np.transpose(modes))
    told = rondo.solve(*system, "--block-size", 3, "--near-nullspace", file)
    assert told["amg"]["hierarchy"][1]["rows"] % 6 == 0
    assert told["iterations"] < rondo.solve(*system)["iterations"]


@pytest.mark.parametrize(("refresh", "reused"), [("auto", "pattern"), ("full", "nothing")])
def test_refresh(rondo, refresh, reused):
    report = rondo.solve(*f"--problem heat:12 --rounds 3 --precond amg --refresh {refresh}".split())
    assert [one["reused"] for one in report["rounds"]] == ["nothing", reused, reused]


@pytest.mark.parametrize(
    "problem", ["diffusion7:20", "convection7:12", "elasticity:6", "heat:16 --rounds 3"]
)
def test_reproducible_files_are_identical(rondo, problem):
    files = set()
    for ranks, devices in [(1, 1), (1, 3), (1, 4), (1, 6) if rondo.backend == "cuda" else (2, 3)]:
        options = f"--problem {problem} --precond amg --reproducible --devices {devices}"
        rondo.solve(*options.split(), "--output", "x.mtx", ranks=ranks)
        files.add((rondo.folder / "x.mtx").read_bytes())
    assert len(files) == 1
