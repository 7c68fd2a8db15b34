"""Threads, signals, forks and the interpreter's exit."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rondo
from systems import grid, line, random, residual, run

# With this it creeps on for minutes.
ENDLESS = {"method": "cg", "precond": "none", "rtol": 1e-12, "max_iters": 10**9, "backend": "host"}
# Cycles that smooth cycles: about 10 ms for each column.
CYCLE = {"type": "amg", "sweeps": 8}
SLOW = CYCLE | {"smoother": CYCLE | {"smoother": CYCLE | {"sweeps": 2}}}
A = grid(30)


def interrupted(work):
    """The signal comes from another Python thread, so `work` must release the GIL."""
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - start < 5


@pytest.mark.parametrize(("devices", "columns"), [(1, 1), (2, 1), (1, 3)])
def test_ctrl_c_stops_a_solve(devices, columns):
    matrix, b = line(1_000_000), random(1_000_000, columns)
    machine = {"devices": devices, "backend": "auto" if devices == 1 else "host"}
    solver = rondo.Solver(matrix, **ENDLESS | machine)
    interrupted(lambda: solver.solve(b))
    solver.update(A)
    assert residual(A, solver.solve(b[:900]), b[:900]) < 1e-10


def test_ctrl_c_stops_the_preconditioner_between_columns():
    solver, r = rondo.Solver(A, precond=SLOW, backend="host"), np.ones((900, 3000))
    z = solver.apply_preconditioner(r[:, 0])
    interrupted(lambda: solver.apply_preconditioner(r))
    assert np.array_equal(solver.apply_preconditioner(r[:, 0]), z)


def test_ctrl_c_stops_a_set_up():
    """In a process of its own, as the factorisation runs on to its end."""
    printed = run("""
        import rondo, scipy.sparse as sp
        from test_process import interrupted
        try:
            rondo.Solver(grid(3), precond="direct")
        except rondo.Unavailable:
            raise SystemExit(print("skip"))
        A = sp.kronsum(grid(64), line(64), "csr")
        interrupted(lambda: rondo.Solver(A, precond="direct"))
    """)
    if printed:
        pytest.skip("this build has no MUMPS")


def test_threads_share_a_solver_or_have_their_own():
    shared = rondo.Solver(A, precond="amg")

    def work(k):
        b = np.roll(random(900), k)
        own = rondo.solve(k * A, b, precond=("amg", "ilu")[k % 2])
        return max(residual(A, shared.solve(b), b), residual(k * A, own, b))

    with ThreadPoolExecutor(4) as threads:
        assert max(threads.map(work, range(1, 25))) < 1e-8


def test_exit_while_threads_solve():
    run(f"""
        import atexit, threading, time
        atexit.register(lambda: rondo.solve(grid(3), np.ones(9)))
        import rondo
        kept = rondo.Solver(grid(9), devices=2, backend="host")
        slow = rondo.Solver(line(200_000), **{ENDLESS})
        def repeat():
            while True:
                rondo.solve(grid(9), np.ones(81))
        for work in [repeat] + 2 * [lambda: slow.solve(random(200_000))]:
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
    """)


def test_forks():
    run(
        f"""
        import os, sys, threading, pytest, rondo
        A, b = grid(9), random(81)
        alone, several = (rondo.Solver(A, devices=k, backend="host") for k in (1, 2))

        def in_child(work):
            if (child := os.fork()) == 0:
                work()
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0

        def between_calls():
            assert residual(A, alone.solve(b), b) < 1e-8
            assert residual(A, rondo.solve(A, b, devices=2, backend="host"), b) < 1e-8
            pytest.raises(rondo.Unavailable, several.solve, b).match("fork")

        in_child(between_calls)
        assert residual(A, several.solve(b), b) < 1e-8

        started = threading.Event()
        endless = dict({ENDLESS}, A=line(200_000), b=random(200_000))
        endless["callback"] = lambda *progress: started.set()
        threading.Thread(target=rondo.solve, kwargs=endless, daemon=True).start()
        started.wait()
        in_child(lambda: pytest.raises(rondo.Unavailable, alone.solve, b).match("forked during"))
        """,
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )


def test_pytorch_stays_optional():
    run("""
        import sys, pytest
        sys.modules["torch"] = None
        import rondo
        rondo.solve(grid(3), np.ones(9))
        pytest.raises(ImportError, lambda: rondo.torch).match("needs PyTorch")
        assert rondo.__version__[0].isdigit()
    """)
