"""Rondo solves large sparse linear systems, on a GPU where there is one.

    x = rondo.solve(A, b, rtol=1e-10)

    solver = rondo.Solver(A, precond="amg")
    x = solver.solve(b)

`rondo.torch.solve` is differentiable. Only it needs PyTorch.
"""

import atexit
import importlib
import os
from typing import TYPE_CHECKING

from . import _core
from ._errors import Error, InputError, NotConverged, OutOfMemory, Unavailable
from ._report import Record, Report
from ._solver import Solver, release_memory, solve

__all__ = [
    "Error",
    "InputError",
    "NotConverged",
    "OutOfMemory",
    "Record",
    "Report",
    "Solver",
    "Unavailable",
    "release_memory",
    "solve",
]
__version__: str

if TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name):
        """These two are slow to import."""
        if name == "torch":
            return importlib.import_module(".torch", __name__)
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version(__name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


atexit.register(_core.end_other_calls)
os.register_at_fork(after_in_child=_core.note_fork)
