"""Each way for two ranks to work together: its loop, and how it ends when a rank does not."""

import json
import signal

import numpy as np
import pytest
import reference
from running import ENDLESS, Running

WAYS = {
    "mpi": ("--transport", "mpi", "--loop", "while"),
    "nccl": ("--transport", "nccl"),
    "groups": (),
}


@pytest.fixture(params=WAYS)
def way(request, rondo):
    if rondo.backend == "host" and request.param != "mpi":
        pytest.skip("it needs a GPU")
    return WAYS[request.param]


def test_two_ranks_of_two_workers_solve_in_one_loop(rondo):
    job = "--problem", "diffusion7:12", "--rhs", "sin", "--precond", "amg", "--output", "x.mtx"
    report = rondo.solve(*job, "--devices", 2, *WAYS["mpi"], ranks=2)
    assert (report["transport"], report["loop"], report["workers"]) == ("mpi", "while", 4)
    assert np.abs(rondo.read() - reference.sines(12**3)).max() < 1e-5


def test_a_signal_stops_the_loop(rondo, way):
    with Running(rondo, *ENDLESS, *way, "--json", "report.json", ranks=2) as job:
        job.wait_for_iterations()
        job.send(signal.SIGUSR1, 1)
        assert job.status() == 4, job.log
    assert json.loads((rondo.folder / "report.json").read_text())["status"] == "stopped"


@pytest.mark.parametrize("rank", [0, 1])
def test_a_frozen_rank_is_named(rondo, way, rank):
    with Running(rondo, *ENDLESS, *way, "--timeout", 3, ranks=2) as job:
        job.wait_for_iterations()
        job.send(signal.SIGSTOP, rank)
        assert job.status() == 1, job.log
    assert f": rank {rank} on " in job.log and "has been silent" in job.log


def test_a_lost_rank_ends_the_job(rondo, way):
    with Running(rondo, *ENDLESS, *way, ranks=2) as job:
        job.wait_for_iterations()
        job.send(signal.SIGKILL, 1)
        assert job.status() not in (0, 3, 4)
