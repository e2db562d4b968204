//! The tape: esmc's intermediate form, with its verifier, interpreter and passes.
