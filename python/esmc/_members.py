"""The members of an ensemble, from a dict, a Dataset or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from . import _native
from ._errors import refusal
from ._inputs import Array, Inputs, entries

MEMBER = "member"


def table(inputs: Inputs, members: Any) -> tuple[_native.Table, pd.Index | None]:
    """The members as the compiled side takes them, and their labels if they have any."""
    labels = None
    if isinstance(members, pd.DataFrame):
        members = members.set_index(MEMBER) if MEMBER in members.columns else members
        if not members.columns.is_unique:
            raise refusal("two columns of the members have one name")
        labels = members.index.to_flat_index()
        members = {name: column.to_numpy() for name, column in members.items()}

    columns: list[tuple[str, Array]] = []
    count = None
    for name, value in entries(members, "the members"):
        if isinstance(value, xr.DataArray):
            labels = _agreed(labels, _labels_of(name, value))
            value = value.transpose(MEMBER, ...)
        elif isinstance(value, pd.Series):
            labels = _agreed(labels, value.index.to_flat_index())
        array = inputs.shaped(name, value, leading=(MEMBER,))
        if array.ndim == 0:
            raise refusal(f"`{name}` needs a value for each member; give one that all share with `set`")
        if count not in (None, len(array)):
            raise refusal(f"`{name}` is given for {len(array)} members, and `{columns[0][0]}` for {count}")
        count = len(array)
        # One member after another, each with its first index fastest.
        columns.append((name, np.moveaxis(array, 0, -1).ravel(order="F")))

    if count is None:
        raise refusal("the members must differ in at least one parameter or initial value")
    names = [] if labels is None else [str(label) for label in labels]
    return _native.Table(count, names, columns), labels


def _labels_of(name: str, array: xr.DataArray) -> pd.Index | None:
    if MEMBER not in array.dims:
        raise refusal(f"`{name}` needs the dimension `{MEMBER}`; it has {array.dims or 'none'}")
    return array.indexes[MEMBER].to_flat_index() if MEMBER in array.indexes else None


def _agreed(known: pd.Index | None, found: pd.Index | None) -> pd.Index | None:
    if known is not None and found is not None and not known.equals(found):
        raise refusal("the members' values are labelled differently; align them first")
    return found if known is None else known
