"""Small systems, and what the tests ask of an answer."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import scipy.sparse as sp

HERE = Path(__file__).resolve().parent


def line(n, wind=0):
    return sp.diags([-1.0 - wind, 2.0 + wind, -1.0], [-1, 0, 1], shape=(n, n), format="csr")


def grid(n, wind=0):
    """Diffusion on n × n points. With a wind it is not symmetric."""
    return sp.kronsum(line(n, wind), line(n), format="csr")


def random(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape)


def residual(A, x, b):
    """The worst column's."""
    return np.max(np.linalg.norm(b - A @ x, axis=0) / np.linalg.norm(b, axis=0))


def run(code, launcher=(), python=sys.executable, **variables):
    """In a new interpreter, which must end well and say nothing on standard error."""
    code = "import numpy as np\nfrom systems import *\n" + textwrap.dedent(code)
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [*launcher, python, "-B", "-c", code],
        env=os.environ | {"PYTHONPATH": path} | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout
