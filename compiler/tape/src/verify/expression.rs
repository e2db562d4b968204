//! The rules for expressions.

use super::{Check, require};
use crate::{BinaryOp, Expr, Fold, MAX_LEVELS, Node, Range, Size, Subs, Tape, Type, UnaryOp};

impl Tape {
    /// Whether the builder may be given this node.
    pub(crate) fn check_node(&self, node: &Node) -> Check {
        let is_size = |size: Size| size.index() < self.interface.sizes.len();
        match *node {
            Node::Float(ty, _) => require!(ty.is_float(), "a float literal has the type {ty:?}"),
            Node::Int(_) | Node::Bool(_) | Node::Convert(..) => {}
            Node::Index { level, range, size } => {
                require!(usize::from(level) < MAX_LEVELS, "there are only {MAX_LEVELS} levels of indices");
                require!(range.lo <= range.hi && size.is_none_or(is_size), "i{level} has no proper range");
            }
            Node::Size(size) => require!(is_size(size), "a size is not declared"),
            Node::Affine(..) => self.check_all(&node.operands(), Type::Int, "a term of a sum")?,
            Node::Unary(op, a) => require!(takes_one(op, self.ty(a)), "`{}` does not take {:?}", op.name(), self.ty(a)),
            Node::Binary(op, a, b) => self.check_binary(op, a, b)?,
            Node::Fma(a, b, c) => {
                require!(self.ty(a).is_float(), "`fma` does not take {:?}", self.ty(a));
                self.check_all(&[b, c], self.ty(a), "an operand of `fma`")?;
            }
            Node::Compare(_, a, b) => {
                require!(self.ty(a) != Type::Bool, "conditions cannot be compared");
                self.check_all(&[b], self.ty(a), "the right side of a comparison")?;
            }
            Node::Select(condition, a, b) => {
                self.check_all(&[condition], Type::Bool, "the condition of a select")?;
                self.check_all(&[b], self.ty(a), "the second arm of a select")?;
            }
            Node::Read(value, ref subs) => self.check_subscripts(subs, self[value].shape.len())?,
            Node::Prior(_, ref subs) => self.check_all(subs, Type::Int, "a subscript")?,
            Node::Fold(ref fold) => self.check_fold(fold, &[])?,
            Node::Guarded { .. } => return Err("a guard is left inside the statement".into()),
        }
        Ok(())
    }

    pub(crate) fn check_all(&self, exprs: &[Expr], ty: Type, what: &str) -> Check {
        exprs.iter().try_for_each(|&expr| {
            require!(self.ty(expr) == ty, "{what} must be {ty:?}, not {:?}", self.ty(expr));
            Ok(())
        })
    }

    pub(super) fn check_subscripts(&self, subs: &[Expr], rank: usize) -> Check {
        require!(subs.len() == rank, "an array of rank {rank} has {} subscripts", subs.len());
        self.check_all(subs, Type::Int, "a subscript")
    }

    fn check_binary(&self, op: BinaryOp, a: Expr, b: Expr) -> Check {
        let ty = self.ty(a);
        let name = op.name();
        require!(takes_two(op, ty) && self.ty(b) == ty, "`{name}` does not take {ty:?} and {:?}", self.ty(b));
        let literal = self.as_int(b).unwrap_or(-1);
        match (op, ty) {
            (BinaryOp::Div | BinaryOp::Mod, Type::Int) => require!(literal > 0, "`{name}` needs a positive literal"),
            (BinaryOp::Shl | BinaryOp::Shr, _) => require!((0..64).contains(&literal), "`{name}` needs 0 to 63"),
            _ => {}
        }
        Ok(())
    }

    /// `extras` are computed with each term.
    pub(super) fn check_fold(&self, fold: &Fold, extras: &[Expr]) -> Check {
        let first = usize::from(fold.level);
        let loops = fold.bounds.len();
        require!(first < MAX_LEVELS && first + loops <= MAX_LEVELS, "there are only {MAX_LEVELS} levels of indices");
        let stays_below = |expr: &Expr, level: usize| u128::from(self.facts(*expr).levels) >> level == 0;
        for (depth, &(start, end)) in fold.bounds.iter().enumerate() {
            self.check_all(&[start, end], Type::Int, "a bound")?;
            let level = first + depth;
            require!([start, end].iter().all(|e| stays_below(e, level)), "a bound of i{level} uses a later index");
        }
        self.check_all(&[fold.filter], Type::Bool, "a filter")?;
        require!(self.ty(fold.term) != Type::Bool, "the term of a fold is a condition");
        let is_closed = [fold.filter, fold.term].iter().chain(extras).all(|expr| stays_below(expr, first + loops));
        require!(is_closed, "the fold over i{first} uses an index above its own");
        Ok(())
    }
}

fn takes_one(op: UnaryOp, ty: Type) -> bool {
    match op {
        UnaryOp::Not => ty == Type::Bool,
        UnaryOp::Encode => ty == Type::F64,
        UnaryOp::Decode => ty == Type::Int,
        UnaryOp::Neg | UnaryOp::Abs => ty != Type::Bool,
        _ => ty.is_float(),
    }
}

fn takes_two(op: BinaryOp, ty: Type) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or => !ty.is_float(),
        BinaryOp::Mod | BinaryOp::Shl | BinaryOp::Shr => ty == Type::Int,
        BinaryOp::Pow | BinaryOp::Atan2 => ty.is_float(),
        _ => ty != Type::Bool,
    }
}

/// The [`Node::Index`] expressions that are free in each expression that has been checked.
pub(super) struct FreeIndices<'a> {
    tape: &'a Tape,
    known: Vec<Option<Subs>>,
}

impl<'a> FreeIndices<'a> {
    pub fn new(tape: &'a Tape) -> Self {
        FreeIndices { tape, known: vec![None; tape.expr_count()] }
    }

    /// Checks every expression under the roots, and gives their free indices.
    pub fn under(&mut self, roots: &[Expr]) -> Result<Subs, String> {
        for expr in self.tape.postorder_where(roots, |expr| self.known[expr.index()].is_none()) {
            let node = &self.tape[expr];
            self.tape.check_node(node)?;
            self.known[expr.index()] = Some(match node {
                Node::Index { .. } => Subs::from_slice(&[expr]),
                Node::Fold(fold) => self.bind_loops(fold, self.union(&node.operands()))?,
                _ => self.union(&node.operands()),
            });
        }
        Ok(self.union(roots))
    }

    fn union(&self, exprs: &[Expr]) -> Subs {
        let mut all: Subs = exprs.iter().flat_map(|expr| self.known[expr.index()].iter().flatten().copied()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The indices that stay free outside a fold.
    pub fn bind_loops(&self, fold: &Fold, free: Subs) -> Result<Subs, String> {
        fold.bounds.iter().enumerate().try_fold(free, |free, (depth, &(start, end))| {
            self.bind(&self.tape.counter_node(usize::from(fold.level) + depth, start, end), free)
        })
    }

    /// The indices that stay free outside the loop whose own index is `binder`.
    pub fn bind(&self, binder: &Node, mut free: Subs) -> Result<Subs, String> {
        let parts = |node: &Node| match *node {
            Node::Index { level, range, size } => (level, range, size),
            _ => unreachable!("only indices are bound"),
        };
        let (level, taken, loop_size) = parts(binder);
        for &index in &free {
            let (own_level, claimed, size) = parts(&self.tape[index]);
            if own_level == level {
                let Range { lo, hi } = taken;
                require!(
                    claimed.covers(taken),
                    "i{level} runs from {lo} to {hi}, not from {} to {}",
                    claimed.lo,
                    claimed.hi
                );
                require!(size.is_none() || size == loop_size, "i{level} does not follow the size that it names");
            }
        }
        free.retain(|index| self.tape.facts(*index).levels != 1 << level);
        Ok(free)
    }
}
