//! Shares out the terms of a model's rates among the groups of components that a caller names.

use esmc_model::{ComponentId, Equation, ExprId, LeftSide, Model, Node, Op, Real, Reduce, VarId};
use esmc_runtime::Names;
use esmc_source::{Diagnostic, Report};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// A model with the terms of one group alone.
pub struct Terms {
    /// As the caller wrote it.
    pub name: String,
    pub model: Model,
    /// The names of the states that it has terms for.
    pub moving: HashSet<String>,
}

/// For each component, the position of its group. One that is not named goes with the component that holds it.
struct Membership(BTreeMap<ComponentId, usize>);

pub fn share_out(model: &Model, lists: &[Vec<String>]) -> Result<Vec<Terms>, Report> {
    let membership = Membership::new(model, lists).map_err(|finding| model.report([finding]))?;
    let findings = unclaimed_terms(model, &membership);
    if !findings.is_empty() {
        return Err(model.report(findings));
    }
    let group = |(position, list): (usize, &Vec<String>)| {
        let group = select(model, list.join(","), |component| membership.of(model, component) == Some(position));
        check(&group).map(|()| group).map_err(|finding| model.report([finding]))
    };
    lists.iter().enumerate().map(group).collect()
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::invalid("split", message)
}

impl Membership {
    fn new(model: &Model, lists: &[Vec<String>]) -> Result<Self, Diagnostic> {
        let names = Names::new(model.components.as_slice().iter().map(|component| &*component.name));
        let mut named = BTreeMap::new();
        for (group, list) in lists.iter().enumerate() {
            for name in list {
                let component = ComponentId::new(crate::find(&names, "component", name)?);
                if named.insert(component, group).is_some() {
                    return Err(invalid(format!("`{name}` is named twice, and its terms can be in one group only")));
                }
            }
        }
        Ok(Membership(named))
    }

    fn of(&self, model: &Model, component: ComponentId) -> Option<usize> {
        let mut outwards = std::iter::successors(Some(component), |&inner| model.components[inner].parent);
        outwards.find_map(|component| self.0.get(&component).copied())
    }
}

/// The state whose rate an equation gives, if it gives one.
fn state_of(model: &Model, equation: &Equation) -> Option<VarId> {
    if let LeftSide::Rate(cells) = model.left_side(equation) { Some(cells.variable) } else { None }
}

fn is_zero(model: &Model, expr: ExprId) -> bool {
    match &model.exprs[expr] {
        Node::Number(Real(number)) => *number == 0.0,
        Node::Faq(faq) => faq.reduce == Reduce::Sum && is_zero(model, faq.body),
        _ => false,
    }
}

/// One finding for each component that adds to a rate, and is in no group.
fn unclaimed_terms(model: &Model, membership: &Membership) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    let mut reported = BTreeSet::new();
    for equation in &model.equations {
        let Some(state) = state_of(model, equation) else { continue };
        for term in model.terms(equation).into_iter().filter(|term| !is_zero(model, term.value)) {
            if membership.of(model, term.component).is_none() && reported.insert(term.component) {
                let component = &model.components[term.component];
                let message = format!(
                    "`{}` adds to the rate of `{}`, and is in no group",
                    component.name, model.variables[state].name
                );
                let advice = format!("add `--split {}`, or name it in one of the groups", component.name);
                findings.push(invalid(message).at(component.span).advise(advice));
            }
        }
    }
    findings
}

fn select(whole: &Model, name: String, is_member: impl Fn(ComponentId) -> bool) -> Terms {
    let mut model = whole.clone();
    let mut moving = HashSet::new();
    for (position, equation) in whole.equations.iter().enumerate() {
        let Some(state) = state_of(whole, equation) else { continue };
        let terms = model.select_terms(equation, &is_member).filter(|&terms| !is_zero(&model, terms));
        if terms.is_some() {
            moving.insert(whole.variables[state].name.clone());
        }
        if terms != Some(equation.rhs) {
            let rhs = in_place_of(&mut model, equation, state, terms);
            model.equations[position] = Equation { rhs, attribution: None, ..*equation };
        }
    }
    Terms { name, model, moving }
}

/// Some terms or none, in a form that says as much about the state's cells as the whole right side did.
fn in_place_of(model: &mut Model, equation: &Equation, state: VarId, terms: Option<ExprId>) -> ExprId {
    let zero = model.exprs.add(Node::Number(Real(0.0)), equation.span);
    let binds_subscripts = model.left_side(equation).cells().is_some_and(|cells| {
        let is_index = |id: &ExprId| matches!(model.exprs[*id], Node::Loop(_));
        cells.domain.is_none() && model.exprs.reachable(cells.subscripts.iter().copied(), |_| true).iter().any(is_index)
    });
    let node = match (&model.exprs[equation.rhs], terms) {
        (Node::Faq(faq), None) if binds_subscripts => {
            let ranges = faq.ranges.iter().filter(|(index, _)| faq.output.contains(&Some(*index))).cloned().collect();
            Node::Faq(Box::new(esmc_model::Faq {
                ranges,
                body: zero,
                filter: None,
                joins: Vec::new(),
                ..(**faq).clone()
            }))
        }
        // A state without a declared shape has that of its right side. The arm that is not taken costs nothing.
        _ if model.variables[state].shape.is_none() => {
            Node::Apply(Op::IfElse, vec![zero, equation.rhs, terms.unwrap_or(zero)])
        }
        _ => return terms.unwrap_or(zero),
    };
    model.exprs.add(node, equation.span)
}

fn check(group: &Terms) -> Result<(), Diagnostic> {
    if group.moving.is_empty() {
        let finding = invalid(format!("`{}` adds to no rate, so there is nothing for its group to do", group.name));
        return Err(finding.advise("what the groups read, such as the weather, needs no group of its own"));
    }
    let Some(reader) = first_rate_read(&group.model) else { return Ok(()) };
    let message = format!("the terms of `{}` read a rate, of which a group knows only its own part", group.name);
    Err(Diagnostic::unsupported("split", message).at(group.model.exprs.span(reader)).advise("run it without `--split`"))
}

/// A `D` that the rates read, themselves or through observed values.
fn first_rate_read(model: &Model) -> Option<ExprId> {
    let mut definitions = BTreeMap::<VarId, Vec<ExprId>>::new();
    let mut pending = Vec::new();
    for equation in &model.equations {
        match model.left_side(equation) {
            LeftSide::Rate(_) => pending.push(equation.rhs),
            LeftSide::Definition(cells) => definitions.entry(cells.variable).or_default().push(equation.rhs),
            LeftSide::Constraint(_) | LeftSide::Implicit => {}
        }
    }
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop() {
        match &model.exprs[id] {
            _ if !seen.insert(id) => {}
            Node::Derivative(_) => return Some(id),
            Node::Var(variable) => pending.extend(definitions.remove(variable).unwrap_or_default()),
            node => node.for_each_operand(|operand| pending.push(operand)),
        }
    }
    None
}
