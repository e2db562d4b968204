//! Reads budgets from the states that were added for them.

use super::layout;
use super::selection::Named;
use esmc_data::{Budget, BudgetTerm};
use esmc_model::Model;
use esmc_model::kinetics::{Account, Contributor, caption};
use esmc_runtime::{Error, Instance};
use std::ops::Range;

/// The budgets of a run that has started.
#[derive(Default)]
pub struct Tally {
    open: Vec<Open>,
}

/// A budget, and where its state and each of its terms lie in the flat state.
struct Open {
    budget: Budget,
    state: Range<usize>,
    terms: Vec<Range<usize>>,
}

impl Tally {
    /// `u` is the state at the start.
    pub fn start(
        accounts: &[(Named, Account)],
        model: &Model,
        instance: &Instance,
        span: [f64; 2],
        u: &[f64],
    ) -> Result<Tally, Error> {
        let open = accounts.iter().map(|(state, account)| Open::new(state, account, model, instance, span, u));
        Ok(Tally { open: open.collect::<Result<_, _>>()? })
    }

    /// The time at which it wants the state, or infinity.
    pub fn next_time(&self) -> f64 {
        self.open.first().map_or(f64::INFINITY, |open| open.budget.span[1])
    }

    /// The budgets, from the state at the end.
    pub fn close(&mut self, u: &[f64]) -> Vec<Budget> {
        self.open.drain(..).map(|open| open.close(u)).collect()
    }
}

impl Open {
    fn new(
        state: &Named,
        account: &Account,
        model: &Model,
        instance: &Instance,
        span: [f64; 2],
        u: &[f64],
    ) -> Result<Open, Error> {
        let column = state.column(instance.interface())?;
        let whole = |id| Ok::<_, Error>(instance.state_range(instance.find_state(&model.variables[id].name)?));
        let chosen = |all: Range<usize>| column.cell.map_or(all.clone(), |cell| all.start + cell..all.start + cell + 1);
        let all_cells = whole(account.state)?;

        let mut terms = Vec::new();
        let mut ranges = Vec::new();
        for &(contributor, entry) in &account.entries {
            let cells = whole(entry)?;
            if cells.len() != all_cells.len() {
                return Err(Error::Invalid(format!("`{}` needs a declared `shape` for its budget", column.name)));
            }
            terms.push(term(model, contributor));
            ranges.push(chosen(cells));
        }
        let state = chosen(all_cells);
        let variable = layout::of_column(model, instance.interface(), &column);
        let budget = Budget { variable, span, start: u[state.clone()].to_vec(), end: Vec::new(), terms };
        Ok(Open { budget, state, terms: ranges })
    }

    fn close(self, u: &[f64]) -> Budget {
        let mut budget = Budget { end: u[self.state].to_vec(), ..self.budget };
        for (term, cells) in budget.terms.iter_mut().zip(self.terms) {
            term.cells = u[cells].to_vec();
        }
        // The bits of numbers that are not negative are in the order of the numbers.
        budget.terms.sort_by_cached_key(|term| std::cmp::Reverse(term.amount().abs().to_bits()));
        budget
    }
}

fn term(model: &Model, contributor: Contributor) -> BudgetTerm {
    let (component, reaction) = match contributor {
        Contributor::Reaction(position) => (model.reactions[position].component, Some(&model.reactions[position])),
        Contributor::Component(component) => (component, None),
    };
    BudgetTerm {
        component: model.components[component].name.clone(),
        reaction: reaction.map(|reaction| reaction.id.clone()),
        description: reaction.map(|reaction| caption(model, reaction)).unwrap_or_default(),
        cells: Vec::new(),
    }
}
