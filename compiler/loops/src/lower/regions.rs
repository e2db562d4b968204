//! Finds what only one arm of a condition needs, so that a costly arm can be skipped.
//!
//! Each arm that may be worth a branch is a region within the region of its condition. An expression belongs to the
//! innermost region that holds all its uses.

use super::emit::Block;
use crate::cost;
use esmc_plan::entity;
use esmc_tape::{Expr, Node, Tape};
use rustc_hash::FxHashMap;

/// Deeper arms are computed without a branch.
const MAX_DEPTH: usize = 24;

entity! {
    /// An arm, or everything.
    Region
}

struct RegionData {
    parent: Region,
    depth: usize,
    /// Of what it holds, the regions within it included.
    cost: i64,
    /// Its block, while it is being filled as an arm.
    block: Option<Block>,
}

/// The regions of some expressions. The first holds everything.
#[derive(Default)]
pub struct Regions {
    regions: Vec<RegionData>,
    homes: FxHashMap<Expr, Region>,
    /// The regions of a select's arms, or of a fold's term.
    arms: FxHashMap<Expr, [Region; 2]>,
}

impl Regions {
    /// Conditions that depend on the levels in `varying` differ among lanes, and so have no regions.
    pub fn new(tape: &Tape, roots: &[Expr], varying: u64) -> Self {
        let everything = Region::new(0);
        let data = RegionData { parent: everything, depth: 0, cost: 0, block: None };
        let mut this = Regions { regions: vec![data], ..Regions::default() };
        this.homes.extend(roots.iter().map(|&root| (root, everything)));
        // Users first, so that the home of an expression is settled when its turn comes.
        for &expr in tape.postorder(roots).iter().rev() {
            this.visit(tape, expr, varying);
        }
        // A region comes after its parent.
        for region in (1..this.regions.len()).rev() {
            let RegionData { parent, cost, .. } = this.regions[region];
            this.charge(parent, cost);
        }
        this
    }

    /// Charges an expression to its home, and notes in which region it uses each operand.
    fn visit(&mut self, tape: &Tape, expr: Expr, varying: u64) {
        let home = self.homes[&expr];
        let node = &tape[expr];
        let (condition, cost) = match node {
            Node::Select(condition, ..) => (Some(*condition), 1),
            Node::Fold(fold) => (Some(fold.filter), cost::of_fold(tape, fold)),
            _ => (None, cost::own(tape, expr)),
        };
        self.charge(home, cost);
        let operands = node.operands();
        let mut uses = vec![home; operands.len()];
        let can_branch = |condition: Expr| !tape.is_literal(condition) && tape.facts(condition).levels & varying == 0;
        if condition.is_some_and(can_branch) && self.data(home).depth < MAX_DEPTH {
            let arms = [self.add(home), self.add(home)];
            self.arms.insert(expr, arms);
            // The arms of a select are its last two operands, and the term of a fold is its last.
            let count = if let Node::Select(..) = node { 2 } else { 1 };
            uses.splice(operands.len() - count.., arms[..count].iter().copied());
        }
        for (&operand, region) in operands.iter().zip(uses) {
            let common = self.homes.get(&operand).map_or(region, |&known| self.common(known, region));
            self.homes.insert(operand, common);
        }
    }

    fn data(&self, region: Region) -> &RegionData {
        &self.regions[region.index()]
    }

    fn charge(&mut self, region: Region, cost: i64) {
        let total = &mut self.regions[region.index()].cost;
        *total = total.saturating_add(cost);
    }

    fn add(&mut self, parent: Region) -> Region {
        self.regions.push(RegionData { parent, depth: self.data(parent).depth + 1, cost: 0, block: None });
        Region::new(self.regions.len() - 1)
    }

    /// The innermost region that holds both.
    fn common(&self, mut a: Region, mut b: Region) -> Region {
        while a != b {
            let deeper = if self.data(a).depth >= self.data(b).depth { &mut a } else { &mut b };
            *deeper = self.data(*deeper).parent;
        }
        a
    }

    /// The regions of an expression's arms, if one of them costs at least `least`.
    pub fn costly_arms(&self, expr: Expr, least: i64) -> Option<[Region; 2]> {
        self.arms.get(&expr).copied().filter(|arms| arms.iter().any(|&arm| self.data(arm).cost >= least))
    }

    pub fn set_block(&mut self, region: Region, block: Option<Block>) {
        self.regions[region.index()].block = block;
    }

    /// The blocks of the arms that an expression belongs to, innermost first.
    pub fn blocks(&self, expr: Expr) -> impl Iterator<Item = Block> {
        let outwards = |&region: &Region| Some(self.data(region).parent).filter(|&parent| parent != region);
        std::iter::successors(self.homes.get(&expr).copied(), outwards).filter_map(|region| self.data(region).block)
    }
}
