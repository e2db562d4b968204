//! What can be judged only of the whole model: bounds, record axes, a chosen precision, and the count of equations.

use super::Flattener;
use super::marker::unmarked;
use super::resolve::Scope;
use crate::compose::Assembly;
use crate::json::{Json, Value};
use crate::version::{self, Version};
use esmc_model::{ComponentId, ExprId, Join, JoinKey, Kind, Node, Obstacle, Op, Precision, Trigger, VarId, When};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashSet;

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
        let is_record = |set: &esmc_model::SetId| self.model.sets[*set].is_record_axis;
        let shape = variable.shape.as_deref().unwrap_or_default();
        let has_pair = shape.first().is_some_and(is_record);
        let update = json.get("update").filter(|_| json.version() >= Version::TEMPLATES_ONLY)?;
        let rules = if update.is_array() { update.items() } else { vec![update] };
        for (rule, update) in rules.iter().zip(&variable.updates) {
            let Trigger::Data(source) = &update.trigger else { continue };
            rule.check(!shape.iter().skip(1).any(is_record), "record_axis_misplaced", "a record axis must come first")?;
            let temporal = self.assembly.data_sources.get(source.as_str())?.get("temporal");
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

    /// Warns of something that a host may be able to live with, and makes `run` and `test` refuse it.
    pub(super) fn hinder_runs(
        &mut self,
        code: &'static str,
        message: String,
        advice: &str,
        variable: Option<String>,
        span: Span,
    ) {
        self.findings.add(Diagnostic::warning(code, message.clone()).at(span).advise(advice));
        let finding = Diagnostic::unsupported(code, message).at(span).advise(advice);
        self.model.run_obstacles.push(Obstacle { variable, finding });
    }

    /// Refuses an unknown that nothing defines or changes. It would keep its default, as if its equation were
    /// `D(x) = 0`, though that equation was more likely forgotten.
    pub(super) fn check_balance(&self, coupled: &FxHashSet<ComponentId>) {
        // An equation that failed, or an implicit one, may define any unknown, and has a refusal of its own.
        if self.findings.errors() > 0 || self.drafts.iter().any(|draft| draft.target.is_none()) {
            return;
        }
        // Where nothing evolves, an unknown with a default is simply given to the equations that there are.
        let evolves = self.drafts.iter().any(|draft| draft.target.is_some_and(|target| target.is_tendency));
        if !evolves && !self.drafts.is_empty() {
            return;
        }
        let mut provided = FxHashSet::default();
        for event in &self.model.events {
            let falling = if let When::Continuous { falling, .. } = &event.when { falling.as_deref() } else { None };
            provided.extend(event.affects.iter().chain(falling.unwrap_or_default()).map(|affect| affect.target));
        }
        let initial = self.model.initial_conditions.iter().chain(&self.model.initialization);
        provided.extend(initial.filter_map(|equation| Some(self.target(equation.lhs)?.variable)));

        for (id, variable) in self.model.variables.iter() {
            let is_held =
                variable.kind == Kind::Unknown && variable.default.is_some() && !self.defining.contains_key(&id);
            // The format does not count the equations of a model that is coupled.
            let is_coupled = coupled.contains(&self.owner(id));
            // Its fixtures of 1.0 write a given field as an unknown.
            let is_early = self.assembly.parts[variable.component].json.version() < Version::STRICT;
            let is_exempt = is_coupled || (is_early && !self.is_scalar(id));
            if is_held && !is_exempt && !provided.contains(&id) {
                let message = format!("no equation defines the unknown `{}`", variable.name);
                let finding = Diagnostic::invalid("equation_count_mismatch", message).at(variable.span);
                self.findings
                    .add(finding.advise("if it is meant to be constant, make it a parameter or give it the rate 0"));
            }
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
