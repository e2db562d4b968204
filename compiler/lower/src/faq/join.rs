//! The conditions of a `faq`, and the joins among them.
//!
//! A routine finds the partners of each left item at run time, by sorting keys or by searching a tree of boxes, so
//! keys may be parameters or forcing. It runs again only when they change.

use super::nest::Rows;
use super::ranges::{is_output, range_of};
use crate::analysis::conjuncts;
use crate::context::{Lowered, Lowerer};
use crate::place::{At, Axis, Binding, Scope, axes_of, cell_count};
use esmc_model::{ExprId, Faq, Join, JoinKey, Member, Node, Op, Range, SetKind, Symbol, VarId};
use esmc_tape::{Expr, Routine, Type};

/// An index with no more values than this is not worth a sort.
const FEW: i64 = 8;

/// The most left items for which further keys are added to a join.
const MANY: i64 = 1 << 22;

/// One side of an equality.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    Expr(ExprId),
    /// A variable of one axis, read at an index.
    Column(VarId, Symbol),
    /// The member of its set that an index stands for.
    Member(Symbol),
}

/// The boxes of one side of an overlap gate.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub factors: Vec<VarId>,
    pub symbol: Symbol,
    pub slack: f64,
}

/// Something that must hold at a point for its term to count.
#[derive(Clone, Debug)]
pub enum Condition {
    Holds(ExprId),
    Equal(Key, Key),
    Overlap([Envelope; 2]),
}

impl Lowerer<'_> {
    /// The joins, and then the parts of the filter.
    pub(super) fn conditions(&mut self, id: ExprId, faq: &Faq) -> Lowered<Vec<Condition>> {
        let mut conditions = Vec::new();
        for join in &faq.joins {
            match join {
                Join::On { pairs, symbols } => {
                    for pair in pairs {
                        let [left, right] = [0, 1].map(|side| self.join_key(id, faq, pair[side], side, *symbols));
                        let (left, right) = (left?, right?);
                        if self.is_text(faq, left).zip(self.is_text(faq, right)).is_some_and(|(a, b)| a != b) {
                            return Err(self.invalid(
                                id,
                                "join_key_type_mismatch",
                                "a join compares names with numbers",
                            ));
                        }
                        conditions.push(Condition::Equal(left, right));
                    }
                }
                Join::Overlap { source, target, eps } => {
                    let [left, right] = [(0, source), (1, target)].map(|(side, factors)| {
                        let symbol = self.column_symbol(id, faq, factors[0], side, None)?;
                        Ok(Envelope { factors: factors.clone(), symbol, slack: eps.0 })
                    });
                    conditions.push(Condition::Overlap([left?, right?]));
                }
            }
        }
        conditions.extend(conjuncts(self.model, faq.filter).into_iter().map(Condition::Holds));
        Ok(conditions)
    }

    fn join_key(
        &mut self,
        id: ExprId,
        faq: &Faq,
        key: JoinKey,
        side: usize,
        named: Option<[Symbol; 2]>,
    ) -> Lowered<Key> {
        let named = named.map(|symbols| symbols[side]);
        let (candidates, what): (Vec<Symbol>, &str) = match key {
            JoinKey::Column(variable) => {
                let shape = self.variable_shape(variable);
                if shape.len() != 1 {
                    let text = format!(
                        "the join key `{}` has the shape {}, not one axis",
                        self.name(variable),
                        self.show(&shape)
                    );
                    return Err(self.invalid(id, "array_shape_mismatch", text));
                }
                return self.column_symbol(id, faq, variable, side, named).map(|symbol| Key::Column(variable, symbol));
            }
            JoinKey::Loop(symbol) => (vec![symbol], self.model.exprs.name(symbol)),
            JoinKey::Set(set) => {
                let is_over = |&symbol: &Symbol| matches!(range_of(faq, symbol), Range::Set(over, _) if *over == set);
                (canonical_order(faq).filter(is_over).collect(), &self.model.sets[set].name)
            }
        };
        self.side_symbol(id, &candidates, named, what).map(Key::Member)
    }

    /// Whether the values of a key are names or numbers, unless they are both or there are none.
    fn is_text(&self, faq: &Faq, key: Key) -> Option<bool> {
        if let Key::Member(symbol) = key
            && let Range::Set(set, _) = range_of(faq, symbol)
            && let SetKind::Categorical(members) = &self.model.sets[*set].kind
        {
            let mut kinds = members.iter().map(|member| matches!(member, Member::Text(_)));
            return kinds.next().filter(|&first| kinds.all(|kind| kind == first));
        }
        Some(false)
    }

    /// The index at which a column is read: the one over its first axis, or of two the one on its side.
    fn column_symbol(
        &mut self,
        id: ExprId,
        faq: &Faq,
        column: VarId,
        side: usize,
        named: Option<Symbol>,
    ) -> Lowered<Symbol> {
        let axis = self.variable_shape(column).first().copied();
        let is_over = |&symbol: &Symbol| match (axis, self.find_axis(faq, symbol)) {
            (Some(axis), Some(range)) if axis.set.is_some() => axis.set == range.set,
            (Some(axis), Some(range)) => axis.len == range.len && named == Some(symbol),
            _ => false,
        };
        let candidates: Vec<Symbol> = canonical_order(faq).filter(is_over).collect();
        let named = named.or((candidates.len() == 2).then(|| candidates[side]));
        self.side_symbol(id, &candidates, named, self.name(column))
    }

    fn side_symbol(&mut self, id: ExprId, candidates: &[Symbol], named: Option<Symbol>, what: &str) -> Lowered<Symbol> {
        let name = |&symbol: &Symbol| format!("`{}`", self.model.exprs.name(symbol));
        let (code, text) = match (named, candidates) {
            (Some(symbol), _) if candidates.contains(&symbol) => return Ok(symbol),
            (None, &[symbol]) => return Ok(symbol),
            (Some(symbol), _) => ("join_syms_unknown_symbol", format!("cannot be read at {}", name(&symbol))),
            (None, []) => ("join_key_unresolved", "lies along no index of its `faq`".to_owned()),
            (None, _) => {
                let names: Vec<String> = candidates.iter().map(name).collect();
                ("join_side_ambiguous", format!("could be read at any of {}; `syms` chooses", names.join(", ")))
            }
        };
        Err(self.invalid(id, code, format!("the join key `{what}` {text}")))
    }

    /// Whether every condition holds. One cannot fault where an earlier one fails.
    pub(super) fn all_hold(&mut self, conditions: &[Condition], at: At) -> Lowered<Expr> {
        let always = self.tape.bool(true);
        conditions.iter().try_fold(always, |so_far, condition| {
            let holds = match condition {
                Condition::Holds(id) => self.truth(*id, at)?,
                Condition::Equal(a, b) => {
                    let (a, b) = self.key_pair(*a, *b, at)?;
                    self.keys_equal(&a, &b)
                }
                Condition::Overlap(envelopes) => self.envelopes_meet(envelopes, at.scope)?,
            };
            Ok(self.and_then(so_far, holds))
        })
    }

    /// Rows that hold every value of the first waiting index at which the conditions can hold.
    pub(super) fn partners(
        &mut self,
        faq: &Faq,
        (probe, waiting): (Binding, &[Symbol]),
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<Option<Rows>> {
        if probe.axis.len > FEW {
            if let Some(rows) = self.equal_partners((probe, waiting), conditions, at)? {
                return Ok(Some(rows));
            }
            for condition in conditions.iter() {
                let Condition::Overlap([a, b]) = condition else { continue };
                let (own, other) = if a.symbol == probe.symbol { (a, b) } else { (b, a) };
                let left = self.bindings_of(&[other.symbol], at.scope);
                if own.symbol == probe.symbol && !waiting.contains(&other.symbol) && self.can_tabulate(&left) {
                    return self.envelope_partners((other, left[0]), (own, probe)).map(Some);
                }
            }
        }
        self.polygon_partners(faq, (probe, waiting), at)
    }

    fn bindings_of(&self, symbols: &[Symbol], scope: &[Binding]) -> Scope {
        let is_seen = |k: usize| scope[k + 1..].iter().all(|later| later.symbol != scope[k].symbol);
        (0..scope.len()).filter(|&k| symbols.contains(&scope[k].symbol) && is_seen(k)).map(|k| scope[k]).collect()
    }

    /// A condition as an equality of a key of the first waiting index alone with a key of indices further out.
    fn as_equality(&self, condition: &Condition, waiting: &[Symbol]) -> Option<(Key, Key)> {
        let (a, b) = match *condition {
            Condition::Equal(a, b) => (a, b),
            Condition::Holds(id) => match &self.model.exprs[id] {
                Node::Apply(Op::Eq, sides) if !self.reads_sweep(id) => (Key::Expr(sides[0]), Key::Expr(sides[1])),
                _ => return None,
            },
            Condition::Overlap(_) => return None,
        };
        [(a, b), (b, a)].into_iter().find(|&(own, other)| {
            self.key_symbols(own)[..] == waiting[..1] && self.key_symbols(other).iter().all(|s| !waiting.contains(s))
        })
    }

    /// One join on all the equalities that tie an index to those further out.
    fn equal_partners(
        &mut self,
        (probe, waiting): (Binding, &[Symbol]),
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<Option<Rows>> {
        let whole: Scope = at.scope.iter().copied().chain([probe]).collect();
        let (mut pairs, mut symbols, mut width, mut kept) = (Vec::new(), Vec::new(), 0, Vec::new());
        for condition in conditions.iter() {
            if let Some((own, other)) = self.as_equality(condition, waiting) {
                let wider = [&symbols[..], &self.key_symbols(other)].concat();
                let left = self.bindings_of(&wider, at.scope);
                let is_small = pairs.is_empty() || wider.len() == symbols.len() || cell_count(&axes_of(&left)) <= MANY;
                let (a, b) = self.key_pair(own, other, at.within(&whole))?;
                let is_sound = a.len() == b.len() && a.iter().chain(&b).all(|&part| self.tape.unguarded(part) == part);
                if is_sound && is_small && self.can_tabulate(&left) {
                    pairs.push((own, other));
                    (symbols, width) = (wider, width + a.len());
                    continue;
                }
            }
            kept.push(condition.clone());
        }
        if pairs.is_empty() {
            return Ok(None);
        }
        *conditions = kept;
        let left = self.bindings_of(&symbols, at.scope);
        let mut table = |over: &[Binding], is_own: bool| {
            let table = self.tabulate(&[Axis::plain(width as i64)], over, |this, scope, part| {
                let mut parts = Vec::new();
                for &(own, other) in &pairs {
                    parts.extend(this.side_parts(if is_own { [own, other] } else { [other, own] }, at.within(scope))?);
                }
                let parts: Vec<Expr> = parts.into_iter().map(|part| this.tape.convert(Type::F64, part)).collect();
                Ok(this.choose(part[0], &parts))
            });
            table.map(|table| table.value)
        };
        let tables = [table(&left, false)?, table(&[probe], true)?];
        let result = self.routine(Routine::Matches { width }, tables)?;
        let (count, row) = (cell_count(&axes_of(&left)), self.flat_position(&left));
        Ok(Some(Rows { result, count, room: probe.axis.len, row }))
    }
}

/// The output indices in their order, and then the others by name.
fn canonical_order(faq: &Faq) -> impl Iterator<Item = Symbol> {
    let reduced = faq.ranges.iter().map(|&(symbol, _)| symbol).filter(|&symbol| !is_output(faq, symbol));
    faq.output.iter().flatten().copied().chain(reduced)
}
