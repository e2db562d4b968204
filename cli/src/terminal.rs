//! How a command speaks and ends: results on standard output, findings on standard error, and an exit status.

use crate::appends::{Appends, Lines};
use crate::{progress, signals};
use esmc::files::identity;
use esmc::messages::{Diagnostic, Report};
use esmc::{Error, ErrorKind};
use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// `EX_SOFTWARE`, so that no script takes a bug for a refusal.
pub const BUG: u8 = 70;

/// The end of a command. One that has already said why it failed gives `Ok(ExitCode::FAILURE)`.
pub type Outcome = Result<ExitCode, Error>;

/// Runs a command, and reports its error, or a panic on any thread as a bug.
pub fn conclude(command: impl FnOnce() -> Outcome) -> ExitCode {
    panic::set_hook(Box::new(|panic| {
        let mut finding = Diagnostic::bug(panic.payload_as_str().unwrap_or("a panic"));
        if let Some(place) = panic.location() {
            finding = finding.note(format!("at {place} in esmc {}", env!("CARGO_PKG_VERSION")));
        }
        let trace = std::backtrace::Backtrace::capture();
        if trace.status() == std::backtrace::BacktraceStatus::Captured {
            finding = finding.note(trace.to_string());
        }
        tell(&finding.into());
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(command));
    signals::give_way();
    progress::finish();
    match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            tell(error.report());
            if error.kind() == ErrorKind::Bug { ExitCode::from(BUG) } else { ExitCode::FAILURE }
        }
        Err(_) => {
            // A run's outputs are shared with the signal thread, so unwinding has not removed their temporary files.
            esmc::files::abandon();
            ExitCode::from(BUG)
        }
    }
}

/// Prints findings on standard error.
pub fn tell(report: &Report) {
    if !report.diagnostics.is_empty() {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        note(&report.render(colour));
    }
}

/// Prints a line on standard error. If that is closed, nobody is listening.
pub fn note(line: &str) {
    let _ = progress::aside(|| writeln!(io::stderr(), "{line}"));
}

/// Prints results. A reader that has seen enough, such as `head`, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let printed = progress::aside(|| {
        let mut out = Lines::new(Appends::standard_output()?);
        write(&mut out)?;
        out.flush()
    });
    match printed {
        Err(why) if why.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::invalid("output", format!("cannot write to standard output: {why}")).into())
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Writes a result to a file that is none of its `sources`, or else prints it.
pub fn deliver(text: &str, path: Option<&Path>, sources: &[PathBuf]) -> Outcome {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return print(|out| out.write_all(text.as_bytes()));
    };
    let is_source = sources.iter().any(|source| identity(source) == identity(path));
    let saved =
        if is_source { Err(io::Error::other("it is an input")) } else { esmc::files::replace(path, text.as_bytes()) };
    saved.map_err(|why| Diagnostic::invalid("output", format!("cannot write `{}`: {why}", path.display())))?;
    Ok(ExitCode::SUCCESS)
}

/// `1 event`, `2 events`.
pub fn counted(count: u64, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}
