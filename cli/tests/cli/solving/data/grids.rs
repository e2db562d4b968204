//! Records of fields, from NetCDF, Zarr and GeoTIFF.

use super::*;

#[test]
fn every_way_to_store_the_records_gives_the_same_field_at_each_time() {
    let case = Case::with_files(&gathering(hourly("absent.nc")));
    let netcdf = "plain classic wide chunked packed unsigned time_last backwards undated days all_leap bounded";
    for file in netcdf.split(' ').map(|name| format!("{name}.nc")).chain(["two.zarr".into(), "three.zarr".into()]) {
        let rows = case.rows(&format!("--data S=in/{file} --times 3599,3600,18000 --vars E,c --backend interp"));
        for (row, number) in rows.iter().zip([0, 1, 5]) {
            assert_near(&row[1..7], &record(number), 1e-12);
        }
        assert_near(&rows[2][7..], &gathered(5), 1e-12);
    }
}

#[test]
fn every_method_gets_each_record_and_auto_keeps_it_when_it_turns_implicit() {
    let case = Case::with_files(&fed(
        document("c[y,x]=0", "E[y,x]", "(D c) = (- E c)"),
        hourly("in/plain.nc"),
        &[("E", named("E"))],
    ));
    let done = case.esmc("run case.esm --span 1800,9000 --times 3500,9000").expect(0, &["explicit", "implicit"]);
    assert_near(&rows(&done.out)[0][1..], &record(0), 1e-5);
    assert_near(&rows(&done.out)[1][1..], &record(2), 1e-5);
    for method in ["bdf", "rosenbrock"] {
        let expected: Vec<f64> = record(1).iter().map(|cell| cell - 100.0 * (-1.0_f64).exp()).collect();
        assert_near(&case.last(&format!("--times 3601 --method {method}")), &expected, 1e-4);
    }
}

#[test]
fn files_are_named_by_date_and_variable_and_mirrors_are_tried_in_turn() {
    let daily = json!({
        "source": {"mirrors": ["in/{var}_{date:%m%d}.nc"]},
        "temporal": {"start": "2020-02-28", "file_period": "P1D"},
    });
    let case = Case::with_files(&gathering(with(hourly("absent/{date:%j}.nc"), daily)));
    assert_near(&case.last("--times 21600"), &gathered(6), 1e-12);
    case.refuses("--times 21601", &["[data_record]", "E_0229.nc", "2020-02-29T03:00:00Z"]);
    case.refuses("--span=-86400,0", &["[data_record]", "has data from 2020-02-28T00:00:00Z"]);
    case.refuses("--times 21600 --data S=in/E_0228.nc", &["E_0228.nc` has no record for 2020-02-29T00:00:00Z"]);
    case.refuses("--span 1 -o in/E_0228.nc", &["it is an input"]);
}

#[test]
fn both_generations_get_pairs_and_the_last_record_comes_twice() {
    let blend = "(D c) = (+ (index E 1 2 3) (* (- (/ t 3600) (floor (/ t 3600))) (- (index E 2 2 3) (index E 1 2 3))))";
    let pairs =
        with(document("c=0", "E[pair,y,x]", blend), json!({"index_sets": {"pair": {"kind": "interval", "size": 2}}}));
    let pairs = fed(pairs, hourly("in/plain.nc"), &[("E", named("E"))]);
    let old = json!({"esm": "1.3.0", "data_sources": {"S": {"temporal": {"records_per_sample": 2}}}});
    let new = json!({"index_sets": {"pair": {"records": true}}});
    for generation in [old, new.clone()] {
        let case = Case::with_files(&with(pairs.clone(), generation));
        let done = case.esmc("run case.esm --times 18000,21600").expect(0, &["its last record comes twice"]);
        assert_near(&rows(&done.out).concat(), &[18000.0, 18000.0 * 262.0, 21600.0, 3600.0 * 1822.0], 1e-9);
    }

    // Where the source says that it goes on, a pair is not made up.
    let later = json!({"data_sources": {"S": {"temporal": {"end": "2020-03-01T00:00:00Z"}}}});
    Case::with_files(&with(with(pairs, new), later)).refuses("--times 21600", &["no record for 2020-02-29T03"]);
}

#[test]
fn a_model_that_counts_hours_gets_a_record_for_each_unit_of_its_time() {
    let units = json!({"models": {"M": {"variables": {"c": {"units": "kg"}, "E": {"units": "kg/h"}}}}});
    let case = Case::with_files(&with(gathering(hourly("in/plain.nc")), units));
    assert_near(&case.last("--times 2.5")[..1], &[200.0], 1e-12);
}

#[test]
fn a_selection_is_taken_and_then_converted() {
    let select = json!({"axes": [{"fixed": 1}, "all", {"range": {"start": 1, "stop": "N", "step": 2}}]});
    let from = json!({"file_variable": "E", "select": select, "unit_conversion": expr("(* (+ E 1) 2)")});
    let document = fed(document("c=0", "E[y,x]", "(D c) = 0"), hourly("in/levels.nc"), &[("E", from)]);
    let case = Case::with_files(&with(document, json!({"metaparameters": {"N": {"type": "integer", "default": 6}}})));
    let expected: Vec<f64> = record(1).iter().map(|cell| 2.0 * (cell + 1.0)).collect();
    assert_eq!(case.last("--times 4000 --vars E"), expected);
    case.refuses("--times 1 --vars E -D N=8", &["[data_shape]", "index 7 along `x`, which has 6"]);
}

#[test]
fn bad_data_are_refused_before_the_run_with_the_file_and_what_was_expected() {
    let case = Case::with_files(&gathering(hourly("in/absent.nc")));
    case.refuses("--times 1", &["[data_missing]", "in/absent.nc", "--no-data", "--data S=PATH"]);
    assert_eq!(case.last("--times 2 --no-data")[0].round(), 2.0);
    assert_eq!(case.last("--times 2 --set E=4")[0].round(), 8.0);
    for (file, phrases) in [
        ("gap.nc", &["no record for 2020-02-28T23:00:00Z"][..]),
        ("noleap.nc", &["no record for 2020-02-29T00:00:00Z", "`noleap`"]),
        ("centred.nc", &["one is for 2020-02-28T21:30:00Z", "records_per_file"]),
        ("static.nc", &["gives (x: 3, y: 2), and `M.E` has (y: 2, x: 3)", "in the file's order"]),
        ("levels.nc", &["gives (z: 2, y: 2, x: 6)", "`select`"]),
        ("cut.nc", &["cut short"]),
        ("tiles.tif", &["has no variable `E`", "`Band1`"]),
        ("areas.dbf", &["does not tell its format"]),
    ] {
        case.refuses(&format!("--times 14400 --data S=in/{file}"), &[&[file], phrases].concat());
    }
    case.refuses("--times 1 --data s=in/plain.nc", &["no data source `s`"]);

    let counted = with(hourly("in/centred.nc"), json!({"temporal": {"records_per_file": 6}}));
    let case = Case::with_files(&gathering(counted));
    assert_near(&case.last("--times 21600"), &gathered(6), 1e-12);
    case.refuses("--times 21601", &["centred.nc` has no record for 2020-02-29T03:00:00Z"]);

    let square = with(gathering(hourly("in/square.nc")), json!({"index_sets": {"x": {"size": 2}}}));
    Case::with_files(&square).refuses("--times 1", &["gives (longitude: 2, latitude: 2)"]);
}

#[test]
fn the_missing_value_that_reaches_a_state_is_named_and_a_harmless_one_is_not() {
    let model = document("c=0", "E[y,x]", "(D c) = (index E 2 3)");
    let case = Case::with_files(&fed(model, hourly("in/holes.nc"), &[("E", named("E"))]));
    assert_near(&case.last("--times 7200"), &gathered(2)[5..], 1e-12);
    for file in ["holes.nc", "holes.zarr"] {
        let cause = format!("{file}` has no value in record 2 (2020-02-28T23:00:00Z) at y 1, x 2");
        let done = case.esmc(&format!("run case.esm --times 9000 --data S=in/{file}"));
        assert!(!done.expect(1, &["t = 7200.0", &cause, "`M.E[2,3]`"]).err.contains("perhaps"));
    }
}

#[test]
fn tests_evaluations_and_checks_read_the_files_that_are_there_and_say_when_they_do_not() {
    let assertion = json!({"variable": "c", "time": 7200, "expected": 3600 * 124, "reduce": "max"});
    let test = json!({"id": "fed", "time_span": {"start": 0, "end": 7200}, "assertions": [assertion]});
    let tested = |path: &str| with(gathering(hourly(path)), json!({"models": {"M": {"tests": [test]}}}));
    let case = Case::with_files(&tested("in/plain.nc"));
    case.write("lacking.esm", tested("absent.nc").to_string());
    let stands = "note: the default stands for `M.E`, since there is no file";
    assert_eq!(case.esmc("test case.esm").expect(0, &[]).err, "");
    case.esmc("test lacking.esm").expect(1, &[stands, "actual   7200"]);

    case.write("points.json", r#"[{"t": 7200}, {"t": -1}, {"t": 0}]"#);
    let done = case.esmc("eval case.esm --at points.json --json").expect(0, &["the default stands"]);
    let places =
        ["200.0,210.0", "1.0,1.0,1.0", "[0.0,10.0"].map(|cells| done.out.replace(' ', "").find(cells).unwrap());
    assert!(places.is_sorted(), "{}", done.out);

    case.esmc("check lacking.esm").expect(0, &[stands]);
    case.esmc("eval case.esm --data S=mistyped.nc").expect(1, &["[data_missing]"]);
    case.esmc("check case.esm --data S=in/levels.nc").expect(1, &["[data_shape]"]);
}

#[test]
fn a_gate_reads_only_its_rows_of_a_matrix_that_would_not_fit() {
    let over = |index: &str, set: &str| json!({index: {"from": set}});
    let members = json!({
        "op": "faq", "id": "used", "args": [], "output_idx": ["k"], "ranges": over("k", "x"), "distinct": true,
        "semiring": "bool_and_or", "expr": expr("(> (index cell k) 0)"), "key": expr("(index cell k)"),
    });
    let sum = json!({
        "op": "faq", "args": [], "output_idx": [], "ranges": with(over("s", "sources"), over("r", "receptors")),
        "expr": expr("(* (index SR s r) r)"),
    });
    let gate = json!({"axes": [{"fixed": 1}, {"gated_by": "sources"}, "all"]});
    let model = document("c=0 used", "SR[sources,receptors] cell[x]", "(D c) = 0; used = 0");
    let mut model = fed(model, source("in/matrix.zarr"), &[("SR", json!({"file_variable": "SR", "select": gate}))]);
    model["index_sets"]["sources"] = json!({"kind": "derived", "from_faq": "used"});
    model["index_sets"]["receptors"] = json!({"kind": "interval", "size": 52411});
    model["data_sources"]["Cells"] = source("cells.csv");
    let own = &mut model["models"]["M"];
    own["variables"]["cell"]["update"] = json!({"kind": "data", "source": "Cells", "from": named("cell")});
    own["variables"]["used"] = json!({"type": "unknown", "shape": ["sources"]});
    own["equations"][0]["rhs"] = sum;
    own["equations"][1]["rhs"] = members;

    let case = Case::with_files(&model);
    case.write("cells.csv", "name,cell\na,52411\nb,\nc,7\n");
    case.esmc("eval case.esm --json").expect(0, &[&format!("[{:?}]", 6.0 + 52410.0 + 2.0 * 52411.0)]);
    case.write("cells.csv", "cell\n52412\n1\n1\n");
    case.refuses("--times 1", &["index 52411", "which has 52411"]);
}

#[test]
fn a_raster_gives_its_bands_its_centres_and_no_value_for_no_data() {
    let window = json!([{"range": {"start": 15, "stop": 18, "step": 2}}, {"range": {"start": 31, "stop": 34}}]);
    let from = |variable: &str, axes: &Value| json!({"file_variable": variable, "select": {"axes": axes}});
    let model = document("c=0", "one[y,x] two[y,x] lat[y] lon[x]", "(D c) = 0");
    let bindings = [
        ("one", from("Band1", &window)),
        ("two", from("Band2", &window)),
        ("lat", from("lat", &json!([window[0]]))),
        ("lon", from("lon", &json!([window[1]]))),
    ];
    let case = Case::with_files(&fed(model, source("in/tiles.tif"), &bindings));
    let cells = [1531.0, 1731.0, 1532.0, 1732.0, 1533.0];
    let found = case.last("--times 0 --vars lat,lon,one");
    assert_eq!(found[..10], [&[42.25, 41.25, 73.0, 75.0, 77.0], &cells[..]].concat());
    assert!(found[10].is_nan());
    for file in ["planes.tif", "pixels.tif"] {
        assert_eq!(case.last(&format!("--times 0 --vars two --data S=in/{file}"))[..5], cells);
    }
    case.refuses("--times 0 --vars one --data S=in/inverted.tif", &["marked as colours"]);
}

#[test]
fn data_have_a_factor_on_each_cell_and_the_gradient_is_by_that() {
    let case = Case::with_files(&gathering(hourly("in/plain.nc")));
    let factors = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let scaled: Vec<f64> = gathered(3).iter().zip(factors).map(|(sum, factor)| factor * sum).collect();
    let flags = "--times 10800 --set scale(E)=1,2,3,4,5,6";
    assert_near(&case.last(flags), &scaled, 1e-12);
    case.refuses(&format!("{flags} --no-data"), &["`scale(M.E)` is a factor on data"]);

    for split in ["", "--split M --split-step 1000"] {
        let found = case.gradient("c[2,2]", &format!("{flags} {split}"));
        let slopes = crate::solving::gradients::numbers(&found["gradient"]["M.E"]);
        assert_near(&slopes, &[0.0, 0.0, 0.0, gathered(3)[3], 0.0, 0.0], 1e-9);
    }
}
