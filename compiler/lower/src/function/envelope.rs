//! The overlap gate of a join: pairs count where their bounding boxes meet.

use crate::context::{Lowered, Lowerer};
use crate::faq::{Envelope, Rows};
use crate::place::{Axes, Axis, Binding};
use esmc_tape::{BinaryOp, CompareOp, Expr, FoldOp, Routine, Type, Value};

/// The room for the pairs among so many left and right items: enough for any two meshes, and never all pairs of two
/// large ones.
pub(super) fn room_for_pairs(left: i64, right: i64) -> i64 {
    left.saturating_mul(right).min((16 * (left + right)).max(1 << 18))
}

impl Lowerer<'_> {
    /// The table `[west, south, east, north]` by position.
    fn boxes(&mut self, envelope: &Envelope, binding: Binding) -> Lowered<Value> {
        let boxes = self.tabulate(&[Axis::plain(4)], &[binding], |this, scope, side| {
            let (mut sides, slack) = (this.sides(envelope, scope)?, this.tape.float(envelope.slack));
            for (k, side) in sides.iter_mut().enumerate() {
                let exact = this.tape.convert(Type::F64, *side);
                *side = this.tape.binary(if k < 2 { BinaryOp::Sub } else { BinaryOp::Add }, exact, slack);
            }
            Ok(this.choose(side[0], &sides))
        });
        Ok(boxes?.value)
    }

    /// The box of a point, of a rectangle, or round a ring.
    fn sides(&mut self, envelope: &Envelope, scope: &[Binding]) -> Lowered<[Expr; 4]> {
        let (factors, position) = (&envelope.factors, scope[0].position);
        let shapes: Vec<_> = factors.iter().map(|&factor| self.variable_shape(factor)).collect();
        let is_list = |shape: &Axes| shape.len() == 1 && shape[0].len == scope[0].axis.len;
        let mut sides = [position; 4];
        match (factors.len(), &shapes[0][..]) {
            (2 | 4, _) if shapes.iter().all(is_list) => {
                for (k, side) in sides.iter_mut().enumerate() {
                    *side = self.variable_cell(factors[k % factors.len()], &[position])?;
                }
            }
            (1, &[_, vertices, Axis { len: 2.., .. }]) => {
                let mut nest = self.open_nest(scope)?;
                let (start, end) = (self.tape.int(0), self.tape.int(vertices.len));
                let vertex = self.tape.counter(nest.level, start, end);
                nest.bounds.push((start, end));
                for (k, side) in sides.iter_mut().enumerate() {
                    let cell = [position, vertex, self.tape.int(k as i64 % 2)];
                    let coordinate = self.variable_cell(factors[0], &cell)?;
                    // A box of NaN would meet nothing, and so hide the NaN from the sum.
                    let op = if k < 2 { FoldOp::Min } else { FoldOp::Max };
                    let is_number = self.tape.compare(CompareOp::Eq, coordinate, coordinate);
                    let neutral = self.tape.identity(op, self.tape.ty(coordinate));
                    let term = self.tape.select(is_number, coordinate, neutral);
                    *side = self.fold(&nest, op, term);
                }
            }
            _ => {
                let text = "an envelope is two or four lists of one length, or one array `[position, vertex, 2]`";
                return Err(self.invalid(None, "array_shape_mismatch", text));
            }
        }
        Ok(sides)
    }

    /// Whether the closed boxes at the present indices share a point.
    pub fn envelopes_meet(&mut self, envelopes: &[Envelope; 2], scope: &[Binding]) -> Lowered<Expr> {
        let [a, b] = [0, 1].map(|k| {
            let binding = self.binding(envelopes[k].symbol, scope, None)?;
            let boxes = self.boxes(&envelopes[k], Binding { member: None, ..binding })?;
            Ok([0, 1, 2, 3].map(|side| {
                let side = self.tape.int(side);
                self.tape.read(boxes, &[side, binding.position])
            }))
        });
        let (a, b, always) = (a?, b?, self.tape.bool(true));
        Ok([(a[0], b[2]), (b[0], a[2]), (a[1], b[3]), (b[1], a[3])].into_iter().fold(always, |all, (low, high)| {
            let reaches = self.tape.compare(CompareOp::Le, low, high);
            self.tape.and(all, reaches)
        }))
    }

    /// Rows that hold, among others, every right box that meets the left one.
    pub fn envelope_partners(&mut self, left: (&Envelope, Binding), right: (&Envelope, Binding)) -> Lowered<Rows> {
        let boxes = [self.boxes(left.0, left.1)?, self.boxes(right.0, right.1)?];
        let (count, items) = (left.1.axis.len, right.1.axis.len);
        let capacity = room_for_pairs(count, items);
        let result = self.routine(Routine::Candidates { capacity: capacity as usize }, boxes)?;
        Ok(Rows { result, count, room: items + capacity, row: left.1.position })
    }
}
