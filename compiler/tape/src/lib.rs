//! The tape: esmc's intermediate form.
//!
//! A [`Tape`] is a flat list of [`Statement`]s. Each defines one [`Value`] over a box, mostly from a scalar
//! expression over the box's indices, and reads only earlier values. Subscripts count from 0.
//!
//! Expressions ([`Node`]) are hash-consed and simplified as they are made, so equal expressions are one [`Expr`].
//! They are pure and total: a read outside an array gives 0. A fault is data beside the value (see [`Tape::guard`]),
//! so any pass may move, share or drop any expression.
//!
//! ```
//! use esmc_tape::{BinaryOp, Def, Extent, Tape, Type, View};
//!
//! let mut tape = Tape::new("decay");
//! let shape = [Extent::fixed(10)];
//! let rule = tape.rule("D(x)", "");
//! let u = tape.port("u", Type::F64, 10.into());
//! let x = tape.define(rule, &shape, Def::Argument(u, View::dense(0.into(), &shape)));
//! let i = tape.axes(&shape)[0];
//! let left = tape.offset(i, -1);
//! let upwind = tape.read(x, &[left]);
//! let here = tape.read(x, &[i]);
//! let difference = tape.binary(BinaryOp::Sub, upwind, here);
//! let rate = tape.define(rule, &shape, Def::Map(difference));
//! assert_eq!(tape[rate].cadence, esmc_tape::Cadence::Continuous);
//! ```
//!
//! Expressions can be 100,000 deep. Walk them with [`Tape::postorder`], or recurse inside [`deep`].

mod boxed;
mod build;
mod copy;
mod facts;
mod ids;
mod node;
mod numbering;
pub mod passes;
mod range;
pub mod scalar;
mod statement;
mod substitute;
mod tape;
mod text;
mod verify;
mod walk;

pub use boxed::Boxed;
pub use build::NO_CAUSE;
pub use copy::{Copier, Rewrite};
pub use esmc_plan::{
    Cadence, Call, Extent, FaultSite, Input, InputDecl, Interface, MAX_EXTENT, NO_FAULT, Origin, Poly, Port, PortDecl,
    Routine, Signature, Size, SizeDecl, State, Type, Variable, View, cells,
};
pub use facts::Facts;
pub use ids::{Cause, Expr, Rule, Value};
pub use node::*;
pub use range::Range;
pub use statement::*;
pub use substitute::Narrowed;
pub use tape::*;
pub use text::{SyntaxError, poly_text};
pub use verify::Invalid;
pub use walk::deep;
