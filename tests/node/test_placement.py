"""Which GPUs the ranks take, and what they hold there."""

import pytest

TEAM_WAS_MADE = ["a block cannot have -1 rows"]


def test_the_node_notices_memory_of_another_device(node):
    assert "without peer access" in node.program("wrong-device", status=70).stderr


@pytest.mark.parametrize("exclusive", [0, 1])
def test_host_arrays_share_out_the_gpus(node, exclusive):
    run = node.program("host-arrays", n=4, gpus=4, exclusive=exclusive)
    assert run.contexts == [[0], [1], [2], [3]]
    assert run.events("error") == [TEAM_WAS_MADE] * 4
    assert not any(run.events("refused"))


@pytest.mark.parametrize("scene", ["own-context", "device-arrays"])
def test_a_caller_keeps_the_gpu_that_it_uses(node, scene):
    run = node.program(scene, n=3, gpus=3, exclusive=1)
    assert run.contexts == [[1], [2], [0]]
    assert run.events("error") == [TEAM_WAS_MADE] * 3


def test_the_current_device_is_restored(node):
    assert node.program("keeps-device").events("current") == [["1"]]


def test_no_rank_opens_a_context_on_another_ranks_gpu(node):
    run = node.info(n=2, gpus=8, exclusive=1)
    assert run.contexts == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert not any(run.events("refused"))
    assert run.choice == ("peer", "while")


def test_one_rank_of_each_gpu_opens_a_context(node):
    run = node.program("host-arrays", n=6, gpus=2, exclusive=1)
    assert run.contexts == [[0], [], [], [1], [], []]
    assert run.events("error") == [TEAM_WAS_MADE] * 6


def test_ranks_of_a_gpu_need_not_be_consecutive(node):
    run = node.program("own-context", n=4, gpus=2)
    assert [len(imports) for imports in run.events("import")] == [1, 1, 0, 0]
    assert run.events("error") == [TEAM_WAS_MADE] * 4


def test_the_program_works_on_one_rank_of_each_gpu(node):
    run = node.info(n=4, gpus=1, ranks=2, exclusive=1)
    assert run.contexts == [[0], [], [0], []]
    assert [run.report[key] for key in ("nodes", "ranks", "workers", "gpus")] == [2, 4, 2, 2]


def test_named_devices_or_transports_keep_ranks_apart(node):
    assert node.program("named-devices", n=2, gpus=1).contexts == [[0], [0]]
    for arguments in ("--devices", 1), ("--transport", "mpi"):
        run = node.info(*arguments, n=2, gpus=1)
        assert (run.report["workers"], run.choice) == (2, ("mpi", "while"))


def test_each_gpu_gets_a_grid_of_its_own_size(node):
    grids = dict(line.split() for line in node.program("grids", sizes="100 10").events("grid")[0])
    assert grids == {"0": "800", "1": "80"}


def test_all_mailboxes_are_freed(node):
    run = node.info(n=2, gpus=8)
    assert run.choice == ("peer", "while")
    assert [len(calls) for calls in run.events("malloc") + run.events("free")] == [4] * 4


def test_graphs_are_freed_after_a_run_of_several_gpus(node):
    log = node.program("frees", gpus=2).logs[0]
    assert [line for line in log if line in ("graph destroyed", "still running")] == [
        *["still running"] * 2,
        *["graph destroyed"] * 2,
    ]


@pytest.mark.parametrize(("memory", "way"), [("coherent", "in-place"), ("hmm", "staged")])
def test_only_coherent_memory_is_read_in_place(node, memory, way):
    assert node.info(gpus=1, memory=memory).report["host_access"] == way
