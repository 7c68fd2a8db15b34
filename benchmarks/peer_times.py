"""Reads a table of the peers' times."""

import csv
from pathlib import Path

RECORDED_GPU = "H100 80GB HBM3"
TOLERANCE = 2e-8


def best_of_peers(table: Path) -> dict[tuple[str, str], float]:
    """For each problem's "first" solve and solve "again", the least time of any that converged."""
    best: dict[tuple[str, str], float] = {}
    with table.open(encoding="utf-8-sig", newline="") as file:
        try:
            for row in csv.DictReader(file, delimiter="\t", restval=""):
                if float(row["residual"]) <= TOLERANCE:
                    solve = float(row["solve_ms"])
                    for kind, ms in ("first", float(row["setup_ms"]) + solve), ("again", solve):
                        key = row["problem"], kind
                        best[key] = min(ms, best.get(key, ms))
        except (KeyError, ValueError) as error:
            columns = "problem, setup_ms, solve_ms and residual"
            raise ValueError(f"{table} is not a table with {columns}: {error}") from error
    return best
