"""The extension. An array is a contiguous NumPy array, or a DLPack capsule of one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

_Keys: TypeAlias = Sequence[tuple[str, str]]
_Function: TypeAlias = tuple[Callable[[bool], None], object, object]

class Result:
    @property
    def converged(self) -> bool: ...
    def json(self) -> str: ...

class Handle:
    functions: object
    def __init__(
        self,
        comm: int | None,
        matrix: Sequence[object],
        function: _Function | None,
        preconditioner: _Function | None,
        keys: _Keys,
        hints: Mapping[str, Sequence[object]],
    ) -> None: ...
    def solve(
        self, b: object, x: object, keys: _Keys, callback: Callable[[int, float], object] | None
    ) -> list[Result]: ...
    def apply_preconditioner(self, r: object, z: object, transposed: bool) -> None: ...
    def set_matrix(self, matrix: Sequence[object]) -> None: ...
    def set_options(self, keys: _Keys) -> None: ...
    def close(self) -> None: ...
    def team(self) -> dict[str, Any]: ...

def team_options(keys: _Keys) -> dict[str, str]:
    """Checks all the keys, and returns the values of the team's."""

def shares_mpi(world: int) -> bool:
    """Whether this handle is the MPI_COMM_WORLD of Rondo's own MPI, and that has started."""

def free_spare_team() -> None: ...
def end_other_calls() -> None: ...
def note_fork() -> None: ...
