//! Libraries of templates: metaparameters, renaming, enums and injection.

use crate::support::*;
use esmc_esm::Options;
use serde_json::{Value, json};

/// A grid of `N` cells along `x`, with a rule for `D` along it that reads the free name `dx`.
fn grid() -> (&'static str, Value) {
    let templates = x("{cells {params [] body N} unused {params [] body 0}
        slope {params [f] match (D f :wrt x) body (faq :output_idx [i] :ranges {i [1 N]} :expr (/ (apply_expression_template :name cells :bindings {}) dx))}}");
    let contents =
        json!({"metaparameters": {"N": {"type": "integer", "default": 2}}, "expression_templates": templates});
    ("grid.esm", document("1.3.0", with(contents, sets(&[("x", json!("N"))]))))
}

fn importing(component: Value, imports: &str) -> Value {
    single(with(component, json!({"expression_template_imports": x(imports)})))
}

fn transport() -> Value {
    model("u[x]=0", "dx=1", &["(D u) = (D u :wrt x)"])
}

#[test]
fn a_metaparameter_takes_the_edge_then_the_caller_then_its_default() {
    let define = |name: &str| Options { metaparameters: vec![(name.into(), 3)], ..Options::default() };
    let open = importing(transport(), "[{ref grid.esm}]");
    assert_eq!(rates(&load(&open, &[grid()])), [2.0; 2]);
    assert_eq!(rates(&load_with(&open, &[grid()], &define("N"))), [3.0; 3]);
    let derived = with(
        importing(transport(), "[{ref grid.esm bindings {N (* 2 K)}}]"),
        json!({"metaparameters": {"K": {"type": "integer"}}}),
    );
    assert_eq!(rates(&load_with(&derived, &[grid()], &define("K"))), [6.0; 6]);
    assert_eq!(refusal(&derived, &[grid()]), ["metaparameter_unbound"]);
    assert_eq!(codes(try_load(&open, &[grid()], &define("NN"))), ["template_import_unknown_name"]);
}

#[test]
fn one_library_serves_two_grids_under_new_names() {
    let two = model("u[fine.x]=0 v[lev]=0", "h=1 dz=4", &["(D u) = (D u :wrt fine.x)", "(D v) = (D v :wrt lev)"]);
    let imports = "[{ref grid.esm prefix fine bindings {N 3} rebind {dx h}} {ref grid.esm prefix c rename {x lev} rebind {dx dz} only [slope]}]";
    assert_eq!(rates(&load(&importing(two, imports), &[grid()])), [3.0, 3.0, 3.0, 0.5, 0.5]);
}

#[test]
fn a_diamond_is_one_import_unless_its_sides_differ() {
    let side =
        |imports| document("1.3.0", json!({"expression_templates": {}, "expression_template_imports": x(imports)}));
    let root = importing(transport(), "[{ref a.esm} {ref b.esm}]");
    assert_eq!(
        rates(&load(&root, &[grid(), ("a.esm", side("[{ref grid.esm}]")), ("b.esm", side("[{ref ./grid.esm}]"))])),
        [2.0; 2]
    );
    let differing = [grid(), ("a.esm", side("[{ref grid.esm}]")), ("b.esm", side("[{ref grid.esm bindings {N 5}}]"))];
    assert_eq!(refusal(&root, &differing)[0], "template_import_name_conflict");
    assert_eq!(
        refusal(&root, &[("a.esm", side("[{ref b.esm}]")), ("b.esm", side("[{ref a.esm}]"))]),
        ["template_import_cycle"]
    );
}

#[test]
fn faulty_edges_are_refused() {
    for (edge, code) in [
        ("ref missing.esm", "template_import_unresolved"),
        ("ref https://example.invalid/grid.esm", "template_import_unresolved"),
        ("ref esm:std/nothing.esm", "template_import_unresolved"),
        ("ref root.esm", "template_import_not_library"),
        ("ref grid.esm only [slop]", "template_import_unknown_name"),
        ("ref grid.esm bindings {M 1}", "template_import_unknown_name"),
        ("ref grid.esm bindings {N 1.5}", "metaparameter_type_error"),
        ("ref grid.esm bindings {N (/ 5 2)}", "metaparameter_type_error"),
        ("ref grid.esm prefix 1a", "template_import_rename_invalid"),
        ("ref grid.esm rename {y z}", "template_import_rename_unknown_name"),
        ("ref grid.esm rename {cells slope}", "template_import_rename_collision"),
        ("ref grid.esm rebind {dy h}", "template_import_rebind_unknown_name"),
        ("ref grid.esm rebind {i j}", "template_import_rename_invalid"),
        ("ref grid.esm rebind {dx i}", "template_import_rename_collision"),
    ] {
        assert_eq!(refusal(&importing(transport(), &format!("[{{{edge}}}]")), &[grid()]), [code], "{edge}");
    }
    let resized = with(importing(transport(), "[{ref grid.esm}]"), sets(&[("x", json!(9))]));
    assert_eq!(refusal(&resized, &[grid()]), ["template_import_index_set_conflict"]);
}

#[test]
fn an_enum_belongs_to_the_file_that_spells_its_symbol() {
    let templates = x("{own {params [] body (enum season dry)} code {params [s] body (enum season s)}
        called {params [] body (apply_expression_template :name code :bindings {s dry})}}");
    let library =
        ("lib.esm", document("1.3.0", json!({"enums": {"season": {"dry": 1}}, "expression_templates": templates})));
    let sum = "y = (+ (apply_expression_template :name own :bindings {}) (apply_expression_template :name called :bindings {})
        (apply_expression_template :name code :bindings {s dry}) (enum season dry))";
    let root = with(importing(model("y", "", &[sum]), "[{ref lib.esm}]"), json!({"enums": {"season": {"dry": -7}}}));
    assert_eq!(equations(&load(&root, &[library])), ["M.y = (1 + 1 + -7 + -7)"]);
}

#[test]
fn a_mount_a_coupling_and_a_test_may_each_choose_the_grid() {
    let imports = x("[{ref grid.esm bindings {N 3}}]");
    let files = [grid(), ("parts/leaf.esm", single(transport()))];
    let mounted = single(json!({"ref": "parts/leaf.esm", "expression_template_imports": imports}));
    assert_eq!(rates(&load(&mounted, &files)), [3.0; 3]);

    let coupling = json!({"type": "variable_map", "from": "P.h", "to": "M.dx", "transform": "identity", "expression_template_imports": {"M": imports}});
    let coupled = with(
        single(json!({"ref": "parts/leaf.esm"})),
        json!({"models": {"P": model("", "h=2", &[])}, "coupling": [coupling]}),
    );
    assert_eq!(rates(&load(&coupled, &files)), [1.5; 3]);

    let test = json!({"id": "a", "time_span": {"start": 0, "end": 0}, "expression_template_imports": imports,
        "assertions": [{"variable": "u", "time": 0, "expected": 0, "coords": {"x": 3}}]});
    let tested = single(with(transport(), json!({"tests": [test]})));
    let plain = load(&tested, &files);
    assert!(plain.tests[0].own_model && equations(&plain) == ["D(M.u) = partial?(M.u)"]);
    let own = load_with(&tested, &files, &Options { test: Some(0), ..Options::default() });
    assert_eq!(rates(&own), [3.0; 3]);
    assert_eq!(own.tests[0].assertions.len(), 1);
}
