import json
import signal

import numpy as np
import pytest
import reference
from running import FOR_EVER, Running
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


def test_a_stop_keeps_every_column_of_the_batch(rondo):
    b = np.random.default_rng(2).standard_normal((512, 3))
    a = reference.diffusion7(8)
    files = rondo.write("A.mtx", a), "--rhs", rondo.write("b.mtx", b), "--output", "x.mtx"
    options = *FOR_EVER, "--together", 3, "--devices", 2, "--json", "report.json"
    with Running(rondo, *files, *options) as job:
        job.wait_for_iterations()
        job.send(signal.SIGTERM, 0)
        assert job.status() == 4, job.log
    rounds = json.loads((rondo.folder / "report.json").read_text())["rounds"]
    assert [one["iterations"] > 0 for one in rounds] == [True] * 3, job.log
    assert np.allclose(a @ rondo.read().reshape(b.shape), b), rounds


def test_an_error_names_the_column_of_the_file(rondo):
    a = reference.poisson7(4).tolil()
    a[9, :] = a[:, 9] = 0
    b = np.ones((64, 8))
    b[9] = np.arange(8) == 5
    files = rondo.write("A.mtx", a.tocsr()), "--rhs", rondo.write("b.mtx", b)
    assert "column 6: " in rondo.run("solve", *files, "--together", 4, "--precond", "amg").stderr
