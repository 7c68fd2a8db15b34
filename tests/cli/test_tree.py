"""The solver tree, from configs and the command line."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = sorted((ROOT / "configs/trees").glob("*.toml"))


def toml_of(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{" + ", ".join(f"{key} = {toml_of(item)}" for key, item in value.items()) + "}"


@pytest.mark.parametrize("devices", [1, 3])
@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_a_tree_solves_and_its_report_is_a_config(rondo, config, devices):
    system = "--problem", "diffusion7:12", "--devices", devices
    report = rondo.solve("--config", config, *system)
    assert (report["status"], len(report["attempts"])) == ("converged", 1)
    assert report["iterations"] < 40
    if rondo.backend == "cuda":
        assert report["loop"] == "while"
    lines = [f"{key} = {toml_of(part)}\n" for key, part in report["solver"].items()]
    (rondo.folder / "again.toml").write_text("".join(lines))
    again = rondo.solve("--config", "again.toml", *system)
    assert again["solver"] == report["solver"]
    assert again["relative_residual"] == report["relative_residual"]


def test_the_command_line_wins(rondo):
    config = "--config", ROOT / "configs/trees/krylov-coarse.toml", "--problem", "poisson7:8"
    keys = "--set", "precond.coarse.max-iters=9", "--set", "precond.smoother.type=ILU"
    precond = rondo.solve(*config, *keys)["solver"]["precond"]
    assert (precond["coarse"]["max-iters"], precond["smoother"]["type"]) == (9, "ilu")
    assert rondo.solve(*config, "--precond", "jacobi")["solver"]["precond"] == {"type": "jacobi"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[precond]\ntype = 'amg'\nsmother = 'ilu'",
            "line 3: there is no key 'precond.smother'; did",
        ),
        ("method = 'cg'\nprecond = {type = 'gmres'}", "needs a linear preconditioner"),
        ("precond = {type = 'amg', sweeps = [1]}", "line 1, precond.sweeps: takes one"),
        ("set = 'devices=2'", "give --devices"),
    ],
)
def test_a_wrong_tree_is_refused_before_the_matrix_is_read(rondo, text, message):
    (rondo.folder / "job.toml").write_text(text)
    done = rondo.run("solve", "absent.mtx", "--config", "job.toml")
    assert done.returncode == 2
    assert message in done.stderr


def test_the_tree_is_part_of_a_state(rondo):
    job = "--problem", "heat:6", "--rounds", 2, "--state", "state", "--precond", "cg"
    report = rondo.solve(*job, "--set", "precond.max-iters=3")
    assert rondo.solve(*job, "--set", "precond.max-iters=3")["solver"] == report["solver"]
    done = rondo.run("solve", *job, "--set", "precond.max-iters=4")
    assert done.returncode == 2
    assert "precond.max-iters" in done.stderr


def test_the_manual_has_the_tables_of_the_registry(rondo):
    lines = rondo.run("solve", "--help").stdout.splitlines()
    parts = "\n".join(line for line in lines if line.startswith("|"))
    assert "`amg`" in parts
    assert f"\n{parts}\n\n" in (ROOT / "docs/solver-tree.md").read_text()

    options = {name for line in lines for name in re.findall(r"^  (?:\S+,)?(--[a-z0-9-]+)", line)}
    page = (ROOT / "docs/command-line.md").read_text()
    cells = [line.split("|")[1] for line in page.splitlines() if line.startswith("| `")]
    assert options - {"--help"} == set(re.findall(r"`(--[a-z0-9-]+)", " ".join(cells)))
