//! From one stage to one function of loops.
//!
//! | module | makes |
//! |---|---|
//! | `nest`, `placed`, `lengths` | the loops over the stage's box, split into runs |
//! | `expr`, `arithmetic`, `extreme`, `fold` | each expression, scalar wherever all lanes agree |
//! | `regions` | branches around costly arms |
//! | `access`, `interleave`, `traffic` | loads, stores and prefetches |
//! | `emit`, `tidy` | the instructions, each once and as far out as it can go |

mod access;
mod arithmetic;
mod emit;
mod expr;
mod extreme;
mod fold;
mod interleave;
mod lengths;
mod nest;
mod placed;
mod regions;
mod tidy;
mod traffic;

use crate::fuse::{Frame, Member};
use crate::ir::{Body, Reg};
use crate::kernel::Layout;
use crate::storage::Places;
use crate::{Options, report};
use emit::{Block, Emitter, Span};
use esmc_tape::{Expr, Tape};
use interleave::Interleaved;
use regions::Regions;
use rustc_hash::FxHashMap;
use traffic::Leading;

/// One stage, and what has been decided for it.
pub struct Job<'a> {
    pub member: &'a Member,
    pub lanes: usize,
    pub frame: Frame,
    pub layout: &'a Layout,
    pub hot: bool,
}

/// How a value differs from lane to lane.
#[derive(Clone, Copy, Debug)]
enum Lanes {
    /// Not at all: a scalar.
    Uniform(Reg),
    /// A scalar integer for the first lane, and a step from each lane to the next.
    Affine(Reg, i64),
    /// In any way: a vector.
    Varying(Reg),
}

impl Lanes {
    fn reg(self) -> Reg {
        let (Lanes::Uniform(reg) | Lanes::Affine(reg, _) | Lanes::Varying(reg)) = self;
        reg
    }
}

/// An index in scope, with the expressions whose innermost index it is.
struct Scope {
    level: usize,
    index: Lanes,
    /// The block in which it has its value.
    block: Block,
    known: FxHashMap<Expr, Lanes>,
}

/// A function in the making.
struct Lowering<'a> {
    tape: &'a mut Tape,
    places: &'a Places,
    options: &'a Options,
    job: &'a Job<'a>,
    out: Emitter,
    /// The lanes of the vectors being made.
    lanes: usize,
    /// The function's stretch of its group's axis; in rolling rows, the row and its number before wrapping.
    span: Span,
    /// Outermost first.
    scopes: Vec<Scope>,
    /// The expressions that depend on no index.
    known: FxHashMap<Expr, Lanes>,
    /// No load moves out of this block.
    load_floor: Block,
    /// Whether the current loop is aligned with the host's arrays.
    is_aligned: bool,
    /// The length of the current row, if it is written out.
    short_row: Option<i64>,
    /// The vectors of each row of run-time length, in the version of the loops that writes such rows out.
    row_vectors: Option<i64>,
    /// What follows the current vector, within such a row.
    next_vector: Option<lengths::Next>,
    regions: Regions,
    interleaved: Interleaved,
    /// One for each array that the current body uses along its row.
    leading: Vec<Leading>,
}

/// The function of one stage, without its name.
pub fn lower(tape: &mut Tape, places: &Places, options: &Options, job: &Job) -> Body {
    let rules = report::rule_names(tape, &job.member.stage.values());
    let mut out = Emitter::new();
    let mut lowering = Lowering {
        tape,
        places,
        options,
        job,
        lanes: 1,
        span: out.span(),
        scopes: Vec::new(),
        known: FxHashMap::default(),
        load_floor: out.innermost(),
        is_aligned: false,
        short_row: None,
        row_vectors: None,
        next_vector: None,
        regions: Regions::default(),
        interleaved: Interleaved::default(),
        leading: Vec::new(),
        out,
    };
    lowering.function();
    let mut body = Body { rules, hot: job.hot, ..lowering.out.finish() };
    tidy::tidy(&mut body);
    body
}
