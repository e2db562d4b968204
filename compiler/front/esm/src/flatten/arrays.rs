//! Resolves the operators on arrays: their loop indices, ranges, joins, regions and extents.

mod indices;

use super::Flattener;
use super::marker::unmarked;
use super::resolve::Scope;
use crate::findings::all;
use crate::json::Text;
use crate::limits::{MAX_EXTENT, MAX_RANK};
use crate::term::{Operation, Term, TermId};
use esmc_model::{ExprId, Extent, Faq, Join, JoinKey, Node, Range, Real, Reduce, Region, SetKind, Symbol, VarId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

const SEMIRINGS: [(&str, Reduce); 5] = [
    ("sum_product", Reduce::Sum),
    ("max_product", Reduce::Max),
    ("min_sum", Reduce::Min),
    ("max_sum", Reduce::Max),
    ("bool_and_or", Reduce::Any),
];

const REDUCTIONS: [(&str, Reduce); 4] =
    [("+", Reduce::Sum), ("*", Reduce::Product), ("max", Reduce::Max), ("min", Reduce::Min)];

/// Applies `read` to an optional field. The outer `None` is a failure.
fn optional<T>(field: Option<TermId>, read: impl FnOnce(TermId) -> Option<T>) -> Option<Option<T>> {
    field.map_or(Some(None), |field| read(field).map(Some))
}

impl Flattener<'_, '_> {
    pub(super) fn array_operation(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Node> {
        Some(match &*operation.op {
            "index" => {
                let operands = self.operands(id, operation, scope, 1..=usize::MAX)?;
                Node::Index(operands[0], operands[1..].to_vec())
            }
            "makearray" => match self.cell_indices(operation, scope) {
                Some(indices) => self.cellwise_array(id, operation, &indices, scope)?,
                None => self.make_array(id, operation, scope)?,
            },
            "reshape" => {
                let extents = self.axes(self.required(id, operation, "shape")?)?;
                let extents = all(extents.into_iter().map(|extent| self.extent(extent, scope)))?;
                Node::Reshape(self.operands(id, operation, scope, 1..=1)?[0], extents)
            }
            "transpose" => {
                let order = |perm| all(self.axes(perm)?.into_iter().map(|axis| self.count(axis, scope)));
                let order = optional(operation.field("perm"), order)?;
                Node::Transpose(self.operands(id, operation, scope, 1..=1)?[0], order)
            }
            "concat" => {
                let axis = self.count(self.required(id, operation, "axis")?, scope)?;
                Node::Concat(self.operands(id, operation, scope, 1..=usize::MAX)?, axis)
            }
            _ => Node::Faq(Box::new(self.faq(id, operation, scope)?)),
        })
    }

    pub(super) fn list(&self, id: TermId) -> Option<Vec<TermId>> {
        self.session.terms.items(id).or_else(|| self.refuse(id, "schema", "expected an array"))
    }

    /// A list with one item for each axis.
    fn axes(&self, id: TermId) -> Option<Vec<TermId>> {
        let items = self.list(id)?;
        if items.len() > MAX_RANK {
            let finding = Diagnostic::unsupported("limit_exceeded", format!("this has more than {MAX_RANK} axes"));
            return self.findings.fail(finding.at(self.span(id)));
        }
        Some(items)
    }

    fn pair(&self, id: TermId) -> Option<[TermId; 2]> {
        self.list(id)?.try_into().ok().or_else(|| self.refuse(id, "schema", "expected an array of two"))
    }

    fn some(&self, id: TermId) -> Option<Vec<TermId>> {
        Some(self.list(id)?)
            .filter(|items| !items.is_empty())
            .or_else(|| self.refuse(id, "schema", "this array must not be empty"))
    }

    pub(super) fn object(&self, id: TermId) -> Option<BTreeMap<Text, TermId>> {
        let entries = self.session.terms.entries(id).or_else(|| self.refuse(id, "schema", "expected an object"))?;
        Some(entries.into_iter().collect())
    }

    /// An object that may have only these keys.
    fn record(&self, id: TermId, keys: &[&str]) -> Option<BTreeMap<Text, TermId>> {
        let record = self.object(id)?;
        match record.keys().find(|key| !keys.contains(&&***key)) {
            Some(key) => {
                self.findings.misspelt(self.finding(id, "schema", format!("`{key}` is not a field here")), key, keys)
            }
            None => Some(record),
        }
    }

    fn integer(&self, id: TermId, scope: Scope) -> Option<i64> {
        let lookup = |name: &str| self.assembly.metaparameter(self.instance(scope), name);
        let value = self.session.terms.fold(id, self.site, &lookup)?;
        if !(-MAX_EXTENT..=MAX_EXTENT).contains(&value) {
            let finding = Diagnostic::unsupported("limit_exceeded", format!("{value} is beyond {MAX_EXTENT}"));
            return self.findings.fail(finding.at(self.span(id)));
        }
        Some(value)
    }

    pub(super) fn count(&self, id: TermId, scope: Scope) -> Option<usize> {
        self.integer(id, scope)?.try_into().ok().or_else(|| self.refuse(id, "schema", "this cannot be negative"))
    }

    fn extent(&mut self, id: TermId, scope: Scope) -> Option<Extent> {
        match self.session.terms.name(id) {
            Some(name) if self.assembly.metaparameter(self.instance(scope), &name).is_none() => {
                self.declared_set(&name, scope.component, self.span(id)).map(Extent::Set)
            }
            _ => self.count(id, scope).map(Extent::Fixed),
        }
    }

    pub(super) fn make_array(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Node> {
        let regions = self.list(self.required(id, operation, "regions")?)?;
        let values = self.list(self.required(id, operation, "values")?)?;
        if regions.len() != values.len() {
            return self.refuse(
                id,
                "schema",
                format!("there are {} regions and {} values", regions.len(), values.len()),
            );
        }
        let regions = all(regions.into_iter().zip(values).map(|(region, value)| {
            let bounds =
                all(self.some(region).and(self.axes(region))?.into_iter().map(|pair| self.bounds(pair, scope)));
            let value = self.resolve(value, scope);
            Some(Region { bounds: bounds?, value: value? })
        }))?;
        Some(Node::MakeArray(regions))
    }

    fn bounds(&self, id: TermId, scope: Scope) -> Option<[i64; 2]> {
        let [first, last] = self.pair(id)?.map(|bound| self.integer(bound, scope));
        let (first, last) = first.zip(last)?;
        if last < first - 1 {
            let finding =
                self.finding(id, "makearray_region_inverted", format!("this region runs from {first} to {last}"));
            return self.findings.fail(finding.note("the grid may be smaller than the stencil needs"));
        }
        Some([first, last])
    }

    /// The names in a `faq`'s `output_idx`, with `None` for an axis of extent 1.
    pub(super) fn output_indices(&self, operation: &Operation) -> Option<Vec<Option<Text>>> {
        let axes = operation.field("output_idx").map_or(Some(Vec::new()), |axes| self.axes(axes))?;
        all(axes.into_iter().map(|axis| match *self.session.terms.get(axis) {
            Term::Number(Real(1.0)) => Some(None),
            _ => self.word(axis).map(Some),
        }))
    }

    fn faq(&mut self, id: TermId, operation: &Operation, outer: Scope) -> Option<Faq> {
        let body = self.required(id, operation, "expr")?;
        if &*operation.op == "faq" {
            self.required(id, operation, "output_idx")?;
        }
        let output = self.output_indices(operation)?;
        let declared = optional(operation.field("ranges"), |ranges| self.object(ranges))?.unwrap_or_default();
        let mut indices: Vec<Text> = declared.keys().chain(output.iter().flatten()).cloned().collect();
        all(indices.iter().map(|index| self.check_index(id, index, outer)))?;
        let explicit = self.resolved.enter(outer, indices.clone());
        indices.extend(self.implicit_indices(id, operation, &indices, explicit)?);
        indices.sort();
        indices.dedup();
        let scope = self.resolved.enter(outer, indices.clone());
        let ranges = all(indices.iter().map(|index| {
            let range = declared.get(index).map_or(Some(Range::Inferred), |&range| self.range(range, scope))?;
            Some((self.model.exprs.symbol(index), range))
        }));
        let scope = self.resolved.over_sets(scope, &indices, ranges.as_deref().unwrap_or_default());
        let body = self.resolve(body, scope);
        let filter = optional(operation.field("filter"), |filter| self.resolve(filter, scope));
        let key = optional(operation.field("key"), |key| self.resolve(key, scope));
        let clauses = optional(operation.field("join"), |join| self.list(join))?.unwrap_or_default();
        let joins = all(clauses.into_iter().map(|clause| self.join(clause, scope)));
        let distinct = optional(operation.field("distinct"), |flag| match *self.session.terms.get(flag) {
            Term::Flag(flag) => Some(flag),
            _ => self.refuse(flag, "schema", "expected `true` or `false`"),
        });
        let reduce = self.reduction(id, operation, scope)?;
        let output = output.iter().map(|axis| axis.as_ref().map(|index| self.model.exprs.symbol(index))).collect();
        let (ranges, body, filter, joins, key) = (ranges?, body?, filter?, joins?, key?);
        let mut faq = Faq { output, ranges, reduce, body, filter, joins, distinct: distinct?.unwrap_or(false), key };
        self.join_with_outer_indices(&mut faq, scope, self.span(id));
        self.check_ragged(id, &faq).map(|()| faq)
    }

    fn check_index(&mut self, id: TermId, index: &Text, scope: Scope) -> Option<()> {
        if self.is_reserved(index, scope) {
            return self.refuse(
                id,
                "reserved_index_symbol",
                format!("`{index}` is reserved, and cannot be a loop index"),
            );
        }
        if self.assembly.instances[self.instance(scope)].metaparameters.contains_key(index) {
            return self.refuse(
                id,
                "metaparameter_name_conflict",
                format!("`{index}` is both a metaparameter and a loop index"),
            );
        }
        Some(())
    }

    fn reduction(&mut self, id: TermId, operation: &Operation, scope: Scope) -> Option<Reduce> {
        match &*operation.op {
            "argmin" => self.bound_index(self.required(id, operation, "arg")?, scope).map(Reduce::ArgMin),
            "argmax" => self.bound_index(self.required(id, operation, "arg")?, scope).map(Reduce::ArgMax),
            _ => {
                let reduce = optional(operation.field("reduce"), |word| self.choice(word, "schema", &REDUCTIONS));
                let semiring = optional(operation.field("semiring"), |word| self.choice(word, "schema", &SEMIRINGS));
                Some(semiring?.or(reduce?).unwrap_or(Reduce::Sum))
            }
        }
    }

    fn bound_index(&mut self, id: TermId, scope: Scope) -> Option<Symbol> {
        let name = self.word(id)?;
        if !self.resolved.binds(scope, &name) {
            return self.refuse(id, "unbound_index_symbol", format!("`{name}` is not a loop index here"));
        }
        Some(self.model.exprs.symbol(&name))
    }

    fn range(&mut self, id: TermId, scope: Scope) -> Option<Range> {
        if let Some(bounds) = self.session.terms.items(id) {
            return match all(bounds.into_iter().map(|bound| self.integer(bound, scope)))?[..] {
                [start, stop] => Some(Range::Dense { start, step: 1, stop }),
                [start, step, stop] if step != 0 => Some(Range::Dense { start, step, stop }),
                _ => self.refuse(
                    id,
                    "schema",
                    "a range is [start, stop], or [start, step, stop] with a step other than 0",
                ),
            };
        }
        let record = self.record(id, &["from", "of"])?;
        let from =
            record.get("from").copied().or_else(|| self.refuse(id, "schema", "a range needs the field `from`"))?;
        let set = self.declared_set(&self.word(from)?, scope.component, self.span(from))?;
        let parents = optional(record.get("of").copied(), |parents| self.list(parents))?.unwrap_or_default();
        Some(Range::Set(set, all(parents.into_iter().map(|parent| self.bound_index(parent, scope)))?))
    }

    fn join(&mut self, id: TermId, scope: Scope) -> Option<Join> {
        let clause = self.record(id, &["on", "syms", "overlap"])?;
        match (clause.get("on"), clause.get("syms").copied(), clause.get("overlap")) {
            (Some(&on), symbols, None) => {
                let pairs = all(self.some(on)?.into_iter().map(|pair| {
                    let [left, right] = self.pair(pair)?.map(|key| self.join_key(key, scope));
                    Some([left?, right?])
                }))?;
                let symbols = optional(symbols, |symbols| {
                    let [left, right] = self.pair(symbols)?.map(|symbol| self.bound_index(symbol, scope));
                    Some([left?, right?])
                })?;
                Some(Join::On { pairs, symbols })
            }
            (None, None, Some(&overlap)) => {
                let fields = self.record(overlap, &["src_env", "tgt_env", "eps"])?;
                let [source, target] = ["src_env", "tgt_env"].map(|key| {
                    let names = fields
                        .get(key)
                        .copied()
                        .or_else(|| self.refuse(overlap, "schema", format!("this needs `{key}`")))?;
                    all(self.some(names)?.into_iter().map(|name| self.column(name, scope)))
                });
                let eps = optional(fields.get("eps").copied(), |eps| match *self.session.terms.get(eps) {
                    Term::Number(eps) if eps.0 >= 0.0 => Some(eps),
                    _ => self.refuse(eps, "schema", "expected a number that is not negative"),
                })?;
                Some(Join::Overlap { source: source?, target: target?, eps: eps.unwrap_or(Real(0.0)) })
            }
            _ => self.refuse(id, "schema", "a join has either `on`, perhaps with `syms`, or `overlap`"),
        }
    }

    fn join_key(&mut self, id: TermId, scope: Scope) -> Option<JoinKey> {
        let name = self.word(id)?;
        if self.resolved.binds(scope, &name) {
            return Some(JoinKey::Loop(self.model.exprs.symbol(&name)));
        }
        self.set(&name, scope.component).map(JoinKey::Set).or_else(|| self.column(id, scope).map(JoinKey::Column))
    }

    fn column(&mut self, id: TermId, scope: Scope) -> Option<VarId> {
        let (name, column) = (self.word(id)?, self.resolve(id, scope)?);
        match self.model.exprs[column] {
            Node::Var(variable) => Some(variable),
            _ => self.refuse(id, "undefined_variable", format!("`{name}` is not a variable")),
        }
    }

    /// The literal array that a node copies cell by cell, as the standard library does to cut a table to its length.
    pub(super) fn whole_constant(&self, id: ExprId) -> Option<ExprId> {
        let exprs = &self.model.exprs;
        let Node::Faq(faq) = &exprs[id] else { return None };
        let Node::Index(array, subscripts) = &exprs[faq.body] else { return None };
        let Node::Const(literal) = &exprs[unmarked(*array, exprs)] else { return None };
        let indices: Vec<Symbol> = faq.output.iter().copied().collect::<Option<_>>()?;
        let whole = literal.0.shape.iter().map(|&extent| Range::Dense { start: 1, step: 1, stop: extent as i64 });
        let copy = Faq::over(indices.iter().copied().zip(whole).collect(), faq.output.clone(), faq.body);
        let is_in_order =
            subscripts.iter().map(|&subscript| exprs[subscript].clone()).eq(indices.iter().copied().map(Node::Loop));
        (is_in_order && indices.len() == literal.0.shape.len() && **faq == copy).then_some(*array)
    }

    /// An index over a ragged set is a position in a row. A body that never reads the row's members has mistaken it.
    fn check_ragged(&self, id: TermId, faq: &Faq) -> Option<()> {
        let invents = matches!(self.model.exprs[faq.body], Node::Skolem(_) | Node::Rank(_));
        if invents || faq.distinct || faq.key.is_some() || matches!(faq.reduce, Reduce::ArgMin(_) | Reduce::ArgMax(_)) {
            return Some(());
        }
        for (_, range) in &faq.ranges {
            let Range::Set(set, _) = range else { continue };
            let SetKind::Ragged { values, .. } = self.model.sets[*set].kind else { continue };
            let members = &self.model.variables[values].name;
            let is_members = |node: &Node| matches!(node, Node::Var(read) if self.model.variables[*read].name.rsplit('.').next() == members.rsplit('.').next());
            if !self.any_node([faq.body].into_iter().chain(faq.filter).collect(), is_members) {
                let message = format!(
                    "this ranges over positions in `{}`, and never reads `{members}`",
                    self.model.sets[*set].name
                );
                return self.refuse(id, "ragged_values_not_gathered", message);
            }
        }
        Some(())
    }

    fn any_node(&self, mut pending: Vec<ExprId>, test: impl Fn(&Node) -> bool) -> bool {
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if test(&self.model.exprs[id]) {
                return true;
            }
            self.model.exprs[id].for_each_operand(|operand| pending.extend(seen.insert(operand).then_some(operand)));
        }
        false
    }
}
