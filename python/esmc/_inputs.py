"""Numbers, NumPy arrays and DataArrays, as the cells of a model's variables."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from . import _native
from ._errors import refusal
from ._variables import Variable, factor_on

Array = NDArray[np.float64]


def numbers(value: object, what: str) -> Array:
    """An array of binary64, which is `value` itself if that is one. A masked cell becomes NaN."""
    try:
        array = np.asanyarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError
    except (TypeError, ValueError):
        raise refusal(f"{what} must be a number or an array of real numbers, not {value!r:.80}") from None
    return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))


def contiguous(value: object) -> Array:
    """A copy that the compiled side can read as it lies."""
    return np.array(numbers(value, "the argument"), dtype="d", order="C", ndmin=1).view("d")


def entries(values: object, what: str) -> list[tuple[str, Any]]:
    """The names and values of a dict or a Dataset."""
    if values is None:
        return []
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise refusal(f"{what} must be a dict from names to values, not {values!r:.80}")
    return list(values.items())


class Inputs:
    """Fits values to the states and inputs of one model."""

    def __init__(self, model: _native.Model, settable: dict[str, Variable]) -> None:
        self.model = model
        self.settable = settable
        factors = {f"scale({name})": factor_on(variable) for name, variable in settable.items() if variable.is_fed}
        self._known = settable | factors

    def cells(self, name: str, value: object) -> Array:
        """One number for all cells, or one for each with the first index fastest."""
        return self.shaped(name, value).ravel(order="F")

    def all_cells(self, name: str, value: object) -> Array:
        """One number for each cell, with the first index fastest."""
        shaped = self.shaped(name, value)
        shape = self._known[name].shape if name in self._known else shaped.shape
        return np.broadcast_to(shaped, shape).ravel(order="F")

    def shaped(self, name: str, value: object, leading: tuple[Hashable, ...] = ()) -> Array:
        """An array with the `leading` axes, and then either all the variable's axes in their order or none."""
        variable = self._known.get(name)
        if variable is None:
            # The compiled side knows a few more names, and has the best words for one that is wrong.
            return numbers(value, f"`{name}`")
        if isinstance(value, xr.DataArray):
            value = self._aligned(variable, value, leading)
        array = numbers(value, f"`{variable.name}`")
        shape = array.shape[len(leading) :]
        if shape == (1,) and not variable.shape:
            return array[..., 0]
        if shape not in ((), variable.shape):
            expected = f"has the shape {variable.shape} along {variable.dims}" if variable.shape else "is one number"
            raise refusal(f"`{variable.name}` {expected}, and is given the shape {shape}")
        return array

    def _aligned(self, variable: Variable, array: xr.DataArray, leading: tuple[Hashable, ...]) -> xr.DataArray:
        """The array with its dimensions and their labels in the variable's order, repeated along those it lacks."""
        self._check_units(variable, array)
        extents = dict(zip(variable.dims, variable.shape, strict=True))
        for dim, length in array.sizes.items():
            if dim in extents:
                if length != extents[str(dim)]:
                    raise refusal(f"`{variable.name}` has {extents[str(dim)]} cells along `{dim}`, not {length}")
                array = self._in_order(variable, array, str(dim))
            elif dim not in leading:
                if length != 1:
                    raise refusal(f"`{variable.name}` has no dimension `{dim}`; it has {variable.dims or 'none'}")
                array = array.squeeze(dim, drop=True)
        if array.ndim == len(leading):
            return array
        lacking = {dim: length for dim, length in extents.items() if dim not in array.dims}
        bare = xr.DataArray(array.variable)
        return bare.expand_dims(lacking).transpose(*leading, *variable.dims)

    def _check_units(self, variable: Variable, array: xr.DataArray) -> None:
        units = array.attrs.get("esmc_units", array.attrs.get("units"))
        if isinstance(units, str) and units and variable.units and self.model.units_differ(units, variable.units):
            raise refusal(
                f"`{variable.name}` is in `{variable.units}`, and the array says that it is in `{units}`; "
                "convert it and mend its attributes, or call its `drop_attrs()` if they are out of date"
            )

    def _in_order(self, variable: Variable, array: xr.DataArray, dim: str) -> xr.DataArray:
        """The array with its cells along one dimension in the model's order, where the labels of both show that."""
        if dim not in array.indexes:
            return array
        given = array[dim].to_numpy()
        members, positions = self.model.labels(dim, len(given))
        if members and given.dtype.kind in "OSU":
            places = {label: place for place, label in enumerate(given.astype(str))}
            if missing := [member for member in members if member not in places]:
                raise refusal(f"`{variable.name}` is given nothing for `{missing[0]}` along `{dim}`")
            return array.isel({dim: [places[member] for member in members]})
        # Files often hold coordinates in binary32, and latitudes from north to south.
        if positions and given.dtype.kind in "iuf" and np.allclose(np.sort(given), np.sort(positions), 1e-6, 0):
            ranks = np.argsort(np.argsort(positions, kind="stable"))
            return array.isel({dim: np.argsort(given, kind="stable")[ranks]})
        return array
