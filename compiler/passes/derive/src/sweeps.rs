//! A sweep as later statements see it: an array that is finished, and that its own body reads like any other.

use crate::algebra::Algebra;
use crate::nest::open;
use esmc_tape::{Expr, Node, Subs, Tape, Value, deep};
use rustc_hash::FxHashMap;

/// The condition that subscripts of a sweep name a cell that comes before `cell`.
pub(crate) fn is_earlier(tape: &mut Tape, sweep: Value, subs: &[Expr], cell: &[Expr]) -> Expr {
    let order = tape[sweep].def.sweep_order().expect("only a sweep reads itself");
    tape.compare(order.earlier(), subs[order.axis], cell[order.axis])
}

/// The body of a sweep as any later statement would compute it: from the finished sweep, not from its prior cells.
pub fn unswept(tape: &mut Tape, sweep: Value, body: Expr) -> Expr {
    let cell = tape.axes(&tape[sweep].shape.clone());
    Unsweep { tape, sweep, cell: cell.clone(), known: FxHashMap::default() }.expr(body, cell.len())
}

struct Unsweep<'a> {
    tape: &'a mut Tape,
    sweep: Value,
    cell: Subs,
    known: FxHashMap<(Expr, usize), Expr>,
}

impl Unsweep<'_> {
    /// `depth` loops are open. A fold moves above them, so that it does not hide the index that `is_earlier` needs.
    fn expr(&mut self, expr: Expr, depth: usize) -> Expr {
        if !self.tape.facts(expr).prior {
            return expr;
        }
        if let Some(&known) = self.known.get(&(expr, depth)) {
            return known;
        }
        let new = deep(|| match self.tape[expr].clone() {
            Node::Fold(fold) => {
                let fold = open(self.tape, &fold, depth).map(|operand| self.expr(operand, depth + fold.bounds.len()));
                self.tape.fold(fold)
            }
            node => match node.map(|operand| self.expr(operand, depth)) {
                Node::Prior(_, subs) => {
                    let earlier = is_earlier(self.tape, self.sweep, &subs, &self.cell);
                    let read = self.tape.read(self.sweep, &subs);
                    self.tape.mask(earlier, read)
                }
                node => self.tape.make(node),
            },
        });
        self.known.insert((expr, depth), new);
        new
    }
}
