"""The examples, which check their own answers, and the code of the manual."""

import re
import runpy
import sys

import pytest
from systems import HERE, grid, random, residual

ROOT = HERE.parent.parent


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "apps/examples" / name), run_name="__main__")


def test_nonlinear_heat(monkeypatch, tmp_path):
    pytest.importorskip("skfem")
    run_example(monkeypatch, "nonlinear_heat.py", tmp_path / "heat.png")
    assert (tmp_path / "heat.png").read_bytes().startswith(b"\x89PNG")


def test_a_gradient_through_a_solve(monkeypatch, torch):
    run_example(monkeypatch, "fit_conductivity.py")


def test_the_manual():
    """But for the code that imports a library which is optional."""
    text = (ROOT / "docs/python.md").read_text() + (ROOT / "README.md").read_text()
    names = {"A": grid(20), "b": random(400)}
    for code in re.findall(r"(?ms)^```python\n(.*?)^```", text):
        if not re.search("cupy|torch|mpi4py", code):
            exec(code, names)
            assert residual(names["A"], names["x"], names["b"]) < 1e-8
    assert "x" in names
