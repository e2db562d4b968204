//! The arguments that steer the integrator, for `run` and `test`.

use super::choice;
use clap::{Args, value_parser};
use esmc::{Integration, Method};

const METHODS: &[(&str, Method)] = &[
    ("auto", Method::Auto),
    ("tsit45", Method::Tsit45),
    ("bdf", Method::Bdf),
    ("esdirk34", Method::Esdirk34),
    ("tr-bdf2", Method::TrBdf2),
    ("rosenbrock", Method::Rosenbrock),
];

/// How to integrate.
#[derive(Args)]
#[command(next_help_heading = "Integrating")]
pub struct Integrating {
    /// The method; `auto` is explicit until the model proves stiff [default: bdf if the document says it is stiff, else auto]
    #[arg(long, value_parser = choice(METHODS))]
    method: Option<Method>,
    /// The integrator's relative tolerance, in place of the document's
    #[arg(long, value_name = "X", value_parser = positive)]
    reltol: Option<f64>,
    /// The integrator's absolute tolerance, in place of the document's
    #[arg(long, value_name = "X", value_parser = positive)]
    abstol: Option<f64>,
    /// The longest step [default: a hundredth of the span]
    #[arg(long, value_name = "DT", value_parser = positive)]
    max_step: Option<f64>,
    /// Give up after this many steps
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
}

impl Integrating {
    pub fn options(&self) -> Integration {
        let mut options = Integration::default();
        options.method = self.method;
        options.reltol = self.reltol;
        options.abstol = self.abstol;
        options.max_step = self.max_step;
        options.max_steps = self.max_steps;
        options
    }
}

pub fn finite(text: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or(format!("`{text}` is not a finite number"))
}

pub fn positive(text: &str) -> Result<f64, String> {
    finite(text).and_then(|number| if number > 0.0 { Ok(number) } else { Err(format!("`{text}` is not above 0")) })
}
