"""rondo.torch.solve."""

import tracemalloc

import numpy as np
import pytest
import rondo
from systems import grid, random

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*:UserWarning")

A = grid(3, wind=2)
N = A.shape[0]


def tensors(torch, device, *arrays):
    return [torch.tensor(one, device=device, requires_grad=one.dtype.kind == "f") for one in arrays]


@pytest.mark.parametrize(("transpose", "shape"), [(False, (N,)), (True, (N, 2))])
def test_gradcheck(torch, device, transpose, shape):
    values, b, columns, offsets = tensors(
        torch, device, A.data, random(*shape), A.indices, A.indptr
    )

    def solve(values, b):
        matrix = torch.sparse_csr_tensor(offsets, columns, values, A.shape)
        return rondo.torch.solve(matrix, b, transpose=transpose, rtol=1e-13)

    assert torch.autograd.gradcheck(solve, (values, b))


def test_second_derivatives(torch, device):
    values, b, columns, offsets = tensors(torch, device, A.data, random(N), A.indices, A.indptr)

    def solve(values, b):
        return rondo.torch.solve((values, columns, offsets), b, rtol=1e-13)

    assert torch.autograd.gradgradcheck(solve, (values, b), fast_mode=True)


@pytest.mark.parametrize("layout", ["strided", "sparse_coo", "sparse_csr", "sparse_csc", "scipy"])
def test_against_the_dense_solve(torch, device, layout):
    dense, b = tensors(torch, device, A.toarray(), random(N, 2))
    of_dense, of_b = torch.autograd.grad(torch.linalg.solve(dense, b).square().sum(), (dense, b))
    matrix = dense.detach()
    if layout.startswith("sparse"):
        matrix, of_dense = getattr(matrix, f"to_{layout}")(), of_dense * (dense != 0)
    x = rondo.torch.solve(A if layout == "scipy" else matrix.requires_grad_(), b, rtol=1e-12)
    found = torch.autograd.grad(x.square().sum(), (b,) if layout == "scipy" else (b, matrix))
    torch.testing.assert_close([one.to_dense() for one in found], [of_b, of_dense][: len(found)])


def test_one_solver_for_two_matrices_in_a_graph(torch, device):
    values, b, columns, offsets = tensors(torch, device, A.data, random(N), A.indices, A.indptr)

    def gradients(**how):
        x = rondo.torch.solve((values, columns, offsets), b, **how)
        y = rondo.torch.solve((values**3, columns, offsets), x, **how)
        return torch.autograd.grad(y.sum(), (values, b))

    solver = rondo.Solver(A, rtol=1e-12)
    torch.testing.assert_close(gradients(solver=solver), gradients(rtol=1e-12))
    assert solver.report.transposed


def test_types_and_errors(torch, device):
    dense, b = tensors(torch, device, A.toarray().astype("float32"), random(N).astype("float32"))
    x = rondo.torch.solve(dense, b)
    x.sum().backward()
    assert x.dtype == b.grad.dtype == dense.grad.dtype == torch.float32
    for arguments, cause in ((dense * 1j, b), "complex"), ((dense, b * 1j), "complex"):
        with pytest.raises(rondo.InputError, match=cause):
            rondo.torch.solve(*arguments)
    with pytest.raises(rondo.NotConverged):
        rondo.torch.solve(dense, b, method="gmres", precond="none", max_iters=1)


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("form", ["csr", "coo", "dense", "arrays", "float32", "tensor"])
def test_a_matrix_that_changes_in_place(torch, device, form, is_shared):
    (b,) = tensors(torch, device, random(N))
    if form in ("csr", "coo"):
        matrix = A.asformat(form, copy=True)
        values = matrix.data
    elif form == "dense":
        matrix = values = A.toarray()
    else:
        values = A.data.copy() if form == "arrays" else torch.tensor(A.data, device=device).float()
        matrix = values, A.indices, A.indptr
    if form == "tensor":
        pattern = tensors(torch, device, A.indptr, A.indices)
        matrix = torch.sparse_csr_tensor(*pattern, values, A.shape)
    how = {"solver": rondo.Solver(A, rtol=1e-12)} if is_shared else {"rtol": 1e-12}
    x = b
    for _ in range(3):
        values *= 2
        x = rondo.torch.solve(matrix, x, **how)
    x.sum().backward()
    expected = np.linalg.matrix_power(np.linalg.inv(A.toarray()), 3).sum(0) / (2 * 4 * 8)
    np.testing.assert_allclose(b.grad.cpu(), expected, rtol=1e-9)


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_pattern_that_changes_in_place(torch, device, is_shared):
    values, b = tensors(torch, device, np.array([2, 4.0]), np.array([1, 3.0]))
    columns, offsets = np.array([0, 1]), np.array([0, 1, 2])
    solver = rondo.Solver(A, method="gmres", precond="none") if is_shared else None
    x = rondo.torch.solve((values, columns, offsets), b, solver=solver)
    columns[:] = 1, 0
    if solver:
        solver.update(A)
    x.sum().backward(retain_graph=True)
    np.testing.assert_allclose(values.grad.cpu(), [-1 / 4, -3 / 16])
    values.detach().mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        x.sum().backward()


def test_a_graph_copies_only_what_changes(torch):
    matrix = grid(60)
    solver, x = rondo.Solver(matrix), torch.ones(3600, dtype=torch.double, requires_grad=True)
    tracemalloc.start()
    try:
        for step in range(10):
            matrix.data *= 2 if step == 5 else 1
            x = rondo.torch.solve(matrix, x, solver=solver)
        held = tracemalloc.get_traced_memory()[0]
        del x
        freed = held - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    copies = 2 * matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    assert copies <= freed < 1.2 * copies


@pytest.mark.parametrize("is_shared", [False, True])
def test_func_grad(torch, device, is_shared):
    values, b, columns, offsets = tensors(torch, device, A.data, random(N), A.indices, A.indptr)
    how = {"solver": rondo.Solver(A, rtol=1e-12)} if is_shared else {"rtol": 1e-12}

    def loss(values, b):
        x = rondo.torch.solve((values, columns, offsets), b, **how)
        return rondo.torch.solve(A, x, **how).square().sum()

    first = torch.autograd.grad(loss(values, b), (values, b), create_graph=True)
    (mixed,) = torch.autograd.grad(first[1].sum(), values)
    grad, values, b = torch.func.grad, values.detach(), b.detach()
    torch.testing.assert_close(grad(loss, (0, 1))(values, b), first)
    torch.testing.assert_close(grad(lambda values: grad(loss, 1)(values, b).sum())(values), mixed)


def test_room_after_the_last_entry_has_no_gradient(torch, device):
    arrays = np.array([2, 4, 7.0]), np.array([0, 1, 9]), np.array([0, 1, 2]), np.array([1, 3.0])
    *matrix, b = tensors(torch, device, *arrays)
    rondo.torch.solve(tuple(matrix), b).sum().backward()
    np.testing.assert_allclose(matrix[0].grad.cpu(), [-1 / 4, -3 / 16, 0])
