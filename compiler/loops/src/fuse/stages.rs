//! Puts statements over one box into one loop nest, where they read one another only cell by cell.
//!
//! Each statement goes as late as its readers allow. A value that only its own stage reads stays in a register.

use super::inline::Definition;
use super::siblings::Siblings;
use super::stage::{Stage, Work, Write};
use crate::reads::{self, ReadSite, Replacer};
use esmc_tape::{Def, Expr, Node, Shape, SweepOrder, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What statements must agree on to share a stage.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Loops {
    shape: Shape,
    sweep: Option<SweepOrder>,
}

/// For each value of the section, its loops; none if it cannot share a stage.
type LoopsOf = FxHashMap<Value, Option<Loops>>;

fn loops_of(tape: &Tape, Definition { value, def }: &Definition) -> Option<Loops> {
    def.binds_axes().then(|| Loops { shape: tape[*value].shape.clone(), sweep: def.sweep_order() })
}

/// The stages of a section, in order.
pub fn form(
    tape: &mut Tape,
    definitions: Vec<Definition>,
    results: &FxHashSet<Value>,
    siblings: &Siblings,
) -> Vec<Stage> {
    let loops: LoopsOf = definitions.iter().map(|definition| (definition.value, loops_of(tape, definition))).collect();
    let Placement { heights, stored } = place(tape, &definitions, &loops, results, siblings);
    let clusters = cluster(definitions, &loops, &heights);
    clusters.into_iter().flat_map(|cluster| stages_of(tape, &cluster.members, &stored)).collect()
}

/// How late each value can be computed.
struct Placement {
    /// For each value that a result needs, the number of stages that must follow it.
    heights: FxHashMap<Value, usize>,
    /// The results, and the values that a later stage reads.
    stored: FxHashSet<Value>,
}

fn place(
    tape: &mut Tape,
    definitions: &[Definition],
    loops: &LoopsOf,
    results: &FxHashSet<Value>,
    siblings: &Siblings,
) -> Placement {
    let mut heights: FxHashMap<Value, usize> = results.iter().map(|&value| (value, 0)).collect();
    // Each value that is read, with the height of its reader.
    let mut reads = Vec::new();
    for definition in definitions.iter().rev() {
        let Some(&own) = heights.get(&definition.value) else { continue };
        let others = siblings.get(&definition.value).into_iter().flat_map(|all| all.iter());
        let height = others.filter_map(|other| heights.get(other).copied()).fold(own, usize::max);
        heights.insert(definition.value, height);
        for Operand { value, can_share } in operands(tape, definition, loops) {
            let known = heights.entry(value).or_default();
            *known = (height + usize::from(!can_share)).max(*known);
            reads.push((value, height));
        }
    }
    let mut stored = results.clone();
    stored.extend(reads.into_iter().filter(|(value, height)| heights[value] != *height).map(|(value, _)| value));
    Placement { heights, stored }
}

/// Definitions of one height over the same loops, in order.
struct Cluster {
    height: usize,
    members: Vec<Definition>,
}

/// The clusters in the order in which they run. What no result needs is in none.
fn cluster(definitions: Vec<Definition>, loops: &LoopsOf, heights: &FxHashMap<Value, usize>) -> Vec<Cluster> {
    let mut clusters = Vec::<Cluster>::new();
    let mut positions = FxHashMap::default();
    for definition in definitions {
        let Some(&height) = heights.get(&definition.value) else { continue };
        let shared =
            loops[&definition.value].clone().map(|loops| *positions.entry((height, loops)).or_insert(clusters.len()));
        match shared.and_then(|position| clusters.get_mut(position)) {
            Some(cluster) => cluster.members.push(definition),
            None => clusters.push(Cluster { height, members: vec![definition] }),
        }
    }
    clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.height));
    clusters
}

/// One read of a value of the section.
struct Operand {
    value: Value,
    /// Whether the read allows the value to be in its reader's stage.
    can_share: bool,
}

fn operands(tape: &mut Tape, definition: &Definition, loops: &LoopsOf) -> Vec<Operand> {
    let own = &loops[&definition.value];
    let axes = own.as_ref().map(|own| tape.axes(&own.shape)).unwrap_or_default();
    let mut found: Vec<Operand> = match &definition.def {
        Def::Routine(_, arguments) => arguments.iter().map(|&value| Operand { value, can_share: false }).collect(),
        def => {
            let sites = reads::sites(tape, &def.roots(), axes.len());
            let shares = |site: &ReadSite| match own {
                Some(Loops { sweep, .. }) if loops.get(&site.value) == Some(own) => is_ready(tape, site, &axes, *sweep),
                _ => false,
            };
            sites.iter().map(|site| Operand { value: site.value, can_share: shares(site) }).collect()
        }
    };
    found.retain(|operand| loops.contains_key(&operand.value));
    found
}

/// Whether a read is of the current cell, or of one that a sweep has passed.
fn is_ready(tape: &Tape, site: &ReadSite, axes: &[Expr], sweep: Option<SweepOrder>) -> bool {
    site.subs.iter().zip(axes).enumerate().all(|(axis, (&sub, &index))| {
        let (terms, shift) = tape.as_affine(sub);
        let is_behind = terms[..] == [(index, 1)] && sweep == Some(SweepOrder { axis, reverse: shift > 0 });
        site.is_on_axes(tape, sub) && (sub == index || is_behind)
    })
}

/// One stage, but two for a scatter: one fills it with the identity, and one adds its terms.
fn stages_of(tape: &mut Tape, cluster: &[Definition], stored: &FxHashSet<Value>) -> Vec<Stage> {
    let single = |work: Work| Stage { shape: Shape::new(), sweep: None, work };
    let value = cluster[0].value;
    let shape = tape[cluster[0].value].shape.clone();
    match &cluster[0].def {
        Def::Routine(routine, arguments) => {
            vec![single(Work::Routine { value, routine: *routine, arguments: arguments.clone() })]
        }
        Def::Scatter { fold, subs } => {
            let start = Write { value, subs: tape.axes(&shape), body: tape.identity(fold.op, tape[value].ty) };
            let fill = Stage { shape, sweep: None, work: Work::Writes(vec![start]) };
            vec![fill, single(Work::Scatter { value, fold: fold.clone(), subs: subs.clone() })]
        }
        Def::Pack(cells) => {
            let write = |(position, &body): (usize, &Expr)| Write {
                value,
                subs: tape.subscripts_at(position as i64, &shape),
                body,
            };
            vec![single(Work::Writes(cells.iter().enumerate().map(write).collect()))]
        }
        _ => vec![merge(tape, cluster, stored)],
    }
}

/// One stage for maps or sweeps. A read of the current cell of an earlier one becomes its expression.
fn merge(tape: &mut Tape, cluster: &[Definition], stored: &FxHashSet<Value>) -> Stage {
    let Loops { shape, sweep } = loops_of(tape, &cluster[0]).expect("only maps and sweeps are merged");
    let axes = tape.axes(&shape);
    let mut replacer = Replacer::default();
    let mut bodies = FxHashMap::<Value, Expr>::default();
    let mut writes = Vec::new();
    for definition in cluster {
        let body = replacer.apply(tape, definition.def.roots()[0], &mut |_, node| match node {
            Node::Read(value, subs) if *subs == axes => bodies.get(value).copied(),
            _ => None,
        });
        let body = sweep.map_or(body, |order| without_priors(tape, definition.value, body, order));
        bodies.insert(definition.value, body);
        if sweep.is_some() || stored.contains(&definition.value) {
            writes.push(Write { value: definition.value, subs: axes.clone(), body });
        }
    }
    Stage { shape, sweep, work: Work::Writes(writes) }
}

/// A sweep finds its earlier cells where it has stored them.
fn without_priors(tape: &mut Tape, value: Value, body: Expr, order: SweepOrder) -> Expr {
    let axis = order.axis;
    let index = tape.axis(axis, tape[value].shape[axis]);
    Replacer::default().apply(tape, body, &mut |tape, node| {
        let Node::Prior(ty, subs) = node else { return None };
        let is_earlier = tape.compare(order.earlier(), subs[axis], index);
        let cell = tape.read(value, subs);
        let zero = tape.literal(*ty, 0.0);
        Some(tape.select(is_earlier, cell, zero))
    })
}
