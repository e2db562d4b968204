"""A model as a JAX function that `jax.grad` and `jax.vjp` can go back through. Only this module needs JAX."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import jax
import numpy as np

from ._errors import refusal
from ._gradient import Linearised
from ._inputs import Array, entries
from ._keywords import Run, Values
from ._model import Model

Arrays = dict[str, Any]


def function(
    model: Model, /, inputs: Sequence[str], *, set: Values | None = None, **keywords: Unpack[Run]
) -> Callable[[Mapping[str, Any]], Arrays]:
    """Wrap the runs of a model. JAX must compute in binary64: set `jax_enable_x64`.

    Args:
        model: The model.
        inputs: The parameters, initial values and factors such as `scale(R6)` that the function takes.
        set: Other values, which stay as they are. The keywords are those of `Model.run`.

    Returns:
        A function from a dict with those inputs to a dict of the recorded variables, by full name and along the time
        and then their own axes. It works under `jit` and `vmap`, and has first derivatives in reverse mode.
    """
    if not jax.config.read("jax_enable_x64"):
        raise refusal("a model computes in binary64, so JAX must too: `jax.config.update('jax_enable_x64', True)`")
    runs = _Runs(model, list(inputs), dict(entries(set, "`set`")), dict(keywords))

    @jax.custom_vjp
    def run(values: Arrays) -> Arrays:
        records: Arrays = jax.pure_callback(runs.records, runs.shapes(values), values, vmap_method="sequential")
        return records

    def back(values: Arrays, weights: Arrays) -> tuple[Arrays]:
        return (jax.pure_callback(runs.slopes, _shapes_of(values), values, weights, vmap_method="sequential"),)

    def checked(values: Mapping[str, Any]) -> Arrays:
        if sorted(values) != sorted(inputs):
            raise refusal(f"the function takes {list(inputs)}, and is given {list(values)}")
        return run({name: jax.numpy.asarray(value, dtype=np.float64) for name, value in values.items()})

    run.defvjp(lambda values: (run(values), values), back)
    return checked


def _shapes_of(arrays: Mapping[Any, Any]) -> Arrays:
    return {name: jax.ShapeDtypeStruct(array.shape, np.float64) for name, array in arrays.items()}


class _Runs:
    """Runs a model for JAX. The last run is kept, since its gradient is mostly what is asked for next."""

    def __init__(self, model: Model, inputs: list[str], fixed: Arrays, keywords: Arrays) -> None:
        self.model = model
        self.inputs = inputs
        self.fixed = fixed
        self.keywords = keywords
        self.last: tuple[list[bytes], Linearised] | None = None
        self.known_shapes: Arrays | None = None

    def shapes(self, values: Arrays) -> Arrays:
        """JAX needs them before it has any numbers."""
        if self.known_shapes is None:
            shapes = self.model._record_shapes([*self.fixed, *values], self.inputs, self.keywords)
            self.known_shapes = _shapes_of({name: np.broadcast_to(0.0, shape) for name, shape in shapes.items()})
        return self.known_shapes

    def records(self, values: Arrays) -> dict[str, Array]:
        data = self.linearised(values).data
        return {name: data[name].to_numpy() for name in self.shapes(values)}

    def slopes(self, values: Arrays, weights: Arrays) -> dict[str, Array]:
        _, slopes = self.linearised(values).gradient({name: np.asarray(cells) for name, cells in weights.items()})
        by_input = zip(self.inputs, slopes.data_vars.values(), strict=True)
        # One number that stands for all cells has the sum of their slopes.
        return {name: np.asarray(slope if values[name].shape else slope.sum()) for name, slope in by_input}

    def linearised(self, values: Arrays) -> Linearised:
        arrays = {name: np.asarray(values[name]) for name in self.inputs}
        key = [array.tobytes() for array in arrays.values()]
        last = self.last
        if last is None or last[0] != key:
            last = key, self.model.linearise(wrt=self.inputs, set=self.fixed | arrays, progress=False, **self.keywords)
            self.last = last
        return last[1]
