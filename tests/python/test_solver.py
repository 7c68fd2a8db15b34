"""A solver's options, hints, reports and updates."""

import json
import pickle

import numpy as np
import pytest
import rondo
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg
from systems import grid, line, random, residual

A = grid(30)
N = A.shape[0]
B = random(N)


def solved(matrix=A, b=B, **options):
    solver = rondo.Solver(matrix, **options)
    assert residual(matrix, solver.solve(b), b) < 1e-8
    return solver


def test_the_report():
    with pytest.raises(rondo.InputError, match="no report"):
        _ = rondo.Solver(A).report
    report = solved(precond="amg", history=True).report
    assert (report.status, report.converged, report.rows) == ("converged", True, N)
    assert report.amg.hierarchy[0].nonzeros == A.nnz
    assert report.attempts[0].iterations == report["iterations"] > 0
    assert report.seconds.solve > 0
    assert report.history[-1] < 1e-8
    assert report.solver.precond.coarse_rows == 128
    assert json.loads(json.dumps(report)) == pickle.loads(pickle.dumps(report)) == report
    assert set(rondo.Report.__annotations__) <= set(report) <= set(dir(report))
    assert not hasattr(report, "colour")


def test_the_tree_as_dictionaries_paths_and_a_report():
    tree = {"smoother": {"type": "ilu"}, "coarse_rows": 50, "type": "amg"}
    ran = solved(method="gmres", precond=tree).report.solver
    assert (ran.precond.smoother.type, ran.precond.coarse_rows) == ("ilu", 50)
    paths = {"precond.smoother.type": "ilu", "precond.coarse-rows": np.int64(50)}
    assert solved(method="gmres", precond="amg", **paths).report.solver == ran
    assert solved(**ran).report.solver == ran


def test_not_converging_raises():
    solver = rondo.Solver(A, method="cg", precond="none", max_iters=3)
    with pytest.raises(rondo.NotConverged, match="after 3 iterations") as caught:
        solver.solve(B)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert error.report == solver.report
        assert error.report.relative_residual == pytest.approx(residual(A, error.x, B))
    with pytest.raises(rondo.NotConverged, match="column 1"):
        solver.solve(np.stack([0 * B, B], axis=1))
    assert [report.converged for report in solver.reports] == [True, False]
    assert not solver.report.converged
    assert residual(A, solver.solve(B, max_iters=1000, rtol=1e-12), B) < 1e-12


def test_a_residual_that_is_not_finite_is_reported_as_nan():
    operator = LinearOperator(A.shape, lambda x: x * np.nan, dtype=float)
    with pytest.raises(rondo.NotConverged, match=r"not_finite.* nan") as caught:
        rondo.solve(operator, B, x0=B, history=True)
    report = caught.value.report
    residuals = [report.relative_residual, report.scaled_residual, report.initial_residual]
    assert np.isnan([*residuals, report.attempts[0].relative_residual]).all()
    assert None not in report.history
    assert report.condition_estimate is report.amg is None


def test_a_callback_can_stop_or_raise():
    solver = rondo.Solver(A, precond="jacobi")  # A GPU looks only at every sixteenth iteration.
    with pytest.raises(rondo.NotConverged, match="stopped"):
        solver.solve(B, callback=lambda iterations, residual: True)
    with pytest.raises(ZeroDivisionError):
        solver.solve(random(N, 2), callback=lambda iterations, residual: 1 / 0)
    with pytest.raises(rondo.InputError, match="within its own call"):
        solver.solve(B, callback=lambda iterations, residual: solver.solve(B))
    assert residual(A, solver.solve(B, callback=lambda iterations, residual: None), B) < 1e-8


@pytest.mark.parametrize("devices", [1, 3])
def test_updates(devices):
    solver = solved(precond="amg", devices=devices, backend="host")
    assert solver.report.workers == devices
    wider = A + sp.diags([-0.1, 0.2, -0.1], [-2, 0, 2], shape=A.shape)
    for matrix, reused in (2 * A.tocoo(), "pattern"), (wider, "nothing"), (grid(7), "nothing"):
        solver.update(matrix)
        b = random(matrix.shape[0])
        assert residual(matrix, solver.solve(b), b) < 1e-8
        assert solver.report.reused == reused


def test_an_update_sees_changes_in_place():
    matrix = A.copy()
    solver = solved(matrix)
    matrix.data *= 3
    assert residual(A, solver.solve(B), B) < 1e-8
    solver.update(matrix)
    assert residual(matrix, solver.solve(B), B) < 1e-8


def test_a_solver_outlives_a_bad_update():
    solver = solved()
    with pytest.raises(rondo.InputError):
        solver.update(A * np.nan)
    with pytest.raises(rondo.InputError, match="no matrix"):
        solver.solve(B)
    solver.update(A)
    assert residual(A, solver.solve(B), B) < 1e-8


def test_options_change_and_last():
    solver = solved(precond="amg", near_nullspace=np.ones(N))
    solver.set_options(precond="jacobi", rtol=1e-11)
    with pytest.raises(rondo.InputError, match="block-size cannot change"):
        solver.set_options(rtol=1, block_size=2)
    assert residual(A, solver.solve(B), B) < 1e-11
    with pytest.raises(rondo.InputError, match="hints"):
        solver.update(grid(4))
    solver.update(grid(4), near_nullspace=np.ones(16))
    assert residual(grid(4), solver.solve(B[:16]), B[:16]) < 1e-11
    assert solver.report.preconditioner == "jacobi"


def test_the_preconditioner_serves_scipy():
    inverse = rondo.Solver(A, only_preconditions=True).preconditioner
    steps = []
    x, failure = cg(A, B, M=inverse, atol=0, callback=steps.append)
    assert (failure, len(steps) < 15, residual(A, x, B) < 1e-4) == (0, True, True)
    jacobi = rondo.Solver(A, precond="jacobi").preconditioner
    np.testing.assert_allclose(jacobi @ random(N, 3), random(N, 3) / 4)
    skew = rondo.Solver(grid(6, wind=3), precond="ilu").preconditioner
    np.testing.assert_allclose(skew.rmatvec(B[:36]), (skew @ np.eye(36)).T @ B[:36])


@pytest.mark.parametrize(
    ("options", "limit"),
    [({}, 1e-5), ({"amg_precision": "double"}, 1e-13), ({"only_preconditions": True}, 1e-13)],
)
def test_how_linear_the_preconditioner_is(options, limit):
    inverse, other = rondo.Solver(A, precond="amg", **options).preconditioner, np.roll(B, 1)
    assert residual(inverse, B + 3 * other, inverse @ B + 3 * (inverse @ other)) < limit


def test_direct():
    try:
        assert solved(grid(30, wind=3), precond="direct").report.iterations <= 2
    except rondo.Unavailable as error:
        assert "built without" in str(error)
        pytest.skip("this build has no MUMPS")


@pytest.mark.parametrize("nullspace", ["constant", np.ones(N), np.ones((N, 1), int)])
def test_a_null_space(nullspace):
    free = A - sp.diags(A @ np.ones(N))
    x = rondo.solve(free, B + 1, nullspace=nullspace)
    assert abs(x.mean()) < 1e-10
    assert residual(free, x, B - B.mean()) < 1e-7


def test_vectors_are_columns():
    free = sp.block_diag([A - sp.diags(A @ np.ones(N))] * 2)
    vectors = np.kron(np.eye(2), np.ones((N, 1)))
    x = rondo.solve(free, random(2 * N), nullspace=vectors, near_nullspace=vectors, precond="amg")
    assert np.abs(x @ vectors).max() < 1e-8


def differences(n):
    """The gradient on a grid of n × n nodes, its curl, and the nodes' coordinates."""
    step, eye = sp.diags([-1.0, 1.0], [0, 1], shape=(n - 1, n)), sp.identity
    gradient = sp.vstack([sp.kron(step, eye(n)), sp.kron(eye(n), step)], "csr")
    curl = sp.hstack([sp.kron(eye(n - 1), step), -sp.kron(step, eye(n - 1))], "csr")
    return gradient, curl, np.argwhere(np.ones((n, n)))


def test_edge_elements():
    gradient, curl, points = differences(20)
    matrix = curl.T @ curl + 1e-3 * sp.identity(curl.shape[1])
    b = random(matrix.shape[0])
    report = solved(matrix, b, gradient=gradient, coordinates=points, precond="ams").report
    assert report.iterations < 30


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_saddle_point(as_matrix):
    divergence = differences(12)[1]
    pressures, velocities = divergence.shape
    viscous = line(velocities) + sp.identity(velocities)
    matrix = sp.bmat([[viscous, divergence.T], [divergence, None]])
    fields = np.repeat([0, 1], [velocities, pressures])
    schur = sp.diags(1.0 * fields) if as_matrix else fields
    options = {"fields": fields, "pressure_field": 1, "schur": schur, "precond": "schur"}
    ran = solved(matrix, random(len(fields)), **options).report.solver
    assert ran.precond.complement == "given"


def test_earlier_solutions_give_the_guess():
    for remember, used in (None, 1), (0, 0):
        solver = solved(remember=remember)
        solver.solve(2 * B)
        assert solver.report.earlier_solutions == used


def test_closing():
    with rondo.Solver(A) as solver:
        solver.solve(B)
    assert solver.report.converged
    with pytest.raises(rondo.InputError, match="closed"):
        solver.solve(B)
    solver.close()


def test_a_dropped_solver_leaves_only_memory_to_the_next():
    assert solved(loop="stream").report.loop == "stream"
    assert solved().report.loop != "stream"
    kept = solved(precond="amg", reproducible=True).solve(2 * B)
    rondo.release_memory()
    assert np.array_equal(solved(precond="amg", reproducible=True).solve(2 * B), kept)
