//! The frame of a pass: copying one tape into a new one, with some things replaced on the way.

use crate::{Def, Expr, Node, Tape, Value, deep};

/// A copy in progress. The new tape starts with the declarations of the old one and no statements.
pub struct Copier<'a> {
    /// The old tape.
    pub from: &'a Tape,
    /// The new tape.
    pub to: Tape,
    values: Vec<Option<Value>>,
    exprs: Vec<Option<Expr>>,
}

impl<'a> Copier<'a> {
    /// Starts a copy.
    pub fn new(from: &'a Tape) -> Self {
        let interface = from.interface.clone();
        let rules = from.rules.clone();
        let causes = from.causes.clone();
        let to = Tape { interface, rules, causes, ..Tape::default() };
        Copier { from, to, values: vec![None; from.values().len()], exprs: vec![None; from.expr_count()] }
    }

    /// Makes later reads of `old` read `new`.
    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old.index()] = Some(new);
    }

    /// What an old value has become.
    pub fn value(&self, old: Value) -> Value {
        self.values[old.index()].expect("a value is copied before its readers")
    }

    /// The new tape, with the calls and observed values of the old one.
    pub fn finish(mut self) -> Tape {
        let mut entries = self.from.entries.clone();
        let mut observed = self.from.observed.clone();
        for entry in &mut entries {
            let outputs = entry.outputs.iter_mut().map(|output| &mut output.value);
            outputs.chain(&mut entry.watched).chain(&mut entry.status).for_each(|value| *value = self.value(*value));
        }
        for one in &mut observed {
            [&mut one.value].into_iter().chain(&mut one.status).for_each(|value| *value = self.value(*value));
        }
        self.to.entries = entries;
        self.to.observed = observed;
        self.to
    }
}

/// A pass that copies a tape. A [`Copier`] alone is the pass that changes nothing.
pub trait Rewrite<'a> {
    /// The copy in progress.
    fn copier(&mut self) -> &mut Copier<'a>;

    /// A new expression to stand for an old one, instead of its copy. It is asked once for each expression.
    fn replace(&mut self, _old: Expr) -> Option<Expr> {
        None
    }

    /// What an old expression becomes.
    fn expr(&mut self, old: Expr) -> Expr {
        if let Some(known) = self.copier().exprs[old.index()] {
            return known;
        }
        let new = deep(|| self.replace(old).unwrap_or_else(|| self.rebuild(old)));
        self.copier().exprs[old.index()] = Some(new);
        new
    }

    /// The same operation on what its operands become.
    fn rebuild(&mut self, old: Expr) -> Expr {
        let from = self.copier().from;
        let node = match from[old].map(|operand| self.expr(operand)) {
            Node::Read(value, subs) => Node::Read(self.copier().value(value), subs),
            node => node,
        };
        self.copier().to.make(node)
    }

    /// What an old definition becomes.
    fn def(&mut self, old: &Def) -> Def {
        match old {
            Def::Routine(routine, arguments) => {
                Def::Routine(*routine, arguments.iter().map(|&value| self.copier().value(value)).collect())
            }
            def => def.map(|root| self.expr(root)),
        }
    }

    /// Copies a statement and binds it.
    fn statement(&mut self, old: Value) -> Value {
        let statement = &self.copier().from[old];
        let def = self.def(&statement.def);
        let fault = statement.fault.map(|cause| self.expr(cause));
        let new = self.copier().to.define_with_fault(statement.rule, &statement.shape, def, fault);
        self.copier().bind(old, new);
        new
    }

    /// Copies every statement that something depends on.
    fn live_statements(&mut self) {
        for value in self.copier().from.live_values() {
            self.statement(value);
        }
    }
}

impl<'a> Rewrite<'a> for Copier<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        self
    }
}
