//! Arithmetic on whole states.

pub fn first_not_finite(values: &[f64]) -> Option<usize> {
    // The fold has no early exit, so it is vectorised.
    let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
    if finite { None } else { values.iter().position(|value| !value.is_finite()) }
}

/// `total += factor * terms`.
pub fn add_multiple(total: &mut [f64], factor: f64, terms: &[f64]) {
    for (sum, term) in total.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}
