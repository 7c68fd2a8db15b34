"""Steady heat in a plate that conducts better where it is hot: scikit-fem, Newton and Rondo.

Usage: python nonlinear_heat.py [PICTURE]

It solves -div((1 + u²) grad u) = f. The source is made for a known u, which checks the answer.
"""

import sys
from typing import Any

import numpy as np
import rondo
import skfem
from matplotlib.figure import Figure
from skfem.helpers import dot, grad


def exact(x: Any) -> Any:
    return 2 * np.sin(np.pi * x[0]) * np.sin(np.pi * x[1])


def source(x: Any) -> Any:
    u, slope = exact(x), 2 * np.pi * np.cos(np.pi * x) * np.sin(np.pi * x[::-1])
    return 2 * np.pi**2 * (1 + u**2) * u - 2 * u * dot(slope, slope)


def residual(v: Any, w: Any) -> Any:
    return (1 + w.u**2) * dot(grad(w.u), grad(v)) - source(w.x) * v


def jacobian(du: Any, v: Any, w: Any) -> Any:
    return dot((1 + w.u**2) * grad(du) + 2 * w.u * du * grad(w.u), grad(v))


mesh = skfem.MeshTri().refined(6)
basis = skfem.Basis(mesh, skfem.ElementTriP1())
free = basis.complement_dofs(basis.get_dofs())
u = basis.zeros()
solver = None
norms = []
for step in range(20):
    field = basis.interpolate(u)
    r = skfem.LinearForm(residual).assemble(basis, u=field)[free]
    norms.append(np.linalg.norm(r))
    if norms[-1] < 1e-10 * norms[0]:
        break
    # At u = 0 some entries vanish, so the pattern grows after the first step. `update` sees that.
    J = skfem.BilinearForm(jacobian).assemble(basis, u=field)[free][:, free]
    if solver is None:
        solver = rondo.Solver(J, precond="amg")
    else:
        solver.update(J)
    u[free] -= solver.solve(r)
    report = solver.report
    print(f"step {step}: {J.nnz} entries, {report.iterations} iterations, reused {report.reused}")

error = np.abs(u - exact(mesh.p)).max()
print(f"the largest error is {error:.1e}")
assert norms[-1] < 1e-10 * norms[0] and error < 2e-3

figure = Figure(figsize=(9, 3.8), layout="constrained")
plate, newton = figure.subplots(1, 2)
figure.colorbar(plate.tripcolor(*mesh.p, mesh.t.T, u, shading="gouraud", cmap="inferno"))
plate.set(title="Temperature", aspect="equal")
newton.semilogy(norms, "o-")
newton.set(title="Newton's method", xlabel="step", ylabel="residual")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "nonlinear_heat.png")
