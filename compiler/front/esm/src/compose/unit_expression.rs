//! The unit that a definition declares for its calls.
//!
//! It travels as a marker around the body, so that arguments and renames reach it as they reach the body.

use crate::json::Json;
use crate::term::{Operation, Term, TermId, Terms};

/// The body, marked with the definition's own `units`, and with those that the format fixes for its operator.
pub fn declare(mut body: TermId, definition: &Json, pattern: Option<TermId>, terms: &mut Terms) -> Option<TermId> {
    let span = definition.get("body")?.span();
    let own = definition.optional("units", |units| terms.read_template(units))?;
    let fixed = pattern.and_then(|pattern| fixed(pattern, terms)).map(|term| terms.add(term, span));
    for unit in own.into_iter().chain(fixed) {
        body = terms.add(Term::Like { body, unit }, span);
    }
    Some(body)
}

/// A `partial` is in its operand's unit over that of its axis, and an `integral` in their product.
fn fixed(pattern: TermId, terms: &Terms) -> Option<Term> {
    let Term::Op(call) = &*terms.get(pattern) else { return None };
    let (op, axis) = match &*call.op {
        "partial" => ("/", call.field("wrt")?),
        "integral" => ("*", call.field("var")?),
        _ => return None,
    };
    // A compound operand may hold calls, which would be resolved for the sake of a unit alone.
    let operand = call.args.first().copied().filter(|&operand| terms.name(operand).is_some())?;
    Some(Term::Op(Operation { op: op.into(), args: vec![operand, axis], fields: Vec::new() }))
}
