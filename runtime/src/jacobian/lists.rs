//! The Jacobian's lists, which may be too large for memory.

use crate::Error;

pub(super) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), Error> {
    list.try_reserve(more).map_err(|_| Error::Exhausted("there is not enough memory for the Jacobian".into()))
}

/// An empty list with room for `len` items.
pub(super) fn room<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut list = Vec::new();
    reserve(&mut list, len)?;
    Ok(list)
}

pub(super) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Error> {
    let mut list = room(len)?;
    list.resize(len, value);
    Ok(list)
}
