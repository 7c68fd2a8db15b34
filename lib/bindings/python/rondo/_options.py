"""Keywords as the library's keys and hints."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._arrays import Array
from ._errors import InputError
from ._matrices import Csr, is_operator, is_sparse

HINTS = "nullspace", "near_nullspace", "fields", "coordinates", "gradient", "schur"
# Options that the library has no keys for.
FLAGS = "history", "only_preconditions"


def text_of(value: Any, key: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real) or getattr(value, "shape", None) == ():
        return repr(float(value)).removesuffix(".0")
    raise InputError(f"{key} takes a name, a number, a flag or a dictionary, not {value!r}")


def keys_of(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """A part's type comes first, since a part that gets another type loses its keys."""
    for name in sorted(options, key=lambda name: name != "type"):
        key, value = prefix + str(name).replace("_", "-"), options[name]
        if isinstance(value, Mapping):
            yield from keys_of(value, key + ".")
        elif value is not None:
            yield key, text_of(value, key)


class Keywords:
    """Those of a solver, sorted into keys, hints and a function."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        options = {name.replace("-", "_"): value for name, value in given.items()}
        if "transpose" in options:
            raise InputError("transpose belongs to a solve: give it to solve()")
        for name in FLAGS:
            if not isinstance(options.get(name), bool | np.bool_ | None):
                raise InputError(f"{name} is True or False, not {options[name]!r}")
        self.hints = {name: hint for name in HINTS if (hint := options.pop(name, None)) is not None}
        if isinstance(self.hints.get("nullspace"), str):
            options["nullspace"] = word = self.hints.pop("nullspace")
            if word not in ("constant", "none"):
                raise InputError(f"nullspace is 'constant', 'none' or an array, not {word!r}")
        self.preconditioner = (
            options.pop("precond") if is_operator(options.get("precond")) else None
        )
        self.keys = list(keys_of(options))


def export_hint(name: str, hint: Any, rows: int) -> tuple[list[object], bool]:
    """Its arrays for the extension, and whether any is on a GPU."""
    if name == "gradient" or (name == "schur" and (is_sparse(hint) or width_of(hint) > 1)):
        matrix = Csr(hint, name)
        return matrix.exports, matrix.is_on_gpu
    array = Array(hint, name, (1, 2))
    if len(array.shape) == 1:
        array = Array(array.data[:, None], name, (2,))
    if name == "coordinates":
        return [array.export_numbers()], array.is_on_gpu
    array.with_rows(rows)
    if name in ("fields", "schur") and array.shape[1] != 1:
        raise InputError(f"{name} has {array.shape[1]} columns, and must have one")
    return [array.export_indices() if name == "fields" else array.export_columns()], array.is_on_gpu


def width_of(hint: object) -> int:
    shape = Array(hint, "schur", (1, 2)).shape
    return shape[1] if len(shape) == 2 else 1
