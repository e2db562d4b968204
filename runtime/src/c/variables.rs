//! The C functions that describe a model's variables.

use super::catalogue::Description;
use super::handle::Handle;
use super::raw::text;
use std::ffi::c_char;

#[unsafe(no_mangle)]
extern "C" fn esmc_variable_at(handle: Option<&Handle>, index: usize) -> Option<&Description> {
    handle?.catalogue.at(index)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_find_variable(handle: Option<&Handle>, name: *const c_char) -> Option<&Description> {
    // SAFETY: the header asks for a string.
    handle?.catalogue.named(unsafe { text(name) }.ok()?)
}

#[unsafe(no_mangle)]
extern "C" fn esmc_state_length(handle: Option<&Handle>) -> usize {
    handle.map_or(0, |handle| handle.instance.state_count())
}
