//! The reads that a recurrence makes of itself and of its group, and which of them are well founded.

use super::ILL_FOUNDED;
use crate::analysis;
use crate::context::{Lowered, Lowerer};
use crate::place::{At, Axis, Binding, extents, lookup, positions};
use esmc_model::{ExprId, Node, Op, Symbol, VarId};
use esmc_tape::{CompareOp, Expr, Subs, deep};
use rustc_hash::FxHashMap;

impl Lowerer<'_> {
    /// Whether a variable is that of the present recurrence, or another member of its group.
    pub fn is_being_swept(&self, variable: VarId) -> bool {
        let Some(sweep) = &self.site.sweep else { return false };
        let leader = |member: VarId| self.groups.get(&member).map_or(member, |group| group.members[0]);
        leader(variable) == leader(sweep.variable)
    }

    /// Whether an expression reads an array that the present recurrence computes.
    pub fn reads_sweep(&self, id: ExprId) -> bool {
        self.site.sweep.is_some()
            && analysis::subscripts(self.model, &self.traits, id, |variable| self.is_being_swept(variable))
    }

    /// Refuses a read of the present recurrence from inside an array that is computed whole.
    pub fn refuse_self_read(&mut self, id: ExprId) -> Lowered<()> {
        if !self.reads_sweep(id) {
            return Ok(());
        }
        let text = "a recurrence cannot read itself through `makearray`, `reshape`, `transpose` or `concat`";
        Err(self.invalid(id, "recurrence_unsupported_form", text))
    }

    /// A read of an array that is being swept, which faults unless the cell has been computed.
    ///
    /// In a group, the result has the position of `array` among the members as one more subscript.
    pub fn earlier_cell(&mut self, id: ExprId, array: VarId, subscripts: &[ExprId], at: At) -> Lowered<Expr> {
        let Some(sweep) = self.site.sweep.clone() else { return self.cell(id, at) };
        let is_peer = array != sweep.variable;
        let cell = self.cell_in_frame(id, subscripts, &sweep.frame, at)?;
        let mut subs = positions(&sweep.frame);

        let is_lagged = |&k: &usize| cell[k] != subs[k] && self.as_shifted(subscripts[k]).is_none_or(|(_, by)| by != 0);
        let lagged: Vec<usize> = (0..subs.len()).filter(is_lagged).collect();
        let is_known = match lagged[..] {
            // The order of the members sees to it that a peer's cell comes first.
            [] if is_peer => self.tape.bool(true),
            [] => return Err(self.invalid(id, ILL_FOUNDED, "a cell is defined by itself")),
            [along] if sweep.axis.is_none_or(|axis| axis == along) => {
                let own = std::mem::replace(&mut subs[along], cell[along]);
                self.site.sweep = Some(super::Sweep { axis: Some(along), ..sweep.clone() });
                self.is_computed(id, cell[along], own, sweep.frame[along].axis, is_peer)?
            }
            _ => return Err(self.invalid(id, ILL_FOUNDED, "a recurrence reads itself along more than one axis")),
        };

        self.check_precision(id, array, at)?;
        if let Some(position) = self.groups.get(&array).map(|group| group.position) {
            subs.push(self.tape.int(position as i64));
        }
        let prior = self.tape.make(esmc_tape::Node::Prior(self.precision(array), subs));
        let message =
            |this: &Self| format!("the recurrence reads a cell of `{}` that has not been computed", this.name(array));
        let prior = self.guard(is_known, message, prior);
        Ok(self.tape.convert(at.ty, prior))
    }

    /// The positions in the frame that subscripts name. Each must move with the index of its own axis.
    fn cell_in_frame(&mut self, id: ExprId, subscripts: &[ExprId], frame: &[Binding], at: At) -> Lowered<Subs> {
        let follows = |(&subscript, binding): (&ExprId, &Binding)| {
            lookup(at.scope, binding.symbol) == Some(*binding)
                && self.slope(subscript, binding.symbol, &mut FxHashMap::default()) == Some(1.0)
        };
        if subscripts.len() != frame.len() || !subscripts.iter().zip(frame).all(follows) {
            let text = "each subscript by which a recurrence reads itself must be that axis's own index, less a lag";
            return Err(self.invalid(id, ILL_FOUNDED, text));
        }
        let position = |(&subscript, binding): (&ExprId, &Binding)| {
            let position = self.position(subscript, at)?;
            Ok(self.tape.offset(position, 1 - binding.axis.start))
        };
        subscripts.iter().zip(frame).map(position).collect()
    }

    /// The condition that the position `read` exists and comes before `own`.
    fn is_computed(&mut self, id: ExprId, read: Expr, own: Expr, axis: Axis, is_peer: bool) -> Lowered<Expr> {
        let is_earlier = self.tape.compare(CompareOp::Lt, read, own);
        if self.tape.as_bool(is_earlier) == Some(false) && axis.len > 1 {
            return Err(self.invalid(id, ILL_FOUNDED, "a cell is defined by one that is no earlier"));
        }
        // Whether a peer has its cell at a lag of 0 would depend on the order of the members.
        let distance = self.tape.affine(&[(self.tape.unguarded(read), 1), (own, -1)], 0);
        if is_peer && self.tape.range(distance).hi >= 0 {
            let text = "another member of the group must be read at this very cell, or provably at an earlier one";
            return Err(self.invalid(id, ILL_FOUNDED, text));
        }
        if axis.step != 1 || !axis.set.is_none_or(|set| self.has_fixed_size(set)) {
            return Err(self.invalid(id, ILL_FOUNDED, "a recurrence needs a range that ascends in steps of 1"));
        }
        let exists = self.tape.in_range(read, extents(&[axis])[0]);
        Ok(self.tape.and(exists, is_earlier))
    }

    /// The coefficient of an index in an expression that is affine in it.
    fn slope(&self, id: ExprId, symbol: Symbol, known: &mut FxHashMap<ExprId, Option<f64>>) -> Option<f64> {
        if !self.uses(id, symbol) {
            return Some(0.0);
        }
        if let Some(&slope) = known.get(&id) {
            return slope;
        }
        let exprs = &self.model.exprs;
        let mut of = |operand: ExprId| deep(|| self.slope(operand, symbol, known));
        let slope = match &exprs[id] {
            Node::Loop(_) => Some(1.0),
            Node::Apply(Op::Add, terms) => terms.iter().map(|&term| of(term)).sum(),
            Node::Apply(Op::Sub, terms) => of(terms[0]).zip(of(terms[1])).map(|(a, b)| a - b),
            Node::Apply(Op::Neg, terms) => of(terms[0]).map(|a| -a),
            Node::Apply(Op::Mul, factors) => match factors[..] {
                [a, b] | [b, a] if let Node::Number(scale) = exprs[a] => of(b).map(|slope| slope * scale.0),
                _ => None,
            },
            _ => None,
        };
        known.insert(id, slope);
        slope
    }
}
