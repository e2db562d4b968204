//! Whether a request fits a model's interface at the present sizes. Each failure is an [`Error::Invalid`].

use crate::{Buffer, BufferMut, Error, Wanted};
use esmc_plan::{Input, Interface, Port, PortDecl, Variable};
use std::fmt::Display;

/// The most threads that one instance may use.
pub const MAX_THREADS: usize = 1024;

/// Fails unless an instance may use this many threads.
pub fn threads(threads: usize) -> Result<(), Error> {
    if (1..=MAX_THREADS).contains(&threads) {
        return Ok(());
    }
    Err(Error::Invalid(format!("the number of threads must be from 1 to {MAX_THREADS}")))
}

/// Fails unless there is a value for each size, within the range that the kernels were compiled for.
pub fn sizes(interface: &Interface, sizes: &[i64]) -> Result<(), Error> {
    count("the list of sizes", interface.sizes.len(), sizes.len())?;
    for (decl, size) in interface.sizes.iter().zip(sizes) {
        if !(0..=decl.max).contains(size) {
            return Err(Error::Invalid(format!("`{}` must be from 0 to {}, not {size}", decl.name, decl.max)));
        }
    }
    Ok(())
}

/// The variable of an input, if the model has that input.
pub fn input(interface: &Interface, input: Input) -> Result<&Variable, Error> {
    Ok(&item("parameter or forcing", &interface.inputs, input.index())?.variable)
}

/// Fails unless the values are one for all cells of an input, or one for each.
pub fn input_values(interface: &Interface, sizes: &[i64], which: Input, values: &[f64]) -> Result<(), Error> {
    let variable = input(interface, which)?;
    if values.len() == 1 { Ok(()) } else { cells(variable, sizes, values.len()) }
}

/// Fails unless a variable has this many cells.
pub fn cells(variable: &Variable, sizes: &[i64], given: usize) -> Result<(), Error> {
    count(format_args!("`{}`", variable.name), variable.count(sizes), given)
}

/// Fails unless the entry exists, and each buffer has the type and the length of its port.
#[inline]
pub fn call(
    interface: &Interface,
    sizes: &[i64],
    entry: usize,
    arguments: &[Buffer],
    results: &[BufferMut],
) -> Result<(), Error> {
    let signature = item("call", &interface.entries, entry)?;
    buffers(interface, sizes, &signature.arguments, arguments.iter().copied())?;
    buffers(interface, sizes, &signature.results, results.iter().map(BufferMut::shared))
}

/// Fails unless the arguments are those of `rhs`, and each request has room for an observed value that exists.
pub fn observation(interface: &Interface, sizes: &[i64], arguments: &[Buffer], wanted: &[Wanted]) -> Result<(), Error> {
    buffers(interface, sizes, interface.rhs_arguments(), arguments.iter().copied())?;
    for request in wanted {
        cells(item("observed value", &interface.observed, request.index)?, sizes, request.values.len())?;
    }
    Ok(())
}

#[inline]
pub fn count(what: impl Display, needed: usize, given: usize) -> Result<(), Error> {
    if needed == given { Ok(()) } else { Err(wrong_count(&what, needed, given)) }
}

#[inline]
fn buffers<'a>(
    interface: &Interface,
    sizes: &[i64],
    ports: &[Port],
    given: impl ExactSizeIterator<Item = Buffer<'a>>,
) -> Result<(), Error> {
    count("the list of buffers", ports.len(), given.len())?;
    for (port, buffer) in ports.iter().zip(given) {
        let decl = &interface.ports[port.index()];
        let needed = decl.len.at(sizes) as usize;
        if buffer.ty() != decl.ty || buffer.len() != needed {
            return Err(wrong_buffer(decl, needed, buffer));
        }
    }
    Ok(())
}

#[inline]
fn item<'a, T>(what: &str, list: &'a [T], position: usize) -> Result<&'a T, Error> {
    list.get(position).ok_or_else(|| missing(what, position, list.len()))
}

// The messages are built out of line, since the checks above run in every call.

#[cold]
fn missing(what: &str, position: usize, len: usize) -> Error {
    Error::Invalid(format!("there is no {what} {position}: the model has {len}, counted from 0"))
}

#[cold]
fn wrong_buffer(decl: &PortDecl, needed: usize, buffer: Buffer) -> Error {
    if buffer.ty() != decl.ty {
        return Error::Invalid(format!("`{}` holds {:?}, not {:?}", decl.name, decl.ty, buffer.ty()));
    }
    wrong_count(&format_args!("`{}`", decl.name), needed, buffer.len())
}

#[cold]
fn wrong_count(what: &dyn Display, needed: usize, given: usize) -> Error {
    Error::Invalid(format!("{what} has {needed} value{}, not {given}", if needed == 1 { "" } else { "s" }))
}
