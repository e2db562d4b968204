//! `rate(R)` and `scale(R)`.

use super::caption::caption;
use crate::events::added::blank;
use crate::terms::Leaf;
use crate::{Array, Equation, ExprId, Model, Node, Op, Reaction, VarId, VariableKind};
use rustc_hash::FxHashMap;

/// What can be asked about a reaction by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Its rate law times its substrates.
    Rate,
    /// A factor on that, which is 1 by default.
    Scale,
}

impl Quantity {
    fn word(self) -> &'static str {
        match self {
            Quantity::Rate => "rate",
            Quantity::Scale => "scale",
        }
    }

    /// The full name of this quantity of a reaction, such as `Chemistry.rate(R6)`.
    pub fn name(self, model: &Model, reaction: &Reaction) -> String {
        format!("{}.{}({})", model.components[reaction.component].name, self.word(), reaction.id)
    }

    /// Whether a name has the form of such a name, or of a tail of one.
    pub fn is_meant_by(self, name: &str) -> bool {
        let head = name.strip_suffix(')').and_then(|name| name.split_once('(')).map_or("", |(head, _)| head);
        head.rsplit('.').next() == Some(self.word())
    }
}

/// Adds the observed value `rate(R)` of the reaction at a position, unless it is there. Its `scale` must come first.
pub fn add_rate(model: &mut Model, position: usize) -> VarId {
    let reaction = &model.reactions[position];
    let name = Quantity::Rate.name(model, reaction);
    if let Some(known) = model.variable_named(&name) {
        return known;
    }
    // It is described as the changing species with the most axes is.
    let participants = reaction.substrates.iter().chain(&reaction.products).map(|participant| participant.species);
    let changing = participants.filter(|&species| model.variables[species].kind == VariableKind::Unknown);
    let like = changing.rev().max_by_key(|&species| model.variables[species].shape.as_ref().map_or(0, Vec::len));
    let Reaction { component, speed, span, .. } = *reaction;

    let mut variable = blank(model, name, VariableKind::Unknown, like, span);
    variable.component = component;
    variable.units = variable.units.zip(model.domain.time_units.as_ref()).map(|(amount, time)| per(&amount, time));
    variable.description = Some(format!("The rate of {}", caption(model, reaction)));
    let id = model.variables.push(variable);
    let lhs = model.exprs.add(Node::Var(id), span);
    model.equations.push(Equation::new(lhs, speed, component, span));
    id
}

fn per(amount: &str, time: &str) -> String {
    let amount = if amount.is_empty() { "1" } else { amount };
    if time.chars().all(char::is_alphabetic) { format!("{amount}/{time}") } else { format!("{amount}/({time})") }
}

/// Adds the parameter `scale(R)` of the reactions at some positions, and multiplies their terms in every equation by it.
pub fn add_scales(model: &mut Model, positions: &[usize]) {
    let mut factors: FxHashMap<usize, ExprId> = FxHashMap::default();
    for &position in positions {
        let reaction = &model.reactions[position];
        let Reaction { component, speed, serial, span, .. } = *reaction;
        if factors.contains_key(&serial) {
            continue;
        }
        let mut variable = blank(model, Quantity::Scale.name(model, reaction), VariableKind::Parameter, None, span);
        variable.component = component;
        variable.units = Some("1".to_owned());
        variable.default = Some(Array::scalar(1.0));
        variable.description = Some(format!("A factor on the rate of {}", caption(model, reaction)));
        let id = model.variables.push(variable);
        let factor = model.exprs.add(Node::Var(id), span);
        model.reactions[position].speed = model.exprs.add(Node::Apply(Op::Mul, vec![factor, speed]), span);
        factors.insert(serial, factor);
    }
    if factors.is_empty() {
        return;
    }
    // Equal expressions are one node, so a reaction's terms are told from another's by their place in each sum.
    for position in 0..model.equations.len() {
        let equation = model.equations[position];
        let scaled = model.rebuild_terms(&equation, |model, leaf| Some(scale_terms(model, leaf, &factors)));
        model.equations[position].rhs = scaled.expect("every term is kept");
    }
}

fn scale_terms(model: &mut Model, leaf: Leaf, factors: &FxHashMap<usize, ExprId>) -> ExprId {
    let Some((serials, terms)) = leaf.by_reaction(model) else { return leaf.value };
    let factors: Vec<Option<ExprId>> = serials.iter().map(|serial| factors.get(serial).copied()).collect();
    let mut terms = terms.to_vec();
    let span = model.exprs.span(leaf.value);
    for (term, factor) in terms.iter_mut().zip(factors) {
        if let Some(factor) = factor {
            *term = model.exprs.add(Node::Apply(Op::Mul, vec![factor, *term]), span);
        }
    }
    if let [only] = terms[..] { only } else { model.exprs.add(Node::Apply(Op::Add, terms), span) }
}
