//! What the program tells a person or a host about inputs that are missing, or that come from elsewhere.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

/// A folder whose `model.esm` has `D(x) = p`, with these declarations and further top-level fields.
fn folder_with(x: Value, p: Value, mut document: Value) -> Folder {
    let equations = json!([{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": "p"}]);
    document["esm"] = "2.5.0".into();
    document["metadata"] = json!({"name": "fed"});
    document["models"] = json!({"M": {"variables": {"x": x, "p": p}, "equations": equations}});
    let folder = Folder::with(&[]);
    folder.write("model.esm", format!("{document:#}"));
    folder
}

#[test]
fn a_state_without_an_initial_value_is_pointed_at() {
    let folder = folder_with(json!({"type": "unknown"}), json!({"type": "parameter", "default": 1}), json!({}));
    for command in ["eval model.esm", "run model.esm --span 1 -o out.csv"] {
        let said = folder.fails(1, &format!("esmc {command}"));
        for part in ["error[missing_initial_value]", "--> model.esm:", "\"x\": {", "--set M.x=VALUE"] {
            assert_has(&said, part);
        }
        folder.run(&format!("esmc {command} --set M.x=2"));
    }
}

#[test]
fn a_model_with_a_callback_is_evaluated_and_not_run() {
    let coupling = json!({"coupling": [{"type": "callback", "callback_id": "emit"}]});
    let folder =
        folder_with(json!({"type": "unknown", "default": 0}), json!({"type": "parameter", "default": 1}), coupling);
    assert_has(&folder.run("esmc eval model.esm"), "M.x");
    assert_has(&folder.fails(1, "esmc run model.esm --span 1 -o out.csv"), "unsupported[callback_ignored]");
}

#[test]
fn the_manifest_says_where_an_input_comes_from() {
    let sources = json!({"data_sources": {"Met": {"kind": "static", "source": {"url_template": "met.nc"}}}});
    let to_kelvin = json!({"op": "+", "args": ["p", 273.15]});
    for (conversion, flags) in [(json!(137.5), ""), (to_kelvin, "--cells"), (Value::Null, "--derivatives")] {
        let from = json!({"file_variable": "T \"2 m\"", "unit_conversion": conversion});
        let p = json!({"type": "parameter", "update": {"kind": "data", "source": "Met", "from": from}});
        let folder = folder_with(json!({"type": "unknown", "default": 0}), p, sources.clone());
        folder.run(&format!("esmc build model.esm -o out --name fed {flags}"));
        let manifest: Value = serde_json::from_str(&folder.read("out/fed.json")).unwrap();
        let expected = json!([{"source": "Met", "file_variable": "T \"2 m\"", "unit_conversion": conversion}]);
        assert_eq!(manifest["inputs"][0]["data"], expected);
    }
}

#[test]
fn a_file_of_weights_is_told_what_it_has_and_what_it_needs() {
    let folder = Folder::with(&["snowpack.hwc"]);
    folder.write("days.csv", "120,-5,12,3\n80,4,2,3\n1,1,1,1\n");
    for (weights, message) in [
        ("1\n2\n", "`weights.csv` has 2 weights, and `days.csv` has 3 records"),
        ("1,2,3\n", "line 1: 3 fields separated by commas, but a line holds the one weight of its record"),
        ("1\ninf\n3\n", "weights.csv, line 2"),
    ] {
        folder.write("weights.csv", weights);
        let said = folder.fails(1, "esmc eval snowpack.hwc --records days.csv --gradient 1 --weights weights.csv");
        assert_has(&said, message);
    }
}
