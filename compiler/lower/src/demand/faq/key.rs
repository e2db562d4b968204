//! The parts of keys, and their ranks.

use crate::analysis::conditions::Key;
use crate::analysis::keys::{key_is_no_number, skolem_of};
use crate::analysis::sets::is_ragged;
use crate::axes::{Axes, Axis, cell_count};
use crate::build::faults::with_faults_of;
use crate::build::keys::{dense_rank, member_key};
use crate::build::positions::{choose, flatten};
use crate::demand::lowerer::Lowerer;
use crate::demand::tasks::Task;
use crate::limits::MAX_KEY_PARTS;
use crate::place::{At, Binding, axes_of, can_tabulate, positions, require_index};
use crate::refusal::{Lowered, Refusal};
use crate::shape::checks::output_bindings;
use esmc_model::{ExprId, Node, VarId};
use esmc_tape::{Expr, Routine, Subs, Type, Value, deep};
use smallvec::smallvec;

impl Lowerer<'_> {
    /// The parts of a key, in binary64.
    pub(in crate::demand) fn key(&mut self, id: ExprId, at: At) -> Lowered<Subs> {
        let system = self.system;
        let width = system.keys.width(id);
        if width == 1 {
            let number = self.exact(id, at)?;
            return Ok(smallvec![self.writer.tape.convert(Type::F64, number)]);
        }
        if width > MAX_KEY_PARTS {
            return Err(Refusal::beyond_limit(id, format!("a key needs 1 to {MAX_KEY_PARTS} parts")));
        }
        match system.node(id) {
            Node::Skolem(parts) => self.joined_keys(parts, at),
            Node::Index(array, subscripts) if let Node::Var(variable) = system.node(*array) => {
                let cell = self.selected_cell(id, *array, subscripts, at)?;
                self.key_in_cell(*variable, &cell)
            }
            Node::Var(variable) => {
                let own = self.shape(id);
                let cell = self.align(id, &own, at)?;
                self.key_in_cell(*variable, &cell)
            }
            _ => Err(key_is_no_number(id)),
        }
    }

    /// The parts of several keys, one key after another.
    fn joined_keys(&mut self, keys: &[ExprId], at: At) -> Lowered<Subs> {
        let mut parts = Subs::new();
        for &key in keys {
            parts.extend(deep(|| self.key(key, at))?);
        }
        Ok(parts)
    }

    fn key_in_cell(&mut self, variable: VarId, cell: &[Expr]) -> Lowered<Subs> {
        let width = self.system.keys.variable_width(variable);
        if width == 1 {
            return Ok(smallvec![self.variable_cell(variable, cell)?]);
        }
        (0..width).map(|k| self.key_part(variable, k).map(|part| self.writer.tape.read(part, cell))).collect()
    }

    /// One part of each key of a variable that a `skolem` defines.
    pub fn key_part(&mut self, variable: VarId, part: usize) -> Lowered<Value> {
        let system = self.system;
        let piece = &system.equations[variable].definitions[0];
        let skolem = skolem_of(&system.model.exprs, &system.equations, variable).expect("the variable holds keys");
        let cell = |this: &mut Self, at: At| {
            let key = this.key_of_right_side(piece.rhs, skolem, at)?;
            // The widths of variables were found in the order of their equations.
            if key.len() != system.keys.variable_width(variable) {
                let text = "a `skolem` is made of other keys whose equations come after its own";
                return Err(Refusal::unsupported(skolem, "unsupported_construct", text));
            }
            Ok(key[part])
        };
        self.once(Task::KeyPart(variable, part), |this| this.whole(piece, cell))
    }

    /// A cell of a right side that is a `skolem`, or a `faq` that maps one.
    fn key_of_right_side(&mut self, rhs: ExprId, skolem: ExprId, at: At) -> Lowered<Subs> {
        let Node::Faq(faq) = self.system.node(rhs) else { return self.key(skolem, at) };
        let own = self.shape(rhs);
        let cell = self.align(rhs, &own, at)?;
        let outputs = output_bindings(&mut self.shapes(), rhs, faq, &cell)?;
        if outputs.len() != faq.ranges.len() || !faq.takes_every_term() {
            return Err(key_is_no_number(skolem));
        }
        self.key(skolem, at.within(&outputs))
    }

    /// The parts of two keys that are compared.
    pub(super) fn compared_keys(&mut self, a: Key, b: Key, at: At) -> Lowered<[Subs; 2]> {
        Ok([self.key_beside(a, b, at)?, self.key_beside(b, a, at)?])
    }

    /// The parts of a key, in the precision in which it is compared with another.
    pub(super) fn key_beside(&mut self, key: Key, other: Key, at: At) -> Lowered<Subs> {
        let system = self.system;
        match (key, other) {
            // Both sides must come to the same precision, whichever of them is asked for.
            (Key::Expr(id), Key::Expr(other)) if system.keys.width(id) == 1 => {
                let at = system.in_own_precision(&[id.min(other), id.max(other)], at);
                Ok(smallvec![self.cell(id, at)?])
            }
            (Key::Expr(id), _) => self.key(id, at),
            (Key::Column(variable, symbol), _) => {
                let index = require_index(system.model, at.scope, symbol, None)?;
                self.key_in_cell(variable, &[index.position])
            }
            (Key::Member(symbol), _) => {
                let index = require_index(system.model, at.scope, symbol, None)?;
                Ok(smallvec![member_key(&mut self.writer, &system.keys, index)?])
            }
        }
    }

    /// `rank`: how many distinct keys are less, among the keys at every cell and every value of the indices.
    pub(in crate::demand) fn rank(&mut self, id: ExprId, parts: &[ExprId], at: At) -> Lowered<Expr> {
        let system = self.system;
        let own = self.shape(id);

        // The members of an index set are in order already.
        if let [part] = *parts
            && matches!(system.node(part), Node::Coordinate(_, Some(_)))
        {
            let position = self.align(id, &own, at)?[0];
            return Ok(self.writer.tape.convert(at.ty, position));
        }

        let over = system.traits.used_bindings(&[id], at.scope);
        let width: usize = parts.iter().map(|&part| system.keys.width(part)).sum();
        let is_over_ragged_set = |index: &Binding| index.axis.set.is_some_and(|set| is_ragged(system.model, set));
        if width == 0 || !can_tabulate(&over) || over.iter().any(is_over_ragged_set) {
            return Err(Refusal::unsupported(id, "unsupported_construct", "`rank` needs keys over dense ranges"));
        }

        // All keys are listed as `[part, ..own, ..over]`, and joined with themselves to sort them.
        let inner: Axes = [Axis::plain(width as i64)].into_iter().chain(own.iter().copied()).collect();
        let keys = self.tabulate(&inner, &over, |this, scope, cell| {
            let key = this.joined_keys(parts, at.within(scope).cell_of(&own, &cell[1..]))?;
            Ok(choose(&mut this.writer.tape, cell[0], &key))
        })?;
        let axes: Axes = own.iter().copied().chain(axes_of(&over)).collect();
        let cell: Subs = self.align(id, &own, at)?.into_iter().chain(positions(&over)).collect();

        let writer = &mut self.writer;
        let joined = writer.routine(Routine::Matches { width }, [keys.value; 2])?;
        let item = flatten(&mut writer.tape, &axes, &cell);
        let rank = dense_rank(writer, joined, cell_count(&axes), item);
        let faults = writer.faults_of_all(keys);
        let rank = with_faults_of(&mut writer.tape, faults, rank);
        Ok(writer.tape.convert(at.ty, rank))
    }
}
