import json
import random
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from running import Running

HEAT = ["--problem", "heat:10", "--precond", "amg", "--reproducible"]
SHORT = ["--problem", "heat:4", "--rounds", "4", "--precond", "amg"]


def records(rondo):
    files = sorted((rondo.folder / "state/rounds").glob("*"))
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def verdicts(report):
    keys = "status", "iterations", "relative_residual", "method", "preconditioner"
    return [[one[key] for key in keys] for one in report["rounds"]]


def run_until(rondo, last, *options):
    """The job ends with an error after that round, as its numbered output cannot be written."""
    obstacle = rondo.folder / f"x.{last:06}.mtx"
    obstacle.mkdir()
    outputs = "--state", "state", "--output", "x.mtx", "--output-every", 1
    assert obstacle.name in rondo.solve(*options, *outputs, status=1)["error"]
    obstacle.rmdir()
    assert len(records(rondo)) == last


def refusal(rondo, *options):
    before = records(rondo)
    done = rondo.run("solve", *options, "--state", "state")
    assert done.returncode == 2
    assert records(rondo) == before
    return done.stderr


def test_signals_and_kills_leave_the_bits_of_an_unbroken_run(rondo):
    options = *HEAT, "--rounds", 120
    whole = rondo.solve(*options, "--output", "whole.mtx")
    options = *options, "--state", "state", "--output", "x.mtx"
    pause = random.Random(1)
    kept = {}
    for ranks, number in (1, signal.SIGKILL), (2, signal.SIGUSR1), (1, signal.SIGKILL):
        with Running(rondo, *options, ranks=ranks) as job:
            job.wait_for((rondo.folder / f"state/rounds/{len(kept) + 2:06}.json").exists)
            time.sleep(pause.uniform(0, 0.02))
            job.send(number, ranks - 1)
            assert job.status() == (4 if number == signal.SIGUSR1 else -number)
        assert records(rondo).items() > kept.items()
        kept = records(rondo)
    assert verdicts(rondo.solve(*options, "--devices", 3)) == verdicts(whole)
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))
    assert records(rondo).items() >= kept.items()
    assert len(list((rondo.folder / "state/x").iterdir())) <= 12


@pytest.mark.parametrize("refresh", ["auto", "keep"])
def test_a_hierarchy_that_has_decayed_is_restored(rondo, refresh):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(24, 24))
    across, along = sp.kron(line, sp.identity(24)), sp.kron(sp.identity(24), line)
    rondo.write("b.mtx", np.random.default_rng(3).normal(size=(576, 2)))
    rondo.write("c.mtx", np.ones(576))
    config = f'precond = "amg"\nreproducible = true\nrefresh = "{refresh}"\n'
    for k, weight in enumerate([1e-3, 2e-3, 1e-2, 2e-2, 1e3]):
        rondo.write(f"A{k}.mtx", weight * across + along)
        config += f'[[round]]\nmatrix = "A{k}.mtx"\nrhs = "{"b" if k in (1, 4) else "c"}.mtx"\n'
    (rondo.folder / "job.toml").write_text(config)
    whole = rondo.solve("--config", "job.toml", "--output", "whole.mtx")
    for last in range(2, 7):
        run_until(rondo, last, "--config", "job.toml", "--devices", 1 + last % 3)
    report = rondo.solve("--config", "job.toml", "--state", "state", "--output", "x.mtx", ranks=2)
    assert verdicts(report) == verdicts(whole)
    assert rondo.read().shape == (576, 2)
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))
    set_ups = {json.loads(text)["resume"]["setup_round"] for text, _ in records(rondo).values()}
    assert (len(set_ups) > 1) == (refresh == "auto")
    assert len(set_ups) < 5


def test_what_auto_has_learnt_is_restored(rondo):
    rod = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(4000, 4000))
    config = "reproducible = true\nexpected-solves = 1\n"
    for k, shift in enumerate([1, 0, 1e-7, 1]):
        rondo.write(f"A{k}.mtx", rod + shift * sp.identity(4000))
        config += f'[[round]]\nmatrix = "A{k}.mtx"\n'
    (rondo.folder / "job.toml").write_text(config)
    whole = rondo.solve("--config", "job.toml", "--output", "whole.mtx")
    chosen = [one["preconditioner"] for one in whole["rounds"]]
    assert chosen[0] == "jacobi" != chosen[1] == chosen[2] == chosen[3]
    for last in 1, 2, 3:
        run_until(rondo, last, "--config", "job.toml", "--devices", last)
    report = rondo.solve("--config", "job.toml", "--state", "state", "--output", "x.mtx")
    assert verdicts(report) == verdicts(whole)
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))


def test_a_set_up_in_a_later_time_step_is_restored(rondo):
    config = "reproducible = true\n[[round]]\nrounds = 2\n[[round]]\nrounds = 4\namg-sweeps = 2\n"
    (rondo.folder / "job.toml").write_text(config)
    options = *HEAT, "--config", "job.toml"
    rondo.solve(*options, "--output", "whole.mtx")
    run_until(rondo, 4, *options)
    rondo.solve(*options, "--state", "state", "--output", "x.mtx", "--devices", 2)
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))


def test_options_that_change_between_rounds_are_restored(rondo):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(24, 24))
    across, along = sp.kron(line, sp.identity(24)), sp.kron(sp.identity(24), line)
    for k in range(5):
        rondo.write(f"A{k}.mtx", (1 + k / 10) * across + along)
    rondo.write("zero.mtx", np.zeros(576))
    rounds = [
        ('matrix = "A0.mtx"\nrefresh = "keep"', "nothing"),
        ('matrix = "A1.mtx"\nmethod = "gmres"', "pattern"),
        ('refresh = "values"', "everything"),
        ("restart = 3", "pattern"),
        ('matrix = "A2.mtx"', "pattern"),
        ('refresh = "full"\nexpected-solves = 2', "everything"),
        ('method = "bicgstab"', "pattern"),
        ('matrix = "A3.mtx"\nrefresh = "keep"', "nothing"),
        ('matrix = "A4.mtx"\namg-sweeps = 3', "nothing"),
        ('method = "auto"', "pattern"),
    ]
    config = 'precond = "amg"\nreproducible = true\n'
    config += "".join(f'[[round]]\nx0 = "zero.mtx"\n{keys}\n' for keys, _ in rounds)
    (rondo.folder / "job.toml").write_text(config)
    whole = rondo.solve("--config", "job.toml", "--output", "whole.mtx")
    assert [one["reused"] for one in whole["rounds"]] == [reused for _, reused in rounds]
    for last in 2, 3, 4, 6, 7, 9:
        run_until(rondo, last, "--config", "job.toml", "--devices", 1 + last % 2)
    report = rondo.solve("--config", "job.toml", "--state", "state", "--output", "x.mtx")
    assert verdicts(report) == verdicts(whole)
    assert np.array_equal(rondo.read(), rondo.read("whole.mtx"))


def test_a_round_that_replaces_its_own_input_runs_once(rondo):
    a = reference.diffusion7(3)
    rondo.write("A.mtx", a)
    again = '[[round]]\nrhs = "y.mtx"\noutput = "y.mtx"\n'
    (rondo.folder / "job.toml").write_text('[[round]]\noutput = "y.mtx"\n' + 2 * again)
    options = "A.mtx", "--config", "job.toml", "--rtol", 1e-12
    run_until(rondo, 2, *options)
    for _ in range(2):
        rondo.solve(*options, "--state", "state")
        assert a @ (a @ (a @ rondo.read("y.mtx"))) == pytest.approx(np.ones(27), abs=1e-6)


def test_a_file_that_rounds_hand_over_must_not_change(rondo):
    rondo.write("A.mtx", reference.diffusion7(3))
    config = '[[round]]\noutput = "y.mtx"\n[[round]]\n[[round]]\nrhs = "./y.mtx"\n'
    (rondo.folder / "job.toml").write_text(config)
    options = "A.mtx", "--config", "job.toml"
    run_until(rondo, 2, *options)
    written = (rondo.folder / "y.mtx").read_bytes()
    rondo.write("y.mtx", np.ones(27))
    assert "y.mtx has changed" in refusal(rondo, *options)
    assert "cannot replace" in refusal(rondo, "A.mtx", "--x0", "y.mtx", "--output", "./y.mtx")
    (rondo.folder / "y.mtx").write_bytes(written)
    assert len(rondo.solve(*options, "--state", "state")["rounds"]) == 3


@pytest.mark.parametrize("finished", [False, True])
def test_a_renamed_earlier_output_cannot_be_written_again(rondo, finished):
    def name_first_output(name):
        config = f'[[round]]\noutput = "{name}"\n[[round]]\nrhs = "sin"\n[[round]]\n'
        (rondo.folder / "job.toml").write_text(config)

    options = "--problem", "poisson7:3", "--config", "job.toml"
    name_first_output("old.mtx")
    run_until(rondo, 3 if finished else 2, *options)
    name_first_output("new.mtx")
    assert "new.mtx is missing, and cannot be written again" in refusal(rondo, *options)
    rondo.write("new.mtx", np.ones(27))
    assert "new.mtx has changed" in refusal(rondo, *options)
    (rondo.folder / "old.mtx").rename(rondo.folder / "new.mtx")
    assert len(rondo.solve(*options, "--state", "state", ranks=2)["rounds"]) == 3


def test_columns_are_kept_until_their_output_is_written(rondo):
    rondo.write("b.mtx", np.random.default_rng(1).normal(size=(27, 5)))
    (rondo.folder / "job.toml").write_text('[[round]]\nrhs = "b.mtx"\n[[round]]\nrhs = "sin"\n')
    options = "--problem", "poisson7:3", "--config", "job.toml"
    for last, kept in (2, [1, 2]), (5, [1, 2, 3, 4, 5]), (6, [6]):
        run_until(rondo, last, *options)
        assert sorted(int(file.stem) for file in (rondo.folder / "state/x").iterdir()) == kept


def test_a_finished_job_gives_its_report_and_x_again(rondo):
    first = rondo.solve(*SHORT, "--state", "state", "--output", "first.mtx")
    before = records(rondo)
    options = "--state", "state", "--output", "x.mtx.gz", "--output-every", 2
    again = rondo.solve(*SHORT, *options, "--partition", "boxes", "--devices", 2)
    assert again["rounds"] == first["rounds"]
    assert records(rondo) == before
    for name in "x.mtx.gz", "x.000004.mtx.gz":
        assert np.array_equal(rondo.read(name), rondo.read("first.mtx"))


def test_another_job_is_refused(rondo):
    a = reference.diffusion7(3)
    rondo.solve(rondo.write("A.mtx", a), "--state", "state")
    assert "another job, with a different 'rtol'" in refusal(rondo, "A.mtx", "--rtol", 1e-3)
    assert "'method'" in refusal(rondo, "A.mtx", "--method", "cg")
    (rondo.folder / "A.mtx").rename(rondo.folder / "moved.mtx")
    rondo.solve("moved.mtx", "--state", "state", ranks=2)
    a = a.tolil()
    a[26, 26] += 1
    assert "'matrix'" in refusal(rondo, rondo.write("moved.mtx", a))
    assert "--repeat" in refusal(rondo, "moved.mtx", "--repeat", 2)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("job.json", lambda data: data.replace(b'"version": 1', b'"version": 9'), "version 9"),
        ("rounds/000001.json", lambda data: data[:100], "000001.json is damaged"),
        ("rounds/000002.json", lambda data: data.replace(b'"entry": 0', b'"entry": 7'), "damaged"),
        ("x/000002.petsc", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "petsc is damaged"),
    ],
)
def test_damage_is_found(rondo, file, damage, message):
    shutil.copytree(Path(__file__).parent / "states/version-1", rondo.folder / "state")
    path = rondo.folder / "state" / file
    path.write_bytes(damage(path.read_bytes()))
    assert message in refusal(rondo, *SHORT)


@pytest.mark.parametrize("stored", sorted((Path(__file__).parent / "states").iterdir()))
def test_a_state_of_every_version_goes_on(rondo, stored):
    shutil.copytree(stored, rondo.folder / "state")
    before = records(rondo)
    assert len(before) == 2
    rondo.solve(*SHORT, "--output", "whole.mtx")
    assert len(rondo.solve(*SHORT, "--state", "state", "--output", "x.mtx")["rounds"]) == 4
    assert rondo.read() == pytest.approx(rondo.read("whole.mtx"), abs=1e-7)
    assert records(rondo).items() > before.items()


def test_a_record_keeps_the_tree_that_the_report_nests(rondo):
    rondo.solve(*SHORT, "--state", "state")
    path = rondo.folder / "state/rounds/000004.json"
    tree = {
        "method.restart": "30",
        "precond.smoother.type": "ilu",
        "precond.a": "1e-08",
        "b": "true",
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | {"solver": tree}))
    assert json.dumps(rondo.solve(*SHORT, "--state", "state")["solver"], sort_keys=True) == (
        '{"b": true, "method": {"restart": 30}, '
        '"precond": {"a": 1e-08, "smoother": {"type": "ilu"}}}'
    )


def test_output_every(rondo):
    rondo.solve(*SHORT, "--output", "x.mtx", "--output-every", 2)
    assert sorted(file.name for file in rondo.folder.iterdir()) == [
        "x.000002.mtx",
        "x.000004.mtx",
        "x.mtx",
    ]
    rondo.solve("--problem", "heat:4", "--rounds", 2, "--output", "two.mtx")
    assert rondo.read("x.000002.mtx") == pytest.approx(rondo.read("two.mtx"), abs=1e-7)
    assert "needs --output" in rondo.run("solve", *SHORT, "--output-every", 2).stderr
