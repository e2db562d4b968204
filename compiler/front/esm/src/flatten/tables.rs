//! Reads the function tables. Each file's tables are its own.

use crate::compose::Assembly;
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use esmc_model::{Array, FunctionTable, Table, TableId};
use esmc_source::FileId;
use rustc_hash::FxHashMap;

/// The names by which a lookup addresses a table.
pub struct Signature {
    pub table: TableId,
    pub axes: Vec<Text>,
    pub outputs: Vec<Text>,
}

/// The tables of each file by name. One that is wrong, which has been reported, has no signature.
pub type Signatures = FxHashMap<FileId, FxHashMap<Text, Option<Signature>>>;

#[derive(Clone, Copy, PartialEq)]
enum Interpolation {
    Linear,
    Bilinear,
    Nearest,
}

const INTERPOLATIONS: [(&str, Interpolation); 3] =
    [("linear", Interpolation::Linear), ("bilinear", Interpolation::Bilinear), ("nearest", Interpolation::Nearest)];

struct TableAxis {
    name: Text,
    knots: Vec<f64>,
}

pub fn read(assembly: &Assembly, tables: &mut Table<TableId, FunctionTable>) -> Signatures {
    let mut signatures = Signatures::default();
    for instance in assembly.instances.as_slice() {
        signatures.entry(instance.document.span().file).or_insert_with(|| {
            let entries = instance.document.map("function_tables");
            entries.iter().map(|entry| (entry.name.clone(), read_table(entry, tables))).collect()
        });
    }
    signatures
}

fn read_table(entry: &Entry, tables: &mut Table<TableId, FunctionTable>) -> Option<Signature> {
    let known = ["description", "axes", "interpolation", "out_of_bounds", "outputs", "data", "shape", "schema_version"];
    let json = entry.value.fields(&known)?;

    let listed = json.need("axes")?;
    let axes = all(listed.some_items().iter().map(read_axis))?;
    let axis_names: Vec<Text> = axes.iter().map(|axis| axis.name.clone()).collect();
    check_distinct(&axis_names, &listed, "table_axis_duplicate_name")?;

    let outputs = json.optional("outputs", |outputs| all(outputs.some_items().iter().map(Json::text)))?;
    let outputs = outputs.unwrap_or_default();
    check_distinct(&outputs, json, "table_outputs_duplicate_name")?;

    let method = json.optional("interpolation", |method| method.choice(&INTERPOLATIONS))?;
    let rank = if method == Some(Interpolation::Bilinear) { 2 } else { 1 };
    let message = "`bilinear` interpolation takes two axes, and `linear` and `nearest` take one";
    listed.check(axes.len() == rank, "table_interpolation_axes_mismatch", message)?;
    let strict = json.optional("out_of_bounds", |policy| policy.choice(&[("clamp", false), ("error", true)]))?;

    let table = tables.push(FunctionTable {
        name: entry.name.to_string(),
        outputs: read_samples(json, &axes, outputs.len())?,
        axes: axes.into_iter().map(|axis| axis.knots).collect(),
        axis_units: listed.items().iter().map(|axis| axis.string_at("units")).collect(),
        nearest: method == Some(Interpolation::Nearest),
        strict: strict.unwrap_or(false),
        span: entry.span,
    });
    Some(Signature { table, axes: axis_names, outputs })
}

fn read_axis(json: &Json) -> Option<TableAxis> {
    let values = json.fields(&["name", "units", "values"])?.need("values")?;
    let knots = all(values.items().iter().map(Json::number))?;
    values.check(
        knots.is_sorted_by(|a, b| a < b),
        "table_axis_non_monotonic",
        "these values must increase strictly",
    )?;
    values.check(knots.len() >= 2, "table_axis_too_short", "an axis needs at least two values")?;
    Some(TableAxis { name: json.need("name")?.text()?, knots })
}

/// The samples of each output. A table that names its outputs has a first axis for them.
fn read_samples(json: &Json, axes: &[TableAxis], named_outputs: usize) -> Option<Vec<Array>> {
    let field = json.need("data")?;
    let data = field.array()?;
    let shape: Vec<usize> = axes.iter().map(|axis| axis.knots.len()).collect();
    let wanted: Vec<usize> = (named_outputs > 0).then_some(named_outputs).into_iter().chain(shape.clone()).collect();
    let declared = json.get("shape").and_then(|shape| shape.array());
    let is_wanted = |declared: Array| declared.values.into_iter().eq(wanted.iter().map(|&extent| extent as f64));
    if data.shape != wanted || !declared.is_none_or(is_wanted) {
        let message = format!("the data are {:?}; they and any `shape` must be {wanted:?}", data.shape);
        return field.fail("table_data_shape_mismatch", message);
    }
    let outputs = data.values.chunks(shape.iter().product());
    Some(outputs.map(|values| Array { shape: shape.clone(), values: values.into() }).collect())
}

fn check_distinct(names: &[Text], json: &Json, code: &'static str) -> Option<()> {
    let mut sorted = names.to_vec();
    sorted.sort();
    json.check(sorted.windows(2).all(|pair| pair[0] != pair[1]), code, "these names must be distinct")
}
