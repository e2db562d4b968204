//! Tests each claim about units.

use super::clock::{Clock, Setting};
use super::explain::{self, COUPLING, INCONSISTENCY, Quantity};
use super::rules::{Angles, Inference, Literals};
use super::tendencies::{self, State, Tendency};
use crate::flatten::draft::{Claim, Merger, Relation};
use esmc_model::units::{Base, Unit};
use esmc_model::{ExprId, Node, Op, VarId};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashSet;

/// How far a conversion factor that is written as a bare number may be from the exact one: 0.447 for 0.44704.
const ROUNDING: f64 = 2e-3;

/// A variable times a bare number.
struct Scaled {
    factor: f64,
    variable: Quantity,
}

pub struct Judge<'a> {
    pub inference: Inference<'a>,
    clock: &'a Clock,
}

impl<'a> Judge<'a> {
    pub fn new(inference: Inference<'a>, clock: &'a Clock) -> Self {
        Judge { inference, clock }
    }

    /// The faults inside a claim's expressions that no earlier claim has met, and then its own.
    pub fn faults(&mut self, claim: &Claim) -> Vec<Diagnostic> {
        for expr in claim.relation.exprs() {
            self.inference.unit(expr);
        }
        let own = self.judge(&claim.relation, claim.span);
        let inner = std::mem::take(&mut self.inference.faults);
        inner.into_iter().map(|fault| explain::located(fault, claim.span)).chain(own).collect()
    }

    fn judge(&mut self, relation: &Relation, span: Span) -> Option<Diagnostic> {
        let tendencies = tendencies::of(&mut self.inference, relation);
        if !tendencies.is_empty() {
            return tendencies.iter().find_map(|tendency| self.tendency(tendency, span));
        }
        match *relation {
            Relation::Equation { lhs, rhs } => {
                let say = |given: &Unit, wanted: &Unit| {
                    format!("the left side is in `{wanted}`, and the right side in `{given}`")
                };
                self.equal(lhs, rhs, INCONSISTENCY, span, say)
                    .or_else(|| self.conversion(lhs, rhs, INCONSISTENCY, span))
            }
            Relation::Sets { target, value } => self.equal(target, value, INCONSISTENCY, span, |given, wanted| {
                format!("a variable in `{wanted}` is set to a value in `{given}`")
            }),
            Relation::Bounds { target, value } => self.equal(target, value, INCONSISTENCY, span, |given, wanted| {
                format!("a variable in `{wanted}` is bounded by one in `{given}`")
            }),
            Relation::Feeds { target, value } => self
                .zero_point(target, value, span)
                .or_else(|| self.equal(target, value, COUPLING, span, fed))
                .or_else(|| self.conversion(target, value, COUPLING, span)),
            Relation::Scales(factor) => self.pure_factor(factor, span),
            Relation::Merges(merger) => self.merger(merger, span),
            Relation::Reaction { ref changed, .. } => self.alike(changed, span),
            Relation::Sound(_) => None,
        }
    }

    fn equal(
        &mut self,
        target: ExprId,
        value: ExprId,
        code: &'static str,
        span: Span,
        say: impl Fn(&Unit, &Unit) -> String,
    ) -> Option<Diagnostic> {
        let wanted = self.inference.quantity(target)?;
        let given = self.inference.quantity(value)?;
        if Angles::MeetNumbers.agree(&wanted.unit, &given.unit) {
            return None;
        }
        let message = say(&given.unit, &wanted.unit);
        let fault = explain::mismatch(self.inference.store, code, message, span, &[&wanted, &given]);
        Some(explain::mend(fault, &given.unit, &wanted.unit))
    }

    /// A tendency is in its state's unit per unit of time, and all use the same unit of time.
    fn tendency(&mut self, tendency: &Tendency, span: Span) -> Option<Diagnostic> {
        let Tendency { state, of, rate } = tendency;
        let time = self.clock.setting.as_ref().map_or_else(Unit::second, |setting| setting.unit.clone());
        let ratio = of.over(rate)?;
        let has_pure_literals = self.inference.literals == Literals::Pure;
        let is_sound = match state {
            // The format's later rule for bare numbers compares dimensions alone, and leaves reactions out.
            State::Species(_) if has_pure_literals => true,
            _ if has_pure_literals => ratio.measure().has_only(Base::TIME),
            // A model may be written in dimensionless time, and noise goes with the root of time.
            _ => ratio.agrees_with(&time) || ratio.agrees_with(&Unit::one()) || is_root_of(&ratio, &time),
        };
        if is_sound {
            return None;
        }
        let store = self.inference.store;
        let wanted = of.over(&time)?;
        let mut fault = match *state {
            State::Differentiated { operand, value } => {
                let parts =
                    [&Quantity { expr: operand, unit: of.clone() }, &Quantity { expr: value, unit: rate.clone() }];
                let message = format!("the derivative is in `{wanted}`, and is given a value in `{rate}`");
                explain::mismatch(store, INCONSISTENCY, message, span, &parts)
            }
            State::Species(species) => {
                let message = format!("the rate times the substrates is in `{rate}`, and must be in `{wanted}`");
                self.declaration(Diagnostic::invalid(INCONSISTENCY, message).at(span), species, of)
            }
        };
        if let Some(Setting { span: setter, .. }) = self.clock.setting.as_ref().filter(|_| tendency.implied().is_some())
        {
            fault = fault.label(*setter, format!("this counts time in `{time}`"));
        }
        Some(explain::mend(fault, rate, &wanted))
    }

    /// Whatever the unit of its rate, a reaction adds multiples of one number to all its species.
    fn alike(&self, species: &[VarId], span: Span) -> Option<Diagnostic> {
        let mut known = species.iter().filter_map(|&one| Some((one, self.inference.variables[one].as_ref()?)));
        let (first, wanted) = known.next()?;
        let (other, given) = known.find(|(_, unit)| !unit.agrees_with(wanted))?;
        let message = format!("this reaction changes species in `{wanted}` and in `{given}` at one speed");
        let fault = self.declaration(Diagnostic::invalid(INCONSISTENCY, message).at(span), first, wanted);
        Some(self.declaration(fault, other, given).note(explain::difference(given, wanted, 0.0)))
    }

    /// A variable times a bare number, given to one of the same dimension at another scale, is being converted.
    fn conversion(&mut self, target: ExprId, value: ExprId, code: &'static str, span: Span) -> Option<Diagnostic> {
        let Scaled { factor, variable: given } = self.scaled_variable(value)?;
        let wanted = self.inference.quantity(target)?;
        let exact = given.unit.factor_to(&wanted.unit).filter(|_| !given.unit.agrees_with(&wanted.unit))?;
        if could_convert(factor, exact, &given.unit) {
            return None;
        }
        let [factor, exact] = [factor, exact].map(explain::number);
        let message =
            format!("`{}` becomes `{}` by a factor of {exact}, and this has {factor}", given.unit, wanted.unit);
        let fault = explain::mismatch(self.inference.store, code, message, span, &[&wanted, &given]);
        Some(fault.advise("if the number is more than a conversion, write it as a `const` with `units`"))
    }

    /// The number and the variable of which `id` is the product or the quotient.
    fn scaled_variable(&mut self, id: ExprId) -> Option<Scaled> {
        let graph = &self.inference.store.graph;
        let Node::Apply(op, operands) = graph.node(id)? else { return None };
        let [first, second] = operands[..] else { return None };
        let (factor, variable) = match (op, graph.node(first)?, graph.node(second)?) {
            (Op::Mul, Node::Number(number), Node::Var(_)) => (number.0, second),
            (Op::Mul, Node::Var(_), Node::Number(number)) => (number.0, first),
            (Op::Div, Node::Var(_), Node::Number(number)) => (1.0 / number.0, first),
            _ => return None,
        };
        Some(Scaled { factor, variable: self.inference.quantity(variable)? })
    }

    /// Temperature scales differ in their zero too, which only a sum can mend.
    fn zero_point(&mut self, target: ExprId, value: ExprId, span: Span) -> Option<Diagnostic> {
        let wanted = self.inference.quantity(target)?;
        let given = self.inference.quantity(value).or_else(|| Some(self.scaled_variable(value)?.variable))?;
        let offset = given.unit.offset_to(&wanted.unit);
        if offset == 0.0 || self.has_sum(value) {
            return None;
        }
        let message = fed(&given.unit, &wanted.unit);
        let fault = explain::mismatch(self.inference.store, COUPLING, message, span, &[&wanted, &given]);
        let fault = fault.note(explain::difference(&given.unit, &wanted.unit, offset));
        Some(fault.advise("write that as the coupling's expression; if both are differences, declare both in `K`"))
    }

    /// Whether anything is added on the way from the variables to the value of `root`.
    fn has_sum(&self, root: ExprId) -> bool {
        let graph = &self.inference.store.graph;
        let mut pending = vec![root];
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            match &graph[id] {
                _ if !seen.insert(id) => {}
                Node::Apply(Op::Add | Op::Sub, _) => return true,
                Node::Index(array, _) => pending.push(*array),
                Node::Faq(faq) => pending.push(faq.body),
                node => node.for_each_operand(|operand| pending.push(operand)),
            }
        }
        false
    }

    fn pure_factor(&mut self, factor: ExprId, span: Span) -> Option<Diagnostic> {
        let one = Unit::one();
        let given = self.inference.quantity(factor).filter(|given| !Angles::MeetNumbers.agree(&given.unit, &one))?;
        let message = format!("a tendency is multiplied by a value in `{}`, which is not a pure number", given.unit);
        let fault = explain::mismatch(self.inference.store, COUPLING, message, span, &[&given]);
        Some(explain::mend(fault, &given.unit, &one))
    }

    fn merger(&self, Merger { absorbed, survivor, factor }: Merger, span: Span) -> Option<Diagnostic> {
        let variables = self.inference.variables;
        let given = variables[absorbed].as_ref()?;
        let wanted = variables[survivor].as_ref()?;
        let offset = given.offset_to(wanted);
        let is_read = self.inference.declared.read_unscaled.contains(&absorbed);
        let is_sound = match given.factor_to(wanted) {
            _ if factor == 1.0 || is_read => Angles::MeetNumbers.agree(given, wanted),
            Some(exact) if !given.agrees_with(wanted) => could_convert(factor, exact, given),
            // The factor is a weight, or has a dimension of its own.
            _ => true,
        };
        if is_sound && offset == 0.0 {
            return None;
        }
        let scaled =
            if factor == 1.0 { String::new() } else { format!(", by a factor of {}", explain::number(factor)) };
        let message = format!("this makes one variable of one in `{given}` and one in `{wanted}`{scaled}");
        let fault = self.declaration(Diagnostic::invalid(COUPLING, message).at(span), absorbed, given);
        let fault = self.declaration(fault, survivor, wanted).note(explain::difference(given, wanted, offset));
        let unscaled = is_read.then_some("the factor scales the equation, and not the value that its readers get");
        Some(unscaled.into_iter().fold(fault, Diagnostic::note))
    }

    fn declaration(&self, fault: Diagnostic, variable: VarId, unit: &Unit) -> Diagnostic {
        explain::declaration(fault, &self.inference.store.variables[variable], unit)
    }
}

fn is_root_of(root: &Unit, unit: &Unit) -> bool {
    root.times(root).is_some_and(|square| square.agrees_with(unit))
}

fn fed(given: &Unit, wanted: &Unit) -> String {
    format!("this coupling hands a value in `{given}` to a variable in `{wanted}`")
}

/// Whether `factor` could be the conversion `exact` of a value in `given`, perhaps with a sign, a half or the like.
fn could_convert(factor: f64, exact: f64, given: &Unit) -> bool {
    let ratio = (factor / exact).abs();
    let is_near = |plain: f64| (ratio / plain - 1.0).abs() <= ROUNDING;
    // Between fractions a factor may hold a ratio of molar masses, and only a bare power of ten is surely a scale.
    let decades = libm::log10(factor.abs());
    let may_hold_more = given.is_dimensionless() && (decades - decades.round()).abs() > 1e-9;
    factor == 0.0 || may_hold_more || [1.0, 2.0, 3.0, 4.0].into_iter().any(|n| is_near(n) || is_near(1.0 / n))
}
