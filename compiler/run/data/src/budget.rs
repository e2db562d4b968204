//! The budget of a state over a run, and its table.

use crate::Variable;
use crate::csv::legal;
use std::io::{self, Write};

/// What each reaction, and each other component, added to a state over a run.
#[derive(Clone, Debug)]
pub struct Budget {
    /// The state, or one cell of it. Every list of cells here has its axes, first index fastest.
    pub variable: Variable,
    /// The start and the end of the run.
    pub span: [f64; 2],
    /// Its cells at the start.
    pub start: Vec<f64>,
    /// Its cells at the end.
    pub end: Vec<f64>,
    /// What changed it, the greatest in size first.
    pub terms: Vec<BudgetTerm>,
}

/// What one reaction or component added to a state. A loss is negative.
#[derive(Clone, Debug, PartialEq)]
pub struct BudgetTerm {
    /// The full name of the component.
    pub component: String,
    /// The reaction's id; `None` for all that the component adds apart from reactions.
    pub reaction: Option<String>,
    /// The reaction's name, or else its equation.
    pub description: String,
    /// The amount in each cell, in the state's units.
    pub cells: Vec<f64>,
}

fn mean(cells: &[f64]) -> f64 {
    cells.iter().sum::<f64>() / cells.len().max(1) as f64
}

impl BudgetTerm {
    /// The amount, as the plain mean over the cells.
    pub fn amount(&self) -> f64 {
        mean(&self.cells)
    }
}

impl Budget {
    /// A short name for one of its terms: a component's, or a reaction's id, in full if several systems take part.
    pub fn label(&self, term: &BudgetTerm) -> String {
        let is_foreign = |other: &BudgetTerm| other.reaction.is_some() && other.component != term.component;
        match &term.reaction {
            Some(id) if self.terms.iter().any(is_foreign) => format!("{}.{id}", term.component),
            Some(id) => id.clone(),
            None => term.component.clone(),
        }
    }

    /// The sum of the terms that are gains.
    pub fn gains(&self) -> f64 {
        self.terms.iter().map(BudgetTerm::amount).filter(|&amount| amount > 0.0).fold(0.0, |sum, gain| sum + gain)
    }

    /// The sum of the terms that are losses, which is negative.
    pub fn losses(&self) -> f64 {
        self.terms.iter().map(BudgetTerm::amount).filter(|&amount| amount < 0.0).fold(0.0, |sum, loss| sum + loss)
    }

    /// The mean at the start and at the end.
    pub fn ends(&self) -> [f64; 2] {
        [mean(&self.start), mean(&self.end)]
    }

    /// The end minus the start.
    pub fn change(&self) -> f64 {
        mean(&self.end) - mean(&self.start)
    }

    /// The part of the change that no term accounts for: what events have set, and rounding.
    pub fn remainder(&self) -> f64 {
        self.change() - (self.gains() + self.losses())
    }

    /// Writes some budgets as CSV, with a row for each term and one for the remainder. Those add up to the change.
    pub fn write_csv(budgets: &[Budget], to: impl Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(to);
        table.write_record(["state", "component", "reaction", "description", "amount", "units"])?;
        for budget in budgets {
            let Variable { name, units, .. } = &budget.variable;
            let mut row = |[component, reaction, description]: [&str; 3], amount: f64| {
                let texts = [name, component, reaction, description].map(legal);
                table.write_record(texts.into_iter().chain([format!("{amount:?}"), legal(units)]))
            };
            for term in &budget.terms {
                row([&term.component, term.reaction.as_deref().unwrap_or_default(), &term.description], term.amount())?;
            }
            row(["", "", "remainder"], budget.remainder())?;
        }
        table.flush()
    }
}
