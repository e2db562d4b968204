//! The `int` that a C function returns.

use crate::Error;

/// What an `int` result means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    /// Success.
    Ok = 0,
    /// [`Error::Fault`].
    Fault = 1,
    /// [`Error::Invalid`].
    Invalid = 2,
    /// [`Error::Exhausted`].
    Exhausted = 3,
    /// [`Error::Bug`].
    Bug = 4,
}

impl Status {
    pub(super) fn of(error: &Error) -> Status {
        match error {
            Error::Fault(_) => Status::Fault,
            Error::Invalid(_) => Status::Invalid,
            Error::Exhausted(_) => Status::Exhausted,
            Error::Bug(_) => Status::Bug,
        }
    }
}
