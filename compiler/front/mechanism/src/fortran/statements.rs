//! The statements that are carried out: assignments, calls and `IF`.

use super::terms::{self, Form, Name, Term};
use super::tokens::{Class, Line, Token, after_brackets, bracketed, span_of, split, word_at};
use crate::limits::{self, MAX_NESTING};
use esmc_source::{Diagnostic, Span};

pub struct Statement {
    pub action: Action,
    pub span: Span,
}

pub enum Action {
    Assign {
        target: Name,
        subscripts: Vec<Term>,
        value: Term,
    },
    Call(Name, Vec<Term>),
    If {
        condition: Term,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Return,
    /// What to say if it is reached.
    Refused(Diagnostic),
}

/// Whether a statement is an assignment. No word of Fortran is reserved, so this is asked first.
pub(super) fn is_assignment(tokens: &[Token]) -> bool {
    tokens[0].class == Class::Name && matches!(word_at(after_brackets(&tokens[1..]), 0), "=" | "%")
}

pub(super) fn refusal(what: &str, span: Span) -> Diagnostic {
    Diagnostic::unsupported("untranslated_code", format!("{what} is not translated"))
        .at(span)
        .note("assignments, calls and `IF` blocks are")
}

/// Reads lines that hold no declarations.
pub(super) fn read(lines: &[Line]) -> Vec<Statement> {
    let mut reader = Reader { lines };
    let mut statements = reader.block(0);
    if let Some(stray) = reader.lines.first() {
        statements.push(statement(Err(malformed("this belongs to no `IF`", span_of(stray))), stray));
    }
    statements
}

fn malformed(message: &str, span: Span) -> Diagnostic {
    Diagnostic::invalid("mechanism_syntax", message).at(span)
}

fn statement(action: Result<Action, Diagnostic>, tokens: &[Token]) -> Statement {
    Statement { action: action.unwrap_or_else(Action::Refused), span: span_of(tokens) }
}

/// A line that ends a branch.
enum Boundary<'a> {
    /// With the tokens after `IF`.
    ElseIf(&'a [Token]),
    Else,
    End,
}

fn boundary(tokens: &[Token]) -> Option<Boundary<'_>> {
    match (word_at(tokens, 0), word_at(tokens, 1)) {
        _ if is_assignment(tokens) => None,
        ("else", "if") => Some(Boundary::ElseIf(&tokens[2..])),
        ("elseif", _) => Some(Boundary::ElseIf(&tokens[1..])),
        ("else", "") => Some(Boundary::Else),
        ("end", "if") | ("endif", _) => Some(Boundary::End),
        _ => None,
    }
}

struct Reader<'a> {
    lines: &'a [Line],
}

impl<'a> Reader<'a> {
    /// The statements up to the next boundary.
    fn block(&mut self, depth: usize) -> Vec<Statement> {
        let mut statements = Vec::new();
        while let Some((line, rest)) = self.lines.split_first().filter(|(line, _)| boundary(line).is_none()) {
            self.lines = rest;
            let opens_block = line[0].word == "if" && word_at(line, line.len() - 1) == "then";
            match opens_block {
                true => statements.push(statement(self.conditional(&line[1..], span_of(line), depth), line)),
                false => statements.extend(one_line(line)),
            }
        }
        statements
    }

    /// An `IF` block up to its end, from the tokens after `IF`.
    fn conditional(&mut self, header: &[Token], span: Span, depth: usize) -> Result<Action, Diagnostic> {
        if depth == MAX_NESTING {
            self.lines = &[];
            return Err(limits::exceeded(MAX_NESTING, "levels of `IF` and `ELSE IF`", span));
        }
        let then = self.block(depth + 1);
        let unclosed = || malformed("this `IF` has no `END IF`", span);
        let otherwise = match self.next_boundary().ok_or_else(unclosed)? {
            Boundary::End => Vec::new(),
            Boundary::ElseIf(header) => vec![statement(self.conditional(header, span, depth + 1), header)],
            Boundary::Else => {
                let otherwise = self.block(depth + 1);
                self.next_boundary().filter(|end| matches!(end, Boundary::End)).ok_or_else(unclosed)?;
                otherwise
            }
        };
        let [condition, _] = bracketed(header).ok_or_else(|| malformed("`IF` needs a condition in brackets", span))?;
        Ok(Action::If { condition: terms::parse(condition, span)?, then, otherwise })
    }

    fn next_boundary(&mut self) -> Option<Boundary<'a>> {
        boundary(self.lines.split_off_first()?)
    }
}

/// A statement of one line, unless it has no bearing on any value.
fn one_line(tokens: &[Token]) -> Option<Statement> {
    let Some([condition, rest]) = bracketed(&tokens[1..]).filter(|_| tokens[0].word == "if" && !is_assignment(tokens))
    else {
        return unconditional(tokens);
    };
    let span = span_of(tokens);
    if rest.is_empty() {
        return Some(statement(Err(malformed("this `IF` needs a statement or `THEN`", span)), tokens));
    }
    let then = vec![unconditional(rest)?];
    let action = terms::parse(condition, span).map(|condition| Action::If { condition, then, otherwise: Vec::new() });
    Some(statement(action, tokens))
}

fn unconditional(tokens: &[Token]) -> Option<Statement> {
    let span = span_of(tokens);
    let action = match &*tokens[0].word {
        _ if is_assignment(tokens) => assignment(tokens),
        "call" => reference(&tokens[1..], span).map(|(name, arguments)| Action::Call(name, arguments)),
        "return" => Ok(Action::Return),
        "continue" | "print" | "write" => return None,
        "#" => Err(refusal("a directive to the preprocessor", span)),
        _ => Err(refusal(&format!("the statement `{}`", tokens[0].written), span)),
    };
    Some(statement(action, tokens))
}

fn assignment(tokens: &[Token]) -> Result<Action, Diagnostic> {
    let span = span_of(tokens);
    let [left, right] = split(tokens, "=")[..] else { return Err(malformed("an assignment has one `=`", span)) };
    let (target, subscripts) = reference(left, span)?;
    Ok(Action::Assign { target, subscripts, value: terms::parse(right, span)? })
}

/// A name, with its arguments or subscripts if it has any.
fn reference(tokens: &[Token], span: Span) -> Result<(Name, Vec<Term>), Diagnostic> {
    match terms::parse(tokens, span)?.form {
        Form::Name(name) => Ok((name, Vec::new())),
        Form::Call(name, arguments) => Ok((name, arguments)),
        _ => Err(refusal("a change to a structure", span)),
    }
}
