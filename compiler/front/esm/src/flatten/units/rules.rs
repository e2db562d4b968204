//! The unit of an expression, by the format's rule for each operator.
//!
//! `None` is a unit that cannot be determined. A bare number has none: it takes that of what it is added to, and a
//! product with one has none either, since the number may be a conversion.

use super::clock::Clock;
use super::declarations::DeclaredUnits;
use super::explain::{self, INCONSISTENCY, Quantity};
use crate::findings::deep;
use crate::flatten::draft::{Expr, Marker, Store};
use esmc_model::units::{Exponent, Unit, exponent_near};
use esmc_model::{ExprId, Faq, Function, Node, Op, Reduce, Table, TableId, VarId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;

/// The units of the nodes that have been asked for, and the faults that were met inside them.
pub struct Inference<'a> {
    pub store: &'a Store,
    pub variables: &'a Table<VarId, Option<Unit>>,
    pub declared: &'a DeclaredUnits,
    /// The unit of the independent variable where it is read.
    time: Option<Unit>,
    /// The unit of time in a derivative.
    per: Option<Unit>,
    pub literals: Literals,
    units: FxHashMap<ExprId, Option<Unit>>,
    values: FxHashMap<ExprId, Option<f64>>,
    pub faults: Vec<Diagnostic>,
    /// The circular functions that have been met.
    pub circular: Vec<ExprId>,
}

/// The unit of a bare number.
#[derive(Clone, Copy, PartialEq)]
pub enum Literals {
    Undetermined,
    /// Any but 0 is dimensionless, as a later version of the format will have it.
    Pure,
}

/// Whether an angle counts as a pure number beside one.
#[derive(Clone, Copy, PartialEq)]
pub enum Angles {
    MeetNumbers,
    StayApart,
}

impl Angles {
    pub fn agree(self, a: &Unit, b: &Unit) -> bool {
        a.agrees_with(b) || (self == Angles::MeetNumbers && a.beside(b).agrees_with(&b.beside(a)))
    }
}

impl<'a> Inference<'a> {
    /// With no unit for time, so that whatever reads it has none.
    pub fn timeless(store: &'a Store, declared: &'a DeclaredUnits) -> Self {
        Inference {
            store,
            variables: &declared.expected,
            declared,
            time: None,
            per: None,
            literals: Literals::Undetermined,
            units: FxHashMap::default(),
            values: FxHashMap::default(),
            faults: Vec::new(),
            circular: Vec::new(),
        }
    }

    /// With time in the unit of a clock.
    pub fn checking(store: &'a Store, declared: &'a DeclaredUnits, clock: &Clock, literals: Literals) -> Self {
        Inference {
            time: clock.reading(),
            per: clock.unit().cloned(),
            literals,
            ..Inference::timeless(store, declared)
        }
    }

    /// As the format converts angles: after couplings, and with time in seconds.
    pub fn converting(store: &'a Store, declared: &'a DeclaredUnits) -> Self {
        let time = Some(Unit::second());
        Inference { variables: &declared.delivered, per: time.clone(), time, ..Inference::timeless(store, declared) }
    }

    pub fn with_pure_time(self) -> Self {
        Inference { time: Some(Unit::one()), ..self }
    }

    pub fn counts_other_than_seconds(&self) -> bool {
        self.time.as_ref().is_some_and(|time| !time.agrees_with(&Unit::second()))
    }

    pub fn unit(&mut self, id: ExprId) -> Option<Unit> {
        if let Some(unit) = self.units.get(&id) {
            return unit.clone();
        }
        let unit = deep(|| self.derive(id));
        self.units.insert(id, unit.clone());
        unit
    }

    pub fn quantity(&mut self, id: ExprId) -> Option<Quantity> {
        Some(Quantity { unit: self.unit(id)?, expr: id })
    }

    fn derive(&mut self, id: ExprId) -> Option<Unit> {
        let expr = self.store.graph.expr(id);
        // An operand that has no part in the unit, such as a subscript or a filter, must still be sound within.
        expr.for_each_operand(|operand| drop(self.unit(operand)));
        match *expr {
            Expr::Plain(ref node) => self.derive_node(id, node),
            Expr::Marked(Marker::Units(_), _) => self.declared.constants.get(&id).cloned(),
            Expr::Marked(Marker::Like(pattern), body) => self.defined(id, body, pattern),
            Expr::Marked(Marker::Argument | Marker::Start, inner) => self.unit(inner),
        }
    }

    fn derive_node(&mut self, id: ExprId, node: &Node) -> Option<Unit> {
        let has_pure_literals = self.literals == Literals::Pure;
        match node {
            Node::Number(number) => (has_pure_literals && number.0 != 0.0).then(Unit::one),
            Node::Const(_) => has_pure_literals.then(Unit::one),
            Node::Time => self.time.clone(),
            Node::Var(variable) => self.variables[*variable].clone(),
            Node::Derivative(inner) => self.unit(*inner)?.over(self.per.as_ref()?),
            Node::Pre(array) | Node::Index(array, _) | Node::Reshape(array, _) | Node::Transpose(array, _) => {
                self.unit(*array)
            }
            Node::Apply(op, operands) => self.apply(id, *op, operands),
            Node::Concat(operands, _) => self.shared(id, "concat", operands, Angles::StayApart),
            Node::MakeArray(regions) => {
                let values: Vec<ExprId> = regions.iter().map(|region| region.value).collect();
                self.shared(id, "makearray", &values, Angles::StayApart)
            }
            Node::Faq(faq) => self.reduction(faq),
            Node::Call(function, operands) => self.call(id, *function, operands),
            Node::Lookup(table, inputs, _) => self.lookup(id, *table, inputs),
            _ => None,
        }
    }

    fn apply(&mut self, id: ExprId, op: Op, operands: &[ExprId]) -> Option<Unit> {
        use Op::*;
        match op {
            Neg | Abs => self.unit(operands[0]),
            Add | Sub | Min | Max => self.shared(id, op.name(), operands, Angles::MeetNumbers),
            IfElse => self.shared(id, op.name(), &operands[1..], Angles::MeetNumbers),
            Mul => operands.iter().try_fold(Unit::one(), |product, &operand| product.times(&self.unit(operand)?)),
            Div => self.unit(operands[0])?.over(&self.unit(operands[1])?),
            Pow => self.power(id, operands[0], operands[1]),
            Sqrt => self.unit(operands[0])?.power(Exponent::new(1, 2)),
            Floor | Ceil => None,
            Sign | And | Or | Not => Some(Unit::one()),
            Lt | Le | Gt | Ge | Eq | Ne => {
                self.shared(id, op.name(), operands, Angles::MeetNumbers);
                Some(Unit::one())
            }
            Atan2 => {
                self.shared(id, op.name(), operands, Angles::StayApart);
                Some(Unit::radian())
            }
            Sin | Cos | Tan => {
                self.circular.push(id);
                if self.unit(operands[0]).is_some_and(|unit| unit.factor_to(&Unit::radian()).is_none()) {
                    self.require_pure(id, op, operands[0], Angles::StayApart);
                }
                Some(Unit::one())
            }
            Asin | Acos | Atan => {
                self.require_pure(id, op, operands[0], Angles::MeetNumbers);
                Some(Unit::radian())
            }
            Exp | Log | Log10 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => {
                self.require_pure(id, op, operands[0], Angles::MeetNumbers);
                Some(Unit::one())
            }
        }
    }

    /// The unit of those operands that have one. If they disagree it is not known, so that one slip is one error.
    fn shared(&mut self, id: ExprId, name: &str, operands: &[ExprId], angles: Angles) -> Option<Unit> {
        let mut shared: Option<Quantity> = None;
        for &operand in operands {
            let Some(next) = self.quantity(operand) else { continue };
            match &shared {
                Some(first) if !angles.agree(&first.unit, &next.unit) => {
                    let message = format!("`{name}` is given `{}` and `{}`", first.unit, next.unit);
                    let fault = self.fault(id, message, &[first, &next]);
                    self.faults.push(explain::mend(fault, &next.unit, &first.unit));
                    return None;
                }
                // Where an angle meets a pure number, the angle cancels.
                Some(first) if first.unit.is_dimensionless() || !next.unit.is_dimensionless() => {}
                _ => shared = Some(next),
            }
        }
        shared.map(|shared| shared.unit)
    }

    fn require_pure(&mut self, id: ExprId, op: Op, operand: ExprId, angles: Angles) {
        let Some(given) = self.quantity(operand).filter(|given| !angles.agree(&given.unit, &Unit::one())) else {
            return;
        };
        let wanted = if angles == Angles::StayApart { "an angle or a pure number" } else { "a pure number" };
        let fault = self.fault(id, format!("`{}` takes {wanted}, and is given `{}`", op.name(), given.unit), &[&given]);
        self.faults.push(explain::make_pure(fault, &given.unit));
    }

    fn power(&mut self, id: ExprId, base: ExprId, exponent: ExprId) -> Option<Unit> {
        if let Some(given) = self.quantity(exponent).filter(|given| !given.unit.is_dimensionless()) {
            let fault =
                self.fault(id, format!("an exponent has no dimension, and this is in `{}`", given.unit), &[&given]);
            self.faults.push(explain::make_pure(fault, &given.unit));
            return None;
        }
        self.unit(base)?.power(exponent_near(self.value(exponent)?)?)
    }

    /// The value of arithmetic on pure numbers.
    pub fn value(&mut self, id: ExprId) -> Option<f64> {
        if let Some(&value) = self.values.get(&id) {
            return value;
        }
        let value = deep(|| self.fold(id));
        self.values.insert(id, value);
        value
    }

    fn fold(&mut self, id: ExprId) -> Option<f64> {
        let node = match self.store.graph.expr(id) {
            Expr::Plain(node) => node,
            Expr::Marked(Marker::Units(_), _) if !self.declared.constants.get(&id)?.agrees_with(&Unit::one()) => {
                return None;
            }
            Expr::Marked(_, inner) => return self.value(*inner),
        };
        match node {
            Node::Number(number) => Some(number.0),
            Node::Apply(Op::Neg, operands) => Some(-self.value(operands[0])?),
            Node::Apply(Op::Sub, operands) => Some(self.value(operands[0])? - self.value(operands[1])?),
            Node::Apply(Op::Div, operands) => Some(self.value(operands[0])? / self.value(operands[1])?),
            Node::Apply(Op::Add, operands) => operands.iter().map(|&operand| self.value(operand)).sum(),
            Node::Apply(Op::Mul, operands) => operands.iter().map(|&operand| self.value(operand)).product(),
            _ => None,
        }
    }

    fn reduction(&mut self, faq: &Faq) -> Option<Unit> {
        match faq.reduce {
            _ if faq.distinct || faq.key.is_some() => None,
            Reduce::Sum | Reduce::Max | Reduce::Min => self.unit(faq.body),
            // The power of any other unit would be the number of terms.
            Reduce::Product => self.unit(faq.body).filter(|unit| unit.agrees_with(&Unit::one())),
            Reduce::Any => Some(Unit::one()),
            Reduce::ArgMin(_) | Reduce::ArgMax(_) => None,
        }
    }

    /// A search compares a number with an axis, an interpolation gives a table's unit, and a date is made of seconds.
    fn call(&mut self, id: ExprId, function: Function, operands: &[ExprId]) -> Option<Unit> {
        let compared: &[[usize; 2]] = match function {
            Function::SearchSorted => &[[1, 0]],
            Function::Linear => &[[1, 2]],
            Function::Bilinear => &[[1, 3], [2, 4]],
            _ => {
                self.require(id, function.name(), operands[0], &Unit::second());
                return None;
            }
        };
        for pair in compared {
            self.shared(id, function.name(), &pair.map(|position| operands[position]), Angles::MeetNumbers);
        }
        self.unit(operands[0]).filter(|_| function != Function::SearchSorted)
    }

    /// The units of a table's axes are free text, so only one that can be read is held against its input.
    fn lookup(&mut self, id: ExprId, table: TableId, inputs: &[ExprId]) -> Option<Unit> {
        let table = &self.store.tables[table];
        for (units, &input) in table.axis_units.iter().zip(inputs) {
            if let Some(wanted) = units.as_ref().and_then(|units| Unit::parse(units).ok()) {
                self.require(id, &table.name, input, &wanted);
            }
        }
        None
    }

    fn require(&mut self, id: ExprId, name: &str, operand: ExprId, wanted: &Unit) {
        if let Some(given) = self.quantity(operand).filter(|given| !Angles::MeetNumbers.agree(&given.unit, wanted)) {
            let fault = self.fault(id, format!("`{name}` takes `{wanted}`, and is given `{}`", given.unit), &[&given]);
            self.faults.push(explain::mend(fault, &given.unit, wanted));
        }
    }

    /// A call has the unit that its definition declares, which the body must have too.
    fn defined(&mut self, id: ExprId, body: ExprId, pattern: ExprId) -> Option<Unit> {
        let Some(declared) = self.unit(pattern) else { return self.unit(body) };
        if let Some(found) = self.unit(body).filter(|found| !Angles::MeetNumbers.agree(found, &declared)) {
            let message = format!("this definition must give `{declared}`, and its body gives `{found}`");
            let fault = Diagnostic::invalid("definition_unit_mismatch", message).at(self.store.graph.span(id));
            self.faults.push(explain::mend(fault, &found, &declared));
        }
        Some(declared)
    }

    fn fault(&self, id: ExprId, message: String, operands: &[&Quantity]) -> Diagnostic {
        explain::mismatch(self.store, INCONSISTENCY, message, self.store.graph.span(id), operands)
    }
}
