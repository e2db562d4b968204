//! Whole values. Each part of a value's enclosure is a statement of the same shape, or has one cell along the axes that
//! it does not change along. A sun that follows the longitude is thus bounded once for each, and not in every cell.

use super::enclosure::PARTS;
use super::folds::Target;
use super::{Encloser, Enclosure, End, Follows};
use crate::interval::Interval;
use crate::number::Number;
use esmc_plan::switches::Feature;
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, Fold, Node, Shape, Statement, Subs, Type, Value, View, deep};
use rustc_hash::FxHashMap;

/// The statement of each part, or none for a part that is 0.
pub type Stored = [Option<Value>; PARTS];

/// The sweep whose expressions are being enclosed.
pub struct Sweep<'t> {
    pub value: Value,
    pub known: FxHashMap<Expr, Enclosure<'t>>,
}

/// A shape with one cell along each axis whose index is not among `levels`.
pub fn narrowed(shape: &[Extent], levels: u64) -> Shape {
    let extent = |(axis, &extent): (usize, &Extent)| if levels >> axis & 1 == 1 { extent } else { Extent::fixed(1) };
    shape.iter().enumerate().map(extent).collect()
}

impl<'t> Encloser<'t> {
    /// Does `work` on the expressions of a statement.
    pub fn within<T>(&mut self, value: Value, work: impl FnOnce(&mut Self, &Statement) -> T) -> T {
        let statement = self.builder.statement(value);
        let sweep = matches!(statement.def, Def::Sweep { .. }).then(|| Sweep { value, known: FxHashMap::default() });
        let outer_rule = std::mem::replace(&mut self.rule, statement.rule);
        let outer_sweep = std::mem::replace(&mut self.sweep, sweep);
        let result = deep(|| work(self, &statement));
        self.rule = outer_rule;
        self.sweep = outer_sweep;
        result
    }

    /// Bounds on one cell of a value.
    pub fn cell(&mut self, value: Value, subs: &[Expr]) -> Enclosure<'t> {
        if self.value_follows(value) == Follows::Nothing {
            return Enclosure::steady(self.builder.read(value, subs));
        }
        if !self.stored.contains_key(&value) {
            let stored = self.within(value, |this, statement| this.store(value, statement));
            self.stored.insert(value, stored);
        }
        let read = |part: Option<Value>| part.map_or(self.builder.constant(0.0), |part| self.part(value, part, subs));
        let mut cell = Enclosure::from_parts(self.stored[&value].map(read));
        // A literal slope, as the time's own, saves most of the arithmetic that follows.
        if subs.is_empty() && self.is_time(value) {
            cell.slope = cell.slope.constant(1.0);
        }
        cell
    }

    /// One cell of a part of a value's enclosure.
    fn part(&self, value: Value, part: Value, subs: &[Expr]) -> Number<'t> {
        let mut tape = self.builder.tape();
        let [whole, own] = [value, part].map(|value| tape[value].shape.clone());
        if whole == own {
            drop(tape);
            return self.builder.read(part, subs);
        }
        let mut subs = Subs::from_slice(subs);
        let mut is_inside = tape.bool(true);
        for axis in (0..subs.len()).filter(|&axis| whole[axis] != own[axis]) {
            let is_on_axis = tape.in_box(&subs[axis..=axis], &whole[axis..=axis]);
            is_inside = tape.and(is_inside, is_on_axis);
            subs[axis] = tape.int(0);
        }
        let cell = tape.read(part, &subs);
        let beyond = tape.float(0.0);
        let cell = tape.select(is_inside, cell, beyond);
        drop(tape);
        self.builder.number(cell)
    }

    pub fn is_time(&self, value: Value) -> bool {
        matches!(self.builder.statement(value).def, Def::Argument(port, _) if port == self.ports.time)
    }

    /// The start or the end of the window.
    pub fn window(&self, end: End) -> Value {
        self.builder.define(self.rule, &[], Def::Argument(self.ports.window, View::dense((end as i64).into(), &[])))
    }

    /// Defines the parts of a value's enclosure.
    fn store(&mut self, value: Value, statement: &Statement) -> Stored {
        let Statement { rule, shape, .. } = statement;
        let builder = self.builder;
        let bounded = |[low, high]: [Value; 2]| [Some(low), Some(high), None, None, None, None];
        match &statement.def {
            Def::Argument(..) if self.is_time(value) => bounded([self.window(End::Early), self.window(End::Late)]),
            Def::Argument(_, view) => {
                let ports = [self.ports.low, self.ports.high];
                bounded(ports.map(|port| builder.define(*rule, shape, Def::Argument(port, view.clone()))))
            }
            Def::Pack(cells) => {
                let cells: Vec<_> = cells.iter().map(|&cell| self.expr(cell).parts()).collect();
                std::array::from_fn(|part| {
                    let is_zero = cells.iter().all(|cell| cell[part].is_zero());
                    let pack = Def::Pack(cells.iter().map(|cell| cell[part].expr).collect());
                    (!is_zero).then(|| builder.define(*rule, shape, pack))
                })
            }
            def => {
                let cell = match *def {
                    Def::Map(body) => self.expr(body),
                    Def::Sweep { axis, reverse, body } => self.swept(statement, axis, reverse, body),
                    Def::Scatter { ref fold, ref subs } => self.scattered(statement, fold, subs),
                    _ => self.routine(statement),
                };
                let define = |body| builder.define(*rule, &narrowed(shape, builder.facts(body).levels), Def::Map(body));
                cell.parts().map(|part| (!part.is_zero()).then(|| define(part.expr)))
            }
        }
    }

    /// The parts of a sweep depend on each other, so one sweep computes them all: each cell becomes a group of them.
    fn swept(&mut self, statement: &Statement, axis: usize, reverse: bool, body: Expr) -> Enclosure<'t> {
        let mut parts = self.expr(body).parts().map(|part| part.expr).to_vec();
        let mut shape = statement.shape.clone();
        shape[axis] = Extent::fixed(shape[axis].max * PARTS as i64);

        let mut tape = self.builder.tape();
        let place = tape.axis(axis, shape[axis]);
        let group_size = tape.int(PARTS as i64);
        let [group, part] = [BinaryOp::Div, BinaryOp::Mod].map(|op| tape.binary(op, place, group_size));
        parts = tape.substitute_one(&parts, axis, group);
        let body = (1..PARTS).fold(parts[0], |others, position| {
            let position_expr = tape.int(position as i64);
            let is_this = tape.compare(CompareOp::Eq, part, position_expr);
            tape.select(is_this, parts[position], others)
        });
        let groups = tape.define(statement.rule, &shape, Def::Sweep { axis, reverse, body });
        drop(tape);

        let cell = self.builder.axes(&statement.shape);
        Enclosure::from_parts(std::array::from_fn(|part| self.builder.read(groups, &self.grouped(&cell, axis, part))))
    }

    /// Where one part of a cell lies among the groups of a sweep.
    fn grouped(&self, subs: &[Expr], axis: usize, part: usize) -> Subs {
        let mut subs = Subs::from_slice(subs);
        subs[axis] = self.builder.tape().affine(&[(subs[axis], PARTS as i64)], part as i64);
        subs
    }

    /// An earlier cell of the present sweep: from its groups while they are computed, and afterwards from its parts.
    pub(super) fn prior(&mut self, subs: &[Expr]) -> Enclosure<'t> {
        let value = self.sweep.as_ref().expect("only a sweep has prior cells").value;
        let Statement { def, shape, .. } = self.builder.statement(value);
        let order = def.sweep_order().expect("the value is a sweep");
        let axis = order.axis;
        let earlier = if self.stored.contains_key(&value) {
            self.cell(value, subs)
        } else {
            let part =
                |part| self.builder.number(self.builder.make(Node::Prior(Type::F64, self.grouped(subs, axis, part))));
            Enclosure::from_parts(std::array::from_fn(part))
        };
        let here = self.builder.axes(&shape)[axis];
        let is_earlier = Node::Compare(order.earlier(), subs[axis], here);
        let nothing = Enclosure::steady(self.builder.constant(0.0));
        Enclosure::choose(self.builder.test(self.builder.make(is_earlier)), earlier, nothing)
    }

    /// While any term may change its cell, no cell has bounds.
    fn scattered(&mut self, statement: &Statement, fold: &Fold, subs: &[Expr]) -> Enclosure<'t> {
        let mut doubt = self.builder.constant(0.0);
        for &sub in subs {
            doubt = doubt.or_more((!self.expr(sub).range.is_point()).gate(self.mark(Feature::Jump)));
        }
        let any_doubt = self.loops(fold, None).greatest(self.builder.always(), doubt);
        let any_doubt = self.builder.read(self.builder.define(statement.rule, &[], Def::Map(any_doubt.expr)), &[]);

        let subs = subs.iter().map(|&sub| self.widest(sub, |range| range.low)).collect();
        let settled = self.reduction(fold, Some(Target { rule: statement.rule, shape: statement.shape.clone(), subs }));
        Enclosure::choose(any_doubt.vanishes(), settled, Enclosure::unknown(any_doubt))
    }

    /// The geometry of the runtime has no interval form. It is taken to lie between its results at the two bounds.
    fn routine(&mut self, statement: &Statement) -> Enclosure<'t> {
        let Def::Routine(routine, arguments) = &statement.def else { unreachable!("the rest do not vary") };
        let mut results = Vec::new();
        for side in 0..2 {
            let mut bounds = Vec::new();
            for &argument in arguments {
                let shape = self.builder.statement(argument).shape;
                let bound = self.cell(argument, &self.builder.axes(&shape)).parts()[side];
                bounds.push(self.builder.define(statement.rule, &shape, Def::Map(bound.expr)));
            }
            let result = self.builder.define(statement.rule, &statement.shape, Def::Routine(*routine, bounds));
            results.push(self.builder.read(result, &self.builder.axes(&statement.shape)));
        }
        Enclosure::within(Interval::around(results))
    }
}
