//! Printing expressions. One that is shared or deep gets a name, so the text is as long as the graph and not its tree.

use super::spelling::{INFIX, Infix, Operator, PREFIX, SUM, float, type_name};
use crate::{Expr, Fold, Node, Statement, Tape, Type, UnaryOp};
use rustc_hash::FxHashMap;

/// The deepest nesting on one line.
const MAX_DEPTH: usize = 10;
/// How tightly a name, a literal or a call binds.
const ATOM: u8 = PREFIX + 1;

/// The text of an expression, and how tightly its outermost operation binds.
struct Printed {
    text: String,
    binding: u8,
}

pub(super) struct Printer<'a> {
    tape: &'a Tape,
    sizes: &'a [String],
    /// How often each expression is used, in the whole tape.
    uses: Vec<usize>,
    /// How deep the text of each expression is, once it has been seen.
    depths: Vec<Option<usize>>,
    names: FxHashMap<Expr, usize>,
    /// The indices that are in scope, innermost last.
    scope: Vec<Node>,
}

impl<'a> Printer<'a> {
    pub fn new(tape: &'a Tape, sizes: &'a [String]) -> Self {
        let roots: Vec<Expr> = tape.values().flat_map(|value| tape[value].roots()).collect();
        let mut uses = vec![0; tape.expr_count()];
        let operands = tape.postorder(&roots).into_iter().flat_map(|expr| tape[expr].operands());
        operands.chain(roots).for_each(|expr| uses[expr.index()] += 1);
        Printer {
            tape,
            sizes,
            uses,
            depths: vec![None; tape.expr_count()],
            names: Default::default(),
            scope: Vec::new(),
        }
    }

    /// Starts on a statement, and gives the `let` lines that its roots need.
    pub fn enter(&mut self, statement: &Statement, roots: &[Expr]) -> Vec<String> {
        let axes = if statement.def.binds_axes() { &statement.shape[..] } else { &[] };
        self.scope = axes.iter().enumerate().map(|(level, &extent)| Tape::axis_node(level, extent)).collect();
        let mut lets = Vec::new();
        for expr in self.tape.postorder_where(roots, |expr| self.depths[expr.index()].is_none()) {
            let below = self.tape[expr].operands().iter().filter_map(|operand| self.depths[operand.index()]).max();
            let mut depth = below.map_or(0, |depth| depth + 1);
            if depth > MAX_DEPTH || self.uses[expr.index()] > 1 && !self.is_short(expr) {
                lets.push(format!("let %{} = {}", self.names.len(), self.expr(expr)));
                self.names.insert(expr, self.names.len());
                depth = 0;
            }
            self.depths[expr.index()] = Some(depth);
        }
        lets
    }

    /// Whether repeating an expression reads better than a name for it.
    fn is_short(&self, expr: Expr) -> bool {
        let is_leaf = |expr: Expr| self.tape[expr].operands().is_empty();
        let is_subscript = |expr: Expr| match &self.tape[expr] {
            Node::Affine(terms, _) => terms.len() == 1 && is_leaf(terms[0].0),
            _ => is_leaf(expr),
        };
        match &self.tape[expr] {
            Node::Read(_, subs) | Node::Prior(_, subs) => subs.iter().all(|&sub| is_subscript(sub)),
            _ => is_subscript(expr),
        }
    }

    pub fn expr(&mut self, expr: Expr) -> String {
        self.operand(expr, 0)
    }

    pub fn list(&mut self, exprs: &[Expr]) -> String {
        exprs.iter().map(|&expr| self.expr(expr)).collect::<Vec<_>>().join(", ")
    }

    /// The text of an expression, in brackets unless it binds at least so tightly.
    fn operand(&mut self, expr: Expr, least: u8) -> String {
        if let Some(name) = self.names.get(&expr) {
            return format!("%{name}");
        }
        let Printed { text, binding } = self.node(expr);
        if binding < least { format!("({text})") } else { text }
    }

    fn node(&mut self, expr: Expr) -> Printed {
        let node = &self.tape[expr];
        let atom = |text| Printed { text, binding: ATOM };
        // A literal may open with a minus.
        let prefixed = |text| Printed { text, binding: PREFIX };
        match *node {
            Node::Float(ty, bits) => prefixed(literal(ty, f64::from_bits(bits))),
            Node::Int(x) => prefixed(x.to_string()),
            Node::Bool(x) => atom(x.to_string()),
            Node::Index { .. } => atom(self.index(node)),
            Node::Size(size) => atom(format!("size({})", self.sizes[size.index()])),
            Node::Affine(ref terms, constant) => Printed { text: self.sum(terms, constant), binding: SUM },
            Node::Unary(UnaryOp::Neg, a) => prefixed(format!("-{}", self.operand(a, ATOM))),
            Node::Unary(UnaryOp::Not, a) => prefixed(format!("!{}", self.operand(a, ATOM))),
            Node::Binary(op, a, b) if let Some(printed) = self.infix(Infix::Binary(op), a, b) => printed,
            Node::Compare(op, a, b) if let Some(printed) = self.infix(Infix::Compare(op), a, b) => printed,
            Node::Read(value, ref subs) if subs.is_empty() => atom(format!("v{}", value.index())),
            Node::Read(value, ref subs) => atom(format!("v{}[{}]", value.index(), self.list(subs))),
            Node::Prior(ty, ref subs) => atom(format!("prior {}[{}]", type_name(ty), self.list(subs))),
            Node::Fold(ref fold) => atom(format!("fold {}", self.fold(fold, None))),
            Node::Unary(op, _) => self.call(op.name(), node),
            Node::Binary(op, ..) => self.call(op.name(), node),
            Node::Compare(op, ..) => self.call(op.name(), node),
            Node::Convert(ty, _) => self.call(type_name(ty), node),
            Node::Fma(..) => self.call("fma", node),
            Node::Select(..) => self.call("select", node),
            Node::Guarded { .. } => self.call("guarded", node),
        }
    }

    fn call(&mut self, function: &str, node: &Node) -> Printed {
        Printed { text: format!("{function}({})", self.list(&node.operands())), binding: ATOM }
    }

    fn infix(&mut self, op: Infix, a: Expr, b: Expr) -> Option<Printed> {
        let &Operator { sign, binding, .. } = INFIX.iter().find(|known| known.op == op)?;
        let text = format!("{} {sign} {}", self.operand(a, binding), self.operand(b, binding + 1));
        Some(Printed { text, binding })
    }

    fn sum(&mut self, terms: &[(Expr, i64)], constant: i64) -> String {
        let mut text = String::new();
        let terms = terms.iter().map(|&(term, scale)| (Some(term), scale));
        for (term, scale) in terms.chain((constant != 0).then_some((None, constant))) {
            text += match (text.is_empty(), scale < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &match (term.map(|term| self.operand(term, ATOM)), scale.unsigned_abs()) {
                (None, size) => size.to_string(),
                (Some(term), 1) => term,
                (Some(term), size) => format!("{size} * {term}"),
            };
        }
        text
    }

    /// An index gives its range where the loop around it does not.
    fn index(&self, index: &Node) -> String {
        let &Node::Index { level, range, size } = index else { unreachable!("only an index is passed") };
        let binder = self.scope.iter().rfind(|node| matches!(node, Node::Index { level: own, .. } if *own == level));
        if binder == Some(index) {
            return format!("i{level}");
        }
        let size = size.map_or(String::new(), |size| format!(", {}", self.sizes[size.index()]));
        format!("i{level}{{{}, {}{size}}}", range.lo, range.hi)
    }

    /// The loops of a fold, or of a scatter with its subscripts.
    pub fn fold(&mut self, fold: &Fold, subs: Option<&[Expr]>) -> String {
        let outside = self.scope.len();
        let mut loops = Vec::new();
        for (level, &(start, end)) in (usize::from(fold.level)..).zip(&fold.bounds) {
            loops.push(format!("i{level} in {}..{}", self.expr(start), self.expr(end)));
            self.scope.push(self.tape.counter_node(level, start, end));
        }
        let is_filtered = self.tape.as_bool(fold.filter) != Some(true);
        let filter = if is_filtered { format!(" if {}", self.expr(fold.filter)) } else { String::new() };
        let term = self.expr(fold.term);
        let target = subs.map(|subs| format!(" to [{}]", self.list(subs)));
        self.scope.truncate(outside);
        format!("{}({}{filter}: {term}{})", fold.op.name(), loops.join(", "), target.unwrap_or_default())
    }
}

/// A NaN with a payload is written by its bits, and a binary32 by its own shortest digits.
fn literal(ty: Type, x: f64) -> String {
    let short = format!("{:?}", x as f32);
    let digits = match ty {
        _ if x.is_nan() && x.to_bits() != f64::NAN.to_bits() => format!("decode({})", x.to_bits().cast_signed()),
        Type::F32 if short.parse::<f64>().is_ok_and(|near| near as f32 == x as f32) => short,
        _ => float(x),
    };
    if ty == Type::F32 { format!("f32({digits})") } else { digits }
}
