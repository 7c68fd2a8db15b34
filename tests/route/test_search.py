"""The search, on either backend."""

import itertools
import json
import signal
import subprocess

import pytest
from checker import Instance, check
from instances import scattered

CVRP = scattered(150, capacity=14, side=1000)
SHORT = ("--rounds", 3, "--population", 2)


def result(report):
    return report["solution"], report["moves"]


def optimum(instance):
    """By trying every order, and every way to cut it into routes."""
    costs = []
    for order in itertools.permutations(range(1, instance.size)):
        if instance.header["TYPE"] == "TSP":
            costs.append(instance.cost([order]))
            continue
        best = [0]
        for end in range(1, len(order) + 1):
            starts = (k for k in range(end) if instance.fits(order[k:end]))
            best.append(min(best[k] + instance.cost([order[k:end]]) for k in starts))
        costs.append(best[-1])
    return min(costs)


@pytest.mark.parametrize(("nodes", "capacity"), [(2, None), (8, None), (9, None), (2, 10), (7, 15)])
def test_small_instances_are_solved_exactly(route, nodes, capacity):
    report = route.solve(scattered(nodes, capacity), *SHORT)
    assert report["cost"] == optimum(Instance(route.instance))


@pytest.mark.parametrize("capacity", [None, 30])
def test_nodes_may_coincide(route, capacity):
    assert route.solve(scattered(80, capacity, side=0), *SHORT)["cost"] == 0


def test_the_seed_decides_the_result_and_the_loop_does_not(route):
    first, *others = (route.solve(CVRP, *SHORT, "--loop", k) for k in ("while", "replay", "stream"))
    assert first["moves"] > 0
    assert all(result(other) == result(first) for other in others)
    assert result(route.solve(CVRP, *SHORT, "--seed", 2)) != result(first)


def test_the_graph_is_updated_when_the_count_of_routes_changes(route):
    graph = route.solve(CVRP, "--rounds", 12, "--population", 1)["graph"]
    assert graph["updates"] > 0
    assert graph["instantiations"] == 1


def test_ranks_and_devices_give_one_result(route):
    transport = "nccl" if route.options.backend == "cuda" else "mpi"
    ranks = route.solve(CVRP, *SHORT, "--devices", 1, "--transport", transport, ranks=2)
    assert (ranks["workers"], ranks["transport"]) == (2, transport)
    assert result(route.solve(CVRP, *SHORT, "--devices", 2)) == result(ranks)


@pytest.mark.parametrize(
    ("nodes", "capacity"),
    [(150, 14), (400, 200), (300, None), (4200, 100)],  # The last is too large for shared memory.
)
def test_a_gpu_gives_the_result_of_the_host(route, nodes, capacity):
    if route.options.backend != "cuda":
        pytest.skip("needs --backend cuda")
    text = scattered(nodes, capacity, side=1000)
    options = ("--rounds", 2, "--population", 3, "--devices", 1)
    assert result(route.solve(text, *options)) == result(
        route.solve(text, *options, backend="host")
    )


def test_the_time_limit_ends_the_rounds(route):
    assert route.solve(CVRP, "--rounds", 10**9, "--seconds", 0)["rounds"] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_leaves_the_best_solution(route, number):
    """Also one that the parent had blocked."""
    route.instance.write_text(CVRP)
    command = route.command("--seconds", 100, "--devices", 2, "--json", route.folder / "report")
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [number]),
    ) as job:
        assert any(" cost " in line for line in job.stderr)
        job.send_signal(number)
        solution, _ = job.communicate()
    report = json.loads((route.folder / "report").read_text())
    assert (job.returncode, report["stopped"]) == (4, True)
    assert check(route.instance, solution) == report["cost"]
