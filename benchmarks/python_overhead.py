#!/usr/bin/env python3
"""Times the Python package against the C++ API on poisson7:N, and fails if it is 10% slower.

The C++ times are those that `rondo solve --repeat` measures within the library. Python's are
taken around its calls, with the arrays already on the device. Each is the best of several.
"""

import argparse
import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import rondo
import scipy.sparse as sp

ALLOWED = 1.1


def poisson(n: int) -> Any:
    offsets = [-n * n, -n, -1, 0, 1, n, n * n]
    cell = np.arange(n**3)
    inner = {step: -1.0 * (cell // step % n != n - 1) for step in offsets[4:]}
    diagonals = [inner[abs(step)][: -abs(step)] if step else 6.0 for step in offsets]
    return sp.diags(diagonals, offsets, shape=(n**3, n**3)).tocsr()


def converter(library: str) -> tuple[Callable[[Any], Any], Callable[[], object]]:
    """What puts a NumPy array on the library's device, and what waits for that device."""
    module = importlib.import_module(library)
    if library == "torch":
        return lambda array: module.from_numpy(array).cuda(), module.cuda.synchronize
    return module.asarray, module.cuda.Device().synchronize if library == "cupy" else lambda: None


def time_python(A: Any, library: str, repeat: int) -> tuple[float, float, int]:
    put, wait = converter(library)
    matrix, b = tuple(map(put, (A.data, A.indices, A.indptr))), put(np.ones(A.shape[0]))
    wait()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        solver = rondo.Solver(matrix, expected_solves=1)
        ready = time.perf_counter()
        solver.solve(b)
        wait()
        times.append((ready - start, time.perf_counter() - ready))
        iterations = solver.report.iterations
        del solver
    return *min(times, key=sum), iterations


def time_cpp(program: str, size: int, repeat: int) -> tuple[float, float, int]:
    command = [program, "solve", f"--problem=poisson7:{size}", f"--repeat={repeat}", "--json=-"]
    report = json.loads(subprocess.check_output(command))
    seconds = report["seconds"]
    return seconds["upload"] + seconds["setup"], seconds["solve"], report["iterations"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rondo", default="build/bin/rondo", help="the program [%(default)s]")
    parser.add_argument("--size", type=int, default=128, help="N [%(default)s]")
    parser.add_argument("--repeat", type=int, default=7, help="[%(default)s]")
    parser.add_argument(
        "--arrays", nargs="+", default=["cupy", "torch"], choices=["cupy", "torch", "numpy"]
    )
    given = parser.parse_args()

    A = poisson(given.size)
    base = time_cpp(given.rondo, given.size, given.repeat)
    rows = {"C++": base} | {name: time_python(A, name, given.repeat) for name in given.arrays}
    print("API      iterations  set-up ms  solve ms  solve / C++  both / C++")
    worst = 0.0
    for name, (setup, solve, iterations) in rows.items():
        ratios = solve / base[1], (setup + solve) / (base[0] + base[1])
        worst = max(worst, *ratios)
        times = f"{1e3 * setup:10.2f} {1e3 * solve:9.2f}"
        print(f"{name:8} {iterations:10} {times} {ratios[0]:12.3f} {ratios[1]:11.3f}")
    return int(worst > ALLOWED)


if __name__ == "__main__":
    sys.exit(main())
