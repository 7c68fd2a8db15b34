import os

import pytest

# Else JAX takes most of the GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


@pytest.fixture
def cupy():
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("CuPy has no GPU")
    return cupy


@pytest.fixture(params=["cpu", "cuda"])
def jax_device(request):
    try:
        return pytest.importorskip("jax").devices(request.param)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
