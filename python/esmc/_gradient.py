"""A run that can be differentiated, for any weights on its records."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from . import _native
from ._errors import refusal
from ._inputs import Array, entries, numbers
from ._keywords import Progress
from ._progress import showing
from ._results import dataset

Weights = Mapping[str, ArrayLike | xr.DataArray] | xr.Dataset


class Linearised:
    """A run with all that it takes to go back through it, which `Model.linearise` gives.

    Attributes:
        data: The records, as `Model.run` gives them.
    """

    def __init__(self, native: _native.Linearised, data: xr.Dataset, recorded: list[str], progress: Progress) -> None:
        self._native = native
        self._recorded = recorded
        self._progress = progress
        self.data = data

    def gradient(self, weights: Weights, **files: Any) -> tuple[float, xr.Dataset]:
        """The sum of the records times some weights, and its gradient. It may be called any number of times.

        For a misfit, the weights are its derivative by the records, such as `2 * (data - observed)`.

        Args:
            weights: For some of the recorded variables, an array of their shape, or a DataArray with some of their
                dimensions. Where that has the times as labels, it may have only some of them.

        Keyword Args:
            output, plot, plot_at, plot_near: Files to write the gradient to.

        Returns:
            The sum, and a Dataset with its derivative by each variable of `wrt`.
        """
        given = {self._full_name(name): value for name, value in entries(weights, "`weights`")}
        flat = [self._flat(name, given[name]) if name in given else np.empty(0) for name in self._recorded]
        with showing(self._progress, "going back") as show:
            value, records = self._native.gradient(flat, files, show)
        slopes = dataset(records)
        return value, slopes.isel({records["arrays"][0]["name"]: 0}, drop=True)

    def _full_name(self, name: str) -> str:
        matches = [full for full in self._recorded if full == name] or [
            full for full in self._recorded if full.endswith(f".{name}")
        ]
        if len(matches) != 1:
            raise refusal(f"`{name}` has weights, and is not one of the recorded variables {self._recorded[:10]}")
        return matches[0]

    def _flat(self, name: str, weights: object) -> Array:
        """One record after another, each with the first index fastest."""
        recorded = self.data[name]
        if isinstance(weights, xr.DataArray):
            weights = _aligned(name, weights, recorded)
        array = numbers(weights, f"the weights on `{name}`")
        if array.shape not in ((), recorded.shape):
            raise refusal(
                f"`{name}` has the shape {recorded.shape} along {recorded.dims}, and its weights {array.shape}"
            )
        return np.moveaxis(np.broadcast_to(array, recorded.shape), 0, -1).ravel(order="F")


def _aligned(name: str, weights: xr.DataArray, recorded: xr.DataArray) -> xr.DataArray:
    """The weights in the shape of the records, with 0 where their labels leave some out."""
    # One time that was selected is still a label.
    weights = weights.expand_dims([dim for dim in recorded.dims if dim in weights.coords and dim not in weights.dims])
    for dim in weights.dims:
        if dim not in recorded.dims:
            raise refusal(f"`{name}` has no dimension `{dim}`; it has {recorded.dims}")
        if dim in weights.indexes and dim in recorded.indexes:
            if not weights.indexes[dim].is_unique or not weights.indexes[dim].isin(recorded.indexes[dim]).all():
                raise refusal(f"the weights on `{name}` have a label along `{dim}` twice, or one that was not recorded")
            weights = weights.reindex({dim: recorded.indexes[dim]}, fill_value=0)
        elif weights.sizes[dim] != recorded.sizes[dim]:
            raise refusal(f"`{name}` has {recorded.sizes[dim]} cells along `{dim}`, not {weights.sizes[dim]}")
    lacking = {dim: length for dim, length in recorded.sizes.items() if dim not in weights.dims}
    return xr.DataArray(weights.variable).expand_dims(lacking).transpose(*recorded.dims)
