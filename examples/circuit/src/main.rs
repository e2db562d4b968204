//! Writes the circuit to standard output.

mod snowpack;

use std::io::Write;

fn main() -> std::io::Result<()> {
    std::io::stdout().write_all(&snowpack::snowpack_circuit().export("snowpack"))
}
