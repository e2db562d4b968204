//! From one stage to one function of loops.

mod access;
mod arithmetic;
mod emit;
mod expr;
mod extreme;
mod fold;
mod interleave;
mod nest;
mod placed;
mod regions;
mod tidy;
mod traffic;

use crate::fuse::{Frame, Member};
use crate::ir::{Address, Body, Reg};
use crate::kernel::Layout;
use crate::storage::Places;
use crate::{Options, report};
use emit::{Block, Emitter};
use esmc_tape::{Expr, Tape, Value};
use interleave::Interleaved;
use regions::Regions;
use rustc_hash::FxHashMap;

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
    span: (Reg, Reg),
    /// Outermost first.
    scopes: Vec<Scope>,
    /// The expressions that depend on no index.
    known: FxHashMap<Expr, Lanes>,
    /// No load moves out of this block.
    load_floor: Block,
    /// Whether the current loop is aligned with the host's arrays.
    is_aligned: bool,
    regions: Regions,
    interleaved: Interleaved,
    /// For each array that the current body uses along its row, the access that is furthest ahead, and how far.
    leading: Vec<(Value, i64, Address)>,
}

pub fn lower(tape: &mut Tape, places: &Places, options: &Options, job: &Job) -> Body {
    let rules = report::rule_names(tape, &job.member.stage.values());
    let mut out = Emitter::new();
    let span = out.span();
    let load_floor = out.innermost();
    let (scopes, known, is_aligned, regions, interleaved, leading) = Default::default();
    let mut lowering = Lowering {
        tape,
        places,
        options,
        job,
        out,
        lanes: 1,
        span,
        scopes,
        known,
        load_floor,
        is_aligned,
        regions,
        interleaved,
        leading,
    };
    lowering.function();
    let mut body = Body { rules, hot: job.hot, ..lowering.out.finish() };
    tidy::tidy(&mut body);
    body
}
