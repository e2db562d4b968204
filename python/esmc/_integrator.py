"""The stiff integrator of many independent cells, on the caller's own arrays."""

import math

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import refusal
from ._inputs import Array, Inputs, entries, numbers
from ._keywords import Values


class Integrator:
    """Integrates many copies of a model at once, each in a lane of a vector and with steps of its own.

    `Instance.integrator` makes one. It is what a library has with `--cells --integrator`, and gives the same bits. Each
    cell remembers its last step, so the calls of a transport model's chemistry step start well.
    """

    def __init__(self, native: _native.Integrator, inputs: Inputs, state_count: int) -> None:
        self._native = native
        self._inputs = inputs
        self._state_count = state_count
        self._own: dict[str, Array] = {}
        self._grid: tuple[int, ...] = ()

    def set(self, values: Values) -> None:
        """Give inputs their values for all later calls.

        An input that each cell has for itself takes a value for all cells, or an array with the input's own axes and
        then those of the cells. That array is not copied, so later changes to it count.
        """
        for name, value in entries(values, "the values"):
            if self._native.is_shared(name):
                self._native.set_shared(name, self._inputs.all_cells(name, value))
                continue
            variable = self._inputs.settable[self._inputs.model.settable(name)]
            if isinstance(value, xr.DataArray):
                cell_dims = tuple(dim for dim in value.dims if dim not in variable.dims)
                shaped = self._inputs.shaped(name, value, leading=cell_dims)
                value = np.moveaxis(shaped, range(len(cell_dims)), range(-len(cell_dims), 0))
            self._own[variable.name] = numbers(value, f"`{variable.name}`")

    def set_tolerances(self, reltol: float, abstol: float, state: str | None = None) -> None:
        """Set the tolerances of one state, or of all."""
        self._native.set_tolerances(state, reltol, abstol)

    def integrate(self, t0: float, t1: float, u: Array) -> None:
        """Take every cell of `u` from `t0` to `t1`, in place.

        Args:
            t0: The start.
            t1: The end.
            u: An array of float64 in C's order. Its first axis is the flat state, and any others are the cells.

        Raises:
            Error: With the code `fault`, if a cell failed. That one keeps its state, the others are done, and
                `failures` has the reasons.
        """
        if not isinstance(u, np.ndarray) or u.shape[:1] != (self._state_count,):
            raise refusal(f"`u` must be an array whose first axis has the {self._state_count} elements of the state")
        if not u.flags.c_contiguous:
            raise refusal("`u` is changed in place, so it must be in C's order")
        own = [(name, self._for_cells(name, array, u)) for name, array in self._own.items()]
        self._grid = u.shape[1:]
        self._native.integrate((t0, t1), u.reshape(self._state_count, math.prod(self._grid)), own)

    def _for_cells(self, name: str, array: Array, u: Array) -> Array:
        """An input with the cell as its fastest index, and then its own indices in order."""
        shape = self._inputs.settable[name].shape
        grid = u.shape[1:]
        if array.shape in ((), shape):
            array = np.broadcast_to(array.reshape(array.shape + (1,) * len(grid)), shape + grid)
        elif array.shape != shape + grid:
            raise refusal(f"`{name}` has the shape {shape + grid} for these cells, not {array.shape}")
        elif np.may_share_memory(array, u):
            array = array.copy()
        return array.transpose(*reversed(range(len(shape))), *range(len(shape), array.ndim))

    @property
    def failures(self) -> dict[tuple[int, ...], str]:
        """When and why each cell failed in the last call, under its index."""
        return {tuple(map(int, np.unravel_index(cell, self._grid))): why for cell, why in self._native.failures()}

    @property
    def step_counts(self) -> NDArray[np.int64]:
        """The steps that each cell tried in the last call."""
        return self._on_grid(self._native.step_counts()).astype(np.int64)

    @property
    def next_steps(self) -> Array:
        """The step with which each cell starts its next call, or 0. A restart that restores them has the same bits."""
        return self._on_grid(self._native.next_steps())

    @next_steps.setter
    def next_steps(self, steps: ArrayLike) -> None:
        array = numbers(steps, "the steps")
        self._native.set_next_steps(array)
        self._grid = array.shape

    def _on_grid(self, values: ArrayLike) -> Array:
        array = np.asarray(values, dtype=np.float64)
        return array.reshape(self._grid) if array.size == math.prod(self._grid) else array
