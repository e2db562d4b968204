//! Loads small documents and checks the flat model, the numbers that it gives, or the reason for its refusal.

mod choice;
mod connectors;
mod contributions;
mod couplings;
mod data;
mod files;
mod generations;
mod imports;
mod limits;
mod models;
mod mounts;
mod shapes;
mod standard_library;
mod support;
mod templates;
mod units;
