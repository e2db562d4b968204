//! Reads the unit strings of variables, defaults and constants.

use super::claims::Claim;
use super::explain::{self, INCONSISTENCY};
use crate::findings::deep;
use crate::flatten::Flattener;
use crate::flatten::marker::Marker;
use crate::json::Json;
use esmc_model::units::{Unit, Unreadable};
use esmc_model::{ExprId, Node, Table, VarId};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// The units that a document declares.
pub struct Declared {
    /// The unit in which each variable's readers take it: its own, or else that of what feeds it.
    pub expected: Table<VarId, Option<Unit>>,
    /// The unit in which they get it: that of what feeds it, or else its own.
    pub delivered: Table<VarId, Option<Unit>>,
    pub constants: FxHashMap<ExprId, Unit>,
    /// The variables that were merged away with a factor, and that a right side reads all the same.
    pub read_unscaled: FxHashSet<VarId>,
}

/// Each distinct string is read once.
#[derive(Default)]
struct Strings(FxHashMap<String, Result<Unit, Unreadable>>);

impl Flattener<'_, '_> {
    pub(super) fn read_units(&mut self, declarations: &[(VarId, Json)]) -> Declared {
        let mut strings = Strings::default();
        let mut own: Table<VarId, Option<Unit>> = self.model.variables.ids().map(|_| None).collect();
        for (variable, json) in declarations {
            let [unit, of_default] = ["units", "default_units"].map(|key| {
                let field = json.get(key)?;
                Some((self.read_unit(field.as_text()?, field.span(), &mut strings)?, field.span()))
            });
            own[*variable] = unit.map(|(unit, _)| unit);
            if let Some((unit, (of_default, span))) = own[*variable].as_ref().zip(of_default) {
                self.check_default(*variable, unit, &of_default, span);
            }
        }
        let exprs = &self.model.exprs;
        let constants = (0..exprs.len()).map(ExprId::new).filter_map(|id| match Marker::of(id, exprs)? {
            (Marker::Units(text), _) => Some((id, self.read_unit(text, exprs.span(id), &mut strings)?)),
            _ => None,
        });
        let constants = constants.collect();
        // A factor on a merged equation says that the two variables differ in unit, so neither tells the other's.
        let rescaled = self.sites.iter().filter_map(|site| match site.claim {
            Claim::Merges(merger) if merger.factor != 1.0 => Some(merger.absorbed),
            _ => None,
        });
        let rescaled: FxHashSet<VarId> = rescaled.collect();
        let expected = self
            .through_aliases(|variable, fed| own[variable].clone().or(fed.filter(|_| !rescaled.contains(&variable))));
        let delivered = self.through_aliases(|variable, fed| fed.or_else(|| own[variable].clone()));
        Declared { expected, delivered, constants, read_unscaled: self.read_among(&rescaled) }
    }

    /// Those of `variables` that the right side of an equation reads.
    fn read_among(&self, variables: &FxHashSet<VarId>) -> FxHashSet<VarId> {
        let mut read = FxHashSet::default();
        let mut seen = FxHashSet::default();
        let drafts = if variables.is_empty() { &[] } else { &self.drafts[..] };
        let mut pending: Vec<ExprId> = drafts.iter().filter_map(|draft| draft.rhs).collect();
        while let Some(id) = pending.pop() {
            match &self.model.exprs[id] {
                Node::Var(variable) => read.extend(variables.get(variable)),
                node if seen.insert(id) => node.for_each_operand(|operand| pending.push(operand)),
                _ => {}
            }
        }
        read
    }

    fn read_unit(&self, text: &str, span: Span, strings: &mut Strings) -> Option<Unit> {
        let read = strings.0.entry(text.to_owned()).or_insert_with(|| Unit::parse(text));
        read.clone().inspect_err(|why| self.report_unit_fault(&explain::unreadable(text, why, span))).ok()
    }

    /// The format calls a default in other units a mistake. If the caller goes on regardless, it is converted.
    fn check_default(&mut self, variable: VarId, unit: &Unit, of_default: &Unit, span: Span) {
        let offset = of_default.offset_to(unit);
        if of_default.agrees_with(unit) && offset == 0.0 {
            return;
        }
        let variable = &mut self.model.variables[variable];
        let message = format!("`{}` is in `{unit}`, and its default is in `{of_default}`", variable.name);
        let mut fault = Diagnostic::invalid(INCONSISTENCY, message).at(span);
        fault = fault.note(explain::difference(of_default, unit, offset));
        if let Some((factor, default)) = of_default.factor_to(unit).zip(variable.default.as_mut()) {
            default.values.iter_mut().for_each(|value| *value = *value * factor + offset);
            if let [value] = default.values[..] {
                fault =
                    fault.advise(format!("write the default as {}, without `default_units`", explain::number(value)));
            }
        }
        self.report_unit_fault(&fault);
    }

    /// A unit for each variable, which `choose` makes of the variable and, for an alias, of its source's unit.
    fn through_aliases(&self, choose: impl Fn(VarId, Option<Unit>) -> Option<Unit>) -> Table<VarId, Option<Unit>> {
        let mut chosen = FxHashMap::default();
        self.model.variables.ids().map(|variable| self.chosen_unit(variable, &choose, &mut chosen)).collect()
    }

    fn chosen_unit(
        &self,
        variable: VarId,
        choose: &impl Fn(VarId, Option<Unit>) -> Option<Unit>,
        chosen: &mut FxHashMap<VarId, Option<Unit>>,
    ) -> Option<Unit> {
        let Some(&(source, _)) = self.aliases.get(&variable) else { return choose(variable, None) };
        if let Some(unit) = chosen.get(&variable) {
            return unit.clone();
        }
        let unit = choose(variable, deep(|| self.chosen_unit(source, choose, chosen)));
        chosen.insert(variable, unit.clone());
        unit
    }
}
