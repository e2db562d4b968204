//! Printing expressions. One that is shared or deep gets a name, so the text is as long as the graph and not its tree.

use super::print::float;
use super::{INFIX, Infix, PREFIX, SUM, type_name};
use crate::{Def, Expr, Fold, Node, Statement, Tape, Type, UnaryOp};
use rustc_hash::FxHashMap;

/// The deepest nesting on one line.
const MAX_DEPTH: usize = 10;
/// How tightly a name, a literal or a call binds.
const ATOM: u8 = PREFIX + 1;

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
        let roots = tape.values().flat_map(|value| tape[value].def.roots().into_iter().chain(tape[value].fault));
        let (roots, mut uses): (Vec<Expr>, _) = (roots.collect(), vec![0; tape.expr_count()]);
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
        let axes = if let Def::Map(_) | Def::Sweep { .. } = statement.def { &statement.shape[..] } else { &[] };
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
        match self.names.get(&expr).map(|name| (format!("%{name}"), ATOM)).unwrap_or_else(|| self.node(expr)) {
            (text, binding) if binding < least => format!("({text})"),
            (text, _) => text,
        }
    }

    fn node(&mut self, expr: Expr) -> (String, u8) {
        let node = &self.tape[expr];
        let function = match *node {
            Node::Float(ty, bits) => return (literal(ty, f64::from_bits(bits)), PREFIX),
            Node::Int(x) => return (x.to_string(), PREFIX),
            Node::Bool(x) => return (x.to_string(), ATOM),
            Node::Index { .. } => return (self.index(node), ATOM),
            Node::Size(size) => return (format!("size({})", self.sizes[size.index()]), ATOM),
            Node::Affine(ref terms, constant) => return (self.sum(terms, constant), SUM),
            Node::Unary(UnaryOp::Neg, a) => return (format!("-{}", self.operand(a, ATOM)), PREFIX),
            Node::Unary(UnaryOp::Not, a) => return (format!("!{}", self.operand(a, ATOM)), PREFIX),
            Node::Binary(op, a, b) if let Some(text) = self.infix(Infix::Binary(op), a, b) => return text,
            Node::Compare(op, a, b) if let Some(text) = self.infix(Infix::Compare(op), a, b) => return text,
            Node::Read(value, ref subs) if subs.is_empty() => return (format!("v{}", value.index()), ATOM),
            Node::Read(value, ref subs) => return (format!("v{}[{}]", value.index(), self.list(subs)), ATOM),
            Node::Prior(ty, ref subs) => return (format!("prior {}[{}]", type_name(ty), self.list(subs)), ATOM),
            Node::Fold(ref fold) => return (format!("fold {}", self.fold(fold, None)), ATOM),
            Node::Unary(op, _) => op.name(),
            Node::Binary(op, ..) => op.name(),
            Node::Compare(op, ..) => op.name(),
            Node::Convert(ty, _) => type_name(ty),
            Node::Fma(..) => "fma",
            Node::Select(..) => "select",
            Node::Guarded { .. } => "guarded",
        };
        (format!("{function}({})", self.list(&node.operands())), ATOM)
    }

    fn infix(&mut self, op: Infix, a: Expr, b: Expr) -> Option<(String, u8)> {
        let &(_, sign, binding) = INFIX.iter().find(|(known, ..)| *known == op)?;
        Some((format!("{} {sign} {}", self.operand(a, binding), self.operand(b, binding + 1)), binding))
    }

    fn sum(&mut self, terms: &[(Expr, i64)], constant: i64) -> String {
        let mut text = String::new();
        let terms = terms.iter().map(|&(term, scale)| (Some(term), scale));
        for (term, scale) in terms.chain((constant != 0).then_some((None, constant))) {
            text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(scale < 0)];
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

fn literal(ty: Type, x: f64) -> String {
    let short = format!("{:?}", x as f32);
    let digits = match ty {
        _ if x.is_nan() && x.to_bits() != f64::NAN.to_bits() => format!("decode({})", x.to_bits().cast_signed()),
        Type::F32 if short.parse::<f64>().is_ok_and(|near| near as f32 == x as f32) => short,
        _ => float(x),
    };
    if ty == Type::F32 { format!("f32({digits})") } else { digits }
}
