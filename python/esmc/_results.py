"""Records as an xarray Dataset: what `xarray.open_dataset` makes of the NetCDF output, but for the order of the axes.

A file has the time first and then a variable's axes from last to first. Here the member comes first, then the time, and
then the variable's axes in the document's order. No number is copied for that.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ._errors import warn
from ._inputs import Array
from ._variables import distinct

Records = dict[str, Any]


def dataset(records: Records, labels: pd.Index | None = None) -> xr.Dataset:
    """The result of a run or an ensemble. If that has failed, it raises the error, with the result as its `data`."""
    time, *others = records["arrays"]
    times = xr.Variable(time["name"], np.asarray(records["times"]), time["attributes"])
    coordinates = {time["name"]: _with_dates(time["name"], times)}
    recorded = [array for array in others if array["cells"] is None]
    member = records["member_dimension"]
    for array in others:
        if array["cells"] is not None:
            coordinates[array["name"]] = _coordinate(array, member)
    if labels is not None and member is not None:
        coordinates[member] = xr.Variable(member, labels)

    variables = {
        array["name"]: _recorded(array, values, len(times), member)
        for array, values in zip(recorded, _values(records), strict=True)
    }
    for budget in records["budgets"]:
        terms = f"{budget['name']}_term"
        coordinates[terms] = xr.Variable(terms, np.array(budget["terms"], dtype=object))
        variables[f"budget({budget['name']})"] = _budget(budget, terms)
    data = xr.Dataset(variables, coordinates, records["attributes"])
    warn(records["warnings"])
    if (failure := records["failure"]) is not None:
        failure.data = data
        raise failure
    return data


def _with_dates(name: str, times: xr.Variable) -> xr.Variable:
    if " since " not in times.attrs["units"]:
        return times
    return xr.decode_cf(xr.Dataset(coords={name: times}), decode_timedelta=False)[name].variable


def _values(records: Records) -> Iterator[Array]:
    """All numbers of each recorded variable. An ensemble's have a row for each member."""
    if records["blocks"] is None:
        return map(np.asarray, records["variables"])
    blocks = np.asarray(records["blocks"]).reshape(records["member_count"], -1)
    return (blocks[:, start:end] for start, end in records["places"])


def _recorded(array: Records, values: Array, count: int, member: str | None) -> xr.Variable:
    (time, _), *rest = array["dimensions"]
    sizes = {member: len(values), time: count} if member else {time: count}
    leading = list(sizes)
    own = {dim: length for dim, length in rest if dim != member}
    attributes = {name: value for name, value in array["attributes"].items() if name != "coordinates"}
    variable = xr.Variable([*leading, *own], values.reshape([*sizes.values(), *own.values()]), attributes)
    return variable.transpose(*leading, *reversed(own)) if len(own) > 1 else variable


def _budget(budget: Records, terms: str) -> xr.Variable:
    axes, shape = zip(*budget["dimensions"], strict=True) if budget["dimensions"] else ((), ())
    own = dict(zip(distinct(axes), shape, strict=True))
    cells = np.asarray(budget["cells"]).reshape([len(budget["terms"]), *reversed(own.values())])
    attributes = {"units": budget["units"]} if budget["units"] else {}
    return xr.Variable([terms, *reversed(own)], cells, attributes).transpose(terms, *own)


def _coordinate(array: Records, member: str | None) -> xr.Variable:
    sizes = dict(array["dimensions"])
    cells = array["cells"]
    if isinstance(cells, list):
        cells = np.array(cells, dtype=object if isinstance(cells[0], str) else np.int32)
    attributes = {name: value for name, value in array["attributes"].items() if name != "_Encoding"}
    variable = xr.Variable(list(sizes), np.asarray(cells).reshape(list(sizes.values())), attributes)
    leading = [member] if member in sizes else []
    return variable.transpose(*leading, *(dim for dim in reversed(sizes) if dim != member))
