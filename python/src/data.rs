//! Where the data of a document's sources come from.

use crate::errors::raised;
use crate::keywords::Keywords;
use crate::numbers::Copied;
use esmc::{Data, DataOptions};
use pyo3::prelude::*;
use std::sync::Arc;

/// A name, the dimensions with their lengths, and the cells in C's order.
type Numeric = (String, Vec<(String, usize)>, Copied);

/// The variables of a Dataset.
#[pyclass(frozen, module = "esmc._native")]
pub struct Arrays(Arc<esmc::Arrays>);

#[pymethods]
impl Arrays {
    /// Texts come with their name and their dimension. Dates, in Unix seconds, come with their dimension.
    #[new]
    fn new(
        numeric: Vec<Numeric>,
        texts: Vec<(String, String, Vec<String>)>,
        dates: Vec<(String, Copied)>,
    ) -> PyResult<Self> {
        let mut arrays = esmc::Arrays::default();
        for (name, dimensions, cells) in numeric {
            let dimensions: Vec<_> = dimensions.iter().map(|(name, len)| (&**name, *len)).collect();
            arrays.add_numbers(&name, &dimensions, cells.0).map_err(|why| raised(why.into()))?;
        }
        texts.into_iter().for_each(|(name, dimension, texts)| arrays.add_texts(&name, &dimension, texts));
        dates.into_iter().for_each(|(dimension, seconds)| arrays.add_dates(&dimension, seconds.0));
        Ok(Arrays(Arc::new(arrays)))
    }
}

#[derive(FromPyObject)]
enum Source {
    Location(String),
    Arrays(Py<Arrays>),
}

pub fn options(keywords: &mut Keywords) -> PyResult<DataOptions> {
    let data = |source| match source {
        Source::Location(location) => Data::Location(location),
        Source::Arrays(arrays) => Data::Arrays(arrays.get().0.clone()),
    };
    let sources: Vec<(String, Source)> = keywords.get("data", "paths and Datasets")?.unwrap_or_default();
    let mut options = DataOptions::default();
    options.sources = sources.into_iter().map(|(name, source)| (name, data(source))).collect();
    options.download = keywords.flag("download")?;
    options.defaults = keywords.flag("no_data")?;
    Ok(options)
}
