//! Groups the claims, so that top-level components that read or feed one another are together.

use crate::flatten::draft::{Claim, Claims, Graph, Relation};
use crate::flatten::names::Names;
use esmc_model::{ComponentId, ExprId, Node, Table};
use std::collections::BTreeMap;

pub fn of<'a>(claims: &'a Claims, names: &Names, graph: &Graph) -> Vec<Vec<&'a Claim>> {
    let assembly = names.assembly;
    let mut partition = Partition(assembly.parts.ids().collect());

    // For each expression, a top-level component whose variables it reads. Operands precede their users.
    let mut reads: Table<ExprId, Option<ComponentId>> = Table::default();
    for id in graph.ids() {
        let mut read = if let Some(Node::Var(variable)) = graph.node(id) { Some(names.owner(*variable)) } else { None };
        graph.expr(id).for_each_operand(|operand| read = partition.join(read, reads[operand]));
        reads.push(read);
    }

    for claim in claims.iter() {
        let own = Some(assembly.top(claim.component));
        for expr in claim.relation.exprs() {
            partition.join(own, reads[expr]);
        }
        if let Relation::Merges(merger) = claim.relation {
            partition.join(own, Some(names.owner(merger.survivor)));
        }
    }

    let mut groups: BTreeMap<ComponentId, Vec<&Claim>> = BTreeMap::new();
    for claim in claims.iter() {
        groups.entry(partition.find(assembly.top(claim.component))).or_default().push(claim);
    }
    groups.into_values().collect()
}

/// Disjoint sets of components, each member pointing towards the one that stands for its set.
struct Partition(Table<ComponentId, ComponentId>);

impl Partition {
    fn find(&mut self, mut member: ComponentId) -> ComponentId {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Unites the sets of two components, and gives either.
    fn join(&mut self, a: Option<ComponentId>, b: Option<ComponentId>) -> Option<ComponentId> {
        if let (Some(a), Some(b)) = (a, b) {
            let a = self.find(a);
            let b = self.find(b);
            self.0[a.max(b)] = a.min(b);
        }
        a.or(b)
    }
}
