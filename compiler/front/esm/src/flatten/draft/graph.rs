//! The expressions of a model while it is flattened: the model's own nodes, and markers around some of them.

use crate::json::Text;
use esmc_model::{ExprId, Exprs, Node, Op, Real, Symbol, Table, VarId};
use esmc_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Index;
use std::rc::Rc;

/// What flattening must remember about an expression, and the final model has no use for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Marker {
    /// A constant that declares these units.
    Units(Text),
    /// An argument that its template reads as one number. If it is a field, the template applies to each cell.
    Argument,
    /// The value at the start of a run: `ic`.
    Start,
    /// The body of a definition, which declares that it has the unit of this expression. That is never evaluated, so
    /// it is no operand.
    Like(ExprId),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    Plain(Node),
    /// A marker, and the expression that it is around.
    Marked(Marker, ExprId),
}

impl From<Node> for Expr {
    fn from(node: Node) -> Self {
        Expr::Plain(node)
    }
}

impl Expr {
    pub fn for_each_operand(&self, mut visit: impl FnMut(ExprId)) {
        match self {
            Expr::Plain(node) => node.for_each_operand(visit),
            Expr::Marked(_, inner) => visit(*inner),
        }
    }
}

/// Equal expressions are one expression, and operands precede their users.
#[derive(Default)]
pub struct Graph {
    slots: Table<ExprId, Slot>,
    known: FxHashMap<Rc<Expr>, ExprId>,
    /// The final model's graph, which so far holds only symbols.
    symbols: Exprs,
}

struct Slot {
    expr: Rc<Expr>,
    span: Span,
}

impl Graph {
    /// The id of an expression, which keeps the span that it was first given.
    pub fn add(&mut self, expr: impl Into<Expr>, span: Span) -> ExprId {
        let expr = expr.into();
        if let Some(&id) = self.known.get(&expr) {
            return id;
        }
        let expr = Rc::new(expr);
        let id = self.slots.push(Slot { expr: expr.clone(), span });
        self.known.insert(expr, id);
        id
    }

    pub fn number(&mut self, value: f64, span: Span) -> ExprId {
        self.add(Node::Number(Real(value)), span)
    }

    pub fn variable(&mut self, variable: VarId, span: Span) -> ExprId {
        self.add(Node::Var(variable), span)
    }

    /// `D(variable)`.
    pub fn tendency(&mut self, variable: VarId, span: Span) -> ExprId {
        let state = self.variable(variable, span);
        self.add(Node::Derivative(state), span)
    }

    /// A scalar operation. A sum or a product of one operand is that operand.
    pub fn apply(&mut self, op: Op, operands: impl Into<Vec<ExprId>>, span: Span) -> ExprId {
        match operands.into() {
            only if only.len() == 1 && matches!(op, Op::Add | Op::Mul) => only[0],
            operands => self.add(Node::Apply(op, operands), span),
        }
    }

    pub fn symbol(&mut self, name: &str) -> Symbol {
        self.symbols.symbol(name)
    }

    /// A loop index of the compiler's own, which no index of a document can capture.
    pub fn private_symbol(&mut self, name: &str) -> Symbol {
        self.symbols.private_symbol(name)
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.symbols.name(symbol)
    }

    /// A graph for the final model, with the same symbols and no nodes.
    pub fn symbols(&self) -> Exprs {
        self.symbols.clone()
    }

    pub fn ids(&self) -> impl Iterator<Item = ExprId> + use<> {
        self.slots.ids()
    }

    /// The first place where the expression is written.
    pub fn span(&self, id: ExprId) -> Span {
        self.slots[id].span
    }

    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.slots[id].expr
    }

    /// The node that an expression is, unless it is a marker.
    pub fn node(&self, id: ExprId) -> Option<&Node> {
        match self.expr(id) {
            Expr::Plain(node) => Some(node),
            Expr::Marked(..) => None,
        }
    }

    /// The variables that some expressions name.
    pub fn variables_under(&self, roots: impl IntoIterator<Item = ExprId>) -> FxHashSet<VarId> {
        let mut variables = FxHashSet::default();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<ExprId> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            match self.expr(id) {
                Expr::Plain(Node::Var(variable)) => _ = variables.insert(*variable),
                expr if seen.insert(id) => expr.for_each_operand(|operand| pending.push(operand)),
                _ => {}
            }
        }
        variables
    }

    /// The variable of `D(variable)`, if that is exactly what an expression is.
    pub fn differentiated_variable(&self, id: ExprId) -> Option<VarId> {
        let Node::Derivative(operand) = self.node(id)? else { return None };
        let Node::Var(variable) = self.node(*operand)? else { return None };
        Some(*variable)
    }
}

/// Indexing gives the node inside any markers, which is what the final model will hold.
impl Index<ExprId> for Graph {
    type Output = Node;

    fn index(&self, mut id: ExprId) -> &Node {
        loop {
            match self.expr(id) {
                Expr::Plain(node) => return node,
                Expr::Marked(_, inner) => id = *inner,
            }
        }
    }
}
