"""Jobs that are stopped, and the one that then requeues itself."""

import os
import shlex
import time

import pytest

HEAT = ["--problem", "heat:10", "--precond", "amg", "--reproducible", "--backend", "host"]
ENDLESS = [*HEAT, "--rounds", 1000000, "--state", "state", "--json", "r.json"]


def test_a_requeued_job_ends_with_the_bits_of_an_unbroken_one(cluster):
    rounds = 14
    heat = [*HEAT, "--rounds", rounds]
    cluster.run(cluster.rondo, "solve", *heat, "--output", "unbroken.mtx", "--json", "u.json")

    # From the third on, a round writes to a pipe, and so waits until the test lets it pass.
    gates = [cluster.folder / f"x.{number:06}.mtx" for number in range(3, rounds + 1)]
    for gate in gates:
        os.mkfifo(gate)
    arguments = [*heat, "--output", "x.mtx", "--output-every", 1]
    job = cluster.submit("rounds.sbatch", *arguments, options=["-N2", "--layout=gpu"])
    records = cluster.folder / f"rondo-{job.number}.state/rounds"
    report = f"rondo-{job.number}.json"
    job.wait_until((records / "000002.json").exists)
    first = (records / "000001.json").stat()

    cluster.run("scancel", "--signal=USR1", job.number)  # As Slurm warns a job of its end.
    opened = []
    for k, gate in enumerate(gates):  # Ever more slowly, until the signal has arrived.
        opened.append(os.open(gate, os.O_RDWR))
        if not (cluster.folder / report).exists():
            time.sleep(0.1 * 2**k)
    job.finish()
    for descriptor in opened:
        os.close(descriptor)

    assert job["Restarts"] == "1"
    assert "requeuing" in job.output and "converged" in job.output
    assert (records / "000001.json").stat().st_mtime_ns == first.st_mtime_ns
    assert cluster.bits("x.mtx") == cluster.bits("unbroken.mtx")
    broken, unbroken = (
        [(one["status"], one["iterations"]) for one in cluster.report(name)["rounds"]]
        for name in (report, "u.json")
    )
    assert broken == unbroken


@pytest.mark.parametrize("whom", ["--batch", "--full"])
def test_a_signal_to_the_batch_shell_reaches_the_ranks(cluster, whom):
    job = cluster.submit("solve.sbatch", *ENDLESS)
    job.wait_until((cluster.folder / "state/rounds/000001.json").exists)
    cluster.run("scancel", "--signal=USR1", whom, job.number)
    job.finish(4)
    assert cluster.report("r.json")["status"] == "stopped"


def test_a_cancelled_job_stays_cancelled(cluster):
    job = cluster.submit("rounds.sbatch", *ENDLESS)
    job.wait_until((cluster.folder / "state/rounds/000001.json").exists)
    cluster.run("scancel", job.number)
    job.wait_until(lambda: job["JobState"] == "CANCELLED")
    assert job["Restarts"] == "0"


def test_a_stale_report_requeues_nothing(cluster):
    (cluster.folder / "r.json").write_text('{\n  "status": "stopped"\n}\n')
    job = cluster.submit("rounds.sbatch", "absent.mtx", "--json=r.json").finish(2)
    assert job["Restarts"] == "0"
    assert cluster.report("r.json")["status"] == "unfinished"


def test_a_job_that_gets_nowhere_gives_up(cluster):
    """Its state and report are named by a config, in another folder."""
    (cluster.folder / "a b").mkdir()
    config = "\ufeffState = 'my state'\n\"json\" = \"it's.json\" # !\nproblem = 'heat:2'\n"
    (cluster.folder / "a b/job.toml").write_bytes(config.encode())
    program = cluster.folder / "stops"
    program.write_text(
        f'#!/bin/sh\ncase $2 in --print=*) exec {shlex.quote(cluster.rondo)} "$@";; esac\n'
        'echo \'"status": "stopped"\' >"${5#--json=}"\nexit 4\n'
    )
    program.chmod(0o755)
    cluster.env |= {"RONDO": "./stops", "SLURM_RESTART_COUNT": "1"}
    job = cluster.submit("rounds.sbatch", "--config", "a b/job.toml", options=[]).finish(4)
    assert "0 rounds kept in a b/my state" in job.output and "more --time" in job.output
    assert (cluster.folder / "a b/it's.json").exists()
