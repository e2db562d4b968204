//! Reads the unit strings of variables, defaults and constants.

use super::explain::{self, INCONSISTENCY};
use super::report::Reporter;
use crate::findings::deep;
use crate::flatten::draft::{Claims, Declaration, Drafts, Expr, Graph, Marker, Relation, Store, Variables};
use crate::json::{Json, Text};
use esmc_model::units::{Unit, Unreadable};
use esmc_model::{ExprId, Table, VarId, Variable};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// The units that a document declares.
pub struct DeclaredUnits {
    /// The unit in which each variable's readers take it: its own, or else that of what feeds it.
    pub expected: Table<VarId, Option<Unit>>,
    /// The unit in which they get it: that of what feeds it, or else its own.
    pub delivered: Table<VarId, Option<Unit>>,
    pub constants: FxHashMap<ExprId, Unit>,
    /// The variables that were merged away with a factor, and that a right side reads all the same.
    pub read_unscaled: FxHashSet<VarId>,
}

pub fn read(
    declarations: &[Declaration],
    claims: &Claims,
    drafts: &Drafts,
    store: &mut Store,
    reporter: Reporter,
) -> DeclaredUnits {
    let mut parser = Parser { reporter, known: FxHashMap::default() };
    let mut own: Table<VarId, Option<Unit>> = store.variables.ids().map(|_| None).collect();
    for Declaration { variable, json } in declarations {
        own[*variable] = parser.variable(json, &mut store.variables[*variable]);
    }
    let constants = parser.constants(&store.graph);

    // A factor on a merged equation says that the two variables differ in unit, so neither tells the other's.
    let mut rescaled = FxHashSet::default();
    for claim in claims.iter() {
        if let Relation::Merges(merger) = claim.relation
            && merger.factor != 1.0
        {
            rescaled.insert(merger.absorbed);
        }
    }
    let expected =
        |variable, fed: Option<Unit>| own[variable].clone().or(fed.filter(|_| !rescaled.contains(&variable)));
    let delivered = |variable, fed: Option<Unit>| fed.or_else(|| own[variable].clone());
    DeclaredUnits {
        expected: through_aliases(&store.variables, expected),
        delivered: through_aliases(&store.variables, delivered),
        constants,
        read_unscaled: read_among(rescaled, drafts, &store.graph),
    }
}

/// Parses each distinct string once, and reports it wherever it is wrong.
struct Parser<'a> {
    reporter: Reporter<'a>,
    known: FxHashMap<Text, Result<Unit, Unreadable>>,
}

impl Parser<'_> {
    fn parse(&mut self, text: &Text, span: Span) -> Option<Unit> {
        let parsed = self.known.entry(text.clone()).or_insert_with(|| Unit::parse(text));
        parsed.clone().inspect_err(|why| self.reporter.report(explain::unreadable(text, why, span))).ok()
    }

    fn variable(&mut self, json: &Json, variable: &mut Variable) -> Option<Unit> {
        let unit = json.get("units").and_then(|field| self.parse(field.as_text()?, field.span()));
        if let Some(field) = json.get("default_units")
            && let Some(of_default) = field.as_text().and_then(|text| self.parse(text, field.span()))
            && let Some(fault) = convert_default(variable, unit.as_ref()?, &of_default, field.span())
        {
            self.reporter.report(fault);
        }
        unit
    }

    fn constants(&mut self, graph: &Graph) -> FxHashMap<ExprId, Unit> {
        let unit = |id| match graph.expr(id) {
            Expr::Marked(Marker::Units(text), _) => Some((id, self.parse(text, graph.span(id))?)),
            _ => None,
        };
        graph.ids().filter_map(unit).collect()
    }
}

/// The format calls a default in other units a mistake, which is given back. In case the caller goes on regardless,
/// the default is converted.
fn convert_default(variable: &mut Variable, unit: &Unit, of_default: &Unit, span: Span) -> Option<Diagnostic> {
    let offset = of_default.offset_to(unit);
    if of_default.agrees_with(unit) && offset == 0.0 {
        return None;
    }
    let message = format!("`{}` is in `{unit}`, and its default is in `{of_default}`", variable.name);
    let mut fault =
        Diagnostic::invalid(INCONSISTENCY, message).at(span).note(explain::difference(of_default, unit, offset));
    if let (Some(factor), Some(default)) = (of_default.factor_to(unit), &mut variable.default) {
        default.values.iter_mut().for_each(|value| *value = *value * factor + offset);
        if let [value] = default.values[..] {
            fault = fault.advise(format!("write the default as {}, without `default_units`", explain::number(value)));
        }
    }
    Some(fault)
}

/// Those of `variables` that the right side of an equation reads.
fn read_among(mut variables: FxHashSet<VarId>, drafts: &Drafts, graph: &Graph) -> FxHashSet<VarId> {
    if !variables.is_empty() {
        let read = graph.variables_under(drafts.all().iter().filter_map(|draft| draft.rhs));
        variables.retain(|variable| read.contains(variable));
    }
    variables
}

/// A unit for each variable, which `choose` makes of the variable and, for an alias, of its source's unit.
fn through_aliases(
    variables: &Variables,
    choose: impl Fn(VarId, Option<Unit>) -> Option<Unit>,
) -> Table<VarId, Option<Unit>> {
    let mut chosen = FxHashMap::default();
    variables.ids().map(|variable| choose_for(variable, variables, &choose, &mut chosen)).collect()
}

fn choose_for(
    variable: VarId,
    variables: &Variables,
    choose: &impl Fn(VarId, Option<Unit>) -> Option<Unit>,
    chosen: &mut FxHashMap<VarId, Option<Unit>>,
) -> Option<Unit> {
    let Some(alias) = variables.alias(variable) else { return choose(variable, None) };
    if let Some(unit) = chosen.get(&variable) {
        return unit.clone();
    }
    let unit = choose(variable, deep(|| choose_for(alias.source, variables, choose, chosen)));
    chosen.insert(variable, unit.clone());
    unit
}
