import numpy as np
import pytest
import scipy.sparse as sp

NODES = 40
ROWS = 3 * NODES
POINTS = np.random.default_rng(5).uniform(size=(NODES, 3))
FIELDS = np.arange(ROWS) % 3
ENDS = np.c_[np.arange(ROWS), 7 + np.arange(ROWS)] % NODES
GRADIENT = sp.csr_matrix((np.tile([-1, 1], ROWS), ENDS.ravel(), 2 * np.arange(ROWS + 1)))
SCHUR = 0.5 * (FIELDS == 2)
GOOD = {"fields": FIELDS, "coordinates": POINTS, "gradient": GRADIENT, "schur": SCHUR}


@pytest.fixture
def matrix(rondo):
    """Dense blocks of 3 x 3, for which block Jacobi is exact."""
    blocks = np.random.default_rng(6).normal(size=(NODES, 3, 3))
    return rondo.write("A.mtx", sp.block_diag([b @ b.T + np.eye(3) for b in blocks]))


def options(rondo, **hints):
    return [f"--{key}={rondo.write(f'{key}.mtx', hint)}" for key, hint in hints.items()]


def changed(array, place, value):
    array = array.tolil().astype(float) if sp.issparse(array) else array.astype(float)
    array[place] = value
    return array


@pytest.mark.parametrize("partition", ["rows", "graph"])
def test_coordinates_imply_the_block_size(rondo, matrix, partition):
    job = matrix, "--precond=block-jacobi", "--devices=3", f"--partition={partition}"
    assert rondo.solve(*job)["iterations"] > 5
    guessed = rondo.solve(*job, *options(rondo, coordinates=POINTS))
    assert guessed["iterations"] == 1
    assert any("block-size 3" in warning for warning in guessed["warnings"])
    told = rondo.solve(*job, *options(rondo, coordinates=POINTS, fields=FIELDS))
    assert told["iterations"] == 1
    assert not any("block-size" in warning for warning in told["warnings"])


def test_a_config_gives_each_round_its_hints(rondo, matrix):
    options(rondo, **GOOD, matrix_schur=sp.diags(SCHUR))
    (rondo.folder / "job.toml").write_text(
        """
        precond = "block-jacobi"
        partition = "graph"
        [[round]]
        coordinates = "coordinates.mtx"
        fields = "fields.mtx"
        pressure-field = 2
        schur = "schur.mtx"
        [[round]]
        rhs = "sin"
        gradient = "gradient.mtx"
        schur = "matrix_schur.mtx"
        [[round]]
        rhs = "ones"
        gradient = "none"
        """
    )
    rounds = rondo.solve(matrix, "--config=job.toml", ranks=2)["rounds"]
    assert [one["iterations"] == 1 for one in rounds] == [True, False, True]


@pytest.mark.parametrize(
    ("key", "hint", "cause"),
    [
        ("fields", FIELDS[1:], "length is 119"),
        ("fields", np.c_[FIELDS, FIELDS], "one column, not 2"),
        ("fields", changed(FIELDS, 99, 0.5), "row 100 (counted from 1) has the field 0.5"),
        ("coordinates", POINTS.T, "are 3 x 40"),
        ("coordinates", POINTS[1:], "each of the gradient's 40 columns"),
        ("gradient", GRADIENT.T, "is 40 x 120"),
        ("gradient", changed(GRADIENT, (99, 0), 1), "row 100 (counted from 1) of the gradient"),
        ("schur", SCHUR[FIELDS == 2], "is 40 x 1"),
        ("schur", changed(SCHUR, 99, 1), "row 100 (counted from 1) of the Schur complement"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_hints_are_refused(rondo, matrix, key, hint, cause):
    hints = options(rondo, **{**GOOD, key: hint})
    team = "--devices=3", "--partition=graph", "--backend", rondo.backend
    done = rondo.run("solve", matrix, *hints, "--pressure-field=2", *team)
    assert done.returncode == 2
    assert cause in done.stderr


def test_hints_are_inputs_of_a_job(rondo, matrix):
    job = matrix, *options(rondo, **GOOD), "--pressure-field=2", "--precond=jacobi", "--state=state"
    rondo.solve(*job)
    assert "the fields" in rondo.run("solve", *job, "--output=fields.mtx").stderr
    for key, hint in GOOD.items():
        options(rondo, **{key: 2 * hint})
        assert f"with a different '{key}'" in rondo.run("solve", *job).stderr
        options(rondo, **{key: hint})
