//! Factoring and solving with every operation written out.

use crate::buffer::Writer;
use crate::elimination::Factors;
use esmc_derive::Algebra;
use esmc_tape::{Expr, Node, Tape};
use std::cmp::Ordering;

/// A sum of this many products is taken in two halves, so that fewer additions wait for one another.
const LONG_SUM: usize = 8;

/// The entries of the factors of a matrix, which has none where the pattern has fill.
pub fn factor(writer: &mut Writer, pattern: &Factors, matrix: &[Option<Expr>]) -> Vec<Expr> {
    let updates = pattern.updates();
    let minus_one = writer.tape.float(-1.0);
    let mut factors: Vec<Expr> = Vec::new();
    for row in 0..pattern.size() {
        for entry in pattern.row(row) {
            let terms: Vec<_> = updates[entry].iter().map(|one| [factors[one.lower], factors[one.upper]]).collect();
            let total = add_products(writer.tape, matrix[entry], &terms);
            let tape = &mut *writer.tape;
            let column = pattern.columns[entry];
            let value = match column.cmp(&row) {
                Ordering::Less => tape.mul(total, factors[pattern.diagonals[column]]),
                Ordering::Equal => tape.div(minus_one, total),
                Ordering::Greater => total,
            };
            factors.push(writer.once(value));
        }
    }
    factors
}

/// The solution for a right side, which lacks the rows of any sums. The solution has them.
pub fn solve(writer: &mut Writer, pattern: &Factors, factors: &[Expr], side: &[Expr]) -> Vec<Expr> {
    let mut x = side.to_vec();
    x.resize(pattern.size(), writer.tape.float(0.0));
    for row in 0..pattern.size() {
        let terms: Vec<_> = pattern.lower(row).map(|entry| [factors[entry], x[pattern.columns[entry]]]).collect();
        let total = add_products(writer.tape, Some(x[row]), &terms);
        x[row] = writer.once(total);
    }
    // In both directions, the unknown that was found last is added last.
    for row in (0..pattern.size()).rev() {
        let terms: Vec<_> = pattern.upper(row).rev().map(|entry| [factors[entry], x[pattern.columns[entry]]]).collect();
        let total = add_products(writer.tape, Some(x[row]), &terms);
        let unknown = writer.tape.mul(total, factors[pattern.diagonals[row]]);
        x[row] = writer.once(unknown);
    }
    x
}

/// Some products added to `start`, if there is one, each with one rounding. There is a start or a product.
fn add_products(tape: &mut Tape, start: Option<Expr>, terms: &[[Expr; 2]]) -> Expr {
    if terms.len() < LONG_SUM {
        return chain(tape, start, terms);
    }
    let (earlier, later) = terms.split_at(terms.len() / 2);
    let (last, later) = later.split_last().expect("the sum is long");
    let halves = [chain(tape, start, earlier), chain(tape, None, later)];
    let total = tape.sum(&halves);
    chain(tape, total, &[*last])
}

fn chain(tape: &mut Tape, start: Option<Expr>, terms: &[[Expr; 2]]) -> Expr {
    let add = |total: Option<Expr>, &[a, b]: &[Expr; 2]| match total {
        Some(total) => Some(tape.make(Node::Fma(a, b, total))),
        None => Some(tape.mul(a, b)),
    };
    terms.iter().fold(start, add).expect("there is a start or a product")
}
