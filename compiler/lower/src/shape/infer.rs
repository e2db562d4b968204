//! Finds the axes of expressions, variables and index sets, and the values of loop indices.
//!
//! Finding a shape never fails: where operands do not fit it is a best guess, and lowering a cell says what is wrong.
//!
//! Shapes are found on demand and not in a pass of their own, because two things about them take lowering. Those are
//! all that [`Measure`] asks for.

use super::align::{common_shape, concatenated, hull, transposed_order};
use crate::analysis::System;
use crate::analysis::equations::Role;
use crate::analysis::loops::range_of;
use crate::analysis::patterns::as_shifted;
use crate::analysis::sets::{is_ragged, producer_of, ring_of, set_produced_by};
use crate::axes::{Axes, Axis, plain_axes};
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Extent, Faq, Function, Node, Range, SetId, SetKind, Symbol, VarId};
use esmc_tape::deep;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// What shapes need from lowering, which needs shapes in turn.
pub trait Measure {
    /// The number of members that a `distinct` faq produces. If there is none, the reason has been reported.
    fn member_count(&mut self, producer: ExprId) -> Option<i64>;

    /// The least shape that holds every cell which the left sides of a variable name.
    fn written_shape(&mut self, variable: VarId) -> Axes;

    /// The shapes found so far. Measuring adds to them, so it is the measurer that keeps them.
    fn known_shapes(&mut self) -> &mut KnownShapes;
}

/// The shapes that have been found.
#[derive(Default)]
pub struct KnownShapes {
    variables: FxHashMap<VarId, Axes>,
    exprs: FxHashMap<ExprId, Axes>,
}

impl KnownShapes {
    /// Whether a variable has been found to have axes.
    pub fn is_array(&self, variable: VarId) -> bool {
        self.variables.get(&variable).is_some_and(|axes| !axes.is_empty())
    }

    /// Gives some states other shapes, and forgets every shape that may follow from those of states.
    pub(super) fn reshape_states(&mut self, system: &System, shapes: FxHashMap<VarId, Axes>) {
        self.exprs.clear();
        self.variables.retain(|&variable, _| system.equations[variable].role == Role::State);
        self.variables.extend(shapes);
    }
}

/// Answers questions about shapes.
pub struct Shapes<'a, 'm> {
    pub(super) system: &'m System<'m>,
    measure: &'a mut dyn Measure,
}

impl<'a, 'm> Shapes<'a, 'm> {
    pub fn new(system: &'m System<'m>, measure: &'a mut dyn Measure) -> Self {
        Shapes { system, measure }
    }

    pub(super) fn known(&mut self) -> &mut KnownShapes {
        self.measure.known_shapes()
    }

    pub fn of_expr(&mut self, id: ExprId) -> Axes {
        match self.system.node(id) {
            Node::Number(_) | Node::Loop(_) | Node::Time => return Axes::new(),
            Node::Var(variable) => return self.of_variable(*variable),
            _ => {}
        }
        if let Some(known) = self.known().exprs.get(&id) {
            return known.clone();
        }
        let axes = deep(|| self.infer_expr(id));
        self.known().exprs.insert(id, axes.clone());
        axes
    }

    fn infer_expr(&mut self, id: ExprId) -> Axes {
        match self.system.node(id) {
            Node::Const(literal) => plain_axes(&literal.0.shape),
            Node::Coordinate(_, Some(set)) => smallvec![self.declared_axis(*set)],
            Node::Derivative(operand) | Node::Pre(operand) => self.of_expr(*operand),
            Node::Call(Function::SearchSorted, operands) => self.of_expr(operands[0]),
            Node::Call(Function::Linear, operands) => self.of_expr(operands[2]),
            Node::Call(Function::Bilinear, operands) => self.in_common(&operands[3..]),
            Node::Apply(_, operands)
            | Node::Call(_, operands)
            | Node::Lookup(_, operands, _)
            | Node::Skolem(operands)
            | Node::Rank(operands) => self.in_common(operands),
            Node::Index(array, subscripts) => match self.of_indexed(*array, subscripts.len()).get(subscripts.len()..) {
                Some(rest @ [_, ..]) => rest.into(),
                _ => self.in_common(subscripts),
            },
            Node::Faq(faq) => self.of_faq(id, faq),
            Node::MakeArray(regions) => hull(regions),
            Node::Reshape(_, extents) => extents.iter().map(|&extent| Axis::plain(self.len_of(extent))).collect(),
            Node::Transpose(array, order) => {
                let axes = self.of_expr(*array);
                let order = transposed_order(order.as_deref(), axes.len());
                order.iter().filter_map(|&k| Some(Axis::plain(axes.get(k)?.len))).collect()
            }
            Node::Concat(arrays, along) => concatenated(&self.of_each(arrays), *along),
            Node::IntersectPolygon(_, polygons) => self.of_ring(*polygons),
            _ => Axes::new(),
        }
    }

    fn of_each(&mut self, ids: &[ExprId]) -> Vec<Axes> {
        ids.iter().map(|&id| self.of_expr(id)).collect()
    }

    fn in_common(&mut self, operands: &[ExprId]) -> Axes {
        common_shape(self.of_each(operands), self.system.model.axis_order)
    }

    fn len_of(&mut self, extent: Extent) -> i64 {
        match extent {
            Extent::Fixed(len) => len.try_into().unwrap_or(i64::MAX),
            Extent::Set(set) => self.set_len(set),
        }
    }

    /// The shape of an array that is read with so many subscripts. If its operands name more axes than that, and
    /// those repeat the same extents, the subscripts say that the operands pair off by position.
    pub fn of_indexed(&mut self, array: ExprId, count: usize) -> Axes {
        let axes = self.of_expr(array);
        let repeats =
            count > 0 && axes.len() > count && (count..axes.len()).all(|k| axes[k].len == axes[k % count].len);
        if repeats && matches!(self.system.node(array), Node::Apply(..)) {
            return axes[..count].iter().map(|axis| Axis::plain(axis.len)).collect();
        }
        axes
    }

    /// The result of a `faq` is subscripted from 1, whatever its ranges.
    fn of_faq(&mut self, id: ExprId, faq: &Faq) -> Axes {
        if faq.distinct {
            let count = self.measure.member_count(id).unwrap_or(0);
            return smallvec![Axis { set: set_produced_by(self.system.model, id), ..Axis::plain(count) }];
        }
        let axis = |symbol: &Option<Symbol>| {
            let range = symbol.and_then(|symbol| self.of_index(faq, symbol));
            range.map_or(Axis::plain(1), |range| Axis { start: 1, step: 1, ..range })
        };
        faq.output.iter().map(axis).collect()
    }

    /// The shape of a clipped ring, with room for its first vertex to repeat after the last.
    fn of_ring(&mut self, polygons: [ExprId; 2]) -> Axes {
        let coordinates = self.of_expr(polygons[0]).get(1).map_or(2, |axis| axis.len);
        smallvec![Axis::plain(self.ring_capacity(polygons) + 1), Axis::plain(coordinates)]
    }

    /// The most vertices that the overlap of two polygons can have, one of them convex.
    pub fn ring_capacity(&mut self, polygons: [ExprId; 2]) -> i64 {
        let vertices = |polygon| self.of_expr(polygon).first().map_or(0, |axis| axis.len.min(1 << 24));
        2 * polygons.map(vertices).iter().sum::<i64>()
    }

    /// The declared shape, or else the one that the variable's equations give it.
    pub fn of_variable(&mut self, variable: VarId) -> Axes {
        if let Some(known) = self.known().variables.get(&variable) {
            return known.clone();
        }
        // A variable that its own shape depends on is a scalar meanwhile.
        self.known().variables.insert(variable, Axes::new());
        let axes = deep(|| self.infer_variable(variable));
        self.known().variables.insert(variable, axes.clone());
        axes
    }

    fn infer_variable(&mut self, variable: VarId) -> Axes {
        let declared = &self.system.model.variables[variable];
        let own = &self.system.equations[variable];
        if let Some(sets @ [_, ..]) = declared.shape.as_deref() {
            sets.iter().map(|&set| self.declared_axis(set)).collect()
        } else if let Role::Members { set, .. } = own.role {
            smallvec![self.declared_axis(set)]
        } else if let Some(whole) = own.definitions.first().filter(|first| first.is_whole()) {
            self.of_right_side(whole.rhs)
        } else if let Some(default) = declared.default.as_ref().filter(|default| !default.shape.is_empty()) {
            plain_axes(&default.shape)
        } else {
            self.measure.written_shape(variable)
        }
    }

    /// The shape that a right side gives a variable which declares none.
    pub(super) fn of_right_side(&mut self, rhs: ExprId) -> Axes {
        self.of_expr(rhs).into_iter().map(|axis| Axis { start: 1, ..axis }).collect()
    }

    fn declared_axis(&mut self, set: SetId) -> Axis {
        Axis { set: Some(set), declared: true, ..Axis::plain(self.set_len(set)) }
    }

    /// The most members that a set can have. It is 0 if they cannot be found, which has then been reported.
    fn set_len(&mut self, set: SetId) -> i64 {
        let model = self.system.model;
        match model.sets[set].kind {
            SetKind::Interval(size) => size.try_into().unwrap_or(i64::MAX),
            SetKind::Categorical(ref members) => members.len() as i64,
            SetKind::Ragged { values, .. } => self.of_variable(values).last().map_or(0, |axis| axis.len),
            SetKind::Derived { producer, .. } => match ring_of(model, set) {
                Some(ring) => self.of_expr(ring).first().map_or(0, |axis| axis.len),
                None => self.measure.member_count(producer).unwrap_or(0),
            },
        }
    }

    /// Fails if the size of a set could not be found.
    pub(super) fn require_set(&mut self, set: SetId) -> Lowered<()> {
        let Some(producer) = producer_of(self.system.model, set) else { return Ok(()) };
        self.measure.member_count(producer).map(drop).ok_or_else(Refusal::reported)
    }

    /// The values of one index of a `faq`, if they can be found.
    pub(super) fn of_index(&mut self, faq: &Faq, symbol: Symbol) -> Option<Axis> {
        match *range_of(faq, symbol) {
            Range::Dense { start, step, stop } => {
                let distance = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
                let len = distance.div_euclid(i128::from(step).abs()) + 1;
                Some(Axis { start, step, ..Axis::plain(len.clamp(0, i64::MAX.into()) as i64) })
            }
            Range::Set(set, _) => {
                // The positions in a ragged row have no set of their own by which they could align.
                let declared = !is_ragged(self.system.model, set);
                Some(Axis { declared, ..self.declared_axis(set) })
            }
            Range::Inferred => self.infer_index(faq, symbol),
        }
    }

    /// The values at which every subscript `symbol + constant` is in range. Those without a constant must agree.
    fn infer_index(&mut self, faq: &Faq, symbol: Symbol) -> Option<Axis> {
        let system = self.system;
        let exprs = &system.model.exprs;
        let roots = [Some(faq.body), faq.filter, faq.key].into_iter().flatten();
        let users = roots.flat_map(|root| exprs.reachable([root], |id| system.traits.uses(id, symbol)));

        let mut first = i64::MIN;
        let mut last = i64::MAX;
        let mut unshifted: Option<Axis> = None;
        for id in users {
            let Node::Index(array, subscripts) = &exprs[id] else { continue };
            for (&subscript, axis) in subscripts.iter().zip(self.of_expr(*array)) {
                let Some(shifted) = as_shifted(exprs, subscript).filter(|found| found.symbol == symbol) else {
                    continue;
                };
                if shifted.by == 0 && unshifted.replace(axis).is_some_and(|other| other.len != axis.len) {
                    return None;
                }
                first = first.max(1 - shifted.by);
                last = last.min(axis.len.saturating_sub(shifted.by));
            }
        }

        let is_settled = first > i64::MIN;
        let len = is_settled.then(|| last.saturating_sub(first).saturating_add(1).max(0))?;
        let set = unshifted.filter(|axis| axis.len == len).and_then(|axis| axis.set);
        Some(Axis { start: first, set, ..Axis::plain(len) })
    }
}
