"""What stands for a document's data sources: paths, and Datasets."""

import os

import numpy as np
import xarray as xr

from . import _native
from ._errors import refusal
from ._inputs import entries, numbers

EPOCH = np.datetime64("1970-01-01T00:00:00")
Sources = dict[str, str | xr.Dataset]


def settled(data: object) -> Sources:
    """The sources, in a form that means the same in another working directory."""
    sources: Sources = {}
    for name, source in entries(data, "`data`"):
        if isinstance(source, xr.Dataset):
            # One that was opened raw still has its fill values, its packing and its units of time in attributes.
            sources[name] = xr.decode_cf(source, decode_timedelta=False).compute()
        elif isinstance(source, str | os.PathLike):
            path = os.fsdecode(source)
            sources[name] = path if "://" in path else os.path.join(os.getcwd(), os.path.expanduser(path))
        else:
            raise refusal(f"the data of `{name}` must be a path or a Dataset, not {source!r:.80}")
    return sources


def native(sources: Sources) -> list[tuple[str, str | _native.Arrays]]:
    return [(name, source if isinstance(source, str) else _arrays(source)) for name, source in sources.items()]


def _arrays(dataset: xr.Dataset) -> _native.Arrays:
    """The variables that a source can read. Any other is left out, and so is missing if a parameter names it."""
    numeric = []
    texts = []
    dates = []
    for key, variable in dataset.variables.items():
        name = str(key)
        values = variable.to_numpy()
        dimensions = [(str(dim), length) for dim, length in variable.sizes.items()]
        if values.dtype.kind in "biuf":
            numeric.append((name, dimensions, numbers(values, f"`{name}`")))
        elif variable.dims == (key,) and _are_dates(dataset, name):
            dates.append((name, (_as_datetimes(dataset, name) - EPOCH) / np.timedelta64(1, "s")))
        elif values.ndim == 1 and values.dtype.kind in "OSUT":
            words = [word.decode() if isinstance(word, bytes) else str(word) for word in values]
            texts.append((name, dimensions[0][0], words))
    return _native.Arrays(numeric, texts, dates)


def _are_dates(dataset: xr.Dataset, name: str) -> bool:
    return dataset[name].dtype.kind == "M" or isinstance(dataset.indexes.get(name), xr.CFTimeIndex)


def _as_datetimes(dataset: xr.Dataset, name: str) -> np.typing.NDArray[np.datetime64]:
    """A date of another calendar, such as one without leap years, is taken by its year, month and day."""
    values = dataset[name].to_numpy()
    if values.dtype.kind == "M":
        return values
    try:
        return np.array([date.isoformat() for date in values], dtype="datetime64[us]")
    except ValueError as error:
        raise refusal(f"`{name}` has a date that the Gregorian calendar lacks: {error}") from None
