//! Cuts the range of one index into pieces on which an expression is linear.
//!
//! A shift is one piece, a wrap or a clamp two or three, and each piece becomes a slice. A condition counts as 0 or 1.

use esmc_tape::{BinaryOp, CompareOp, Expr, Node, Tape, UnaryOp, scalar};
use rustc_hash::FxHashMap;

/// With more pieces than this, a gather is the smaller program.
const MAX_PIECES: usize = 8;

/// The values of a linear function at both ends of a piece.
pub(crate) type Ends = [i64; 2];

/// Consecutive values of an index, and what an expression is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    /// The first index.
    pub start: i64,
    pub len: i64,
    pub ends: Ends,
}

impl Piece {
    pub fn step(&self) -> i64 {
        if self.len > 1 { (self.ends[1] - self.ends[0]) / (self.len - 1) } else { 1 }
    }
}

/// The pieces of `len` indices from `start`, for an expression of that one index. Each is as long as it can be while
/// `is_uniform` holds of its ends.
pub(crate) fn pieces(
    tape: &Tape,
    expr: Expr,
    start: i64,
    len: i64,
    is_uniform: impl Fn(Ends) -> bool,
) -> Option<Vec<Piece>> {
    if tape.facts(expr).reads {
        return None;
    }
    let order = tape.postorder(&[expr]);
    let piece = |start: i64, len: i64| {
        let mut known = FxHashMap::default();
        for &part in &order {
            let ends = linear(&tape[part], [start, start + len - 1], &known);
            known.extend(ends.map(|ends| (part, ends)));
        }
        known.get(&expr).filter(|&&ends| is_uniform(ends)).map(|&ends| Piece { start, len, ends })
    };
    let mut found = Vec::new();
    let mut from = start;
    while from < start + len {
        let mut too_long = start + len - from;
        let mut longest = piece(from, too_long).or_else(|| piece(from, 1)).filter(|_| found.len() < MAX_PIECES)?;
        while longest.len + 1 < too_long {
            let middle = longest.len.midpoint(too_long);
            match piece(from, middle) {
                Some(longer) => longest = longer,
                None => too_long = middle,
            }
        }
        from += longest.len;
        found.push(longest);
    }
    Some(found)
}

/// The ends of a node, if it is linear where the index has these ends. `known` has the operands that are.
fn linear(node: &Node, index: Ends, known: &FxHashMap<Expr, Ends>) -> Option<Ends> {
    let of = |expr: &Expr| known.get(expr).copied();
    let steady = |ends: Ends| (ends[0] == ends[1]).then_some(ends);
    let both = |a: Ends, b: Ends, op: CompareOp| steady([0, 1].map(|end| scalar::compare(op, a[end], b[end]).into()));
    match node {
        Node::Index { .. } => Some(index),
        &Node::Int(value) => Some([value; 2]),
        &Node::Bool(value) => Some([value.into(); 2]),
        Node::Affine(terms, constant) => terms.iter().try_fold([*constant; 2], |sum, (term, by)| {
            let at = |end: usize| sum[end].checked_add(of(term)?[end].checked_mul(*by)?);
            Some([at(0)?, at(1)?])
        }),
        Node::Unary(UnaryOp::Not, a) => Some(of(a)?.map(|holds| 1 - holds)),
        Node::Unary(UnaryOp::Abs, a) => {
            of(a).filter(|&a| both(a, [0; 2], CompareOp::Lt).is_some()).map(|a| a.map(i64::wrapping_abs))
        }
        Node::Select(condition, a, b) => of(if of(condition)?[0] == 1 { a } else { b }),
        Node::Compare(op, a, b) => {
            let a = of(a)?;
            let b = of(b)?;
            // Two lines may differ at both ends and yet cross.
            let crosses = matches!(op, CompareOp::Eq | CompareOp::Ne) && both(a, b, CompareOp::Lt).is_none();
            both(a, b, *op).filter(|_| !crosses)
        }
        &Node::Binary(op, ref a, ref b) => {
            let a = of(a)?;
            let b = of(b)?;
            let at_ends = |op| [0, 1].map(|end| scalar::binary_int(op, a[end], b[end]));
            match op {
                BinaryOp::Min | BinaryOp::Max => [a, b].contains(&at_ends(op)).then(|| at_ends(op)),
                BinaryOp::Div | BinaryOp::Mod => steady(at_ends(BinaryOp::Div)).map(|_| at_ends(op)),
                _ => steady(a).and(steady(b)).map(|_| at_ends(op)),
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use esmc_tape::Extent;

    #[test]
    fn a_wrap_has_two_pieces_and_a_halving_too_many() {
        let mut tape = Tape::new("");
        let i = tape.axes(&[Extent::fixed(1000)])[0];
        let shifted = tape.offset(i, -3);
        let len = tape.int(1000);
        let two = tape.int(2);
        let wrapped = tape.binary(BinaryOp::Mod, shifted, len);
        let halved = tape.binary(BinaryOp::Div, i, two);
        let wanted = [Piece { start: 0, len: 3, ends: [997, 999] }, Piece { start: 3, len: 997, ends: [0, 996] }];
        assert_eq!(pieces(&tape, wrapped, 0, 1000, |_| true).unwrap(), wanted);
        assert_eq!(pieces(&tape, halved, 0, 1000, |_| true), None);
    }
}
