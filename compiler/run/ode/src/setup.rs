//! What the caller chooses, for a whole integration and for each step.

use crate::noise::Rounding;
use crate::tolerance::Tolerances;

/// A method of integration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// [`Method::Tsit45`] until the system proves stiff, and [`Method::Bdf`] from then on.
    #[default]
    Auto,
    /// The explicit Runge-Kutta method of Tsitouras, of order 5.
    Tsit45,
    /// Backward differences of orders 1 to 5.
    Bdf,
    /// A diagonally implicit Runge-Kutta method of order 3.
    Esdirk34,
    /// The trapezoidal rule followed by backward differences, of order 2.
    TrBdf2,
    /// The Rosenbrock method Rodas4, whose attempts are compiled with the model.
    Rosenbrock,
}

impl Method {
    /// Whether it is implicit from its first step.
    pub fn is_implicit(self) -> bool {
        !matches!(self, Method::Auto | Method::Tsit45)
    }

    /// Whether it asks the system for its Jacobian from its first step.
    pub fn needs_jacobian(self) -> bool {
        self.is_implicit() && self != Method::Rosenbrock
    }
}

/// How to integrate.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The start and the end.
    pub span: [f64; 2],
    /// The method.
    pub method: Method,
    /// The error that each step may have.
    pub tolerances: Tolerances,
    /// How coarse the model's numbers are.
    pub rounding: Rounding,
}

impl Setup {
    /// The length of the span.
    pub fn duration(&self) -> f64 {
        self.span[1] - self.span[0]
    }
}

/// What limits one step.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// A later time that it must not pass. A step that reaches it ends at this very number.
    pub end: f64,
    /// Its greatest length.
    pub longest: f64,
    /// The earliest and the latest time that the system is shown. They keep a step on its own side of a switch.
    pub window: [f64; 2],
}
