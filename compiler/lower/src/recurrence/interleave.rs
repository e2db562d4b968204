//! Makes one sweep of a group of recurrences, by letting its members take turns along their common axis.
//!
//! With the members `a` and `b`, the sweep computes `a[1] b[1] a[2] b[2] ...`. Both `b[k - 1]` and, for `b`, `a[k]` are
//! then earlier cells of one array, so no pass or backend needs to know of groups. Each cell is computed by its own
//! member's operations, and has the bits that it would have alone.

use super::{Group, ILL_FOUNDED, Sweep};
use crate::context::{Lowered, Lowerer, Moment, Task};
use crate::place::{Axes, Axis, axes_of, extents};
use crate::system::Piece;
use esmc_model::VarId;
use esmc_source::Severity;
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Node, Subs, Tape, Type, Value};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

/// One equation of a group, lowered over its own frame.
struct Member<'m> {
    piece: Piece<'m>,
    sweep: Sweep,
    /// A `Prior` in it has the position of the member that it reads as its last subscript.
    cell: Expr,
}

/// How the members share the cells of the sweep.
struct Turns {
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
    fn count(&self) -> i64 {
        self.turn.len() as i64
    }

    /// A cell of a member, read from the finished sweep. The last subscript is the member's position.
    fn read(&self, tape: &mut Tape, sweep: Value, subs: &[Expr]) -> Expr {
        let (mut cell, member) = split_member(tape, subs);
        cell[self.axis] = tape.affine(&[(cell[self.axis], self.count())], self.turn[member]);
        tape.read(sweep, &cell)
    }
}

/// The cell and the member that the subscripts of a group's `Prior` name.
fn split_member(tape: &Tape, subs: &[Expr]) -> (Subs, usize) {
    let (&member, cell) = subs.split_last().expect("a read of a group names a member");
    (cell.into(), tape.as_int(member).expect("a member is named by a literal") as usize)
}

/// An expression with each `Prior` replaced by what `replace` makes of its subscripts.
fn replace_priors(tape: &mut Tape, expr: Expr, mut replace: impl FnMut(&mut Tape, &[Expr]) -> Expr) -> Expr {
    let hook = |tape: &mut Tape, _, node: &Node| {
        let Node::Prior(ty, subs) = node else { return None };
        let value = replace(tape, subs);
        Some(tape.convert(*ty, value))
    };
    tape.rewrite_reads(&[expr], hook)[0]
}

/// The one of `choices` at `position`, the first being at `first`. Halving keeps the cost of choosing low.
fn choose(tape: &mut Tape, position: Expr, first: i64, choices: &[Expr]) -> Expr {
    let (lower, upper) = choices.split_at(choices.len() / 2);
    if lower.is_empty() {
        return upper[0];
    }
    let middle = first + lower.len() as i64;
    let bound = tape.int(middle);
    let is_lower = tape.compare(CompareOp::Lt, position, bound);
    let lower = choose(tape, position, first, lower);
    let upper = choose(tape, position, middle, upper);
    tape.select(is_lower, lower, upper)
}

impl<'m> Lowerer<'m> {
    /// The array of one member of a group.
    pub fn group_member(&mut self, variable: VarId, group: &Group, moment: Moment) -> Lowered<Value> {
        let stack = self.once(Task::Group(group.members[0], moment), |this| this.group(&group.members, moment))?;
        let piece = Piece { moment, ..self.unknowns[variable].definitions[0] };
        self.whole(variable, &piece, |this, at| {
            let mut cell = Subs::from_slice(at.cell);
            cell.push(this.tape.int(group.position as i64));
            let read = this.tape.read(stack, &cell);
            Ok(this.tape.convert(at.ty, read))
        })
    }

    /// All members, stacked along a last axis.
    fn group(&mut self, variables: &[VarId], moment: Moment) -> Lowered<Value> {
        let members: Vec<Lowered<Member>> =
            variables.iter().map(|&variable| self.member_cell(variable, moment)).collect();
        let members = members.into_iter().collect::<Lowered<Vec<Member>>>()?;
        let is_single = variables.iter().all(|&variable| self.precision(variable) == Type::F32);
        let turns = Turns {
            axes: axes_of(&members[0].sweep.frame),
            axis: self.common_axis(&members)?,
            turn: self.order_within_cell(&members)?,
            ty: if is_single { Type::F32 } else { Type::F64 },
        };
        self.in_piece(&members[0].piece, |this| {
            let sweep = this.interleaved(&members, &turns)?;
            this.stacked(&members, &turns, sweep)
        })
    }

    fn member_cell(&mut self, variable: VarId, moment: Moment) -> Lowered<Member<'m>> {
        let piece = Piece { moment, ..self.unknowns[variable].definitions[0] };
        self.in_piece(&piece, |this| {
            if let Some(member) = this.groups[&variable].read_whole {
                let text =
                    format!("`{}` is computed along with it, and can be read only cell by cell", this.name(member));
                return Err(this.invalid(None, ILL_FOUNDED, text));
            }
            let (sweep, cell) = this.swept_cell(variable, &piece)?;
            Ok(Member { piece, sweep, cell })
        })
    }

    /// The axis along which the members read earlier cells. They must agree on it, and on their indices and ranges.
    fn common_axis(&mut self, members: &[Member]) -> Lowered<usize> {
        let leader = members.iter().find(|member| member.sweep.axis.is_some()).unwrap_or(&members[0]);
        let indices = |member: &Member| -> Vec<_> {
            member
                .sweep
                .frame
                .iter()
                .map(|index| (index.symbol, index.axis.start, index.axis.step, index.axis.len))
                .collect()
        };
        let differs = |member: &&Member| {
            indices(member) != indices(leader) || member.sweep.axis.is_some_and(|axis| Some(axis) != leader.sweep.axis)
        };
        let Some(odd) = members.iter().find(differs) else { return Ok(leader.sweep.axis.unwrap_or(0)) };
        let text = format!(
            "it is swept together with `{}`, and must have the same indices, ranges and axis of lags",
            self.name(leader.sweep.variable)
        );
        Err(self.in_piece(&odd.piece, |this| {
            let finding = this.finding(Severity::Invalid, None, "recurrence_group_axis_mismatch", text);
            this.record(finding.label(leader.piece.span, "the other member"))
        }))
    }

    /// The turn of each member: after those that it reads at its own cell.
    fn order_within_cell(&mut self, members: &[Member]) -> Lowered<Vec<i64>> {
        let mut graph = DiGraph::<(), ()>::default();
        let nodes: Vec<NodeIndex> = members.iter().map(|_| graph.add_node(())).collect();
        let own_cell = self.tape.axes(&extents(&axes_of(&members[0].sweep.frame)));
        for (reader, member) in members.iter().enumerate() {
            for expr in self.tape.postorder_where(&[member.cell], |expr| self.tape.facts(expr).prior) {
                let Node::Prior(_, subs) = &self.tape[expr] else { continue };
                let (cell, read) = split_member(&self.tape, subs);
                if cell == own_cell && read != reader {
                    graph.add_edge(nodes[read], nodes[reader], ());
                }
            }
        }
        let order = toposort(&graph, None).map_err(|cycle| {
            let text = "through other members of its group, a cell is defined by itself";
            self.in_piece(&members[cycle.node_id().index()].piece, |this| this.invalid(None, ILL_FOUNDED, text))
        })?;
        let mut turn = vec![0; members.len()];
        for (place, node) in order.iter().enumerate() {
            turn[node.index()] = place as i64;
        }
        Ok(turn)
    }

    /// The sweep itself. It has no faults: [`Lowerer::stacked`] finds them, in terms that the author knows.
    fn interleaved(&mut self, members: &[Member], turns: &Turns) -> Lowered<Value> {
        let (axis, count) = (turns.axis, turns.count());
        let mut axes = turns.axes.clone();
        axes[axis] = Axis::plain(axes[axis].len.saturating_mul(count));
        self.check_size(&axes)?;

        let tape = &mut self.tape;
        let shape = extents(&axes);
        let own_cell = tape.axes(&shape);
        let divisor = tape.int(count);
        let level = tape.binary(BinaryOp::Div, own_cell[axis], divisor);
        let mut by_turn = vec![level; members.len()];
        for (member, &turn) in members.iter().zip(&turns.turn) {
            let cell = tape.unguarded(member.cell);
            let cell = tape.substitute_one(&[cell], axis, level)[0];
            // As a distance from the cell in hand, a constant lag stays a constant.
            let cell = replace_priors(tape, cell, |tape, subs| {
                let (read, peer) = split_member(tape, subs);
                let mut earlier = own_cell.clone();
                let terms = [(own_cell[axis], 1), (read[axis], count), (level, -count)];
                earlier[axis] = tape.affine(&terms, turns.turn[peer] - turn);
                tape.make(Node::Prior(turns.ty, earlier))
            });
            by_turn[turn as usize] = tape.convert(turns.ty, cell);
        }
        let present_turn = tape.binary(BinaryOp::Mod, own_cell[axis], divisor);
        let body = choose(tape, present_turn, 0, &by_turn);
        Ok(tape.define(self.site.rule, &shape, Def::Sweep { axis, reverse: false, body }))
    }

    /// The members side by side. Each has the faults of its own rule and cells, and a reader of the stack has them all.
    fn stacked(&mut self, members: &[Member], turns: &Turns, sweep: Value) -> Lowered<Value> {
        let mut axes = turns.axes.clone();
        axes.push(Axis::plain(turns.count()));
        self.check_size(&axes)?;

        let member_shape = extents(&turns.axes);
        let own_cell = self.tape.axes(&member_shape);
        let mut cells = Vec::new();
        for (position, member) in members.iter().enumerate() {
            let cause = self.split_fault(member.cell).0;
            let tape = &mut self.tape;
            let cause = cause.map(|cause| replace_priors(tape, cause, |tape, subs| turns.read(tape, sweep, subs)));
            let subs = [&own_cell[..], &[tape.int(position as i64)]].concat();
            let value = turns.read(tape, sweep, &subs);
            let checked = tape.define_with_fault(member.piece.rule, &member_shape, Def::Map(value), cause);
            cells.push(tape.read(checked, &own_cell));
        }
        let shape = extents(&axes);
        let member = self.tape.axes(&shape)[turns.axes.len()];
        let body = choose(&mut self.tape, member, 0, &cells);
        Ok(self.tape.define(self.site.rule, &shape, Def::Map(body)))
    }
}
