//! Replacing indices by expressions, without capture by the loops of a fold.

use crate::{Expr, Fold, Node, Range, Tape, deep};
use rustc_hash::FxHashMap;

/// What [`Tape::narrow`] gives.
pub struct Narrowed {
    /// The index with the narrower range.
    pub index: Expr,
    /// The expressions in terms of it.
    pub exprs: Vec<Expr>,
}

/// One scope of a substitution.
#[derive(Default)]
struct Scope {
    /// The image of each level; a level without one stays.
    images: Vec<Option<Expr>>,
    /// The levels that have an image.
    mapped: u64,
    /// The levels that this scope's own fold binds. Expressions without any of them belong to an outer scope.
    own: u64,
    known: FxHashMap<Expr, Expr>,
    /// In the outermost scope: the lowest level for every fold, if there is one.
    floor: Option<usize>,
}

impl Tape {
    /// `expr` with the index of each level `k` replaced by `images[k]`, and simplified again.
    ///
    /// The result equals `expr` wherever each image lies in the range of the index that it replaces.
    pub fn substitute(&mut self, expr: Expr, images: &[Expr]) -> Expr {
        self.substitute_all(&[expr], images)[0]
    }

    /// [`Tape::substitute`] for several expressions, which share the work.
    pub fn substitute_all(&mut self, exprs: &[Expr], images: &[Expr]) -> Vec<Expr> {
        self.substitute_some(exprs, images.iter().copied().map(Some).collect())
    }

    /// [`Tape::substitute_all`] for the index of one level only.
    pub fn substitute_one(&mut self, exprs: &[Expr], level: usize, image: Expr) -> Vec<Expr> {
        self.substitute_some(exprs, (0..=level).map(|k| (k == level).then_some(image)).collect())
    }

    /// Some expressions where the index at `level` is known to lie in `range`. The builder then decides every edge,
    /// wrap and region that it can.
    pub fn narrow(&mut self, exprs: &[Expr], level: usize, range: Range) -> Narrowed {
        let index = self.make(Node::Index { level: level as u8, range, size: None });
        Narrowed { index, exprs: self.substitute_one(exprs, level, index) }
    }

    /// [`Tape::substitute_all`], where a level without an image stays.
    pub fn substitute_some(&mut self, exprs: &[Expr], images: Vec<Option<Expr>>) -> Vec<Expr> {
        self.substitute_from(exprs, images, None)
    }

    /// [`Tape::substitute_some`], which also makes every fold again, with its loops at `floor` or above.
    pub fn substitute_above(&mut self, exprs: &[Expr], images: Vec<Option<Expr>>, floor: usize) -> Vec<Expr> {
        self.substitute_from(exprs, images, Some(floor))
    }

    fn substitute_from(&mut self, exprs: &[Expr], images: Vec<Option<Expr>>, floor: Option<usize>) -> Vec<Expr> {
        let mapped =
            images.iter().enumerate().fold(0, |mask, (level, image)| mask | u64::from(image.is_some()) << level);
        let mut scopes = vec![Scope { images, mapped, floor, ..Scope::default() }];
        exprs.iter().map(|&expr| self.image(expr, &mut scopes)).collect()
    }

    fn image(&mut self, expr: Expr, scopes: &mut Vec<Scope>) -> Expr {
        let levels = self.facts(expr).levels;
        // The innermost scope that binds one of its indices remembers its image, so the loops within share that.
        let home = scopes.iter().rposition(|scope| scope.own & levels != 0).unwrap_or(0);
        if levels & scopes[home].mapped == 0 && scopes[0].floor.is_none() {
            return expr;
        }
        if let Some(&known) = scopes[home].known.get(&expr) {
            return known;
        }
        let image = deep(|| match self[expr].clone() {
            Node::Index { level, .. } => scopes[home].images.get(usize::from(level)).copied().flatten().unwrap_or(expr),
            Node::Fold(fold) => self.fold_image(&fold, levels, scopes),
            node => {
                let node = node.map(|operand| self.image(operand, scopes));
                self.make(node)
            }
        });
        scopes[home].known.insert(expr, image);
        image
    }

    /// Moves the loops to just above the levels that are free in the result, and narrows their indices.
    fn fold_image(&mut self, fold: &Fold, free: u64, scopes: &mut Vec<Scope>) -> Expr {
        let outer = scopes.last().expect("the outermost scope stays");
        let mut images = outer.images.clone();
        let mut mapped = outer.mapped;
        let image_levels = |level: usize| match images.get(level) {
            Some(&Some(image)) => self.facts(image).levels,
            _ => 1 << level,
        };
        let free_after = (0..64).filter(|level| free >> level & 1 == 1).map(image_levels).fold(0, |a, b| a | b);
        // What is earlier in a sweep depends on the sweep's own index, which a fold must therefore not shadow.
        let least = if fold.operands().any(|operand| self.facts(operand).prior) { fold.level.into() } else { 0 };
        let least = scopes[0].floor.unwrap_or(least);
        let first = (64 - free_after.leading_zeros() as usize).max(least);
        let depth = scopes.len();
        let mut bounds = smallvec::SmallVec::new();
        for (k, &(start, end)) in fold.bounds.iter().enumerate() {
            let start = self.image(start, scopes);
            let end = self.image(end, scopes);
            bounds.push((start, end));
            let level = usize::from(fold.level) + k;
            images.resize(images.len().max(level + 1), None);
            images[level] = Some(self.counter(first + k, start, end));
            mapped |= 1 << level;
            scopes.push(Scope { images: images.clone(), mapped, own: 1 << level, ..Scope::default() });
        }
        let filter = self.image(fold.filter, scopes);
        let term = self.image(fold.term, scopes);
        scopes.truncate(depth);
        self.fold(Fold { op: fold.op, level: first as u8, bounds, filter, term })
    }
}
