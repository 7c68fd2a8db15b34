"""The arrays of CuPy, PyTorch and JAX."""

import numpy as np
import pytest
import rondo
from systems import grid, random, residual

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*:UserWarning")

A = grid(12, wind=1)
N = A.shape[0]
B = random(N, 3)
# About 0.1 s of a GPU's clock, which outlasts the way into a solve.
SPIN_CYCLES = 200_000_000


@pytest.mark.parametrize("layout", ["scipy", "strided", "csr", "coo", "csc", "bsr", "arrays"])
def test_torch_matrices(torch, device, layout):
    dense = torch.tensor(A.toarray(), dtype=torch.float32)
    if layout == "arrays":
        matrix = tuple(torch.tensor(one, device=device) for one in (A.data, A.indices, A.indptr))
    elif layout in ("scipy", "strided"):
        matrix = A if layout == "scipy" else dense.to(device)
    else:
        matrix = getattr(dense, f"to_sparse_{layout}")(*[(2, 2)] * (layout == "bsr")).to(device)
    b = torch.tensor(B, device=device)
    x = rondo.solve(matrix, b)
    assert (x.device, x.dtype, x.shape) == (b.device, torch.float64, b.shape)
    assert residual(A, x.cpu().numpy(), B) < 1e-8


def test_torch_vectors(torch, device):
    b = torch.tensor(B, device=device, requires_grad=True)
    solver = rondo.Solver(A, precond="amg", near_nullspace=torch.ones(N, device=device))
    for given in b[:, 1], b.float(), (10 * b).int()[:, 0], b.bfloat16(), (b * 1j).conj().imag:
        expected = given.detach().resolve_neg().double().cpu().numpy()
        assert residual(A, solver.solve(given).cpu().numpy(), expected) < 1e-8
    x = solver.solve(b)
    for guess in x, x.cpu().numpy():
        fresh = rondo.Solver(A)
        assert fresh.solve(b, guess, rtol=1e-6).data_ptr() != x.data_ptr()
        assert fresh.report.iterations == 0
    assert solver.apply_preconditioner(b).device == b.device
    for wrong, cause in (b * 1j, "complex"), (b.to("meta"), "meta"), (b.to_sparse(), "dense"):
        with pytest.raises(rondo.InputError, match=cause):
            solver.solve(wrong)
    with pytest.raises(rondo.NotConverged) as caught:
        rondo.solve(A, b, max_iters=1, method="gmres", precond="none")
    assert caught.value.x.device == b.device


def test_torch_side_stream(torch, device):
    if device == "cpu":
        pytest.skip("the host has no streams")
    values, columns, offsets, true_b = (
        torch.tensor(one, device=device) for one in (A.data, A.indices, A.indptr, B[:, 0])
    )
    solver = rondo.Solver((values, columns, offsets))
    b, doubled = torch.zeros_like(true_b), values.clone()
    torch.mul(solver.solve(true_b + 1), 2, out=b)  # A kernel's first launch may wait for the GPU.
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        solver.solve(b)  # So may a stream's first allocation.
        torch.cuda._sleep(SPIN_CYCLES)
        torch.mul(values, 2, out=doubled)
        solver.update((doubled, columns, offsets))
        torch.cuda._sleep(SPIN_CYCLES)
        b.copy_(true_b)
        x = solver.solve(b)
    assert residual(2 * A, x.cpu().numpy(), B[:, 0]) < 1e-8


def test_cupy(cupy):
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse.linalg import LinearOperator

    matrix = sparse.csr_matrix(A)
    solver = rondo.Solver(matrix, precond="jacobi")
    for b in cupy.asarray(B), cupy.asarray(B)[:, 1], cupy.asarray(B, "float32"):
        x = solver.solve(b)
        assert (type(x), x.shape, solver.report.backend) == (cupy.ndarray, b.shape, "cuda")
        assert residual(A, x.get(), b.get().astype(float)) < 1e-8
    for guess in x, x.get():
        fresh = rondo.Solver(matrix)
        fresh.solve(b, guess, rtol=1e-6)
        assert fresh.report.iterations == 0
    assert residual(A, solver.solve(B), B) < 1e-8
    assert residual(A.T, rondo.solve(A, cupy.asarray(B), transpose=True).get(), B) < 1e-8
    assert residual(A, rondo.solve(sparse.csc_matrix(A.tocsc()), B), B) < 1e-8
    assert isinstance(solver.preconditioner, LinearOperator)
    z = solver.preconditioner.matvec(cupy.asarray(B[:, 0]))
    np.testing.assert_allclose(z.get(), B[:, 0] / A.diagonal())
    for arguments in (matrix, B), (A, cupy.asarray(B)):
        with pytest.raises(rondo.InputError, match="on a GPU"):
            rondo.solve(*arguments, backend="host")


def test_cupy_side_stream(cupy):
    late_copy = cupy.RawKernel(
        f"""extern "C" __global__ void late_copy(const double* from, double* to) {{
          for (const long long start = clock64(); clock64() - start < {SPIN_CYCLES};) {{}}
          to[threadIdx.x] = from[threadIdx.x];
        }}""",
        "late_copy",
    )
    solver = rondo.Solver(A)
    with cupy.cuda.Stream(non_blocking=True):
        true_b, b = cupy.asarray(B[:, 0]), cupy.asarray(B[:, 1])
        solver.solve(b)
        late_copy((1,), (N,), (true_b, b))
        x = solver.solve(b)
    assert residual(A, x.get(), B[:, 0]) < 1e-8


def test_jax(jax_device):
    import jax
    from jax.experimental.sparse import BCOO, BCSR

    with jax.default_device(jax_device), jax.enable_x64(True):
        matrix, b = BCSR.from_scipy_sparse(A), jax.device_put(B, jax_device)
        solver = rondo.Solver(matrix)
        first, x = solver.solve(b[:, 0]), solver.solve(2 * b)
        assert (x.devices(), x.dtype, x.shape) == ({jax_device}, "float64", B.shape)
        assert residual(A, np.asarray(x), 2 * B) < 1e-8
        second = solver.solve(b[:, 1], x0=first)
        assert residual(A, np.asarray(first), B[:, 0]) < 1e-8
        assert residual(A, np.asarray(second), B[:, 1]) < 1e-8
        assert not jax.numpy.zeros(N).any()
        with pytest.raises(rondo.InputError, match="pure_callback"):
            jax.jit(solver.solve)(b)
        with pytest.raises(rondo.InputError, match="BCSR"):
            solver.update(BCOO.from_scipy_sparse(A))


def test_jax_in_single_precision(jax_device):
    import jax

    x = rondo.solve(A, jax.device_put(B[:, 0], jax_device))
    assert (x.devices(), x.dtype) == ({jax_device}, "float32")
    assert residual(A, np.asarray(x), B[:, 0]) < 1e-5
