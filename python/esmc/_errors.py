"""What esmc raises, and what it warns of."""

import sys
import warnings
from collections.abc import Iterable

import xarray as xr


class Error(Exception):
    """A document, an argument or a run has gone wrong. The text has every finding, with its place in the document.

    Attributes:
        code: The first finding's code, such as `request` or `integration`.
        data: The records of a run that stopped early, or else None.
    """

    __module__ = "esmc"

    def __init__(self, message: str, code: str = "request") -> None:
        super().__init__(message)
        self.code = code
        self.data: xr.Dataset | None = None


class Warning(UserWarning):
    """Something deserves a look, although the call has done its work."""

    __module__ = "esmc"


def refusal(message: str) -> Error:
    """An argument does not fit."""
    return Error(f"error[request]: {message}")


def warn(messages: Iterable[str]) -> None:
    """Issue warnings, as from the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, Warning, stacklevel=level)
