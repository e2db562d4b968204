//! The equations of a model, sorted by the variables that they give.

use crate::place::Moment;
use esmc_model::{ExprId, Exprs, Faq, Model, Node, SetId, Table, VarId};
use esmc_source::{Diagnostic, Span};
use std::ops::Index;

/// What a variable is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Parameter,
    State,
    Observed,
    /// It receives the members of a derived set, which a node produces.
    Members {
        set: SetId,
        producer: ExprId,
    },
    /// Nothing that can be compiled defines it, which is among the findings.
    #[default]
    Undefined,
}

/// What an equation says of its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    Value,
    Rate,
    Start,
}

/// The `faq` round a left side, whose output indices the subscripts use.
#[derive(Clone, Copy)]
pub struct Domain<'m> {
    pub id: ExprId,
    pub faq: &'m Faq,
}

/// An equation that gives some or all cells of a variable.
#[derive(Clone, Copy)]
pub struct Piece<'m> {
    /// Its position among all pieces, which are in the order of the document, initial conditions last.
    pub number: usize,
    pub span: Span,
    pub variable: VarId,
    pub gives: Gives,
    pub domain: Option<Domain<'m>>,
    /// Where the cells go. Without any, the piece is the whole variable.
    pub subscripts: &'m [ExprId],
    pub rhs: ExprId,
    /// What the states on its right side stand for.
    pub moment: Moment,
}

impl<'m> Piece<'m> {
    /// The same equation, read at another moment.
    pub fn at(self, moment: Moment) -> Self {
        Piece { moment, ..self }
    }

    /// Whether it gives every cell of its variable.
    pub fn is_whole(&self) -> bool {
        self.subscripts.is_empty()
    }

    /// What messages call it.
    pub fn name(&self, model: &Model) -> String {
        let name = &model.variables[self.variable].name;
        match self.gives {
            Gives::Value => name.clone(),
            Gives::Rate => format!("D({name})"),
            Gives::Start => format!("ic({name})"),
        }
    }

    /// The right side, if it is a `faq` that gives an array.
    pub fn array_faq(&self, exprs: &'m Exprs) -> Option<&'m Faq> {
        match &exprs[self.rhs] {
            Node::Faq(faq) if !faq.output.is_empty() => Some(faq),
            _ => None,
        }
    }

    /// Whether a `faq` on either side gives it indices to sweep over.
    pub fn has_frame(&self, exprs: &'m Exprs) -> bool {
        self.domain.is_some() || self.array_faq(exprs).is_some()
    }
}

/// The equations of one variable, each list in the order of the document.
#[derive(Clone, Default)]
pub struct VariableEquations<'m> {
    pub role: Role,
    pub definitions: Vec<Piece<'m>>,
    pub rates: Vec<Piece<'m>>,
    pub starts: Vec<Piece<'m>>,
}

/// The equations of every variable. Index it with a variable.
pub struct Equations<'m> {
    pub(super) of_variables: Table<VarId, VariableEquations<'m>>,
    pub(super) pieces: Vec<Piece<'m>>,
    pub(super) findings: Vec<Diagnostic>,
}

impl<'m> Equations<'m> {
    /// Every piece, by its number.
    pub fn pieces(&self) -> &[Piece<'m>] {
        &self.pieces
    }

    /// What is wrong with the equations that gave no piece, and with the variables that have no role.
    pub fn findings(&self) -> &[Diagnostic] {
        &self.findings
    }

    /// The variables with one role, by name.
    pub fn with_role(&self, role: Role) -> Vec<VarId> {
        self.of_variables.ids().filter(|&variable| self[variable].role == role).collect()
    }

    /// The states and the observed variables, in the order of their first equations.
    pub fn defined_in_order(&self) -> Vec<VarId> {
        let own_equations = self.of_variables.as_slice().iter();
        let defined = own_equations.filter(|own| matches!(own.role, Role::State | Role::Observed));
        let mut firsts: Vec<&Piece> = defined.filter_map(|own| own.rates.first().or(own.definitions.first())).collect();
        firsts.sort_unstable_by_key(|piece| piece.number);
        firsts.into_iter().map(|piece| piece.variable).collect()
    }
}

impl<'m> Index<VarId> for Equations<'m> {
    type Output = VariableEquations<'m>;

    fn index(&self, variable: VarId) -> &Self::Output {
        &self.of_variables[variable]
    }
}
