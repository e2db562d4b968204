//! Runs a compiled model, inside a shared object or beside the JIT.
