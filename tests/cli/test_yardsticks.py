import subprocess
import sys
from pathlib import Path

import pytest
import reference

SCRIPT = Path(__file__).parents[2] / "scripts/yardsticks"
PEERS = """problem\tsetup_ms\tsolve_ms\tresidual
poisson7:16\t9000\t1000\t1e-9
poisson7:16\t1\t4000\t2e-8
poisson7:16\t1\t1\t1e-3
poisson7:16\t1\t1\tnan
"""


def yardsticks(rondo, *arguments):
    bench = Path(rondo.options.rondo).with_name("rondo-bench")
    if not bench.exists():
        pytest.skip("rondo-bench was not built")
    command = [sys.executable, SCRIPT, "--bench", bench, *arguments]
    return subprocess.run(command, cwd=rondo.folder, capture_output=True, text=True, timeout=300)


def test_ratios_are_to_the_best_setting_that_converged(rondo):
    (rondo.folder / "peers.tsv").write_text(PEERS)
    file = rondo.write("own.mtx", reference.anisotropic7(5))
    done = yardsticks(rondo, "poisson7:16", file, file, "--peers=peers.tsv", "--chart=chart.svg")
    assert done.returncode == 0, done.stderr
    rows = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]
    first, again = (row for row in rows if row[0] == "poisson7:16")
    assert (first[7], again[7]) == ("4001.0", "1000.0")
    assert float(first[8]) == pytest.approx(4001 / (float(first[3]) + float(first[4])), rel=0.1)
    assert float(again[8]) == pytest.approx(1000 / float(again[4]), rel=0.1)
    assert [row[7:] for row in rows if row[0] == "own"] == 4 * [["", ""]]
    assert "poisson7:16" in (rondo.folder / "chart.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent.mtx"], "absent.mtx"), (["poisson7:4", "--peers=bad.tsv"], "bad.tsv is not a table")],
)
def test_bad_input_is_named(rondo, arguments, cause):
    (rondo.folder / "bad.tsv").write_text("problem,setup_ms\nx,1\n")
    done = yardsticks(rondo, *arguments)
    assert done.returncode == 2
    assert cause in done.stderr
