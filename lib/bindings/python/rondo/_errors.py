"""What Rondo raises."""

from typing import Any

from ._report import Report


class Error(RuntimeError):
    """A failure of a device, the network or another rank; and the base of Rondo's exceptions."""

    __module__ = "rondo"


class InputError(Error, ValueError):
    """A matrix, a vector, an option or the call is wrong."""

    __module__ = "rondo"


class Unavailable(Error):
    """What was asked for cannot be had on this machine, or with this build."""

    __module__ = "rondo"


class OutOfMemory(Error, MemoryError):
    """The GPU or the host has too little memory."""

    __module__ = "rondo"


class NotConverged(Error):
    """A solve ended short of its tolerance.

    Attributes:
        x: What it had reached, as the solve would have returned it. It is finite.
        report: That of the first column which did not converge. Its `status` says why.
    """

    __module__ = "rondo"

    def __init__(self, message: str, x: Any, report: Report) -> None:
        super().__init__(message)
        self.x = x
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.x, self.report)
