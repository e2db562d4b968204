//! Polygon overlaps. Each operand becomes a stack of rings, one for each value of the indices that it uses, and a
//! routine clips the stacks against one another.

use super::envelope::room_for_pairs;
use crate::analysis::conjuncts;
use crate::context::{Lowered, Lowerer};
use crate::faq::Rows;
use crate::place::{At, Axes, Axis, Binding, axes_of, cell_count};
use esmc_model::{ExprId, Faq, Manifold, Node, Op, Reduce, Symbol};
use esmc_plan::Surface;
use esmc_tape::{CompareOp, Expr, Fold, FoldOp, Routine, Type, Value};

/// Polygons, as a routine takes them.
struct Stack {
    rings: Value,
    vertices: usize,
    surface: Surface,
    /// An expression that faults if any vertex does.
    faults: Expr,
}

impl Lowerer<'_> {
    fn stack(&mut self, manifold: Manifold, polygon: ExprId, over: &[Binding]) -> Lowered<Stack> {
        let own = self.shape(polygon);
        let (vertices, surface) = match (&own[..], manifold) {
            (&[vertices, Axis { len: 2, .. }], Manifold::Planar) if vertices.len >= 3 => (vertices, Surface::Plane),
            (&[vertices, Axis { len: 2, .. }], _) if vertices.len >= 3 => (vertices, Surface::Sphere),
            (&[vertices, Axis { len: 3, .. }], Manifold::Spherical) if vertices.len >= 3 => {
                (vertices, Surface::UnitVectors)
            }
            _ => {
                let text = format!("a polygon has the shape {}, not `[3 or more vertices, 2]`", self.show(&own));
                return Err(self.invalid(polygon, "array_shape_mismatch", text));
            }
        };
        let stored = self.tabulate(&[own[1], vertices], over, |this, scope, cell| {
            let coordinate = this.exact(polygon, At::TOP.within(scope).cell_of(&own, &[cell[1], cell[0]]))?;
            Ok(this.tape.convert(Type::F64, coordinate))
        })?;
        Ok(Stack { rings: stored.value, vertices: vertices.len as usize, surface, faults: self.faults_of_all(stored) })
    }

    fn stacks(&mut self, manifold: Manifold, polygons: [ExprId; 2], over: [&[Binding]; 2]) -> Lowered<[Stack; 2]> {
        if over.iter().any(|over| !self.can_tabulate(over)) {
            return Err(self.unsupported(polygons[0], "limit_exceeded", "the polygons are too many to list"));
        }
        let (a, b) = (self.stack(manifold, polygons[0], over[0])?, self.stack(manifold, polygons[1], over[1])?);
        if a.surface != b.surface {
            return Err(self.invalid(polygons[1], "array_shape_mismatch", "the polygons differ in their coordinates"));
        }
        Ok([a, b])
    }

    fn with_stack_faults(&mut self, [a, b]: &[Stack; 2], value: Expr) -> Expr {
        let value = self.with_faults_of(b.faults, value);
        self.with_faults_of(a.faults, value)
    }

    fn guard_finite(&mut self, number: Expr, value: Expr) -> Expr {
        let is_number = self.tape.compare(CompareOp::Eq, number, number);
        self.guard(is_number, |_| "a vertex of a polygon is not finite".to_owned(), value)
    }

    /// `polygon_intersection_area`.
    pub fn overlap_area(&mut self, manifold: Manifold, polygons: [ExprId; 2], at: At) -> Lowered<Expr> {
        let both = self.free_bindings(&polygons, at);
        let [left, right] = polygons.map(|polygon| self.free_bindings(&[polygon], at));
        let area = if both.len() == left.len().max(right.len()) {
            let stacks = self.stacks(manifold, polygons, [&both, &both])?;
            let routine = Routine::Areas { surface: stacks[0].surface, vertices: [0, 1].map(|k| stacks[k].vertices) };
            let (areas, position) =
                (self.routine(routine, [0, 1].map(|k| stacks[k].rings))?, self.flat_position(&both));
            let area = self.part(areas, 0, position);
            let area = self.guard_finite(area, area);
            self.with_stack_faults(&stacks, area)
        } else {
            let rows = self.overlaps(manifold, polygons, [&left, &right])?;
            let wanted = self.flat_position(&right);
            self.area_in_row(rows, wanted)?
        };
        Ok(self.tape.convert(at.ty, area))
    }

    /// The right polygons that overlap each left one.
    fn overlaps(&mut self, manifold: Manifold, polygons: [ExprId; 2], over: [&[Binding]; 2]) -> Lowered<Rows> {
        let stacks = self.stacks(manifold, polygons, over)?;
        let [count, items] = over.map(|over| cell_count(&axes_of(over)));
        let (room, vertices) = (room_for_pairs(count, items), [0, 1].map(|k| stacks[k].vertices));
        let routine = Routine::Overlaps { surface: stacks[0].surface, vertices, capacity: room as usize };
        let (result, first) = (self.routine(routine, [0, 1].map(|k| stacks[k].rings))?, self.tape.int(0));
        let (complete, row) = (self.part(result, 2 * (count + room), first), self.flat_position(over[0]));
        let is_complete = self.tape.convert(Type::Bool, complete);
        let row = self.guard(is_complete, |_| format!("more than {room} pairs of polygons overlap"), row);
        let row = self.guard_finite(complete, row);
        Ok(Rows { result, count, room, row: self.with_stack_faults(&stacks, row) })
    }

    /// The area that the left polygon shares with the right one at a position, which is 0 if its row lacks that.
    fn area_in_row(&mut self, rows: Rows, wanted: Expr) -> Lowered<Expr> {
        let (level, [start, end]) = (self.level_above([rows.row, wanted].into_iter())?, self.row_bounds(rows));
        let slot = self.tape.counter(level, start, end);
        let (column, term) =
            (self.part(rows.result, 2 * rows.count, slot), self.part(rows.result, 2 * rows.count + rows.room, slot));
        let wanted = self.tape.convert(Type::F64, wanted);
        let (filter, bounds) = (self.tape.compare(CompareOp::Eq, column, wanted), [(start, end)].into_iter().collect());
        Ok(self.tape.fold(Fold { op: FoldOp::Add, level: level as u8, bounds, filter, term }))
    }

    /// Rows of the overlapping pairs, for a reduction in which the other pairs do not count: it keeps only areas
    /// above some number, or sums products of which an area is a factor.
    pub fn polygon_partners(
        &mut self,
        faq: &Faq,
        (probe, waiting): (Binding, &[Symbol]),
        at: At,
    ) -> Lowered<Option<Rows>> {
        let exprs = &self.model.exprs;
        let mut areas = match &exprs[faq.body] {
            _ if faq.reduce != Reduce::Sum || faq.distinct => Vec::new(),
            Node::Apply(Op::Mul, factors) => factors.clone(),
            _ => vec![faq.body],
        };
        for condition in conjuncts(self.model, faq.filter) {
            let is_not_negative = |id: ExprId| matches!(exprs[id], Node::Number(least) if least.0 >= 0.0);
            areas.extend(match &exprs[condition] {
                Node::Apply(Op::Gt, sides) if is_not_negative(sides[1]) => Some(sides[0]),
                Node::Apply(Op::Lt, sides) if is_not_negative(sides[0]) => Some(sides[1]),
                _ => None,
            });
        }
        for area in areas {
            let Node::IntersectionArea(manifold, [a, b]) = exprs[area] else { continue };
            let [other, own] = if self.uses(b, probe.symbol) { [a, b] } else { [b, a] };
            let left = self.free_bindings(&[other], at);
            if self.traits[own].free[..] == [probe.symbol]
                && !waiting.iter().any(|&symbol| self.uses(other, symbol))
                && !left.is_empty()
            {
                return self.overlaps(manifold, [other, own], [&left, &[probe]]).map(Some);
            }
        }
        Ok(None)
    }

    /// The most vertices that the overlap of two polygons can have, one of them convex.
    fn ring_capacity(&mut self, polygons: [ExprId; 2]) -> i64 {
        let [a, b] = polygons.map(|polygon| self.shape(polygon).first().map_or(0, |axis| axis.len.min(1 << 24)));
        2 * (a + b)
    }

    /// The shape of a clipped ring, with room for its first vertex to repeat after the last.
    pub fn ring_shape(&mut self, polygons: [ExprId; 2]) -> Axes {
        let coordinates = self.shape(polygons[0]).get(1).map_or(2, |axis| axis.len);
        [self.ring_capacity(polygons) + 1, coordinates].map(Axis::plain).into()
    }

    /// The result of clipping, and its number of vertices.
    fn clip(&mut self, id: ExprId) -> Lowered<(Value, Expr)> {
        let (&Node::IntersectPolygon(manifold, polygons), true) =
            (&self.model.exprs[id], self.traits[id].free.is_empty())
        else {
            let text =
                "`intersect_polygon` takes one fixed pair of polygons; for many, use `polygon_intersection_area`";
            return Err(self.unsupported(id, "unsupported_construct", text));
        };
        let stacks = self.stacks(manifold, polygons, [&[], &[]])?;
        let routine = Routine::Clip { surface: stacks[0].surface, capacity: self.ring_capacity(polygons) as usize };
        let (ring, first) = (self.routine(routine, [0, 1].map(|k| stacks[k].rings))?, self.tape.int(0));
        let len = self.part(ring, 0, first);
        let is_found = self.tape.compare(CompareOp::Eq, len, len);
        let len =
            self.guard(is_found, |_| "`intersect_polygon` needs finite polygons, one of them convex".to_owned(), len);
        Ok((ring, self.with_stack_faults(&stacks, len)))
    }

    pub fn ring_len(&mut self, id: ExprId) -> Lowered<Expr> {
        let ((_, len), room) = (self.clip(id)?, self.shape(id)[0].len);
        Ok(self.clamped(len, 0, room - 1))
    }

    pub fn ring_vertex(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let ((ring, len), position) = (self.clip(id)?, self.tape.affine(&[(at.cell[0], 3), (at.cell[1], 1)], 0));
        let coordinate = self.part(ring, 1, position);
        let coordinate = self.tape.convert(at.ty, coordinate);
        Ok(self.with_faults_of(len, coordinate))
    }
}
