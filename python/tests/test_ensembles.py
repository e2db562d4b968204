import numpy as np
import pandas as pd
import pytest
import xarray as xr
from documents import blow_up, decay, grid, spring

import esmc


@pytest.fixture(scope="module")
def decaying():
    return esmc.load(decay())


def test_members_lie_along_the_first_axis_with_their_values_as_coordinates(decaying):
    rates = np.linspace(0.1, 5, 40)
    many = decaying.ensemble({"k": rates, "c": 2 * rates}, times=[1, 2], vars=["c", "loss"], threads=2)
    assert many["M.c"].dims == ("member", "t") and list(many["member"]) == list(range(1, 41))
    exact = many["M.c_initial"] * np.exp(-many["M.k"] * many["t"])
    np.testing.assert_allclose(many["M.c"], exact, rtol=1e-5)
    np.testing.assert_array_equal(many["M.loss"], many["M.c"] * rates[:, None])


def test_a_dataframe_a_dataset_and_a_table_give_the_same_members(decaying, tmp_path):
    frame = pd.DataFrame({"k": [1.0, 2.0]}, index=pd.Index(["slow", "fast"], name="member"))
    frame.to_csv(tmp_path / "members.csv", sep=";", decimal=",")
    for members in (frame, frame.reset_index(), frame.to_xarray(), {"k": frame["k"]}, tmp_path / "members.csv"):
        many = decaying.ensemble(members, times=[1], set={"c": 1}, method="tsit45")
        assert many["M.c"].sel(member="fast", t=1) == pytest.approx(np.exp(-2), rel=1e-5)


def test_each_member_has_its_own_field_and_the_result_is_the_netcdf_output(tmp_path):
    rates = np.arange(24.0).reshape(4, 3, 2)
    model = esmc.load(grid())
    many = model.ensemble({"k": rates, "u": [0, 0, 0, 100]}, span=1, points=2, output=tmp_path / "out.nc")
    np.testing.assert_allclose(many["M.u"][:3, -1], rates[:3])
    np.testing.assert_allclose(many["M.u"][3, -1], rates[3] + 100)
    stored = xr.load_dataset(tmp_path / "out.nc").transpose("member", "t", "x", "y")
    xr.testing.assert_identical(many.drop_attrs(deep=False), stored.drop_attrs(deep=False))

    by_name = xr.DataArray(rates, dims=("member", "x", "y")).transpose("y", "member", "x")
    again = model.ensemble({"k": by_name}, span=1, points=2)
    np.testing.assert_allclose(again["M.u"][:, -1], rates)


def test_a_coordinate_that_differs_among_the_members_has_their_axis():
    document = grid()
    document["coordinates"]["height"] = {"source": "M.height"}
    many = esmc.load(document).ensemble({"height": [1, 2]}, span=1, points=2)
    assert many["height"].dims == ("member", "x", "y")
    np.testing.assert_array_equal(many["height"][:, 2, 1], [1, 2])


def test_a_member_that_fails_is_marked_and_the_rest_finish():
    with pytest.warns(esmc.Warning, match="2 of 3 members"):
        many = esmc.load(blow_up()).ensemble({"k": [1, -1, np.nan]}, span=2, every=0.8)
    assert "follow `M.c`" in many["status"][0].item() and "NaN" in many["status"][2].item()
    assert many["status"][1] == "complete"
    np.testing.assert_allclose(many["M.c"][:2], [[1, 5, np.nan, np.nan], [1, 1 / 1.8, 1 / 2.6, 1 / 3]], rtol=1e-4)


def test_a_member_in_a_lane_is_as_accurate_as_a_run(air):
    model = esmc.load(spring())
    exact = np.cos(2 * np.linspace(0, 100, 201))
    in_lane = model.ensemble({"k": [4]}, span=100)["M.x"][0]
    assert abs(in_lane - exact).max() < 1.5 * abs(model.run(span=100, set={"k": 4})["M.x"] - exact).max() < 1e-5

    many = air.ensemble({"sun": [1, 1e-12]}, times=[1, 3600])
    for member, sun in enumerate([1, 1e-12]):
        fine = air.run(times=[1, 3600], set={"sun": sun}, reltol=1e-10, method="bdf")
        for name in fine:
            np.testing.assert_allclose(many[name][member], fine[name], rtol=1e-5)


@pytest.mark.parametrize(
    ("members", "phrase"),
    [
        ({"k": [1, 2], "c": [1]}, "`c` is given for 1 members, and `k` for 2"),
        ({"k": 1}, "a value for each member"),
        ({"k": []}, "from 1 to"),
        ({"k": [[1, 2]]}, "is one number"),
        ({"loss": [1]}, "no parameter, forcing or state `loss`"),
        ({"k": xr.DataArray([1], dims="run")}, "needs the dimension `member`"),
        ({"k": pd.Series([1, 2], index=[0, 1]), "c": pd.Series([1, 2], index=[1, 0])}, "labelled differently"),
        ({}, "at least one"),
    ],
)
def test_wrong_members_are_named(decaying, members, phrase):
    with pytest.raises(esmc.Error, match=phrase):
        decaying.ensemble(members, span=1)


def test_records_that_cannot_fit_in_memory_are_refused():
    document = grid()
    document["index_sets"]["x"]["size"] = 10**5
    with pytest.raises(esmc.Error, match="no memory"):
        esmc.load(document).ensemble({"u": np.ones(10**5)}, span=1, points=10**4)
