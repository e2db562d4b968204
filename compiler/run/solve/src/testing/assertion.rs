//! What one assertion means: the number that it takes from a variable, and whether that is near enough.

use crate::probe::extents;
use crate::probe::offset;
use esmc_model::{Assertion, Model, Summary, Tolerance};
use esmc_plan::Variable;
use esmc_runtime::Error;

/// How an assertion takes one number from its variable.
#[derive(Clone, Copy)]
pub enum Selection {
    Cell(usize),
    Summary(Summary),
}

impl Selection {
    pub fn new(model: &Model, assertion: &Assertion, variable: &Variable) -> Result<Self, Error> {
        let name = &model.variables[assertion.variable].name;
        let shape = extents(variable);
        if !assertion.cell.is_empty() {
            return offset(name, variable, &assertion.cell).map(Selection::Cell);
        }
        if let Some(summary) = assertion.reduce {
            return Ok(Selection::Summary(summary));
        }
        let pinned = |axis: &str| assertion.coords.iter().find(|(set, _)| model.sets[*set].name == axis);
        if let Some((set, _)) = assertion.coords.iter().find(|(set, _)| !variable.axes.contains(&model.sets[*set].name))
        {
            return Err(Error::Invalid(format!("`{name}` has no axis `{}`", model.sets[*set].name)));
        }
        let subscript = |(axis, &len): (&String, &usize)| match pinned(axis) {
            // The nearest cell, and the lower one of two that are equally near.
            Some((_, position)) => Ok((position - 0.5).ceil() as usize),
            None if len == 1 => Ok(1),
            None => Err(Error::Invalid(format!("`{name}` is an array: give `coords` for each axis, or `reduce`"))),
        };
        let subscripts = variable.axes.iter().zip(&shape).map(subscript).collect::<Result<Vec<_>, _>>()?;
        offset(name, variable, &subscripts).map(Selection::Cell)
    }

    /// The number in words, such as `M.u[3]` or `mean of M.u`.
    pub fn subject(self, name: &str, variable: &Variable) -> String {
        let word = match self {
            Selection::Cell(cell) => return esmc_data::cell_name(name, extents(variable), cell),
            Selection::Summary(Summary::Integral) => "integral",
            Selection::Summary(Summary::Mean) => "mean",
            Selection::Summary(Summary::Max) => "max",
            Selection::Summary(Summary::Min) => "min",
            Selection::Summary(Summary::L2Error) => "L2_error",
            Selection::Summary(Summary::LinfError) => "Linf_error",
        };
        format!("{word} of {name}")
    }

    /// The number. `reference` has as many cells as `field`, if the selection is an error norm.
    pub fn take(self, field: &[f64], reference: &[f64]) -> f64 {
        let differences = || field.iter().zip(reference).map(|(actual, reference)| actual - reference);
        match self {
            Selection::Cell(cell) => field[cell],
            Selection::Summary(Summary::Integral | Summary::Mean) => field.iter().sum::<f64>() / field.len() as f64,
            Selection::Summary(Summary::Max) => largest(field.iter().copied()),
            Selection::Summary(Summary::Min) => -largest(field.iter().map(|value| -value)),
            Selection::Summary(Summary::L2Error) => norm(differences()) / norm(reference.iter().copied()),
            Selection::Summary(Summary::LinfError) => largest(differences().map(f64::abs)),
        }
    }
}

/// Unlike `f64::max`, this does not pass over a NaN.
fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NEG_INFINITY, |most, value| if value > most || value.is_nan() { value } else { most })
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

/// The difference that a tolerance allows between two values.
pub fn allowed(tolerance: Tolerance, actual: f64, expected: f64) -> f64 {
    tolerance.abs.max(tolerance.rel * actual.abs().max(expected.abs()))
}

/// No tolerance admits a value that is not finite.
pub fn holds(tolerance: Tolerance, actual: f64, expected: f64) -> bool {
    actual.is_finite() && (actual - expected).abs() <= allowed(tolerance, actual, expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_relative_bound_is_symmetric_and_has_no_floor() {
        let half = Tolerance { abs: 0.0, rel: 0.5 };
        assert!(holds(half, 1.6, 1.0) && holds(half, 1.0, 1.6) && holds(half, -0.0, 0.0));
        assert!(!holds(half, 2.1, 1.0) && !holds(half, 1e-320, 0.0));
        assert!(holds(Tolerance { abs: 1.2, rel: 0.5 }, 2.1, 1.0));
    }

    #[test]
    fn a_value_that_is_not_finite_fails_even_within_a_field() {
        let any = Tolerance { abs: f64::MAX, rel: 1e9 };
        assert!(!holds(any, f64::INFINITY, 1.0) && !holds(any, f64::NAN, 1.0));
        for summary in [Summary::Max, Summary::Min, Summary::Mean, Summary::L2Error, Summary::LinfError] {
            assert!(Selection::Summary(summary).take(&[1.0, f64::NAN, 2.0], &[1.0; 3]).is_nan());
        }
    }
}
