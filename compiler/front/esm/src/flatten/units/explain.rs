//! The wording of faults about units: both units, where each comes from, and the factor between them.

use crate::findings::is_inside;
use crate::flatten::draft::Store;
use esmc_model::units::{Unit, Unreadable};
use esmc_model::{ExprId, Node, Variable};
use esmc_source::{Diagnostic, Span};

pub const INCONSISTENCY: &str = "unit_inconsistency";
pub const COUPLING: &str = "domain_unit_mismatch";

/// An expression whose unit is known.
pub struct Quantity {
    pub expr: ExprId,
    pub unit: Unit,
}

/// A fault at `span` that points at each quantity, or at its declaration if it is a variable.
pub fn mismatch(store: &Store, code: &'static str, message: String, span: Span, parts: &[&Quantity]) -> Diagnostic {
    let mut fault = Diagnostic::invalid(code, message).at(span);
    for Quantity { expr, unit } in parts {
        // Equal expressions are one node, which knows only the first place where it is written.
        let written = store.graph.span(*expr);
        match &store.graph[*expr] {
            Node::Var(variable) => fault = declaration(fault, &store.variables[*variable], unit),
            Node::Time => fault = fault.note(format!("time is counted in `{unit}`")),
            _ if is_inside(written, span) && written != span => fault = fault.label(written, format!("in `{unit}`")),
            _ => {}
        }
    }
    fault
}

/// Points also at the declaration of a variable, and gives its unit.
pub fn declaration(fault: Diagnostic, variable: &Variable, unit: &Unit) -> Diagnostic {
    fault.label(variable.span, format!("`{}` is in `{unit}`", variable.name))
}

/// Points also at the claim, if the fault lies in a template that the claim uses.
pub fn located(fault: Diagnostic, claim: Span) -> Diagnostic {
    let is_written_there = fault.labels().first().is_some_and(|label| is_inside(label.span, claim));
    if is_written_there { fault } else { fault.label(claim, "used here") }
}

/// Says what turns a value in `given` into one in `wanted`, and how a document writes that.
pub fn mend(fault: Diagnostic, given: &Unit, wanted: &Unit) -> Diagnostic {
    let fault = fault.note(difference(given, wanted, 0.0));
    match given.beside(wanted).factor_to(&wanted.beside(given)).zip(wanted.over(given)) {
        Some((factor, units)) => {
            fault.advise(format!("multiply the value in `{given}` by {}", constant(factor, &units)))
        }
        None => fault,
    }
}

/// Says how to make a pure number of a value in `given`. If it has only a scale, there are two readings.
pub fn make_pure(fault: Diagnostic, given: &Unit) -> Diagnostic {
    let one = Unit::one();
    let Some(scale) = given.beside(&one).factor_to(&one) else {
        return fault.advise(format!("divide it by a reference value, such as {}", constant(1.0, given)));
    };
    fault.note(difference(given, &one, 0.0)).advise(format!(
        "divide it by {} to take the number as it stands, or by {} of them to take what it stands for",
        constant(1.0, given),
        number(1.0 / scale)
    ))
}

/// How a value in `given` differs from one in `wanted`.
pub fn difference(given: &Unit, wanted: &Unit, offset: f64) -> String {
    let Some(factor) = given.beside(wanted).factor_to(&wanted.beside(given)) else {
        let missing = wanted.over(given).map(|ratio| ratio.measure().spell_dimension()).unwrap_or_default();
        return format!("the dimensions differ: `{given}` needs a factor in `{missing}` to become `{wanted}`");
    };
    let mut steps = Vec::new();
    if factor != 1.0 {
        steps.push(format!("multiplied by {}", number(factor)));
    }
    if offset != 0.0 {
        steps.push(format!("{} by {}", if offset > 0.0 { "raised" } else { "lowered" }, number(offset.abs())));
    }
    format!("a value in `{given}` must be {} to be in `{wanted}`", steps.join(" and then "))
}

/// A constant with units, as a document writes it.
pub fn constant(value: f64, unit: &Unit) -> String {
    format!(r#"`{{"op": "const", "args": [], "value": {}, "units": "{unit}"}}`"#, number(value))
}

/// A number without the last digits, which are only the rounding of a conversion.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

pub fn unreadable(text: &str, why: &Unreadable, span: Span) -> Diagnostic {
    let subject = if *why == Unreadable::TooLong { "this".to_owned() } else { format!("`{text}`") };
    let fault = Diagnostic::invalid("unit_parse_error", format!("{subject} is not a unit: {}", why.reason())).at(span);
    why.advice().into_iter().fold(fault, Diagnostic::advise)
}

/// The warning for a fault that shows only once bare numbers are taken to be dimensionless.
pub fn literal_warning(fault: &Diagnostic) -> Diagnostic {
    let message = format!("a bare number stands for one with units: {}", fault.message());
    let warning = Diagnostic::warning("units_dimensionless_literal_mismatch", message);
    let warning = fault.labels().iter().fold(warning, |warning, label| warning.label(label.span, &label.text));
    warning
        .advise(r#"give the number its units, as in `{"op": "const", "args": [], "value": 273.15, "units": "K"}`"#)
        .note("a later version of the format will take a bare number other than 0 to be dimensionless")
}
