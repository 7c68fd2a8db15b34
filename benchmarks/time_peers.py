#!/usr/bin/env python3
"""Times other solvers on the yardstick problems, and prints a table for `yardsticks --peers`.

A driver is a program built from benchmarks/peers. It takes a PETSc file and the problem's name,
and prints a row for each of its settings.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import problems

COLUMNS = ["problem", "rows", "nonzeros", "peer", "setting", "iterations"]
COLUMNS += ["setup_ms", "solve_ms", "residual"]


def write_petsc(rondo: Path, source: str, file: Path) -> None:
    is_generated = ":" in source and not Path(source).exists()
    given = ["--problem" if is_generated else "--matrix", source]
    subprocess.run([rondo, "convert", *given, "--backend", "host", "--output", file], check=True)


def rows_of(driver: str, file: Path, problem: str) -> list[str]:
    done = subprocess.run([driver, file, problem], check=True, stdout=subprocess.PIPE, text=True)
    # AmgX prints notes of its own.
    return [line for line in done.stdout.splitlines() if line.startswith(f"{problem}\t")]


def measure(options: argparse.Namespace) -> None:
    print(*COLUMNS, sep="\t")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "matrix.petsc"
        for problem, source in problems.chosen(options, Path(scratch)):
            write_petsc(options.rondo, source, file)
            for driver in options.driver:
                for row in rows_of(driver, file, problem):
                    print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    problems.add_arguments(parser)
    add = parser.add_argument
    add("--driver", action="append", required=True, metavar="PROGRAM", help="once for each peer")
    add("--rondo", type=Path, default=problems.HERE.parent / "build/bin/rondo", help="the program")
    try:
        measure(parser.parse_args())
    except (OSError, subprocess.CalledProcessError) as error:
        parser.exit(2, f"time_peers.py: {error}\n")


if __name__ == "__main__":
    main()
