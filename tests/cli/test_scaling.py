import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/scaling"
PARTS = "compute", "halo", "reduction"


def study(rondo, arguments, **environment):
    command = [sys.executable, SCRIPT, "--rondo", rondo.options.rondo, "--out", "a study"]
    done = subprocess.run(
        [*command, *arguments.split()],
        cwd=rondo.folder,
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
    )
    result = rondo.folder / "a study/scaling.json"
    return done, json.loads(result.read_text())["points"] if result.exists() else None


@pytest.mark.parametrize("loop", ["auto", "stream"])
def test_a_profile_splits_the_solve_and_keeps_its_bits(rondo, loop):
    job = "--problem=poisson7:12", "--precond=amg", "--devices=2", "--loop", loop
    plain = rondo.solve(*job)
    profiled = rondo.solve(*job, "--profile")
    seconds = profiled["seconds"]
    assert "halo" not in plain["seconds"] and "traffic" not in plain
    assert all(seconds[part] > 0 for part in PARTS)
    assert sum(seconds[part] for part in PARTS) == pytest.approx(seconds["solve"])
    assert profiled["relative_residual"] == plain["relative_residual"]
    assert any("--profile" in warning for warning in profiled["warnings"])


def test_a_profile_takes_workers_with_no_rows(rondo):
    job = "--problem=poisson7:2", "--precond=amg", "--devices=12", "--transport=mpi", "--profile"
    assert rondo.solve(*job)["traffic"]["exchanges"] > 0


def test_one_worker_only_computes(rondo):
    report = rondo.solve("--problem=poisson7:4", "--devices=1", "--profile")
    assert [report["seconds"][part] for part in PARTS] == [report["seconds"]["solve"], 0, 0]


def test_traffic_is_that_of_the_model(rondo):
    job = "--problem=poisson7:12 --partition=boxes --devices=8 --precond=jacobi --profile"
    short, long = (rondo.solve(*job.split(), "--fixed-iters", k)["traffic"] for k in (16, 32))
    each = {key: (long[key] - short[key]) / 16 for key in long}
    assert each == {"exchanges": 1, "messages": 3, "bytes": 3 * 6 * 6 * 8, "reductions": 2}


@pytest.mark.parametrize(("sweeps", "exchanges"), [(1, 5), (2, 7), (3, 9)])
def test_two_distributed_levels_take_few_exchanges_and_two_sums(rondo, sweeps, exchanges):
    job = "--problem=poisson7:40", "--partition=boxes", "--devices=4", "--precond=amg", "--profile"
    short, long = (
        rondo.solve(*job, "--amg-sweeps", sweeps, "--fixed-iters", k)["traffic"] for k in (4, 8)
    )
    each = [(long[key] - short[key]) / 4 for key in ("exchanges", "reductions")]
    assert each == [exchanges, 2]


def test_a_weak_study_goes_on_past_a_point_that_does_not_fit(rondo):
    done, points = study(
        rondo,
        "weak --problem poisson7:6 --gpus 1,3,4 --devices 2 --repeats 2 --launcher mpirun "
        "-- --backend host --fixed-iters 5",
    )
    assert done.returncode == 0, done.stderr
    assert [point["status"] for point in points] == ["ok", "failed", "ok"]
    first, _, last = points
    assert (first["rows"], first["efficiency"]) == (216, 1)
    facts = [last[key] for key in ("rows", "ranks", "partition", "iterations")]
    assert facts == [1000, 2, "boxes", 5]
    time = last["seconds_per_iteration"]
    assert time["median"] == pytest.approx((time["min"] + time["max"]) / 2)
    ideal = first["seconds_per_iteration"]["median"] * 250 / 216
    assert last["efficiency"] == pytest.approx(ideal / time["median"])
    assert sum(last["split"].values()) == pytest.approx(1)
    out = rondo.folder / "a study"
    assert done.stdout == (out / "scaling.md").read_text() and "| 4 | 1,000 |" in done.stdout
    assert {plot.stem for plot in out.glob("*.png")} == {"time", "efficiency", "split"}


def test_srun_gets_the_jobs_layout_and_its_refusal_is_noted(rondo):
    srun = rondo.folder / "srun"
    srun.write_text('#!/bin/sh\necho "refused $*" >&2\nexit 1\n')
    srun.chmod(0o755)
    job = {"JOB_ID": "1", "NTASKS": "16", "JOB_NUM_NODES": "4", "CPUS_PER_TASK": "3"}
    done, points = study(
        rondo,
        "strong A.mtx --gpus 8",
        PATH=f"{rondo.folder}:{os.environ['PATH']}",
        **{f"SLURM_{key}": value for key, value in job.items()},
    )
    assert done.returncode == 1
    expected = "--ntasks=8 --gpu-bind=none --kill-on-bad-exit=1 --cpus-per-task=3 --nodes=2"
    assert expected in points[0]["note"] and "--partition=graph" in points[0]["note"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("weak A.mtx --gpus 1", "a file cannot"),
        ("strong --problem poisson7:4 --gpus 1,x", "'x' is not"),
        ("strong --problem poison:4 --gpus 1 --launcher mpirun", "no problem 'poison'"),
    ],
)
def test_a_bad_study_is_refused(rondo, arguments, cause):
    done, _ = study(rondo, arguments)
    assert done.returncode == 2 and cause in done.stderr


def test_a_workers_memory_and_amgs_iterations_hardly_grow_with_the_team(rondo):
    if rondo.backend != "host":
        pytest.skip("16 workers are for the host")
    one, four, many = (
        rondo.solve(f"--problem=poisson7:{size}", "--precond=amg", "--partition=boxes", devices)
        for size, devices in [(16, "--devices=1"), (25, "--devices=4"), (40, "--devices=16")]
    )
    assert many["peak_bytes"] <= 1.5 * four["peak_bytes"]
    assert many["iterations"] <= 1.6 * one["iterations"]
