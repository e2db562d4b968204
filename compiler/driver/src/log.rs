//! Runs one pass: times it, and verifies the tape that it leaves.

use crate::Error;
use crate::error::bug;
use esmc_model::Model;
use esmc_source::Diagnostic;
use esmc_tape::Tape;
use esmc_tile::Resized;
use std::time::{Duration, Instant};

/// The passes that have run, in order, with the time that each took.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub(crate) entries: Vec<(&'static str, Duration)>,
}

impl Log {
    /// Runs a step that leaves no tape, or whose tape the caller verifies.
    pub(crate) fn time<T>(&mut self, name: &'static str, step: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = step();
        self.entries.push((name, start.elapsed()));
        result
    }

    /// Verifies in every build. That is for the passes that write new arithmetic, where most mistakes are made.
    pub(crate) fn verified(&mut self, pass: &'static str, tape: Tape) -> Result<Tape, Error> {
        self.time("verify", || tape.verify(pass)).map_err(bug)?;
        Ok(tape)
    }

    /// Verifies a flat model, in every build.
    pub(crate) fn verify_model(&mut self, step: &'static str, model: &Model) -> Result<(), Error> {
        self.time("verify", || model.verify(step)).map_err(bug)
    }

    /// Runs a pass that makes a new tape.
    pub(crate) fn pass(&mut self, name: &'static str, pass: impl FnOnce() -> Tape) -> Result<Tape, Error> {
        let tape = self.time(name, pass);
        verify_in_debug_builds(name, &tape)?;
        Ok(tape)
    }

    /// Runs a pass that gives a tape sizes to choose at run time, or refuses.
    pub(crate) fn resize(
        &mut self,
        name: &'static str,
        pass: impl FnOnce() -> Result<Resized, Diagnostic>,
    ) -> Result<Resized, Error> {
        let resized = self.time(name, pass)?;
        verify_in_debug_builds(name, &resized.tape)?;
        Ok(resized)
    }

    /// Runs a pass that adds to a tape.
    pub(crate) fn pass_on<T>(
        &mut self,
        name: &'static str,
        tape: &mut Tape,
        pass: impl FnOnce(&mut Tape) -> T,
    ) -> Result<T, Error> {
        let result = self.time(name, || pass(tape));
        verify_in_debug_builds(name, tape)?;
        Ok(result)
    }
}

/// Every test runs in a debug build, so there a pass that breaks a rule is blamed at once.
fn verify_in_debug_builds(pass: &str, tape: &Tape) -> Result<(), Error> {
    if cfg!(debug_assertions) { tape.verify(pass).map_err(bug) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use esmc_tape::{Call, Entry, Signature, Type};

    #[test]
    #[cfg(debug_assertions)]
    fn a_pass_that_breaks_a_rule_is_blamed() {
        let mut tape: Tape = "tape 2 test\n".parse().unwrap();
        let leave_a_result_unwritten = |tape: &mut Tape| {
            let results = vec![tape.port("u0", Type::F64, 1.into())];
            tape.add_entry(Signature { call: Call::Initial, arguments: Vec::new(), results }, Entry::default());
        };
        let error = Log::default().pass_on("careless", &mut tape, leave_a_result_unwritten).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Bug);
        assert!(error.to_string().contains("after `careless`"), "{error}");
    }
}
