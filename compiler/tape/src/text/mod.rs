//! The text form of a tape, which `docs/tape.md` describes. [`Tape`](crate::Tape) prints it and parses it.

mod events;
mod lexer;
mod parse;
mod parse_expr;
mod print;
mod print_expr;
mod spelling;
mod version1;

pub use lexer::SyntaxError;
pub use spelling::poly_text;
