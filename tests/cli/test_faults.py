"""Systems on which a plain test of the residual passes a wrong x, or fails a right one."""

import os
from pathlib import Path

import numpy as np
import pytest
import reference
import scipy.io

FOLDER = Path(os.environ.get("RONDO_DATA", "../shared/data")).resolve() / "faults"

pytestmark = [
    pytest.mark.skipif(not FOLDER.exists(), reason=f"{FOLDER} is absent"),
    pytest.mark.parametrize("devices", [1, 3]),
]


def arguments(name, devices):
    matrix = next((FOLDER / name).glob("A.mtx*"))
    return matrix, "--rhs", FOLDER / name / "b.mtx", "--output", "x.mtx", "--devices", devices


def read(name, file):
    return scipy.io.mmread(str(FOLDER / name / file))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("penalty", ()),
        ("identity-rows", ()),
        ("ties", ()),
        ("steel", ()),
        ("warm-start", ("--x0", FOLDER / "warm-start/x0.mtx", "--method", "cg")),
    ],
)
def test_x_is_right(rondo, devices, name, options):
    report = rondo.solve(*arguments(name, devices), *options)
    exact = read(name, "x.mtx").ravel()
    assert np.linalg.norm(rondo.read() - exact) <= 1e-4 * np.linalg.norm(exact)
    assert report["scaled_residual"] <= 1e-7
    assert {attempt["status"] for attempt in report["attempts"][:-1]} <= {"too_slow"}


def test_a_false_null_space_is_refused(rondo, devices):
    options = "--nullspace", "constant", "--backend", rondo.backend
    done = rondo.run("solve", *arguments("false-null-space", devices), *options)
    assert done.returncode == 2
    assert "does not take the constant vector of the null space to zero" in done.stderr


@pytest.mark.parametrize(
    ("name", "options"),
    [("unsymmetric-null-space", ("--nullspace", "constant")), ("empty-rows", ())],
)
def test_singular_systems_are_solved(rondo, devices, name, options):
    a, b = read(name, "A.mtx").tocsr(), read(name, "b.mtx").ravel()
    guess = reference.sines(len(b))
    report = rondo.solve(*arguments(name, devices), "--x0", rondo.write("x0.mtx", guess), *options)
    assert report["status"] == "converged"
    assert reference.residual(a, b, rondo.read()) <= 1e-8
    empty = abs(a).sum(axis=1).A1 == 0
    assert np.array_equal(rondo.read()[empty], guess[empty])
