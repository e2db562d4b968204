//! Makes one sweep of a group of recurrences, by letting its members take turns along their common axis.
//!
//! With the members `a` and `b`, the sweep computes `a[1] b[1] a[2] b[2] ...`. Both `b[k - 1]` and, for `b`, `a[k]` are
//! then earlier cells of one array, so no pass or backend needs to know of groups. Each cell is computed by its own
//! member's operations, and has the bits that it would have alone.

use super::faults::cause_of;
use super::positions::own_cell;
use super::writer::Writer;
use crate::axes::{Axes, Axis, check_size, extents};
use crate::place::{Binding, Scope, axes_of};
use crate::refusal::Lowered;
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Node, Rule, Subs, Tape, Type, Value};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

/// The equation of a recurrence, lowered over its own frame.
pub struct Swept {
    pub rule: Rule,
    /// The index along each axis of the variable.
    pub frame: Scope,
    /// The axis along which it reads earlier cells, if it reads any.
    pub axis: Option<usize>,
    /// In a group, a `Prior` in it has the position of the member that it reads as its last subscript.
    pub cell: Expr,
}

/// Two members that cannot be swept together, by their positions.
pub struct Disagreement {
    pub leader: usize,
    pub odd: usize,
}

/// The axis along which the members read earlier cells. They must agree on it, and on their indices and ranges.
pub fn common_axis(members: &[Swept]) -> Result<usize, Disagreement> {
    let leader = members.iter().position(|member| member.axis.is_some()).unwrap_or(0);
    let Swept { frame, axis, .. } = &members[leader];
    let values = |index: &Binding| (index.symbol, index.axis.start, index.axis.step, index.axis.len);
    let agrees = |member: &Swept| {
        member.frame.iter().map(values).eq(frame.iter().map(values)) && (member.axis.is_none() || member.axis == *axis)
    };
    match members.iter().position(|member| !agrees(member)) {
        Some(odd) => Err(Disagreement { leader, odd }),
        None => Ok(axis.unwrap_or(0)),
    }
}

/// How the members share the cells of the sweep.
pub struct Turns {
    /// The axes of each member.
    axes: Axes,
    /// The one that is swept.
    axis: usize,
    /// For each member, in the order of the equations, its place among those of one cell.
    turn: Vec<i64>,
    /// A type that holds the values of every member exactly.
    ty: Type,
}

impl Turns {
    /// Puts each member after those that it reads at its own cell, or gives the position of one on a cycle of such.
    pub fn find(tape: &mut Tape, members: &[Swept], axis: usize, ty: Type) -> Result<Turns, usize> {
        let axes = axes_of(&members[0].frame);
        let own_cell = own_cell(tape, &axes);
        let mut graph = DiGraph::<(), ()>::default();
        let nodes: Vec<NodeIndex> = members.iter().map(|_| graph.add_node(())).collect();
        for (reader, member) in members.iter().enumerate() {
            for expr in tape.postorder_where(&[member.cell], |expr| tape.facts(expr).prior) {
                let Node::Prior(_, subs) = &tape[expr] else { continue };
                let read = MemberCell::of_prior(tape, subs);
                if read.cell == own_cell && read.member != reader {
                    graph.add_edge(nodes[read.member], nodes[reader], ());
                }
            }
        }

        let order = toposort(&graph, None).map_err(|cycle| cycle.node_id().index())?;
        let mut turn = vec![0; members.len()];
        for (place, node) in (0..).zip(order) {
            turn[node.index()] = place;
        }
        Ok(Turns { axes, axis, turn, ty })
    }

    fn count(&self) -> i64 {
        self.turn.len() as i64
    }

    /// All members, stacked along a last axis.
    pub fn sweep(&self, writer: &mut Writer, members: &[Swept]) -> Lowered<Value> {
        let interleaved = self.interleaved(writer, members)?;
        self.stacked(writer, members, interleaved)
    }

    /// The sweep itself. It has no faults: [`Turns::stacked`] finds them, in terms that the author knows.
    fn interleaved(&self, writer: &mut Writer, members: &[Swept]) -> Lowered<Value> {
        let axis = self.axis;
        let count = self.count();
        let mut axes = self.axes.clone();
        axes[axis] = Axis::plain(axes[axis].len.saturating_mul(count));
        let own_cell = writer.checked_cell(&axes)?;

        let tape = &mut writer.tape;
        let divisor = tape.int(count);
        let members_position = tape.binary(BinaryOp::Div, own_cell[axis], divisor);
        let mut by_turn = vec![members_position; members.len()];
        for (member, &turn) in members.iter().zip(&self.turn) {
            let cell = tape.unguarded(member.cell);
            let cell = tape.substitute_one(&[cell], axis, members_position)[0];
            // As a distance from the cell in hand, a constant lag stays a constant.
            let cell = replace_priors(tape, cell, |tape, read| {
                let mut earlier = own_cell.clone();
                let terms = [(own_cell[axis], 1), (read.cell[axis], count), (members_position, -count)];
                earlier[axis] = tape.affine(&terms, self.turn[read.member] - turn);
                tape.make(Node::Prior(self.ty, earlier))
            });
            by_turn[turn as usize] = tape.convert(self.ty, cell);
        }

        let present_turn = tape.binary(BinaryOp::Mod, own_cell[axis], divisor);
        let body = choose_by_halves(tape, present_turn, 0, &by_turn);
        Ok(writer.define(&extents(&axes), Def::Sweep { axis, reverse: false, body }))
    }

    /// The members side by side. Each has the faults of its own rule and cells, and a reader of the stack has them all.
    fn stacked(&self, writer: &mut Writer, members: &[Swept], interleaved: Value) -> Lowered<Value> {
        let mut axes = self.axes.clone();
        axes.push(Axis::plain(self.count()));
        check_size(writer.model, &axes)?;

        let tape = &mut writer.tape;
        let cell = own_cell(tape, &self.axes);
        let mut checked_cells = Vec::new();
        for (position, member) in members.iter().enumerate() {
            let cause = cause_of(tape, member.cell)
                .map(|cause| replace_priors(tape, cause, |tape, read| self.read(tape, interleaved, read)));
            let value = self.read(tape, interleaved, MemberCell { member: position, cell: cell.clone() });
            let checked = tape.define_with_fault(member.rule, &extents(&self.axes), Def::Map(value), cause);
            checked_cells.push(tape.read(checked, &cell));
        }

        let member = own_cell(tape, &axes)[self.axes.len()];
        let body = choose_by_halves(tape, member, 0, &checked_cells);
        Ok(writer.define(&extents(&axes), Def::Map(body)))
    }

    /// A cell of a member, read from the finished sweep.
    fn read(&self, tape: &mut Tape, interleaved: Value, MemberCell { member, mut cell }: MemberCell) -> Expr {
        cell[self.axis] = tape.affine(&[(cell[self.axis], self.count())], self.turn[member]);
        tape.read(interleaved, &cell)
    }
}

/// A cell of the member at some position.
struct MemberCell {
    member: usize,
    cell: Subs,
}

impl MemberCell {
    fn of_prior(tape: &Tape, subs: &[Expr]) -> Self {
        let (&member, cell) = subs.split_last().expect("a read of a group names a member");
        MemberCell { member: tape.as_int(member).expect("a member is named by a literal") as usize, cell: cell.into() }
    }
}

/// An expression with each `Prior` replaced by what `replace` makes of the cell that it reads.
fn replace_priors(tape: &mut Tape, expr: Expr, mut replace: impl FnMut(&mut Tape, MemberCell) -> Expr) -> Expr {
    let hook = |tape: &mut Tape, _, node: &Node| {
        let Node::Prior(ty, subs) = node else { return None };
        let read = MemberCell::of_prior(tape, subs);
        let value = replace(tape, read);
        Some(tape.convert(*ty, value))
    };
    tape.rewrite_reads(&[expr], hook)[0]
}

/// The one of `choices` at `position`, the first being at `first`. Halving keeps the cost of choosing low.
fn choose_by_halves(tape: &mut Tape, position: Expr, first: i64, choices: &[Expr]) -> Expr {
    let (lower, upper) = choices.split_at(choices.len() / 2);
    if lower.is_empty() {
        return upper[0];
    }
    let middle = first + lower.len() as i64;
    let bound = tape.int(middle);
    let is_lower = tape.compare(CompareOp::Lt, position, bound);
    let lower = choose_by_halves(tape, position, first, lower);
    let upper = choose_by_halves(tape, position, middle, upper);
    tape.select(is_lower, lower, upper)
}
