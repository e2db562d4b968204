//! Finds values of one rule that share most of their work, such as the adjoints of the reads of one stencil.
//!
//! Each may be read just once, but at its own shift. Computed where they are read, each would repeat the shared work,
//! so they are stored, and computed in one loop nest.

use crate::cost::TreeCosts;
use crate::reads;
use crate::sections::Section;
use esmc_tape::{Def, Rule, Shape, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The least cost of a shared part that is worth some stores.
const SHARED: i64 = 24;

/// For each value that has siblings, all of them and itself.
pub type Siblings = FxHashMap<Value, Rc<[Value]>>;

/// The siblings among the members of a section.
pub fn find(tape: &mut Tape, section: &Section) -> Siblings {
    let mut families = FxHashMap::<(Rule, Shape), Vec<Value>>::default();
    for &value in &section.members {
        if matches!(tape[value].def, Def::Map(_)) && !section.results.contains(&value) {
            families.entry((tape[value].rule, tape[value].shape.clone())).or_default().push(value);
        }
    }
    families.retain(|_, family| family.len() > 1);
    if families.is_empty() {
        return Siblings::default();
    }
    let shifted = shifted(tape, section);
    let mut costs = TreeCosts::default();
    let mut siblings = Siblings::default();
    for family in families.into_values().filter(|family| family.iter().any(|value| shifted.contains(value))) {
        let sharers: Rc<[Value]> = sharers(tape, &family, &mut costs).into();
        if sharers.iter().any(|value| shifted.contains(value)) {
            siblings.extend(sharers.iter().map(|&value| (value, sharers.clone())));
        }
    }
    siblings
}

/// The values that something reads other than cell by cell.
fn shifted(tape: &mut Tape, section: &Section) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    for &value in &section.members {
        let axes = tape.axes(&tape[value].shape.clone());
        let sites = reads::sites(tape, &tape[value].def.roots(), axes.len());
        found.extend(sites.iter().filter(|site| site.subs != axes && !site.subs.is_empty()).map(|site| site.value));
    }
    found
}

/// Those of a family that have a costly part in common with another.
fn sharers(tape: &Tape, family: &[Value], costs: &mut TreeCosts) -> Vec<Value> {
    let mut owners = FxHashMap::default();
    let mut found = FxHashSet::default();
    for &value in family {
        tape.postorder_where(&tape[value].def.roots(), |expr| {
            let owner = *owners.entry(expr).or_insert(value);
            if owner != value && costs.of(tape, expr) >= SHARED {
                found.extend([owner, value]);
            }
            owner == value
        });
    }
    family.iter().copied().filter(|value| found.contains(value)).collect()
}
