//! The calls that a model or a circuit can have, and what each takes and gives.

use std::fmt;

/// Which call an entry is. Its ports are written here as `(arguments) -> results`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    /// `() -> u0`: the initial state.
    Initial,
    /// `(t, u) -> du`: the rates. Observed values take the same arguments.
    Rhs,
    /// `(t, u, v) -> jv`.
    Jvp,
    /// `(t, u, w) -> wj`.
    Vjp,
    /// `(t, u, dp) -> jp`. `dp` has a block for each input that has a derivative, in order, and then the time.
    InputJvp,
    /// `(t, u, w) -> wp`, where `wp` is laid out as `dp`.
    InputVjp,
    /// `(t, u, pass) -> terms`. See [`derivative`](crate::derivative).
    JacobianTerms,
    /// `(pass) -> (counts, deciding, bands, places)`, all integers.
    ///
    /// `counts` holds the number of intermediates and of passes. `deciding` is 1 for each input that the tables depend
    /// on, else 0. `bands` holds the [`Band`](crate::derivative::Band) records, which point into `places`.
    JacobianTables,
    /// `(window) -> (marks, jumps, bends, sizes, values)`, with one number in each result for each cell of each
    /// signal. See [`switches`](crate::switches).
    ///
    /// Within the window, the cell is a function whose slope varies by at most its bend, plus something that stays in a
    /// band as wide as its jump. Its mark is 0 only if it is proved smooth, and none of its parts turns from rising to
    /// falling. It is no nearer to 0 than its size, and no greater than its value.
    Signals,
    /// `(t, u, window, low, high) -> due`, with the cells of each condition of an event: not 0 if it has just become
    /// true at `t`, or is true just after. An equality is true if its sides pass each other in the window.
    Due,
    /// `(window, low, high) -> undecided`: for each cell of each switch that follows the state, 0 if it cannot flip.
    Straddles,
    /// `(window, low, high) -> (least, greatest)`: bounds on each root function of the events.
    RootBounds,
    /// `(t) -> (readings, paces)`: each value that is linear in the time and rounds it further, and its slope.
    Clocks,
    /// A circuit's `(inputs) -> (outputs, verdicts)`. Each port holds binary32 records, one after another.
    Run,
    /// A circuit's `(inputs, weights, settings) -> (slopes, verdicts)`. `slopes` is shaped like `inputs`, and holds
    /// each record's gradient times its weight. `settings` holds three binary64 numbers: the output, a
    /// [`BitRule`](crate::circuit::BitRule) and an [`IndexRule`](crate::circuit::IndexRule).
    Gradient,
    /// A call that only the maker of the tape knows, under a name that none of the above has.
    Other(String),
}

/// How tape text, the C interface and messages spell each call.
static NAMES: [(Call, &str); 15] = [
    (Call::Initial, "initial"),
    (Call::Rhs, "rhs"),
    (Call::Jvp, "jvp"),
    (Call::Vjp, "vjp"),
    (Call::InputJvp, "input_jvp"),
    (Call::InputVjp, "input_vjp"),
    (Call::JacobianTerms, "jacobian_terms"),
    (Call::JacobianTables, "jacobian_tables"),
    (Call::Signals, "signals"),
    (Call::Due, "due"),
    (Call::Straddles, "straddles"),
    (Call::RootBounds, "root_bounds"),
    (Call::Clocks, "clocks"),
    (Call::Run, "run"),
    (Call::Gradient, "gradient"),
];

impl Call {
    /// The call that is printed so.
    pub fn named(name: &str) -> Call {
        let known = NAMES.iter().find(|(_, known)| *known == name);
        known.map_or_else(|| Call::Other(name.to_owned()), |(call, _)| call.clone())
    }

    /// How it is printed.
    pub fn name(&self) -> &str {
        match self {
            Call::Other(name) => name,
            _ => NAMES.iter().find(|(call, _)| call == self).expect("every call has a name").1,
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
