#!/usr/bin/env python3
"""Writes the matrix of the yardstick `tets:N` in PETSc's binary format.

It is the Laplacian of linear elements on a Delaunay mesh of a jittered body-centred lattice of
N^3 cubes, with the outer nodes held at zero, in reverse Cuthill-McKee order.
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay

PETSC_MATRIX = 1211216
SMALLEST = 4  # Below this, every node is an outer one.


def laplacian(size: int) -> sp.csr_matrix:
    lattice = np.indices((size, size, size)).reshape(3, -1).T.astype(float)
    points = np.vstack([lattice, lattice + 0.5])
    is_free = ((points > 1.2) & (points < size - 1.7)).all(axis=1)
    points += np.random.default_rng(7).uniform(-0.15, 0.15, points.shape)
    cells = Delaunay(points).simplices
    cells = cells[is_free[cells].any(axis=1)]

    corners = np.concatenate([np.ones((len(cells), 4, 1)), points[cells]], axis=2)
    gradients = np.linalg.inv(corners)[:, 1:, :]
    volumes = np.abs(np.linalg.det(corners)) / 6
    stiffness = np.einsum("cdi,cdj,c->cij", gradients, gradients, volumes)
    rows, columns = np.repeat(cells, 4, axis=1), np.tile(cells, 4)
    a = sp.coo_matrix((stiffness.ravel(), (rows.ravel(), columns.ravel()))).tocsr()

    free = np.flatnonzero(is_free)
    a = a[free][:, free]
    order = reverse_cuthill_mckee(a, symmetric_mode=True)
    return ((a + a.T) / 2).tocsr()[order][:, order]


def write_petsc(a: sp.csr_matrix, path: Path) -> None:
    a.eliminate_zeros()
    a.sort_indices()
    with path.open("wb") as file:
        for integers in [PETSC_MATRIX, *a.shape, a.nnz], np.diff(a.indptr), a.indices:
            np.asarray(integers, dtype=">i4").tofile(file)
        np.asarray(a.data, dtype=">f8").tofile(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int, metavar="N", help="cubes along an edge")
    parser.add_argument("output", type=Path, metavar="FILE.petsc")
    options = parser.parse_args()
    if options.size < SMALLEST:
        parser.error(f"N must be at least {SMALLEST}")
    try:
        write_petsc(laplacian(options.size), options.output)
    except OSError as error:
        parser.exit(2, f"mesh.py: {error}\n")


if __name__ == "__main__":
    main()
