"""scripts/test-gpu, on a folder of shell scripts that stand in for the programs."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/test-gpu"


def gpu_checks(build, *arguments):
    command = [sys.executable, SCRIPT, "--build", build, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def programs(folder, **bodies):
    (folder / "bin").mkdir()
    for name, body in {"rondo": "true", **bodies}.items():
        path = folder / "bin" / name.replace("_", "-")
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("body", "status", "verdict", "reason"),
    [
        ("true", 0, "PASSED: 2 passed, 0 failed, 0 not run", ""),
        ("echo a wrong sum; exit 1", 1, "FAILED: 1 passed, 1 failed", "a wrong sum"),
        ("echo No tests ran", 1, "FAILED: 1 passed, 1 failed", "found no tests"),
        ("echo skipped: too small; exit 77", 3, "INCOMPLETE: 1 passed, 0 failed", "too small"),
        ("sleep 1000", 1, "FAILED: 1 passed, 1 failed", "more than 5 s"),
    ],
)
def test_the_worst_outcome_is_the_verdict(tmp_path, body, status, verdict, reason):
    build = programs(tmp_path, test_comm="true", test_new=body)
    done = gpu_checks(build, r"^comm\.1x1", r"^new\.1x1", "--timeout=5", "--jobs=2")
    assert done.returncode == status, done.stderr
    assert done.stdout.splitlines()[-1].startswith(verdict)
    assert reason in done.stdout


def test_what_is_missing_or_cut_off_is_not_a_pass(tmp_path):
    build = programs(tmp_path, test_comm="sleep 1000")
    done = gpu_checks(build, r"^(amg|comm)\.1x1", "--deadline=5")
    assert done.returncode == 3
    assert "bin/test-amg" in done.stdout
    assert "no time was left" in done.stdout


def test_a_filter_that_matches_nothing_is_refused(tmp_path):
    done = gpu_checks(programs(tmp_path), "nonesuch")
    assert (done.returncode, done.stdout) == (2, "")


def test_without_a_gpu_it_is_skipped(rondo, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = gpu_checks(Path(rondo.options.rondo).resolve().parent.parent)
    assert done.returncode == 77
    assert done.stdout.startswith("SKIPPED: the cuda backend cannot be had")
