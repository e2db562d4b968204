//! A rate constant that is given in C++, as `[](double T, double P) { return 1.2e-5 * exp(-500.0 / T); }`.
//!
//! Such arithmetic is spelled in Fortran as it is in C++, and divides integers alike, so that reader serves.

use super::air::Air;
use super::tree::Node;
use crate::expr::{Expr, Op};
use crate::files::Passage;
use crate::fortran::{self, Form, Intrinsic, Term, Type, Value};
use crate::limits::MAX_DEPTH;
use esmc_source::Diagnostic;

/// Those that mean the same in both languages.
const FUNCTIONS: [&str; 11] = ["exp", "log", "log10", "sqrt", "abs", "min", "max", "sin", "cos", "tan", "tanh"];

pub fn translate(node: &Node, air: &Air) -> Result<Expr, Diagnostic> {
    formula(node.text()?, air).ok_or_else(|| {
        Diagnostic::unsupported("untranslated_code", "this function is not translated")
            .at(node.span)
            .note(format!("one that only returns arithmetic is, with `pow` and `{}`", FUNCTIONS.join("`, `")))
    })
}

fn formula(text: &str, air: &Air) -> Option<Expr> {
    let (head, body) = text.trim().strip_prefix("[]")?.split_once('{')?;
    let (parameters, _) = head.trim().strip_prefix('(')?.split_once(')')?;
    let names = parameters.split(',').filter_map(|parameter| parameter.split_whitespace().next_back());
    let scope: Vec<(&str, &Expr)> = names.zip([&air.temperature, &air.pressure]).collect();

    let returned =
        body.trim().strip_prefix("return")?.strip_suffix('}')?.trim_end().strip_suffix(';')?.replace("std::", "");
    let is_arithmetic =
        returned.chars().all(|c| c.is_ascii_alphanumeric() || c.is_whitespace() || "+-*/(),._".contains(c));
    let term = fortran::expression(&Passage::detached(&returned)).ok().filter(|_| is_arithmetic)?;
    Some(value(&term, &scope)?.expr)
}

fn value(term: &Term, scope: &[(&str, &Expr)]) -> Option<Value> {
    Some(match &term.form {
        &Form::Integer(number) => Value { expr: number.into(), of: Type::Integer },
        &Form::Real { value, .. } => Value::real(value.into()),
        Form::Name(name) => Value::real(scope.iter().find(|(known, _)| *known == name.written)?.1.clone()),
        Form::Unary(op, operand) => Value::apply(*op, vec![value(operand, scope)?]),
        Form::Chain(first, rest) => rest.iter().try_fold(value(first, scope)?, |left, (op, right)| {
            Some(Value::apply(*op, vec![left, value(right, scope)?])).filter(|joined| joined.expr.depth() <= MAX_DEPTH)
        })?,
        Form::Call(name, arguments) => {
            let arguments = arguments.iter().map(|argument| value(argument, scope)).collect::<Option<Vec<_>>>()?;
            if let ("pow", [base, exponent]) = (&*name.written, &arguments[..]) {
                return Some(Value::real(Expr::apply(Op::Pow, [base.expr.clone(), exponent.expr.clone()])));
            }
            let fits = |function: &Intrinsic| {
                FUNCTIONS.contains(&&*name.written) && function.arity().contains(&arguments.len())
            };
            Intrinsic::named(&name.word).filter(fits)?.apply(arguments)
        }
        Form::Logical(_) | Form::Member(_) | Form::List(_) | Form::All => return None,
    })
}
