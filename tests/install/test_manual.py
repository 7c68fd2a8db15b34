"""The manual's commands, configs, code and links."""

import re
import shutil

import pytest
from manual import FRAGMENTS, ROOT, blocks, write_program

TOPICS = ("command-line", "files", "jobs", "migrating", "multigrid", "solver-tree", "statuses")
PAGES = ["README.md", *(f"docs/{name}.md" for name in TOPICS)]


def words(output):
    return re.sub(r"\d[\d.e+-]*( [mµ]?s\b)?", "", output).split()


@pytest.fixture(scope="module")
def folder(tree, tmp_path_factory):
    """Holds the files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    n = 12
    entries = [(i, j) for i in range(1, n + 1) for j in (i - 1, i) if j > 0]
    for name in ("A", "A0", "A1", "K"):
        (folder / f"{name}.mtx").write_text(
            f"%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {len(entries)}\n"
            + "".join(f"{i} {j} {3 if i == j else -1}\n" for i, j in entries)
        )
    for name in ("b", "b0", "rigid"):
        (folder / f"{name}.mtx").write_text(
            f"%%MatrixMarket matrix array real general\n{n} 1\n" + "1\n" * n
        )
    (folder / "xyz.mtx").write_text(
        f"%%MatrixMarket matrix array real general\n{n // 3} 3\n"
        + "".join(f"{k * k}\n" for k in range(n))
    )
    tree.run("rondo", "solve", "A.mtx", "--output", "b.petsc", cwd=folder)
    tree.run("rondo", "convert", "A.mtx", "--output", "A.petsc", cwd=folder)
    (folder / "build").symlink_to(tree.prefix)
    (folder / "configs").symlink_to(tree.prefix / "share/rondo/configs")
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_commands_succeed(tree, folder, page):
    """All but the scripts, which build Rondo and run these tests."""
    script = re.sub(r"(?m)^scripts/.*\n", "", "".join(blocks(page, "sh")))
    assert "rondo " in script
    tree.run("bash", "-e", "-o", "pipefail", "-c", script, cwd=folder)


def test_the_tutorial_prints_what_it_shows(tree, tmp_path):
    """From its second step on, as the tree is installed. Only the program's figures are exact."""
    if not shutil.which("pkg-config"):
        pytest.skip("no pkg-config")
    page = "docs/tutorial.md"
    (tmp_path / "rod.cpp").write_text(*blocks(page, "cpp"))
    for script, shown in zip(blocks(page, "sh")[1:], blocks(page, "text"), strict=True):
        printed = tree.run("env", "CUDA_VISIBLE_DEVICES=", "bash", "-ec", script, cwd=tmp_path)
        assert words(printed) == words(shown)
    assert printed == shown


def test_the_config_runs(tree, folder):
    (folder / "job.toml").write_text(blocks("docs/command-line.md", "toml")[0])
    tree.run("rondo", "solve", "--config", "job.toml", cwd=folder)
    assert (folder / "x1.mtx").exists()


@pytest.mark.parametrize("suffix", FRAGMENTS)
def test_code_builds_with_pkg_config_and_solves(tree, tmp_path, suffix):
    if not shutil.which("pkg-config") or (suffix == "f90" and not tree.has_fortran):
        pytest.skip("no pkg-config, or no Fortran module")
    program = write_program(tmp_path, suffix)
    lines = "".join(blocks("docs/install.md", "sh")).splitlines()
    [command] = [line for line in lines if f" {program} " in line]
    tree.run("bash", "-c", command, cwd=tmp_path)
    tree.run(tmp_path / command.split()[-1])


def test_the_worked_example_is_the_tested_file():
    [code] = blocks("CONTRIBUTING.md", "cpp")
    assert (ROOT / "tests/op/spai0.cu").read_text().endswith(code)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, f"{page}: {path}#{anchor}"
