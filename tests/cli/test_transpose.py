import numpy as np
import pytest
import reference
from test_state import refusal, run_until, verdicts


@pytest.mark.parametrize("spread", [(), ("--devices", 3, "--partition", "graph")])
def test_the_sines_solve_the_transposed_system(rondo, spread):
    options = "--problem", "convection7:8", "--transpose", "--output", "x.mtx", *spread
    report = rondo.solve(*options, "--rhs", "sin")
    assert report["transposed"] and report["rounds"][0]["transposed"]
    assert np.allclose(rondo.read(), reference.sines(512), atol=1e-5)
    rondo.solve(*options)
    assert reference.residual(reference.convection7(8).T, np.ones(512), rondo.read()) <= 1.01e-8


@pytest.mark.parametrize("smoother", ["l1-jacobi", "dilu"])
def test_rounds_alternate_and_resume(rondo, smoother):
    wind, diffusion = reference.convection7(8), reference.poisson7(8)
    config = f'rhs = "ones"\n[precond]\ntype = "amg"\nsmoother = "{smoother}"\n'
    turns = [False, True, False, True]
    for k, transposes in enumerate(turns):
        a = wind + k * diffusion / 10
        name = rondo.write(f"A{k}.mtx", a)
        config += f'[[round]]\nmatrix = "{name}"\ntranspose = {str(transposes).lower()}\n'
    (rondo.folder / "job.toml").write_text(config)
    whole = rondo.solve("--config", "job.toml", "--output", "whole.mtx")
    assert [one["transposed"] for one in whole["rounds"]] == turns
    assert whole["rounds"][3]["reused"] == "pattern"
    assert reference.residual(a.T, np.ones(512), rondo.read("whole.mtx")) <= 1.01e-8
    run_until(rondo, 3, "--config", "job.toml")
    assert "'transpose'" in refusal(rondo, "--config", "job.toml", "--transpose")
    report = rondo.solve("--config", "job.toml", "--state", "state", "--output", "x.mtx")
    assert verdicts(report) == verdicts(whole)
    assert [one["transposed"] for one in report["rounds"]] == turns
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))
