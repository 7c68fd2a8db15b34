"""A differentiable solve for PyTorch."""

import weakref
from typing import Any

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "rondo.torch needs PyTorch: pip install torch", name="torch"
    ) from error

from ._arrays import Array, refuse_complex
from ._errors import InputError
from ._formats import to_coalesced
from ._matrices import Csr, arrays_of_coalesced, is_operator, is_sparse, is_triple
from ._solver import Solver, columns_in

__all__ = ["solve"]

# Each shared solver's latest system, while a graph holds that.
_latest: weakref.WeakKeyDictionary[Solver, weakref.ref["_System"]] = weakref.WeakKeyDictionary()


def _split(A: Any) -> tuple[Any, Any]:
    """A's differentiable values, if it has any, and A as a constant."""
    if is_triple(A) and isinstance(A[0], torch.Tensor):
        return A[0], (A[0].detach(), *(torch.as_tensor(one, device=A[0].device) for one in A[1:]))
    if not isinstance(A, torch.Tensor):
        return None, A
    if A.ndim != 2 or A.shape[0] != A.shape[1]:
        raise InputError(f"A has the shape {tuple(A.shape)}, and must be a square matrix")
    if not is_sparse(A):
        return A, A.detach()
    if A.layout == torch.sparse_csr:
        return A.values(), A.detach()
    return _split(arrays_of_coalesced(to_coalesced("A", A)))


class _System:
    """The solver of one forward pass, and copies of what its backward passes need of A."""

    def __init__(self, shared: Solver | None, options: dict[str, Any]) -> None:
        self.shared, self.options = shared, options
        self.is_recorded = torch.is_grad_enabled()
        self.is_loaded = False
        self.arrays: tuple[Any, ...] = (None, None, None)
        self.operator: Any = None

    def load(self, A: Any, has_sparse_values: bool) -> None:
        if is_operator(A):
            self.operator = A
        elif self.is_recorded and (self.shared or has_sparse_values):
            A = self.keep(Csr(A, "A"))
        if self.shared:
            self.shared.update(A)
        self.solver = self.shared or Solver(A, **self.options)
        self.number, self.is_loaded = self.solver._matrices, True

    def keep(self, matrix: Csr) -> tuple[Any, ...]:
        """The user may change A in place. Passes in a row share the copies that are equal."""
        if matrix.width not in (None, matrix.rows):
            raise InputError(f"A is {matrix.rows} × {matrix.width}, and must be square")
        values, columns, offsets = matrix.arrays
        if not self.shared:  # A solver of its own holds the values for good.
            self.arrays = None, columns.snapshot(None), offsets.snapshot(None)
            return values.data, *self.arrays[1:]
        latest = _latest[self.shared]() if self.shared in _latest else None
        self.arrays = tuple(map(Array.snapshot, matrix.arrays, (latest or self).arrays))
        _latest[self.shared] = weakref.ref(self)
        return self.arrays

    def solve(self, b: Any, transpose: bool) -> Any:
        if self.solver._matrices != self.number:
            self.solver.update(self.arrays if self.operator is None else self.operator)
            self.number = self.solver._matrices
        x = self.solver.solve(b, transpose=transpose)
        # Autograd forbids changes to an output that is a view.
        return x if x.ndim == 1 else x.clone(memory_format=torch.contiguous_format)

    def sample(self, left: Any, right: Any, values: Any) -> Any:
        """left rightᵀ, where A has values."""
        left, right = (one.to(values.device).reshape(len(one), -1) for one in (left, right))
        if values.ndim == 2:
            return left @ right.T
        columns, offsets = (one.long() for one in self.arrays[1:])
        rows = torch.repeat_interleave(offsets.diff())
        sampled = (left[rows] * right[columns[: len(rows)]]).sum(1)
        return torch.nn.functional.pad(sampled, (0, len(values) - len(rows)))


class _Solve(torch.autograd.Function):
    """With Aᵀλ = ∂L/∂x, ∂L/∂b = λ and ∂L/∂A = -λxᵀ.

    The first pass brings A: under torch.func, only `forward` sees tensors that have memory.
    """

    @staticmethod
    def forward(values: Any, b: Any, system: _System, transpose: bool, A: Any) -> Any:
        if not system.is_loaded:
            system.load(A, values is not None and values.ndim == 1)
        return system.solve(b, transpose)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], x: Any) -> None:
        values, _, ctx.system, ctx.transpose, _ = inputs
        ctx.save_for_backward(values, x)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, Any, None, None, None]:
        values, x = ctx.saved_tensors
        adjoint = _Solve.apply(values, gradient, ctx.system, not ctx.transpose, None)
        of_values = None
        if ctx.needs_input_grad[0]:
            left, right = (x, adjoint) if ctx.transpose else (adjoint, x)
            of_values = ctx.system.sample(-left, right, values)
        return of_values, adjoint, None, None, None


def solve(
    A: Any, b: Any, *, transpose: bool = False, solver: Solver | None = None, **options: Any
) -> Any:
    """Returns the x of Ax = b, differentiable in b and in A's values, also more than once.

    The backward pass is a solve with Aᵀ on the same set-up, to the same tolerance. Both are in
    double precision. x lies on b's device, and has the wider of A's and b's types.

    Args:
        A: A sparse or dense tensor, or the CSR tensors `(values, columns, offsets)`. A sparse
            matrix has a gradient only in its stored entries. Prefer the three tensors to a
            `torch.sparse_csr_tensor` of them, whose own backward pass is dense. Any other matrix
            that `rondo.Solver` takes is a constant.
        b: A dense tensor, of one or several columns.
        transpose: Solve Aᵀx = b.
        solver: One to update with A, in place of a new one. That saves set-up in a loop, and
            its `report` then tells of the last pass. The graph then keeps a copy of A.
        **options: Those of `rondo.Solver`, for a new one.

    Raises:
        NotConverged: From this call, or from the backward pass.
    """
    if not isinstance(b, torch.Tensor):
        raise InputError(f"b must be a tensor, not a {type(b).__name__}")
    if options.get("comm") is not None or (solver and solver._ranks.comm):
        raise InputError("rondo.torch.solve is for one process, and takes no communicator")
    if solver and options:
        raise InputError("give options to the solver itself, not beside it")
    refuse_complex(b, "b")
    values, matrix = _split(A)
    # With no memory of earlier solutions, a backward pass that is repeated gives the same bits.
    defaults = {"expected_solves": 2 * columns_in(b), "remember": 0}
    system = _System(solver, defaults | options)

    dtype = b.dtype
    if values is not None:
        refuse_complex(values, "A")
        values, dtype = values.double(), torch.promote_types(dtype, values.dtype)
    x = _Solve.apply(values, b.double(), system, transpose, matrix)
    return x.to(dtype) if dtype.is_floating_point else x
