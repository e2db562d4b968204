//! The standard library against the operators of format 1.x that it replaces, and against its stated contracts.

use crate::support::*;
use esmc_esm::Options;
use esmc_model::Model;
use serde_json::{Value, json};

/// A document whose rate is `rhs` at each of the numbers `queries`, which it calls `(index q i)`.
fn evaluating(version: &str, rhs: &str, queries: &str, parameters: &str) -> Value {
    let rate = format!("(D u) = (faq :output_idx [i] :ranges {{i {{from x}}}} :expr {rhs})");
    let mut component = model("u[x]=0", &format!("q[x]=[{queries}] {parameters}"), &[&rate]);
    if version.starts_with('2') {
        let import = |name| json!({"ref": format!("esm:std/{name}.esm")});
        component["operator_imports"] =
            json!(["calendar", "interp", "relational", "geometry", "vector_calculus"].map(import));
    }
    with(at_version(version, single(component)), sets(&[("x", json!(queries.split(',').count())), ("four", json!(4))]))
}

#[track_caller]
fn new(rhs: &str, queries: &str, parameters: &str) -> Vec<f64> {
    rates(&load(&evaluating("2.5.0", rhs, queries, parameters), &[]))
}

#[track_caller]
fn assert_replaces(old: &str, call: &str, queries: &str, parameters: &str) {
    assert_same_bits(
        &rates(&load(&evaluating("1.3.0", old, queries, parameters), &[])),
        &new(call, queries, parameters),
    );
}

#[test]
fn the_calendar_agrees_with_datetime_and_is_nan_beyond_its_domain() {
    for field in ["year", "month", "day", "hour", "minute", "second", "day_of_year", "julian_day", "is_leap_year"] {
        let old = format!("(fn (index q i) :name datetime.{field})");
        let call = format!("({field} (index q i))");
        assert_replaces(&old, &call, "0,-0.5,951825661.25,-1e11,4102444799", "");
        assert_same_bits(&new(&call, "4503599627370496,-1e300", ""), &[f64::NAN; 2]);
    }
    assert_eq!(new("(seconds_since_midnight (index q i))", "-0.5,951825661.25", ""), [86399.0, 43261.0]);
    assert_eq!(new("(year (index q i))", "4503599627370495", ""), [142_715_360.0]);
}

const AXIS: &str = "(const :value [0 0.3 1 4])";
const TABLE: &str = "(const :value [1.1 -2 7 0.7])";
const QUERIES: &str = "-1,0,0.1,0.3,2.2,4,9";

#[test]
fn interpolation_agrees_with_interp() {
    assert_replaces(
        &format!("(fn (index q i) {AXIS} :name interp.searchsorted)"),
        &format!("(searchsorted (index q i) {AXIS} 4)"),
        QUERIES,
        "",
    );
    let linear = format!("(fn {TABLE} {AXIS} (index q i) :name interp.linear)");
    assert_replaces(&linear, &format!("(linear {TABLE} {AXIS} (index q i) 4)"), QUERIES, "");
    assert_replaces(
        &linear,
        "(linear values knots (index q i) 4)",
        QUERIES,
        "values[four]=[1.1,-2,7,0.7] knots[four]=[0,0.3,1,4]",
    );
    let operands =
        format!("(const :value [[1 2 3 4] [0.5 9 -3 0]]) (const :value [0 3]) {AXIS} (index q i) (- 3 (index q i))");
    assert_replaces(
        &format!("(fn {operands} :name interp.bilinear)"),
        &format!("(bilinear {operands} 2 4)"),
        QUERIES,
        "",
    );
    assert_eq!(new(&format!("(linear {TABLE} {AXIS} (index q i) 3)"), "9", ""), [7.0]);
}

#[test]
fn an_interpolation_is_the_same_model_in_both_generations() {
    let flat = |version, rhs: String| load(&evaluating(version, &rhs, QUERIES, ""), &[]);
    let old = flat("1.3.0", format!("(fn {TABLE} {AXIS} (index q i) :name interp.linear)"));
    let new = flat("2.5.0", format!("(linear {TABLE} {AXIS} (index q i) 4)"));
    assert_eq!(equations(&old), equations(&new));
    assert_eq!(old.exprs.len(), new.exprs.len());
}

#[test]
fn witnesses_take_the_first_extreme_or_the_first_nan() {
    let data = "g[four]=[3,1,1,5]";
    for name in ["argmin", "argmax"] {
        let distance = |k: &str| format!("(abs (- (index g {k}) (index q i)))");
        let old = format!("({name} :arg k :ranges {{k [1 4]}} :expr {})", distance("k"));
        assert_replaces(&old, &format!("({name} {} 4)", distance(&format!("k_{name}_1"))), "0,2,3,9", data);
    }
    assert_eq!(new("(argmax (sqrt (- (index g k_argmax_1) (index q i))) 4)", "0,2,4", data), [4.0, 2.0, 1.0]);
    assert_eq!(
        new("(argmin_where (index g k_argmin_where_1) (> (index g k_argmin_where_1) (index q i)) 4)", "0,1,5", data),
        [2.0, 1.0, 5.0]
    );
    assert_eq!(new("(argmin k_argmin_1 0)", "0", ""), [f64::INFINITY]);
}

#[test]
fn keys_order_pairs_and_ranks_count_members() {
    assert_same_bits(&new("(pair_key (index q i) 7 1 5 3 10)", "1,3,4,1.5", ""), &[2.0, 22.0, f64::NAN, f64::NAN]);
    assert_same_bits(&new("(edge_key (sqrt (index q i)) 2 1 4)", "1,9,-1", ""), &[1.0, 6.0, f64::NAN]);
    assert_eq!(new("(rank_of (index q i) g 3)", "2,5,99", "g[four]=[2,4,6,8]"), [1.0, 3.0, 4.0]);
    assert_eq!(new("(rank_of_set (index q i) g four)", "2,5,99", "g[four]=[2,4,6,8]"), [1.0, 3.0, 5.0]);
}

#[test]
fn overlap_areas_agree_with_polygon_intersection_area() {
    let rings = "(const :value [[[0 0] [30 0] [30 20] [0 20]] [[10 5] [50 5] [50 45] [10 45]]])";
    let old =
        |manifold| format!("(polygon_intersection_area (index {rings} 1) (index {rings} i) :manifold {manifold})");
    assert_replaces(&old("planar"), &format!("(overlap_area_planar {rings} 1 4 {rings} i 4)"), "0,0", "");
    let vectors =
        format!("(faq :output_idx [c v d] :ranges {{c [1 2] v [1 4] d [1 3]}} :expr (lonlat_to_unit {rings} c v d))");
    let areas = new(&format!("(overlap_area_spherical {vectors} 1 4 {vectors} i 4)"), "0,0", "");
    for (new, old) in areas.iter().zip(rates(&load(&evaluating("1.3.0", &old("spherical"), "0,0", ""), &[]))) {
        assert!(old > 0.05 && (new - old).abs() < 1e-14, "{new} and {old}");
    }
}

/// The zenith angle in degrees.
fn zenith(time: f64, latitude: f64, longitude: f64) -> f64 {
    let site =
        model("u=0", &format!("t_utc={time} lat={latitude} lon={longitude}"), &["(D u) = Sun.solar_zenith_angle"]);
    let feed = |name| json!({"type": "variable_map", "from": format!("M.{name}"), "to": format!("Sun.{name}"), "transform": "param_to_var"});
    let contents = json!({"models": {"M": site, "Sun": {"ref": "esm:std/solar.esm"}}, "coupling": (["t_utc", "lat", "lon"].map(feed))});
    rates(&load(&document("2.5.0", contents), &[]))[0].to_degrees()
}

#[test]
fn the_sun_stands_over_the_tropic_at_the_june_solstice() {
    const NOON: f64 = 1_624_276_800.0;
    assert!(zenith(NOON, 23.44, 0.45) < 0.2);
    assert!((zenith(NOON, 90.0, 0.0) - 66.56).abs() < 0.05);
    assert!((zenith(NOON - 6.0 * 3600.0, 0.0, 90.45) - 23.44).abs() < 0.05);
}

#[test]
fn the_sun_moves_within_a_second() {
    // On the equator at an equinox, it climbs a degree in four minutes.
    const MORNING: f64 = 1_616_229_030.0;
    let climb = zenith(MORNING, 0.0, 0.0) - zenith(MORNING + 0.25, 0.0, 0.0);
    assert!((climb / (0.25 / 240.0) - 1.0).abs() < 1e-3, "{climb}");
}

#[test]
fn another_folder_can_stand_in_for_the_library() {
    let folder = tempfile::tempdir().unwrap();
    let library = document("2.4.0", json!({"operators": x("{year {params [t] body 1066}}")}));
    std::fs::write(folder.path().join("calendar.esm"), library.to_string()).unwrap();
    let root = at_version(
        "2.4.0",
        single(with(model("y", "", &["y = (year 0)"]), json!({"operator_imports": [{"ref": "esm:std/calendar.esm"}]}))),
    );
    let model: Model = load_with(&root, &[], &Options { std_dir: Some(folder.path().into()), ..Options::default() });
    assert_eq!(equations(&model), ["M.y = 1066"]);
}

#[test]
fn the_sun_and_the_calendar_leave_no_unit_to_a_bare_number() {
    let sun = document("2.5.0", json!({"models": {"Sun": {"ref": "esm:std/solar.esm"}}}));
    let options = esmc_esm::Options { literal_warnings: true, ..Default::default() };
    assert_eq!(warnings(&load_with(&sun, &[], &options)), [""; 0]);
}
