//! `faq`, `argmin` and `argmax`: their loop indices, ranges, reductions and joins.

use super::fields::optional;
use super::resolution::{Call, Resolution};
use super::scope::Scope;
use crate::findings::all;
use crate::flatten::names::local_name;
use crate::json::Text;
use crate::term::{Operation, PLACEHOLDER, Term, TermId};
use esmc_model::{ExprId, Faq, Join, JoinKey, Node, Op, Range, Real, Reduce, SetKind, Symbol, VarId};
use esmc_source::Span;

const SEMIRINGS: [(&str, Reduce); 5] = [
    ("sum_product", Reduce::Sum),
    ("max_product", Reduce::Max),
    ("min_sum", Reduce::Min),
    ("max_sum", Reduce::Max),
    ("bool_and_or", Reduce::Any),
];

const REDUCTIONS: [(&str, Reduce); 4] =
    [("+", Reduce::Sum), ("*", Reduce::Product), ("max", Reduce::Max), ("min", Reduce::Min)];

/// The indices that a `faq` binds.
struct Indices {
    /// `None` if a range is wrong. The body is resolved all the same, for the sake of its own errors.
    ranges: Option<Vec<(Symbol, Range)>>,
    /// The scope inside the `faq`.
    scope: Scope,
}

impl Resolution<'_> {
    pub fn faq(&mut self, call: Call) -> Option<Faq> {
        let body = self.required(call, "expr")?;
        if &*call.operation.op == "faq" {
            self.required(call, "output_idx")?;
        }
        let output = self.output_indices(call.operation)?;
        let Indices { ranges, scope } = self.bind_indices(call, &output)?;

        let body = self.resolve(body, scope);
        let filter = optional(call.field("filter"), |filter| self.resolve(filter, scope));
        let key = optional(call.field("key"), |key| self.resolve(key, scope));
        let clauses = optional(call.field("join"), |join| self.list(join))?.unwrap_or_default();
        let joins = all(clauses.into_iter().map(|clause| self.join(clause, scope)));
        let distinct = optional(call.field("distinct"), |flag| match *self.terms.get(flag) {
            Term::Flag(flag) => Some(flag),
            _ => self.refuse(flag, "schema", "expected `true` or `false`"),
        });
        let mut faq = Faq {
            reduce: self.reduction(Call { scope, ..call })?,
            output: output.iter().map(|axis| axis.as_ref().map(|index| self.store.graph.symbol(index))).collect(),
            ranges: ranges?,
            body: body?,
            filter: filter?,
            joins: joins?,
            distinct: distinct?.unwrap_or(false),
            key: key?,
        };

        self.join_with_outer_indices(&mut faq, scope, self.span(call.id));
        self.check_ragged(call.id, &faq)?;
        Some(faq)
    }

    /// The names in a `faq`'s `output_idx`, with `None` for an axis of extent 1.
    pub fn output_indices(&self, operation: &Operation) -> Option<Vec<Option<Text>>> {
        let axes = optional(operation.field("output_idx"), |axes| self.axis_list(axes))?.unwrap_or_default();
        all(axes.into_iter().map(|axis| match *self.terms.get(axis) {
            Term::Number(Real(1.0)) => Some(None),
            _ => self.word(axis).map(Some),
        }))
    }

    /// Binds the indices of `ranges` and of the output, and those that the body only uses.
    fn bind_indices(&mut self, call: Call, output: &[Option<Text>]) -> Option<Indices> {
        let declared = optional(call.field("ranges"), |ranges| self.object(ranges))?.unwrap_or_default();
        let mut indices: Vec<Text> = declared.keys().chain(output.iter().flatten()).cloned().collect();
        all(indices.iter().map(|index| self.check_index(call, index)))?;

        let listed_scope = self.memory.loops.enter(call.scope, indices.clone());
        indices.extend(self.implicit_indices(Call { scope: listed_scope, ..call }, &indices)?);
        indices.sort();
        indices.dedup();

        // A ragged range names the indices of its parents, so all are bound before any range is read.
        let scope = self.memory.loops.enter(call.scope, indices.clone());
        let ranges = all(indices.iter().map(|index| {
            let range = declared.get(index).map_or(Some(Range::Inferred), |&range| self.range(range, scope))?;
            Some((self.store.graph.symbol(index), range))
        }));
        let sets =
            ranges.iter().flatten().map(|(_, range)| if let Range::Set(set, _) = range { Some(*set) } else { None });
        let scope = self.memory.loops.enter_over_sets(scope, indices.into_iter().zip(sets));
        Some(Indices { ranges, scope })
    }

    fn check_index(&self, call: Call, index: &str) -> Option<()> {
        if index == PLACEHOLDER || self.is_time(index, call.scope) {
            let message = format!("`{index}` is reserved, and cannot be a loop index");
            return self.refuse(call.id, "reserved_index_symbol", message);
        }
        if self.assembly().instances[self.instance(call.scope)].metaparameters.contains_key(index) {
            let message = format!("`{index}` is both a metaparameter and a loop index");
            return self.refuse(call.id, "metaparameter_name_conflict", message);
        }
        Some(())
    }

    fn range(&mut self, id: TermId, scope: Scope) -> Option<Range> {
        if let Some(bounds) = self.terms.items(id) {
            let message = "a range is [start, stop], or [start, step, stop] with a step other than 0";
            return match all(bounds.into_iter().map(|bound| self.integer(bound, scope)))?[..] {
                [start, stop] => Some(Range::Dense { start, step: 1, stop }),
                [start, step, stop] if step != 0 => Some(Range::Dense { start, step, stop }),
                _ => self.refuse(id, "schema", message),
            };
        }
        let record = self.record(id, &["from", "of"])?;
        let Some(&from) = record.get("from") else {
            return self.refuse(id, "schema", "a range needs the field `from`");
        };
        let name = self.word(from)?;
        let span = self.span(from);
        let set = self.store.sets.require(&name, scope.component, span, self.names)?;
        let parents = optional(record.get("of").copied(), |parents| self.list(parents))?.unwrap_or_default();
        Some(Range::Set(set, all(parents.into_iter().map(|parent| self.bound_index(parent, scope)))?))
    }

    fn reduction(&mut self, call: Call) -> Option<Reduce> {
        match &*call.operation.op {
            "argmin" => self.bound_index(self.required(call, "arg")?, call.scope).map(Reduce::ArgMin),
            "argmax" => self.bound_index(self.required(call, "arg")?, call.scope).map(Reduce::ArgMax),
            _ => {
                let reduce = optional(call.field("reduce"), |word| self.choice(word, "schema", &REDUCTIONS));
                let semiring = optional(call.field("semiring"), |word| self.choice(word, "schema", &SEMIRINGS));
                Some(semiring?.or(reduce?).unwrap_or(Reduce::Sum))
            }
        }
    }

    fn bound_index(&mut self, id: TermId, scope: Scope) -> Option<Symbol> {
        let name = self.word(id)?;
        if !self.memory.loops.binds(scope, &name) {
            return self.refuse(id, "unbound_index_symbol", format!("`{name}` is not a loop index here"));
        }
        Some(self.store.graph.symbol(&name))
    }

    fn join(&mut self, id: TermId, scope: Scope) -> Option<Join> {
        let clause = self.record(id, &["on", "syms", "overlap"])?;
        match ["on", "syms", "overlap"].map(|key| clause.get(key).copied()) {
            [Some(on), symbols, None] => self.join_on(on, symbols, scope),
            [None, None, Some(overlap)] => self.join_by_overlap(overlap, scope),
            _ => self.refuse(id, "schema", "a join has either `on`, perhaps with `syms`, or `overlap`"),
        }
    }

    fn join_on(&mut self, on: TermId, symbols: Option<TermId>, scope: Scope) -> Option<Join> {
        let pairs = all(self.filled_list(on)?.into_iter().map(|pair| {
            let [left, right] = self.pair(pair)?.map(|key| self.join_key(key, scope));
            Some([left?, right?])
        }))?;
        let symbols = optional(symbols, |symbols| {
            let [left, right] = self.pair(symbols)?.map(|symbol| self.bound_index(symbol, scope));
            Some([left?, right?])
        })?;
        Some(Join::On { pairs, symbols })
    }

    fn join_by_overlap(&mut self, overlap: TermId, scope: Scope) -> Option<Join> {
        let fields = self.record(overlap, &["src_env", "tgt_env", "eps"])?;
        let [source, target] = ["src_env", "tgt_env"].map(|key| {
            let Some(&names) = fields.get(key) else {
                return self.refuse(overlap, "schema", format!("this needs `{key}`"));
            };
            all(self.filled_list(names)?.into_iter().map(|name| self.column(name, scope)))
        });
        let eps = optional(fields.get("eps").copied(), |eps| match *self.terms.get(eps) {
            Term::Number(eps) if eps.0 >= 0.0 => Some(eps),
            _ => self.refuse(eps, "schema", "expected a number that is not negative"),
        })?;
        Some(Join::Overlap { source: source?, target: target?, eps: eps.unwrap_or(Real(0.0)) })
    }

    fn join_key(&mut self, id: TermId, scope: Scope) -> Option<JoinKey> {
        let name = self.word(id)?;
        if self.memory.loops.binds(scope, &name) {
            return Some(JoinKey::Loop(self.store.graph.symbol(&name)));
        }
        match self.store.sets.find(&name, scope.component, self.names) {
            Some(set) => Some(JoinKey::Set(set)),
            None => self.column(id, scope).map(JoinKey::Column),
        }
    }

    fn column(&mut self, id: TermId, scope: Scope) -> Option<VarId> {
        let name = self.word(id)?;
        let column = self.resolve(id, scope)?;
        match self.store.graph.node(column) {
            Some(Node::Var(variable)) => Some(*variable),
            _ => self.refuse(id, "undefined_variable", format!("`{name}` is not a variable")),
        }
    }

    /// Turns each pair of join keys of which one lies along an index of an enclosing `faq` into part of the filter.
    fn join_with_outer_indices(&mut self, faq: &mut Faq, scope: Scope, span: Span) {
        let mut conditions = Vec::new();
        for join in &mut faq.joins {
            let Join::On { pairs, symbols: None } = join else { continue };
            pairs.retain(|&pair| {
                let condition = self.outer_equality(pair, &faq.ranges, scope, span);
                conditions.extend(condition);
                condition.is_none()
            });
        }
        if !conditions.is_empty() {
            faq.joins.retain(|join| !matches!(join, Join::On { pairs, .. } if pairs.is_empty()));
            conditions.extend(faq.filter);
            faq.filter = Some(self.store.graph.apply(Op::And, conditions, span));
        }
    }

    /// `left[i] == right[j]`, if just one of the two columns lies along an index that is among `own`.
    fn outer_equality(
        &mut self,
        pair: [JoinKey; 2],
        own: &[(Symbol, Range)],
        scope: Scope,
        span: Span,
    ) -> Option<ExprId> {
        let [JoinKey::Column(left), JoinKey::Column(right)] = pair else { return None };
        let left_index = self.only_index_along(left, scope)?;
        let right_index = self.only_index_along(right, scope)?;
        let is_own = |index: Symbol| own.iter().any(|(symbol, _)| *symbol == index);
        if is_own(left_index) == is_own(right_index) {
            return None;
        }
        let graph = &mut self.store.graph;
        let mut key = |column, index| {
            let column = graph.variable(column, span);
            let index = graph.add(Node::Loop(index), span);
            graph.add(Node::Index(column, vec![index]), span)
        };
        let keys = [key(left, left_index), key(right, right_index)];
        Some(graph.apply(Op::Eq, keys, span))
    }

    /// The one index in scope that runs over the one axis of a column.
    fn only_index_along(&mut self, column: VarId, scope: Scope) -> Option<Symbol> {
        let &[set] = self.store.variables[column].shape.as_deref()? else { return None };
        let [name] = &self.memory.loops.indices_over(scope, set)[..] else { return None };
        Some(self.store.graph.symbol(name))
    }

    /// An index over a ragged set is a position in a row. A body that never reads the row's members has mistaken it.
    fn check_ragged(&self, id: TermId, faq: &Faq) -> Option<()> {
        let store = &*self.store;
        let makes_keys = matches!(store.graph.node(faq.body), Some(Node::Skolem(_) | Node::Rank(_)));
        let gives_position = matches!(faq.reduce, Reduce::ArgMin(_) | Reduce::ArgMax(_));
        if makes_keys || gives_position || faq.distinct || faq.key.is_some() {
            return Some(());
        }
        for (_, range) in &faq.ranges {
            let Range::Set(set, _) = range else { continue };
            let set = &store.sets[*set];
            let SetKind::Ragged { values, .. } = set.kind else { continue };
            let members = &store.variables[values].name;
            let is_members = |read: VarId| local_name(&store.variables[read].name) == local_name(members);
            if !store.graph.variables_under([faq.body].into_iter().chain(faq.filter)).into_iter().any(is_members) {
                let message = format!("this ranges over positions in `{}`, and never reads `{members}`", set.name);
                return self.refuse(id, "ragged_values_not_gathered", message);
            }
        }
        Some(())
    }
}
