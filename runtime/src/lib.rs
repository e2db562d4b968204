//! Runs a compiled model, inside a shared object or beside the JIT.
//!
//! An [`Instance`] is what a host holds. It checks each request, passes it to an [`Engine`], and puts a fault into words.

pub mod c;
pub mod circuit;
mod derivatives;
mod engine;
mod error;
mod events;
mod functions;
mod instance;
mod jacobian;
mod names;
mod native;
pub mod routine;
pub mod stops;

pub use engine::{Buffer, BufferMut, Engine, Wanted};
pub use error::{Error, Fault};
pub use events::{Events, Fired, Moment};
pub use instance::{Instance, MAX_THREADS, check_threads, is_sized};
pub use jacobian::Pattern;
pub use names::Names;
pub use native::{Code, FloatMode, HostLoop, Native, ParallelForFn, TaskFn};

/// `len` zeros, or an error if there is no memory for them.
pub fn zeros(len: usize) -> Result<Vec<f64>, Error> {
    let mut values = Vec::new();
    resize(&mut values, len)?;
    Ok(values)
}

fn resize<T: Clone + Default>(values: &mut Vec<T>, len: usize) -> Result<(), Error> {
    let more = len.saturating_sub(values.len());
    values.try_reserve_exact(more).map_err(|_| Error::Exhausted(format!("there is no memory for {len} values")))?;
    values.resize(len, T::default());
    Ok(())
}
