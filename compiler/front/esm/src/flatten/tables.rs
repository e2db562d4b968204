//! Function tables, and lookups in them. Each file's tables are its own.

use super::Flattener;
use super::resolve::Scope;
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use crate::term::{Operation, TermId};
use esmc_model::{Array, FunctionTable, Node, TableId};

/// The names by which a lookup addresses a table.
#[derive(Clone)]
pub struct Signature {
    id: TableId,
    axes: Vec<Text>,
    outputs: Vec<Text>,
}

impl Flattener<'_, '_> {
    pub(super) fn read_tables(&mut self) {
        for (_, instance) in self.assembly.instances.iter() {
            for entry in instance.document.map("function_tables") {
                self.tables.entry((entry.span.file, entry.name.clone())).or_insert_with(|| {
                    let (table, axes, outputs) = read_table(&entry)?;
                    Some(Signature { id: self.model.tables.push(table), axes, outputs })
                });
            }
        }
    }

    pub(super) fn table_lookup(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Node> {
        let field = self.required(id, operation, "table")?;
        let (name, inputs) = (self.word(field)?, self.object(self.required(id, operation, "axes")?)?);
        let mut files = self.assembly.outwards(self.instance(scope)).map(|instance| instance.document.span().file);
        let Some(signature) = files.find_map(|file| self.tables.get(&(file, name.clone()))) else {
            let finding =
                self.finding(field, "table_lookup_unknown_table", format!("there is no function table `{name}`"));
            return self.findings.misspelt(finding, &name, self.tables.keys().map(|(_, name)| name));
        };
        let Signature { id: table, axes, outputs } = signature.clone()?;
        if !operation.args.is_empty() {
            return self.refuse(id, "table_lookup_args_nonempty", "the inputs of a lookup go in `axes`, not `args`");
        }
        let ordered: Option<Vec<TermId>> = axes.iter().map(|axis| inputs.get(axis).copied()).collect();
        let Some(ordered) = ordered.filter(|_| inputs.len() == axes.len()) else {
            return self.refuse(
                id,
                "table_lookup_axis_name_mismatch",
                format!("the axes of `{name}` are `{}`", axes.join("`, `")),
            );
        };
        let output = match operation.field("output").map(|output| (output, self.session.terms.name(output))) {
            Some((_, Some(wanted))) => outputs.iter().position(|output| *output == wanted),
            Some((position, None)) => {
                Some(self.count(position, scope)?).filter(|&position| position < outputs.len().max(1))
            }
            None => Some(0),
        };
        let output = output
            .or_else(|| self.refuse(id, "table_lookup_output_out_of_range", format!("`{name}` has no such output")))?;
        Some(Node::Lookup(table, self.resolve_all(&ordered, scope)?, output))
    }
}

fn check_distinct(names: &[Text], json: &Json, code: &'static str) -> Option<()> {
    let mut sorted = names.to_vec();
    sorted.sort();
    json.check(sorted.windows(2).all(|pair| pair[0] != pair[1]), code, "these names must be distinct")
}

fn read_axis(json: &Json) -> Option<(Text, Vec<f64>)> {
    let values = json.fields(&["name", "units", "values"])?.need("values")?;
    let knots = all(values.items().iter().map(Json::number))?;
    values.check(
        knots.is_sorted_by(|a, b| a < b),
        "table_axis_non_monotonic",
        "these values must increase strictly",
    )?;
    values.check(knots.len() >= 2, "table_axis_too_short", "an axis needs at least two values")?;
    Some((json.need("name")?.text()?, knots))
}

/// A table, with the names of its axes and of its outputs.
fn read_table(entry: &Entry) -> Option<(FunctionTable, Vec<Text>, Vec<Text>)> {
    let known = ["description", "axes", "interpolation", "out_of_bounds", "outputs", "data", "shape", "schema_version"];
    let json = entry.value.fields(&known)?;
    let listed = json.need("axes")?;
    let (names, axes): (Vec<_>, Vec<_>) = all(listed.some_items().iter().map(read_axis))?.into_iter().unzip();
    check_distinct(&names, &listed, "table_axis_duplicate_name")?;
    let outputs =
        json.get("outputs").map_or(Some(Vec::new()), |outputs| all(outputs.some_items().iter().map(Json::text)))?;
    check_distinct(&outputs, json, "table_outputs_duplicate_name")?;
    let method = json
        .get("interpolation")
        .map_or(Some("linear"), |method| method.keyword(&["linear", "bilinear", "nearest"]))?;
    let message = "`bilinear` interpolation takes two axes, and `linear` and `nearest` take one";
    listed.check(axes.len() == 1 + usize::from(method == "bilinear"), "table_interpolation_axes_mismatch", message)?;
    let strict =
        json.get("out_of_bounds").map_or(Some(false), |policy| policy.choice(&[("clamp", false), ("error", true)]))?;
    let field = json.need("data")?;
    let data = field.array()?;
    let shape: Vec<usize> = axes.iter().map(Vec::len).collect();
    let wanted = [&[outputs.len()][..usize::from(!outputs.is_empty())], &shape].concat();
    let declared = json.get("shape").and_then(|shape| shape.array()).map(|shape| shape.values);
    if data.shape != wanted
        || declared.is_some_and(|declared| !declared.into_iter().eq(wanted.iter().map(|&extent| extent as f64)))
    {
        let message = format!("the data are {:?}; they and any `shape` must be {wanted:?}", data.shape);
        return field.fail("table_data_shape_mismatch", message);
    }
    let samples =
        data.values.chunks(shape.iter().product()).map(|values| Array { shape: shape.clone(), values: values.into() });
    let (name, nearest) = (entry.name.to_string(), method == "nearest");
    let axis_units = listed.items().iter().map(|axis| axis.string_at("units")).collect();
    let table = FunctionTable { name, outputs: samples.collect(), axes, axis_units, nearest, strict, span: entry.span };
    Some((table, names, outputs))
}
