"""What a team does where its first choice cannot be had."""

import re

import pytest

TWO_NODES = {"n": 2, "gpus": 1, "ranks": 1}
EAGER = ["CUDA_MODULE_LOADING=EAGER"]


def test_the_program_loads_eagerly_for_its_gpus(node):
    assert node.info(gpus=4).choice == ("peer", "while")
    assert node.info(gpus=4, variables=["CUDA_MODULE_LOADING=LAZY"]).choice == ("mpi", "stream")


def test_no_kernel_waits_under_lazy_loading(node):
    run = node.program("bare-team", gpus=4)
    assert run.events("team") == [["mpi stream"]]
    assert any("CUDA_MODULE_LOADING=EAGER" in line for line in run.events("warning")[0])
    assert node.program("bare-team", gpus=4, variables=EAGER).events("team") == [["peer while"]]
    assert node.program("bare-team", n=4, gpus=4).events("team") == [["peer while"]] * 4


def test_nccl_in_a_process_with_several_gpus_is_guarded(node):
    run = node.info("--transport", "nccl", gpus=2)
    assert run.events("nccl") == [["started, connecting at once"] * 2]
    assert any("can deadlock" in warning for warning in run.report["warnings"])
    refusal = node.program("bare-nccl", gpus=2, variables=EAGER).events("error")
    assert "NCCL_RUNTIME_CONNECT=0" in refusal[0][0]


@pytest.mark.parametrize("peer", ["none", "plain"])
def test_peer_needs_access_and_atomics(node, peer):
    run = node.info(gpus=2, peer=peer)
    assert run.choice == ("mpi", "while")
    cause = {"none": "cannot reach", "plain": "no atomics"}[peer]
    assert cause in run.report["reasons"]["transport"]
    assert node.info(n=2, gpus=2, peer=peer).choice == ("nccl", "replay")


def test_ranks_with_several_gpus_cross_nodes_without_nccl(node):
    run = node.info(n=4, gpus=4, ranks=2)
    assert run.choice == ("mpi", "while")
    assert not any(run.events("nccl"))
    # Each worker imports the mailboxes of its node's other rank, and no more.
    assert [len(imports) for imports in run.events("import")] == [4] * 4


def test_without_ipc_every_message_is_relayed(node):
    run = node.info(n=4, gpus=4, ranks=2, no_ipc=1)
    assert run.choice == ("mpi", "while")
    assert any("cudaIpcOpenMemHandle" in warning for warning in run.report["warnings"])


def test_across_nodes_the_faster_transport_wins(node):
    run = node.info(**TWO_NODES, nccl="slow")
    assert run.choice == ("mpi", "while")
    found = re.search(r"([\d.]+) us over nccl, and ([\d.]+) us", run.report["reasons"]["transport"])
    assert float(found[1]) > float(found[2])
    assert node.info("--transport", "nccl", **TWO_NODES, nccl="slow").choice == ("nccl", "replay")


@pytest.mark.parametrize(
    ("nccl", "cause"),
    [
        ("old", "2.12.5 is too old"),
        ("fails", "the network is down"),
        ("unconnected", "the network is down"),
        ("hangs", "did not start within 10 s"),
    ],
)
def test_a_failed_start_of_nccl_falls_back(node, nccl, cause):
    run = node.info("--timeout", 5, **TWO_NODES, nccl=nccl)
    assert run.choice == ("mpi", "while")
    assert any(cause in warning for warning in run.report["warnings"])
    assert all(("aborted" in events) == (nccl != "old") for events in run.events("nccl"))


def test_nccl_that_is_asked_for_and_fails_is_an_error(node):
    run = node.info("--transport", "nccl", **TWO_NODES, nccl="fails")
    assert run.report is None
    assert "the nccl transport cannot be had" in run.stderr


def test_a_stalled_nccl_is_aborted_from_outside(node):
    run = node.info("--transport", "nccl", "--timeout", 2, **TWO_NODES, nccl="stalls")
    assert "gave up waiting for NCCL" in run.stderr
    assert any("aborted" in events for events in run.events("nccl"))


@pytest.mark.parametrize("gpus", [1, 2])
def test_an_old_driver_gets_the_stream_loop(node, gpus):
    run = node.info(gpus=gpus, driver=12020)
    assert run.choice == ("peer", "stream")
    assert "the driver is for CUDA 12.2" in run.report["reasons"]["loop"]
    assert run.report["versions"]["driver"] == "12.2"
    refused = node.info("--loop", "while", gpus=gpus, driver=12020)
    assert "cannot be had: the driver" in refused.stderr


def test_a_driver_too_old_for_the_toolkit_is_named(node):
    run = node.info(driver=11080, toolkit=12000)
    assert run.report["backend"] == "host"
    assert "the driver is for CUDA 11.8" in run.report["reasons"]["backend"]


@pytest.mark.parametrize(("driver", "loop"), [(12020, "stream"), (12040, "replay")])
def test_a_users_loop_suits_the_driver(node, driver, loop):
    assert node.program("empty-body", driver=driver).events("loop") == [[loop]]
