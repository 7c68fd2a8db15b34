"""The part `direct`, where it needs a process of its own."""

import json
import re
import resource
import subprocess

import pytest


@pytest.fixture(autouse=True)
def needs_mumps(rondo):
    if json.loads(rondo.run("info", "--backend=host", "--json=-").stdout)["versions"]["mumps"]:
        return
    assert "built without MUMPS" in rondo.run("info", "--backend=host").stdout
    pytest.skip("Rondo was built without MUMPS")


def test_any_team_gives_the_same_bits(rondo):
    job = [
        "--problem",
        "convection7:9",
        "--precond",
        "direct",
        "--reproducible",
        "--output",
        "x.mtx",
    ]
    assert rondo.solve(*job)["iterations"] == 1
    alone = rondo.read()
    assert rondo.solve(*job, "--devices", 2, ranks=3)["loop"] == "stream"
    assert (rondo.read() == alone).all()


def test_what_would_not_fit_is_refused_with_the_estimate(rondo):
    limit = 300e6
    job = ["solve", "--backend", "host", "--problem", "poisson7:56", "--precond", "direct"]
    done = subprocess.run(
        [rondo.options.rondo, *job],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (int(limit), int(limit))),
        capture_output=True,
        text=True,
        timeout=100,
    )
    needed, room = re.search(r"need about (\S+) GB .* has (\S+) GB", done.stderr).groups()
    assert float(room) < limit / 1e9 < float(needed)
    assert done.returncode == 1
