//! The module `esmc._native`, on which the package in `python/esmc` is built.
//!
//! This side checks keywords, keeps the interpreter responsive, and lends memory. What concerns NumPy's and xarray's
//! ways is left to the package. `esmc/_native.pyi` declares all that is here.

mod data;
mod errors;
mod gradient;
mod import;
mod instance;
mod integrator;
mod keywords;
mod model;
mod numbers;
mod options;
mod outputs;
mod recording;
mod results;
mod solver;
mod waiting;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(import::import_mechanism, module)?)?;
    module.add_class::<data::Arrays>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<solver::Solver>()?;
    module.add_class::<solver::Table>()?;
    module.add_class::<gradient::Linearised>()?;
    module.add_class::<instance::Code>()?;
    module.add_class::<instance::Instance>()?;
    module.add_class::<integrator::Integrator>()
}
