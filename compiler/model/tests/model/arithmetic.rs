//! Reads listed formulas by the rules of school algebra, to see that they mean what the model does.

use crate::support::{apply, defining, number};
use esmc_model::{Equation, ExprId, Model, Op};
use serde_json::json;

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).inspect(|rest| self.0 = rest).is_some()
    }

    fn sum(&mut self) -> f64 {
        let mut sum = self.product();
        loop {
            if self.eat(" + ") {
                sum += self.product();
            } else if self.eat(" - ") {
                sum -= self.product();
            } else {
                return sum;
            }
        }
    }

    fn product(&mut self) -> f64 {
        let mut product = if self.eat("-") { -self.power() } else { self.power() };
        loop {
            if self.eat(" * ") {
                product *= self.power();
            } else if self.eat(" / ") {
                product /= self.power();
            } else {
                return product;
            }
        }
    }

    fn power(&mut self) -> f64 {
        let base = self.atom();
        if self.eat("^") { base.powf(self.atom()) } else { base }
    }

    fn atom(&mut self) -> f64 {
        if self.eat("(") {
            let inner = self.sum();
            assert!(self.eat(")"));
            return inner;
        }
        let (digits, rest) = self.0.split_at(self.0.find([' ', ')', '^']).unwrap_or(self.0.len()));
        self.0 = rest;
        assert!(!digits.starts_with('-'), "a sign follows an operator");
        digits.parse().unwrap()
    }
}

/// Every formula with this many operators, and its value.
fn formulas(model: &mut Model, operators: usize) -> Vec<(ExprId, f64)> {
    let Some(inner) = operators.checked_sub(1) else {
        return [0.7, -3.0].map(|value| (number(model, value), value)).into();
    };
    let negate = |model: &mut Model, (id, value): (ExprId, f64)| (apply(model, Op::Neg, &[id]), -value);
    let mut all: Vec<_> = formulas(model, inner).into_iter().map(|formula| negate(model, formula)).collect();
    for on_left in 0..=inner {
        let rights = formulas(model, inner - on_left);
        for (left, a) in formulas(model, on_left) {
            for &(right, b) in &rights {
                let results =
                    [(Op::Add, a + b), (Op::Sub, a - b), (Op::Mul, a * b), (Op::Div, a / b), (Op::Pow, a.powf(b))];
                all.extend(results.map(|(op, value)| (apply(model, op, &[left, right]), value)));
            }
        }
    }
    all
}

#[test]
fn every_small_formula_reads_back_to_the_same_bits() {
    let mut model = defining(json!(0));
    let formulas = formulas(&mut model, 3);
    let template = model.equations[0];
    model.equations = formulas.iter().map(|&(rhs, _)| Equation { rhs, ..template }).collect();
    let listing = model.to_string();
    let listed: Vec<&str> = listing.lines().filter_map(|line| line.strip_prefix("    y = ")).collect();
    assert_eq!(listed.len(), formulas.len());
    for (text, (id, value)) in listed.into_iter().zip(formulas) {
        let mut reader = Reader(text);
        let read = reader.sum();
        let is_same = read.to_bits() == value.to_bits() || (read.is_nan() && value.is_nan());
        assert!(is_same && reader.0.is_empty(), "`{text}` is not `{}`", model.show(id));
    }
}
