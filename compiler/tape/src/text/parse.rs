//! Parsing declarations and statements. Everything is checked before the builder sees it.

use super::lexer::{Lexer, Parsed, SyntaxError, TokenKind};
use super::spelling::{TYPES, VERSION};
use super::version1;
use crate::{
    Cadence, Def, Entry, Expr, Extent, FaultSite, Input, InputDecl, MAX_EXTENT, Observed, Output, Poly, Port, Routine,
    Rule, Signature, Size, State, SweepOrder, Tape, Type, Value, Variable, View,
};
use esmc_plan::{Call, Origin};
use rustc_hash::FxHashMap;
use std::str::FromStr;

/// What a name can stand for. Each kind has names of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Table {
    Size,
    Port,
    Input,
    Rule,
    Value,
    Expression,
}

/// A name as it was written.
#[derive(Clone)]
pub(super) struct Handle {
    /// Where in the text.
    pub start: usize,
    pub name: String,
    /// The number after `#`, or 1.
    pub nth: usize,
}

pub(super) struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub tape: Tape,
    pub version: i64,
    /// The row that each name and number stands for in its table.
    rows: FxHashMap<(Table, String, usize), usize>,
    /// The indices in scope with their levels, innermost last.
    pub scope: Vec<(usize, Expr)>,
}

impl FromStr for Tape {
    type Err = SyntaxError;

    /// Reads the text form, and verifies the tape.
    fn from_str(text: &str) -> Parsed<Tape> {
        let mut parser = Parser {
            lexer: Lexer::new(text),
            tape: Tape::default(),
            version: VERSION,
            rows: Default::default(),
            scope: Vec::new(),
        };
        parser.header()?;
        while parser.lexer.kind != TokenKind::End {
            parser.declaration()?;
        }
        parser.checked(text.len(), parser.tape.check())?;
        Ok(parser.tape)
    }
}

impl Parser<'_> {
    pub(super) fn checked<T>(&self, start: usize, result: Result<T, String>) -> Parsed<T> {
        result.map_err(|message| self.lexer.error(start, message))
    }

    /// Items between two signs, parted by commas.
    pub(super) fn list<T>(&mut self, [open, close]: [&str; 2], item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.lexer.expect(open)?;
        let mut items = Vec::new();
        while !self.lexer.eat(close) {
            if !items.is_empty() && !self.lexer.eat(",") {
                return Err(self.lexer.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(super) fn bracketed<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.list(["[", "]"], item)
    }

    /// What follows a keyword, if that comes next.
    pub(super) fn after<T>(&mut self, keyword: &str, item: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.lexer.eat(keyword).then(|| item(self)).transpose()
    }

    pub(super) fn handle(&mut self) -> Parsed<Handle> {
        Ok(Handle {
            start: self.lexer.start,
            name: self.lexer.name()?,
            nth: self.after("#", |p| p.lexer.count())?.unwrap_or(1),
        })
    }

    fn declare(&mut self, table: Table, Handle { start, name, nth }: Handle, row: usize) -> Parsed<()> {
        let taken = self.rows.insert((table, name.clone(), nth), row);
        self.checked(start, taken.map_or(Ok(()), |_| Err(format!("`{name}` is declared twice"))))
    }

    pub(super) fn look_up(&self, table: Table, Handle { start, name, nth }: Handle) -> Parsed<usize> {
        let row = self.rows.get(&(table, name.clone(), nth)).copied();
        self.checked(start, row.ok_or_else(|| format!("no {} is called `{name}`", format!("{table:?}").to_lowercase())))
    }

    pub(super) fn row(&mut self, table: Table) -> Parsed<usize> {
        let handle = self.handle()?;
        self.look_up(table, handle)
    }

    fn value(&mut self) -> Parsed<Value> {
        self.row(Table::Value).map(Value::new)
    }

    fn port(&mut self) -> Parsed<Port> {
        self.row(Table::Port).map(Port::new)
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let found = TYPES[..3].iter().find(|(_, name)| self.lexer.eat(name));
        found.map(|&(ty, _)| ty).ok_or_else(|| self.lexer.expected("`f64`, `f32` or `int`"))
    }

    /// `tape VERSION NAME`.
    fn header(&mut self) -> Parsed<()> {
        self.lexer.expect("tape")?;
        let start = self.lexer.start;
        let version = self.lexer.integer()?;
        if !(1..=VERSION).contains(&version) {
            return Err(self
                .lexer
                .error(start, format!("this is version {version}, and only 1 to {VERSION} are known")));
        }
        self.version = version;
        self.tape.interface.name = self.lexer.name()?;
        Ok(())
    }

    fn declaration(&mut self) -> Parsed<()> {
        let start = self.lexer.start;
        match self.lexer.take() {
            "size" => self.size_declaration(),
            "port" => self.port_declaration(),
            "parameter" => self.input(Cadence::Const),
            "forcing" => self.input(Cadence::Segment),
            "state" => self.state(),
            "rule" => {
                let handle = self.handle()?;
                let place = self.after("at", |p| p.lexer.name())?.unwrap_or_default();
                self.rule(handle, &place).map(drop)
            }
            "cause" => self.lexer.name().map(|message| _ = self.tape.cause(&message)),
            "site" => self.site(),
            "underived" => {
                let input = Input::new(self.row(Table::Input)?);
                let reason = self.lexer.name()?;
                self.tape.interface.underived.push((input, reason));
                Ok(())
            }
            "feed" => self.feed(),
            "def" => self.statement(),
            "entry" => self.entry(),
            "event" => self.event(),
            "observed" => self.observed(),
            other => Err(self.lexer.error(start, format!("expected a declaration, found `{other:.40}`"))),
        }
    }

    fn size_declaration(&mut self) -> Parsed<()> {
        let handle = self.handle()?;
        self.lexer.expect("max")?;
        let start = self.lexer.start;
        let max = self.lexer.integer()?;
        if !(0..=MAX_EXTENT).contains(&max) {
            return Err(self.lexer.error(start, format!("a size is from 0 to {MAX_EXTENT}")));
        }
        let size = self.tape.size(&handle.name, max);
        self.declare(Table::Size, handle, size.index())
    }

    fn port_declaration(&mut self) -> Parsed<()> {
        let handle = self.handle()?;
        let ty = self.ty()?;
        self.lexer.expect("[")?;
        let len = self.poly()?;
        self.lexer.expect("]")?;
        let port = self.tape.port(&handle.name, ty, len);
        self.declare(Table::Port, handle, port.index())
    }

    fn input(&mut self, cadence: Cadence) -> Parsed<()> {
        let handle = self.handle()?;
        let variable = self.variable(handle.name.clone())?;
        let default = self.after("default", |p| p.bracketed(|p| p.lexer.float()))?;
        let input = self.tape.input(InputDecl { variable, cadence, default });
        self.declare(Table::Input, handle, input.index())
    }

    fn feed(&mut self) -> Parsed<()> {
        let input = Input::new(self.row(Table::Input)?);
        let file_variable = self.lexer.name()?;
        let source = self.after("from", |p| p.lexer.name())?;
        let unit_conversion = self.after("converted", |p| p.lexer.name())?;
        self.tape.interface.feeds.push(esmc_plan::Feed { input, source, file_variable, unit_conversion });
        Ok(())
    }

    fn state(&mut self) -> Parsed<()> {
        let name = self.lexer.name()?;
        let variable = self.variable(name)?;
        self.lexer.expect("at")?;
        let state = State { variable, offset: self.poly()?, has_initial: !self.lexer.eat("unset") };
        self.tape.interface.states.push(state);
        Ok(())
    }

    fn rule(&mut self, handle: Handle, place: &str) -> Parsed<Rule> {
        let rule = self.tape.rule(&handle.name, place);
        self.declare(Table::Rule, handle, rule.index()).map(|()| rule)
    }

    fn site(&mut self) -> Parsed<()> {
        let first = self.lexer.integer()?;
        let rule = self.lexer.name()?;
        let shape = self.shape()?;
        let sweep = self.after("sweep", Self::sweep_order)?.map(|order| (order.axis, order.reverse));
        self.lexer.expect("causes")?;
        let causes = self.bracketed(|p| p.lexer.name())?;
        self.tape.interface.faults.push(FaultSite { first, rule, shape, sweep, causes });
        Ok(())
    }

    fn sweep_order(&mut self) -> Parsed<SweepOrder> {
        let reverse = self.lexer.eat("down");
        if !reverse && !self.lexer.eat("up") {
            return Err(self.lexer.expected("`up` or `down`"));
        }
        Ok(SweepOrder { axis: self.lexer.count()?, reverse })
    }

    fn statement(&mut self) -> Parsed<()> {
        let handle = self.handle()?;
        let shape = self.shape()?;
        let rule = self.after("of", Self::handle)?.unwrap_or(handle.clone());
        // A rule that has not been declared is declared by its first use.
        let rule = self.look_up(Table::Rule, rule.clone()).map(Rule::new).or_else(|_| self.rule(rule, ""))?;
        self.lexer.expect("=")?;
        self.scope = self.tape.axes(&shape).into_iter().enumerate().collect();
        while let Some(name) = self.after("let", Self::handle)? {
            self.lexer.expect("=")?;
            let expr = self.expr()?;
            self.declare(Table::Expression, name, expr.index())?;
        }
        let start = self.lexer.start;
        let def = self.def(&shape)?;
        self.checked(start, self.tape.check_def(&shape, &def))?;
        let value = match self.after("fault", Self::expr)? {
            Some(cause) => self.tape.define_with_fault(rule, &shape, def, Some(cause)),
            None => self.tape.define(rule, &shape, def),
        };
        let value = if self.version == 1 { version1::value(&mut self.tape, value) } else { value };
        self.declare(Table::Value, handle, value.index())
    }

    fn def(&mut self, shape: &[Extent]) -> Parsed<Def> {
        let start = self.lexer.start;
        Ok(match self.lexer.take() {
            "argument" => Def::Argument(self.port()?, self.view(shape)?),
            "input" => Def::Input(Input::new(self.row(Table::Input)?)),
            "provided" => Def::Provided(Input::new(self.row(Table::Input)?)),
            "data" => match self.ty()? {
                Type::Int => Def::Ints(self.bracketed(|p| p.lexer.integer())?.into()),
                ty => Def::Floats(ty, self.bracketed(|p| p.lexer.float())?.into()),
            },
            "map" => Def::Map(self.expr()?),
            "sweep" => {
                let SweepOrder { axis, reverse } = self.sweep_order()?;
                self.lexer.expect(":")?;
                Def::Sweep { axis, reverse, body: self.expr()? }
            }
            "pack" => Def::Pack(self.bracketed(Self::expr)?),
            "scatter" => self.loops(true).map(|(fold, subs)| Def::Scatter { fold, subs: subs.into() })?,
            "routine" => {
                let start = self.lexer.start;
                let name = self.lexer.name()?;
                let routine = Routine::from_parts(&name, &self.bracketed(|p| p.lexer.count())?);
                let routine = self.checked(start, routine.ok_or(format!("no routine `{name}` takes these numbers")))?;
                Def::Routine(routine, self.bracketed(Self::value)?)
            }
            other => return Err(self.lexer.error(start, format!("expected a definition, found `{other:.40}`"))),
        })
    }

    fn entry(&mut self) -> Parsed<()> {
        let name = self.lexer.name()?;
        let arguments = self.list(["(", ")"], Self::port)?;
        self.lexer.expect("->")?;
        let signature = Signature { call: Call::named(&name), arguments, results: self.list(["(", ")"], Self::port)? };
        let mut entry = Entry { hot: self.lexer.eat("hot"), ..Entry::default() };
        while let Some(value) = self.after("write", Self::value)? {
            self.lexer.expect("to")?;
            let shape = self.tape[value].shape.clone();
            entry.outputs.push(Output { value, port: self.port()?, view: self.view(&shape)? });
        }
        while let Some(value) = self.after("watch", Self::value)? {
            entry.watched.push(value);
        }
        entry.status = self.after("status", Self::value)?;
        self.tape.add_entry(signature, entry);
        Ok(())
    }

    fn observed(&mut self) -> Parsed<()> {
        let name = self.lexer.name()?;
        let variable = self.variable(name)?;
        self.lexer.expect("=")?;
        let observed = Observed { value: self.value()?, status: self.after("status", Self::value)? };
        self.tape.interface.observed.push(variable);
        self.tape.observed.push(observed);
        Ok(())
    }

    fn variable(&mut self, name: String) -> Parsed<Variable> {
        Ok(Variable {
            origin: origin_of(&name),
            name,
            shape: self.shape()?,
            axes: self.after("axes", |p| p.bracketed(|p| p.lexer.name()))?.unwrap_or_default(),
            units: self.after("units", |p| p.lexer.name())?.unwrap_or_default(),
            description: self.after("about", |p| p.lexer.name())?.unwrap_or_default(),
            lower: self.after("lower", |p| p.lexer.float())?,
            upper: self.after("upper", |p| p.lexer.float())?,
            lower_name: self.after("above", |p| p.lexer.name())?,
            upper_name: self.after("below", |p| p.lexer.name())?,
            has_records: self.after("records", |_| Ok(()))?.is_some(),
        })
    }

    fn shape(&mut self) -> Parsed<Vec<Extent>> {
        let start = self.lexer.start;
        let shape = if self.lexer.text == "[" { self.bracketed(Self::extent)? } else { Vec::new() };
        self.checked(start, self.tape.check_shape(&shape).map(|()| shape))
    }

    fn extent(&mut self) -> Parsed<Extent> {
        let start = self.lexer.start;
        let len = self.poly()?;
        match len.terms() {
            [] => Ok(Extent::fixed(len.constant())),
            [(factors, 1)] if factors.len() == 1 => {
                let max = self.tape.interface.sizes[factors[0].index()].max.saturating_add(len.constant());
                Ok(Extent { max, size: Some((factors[0], len.constant())) })
            }
            _ => Err(self.lexer.error(start, "an extent is a number, a size, or a size plus a number".into())),
        }
    }

    fn view(&mut self, shape: &[Extent]) -> Parsed<View> {
        let offset = self.after("at", Self::poly)?.unwrap_or_default();
        Ok(match self.after("by", |p| p.bracketed(Self::poly))? {
            Some(strides) => View { offset, strides },
            None => View::dense(offset, shape),
        })
    }

    fn poly(&mut self) -> Parsed<Poly> {
        let mut sum = Poly::from(0);
        let mut product = Poly::from(1);
        loop {
            let is_size = matches!(self.lexer.kind, TokenKind::Word | TokenKind::Quoted);
            let factor =
                if is_size { Poly::size(Size::new(self.row(Table::Size)?)) } else { self.lexer.integer()?.into() };
            product = product * factor;
            if !self.lexer.eat("*") {
                sum = sum + std::mem::replace(&mut product, 1.into());
                if !self.lexer.eat("+") {
                    return Ok(sum);
                }
            }
        }
    }
}

/// In the text, a variable's name tells why it exists.
fn origin_of(name: &str) -> Origin {
    match name.strip_prefix("ic(").and_then(|rest| rest.strip_suffix(')')) {
        Some("t") => Origin::StartTime,
        Some(state) => Origin::StartValue(state.to_owned()),
        None if name.starts_with('$') => Origin::Added,
        None => Origin::Declared,
    }
}
