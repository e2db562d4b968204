"""Small documents whose solutions are known."""


def op(name, *args):
    return {"op": name, "args": list(args)}


def document(rates, unknowns, parameters, observed=None, **more):
    """One model, `M`. A variable is its default, or its declaration."""

    def declared(kind, variables):
        fields = {name: given if isinstance(given, dict) else {"default": given} for name, given in variables.items()}
        return {name: {"type": kind, **given} for name, given in fields.items()}

    equations = [{"lhs": op("D", name) | {"wrt": "t"}, "rhs": rate} for name, rate in rates.items()]
    equations += [{"lhs": name, "rhs": value} for name, value in (observed or {}).items()]
    variables = declared("unknown", unknowns) | declared("parameter", parameters)
    models = {"M": {"variables": variables, "equations": equations}}
    return {"esm": "1.3.0", "metadata": {"name": "case"}, "models": models, **more}


def decay():
    return document({"c": op("-", "loss")}, {"c": 2, "loss": {}}, {"k": 0.5}, {"loss": op("*", "k", "c")})


def blow_up():
    return document({"c": op("*", "k", "c", "c")}, {"c": 1}, {"k": 1})


def spring():
    return document({"x": "v", "v": op("-", op("*", "k", "x"))}, {"x": 1, "v": 0}, {"k": 1})


def grid():
    """`u` grows at the rate `k`, on three longitudes and two kinds of surface, from a date."""
    field = {"shape": ["x", "y"], "default": 0}
    return document(
        {"u": "k"},
        {"u": field | {"units": "K", "description": "Warmth"}},
        {"k": field | {"units": "K/s"}, "height": field | {"units": "m", "default": 7}},
        index_sets={"x": {"kind": "interval", "size": 3}, "y": {"kind": "categorical", "members": ["land", "sea"]}},
        domain={"temporal": {"reference_time": "2020-03-01T00:00:00Z"}},
        coordinates={"grid_x": {"values": [10, 20, 40], "units": "degrees_east", "axis": "X"}},
    )
