//! Lists the root document's couplings in the order in which they apply.

use super::edge::Edge;
use super::lifting::Lifting;
use super::{library, mounted};
use crate::compose::Files;
use crate::flatten::names::Names;
use crate::json::Text;
use crate::schema::CouplingType;

/// The edges to apply, with those of imported libraries in place of their imports.
pub fn edges(names: &Names, files: &mut Files) -> Vec<Edge> {
    let root = names.assembly.root();
    if root.has("coupling_roles") {
        // A library on its own has nothing to couple, and is only checked.
        library::edges(root, None);
        return Vec::new();
    }
    let mut edges = Vec::new();
    for edge in root.list("coupling").into_iter().filter_map(|json| Edge::read(json, None)) {
        match edge.coupling {
            CouplingType::Import => edges.extend(library::import(&edge.json, names, files).unwrap_or_default()),
            _ => edges.push(edge),
        }
    }
    edges.sort_by_cached_key(Turn::of);
    mounted::check(names.assembly, &edges);
    edges
}

/// What decides when an edge applies. Edges with equal turns keep the order of the list.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    coupling: CouplingType,
    /// A mean comes after the other maps, which may make a field of its source.
    is_late: bool,
    /// Sums round differently in another order, so `couple` entries go by what they say: by this, and then by `text`.
    names: Vec<Text>,
    text: String,
}

impl Turn {
    fn of(edge: &Edge) -> Turn {
        let coupling = edge.coupling;
        if coupling == CouplingType::Couple {
            return Turn { coupling, is_late: false, names: edge.names().collect(), text: edge.json.canonical() };
        }
        Turn { coupling, is_late: edge.lifting == Lifting::Mean, names: Vec::new(), text: String::new() }
    }
}
