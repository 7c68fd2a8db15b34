"""A differentiable solve for PyTorch."""

from functools import cached_property
from typing import Any

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "rondo.torch needs PyTorch: pip install torch", name="torch"
    ) from error

from ._arrays import refuse_complex
from ._errors import InputError
from ._matrices import is_triple, offsets_of
from ._solver import Solver, columns_in

__all__ = ["solve"]


class _System:
    """A as its differentiable `values` and their pattern, and the solver that holds it."""

    def __init__(self, A: Any) -> None:
        self.matrix = A
        self.values: Any = None
        self.pattern: tuple[Any, Any] | None = None
        if is_triple(A) and isinstance(A[0], torch.Tensor):
            self.values = A[0]
            self.pattern = self.beside_values(A[1]), self.beside_values(A[2])
        elif isinstance(A, torch.Tensor):
            if A.ndim != 2 or A.shape[0] != A.shape[1]:
                raise InputError(f"A has the shape {tuple(A.shape)}, and must be a square matrix")
            if A.layout == torch.strided:
                self.values = A
            elif A.layout == torch.sparse_csr:
                self.values, self.pattern = A.values(), (A.col_indices(), A.crow_indices())
            else:
                entries = A.to_sparse_coo().coalesce()
                self.values = entries.values()
                self.pattern = entries.indices()[1], offsets_of(entries)
        if self.pattern:
            self.matrix = self.values.detach(), *self.pattern

    def beside_values(self, indices: Any) -> Any:
        return torch.as_tensor(indices, device=self.values.device)

    def give_to(self, solver: Solver) -> None:
        self.solver, self.number = solver, solver._matrices

    def solve(self, b: Any, transpose: bool) -> Any:
        if self.solver._matrices != self.number:
            self.solver.update(self.matrix)
            self.give_to(self.solver)
        x = self.solver.solve(b, transpose=transpose)
        # Autograd forbids changes to an output that is a view.
        return x if x.ndim == 1 else x.clone(memory_format=torch.contiguous_format)

    @cached_property
    def entries(self) -> tuple[Any, Any]:
        """The row and the column of each value."""
        assert self.pattern
        columns, offsets = self.pattern
        return torch.repeat_interleave(offsets.long().diff()), columns.long()

    def sample(self, left: Any, right: Any) -> Any:
        """left rightᵀ, where A has values."""
        left, right = (one.to(self.values.device).reshape(len(one), -1) for one in (left, right))
        if not self.pattern:
            return left @ right.T
        rows, columns = self.entries
        return (left[rows] * right[columns]).sum(1)


class _Solve(torch.autograd.Function):
    """With Aᵀλ = ∂L/∂x, ∂L/∂b = λ and ∂L/∂A = -λxᵀ."""

    @staticmethod
    def forward(ctx: Any, values: Any, b: Any, system: _System, transpose: bool) -> Any:
        x = system.solve(b, transpose)
        ctx.system, ctx.transpose = system, transpose
        ctx.save_for_backward(values, x)
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, Any, None, None]:
        values, x = ctx.saved_tensors
        adjoint = _Solve.apply(values, gradient, ctx.system, not ctx.transpose)
        of_values = None
        if ctx.needs_input_grad[0]:
            left, right = (x, adjoint) if ctx.transpose else (adjoint, x)
            of_values = ctx.system.sample(-left, right)
        return of_values, adjoint, None, None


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
            its `report` then tells of the last pass.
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
    system = _System(A)
    if solver:
        solver.update(system.matrix)
    # With no memory of earlier solutions, a backward pass that is repeated gives the same bits.
    defaults = {"expected_solves": 2 * columns_in(b), "remember": 0}
    system.give_to(solver or Solver(system.matrix, **defaults | options))

    values, dtype = system.values, b.dtype
    if values is not None:
        values, dtype = values.double(), torch.promote_types(dtype, values.dtype)
    x = _Solve.apply(values, b.double(), system, transpose)
    return x.to(dtype) if dtype.is_floating_point else x
