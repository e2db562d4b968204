//! The verifier. A model is valid if it keeps these rules.
//!
//! Ids
//! 1. Every id names an entry of its table.
//! 2. Operands precede their users, parents their subsystems, and the parts of an attribution the whole.
//!
//! Expressions
//! 3. An operator or a function has as many operands as it takes. A lookup has one for each axis of its table, and
//!    asks for an output that the table has.
//! 4. An array has as many numbers as its shape, none of them NaN unless a file gave it, and a `const` has an axis.
//! 5. A `faq` lists its indices by name, its outputs among them, and no step is 0. No region is inverted.
//! 6. Every loop index is bound in events, updates, rate laws, references and the values of added variables.
//!
//! Declarations
//! 7. Declared variables and data sources ascend strictly by name, and index sets ascend. Added variables follow the
//!    declared ones, and no two have one name.
//! 8. A bound is a number or a variable and not both, and the lower is not above the upper.
//! 9. A function table has one or two axes whose knots ascend strictly, and one or more outputs shaped as the axes.
//! 10. The files of a data source have records. What is read from it is static exactly if it is.
//!
//! Equations
//! 11. An attribution mirrors the top of its right side, so that the terms add up to it. Only its leaves are shared.
//! 12. An initial condition is about one variable.
//! 13. A reaction has a substrate or a product, and every stoichiometry is positive.
//!
//! Runs
//! 14. An event fires on a condition, a schedule, or one or more crossings. A period is positive.
//! 15. Only parameters have updates. Noise, and nothing else, is drawn at every step.
//! 16. The solver's tolerances are positive and its span runs forward. A test's tolerances are not negative. A
//!     coordinate has a variable or values, and not both.
//!
//! A broken rule is a bug, so what a document can get wrong is no rule here. Lowering refuses those with a message for
//! the user: shapes, implicit equations, cycles, unlowered operators, and an unbound index in a declared equation,
//! whose two sides may lend each other indices.
//!
//! Nothing recurses. The time is linear in the model's size, times the number of indices in scope for rule 6.

mod declarations;
mod equations;
mod expressions;
mod ids;
mod rule;
mod runs;

use crate::Model;
use rule::Check;
use std::fmt;

/// A model that breaks a rule. That is a bug in the step that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The step that made the model.
    pub step: String,
    /// The number of the rule.
    pub rule: u8,
    /// What is wrong, and where.
    pub message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the model is invalid after `{}`: {} (rule {})", self.step, self.message, self.rule)
    }
}

impl std::error::Error for Invalid {}

/// The check of each rule, in order. Each may rely on those before it.
const RULES: [fn(&Model) -> Check; 16] = [
    ids::in_range,
    ids::in_order,
    expressions::arities,
    expressions::arrays,
    expressions::ranges,
    expressions::bound_indices,
    declarations::names,
    declarations::bounds,
    declarations::tables,
    declarations::data_sources,
    equations::attributions,
    equations::initial_conditions,
    equations::reactions,
    runs::triggers,
    runs::updates,
    runs::settings,
];

impl Model {
    /// Checks every rule, and blames `step` for the first that is broken.
    pub fn verify(&self, step: &str) -> Result<(), Invalid> {
        for (rule, check) in (1..).zip(RULES) {
            check(self).map_err(|message| Invalid { step: step.to_owned(), rule, message })?;
        }
        Ok(())
    }
}
