"""CP-SAT under a deadline."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Mask
from ..._core.errors import InvalidInput
from ..._core.extras import require
from ..._core.validation import as_real


class Unsettled(Exception):
    """A question was left open, because time ran out or the solver was not to be used."""


@dataclass(frozen=True)
class Effort:
    """How long a search may go on, and whether it may go beyond heuristics."""

    deadline: float
    exact: bool = True

    @classmethod
    def within(cls, time_limit: float | None) -> "Effort":
        """An exact search that stops after some seconds, or never for None."""
        seconds = np.inf if time_limit is None else as_real(time_limit, "time_limit")
        if seconds < 0:
            raise InvalidInput(f"time_limit must not be negative, but is {time_limit}")
        return cls(time.monotonic() + seconds)

    @property
    def is_spent(self) -> bool:
        """Whether the deadline has passed."""
        return time.monotonic() >= self.deadline

    def check_time(self) -> None:
        """Raise `Unsettled` after the deadline."""
        if self.is_spent:
            raise Unsettled

    def check_exact(self) -> None:
        """Raise `Unsettled` if only heuristics may be used."""
        if not self.exact:
            raise Unsettled

    def new_model(self) -> Any:
        """An empty CP-SAT model."""
        self.check_exact()
        return _cp_model().CpModel()

    def solve(self, model: Any, variables: list[Any], **parameters: object) -> Mask | None:
        """The Boolean variables' values in the first solution, or None if there is none."""
        self.check_time()
        cp_model = _cp_model()
        solver = cp_model.CpSolver()
        # One worker keeps the answer reproducible. The solver's own Ctrl-C handler would replace
        # Python's, so it runs on another thread while this one waits.
        parameters |= {
            "num_workers": 1,
            "catch_sigint_signal": False,
            "stop_after_first_solution": True,
            "max_time_in_seconds": max(self.deadline - time.monotonic(), 0),
        }
        for name, value in parameters.items():
            setattr(solver.parameters, name, value)
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(solver.solve, model)
            try:
                status = running.result()
            finally:
                while not running.done():
                    solver.stop_search()
                    time.sleep(0.01)
        if status == cp_model.INFEASIBLE:
            return None
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            raise Unsettled
        return np.array([solver.boolean_value(variable) for variable in variables])


def _cp_model() -> Any:
    return require("ortools.sat.python.cp_model", extra="exact")
