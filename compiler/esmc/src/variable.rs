//! What a model declares of one variable.

use esmc_plan::{Input, Interface};

/// A state, an input or an observed value of a [`Model`](crate::Model).
#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    declared: &'a esmc_plan::Variable,
    default: Option<&'a [f64]>,
    is_fed: bool,
}

impl<'a> Variable<'a> {
    pub(crate) fn new(declared: &'a esmc_plan::Variable) -> Self {
        Variable { declared, default: None, is_fed: false }
    }

    pub(crate) fn input(interface: &'a Interface, position: usize) -> Self {
        let input = &interface.inputs[position];
        let is_fed = interface.feeds.iter().any(|feed| feed.input == Input::new(position));
        Variable { declared: &input.variable, default: input.default.as_deref(), is_fed }
    }

    /// The full name, such as `Chemistry.O3`.
    pub fn name(self) -> &'a str {
        &self.declared.name
    }

    /// The units; empty if none are declared.
    pub fn units(self) -> &'a str {
        &self.declared.units
    }

    /// The description; empty if there is none.
    pub fn description(self) -> &'a str {
        &self.declared.description
    }

    /// The extents, first index fastest; none for a scalar.
    pub fn shape(self) -> Vec<usize> {
        self.declared.shape.iter().map(|extent| extent.max as usize).collect()
    }

    /// The index set of each axis; an empty name for an axis that has none.
    pub fn axes(self) -> &'a [String] {
        &self.declared.axes
    }

    /// For an input, its default if that is one number.
    pub fn default(self) -> Option<f64> {
        if let Some(&[value]) = self.default { Some(value) } else { None }
    }

    /// Whether it is an input that the document feeds from a data source.
    pub fn is_fed(self) -> bool {
        self.is_fed
    }

    /// Whether its first axis holds the two records of a data source that lie around the present time.
    pub fn has_records(self) -> bool {
        self.declared.has_records
    }
}
