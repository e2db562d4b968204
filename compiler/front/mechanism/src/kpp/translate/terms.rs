//! The values of Fortran's expressions.

use super::memory::{Place, Subscript};
use super::translator::{Translator, shallow, untranslated};
use crate::expr::Op;
use crate::fortran::{Form, Name, Term, Type, Value};
use esmc_source::{Diagnostic, Span};

impl Translator<'_> {
    /// The value of a term that is one number.
    pub(super) fn value(&mut self, term: &Term) -> Result<Value, Diagnostic> {
        let span = term.span;
        let value = self.descend(span, |this| match &term.form {
            &Form::Integer(value) => Ok(Value { expr: value.into(), of: Type::Integer }),
            &Form::Logical(value) => Ok(Value { expr: f64::from(value).into(), of: Type::Logical }),
            &Form::Real { value, is_single } => Ok(this.literal(value, is_single, span)),
            Form::Name(name) => this.element(name, &[], span),
            Form::Call(name, arguments) => only(this.reference(term, name, arguments)?, span),
            Form::Member(_) => this.hosted(term),
            Form::Unary(op, operand) => Ok(Value::apply(*op, vec![this.value(operand)?])),
            Form::Chain(first, rest) => this.chain(first, rest),
            Form::List(_) | Form::All => only(Vec::new(), span),
        });
        shallow(value?, span)
    }

    pub(super) fn values<'t>(&mut self, terms: impl IntoIterator<Item = &'t Term>) -> Result<Vec<Value>, Diagnostic> {
        terms.into_iter().map(|term| self.value(term)).collect()
    }

    /// What an assignment of a term to a place puts where. A whole array may be given a list.
    pub(super) fn spread(&mut self, place: Place, term: &Term) -> Result<Vec<(Place, Value)>, Diagnostic> {
        let values = match &term.form {
            Form::List(items) => self.values(items)?,
            Form::Call(name, arguments) => self.descend(term.span, |this| this.reference(term, name, arguments))?,
            _ => vec![self.value(term)?],
        };
        let is_whole_array = place.subscripts.is_empty() && self.slots[place.slot.0].is_array != Some(false);
        if values.len() == 1 || !is_whole_array {
            return Ok(vec![(place, shallow(only(values, term.span)?, term.span)?)]);
        }
        let element = |number| Place { slot: place.slot, subscripts: vec![Subscript::Number(number)] };
        Ok((1..).map(element).zip(values).collect())
    }

    fn literal(&mut self, value: f64, is_single: bool, span: Span) -> Value {
        if is_single && value != 0.0 && value as f32 == 0.0 && self.underflows.insert(span) {
            let message = "this number keeps its value here, where Fortran would read it in single precision, as 0";
            let advice = "with the exponent `d`, KPP's results will agree";
            self.mechanism
                .warnings
                .push(Diagnostic::warning("single_precision_literal", message).at(span).advise(advice));
        }
        Value::real(value.into())
    }

    /// Operands of one variadic operator in a row become those of one node.
    fn chain(&mut self, first: &Term, rest: &[(Op, Term)]) -> Result<Value, Diagnostic> {
        let mut left = self.value(first)?;
        for run in rest.chunk_by(|(op, _), (next, _)| op == next && op.is_variadic()) {
            let (op, last) = &run[run.len() - 1];
            let mut operands = vec![left];
            operands.extend(self.values(run.iter().map(|(_, term)| term))?);
            left = shallow(Value::apply(*op, operands), last.span)?;
        }
        Ok(left)
    }

    /// A scalar, or an element of an array.
    pub(super) fn element(&mut self, name: &Name, subscripts: &[Term], span: Span) -> Result<Value, Diagnostic> {
        let place = self.place(name, subscripts)?;
        self.read(place, subscripts, span)
    }

    pub(super) fn place(&mut self, name: &Name, subscripts: &[Term]) -> Result<Place, Diagnostic> {
        let slot = self.slot(name)?;
        if subscripts.iter().all(|subscript| matches!(subscript.form, Form::All)) {
            return Ok(Place::whole(slot));
        }
        Ok(Place { slot, subscripts: subscripts.iter().map(|term| self.subscript(term)).collect::<Result<_, _>>()? })
    }

    fn subscript(&mut self, term: &Term) -> Result<Subscript, Diagnostic> {
        if let Form::Name(name) = &term.form
            && !self.is_known(name)?
        {
            return Ok(match species_named_by(name) {
                Some(species) => Subscript::Species(self.species.find(species, name.span, self.mechanism)?),
                None => Subscript::Unknown(name.word.clone()),
            });
        }
        let value = self.value(term)?;
        let number = value.expr.number().filter(|_| value.of == Type::Integer);
        number
            .map(|number| Subscript::Number(number as i64))
            .ok_or_else(|| untranslated("a subscript must be a known integer", term.span))
    }
}

/// The `X` of `ind_X` or `indf_X`.
pub fn species_named_by(name: &Name) -> Option<&str> {
    let prefix = ["ind_", "indf_"].into_iter().find(|prefix| name.word.starts_with(prefix))?;
    Some(&name.written[prefix.len()..])
}

fn only(mut values: Vec<Value>, span: Span) -> Result<Value, Diagnostic> {
    values
        .pop()
        .filter(|_| values.is_empty())
        .ok_or_else(|| untranslated("this is an array, and one number is needed", span))
}
