"""What Rondo takes from NumPy and SciPy, and what it refuses."""

import numpy as np
import pytest
import rondo
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from systems import grid, random, residual

A = grid(9, wind=2)
N = A.shape[0]
B = random(N)


@pytest.mark.parametrize("flavour", ["matrix", "array"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_format(layout, flavour):
    assert residual(A, rondo.solve(getattr(sp, f"{layout}_{flavour}")(A), B), B) < 1e-8


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "longdouble"])
def test_every_type_gives_doubles(dtype):
    b = (np.arange(N) % 5).astype(dtype)
    x = rondo.solve(A.astype(dtype), b, rtol=1e-12)
    assert x.dtype == np.float64
    assert residual(A, x, b.astype(float)) < 1e-12


@pytest.mark.parametrize("offsets", ["int32", "int64", "uint16"])
@pytest.mark.parametrize("columns", ["int32", "int64", ">u8"])
def test_every_width_and_stride(offsets, columns):
    arrays = A.data.astype(">f8"), A.indices.astype(columns), A.indptr.astype(offsets)
    strided = tuple(np.repeat(array, 2)[::2] for array in arrays)
    b = np.repeat(B, 3)[::-3]
    assert residual(A, rondo.solve(strided, b), b) < 1e-8


def test_inputs_are_left_alone():
    """Here with columns out of order, and repeated."""
    arrays = np.array([1, 2, 2, 3.0]), np.array([1, 0, 0, 1]), np.array([0, 3, 4])
    matrix, b, x0 = sp.csr_matrix(arrays, copy=True), np.array([6, 6.0]), np.ones(2)
    for array in matrix.data, b, x0:
        array.flags.writeable = False
    np.testing.assert_allclose(rondo.solve(matrix, b, x0), [1, 2])
    assert (list(matrix.indices), list(x0)) == ([1, 0, 0, 1], [1, 1])


def test_dense_arrays_and_lists():
    assert residual(A, rondo.solve(A.toarray(), B), B) < 1e-8
    np.testing.assert_allclose(rondo.solve([[2, 1], [1, 3]], [4, 7]), [1, 2])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("columns", [1, 5])
def test_columns(order, columns):
    solver = rondo.Solver(A)
    b = np.array(random(N, columns), order=order)
    x = solver.solve(b)
    assert x.shape == b.shape
    assert residual(A, x, b) < 1e-8
    assert len(solver.reports) == columns
    assert residual(A.T, solver.solve(b, transpose=True), b) < 1e-8
    fresh = rondo.Solver(A)
    fresh.solve(b, x0=np.array(x, order=order), rtol=1e-6)
    assert fresh.report.iterations == 0


def test_no_columns():
    assert rondo.solve(A, np.empty((N, 0))).shape == (N, 0)


def test_operators():
    solver = rondo.Solver(aslinearoperator(A), method="gmres")
    assert residual(A, solver.solve(B), B) < 1e-8
    assert residual(A.T, solver.solve(random(N, 3), transpose=True), random(N, 3)) < 1e-8
    solver.update(2 * A)
    assert residual(2 * A, solver.solve(B), B) < 1e-8

    solver = rondo.Solver(A, precond=aslinearoperator(np.linalg.inv(A.toarray())))
    assert residual(A, solver.solve(B), B) < 1e-8
    assert (solver.report.preconditioner, solver.report.iterations) == ("user", 1)
    assert residual(A, solver.solve(random(N, 3)), random(N, 3)) < 1e-8


def test_an_operators_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        rondo.solve(LinearOperator(A.shape, lambda x: 1 / 0, dtype=float), B)


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"A": A * 1j}, "A is complex"),
        ({"A": A.toarray() + 0j}, "A is complex"),
        ({"A": aslinearoperator(A * 1j)}, "complex"),
        ({"A": A[:, 1:]}, "81 × 80, and must be square"),
        ({"A": A[1:]}, "80 × 81, and must be square"),
        ({"A": None}, "not a NoneType"),
        ({"A": B}, "must be 2-dimensional"),
        ({"A": (changed(A.data, 7, np.nan), A.indices, A.indptr)}, "(?i)nan|finite"),
        ({"A": (A.data, changed(A.indices, 7, N), A.indptr)}, "column index 81"),
        ({"A": (A.data, changed(A.indices, 7, -1), A.indptr)}, "column index -1"),
        ({"A": (A.data, A.indices + 0.5, A.indptr)}, "whole numbers"),
        ({"A": (A.data, A.indices, changed(A.indptr, 7, 1 << 30))}, "offsets"),
        ({"A": (A.data[:-1], A.indices, A.indptr)}, "offsets end at"),
        ({"A": (A.data, A.indices, A.indptr[:0])}, "is empty"),
        ({"A": sp.csc_matrix((A.data, changed(A.indices, 7, 1 << 30), A.indptr), A.shape)}, "malf"),
        ({"b": B * 1j}, "b is complex"),
        ({"b": B[1:]}, "b has 80 rows, but the matrix has 81"),
        ({"b": changed(B, 3, np.inf)}, "(?i)inf|finite"),
        ({"b": B.reshape(-1, 1, 1)}, "1 or 2-dimensional"),
        ({"b": B.astype(str)}, "real numbers"),
        ({"b": [[1], [1, 2]]}, "b "),
        ({"x0": B[:, None]}, "x0 has the shape"),
        ({"rtoll": 1}, "no option 'rtoll'.*rtol"),
        ({"rtol": -1}, "rtol"),
        ({"rtol": [1]}, "rtol takes"),
        ({"precond": "amgg"}, "amg"),
        ({"precond": {"type": "amg", "smother": "ilu"}}, "smoother"),
        ({"precond": aslinearoperator(grid(2))}, "precond has 4 rows"),
        ({"precond": aslinearoperator(A), "devices": 2}, "devices=1"),
        ({"history": "yes"}, "True or False"),
        ({"nullspace": "ones"}, "'constant'"),
        ({"nullspace": np.ones((2, N))}, "nullspace has 2 rows"),
        ({"fields": np.full(N, 0.5)}, "whole numbers"),
        ({"fields": np.zeros((N, 2), int)}, "must have one"),
        ({"coordinates": random(2, N)}, "1 to 3 dimensions"),
        ({"gradient": grid(2), "coordinates": random(4, 3)}, "4 rows"),
        ({"comm": "world"}, "mpi4py"),
    ],
)
def test_bad_input_raises_with_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        rondo.solve(**{"A": A, "b": B} | arguments)
    assert isinstance(caught.value, rondo.InputError)
