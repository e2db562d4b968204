"""A model that has been read and checked, and all that can be done with it."""

import functools
import os
import pathlib
import pickle
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from . import _data, _display, _members, _native
from ._errors import refusal, warn
from ._gradient import Linearised
from ._inputs import Array, Inputs, entries
from ._instance import Instance
from ._keywords import Build, Names, Path, Progress, Reading, Run, Running, Test, Values
from ._progress import showing
from ._results import dataset
from ._source import Source, digest
from ._variables import Variable, by_name
from ._verdicts import Verdict

FILES = ("output", "plot", "plot_at", "plot_near", "plot_times", "budget_output")
TIMES = ("span", "every", "times", "max_step", "split_step")
# A model keeps the code of this many sets of keywords, and a process this many models that it has unpickled.
KEPT = 8


def load(source: Path | Mapping[str, Any], *, progress: Progress = None, **keywords: Unpack[Reading]) -> "Model":
    """Read and check a document.

    Args:
        source: The path of an `.esm` file, its text, or a dict as `json.load` gives. In the last two, other files are
            named relative to the working directory.
        progress: As for `Model.run`.

    Keyword Args:
        D: Values for metaparameters, such as `{"N": 200}`.
        model: Keep only this top-level component, and those that it reads or is coupled to.
        only: Keep only the terms that these components add to each rate.
        precision: "float32" or "float64", for a document that declares none.
        std_dir: A folder that replaces the standard library.
        units: "warn" lets mistakes in units pass. By default it is what `ESMC_UNITS` says, or "error".
        data: For some of the document's data sources, a path, a template or a Dataset to read in their place.
        download: Download the remote files that are needed.
        no_data: Read no source that `data` does not name, and let parameters keep their defaults.

    Raises:
        Error: With every finding and its place in the document.
    """
    units = keywords.get("units") or os.environ.get("ESMC_UNITS")
    reading = {**keywords, "units": units, "data": _data.settled(keywords.get("data"))}
    model = Model(Source.of(source), reading, progress)
    warn(model._native.warnings())
    return model


def import_mechanism(
    path: Path,
    *,
    conditions: Path | None = None,
    fortran: Path | Sequence[Path] | None = None,
    output: Path | None = None,
    progress: Progress = None,
    **keywords: Unpack[Reading],
) -> "Model":
    """Convert a chemical mechanism of KPP or MUSICA, as `esmc import` does, and load it.

    Args:
        path: KPP's `.kpp`, `.def`, `.spc` or `.eqn`, or MUSICA's `.json` or `.yaml`.
        conditions: A CSV file of initial values and inputs.
        fortran: Files with the functions and coefficients that KPP's rates use.
        output: Also save the document in this `.esm` file.
        progress: As for `Model.run`. The other keywords are those of `load`.
    """
    options = {"conditions": conditions, "fortran": fortran, "output": output}
    with showing(progress, "importing") as show:
        text, warnings = _native.import_mechanism(path, options, show)
    warn(warnings)
    return load(text, progress=progress, **keywords)


class Model:
    """A checked model, which `esmc.load` gives. It never changes, threads may share it, and it can be pickled.

    Attributes:
        name: The name that the document gives itself.
        states: The variables that have a rate, in the order of the flat state.
        inputs: The parameters and the forcing.
        observed: The variables that an equation defines.
    """

    def __init__(self, source: Source, reading: dict[str, Any], progress: Progress) -> None:
        with showing(progress, "reading") as show:
            self._native = source.read(reading | {"data": _data.native(reading["data"])}, show)
        texts = self._native.texts()
        self._source = Source(source.path, texts[0])
        self._digest = digest(texts)
        self._reading = reading
        self.name = self._native.name()
        self.states = tuple(map(Variable._of, self._native.states()))
        self.inputs = tuple(map(Variable._of, self._native.inputs()))
        self.observed = tuple(map(Variable._of, self._native.observed()))
        self._inputs = Inputs(self._native, by_name(self.states + self.inputs))
        self._solvers: dict[bytes, _native.Solver] = {}

    @property
    def equations(self) -> str:
        """The equations as a modeller reads them, with the terms that the couplings added."""
        return self._native.equations()

    def run(self, *, set: Values | None = None, progress: Progress = None, **keywords: Unpack[Run]) -> xr.Dataset:
        """Integrate the model. Ctrl-C stops it, and other threads run meanwhile.

        Args:
            set: Parameters, forcing and initial values, by full name or a tail of it. A value is a number, an array
                with the variable's axes in the document's order, or a DataArray, which is matched by dimension name.
            progress: Whether long work shows its progress; by default in a notebook or on a terminal. A function is
                called with what is being done, and with the part of it that is done or None.

        Keyword Args:
            span: The end, or the start and the end. By default, the document's.
            points: Record at so many evenly spaced times; 201 by default.
            every: Record at this interval, and at the end.
            times: Record at these times.
            vars: Record these states, observed values, parameters or cells. By default, the states.
            observed: Record every observed value as well.
            sensitivity: Record the derivatives by these scalar parameters too, as the variables `d(NAME)_d(PARAMETER)`.
            restart: Go on from the end of this earlier output.
            split, split_step: Advance these groups of components in turn, in steps of this length. The error of
                that is not controlled.
            budget: Add what each reaction and component did to these states, as the variables `budget(NAME)`.
            budget_output: Also write the budgets as CSV, or draw them.
            output: Also write these files, such as "run.nc", "run.zarr" or "run.csv".
            plot: Also draw these files, such as "run.svg" or "run.png".
            plot_at, plot_near, plot_times: The level and the times that a plot shows, such as `plot_at={"z": 3}`.
            method, reltol, abstol, max_step, max_steps: How to integrate.
            backend, threads, fast_math: What runs the model.
            D, model, only, precision, std_dir, units, data, download, no_data: As for `load`, for this call alone.

        Returns:
            The recorded variables under their full names, along the time and then their own axes.

        Raises:
            Error: If the run is refused, or cannot reach its end. In the second case `data` has its records.
        """
        options: dict[str, Any] = dict(keywords)
        model = self._as_asked(options, progress)
        files = _take(options, FILES)
        values = model._values(set)
        solver = model._solver(options, [name for name, _ in values], False, progress)
        with showing(progress, "integrating") as show:
            records = solver.run(values, files, show)
        return dataset(records)

    def ensemble(
        self,
        members: Values | pd.DataFrame | Path,
        *,
        set: Values | None = None,
        progress: Progress = None,
        **keywords: Unpack[Run],
    ) -> xr.Dataset:
        """Integrate many members, which differ in some parameters or initial values. The model is compiled once.

        A member's bits depend on neither the others nor the threads. One that fails has NaN from there on and its
        reason in the coordinate `status`, and a warning says so. The others finish.

        Args:
            members: A dict from names to arrays whose first axis is the member, or to DataArrays with the dimension
                `member`. A Dataset of those, a DataFrame with a row for each member, or the path of such a table as
                CSV, serve too.
            set: The values that all members share.
            progress: As for `run`.

        Keyword Args:
            threads: How many threads share the members. The other keywords are those of `run`.

        Returns:
            The recorded variables along `member`, the time and then their own axes.
        """
        options: dict[str, Any] = dict(keywords)
        model = self._as_asked(options, progress)
        files = _take(options, FILES)
        values = model._values(set)
        labels = None
        if isinstance(members, str | os.PathLike):
            with showing(progress, "reading the members") as show:
                table = model._native.read_members(members, show)
        else:
            table, labels = _members.table(model._inputs, members)
        solver = model._solver(options, [name for name, _ in values] + table.varied(), True, progress)
        with showing(progress, "integrating the members") as show:
            records = solver.ensemble(table, values, files, show)
        return dataset(records, labels)

    def gradient(
        self,
        of: str,
        *,
        wrt: Names | None = None,
        set: Values | None = None,
        progress: Progress = None,
        **keywords: Unpack[Run],
    ) -> tuple[float, xr.Dataset]:
        """Differentiate a result of a run. `linearise` does so for any weights on the records.

        Args:
            of: A scalar or a cell, such as "O3" or "u[2,5]". It is taken at the end.
            wrt: Parameters, initial values, and factors such as `scale(R6)`. By default, all of the first two. For a
                parameter that data feed, the derivative is by a factor on each cell.
            set, progress: As for `run`, and so are the keywords. `output` and `plot` get the gradient.

        Returns:
            The value, and a Dataset with its derivative by each of those, under their full names.
        """
        options: dict[str, Any] = dict(keywords)
        if not isinstance(of, str) or options.get("vars") or options.get("observed"):
            raise refusal("`gradient` takes the name of one number; for weights on several records, call `linearise`")
        if all(options.get(name) is None for name in ("points", "every", "times")):
            options["points"] = 2
        files = _take(options, FILES)
        run = self._linearise(wrt, set, progress, options | {"vars": [of]}, is_of_one_number=True)
        (name,) = run._recorded
        last = np.zeros(run.data[name].shape)
        last[-1] = 1
        return run.gradient({name: last}, **files)

    def linearise(
        self, *, wrt: Names | None = None, set: Values | None = None, progress: Progress = None, **keywords: Unpack[Run]
    ) -> Linearised:
        """Run, and keep what it takes to give the gradient of any weighted sum of the records, such as a misfit.

        Args:
            wrt: As for `gradient`.
            set, progress: As for `run`, and so are the keywords, but for those that name files to write.
        """
        return self._linearise(wrt, set, progress, dict(keywords), is_of_one_number=False)

    def instance(
        self, set: Values | None = None, *, progress: Progress = None, **keywords: Unpack[Running]
    ) -> Instance:
        """Compile the model's rates, for an integrator of your own such as `scipy.integrate.solve_ivp`.

        Args:
            set: Parameters, forcing and initial values, as for `run`.
            progress: As for `run`.

        Keyword Args:
            backend, threads, fast_math: What runs the model.
        """
        running: dict[str, Any] = dict(keywords)
        with showing(progress, "compiling") as show:
            code = self._native.compile(running, False, show)
        instance = Instance(code, self._inputs, running, progress, functools.partial(self.instance, **keywords))
        instance.set({} if set is None else set)
        instance._require_data()
        if self._native.event_count():
            warn(["the model has events or updates, which `run` fires and an instance does not"])
        return instance

    def build(self, output: Path, *, progress: Progress = None, **keywords: Unpack[Build]) -> list[pathlib.Path]:
        """Write a library for C and Fortran, as `esmc build` does. Linking it takes a C compiler.

        Args:
            output: The folder for `libNAME.so`, `NAME.h` and the rest.
            progress: As for `run`.

        Keyword Args:
            name, static, derivatives, integrator, cpu, target, fast_math: What to build.
            cut, periodic, halo, cells, per_cell: Sizes that the host chooses.
            depfile, cc, runtime, backend: How to build it.

        Returns:
            The files that were written, the library first.
        """
        with showing(progress, "compiling and linking") as show:
            files = self._native.build(output, dict(keywords), show)
        if self._native.event_count():
            warn(["the model has events or updates, which the host must fire"])
        return files

    def test(self, *, progress: Progress = None, **keywords: Unpack[Test]) -> list[Verdict]:
        """Run the document's own tests. One that fails is a verdict that is false, and no error.

        Keyword Args:
            filter: Run only the tests whose `component/id` contains this.
            method, reltol, abstol, max_step, max_steps, backend, threads, fast_math: As for `run`.
        """
        with showing(progress, "testing") as show:
            verdicts = self._native.test(dict(keywords), show)
        warn(sorted({note for fields in verdicts for note in fields["notes"]}))
        return [Verdict._of(fields) for fields in verdicts]

    def _linearise(
        self, wrt: Names | None, set: Values | None, progress: Progress, options: dict[str, Any], is_of_one_number: bool
    ) -> Linearised:
        model = self._as_asked(options, progress)
        values = model._values(set)
        options["wrt"] = [] if wrt is None else wrt
        solver = model._solver(options, [name for name, _ in values], False, progress)
        if is_of_one_number:
            solver.check_objective()
        with showing(progress, "integrating") as show:
            records, native = solver.linearise(values, show)
        data = dataset(records)
        assert native is not None, "a run that fails has raised its error"
        recorded = [array["name"] for array in records["arrays"][1:] if array["cells"] is None]
        return Linearised(native, data, recorded[: len(solver.record_shapes())], progress)

    def _record_shapes(self, names: list[str], wrt: list[str], keywords: dict[str, Any]) -> dict[str, list[int]]:
        """The shape that `linearise` will give each recorded variable."""
        options = keywords | {"wrt": wrt}
        return dict(self._as_asked(options, False)._solver(options, names, False, False).record_shapes())

    def _as_asked(self, options: dict[str, Any], progress: Progress) -> "Model":
        """This model, or the one that the keywords for reading make. Those are taken out of `options`."""
        reading = _take(options, tuple(Reading.__annotations__))
        if not reading:
            return self
        reading["D"] = dict(entries(self._reading.get("D"), "`D`") + entries(reading.get("D"), "`D`"))
        reading["data"] = self._reading["data"] | _data.settled(reading.get("data"))
        model = Model(self._source, self._reading | reading, progress)
        warn(text for text in model._native.warnings() if text not in self._native.warnings())
        return model

    def _values(self, given: Values | None) -> list[tuple[str, Array]]:
        return [(name, self._inputs.cells(name, value)) for name, value in entries(given, "`set`")]

    def _solver(
        self, options: dict[str, Any], names: list[str], is_for_ensembles: bool, progress: Progress
    ) -> _native.Solver:
        for name in TIMES:
            _refuse_dates(name, options.get(name))
        # A name that the model does not declare, such as `scale(R1)`, changes what is compiled.
        added = sorted(name for name in names if name not in self._inputs.settable)
        # The file of a restart is read with the compiling, and may have changed since.
        key = None if options.get("restart") else _key([sorted(options.items()), added, is_for_ensembles])
        solver = self._solvers.get(key) if key else None
        if solver is None:
            with showing(progress, "compiling") as show:
                solver = self._native.solver(options, added, is_for_ensembles, show)
            if key:
                self._solvers = dict(list(self._solvers.items())[1 - KEPT :]) | {key: solver}
        return solver

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._source, pickle.dumps(self._reading), self._digest)

    def __repr__(self) -> str:
        counts = f"{len(self.states)} states, {len(self.inputs)} inputs, {len(self.observed)} observed values"
        return f"<esmc.Model {self.name!r}: {counts}>"

    def _repr_html_(self) -> str:
        groups = {"States": self.states, "Inputs": self.inputs, "Observed values": self.observed}
        return _display.page(self.name, groups, self.equations)


def _take(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Takes some keywords out of `options`, and gives those that have a value."""
    taken = {name: options.pop(name, None) for name in names}
    return {name: value for name, value in taken.items() if value is not None}


def _refuse_dates(name: str, value: object) -> None:
    """NumPy would hand over a date or a duration as its count of nanoseconds."""
    parts = value if isinstance(value, list | tuple) else [value]
    if any(getattr(getattr(part, "dtype", None), "kind", "") in ("m", "M") for part in parts):
        raise refusal(f"`{name}` takes numbers in the model's unit of time, and no dates or durations")


def _key(arguments: object) -> bytes | None:
    """Equal keys mean equal arguments. One that cannot be pickled is a mistake, which the compiled side will name."""
    try:
        return pickle.dumps(arguments)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


@functools.lru_cache(KEPT)
def _restore(source: Source, reading: bytes, expected: str) -> Model:
    """A worker that is sent one model with each of its tasks reads and compiles it once."""
    model = Model(source, pickle.loads(reading), False)
    if model._digest != expected:
        raise refusal(f"a file that `{model.name}` refers to has changed since the model was loaded")
    return model
