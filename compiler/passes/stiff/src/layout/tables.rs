//! Factoring and solving as sweeps that follow tables. The tables are the same for all lanes.

use crate::buffer::{Filling, Writer};
use crate::elimination::Factors;
use esmc_derive::Algebra;
use esmc_plan::lanes::Invocation;
use esmc_tape::{CompareOp, Def, Expr, Fold, FoldOp, Node, Port, Type};
use std::ops::Range;

/// Adds the call from a matrix to its factors: one sweep over the entries, each a sum of products of earlier ones.
pub fn add_factoring(writer: &mut Writer, pattern: &Factors, matrix: Port, factors: Port) -> Invocation {
    let count = pattern.columns.len();
    let entry = writer.row_index(count);
    let updates = pattern.updates();
    let products = updates.concat();
    let terms: Vec<_> =
        updates.iter().scan(0, |next, own| Some(std::mem::replace(next, *next + own.len())..*next)).collect();
    let start = writer.row_at(matrix, entry);
    let total = add_terms(writer, start, entry, &terms, |writer, term| {
        let lower = writer.look_up(products.iter().map(|product| product.lower), term);
        let upper = writer.look_up(products.iter().map(|product| product.upper), term);
        let [lower, upper] = [lower, upper].map(|entry| earlier(writer, entry));
        writer.tape.mul(lower, upper)
    });

    // The diagonal of an entry's column comes before an entry of L, and after an entry of U in the order of rows.
    let pivot = writer.look_up(pattern.columns.iter().map(|&column| pattern.diagonals[column]), entry);
    let reciprocal = earlier(writer, pivot);
    let tape = &mut *writer.tape;
    let in_lower = tape.mul(total, reciprocal);
    let minus_one = tape.float(-1.0);
    let on_diagonal = tape.div(minus_one, total);
    let is_lower = tape.compare(CompareOp::Lt, pivot, entry);
    let is_diagonal = tape.compare(CompareOp::Eq, pivot, entry);
    let off_diagonal = tape.select(is_lower, in_lower, total);
    let body = tape.select(is_diagonal, on_diagonal, off_diagonal);

    let swept = sweep(writer, count, false, body);
    writer.call("factor", &[Filling { port: factors, block: Some((swept, count)), rows: Vec::new() }])
}

/// Adds the call from the factors and a right side to the solution: a sweep down the rows, and one back up.
/// The side lacks the rows of any sums, which therefore read as 0. The solution has them.
pub fn add_solving(writer: &mut Writer, pattern: &Factors, factors: Port, side: Port, result: Port) -> Invocation {
    let size = pattern.size();
    let row = writer.row_index(size);
    let product = |writer: &mut Writer, entry: Expr| {
        let column = writer.look_up(pattern.columns.iter().copied(), entry);
        let [factor, unknown] = [writer.row_at(factors, entry), earlier(writer, column)];
        writer.tape.mul(factor, unknown)
    };

    let start = writer.row_at(side, row);
    let lower: Vec<_> = (0..size).map(|row| pattern.lower(row)).collect();
    let body = add_terms(writer, start, row, &lower, product);
    let halfway = sweep(writer, size, false, body);

    // These entries are taken from the last, so that a row need not wait for the one below it until its own end.
    let count = pattern.columns.len();
    let upper: Vec<_> = (0..size).map(|row| count - pattern.upper(row).end..count - pattern.upper(row).start).collect();
    let total = add_terms(writer, halfway, row, &upper, |writer, from_the_end| {
        let entry = writer.tape.affine(&[(from_the_end, -1)], count as i64 - 1);
        product(writer, entry)
    });
    let diagonal = writer.look_up(pattern.diagonals.iter().copied(), row);
    let reciprocal = writer.row_at(factors, diagonal);
    let body = writer.tape.mul(total, reciprocal);
    let solution = sweep(writer, size, true, body);

    writer.call("solve", &[Filling { port: result, block: Some((solution, size)), rows: Vec::new() }])
}

/// `start` plus a term for each number in the range that `ranges` has for `row`.
fn add_terms(
    writer: &mut Writer,
    start: Expr,
    row: Expr,
    ranges: &[Range<usize>],
    term: impl FnOnce(&mut Writer, Expr) -> Expr,
) -> Expr {
    if ranges.iter().all(Range::is_empty) {
        return start;
    }
    let first = writer.look_up(ranges.iter().map(|range| range.start), row);
    let end = writer.look_up(ranges.iter().map(|range| range.end), row);
    let counter = writer.tape.counter(2, first, end);
    let term = term(writer, counter);
    let filter = writer.tape.bool(true);
    let sum = writer.tape.fold(Fold { op: FoldOp::Add, level: 2, bounds: vec![(first, end)].into(), filter, term });
    writer.tape.add(start, sum)
}

/// Within a sweep, a lane's number in a row that has been passed.
fn earlier(writer: &mut Writer, row: Expr) -> Expr {
    writer.tape.make(Node::Prior(Type::F64, [writer.lane, row][..].into()))
}

/// Defines a sweep along the rows, and gives the read of its cells.
fn sweep(writer: &mut Writer, rows: usize, reverse: bool, body: Expr) -> Expr {
    let shape = writer.shape(rows);
    let value = writer.define(&shape, Def::Sweep { axis: 1, reverse, body });
    let axes = writer.tape.axes(&shape);
    writer.tape.read(value, &axes)
}
