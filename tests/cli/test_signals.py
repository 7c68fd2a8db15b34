import json
import os
import signal
import subprocess

import numpy as np
import pytest
import reference
from running import FOR_EVER, Running


def stopped_report(job):
    assert job.status() == 4, job.log
    report = json.loads((job.folder / "report.json").read_text())
    assert report["status"] == report["rounds"][-1]["status"] == "stopped"
    assert "stopped" in job.log
    return report


@pytest.mark.parametrize(
    ("number", "ranks", "devices"),
    [(signal.SIGTERM, 1, 1), (signal.SIGINT, 1, 2), (signal.SIGUSR1, 2, 1)],
)
def test_a_signal_to_one_rank_stops_the_loop(rondo, number, ranks, devices):
    a = reference.diffusion7(8)
    options = rondo.write("A.mtx", a), *FOR_EVER, "--devices", devices, "--output", "x.mtx"
    with Running(rondo, *options, "--json", "report.json", ranks=ranks) as job:
        job.wait_for_iterations()
        job.send(number, ranks - 1)
        report = stopped_report(job)
    assert report["iterations"] > 0
    residual = reference.residual(a, np.ones(512), rondo.read())
    assert report["relative_residual"] == pytest.approx(residual, abs=1e-13)


def launcher_forwards(rondo):
    rank = "trap 'echo signalled; exit' USR1; echo ready; for k in 1 2 3 4 5; do sleep 1; done"
    command = [rondo.options.mpiexec, "-n", "1", "sh", "-c", rank]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout.readline() == "ready\n"
        job.send_signal(signal.SIGUSR1)
        return "signalled" in job.stdout.read()


@pytest.mark.parametrize("to_launcher", [True, False])
def test_a_signal_stops_a_read(rondo, to_launcher):
    if to_launcher and not launcher_forwards(rondo):
        pytest.skip("this launcher passes SIGUSR1 on to no program")
    os.mkfifo(rondo.folder / "A.mtx")
    (rondo.folder / "x.mtx").write_text("earlier")
    options = "A.mtx", "--json", "report.json", "--output", "x.mtx"
    with Running(rondo, *options, ranks=2) as job, open(rondo.folder / "A.mtx", "w"):
        if to_launcher:
            job.process.send_signal(signal.SIGUSR1)
        else:
            job.wait_for(lambda: "reading" in job.log)
            job.send(signal.SIGUSR1, 1)
        report = stopped_report(job)
    assert report["iterations"] == 0
    assert report["relative_residual"] is None
    assert (rondo.folder / "x.mtx").read_text() == "earlier"


def test_a_stop_outranks_an_earlier_failure(rondo):
    heat = "--problem", "heat:6", "--rounds", 10**8, "--precond", "amg", "--refresh", "full"
    options = (
        "--max-iters",
        1,
        "--rtol",
        0,
        "--output",
        "x.mtx",
        "--output-every",
        3,
        "--devices",
        2,
    )
    (rondo.folder / "job.toml").write_text("[[round]]\n[[round]]\n")
    with Running(rondo, *heat, *options, "--config", "job.toml", "--json", "report.json") as job:
        job.wait_for((rondo.folder / "x.000003.mtx").exists)
        job.send(signal.SIGUSR1, 0)
        assert stopped_report(job)["rounds"][0]["status"] == "max_iterations"
    assert rondo.read().shape == (216,)
