"""rondo.torch.solve."""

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
