//! The adjoint of an accepted step: the exact derivative of its result, at the length that it had.
//!
//! The step is written out as one expression and differentiated as any other is, through its Jacobian and its factors.

use crate::attempt;
use crate::buffer::{Filling, Writer};
use crate::layout::Inline;
use crate::system::System;
use crate::{Refusal, Request, tableau};
use esmc_derive::{Algebra, adjoints};
use esmc_plan::lanes::{Control, Method, Retreat};
use esmc_tape::{CompareOp, Expr, Input};

/// The most operations in the rates, the Jacobian and the factors of a cell that has an adjoint.
const MOST_OPERATIONS: usize = 120_000;

/// Adds the calls. `read` are all inputs that the rates read.
pub fn add(writer: &mut Writer, system: &System, request: &Request, read: &[Input]) -> Result<Retreat, Refusal> {
    if system.size(writer.tape) > MOST_OPERATIONS {
        let why = format!("the rates and the factors of one cell take more than {MOST_OPERATIONS} operations");
        return Err(Refusal::of_model(why));
    }
    let size = system.unknowns();
    let shared: Vec<Expr> = system.shared.values().flatten().copied().collect();
    let mut summed = writer.rows(system.constants.port, system.constants.count());
    summed.extend(&shared);
    let [weights, next_weights] = ["weights", "next_weights"].map(|name| writer.buffer(name, size));
    let [sums, next_sums] = ["sums", "next_sums"].map(|name| writer.buffer(name, summed.len()));

    let mut step = |method: Method| {
        let ending =
            writer.inlining(|writer| attempt::ending(writer, &mut Inline::new(system), system, tableau::of(method)));
        let later = writer.rows(weights, size);
        let seeds: Vec<(Expr, Expr)> = ending.into_iter().zip(later.iter().copied()).collect();
        let leaves = [writer.rows(system.buffers.state, size), summed.clone()].concat();
        let slopes = adjoints(writer.tape, &seeds, &leaves);
        let slopes = writer.name_shared_parts(&slopes);

        let rejections = writer.row(system.buffers.control, Control::Rejections as usize);
        let so_far = writer.rows(sums, summed.len());
        let tape = &mut *writer.tape;
        let counts = tape.test(rejections, CompareOp::Eq, 0.0);
        let earlier = slopes.iter().zip(later).map(|(&slope, later)| tape.select(counts, slope, later)).collect();
        let add = |(&slope, so_far): (&Expr, Expr)| {
            let slope = tape.mask(counts, slope);
            tape.add(so_far, slope)
        };
        let totals: Vec<Expr> = slopes[size..].iter().zip(so_far).map(add).collect();
        let totals = (!totals.is_empty()).then(|| Filling::rows(next_sums, totals));
        writer.call("retreat", &Vec::from_iter([Filling::rows(next_weights, earlier)].into_iter().chain(totals)))
    };
    let steps = match request.adjoint[..] {
        [only] => vec![step(only); 2],
        _ => vec![step(Method::Rodas3), step(Method::Rodas4)],
    };

    // From the sums for the constants to the inputs that those are made of.
    let own = writer.rows(system.buffers.own, system.own_rows);
    let totals = writer.rows(sums, summed.len());
    let seeds: Vec<(Expr, Expr)> = system.constants.rows().iter().chain(&shared).copied().zip(totals).collect();
    let of_inputs = adjoints(writer.tape, &seeds, &[own, shared].concat());
    let of_inputs = writer.name_shared_parts(&of_inputs);
    let slopes = writer.buffer("slopes", of_inputs.len());
    let finish = (!of_inputs.is_empty()).then(|| writer.call("slopes", &[Filling::rows(slopes, of_inputs)]));

    let inputs: Vec<Input> = system.own.iter().chain(system.shared.keys()).copied().collect();
    let underived = read.iter().filter(|input| !inputs.contains(input)).copied().collect();
    Ok(Retreat { steps, weights, next_weights, sums, next_sums, finish, slopes, inputs, underived })
}
