//! Writes operations as text. An operation that is already visible is not written again.

use crate::tensor::{Tensor, list, literal, type_text, types};
use esmc_tape::Type;
use rustc_hash::FxHashMap;

/// The body of a function or of a loop, while it is being written.
#[derive(Default)]
pub(crate) struct Region {
    text: String,
    written: FxHashMap<String, Tensor>,
}

/// What the body of a loop sees.
pub(crate) struct Loop {
    /// It runs from 0.
    pub counter: Tensor,
    pub state: Tensor,
}

/// One function's operations.
pub(crate) struct Writer {
    /// Outermost first. Operations go to the last.
    pub regions: Vec<Region>,
    names: usize,
}

impl Writer {
    pub fn new() -> Self {
        Writer { regions: vec![Region::default()], names: 0 }
    }

    /// A name that nothing defines yet.
    pub fn fresh(&mut self, ty: Type, shape: &[i64]) -> Tensor {
        self.names += 1;
        Tensor { name: (self.names - 1).to_string(), ty, shape: shape.to_vec() }
    }

    pub fn line(&mut self, line: &str) {
        let indent = "  ".repeat(self.regions.len() + 1);
        self.region().text.extend([&indent, line, "\n"]);
    }

    fn region(&mut self) -> &mut Region {
        self.regions.last_mut().expect("a function's region is open")
    }

    pub fn open(&mut self) {
        self.regions.push(Region::default());
    }

    /// Ends the innermost region with a terminator, and gives its text, which ends in the indent of a closing brace.
    pub fn close(&mut self, terminator: &str, results: &[Tensor]) -> String {
        match results {
            [] => self.line(terminator),
            _ => self.line(&format!("{terminator} {} : {}", list(results), types(results))),
        }
        let indent = "  ".repeat(self.regions.len());
        self.regions.pop().map(|region| region.text).unwrap_or_default() + &indent
    }

    /// An operation whose whole text, with its types, is given.
    pub fn text(&mut self, text: String, ty: Type, shape: &[i64]) -> Tensor {
        if let Some(known) = self.regions.iter().find_map(|region| region.written.get(&text)) {
            return known.clone();
        }
        let result = self.fresh(ty, shape);
        self.line(&format!("{result} = {text}"));
        self.region().written.insert(text, result.clone());
        result
    }

    /// `stablehlo.NAME OPERANDS ATTRIBUTES : (TYPES) -> TYPE`.
    pub fn op(&mut self, name: &str, operands: &[&Tensor], attributes: &str, ty: Type, shape: &[i64]) -> Tensor {
        let names = list(operands);
        let from = types(operands.iter().copied());
        let to = type_text(ty, shape);
        self.text(format!("stablehlo.{name} {names}{attributes} : ({from}) -> {to}"), ty, shape)
    }

    /// An operation on tensors of one type, with a result of that type.
    pub fn apply(&mut self, name: &str, operands: &[&Tensor]) -> Tensor {
        let like = operands[0];
        self.text(format!("stablehlo.{name} {} : {}", list(operands), like.type_text()), like.ty, &like.shape)
    }

    /// Likewise, with a literal as the second operand.
    pub fn with(&mut self, name: &str, a: &Tensor, b: f64) -> Tensor {
        let b = self.like(a, b);
        self.apply(name, &[a, &b])
    }

    /// Likewise, with an integer.
    pub fn with_int(&mut self, name: &str, a: &Tensor, b: i64) -> Tensor {
        let b = self.int(b, &a.shape);
        self.apply(name, &[a, &b])
    }

    pub fn constant(&mut self, literal: &str, ty: Type, shape: &[i64]) -> Tensor {
        self.text(format!("stablehlo.constant dense<{literal}> : {}", type_text(ty, shape)), ty, shape)
    }

    pub fn filled(&mut self, value: f64, ty: Type, shape: &[i64]) -> Tensor {
        let scalar = self.constant(&literal(ty, value), ty, &[]);
        self.broadcast(&scalar, &[], shape)
    }

    pub fn like(&mut self, other: &Tensor, value: f64) -> Tensor {
        self.filled(value, other.ty, &other.shape)
    }

    pub fn int(&mut self, value: i64, shape: &[i64]) -> Tensor {
        let scalar = self.constant(&value.to_string(), Type::Int, &[]);
        self.broadcast(&scalar, &[], shape)
    }

    /// A literal array, from the literal of each cell.
    pub fn table(&mut self, cells: impl Iterator<Item = String>, ty: Type, shape: &[i64]) -> Tensor {
        let flat = self.constant(&format!("[{}]", list(cells)), ty, &[shape.iter().product()]);
        self.reshape(&flat, shape)
    }

    pub fn iota(&mut self, dim: usize, shape: &[i64]) -> Tensor {
        self.text(format!("stablehlo.iota dim = {dim} : {}", type_text(Type::Int, shape)), Type::Int, shape)
    }

    /// `direction` is `EQ`, `LT` and so on.
    pub fn compare(&mut self, direction: &str, a: &Tensor, b: &Tensor) -> Tensor {
        self.op(&format!("compare {direction},"), &[a, b], "", Type::Bool, &a.shape)
    }

    pub fn compare_with(&mut self, direction: &str, a: &Tensor, b: f64) -> Tensor {
        let b = self.like(a, b);
        self.compare(direction, a, &b)
    }

    pub fn select(&mut self, condition: &Tensor, a: &Tensor, b: &Tensor) -> Tensor {
        self.op("select", &[condition, a, b], "", a.ty, &a.shape)
    }

    /// `a` where the condition holds, else a literal.
    pub fn or_else(&mut self, condition: &Tensor, a: &Tensor, b: f64) -> Tensor {
        let b = self.like(a, b);
        self.select(condition, a, &b)
    }

    pub fn convert(&mut self, a: &Tensor, ty: Type) -> Tensor {
        if a.ty == ty { a.clone() } else { self.op("convert", &[a], "", ty, &a.shape) }
    }

    /// Opens the body of a loop whose state is shaped like this one.
    pub fn open_loop(&mut self, state: &Tensor) -> Loop {
        self.open();
        Loop { counter: self.fresh(Type::Int, &[]), state: self.fresh(state.ty, &state.shape) }
    }

    /// Ends a loop of `count` iterations, which takes its state from `first` to `next`, and gives the last state.
    pub fn close_loop(&mut self, open: &Loop, count: &Tensor, first: &Tensor, next: Tensor) -> Tensor {
        let Loop { counter, state } = open;
        let after = self.with_int("add", counter, 1);
        let body = self.close("stablehlo.return", &[after, next]);
        let zero = self.int(0, &[]);
        self.open();
        let goes_on = self.compare("LT", counter, count);
        let test = self.close("stablehlo.return", &[goes_on]);
        let results = [self.fresh(Type::Int, &[]), self.fresh(first.ty, &first.shape)];
        let head = format!("stablehlo.while({counter} = {zero}, {state} = {first}) : {}", types([counter, state]));
        self.line(&format!("{} = {head} cond {{\n{test}}} do {{\n{body}}}", list(&results)));
        let [_, last] = results;
        last
    }
}
