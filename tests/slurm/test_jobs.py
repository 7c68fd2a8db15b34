"""The shipped batch scripts, submitted as users do. The GPUs are Slurm's fiction."""

import shutil

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

HOST = ["--backend", "host"]


@pytest.mark.parametrize(("layout", "ranks"), [("node", 2), ("gpu", 4)])
def test_one_solve(cluster, layout, ranks):
    a = sp.diags([-1, 2.5, -1], [-1, 0, 1], shape=(400, 400))
    matrix, output = "a $(matrix); 'A'.sbatch.mtx", 'x "*" `x`.mtx'
    with open(cluster.folder / matrix, "wb") as file:
        scipy.io.mmwrite(file, a)
    arguments = [matrix, "--output", output, "--json", "r.json", "--devices", 4 // ranks, *HOST]
    cluster.submit("solve.sbatch", *arguments, options=["-N", 2, f"--layout={layout}"]).finish()
    report = cluster.report("r.json")
    assert (report["nodes"], report["ranks"], report["workers"]) == (2, ranks, 4)
    assert not any("hides" in text for text in report["warnings"])
    with open(cluster.folder / output, "rb") as file:
        x = scipy.io.mmread(file).ravel()
    assert np.linalg.norm(1 - a @ x) <= 1e-8 * np.sqrt(400)


def test_plain_sbatch_keeps_the_status_and_report_of_a_failure(cluster):
    cluster.scripts = shutil.copytree(cluster.scripts, cluster.folder / "a copy" / "slurm")
    arguments = ["--problem", "poisson7:8", "--max-iters", 1, "--json", "r.json", *HOST]
    options = ["--nodes=2", "--ntasks-per-node=2", "--gpus-per-task=1"]
    job = cluster.submit("solve.sbatch", *arguments, options=options, command="sbatch").finish(3)
    assert cluster.report("r.json")["status"] == "max_iterations"
    assert "hides" not in job.output


def test_the_sites_settings_take_effect(cluster):
    cluster.run("scontrol", "create", "PartitionName=other", "Nodes=node2")
    program = cluster.folder / "show"
    program.write_text(
        '#!/bin/sh\necho "$LOADED $SLURM_GPUS_ON_NODE $SLURM_CPUS_PER_TASK $PMI_SIZE"'
    )
    program.chmod(0o755)
    (cluster.folder / "site").write_text(
        "account=physics partition=other mpi=pmi2 modules=(gcc cuda/13) rondo=./show\n"
        "gpus_per_node=2 cores_per_gpu=3 layout=gpu\n"
        'module() { export LOADED="$*"; }\n'
    )
    cluster.env["RONDO_SITE"] = "site"
    del cluster.env["RONDO"]
    job = cluster.submit("solve.sbatch", options=[]).finish()
    assert (job["Account"], job["Partition"]) == ("physics", "other")
    assert job.output.splitlines() == ["load gcc cuda/13 2 3 2"] * 2


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--layout=socket", "node or gpu"), ("--gpus-per-node=many", "not a number of GPUs")],
)
def test_bad_options_submit_nothing(cluster, option, cause):
    done = cluster.run(cluster.scripts / "submit", option, "solve.sbatch", status=2)
    assert cause in done.stderr


def test_nccl_gets_a_rank_for_each_gpu(cluster):
    held = ["-N2", "--hold"]
    assert cluster.submit("solve.sbatch", options=held)["NumTasks"] == "2"
    assert cluster.submit("solve.sbatch", "--transport=nccl", options=held)["NumTasks"] == "4"


def test_a_study_needs_no_count_of_tasks(cluster):
    site = f"source '{cluster.env['RONDO_SITE']}'\nunset SLURM_NTASKS SLURM_NPROCS\n"
    (cluster.folder / "site").write_text(site)
    cluster.env["RONDO_SITE"] = "site"
    arguments = ["--problem", "poisson7:4", "--repeats", 1, "--", "--repeat", 1, *HOST]
    job = cluster.submit("strong.sbatch", *arguments, options=["-N2", "--layout=gpu"]).finish()
    points = cluster.report(f"rondo-{job.number}/scaling.json")["points"]
    assert [(point["nodes"], point["ranks"]) for point in points] == [(1, 1), (1, 2), (2, 4)]


def test_the_self_test(cluster):
    job = cluster.submit("self-test.sbatch", *HOST, options=[]).finish()
    assert "self-test passed on the host, with NO GPU tested" in job.output
    for layout, ranks in [("node", 2), ("gpu", 4)]:
        info = cluster.report(f"rondo-{job.number}/{layout}-info.json")
        assert (info["nodes"], info["ranks"], info["workers"]) == (2, ranks, 4)
        assert info["checks"] == {"all_reduce": True, "all_gather": True}
        assert info["links"].pop("halo") is True
        assert len(info["links"]) == 4 and all(value > 0 for value in info["links"].values())
        solve = cluster.report(f"rondo-{job.number}/{layout}-solve.json")
        assert (solve["ranks"], solve["preconditioner"], solve["loop"]) == (ranks, "amg", "replay")
        with open(cluster.folder / f"rondo-{job.number}/{layout}-x.mtx", "rb") as file:
            x = scipy.io.mmread(file).ravel()
        assert np.abs(x - np.sin(np.arange(1, 32**3 + 1))).max() < 1e-5
        relayed = cluster.report(f"rondo-{job.number}/{layout}-mpi.json")
        assert (relayed["nodes"], relayed["transport"], relayed["loop"]) == (2, "mpi", "while")
    record = cluster.bits(f"rondo-{job.number}/self-test.txt").decode()
    assert record.count("\n== ") == record.count('"versions"') == 17
    assert record.splitlines()[-1].startswith("self-test passed")


def test_the_self_test_can_fail(cluster):
    job = cluster.submit("self-test.sbatch", *HOST, "--transport", "nccl", options=["-N1"]).finish(
        1
    )
    assert "self-test FAILED" in job.output


@pytest.mark.parametrize(
    ("kind", "layout", "sides", "ranks"),
    [("strong", "node", [8, 8, 8], [1, 1, 2]), ("weak", "gpu", [8, 10, 13], [1, 2, 4])],
)
def test_a_scaling_study(cluster, kind, layout, sides, ranks):
    arguments = ["--problem", "poisson7:8", "--repeats", 1, "--", "--precond", "jacobi", *HOST]
    arguments += ["--fixed-iters", 3, "--repeat", 1]
    job = cluster.submit(f"{kind}.sbatch", *arguments, options=["-N2", "--layout", layout]).finish()
    study = cluster.report(f"rondo-{job.number}/scaling.json")
    assert study["kind"] == kind
    assert [point["status"] for point in study["points"]] == ["ok"] * 3, job.output
    found = [
        [point[key] for point in study["points"]] for key in ("gpus", "nodes", "ranks", "rows")
    ]
    assert found == [[1, 2, 4], [1, 1, 2], ranks, [side**3 for side in sides]]
