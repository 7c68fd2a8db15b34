"""A job that a test can look at, and do things to, while it runs."""

import contextlib
import os
import signal
import subprocess
import time

FOR_EVER = "--method", "cg", "--precond", "jacobi", "--fixed-iters", 10**12
ENDLESS = "--problem", "poisson7:12", *FOR_EVER
PATIENCE = 120


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Running:
    def __init__(self, rondo, *arguments, ranks=1):
        self.folder = rondo.folder
        self.ranks = ranks
        for old in self.folder.glob("pid.*"):
            old.unlink()
        launcher = [rondo.options.mpiexec, "-n", str(ranks)] if ranks > 1 else []
        note_pid = 'echo $$ > "pid.${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}"; exec "$@"'
        solve = [rondo.options.rondo, "solve", "--backend", rondo.backend, *map(str, arguments)]
        with open(self.folder / "log", "w") as log:
            command = [*launcher, "sh", "-c", note_pid, "sh", *solve]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def wait_for(self, condition):
        wait_for(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.log

    def wait_for_iterations(self):
        self.wait_for(lambda: ", iteration " in self.log)

    def send(self, number, rank):
        os.kill(int((self.folder / f"pid.{rank}").read_text()), number)

    def kill(self):
        for rank in range(self.ranks):
            with contextlib.suppress(ProcessLookupError):
                self.send(signal.SIGKILL, rank)
        self.status()

    def status(self):
        return self.process.wait(PATIENCE)
