"""The report of a solve."""

import json
from typing import Any


class Record(dict[str, Any]):
    """A dictionary whose keys are also attributes, with `_` for `-`."""

    def __getattr__(self, name: str) -> Any:
        for key in name, name.replace("_", "-"):
            if key in self:
                return self[key]
        raise AttributeError(f"there is no key {name!r}, only {', '.join(self)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(key.replace("-", "_") for key in self)]


class Report(Record):
    """How the solve of one right-hand side went, by the keys of the program's JSON report.

    `converged` is true for the statuses `converged` and `rounding_limit`. `solver` is the tree that
    ran, and can be given back as keywords.
    """

    converged: bool
    status: str
    iterations: int
    relative_residual: float
    scaled_residual: float
    initial_residual: float
    earlier_solutions: int
    condition_estimate: float | None
    method: str
    preconditioner: str
    transposed: bool
    solver: Record
    attempts: list[Record]
    amg: Record | None
    reused: str
    seconds: Record
    peak_bytes: int
    rows: int
    nonzeros: int
    nullspace_share: float
    history: list[float]
    warnings: list[str]
    backend: str
    loop: str
    transport: str
    nodes: int
    ranks: int
    workers: int
    gpus: int
    gpu_name: str


def read_report(converged: bool, text: str, team: dict[str, Any]) -> Report:
    own = json.loads(text, object_hook=Record)
    warnings = team["warnings"] + own["warnings"]
    return Report({"converged": converged, **own, **team, "warnings": warnings})
