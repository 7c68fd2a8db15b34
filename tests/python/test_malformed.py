"""Sparse matrices whose arrays contradict their format."""

import numpy as np
import pytest
import rondo
import scipy.sparse as sp
from systems import grid, random, residual

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*:UserWarning")

A = grid(4, wind=1)
N = A.shape[0]
B = random(N)


def put(index, value):
    def change(array):
        array = array.copy()
        array[index] = value
        return array

    return change


def shorten(array):
    return array[:-1]


def refused(cause, matrix, b=B, solve=rondo.solve):
    with pytest.raises(rondo.InputError, match=cause):
        solve(matrix, b)


def spoiled(matrix, part, change):
    setattr(matrix, part, change(getattr(matrix, part)))
    return matrix


COMPRESSED = [
    ("indices", put(3, 10**9), "index 1000000000"),
    ("indices", put(3, -1), "index -1"),
    ("indices", shorten, "indices, and needs|offsets end"),
    ("indptr", put(3, 10**8), "offset"),
    ("indptr", put(3, 0), "must not fall"),
    ("indptr", put(0, 1), "offsets (start at|go from) 1"),
    ("indptr", put(-1, 10**8), "offset.* 100000000"),
    ("indptr", shorten, "offsets, and needs"),
    ("data", shorten, "indices, and needs|offsets end"),
]
SHARED_WITH_CUPY = [
    *[(layout, *fault) for layout in ("csr", "csc") for fault in COMPRESSED],
    ("coo", "row", put(3, 10**9), "row index 1000000000 is outside 0 to 15"),
    ("coo", "row", lambda rows: rows + 1, "row index 16"),
    ("coo", "col", put(3, -1), "column index -1"),
    ("coo", "col", shorten, "63 column indices, and needs 64"),
    ("coo", "data", shorten, "64 row indices, and needs 63"),
    ("dia", "data", shorten, "number of diagonals"),
    ("dia", "offsets", put(0, 0), "duplicate"),
    ("dia", "offsets", lambda offsets: offsets.astype("int64") + 2**32, "diagonal 42949"),
]


@pytest.mark.parametrize(
    ("layout", "part", "change", "cause"),
    [
        *SHARED_WITH_CUPY,
        *[("bsr", *fault) for fault in COMPRESSED],
        ("bsr", "data", lambda blocks: np.ones((len(blocks), 3, 3)), "do not tile"),
        ("csc", "indices", lambda indices: indices + 0.5, "integer"),
        ("csc", "indptr", lambda offsets: put(3, 9)(0 * offsets), "must not fall"),
        ("csr", "indptr", lambda offsets: put(-1, 0.5)(1.0 * offsets), "whole numbers"),
        ("lil", "data", put(3, [1.0] * 1000), "row 3 has 3 column indices and 1000 values"),
        ("lil", "rows", shorten, "16 lists"),
        ("lil", "rows", put(0, [0, 1, N]), "index 16"),
        ("lil", "rows", put(0, [0, 1, 2**40]), "malformed"),
    ],
)
def test_scipy(layout, part, change, cause):
    matrix = A.tobsr((2, 2)) if layout == "bsr" else A.asformat(layout, copy=True)
    refused(cause, spoiled(matrix, part, change))


def test_scipy_dok():
    matrix = A.todok()
    matrix.setdefault((N, 0), 1.0)
    refused("malformed", matrix)


def test_what_scipy_allows():
    roomy = spoiled(A.tocsc(), "indices", lambda indices: np.append(indices, np.int32(-1)))
    spoiled(roomy, "data", lambda values: np.append(values, 1))
    assert residual(A, rondo.solve(roomy, B), B) < 1e-8
    far_diagonal = sp.dia_matrix((np.ones((2, N)), [0, 2 * N]), shape=A.shape)
    np.testing.assert_allclose(rondo.solve(far_diagonal, B), B)


@pytest.mark.parametrize("hint", ["gradient", "schur"])
def test_hints(hint):
    with pytest.raises(rondo.InputError, match=f"{hint} is malformed"):
        rondo.Solver(A, **{hint: spoiled(A.tocoo(), "row", put(3, 10**9))})


@pytest.mark.parametrize(("layout", "part", "change", "cause"), SHARED_WITH_CUPY)
def test_cupy(cupy, layout, part, change, cause):
    from cupyx.scipy import sparse

    host = A.asformat(layout)
    given = (host.data, host.offsets) if layout == "dia" else host
    matrix = getattr(sparse, f"{layout}_matrix")(given, shape=A.shape)
    assert residual(A, rondo.solve(matrix, B), B) < 1e-8
    refused(cause, spoiled(matrix, part, lambda array: cupy.asarray(change(array.get()))))


@pytest.mark.parametrize(("part", "change", "cause"), COMPRESSED)
def test_jax(jax_device, part, change, cause):
    import jax
    from jax.experimental.sparse import BCSR

    with jax.default_device(jax_device):
        matrix = BCSR.from_scipy_sparse(A)
        refused(cause, spoiled(matrix, part, lambda one: jax.numpy.array(change(np.array(one)))))


@pytest.mark.parametrize("layout", ["csr", "csc", "bsr", "bsc"])
@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        *COMPRESSED,
        ("indptr", lambda offsets: put(-1, offsets[-1] - 1)(offsets), "offsets (end|go)"),
    ],
)
def test_torch_compressed(torch, device, layout, part, change, cause):
    host = spoiled(A.tobsr((2, 2)) if layout[0] == "b" else A.copy(), part, change)
    matrix = torch.sparse_compressed_tensor(
        *(torch.tensor(one, device=device) for one in (host.indptr, host.indices, host.data)),
        A.shape,
        layout=getattr(torch, f"sparse_{layout}"),
        device=device,
        check_invariants=False,
    )
    for solve in rondo.solve, rondo.torch.solve:
        refused(cause, matrix, torch.tensor(B, device=device), solve)


@pytest.mark.parametrize(
    ("indices", "is_coalesced", "cause"),
    [
        ([[0, 1, 2], [0, 1, 0]], False, "row index 2 is outside 0 to 1"),
        ([[0, 1, -1], [0, 1, 0]], False, "row index -1"),
        ([[0, 1, 0], [0, 1, 2]], False, "column index 2"),
        ([[0, 1, 0], [0, 1, 1]], True, "out of order"),
    ],
)
def test_torch_coo(torch, device, indices, is_coalesced, cause):
    matrix = torch.sparse_coo_tensor(
        indices, [1.0, 2, 5], (2, 2), check_invariants=False, is_coalesced=is_coalesced
    ).to(device)
    for solve in rondo.solve, rondo.torch.solve:
        refused(cause, matrix, torch.ones(2, device=device), solve)
