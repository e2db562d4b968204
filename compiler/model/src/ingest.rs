//! The way from a file's variable to a parameter's cells, in the order in which it is gone.

use crate::operator::Op;
use std::collections::BTreeMap;
use std::fmt;

/// The number that each text value of a variable stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Codes {
    /// By the [`key`](Codes::key) of each value.
    pub map: BTreeMap<String, f64>,
    /// Whether values that differ only in case are the same.
    pub ignores_case: bool,
    /// What becomes of any other value.
    pub unmapped: Unmapped,
}

/// What becomes of a value that has no code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unmapped {
    /// The data are refused.
    Error,
    /// Its row is dropped, from every parameter of the source.
    Drop,
    /// It gets this number.
    Number(f64),
}

impl Codes {
    /// A value in the form in which it is compared.
    pub fn key(&self, text: &str) -> String {
        if self.ignores_case { text.trim().to_uppercase() } else { text.trim().to_owned() }
    }

    /// The code of a value, if it has one.
    pub fn get(&self, text: &str) -> Option<f64> {
        self.map.get(&self.key(text)).copied()
    }
}

/// All that drops rows of a source.
#[derive(Clone, Debug, Default)]
pub struct RowFilter {
    /// The file's variables that must be finite in a row.
    pub finite: Vec<String>,
    /// Those that must have a code.
    pub coded: Vec<(String, Codes)>,
}

/// What is taken along one dimension of a file's variable. Indices count from 0, among the rows that are not dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    /// Every index.
    All,
    /// One index, and the dimension is dropped.
    Fixed(usize),
    /// Evenly spaced indices.
    Range {
        /// The first.
        start: usize,
        /// The bound, which is not included.
        stop: usize,
        /// The step, which is not 0.
        step: usize,
    },
    /// The members of the derived set of this name.
    Gated(String),
    /// These indices, in ascending order: what a gate becomes once its members are known.
    Listed(Vec<usize>),
}

/// From a file's units to a parameter's. It is a factor, unless it reads the [`Value`](Conversion::Value).
#[derive(Clone, Debug, PartialEq)]
pub enum Conversion {
    /// A number.
    Number(f64),
    /// The number in the file.
    Value,
    /// One of [`Conversion::OPERATORS`].
    Apply(Op, Vec<Conversion>),
    /// One that only a host could carry out, with the reason. It is never an operand.
    Unsupported(String),
}

impl Conversion {
    /// The operators that a conversion may use.
    #[rustfmt::skip]
    pub const OPERATORS: &[Op] = &[
        Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Pow, Op::Neg, Op::Min, Op::Max, Op::Abs, Op::Floor, Op::Ceil, Op::Sqrt,
        Op::Exp, Op::Log, Op::Log10, Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne, Op::IfElse,
    ];
}

impl fmt::Display for Codes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<String> = self.map.iter().map(|(text, code)| format!("{text} = {code}")).collect();
        write!(f, "[{}]{}", entries.join(", "), if self.ignores_case { " in any case" } else { "" })?;
        match self.unmapped {
            Unmapped::Error => Ok(()),
            Unmapped::Drop => write!(f, " or else dropped"),
            Unmapped::Number(code) => write!(f, " or else {code}"),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Selector::All => write!(f, "all"),
            Selector::Fixed(index) => write!(f, "{index}"),
            Selector::Range { start, stop, step: 1 } => write!(f, "{start}:{stop}"),
            Selector::Range { start, stop, step } => write!(f, "{start}:{stop}:{step}"),
            Selector::Gated(set) => write!(f, "the members of {set}"),
            Selector::Listed(indices) => write!(f, "{} listed", indices.len()),
        }
    }
}
