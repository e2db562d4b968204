//! Loop indices that a document uses without binding them where they are used.
//!
//! An undeclared subscript is as likely to be a slip as an index, and summing over a slip gives a plausible number. So
//! one counts as an index only in the few forms that leave no doubt.

use crate::findings::all;
use crate::flatten::Flattener;
use crate::flatten::resolve::Scope;
use crate::json::{Json, Text};
use crate::term::{Operation, Term, TermId};
use esmc_model::{Faq, Join, JoinKey, Node, Op, Range, Symbol, VarId};
use esmc_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// For each name in a subscript that stands for nothing: its term, and where it is used.
type Undeclared = BTreeMap<Text, (TermId, Vec<Subscript>)>;

/// One subscript of one `index`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Subscript {
    read: TermId,
    axis: usize,
    /// How many subscripts the read has.
    rank: usize,
}

impl Flattener<'_, '_> {
    /// Looks through some expressions, short of any `faq` inside them.
    fn undeclared_subscripts(&mut self, roots: &[TermId], scope: Scope) -> Undeclared {
        let mut names = Undeclared::new();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<(TermId, Option<Subscript>)> = roots.iter().map(|&root| (root, None)).collect();
        while let Some((id, within)) = pending.pop() {
            match (&*self.session.terms.get(id), within) {
                _ if !seen.insert((id, within)) => {}
                (Term::Name(name), _) if name.contains('.') || self.assembly.sets.contains_key(name) => {}
                (Term::Name(name), Some(subscript)) if self.meaning(name, scope).is_none() => {
                    names.entry(name.clone()).or_insert((id, Vec::new())).1.push(subscript);
                }
                (Term::Op(Operation { op, args, .. }), _) if &**op == "index" => {
                    let subscript = |axis| Subscript { read: id, axis, rank: args.len() - 1 };
                    pending.extend(args.iter().enumerate().map(|(at, &arg)| (arg, at.checked_sub(1).map(subscript))));
                }
                (Term::Op(Operation { op, args, .. }), _) if !matches!(&**op, "faq" | "argmin" | "argmax" | "enum") => {
                    pending.extend(args.iter().map(|&arg| (arg, within)));
                }
                _ => {}
            }
        }
        names
    }

    /// The undeclared names that a `faq` with the `listed` indices reduces over, as Einstein's notation has it.
    ///
    /// A `faq` that gives `ranges` and omits an index must use that index twice, as `A[i, k] * x[k]` does.
    pub(super) fn implicit_indices(
        &mut self,
        id: TermId,
        faq: &Operation,
        listed: &[Text],
        scope: Scope,
    ) -> Option<Vec<Text>> {
        let body = faq.field("expr")?;
        let undeclared = self.undeclared_subscripts(&[body], scope);
        if undeclared.is_empty() {
            return Some(Vec::new());
        }
        let mut used = FxHashSet::default();
        for part in [Some(body), faq.field("filter"), faq.field("join")].into_iter().flatten() {
            self.session.terms.for_each_name(part, |_, name| _ = used.insert(name.clone()));
        }
        let has_ranges = faq
            .field("ranges")
            .and_then(|ranges| self.session.terms.entries(ranges))
            .is_some_and(|all| !all.is_empty());
        let unused = listed.iter().find(|&index| !used.contains(index));
        all(undeclared.into_iter().map(|(name, (term, uses))| {
            if unused.is_none() && (uses.len() > 1 || !has_ranges) {
                return Some(name);
            }
            let finding = self.finding(
                term,
                "unbound_index_symbol",
                format!("`{name}` is no variable, and no index of its `faq`"),
            );
            let advice = match unused {
                Some(index) => format!("did you mean `{index}`, which is not used?"),
                None => format!("to reduce over `{name}`, list it in `ranges`"),
            };
            self.findings.fail(finding.label(self.span(id), "the `faq`").advise(advice))
        }))
    }

    /// The undeclared names that stand for the cell in a `makearray` of an operator, one for each axis.
    ///
    /// Composing lifts the other system onto the operator's grid, and the loops of that lift bind `i` and `j` in
    /// `f[i + 1, j]`. A read with a subscript for every axis shows which name goes with which.
    pub(super) fn cell_indices(&mut self, array: &Operation, scope: Scope) -> Option<Vec<Text>> {
        let terms = &self.session.terms;
        let values = terms.items(array.field("values")?)?;
        let rank = terms.items(*terms.items(array.field("regions")?)?.first()?)?.len();
        let undeclared = self.undeclared_subscripts(&values, scope);
        if undeclared.len() != rank || !self.is_composed(scope) {
            return None;
        }
        let mut by_axis = FxHashMap::default();
        for (name, (_, uses)) in undeclared {
            let mut axes = uses.iter().filter(|subscript| subscript.rank == rank).map(|subscript| subscript.axis);
            let axis = axes.next().filter(|&first| axes.all(|axis| axis == first))?;
            by_axis.insert(axis, name);
        }
        (0..rank).map(|axis| by_axis.remove(&axis)).collect()
    }

    /// Whether an `operator_compose` names the component, or one that it is part of.
    fn is_composed(&self, scope: Scope) -> bool {
        let is_composition = |entry: &Json| entry.string_at("type").as_deref() == Some("operator_compose");
        let compositions = self.root().list("coupling").into_iter().filter(is_composition);
        let mut systems = compositions.flat_map(|entry| entry.list("systems"));
        systems.any(|system| {
            let system = system.as_text().and_then(|name| self.components.get(&**name));
            scope.component.zip(system).is_some_and(|(own, &system)| self.is_within(own, system))
        })
    }

    /// `faq[i, j](makearray(..)[i, j])`, over the box of the regions.
    pub(super) fn cellwise_array(
        &mut self,
        id: TermId,
        array: &Operation,
        indices: &[Text],
        outer: Scope,
    ) -> Option<Node> {
        let scope = self.resolved.enter(outer, indices.iter().cloned());
        let Node::MakeArray(regions) = self.make_array(id, array, scope)? else { return None };
        let span = self.span(id);
        let (mut ranges, mut subscripts) = (Vec::new(), Vec::new());
        for (axis, name) in indices.iter().enumerate() {
            let bounds =
                || regions.iter().filter_map(|region| region.bounds.get(axis)).filter(|[first, last]| first <= last);
            let start = bounds().map(|&[first, _]| first).min().unwrap_or(1);
            let stop = bounds().map(|&[_, last]| last).max().unwrap_or(0);
            let symbol = self.model.exprs.symbol(name);
            ranges.push((symbol, Range::Dense { start, step: 1, stop }));
            // The result of a `makearray` is subscripted from 1, wherever its regions start.
            let parts = [self.add(Node::Loop(symbol), span), self.number((1 - start) as f64, span)];
            subscripts.push(self.apply(Op::Add, parts, span));
        }
        let output = ranges.iter().map(|(symbol, _)| Some(*symbol)).collect();
        ranges.sort_by_key(|(symbol, _)| self.model.exprs.name(*symbol));
        let array = self.add(Node::MakeArray(regions), span);
        let cell = self.add(Node::Index(array, subscripts), span);
        Some(Node::Faq(Box::new(Faq::over(ranges, output, cell))))
    }

    /// Turns each pair of join keys of which one lies along an index of an enclosing `faq` into part of the filter.
    pub(super) fn join_with_outer_indices(&mut self, faq: &mut Faq, scope: Scope, span: Span) {
        let mut conditions = Vec::new();
        for join in &mut faq.joins {
            let Join::On { pairs, symbols: None } = join else { continue };
            pairs.retain(|pair| {
                let [JoinKey::Column(left), JoinKey::Column(right)] = *pair else { return true };
                let [Some(at_left), Some(at_right)] = [left, right].map(|column| self.only_index_along(column, scope))
                else {
                    return true;
                };
                let is_own = |symbol: Symbol| faq.ranges.iter().any(|(own, _)| *own == symbol);
                if is_own(at_left) == is_own(at_right) {
                    return true;
                }
                let keys = [(left, at_left), (right, at_right)].map(|(column, symbol)| {
                    let (column, index) = (self.add(Node::Var(column), span), self.add(Node::Loop(symbol), span));
                    self.add(Node::Index(column, vec![index]), span)
                });
                conditions.push(self.apply(Op::Eq, keys, span));
                false
            });
        }
        if !conditions.is_empty() {
            faq.joins.retain(|join| !matches!(join, Join::On { pairs, .. } if pairs.is_empty()));
            conditions.extend(faq.filter);
            faq.filter = Some(self.apply(Op::And, conditions, span));
        }
    }

    /// The one index in scope that runs over the one axis of a column.
    fn only_index_along(&mut self, column: VarId, scope: Scope) -> Option<Symbol> {
        let &[set] = self.model.variables[column].shape.as_deref()? else { return None };
        let [name] = &self.resolved.indices_over(scope, set)[..] else { return None };
        Some(self.model.exprs.symbol(name))
    }
}
