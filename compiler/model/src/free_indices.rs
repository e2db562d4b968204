//! The loop indices that each expression uses and does not bind.

use crate::exprs::Exprs;
use crate::ids::{ExprId, Symbol};
use crate::node::Node;
use crate::table::Table;
use crate::walk::{HoldsIds, Id};
use std::rc::Rc;

/// The free indices of every node, sorted. A node that adds none shares the list of an operand.
pub(crate) fn free_indices(exprs: &Exprs) -> Table<ExprId, Rc<[Symbol]>> {
    let none: Rc<[Symbol]> = Rc::new([]);
    let mut table: Table<ExprId, Rc<[Symbol]>> = Table::default();
    for id in exprs.ids() {
        let node = &exprs[id];
        // The symbols of other nodes name operators and coordinates.
        let names_indices = matches!(node, Node::Loop(_) | Node::Faq(_));
        let mut free = Vec::new();
        let mut longest = &none;
        node.for_each_id(&mut |id| match id {
            Id::Symbol(index) if names_indices => free.push(index),
            Id::Expr(operand) => {
                free.extend_from_slice(&table[operand]);
                longest = std::cmp::max_by_key(longest, &table[operand], |list| list.len());
            }
            _ => {}
        });
        free.sort_unstable();
        free.dedup();
        if let Node::Faq(faq) = node {
            let mut bound: Vec<Symbol> = faq.ranges.iter().map(|&(index, _)| index).collect();
            bound.sort_unstable();
            free.retain(|index| bound.binary_search(index).is_err());
        }
        let free = if **longest == *free { longest.clone() } else { free.into() };
        table.push(free);
    }
    table
}
