//! Fortran's expressions, as they are written.

use super::tokens::{self, Class, Token, span_of, word_at};
use crate::expr::Op;
use crate::files::Passage;
use crate::limits::{self, MAX_NESTING};
use esmc_source::{Diagnostic, Span};

pub struct Term {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Integer(f64),
    /// A literal, and whether Fortran would read it in single precision.
    Real {
        value: f64,
        is_single: bool,
    },
    Logical(bool),
    Name(Name),
    /// A call, or an element of an array.
    Call(Name, Vec<Term>),
    /// The parts of `a%b(1)%c`.
    Member(Vec<Term>),
    Unary(Op, Box<Term>),
    /// Operators of one precedence, which apply from the left. A sum may have thousands of terms.
    Chain(Box<Term>, Vec<(Op, Term)>),
    /// `(/ a, b /)`.
    List(Vec<Term>),
    /// `:` as a subscript.
    All,
}

#[derive(Clone)]
pub struct Name {
    /// In lower case.
    pub word: String,
    pub written: String,
    pub span: Span,
}

impl Name {
    pub(super) fn of(token: &Token) -> Name {
        Name { word: token.word.clone(), written: token.written.clone(), span: token.span }
    }
}

impl Term {
    /// Every name in it, in reading order.
    pub fn names(&self) -> Vec<&Name> {
        fn within(terms: &[Term]) -> Vec<&Name> {
            terms.iter().flat_map(Term::names).collect()
        }
        match &self.form {
            Form::Name(name) => vec![name],
            Form::Call(name, arguments) => [vec![name], within(arguments)].concat(),
            Form::Member(terms) | Form::List(terms) => within(terms),
            Form::Unary(_, operand) => operand.names(),
            Form::Chain(first, rest) => {
                first.names().into_iter().chain(rest.iter().flat_map(|(_, term)| term.names())).collect()
            }
            Form::Integer(_) | Form::Real { .. } | Form::Logical(_) | Form::All => Vec::new(),
        }
    }
}

/// The binary operators but for `**`, the loosest first.
const LEVELS: [&[(&str, Op)]; 5] = [
    &[(".or.", Op::Or)],
    &[(".and.", Op::And)],
    &[("<", Op::Lt), ("<=", Op::Le), (">", Op::Gt), (">=", Op::Ge), ("==", Op::Eq), ("/=", Op::Ne)],
    &[("+", Op::Add), ("-", Op::Sub)],
    &[("*", Op::Mul), ("/", Op::Div)],
];
const COMPARISONS: usize = 2;

/// Reads a passage that is one expression, on any number of lines.
pub fn expression(passage: &Passage) -> Result<Term, Diagnostic> {
    let tokens: Vec<Token> = tokens::lines(passage).into_iter().flatten().collect();
    parse(&tokens, passage.whole())
}

/// Reads tokens that are one expression. `place` is what a message points at if there are none.
pub(super) fn parse(tokens: &[Token], place: Span) -> Result<Term, Diagnostic> {
    let mut parser = Parser { tokens, at: 0, depth: 0, place };
    let term = parser.binary(0)?;
    if parser.at < tokens.len() { Err(parser.expected("an operator")) } else { Ok(term) }
}

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    depth: usize,
    place: Span,
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> &str {
        word_at(self.tokens, self.at + ahead)
    }

    fn take(&mut self, word: &str) -> bool {
        let is_there = self.peek(0) == word;
        self.at += usize::from(is_there);
        is_there
    }

    fn need(&mut self, word: &str) -> Result<(), Diagnostic> {
        if self.take(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let (found, span) = match self.tokens.get(self.at) {
            Some(token) => (format!("not `{}`", token.written), token.span),
            None => ("and the expression ends".to_owned(), self.tokens.last().map_or(self.place, |last| last.span)),
        };
        Diagnostic::invalid("mechanism_syntax", format!("Fortran needs {what} here, {found}")).at(span)
    }

    /// The term that has the tokens from `start` up to here.
    fn term(&self, start: usize, form: Form) -> Term {
        Term { form, span: span_of(&self.tokens[start..self.at]) }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        if self.depth == MAX_NESTING {
            return Err(limits::exceeded(MAX_NESTING, "levels of brackets", self.tokens[self.at - 1].span));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn binary(&mut self, level: usize) -> Result<Term, Diagnostic> {
        let start = self.at;
        let Some(operators) = LEVELS.get(level) else { return self.signed() };
        if level == COMPARISONS && self.take(".not.") {
            let operand = self.nested(|parser| parser.binary(level))?;
            return Ok(self.term(start, Form::Unary(Op::Not, operand.into())));
        }
        let first = self.binary(level + 1)?;
        let mut rest = Vec::new();
        // The `/` of `/)` closes a list.
        while let Some(&(_, op)) = operators.iter().find(|(word, _)| *word == self.peek(0) && self.peek(1) != ")") {
            self.at += 1;
            rest.push((op, self.binary(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { self.term(start, Form::Chain(first.into(), rest)) })
    }

    /// A power with its sign. Compilers allow one after an operator too, and `a**-b*c` is `a**(-b) * c`.
    fn signed(&mut self) -> Result<Term, Diagnostic> {
        let start = self.at;
        if self.take("+") {
            return self.nested(Self::signed);
        }
        if self.take("-") {
            let operand = self.nested(Self::signed)?;
            return Ok(self.term(start, Form::Unary(Op::Neg, operand.into())));
        }
        let base = self.primary()?;
        if !self.take("**") {
            return Ok(base);
        }
        let exponent = self.nested(Self::signed)?;
        Ok(self.term(start, Form::Chain(base.into(), vec![(Op::Pow, exponent)])))
    }

    fn primary(&mut self) -> Result<Term, Diagnostic> {
        let start = self.at;
        let form = match self.tokens.get(start) {
            Some(token) if token.class == Class::Name => return self.designator(),
            Some(token) if token.class == Class::Number => {
                self.at += 1;
                number(token)?
            }
            _ if self.take(".true.") => Form::Logical(true),
            _ if self.take(".false.") => Form::Logical(false),
            _ if self.take("[") => Form::List(self.items(&["]"])?),
            _ if !self.take("(") => return Err(self.expected("a number, a name or `(`")),
            _ if self.take("/") => Form::List(self.items(&["/", ")"])?),
            _ => {
                let inner = self.nested(|parser| parser.binary(0))?;
                self.need(")")?;
                inner.form
            }
        };
        Ok(self.term(start, form))
    }

    /// A name, with its arguments or subscripts and its members.
    fn designator(&mut self) -> Result<Term, Diagnostic> {
        let start = self.at;
        let mut parts = Vec::new();
        while parts.is_empty() || self.take("%") {
            let part = self.at;
            let token = self.tokens.get(part).filter(|token| token.class == Class::Name);
            let name = Name::of(token.ok_or_else(|| self.expected("a name"))?);
            self.at += 1;
            let form = if self.take("(") { Form::Call(name, self.items(&[")"])?) } else { Form::Name(name) };
            parts.push(self.term(part, form));
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { self.term(start, Form::Member(parts)) })
    }

    /// Terms between commas, and the marks that close them.
    fn items(&mut self, closing: &[&str]) -> Result<Vec<Term>, Diagnostic> {
        let mut items = Vec::new();
        while if items.is_empty() { self.peek(0) != closing[0] } else { self.take(",") } {
            let start = self.at;
            items.push(if self.take(":") {
                self.term(start, Form::All)
            } else {
                self.nested(|parser| parser.binary(0))?
            });
        }
        closing.iter().try_for_each(|mark| self.need(mark))?;
        Ok(items)
    }
}

fn number(token: &Token) -> Result<Form, Diagnostic> {
    let digits = token.word.split('_').next().unwrap_or_default();
    let Some(value) = digits.replace('d', "e").parse().ok().filter(|value: &f64| value.is_finite()) else {
        return Err(Diagnostic::invalid("mechanism_syntax", "this number is too large").at(token.span));
    };
    Ok(match digits.contains(['.', 'e', 'd']) {
        true => Form::Real { value, is_single: !token.word.contains(['d', '_']) },
        false => Form::Integer(value),
    })
}
