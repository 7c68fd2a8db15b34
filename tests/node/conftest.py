import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--bin", default="build/bin")
    parser.addoption("--lib", default="build/lib")
    parser.addoption("--mpiexec", default="mpirun")


class Run:
    """A finished job, and what its ranks did to the node."""

    def __init__(self, done, folder, ranks):
        self.status, self.stderr = done.returncode, done.stderr
        self.report = json.loads(done.stdout) if done.stdout.startswith("{") else None
        logs = [folder / f"{rank}.log" for rank in range(ranks)]
        self.logs = [log.read_text().splitlines() if log.exists() else [] for log in logs]

    def events(self, word):
        """For each rank, the rest of the lines that start with this word."""
        return [
            [line[len(word) + 1 :] for line in log if line.split()[0] == word] for log in self.logs
        ]

    @property
    def contexts(self):
        return [sorted(map(int, devices)) for devices in self.events("context")]

    @property
    def choice(self):
        assert self.report, self.stderr
        return self.report["transport"], self.report["loop"]


class Node:
    """Keywords are the switches of docs/testing.md, in lower case."""

    def __init__(self, options, folder):
        self.options = options
        self.folder = folder

    def start(self, program, arguments, n, variables, switches):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        libraries = [Path(self.options.lib, f"libnode-{x}.so") for x in ("shim", "card", "nccl")]
        settings = [f"LD_PRELOAD={':'.join(str(path.resolve()) for path in libraries)}", *variables]
        settings += [f"RONDO_NODE_{k.upper()}={v}" for k, v in {"log": folder, **switches}.items()]
        command = [self.options.mpiexec, "-n", str(n), "env", *settings]
        command += [str(Path(self.options.bin, program)), *map(str, arguments)]
        bare = {k: v for k, v in os.environ.items() if not k.startswith(("CUDA_", "NCCL_"))}
        done = subprocess.run(command, env=bare, capture_output=True, text=True, timeout=90)
        return Run(done, folder, n)

    def info(self, *arguments, n=1, variables=(), **switches):
        """No kernel runs, so its checks fail; but it reports its choices."""
        run = self.start("rondo", ["info", "--json", "-", *arguments], n, variables, switches)
        assert "violation" not in run.stderr
        return run

    def program(self, scene, n=1, variables=(), status=0, **switches):
        run = self.start("node-program", [scene], n, variables, switches)
        assert run.status == status, run.stderr
        return run


@pytest.fixture
def node(request, tmp_path):
    return Node(request.config.option, tmp_path)
