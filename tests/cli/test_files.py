"""rondo inspect and rondo convert."""

import csv
import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import reference
import scipy.io
import scipy.sparse as sp

FORMATS = Path(os.environ.get("RONDO_DATA", "../shared/data")).resolve() / "formats"
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def run(rondo, *arguments, ranks=1):
    done = rondo.run(*arguments, "--backend", rondo.backend, ranks=ranks)
    assert done.returncode == 0, done.stderr
    return done


def inspect(rondo, *arguments, ranks=1):
    return json.loads(run(rondo, "inspect", *arguments, "--json", "-", ranks=ranks).stdout)


def save(rondo, text, name="A.mtx"):
    (rondo.folder / name).write_text(text)
    return name


def petsc(integers, values):
    return np.array(integers, ">i4").tobytes() + np.array(values, ">f8").tobytes()


@pytest.mark.skipif(not FORMATS.exists(), reason=f"{FORMATS} is absent")
@pytest.mark.parametrize("ranks", [1, 3])
def test_public_files_hold_their_known_values(rondo, ranks):
    rows = list(csv.DictReader((FORMATS / "expected.tsv").read_text().splitlines(), delimiter="\t"))

    def run_on(row):
        # Jobs of Open MPI that start at once race to make their shared folder.
        folder = rondo.folder / Path(row["path"]).name
        folder.mkdir()
        arguments = ["inspect", FORMATS / row["path"], "--backend", "host", "--json", "-"]
        return rondo.run(*arguments, ranks=ranks, env={**os.environ, "TMPDIR": str(folder)})

    with ThreadPoolExecutor(8) as pool:  # A run mostly waits for MPI to start.
        runs = list(pool.map(run_on, rows))
    assert rows
    for row, done in zip(rows, runs, strict=True):
        assert done.returncode == {"read": 0, "refuse": 2}[row["outcome"]], (row, done.stderr)
        if row["outcome"] == "refuse":
            assert row["path"] in done.stderr
            continue
        report = json.loads(done.stdout)
        for key in ["rows", "columns", "nonzeros", "sum", "frobenius_norm"]:
            assert report[key] == pytest.approx(float(row[key]), rel=1e-12, abs=0), (row, key)


@pytest.mark.parametrize("name", ["poisson7", "convection7"])
def test_inspect_foretells_the_solve(rondo, name):
    a = getattr(reference, name)(5)
    path = rondo.write("A.mtx", a)
    alone, spread = inspect(rondo, path), inspect(rondo, path, "--devices", 3)
    first = rondo.solve(path)["attempts"][0]
    assert (alone["method"], alone["preconditioner"]) == (first["method"], first["preconditioner"])
    assert (alone["symmetric"], alone["zero_diagonals"]) == (name == "poisson7", 0)
    for key in alone.keys() - {"workers", "seconds"}:
        assert alone[key] == spread[key]


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (
            "2 3 3\n1 1 0\n2 2 3e200\n1 3 -4e200\n",
            {"nonzeros": 2, "zero_diagonals": 1, "frobenius_norm": 5e200, "method": None},
        ),
        ("3 3 3\n1 2 7\n2 1 7\n3 1 0\n", {"symmetric": True, "zero_diagonals": 3}),
        ("3 3 2\n1 2 7\n2 1 -7\n", {"symmetric": False, "sum": 0}),
        ("2 2 2\n1 2 0.3\n2 1 0.30000000000000004\n", {"symmetric": True}),
        ("0 0 0\n", {"rows": 0, "frobenius_norm": 0, "method": None}),
    ],
)
def test_inspect_describes_any_matrix(rondo, text, facts):
    report = inspect(rondo, save(rondo, BANNER + text), "--devices", 2)
    assert {key: report[key] for key in facts} == pytest.approx(facts, rel=1e-15)
    has_empty_row = text.startswith("3 3")
    assert bool(report["warnings"]) == (report["method"] is None or has_empty_row)


def test_inspect_speaks_to_people(rondo):
    text = run(rondo, "inspect", save(rondo, BANNER + "2 2 2\n1 1 1.5\n1 2 2\n")).stdout
    assert "Frobenius norm  2.5\n" in text
    assert "Rows with no nonzero entry: 1." in text


def test_convert_keeps_every_bit(rondo):
    random = np.random.default_rng(3)
    a = sp.random(40, 23, 0.1, "csr", random_state=3)
    a.data = random.normal(size=a.nnz) * 10.0 ** random.integers(-300, 300, a.nnz)
    run(rondo, "convert", rondo.write("A.mtx", a), "--output", "A.petsc", "--devices", 2, ranks=2)
    assert (rondo.folder / "A.petsc").read_bytes() == petsc(
        [1211216, 40, 23, a.nnz, *np.diff(a.indptr), *a.indices], a.data
    )
    run(rondo, "convert", "A.petsc", "--output", "B.mtx.gz", ranks=3)
    with gzip.open(rondo.folder / "B.mtx.gz") as file:
        assert np.array_equal(scipy.io.mmread(file).toarray(), a.toarray())


@pytest.mark.parametrize("name", ["diffusion7", "heat"])
def test_convert_writes_a_generated_problem(rondo, name):
    run(rondo, "convert", "--problem", f"{name}:4", "--output", "A.mtx", "--devices", 3)
    a = sp.eye(64) + 0.16 * reference.poisson7(4) if name == "heat" else reference.diffusion7(4)
    written = scipy.io.mmread(str(rondo.folder / "A.mtx"))
    assert np.allclose(written.toarray(), a.toarray(), rtol=1e-14, atol=0)


def test_vectors_stay_vectors(rondo):
    run(rondo, "convert", save(rondo, "1.5\n-0\n0\n", "b.txt"), "--output=b.petsc", "--devices=2")
    vector = (rondo.folder / "b.petsc").read_bytes()
    assert vector == petsc([1211214, 3], [1.5, -0.0, 0])
    (rondo.folder / "two").write_bytes(2 * vector)
    run(rondo, "convert", "two", "--output", "two.mtx")
    assert rondo.read("two.mtx").tolist() == [[1.5, 1.5], [0, 0], [0, 0]]


def test_a_right_hand_side_is_kept_or_mentioned(rondo):
    system = save(rondo, BANNER + "%%AMGX rhs\n2 2 2\n1 1 2\n2 2 4\n2\n6\n2\n")
    assert "left out" in run(rondo, "convert", system, "--output", "B.mtx").stderr
    assert "left out" not in run(rondo, "convert", system, "--output", "B.petsc").stderr
    rondo.solve("B.petsc", "--output", "x.mtx")
    assert rondo.read() == pytest.approx([3, 0.5])


def test_half_a_petsc_vector_is_refused(rondo):
    (rondo.folder / "A").write_bytes(petsc([1211216, 2, 2, 2, 1, 1, 0, 1], [4, 3]))
    (rondo.folder / "b").write_bytes(petsc([1211214, 2], [1]))
    done = rondo.run("solve", "A", "--rhs", "b")
    assert (done.returncode, "is in double precision" in done.stderr) == (2, True)


def test_a_config_reads_the_same_however_it_was_saved(rondo):
    text = (
        '\ufeff# a\r\nMethod\t= "GMRES"\r\n\r\n[[Round]]\r\nPROBLEM="Poisson7:3"\r\noutput="X.mtx"'
    )
    (rondo.folder / "job.toml").write_bytes(text.encode())
    assert rondo.solve("--config", "job.toml")["method"] == "gmres"
    assert len(rondo.read("X.mtx")) == 27
    twice = rondo.run("solve", "--config", save(rondo, "rtol = 1\nRTOL = 2\n", "job.toml"))
    assert (twice.returncode, "two spellings" in twice.stderr) == (2, True)
