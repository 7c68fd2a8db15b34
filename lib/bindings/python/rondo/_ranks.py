"""The processes that share a solver."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import _core
from ._errors import Error, InputError, Unavailable

T = TypeVar("T")


class Ranks:
    """Those of an mpi4py communicator. A process alone uses no MPI."""

    def __init__(self, comm: Any) -> None:
        self.comm = None
        self.handle: int | None = None
        if comm is None:
            return
        self.mpi: Any = sys.modules.get("mpi4py.MPI")
        if self.mpi is None or not isinstance(comm, self.mpi.Intracomm) or not comm:
            raise InputError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
        self.check_running()
        if comm.size == 1:
            return
        if not _core.shares_mpi(self.mpi._handleof(self.mpi.COMM_WORLD)):
            raise Unavailable(
                "this Rondo does not use mpi4py's MPI: it is the self-contained wheel, or was "
                "built with another MPI. Install it from source, with the MPI that mpi4py uses"
            )
        self.comm = comm
        self.handle = self.mpi._handleof(comm)

    def check_running(self) -> None:
        """mpi4py would end the process."""
        if not self.mpi.Is_initialized() or self.mpi.Is_finalized():
            raise InputError("MPI has not been started, or has been finalized")
        if self.comm is not None and not self.comm:
            raise InputError("the solver's communicator has been freed")

    def sum(self, count: int) -> int:
        if self.comm is None:
            return count
        self.check_running()
        return int(self.comm.allreduce(count))

    def check_columns(self, shape: tuple[int, ...], name: str) -> None:
        if self.comm is not None and len(self.comm.allreduce({shape[1:]}, self.mpi.BOR)) > 1:
            raise InputError(f"{name} must have the same columns on every rank")

    def agree(self, work: Callable[[], T]) -> T:
        """Runs this rank's work. If any rank's raises, all do, so none is left waiting."""
        if self.comm is None:
            return work()
        self.check_running()
        rank, size = self.comm.rank, self.comm.size
        failure: Exception | None = None
        try:
            result = work()
        except Exception as error:
            failure = error
        first = self.comm.allreduce(size if failure is None else rank, self.mpi.MIN)
        if first == size:
            return result
        kind = type(failure) if isinstance(failure, Error) else Error
        kind, message = self.comm.bcast((kind, str(failure)), first)
        raise kind(f"on rank {first}, {message}") from failure
