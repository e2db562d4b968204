//! Recurrences: a `faq` whose body reads earlier cells of the variable that it defines.

use crate::analysis;
use crate::context::{Lowered, Lowerer};
use crate::place::{At, Binding, Scope, axes_of, extents, lookup, positions};
use esmc_esm::model::{ExprId, Node, Op, Symbol, VarId};
use esmc_tape::{CompareOp, Def, Expr, Value, deep};
use rustc_hash::FxHashMap;

const ILL_FOUNDED: &str = "recurrence_not_wellfounded";

/// The definition that is being lowered, which may turn out to be a recurrence.
#[derive(Clone)]
pub struct Sweep {
    pub variable: VarId,
    /// The index along each axis of the variable.
    pub frame: Scope,
    /// The axis along which it reads itself.
    axis: Option<usize>,
}

impl Lowerer<'_> {
    /// The array over `frame` whose cells `body` gives, which may read `variable` itself.
    pub fn recurrence(
        &mut self,
        variable: VarId,
        frame: &[Binding],
        body: impl FnOnce(&mut Self) -> Lowered<Expr>,
    ) -> Lowered<Value> {
        self.site.sweep = Some(Sweep { variable, frame: frame.into(), axis: None });
        let body = body(self);
        let (axis, body) = (self.site.sweep.take().and_then(|sweep| sweep.axis), body?);
        let def = axis.map_or(Def::Map(body), |axis| Def::Sweep { axis, reverse: false, body });
        Ok(self.tape.define(self.site.rule, &extents(&axes_of(frame)), def))
    }

    /// Whether an expression reads the variable of the present recurrence.
    pub fn reads_sweep(&self, id: ExprId) -> bool {
        self.site.sweep.as_ref().is_some_and(|sweep| analysis::subscripts(self.model, &self.traits, id, sweep.variable))
    }

    /// Refuses a read of the present recurrence from inside an array that is computed whole.
    pub fn refuse_self_read(&mut self, id: ExprId) -> Lowered<()> {
        if !self.reads_sweep(id) {
            return Ok(());
        }
        let text = "a recurrence cannot read itself through `makearray`, `reshape`, `transpose` or `concat`";
        Err(self.invalid(id, "recurrence_unsupported_form", text))
    }

    /// A read of the recurrence itself, which faults unless the cell has been computed.
    pub fn earlier_cell(&mut self, id: ExprId, subscripts: &[ExprId], at: At) -> Lowered<Expr> {
        let Some(Sweep { variable, frame, axis }) = self.site.sweep.clone() else { return self.cell(id, at) };
        let follows = |(&subscript, binding): (&ExprId, &Binding)| {
            lookup(at.scope, binding.symbol) == Some(*binding)
                && self.slope(subscript, binding.symbol, &mut FxHashMap::default()) == Some(1.0)
        };
        if subscripts.len() != frame.len() || !subscripts.iter().zip(&frame).all(follows) {
            let text = "each subscript of a read of itself must be that axis's own index, less a lag";
            return Err(self.invalid(id, ILL_FOUNDED, text));
        }
        let (own, mut cell) = (positions(&frame), positions(&frame));
        for (k, &subscript) in subscripts.iter().enumerate() {
            let position = self.position(subscript, at)?;
            cell[k] = self.tape.offset(position, 1 - frame[k].axis.start);
        }
        let is_lagged = |&k: &usize| cell[k] != own[k] && self.as_shifted(subscripts[k]).is_none_or(|(_, by)| by != 0);
        let along = match (0..frame.len()).filter(is_lagged).collect::<Vec<_>>()[..] {
            [along] if axis.is_none_or(|axis| axis == along) => along,
            [] => return Err(self.invalid(id, ILL_FOUNDED, "a cell is defined by itself")),
            _ => return Err(self.invalid(id, ILL_FOUNDED, "a recurrence reads itself along more than one axis")),
        };
        let is_earlier = self.tape.compare(CompareOp::Lt, cell[along], own[along]);
        let range = frame[along].axis;
        if self.tape.as_bool(is_earlier) == Some(false) && range.len > 1 {
            return Err(self.invalid(id, ILL_FOUNDED, "a cell is defined by one that is no earlier"));
        }
        if range.step != 1 || !range.set.is_none_or(|set| self.has_fixed_size(set)) {
            return Err(self.invalid(id, ILL_FOUNDED, "a recurrence needs a range that ascends in steps of 1"));
        }
        let mut subs = own;
        subs[along] = cell[along];
        let exists = self.tape.in_range(cell[along], extents(&[range])[0]);
        let (is_known, prior) =
            (self.tape.and(exists, is_earlier), self.tape.make(esmc_tape::Node::Prior(self.precision(variable), subs)));
        self.site.sweep = Some(Sweep { variable, frame, axis: Some(along) });
        self.check_precision(id, variable, at)?;
        let message = |this: &Self| {
            format!("the recurrence reads a cell of `{}` that has not been computed", this.name(variable))
        };
        let prior = self.guard(is_known, message, prior);
        Ok(self.tape.convert(at.ty, prior))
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
