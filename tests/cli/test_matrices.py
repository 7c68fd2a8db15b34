"""Real matrices, against the iteration counts in their index."""

import csv
import functools
import os
import re
from pathlib import Path

import numpy as np
import pytest
import reference
import scipy.io
import scipy.sparse as sp

FOLDER = Path(os.environ.get("RONDO_DATA", "../shared/data")).resolve() / "matrices"
INDEX = FOLDER / "index.tsv"
ROWS = (
    list(csv.DictReader(INDEX.read_text().splitlines(), delimiter="\t")) if INDEX.exists() else []
)
# With their listed method, the plain residual meets the tolerance while x is over 1% off.
HIDDEN = "reorientation_1", "tumorAntiAngiogenesis_2"
LAYOUTS = [(ranks, devices) for ranks in range(1, 5) for devices in range(1, 4)]

pytestmark = pytest.mark.skipif(not ROWS, reason=f"{INDEX} is absent")


def each(keep):
    return pytest.mark.parametrize("row", [pytest.param(r, id=r["name"]) for r in ROWS if keep(r)])


@functools.cache
def matrix(name):
    return scipy.io.mmread(str(FOLDER / f"{name}.mtx.gz")).tocsr()


def solve(rondo, row, *options, ranks=1):
    path = FOLDER / f"{row['name']}.mtx.gz"
    files = "--output", "x.mtx", "--history", "history.csv"
    report = rondo.solve(path, "--rhs", "sin", *files, *options, ranks=ranks)
    a = matrix(row["name"])
    b = a @ reference.sines(a.shape[0])
    residual = reference.residual(a, b, rondo.read())
    scale = sp.diags(1 / abs(a).max(axis=1).toarray().ravel())
    assert reference.residual(scale @ a, scale @ b, rondo.read()) <= 1e-7 * (1 + 1e-6)
    assert report["status"] == "converged"
    assert residual <= 1e-8 * (1 + 1e-6)
    assert report["relative_residual"] == pytest.approx(residual, rel=1e-3, abs=1e-14)
    assert (report["rows"], report["nonzeros"]) == (int(row["rows"]), int(row["nonzeros"]))
    return report


def plain_iterations(rondo):
    """The index counts to where the plain residual meets the tolerance."""
    history = np.loadtxt(rondo.folder / "history.csv", delimiter=",", skiprows=1, ndmin=2)
    return 1 + np.flatnonzero(history[:, 2] <= 1e-8)[0]


def assert_cg_keeps_pace(rondo, row, ranks=1, devices=1):
    options = f"--method cg --precond jacobi --devices {devices}".split()
    report = solve(rondo, row, *options, ranks=ranks)
    assert report["workers"] == ranks * devices
    assert plain_iterations(rondo) == pytest.approx(int(row["jacobi_iterations"]), rel=0.15)
    assert report["iterations"] <= 1.3 * plain_iterations(rondo)


@each(lambda row: row["kind"] == "spd")
def test_cg(rondo, row):
    assert_cg_keeps_pace(rondo, row)


@each(lambda row: row["kind"] == "spd")
def test_cg_on_several_workers(rondo, row):
    """The matrices take the layouts in turn. Processes that share a GPU would take minutes."""
    ranks, devices = LAYOUTS[1 + ROWS.index(row) % (len(LAYOUTS) - 1)]
    assert_cg_keeps_pace(rondo, row, *((ranks, devices) if rondo.backend == "host" else (1, 4)))


@each(lambda row: row["kind"] != "spd" and row["jacobi_iterations"] != "-")
def test_the_listed_method(rondo, row):
    note = row["ilu0_or_note"]
    precond = "none" if "unpreconditioned" in note else "jacobi"
    method = row["method"].removesuffix("30")
    options = "--method", method, "--precond", precond, "--max-iters", 20000
    if row["name"] in HIDDEN:
        files = FOLDER / f"{row['name']}.mtx.gz", "--rhs", "sin", "--history", "history.csv"
        assert rondo.solve(*files, *options, status=3)["scaled_residual"] > 1e-7
    else:
        solve(rondo, row, *options)
    listed = re.search(r"\((\d+) to (\d+) under", note)
    least, most = map(int, listed.groups() if listed else 2 * [row["jacobi_iterations"]])
    assert 0.75 * least <= plain_iterations(rondo) <= 1.25 * most


@pytest.mark.parametrize("devices", [1, 4])
@each(lambda row: True)
def test_defaults_converge(rondo, row, devices):
    solve(rondo, row, "--devices", devices)
