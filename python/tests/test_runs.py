import os
import re
import signal
import subprocess
import sys
import threading
import types

import numpy as np
import pytest
import xarray as xr
from conftest import EXAMPLES
from documents import blow_up, decay, grid, spring

import esmc

RATES = np.arange(6.0).reshape(3, 2)


@pytest.fixture(scope="module")
def gridded():
    return esmc.load(grid())


def test_a_run_is_a_dataset_along_the_time():
    same = {"vars": ["c", "loss"], "reltol": 1e-9}
    data = esmc.load(decay()).run(span=(1, 3), every=0.5, set={"k": 2, "M.c": 3}, **same)
    assert list(data) == ["M.c", "M.loss"] and list(data["t"]) == [1, 1.5, 2, 2.5, 3]
    assert data.identical(esmc.load(decay()).run(span=[1, 3], times=data["t"], set={"k": 2, "c": 3}, **same))
    np.testing.assert_allclose(data["M.loss"], 6 * np.exp(-2 * (data["t"] - 1)), rtol=1e-7)


def test_the_result_is_the_netcdf_output_with_the_axes_in_the_documents_order(gridded, tmp_path):
    data = gridded.run(span=7200, points=3, set={"k": RATES}, output=tmp_path / "out.nc", plot=tmp_path / "out.svg")
    assert data["M.u"].dims == ("t", "x", "y") and data["M.u"].units == "K"
    assert data["M.u"].sel(t="2020-03-01T01:00", x=40, y="land") == pytest.approx(4 * 3600)
    stored = xr.load_dataset(tmp_path / "out.nc")
    stored.attrs["source"] = stored.attrs["source"].strip()
    xr.testing.assert_identical(data, stored.transpose("t", "x", "y"))
    assert "<svg" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (np.float32(2), np.full((3, 2), 2)),
        (RATES.tolist(), RATES),
        (np.asfortranarray(RATES).astype(">i4"), RATES),
        (xr.DataArray(RATES.T, dims=("y", "x")), RATES),
        (xr.DataArray(RATES[None], dims=("time", "x", "y"), attrs={"units": "K s-1"}), RATES),
        (xr.DataArray([1, 2], dims="y"), [[1, 2]] * 3),
        (xr.DataArray(RATES, coords={"x": [40, 10, 20], "y": ["sea", "land"]}), RATES[[1, 2, 0], ::-1]),
    ],
)
def test_an_input_is_matched_by_position_or_by_name(gridded, given, expected):
    np.testing.assert_array_equal(gridded.run(times=0, vars="k", set={"k": given})["M.k"][0], expected)


def test_a_result_starts_another_run(gridded):
    first = gridded.run(span=1, set={"k": RATES})
    np.testing.assert_allclose(gridded.run(span=1, set=first.isel(t=-1))["M.u"][-1], RATES)


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"set": {"k": RATES.T}}, r"has the shape \(3, 2\) along \('x', 'y'\)"),
        ({"set": {"k": RATES.ravel()}}, "is given the shape"),
        ({"set": {"k": xr.DataArray(RATES, dims=("x", "z"))}}, "no dimension `z`"),
        ({"set": {"k": xr.DataArray(RATES, dims=("y", "x"))}}, "2 cells along `y`, not 3"),
        ({"set": {"k": xr.DataArray([1, 2], coords={"y": ["land", "ice"]})}}, "nothing for `sea`"),
        ({"set": {"u": xr.DataArray(1, attrs={"units": "degC"})}}, "is in `degC`"),
        ({"set": {"k": "1"}}, "real numbers"),
        ({"set": {"k": 1j}}, "real numbers"),
        ({"set": {"k": None}}, "real numbers"),
        ({"set": {"hieght": 1}}, "did you mean `height`"),
        ({"set": [1]}, "must be a dict"),
        ({"vars": ["w"]}, "no variable `w`"),
        ({"every": 1, "points": 3}, "only one of"),
        ({"points": -1}, "`points` must be"),
        ({"every": np.timedelta64(1, "ns")}, "no dates or durations"),
        ({"threads": 0}, "thread"),
        ({"method": "euler"}, "one of 'auto'"),
        ({"rtol": 1e-3}, "no keyword `rtol`"),
        ({"output": "out.txt"}, "must end in"),
    ],
)
def test_a_wrong_argument_of_a_run_is_named(gridded, keywords, phrase):
    with pytest.raises(esmc.Error, match=phrase):
        gridded.run(span=1, **keywords)


def test_a_run_that_stops_early_raises_with_its_records():
    with pytest.raises(esmc.Error, match="follow `M.c`") as caught:
        esmc.load(blow_up()).run(span=2, every=0.4)
    assert caught.value.code == "integration" and "stopped at" in caught.value.data.esmc_status
    np.testing.assert_allclose(caught.value.data["M.c"], [1, 1 / 0.6, 5], rtol=1e-4)


def interrupting(progress_seen):
    """Sends Ctrl-C from another thread, which takes the GIL, once the work has reported some progress."""

    def interrupt():
        progress_seen.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    return lambda phase, done: done is not None and progress_seen.set()


def test_ctrl_c_stops_a_run_that_would_take_days_and_closes_its_output(tmp_path):
    # A shell's background job starts with this signal ignored, and Python then installs no handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    model = esmc.load(spring())
    with pytest.raises(KeyboardInterrupt):
        model.run(span=1e12, method="tsit45", output=tmp_path / "out.nc", progress=interrupting(threading.Event()))
    assert "interrupted" in xr.load_dataset(tmp_path / "out.nc").esmc_status
    with pytest.raises(KeyboardInterrupt):
        model.ensemble({"k": [1, 2]}, span=1e12, method="tsit45", progress=interrupting(threading.Event()))
    assert model.run(span=np.pi)["M.x"][-1] == pytest.approx(-1, rel=1e-5)


def test_a_notebook_gets_a_bar_that_goes_when_the_work_ends(monkeypatch):
    shown = []

    def display(bundle, **_):
        shown.append(bundle["text/html"])
        if sum("value=" in html for html in shown) == 2 and shown[-1]:
            raise KeyboardInterrupt
        return types.SimpleNamespace(update=display)

    model = esmc.load(spring())
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    with pytest.raises(KeyboardInterrupt):
        model.run(span=1e12, method="tsit45")
    assert "<progress value=" in shown[-2] and "integrating" in shown[-2] and shown[-1] == ""


def test_reactions_are_recorded_scaled_and_budgeted(air, tmp_path):
    data = air.run(span=60, vars=["O3", "rate(ozone)"], budget="O3", budget_output=tmp_path / "budget.csv")
    budget = data["budget(Air.O3)"].to_series()
    assert budget["ozone"] == pytest.approx(data["Air.rate(ozone)"].integrate("t").item(), rel=1e-2)
    assert budget.sum() == pytest.approx((data["Air.O3"][-1] - data["Air.O3"][0]).item(), rel=1e-9)
    assert "titration" in (tmp_path / "budget.csv").read_text()

    many = air.ensemble({"scale(photolysis)": [0.5]}, times=60, vars="O3")
    assert many["Air.O3"].item() == pytest.approx(air.run(times=60, set={"j": 0.004})["Air.O3"].item(), rel=1e-5)
    with pytest.raises(esmc.Error, match="no budgets"):
        air.ensemble({"T": [280]}, span=60, budget="O3")


def test_a_run_is_split_or_takes_some_components_alone():
    river = esmc.load(EXAMPLES / "c" / "river.esm", D={"N": 4})
    whole = river.run(times=400)["River.c"]
    split = river.run(times=400, split=["River", ["Decay"]], split_step=100)["River.c"]
    assert 1e-9 < abs(split - whole).max() < 1e-3
    np.testing.assert_allclose(river.run(times=2e4, only="Decay", set={"c": 1})["River.c"], np.exp(-1), rtol=1e-5)


def test_every_flag_of_the_command_is_a_keyword():
    command = [os.environ.get("ESMC", "esmc"), "run", "--help"]
    usage = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    flags = {flag.replace("-", "_") for flag in re.findall(r"^ +(?:-\w, )?--?([\w-]+)", usage, re.MULTILINE)}
    assert flags - {"help", "ensemble", "set"} == set(esmc._keywords.Run.__annotations__)
    # The compiled side knows each, or it would refuse it.
    esmc.load(decay()).run(**dict.fromkeys(esmc._keywords.Run.__annotations__) | {"span": 1})
