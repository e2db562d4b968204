//! Turns faults into ordinary statements.
//!
//! Each statement that can fault, and each input without a default, becomes a [`FaultSite`](crate::FaultSite) with a
//! scalar key. The status of a call or of an observed value is the least key among all that it depends on. Inputs
//! come first, then rules in the order of their declaration.
//!
//! ```text
//! y[9] = map guard(x[i0] > 0.0, "..", log(x[i0]))     =>      y[9] = map log(x[i0])
//!                                                             key = map fold min(i0 in 0..9 if !(x[i0] > 0.0): i0)
//! ```
//!
//! A status names one fault, the first. A scatter or a pack reports its rule, but no cell.

use super::sites::{self, Window};
use crate::{BinaryOp, Copier, Def, Entry, Expr, Node, Observed, Rewrite, Tape, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A larger set of keys becomes one statement, so that the statuses of all observed values take linear space.
const MAX_KEYS: usize = 16;

/// Scalars of the new tape, in order, whose minimum is a status.
type Keys = Rc<[Value]>;

/// The window of each statement that has one.
pub type Windows = FxHashMap<Value, Window>;

/// The tape without any [`Statement::fault`](crate::Statement::fault) or [`Entry::watched`](crate::Entry::watched).
///
/// It may run again: statuses and sites that exist are kept and added to. The faults that an earlier run took are no
/// longer tied to their values, so a call that is added in between starts from the status of the call it extends.
pub fn faults(tape: &Tape) -> Tape {
    faults_in_windows(tape, &Windows::default())
}

/// [`faults`], where some statements report the cells of a larger box.
pub fn faults_in_windows(tape: &Tape, windows: &Windows) -> Tape {
    let live = tape.live_values();
    let mut copier = Copier::new(tape);
    copy_without_faults(&mut copier, &live);
    let own = own_keys(&mut copier, &live, windows);

    let mut statuses = Statuses::new(tape, own);
    let of_calls: Vec<_> = tape.entries.iter().map(|entry| statuses.of_call(&mut copier, entry)).collect();
    // There may be as many observed values as statements, so theirs are gathered in one walk and not in one each.
    statuses.gather(&mut copier.to, &live);
    let of_observed: Vec<_> = tape.observed.iter().map(|one| statuses.of_observed(&mut copier, one)).collect();

    let mut result = copier.finish();
    for (entry, status) in result.entries.iter_mut().zip(of_calls) {
        entry.watched.clear();
        entry.status = status;
    }
    for (observed, status) in result.observed.iter_mut().zip(of_observed) {
        observed.status = status;
    }
    result
}

fn copy_without_faults(copier: &mut Copier, live: &[Value]) {
    let tape = copier.from;
    for &old in live {
        let def = copier.def(&tape[old].def);
        let new = copier.to.define(tape[old].rule, &tape[old].shape, def);
        copier.bind(old, new);
    }
}

/// The key of each old value that can fault by itself.
fn own_keys(copier: &mut Copier, live: &[Value], windows: &Windows) -> FxHashMap<Value, Value> {
    let tape = copier.from;
    let unset = sites::declare_inputs(&mut copier.to);
    let mut in_rule_order = live.to_vec();
    in_rule_order.sort_by_key(|&value| tape[value].rule);
    let key_of = |old: Value| {
        let new = copier.value(old);
        let key = match (&tape[old].def, tape[old].fault) {
            (def, Some(cause)) => {
                let cause = copier.expr(cause);
                let copy = |Window { shape, subs }: &Window| Window {
                    shape: shape.clone(),
                    subs: subs.iter().map(|&sub| copier.expr(sub)).collect(),
                };
                let window = windows.get(&old).map(copy);
                sites::statement_key(&mut copier.to, new, def, cause, window)?
            }
            (&Def::Input(input), None) => sites::input_key(&mut copier.to, new, input, *unset.get(&input)?),
            _ => return None,
        };
        Some((old, key))
    };
    in_rule_order.into_iter().filter_map(key_of).collect()
}

/// The keys that things of the old tape depend on.
struct Statuses<'a> {
    from: &'a Tape,
    /// As [`own_keys`] gives them.
    own: FxHashMap<Value, Value>,
    of_values: Vec<Keys>,
    of_exprs: FxHashMap<Expr, Keys>,
    /// The statement that is the least of each set of keys.
    minima: FxHashMap<Keys, Value>,
}

impl<'a> Statuses<'a> {
    fn new(from: &'a Tape, own: FxHashMap<Value, Value>) -> Self {
        let of_values = vec![Keys::from([]); from.values().len()];
        Statuses { from, own, of_values, of_exprs: Default::default(), minima: Default::default() }
    }

    fn of_call(&mut self, copier: &mut Copier, entry: &Entry) -> Option<Value> {
        let needed = self.from.needed_by(entry.roots());
        let keys = self.own.iter().filter(|(old, _)| needed[old.index()]).map(|(_, &key)| key);
        let keys = sorted(keys.chain(entry.status.map(|status| copier.value(status))).collect());
        self.least(&mut copier.to, keys)
    }

    fn of_observed(&mut self, copier: &mut Copier, observed: &Observed) -> Option<Value> {
        let keys = self.of_values[observed.value.index()].iter().copied();
        let keys = sorted(keys.chain(observed.status.map(|status| copier.value(status))).collect());
        self.least(&mut copier.to, keys)
    }

    /// Works out the keys under each value.
    fn gather(&mut self, to: &mut Tape, live: &[Value]) {
        let from = self.from;
        if self.own.is_empty() {
            return;
        }
        for &value in live {
            let roots = from[value].roots();
            let is_new = |expr| from.facts(expr).reads && !self.of_exprs.contains_key(&expr);
            for expr in from.postorder_where(&roots, is_new) {
                let read = if let Node::Read(value, _) = &from[expr] { std::slice::from_ref(value) } else { &[] };
                let keys = self.union(to, &from[expr].operands(), read, None);
                self.of_exprs.insert(expr, keys);
            }
            let arguments = if let Def::Routine(_, arguments) = &from[value].def { &arguments[..] } else { &[] };
            self.of_values[value.index()] = self.union(to, &roots, arguments, self.own.get(&value).copied());
        }
    }

    fn union(&mut self, to: &mut Tape, exprs: &[Expr], values: &[Value], own: Option<Value>) -> Keys {
        let of_exprs = exprs.iter().filter_map(|expr| self.of_exprs.get(expr));
        let sets = of_exprs.chain(values.iter().map(|value| &self.of_values[value.index()]));
        let keys = sorted(sets.flat_map(|keys| keys.iter().copied()).chain(own).collect());
        if keys.len() > MAX_KEYS { self.least(to, keys).into_iter().collect() } else { keys }
    }

    /// A scalar that is the least of some keys.
    fn least(&mut self, to: &mut Tape, keys: Keys) -> Option<Value> {
        if keys.len() <= 1 {
            return keys.first().copied();
        }
        let least = self.minima.entry(keys.clone()).or_insert_with(|| {
            let first = to.read(keys[0], &[]);
            let least = keys[1..].iter().fold(first, |least, &key| {
                let key = to.read(key, &[]);
                to.binary(BinaryOp::Min, least, key)
            });
            to.define(to[keys[0]].rule, &[], Def::Map(least))
        });
        Some(*least)
    }
}

fn sorted(mut keys: Vec<Value>) -> Keys {
    keys.sort_unstable();
    keys.dedup();
    keys.into()
}
