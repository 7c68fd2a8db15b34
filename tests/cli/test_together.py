import numpy as np
import pytest
import reference
from test_state import refusal, run_until, verdicts

CUBE = "--problem", "poisson7:8", "--precond", "amg"


@pytest.fixture
def loads(rondo):
    b = np.random.default_rng(1).standard_normal((512, 7))
    b[:, 2] = 0
    return b, rondo.write("b.mtx", b)


@pytest.mark.parametrize("spread", [(), ("--devices", 3, "--partition", "graph", "--profile")])
def test_each_column_is_a_round(rondo, loads, spread):
    b, name = loads
    report = rondo.solve(*CUBE, "--rhs", name, "--together", 3, "--output", "x.mtx", *spread)
    assert [one["status"] for one in report["rounds"]] == ["converged"] * 7
    assert report["rounds"][2]["iterations"] == 0
    residuals = np.linalg.norm(b - reference.poisson7(8) @ rondo.read().reshape(b.shape), axis=0)
    assert np.all(residuals <= 1.01e-8 * np.linalg.norm(b, axis=0))


@pytest.mark.parametrize("last", [2, 3, 5])
def test_a_job_resumes_in_and_after_a_batch(rondo, loads, last):
    (rondo.folder / "job.toml").write_text(
        f'together = 3\n[[round]]\nrhs = "ones"\n[[round]]\nrhs = "{loads[1]}"\n'
    )
    job = *CUBE, "--config", "job.toml"
    whole = rondo.solve(*job, "--output", "whole.mtx")
    run_until(rondo, last + 1, *job)
    assert "'together'" in refusal(rondo, *job, "--together", 2)
    report = rondo.solve(*job, "--state", "state", "--output", "x.mtx")
    assert verdicts(report) == verdicts(whole)
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))
