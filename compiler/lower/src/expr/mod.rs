//! The cell of an expression. Operators that work cell by cell pass the question on; any other array is first
//! aligned to the result.

mod index;
mod layout;
mod rate;
mod scalar;
mod shape;
mod store;

pub use store::Stored;

use crate::context::{Lowered, Lowerer, Moment, Refused};
use crate::place::{At, Axis, Binding, Scope, lookup};
use esmc_model::{ExprId, Node, Symbol, VarId, advice_for_operator};
use esmc_source::Severity;
use esmc_tape::{Expr, Type, deep};

/// All that the cell of an expression depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct CellKey {
    expr: ExprId,
    is_rate: bool,
    ty: Type,
    site: (Moment, Option<VarId>),
    scope: Vec<Binding>,
    cell: Vec<(Axis, Expr)>,
}

impl Lowerer<'_> {
    /// One cell of an expression, in the precision of `at`.
    pub fn cell(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let is_kept = match self.model.exprs[id] {
            Node::Number(number) => return Ok(self.tape.literal(at.ty, number.0)),
            Node::Loop(_) | Node::Var(_) | Node::Time => false,
            // A filter is lowered more than once, so a reduction is asked for again even if it has one parent.
            Node::Faq(_) => true,
            _ => self.traits[id].uses > 1,
        };
        if !is_kept {
            return deep(|| self.new_cell(id, at));
        }
        self.remembered(id, at, false, |this| this.new_cell(id, at))
    }

    fn remembered(
        &mut self,
        id: ExprId,
        at: At,
        is_rate: bool,
        work: impl FnOnce(&mut Self) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        let rank = if self.shape(id).is_empty() { 0 } else { at.axes.len() };
        let key = CellKey {
            expr: id,
            is_rate,
            ty: at.ty,
            site: (self.site.moment, self.site.sweep.as_ref().map(|sweep| sweep.variable)),
            scope: self.free_bindings(&[id], at).into_vec(),
            cell: at.axes.iter().copied().zip(at.cell.iter().copied()).take(rank).collect(),
        };
        if let Some(&known) = self.cells.get(&key) {
            return Ok(known);
        }
        let cell = deep(|| work(self))?;
        self.cells.insert(key, cell);
        Ok(cell)
    }

    /// The indices in scope that some expressions use, outermost first.
    pub fn free_bindings(&self, ids: &[ExprId], at: At) -> Scope {
        let is_used = |symbol: Symbol| ids.iter().any(|&id| self.uses(id, symbol));
        let is_seen = |k: usize| lookup(&at.scope[k + 1..], at.scope[k].symbol).is_none();
        (0..at.scope.len()).filter(|&k| is_used(at.scope[k].symbol) && is_seen(k)).map(|k| at.scope[k]).collect()
    }

    /// Whether an expression depends on a loop index.
    pub fn uses(&self, id: ExprId, symbol: Symbol) -> bool {
        self.traits[id].free.contains(&symbol)
    }

    fn new_cell(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let model = self.model;
        match &model.exprs[id] {
            Node::Number(number) => Ok(self.tape.literal(at.ty, number.0)),
            Node::Time => self.time(at.ty),
            Node::Loop(symbol) => {
                let value = self.binding(*symbol, at.scope, Some(id))?.value(&mut self.tape);
                Ok(self.tape.convert(at.ty, value))
            }
            Node::Apply(op, operands) => self.apply(*op, operands, at),
            Node::Index(array, subscripts) => self.index(id, *array, subscripts, at, false),
            Node::Derivative(operand) => self.rate_of(*operand, at),
            Node::Pre(_) => Err(self.invalid(id, "unevaluable_operator", "`Pre` has a meaning in events only")),
            Node::Call(function, operands) => self.function(id, *function, operands, at),
            Node::Lookup(table, inputs, output) => self.table_lookup(*table, inputs, *output, at),
            Node::Skolem(parts) if parts.len() == 1 => self.cell(parts[0], at),
            Node::Skolem(_) => Err(self.key_is_no_number(id)),
            Node::Rank(parts) => self.rank(id, parts, at),
            Node::IntersectionArea(manifold, polygons) => self.overlap_area(*manifold, *polygons, at),
            Node::Unlowered(op, _) => Err(self.unlowered(id, model.exprs.name(*op))),
            Node::MakeArray(regions) if self.lies_within(id, at.axes) => self.regions(id, regions, at),
            _ => {
                let own = self.shape(id);
                let cell = self.align(id, &own, at)?;
                self.own_cell(id, at.cell_of(&own, &cell))
            }
        }
    }

    /// Any name may be an operator that a template is to lower, so a slip of the pen comes as far as this.
    fn unlowered(&mut self, id: ExprId, name: &str) -> Refused {
        let text = format!("no rewrite rule lowered the operator `{name}`");
        let finding = self.finding(Severity::Invalid, Some(id), "unlowered_operator", text);
        let advice = advice_for_operator(name);
        self.record(
            finding.advise(advice.as_deref().unwrap_or("import an expression template whose `match` covers it")),
        )
    }

    /// A cell of an array that has axes of its own, to which `at` refers.
    fn own_cell(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let model = self.model;
        match &model.exprs[id] {
            Node::Var(variable) => self.read_variable(id, *variable, at),
            Node::Const(literal) => {
                let value = self.literal_array(literal, at.ty)?;
                Ok(self.tape.read(value, at.cell))
            }
            Node::Coordinate(_, Some(_)) if self.site.moment != Moment::Now => {
                let subscript = self.tape.offset(at.cell[0], 1);
                Ok(self.tape.convert(at.ty, subscript))
            }
            Node::Coordinate(name, _) => {
                let text = format!("the coordinate `{}` has no values here", model.exprs.name(*name));
                let finding = self.finding(Severity::Unsupported, Some(id), "unbound_coordinate", text);
                Err(self.record(finding.advise("define it as a variable over an index set")))
            }
            Node::Faq(faq) => self.faq(id, faq, at),
            Node::MakeArray(regions) => self.regions(id, regions, at),
            Node::Reshape(array, _) => self.reshape(id, *array, at),
            Node::Transpose(array, order) => self.transpose(id, *array, order.as_deref(), at),
            Node::Concat(arrays, axis) => self.concat(id, arrays, *axis, at),
            Node::IntersectPolygon(..) => self.ring_vertex(id, at),
            _ => self.cell(id, at),
        }
    }

    /// The index with this name.
    pub fn binding(&mut self, symbol: Symbol, scope: &[Binding], culprit: Option<ExprId>) -> Lowered<Binding> {
        lookup(scope, symbol).ok_or_else(|| {
            let text = format!("no `faq` binds the index `{}`", self.model.exprs.name(symbol));
            self.invalid(culprit, "unbound_index_symbol", text)
        })
    }

    /// The precision in which some operands are computed when their result is a flag, a subscript or a key.
    pub fn own_precision<'a>(&self, ids: &[ExprId], at: At<'a>) -> At<'a> {
        match ids.iter().find_map(|&id| self.traits[id].witness) {
            Some(variable) => At { ty: self.precision(variable), owner: Some(variable), ..at },
            None if self.is_index_arithmetic(ids) => At { ty: Type::F64, owner: None, ..at },
            None => at,
        }
    }

    /// Whole literals are integers only beside a loop index. Alone, they round as any other number does.
    fn is_index_arithmetic(&self, ids: &[ExprId]) -> bool {
        ids.iter().all(|&id| self.traits[id].integral) && ids.iter().any(|&id| !self.traits[id].free.is_empty())
    }

    /// A cell in the precision of its own variables, or else in binary64.
    pub fn exact(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        self.cell(id, self.own_precision(&[id], At { ty: Type::F64, owner: None, ..at }))
    }
}
