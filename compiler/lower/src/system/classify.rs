//! What each equation defines, and so what each variable is.

use crate::analysis::reachable;
use crate::context::{Lowerer, Moment};
use esmc_model::{Equation, ExprId, Faq, Kind, Node, SetId, SetKind, Trigger, VarId};
use esmc_source::{Diagnostic, Span};
use esmc_tape::Rule;
use rustc_hash::FxHashSet;

/// What a variable is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Parameter,
    State,
    Observed,
    /// It receives the members of a derived set.
    Members(SetId),
    /// Nothing that can be compiled defines it, which has been reported.
    #[default]
    Undefined,
}

/// An equation that gives some or all cells of a variable.
#[derive(Clone, Copy)]
pub struct Piece<'m> {
    pub rule: Rule,
    pub span: Span,
    pub rhs: ExprId,
    /// Whether it gives the derivative of those cells.
    pub is_rate: bool,
    /// The `faq` whose output indices the subscripts use.
    pub domain: Option<(ExprId, &'m Faq)>,
    /// Where the cells go. Without any, the piece is the whole variable.
    pub subscripts: &'m [ExprId],
    /// What the states on its right side stand for.
    pub moment: Moment,
}

/// The equations of one variable.
#[derive(Clone, Default)]
pub struct Unknown<'m> {
    pub role: Role,
    pub definitions: Vec<Piece<'m>>,
    pub rates: Vec<Piece<'m>>,
    pub starts: Vec<Piece<'m>>,
    /// The rule of its declaration.
    pub declaration: Option<Rule>,
    /// Its position among the states.
    pub block: usize,
    /// For a variable of `skolem` keys, the numbers in one.
    pub key_width: Option<usize>,
}

/// A left side, taken apart.
struct Target<'m> {
    variable: VarId,
    is_rate: bool,
    domain: Option<(ExprId, &'m Faq)>,
    subscripts: &'m [ExprId],
}

impl<'m> Lowerer<'m> {
    pub(super) fn classify(&mut self) {
        let (model, mut constrained) = (self.model, FxHashSet::default());
        let defined: FxHashSet<VarId> =
            model.equations.iter().filter_map(|equation| Some(self.target(equation.lhs)?.variable)).collect();
        for equation in &model.equations {
            match self.target(equation.lhs).filter(|target| !self.constrains_right_side(equation, target, &defined)) {
                Some(target) => self.add_equation(equation, &target),
                None => constrained.extend(self.refuse_implicit(equation)),
            }
        }
        let affected: FxHashSet<VarId> =
            model.events.iter().flat_map(|event| &event.affects).map(|a| a.target).collect();
        for (set, declared) in model.sets.iter() {
            if let SetKind::Derived { member_factor: Some(variable), .. } = declared.kind {
                self.unknowns[variable].role = Role::Members(set);
            }
        }
        model.initial_conditions.iter().for_each(|equation| self.add_start(equation));
        model.initialization.iter().for_each(|equation| self.refuse_start(equation));
        for variable in model.variables.ids() {
            self.unknowns[variable].role =
                self.role(variable, constrained.contains(&variable), affected.contains(&variable));
        }
        for variable in self.defined_in_order() {
            self.unknowns[variable].key_width = self.key_body(variable).map(|body| self.key_width(body));
        }
    }

    /// Whether an equation is like `K = x * x`: a parameter on the left, and on the right an unknown without an equation.
    fn constrains_right_side(&self, equation: &Equation, target: &Target, defined: &FxHashSet<VarId>) -> bool {
        let model = self.model;
        let is_sought = |id: ExprId| matches!(model.exprs[id], Node::Var(read) if model.variables[read].kind == Kind::Unknown && !defined.contains(&read));
        model.variables[target.variable].kind == Kind::Parameter
            && !target.is_rate
            && reachable(model, equation.rhs, |_| true).into_iter().any(is_sought)
    }

    /// The `skolem` that gives each cell of a variable.
    pub(super) fn key_body(&self, variable: VarId) -> Option<ExprId> {
        let [piece] = self.unknowns[variable].definitions[..] else { return None };
        let body = match &self.model.exprs[piece.rhs] {
            Node::Faq(faq) if !faq.distinct => faq.body,
            _ => piece.rhs,
        };
        matches!(self.model.exprs[body], Node::Skolem(_)).then_some(body)
    }

    /// The states and the observed variables, in the order of their first equations.
    pub(super) fn defined_in_order(&self) -> Vec<VarId> {
        let first = |(variable, unknown): (VarId, &Unknown)| {
            let piece = unknown.rates.first().or(unknown.definitions.first())?;
            matches!(unknown.role, Role::State | Role::Observed).then_some((piece.rule, variable))
        };
        let mut defined: Vec<(Rule, VarId)> = self.unknowns.iter().filter_map(first).collect();
        defined.sort_unstable();
        defined.into_iter().map(|(_, variable)| variable).collect()
    }

    fn target(&self, lhs: ExprId) -> Option<Target<'m>> {
        let exprs = &self.model.exprs;
        let (domain, mut inner) = match &exprs[lhs] {
            Node::Faq(faq) if faq.filter.is_none() && faq.joins.is_empty() && !faq.distinct => {
                (Some((lhs, &**faq)), faq.body)
            }
            _ => (None, lhs),
        };
        // An index of a subscript that is no output is summed over, which makes the equation a constraint.
        let is_summed =
            |faq: &Faq| faq.ranges.iter().any(|&(s, _)| self.uses(faq.body, s) && !faq.output.contains(&Some(s)));
        if domain.is_some_and(|(_, faq)| is_summed(faq)) {
            return None;
        }
        let (mut is_rate, mut subscripts) = (false, &[][..]);
        loop {
            match &exprs[inner] {
                Node::Derivative(operand) if !is_rate => (is_rate, inner) = (true, *operand),
                Node::Index(array, list) if subscripts.is_empty() => (subscripts, inner) = (list, *array),
                &Node::Var(variable) => {
                    return Some(Target {
                        variable,
                        is_rate,
                        domain: domain.filter(|_| !subscripts.is_empty()),
                        subscripts,
                    });
                }
                _ => return None,
            }
        }
    }

    /// The piece that an equation is. Subscripts that no `faq` on the left binds belong to the one on the right.
    fn piece(&mut self, name: &str, equation: &Equation, target: &Target<'m>, moment: Moment) -> Piece<'m> {
        let (rule, exprs) = (self.rule(name, equation.span), &self.model.exprs);
        let Target { domain, subscripts, .. } = *target;
        let symbols = subscripts.iter().map(|&id| if let Node::Loop(symbol) = exprs[id] { Some(symbol) } else { None });
        let is_bare = domain.is_none() && !self.traits[equation.lhs].free.is_empty();
        let is_whole =
            is_bare && matches!(&exprs[equation.rhs], Node::Faq(faq) if symbols.eq(faq.output.iter().copied()));
        Piece {
            rule,
            span: equation.span,
            rhs: equation.rhs,
            is_rate: target.is_rate,
            domain,
            subscripts: if is_whole { &[] } else { subscripts },
            moment,
        }
    }

    fn add_equation(&mut self, equation: &Equation, target: &Target<'m>) {
        let name = self.name(target.variable);
        let rule = if target.is_rate { format!("D({name})") } else { name.to_owned() };
        let piece = self.piece(&rule, equation, target, Moment::Now);
        let unknown = &mut self.unknowns[target.variable];
        if target.is_rate { unknown.rates.push(piece) } else { unknown.definitions.push(piece) }
    }

    fn add_start(&mut self, equation: &Equation) {
        let is_state = |target: &Target| {
            let (kind, unknown) = (self.model.variables[target.variable].kind, &self.unknowns[target.variable]);
            !target.is_rate && kind == Kind::Unknown && unknown.definitions.is_empty()
        };
        let Some(target) = self.target(equation.lhs).filter(is_state) else { return self.refuse_start(equation) };
        let piece = self.piece(&format!("ic({})", self.name(target.variable)), equation, &target, Moment::Start);
        self.unknowns[target.variable].starts.push(piece);
    }

    fn refuse_start(&mut self, equation: &Equation) {
        let text =
            format!("the initial condition `{}` is not solved for one state", self.model.show_equation(equation));
        let finding = Diagnostic::unsupported("implicit_equation", text).at(equation.span);
        self.record(finding.note("esmc solves initial conditions by substitution only"));
    }

    /// Refuses an equation that defines no variable, and gives the variables that it names.
    fn refuse_implicit(&mut self, equation: &Equation) -> Vec<VarId> {
        let model = self.model;
        let nodes = [equation.lhs, equation.rhs].map(|side| reachable(model, side, |_| true));
        let unlowered = |&id: &ExprId| if let Node::Unlowered(op, _) = model.exprs[id] { Some(op) } else { None };
        let finding = match nodes[0].iter().find_map(unlowered) {
            Some(op) => {
                let text = format!("no rewrite rule lowered the operator `{}` on a left side", model.exprs.name(op));
                Diagnostic::invalid("unlowered_operator", text)
            }
            None => {
                let text = format!("the equation `{}` is implicit", model.show_equation(equation));
                Diagnostic::unsupported("implicit_equation", text)
                    .advise("solve it for one unknown, and put that unknown or its derivative alone on the left")
            }
        };
        self.record(finding.at(equation.span));
        nodes
            .concat()
            .into_iter()
            .filter_map(|id| if let Node::Var(v) = model.exprs[id] { Some(v) } else { None })
            .collect()
    }

    fn role(&mut self, variable: VarId, is_constrained: bool, is_affected: bool) -> Role {
        let (declared, unknown, name) =
            (&self.model.variables[variable], &self.unknowns[variable], self.name(variable));
        let noise = declared.updates.iter().find(|update| matches!(update.trigger, Trigger::Wiener));
        let finding = match (declared.kind, unknown.rates.first(), unknown.definitions.first()) {
            (_, None, None) if matches!(unknown.role, Role::Members(_)) => return unknown.role,
            (Kind::Parameter, None, None) => {
                let Some(update) = noise else { return Role::Parameter };
                let text = format!("`{name}` is noise, and esmc compiles no stochastic equations");
                self.record(Diagnostic::unsupported("stochastic_parameter", text).at(update.span));
                return Role::Parameter;
            }
            (Kind::Parameter, Some(piece), _) | (Kind::Parameter, _, Some(piece)) => {
                Diagnostic::invalid("equation_defines_parameter", format!("an equation defines the parameter `{name}`"))
                    .at(piece.span)
                    .advise("declare it as an unknown")
            }
            (Kind::Unknown, Some(rate), Some(piece)) => Diagnostic::unsupported(
                "implicit_equation",
                format!("an algebraic equation constrains the state `{name}`"),
            )
            .at(piece.span)
            .label(rate.span, "its derivative is given here"),
            (Kind::Unknown, Some(_), None) => return Role::State,
            (Kind::Unknown, None, Some(_)) => return Role::Observed,
            (Kind::Unknown, None, None) if is_constrained => return Role::Undefined,
            // It keeps its initial value, unless an event changes it.
            (Kind::Unknown, None, None) if declared.default.is_some() || !unknown.starts.is_empty() || is_affected => {
                return Role::State;
            }
            (Kind::Unknown, None, None) => {
                Diagnostic::invalid("equation_count_mismatch", format!("no equation defines the unknown `{name}`"))
                    .at(declared.span)
            }
        };
        self.record(finding);
        Role::Undefined
    }
}
