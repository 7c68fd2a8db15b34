"""Times several random loads solved together against one of them alone.

Usage: load_cases.py RONDO NAME:N [LOADS] [OPTION...]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

PETSC_VECTOR = 1211214


def solve(command: list[str], *options: object) -> Any:
    done = subprocess.run([*command, *map(str, options), "--json", "-"], stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def measure(command: list[str], loads: Any, file: Path) -> tuple[float, list[int]]:
    """The milliseconds of the fastest of three runs, and each load's iterations."""
    header = np.array([PETSC_VECTOR, loads.shape[1]], ">i4").tobytes()
    file.write_bytes(b"".join(header + load.astype(">f8").tobytes() for load in loads))
    rounds = solve(command, "--rhs", file, "--together", len(loads), "--repeat", 3)["rounds"]
    if len(rounds) != len(loads) or any(one["status"] != "converged" for one in rounds):
        sys.exit("a load did not converge")
    return 1e3 * sum(one["seconds"]["solve"] for one in rounds), [
        one["iterations"] for one in rounds
    ]


def main(rondo: str, problem: str, count: str = "8", *options: str) -> None:
    command = [rondo, "solve", "--problem", problem, *options]
    rows = solve(command, "--fixed-iters", 0)["rows"]
    loads = np.random.default_rng(1).standard_normal((int(count), rows))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "loads.petsc"
        one, iterations = measure(command, loads[:1], file)
        print(f"1 load: {one:.2f} ms, iterations {iterations}")
        together, iterations = measure(command, loads, file)
        print(f"{count} loads: {together:.2f} ms, iterations {iterations}")
        print(f"ratio: {together / one:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
