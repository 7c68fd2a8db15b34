"""The report of a solve."""

import json
import math
from typing import Any

# JSON has null for a number that is not finite. For other keys, null means that there is nothing.
NUMBERS = {
    "relative_residual",
    "scaled_residual",
    "initial_residual",
    "nullspace_share",
    "operator_complexity",
}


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
    ran, and can be given back as keywords. A number that is not finite is NaN.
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


def read_record(fields: dict[str, Any]) -> Record:
    return Record(
        fields | {key: math.nan for key in NUMBERS & fields.keys() if fields[key] is None}
    )


def read_report(converged: bool, text: str, team: dict[str, Any]) -> Report:
    own = json.loads(text, object_hook=read_record)
    own["history"] = [math.nan if one is None else one for one in own["history"]]
    warnings = team["warnings"] + own["warnings"]
    return Report({"converged": converged, **own, **team, "warnings": warnings})
