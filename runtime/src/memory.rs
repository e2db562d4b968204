//! Lists whose allocation may fail.

use crate::Error;

/// `len` zeros, or an error if there is no memory for them.
pub fn zeros(len: usize) -> Result<Vec<f64>, Error> {
    let mut values = Vec::new();
    resize(&mut values, len)?;
    Ok(values)
}

pub(crate) fn resize<T: Clone + Default>(values: &mut Vec<T>, len: usize) -> Result<(), Error> {
    let more = len.saturating_sub(values.len());
    values.try_reserve_exact(more).map_err(|_| Error::Exhausted(format!("there is no memory for {len} values")))?;
    values.resize(len, T::default());
    Ok(())
}
