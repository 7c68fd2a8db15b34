"""The problems of the benchmarks, and where each one's matrix comes from."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
GENERATED = [f"poisson7:{size}" for size in (32, 64, 128, 256)]
GENERATED += [f"{name}:128" for name in ("poisson27", "diffusion7", "anisotropic7")]
MESH = "tets:64"
SUITESPARSE = ["AMD/G2_circuit", "GHS_psdef/apache1", "HB/bcsstk18"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    test_data = Path(os.environ.get("RONDO_DATA", HERE.parent.parent / "shared/data"))
    add = parser.add_argument
    add("systems", nargs="*", metavar="NAME:N|FILE", help="others, in place of the eleven")
    add(
        "--matrices",
        type=Path,
        default=test_data / "matrices",
        metavar="DIR",
        help=f"holds {', '.join(SUITESPARSE)} of the SuiteSparse Matrix Collection",
    )


def find_matrix(folder: Path, name: str) -> Path | None:
    """The collection's archives unpack to NAME/NAME.mtx."""
    files = f"{name}.mtx", f"{name}.mtx.gz", f"{name}/{name}.mtx"
    return next((folder / file for file in files if (folder / file).exists()), None)


def skip(name: str, reason: str) -> None:
    print(f"{Path(sys.argv[0]).name}: {name} is skipped, as {reason}", file=sys.stderr)


def eleven(matrices: Path) -> list[str]:
    """Those that can be had here. The others are named on stderr."""
    systems = list(GENERATED)
    if importlib.util.find_spec("scipy"):
        systems.append(MESH)
    else:
        skip(MESH, f"{sys.executable} has no SciPy")
    for entry in SUITESPARSE:
        if file := find_matrix(matrices, Path(entry).name):
            systems.append(str(file))
        else:
            skip(f"SuiteSparse's {entry}", f"it is not in {matrices} (see --matrices)")
    return systems


def chosen(options: argparse.Namespace, scratch: Path) -> list[tuple[str, str]]:
    """Each problem's name, and the file or NAME:N by which Rondo's programs can read it."""
    problems = []
    for system in options.systems or eleven(options.matrices):
        source = system
        if system.startswith("tets:"):
            size = system.removeprefix("tets:")
            source = str(scratch / f"tets{size}.petsc")
            subprocess.run([sys.executable, HERE / "mesh.py", size, source], check=True)
        problems.append((Path(system).name.split(".")[0], source))
    return problems


def system_in(folder: Path) -> list[str]:
    """The arguments of `rondo solve` for an application's system and its hints."""
    facts = folder / "hints.json"
    given = json.loads(facts.read_bytes()) if facts.exists() else {}
    keys = [key for key in ("block_size", "pressure_field") if given.get(key) is not None]
    files = [folder / f"{name}.mtx" for name in ("coordinates", "fields", "gradient")]
    return [
        str(folder / "A.petsc"),
        f"--rhs={folder / 'b.petsc'}",
        *(f"--{key.replace('_', '-')}={given[key]}" for key in keys),
        *(f"--{file.stem}={file}" for file in files if file.exists()),
    ]
