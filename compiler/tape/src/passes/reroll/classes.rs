//! Sorts scalars into classes that differ only in their literals and in which inputs and elements they read.

use crate::{BinaryOp, Cadence, Def, Expr, Node, Port, Tape, Type, Value};
use rustc_hash::FxHashMap;

/// What all members of a class have in common.
#[derive(PartialEq, Eq, Hash)]
enum Pattern {
    /// An operation, whose operands are the numbers of classes.
    Node(Node),
    Statement(usize),
    Argument(Port),
    Input(Cadence),
    Provided(Cadence),
    /// Something that is alone in its class.
    Expr(Expr),
    Value(Value),
}

/// What is known of an expression or a value.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub class: usize,
    /// The longest chain of statements under it. A class has one depth.
    pub depth: usize,
    /// The sum of the offsets of the elements that it reads, which orders the copies as the state does.
    pub anchor: i64,
}

pub(super) struct Classes {
    patterns: FxHashMap<Pattern, usize>,
    exprs: Vec<Option<Traits>>,
    pub values: Vec<Traits>,
}

impl Classes {
    pub fn new(tape: &Tape) -> Self {
        let mut this =
            Classes { patterns: Default::default(), exprs: vec![None; tape.expr_count()], values: Vec::new() };
        for value in tape.values() {
            for expr in tape.postorder_where(&tape[value].def.roots(), |expr| this.exprs[expr.index()].is_none()) {
                this.exprs[expr.index()] = Some(this.of_node(tape, expr));
            }
            let traits = this.of_statement(tape, value);
            this.values.push(traits);
        }
        this
    }

    fn of(&self, expr: Expr) -> Traits {
        self.exprs[expr.index()].expect("operands come first")
    }

    fn class(&mut self, pattern: Pattern) -> usize {
        let next = self.patterns.len();
        *self.patterns.entry(pattern).or_insert(next)
    }

    /// The traits of something with this pattern and these operands.
    fn above(&mut self, pattern: Pattern, below: &[Traits]) -> Traits {
        let depth = below.iter().map(|traits| traits.depth).max().unwrap_or(0);
        let anchor = below.iter().fold(0i64, |sum, traits| sum.saturating_add(traits.anchor));
        Traits { class: self.class(pattern), depth, anchor }
    }

    /// The pattern of an operation is its node with classes for operands, and with what lanes may differ in set to 0.
    fn of_node(&mut self, tape: &Tape, expr: Expr) -> Traits {
        let mut below: Vec<Traits> = tape[expr].operands().iter().map(|&operand| self.of(operand)).collect();
        let mut node = tape[expr].map(|operand| Expr::new(self.of(operand).class));
        match (&mut node, &tape[expr]) {
            (&mut Node::Read(value, ref subs), _) if subs.is_empty() => return self.values[value.index()],
            (&mut Node::Read(value, _), _) => below.push(self.values[value.index()]),
            (Node::Float(_, bits), _) => *bits = 0,
            (Node::Int(constant) | Node::Affine(_, constant), _) => *constant = 0,
            // These operations take only a literal.
            (
                Node::Binary(BinaryOp::Div | BinaryOp::Mod | BinaryOp::Shl | BinaryOp::Shr, _, class),
                &Node::Binary(_, _, by),
            ) if tape.ty(by) == Type::Int => {
                *class = Expr::new(self.class(Pattern::Expr(by)));
            }
            _ => {}
        }
        self.above(Pattern::Node(node), &below)
    }

    fn of_statement(&mut self, tape: &Tape, value: Value) -> Traits {
        let statement = &tape[value];
        let mut below: Vec<Traits> = statement.def.roots().iter().map(|&root| self.of(root)).collect();
        if let Def::Routine(_, arguments) = &statement.def {
            below.extend(arguments.iter().map(|argument| self.values[argument.index()]));
        }
        let pattern = match &statement.def {
            _ if !statement.shape.is_empty() => Pattern::Value(value),
            Def::Argument(port, view) if let Some(anchor) = view.offset.fixed() => {
                return Traits { class: self.class(Pattern::Argument(*port)), depth: 1, anchor };
            }
            Def::Input(_) => Pattern::Input(statement.cadence),
            Def::Provided(_) => Pattern::Provided(statement.cadence),
            Def::Map(_) => Pattern::Statement(below[0].class),
            _ => Pattern::Value(value),
        };
        let traits = self.above(pattern, &below);
        Traits { depth: traits.depth + 1, ..traits }
    }
}
