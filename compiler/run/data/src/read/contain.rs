//! Turns a panic in another project's decoder into an error about the file, which is what it means.

use super::reader::{Attribute, Block, Description, Read, Reader};
use std::cell::Cell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Outside,
    Decoding,
    /// A decoder has panicked, and nothing has been printed.
    Panicked,
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::Outside) };
}

/// A panic in this crate's own code is a bug, and is reported and unwinds as any other.
pub fn contained<T>(decode: impl FnOnce() -> Read<T>) -> Read<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let own_folder = Path::new(file!()).ancestors().nth(2).unwrap_or(Path::new(""));
            let is_foreign = panic.location().is_some_and(|place| !Path::new(place.file()).starts_with(own_folder));
            if is_foreign && STATE.get() == State::Decoding { STATE.set(State::Panicked) } else { usual(panic) }
        }));
    });

    let before = STATE.replace(State::Decoding);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    let is_foreign = STATE.replace(before) == State::Panicked;
    outcome.unwrap_or_else(|panic| {
        if !is_foreign {
            panic::resume_unwind(panic);
        }
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("it seems to be damaged: {}", crate::names::cut(said.unwrap_or_default(), 200)).into())
    })
}

/// A reader whose every call is contained.
pub struct Contained(pub Box<dyn Reader>);

impl Reader for Contained {
    fn names(&self) -> Vec<String> {
        contained(|| Ok(self.0.names())).unwrap_or_default()
    }

    fn describe(&mut self, name: &str) -> Read<Option<Description>> {
        contained(|| self.0.describe(name))
    }

    fn block(&mut self, name: &str, ranges: &[Range<usize>]) -> Read<Block> {
        contained(|| self.0.block(name, ranges))
    }

    fn texts(&mut self, name: &str) -> Read<Vec<String>> {
        contained(|| self.0.texts(name))
    }

    fn attribute(&self, name: &str) -> Option<Attribute> {
        contained(|| Ok(self.0.attribute(name))).ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "ours")]
    fn a_panic_of_our_own_is_not_blamed_on_the_file() {
        let _ = contained::<()>(|| panic!("ours"));
    }
}
