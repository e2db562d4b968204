//! The tape's tables, and what it offers to a host.

use crate::numbering::Numbering;
use crate::{
    Call, Cause, Expr, Facts, Input, InputDecl, Interface, Node, Poly, Port, PortDecl, Rule, Signature, Size, SizeDecl,
    Statement, Type, Value, Variable, View,
};
use rustc_hash::FxHashMap;
use std::ops::Index;

/// Where statements came from.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleDecl {
    /// The name in messages, such as `M.flux` or `D(M.x)`.
    pub name: String,
    /// `file:line:column`, or nothing.
    pub place: String,
}

/// What one call computes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// What it writes. Together they cover each result port exactly once.
    pub outputs: Vec<Output>,
    /// Further values whose faults fail the call, until the fault pass takes them.
    pub watched: Vec<Value>,
    /// From the fault pass: a scalar integer, [`NO_FAULT`](crate::NO_FAULT) or the first fault.
    pub status: Option<Value>,
    /// Whether it is called often, so that results worth keeping are kept between calls and its code is tuned.
    pub hot: bool,
}

/// A value that goes to the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Any value of the port's type.
    pub value: Value,
    /// The buffer.
    pub port: Port,
    /// Where in it.
    pub view: View,
}

/// A value that a host may ask for by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    /// A binary64 value.
    pub value: Value,
    /// As [`Entry::status`].
    pub status: Option<Value>,
}

/// A whole program. Index it with an [`Expr`] for the node, or with a [`Value`] for the statement.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    /// The declarations that a host sees.
    pub interface: Interface,
    /// One for each of the interface's entries.
    pub entries: Vec<Entry>,
    /// One for each of the interface's observed values.
    pub observed: Vec<Observed>,
    /// One for each [`Rule`].
    pub rules: Vec<RuleDecl>,
    /// The message of each [`Cause`].
    pub causes: Vec<String>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) nodes: Vec<(Node, Facts)>,
    pub(crate) numbering: Numbering,
    /// The integer form of each whole float that has been asked for.
    pub(crate) integers: FxHashMap<Expr, Expr>,
}

impl Tape {
    /// An empty tape.
    pub fn new(name: &str) -> Self {
        Tape { interface: Interface { name: name.to_owned(), ..Interface::default() }, ..Tape::default() }
    }

    /// Every value, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.statements.len()).map(Value::new)
    }

    /// The number of expressions made so far, used or not.
    pub fn expr_count(&self) -> usize {
        self.nodes.len()
    }

    /// What is known about an expression.
    #[inline]
    pub fn facts(&self, expr: Expr) -> &Facts {
        &self.nodes[expr.index()].1
    }

    /// The type of an expression.
    #[inline]
    pub fn ty(&self, expr: Expr) -> Type {
        self.facts(expr).ty
    }

    /// Declares a rule.
    pub fn rule(&mut self, name: &str, place: &str) -> Rule {
        Rule::new(append(&mut self.rules, RuleDecl { name: name.to_owned(), place: place.to_owned() }))
    }

    /// Declares a reason for a fault.
    pub fn cause(&mut self, message: &str) -> Cause {
        Cause::new(append(&mut self.causes, message.to_owned()))
    }

    /// Declares a size.
    pub fn size(&mut self, name: &str, max: i64) -> Size {
        Size::new(append(&mut self.interface.sizes, SizeDecl { name: name.to_owned(), max }))
    }

    /// Declares a port.
    pub fn port(&mut self, name: &str, ty: Type, len: Poly) -> Port {
        Port::new(append(&mut self.interface.ports, PortDecl { name: name.to_owned(), ty, len }))
    }

    /// Declares a parameter or a forcing.
    pub fn input(&mut self, decl: InputDecl) -> Input {
        Input::new(append(&mut self.interface.inputs, decl))
    }

    /// Adds a call.
    pub fn add_entry(&mut self, signature: Signature, entry: Entry) {
        self.interface.entries.push(signature);
        self.entries.push(entry);
    }

    /// The ports of a call, and what it computes.
    pub fn entry(&self, call: Call) -> Option<(&Signature, &Entry)> {
        self.interface.entries.iter().zip(&self.entries).find(|(signature, _)| signature.call == call)
    }

    /// Offers a binary64 value to the host by name.
    pub fn add_observed(&mut self, variable: Variable, value: Value) {
        self.interface.observed.push(variable);
        self.observed.push(Observed { value, status: None });
    }
}

impl Entry {
    /// The values that the call needs.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        self.outputs.iter().map(|output| output.value).chain(self.watched.iter().copied()).chain(self.status)
    }
}

impl Observed {
    /// The value and its status.
    pub fn roots(&self) -> impl Iterator<Item = Value> + use<> {
        [self.value].into_iter().chain(self.status)
    }
}

pub(crate) fn append<T>(table: &mut Vec<T>, row: T) -> usize {
    table.push(row);
    table.len() - 1
}

impl Index<Expr> for Tape {
    type Output = Node;

    #[inline]
    fn index(&self, expr: Expr) -> &Node {
        &self.nodes[expr.index()].0
    }
}

impl Index<Value> for Tape {
    type Output = Statement;

    #[inline]
    fn index(&self, value: Value) -> &Statement {
        &self.statements[value.index()]
    }
}
