//! `index`: reading an array at subscripts.

use crate::context::{Lowered, Lowerer};
use crate::place::{At, extents};
use esmc_model::{ExprId, Node, VarId};
use esmc_tape::{Expr, Subs, Type};

impl Lowerer<'_> {
    /// A cell of `array[subscripts]`, or of its derivative in time.
    pub(super) fn index(
        &mut self,
        id: ExprId,
        array: ExprId,
        subscripts: &[ExprId],
        at: At,
        is_rate: bool,
    ) -> Lowered<Expr> {
        if let Node::Var(variable) = self.model.exprs[array]
            && !is_rate
            && self.is_being_swept(variable)
        {
            return self.earlier_cell(id, variable, subscripts, at);
        }
        let axes = self.indexed_shape(array, subscripts.len());
        let cell = self.subscripts(id, array, subscripts, at)?;
        let at = at.cell_of(&axes, &cell);
        if is_rate {
            let rate = self.rate_of(array, at)?;
            return Ok(self.zero_outside(rate, at));
        }
        let read = self.read(array, at)?;
        if !self.is_constant_array(array) {
            return Ok(read);
        }
        let inside = self.tape.in_box(&cell, &extents(&axes));
        let message = |this: &Self| {
            let name = match this.model.exprs[array] {
                Node::Var(variable) => format!("the constant array `{}`", this.name(variable)),
                _ => "a constant array".to_owned(),
            };
            format!("a subscript is outside {name} of shape {}", this.show(&axes))
        };
        Ok(self.guard(inside, message, read))
    }

    /// The cell of `array` that subscripts select. If they are too few, the result supplies the others.
    pub fn subscripts(&mut self, id: ExprId, array: ExprId, subscripts: &[ExprId], at: At) -> Lowered<Subs> {
        let axes = self.indexed_shape(array, subscripts.len());
        let Some(rest) = axes.get(subscripts.len()..) else {
            // The shape of what cannot be lowered is only a guess, so its own refusal comes first.
            let first = Subs::from_elem(self.tape.int(0), axes.len());
            self.cell(array, self.own_precision(&[array], at).cell_of(&axes, &first))?;
            let shape =
                if axes.is_empty() { "a scalar".into() } else { format!("an array of shape {}", self.show(&axes)) };
            let text = format!("{shape} is read with {} subscripts", subscripts.len());
            return Err(self.invalid(id, "array_shape_mismatch", text));
        };
        let mut cell = subscripts.iter().map(|&subscript| self.position(subscript, at)).collect::<Lowered<Subs>>()?;
        cell.extend(self.align(id, rest, at)?);
        Ok(cell)
    }

    /// The position, from 0, that a subscript names. It is rounded half away from zero, and NaN counts as 0.
    pub fn position(&mut self, subscript: ExprId, at: At) -> Lowered<Expr> {
        let number = self.exact(subscript, at)?;
        let subscript = self.tape.convert(Type::Int, number);
        Ok(self.tape.offset(subscript, -1))
    }

    /// A cell along the array's own axes, or +0 outside them.
    ///
    /// An array that can be computed once is, so that stencils of stencils cost their sum and not their product.
    pub fn read(&mut self, array: ExprId, at: At) -> Lowered<Expr> {
        if matches!(self.model.exprs[array], Node::Var(_) | Node::Const(_)) {
            return self.own_cell(array, at);
        }
        if self.traits[array].free.is_empty() {
            let stored = self.temporary(array, at)?;
            return Ok(self.load(stored, at.cell));
        }
        let cell = self.cell(array, at)?;
        Ok(self.zero_outside(cell, at))
    }

    fn zero_outside(&mut self, value: Expr, at: At) -> Expr {
        let (inside, zero) = (self.tape.in_box(at.cell, &extents(at.axes)), self.tape.literal(at.ty, 0.0));
        self.tape.select(inside, value, zero)
    }

    /// Whether a subscript out of range is a fault, and does not read 0.
    fn is_constant_array(&self, array: ExprId) -> bool {
        match self.model.exprs[array] {
            Node::Const(_) => true,
            Node::Var(variable) => self.is_constant(variable),
            _ => false,
        }
    }

    pub(super) fn read_variable(&mut self, id: ExprId, variable: VarId, at: At) -> Lowered<Expr> {
        if self.variable_key_width(variable) > 1 {
            return Err(self.key_is_no_number(id));
        }
        self.check_precision(id, variable, at)?;
        let cell = self.variable_cell(variable, at.cell)?;
        Ok(self.tape.convert(at.ty, cell))
    }

    /// A cell of a variable in its own precision, or +0 outside it.
    pub fn variable_cell(&mut self, variable: VarId, cell: &[Expr]) -> Lowered<Expr> {
        let value = self.value(variable, self.site.moment)?;
        let read = self.tape.read(value, cell);
        Ok(self.tape.convert(self.precision(variable), read))
    }

    pub fn check_precision(&mut self, id: ExprId, variable: VarId, at: At) -> Lowered<()> {
        let show = |this: &Self, variable| {
            let bits = if this.precision(variable) == Type::F32 { 32 } else { 64 };
            format!("`{}` (Float{bits})", this.name(variable))
        };
        match at.owner {
            Some(owner) if self.precision(variable) != at.ty => {
                let text = format!("{} and {} differ in precision", show(self, owner), show(self, variable));
                Err(self.invalid(id, "mixed_element_type", text))
            }
            _ => Ok(()),
        }
    }
}
