//! Keeps a wide sum that many rates read, such as a mean or a pool of radicals, as an unknown of the linear systems.
//!
//! Its terms then fill one row and its readers one column, where the Jacobian would have an entry for each pair of the
//! two. With `s` the change of the sums, a stage solves
//!
//! ```text
//! (A - I / (γ h)) x + D s = -side        B x + (C - I) s = 0
//! ```
//!
//! The Jacobian is `A + D (I - C)⁻¹ B`, so `x` is exactly what it would give, and the method keeps its order.

use crate::buffer::Writer;
use esmc_derive::Partial;
use esmc_tape::{Expr, Tape};
use rustc_hash::FxHashMap;

/// The partials of the rates and then of each such sum, by the state and then by those sums. None if that takes more
/// than `most_steps` of the chain rule.
pub fn partials(writer: &mut Writer, rates: &[Expr], state: &[Expr], most_steps: usize) -> Option<Vec<Vec<Partial>>> {
    let sums = esmc_derive::wide_sums(writer.tape, rates, state);
    if sums.is_empty() {
        return esmc_derive::partials(writer.tape, rates, state, most_steps);
    }

    // The chain rule stops at a leaf, so one stands in for each sum while it runs.
    let placeholder = writer.buffer("sums", sums.len());
    let leaves = writer.rows(placeholder, sums.len());
    let tape = &mut *writer.tape;
    let roots = with_leaves(tape, rates, &sums, &leaves);
    let mut partials = esmc_derive::partials(tape, &roots, &[state, &leaves].concat(), most_steps)?;

    let originals: FxHashMap<Expr, Expr> = leaves.into_iter().zip(sums).collect();
    let exprs: Vec<Expr> = partials.iter().flatten().map(|partial| partial.expr).collect();
    let mut restored = tape.rewrite_reads(&exprs, |_, leaf, _| originals.get(&leaf).copied()).into_iter();
    for (row, partials) in partials.iter_mut().enumerate() {
        for (partial, expr) in partials.iter_mut().zip(restored.by_ref()) {
            // Only the factoring multiplies the two sides of a sum, and it does not know that the 0 of an arm which
            // is not taken wins over whatever the other side has.
            let is_of_sum = row >= state.len() || partial.leaf >= state.len();
            *partial = Partial { expr, is_steep: partial.is_steep || is_of_sum, ..*partial };
        }
    }
    Some(partials)
}

/// The rates and then the sums, each reading a leaf in place of any other sum.
fn with_leaves(tape: &mut Tape, rates: &[Expr], sums: &[Expr], leaves: &[Expr]) -> Vec<Expr> {
    let positions: FxHashMap<Expr, usize> = sums.iter().copied().zip(0..).collect();
    let mut bodies = sums.to_vec();
    let mut roots = tape.rewrite_reads(rates, |tape, expr, node| {
        let &position = positions.get(&expr)?;
        bodies[position] = tape.make(node.clone());
        Some(leaves[position])
    });
    roots.extend(bodies);
    roots
}
