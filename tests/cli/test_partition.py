import numpy as np
import pytest
import reference
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve

RANDOM = np.random.default_rng(3)
OTHERS = ["graph", "boxes"]


def shuffled(a):
    order = np.random.default_rng(4).permutation(a.shape[0])
    return sp.csr_matrix(a)[order][:, order]


def test_graph_shrinks_the_halo_of_a_renumbered_grid(rondo):
    line = sp.diags([-1, 2, -1], [-1, 0, 1], shape=(24, 24))
    a = shuffled(sp.kronsum(sp.kronsum(line, line), line))
    job = rondo.write("A.mtx", a), "--rhs=sin", "--rtol=1e-11", "--devices=2", "--output=x.mtx"
    ranks = 2 if rondo.backend == "host" else 1
    rows = rondo.solve(*job, ranks=ranks)
    graph = rondo.solve(*job, "--partition=graph", ranks=ranks)
    assert (rows["partition"], graph["partition"]) == ("rows", "graph")
    assert 10 * graph["halo_size"] <= rows["halo_size"]
    assert 1 <= graph["imbalance"] < 1.05
    assert np.allclose(rondo.read(), reference.sines(24**3), atol=1e-8)


def edges_by_direction(side):
    """A square grid's gradient, with the edges along x before those along y, and its points."""
    step, same = sp.diags([-1, 1], [0, 1], shape=(side - 1, side)), sp.identity(side)
    gradient = sp.vstack([sp.kron(same, step), sp.kron(step, same)]).tocsr()
    gradient.eliminate_zeros()
    return gradient, np.c_[np.arange(side**2) % side, np.arange(side**2) // side]


@pytest.mark.parametrize("hint", ["gradient", "coordinates", "fields", "none"])
def test_the_default_deals_rows_that_go_field_after_field(rondo, hint):
    gradient, points = edges_by_direction(24)
    edges = gradient.shape[0]
    a = gradient @ gradient.T + sp.identity(edges)
    hints = {
        "gradient": {"gradient": gradient, "coordinates": points},
        "coordinates": {"coordinates": abs(gradient) @ points / 2},
        "fields": {"fields": np.arange(edges) >= edges / 2},
        "none": {},
    }[hint]
    if hint == "none":
        a = sp.bmat([[a, gradient[:, 1:]], [gradient[:, 1:].T, None]])
    job = [f"--{key}={rondo.write(f'{key}.mtx', 1.0 * one)}" for key, one in hints.items()]
    job += rondo.write("A.mtx", a), "--rhs=sin", "--precond=none", "--rtol=1e-11", "--output=x.mtx"
    rows = rondo.solve(*job, "--devices=3", "--partition=rows")
    same_bits = rondo.solve(*job, "--devices=3", "--reproducible")
    assert not rows["renumbered"] and not same_bits["renumbered"]
    ranks = 3 if rondo.backend == "host" and hint in ("gradient", "none") else 1
    dealt = rondo.solve(*job, f"--devices={3 // ranks}", ranks=ranks)
    assert dealt["renumbered"] and dealt["partition"] == "rows"
    assert 4 * dealt["halo_size"] < rows["halo_size"] and dealt["imbalance"] < 1.05
    assert np.allclose(rondo.read(), reference.sines(a.shape[0]), atol=1e-6)


def test_the_default_keeps_good_blocks_and_whole_nodes(rondo):
    gradient, points = edges_by_direction(12)
    grid = sp.csr_matrix(gradient.T @ gradient + sp.identity(144))
    job = "A.mtx", "--coordinates=points.mtx", "--devices=5", "--fixed-iters=1"
    for order, moves in (np.arange(144), False), (np.random.default_rng(7).permutation(144), True):
        rondo.write("A.mtx", sp.kron(grid[order][:, order], np.eye(3) + 1))
        rondo.write("points.mtx", points[order])
        report = rondo.solve(*job)
        assert report["renumbered"] == moves
    assert report["halo_size"] % 3 == 0 and report["largest_halo"] % 3 == 0
    rondo.write("points.mtx", 0 * points)
    assert not rondo.solve(*job)["renumbered"]


def test_files_of_all_rounds_keep_the_users_numbering(rondo):
    a = shuffled(sp.tril(reference.convection7(5)))
    other = shuffled(reference.poisson27(5))
    b = RANDOM.normal(size=(125, 2))
    exact = spsolve(a, b)
    arrays = {"A0": a, "A1": 2 * a, "A2": other, "b": b, "x0": exact}
    arrays["c"] = other @ exact[:, 1] / 2
    for name, array in arrays.items():
        rondo.write(f"{name}.mtx", array)
    (rondo.folder / "job.toml").write_text(
        """
        partition = "graph"
        remember = 0
        [[round]]
        matrix = "A0.mtx"
        rhs = "b.mtx"
        x0 = "x0.mtx"
        [[round]]
        matrix = "A1.mtx"
        rtol = 1e-13
        output = "x1.mtx"
        [[round]]
        matrix = "A2.mtx"
        rhs = "c.mtx"
        rtol = 1e-8
        """
    )
    rounds = rondo.solve("--config=job.toml", "--devices=3")["rounds"]
    assert [one["iterations"] == 0 for one in rounds] == [True, True, False, False, True]
    assert rounds[2]["reused"] == "pattern"
    assert np.allclose(rondo.read("x1.mtx"), exact / 2)


@pytest.mark.parametrize("partition", OTHERS)
def test_a_null_space_keeps_the_users_numbering(rondo, partition):
    job = "--problem=pressure7:5", "--devices=4", "--output=x.mtx", "--rtol=1e-12"
    ones = rondo.write("z.mtx", np.ones(125))
    rondo.solve(*job, "--nullspace", ones, "--partition", partition)
    exact = reference.sines(125)
    assert np.allclose(rondo.read(), exact - exact.mean(), atol=1e-6)


@pytest.mark.parametrize("partition", OTHERS)
@pytest.mark.parametrize(
    "job",
    [
        "--problem=heat:5 --rounds=3",
        "--problem=diffusion7:5 --rhs=b.mtx",
        "--problem=elasticity:5 --precond=amg",
    ],
)
def test_generated_problems_are_the_same(rondo, partition, job):
    rondo.write("b.mtx", RANDOM.normal(size=125))
    job = *job.split(), "--rtol=1e-12", "--output=x.mtx"
    alone = rondo.solve(*job, "--devices=1")
    x = rondo.read()
    spread = rondo.solve(*job, "--devices=4", "--partition", partition)
    assert np.allclose(rondo.read(), x, atol=1e-9)
    assert spread["iterations"] <= 1.2 * alone["iterations"]


def test_boxes_have_the_halo_of_cubes(rondo):
    job = "--problem=poisson7:8", "--devices=8", "--fixed-iters=1"
    keys = "halo_size", "largest_halo", "most_neighbours"
    assert rondo.solve(*job)["halo_size"] == 14 * 64
    report = rondo.solve(*job, "--partition=boxes")
    assert [report[key] for key in keys] == [8 * 3 * 16, 3 * 16, 3]
    assert report["imbalance"] == 1


@pytest.mark.parametrize("size", [5, 70, 300])
def test_graph_takes_a_dense_row_and_no_edges(rondo, size):
    arrow = sp.lil_matrix(size * sp.identity(size))
    job = "--partition=graph", "--devices=8", "--rhs=sin", "--output=x.mtx"
    for dense in 0, 0.5:
        arrow[0, 1:] = dense
        rondo.solve(rondo.write("A.mtx", arrow), *job)
        assert np.allclose(rondo.read(), reference.sines(size), atol=1e-6)


def test_messages_name_the_users_row(rondo):
    a = shuffled(reference.poisson7(5)).tolil()
    a[76, 76] = 0
    job = "--partition=graph", "--devices=3", "--precond=jacobi", "--backend", rondo.backend
    done = rondo.run("solve", rondo.write("A.mtx", a), *job)
    assert done.returncode == 2 and "row 77 " in done.stderr


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("A.mtx --partition=boxes", "for a file"),
        ("--problem=poisson7:4 --partition=graph --reproducible", "needs --partition rows"),
        ("--problem=poisson7:4 --partition=boxes --block-size=2", "would split the nodes"),
    ],
)
def test_what_cannot_be_had_is_refused(rondo, job, cause):
    done = rondo.run("solve", *job.split())
    assert done.returncode == 2 and cause in done.stderr
