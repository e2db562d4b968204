//! NetCDF and Zarr output, as xarray reads it.

use super::*;

#[track_caller]
fn check_with_xarray(case: &Case, assertions: &str) {
    let python = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/venv/bin/python");
    case.write("check.py", format!("import xarray\ndata = xarray.open_dataset('out.nc')\n{assertions}"));
    case.execute(python.to_str().unwrap(), "check.py").expect(0, &[]);
}

#[test]
fn xarray_finds_dimensions_coordinates_units_and_dates() {
    let mut document = document("u[x,y]=[[1,2],[3,4],[5,6]] c=0", "height[x,y]=7", "(D u) = 1; (D c) = 2");
    document["models"]["M"]["variables"]["u"]["units"] = "K".into();
    document["index_sets"]["y"] = json!({"kind": "categorical", "members": ["land", "sea"]});
    document["domain"] = json!({"temporal": {"reference_time": "2020-03-01T00:00:00Z"}});
    document["coordinates"] = json!({
        "grid_x": {"values": [10, 20, 40], "units": "degrees_east", "standard_name": "longitude", "axis": "X"},
        "height": {"source": "M.height", "units": "m"},
    });
    let case = Case::new(&document);
    case.esmc("run case.esm --span 7200 --points 3 -o out.nc -o out.zarr").expect(0, &[]);
    check_with_xarray(
        &case,
        "u = data['M.u']
assert u.dims == ('t', 'y', 'x') and u.units == 'K', u
assert abs(u.sel(t='2020-03-01T01:00', x=40, y='land') - 3605) < 1e-9, u
assert data.x.standard_name == 'longitude' and u.height.units == 'm' and 'height' not in data['M.c'].coords
assert data.esmc_output_version == 1 and data.esmc_status == 'complete'
for consolidated in (True, False):
    xarray.testing.assert_identical(xarray.open_dataset('out.zarr', consolidated=consolidated), data)",
    );
}

#[test]
fn units_are_spelled_for_udunits_and_time_is_in_the_unit_of_the_tendencies() {
    let mut document = document("n=0 noise=0", "source=1", "(D n) = source; (D noise) = 0");
    for (name, units) in [("n", "molec/cm³"), ("source", "molec/(cm^3*h)"), ("noise", "1/s^0.5")] {
        document["models"]["M"]["variables"][name]["units"] = units.into();
    }
    document["domain"] = json!({"temporal": {"reference_time": "", "start": "2020-03-01T00:00:00Z"}});
    let case = Case::new(&document);
    case.esmc("run case.esm --span 2 --points 3 -o out.nc").expect(0, &[]);
    check_with_xarray(
        &case,
        "n, noise = data['M.n'], data['M.noise']
assert n.units == 'count cm-3' and n.esmc_units == 'molec/cm³', n
assert 'units' not in noise.attrs and noise.esmc_units == '1/s^0.5', noise
assert abs(n.sel(t='2020-03-01T02:00') - 2) < 1e-9, n",
    );
}

#[test]
fn a_failed_run_leaves_a_readable_file_that_says_so() {
    let case = Case::new(&document("c=1", "", "(D c) = (* c c)"));
    case.esmc("run case.esm --span 2 --every 0.4 -o out.nc").expect(1, &[]);
    check_with_xarray(&case, "assert list(data.t) == [0, 0.4, 0.8] and 'M.c' in data.esmc_status, data");
}
