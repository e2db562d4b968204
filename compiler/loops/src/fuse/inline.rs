//! Computes a value where it is read, if that costs no more than storing it and loading it back.
//!
//! Consumers are judged first, so that a producer knows how often it would be computed in the end. A value that is
//! read once for each cell always qualifies; across a stencil only a cheap one does.

use super::siblings::Siblings;
use crate::reads::{self, Replacer};
use crate::sections::Section;
use crate::{Tuning, cost};
use esmc_tape::{Def, Expr, Node, Statement, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The cost of storing a cell.
const STORE: f64 = 2.0;
/// The most operations that further copies of one body may add.
const GROWTH: usize = 64;
/// The longest chain of values that are computed within one another at shifted subscripts.
const CHAIN: usize = 16;

/// A value and how it is now computed.
pub struct Definition {
    pub value: Value,
    pub def: Def,
}

/// How a value is used, once its consumers are where they will be.
#[derive(Clone, Copy, Default)]
struct Usage {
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

/// The members of a section that keep a definition of their own, with the others written into them.
pub fn inline(tape: &mut Tape, section: &Section, siblings: &Siblings, tuning: &Tuning) -> Vec<Definition> {
    let chosen = choose(tape, section, siblings, tuning);
    let mut bodies = FxHashMap::<Value, Expr>::default();
    let mut replacer = Replacer::default();
    let mut definitions = Vec::new();
    for &value in &section.members {
        let mut hook = |tape: &mut Tape, node: &Node| match node {
            Node::Read(read, subs) => Some(reads::in_place_of(tape, *read, *bodies.get(read)?, subs)),
            _ => None,
        };
        match tape[value].def.clone().map(|root| replacer.apply(tape, root, &mut hook)) {
            Def::Map(body) if chosen.contains(&value) => _ = bodies.insert(value, body),
            def => definitions.push(Definition { value, def }),
        }
    }
    definitions
}

/// The values to inline.
fn choose(tape: &mut Tape, section: &Section, siblings: &Siblings, tuning: &Tuning) -> FxHashSet<Value> {
    let mut usages = FxHashMap::<Value, Usage>::default();
    let mut chosen = FxHashSet::default();
    for &value in section.members.iter().rev() {
        let statement = tape[value].clone();
        let axes = tape.axes(&statement.shape);
        let cells = cost::nominal_cells(&statement.shape) as f64;
        let mut own = usages.remove(&value).unwrap_or_default();
        own.pinned |= section.results.contains(&value) || siblings.contains_key(&value);
        // The operands of an inlined value are used as it is, and those of a stored one by its own loops.
        match statement.def {
            Def::Map(body) if pays(tape, body, cells, own, tuning) => _ = chosen.insert(value),
            Def::Routine(_, ref arguments) => {
                arguments.iter().for_each(|&x| usages.entry(x).or_default().pinned = true)
            }
            _ => own = by_own_loops(tape, &statement, cells),
        }
        for site in reads::sites(tape, &statement.def.roots(), axes.len()) {
            let usage = usages.entry(site.value).or_default();
            usage.sites = usage.sites.saturating_add(own.sites);
            usage.reads += own.reads * site.repeats as f64;
            usage.chain = usage.chain.max(own.chain + usize::from(site.subs != axes || own.chain > 0));
            usage.serial |= own.serial && section.hot;
            usage.gathered |= own.gathered || site.subs.iter().any(|&sub| tape.facts(sub).reads);
        }
    }
    chosen
}

/// How a statement that is stored uses its own expressions.
fn by_own_loops(tape: &Tape, statement: &Statement, cells: f64) -> Usage {
    let once = Usage { sites: 1, ..Usage::default() };
    match &statement.def {
        Def::Pack(_) => Usage { reads: 1.0, ..once },
        Def::Scatter { fold, .. } => Usage { reads: cost::trips(tape, fold) as f64, serial: true, ..once },
        Def::Sweep { .. } => Usage { reads: cells, serial: statement.shape.len() == 1, ..once },
        _ => Usage { reads: cells, serial: cells <= 1.0, ..once },
    }
}

/// Whether a value with this body and so many cells is better computed where it is read.
fn pays(tape: &Tape, body: Expr, cells: f64, usage: Usage, tuning: &Tuning) -> bool {
    if usage.pinned || usage.chain > CHAIN {
        return false;
    }
    let cost = cost::total(tape, &[body]) as f64;
    let size = cost::size(tape, &[body]);
    // Each read saves a load, and nothing is computed or stored beforehand.
    let loads = if cells > 1.0 { 1.0 } else { 0.0 };
    let extra = usage.reads / cells.max(1.0) * (cost - loads) - cost - STORE;
    let is_small = (usage.sites.max(1) - 1).saturating_mul(size) <= GROWTH || cost <= loads && size <= GROWTH / 8;
    let loses_vectors = usage.serial && usage.reads > 1.0 && cells > 1.0 && cost >= cost::SERIAL_TERM as f64;
    extra <= tuning.recompute_cost as f64 && is_small && !loses_vectors && (!usage.gathered || cost <= 2.0)
}
