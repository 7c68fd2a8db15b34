"""With mpi4py. Each test starts processes of its own."""

import importlib.util
import os

import pytest
from systems import run

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="no mpi4py")


def test_one_process_leaves_mpi_alone():
    run("""
        import mpi4py, rondo
        A, b = grid(9), random(81)
        solver = rondo.Solver(A, devices=3, backend="host", precond="amg")
        assert residual(A, solver.solve(b), b) < 1e-8
        mpi4py.rc(initialize=False)
        from mpi4py import MPI
        assert not MPI.Is_initialized()
        MPI.Init()
        assert residual(A, rondo.solve(A, b, comm=MPI.COMM_WORLD), b) < 1e-8
        MPI.Finalize()
        assert residual(A, solver.solve(b + 1), b + 1) < 1e-8
    """)


@pytest.mark.parametrize("imports", ["mpi4py.MPI as MPI, rondo", "rondo, mpi4py.MPI as MPI"])
def test_each_rank_gives_its_rows(imports):
    code = f"""
        import pytest, {imports}
        world = MPI.COMM_WORLD
        rank, A, b = world.rank, grid(12, wind=1), random(144, 2)
        mine = slice(*[0, 100, 100, 144][rank : rank + 2])
        whole = lambda x: np.concatenate(world.allgather(x))

        solver = rondo.Solver(A[mine], comm=world, precond="amg", near_nullspace=np.ones(144)[mine])
        assert residual(A, whole(solver.solve(b[mine])), b) < 1e-8
        assert solver.report.ranks == 3
        wider = A @ A
        solver.update(wider[mine])
        assert residual(wider.T, whole(solver.solve(b[mine, 0], transpose=True)), b[:, 0]) < 1e-8

        def refused(cause, call, *arguments, **options):
            pytest.raises(rondo.InputError, call, *arguments, **options).match(cause)

        refused("rank 2, b is complex", solver.solve, b[mine] * (1j if rank == 2 else 1))
        refused("columns", solver.solve, b[mine, : 1 + rank % 2])
        refused("columns", solver.solve, b[mine, : rank % 2])
        refused("rank 1, .*rtol", solver.set_options, rtol="tight" if rank == 1 else 1e-9)
        refused("432 × 144", rondo.Solver, A, comm=world)
        refused("(?i)nan|finite", rondo.Solver, A[mine] * [1, 1, np.nan][rank], comm=world)
        pytest.raises(rondo.NotConverged, solver.solve, b[mine] + 1, max_iters=1)
        assert solver.solve(b[mine, :0]).size == 0

        part = world.Split(rank == 1)
        rows = slice(0, 144) if rank == 1 else mine
        x = rondo.solve(A[rows], b[rows], comm=part)
        assert residual(A, np.concatenate(part.allgather(x)), b) < 1e-8
        assert residual(A, rondo.solve(A, b * (rank + 1)), b * (rank + 1)) < 1e-8
        if {imports.startswith("rondo")}:
            MPI.Finalize()
            refused("finalized", solver.solve, b[mine])
    """
    run(code, launcher=[os.environ.get("MPIEXEC", "mpiexec"), "-n", "3"])


def test_a_signal_on_one_rank_stops_the_preconditioner_on_all():
    code = """
        import pytest, rondo
        from mpi4py import MPI
        from test_process import SLOW, interrupted
        world = MPI.COMM_WORLD
        rows, r = grid(30)[450 * world.rank :][:450], np.ones((450, 3000))
        solver = rondo.Solver(rows, comm=world, precond=SLOW, backend="host")
        z = solver.apply_preconditioner(r[:, :2])
        if world.rank == 1:
            interrupted(lambda: solver.apply_preconditioner(r))
        else:
            pytest.raises(rondo.Error, solver.apply_preconditioner, r).match("another rank")
        assert np.array_equal(solver.apply_preconditioner(r[:, :2]), z)
    """
    run(code, launcher=[os.environ.get("MPIEXEC", "mpiexec"), "-n", "2"])
