//! Appending statements.

use crate::facts::Nan;
use crate::tape::append;
use crate::{Cadence, Def, Expr, Extent, FoldOp, NO_CAUSE, Node, Range, Rule, Statement, Tape, Type, Value, scalar};

impl Tape {
    /// Appends a statement. The guards of its expressions become its `fault`.
    pub fn define(&mut self, rule: Rule, shape: &[Extent], def: Def) -> Value {
        let cause = match &def {
            Def::Scatter { fold, subs } => self.cause_of_fold(fold, subs),
            _ => self.cause_of_all(&def.roots()),
        };
        let def = def.map(|root| self.unguarded(root));
        self.define_with_fault(rule, shape, def, Some(cause))
    }

    /// Appends a statement whose expressions have no guards, with the cause of each cell's fault given apart.
    pub fn define_with_fault(&mut self, rule: Rule, shape: &[Extent], def: Def, fault: Option<Expr>) -> Value {
        let fault = fault.filter(|&cause| self.as_int(cause) != Some(NO_CAUSE));
        let def = match def {
            Def::Sweep { body, .. } if !self.facts(body).prior && !fault.is_some_and(|f| self.facts(f).prior) => {
                Def::Map(body)
            }
            Def::Floats(Type::F32, data) => {
                Def::Floats(Type::F32, data.iter().map(|&x| scalar::round(Type::F32, x)).collect())
            }
            def => def,
        };
        // A reader that folded a faulting value away would not inherit its fault.
        let bounds = |nan| if fault.is_none() { self.def_range(&def, nan) } else { None };
        let range = bounds(Nan::RuledOut);
        let range_unless_nan = range.or_else(|| bounds(Nan::Allowed));
        let ty = self.def_type(&def);
        let cadence = self.def_cadence(&def);
        let statement = Statement { rule, shape: shape.into(), ty, def, fault, cadence, range, range_unless_nan };
        Value::new(append(&mut self.statements, statement))
    }

    /// Appends the running totals of `term` along one axis, each from the identity up to and with its own cell.
    /// Cells where `filter` does not hold are skipped. For an exclusive scan, read the cell before.
    pub fn scan(
        &mut self,
        rule: Rule,
        shape: &[Extent],
        along: (usize, bool),
        op: FoldOp,
        filter: Expr,
        term: Expr,
    ) -> Value {
        let (axis, reverse) = along;
        let ty = self.ty(term);
        let mut subs = self.axes(shape);
        subs[axis] = self.offset(subs[axis], if reverse { 1 } else { -1 });
        let has_begun = self.in_range(subs[axis], shape[axis]);
        let identity = self.identity(op, ty);
        let before = self.make(Node::Prior(ty, subs));
        let before = self.select(has_begun, before, identity);
        let after = self.combine(op, before, term);
        let body = self.select(filter, after, before);
        self.define(rule, shape, Def::Sweep { axis, reverse, body })
    }

    /// Makes each statement that nothing needs an empty array. A pass that changes the interface in place leaves
    /// statements which view ports and inputs as they were, and the tape is valid again without them. Unlike a copy,
    /// this keeps every [`Value`] and [`Expr`] that is still in use.
    pub fn blank_dead_statements(&mut self) {
        let mut is_live = vec![false; self.statements.len()];
        for value in self.live_values() {
            is_live[value.index()] = true;
        }
        for (statement, _) in self.statements.iter_mut().zip(is_live).filter(|(_, is_live)| !is_live) {
            *statement = Statement {
                rule: statement.rule,
                shape: [Extent::fixed(0)].into_iter().collect(),
                ty: Type::Int,
                def: Def::Ints([].into()),
                fault: None,
                cadence: Cadence::Const,
                range: None,
                range_unless_nan: None,
            };
        }
    }

    fn def_type(&self, def: &Def) -> Type {
        match def {
            Def::Argument(port, _) => self.interface.ports[port.index()].ty,
            Def::Input(_) | Def::Routine(..) => Type::F64,
            Def::Provided(_) | Def::Ints(_) => Type::Int,
            Def::Floats(ty, _) => *ty,
            Def::Map(body) | Def::Sweep { body, .. } => self.ty(*body),
            Def::Pack(cells) => self.ty(cells[0]),
            Def::Scatter { fold, .. } => self.ty(fold.term),
        }
    }

    fn def_cadence(&self, def: &Def) -> Cadence {
        let latest = match def {
            Def::Argument(..) => Some(Cadence::Continuous),
            Def::Input(input) | Def::Provided(input) => Some(self.interface.inputs[input.index()].cadence),
            Def::Routine(_, arguments) => arguments.iter().map(|&value| self[value].cadence).max(),
            _ => def.roots().iter().map(|&root| self.facts(root).cadence).max(),
        };
        latest.unwrap_or(Cadence::Const)
    }

    fn def_range(&self, def: &Def, nan: Nan) -> Option<Range> {
        let hull = |ranges: &mut dyn Iterator<Item = Option<Range>>| ranges.reduce(|a, b| Some(a?.hull(b?))).flatten();
        match def {
            Def::Provided(_) => Some(Range { lo: 0, hi: 1 }),
            Def::Floats(_, data) => hull(&mut data.iter().map(|&x| Range::around(x))),
            Def::Ints(data) => hull(&mut data.iter().map(|&x| Some(Range::at(x)))),
            Def::Map(_) | Def::Sweep { .. } | Def::Pack(_) => {
                hull(&mut def.roots().iter().map(|&root| self.facts(root).bounds(nan)))
            }
            _ => None,
        }
    }
}
