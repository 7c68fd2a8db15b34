"""Checks of sparse formats, since the conversions of SciPy, CuPy and PyTorch trust the indices.

CSR needs no conversion, and the library checks its indices. So it is never scanned here.
"""

import sys
from typing import Any, NoReturn

from ._arrays import Array, dtype_of
from ._errors import InputError

# A diagonal may lie outside the matrix, but SciPy's 32-bit sums must not overflow.
FARTHEST_DIAGONAL = 1 << 30


def refuse(name: str, cause: object) -> NoReturn:
    raise InputError(f"{name} is malformed: {cause}")


def part_of(name: str, array: Any, what: str, dimensions: int = 1) -> Array:
    return Array(array, f"the array of {name}'s {what}", (dimensions,))


def check_length(name: str, array: Array, what: str, length: int) -> None:
    if array.shape[0] != length:
        refuse(name, f"it has {array.shape[0]} {what}, and needs {length}")


def check_range(name: str, indices: Array, what: str, first: int, last: int) -> None:
    if "int" not in dtype_of(indices.data):
        refuse(name, f"each {what} must be an integer, not a {dtype_of(indices.data)}")
    if indices.shape[0] == 0:
        return
    with indices.kind.scope(indices.data):
        extremes = int(indices.data.min()), int(indices.data.max())
    for index in extremes:
        if not first <= index <= last:
            refuse(name, f"the {what} {index} is outside {first} to {last}")


def falls(array: Array) -> bool:
    with array.kind.scope(array.data):
        return bool((array.data[1:] < array.data[:-1]).any())


def check_coo(name: str, shape: Any, values: Any, rows: Any, columns: Any) -> None:
    entries = part_of(name, values, "values").shape[0]
    for given, axis, size in zip((rows, columns), ("row", "column"), shape, strict=True):
        indices = part_of(name, given, f"{axis} indices")
        check_length(name, indices, f"{axis} indices", entries)
        check_range(name, indices, f"{axis} index", 0, size - 1)


def check_compressed(
    name: str, shape: Any, layout: str, values: Any, indices: Any, offsets: Any, has_room: bool
) -> None:
    """Of CSC, BSR or BSC. With `has_room`, the arrays may go on beyond the last offset."""
    has_blocks = layout != "csc"
    entries, *block = part_of(name, values, "values", 3 if has_blocks else 1).shape
    height, width = block or (1, 1)
    if height * width == 0 or shape[0] % height or shape[1] % width:
        refuse(name, f"blocks of {height} × {width} do not tile {shape[0]} × {shape[1]}")
    rows, columns = shape[0] // height, shape[1] // width
    lines, size, axis = (rows, columns, "column") if layout == "bsr" else (columns, rows, "row")
    axis = f"block {axis}" if has_blocks else axis

    indices, offsets = part_of(name, indices, "indices"), part_of(name, offsets, "offsets")
    check_length(name, indices, f"{axis} indices", entries)
    check_length(name, offsets, "offsets", lines + 1)
    check_range(name, offsets, "offset", 0, entries)
    if falls(offsets):
        refuse(name, "offsets must not fall")
    first, last = int(offsets.data[0]), int(offsets.data[-1])
    if first != 0 or (last != entries and not has_room):
        refuse(name, f"its offsets go from {first} to {last}, not from 0 to {entries}")
    check_range(name, part_of(name, indices.data[:last], "indices"), f"{axis} index", 0, size - 1)


def check_lil(name: str, matrix: Any) -> None:
    if not len(matrix.rows) == len(matrix.data) == matrix.shape[0]:
        refuse(name, f"it needs {matrix.shape[0]} lists of columns, and as many of values")
    for row, (columns, values) in enumerate(zip(matrix.rows, matrix.data, strict=True)):
        if len(columns) != len(values):
            refuse(name, f"row {row} has {len(columns)} column indices and {len(values)} values")


def format_of(matrix: Any) -> str | None:
    """That of a matrix of SciPy or CuPy."""
    libraries = map(sys.modules.get, ("scipy.sparse", "cupyx.scipy.sparse"))
    return matrix.format if any(one and one.issparse(matrix) for one in libraries) else None


def to_csr(name: str, matrix: Any) -> Any:
    """Of anything that has `tocsr`. SciPy checks DOK by itself, and DIA in its constructor."""
    layout, shape = format_of(matrix), matrix.shape
    try:
        if layout == "coo":
            check_coo(name, shape, matrix.data, matrix.row, matrix.col)
        elif layout in ("csc", "bsr"):
            arrays = matrix.data, matrix.indices, matrix.indptr
            check_compressed(name, shape, layout, *arrays, has_room=True)
        elif layout == "lil":
            check_lil(name, matrix)
        elif layout == "dia":
            offsets, reach = (
                part_of(name, matrix.offsets, "offsets"),
                max(*shape, FARTHEST_DIAGONAL),
            )
            check_range(name, offsets, "diagonal", -reach, reach)
            matrix = type(matrix)((matrix.data, matrix.offsets), shape=shape)
        return matrix.tocsr()
    except InputError:
        raise
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{name} is malformed: {error}") from error


def to_coalesced(name: str, tensor: Any) -> Any:
    """A sparse tensor that is not CSR, as COO in the order of its rows. Autograd follows this."""
    given, layout = tensor.detach(), str(tensor.layout).removeprefix("torch.sparse_")
    if given.dense_dim() > 0:
        raise InputError(f"{name} must have two sparse dimensions")
    if layout == "coo":
        rows, columns = given._indices()[0], given._indices()[1]
        check_coo(name, given.shape, given._values(), rows, columns)
        if given.is_coalesced() and falls(part_of(name, rows, "row indices")):
            refuse(name, "it is marked as coalesced, but its rows are out of order")
    else:
        indices = given.col_indices() if layout == "bsr" else given.row_indices()
        offsets = given.crow_indices() if layout == "bsr" else given.ccol_indices()
        arrays = given.values(), indices, offsets
        check_compressed(name, given.shape, layout, *arrays, has_room=False)
    return tensor.to_sparse_coo().coalesce()
