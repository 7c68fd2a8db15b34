"""Dense arrays of NumPy, CuPy, PyTorch and JAX. Each is converted by its library, on its device."""

import contextlib
import functools
import sys
from typing import Any

import numpy as np

from ._errors import InputError

# DLPack's numbers for CUDA's legacy default stream, which the library follows, and for devices.
DEFAULT_STREAM = 1
HOST_DEVICES = {1, 3}
CUDA_DEVICES = {2, 13}


class NumPyKind:
    """The base of the other kinds. They find their library imported, since its array exists."""

    linalg = "scipy.sparse.linalg"

    def take(self, array: Any, name: str) -> Any:
        """The array as one of this kind, if Rondo can read it."""
        try:
            taken = np.asarray(array)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} is not an array: {error}") from error
        if taken.dtype.kind not in "biufc":
            what = f"of {taken.dtype}" if taken.ndim > 0 else f"a {type(array).__name__}"
            raise InputError(f"{name} must be an array of real numbers, not {what}")
        return taken

    def is_on_gpu(self, array: Any) -> bool:
        return False

    def scope(self, array: Any) -> Any:
        """The context in which to compute with the array."""
        return contextlib.nullcontext()

    def clone(self, array: Any) -> Any:
        return array.copy()

    def contiguous(self, array: Any, dtype: str) -> Any:
        return np.require(array, dtype, ["C", "A"])

    def zeros(self, like: Any) -> Any:
        return np.zeros(like.shape)

    def copy(self, array: Any, like: Any) -> Any:
        """Of an array of this kind or NumPy's, as a contiguous one of doubles beside `like`."""
        return np.array(array, "float64", order="C")

    def export(self, array: Any) -> object:
        """For the extension, whose work then follows that of the array's current stream."""
        return array

    def transposed(self, array: Any) -> Any:
        return array.T if array.ndim == 2 else array

    def result(self, array: Any) -> Any:
        return self.transposed(array)

    def sparse(self, array: Any) -> Any:
        import scipy.sparse

        return scipy.sparse.csr_matrix(self.contiguous(array, "float64"))


class CuPyKind(NumPyKind):
    linalg = "cupyx.scipy.sparse.linalg"

    def take(self, array: Any, name: str) -> Any:
        return array

    def is_on_gpu(self, array: Any) -> bool:
        return True

    def scope(self, array: Any) -> Any:
        return array.device

    def contiguous(self, array: Any, dtype: str) -> Any:
        with array.device:
            return array.astype(dtype, order="C", copy=False)

    def zeros(self, like: Any) -> Any:
        with like.device:
            return sys.modules["cupy"].zeros(like.shape)

    def copy(self, array: Any, like: Any) -> Any:
        with like.device:
            return sys.modules["cupy"].array(array, "float64", order="C")

    def export(self, array: Any) -> object:
        with array.device:
            return array.__dlpack__(stream=DEFAULT_STREAM)

    def sparse(self, array: Any) -> Any:
        import cupyx.scipy.sparse

        with array.device:
            return cupyx.scipy.sparse.csr_matrix(array.astype("float64", copy=False))


class TorchKind(NumPyKind):
    def take(self, array: Any, name: str) -> Any:
        torch = sys.modules["torch"]
        if array.layout != torch.strided:
            raise InputError(f"{name} must be a dense tensor, not {array.layout}")
        if not (array.is_cpu or (array.is_cuda and not torch.version.hip)):
            raise InputError(f"{name} is on {array.device}; Rondo reads the host and NVIDIA's GPUs")
        return array.detach().resolve_neg() if array.requires_grad or array.is_neg() else array

    def is_on_gpu(self, array: Any) -> bool:
        return bool(array.is_cuda)

    def clone(self, array: Any) -> Any:
        return array.clone()

    def contiguous(self, array: Any, dtype: str) -> Any:
        array = array if array.is_contiguous() else array.contiguous()
        return array if dtype_of(array) == dtype else array.to(getattr(sys.modules["torch"], dtype))

    def zeros(self, like: Any) -> Any:
        return like.new_zeros(like.shape)

    def copy(self, array: Any, like: Any) -> Any:
        if isinstance(array, np.ndarray):
            array = sys.modules["torch"].from_numpy(NUMPY.copy(array, like))
        return like.new_empty(like.shape).copy_(array)

    def export(self, array: Any) -> object:
        """As `__dlpack__` does, but without the checks that `take` has made already."""
        torch = sys.modules["torch"]
        if array.is_cuda and (stream := torch.cuda.current_stream(array.get_device())).cuda_stream:
            torch.cuda.default_stream(array.get_device()).wait_stream(stream)
        return torch.utils.dlpack.to_dlpack(array)

    def sparse(self, array: Any) -> Any:
        return array.to_sparse()


class JaxKind(NumPyKind):
    """x is written into a new buffer, before JAX or the user has read it."""

    def in_double(self) -> Any:
        jax = sys.modules["jax"]
        return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)

    def take(self, array: Any, name: str) -> Any:
        if isinstance(array, sys.modules["jax"].core.Tracer):
            raise InputError(f"{name} is being traced; call Rondo through jax.pure_callback")
        if len(array.devices()) > 1:
            raise InputError(f"{name} is sharded; put it on one device")
        if array.__dlpack_device__()[0] not in HOST_DEVICES | CUDA_DEVICES:
            raise InputError(f"{name} is on {array.device}; Rondo reads the host and NVIDIA's GPUs")
        return array

    def is_on_gpu(self, array: Any) -> bool:
        return array.__dlpack_device__()[0] in CUDA_DEVICES

    def scope(self, array: Any) -> Any:
        return self.in_double()

    def contiguous(self, array: Any, dtype: str) -> Any:
        with self.in_double():
            return array if array.dtype == dtype else array.astype(dtype)

    def zeros(self, like: Any) -> Any:
        (device,) = like.devices()
        with self.in_double():
            return sys.modules["jax"].numpy.zeros(like.shape, "float64", device=device)

    def copy(self, array: Any, like: Any) -> Any:
        (device,) = like.devices()
        with self.in_double():
            return self.zeros(like) + sys.modules["jax"].device_put(array, device)

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=DEFAULT_STREAM if self.is_on_gpu(array) else None)

    def result(self, array: Any) -> Any:
        widest = sys.modules["jax"].dtypes.canonicalize_dtype("float64")
        with self.in_double():
            return self.contiguous(self.transposed(array), widest)

    def sparse(self, array: Any) -> Any:
        from jax.experimental.sparse import BCSR

        return BCSR.fromdense(array)


NUMPY = NumPyKind()
KINDS = (
    ("cupy", "ndarray", CuPyKind()),
    ("torch", "Tensor", TorchKind()),
    ("jax", "Array", JaxKind()),
)


def kind_of(array: object) -> NumPyKind:
    for module, name, kind in KINDS:
        if isinstance(array, getattr(sys.modules.get(module), name, ())):
            return kind
    return NUMPY


@functools.cache
def name_of(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def dtype_of(array: Any) -> str:
    return name_of(array.dtype)


def refuse_complex(array: Any, name: str) -> None:
    if dtype_of(array).startswith("complex"):
        raise InputError(f"{name} is complex, and Rondo solves real systems")


class Array:
    """A user's array. It is never written to."""

    def __init__(self, given: object, name: str, dimensions: tuple[int, ...]) -> None:
        self.kind = kind_of(given)
        self.data = self.kind.take(given, name)
        self.name = name
        self.shape: tuple[int, ...] = tuple(self.data.shape)
        refuse_complex(self.data, name)
        if len(self.shape) not in dimensions:
            allowed = " or ".join(map(str, dimensions))
            raise InputError(
                f"{name} has the shape {self.shape}, and must be {allowed}-dimensional"
            )

    @property
    def is_on_gpu(self) -> bool:
        return self.kind.is_on_gpu(self.data)

    def with_rows(self, rows: int) -> "Array":
        if self.shape[0] != rows:
            raise InputError(f"{self.name} has {self.shape[0]} rows, but the matrix has {rows}")
        return self

    def snapshot(self, earlier: Any) -> Any:
        """A copy of the data, or an `earlier` one if that is equal."""

        def traits(array: Any) -> tuple[object, ...]:
            return type(array), array.dtype, array.shape, str(getattr(array, "device", None))

        with self.kind.scope(self.data):
            is_alike = earlier is not None and traits(earlier) == traits(self.data)
            is_equal = is_alike and bool((earlier == self.data).all())
            return earlier if is_equal else self.kind.clone(self.data)

    def columns(self) -> Any:
        """As doubles, one column after another."""
        return self.kind.contiguous(self.kind.transposed(self.data), "float64")

    def export_columns(self) -> object:
        return self.kind.export(self.columns())

    def export_numbers(self) -> object:
        return self.kind.export(self.kind.contiguous(self.data, "float64"))

    def export_indices(self) -> object:
        dtype = dtype_of(self.data)
        indices = self.kind.contiguous(self.data, "int32" if dtype == "int32" else "int64")
        if "float" in dtype and not (self.kind.contiguous(indices, dtype) == self.data).all():
            raise InputError(f"{self.name} must hold whole numbers")
        return self.kind.export(indices)
