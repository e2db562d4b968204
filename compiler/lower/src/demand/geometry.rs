//! The operands of the operators on polygons, and the boxes of an overlap gate.

use super::lowerer::Lowerer;
use crate::analysis::conditions::Envelope;
use crate::axes::{Axes, Axis, show_axes};
use crate::build::envelope::{Boxes, Sides, side_of_ring, widened_side};
use crate::build::loops::{Nest, level_above};
use crate::build::polygon::{Ring, Stack, Stacks, area_in_row, surface_of};
use crate::build::positions::flat_position;
use crate::place::{At, Binding, can_tabulate};
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Manifold, Node, VarId};
use esmc_tape::{Expr, Type};

impl Lowerer<'_> {
    /// `polygon_intersection_area`.
    pub(super) fn overlap_area(&mut self, manifold: Manifold, polygons: [ExprId; 2], at: At) -> Lowered<Expr> {
        let traits = &self.system.traits;
        let all = traits.used_bindings(&polygons, at.scope);
        let [left, right] = polygons.map(|polygon| traits.used_bindings(&[polygon], at.scope));

        // If one operand has all the indices, there are no more pairs than polygons. Else most pairs do not meet.
        let area = if all.len() == left.len().max(right.len()) {
            self.stacks(manifold, polygons, [&all, &all])?.paired_area(&mut self.writer, &all)?
        } else {
            let over = [&left[..], &right[..]];
            let overlaps = self.stacks(manifold, polygons, over)?.overlaps(&mut self.writer, over)?;
            let wanted = flat_position(&mut self.writer.tape, &right);
            let level = level_above(&self.writer.tape, [overlaps.row, wanted], self.sweep_levels())?;
            area_in_row(&mut self.writer.tape, overlaps, wanted, level)
        };
        Ok(self.writer.tape.convert(at.ty, area))
    }

    /// The `intersect_polygon` that is the node `id`.
    pub(super) fn ring(&mut self, id: ExprId) -> Lowered<Ring> {
        match *self.system.node(id) {
            Node::IntersectPolygon(manifold, polygons) if self.system.traits.is_closed(id) => {
                let stacks = self.stacks(manifold, polygons, [&[], &[]])?;
                let capacity = self.shapes().ring_capacity(polygons);
                stacks.clip(&mut self.writer, capacity)
            }
            _ => {
                let text =
                    "`intersect_polygon` takes one fixed pair of polygons; for many, use `polygon_intersection_area`";
                Err(Refusal::unsupported(id, "unsupported_construct", text))
            }
        }
    }

    /// Two operands, each at every value of its own list of indices.
    pub(super) fn stacks(
        &mut self,
        manifold: Manifold,
        [left, right]: [ExprId; 2],
        [left_over, right_over]: [&[Binding]; 2],
    ) -> Lowered<Stacks> {
        if !can_tabulate(left_over) || !can_tabulate(right_over) {
            return Err(Refusal::beyond_limit(left, "the polygons are too many to list"));
        }
        let stacks =
            Stacks { left: self.stack(manifold, left, left_over)?, right: self.stack(manifold, right, right_over)? };
        if stacks.left.surface != stacks.right.surface {
            return Err(Refusal::shape_mismatch(right, "the polygons differ in their coordinates"));
        }
        Ok(stacks)
    }

    fn stack(&mut self, manifold: Manifold, polygon: ExprId, over: &[Binding]) -> Lowered<Stack> {
        let own = self.shape(polygon);
        let Some(surface) = surface_of(&own, manifold) else {
            let shape = show_axes(self.system.model, &own);
            let text = format!("a polygon has the shape {shape}, not `[3 or more vertices, 2]`");
            return Err(Refusal::shape_mismatch(polygon, text));
        };
        // A routine takes the coordinates of one vertex together, which is the other way round.
        let rings = self.tabulate(&[own[1], own[0]], over, |this, scope, cell| {
            let coordinate = this.exact(polygon, At::TOP.within(scope).cell_of(&own, &[cell[1], cell[0]]))?;
            Ok(this.writer.tape.convert(Type::F64, coordinate))
        })?;
        let faults = self.writer.faults_of_all(rings);
        Ok(Stack { rings: rings.value, vertices: own[0].len as usize, surface, faults })
    }

    /// The boxes of an envelope, at every value of its index.
    pub(super) fn boxes(&mut self, envelope: Envelope, index: Binding) -> Lowered<Boxes> {
        let table = self.tabulate(&[Axis::plain(4)], &[index], |this, scope, side| {
            let sides = this.sides(envelope.factors, scope[0])?;
            Ok(widened_side(&mut this.writer.tape, sides, envelope.slack, side[0]))
        })?;
        Ok(Boxes { table: table.value, index })
    }

    /// The box of a point, of a rectangle, or round a ring.
    fn sides(&mut self, factors: &[VarId], index: Binding) -> Lowered<Sides> {
        let shapes: Vec<Axes> = factors.iter().map(|&factor| self.shapes().of_variable(factor)).collect();
        let is_list = |shape: &Axes| shape.len() == 1 && shape[0].len == index.axis.len;
        match (factors, &shapes[0][..]) {
            ([_, _] | [_, _, _, _], _) if shapes.iter().all(is_list) => {
                each_side(|side| self.variable_cell(factors[side % factors.len()], &[index.position]))
            }
            (&[rings], &[_, vertices, Axis { len: 2.., .. }]) => self.sides_of_ring(rings, index, vertices.len),
            _ => {
                let text = "an envelope is two or four lists of one length, or one array `[position, vertex, 2]`";
                Err(Refusal::shape_mismatch(None, text))
            }
        }
    }

    fn sides_of_ring(&mut self, rings: VarId, index: Binding, vertex_count: i64) -> Lowered<Sides> {
        let reserved = self.sweep_levels();
        let tape = &mut self.writer.tape;
        let mut vertices = Nest::inside(tape, &[index], reserved)?;
        let [start, end] = [0, vertex_count].map(|bound| tape.int(bound));
        let vertex = vertices.add_loop(tape, start, end);
        each_side(|side| {
            let cell = [index.position, vertex, self.writer.tape.int(side as i64 % 2)];
            let coordinate = self.variable_cell(rings, &cell)?;
            Ok(side_of_ring(&mut self.writer.tape, &vertices, side, coordinate))
        })
    }
}

fn each_side(mut side: impl FnMut(usize) -> Lowered<Expr>) -> Lowered<Sides> {
    Ok([side(0)?, side(1)?, side(2)?, side(3)?])
}
