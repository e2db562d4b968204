//! What can be judged only of the whole model: bounds, record axes, a chosen precision, and cycles among models.

use super::Flattener;
use super::marker::unmarked;
use super::resolve::Scope;
use crate::compose::Assembly;
use crate::findings::deep;
use crate::json::{Json, Value};
use crate::model::{ComponentId, ExprId, Join, JoinKey, Node, Op, Precision, Trigger, VarId};
use crate::version::{self, Version};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

impl Flattener<'_, '_> {
    pub(super) fn read_bounds(&mut self, variable: VarId, json: &Json) {
        for (side, key) in ["lb", "ub"].into_iter().enumerate() {
            let Some(bound) = json.get(key) else { continue };
            version::since(json, Version(2, 1), "variable_bounds_version_too_old", &format!("`{key}`"), bound.span());
            match bound.value() {
                Value::Text(_) => {
                    self.model.variables[variable].bound_variables[side] = self.bounding_variable(variable, &bound)
                }
                _ => self.model.variables[variable].bounds[side] = bound.number(),
            }
        }
        if let [Some(lower), Some(upper)] = self.model.variables[variable].bounds {
            json.check(lower <= upper, "variable_bounds_inverted", "`lb` is above `ub`");
        }
    }

    fn bounding_variable(&mut self, bounded: VarId, json: &Json) -> Option<VarId> {
        let bound = self.variable(json, Scope::of(self.model.variables[bounded].component), "undefined_variable")?;
        let [own, other] =
            [bounded, bound].map(|variable| self.model.variables[variable].shape.as_deref().unwrap_or_default());
        let message = "a bound is a scalar, or has the shape of what it bounds";
        json.check(other.is_empty() || own == other, "variable_bound_shape_mismatch", message)?;
        let read = self.add(Node::Var(bound), json.span());
        let is_circular = self.path_to(&[read], |variable| variable == bounded, &mut FxHashSet::default()).is_some();
        json.check(!is_circular, "variable_bound_circular", "this bound depends on the variable that it bounds")?;
        Some(bound)
    }

    /// A data-fed parameter whose first axis is a record axis holds the two records around the time.
    pub(super) fn check_records(&self, variable: VarId, json: &Json) -> Option<()> {
        let variable = &self.model.variables[variable];
        let is_record = |set: &crate::model::SetId| self.model.sets[*set].is_record_axis;
        let shape = variable.shape.as_deref().unwrap_or_default();
        let has_pair = shape.first().is_some_and(is_record);
        let update = json.get("update").filter(|_| json.version() >= Version::TEMPLATES_ONLY)?;
        let rules = if update.is_array() { update.items() } else { vec![update] };
        for (rule, update) in rules.iter().zip(&variable.updates) {
            let Trigger::Data(source) = &update.trigger else { continue };
            rule.check(!shape.iter().skip(1).any(is_record), "record_axis_misplaced", "a record axis must come first")?;
            let mut documents = self.assembly.outwards(self.assembly.parts[variable.component].instance);
            let temporal =
                documents.find_map(|instance| instance.document.get("data_sources")?.get(source))?.get("temporal");
            let has_times = temporal.as_ref().is_some_and(|temporal| temporal.has("start"));
            let message = "this parameter has a record axis, and its source does not vary in time";
            rule.check(!has_pair || has_times, "record_axis_time_invariant_source", message);
            let Some(count) =
                [rule.get("from"), temporal].into_iter().find_map(|owner| owner?.get("records_per_sample"))
            else {
                continue;
            };
            let advice =
                "`records_per_sample` is deprecated: a first axis with `\"records\": true` says that there are two";
            count.warn_once("deprecated_records_per_sample", advice.into(), count.span());
            let message = format!("this disagrees with the shape of `{}`", variable.name);
            count.check(count.integer()? == 1 + i64::from(has_pair), "records_per_sample_invalid", &message);
        }
        Some(())
    }

    /// The format lets one model read another's variables by name, but two that need each other must be coupled.
    pub(super) fn check_mutual_references(&self) {
        let is_own_model = |id: ComponentId| {
            let part = &self.assembly.parts[id];
            part.instance == Assembly::ROOT && part.component.parent.is_none() && !part.has_reactions
        };
        let (mut reads, mut seen) = (BTreeMap::<ComponentId, BTreeMap<ComponentId, Span>>::new(), FxHashSet::default());
        for draft in self.drafts.iter().filter(|draft| self.assembly.parts.len() > 1 && is_own_model(draft.author)) {
            let mut pending: Vec<ExprId> = draft.rhs.into_iter().collect();
            while let Some(id) = pending.pop() {
                match &self.model.exprs[id] {
                    _ if !seen.insert((draft.author, id)) => {}
                    Node::Var(variable) if self.owner(*variable) != draft.author => {
                        reads.entry(draft.author).or_default().entry(self.owner(*variable)).or_insert(draft.span);
                    }
                    node => node.for_each_operand(|operand| pending.push(operand)),
                }
            }
        }
        let mut finished = FxHashSet::default();
        let cycle = reads.keys().find_map(|&start| find_cycle(&reads, &mut vec![start], &mut finished));
        if let Some(cycle) = cycle {
            let names: Vec<&str> = cycle.iter().map(|&model| self.model.components[model].name.as_str()).collect();
            let finding =
                Diagnostic::invalid("circular_dependency", format!("models read one another: {}", names.join(" -> ")));
            let advice = "declare a parameter in one of them, and feed it with a `variable_map`";
            self.findings.add(finding.at(reads[&cycle[0]][&cycle[1]]).advise(advice));
        }
    }

    /// The precision of the variables that declare none. From 2.4 a root may leave it to the caller.
    pub(super) fn choose_precision(&self) -> Precision {
        let (root, chosen) = (self.root(), self.session.options.precision);
        let implied = (root.version() < Version::OPERATORS).then_some(Precision::Float64);
        let declared = self.assembly.instances[Assembly::ROOT].precision.or(implied);
        if let Some((declared, chosen)) = declared.zip(chosen).filter(|(declared, chosen)| declared != chosen) {
            let finding = Diagnostic::invalid(
                "precision_choice_conflict",
                format!("{chosen:?} is asked for, and the document is {declared:?}"),
            );
            let field = root.get("domain").and_then(|domain| domain.get("element_type")).or_else(|| root.get("esm"));
            let note =
                "precision can be chosen for a document of format 2.4.0 or later that has no `domain.element_type`";
            self.findings.add(field.into_iter().fold(finding, |finding, field| finding.at(field.span())).note(note));
        }
        declared.or(chosen).unwrap_or_default()
    }

    /// Binary32 merges large integers, so a caller may not choose it for a variable that is compared as a key.
    pub(super) fn check_key_precision(&self) {
        if self.model.precision != Precision::Float32 || self.assembly.instances[Assembly::ROOT].precision.is_some() {
            return;
        }
        let exprs = &self.model.exprs;
        let read = |&id: &ExprId| match &exprs[unmarked(id, exprs)] {
            Node::Index(array, _) => {
                if let Node::Var(variable) = exprs[unmarked(*array, exprs)] {
                    Some(variable)
                } else {
                    None
                }
            }
            Node::Var(variable) => Some(*variable),
            _ => None,
        };
        for id in (0..exprs.len()).map(ExprId::new) {
            let keys: Vec<VarId> = match &exprs[id] {
                Node::Apply(Op::Eq | Op::Ne, operands) => operands.iter().filter_map(read).collect(),
                Node::Faq(faq) => faq.joins.iter().flat_map(columns).collect(),
                _ => continue,
            };
            for key in keys
                .into_iter()
                .map(|key| &self.model.variables[self.current(key)])
                .filter(|key| key.precision.is_none())
            {
                let message = format!("`{}` is compared for equality, and declares no precision", key.name);
                let finding = Diagnostic::invalid("key_precision_unspecified", message).at(exprs.span(id));
                self.findings.add(finding.label(key.span, "give it an `element_type`"));
            }
        }
    }
}

fn columns(join: &Join) -> Vec<VarId> {
    let Join::On { pairs, .. } = join else { return Vec::new() };
    pairs
        .iter()
        .flatten()
        .filter_map(|key| if let JoinKey::Column(column) = key { Some(*column) } else { None })
        .collect()
}

/// A cycle that can be reached from the end of `path`, with its first component repeated last.
fn find_cycle(
    reads: &BTreeMap<ComponentId, BTreeMap<ComponentId, Span>>,
    path: &mut Vec<ComponentId>,
    finished: &mut FxHashSet<ComponentId>,
) -> Option<Vec<ComponentId>> {
    let (&last, earlier) = path.split_last().filter(|(last, _)| !finished.contains(last))?;
    if let Some(start) = earlier.iter().position(|&model| model == last) {
        return Some(path[start..].to_vec());
    }
    for &next in reads.get(&last)?.keys() {
        path.push(next);
        if let Some(cycle) = deep(|| find_cycle(reads, path, finished)) {
            return Some(cycle);
        }
        path.pop();
    }
    finished.insert(last);
    None
}
