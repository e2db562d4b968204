//! Components that come from other files.

use crate::support::*;
use esmc_esm::Options;
use esmc_model::Precision;
use serde_json::{Value, json};

/// A column of `N` layers.
fn column() -> (&'static str, Value) {
    let rate = "(D T) = (faq :output_idx [k] :ranges {k {from lev}} :expr (* k N (enum soil clay)))";
    let contents = json!({"metaparameters": {"N": {"type": "integer", "default": 1}}, "enums": {"soil": {"clay": 10}}});
    ("sub dir/column.esm", with(with(single(model("T[lev]=0", "", &[rate])), contents), sets(&[("lev", json!("N"))])))
}

fn mounting(subsystems: Value) -> Value {
    single(with(model("", "", &[]), json!({"subsystems": subsystems})))
}

#[test]
fn one_file_is_mounted_twice_at_two_sizes() {
    let edges = |rename: Value| {
        mounting(
            json!({"Air": {"ref": column().0}, "Soil": {"ref": column().0, "bindings": {"N": 2}, "index_set_rename": rename}}),
        )
    };
    let model = load(&with(edges(json!({"lev": "depth"})), json!({"enums": {"soil": {"clay": 0}}})), &[column()]);
    assert_eq!(shape(&model, "M.Air.T"), ["lev"]);
    assert_eq!(shape(&model, "M.Soil.T"), ["depth"]);
    assert_eq!(rates(&model), [10.0, 20.0, 40.0]);
    assert_eq!(model.files.len(), 2);
    assert_eq!(refusal(&edges(json!({})), &[column()]), ["subsystem_index_set_conflict"]);
    assert_eq!(refusal(&edges(json!({"level": "depth"})), &[column()]), ["subsystem_index_set_rename_unknown_name"]);
}

#[test]
fn the_caller_binds_a_metaparameter_through_mounts_and_a_default_does_not() {
    let middle = ("sub dir/middle.esm", single(json!({"ref": "column.esm"})));
    let root =
        with(single(json!({"ref": middle.0})), json!({"metaparameters": {"N": {"type": "integer", "default": 9}}}));
    let files = [column(), middle];
    assert_eq!(rates(&load(&root, &files)), [10.0]);
    assert_eq!(
        rates(&load_with(&root, &files, &Options { metaparameters: vec![("N".into(), 2)], ..Options::default() })),
        [20.0, 40.0]
    );
}

#[test]
fn a_reaction_system_is_mounted_by_its_name() {
    let systems = json!({"Fast": reactions("A=1", "", &["A -> : 9"]), "Slow": reactions("A=1", "", &["A -> : 2"])});
    let file = [("two.esm", document("1.0.0", json!({"reaction_systems": systems})))];
    let root = |edge| document("1.3.0", json!({"reaction_systems": {"Chem": x(edge)}}));
    assert_eq!(equations(&load(&root("{ref two.esm reaction_system Slow}"), &file)), ["D(Chem.A) = -(2 * Chem.A)"]);
    assert_eq!(refusal(&root("{ref two.esm}"), &file), ["ambiguous_subsystem_ref"]);
}

#[test]
fn a_path_may_use_the_environment() {
    let solar = single(json!({"ref": "${CARGO_MANIFEST_DIR}/std/solar.esm"}));
    assert!(load(&solar, &[]).variable_named("M.cos_zenith").is_some());
    assert_eq!(refusal(&single(json!({"ref": "${ESMC_NOT_SET}/a.esm"})), &[]), ["unresolved_subsystem_ref"]);
}

#[test]
fn a_mounted_file_keeps_its_precision_and_its_version_and_loses_its_tests() {
    let test = json!({"id": "a", "time_span": {"start": 0, "end": 0}, "assertions": [{"variable": "k", "time": 0, "expected": 1}]});
    let leaf = with(
        single(with(model("", "k=1", &[]), json!({"tests": [test]}))),
        json!({"domain": {"element_type": "Float32"}}),
    );
    let root = single(json!({"ref": "leaf.esm"}));
    let model = load(&root, &[("leaf.esm", leaf.clone())]);
    assert_eq!(model.precision, Precision::Float64);
    assert_eq!(model.variables.as_slice()[0].precision, Some(Precision::Float32));
    assert!(model.tests.is_empty());
    let old = with(at_version("1.0.0", leaf), json!({"solver": {"reltol": 1e-3}}));
    assert_eq!(refusal(&root, &[("leaf.esm", old)]), ["solver_version_too_old"]);
}

#[test]
fn an_error_in_a_mounted_file_shows_the_chain_of_mounts() {
    let files = [("a.esm", mounting(json!({"B": {"ref": "b.esm"}}))), ("b.esm", single(model("y", "", &["y = z"])))];
    let report = try_load(&single(json!({"ref": "a.esm"})), &files, &Options::default()).unwrap_err().to_string();
    let places =
        ["`M.B` has no variable `z`", "b.esm:", "a.esm:", "root.esm:"].map(|text| report.find(text).expect(&report));
    assert!(places.is_sorted(), "{report}");
}

#[test]
fn what_is_not_a_component_cannot_be_mounted() {
    let files = [
        ("lib.esm", document("1.3.0", json!({"expression_templates": {}}))),
        ("loop.esm", single(json!({"ref": "root.esm"}))),
    ];
    for (target, code) in [
        ("lib.esm", "subsystem_ref_is_template_library"),
        ("loop.esm", "circular_subsystem_ref"),
        (".", "unresolved_subsystem_ref"),
    ] {
        assert_eq!(refusal(&single(json!({"ref": target})), &files), [code], "{target}");
    }
}

#[test]
fn a_binding_reaches_through_a_file_that_does_not_declare_it() {
    let files = [column(), ("sub dir/middle.esm", single(json!({"ref": "column.esm"})))];
    let bound = |name: &str| single(json!({"ref": files[1].0, "bindings": {name: 2}}));
    assert_eq!(rates(&load(&bound("N"), &files)), [20.0, 40.0]);
    assert_eq!(refusal(&bound("NN"), &files), ["template_import_unknown_name"]);
}

#[test]
fn no_coupling_of_a_mounted_file_is_lost() {
    let models = json!({"Box": model("u=1", "k=0", &["(D u) = k"]), "Met": model("", "T=7", &[])});
    let file = |coupling: &str| document("1.3.0", json!({"models": models, "coupling": [x(coupling)]}));
    let mount = |name: &str| json!({"ref": "pair.esm", "model": name});
    let map = "{type variable_map from Met.T to Box.k transform param_to_var}";
    for coupling in [
        map,
        "{type couple systems [Box Met] connector {equations [{from Met.T to Box.u transform additive}]}}",
        "{type operator_compose systems [Box Met]}",
        "{type callback callback_id emit}",
        "{type event event_type discrete trigger {type periodic interval 1} affects [{lhs Box.u rhs 0}]}",
        "{type coupling_import ref library.esm bind {Target Box}}",
    ] {
        let files = [("pair.esm", file(coupling)), ("middle.esm", single(mount("Box")))];
        for root in [single(mount("Box")), mounting(json!({"Sub": mount("Box")})), single(json!({"ref": "middle.esm"}))]
        {
            assert_eq!(refusal(&root, &files), ["mounted_coupling_ignored"], "{coupling}");
        }
    }

    // A coupling that only reads the mounted component is no loss, and nor is one that the root writes again.
    let files = [("pair.esm", file(map))];
    assert!(load(&single(mount("Met")), &files).warnings.is_empty());
    let restated =
        json!({"models": {"A": mount("Box"), "Met": mount("Met")}, "coupling": [x(&map.replace("Box", "A"))]});
    assert_eq!(rates(&load(&document("1.3.0", restated), &files)), [7.0]);
}
