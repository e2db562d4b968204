//! The key of one fault site: a scalar that is the site's first fault, or [`NO_FAULT`].

use crate::{
    BinaryOp, CompareOp, Def, Expr, Extent, FaultSite, Fold, FoldOp, Input, NO_CAUSE, NO_FAULT, Node, Shape, Subs,
    SweepOrder, Tape, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where the cells of a statement lie in a larger box of its rank.
#[derive(Clone, Debug)]
pub struct Window {
    /// The larger box.
    pub shape: Shape,
    /// The subscripts in it, from the statement's indices. They are in range wherever a cell faults.
    pub subs: Subs,
}

/// The causes that the cells of one statement can have.
struct Causes {
    /// Their codes, in order.
    codes: Vec<i64>,
    /// The condition that a cell has one of them.
    faulted: Expr,
    /// Which one, as its position in `codes`.
    position: Expr,
}

/// The number of statuses that a site takes, unless that overflows.
pub(crate) fn span(site: &FaultSite) -> Option<i64> {
    site.shape.iter().try_fold(site.causes.len() as i64, |span, extent| span.checked_mul(extent.max.max(1)))
}

/// Appends a site and gives its position. One with too many cells to count reports no cell.
pub fn declare_site(tape: &mut Tape, mut site: FaultSite) -> usize {
    let sites = &mut tape.interface.faults;
    site.first = sites.last().map_or(0, |last| last.first + span(last).unwrap_or(0));
    if span(&site).is_none_or(|span| span > (NO_FAULT - site.first) / 2) {
        site.shape = Vec::new();
        site.sweep = None;
    }
    crate::tape::append(sites, site)
}

/// The status that stands for each input without a default. Sites that an earlier run declared are used again.
pub(super) fn declare_inputs(tape: &mut Tape) -> FxHashMap<Input, i64> {
    let known: FxHashMap<_, _> = tape.interface.faults.iter().map(|site| (site.causes.clone(), site.first)).collect();
    let mut statuses = FxHashMap::default();
    for index in 0..tape.interface.inputs.len() {
        let input = &tape.interface.inputs[index];
        if input.default.is_none() {
            let rule = input.variable.name.clone();
            let causes = vec![format!("the input `{rule}` has no default and has not been set")];
            let first = known.get(&causes).copied().unwrap_or_else(|| {
                let at = declare_site(tape, FaultSite { first: 0, rule, shape: Vec::new(), sweep: None, causes });
                tape.interface.faults[at].first
            });
            statuses.insert(Input::new(index), first);
        }
    }
    statuses
}

/// The key of an input that has no default. `value` holds the input.
pub(super) fn input_key(tape: &mut Tape, value: Value, input: Input, status: i64) -> Value {
    let rule = tape[value].rule;
    let provided = tape.define(rule, &[], Def::Provided(input));
    let provided = tape.read(provided, &[]);
    let zero = tape.int(0);
    let missing = tape.compare(CompareOp::Eq, provided, zero);
    let status = tape.int(status);
    let none = tape.int(NO_FAULT);
    let key = tape.select(missing, status, none);
    tape.define(rule, &[], Def::Map(key))
}

/// Declares the site of `value`, whose cells fault with `cause`, and defines its key. `def` is its definition before
/// any simplification.
pub(super) fn statement_key(
    tape: &mut Tape,
    value: Value,
    def: &Def,
    cause: Expr,
    window: Option<Window>,
) -> Option<Value> {
    let rule = tape[value].rule;
    // The fault of a scatter or a pack is one for the whole statement.
    let shape = if def.binds_axes() { tape[value].shape.to_vec() } else { Vec::new() };
    let order = def.sweep_order();
    let cause = order.map_or(cause, |order| read_finished(tape, value, order, cause));
    let Causes { codes, faulted, position } = number_causes(tape, cause)?;

    let window = window.filter(|_| !shape.is_empty());
    let window = window.unwrap_or_else(|| Window { shape: shape[..].into(), subs: tape.axes(&shape) });
    let site = FaultSite {
        first: 0,
        rule: tape.rules[rule.index()].name.clone(),
        shape: window.shape.to_vec(),
        sweep: order.map(|order| (order.axis, order.reverse)),
        causes: codes.iter().map(|&code| tape.causes[code as usize].clone()).collect(),
    };
    let at = declare_site(tape, site);
    let site = tape.interface.faults[at].clone();

    let status = status_of(tape, &site, &window.subs, position);
    let key = least_over(tape, &shape, faulted, status);
    (tape.as_int(key) != Some(NO_FAULT)).then(|| tape.define(rule, &[], Def::Map(key)))
}

/// `expr` with each read of a sweep's own cells turned into a read of the finished `value`.
fn read_finished(tape: &mut Tape, value: Value, order: SweepOrder, expr: Expr) -> Expr {
    let axis = order.axis;
    let here = tape.axis(axis, tape[value].shape[axis]);
    let finished = |tape: &mut Tape, _, node: &Node| {
        let Node::Prior(ty, subs) = node else { return None };
        let earlier = tape.compare(order.earlier(), subs[axis], here);
        let cell = tape.read(value, subs);
        let zero = tape.literal(*ty, 0.0);
        Some(tape.select(earlier, cell, zero))
    };
    tape.rewrite_reads(&[expr], finished)[0]
}

/// The codes that a cause can take, in order, if it is made of literals alone.
fn literal_causes(tape: &Tape, cause: Expr) -> Option<Vec<i64>> {
    let mut codes = Vec::new();
    let mut seen = FxHashSet::default();
    let mut stack = vec![cause];
    while let Some(expr) = stack.pop() {
        match tape[expr] {
            _ if !seen.insert(expr) => {}
            Node::Int(NO_CAUSE) => {}
            Node::Int(code) if (0..tape.causes.len() as i64).contains(&code) => codes.push(code),
            Node::Select(_, a, b) => stack.extend([a, b]),
            // The causes of a fold's terms, and `NO_CAUSE` where it has none.
            Node::Binary(BinaryOp::Min, a, b) if tape.as_int(b) == Some(NO_CAUSE) => match &tape[a] {
                Node::Fold(fold) if fold.op == FoldOp::Min => stack.push(fold.term),
                _ => return None,
            },
            _ => return None,
        }
    }
    codes.sort_unstable();
    Some(codes)
}

/// The causes that an expression can give; none if it never gives one.
fn number_causes(tape: &mut Tape, cause: Expr) -> Option<Causes> {
    let Some(codes) = literal_causes(tape, cause) else {
        // A cause that is computed or read may be any of the tape's.
        let count = tape.causes.len() as i64;
        return (count > 0).then(|| Causes {
            codes: (0..count).collect(),
            faulted: tape.in_range(cause, Extent::fixed(count)),
            position: cause,
        });
    };
    let none = tape.int(NO_CAUSE);
    let mut position = tape.int(codes.len().checked_sub(1)? as i64);
    for (at, &code) in codes.iter().enumerate().rev().skip(1) {
        let code = tape.int(code);
        let at = tape.int(at as i64);
        let matches = tape.compare(CompareOp::Eq, cause, code);
        position = tape.select(matches, at, position);
    }
    Some(Causes { codes, faulted: tape.compare(CompareOp::Ne, cause, none), position })
}

/// The status of a cell's fault, as [`FaultSite`] defines it.
fn status_of(tape: &mut Tape, site: &FaultSite, axes: &[Expr], position: Expr) -> Expr {
    // The sweep's axis counts most, in its own direction, so that the least status is a fault that no other led to.
    let swept = site.sweep.map(|(axis, _)| axis);
    let mut terms = vec![(position, 1)];
    let mut first = site.first;
    let mut stride = site.causes.len() as i64;
    for axis in (0..site.shape.len()).filter(|&axis| Some(axis) != swept).chain(swept) {
        let len = site.shape[axis].max.max(1);
        if site.sweep == Some((axis, true)) {
            first -= stride;
            terms.extend([(tape.extent(site.shape[axis]), stride), (axes[axis], -stride)]);
        } else {
            terms.push((axes[axis], stride));
        }
        stride *= len;
    }
    tape.affine(&terms, first)
}

/// The least `status` among the cells of a box where `faulted` holds. The first axis is the innermost loop.
fn least_over(tape: &mut Tape, shape: &[Extent], faulted: Expr, status: Expr) -> Expr {
    if shape.is_empty() {
        let none = tape.int(NO_FAULT);
        return tape.select(faulted, status, none);
    }
    let zero = tape.int(0);
    let bounds: Vec<_> = shape.iter().rev().map(|&extent| (zero, tape.extent(extent))).collect();
    let counters = bounds.iter().enumerate().rev().map(|(level, &(start, end))| tape.counter(level, start, end));
    let counters: Vec<Expr> = counters.collect();
    let moved = tape.substitute_all(&[faulted, status], &counters);
    tape.fold(Fold { op: FoldOp::Min, level: 0, bounds: bounds.into(), filter: moved[0], term: moved[1] })
}
