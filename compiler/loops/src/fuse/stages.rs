//! Puts statements over one box into one loop nest, where they read one another only cell by cell.
//!
//! Each statement goes as late as its readers allow. A value that only its own stage reads stays in a register.

use super::inline::Item;
use super::siblings::Siblings;
use crate::reads::{self, Replacer, Site};
use esmc_tape::{CompareOp, Def, Expr, Fold, Node, Routine, Shape, Subs, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// One loop nest.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The box of its loops.
    pub shape: Shape,
    /// The axis that must run in order, and whether in reverse.
    pub sweep: Option<(usize, bool)>,
    pub work: Work,
}

/// What a stage does for each cell.
#[derive(Clone, Debug)]
pub enum Work {
    /// Stores, in order.
    Writes(Vec<Write>),
    /// Adds terms to a value that an earlier stage has filled with the identity. The box is a single cell.
    Scatter(Value, Fold, Subs),
    /// Runs a routine for a value, on others. The box is a single cell.
    Routine(Value, Routine, Vec<Value>),
}

/// One store. Its subscripts are in range.
#[derive(Clone, Debug)]
pub struct Write {
    pub value: Value,
    pub subs: Subs,
    pub body: Expr,
}

impl Stage {
    /// The values that it writes.
    pub fn values(&self) -> Vec<Value> {
        let mut values: Vec<Value> = match &self.work {
            Work::Writes(writes) => writes.iter().map(|write| write.value).collect(),
            Work::Scatter(value, ..) | Work::Routine(value, ..) => vec![*value],
        };
        values.sort_unstable();
        values.dedup();
        values
    }

    /// The expressions that it computes.
    pub fn roots(&self) -> Vec<Expr> {
        match &self.work {
            Work::Writes(writes) => writes.iter().map(|write| write.body).collect(),
            Work::Scatter(_, fold, subs) => fold.operands().chain(subs.iter().copied()).collect(),
            Work::Routine(..) => Vec::new(),
        }
    }

    /// The values that it reads.
    pub fn operands(&self, tape: &Tape) -> Vec<Value> {
        if let Work::Routine(_, _, arguments) = &self.work {
            arguments.clone()
        } else {
            tape.values_read(&self.roots())
        }
    }

    /// The axis along which vectors lie: the first that is long enough, or else the longest.
    pub fn vector_axis(&self) -> Option<usize> {
        let is_free = |&axis: &usize| self.shape[axis].max > 1 && self.sweep.is_none_or(|(along, _)| along != axis);
        (0..self.shape.len()).filter(is_free).min_by_key(|&axis| -self.shape[axis].max.min(4))
    }
}

/// What statements must agree on to share a stage.
type Loops = (Shape, Option<(usize, bool)>);

fn loops_of(tape: &Tape, item: &Item) -> Option<Loops> {
    match item.def {
        Def::Map(_) => Some((tape[item.value].shape.clone(), None)),
        Def::Sweep { axis, reverse, .. } => Some((tape[item.value].shape.clone(), Some((axis, reverse)))),
        _ => None,
    }
}

/// The stages of a section, in order.
pub fn form(tape: &mut Tape, items: Vec<Item>, results: &FxHashSet<Value>, siblings: &Siblings) -> Vec<Stage> {
    let loops: FxHashMap<Value, Option<Loops>> = items.iter().map(|item| (item.value, loops_of(tape, item))).collect();
    // A value's height is the number of stages that must follow it.
    let mut heights: FxHashMap<Value, usize> = results.iter().map(|&value| (value, 0)).collect();
    let mut edges = Vec::new();
    for item in items.iter().rev() {
        let Some(&own) = heights.get(&item.value) else { continue };
        let others = siblings.get(&item.value).into_iter().flat_map(|all| all.iter());
        let height = others.filter_map(|other| heights.get(other).copied()).fold(own, usize::max);
        heights.insert(item.value, height);
        for (operand, can_share) in operands(tape, item, &loops) {
            let known = heights.entry(operand).or_default();
            *known = (height + usize::from(!can_share)).max(*known);
            edges.push((operand, height));
        }
    }
    let mut stored = results.clone();
    stored.extend(edges.iter().filter(|&&(operand, height)| heights[&operand] != height).map(|edge| edge.0));

    let mut clusters = Vec::<(usize, Vec<Item>)>::new();
    let mut positions = FxHashMap::default();
    for item in items {
        let Some(&height) = heights.get(&item.value) else { continue };
        let shared =
            loops[&item.value].clone().map(|loops| *positions.entry((height, loops)).or_insert(clusters.len()));
        match shared.and_then(|position| clusters.get_mut(position)) {
            Some((_, cluster)) => cluster.push(item),
            None => clusters.push((height, vec![item])),
        }
    }
    clusters.sort_by_key(|&(height, _)| std::cmp::Reverse(height));
    clusters.into_iter().flat_map(|(_, cluster)| stages_of(tape, cluster, &stored)).collect()
}

/// The section's values that an item reads, and for each read whether both can be in one stage.
fn operands(tape: &mut Tape, item: &Item, loops: &FxHashMap<Value, Option<Loops>>) -> Vec<(Value, bool)> {
    let own = &loops[&item.value];
    let axes = own.as_ref().map(|(shape, _)| tape.axes(shape)).unwrap_or_default();
    let mut found: Vec<(Value, bool)> = match &item.def {
        Def::Routine(_, arguments) => arguments.iter().map(|&value| (value, false)).collect(),
        def => {
            let sites = reads::sites(tape, &def.roots(), axes.len());
            let shares = |site: &Site| match own {
                Some((_, sweep)) if loops.get(&site.value) == Some(own) => is_ready(tape, site, &axes, *sweep),
                _ => false,
            };
            sites.iter().map(|site| (site.value, shares(site))).collect()
        }
    };
    found.retain(|(value, _)| loops.contains_key(value));
    found
}

/// Whether a read is of the current cell, or of one that a sweep has passed.
fn is_ready(tape: &Tape, site: &Site, axes: &[Expr], sweep: Option<(usize, bool)>) -> bool {
    site.subs.iter().zip(axes).enumerate().all(|(axis, (&sub, &index))| {
        let (terms, shift) = tape.as_affine(sub);
        let is_behind = terms[..] == [(index, 1)] && sweep == Some((axis, shift > 0));
        site.is_on_axes(tape, sub) && (sub == index || is_behind)
    })
}

fn stages_of(tape: &mut Tape, cluster: Vec<Item>, stored: &FxHashSet<Value>) -> Vec<Stage> {
    let single = |work: Work| Stage { shape: Shape::new(), sweep: None, work };
    let value = cluster[0].value;
    let shape = tape[cluster[0].value].shape.clone();
    match &cluster[0].def {
        Def::Routine(routine, arguments) => vec![single(Work::Routine(value, *routine, arguments.clone()))],
        Def::Scatter { fold, subs } => {
            let start = Write { value, subs: tape.axes(&shape), body: tape.identity(fold.op, tape[value].ty) };
            let fill = Stage { shape, sweep: None, work: Work::Writes(vec![start]) };
            vec![fill, single(Work::Scatter(value, fold.clone(), subs.clone()))]
        }
        Def::Pack(cells) => {
            let write = |(position, &body): (usize, &Expr)| {
                let mut rest = position as i64;
                let digit = |extent: &esmc_tape::Extent| {
                    let digit = rest % extent.max;
                    rest /= extent.max;
                    tape.int(digit)
                };
                Write { value, subs: shape.iter().map(digit).collect(), body }
            };
            vec![single(Work::Writes(cells.iter().enumerate().map(write).collect()))]
        }
        _ => vec![merge(tape, &cluster, stored)],
    }
}

fn merge(tape: &mut Tape, cluster: &[Item], stored: &FxHashSet<Value>) -> Stage {
    let (shape, sweep) = loops_of(tape, &cluster[0]).expect("only maps and sweeps are merged");
    let axes = tape.axes(&shape);
    let mut replacer = Replacer::default();
    let mut bodies = FxHashMap::<Value, Expr>::default();
    let mut writes = Vec::new();
    for item in cluster {
        let body = replacer.apply(tape, item.def.roots()[0], &mut |_, node| match node {
            Node::Read(value, subs) if *subs == axes => bodies.get(value).copied(),
            _ => None,
        });
        let body = sweep.map_or(body, |along| without_priors(tape, item.value, body, along));
        bodies.insert(item.value, body);
        if sweep.is_some() || stored.contains(&item.value) {
            writes.push(Write { value: item.value, subs: axes.clone(), body });
        }
    }
    Stage { shape, sweep, work: Work::Writes(writes) }
}

/// A sweep finds its earlier cells where it has stored them.
fn without_priors(tape: &mut Tape, value: Value, body: Expr, (axis, reverse): (usize, bool)) -> Expr {
    let index = tape.axis(axis, tape[value].shape[axis]);
    Replacer::default().apply(tape, body, &mut |tape, node| {
        let Node::Prior(ty, subs) = node else { return None };
        let is_earlier = tape.compare(if reverse { CompareOp::Gt } else { CompareOp::Lt }, subs[axis], index);
        let cell = tape.read(value, subs);
        let zero = tape.literal(*ty, 0.0);
        Some(tape.select(is_earlier, cell, zero))
    })
}
