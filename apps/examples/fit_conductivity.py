"""Finds a rod's conductivity from its temperatures, by gradients through a solve.

Usage: python fit_conductivity.py
"""

from typing import Any

import rondo.torch
import torch

CELLS = 40
torch.set_default_dtype(torch.float64)
device = "cuda" if torch.cuda.is_available() else "cpu"

# Node i lies between the cells i and i + 1. The rod's first end is cold, and its last insulated.
node = torch.arange(CELLS, device=device)
rows = torch.cat([node, node[1:], node[:-1]])
columns = torch.cat([node, node[:-1], node[1:]])
heat = torch.ones(CELLS, device=device) / CELLS**2


def temperatures(k: Any) -> Any:
    diagonal = k + torch.cat([k[1:], k.new_zeros(1)])
    values = torch.cat([diagonal, -k[1:], -k[1:]])
    A = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, check_invariants=True)
    return rondo.torch.solve(A, heat, rtol=1e-12)


def drops(u: Any) -> Any:
    return u.diff(prepend=u.new_zeros(1))


truth = 1 + 0.8 * torch.sin(6 * node / CELLS)
measured = temperatures(truth)
log_k = torch.zeros(CELLS, device=device, requires_grad=True)
optimiser = torch.optim.LBFGS([log_k], max_iter=60, line_search_fn="strong_wolfe")


def misfit() -> Any:
    optimiser.zero_grad()
    loss = (drops(temperatures(log_k.exp())) / drops(measured) - 1).square().sum()
    loss.backward()
    return loss.detach()


optimiser.step(misfit)
error = float((log_k.detach().exp() / truth - 1).abs().max())
print(f"the conductivity is right to {error:.1e}")
assert error < 1e-3
