//! Parsing expressions.

use super::lexer::{Parsed, TokenKind};
use super::parse::{Handle, Parser, Table};
use super::spelling::{INFIX, Infix, Operator, PREFIX, TYPES};
use super::version1;
use crate::{BinaryOp, Cause, Expr, Fold, FoldOp, MAX_LEVELS, Node, Range, Size, Type, UnaryOp, Value, deep};

/// The level that a word such as `i2` names.
fn level_of(word: &str) -> Option<usize> {
    word.strip_prefix('i')?.parse().ok().filter(|&level| level < MAX_LEVELS)
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        self.binding(0)
    }

    fn make(&mut self, start: usize, node: Node) -> Parsed<Expr> {
        self.checked(start, self.tape.check_node(&node))?;
        Ok(if self.version == 1 { version1::make(&mut self.tape, node) } else { self.tape.make(node) })
    }

    /// An expression whose operators bind at least so tightly.
    fn binding(&mut self, least: u8) -> Parsed<Expr> {
        let mut left = deep(|| self.operand())?;
        while let Some(&Operator { op, binding, .. }) =
            INFIX.iter().find(|op| op.sign == self.lexer.text && op.binding >= least)
        {
            let start = self.lexer.start;
            self.lexer.take();
            let right = self.binding(binding + 1)?;
            left = match op {
                Infix::Binary(op) => self.make(start, Node::Binary(op, left, right))?,
                Infix::Compare(op) => self.make(start, Node::Compare(op, left, right))?,
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start;
        let text = self.lexer.text;
        match (self.lexer.kind, text) {
            // The least integer is written as a minus and these digits.
            (TokenKind::Integer, "9223372036854775808") => {
                self.lexer.take();
                Ok(self.tape.int(i64::MIN))
            }
            (TokenKind::Integer, _) => self.lexer.integer().map(|x| self.tape.int(x)),
            (TokenKind::Float, _) | (_, "inf" | "nan") => self.lexer.float().map(|x| self.tape.float(x)),
            (_, "true" | "false") => Ok(self.tape.bool(self.lexer.take() == "true")),
            (_, "-" | "!") => {
                let op = if self.lexer.take() == "-" { UnaryOp::Neg } else { UnaryOp::Not };
                let operand = self.binding(PREFIX)?;
                self.make(start, Node::Unary(op, operand))
            }
            (_, "(") => {
                self.lexer.take();
                let inner = self.expr()?;
                self.lexer.expect(")").map(|()| inner)
            }
            (TokenKind::Word, _) if text.starts_with('%') => self.row(Table::Expression).map(Expr::new),
            (TokenKind::Word, _) => self.named(),
            _ => Err(self.lexer.expected("an expression")),
        }
    }

    /// An operand that opens with a word.
    fn named(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start;
        let word = self.lexer.take();
        let node = match word {
            _ if let Some(level) = level_of(word) => return self.index(start, level),
            "fold" => Node::Fold(Box::new(self.loops(false)?.0)),
            "prior" => Node::Prior(self.ty()?, self.bracketed(Self::expr)?.into()),
            "size" => {
                self.lexer.expect("(")?;
                let size = Size::new(self.row(Table::Size)?);
                self.lexer.expect(")").map(|()| Node::Size(size))?
            }
            "guard" => return self.guard(start),
            _ if self.lexer.text == "(" => {
                let operands = self.list(["(", ")"], Self::expr)?;
                let refusal = || format!("there is no function `{word}` of {} operands", operands.len());
                self.checked(start, call(word, &operands).ok_or_else(refusal))?
            }
            _ => {
                let value = Value::new(self.look_up(Table::Value, Handle { start, name: word.to_owned(), nth: 1 })?);
                let subs = if self.lexer.text == "[" { self.bracketed(Self::expr)? } else { Vec::new() };
                Node::Read(value, subs.into())
            }
        };
        self.make(start, node)
    }

    fn index(&mut self, start: usize, level: usize) -> Parsed<Expr> {
        if !self.lexer.eat("{") {
            let bound = self.scope.iter().rfind(|(own, _)| *own == level).map(|&(_, index)| index);
            return self.checked(start, bound.ok_or_else(|| format!("i{level} is not bound")));
        }
        let lo = self.lexer.integer()?;
        self.lexer.expect(",")?;
        let range = Range { lo, hi: self.lexer.integer()? };
        let size = self.after(",", |p| p.row(Table::Size))?.map(Size::new);
        self.lexer.expect("}")?;
        self.make(start, Node::Index { level: level as u8, range, size })
    }

    /// `guard(ok, "message", value)`.
    fn guard(&mut self, start: usize) -> Parsed<Expr> {
        self.lexer.expect("(")?;
        let ok = self.expr()?;
        self.checked(start, self.tape.check_all(&[ok], Type::Bool, "the condition of a guard"))?;
        self.lexer.expect(",")?;
        let message = self.lexer.name()?;
        self.lexer.expect(",")?;
        let value = self.expr()?;
        self.lexer.expect(")")?;
        let known = self.tape.causes.iter().position(|known| *known == message).map(Cause::new);
        let cause = known.unwrap_or_else(|| self.tape.cause(&message));
        Ok(self.tape.guard(ok, cause, value))
    }

    /// `op(loops if filter: term)`, and for a scatter `to [subscripts]` after the term.
    pub(super) fn loops(&mut self, scatters: bool) -> Parsed<(Fold, Vec<Expr>)> {
        let op = FoldOp::ALL.iter().copied().find(|op| self.lexer.eat(op.name()));
        let op = op.ok_or_else(|| self.lexer.expected("`add`, `mul`, `min`, `max` or `last`"))?;
        self.lexer.expect("(")?;
        let outside = self.scope.len();
        let first = level_of(self.lexer.text).unwrap_or(0);
        let mut bounds = smallvec::SmallVec::new();
        while !matches!(self.lexer.text, "if" | ":") {
            if !bounds.is_empty() {
                self.lexer.expect(",")?;
            }
            bounds.push(self.one_loop(first + bounds.len())?);
        }
        let filter = self.after("if", Self::expr)?.unwrap_or_else(|| self.tape.bool(true));
        self.lexer.expect(":")?;
        let term = self.expr()?;
        let subs =
            if scatters { self.lexer.expect("to").and_then(|()| self.bracketed(Self::expr))? } else { Vec::new() };
        self.lexer.expect(")")?;
        self.scope.truncate(outside);
        let fold = Fold { op, level: first as u8, bounds, filter, term };
        Ok((if self.version == 1 { version1::without_nans(&mut self.tape, fold) } else { fold }, subs))
    }

    /// `iN in start..end`, whose index comes into scope.
    fn one_loop(&mut self, level: usize) -> Parsed<(Expr, Expr)> {
        let at = self.lexer.start;
        if level_of(self.lexer.text) != Some(level) {
            return Err(self.lexer.expected(&format!("`i{level}`, at a level below {MAX_LEVELS}")));
        }
        self.lexer.take();
        self.lexer.expect("in")?;
        let start = self.expr()?;
        self.lexer.expect("..")?;
        let end = self.expr()?;
        self.checked(at, self.tape.check_all(&[start, end], Type::Int, "a bound"))?;
        let index = self.tape.counter(level, start, end);
        self.scope.push((level, index));
        Ok((start, end))
    }
}

fn call(name: &str, operands: &[Expr]) -> Option<Node> {
    match (name, operands) {
        ("select", &[a, b, c]) => Some(Node::Select(a, b, c)),
        ("fma", &[a, b, c]) => Some(Node::Fma(a, b, c)),
        (_, &[a]) if let Some(&(ty, _)) = TYPES.iter().find(|(_, own)| *own == name) => Some(Node::Convert(ty, a)),
        (_, &[a]) => UnaryOp::ALL.iter().find(|op| op.name() == name).map(|&op| Node::Unary(op, a)),
        (_, &[a, b]) => BinaryOp::ALL.iter().find(|op| op.name() == name).map(|&op| Node::Binary(op, a, b)),
        _ => None,
    }
}
