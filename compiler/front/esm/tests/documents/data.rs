//! Parameters that are fed from data files.

use crate::support::*;
use esmc_esm::Options;
use esmc_model::{DataLayout, Trigger, UpdateValue};
use serde_json::{Value, json};

const MESH: &str = "{kind static source {url_template mesh.nc}}";
const HOURLY: &str = "{kind grid source {url_template met.nc} temporal {start 2020-01-01T00:00:00Z frequency PT1H}}";

/// A model in which the parameter `p` is fed by the source `S`.
fn fed(model: Value) -> Value {
    with(model, json!({"variables": {"p": {"update": x("{kind data source S from {file_variable P}}")}}}))
}

/// A document of format 2.5.0 with the source `S` and the sets `x` and `y`.
fn with_source(source: &str, contents: Value) -> Value {
    let common = with(sets(&[("x", json!(3)), ("y", json!(3))]), json!({"data_sources": {"S": x(source)}}));
    document("2.5.0", with(common, contents))
}

#[test]
fn static_data_have_no_zeros_beyond_their_ends() {
    let ahead = "(D u) = (faq :output_idx [i] :ranges {i {from x}} :expr (index p (+ i 1)))";
    let models = json!({"models": {"M": fed(model("u[x]=0", "p[x]=[1,2,4]", &[ahead]))}});
    assert_eq!(rates(&load(&with_source(HOURLY, models.clone()), &[])), [2.0, 4.0, 0.0]);
    for source in [MESH, "{kind grid source {url_template land.nc} temporal {}}"] {
        let tape = lower(&load(&with_source(source, models.clone()), &[])).unwrap();
        let mut instance = esmc_interp::instance(esmc_tape::passes::faults(&tape)).unwrap();
        let fault = instance.rhs(0.0, &[0.0; 3], &mut [0.0; 3]).unwrap_err().to_string();
        assert!(fault.contains("cell [3]") && fault.contains("`M.p`"), "{fault}");
    }
}

/// `Data.p` mapped onto a parameter `b` of each further model.
fn mapped(source: Value, targets: &[&str]) -> Value {
    let mut contents = json!({"models": {"Data": source}, "coupling": []});
    for (number, target) in targets.iter().enumerate() {
        contents["models"][format!("Use{number}")] = model("u=0", target, &["(D u) = (index b 1)"]);
        let map = x(&format!("{{type variable_map from Data.p to Use{number}.b transform param_to_var}}"));
        contents["coupling"].as_array_mut().unwrap().push(map);
    }
    with_source(HOURLY, contents)
}

#[test]
fn a_data_fed_source_has_the_shape_of_what_it_replaces() {
    let source = |declaration| fed(model("", declaration, &[]));
    assert_eq!(shape(&load(&mapped(source("p=1"), &["b[y]", "b[y]"]), &[]), "Data.p"), ["y"]);
    assert_eq!(rates(&load(&mapped(source("p[y]=[7,8,9]"), &["b[y]"]), &[])), [7.0]);
    for (declaration, targets) in
        [("p[x]=1", &["b[y]"][..]), ("p[x,y]=1", &["b[y,x]"]), ("p[]=1", &["b[y]"]), ("p=1", &["b[x]", "b[y]"])]
    {
        assert_eq!(refusal(&mapped(source(declaration), targets), &[]), ["array_shape_mismatch"], "{declaration}");
    }
}

#[test]
fn any_other_source_aligns_by_name_with_what_it_replaces() {
    assert_eq!(late_refusal(&mapped(model("", "p[x]=1", &[]), &["b[y]"]), &[]), ["array_shape_mismatch"]);
    let mut turned = mapped(model("", "p[y,x]=[[1,2,3],[4,5,6],[7,8,9]]", &[]), &["b[x,y]"]);
    turned["models"]["Use0"]["equations"][0]["rhs"] = x("(index b 1 2)");
    assert_eq!(rates(&load(&turned, &[])), [4.0]);
}

/// A model that counts the `N` rows of its data.
fn counting() -> Value {
    let count = "(D u) = (faq :output_idx [] :ranges {i {from rows}} :expr (index p i))";
    let sized = json!({"metaparameters": {"N": {"type": "integer", "default": 1}}});
    let contents = json!({"models": {"M": fed(model("u=0", "p[rows]=1", &[count]))}});
    with(with(contents, sized), sets(&[("rows", json!("N"))]))
}

#[test]
fn an_extent_names_a_metaparameter_that_the_caller_must_bind() {
    let source =
        |name: &str| format!("{{kind points source {{url_template rows.csv}} extent {{metaparameter {name}}}}}");
    let four = Options { metaparameters: vec![("N".into(), 4)], ..Options::default() };
    let leaf = [("leaf.esm", document("2.5.0", counting()))];
    let mounting = json!({"models": {"M": {"ref": "leaf.esm"}}});
    for contents in [counting(), mounting.clone()] {
        let root = with_source(&source("N"), contents.clone());
        assert_eq!(late_refusal(&root, &leaf), ["data_extent"]);
        assert_eq!(rates(&load_with(&root, &leaf, &four)), [4.0]);
        assert_eq!(refusal(&with_source(&source("ROWS"), contents), &leaf), ["template_import_unknown_name"]);
    }
    let bound = with(mounting, json!({"models": {"M": {"bindings": {"N": 3}}}}));
    assert_eq!(rates(&load(&with_source(&source("N"), bound), &leaf)), [3.0]);
    let misspelt = with_source("{kind points source {url_template rows.csv} extent {metaparam N}}", counting());
    assert_eq!(refusal(&misspelt, &[])[0], "schema");
}

#[test]
fn the_sources_of_mounted_files_join_those_of_the_root() {
    let catalogue =
        with_source("{kind static source {url_template here}}", json!({"models": {"M": model("", "", &[])}}));
    let files = [(
        "catalogue.esm",
        with(catalogue, json!({"data_sources": {"S": {"source": {"url_template": "../{run}/a.nc"}}}})),
    )];
    let mount = |run: &str| json!({"ref": "catalogue.esm", "url_substitutions": {"run": run}});
    let root = |second| {
        document("2.5.0", json!({"models": {"A": mount("dry"), "B": mount(second), "M": fed(model("", "p=1", &[]))}}))
    };
    assert!(load(&root("./dry"), &files).variable_named("M.p").is_some());
    assert_eq!(refusal(&root("wet"), &files), ["data_source_merge_conflict"]);
    let overriding = load(&with_source(HOURLY, root("wet")), &files);
    assert!(!overriding.variables[overriding.variable_named("M.p").unwrap()].updates[0].reads_static_data());
}

#[test]
fn data_loaders_name_their_migration() {
    let old = with(single(model("y", "", &["y = Met.T"])), json!({"data_loaders": {"Met": {}}}));
    let report = try_load(&old, &[], &Options::default()).map(drop).unwrap_err();
    assert_eq!(report.diagnostics.len(), 1, "{report}");
    assert!(
        ["data_sources", "migrate-0x-to-1.0.0.py"].iter().all(|part| report.to_string().contains(part)),
        "{report}"
    );
}

#[test]
fn a_source_and_what_is_read_from_it_are_kept_as_data() {
    let source = "{kind points source {url_template https://a.org/rows.csv mirrors [copy/../rows.csv]} metadata {esio_format csv}
        temporal {start 2020-01-01T00:00:00Z frequency PT1H records_per_file 24} reader_options {b 1 a true}}";
    let binding = json!({"variables": {"p": {"update": {"from": {"codes": {"map": {"low": 1}}}}}}});
    let contents = json!({"models": {"M": with(fed(model("", "p=1", &[])), binding)}, "data_sources": {"A": x(MESH)}});
    let model = load(&with_source(source, contents), &[]);

    let update = &model.variables[model.variable_named("M.p").unwrap()].updates[0];
    let (Trigger::Record(id), UpdateValue::File(file)) = (&update.trigger, &update.value) else { panic!("{update:?}") };
    assert_eq!(file.codes.as_ref().unwrap().get(" low "), Some(1.0));
    let source = &model.data_sources[*id];
    assert_eq!(source.name, "S");
    assert_eq!(source.layout, DataLayout::Points);
    assert_eq!(source.format.as_deref(), Some("csv"));
    assert_eq!(source.timing.frequency.as_deref(), Some("PT1H"));
    assert_eq!(source.timing.records_per_file, Some(24));
    assert_eq!(source.reader_options.as_deref(), Some(r#"{"a":true,"b":1.0}"#));
    let beside_root = model.files[0].with_file_name("rows.csv");
    assert_eq!(source.locations, ["https://a.org/rows.csv", beside_root.to_str().unwrap()]);
}
