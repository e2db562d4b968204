//! The outline of a document, and the parts of it that esmc checks but does not compile.
//!
//! Everything that is compiled is checked where it is read.

use crate::dialect;
use crate::findings::all;
use crate::json::{Entry, Json};
use crate::time::Instant;
use crate::version::Version;
use esmc_model::{DataLayout, Precision};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;

pub const IMPORTS: [&str; 2] = ["expression_template_imports", "operator_imports"];
const TEMPLATES: [&str; 2] = ["expression_templates", "operators"];

pub const DATA_LAYOUTS: [(&str, DataLayout); 3] =
    [("grid", DataLayout::Grid), ("points", DataLayout::Points), ("static", DataLayout::Static)];

/// The `type` of an entry of `coupling`. Entries apply in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CouplingType {
    OperatorCompose,
    Couple,
    VariableMap,
    Event,
    Callback,
    Import,
}

impl CouplingType {
    pub const SPELLINGS: [(&str, CouplingType); 6] = [
        ("operator_compose", CouplingType::OperatorCompose),
        ("couple", CouplingType::Couple),
        ("variable_map", CouplingType::VariableMap),
        ("event", CouplingType::Event),
        ("callback", CouplingType::Callback),
        ("coupling_import", CouplingType::Import),
    ];

    /// The type of an entry, with no complaint if it is an unknown one.
    pub fn of(entry: &Json) -> Option<CouplingType> {
        let written = entry.string_at("type")?;
        Self::SPELLINGS.iter().find(|(spelling, _)| *spelling == written).map(|(_, coupling)| *coupling)
    }
}

/// A distribution, by the names of its two parameters.
#[derive(Clone, Copy)]
enum Law {
    Uniform,
    Spread { centre: &'static str, width: &'static str },
}

const LAWS: [(&str, Law); 3] = [
    ("normal", Law::Spread { centre: "mean", width: "std" }),
    ("lognormal", Law::Spread { centre: "mu", width: "sigma" }),
    ("uniform", Law::Uniform),
];

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn check_document(document: &Json) {
    #[rustfmt::skip]
    let own = [
        "esm", "metadata", "models", "reaction_systems", "data_sources", "enums", "coupling", "domain",
        "function_tables", "index_sets", "coordinates", "solver", "metaparameters", "coupling_roles",
    ];
    document.fields(&[&own[..], &IMPORTS, &TEMPLATES, &["data_loaders"]].concat());
    if let Some(span) = document.key("data_loaders") {
        document.findings().add(dialect::removed_loaders(span));
        return;
    }
    document.need("metadata").inspect(check_metadata);
    check_kind(document);
    document.map("data_sources").iter().for_each(|source| check_data_source(&source.value));
    document.map("enums").iter().for_each(|members| check_enum(&members.value));
    if let Some(domain) = document.get("domain") {
        domain.fields(&["independent_variable", "temporal", "element_type", "array_type"]);
        domain.get("temporal").inspect(check_temporal);
    }
    if let Some(span) = document.key("solver") {
        dialect::since(document, Version::new(1, 1), "solver_version_too_old", "the `solver` block", span);
    }
    if let Some(span) = document.key("function_tables").filter(|_| document.version() >= Version::TEMPLATES_ONLY) {
        let advice = dialect::replacement("table_lookup").unwrap_or_default();
        document.findings().add(dialect::removed("function_tables", advice, span));
    }
}

/// A document is an assembly of components, a library of templates or a library of couplings, and only one of those.
fn check_kind(document: &Json) {
    let components = ["models", "reaction_systems", "data_sources", "domain"];
    let refuse_keys = |code, keys: &[&str]| {
        for (key, span) in keys.iter().filter_map(|key| Some((key, document.key(key)?))) {
            document.findings().add(Diagnostic::invalid(code, format!("a library cannot also hold `{key}`")).at(span));
        }
    };
    if document.has("coupling_roles") {
        let foreign = [&components[..], &["index_sets", "metaparameters"], &TEMPLATES].concat();
        refuse_keys("coupling_library_illegal_payload", &foreign);
    } else if dialect::templates(document).is_some() {
        refuse_keys("template_library_illegal_payload", &[&components[..], &["coupling"]].concat());
    } else {
        let message = "a document needs `models`, `reaction_systems`, `data_sources`, templates or `coupling_roles`";
        document.check(components[..3].iter().any(|key| document.has(key)), "schema", message);
        if let Some(list) = dialect::imports(document).filter(|list| !list.items().is_empty()) {
            list.report("schema", "only a library imports at its top level; move this into a component");
        }
    }
}

fn check_temporal(temporal: &Json) {
    let keys = ["start", "end", "reference_time"];
    temporal.fields(&keys);
    // An empty reference time stands for none.
    let times = keys.iter().filter_map(|key| temporal.get(key));
    for time in times.filter(|time| !time.is_text("")) {
        Instant::read(&time);
    }
}

pub fn check_distribution(json: &Json) -> Option<()> {
    match json.need("kind")?.choice(&LAWS)? {
        Law::Uniform => check_uniform(json),
        Law::Spread { centre, width } => check_spread(json, centre, width),
    }
}

/// A parameter of a distribution: one number, or one for each cell.
fn law_parameter(json: &Json, key: &str, read: fn(&Json) -> Option<f64>) -> Option<Vec<f64>> {
    let field = json.need(key)?;
    let values = if field.is_array() { field.some_items() } else { vec![field] };
    all(values.iter().map(read))
}

fn check_uniform(json: &Json) -> Option<()> {
    let lows = law_parameter(json, "low", Json::number)?;
    json.fields(&["kind", "low", "high"])?;
    let highs = law_parameter(json, "high", Json::number)?;
    json.check(lows.iter().zip(highs).all(|(&low, high)| low <= high), "schema", "`low` is above `high`")
}

fn check_spread(json: &Json, centre: &str, width: &str) -> Option<()> {
    let side = law_parameter(json, centre, Json::number)?.len();
    json.fields(&["kind", centre, width, "cov"])?;
    let Some(covariance) = json.get("cov") else { return law_parameter(json, width, Json::positive).map(drop) };
    json.check(!json.has(width), "schema", &format!("give `{width}` or `cov`, not both"))?;
    let matrix = covariance.array()?;
    let fits = matches!(matrix.shape[..], [rows, columns] if rows == columns && (side == 1 || rows == side));
    let message = format!("a covariance is square, with a row for each value of `{centre}`");
    covariance.check(fits, "distribution_covariance_invalid", &message)
}

fn check_metadata(metadata: &Json) {
    #[rustfmt::skip]
    metadata.fields(&[
        "name", "description", "authors", "license", "created", "modified", "tags", "references", "system_class",
        "dae_info", "discretized_from", "x_esd",
    ]);
    metadata.need("name").and_then(|name| name.text());
    strings(metadata, &["description", "license"]);
    for item in ["authors", "tags"].iter().flat_map(|key| metadata.list(key)) {
        item.text();
    }
    for date in ["created", "modified"].iter().filter_map(|key| metadata.get(key)) {
        Instant::read(&date);
    }
    metadata.list("references").iter().for_each(check_reference);
}

/// Checks that each of these optional fields is a string.
pub fn strings(json: &Json, keys: &[&str]) {
    for value in keys.iter().filter_map(|key| json.get(key)) {
        value.text();
    }
}

pub fn check_reference(reference: &Json) {
    let keys = ["doi", "citation", "url", "notes"];
    reference.fields(&keys).inspect(|reference| strings(reference, &keys));
    let check = |key, is_valid: fn(&str) -> bool, message| {
        let field = reference.get(key)?;
        field.check(
            field.as_text().is_none_or(|text| is_valid(text) && !text.contains(char::is_whitespace)),
            "schema",
            message,
        )
    };
    check("doi", |doi| doi.starts_with("10.") && doi.contains('/'), "a DOI looks like `10.1000/xyz`");
    check(
        "url",
        |url| url.contains("://") || url.starts_with("mailto:") || url.starts_with("urn:"),
        "this is not a URL",
    );
}

fn check_data_source(source: &Json) {
    #[rustfmt::skip]
    source.fields(&[
        "kind", "source", "temporal", "determinism", "reader_options", "select", "record_filter", "extent",
        "reference", "metadata",
    ]);
    source.need("kind").and_then(|kind| kind.choice(&DATA_LAYOUTS));
    source.need("source").and_then(|place| place.fields(&["url_template", "mirrors"])?.need("url_template")?.text());
    source.get("extent").and_then(|extent| extent.fields(&["metaparameter"])?.need("metaparameter")?.text());
    if let Some(temporal) = source.get("temporal") {
        let times = ["start", "end", "file_period", "frequency", "time_variable"];
        temporal.fields(&[&times[..], &["records_per_file", "records_per_sample"]].concat());
        strings(&temporal, &times);
        if let Some(count) = temporal.get("records_per_file").filter(|count| !count.is_text("auto")) {
            count.integer().and(count.positive());
        }
    }
}

fn check_enum(members: &Json) {
    let mut symbols = FxHashMap::default();
    let entries = members.entries();
    members.check(!entries.is_empty(), "schema", "an enum needs a member");
    for Entry { name, value, .. } in entries {
        if let Some(other) = value.integer().and_then(|code| symbols.insert(code, name.clone())) {
            value.report("enum_duplicate_value", format!("`{name}` has the same value as `{other}`"));
        }
    }
}

pub fn check_component(component: &Json, has_reactions: bool) -> Option<()> {
    let shared = ["reference", "discrete_events", "continuous_events", "subsystems", "tolerance", "tests", "analyses"];
    let required: &[&str] =
        if has_reactions { &["species", "parameters", "reactions"] } else { &["variables", "equations"] };
    let optional: &[&str] =
        if has_reactions { &["constraint_equations"] } else { &["initialization_equations", "guesses", "system_kind"] };
    component.fields(&[required, optional, &shared, &IMPORTS, &TEMPLATES].concat())?;
    required.iter().for_each(|key| drop(component.need(key)));
    component.get("reference").inspect(check_reference);
    dialect::check_deprecated(component);
    component.get("system_kind").and_then(|kind| kind.keyword(&["ode", "nonlinear", "sde", "pde"]));
    for analysis in component.list("analyses") {
        analysis.need("id").and(analysis.need("time_span"));
    }
    Some(())
}

pub fn check_mount(mount: &Json) -> Option<&Json> {
    let own = ["ref", "model", "reaction_system", "bindings", "index_set_rename", "url_substitutions"];
    mount.fields(&[&own[..], &IMPORTS].concat())
}

/// The imports that a coupling adds to its systems.
pub fn injections(coupling: &Json) -> Vec<Entry> {
    dialect::imports(coupling).map(|imports| imports.entries()).unwrap_or_default()
}

pub fn element_type(owner: &Json) -> Option<Precision> {
    owner.get("element_type")?.choice(&[("Float32", Precision::Float32), ("Float64", Precision::Float64)])
}

/// The precision that a document declares.
pub fn precision(document: &Json) -> Option<Precision> {
    element_type(&document.get("domain")?)
}
