"""Real matrices on which iterations fail or crawl, against the errors of LU in their index."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
import reference

FOLDER = Path(os.environ.get("RONDO_DATA", "../shared/data")).resolve() / "hard"
INDEX = FOLDER / "index.tsv"
ROWS = (
    list(csv.DictReader(INDEX.read_text().splitlines(), delimiter="\t")) if INDEX.exists() else []
)

pytestmark = pytest.mark.skipif(not ROWS, reason=f"{INDEX} is absent")


@pytest.mark.parametrize("row", [pytest.param(row, id=row["name"]) for row in ROWS])
def test_defaults_find_x(rondo, row):
    path = FOLDER / f"{row['name']}.mtx.gz"
    devices = 1 + ROWS.index(row) % 3
    report = rondo.solve(path, "--rhs", "sin", "--output", "x.mtx", "--devices", devices)
    exact = reference.sines(int(row["rows"]))
    error = np.linalg.norm(rondo.read().ravel() - exact) / np.linalg.norm(exact)
    of_lu = 0 if row["lu_error"] == "-" else float(row["lu_error"])
    assert report["status"] == "converged"
    assert error <= max(1e-2, 100 * of_lu)
