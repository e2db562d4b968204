//! Reads the record that is likely to be wanted next on another thread, while the present one is in use.

use super::source::{Record, Source};
use esmc_data::read::Failure;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

pub struct Ahead {
    source: Arc<Mutex<Source>>,
    /// The record that is being read, or has been.
    pending: Option<(i64, JoinHandle<Result<Record, Failure>>)>,
}

fn read(source: &Mutex<Source>, record: i64) -> Result<Record, Failure> {
    source.lock().unwrap_or_else(PoisonError::into_inner).read(record)
}

impl Ahead {
    pub fn new(source: Source) -> Self {
        Ahead { source: Arc::new(Mutex::new(source)), pending: None }
    }

    /// A record, which is read now unless it was foreseen.
    pub fn take(&mut self, record: i64) -> Result<Record, Failure> {
        if let Some((pending, thread)) = self.pending.take() {
            let outcome = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            if pending == record {
                return outcome;
            }
        }
        read(&self.source, record)
    }

    /// Starts on a record, unless one is pending. Where there is no thread to be had, it is read when it is wanted.
    pub fn foresee(&mut self, record: i64) {
        if self.pending.is_none() {
            let source = self.source.clone();
            let thread = thread::Builder::new().name("data".into()).spawn(move || read(&source, record));
            self.pending = thread.ok().map(|thread| (record, thread));
        }
    }
}

impl Drop for Ahead {
    /// No thread may be inside the NetCDF library when the process ends, or a caller replaces the file.
    fn drop(&mut self) {
        if let Some((_, thread)) = self.pending.take() {
            let _ = thread.join();
        }
    }
}
