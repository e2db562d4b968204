//! Tells the values that follow gridded data so gently that they need no watching.
//!
//! Between two records, a model blends each cell of its weather in a straight line, and steps end at every record. A
//! rate constant of that temperature, or the positive part of that wind, can hide nothing between the points that a
//! step samples. To bound all of them in every cell would cost a hundred times the rates themselves.
//!
//! ```text
//! A * exp(-E / T) / T     gentle                  max(T - 270, 0) * max(271 - T, 0)     two corners make a bump
//! max(U, 0)               gentle, with a corner   exp(-(T - 270)^2)                     a turn under a function
//! ```

use crate::enclose::{Encloser, Follows};
use esmc_tape::{BinaryOp, Def, Expr, FoldOp, Node, UnaryOp, Value, deep};
use rustc_hash::FxHashMap;

/// Fewer cells than this are cheap to watch.
const MANY_CELLS: i64 = 64;

/// Which corners a caller's steps can be left to find by their own error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leniency {
    /// No value is gentle.
    None,
    /// A single kink.
    Kinks,
    /// A single kink or comparison.
    Comparisons,
    /// Any.
    All,
}

/// What a value is made of.
#[derive(Clone, Copy, Default)]
struct Makeup {
    /// Whether it reads a pair of records. The rest is said only of those that do: others are watched by themselves.
    reads_records: bool,
    /// Whether something other than data has been added to it, so that it may pass through 0 at any pace.
    is_shifted: bool,
    /// Its one kink, comparison or turn.
    corner: Option<Expr>,
    /// Whether that is a turn, which a function can sharpen into a narrow bump.
    turns: bool,
    is_wild: bool,
}

impl Makeup {
    fn with(self, other: Makeup) -> Makeup {
        let has_two_corners = self.corner.zip(other.corner).is_some_and(|(one, other)| one != other);
        Makeup {
            reads_records: self.reads_records | other.reads_records,
            is_shifted: self.is_shifted | other.is_shifted,
            corner: self.corner.or(other.corner),
            turns: self.turns | other.turns,
            is_wild: self.is_wild | other.is_wild | has_two_corners,
        }
    }

    fn with_corner(self, corner: Expr, turns: bool) -> Makeup {
        self.with(Makeup { corner: Some(corner), turns, ..Makeup::default() })
    }

    /// After a function that is smooth and monotonic, and may be steep.
    fn bent(self) -> Makeup {
        Makeup { is_shifted: false, is_wild: self.is_wild | self.turns, ..self }
    }

    fn wild(self) -> Makeup {
        Makeup { is_wild: true, ..self }
    }
}

pub struct Gentleness {
    pub leniency: Leniency,
    values: FxHashMap<Value, Makeup>,
    exprs: FxHashMap<Expr, Makeup>,
}

impl Gentleness {
    pub fn new(leniency: Leniency) -> Self {
        Gentleness { leniency, values: FxHashMap::default(), exprs: FxHashMap::default() }
    }

    /// Whether a value that follows the time alone is gentle, or some such expression `within` it.
    pub fn holds(&mut self, encloser: &mut Encloser, value: Value, within: Option<Expr>) -> bool {
        if self.leniency == Leniency::None || !has_many_cells(encloser, value) {
            return false;
        }
        let makeup = match within {
            Some(expr) => self.of_expr(encloser, expr),
            None => self.of_value(encloser, value),
        };
        makeup.reads_records && (!makeup.is_wild || self.leniency == Leniency::All)
    }

    fn of_value(&mut self, encloser: &mut Encloser, value: Value) -> Makeup {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let def = encloser.builder.statement(value).def;
        let makeup = match &def {
            // The times of the records are data too, and the weight that they give is watched by itself.
            Def::Input(input) => {
                let has_records = encloser.builder.tape().interface.inputs[input.index()].variable.has_records;
                Makeup { reads_records: has_records && has_many_cells(encloser, value), ..Makeup::default() }
            }
            Def::Map(body) => self.of_expr(encloser, *body),
            // Whatever is done to the records alone gives other records.
            _ if encloser.value_follows(value) == Follows::Nothing => {
                Makeup { reads_records: self.of_all(encloser, &def.roots()).reads_records, ..Makeup::default() }
            }
            Def::Scatter { fold, subs } if fold.op == FoldOp::Add && are_steady(encloser, subs) => {
                self.of_all(encloser, &def.roots())
            }
            _ => self.of_all(encloser, &def.roots()).wild(),
        };
        let makeup = if makeup.reads_records { makeup } else { Makeup::default() };
        self.values.insert(value, makeup);
        makeup
    }

    fn of_all(&mut self, encloser: &mut Encloser, exprs: &[Expr]) -> Makeup {
        exprs.iter().fold(Makeup::default(), |all, &expr| all.with(self.of_expr(encloser, expr)))
    }

    fn of_expr(&mut self, encloser: &mut Encloser, expr: Expr) -> Makeup {
        if let Some(&known) = self.exprs.get(&expr) {
            return known;
        }
        let mut makeup = deep(|| self.of_operation(encloser, expr));
        if !makeup.reads_records || encloser.follows(expr) == Follows::Nothing {
            makeup = Makeup { reads_records: makeup.reads_records, ..Makeup::default() };
        }
        self.exprs.insert(expr, makeup);
        makeup
    }

    fn of_operation(&mut self, encloser: &mut Encloser, expr: Expr) -> Makeup {
        use {BinaryOp::*, UnaryOp::*};
        let node = encloser.builder.node(expr);
        let operands: Vec<Makeup> = node.operands().into_iter().map(|one| self.of_expr(encloser, one)).collect();
        let all = operands.iter().fold(Makeup::default(), |all, &one| all.with(one));
        match node {
            Node::Read(value, subs) if are_steady(encloser, &subs) => self.of_value(encloser, value),
            Node::Read(value, _) => all.with(self.of_value(encloser, value)).wild(),
            Node::Binary(Add | Sub, ..) => {
                Makeup { is_shifted: all.is_shifted || operands.iter().any(|one| !one.reads_records), ..all }
            }
            Node::Binary(Mul, ..) if operands.iter().all(|one| one.is_shifted) => all.with_corner(expr, true),
            Node::Binary(Mul, ..) | Node::Unary(Neg | Not, _) | Node::Select(..) => all,
            Node::Binary(Div, ..) => operands[0].with(operands[1].bent()),
            Node::Binary(Pow, ..) if operands[0].is_shifted => all.bent().with_corner(expr, true),
            Node::Binary(Pow, ..) | Node::Unary(Exp | Log | Log10 | Sqrt, _) => all.bent(),
            Node::Binary(Min | Max, ..) => all.with_corner(expr, false),
            Node::Unary(Abs, _) => all.with_corner(expr, true),
            Node::Compare(..) if self.leniency == Leniency::Comparisons => all.with_corner(expr, false),
            Node::Convert(ty, _) if ty.is_float() => all,
            // A weighted sum, as in regridding.
            Node::Fold(fold) if fold.op == FoldOp::Add && are_steady(encloser, &[fold.filter]) => all,
            _ => all.wild(),
        }
    }
}

fn has_many_cells(encloser: &Encloser, value: Value) -> bool {
    let shape = encloser.builder.statement(value).shape;
    shape.iter().fold(1, |cells: i64, extent| cells.saturating_mul(extent.max)) >= MANY_CELLS
}

fn are_steady(encloser: &mut Encloser, exprs: &[Expr]) -> bool {
    exprs.iter().all(|&expr| encloser.follows(expr) == Follows::Nothing)
}
