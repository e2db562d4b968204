"""Loads the output of `esmc emit stablehlo` as functions that JAX can compile, batch and differentiate.

The program is spliced into whatever JAX is compiling, so it runs inside `jax.jit` and `jax.lax.scan` with no callback.
"""

import math
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func
from jax.interpreters import ad, batching, mlir
from jax.typing import ArrayLike

jax.config.update("jax_enable_x64", True)

VERSION = 1
WITH_TABLES = "_with_tables"


@dataclass(frozen=True)
class Variable:
    """Where a variable lies in its flat array, first index fastest."""

    offset: int
    shape: tuple[int, ...]
    units: str
    has_default: bool

    @property
    def cells(self) -> slice:
        return slice(self.offset, self.offset + math.prod(self.shape))

    def of(self, flat: jax.Array) -> jax.Array:
        """Its cells in a flat array, indexed as in the document but from 0."""
        return flat[self.cells].reshape(self.shape, order="F")


class Inputs(NamedTuple):
    """The flat parameters, and the flat forcing of a model that has any."""

    p: jax.Array
    forcing: jax.Array | None = None


class Prepared(NamedTuple):
    """Inputs with the tables that follow from them. After any change to the inputs, prepare them again."""

    inputs: Inputs
    tables: tuple[jax.Array, ...]


class Model:
    """One emitted program."""

    def __init__(self, text: str) -> None:
        self.text = text
        with mlir.make_ir_context():
            module: Any = ir.Module.parse(text)
            attributes = {named.name: _plain(named.attr) for named in _items(module.operation.attributes)}
            self.results = {op.sym_name.value: [_abstract(ty) for ty in op.type.results] for op in module.body}
        if attributes.get("esmc.version") != VERSION:
            raise ValueError(f"this is not version {VERSION} of the output of `esmc emit stablehlo`")
        self.states = _variables(attributes["esmc.states"])
        self.parameters = _variables(attributes["esmc.parameters"])
        self.forcing = _variables(attributes["esmc.forcing"])
        self._faults: list[dict[str, Any]] = attributes["esmc.faults"]

    @classmethod
    def emit(cls, document: Path, *options: str, esmc: str = "esmc") -> "Model":
        """Runs `esmc emit stablehlo` on a document. A refusal is raised as a ValueError."""
        command = [esmc, "emit", "stablehlo", str(document), *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ValueError(done.stderr.strip())
        return cls(done.stdout)

    def call(self, name: str, *arguments: ArrayLike | None, tables: Sequence[jax.Array] = ()) -> list[jax.Array]:
        """The results of one function of the program, its status included. Arguments that are None are left out."""
        if name not in self.results:
            raise ValueError(f"the program has no function `{name}`; `jvp` and `vjp` need --derivatives")
        arrays = [jnp.asarray(argument, jnp.float64) for argument in arguments if argument is not None]
        return list(_call.bind(*arrays, *tables, model=self, name=name))

    def inputs(self, values: Mapping[str, ArrayLike] | None = None) -> Inputs:
        """The defaults, with some parameters or forcings replaced by name. An input without a default is NaN."""
        flat = self.call("defaults")
        for name, value in (values or {}).items():
            variable = (self.parameters | self.forcing)[name]
            cells = jnp.broadcast_to(jnp.asarray(value, jnp.float64), variable.shape).ravel(order="F")
            flat[name in self.forcing] = flat[name in self.forcing].at[variable.cells].set(cells)
        return Inputs(*flat)

    def prepare(self, inputs: Inputs) -> Prepared:
        """Computes what follows from the inputs alone, which `rhs` would otherwise compute on every call."""
        return Prepared(inputs, tuple(self.call("tables", *inputs)))

    def initial_state(self, inputs: Inputs) -> jax.Array:
        """The flat initial state. It is NaN for a state that has no initial value, and all NaN after a fault."""
        return _unless_faulted(*self.call("initial", *inputs))

    def rhs(self, u: ArrayLike, inputs: Inputs | Prepared, t: ArrayLike) -> jax.Array:
        """The flat derivative. It is all NaN after a fault, which `fault` then names."""
        return _unless_faulted(*self._rhs(u, inputs, t))

    def fault(self, u: ArrayLike, inputs: Inputs | Prepared, t: ArrayLike) -> str | None:
        """The first fault of the right-hand side at this point, if it has one."""
        _, *status = self._rhs(u, inputs, t)
        return self.describe(int(status[0])) if status else None

    def _rhs(self, u: ArrayLike, inputs: Inputs | Prepared, t: ArrayLike) -> list[jax.Array]:
        if isinstance(inputs, Prepared):
            return self.call(f"rhs{WITH_TABLES}", u, inputs.inputs.p, t, inputs.inputs.forcing, tables=inputs.tables)
        return self.call("rhs", u, inputs.p, t, inputs.forcing)

    def describe(self, status: int) -> str | None:
        """What a status means; None for 0."""
        if status == 0:
            return None
        site = [site for site in self._faults if site["first"] <= status][-1]
        count, cause = divmod(status - site["first"], len(site["causes"]))
        shape, swept = site["shape"], site.get("sweep")
        cell = [0] * len(shape)
        for axis in sorted(range(len(shape)), key=lambda axis: axis == swept):
            count, index = divmod(count, shape[axis])
            cell[axis] = shape[axis] - index if axis == swept and site["reverse"] else index + 1
        return f"fault in `{site['rule']}`{f' at cell {cell}' if cell else ''}: {site['causes'][cause]}"


def _unless_faulted(result: jax.Array, status: jax.Array | None = None) -> jax.Array:
    return result if status is None else result * jnp.where(status == 0, 1.0, jnp.nan)


def _items(attributes: Any) -> list[Any]:
    return [attributes[at] for at in range(len(attributes))]


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, ir.ArrayAttr):
        return [_plain(item) for item in attribute]
    if isinstance(attribute, ir.DictAttr):
        return {named.name: _plain(named.attr) for named in _items(attribute)}
    return attribute.value


def _variables(rows: list[dict[str, Any]]) -> dict[str, Variable]:
    return {row["name"]: Variable(row["offset"], tuple(row["shape"]), row["units"], row["has_default"]) for row in rows}


def _abstract(tensor: Any) -> ShapedArray:
    dtypes = {"f64": jnp.float64, "f32": jnp.float32, "i64": jnp.int64}
    return ShapedArray(tuple(tensor.shape), dtypes[str(tensor.element_type)])


def _lower(context: mlir.LoweringRuleContext, *arguments: Any, model: Model, name: str) -> Any:
    """Copies one function and those that it calls into the module that JAX is building, and calls it."""
    source: Any = ir.Module.parse(model.text)
    functions = {op.sym_name.value: op for op in source.body}
    function = functions.pop(name)
    callees = {op.callee.value for op in function.entry_block if isinstance(op, func.CallOp)}
    for other, op in functions.items():
        if other not in callees:
            op.erase()
    wanted, given = list(function.type.inputs), [argument.type for argument in arguments]
    if wanted != given:
        raise TypeError(f"`{name}` takes {', '.join(map(str, wanted))}, not {', '.join(map(str, given))}")
    function.sym_name, results = ir.StringAttr.get("main"), function.type.results
    target = context.module_context
    symbol = mlir.merge_mlir_modules(target.module, name, source, dst_symtab=target.symbol_table)
    return func.CallOp(results, ir.FlatSymbolRefAttr.get(symbol), list(arguments)).results


def _point_and_tables(arguments: Sequence[Any], model: Model, name: str) -> tuple[Sequence[Any], Sequence[Any]]:
    """The arguments of a function: its own, and then the tables if it takes them."""
    own = len(arguments) - (len(model.results["tables"]) if name.endswith(WITH_TABLES) else 0)
    return arguments[:own], arguments[own:]


def _push_forward(arguments: Sequence[Any], tangents: Sequence[Any], *, model: Model, name: str) -> Any:
    """Only `rhs` is differentiable, and only with respect to the state: anything else must not pass as zero."""
    if not name.startswith("rhs") or not all(isinstance(tangent, ad.Zero) for tangent in tangents[1:]):
        raise NotImplementedError("the program has first derivatives of `rhs` with respect to the state only")
    point, tables = _point_and_tables(arguments, model, name)
    results = model.call(name, *point, tables=tables)
    product = model.call(name.replace("rhs", "jvp"), *point, tangents[0], tables=tables)[0]
    return results, [product, *(ad.Zero(jax.typeof(status).to_tangent_aval()) for status in results[1:])]


def _pull_back(cotangents: Sequence[Any], *arguments: Any, model: Model, name: str) -> Any:
    """The transpose of `jvp`, which is linear in the last of its own arguments."""
    (*point, _), tables = _point_and_tables(arguments, model, name)
    product = model.call(name.replace("jvp", "vjp"), *point, ad.instantiate_zeros(cotangents[0]), tables=tables)[0]
    return [*(None for _ in point), product, *(None for _ in tables)]


def _batch(arguments: Sequence[Any], axes: Sequence[int | None], *, model: Model, name: str) -> Any:
    """Runs the members of a batch one after another."""
    members = {at: jnp.moveaxis(arguments[at], axis, 0) for at, axis in enumerate(axes) if axis is not None}

    def one(own: dict[int, jax.Array]) -> Any:
        return _call.bind(*(own.get(at, argument) for at, argument in enumerate(arguments)), model=model, name=name)

    results = jax.lax.map(one, members)
    return results, [0] * len(results)


@partial(jax.jit, static_argnames=["model", "name"])
def _run(*arguments: jax.Array, model: Model, name: str) -> Any:
    return _call.bind(*arguments, model=model, name=name)


_call = Primitive("esmc")
_call.multiple_results = True
_call.def_impl(_run)
_call.def_abstract_eval(lambda *_, model, name: model.results[name])
mlir.register_lowering(_call, _lower)
ad.primitive_jvps[_call] = _push_forward
ad.primitive_transposes[_call] = _pull_back
batching.primitive_batchers[_call] = _batch
