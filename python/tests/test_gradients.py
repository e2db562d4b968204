"""Gradients of runs, against closed forms."""

import jax
import numpy as np
import pytest
import xarray as xr

import esmc
import esmc.jax

jax.config.update("jax_enable_x64", True)

K = np.arange(1.0, 7.0).reshape(3, 2) / 10


def decay():
    rate = {"op": "*", "args": [-1, "k", "u"]}
    variables = {
        "u": {"type": "unknown", "default": 2, "shape": ["x", "y"], "units": "kg"},
        "k": {"type": "parameter", "default": 0.5, "shape": ["x", "y"], "units": "1/s"},
    }
    equation = {"lhs": {"op": "D", "args": ["u"], "wrt": "t"}, "rhs": rate}
    return esmc.load(
        {
            "esm": "1.3.0",
            "metadata": {"name": "decay"},
            "index_sets": {"x": {"kind": "interval", "size": 3}, "y": {"kind": "interval", "size": 2}},
            "models": {"M": {"variables": variables, "equations": [equation]}},
        }
    )


def test_the_gradient_of_a_cell_has_the_axes_and_units_of_each_input(tmp_path):
    value, slopes = decay().gradient("u[3,1]", span=2, set={"k": K}, output=tmp_path / "slopes.nc")
    assert value == pytest.approx(2 * np.exp(-1), rel=1e-5)
    assert slopes["M.k"].dims == ("x", "y")
    assert slopes["M.k"].attrs["esmc_units"] == "(kg)/(1/s)"
    np.testing.assert_allclose(slopes["M.k"], [[0, 0], [0, 0], [-2 * value, 0]], rtol=1e-4)
    np.testing.assert_allclose(slopes["M.u"][2, 0], value / 2, rtol=1e-4)
    np.testing.assert_array_equal(xr.open_dataset(tmp_path / "slopes.nc")["M.k"].isel(t=0).T, slopes["M.k"])


def test_one_run_gives_the_gradient_of_any_weights_on_its_records():
    run = decay().linearise(wrt="k", set={"k": K}, span=2, every=0.5)
    u = run.data["M.u"]
    value, slopes = run.gradient({"u": u})
    assert value == pytest.approx(float((u * u).sum()))
    np.testing.assert_allclose(slopes["M.k"], -(u * u * u.t).sum("t"), rtol=1e-4)

    # Some of the times and of the dimensions, in any order.
    some = xr.DataArray([[1.0, 2.0], [3.0, 4.0]], dims=("y", "t"), coords={"t": [2.0, 0.5]})
    expected = -(u * some * u.t).sum("t").transpose("x", "y")
    np.testing.assert_allclose(run.gradient({"M.u": some})[1]["M.k"], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("weights", "phrase"),
    [
        ({"v": 1}, "not one of the recorded"),
        ({"u": np.ones(4)}, "has the shape"),
        ({"u": np.nan}, "not finite"),
        ({"u": xr.DataArray([1.0], dims="t", coords={"t": [0.7]})}, "not recorded"),
        ({"u": xr.DataArray([1.0], dims="z")}, "no dimension `z`"),
    ],
)
def test_weights_that_do_not_fit_are_refused(weights, phrase):
    with pytest.raises(esmc.Error, match=phrase):
        decay().linearise(span=1, points=3).gradient(weights)


def test_a_field_is_no_objective():
    with pytest.raises(esmc.Error, match="name a cell"):
        decay().gradient("u", span=1)


def test_jax_differentiates_through_a_run_under_jit_and_vmap():
    run = esmc.jax.function(decay(), ["k", "u"], times=[1, 2])

    def loss(k, start):
        return (run({"k": k, "u": start})["M.u"] ** 2).sum()

    def exact(k, start):
        return sum(((start * jax.numpy.exp(-k * t)) ** 2).sum() for t in (1, 2))

    ours, theirs = (
        jax.jit(jax.vmap(jax.grad(one, (0, 1)), (None, 0)))(K, np.array([1.0, 3.0])) for one in (loss, exact)
    )
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4)
