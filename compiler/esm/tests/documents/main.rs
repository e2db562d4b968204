//! Loads small documents and checks the flat model, the numbers that it gives, or the reason for its refusal.

mod couplings;
mod files;
mod generations;
mod imports;
mod limits;
mod models;
mod mounts;
mod standard_library;
mod support;
mod templates;
mod units;
