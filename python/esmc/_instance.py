"""One running copy of a model, for an integrator in Python."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import refusal
from ._inputs import Array, Inputs, entries
from ._integrator import Integrator
from ._keywords import Names, Progress, Values
from ._progress import showing
from ._variables import Variable, by_name

# Up to this many unknowns a dense Jacobian is as fast to factor, and every solver of SciPy's takes one.
MOST_DENSE = 200


class Jacobian:
    """An instance that has the Jacobian, with the pattern for its present inputs."""

    def __init__(self, code: _native.Code) -> None:
        self.instance = _native.Instance(code)
        self.pattern: tuple[NDArray[np.intp], NDArray[np.intp]] | None = None

    def set(self, name: str, cells: Array) -> None:
        self.instance._set_input(name, cells)
        self.pattern = None

    def at(self, t: float, u: ArrayLike, sparse: bool) -> Any:
        size = self.instance.state_count
        if self.pattern is None:
            row_starts, listed = self.instance._pattern()
            self.pattern = np.repeat(np.arange(size), np.diff(row_starts)), np.array(listed, dtype=np.intp)
        values = self.instance._entries(t, u, len(self.pattern[0]))
        if sparse:
            from scipy.sparse import csc_array

            return csc_array((values, self.pattern), shape=(size, size))
        matrix = np.zeros((size, size))
        matrix[self.pattern] = values
        return matrix


class Instance(_native.Instance):
    """A model's rates and their Jacobian, with inputs of its own. `Model.instance` makes one.

    The state is one flat array. It has a block for each of `Model.states`, in which the first index is the fastest.

        f = model.instance(set={"T": 280})
        scipy.integrate.solve_ivp(f.rhs, (0, 3600), f.initial_state(), method="BDF", jac=f.jacobian)

    Attributes:
        state_count: The length of the state.
    """

    def __new__(cls, code: _native.Code, *_: Any) -> Self:
        return super().__new__(cls, code)

    def __init__(
        self,
        code: _native.Code,
        inputs: Inputs,
        running: dict[str, Any],
        progress: Progress,
        again: Callable[..., "Instance"],
    ) -> None:
        self._inputs = inputs
        self._running = running
        self._progress = progress
        self._again = again
        self._states = {fields["name"] for fields in inputs.model.states()}
        self._observed = by_name(map(Variable._of, inputs.model.observed()))
        # Every cell of what has been set, by full name.
        self._given: dict[str, Array] = {}
        self._jacobian: Jacobian | None = None

    def set(self, values: Values) -> None:
        """Give parameters, forcing or initial values for all later calls."""
        settable = self._inputs.settable
        for name, value in entries(values, "the values"):
            # Only a wrong name takes the slower way, to its error.
            name = settable[name].name if name in settable else self._inputs.model.settable(name)
            cells = self._inputs.all_cells(name, value).copy()
            if name not in self._states:
                self._set_input(name, cells)
                if self._jacobian is not None:
                    self._jacobian.set(name, cells)
            self._given[name] = cells

    def initial_state(self, t: float = 0.0) -> Array:
        """The flat state at the start of a run, given the present inputs."""
        given = [(name, cells) for name, cells in self._given.items() if name in self._states]
        return np.asarray(self._initial_state(t, given))

    def jacobian(self, t: float, u: ArrayLike, *, sparse: bool | None = None) -> Any:
        """The exact derivative of `rhs` with respect to the state. It is compiled by the first call.

        It is a NumPy array for a state of up to 200 elements, and else a `scipy.sparse.csc_array`, unless `sparse` says.
        """
        if self._jacobian is None:
            with showing(self._progress, "compiling the Jacobian") as show:
                jacobian = Jacobian(self._inputs.model.compile(self._running, True, show))
            for name, cells in self._given.items():
                if name not in self._states:
                    jacobian.set(name, cells)
            self._jacobian = jacobian
        return self._jacobian.at(t, u, self.state_count > MOST_DENSE if sparse is None else sparse)

    def observe(self, t: float, u: ArrayLike, name: str) -> Array:
        """An observed value, with its axes in the document's order."""
        shape = self._observed[name].shape if name in self._observed else ()
        return self._observe(t, u, name, math.prod(shape)).reshape(shape, order="F")

    def integrator(
        self,
        *,
        per_cell: Names | None = None,
        reltol: float = 1e-6,
        abstol: float = 1e-30,
        order: int | None = None,
        max_steps: int | None = None,
    ) -> Integrator:
        """Compile the stiff integrator of many copies of the model. It starts with this instance's inputs and threads.

        Args:
            per_cell: The inputs that differ among the cells. By default all may.
            reltol: The relative tolerance.
            abstol: The absolute tolerance.
            order: 3 for Rodas3 or 4 for Rodas4. By default it is 4 if any `reltol` is below 1e-4.
            max_steps: The most steps of one cell in one call; 100,000 by default.
        """
        keywords = self._running | {"per_cell": per_cell, "order": order, "max_steps": max_steps}
        with showing(self._progress, "compiling the integrator") as show:
            integrator = Integrator(self._inputs.model.integrator(keywords, show), self._inputs, self.state_count)
        integrator.set_tolerances(reltol, abstol)
        integrator.set({name: value for name, value in self._values().items() if name not in self._states})
        return integrator

    def _values(self) -> dict[str, Array]:
        settable = self._inputs.settable
        return {name: cells.reshape(settable[name].shape, order="F") for name, cells in self._given.items()}

    def _require_data(self) -> None:
        """A default in place of a file's values would give a wrong result that looks right."""
        for variable in self._inputs.settable.values():
            if variable.is_fed and variable.name not in self._given:
                raise refusal(f"`{variable.name}` comes from a data source, and an instance reads none; `set` it")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._again, (self._values(),)

    def __repr__(self) -> str:
        return f"<esmc.Instance of {self._inputs.model.name()!r}, with a state of {self.state_count}>"
