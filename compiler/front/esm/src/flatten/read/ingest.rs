//! Reads what a document says of the way from a file to a parameter: `select`, `codes`, `record_filter` and
//! `unit_conversion`.

use crate::compose::{Assembly, InstanceId};
use crate::findings::all;
use crate::flatten::draft::{Expr, Store};
use crate::json::{Entry, Json};
use esmc_model::{Codes, Conversion, DataSource, DataSourceId, ExprId, Node, Selector, Table};
use esmc_model::{Trigger, Unmapped, UpdateValue, VarId};
use esmc_source::Diagnostic;

/// The most operators and operands in a `unit_conversion`, with shared ones counted each time.
const MOST_CONVERSION_NODES: usize = 500;

/// Gives each source its `select`, and all that drops its rows. `store` still has every component, so that the rows
/// are the same whichever of them a caller keeps.
pub fn complete_sources(assembly: &Assembly, store: &Store, sources: &mut Table<DataSourceId, DataSource>) {
    for (id, shared) in assembly.data_sources.iter() {
        let source = &mut sources[id];
        source.lacks_extent = source.extent.as_ref().is_some_and(|name| assembly.defaulted.contains(&**name));
        // A range that ends at the number of rows must not cut them short while that number is a placeholder.
        let awaited = source.extent.as_ref().filter(|_| source.lacks_extent);
        let field = shared.json.get("select").filter(|field| !awaited.is_some_and(|name| field.mentions(name)));
        source.select = field.and_then(|field| select(&field, shared.owner, assembly));

        let filter = shared.json.get("record_filter");
        let names = filter.and_then(|filter| Some(filter.fields(&["require_finite"])?.list("require_finite")));
        source.filter.finite = names.iter().flatten().filter_map(Json::text).map(|name| name.to_string()).collect();
    }
    for update in store.variables.iter().flat_map(|(_, variable)| &variable.updates) {
        if let (Trigger::Record(source), UpdateValue::File(file)) = (&update.trigger, &update.value)
            && let Some(codes) = file.codes.as_ref().filter(|codes| codes.unmapped == Unmapped::Drop)
        {
            sources[*source].filter.coded.push((file.variable.clone(), codes.clone()));
        }
    }
}

/// A `select` that is written in an instance.
pub fn select(json: &Json, instance: InstanceId, assembly: &Assembly) -> Option<Vec<Selector>> {
    let axes = json.fields(&["axes"])?.need("axes")?.some_items();
    all(axes.iter().map(|axis| selector(axis, instance, assembly)))
}

fn selector(json: &Json, instance: InstanceId, assembly: &Assembly) -> Option<Selector> {
    if !json.is_object() {
        return json.keyword(&["all"]).map(|_| Selector::All);
    }
    let index = |json: &Json| index(json, instance, assembly);
    json.fields(&["fixed", "range", "gated_by"])?;
    match ["fixed", "range", "gated_by"].map(|key| json.get(key)) {
        [Some(fixed), None, None] => {
            let only = if fixed.is_array() { fixed.items() } else { vec![fixed.clone()] };
            fixed.check(only.len() == 1, "schema", "`fixed` takes one index")?;
            index(&only[0]).map(Selector::Fixed)
        }
        [None, Some(range), None] => {
            range.fields(&["start", "stop", "step"])?;
            let step = range.optional("step", index)?.unwrap_or(1);
            range.check(step > 0, "schema", "`step` must be at least 1")?;
            let start = range.optional("start", index)?.unwrap_or(0);
            Some(Selector::Range { start, stop: index(&range.need("stop")?)?, step })
        }
        [None, None, Some(set)] => {
            let name = assembly.final_name(instance, &set.text()?);
            if !assembly.sets.contains_key(&name) {
                let finding = Diagnostic::invalid("undefined_index_set", format!("there is no index set `{name}`"));
                return set.findings().misspelt(finding.at(set.span()), &name, assembly.sets.keys());
            }
            Some(Selector::Gated(name.to_string()))
        }
        _ => json.fail("schema", "an axis is `\"all\"`, or has one of `fixed`, `range` and `gated_by`"),
    }
}

/// A number from 0, or a metaparameter that has such a value.
fn index(json: &Json, instance: InstanceId, assembly: &Assembly) -> Option<usize> {
    let value = match json.as_text() {
        None => json.integer()?,
        Some(name) => {
            // A source may be declared above the file that declares the size.
            let in_any = || assembly.instances.as_slice().iter().find_map(|any| any.metaparameters.get(name).copied());
            let unknown = || json.fail("template_import_unknown_name", format!("there is no metaparameter `{name}`"));
            assembly.metaparameter(instance, name).or_else(in_any).or_else(unknown)?
        }
    };
    value.try_into().ok().or_else(|| json.fail("schema", format!("an index counts from 0, and cannot be {value}")))
}

pub fn codes(json: &Json) -> Option<Codes> {
    json.fields(&["map", "case_insensitive", "unmapped"])?;
    let unmapped = json.optional("unmapped", |field| match field.as_text() {
        Some(_) => field.choice(&[("drop", Unmapped::Drop), ("error", Unmapped::Error)]),
        None => field.number().map(Unmapped::Number),
    });
    let mut codes = Codes {
        map: Default::default(),
        ignores_case: json.flag_at("case_insensitive").unwrap_or(false),
        unmapped: unmapped?.unwrap_or(Unmapped::Error),
    };
    for Entry { name, value, .. } in json.need("map")?.entries() {
        let code = value.number()?;
        let is_consistent = codes.map.insert(codes.key(&name), code).is_none_or(|earlier| earlier == code);
        value.check(
            is_consistent,
            "schema",
            "a value that differs from this only in case or spaces has another code",
        )?;
    }
    Some(codes)
}

/// The conversion that an expression is, in which `parameter` stands for the file's value.
pub fn conversion(expr: ExprId, parameter: VarId, store: &Store) -> Conversion {
    let mut room = MOST_CONVERSION_NODES;
    convert(expr, parameter, store, &mut room).unwrap_or_else(Conversion::Unsupported)
}

fn convert(expr: ExprId, parameter: VarId, store: &Store, room: &mut usize) -> Result<Conversion, String> {
    *room = room.checked_sub(1).ok_or_else(|| format!("has more than {MOST_CONVERSION_NODES} parts"))?;
    match store.graph.expr(expr) {
        Expr::Marked(_, inner) => convert(*inner, parameter, store, room),
        Expr::Plain(Node::Number(number)) => Ok(Conversion::Number(number.0)),
        Expr::Plain(Node::Var(read)) if *read == parameter => Ok(Conversion::Value),
        Expr::Plain(Node::Var(read)) => {
            Err(format!("reads `{}`, and may read only itself", store.variables[*read].name))
        }
        Expr::Plain(Node::Apply(op, operands)) if Conversion::OPERATORS.contains(op) => {
            let operands = operands.iter().map(|&operand| convert(operand, parameter, store, room));
            Ok(Conversion::Apply(*op, operands.collect::<Result<_, _>>()?))
        }
        Expr::Plain(_) => Err("is more than arithmetic on its value".into()),
    }
}
