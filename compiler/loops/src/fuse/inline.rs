//! Computes a value where it is read, if that costs no more than storing it and loading it back.
//!
//! Consumers are judged first, so that a producer knows how often it would be computed in the end. A value that is
//! read once for each cell always qualifies; across a stencil only a cheap one does.

use super::siblings::Siblings;
use crate::reads::{self, Replacer};
use crate::sections::Section;
use crate::{Tuning, cost};
use esmc_tape::{Def, Expr, Node, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The cost of storing a cell.
const STORE: f64 = 2.0;
/// The most operations that further copies of one body may add.
const GROWTH: usize = 64;
/// The longest chain of values that are computed within one another at shifted subscripts.
const CHAIN: usize = 16;

/// A value and how it is now computed.
pub struct Item {
    pub value: Value,
    pub def: Def,
}

/// How a value is used, once its consumers are where they will be.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The places in the code.
    sites: usize,
    /// The cells that are read, counted with repeats.
    reads: f64,
    /// The longest chain of inlined values above it.
    chain: usize,
    /// Whether it is read at subscripts from data, which would turn each of its own loads into a gather.
    gathered: bool,
    /// Whether it is read by a loop that has one lane and one thread.
    serial: bool,
    /// Whether it must be in memory.
    pinned: bool,
}

pub fn inline(tape: &mut Tape, section: &Section, siblings: &Siblings, tuning: &Tuning) -> Vec<Item> {
    let chosen = choose(tape, section, siblings, tuning);
    let mut bodies = FxHashMap::<Value, Expr>::default();
    let mut replacer = Replacer::default();
    let mut items = Vec::new();
    for &value in &section.members {
        let mut hook = |tape: &mut Tape, node: &Node| match node {
            Node::Read(read, subs) => Some(reads::in_place_of(tape, *read, *bodies.get(read)?, subs)),
            _ => None,
        };
        match tape[value].def.clone().map(|root| replacer.apply(tape, root, &mut hook)) {
            Def::Map(body) if chosen.contains(&value) => _ = bodies.insert(value, body),
            def => items.push(Item { value, def }),
        }
    }
    items
}

fn choose(tape: &mut Tape, section: &Section, siblings: &Siblings, tuning: &Tuning) -> FxHashSet<Value> {
    let mut demands = FxHashMap::<Value, Demand>::default();
    let mut chosen = FxHashSet::default();
    for &value in section.members.iter().rev() {
        let statement = tape[value].clone();
        let axes = tape.axes(&statement.shape);
        let cells = cost::nominal_cells(&statement.shape) as f64;
        let mut own = demands.remove(&value).unwrap_or_default();
        own.pinned |= section.results.contains(&value) || siblings.contains_key(&value);
        match statement.def {
            Def::Map(body) if pays(tape, body, cells, own, tuning) => _ = chosen.insert(value),
            Def::Routine(_, ref arguments) => {
                arguments.iter().for_each(|&x| demands.entry(x).or_default().pinned = true)
            }
            Def::Pack(_) => own = Demand { sites: 1, reads: 1.0, ..Demand::default() },
            Def::Scatter { ref fold, .. } => {
                own = Demand { sites: 1, reads: cost::trips(tape, fold) as f64, serial: true, ..Demand::default() }
            }
            Def::Sweep { .. } => own = Demand { sites: 1, reads: cells, serial: axes.len() == 1, ..Demand::default() },
            _ => own = Demand { sites: 1, reads: cells, serial: cells <= 1.0, ..Demand::default() },
        }
        for site in reads::sites(tape, &statement.def.roots(), axes.len()) {
            let demand = demands.entry(site.value).or_default();
            demand.sites = demand.sites.saturating_add(own.sites);
            demand.reads += own.reads * site.repeats as f64;
            demand.chain = demand.chain.max(own.chain + usize::from(site.subs != axes || own.chain > 0));
            demand.serial |= own.serial && section.hot;
            demand.gathered |= own.gathered || site.subs.iter().any(|&sub| tape.facts(sub).reads);
        }
    }
    chosen
}

fn pays(tape: &Tape, body: Expr, cells: f64, demand: Demand, tuning: &Tuning) -> bool {
    if demand.pinned || demand.chain > CHAIN {
        return false;
    }
    let (cost, size) = (cost::total(tape, &[body]) as f64, cost::size(tape, &[body]));
    // Each read saves a load, and nothing is computed or stored beforehand.
    let loads = if cells > 1.0 { 1.0 } else { 0.0 };
    let extra = demand.reads / cells.max(1.0) * (cost - loads) - cost - STORE;
    let is_small = (demand.sites.max(1) - 1).saturating_mul(size) <= GROWTH || cost <= loads && size <= GROWTH / 8;
    let loses_vectors = demand.serial && demand.reads > 1.0 && cells > 1.0 && cost >= cost::SERIAL_TERM as f64;
    extra <= tuning.recompute_cost as f64 && is_small && !loses_vectors && (!demand.gathered || cost <= 2.0)
}
