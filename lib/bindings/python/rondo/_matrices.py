"""Any matrix as the three arrays of CSR, or as a function."""

from typing import Any

import numpy as np

from ._arrays import Array, TorchKind, kind_of, refuse_complex
from ._errors import InputError
from ._formats import check_length, part_of, to_coalesced, to_csr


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
        matrix = matrix.detach()
        if "csr" not in str(matrix.layout):
            return arrays_of_coalesced(to_coalesced(name, matrix))
        return matrix.values(), matrix.col_indices(), matrix.crow_indices()
    if hasattr(matrix, "tocsr"):
        matrix = to_csr(name, matrix)
    elif not hasattr(matrix, "indptr") or type(matrix).__name__ == "CSC":
        raise InputError(f"{name} is a {type(matrix).__name__}; of JAX's formats, give BCSR")
    return matrix.data, matrix.indices, matrix.indptr


def arrays_of_coalesced(entries: Any) -> tuple[Any, Any, Any]:
    """The same for a coalesced COO tensor."""
    import torch

    indices, starts = entries.indices(), torch.arange(entries.shape[0] + 1, device=entries.device)
    return entries.values(), indices[1], torch.searchsorted(indices[0].contiguous(), starts)


class Csr:
    """A matrix, or a rank's rows of it. The library checks all but the arrays' lengths."""

    def __init__(self, matrix: Any, name: str) -> None:
        self.width: int | None = None
        arrays = matrix
        if not is_triple(matrix):
            if not is_sparse(matrix):
                dense = Array(matrix, name, (2,))
                matrix = dense.kind.sparse(dense.data)
            if len(matrix.shape) != 2:
                raise InputError(f"{name} has the shape {tuple(matrix.shape)}, and is no matrix")
            refuse_complex(matrix, name)
            self.width = matrix.shape[1]
            arrays = arrays_of(matrix, name)
        self.arrays = values, columns, offsets = [
            part_of(name, array, part)
            for array, part in zip(arrays, ("values", "columns", "offsets"), strict=True)
        ]
        self.rows = offsets.shape[0] - 1
        if self.rows < 0:
            raise InputError(f"{offsets.name} is empty; it must start with 0")
        if not is_triple(matrix):
            check_length(name, offsets, "offsets", matrix.shape[0] + 1)
        self.exports = [offsets.export_indices(), columns.export_indices(), values.export_numbers()]

        # Only PyTorch allows no room after the last entry.
        entries, lengths = int(offsets.data[-1]), {values.shape[0], columns.shape[0]}
        is_tensor = isinstance(kind_of(matrix), TorchKind)
        if entries > min(lengths) or (is_tensor and lengths != {entries}):
            raise InputError(
                f"{name}'s offsets end at {entries}, but it has {columns.shape[0]} columns' "
                f"numbers and {values.shape[0]} values"
            )
        self.kind = values.kind
        self.is_on_gpu = values.is_on_gpu or columns.is_on_gpu or offsets.is_on_gpu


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
