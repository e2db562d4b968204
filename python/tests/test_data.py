import pickle

import numpy as np
import pytest
import xarray as xr
from documents import decay, document, op

import esmc


def fed():
    """`c` gathers `flux`, which has a record for each hour."""
    update = {"kind": "data", "source": "Met", "from": {"file_variable": "F"}}
    temporal = {"start": "2020-03-01T00:00:00Z", "frequency": "PT1H", "time_variable": "time"}
    return document(
        {"c": op("*", "k", "flux")},
        {"c": {"shape": ["x"], "default": 0}},
        {"flux": {"shape": ["x"], "default": 0, "update": update}, "k": 1},
        index_sets={"x": {"kind": "interval", "size": 2}},
        domain={"temporal": {"reference_time": "2020-03-01T00:00:00Z"}},
        data_sources={"Met": {"kind": "grid", "source": {"url_template": "absent.nc"}, "temporal": temporal}},
    )


def weather():
    hours = np.datetime64("2020-03-01T00", "ns") + np.arange(3) * np.timedelta64(1, "h")
    return xr.Dataset({"F": (("time", "x"), [[1.0, 2], [3, 4], [5, 6]])}, {"time": hours})


def test_a_dataset_stands_for_a_source_as_its_file_does(tmp_path):
    weather().to_netcdf(tmp_path / "met.nc")
    raw = xr.load_dataset(tmp_path / "met.nc", decode_cf=False)
    model = esmc.load(fed())
    for source in (weather(), tmp_path / "met.nc", raw, weather().convert_calendar("noleap")):
        np.testing.assert_allclose(model.run(times=7200, data={"Met": source})["M.c"][0], [4 * 3600, 6 * 3600])
    with pytest.raises(esmc.Error, match="it is an input"):
        model.run(times=7200, data={"Met": tmp_path / "met.nc"}, output=tmp_path / "met.nc")


def test_every_member_reads_the_data_that_a_pickled_model_carries():
    model = pickle.loads(pickle.dumps(esmc.load(fed(), data={"Met": weather()})))
    many = model.ensemble({"k": [1, 2]}, times=7200, threads=2)
    np.testing.assert_allclose(many["M.c"][:, 0], np.array([[4, 6], [8, 12]]) * 3600)


def test_a_default_never_stands_in_for_data_unasked():
    model = esmc.load(fed())
    with pytest.raises(esmc.Error, match="absent.nc"):
        model.run(span=1)
    with pytest.raises(esmc.Error, match="comes from a data source"):
        model.instance()
    np.testing.assert_array_equal(model.instance({"flux": [1, 2]}).rhs(0, [0, 0]), [1, 2])


def test_a_run_goes_on_from_the_file_as_it_is_now(tmp_path):
    model = esmc.load(decay())
    for start in (2, 4):
        model.run(span=1, set={"c": start}, output=tmp_path / "first.nc")
        data = model.run(span=2, restart=tmp_path / "first.nc")
        assert data["t"][0] == 1 and data["M.c"][-1].item() == pytest.approx(start / np.e, rel=1e-5)


def test_a_factor_on_data_is_matched_by_dimension_name():
    model = esmc.load(fed(), data={"Met": weather()})
    run = model.run(span=3600, points=2, set={"scale(flux)": xr.DataArray([[10.0, 100]], dims=("one", "x"))})
    np.testing.assert_allclose(run["M.c"][-1], [36000, 720000])
    with pytest.raises(esmc.Error, match=r"`scale\(M.flux\)` has no dimension `y`"):
        model.run(span=3600, set={"scale(flux)": xr.DataArray([10.0, 100], dims="y")})
