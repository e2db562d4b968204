//! Finds the groups of recurrences: arrays that read one another, cell by cell and with some lag.
//!
//! A cycle of any other kind is left alone here, and is refused as a cycle when it is lowered.

use crate::analysis::{reachable, subscripted};
use crate::context::Lowerer;
use esmc_model::{ExprId, Node, VarId};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A variable's group, and its own place there.
#[derive(Clone)]
pub struct Group {
    /// In the order of their equations.
    pub members: Rc<[VarId]>,
    pub position: usize,
    /// A member that this variable reads whole, as well as cell by cell.
    pub read_whole: Option<VarId>,
}

/// How the equation of one member reads the members.
#[derive(Default)]
struct Reads {
    by_cell: FxHashSet<VarId>,
    whole: Vec<VarId>,
    /// Whether some subscript is more than a bare index, and so may name another cell than the reader's.
    may_lag: bool,
}

impl Lowerer<'_> {
    pub fn find_groups(&mut self) {
        let has_frame = |pieces: &[_]| pieces.iter().any(|piece| self.has_frame(piece));
        if self.unknowns.iter().filter(|(_, unknown)| has_frame(&unknown.definitions)).count() < 2 {
            return;
        }
        for nodes in self.cycles() {
            self.groups.extend(self.as_group(&nodes).unwrap_or_default());
        }
    }

    /// The sets of nodes that all depend on one another, where an observed variable depends on its right sides.
    fn cycles(&self) -> Vec<FxHashSet<ExprId>> {
        let exprs = &self.model.exprs;
        let mut edges = Vec::new();
        for id in (0..exprs.len()).map(ExprId::new) {
            let mut depends_on =
                |other: ExprId| edges.push((NodeIndex::new(id.index()), NodeIndex::new(other.index())));
            match &exprs[id] {
                Node::Var(variable) => {
                    self.unknowns[*variable].definitions.iter().for_each(|piece| depends_on(piece.rhs))
                }
                node => node.for_each_operand(depends_on),
            }
        }
        let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
        let cycles = components.into_iter().filter(|nodes| nodes.len() > 1);
        cycles.map(|nodes| nodes.iter().map(|node| ExprId::new(node.index())).collect()).collect()
    }

    /// The variables among some nodes that depend on one another, if they are a group.
    fn as_group(&self, nodes: &FxHashSet<ExprId>) -> Option<Vec<(VarId, Group)>> {
        let variable =
            |&id: &ExprId| if let Node::Var(variable) = self.model.exprs[id] { Some(variable) } else { None };
        let mut members: Vec<VarId> = nodes.iter().filter_map(variable).collect();
        members.sort_by_key(|&member| self.unknowns[member].definitions[0].rule);
        members.dedup();
        let reads_of = |&member: &VarId| match &self.unknowns[member].definitions[..] {
            [piece] if self.has_frame(piece) => Some(self.reads_within(piece.rhs, nodes)),
            _ => None,
        };
        let reads: Vec<Reads> = members.iter().map(reads_of).collect::<Option<_>>()?;
        let is_by_cell = reads.iter().all(|reads| reads.whole.iter().all(|member| reads.by_cell.contains(member)));
        if members.len() < 2 || !is_by_cell || !reads.iter().any(|reads| reads.may_lag) {
            return None;
        }
        let members: Rc<[VarId]> = members.into();
        let entry = |(position, reads): (usize, &Reads)| {
            (members[position], Group { members: members.clone(), position, read_whole: reads.whole.first().copied() })
        };
        Some(reads.iter().enumerate().map(entry).collect())
    }

    /// How an expression reads the variables among `nodes`. Every way to one of them lies within `nodes`.
    fn reads_within(&self, root: ExprId, nodes: &FxHashSet<ExprId>) -> Reads {
        let exprs = &self.model.exprs;
        let mut reads = Reads::default();
        for id in reachable(self.model, root, |id| nodes.contains(&id)) {
            let mut note_if_whole = |operand: ExprId| match exprs[operand] {
                Node::Var(member) if nodes.contains(&operand) => reads.whole.push(member),
                _ => {}
            };
            match (&exprs[id], subscripted(self.model, id)) {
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
