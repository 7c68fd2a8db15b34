"""What rondo-route reads, refuses and writes."""

import json
import math
import os
import re
import resource
import stat
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from checker import check, routes_in
from instances import scattered, tabulated

DATA = Path(os.environ.get("RONDO_DATA", "../shared/data")) / "routing"
CVRP = scattered(12, capacity=20)
MATRIX = tabulated(3, "FULL_MATRIX").rsplit("\n", 2)[0]
TRIANGLES = [
    f"{half}{diagonal}_{by}"
    for half in ("UPPER", "LOWER")
    for diagonal in ("", "_DIAG")
    for by in ("ROW", "COL")
]


@pytest.mark.parametrize("metric", ["CEIL_2D", "ATT", "GEO"])
def test_distances_are_rounded_as_the_format_says(route, metric):
    route.solve(scattered(30, metric=metric), "--seconds", 0)


@pytest.mark.parametrize("layout", ["FULL_MATRIX", *TRIANGLES])
def test_every_layout_of_a_matrix_is_read(route, layout):
    route.solve(tabulated(11, layout), "--seconds", 0)


def test_a_file_from_windows_is_read(route):
    route.solve("\ufeff" + CVRP.replace(" ", "\t").replace("\n", "\t\r\n"), "--seconds", 0)


def test_lower_case_and_carriage_returns_are_read(route):
    clean = route.run(CVRP, "--rounds", 1)
    saved = route.run(CVRP.lower().replace("\n", "\r"), "--rounds", 1)
    assert (saved.returncode, saved.stdout) == (0, clean.stdout)


@pytest.mark.parametrize("end", ["EOF\n", "", "NAME : late\n"])
def test_the_list_of_depots_need_not_be_closed(route, end):
    route.solve(CVRP.replace("-1\nEOF\n", end), "--seconds", 0)


@pytest.mark.parametrize("text", [CVRP.replace("EOF\n", ""), tabulated(7, "LOWER_ROW")])
def test_keywords_may_follow_the_sections(route, text):
    lines = sorted(text.splitlines(), key=lambda line: ":" in line)
    late = route.solve("\n".join(lines), "--rounds", 1)
    assert late["solution"] == route.solve(text, "--rounds", 1)["solution"]


def on_a_circle(radius, metric="EUC_2D"):
    """30 nodes, out of order. The shortest tour is the polygon."""
    angles = (2 * math.pi * (7 * k % 30) / 30 for k in range(30))
    nodes = "".join(
        f"{k} {radius * math.cos(angle):.6f} {radius * math.sin(angle):.6f}\n"
        for k, angle in enumerate(angles, 1)
    )
    return f"TYPE: TSP\nDIMENSION: 30\nEDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n{nodes}"


@pytest.mark.parametrize(
    ("radius", "metric"), [(0.5, "EUC_2D"), (2, "EUC_2D"), (0.5, "CEIL_2D"), (5, "ATT")]
)
def test_distances_that_rounding_would_erase_need_a_scale(route, radius, metric):
    text = on_a_circle(radius, metric)
    done = route.run(text)
    assert (done.returncode, done.stdout) == (2, "")
    scale = int(re.search(r"--scale (\d+)", done.stderr)[1])
    done = route.run(text, "--scale", scale, "--rounds", 3, "--output", "tour", "--json", "-")
    report = json.loads(done.stdout)
    polygon = 60 * radius * math.sin(math.pi / 30) / (math.sqrt(10) if metric == "ATT" else 1)
    assert report["cost"] / report["scale"] == pytest.approx(polygon, rel=1e-3)
    tour = [7 * node % 30 for node in routes_in((route.folder / "tour").read_text())[0]]
    assert sorted(tour) in (tour, tour[::-1])


def test_nodes_in_one_place_erase_nothing(route):
    text = "TYPE: TSP\nDIMENSION: 9\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    text += "\n".join(f"{node} {node % 2} 0" for node in range(1, 10))
    assert route.solve(text, "--rounds", 1)["cost"] == 2


def test_a_scale_rounds_explicit_weights(route):
    done = route.run(MATRIX + "\n0 .25 .5 .25 0 .1251 .5 .1251 0", "--scale", 1000, "--rounds", 1)
    assert done.stdout.endswith("Cost 875\n")


REFUSED = {
    "not 0.5; --scale": MATRIX + "\n0 0.5 2 0.5 0 3 2 3 0",
    "line 34: the file seems cut off": on_a_circle(100)[:-5],
    "really UPPER_DIAG_ROW": tabulated(5, "LOWER_DIAG_ROW").replace("LOWER", "UPPER"),
    "too short for the weights": MATRIX.replace(": 3", ": 20000"),
    "there is no TYPE": "",
    "instance:1: TYPE 'ATSP' is not supported": CVRP.replace("CVRP", "ATSP"),
    "'MAN_2D' is not supported": CVRP.replace("EUC_2D", "MAN_2D"),
    "DISTANCE is not supported": "DISTANCE : 100\n" + CVRP,
    "DIMENSION must be an integer from 2 to": CVRP.replace(": 12", ": 99999999999"),
    "is DIMENSION too small": CVRP.replace(": 12", ": 11"),
    "13 nodes of NODE_COORD_SECTION": CVRP.replace(": 12", ": 13"),
    "instance:6: node 1 is listed twice": CVRP.replace("\n2 ", "\n1 ", 1),
    "above the capacity of 3": CVRP.replace(": 20", ": 3"),
    "several depots": CVRP.replace("\n-1", "\n2\n-1"),
    "scale them down": scattered(5, side=1e12),
    "asymmetric": MATRIX + "\n0 1 2 1 0 3 2 4 0",
    "but found 'nan'": MATRIX + "\n0 1 nan",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(route, cause):
    done = route.run(REFUSED[cause])
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--seconds", "nan"], 2, "--seconds"),
        (["--rounds", 0], 2, "--rounds"),
        (["--output", "instance"], 2, "named twice"),
        (["--output", "-", "--json", "-"], 2, "named twice"),
        (["--output", "new", "--json", "./new"], 2, "named twice"),
        (["--scale", 0], 2, "--scale"),
        (["--plot", "routes.svg"], 2, "needs coordinates"),
        (["--output", "absent/solution"], 1, "cannot write absent/solution"),
    ],
)
def test_bad_options_are_refused_before_the_search(route, arguments, status, cause):
    done = route.run(tabulated(5, "UPPER_ROW"), *arguments)
    assert done.returncode == status
    assert cause in done.stderr
    assert " cost " not in done.stderr


def test_a_solution_that_cannot_be_written_is_shown(route):
    done = route.run(CVRP, "--seconds", 0, "--output", "/dev/full")
    assert done.returncode == 1
    check(route.instance, done.stderr)


def test_no_link_leads_an_output_to_the_instance(route):
    route.instance.touch()
    os.link(route.instance, route.folder / "hard")
    (route.folder / "soft").symlink_to("instance")
    for link in "hard", "soft":
        assert route.run(CVRP, "--seconds", 0, "--plot", link).returncode == 2
        assert (route.folder / link).read_text() == CVRP


def test_a_replaced_file_keeps_its_mode(route):
    (route.folder / "solution").touch(0o600)
    route.solve(CVRP, "--seconds", 0)
    assert stat.S_IMODE((route.folder / "solution").stat().st_mode) == 0o600


def test_a_wrong_launcher_is_refused(route, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    done = route.run(CVRP, "--seconds", 0)
    assert (done.returncode, done.stdout) == (2, "")
    assert "each believes that it is alone" in done.stderr


@pytest.mark.parametrize("name", ["old", "link"])
def test_a_full_disk_leaves_the_earlier_solution(route, name):
    route.instance.write_text(CVRP)
    (route.folder / "old").write_text("earlier")
    (route.folder / "link").symlink_to("old")
    command = route.command("--seconds", 2, "--output", route.folder / name)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        assert any(" cost " in line for line in job.stderr)
        resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (0, 0))
        job.communicate()
    assert job.returncode == 1
    assert (route.folder / "old").read_text() == "earlier"


def test_the_plot_draws_every_route_and_customer(route):
    done = route.run(CVRP, "--seconds", 0, "--plot", "routes.svg")
    check(route.instance, done.stdout)
    svg = ElementTree.parse(route.folder / "routes.svg")
    assert len(svg.findall(".//{*}polygon")) == done.stdout.count("Route")
    assert len(svg.findall(".//{*}circle")) == 11


@pytest.mark.parametrize(
    ("solution", "cause"),
    [
        ("Route #1: 1 1\n", "visited once"),
        ("Route #1: 1 2 3 4 5 6 7 8 9 10 11\n", "capacity"),
        ("".join(f"Route #{c}: {c}\n" for c in range(1, 12)) + "Cost 1\n", "stated cost"),
    ],
)
def test_the_checker_finds_faults(route, solution, cause):
    route.instance.write_text(CVRP)
    with pytest.raises(ValueError, match=cause):
        check(route.instance, solution)


@pytest.mark.skipif(not DATA.is_dir(), reason=f"there is no {DATA}")
@pytest.mark.parametrize(
    ("name", "optimum"),
    [("P-n16-k8.vrp", 450), ("att48.tsp", 10628), ("bays29.tsp", 2020), ("gr120.tsp", 6942)],
)
def test_published_optima_are_reached(route, name, optimum):
    assert route.solve((DATA / name).read_text(), "--rounds", 5)["cost"] == optimum
