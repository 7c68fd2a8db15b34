"""No output costs a job another of its files, and no report outlives its run."""

import json
import os
import shutil
import stat

import numpy as np
import pytest
import reference
from running import ENDLESS, Running

A = reference.diffusion7(2)
BAD_CONFIGS = {
    "key.toml": 'json = "../r.json"\nmax_iter = 5\n',
    "value.toml": '\ufeff"JSON" = "../r.json"\r\nrtol = "small"\r\n',
    "syntax.toml": "rtol = = 1\njson = '../r.json'\n",
}


@pytest.fixture(autouse=True)
def files(rondo):
    folder = rondo.folder
    rondo.write("A.mtx", A)
    rondo.write("b.mtx", np.ones(8))
    rondo.write("two.mtx", np.ones((8, 2)))
    shutil.copy(folder / "A.mtx", folder / "x.000002.mtx")
    (folder / "H.00000").write_text("0 0 0 0\n0 0 2\n")
    (folder / "H.00001").write_text("1 1 1 1\n1 1 4\n")
    (folder / "job.toml").write_text('matrix = "A.mtx"\n')
    (folder / "early.toml").write_text('[[round]]\nrhs = "b.mtx"\n[[round]]\noutput = "b.mtx"\n')
    (folder / "late.toml").write_text('[[round]]\noutput = "b.mtx"\n[[round]]\nrhs = "hard.mtx"\n')
    os.link(folder / "b.mtx", folder / "hard.mtx")
    for link, target in {"soft": "b.mtx", "y.000001": "b.mtx", "ahead": "new", "here": "."}.items():
        (folder / link).symlink_to(target)


def contents(rondo):
    return {file: file.read_bytes() for file in rondo.folder.iterdir() if file.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "solve --config job.toml --output job.toml",
        "solve --config job.toml --json here/job.toml",
        "solve A.mtx --rhs b.mtx --output b.mtx --max-iters 0",
        "solve A.mtx --rhs b.mtx --output hard.mtx",
        "solve A.mtx --rhs soft --history b.mtx",
        "solve A.mtx --rhs b.mtx --x0 b.mtx --output b.mtx",
        "solve A.mtx --x0 b.mtx --json soft",
        "solve A.mtx --nullspace b.mtx --output soft",
        "solve A.mtx --near-nullspace b.mtx --output b.mtx",
        "solve H --output H.00001",
        "solve H.00000 --json H.00001",
        "solve A.mtx --config early.toml",
        "solve A.mtx --config late.toml",
        "solve x.000002.mtx --rhs two.mtx --output x.mtx --output-every 2",
        "solve A.mtx --rhs b.mtx --output y --output-every 1",
        "solve A.mtx --output z.mtx --output-every 1 --json z.000001.mtx",
        "solve A.mtx --output ahead --history here/new",
        "solve A.mtx --state state --output state/../A.mtx",
        "solve A.mtx --state state --json state/job.json",
        "solve A.mtx --state state --output state/x/000001.petsc",
        "inspect H --json H.00001",
        "inspect b.mtx --json hard.mtx",
        "convert A.mtx --output here/A.mtx",
    ],
)
def test_an_output_replaces_no_other_file(rondo, command):
    before = contents(rondo)
    done = rondo.run(*command.split())
    assert (done.returncode, "is named both as" in done.stderr) == (2, True), done.stderr
    assert contents(rondo) == before


def test_a_solve_goes_on_in_place(rondo):
    rondo.solve("A.mtx", "--x0", "b.mtx", "--output", "soft")
    assert reference.residual(A, np.ones(8), rondo.read("b.mtx")) <= 1e-8


def test_a_round_reads_what_an_earlier_one_wrote(rondo):
    (rondo.folder / "job.toml").write_text('[[round]]\noutput = "ahead"\n[[round]]\nrhs = "new"\n')
    for _ in range(2):
        rondo.solve("A.mtx", "--config", "job.toml", "--output", "x.mtx", "--rtol", 1e-12)
        assert A @ (A @ rondo.read()) == pytest.approx(np.ones(8))


@pytest.mark.parametrize("options", [("two.mtx", 3), ("ones", 2)])
def test_a_number_that_is_not_written_is_free(rondo, options):
    rondo.solve("x.000002.mtx", "--output=x.mtx", "--rhs", options[0], "--output-every", options[1])
    assert contents(rondo)[rondo.folder / "x.000002.mtx"] == contents(rondo)[rondo.folder / "A.mtx"]


def status_in(rondo, name="r.json"):
    return json.loads((rondo.folder / name).read_text())["status"]


@pytest.fixture
def report(rondo, files):
    (rondo.folder / "r.json").write_text(json.dumps(rondo.solve("A.mtx")))
    assert status_in(rondo) == "converged"


@pytest.mark.usefixtures("report")
@pytest.mark.parametrize(
    "command",
    [
        "solve absent.mtx --json r.json",
        "solve A.mtx --rhs A.mtx --x0 two.mtx --json r.json",
        "solve A.mtx --output absent/x.mtx --json r.json",
        "solve A.mtx --output A.mtx --json r.json",
        "solve A.mtx --rtoll 1 --json=r.json",
        "solve A.mtx --json r.json --rtol",
        "solve A.mtx --backend host --transport nccl --json r.json",
        "solve --config absent.toml --json r.json",
        *(f"solve A.mtx --config configs/{name}" for name in BAD_CONFIGS),
    ],
)
def test_a_failed_run_leaves_no_earlier_report(rondo, command):
    (rondo.folder / "configs").mkdir()
    for name, text in BAD_CONFIGS.items():
        (rondo.folder / "configs" / name).write_bytes(text.encode())
    assert rondo.run(*command.split()).returncode in (1, 2)
    assert status_in(rondo) == "unfinished"


@pytest.mark.usefixtures("report")
def test_nor_does_a_killed_one_and_the_link_and_the_mode_stay(rondo):
    (rondo.folder / "r.json").chmod(0o600)
    (rondo.folder / "link").symlink_to("r.json")
    with Running(rondo, *ENDLESS, "--json", "link", ranks=2) as job:
        job.wait_for_iterations()
    assert status_in(rondo) == "unfinished"
    assert rondo.run("solve", "A.mtx", "--json", "link").returncode == 0
    assert status_in(rondo) == "converged"
    assert stat.S_IMODE((rondo.folder / "r.json").stat().st_mode) == 0o600


def test_only_a_report_is_withdrawn(rondo):
    rondo.solve("A.mtx", "--state", ".")
    for name in "A.mtx", "job.toml", "job.json", "rounds/000001.json":
        before = (rondo.folder / name).read_bytes()
        assert rondo.run("solve", "--config=job.toml", "--rtoll", "--json", name).returncode == 2
        assert (rondo.folder / name).read_bytes() == before


@pytest.mark.parametrize("line", ['State = "s"', '"state" = "s"', "\ufeffstate = '''s'''"])
def test_rondo_tells_a_script_where_the_state_is(rondo, line):
    (rondo.folder / "job.toml").write_bytes(f'{line}\nmatrix = "A.mtx"\n'.encode())
    solve = "solve", "--config", "here/job.toml"
    assert rondo.run(*solve, "--print", "state").stdout == "here/s\n"
    assert rondo.run(*solve, "--print", "state", "--state", "t").stdout == "t\n"
    assert rondo.run(*solve, "--print", "json").stdout == "\n"
    assert not (rondo.folder / "s").exists()
