//! Finds the groups of recurrences: arrays that read one another, cell by cell and with some lag.
//!
//! A cycle of any other kind is left alone here, and is refused as a cycle when it is lowered.

use super::equations::{Equations, Gives};
use super::patterns::{as_variable, subscripted};
use esmc_model::{ExprId, Exprs, Node, VarId};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The group of each variable that is in one.
#[derive(Default)]
pub struct Groups(FxHashMap<VarId, Membership>);

/// A variable's group, and its own place there.
pub struct Membership {
    /// In the order of their equations.
    pub members: Rc<[VarId]>,
    pub position: usize,
    /// A member that this variable reads whole, as well as cell by cell.
    pub read_whole: Option<VarId>,
}

impl Groups {
    pub fn find(exprs: &Exprs, equations: &Equations) -> Self {
        let mut groups = Groups::default();
        // Most models have no two candidates, and are spared the search for cycles.
        let candidates =
            equations.pieces().iter().filter(|piece| piece.gives == Gives::Value && piece.has_frame(exprs));
        if candidates.count() < 2 {
            return groups;
        }
        for nodes in cycles(exprs, equations) {
            for membership in as_group(exprs, equations, &nodes).unwrap_or_default() {
                groups.0.insert(membership.members[membership.position], membership);
            }
        }
        groups
    }

    pub fn membership(&self, variable: VarId) -> Option<&Membership> {
        self.0.get(&variable)
    }

    /// The first member of a variable's group, or the variable itself if it is in none.
    pub fn leader(&self, variable: VarId) -> VarId {
        self.membership(variable).map_or(variable, |membership| membership.members[0])
    }
}

/// The sets of nodes that all depend on one another, where an observed variable depends on its right sides.
fn cycles(exprs: &Exprs, equations: &Equations) -> Vec<FxHashSet<ExprId>> {
    let mut edges = Vec::new();
    for id in exprs.ids() {
        let mut depends_on = |other: ExprId| edges.push((NodeIndex::new(id.index()), NodeIndex::new(other.index())));
        match &exprs[id] {
            Node::Var(variable) => equations[*variable].definitions.iter().for_each(|piece| depends_on(piece.rhs)),
            node => node.for_each_operand(depends_on),
        }
    }
    let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    let cycles = components.into_iter().filter(|nodes| nodes.len() > 1);
    cycles.map(|nodes| nodes.iter().map(|node| ExprId::new(node.index())).collect()).collect()
}

/// The variables among some nodes that depend on one another, if they are a group.
fn as_group(exprs: &Exprs, equations: &Equations, nodes: &FxHashSet<ExprId>) -> Option<Vec<Membership>> {
    let mut members: Vec<VarId> = nodes.iter().filter_map(|&id| as_variable(exprs, id)).collect();
    members.sort_by_key(|&member| equations[member].definitions[0].number);
    members.dedup();

    let reads_of = |&member: &VarId| match &equations[member].definitions[..] {
        [piece] if piece.has_frame(exprs) => Some(Reads::within(exprs, piece.rhs, nodes)),
        _ => None,
    };
    let reads: Vec<Reads> = members.iter().map(reads_of).collect::<Option<_>>()?;
    let is_by_cell = reads.iter().all(|reads| reads.whole.iter().all(|member| reads.by_cell.contains(member)));
    if members.len() < 2 || !is_by_cell || !reads.iter().any(|reads| reads.may_lag) {
        return None;
    }

    let members: Rc<[VarId]> = members.into();
    let membership = |position: usize| {
        let read_whole = reads[position].whole.first().copied();
        Membership { members: members.clone(), position, read_whole }
    };
    Some((0..members.len()).map(membership).collect())
}

/// How the equation of one member reads the members.
#[derive(Default)]
struct Reads {
    by_cell: FxHashSet<VarId>,
    whole: Vec<VarId>,
    /// Whether some subscript is more than a bare index, and so may name another cell than the reader's.
    may_lag: bool,
}

impl Reads {
    /// How an expression reads the variables among `nodes`. Every way to one of them lies within `nodes`.
    fn within(exprs: &Exprs, root: ExprId, nodes: &FxHashSet<ExprId>) -> Reads {
        let mut reads = Reads::default();
        for id in exprs.reachable([root], |id| nodes.contains(&id)) {
            let mut note_if_whole = |operand: ExprId| match exprs[operand] {
                Node::Var(member) if nodes.contains(&operand) => reads.whole.push(member),
                _ => {}
            };
            match (&exprs[id], subscripted(exprs, id)) {
                (Node::Index(array, subscripts), Some(member)) if nodes.contains(array) => {
                    subscripts.iter().copied().for_each(note_if_whole);
                    reads.by_cell.insert(member);
                    reads.may_lag |= subscripts.iter().any(|&subscript| !matches!(exprs[subscript], Node::Loop(_)));
                }
                (node, _) => node.for_each_operand(&mut note_if_whole),
            }
        }
        reads
    }
}
