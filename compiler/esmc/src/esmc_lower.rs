#![allow(missing_docs)]
use esmc_source::{Diagnostic, Report};
pub const START_TIME: &str = "ic(t)";
pub fn start_input(state: &str) -> String {
    format!("ic({state})")
}
pub fn lower(_: &esmc_esm::Model) -> Result<esmc_tape::Tape, Report> {
    Err(Diagnostic::unsupported("unsupported", "models are not lowered yet").into())
}
pub fn first_index_fastest(array: &esmc_esm::model::Array) -> Vec<f64> {
    array.values.clone()
}
