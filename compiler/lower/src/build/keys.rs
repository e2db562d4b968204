//! Comparing and ranking keys, each of which is a list of parts.

use super::positions::read_at;
use super::writer::Writer;
use crate::analysis::keys::Keys;
use crate::place::Binding;
use crate::refusal::{Lowered, Refusal};
use esmc_model::SetKind;
use esmc_tape::{CompareOp, Expr, Extent, FoldOp, Tape, Type, Value};

/// Whether two keys are equal. Their parts may differ in precision.
pub fn keys_equal(tape: &mut Tape, a: &[Expr], b: &[Expr]) -> Expr {
    let mut all_equal = tape.bool(a.len() == b.len());
    for (&a, &b) in a.iter().zip(b) {
        let ty = if tape.ty(a) == tape.ty(b) { tape.ty(a) } else { Type::F64 };
        let [a, b] = [a, b].map(|part| tape.convert(ty, part));
        let is_equal = tape.compare(CompareOp::Eq, a, b);
        all_equal = tape.and(all_equal, is_equal);
    }
    all_equal
}

/// The member of a categorical set that an index stands for, as a number; or else the index itself.
pub fn member_key(writer: &mut Writer, keys: &Keys, index: Binding) -> Lowered<Expr> {
    let Some(SetKind::Categorical(members)) = index.axis.set.map(|set| &writer.model.sets[set].kind) else {
        let value = index.value(&mut writer.tape);
        return Ok(writer.tape.convert(Type::F64, value));
    };
    let Some(codes) = members.iter().map(|member| keys.member_code(member)).collect() else {
        return Err(Refusal::beyond_limit(None, "a member that is a join key lies beyond ±2^53"));
    };
    let codes = writer.literal_list(codes, Type::F64)?;
    Ok(writer.tape.read(codes, &[index.position]))
}

/// How many distinct keys are less than that of an item, given the [rows](super::rows) of a join of `count` keys with
/// themselves. Its columns list the items in the order of their keys, and each row is one run of equal keys.
pub fn dense_rank(writer: &mut Writer, joined: Value, count: i64, item: Expr) -> Expr {
    let tape = &mut writer.tape;

    // The number of runs up to each slot. A slot starts a run if the row of the item in it starts there.
    let shape = [Extent::fixed(count)];
    let slot = tape.axes(&shape)[0];
    let always = tape.bool(true);
    let occupant = read_at(tape, joined, 2 * count, slot);
    let occupant = tape.convert(Type::Int, occupant);
    let occupants_run = Run::of(tape, joined, count, occupant);
    let starts_run = tape.compare(CompareOp::Eq, occupants_run.start, slot);
    let starts_run = tape.convert(Type::F64, starts_run);
    let runs = tape.scan(writer.site.rule, &shape, (0, false), FoldOp::Add, always, starts_run);

    let run = Run::of(tape, joined, count, item);
    let rank = read_at(tape, runs, -1, run.start);
    writer.guard(run.is_filled, || "`rank` is given a key with a NaN".to_owned(), rank)
}

/// The slots of the keys that equal one item's.
struct Run {
    start: Expr,
    /// A key with a NaN does not even equal itself.
    is_filled: Expr,
}

impl Run {
    fn of(tape: &mut Tape, joined: Value, count: i64, item: Expr) -> Run {
        let [start, end] = [0, count].map(|offset| read_at(tape, joined, offset, item));
        Run { start: tape.convert(Type::Int, start), is_filled: tape.compare(CompareOp::Lt, start, end) }
    }
}
