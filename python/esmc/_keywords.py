"""The keywords that several calls share, for type checkers and editors. Each is a flag of the `esmc` command."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypedDict

import xarray as xr
from numpy.typing import ArrayLike

Path = str | os.PathLike[str]
Names = str | Sequence[str]
Values = Mapping[str, ArrayLike | xr.DataArray] | xr.Dataset
# It is called with what is being done, and with the part of that which is done if that is known.
Progress = bool | Callable[[str, float | None], object] | None


class Reading(TypedDict, total=False):
    D: Mapping[str, int] | None
    model: str | None
    only: Names | None
    precision: Literal["float32", "float64"] | None
    std_dir: Path | None
    units: Literal["error", "warn"] | None
    data: Mapping[str, Path | xr.Dataset] | None
    download: bool
    no_data: bool


class Running(TypedDict, total=False):
    backend: Literal["auto", "interp", "jit", "llvm", "mlir"] | None
    threads: int | None
    fast_math: bool


class Integrating(Running, total=False):
    method: str | None
    reltol: float | None
    abstol: float | None
    max_step: float | None
    max_steps: int | None


class Run(Reading, Integrating, total=False):
    span: float | Sequence[float] | None
    points: int | None
    every: float | None
    times: ArrayLike | None
    vars: Names | None
    observed: bool
    sensitivity: Names | None
    restart: Path | None
    split: str | Sequence[Names] | None
    split_step: float | None
    budget: Names | None
    budget_output: Path | Sequence[Path] | None
    output: Path | Sequence[Path] | None
    plot: Path | Sequence[Path] | None
    plot_at: Mapping[str, int | str] | None
    plot_near: Mapping[str, float] | None
    plot_times: ArrayLike | None


class Test(Integrating, total=False):
    filter: str | None


class Build(TypedDict, total=False):
    name: str | None
    cpu: Names | None
    target: str | None
    static: bool
    fast_math: bool
    derivatives: bool
    integrator: bool
    depfile: Path | None
    cc: Path | None
    runtime: Path | None
    backend: Literal["llvm", "mlir"] | None
    cut: str | Sequence[Names] | None
    periodic: Names | None
    halo: int | None
    cells: bool | Names | None
    per_cell: Names | None
