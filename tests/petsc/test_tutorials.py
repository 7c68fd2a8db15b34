"""PETSc's own tutorials, switched to Rondo by options alone."""

import re

import pytest

BOTH = pytest.mark.parametrize("switch", ["-pc_type rondo", "-ksp_type rondo"])
RANKS = pytest.mark.parametrize("ranks", [1, 3])


def most_iterations(output):
    assert "DIVERGED" not in output
    counts = re.findall(r"Linear solve converged due to CONVERGED_RTOL iterations (\d+)", output)
    return max(map(int, counts))


@RANKS
@pytest.mark.parametrize(
    "switch", ["-ksp_type gmres -pc_type rondo", "-ksp_type cg -pc_type rondo", "-ksp_type rondo"]
)
def test_the_laplacian_is_right(tutorial, ranks, switch):
    output = tutorial("ksp/ksp/ex2", ranks, f"-m 100 -n 100 -ksp_rtol 1e-8 {switch}")
    assert most_iterations(output) <= 20
    assert float(re.search(r"Norm of error (\S+)", output)[1]) < 1e-4


@RANKS
@BOTH
def test_a_null_space(tutorial, ranks, switch):
    assert most_iterations(tutorial("ksp/ksp/ex50", ranks, f"-da_refine 4 {switch}")) <= 30


@BOTH
@pytest.mark.parametrize(("ranks", "modes"), [(1, ""), (2, "-use_mat_nearnullspace")])
def test_elasticity(tutorial, ranks, modes, switch):
    """It takes a cube of ranks, or two of which one has no rows."""
    output = tutorial("ksp/ksp/ex56", ranks, f"-ne 11 -ksp_view {modes} {switch}")
    assert most_iterations(output) <= 45
    assert ("near null space of dimension 6" if modes else "coordinates in 3D") in output


@RANKS
@BOTH
def test_bratu(tutorial, ranks, switch):
    output = tutorial("snes/ex5", ranks, f"-da_refine 5 -snes_converged_reason {switch}")
    assert most_iterations(output) <= 20
    assert "Nonlinear solve converged" in output


FIELDS = ("x_velocity", "y_velocity", "Omega", "temperature")
SPLIT = "-pc_type fieldsplit " + " ".join(f"-fieldsplit_{name}_pc_type rondo" for name in FIELDS)


@RANKS
@pytest.mark.parametrize(
    "switch", ["-pc_type rondo", "-ksp_type rondo", SPLIT], ids=["pc", "ksp", "fieldsplit"]
)
def test_the_driven_cavity(tutorial, ranks, switch):
    output = tutorial("snes/ex19", ranks, f"-da_refine 5 -snes_converged_reason {switch}")
    assert most_iterations(output) <= 40
    assert "Nonlinear solve converged" in output
