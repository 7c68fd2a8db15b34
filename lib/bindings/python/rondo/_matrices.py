"""Any matrix as the three arrays of CSR, or as a function."""

from typing import Any

import numpy as np

from ._arrays import Array, TorchKind, kind_of, refuse_complex
from ._errors import InputError


def is_triple(matrix: object) -> bool:
    """(values, columns, offsets), as SciPy orders them."""
    return isinstance(matrix, tuple) and len(matrix) == 3 and hasattr(matrix[0], "shape")


def is_operator(matrix: object) -> bool:
    return hasattr(matrix, "matvec") and hasattr(matrix, "shape")


def is_sparse(matrix: Any) -> bool:
    if isinstance(kind_of(matrix), TorchKind):
        return "sparse" in str(matrix.layout)
    return is_triple(matrix) or hasattr(matrix, "tocsr") or hasattr(matrix, "nse")


def arrays_of(matrix: Any, name: str) -> tuple[Any, Any, Any]:
    """The values, columns and offsets of a sparse matrix."""
    if isinstance(kind_of(matrix), TorchKind):
        if matrix.dense_dim() > 0:
            raise InputError(f"{name} must have two sparse dimensions")
        matrix = matrix.detach()
        if "csr" not in str(matrix.layout):
            entries = matrix.to_sparse_coo().coalesce()
            return entries.values(), entries.indices()[1], offsets_of(entries)
        return matrix.values(), matrix.col_indices(), matrix.crow_indices()
    if hasattr(matrix, "tocsr"):
        # SciPy's conversions trust the indices, and its check changes the matrix's attributes.
        if hasattr(matrix, "check_format") and matrix.format != "csr":
            try:
                type(matrix)(matrix).check_format(full_check=True)
            except ValueError as error:
                raise InputError(f"{name} is malformed: {error}") from error
        matrix = matrix.tocsr()
    elif not hasattr(matrix, "indptr") or type(matrix).__name__ == "CSC":
        raise InputError(f"{name} is a {type(matrix).__name__}; of JAX's formats, give BCSR")
    return matrix.data, matrix.indices, matrix.indptr


def offsets_of(entries: Any) -> Any:
    """Of a coalesced COO tensor."""
    import torch

    starts = torch.arange(entries.shape[0] + 1, device=entries.device)
    return torch.searchsorted(entries.indices()[0].contiguous(), starts)


class Csr:
    """A matrix, or a rank's rows of it. The library checks all but the arrays' lengths."""

    def __init__(self, matrix: Any, name: str) -> None:
        self.width: int | None = None
        if not is_triple(matrix):
            if not is_sparse(matrix):
                dense = Array(matrix, name, (2,))
                matrix = dense.kind.sparse(dense.data)
            if len(matrix.shape) != 2:
                raise InputError(f"{name} has the shape {tuple(matrix.shape)}, and is no matrix")
            refuse_complex(matrix, name)
            self.width = matrix.shape[1]
            matrix = arrays_of(matrix, name)
        values, columns, offsets = (
            Array(array, f"the array of {name}'s {part}", (1,))
            for array, part in zip(matrix, ("values", "columns", "offsets"), strict=True)
        )
        self.rows = offsets.shape[0] - 1
        if self.rows < 0:
            raise InputError(f"{offsets.name} is empty; it must start with 0")
        entries = int(offsets.data[-1])
        if entries > min(values.shape[0], columns.shape[0]):
            raise InputError(
                f"{name}'s offsets end at {entries}, but it has {columns.shape[0]} columns' "
                f"numbers and {values.shape[0]} values"
            )
        self.kind = values.kind
        self.is_on_gpu = values.is_on_gpu or columns.is_on_gpu or offsets.is_on_gpu
        self.exports = [offsets.export_indices(), columns.export_indices(), values.export_numbers()]


class Operator:
    """A LinearOperator on a rank's rows, with the host arrays by which the library calls it."""

    def __init__(self, operator: Any, name: str) -> None:
        self.rows, width = operator.shape
        if self.rows != width:
            raise InputError(f"{name} is {self.rows} × {width}, and must be square")
        self.operator = operator
        self.name = name
        self.x, self.y = np.empty(self.rows), np.empty(self.rows)

    def __call__(self, transposed: bool) -> None:
        y = (self.operator.rmatvec if transposed else self.operator.matvec)(self.x.copy())
        self.y[:] = Array(y, f"the product of {self.name}", (1,)).with_rows(self.rows).data

    def export(self) -> tuple["Operator", object, object]:
        return self, self.x, self.y
