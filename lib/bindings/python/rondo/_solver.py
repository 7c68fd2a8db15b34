"""Solver, and solve."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from . import _core
from ._arrays import NUMPY, Array
from ._errors import InputError, NotConverged
from ._matrices import Csr, Operator, is_operator
from ._options import Keywords, export_hint, keys_of
from ._ranks import Ranks
from ._report import Report, read_report

Callback = Callable[[int, float], object]


class Solver:
    """Solves Ax = b for one matrix after another, and keeps its set-up between solves.

    Args:
        A: A real, square matrix, which is copied: a sparse one of SciPy, CuPy, PyTorch or JAX, in
            any format; a dense array; the CSR arrays `(values, columns, offsets)`; or a SciPy
            LinearOperator. A matrix on a GPU stays there.
        comm: An mpi4py communicator. Each rank then gives its consecutive rows of A, with global
            columns, and of all vectors. Every call is then collective.
        **options: The program's options with `_` for `-`, such as `rtol`, `max_iters`, `method`,
            `precond`, `block_size` and `backend`. What is left out is chosen from the matrix.
            A dictionary is a part of the solver tree: `precond={"type": "amg", "smoother": "ilu"}`.
            `precond` may also be a LinearOperator. The hints are `nullspace` (an array with a
            vector in each column, or "constant"), `near_nullspace`, `fields`, `coordinates`
            (a point in each row), `gradient` and `schur`.

    Raises:
        InputError: The matrix or an option is wrong. The message names the cause.

    Threads may share a solver, and then take turns. Different solvers run side by side.
    """

    __module__ = "rondo"

    def __init__(self, A: Any, *, comm: Any = None, **options: Any) -> None:
        self._ranks = Ranks(comm)
        self._results: list[_core.Result] = []
        self._reports: list[Report] | None = None
        self._matrices = 0  # How many it has been given, for rondo.torch.
        self._make(A, options, [])

    def _make(self, A: Any, options: dict[str, Any], later_keys: list[tuple[str, str]]) -> None:
        def prepare() -> tuple[Any, ...]:
            matrix = Operator(A, "A") if is_operator(A) else Csr(A, "A")
            words = Keywords(options)
            hints = {name: export_hint(name, one, matrix.rows) for name, one in words.hints.items()}
            keys = words.keys + later_keys
            team = _core.team_options(keys)
            on_gpu = any(is_on_gpu for _, is_on_gpu in hints.values())
            on_gpu |= isinstance(matrix, Csr) and matrix.is_on_gpu
            if on_gpu and team["backend"] == "host":
                raise InputError("backend='host' cannot read a matrix or hints on a GPU")
            inverse = None
            if words.preconditioner is not None:
                inverse = Operator(words.preconditioner, "precond")
                if inverse.rows != matrix.rows:
                    raise InputError(f"precond has {inverse.rows} rows, but A has {matrix.rows}")
            if inverse or isinstance(matrix, Operator):
                keys = [("devices", "1"), *keys]
            return matrix, inverse, keys, {name: hint[0] for name, hint in hints.items()}, on_gpu

        matrix, inverse, keys, hints, on_gpu = self._ranks.agree(prepare)
        function = matrix if isinstance(matrix, Operator) else None
        if not function:
            self._check_square(matrix)
        handle = _core.Handle(
            self._ranks.handle,
            [] if function else matrix.exports,
            function.export() if function else None,
            inverse.export() if inverse else None,
            [*keys, ("backend", "cuda")] if self._ranks.sum(on_gpu) else keys,
            hints,
        )
        handle.functions = function, inverse
        self._handle, self._team = handle, handle.team()
        self._options, self._later_keys = options, later_keys
        self._rows: int = matrix.rows
        self._kind = NUMPY if function else matrix.kind
        self._is_operator = function is not None

    def _check_square(self, matrix: Csr) -> None:
        rows = self._ranks.sum(matrix.rows)

        def check() -> None:
            if matrix.width not in (None, rows):
                raise InputError(f"A is {rows} × {matrix.width}, and must be square")

        self._ranks.agree(check)

    def _check_reach(self, array: Array | Csr, name: str) -> None:
        if self._team["backend"] == "host" and array.is_on_gpu:
            why = "".join(f" {warning}" for warning in self._team["warnings"])
            raise InputError(f"{name} is on a GPU, but the solver runs on the host.{why}")

    def _vectors(self, given: Any, name: str, guess: Any) -> tuple[Array, Any, object, object]:
        """The input, the array for the result, and the two as the extension takes them."""
        b = Array(given, name, (1, 2)).with_rows(self._rows)
        self._check_reach(b, name)
        columns = b.columns()
        if guess is None:
            x = b.kind.zeros(columns)
        else:
            x0 = Array(guess, "x0", (1, 2))
            if x0.shape != b.shape:
                raise InputError(f"x0 has the shape {x0.shape}, but b has {b.shape}")
            if x0.kind not in (b.kind, NUMPY):
                raise InputError("x0 must be an array of b's library, or of NumPy")
            x = b.kind.copy(x0.kind.transposed(x0.data), columns)
        return b, x, b.kind.export(columns), b.kind.export(x)

    def solve(
        self,
        b: Any,
        x0: Any = None,
        transpose: bool = False,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        max_iters: int | None = None,
        callback: Callback | None = None,
    ) -> Any:
        """Returns x, as a new array of doubles with b's shape, library and device.

        The GIL is released meanwhile, and Ctrl-C stops the solve.

        Args:
            b: An array of NumPy, CuPy, PyTorch or JAX. Several columns are solved together.
            x0: A guess, which is not changed. The solver also draws on its earlier solutions.
            transpose: Solve Aᵀx = b, on the same set-up.
            rtol: With `atol` and `max_iters`, in place of the solver's for this solve.
            callback: Called as `callback(iterations, relative_residual)` at the start, and then up
                to every 10 ms. If it returns true, the solve ends with the status `stopped`.
                The residual is NaN before the first iteration.

        Raises:
            NotConverged: A column did not converge. The exception has `x` and `report`.
            InputError: b or x0 is wrong.
        """

        def prepare() -> tuple[list[tuple[str, str]], Array, Any, object, object]:
            asked = {"rtol": rtol, "atol": atol, "max_iters": max_iters}
            keys = [*keys_of(asked), ("transpose", "true" if transpose else "false")]
            if self._ranks.comm:
                _core.team_options(keys)
            return keys, *self._vectors(b, "b", x0)

        self._results, self._reports = [], None
        keys, given, x, own_b, own_x = self._ranks.agree(prepare)
        self._ranks.check_columns(given.shape, "b")
        has_columns = given.shape[1:] != (0,)
        results = self._handle.solve(own_b, own_x, keys, callback) if has_columns else []
        self._results, self._reports = results, None
        x = given.kind.result(x)
        for column, result in enumerate(results):
            if not result.converged:
                report = read_report(False, result.json(), self._team)
                which = f"column {column}" if len(results) > 1 else "the solve"
                message = (
                    f"{which} did not converge: {report.status} after {report.iterations} "
                    f"iterations, at a relative residual of {report.relative_residual:.3g}."
                )
                advice = report.warnings[len(self._team["warnings"]) :]
                raise NotConverged(" ".join([message, *advice]), x, report)
        return x

    def update(self, A: Any, **options: Any) -> None:
        """Takes any new matrix, and keeps what it can.

        With the pattern of the last matrix, only the values are renewed. With another pattern or
        size the solver is set up anew. Hints stay, so another size needs new ones: keywords replace
        those that the solver was made with, and make it anew.
        """
        self._matrices += 1
        if self._ranks.sum(bool(options) or self._is_operator or is_operator(A)):
            replaced = {key.replace("_", "-") for key in options}
            kept = [pair for pair in self._later_keys if pair[0].split(".")[0] not in replaced]
            self._make(A, self._options | options, kept)
            return

        def prepare() -> Csr:
            matrix = Csr(A, "A")
            self._check_reach(matrix, "A")
            return matrix

        matrix = self._ranks.agree(prepare)
        self._check_square(matrix)
        self._rows, self._kind = matrix.rows, matrix.kind
        self._handle.set_matrix(matrix.exports)

    def set_options(self, **options: Any) -> None:
        """Changes options for later solves. Only what they touch is set up again.

        For hints, `block_size`, `pressure_field`, `reproducible` and the options of the machine,
        use `update(A, **options)`.
        """

        def prepare() -> list[tuple[str, str]]:
            words = Keywords(options)
            if words.hints or words.preconditioner is not None:
                raise InputError("hints and a LinearOperator come with a matrix: use update()")
            _core.team_options(words.keys)
            return words.keys

        keys = self._ranks.agree(prepare)
        self._handle.set_options(keys)
        self._later_keys = [pair for pair in self._later_keys if pair not in keys] + keys

    def apply_preconditioner(self, r: Any, transpose: bool = False) -> Any:
        """Returns M⁻¹r, or the same for Aᵀ, as `solve` returns x."""
        given, z, own_r, own_z = self._ranks.agree(lambda: self._vectors(r, "r", None))
        self._ranks.check_columns(given.shape, "r")
        self._handle.apply_preconditioner(own_r, own_z, bool(transpose))
        return given.kind.result(z)

    @property
    def preconditioner(self) -> Any:
        """M⁻¹ as a LinearOperator of SciPy, or of CuPy if the matrix is CuPy's.

        It is one fixed map, until the solver's next update or solve. Name `precond`, or give
        `only_preconditions=True`: else M is only the cheap choice that a solve starts with.
        With `only_preconditions=True` or `amg_precision="double"` it is linear in double
        precision. Else multigrid may run in single precision, and is linear only to about 1e-6.
        """
        linalg = importlib.import_module(self._kind.linalg)
        apply = self.apply_preconditioner
        return linalg.LinearOperator(
            (self._rows, self._rows),
            matvec=apply,
            rmatvec=partial(apply, transpose=True),
            matmat=apply,
            dtype="float64",
        )

    @property
    def reports(self) -> list[Report]:
        """The last solve's report for each column of b; none if it has not come to an end."""
        if self._reports is None:
            self._reports = [
                read_report(one.converged, one.json(), self._team) for one in self._results
            ]
        return self._reports

    @property
    def report(self) -> Report:
        """The last solve's report: of the first column that failed, or else of the slowest."""
        if not self.reports:
            raise InputError(
                "there is no report: nothing has been solved, or the last solve failed"
            )
        return max(self.reports, key=lambda one: one.iterations if one.converged else float("inf"))

    def close(self) -> None:
        """Frees the solver, and gives its GPU memory back to the driver."""
        self._handle.close()

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a rondo.Solver cannot be pickled or copied; make another from the matrix")


def solve(
    A: Any,
    b: Any,
    x0: Any = None,
    transpose: bool = False,
    *,
    callback: Callback | None = None,
    **options: Any,
) -> Any:
    """Solves Ax = b once, and returns x. `Solver` and `Solver.solve` describe the arguments.

    Raises:
        NotConverged: The exception has `x` and `report`.
        InputError: The matrix, a vector or an option is wrong.
    """
    solver = Solver(A, **{"expected_solves": columns_in(b), "remember": 0} | options)
    return solver.solve(b, x0, transpose, callback=callback)


def columns_in(b: object) -> int:
    shape: tuple[int, ...] = getattr(b, "shape", ())
    return max(shape[1], 1) if len(shape) == 2 else 1


def release_memory() -> None:
    """Gives back the GPU memory that the last solver to be dropped has left for the next one."""
    _core.free_spare_team()
