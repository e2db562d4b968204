//! Finds what each equation gives, and so what each variable is.

use super::equations::{Domain, Equations, Gives, Piece, Role, VariableEquations};
use super::patterns::as_variable;
use super::traits::Traits;
use crate::place::Moment;
use esmc_model::{Cells, Equation, ExprId, LeftSide, Model, Node, SetKind, Trigger, VarId, VariableKind};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

pub fn classify<'m>(model: &'m Model, traits: &Traits) -> Equations<'m> {
    let of_variables = model.variables.ids().map(|_| VariableEquations::default()).collect();
    let equations = Equations { of_variables, pieces: Vec::new(), findings: Vec::new() };
    let mut classifier = Classifier { model, traits, equations };

    let constrained = classifier.add_equations();
    classifier.add_initial_conditions();
    classifier.assign_roles(&constrained);
    classifier.equations
}

struct Classifier<'a, 'm> {
    model: &'m Model,
    traits: &'a Traits,
    equations: Equations<'m>,
}

impl<'m> Classifier<'_, 'm> {
    /// Adds the equations that hold at all times, and gives the variables that the implicit ones name.
    fn add_equations(&mut self) -> FxHashSet<VarId> {
        let model = self.model;
        let left_sides: Vec<LeftSide> = model.equations.iter().map(|equation| model.left_side(equation)).collect();
        let defined: FxHashSet<VarId> = left_sides.iter().filter_map(|side| Some(side.cells()?.variable)).collect();

        let mut constrained = FxHashSet::default();
        for (equation, left_side) in model.equations.iter().zip(left_sides) {
            match left_side {
                LeftSide::Rate(cells) => self.add_piece(equation, cells, Gives::Rate),
                LeftSide::Definition(cells) if !self.constrains_right_side(equation, cells.variable, &defined) => {
                    self.add_piece(equation, cells, Gives::Value);
                }
                _ => {
                    self.equations.findings.push(implicit_equation(model, equation));
                    constrained.extend(variables_in(model, equation.lhs).chain(variables_in(model, equation.rhs)));
                }
            }
        }
        constrained
    }

    /// Whether an equation is like `K = x * x`, where `K` is a parameter and no equation defines the unknown `x`.
    fn constrains_right_side(&self, equation: &Equation, left: VarId, defined: &FxHashSet<VarId>) -> bool {
        let variables = &self.model.variables;
        let is_sought = |read: VarId| variables[read].kind == VariableKind::Unknown && !defined.contains(&read);
        variables[left].kind == VariableKind::Parameter && variables_in(self.model, equation.rhs).any(is_sought)
    }

    fn add_initial_conditions(&mut self) {
        let model = self.model;
        for equation in &model.initial_conditions {
            match model.left_side(equation) {
                LeftSide::Definition(cells) if self.may_be_state(cells.variable) => {
                    self.add_piece(equation, cells, Gives::Start);
                }
                _ => self.equations.findings.push(implicit_start(model, equation)),
            }
        }
        self.equations.findings.extend(model.initialization.iter().map(|equation| implicit_start(model, equation)));
    }

    fn may_be_state(&self, variable: VarId) -> bool {
        self.model.variables[variable].kind == VariableKind::Unknown && self.equations[variable].definitions.is_empty()
    }

    fn add_piece(&mut self, equation: &Equation, cells: Cells<'m>, gives: Gives) {
        let piece = Piece {
            number: self.equations.pieces.len(),
            span: equation.span,
            variable: cells.variable,
            gives,
            domain: cells.domain.map(|(id, faq)| Domain { id, faq }),
            subscripts: if self.is_indexed_from_right(equation, cells) { &[] } else { cells.subscripts },
            rhs: equation.rhs,
            moment: if gives == Gives::Start { Moment::Start } else { Moment::Now },
        };
        self.equations.pieces.push(piece);
        let own = &mut self.equations.of_variables[cells.variable];
        match gives {
            Gives::Value => own.definitions.push(piece),
            Gives::Rate => own.rates.push(piece),
            Gives::Start => own.starts.push(piece),
        }
    }

    /// Whether an equation is like `x[i, j] = faq[i, j](..)`, which gives the whole of `x`.
    fn is_indexed_from_right(&self, equation: &Equation, cells: Cells) -> bool {
        let exprs = &self.model.exprs;
        let Node::Faq(faq) = &exprs[equation.rhs] else { return false };
        let as_index = |&id: &ExprId| if let Node::Loop(symbol) = exprs[id] { Some(symbol) } else { None };
        cells.domain.is_none()
            && !self.traits.is_closed(equation.lhs)
            && cells.subscripts.iter().map(as_index).eq(faq.output.iter().copied())
    }

    fn assign_roles(&mut self, constrained: &FxHashSet<VarId>) {
        let model = self.model;
        for (set, declared) in model.sets.iter() {
            if let SetKind::Derived { producer, member_factor: Some(variable) } = declared.kind {
                self.equations.of_variables[variable].role = Role::Members { set, producer };
            }
        }

        let affects = model.events.iter().flat_map(|event| &event.affects);
        let affected: FxHashSet<VarId> = affects.map(|affect| affect.target).collect();
        for variable in model.variables.ids() {
            let role = match self.role(variable, constrained, &affected) {
                Ok(role) => role,
                Err(finding) => {
                    self.equations.findings.push(finding);
                    Role::Undefined
                }
            };
            if role == Role::Parameter {
                self.equations.findings.extend(noise(model, variable));
            }
            self.equations.of_variables[variable].role = role;
        }
    }

    fn role(
        &self,
        variable: VarId,
        constrained: &FxHashSet<VarId>,
        affected: &FxHashSet<VarId>,
    ) -> Result<Role, Diagnostic> {
        let declared = &self.model.variables[variable];
        let own = &self.equations[variable];
        let name = &declared.name;
        let has_start = declared.default.is_some() || !own.starts.is_empty();
        match (declared.kind, own.rates.first(), own.definitions.first()) {
            (_, None, None) if matches!(own.role, Role::Members { .. }) => Ok(own.role),
            (VariableKind::Parameter, None, None) => Ok(Role::Parameter),
            (VariableKind::Parameter, Some(piece), _) | (VariableKind::Parameter, _, Some(piece)) => {
                let text = format!("an equation defines the parameter `{name}`");
                let finding = Diagnostic::invalid("equation_defines_parameter", text).at(piece.span);
                Err(finding.advise("declare it as an unknown"))
            }
            (VariableKind::Unknown, Some(rate), Some(definition)) => {
                let text = format!("an algebraic equation constrains the state `{name}`");
                let finding = Diagnostic::unsupported("implicit_equation", text).at(definition.span);
                Err(finding.label(rate.span, "its derivative is given here"))
            }
            (VariableKind::Unknown, Some(_), None) => Ok(Role::State),
            (VariableKind::Unknown, None, Some(_)) => Ok(Role::Observed),
            // The equation that names it has been refused, which says enough.
            (VariableKind::Unknown, None, None) if constrained.contains(&variable) => Ok(Role::Undefined),
            // It keeps its initial value, unless an event changes it.
            (VariableKind::Unknown, None, None) if has_start || affected.contains(&variable) => Ok(Role::State),
            (VariableKind::Unknown, None, None) => {
                let text = format!("no equation defines the unknown `{name}`");
                Err(Diagnostic::invalid("equation_count_mismatch", text).at(declared.span))
            }
        }
    }
}

fn variables_in(model: &Model, root: ExprId) -> impl Iterator<Item = VarId> {
    model.exprs.reachable([root], |_| true).into_iter().filter_map(|id| as_variable(&model.exprs, id))
}

/// Why an equation that defines no variable is refused.
fn implicit_equation(model: &Model, equation: &Equation) -> Diagnostic {
    let exprs = &model.exprs;
    let as_unlowered = |id: ExprId| if let Node::Unlowered(op, _) = exprs[id] { Some(op) } else { None };
    if let Some(op) = exprs.reachable([equation.lhs], |_| true).into_iter().find_map(as_unlowered) {
        let text = format!("no rewrite rule lowered the operator `{}` on a left side", exprs.name(op));
        return Diagnostic::invalid("unlowered_operator", text).at(equation.span);
    }
    let text = format!("the equation `{}` is implicit", model.show_equation(equation));
    Diagnostic::unsupported("implicit_equation", text)
        .at(equation.span)
        .advise("solve it for one unknown, and put that unknown or its derivative alone on the left")
}

/// Why an initial condition that sets no state is refused.
fn implicit_start(model: &Model, equation: &Equation) -> Diagnostic {
    let text = format!("the initial condition `{}` is not solved for one state", model.show_equation(equation));
    Diagnostic::unsupported("implicit_equation", text)
        .at(equation.span)
        .note("esmc solves initial conditions by substitution only")
}

/// Why a parameter is refused, if it is noise.
fn noise(model: &Model, parameter: VarId) -> Option<Diagnostic> {
    let declared = &model.variables[parameter];
    let update = declared.updates.iter().find(|update| matches!(update.trigger, Trigger::Wiener))?;
    let text = format!("`{}` is noise, and esmc compiles no stochastic equations", declared.name);
    Some(Diagnostic::unsupported("stochastic_parameter", text).at(update.span))
}
