//! Finds what only one arm of a condition needs, so that a costly arm can be skipped.
//!
//! Each arm that may be worth a branch is a region within the region of its condition. An expression belongs to the
//! innermost region that holds all its uses.

use super::emit::Block;
use crate::cost;
use esmc_tape::{Expr, Node, Tape};
use rustc_hash::FxHashMap;

/// Deeper arms are computed without a branch.
const MAX_DEPTH: usize = 24;

struct Region {
    parent: usize,
    depth: usize,
    cost: i64,
    /// Its block, while it is being filled as an arm.
    block: Option<Block>,
}

/// The regions of some expressions. Region 0 holds everything.
#[derive(Default)]
pub struct Regions {
    regions: Vec<Region>,
    homes: FxHashMap<Expr, usize>,
    /// The regions of a select's arms, or of a fold's term.
    arms: FxHashMap<Expr, [usize; 2]>,
}

impl Regions {
    /// Conditions that depend on the levels in `varying` differ among lanes, and so have no regions.
    pub fn new(tape: &Tape, roots: &[Expr], varying: u64) -> Self {
        let whole = Region { parent: 0, depth: 0, cost: 0, block: None };
        let mut this = Regions { regions: vec![whole], ..Regions::default() };
        this.homes.extend(roots.iter().map(|&root| (root, 0)));
        for &expr in tape.postorder(roots).iter().rev() {
            let home = this.homes[&expr];
            let node = &tape[expr];
            let (condition, cost) = match node {
                Node::Select(condition, ..) => (Some(*condition), 1),
                Node::Fold(fold) => (Some(fold.filter), cost::of_fold(tape, fold)),
                _ => (None, cost::own(tape, expr)),
            };
            this.regions[home].cost = this.regions[home].cost.saturating_add(cost);
            let operands = node.operands();
            let mut uses = vec![home; operands.len()];
            let can_branch = |x: Expr| !tape.is_literal(x) && tape.facts(x).levels & varying == 0;
            if condition.is_some_and(can_branch) && this.regions[home].depth < MAX_DEPTH {
                let arms = [this.add(home), this.add(home)];
                this.arms.insert(expr, arms);
                let count = if let Node::Select(..) = node { 2 } else { 1 };
                uses.splice(operands.len() - count.., arms[..count].iter().copied());
            }
            for (&operand, region) in operands.iter().zip(uses) {
                let common = this.homes.get(&operand).map_or(region, |&known| this.common(known, region));
                this.homes.insert(operand, common);
            }
        }
        for region in (1..this.regions.len()).rev() {
            let Region { parent, cost, .. } = this.regions[region];
            this.regions[parent].cost = this.regions[parent].cost.saturating_add(cost);
        }
        this
    }

    fn add(&mut self, parent: usize) -> usize {
        self.regions.push(Region { parent, depth: self.regions[parent].depth + 1, cost: 0, block: None });
        self.regions.len() - 1
    }

    fn common(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            let deeper = if self.regions[a].depth >= self.regions[b].depth { &mut a } else { &mut b };
            *deeper = self.regions[*deeper].parent;
        }
        a
    }

    /// The regions of an expression's arms, if one of them costs at least `least`.
    pub fn costly_arms(&self, expr: Expr, least: i64) -> Option<[usize; 2]> {
        self.arms.get(&expr).copied().filter(|arms| arms.iter().any(|&arm| self.regions[arm].cost >= least))
    }

    pub fn set_block(&mut self, region: usize, block: Option<Block>) {
        self.regions[region].block = block;
    }

    /// The blocks of the arms that an expression belongs to, innermost first.
    pub fn blocks(&self, expr: Expr) -> impl Iterator<Item = Block> {
        let outwards = |&region: &usize| (region != 0).then(|| self.regions[region].parent);
        std::iter::successors(self.homes.get(&expr).copied(), outwards).filter_map(|region| self.regions[region].block)
    }
}
