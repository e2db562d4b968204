//! Derived index sets: the distinct keys that a `faq` produces.
//!
//! Their number decides shapes, so it is found while compiling, with each parameter at its default. The loops are
//! expanded one at a time by the evaluator, so a join costs its matches here too.

use super::nest::Course;
use crate::context::{Lowered, Lowerer, Moment};
use crate::limits::MAX_TUPLES;
use crate::place::{At, Axis, Binding, Scope, extents};
use esmc_model::{ExprId, Faq, Node, Range, SetId, SetKind};
use esmc_source::Diagnostic;
use esmc_tape::{
    Call, CompareOp, Def, Entry, Expr, Extent, Fold, FoldOp, Input, Output, Signature, Subs, Type, Value, View,
};
use std::sync::Arc;

const UNKNOWN: &str = "derived_index_set_unmaterialized";
const CONTINUOUS: &str = "relational_node_in_continuous";

/// The members of a derived set.
#[derive(Clone)]
pub struct Members {
    pub count: i64,
    /// The keys in ascending order, if each is one number.
    keys: Option<Arc<[f64]>>,
    /// A condition that always holds, and that faults once a parameter which decided the members has changed.
    current: Expr,
}

/// The combinations of the outer indices, as a table with a column of positions for each.
struct Tuples {
    count: usize,
    columns: Vec<(Binding, Vec<i64>)>,
}

impl Lowerer<'_> {
    /// Whether every index over the set takes all the values of its axis.
    pub fn has_fixed_size(&self, set: SetId) -> bool {
        match self.model.sets[set].kind {
            SetKind::Ragged { .. } => false,
            SetKind::Derived { producer, .. } => !self.is_ring(producer),
            _ => true,
        }
    }

    fn is_ring(&self, producer: ExprId) -> bool {
        matches!(self.model.exprs[producer], Node::IntersectPolygon(..))
    }

    /// Fails if the size of a set could not be found.
    pub fn require_set(&mut self, set: SetId) -> Lowered<()> {
        match self.model.sets[set].kind {
            SetKind::Derived { producer, .. } if !self.is_ring(producer) => self.members(set).map(drop),
            _ => Ok(()),
        }
    }

    fn set_made_by(&self, id: ExprId) -> Option<SetId> {
        let is_made = |kind: &SetKind| matches!(kind, SetKind::Derived { producer, .. } if *producer == id);
        self.model.sets.iter().find(|(_, set)| is_made(&set.kind)).map(|(set, _)| set)
    }

    /// The axis along the members that a node produces, whether or not an index set names them.
    pub(super) fn members_axis(&mut self, id: ExprId) -> Axis {
        Axis { set: self.set_made_by(id), ..Axis::plain(self.produced(id).map_or(0, |members| members.count)) }
    }

    /// The node that produces a set is 1 at each member.
    pub(super) fn membership(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let (current, one) = (self.produced(id)?.current, self.tape.literal(at.ty, 1.0));
        Ok(self.with_faults_of(current, one))
    }

    /// The value of a set's `member_factor`.
    pub fn member_keys(&mut self, set: SetId) -> Lowered<Value> {
        let members = self.members(set)?;
        let keys =
            members.keys.ok_or_else(|| self.invalid(None, "unevaluable_operator", "a member is no single number"))?;
        let shape = [Extent::fixed(members.count)];
        let (keys, cell) =
            (self.tape.define(self.site.rule, &shape, Def::Floats(Type::F64, keys)), self.tape.axes(&shape));
        let key = self.tape.read(keys, &cell);
        let key = self.with_faults_of(members.current, key);
        Ok(self.define(&shape, key))
    }

    /// The result of a `faq`, which faults if a set that it ranges over is out of date.
    pub(super) fn guard_derived_ranges(&mut self, faq: &Faq, value: Expr) -> Expr {
        faq.ranges.iter().fold(value, |value, (_, range)| match range {
            Range::Set(set, _)
                if let SetKind::Derived { producer, .. } = self.model.sets[*set].kind
                    && let Some(Some(Ok(members))) = self.derived.get(&producer) =>
            {
                self.with_faults_of(members.current, value)
            }
            _ => value,
        })
    }

    pub fn members(&mut self, set: SetId) -> Lowered<Members> {
        let declared = &self.model.sets[set];
        let SetKind::Derived { producer, .. } = declared.kind else {
            return Err(self.record(Diagnostic::bug(format!("`{}` is not derived", declared.name))));
        };
        self.produced(producer)
    }

    fn produced(&mut self, id: ExprId) -> Lowered<Members> {
        if let Some(Some(outcome)) = self.derived.get(&id) {
            return outcome.clone();
        }
        let (model, set) = (self.model, self.set_made_by(id));
        let (name, span) =
            set.map_or(("distinct", model.exprs.span(id)), |set| (&model.sets[set].name, model.sets[set].span));
        if self.derived.insert(id, None).is_some() {
            let text = format!("the members of `{name}` depend on that set itself");
            return Err(self.record(Diagnostic::invalid("observed_cycle", text).at(span)));
        }
        let rule = self.rule(name, span);
        let outcome = self.in_rule(rule, span, Moment::Now, |this| match &model.exprs[id] {
            Node::Faq(faq) if faq.distinct && this.traits[id].free.is_empty() => this.find_members(id, faq, name),
            _ => Err(this.invalid(None, UNKNOWN, "a derived set needs a `distinct` faq that lies in no other loop")),
        });
        self.derived.insert(id, Some(outcome.clone()));
        outcome
    }

    fn find_members(&mut self, id: ExprId, faq: &Faq, name: &str) -> Lowered<Members> {
        let (mut conditions, order) = (self.conditions(id, faq)?, self.loop_order(faq));
        let (mut tuples, mut inputs) = (Tuples { count: 1, columns: Vec::new() }, Vec::new());
        for k in 0..order.len() {
            let scope = self.tuple_scope(id, faq, &tuples)?;
            let course = self.course(id, faq, (&order[k..], 1), &mut conditions, At::TOP.within(&scope))?;
            tuples = self.expand(id, faq, &course, &tuples, &mut inputs)?;
        }
        let scope = self.tuple_scope(id, faq, &tuples)?;
        let at = At::TOP.within(&scope);
        let (counts, holds) = (self.all_hold(&conditions, at)?, self.truth(faq.body, at)?);
        let counts = self.and_then(counts, holds);
        let key: Subs = match faq.key {
            Some(key) => self.key(key, at)?,
            None => scope.iter().map(|binding| binding.value(&mut self.tape)).collect(),
        };
        let mut columns = vec![counts];
        for part in key {
            let (part, none) = (self.tape.convert(Type::F64, part), self.tape.float(0.0));
            columns.push(self.tape.select(counts, part, none));
        }
        let columns = self.evaluate(tuples.count, &columns, &mut inputs)?;
        let key = |row: usize| columns[1..].iter().map(|column| column[row] + 0.0).collect();
        let mut keys: Vec<Vec<f64>> = (0..tuples.count).filter(|&row| columns[0][row] != 0.0).map(key).collect();
        if keys.iter().flatten().any(|part| part.is_nan()) {
            return Err(self.invalid(id, "value_invention_key_out_of_range", "a key of the set is NaN"));
        }
        keys.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        keys.dedup();
        let single = (columns.len() == 2).then(|| keys.concat().into());
        Ok(Members { count: keys.len() as i64, keys: single, current: self.still_default(inputs, name) })
    }

    /// The indices at one row of a table.
    fn tuple_scope(&mut self, id: ExprId, faq: &Faq, tuples: &Tuples) -> Lowered<Scope> {
        let shape = extents(&[Axis::plain(tuples.count as i64)]);
        let (row, mut scope) = (self.tape.axes(&shape), Scope::new());
        for (binding, positions) in &tuples.columns {
            let column = self.tape.define(self.site.rule, &shape, Def::Ints(positions[..].into()));
            let binding = Binding { position: self.tape.read(column, &row), ..*binding };
            scope.push(Binding { member: self.member(id, faq, binding, &scope)?, ..binding });
        }
        Ok(scope)
    }

    /// The table with one more index, which follows its course from each row.
    fn expand(
        &mut self,
        id: ExprId,
        faq: &Faq,
        course: &Course,
        tuples: &Tuples,
        inputs: &mut Vec<Input>,
    ) -> Lowered<Tuples> {
        let bounds = self.evaluate(tuples.count, &[course.start, course.end], inputs)?;
        let counters = |row: usize| bounds[0][row] as i64..bounds[1][row] as i64;
        let count = (0..tuples.count).map(|row| counters(row).size_hint().0).sum();
        if count > MAX_TUPLES {
            let text = format!("finding the set takes {count} combinations of indices, and the limit is {MAX_TUPLES}");
            return Err(self.unsupported(id, "limit_exceeded", text));
        }
        let repeat =
            |column: &[i64]| (0..tuples.count).flat_map(|row| counters(row).map(move |_| column[row])).collect();
        let columns = tuples.columns.iter().map(|(binding, column)| (*binding, repeat(column))).collect();
        let mut wider = Tuples { count, columns };

        let shape = extents(&[Axis::plain(count as i64)]);
        let counters =
            self.tape.define(self.site.rule, &shape, Def::Ints((0..tuples.count).flat_map(counters).collect()));
        let (row, scope) = (self.tape.axes(&shape), self.tuple_scope(id, faq, &wider)?);
        let counter = self.tape.read(counters, &row);
        let binding = self.visit(id, faq, course, counter, &scope)?;
        let positions = self.evaluate(count, &[binding.position], inputs)?.remove(0);
        wider.columns.push((binding, positions.into_iter().map(|position| position as i64).collect()));
        Ok(wider)
    }

    /// Each expression at every row, with the parameters at their defaults. Those that are read join `inputs`.
    fn evaluate(&mut self, rows: usize, columns: &[Expr], inputs: &mut Vec<Input>) -> Lowered<Vec<Vec<f64>>> {
        let shape = [Extent::fixed(rows as i64)];
        let column = |&column: &Expr| {
            let number = self.tape.convert(Type::F64, column);
            self.define(&shape, number)
        };
        let values: Vec<Value> = columns.iter().map(column).collect();
        let needed = self.tape.needed_by(values.iter().copied());
        for value in self.tape.values().filter(|value| needed[value.index()]).collect::<Vec<_>>() {
            match self.tape[value].def {
                Def::Argument(..) => {
                    return Err(self.invalid(None, CONTINUOUS, "the members depend on a state or on the time"));
                }
                Def::Input(input) => inputs.push(input),
                _ => {}
            }
        }
        self.interpret(&values, rows).map_err(|error| {
            self.unsupported(None, UNKNOWN, format!("the members cannot be found while compiling: {error}"))
        })
    }

    fn interpret(&self, values: &[Value], rows: usize) -> Result<Vec<Vec<f64>>, String> {
        let mut tape = self.tape.clone();
        let port = tape.port("table", Type::F64, ((rows * values.len()) as i64).into());
        let view = |k: usize| View::dense(((k * rows) as i64).into(), &[Extent::fixed(rows as i64)]);
        let outputs = values.iter().enumerate().map(|(k, &value)| Output { value, port, view: view(k) }).collect();
        let signature = Signature { call: Call::Other("members".into()), arguments: Vec::new(), results: vec![port] };
        tape.add_entry(signature, Entry { outputs, ..Entry::default() });
        let mut table = vec![0.0; rows * values.len()];
        (self.evaluate)(&tape, &mut table)?;
        Ok((0..values.len()).map(|k| table[k * rows..][..rows].to_vec()).collect())
    }

    /// A condition that faults unless each of some parameters has its default.
    fn still_default(&mut self, mut inputs: Vec<Input>, set: &str) -> Expr {
        inputs.sort_unstable();
        inputs.dedup();
        let always = self.tape.bool(true);
        inputs.into_iter().fold(always, |current, input| {
            let (declared, rule) = (self.tape.interface.inputs[input.index()].clone(), self.site.rule);
            let (shape, default) = (&declared.variable.shape, declared.default.unwrap_or_default());
            let (given, cell) = (self.tape.define(rule, shape, Def::Input(input)), self.tape.axes(shape));
            let (given, default) = (self.tape.read(given, &cell), self.filled(shape, default, &cell));
            let differs = self.tape.compare(CompareOp::Ne, given, default);
            let mut changes = self.tape.convert(Type::F64, differs);
            if !shape.is_empty() {
                let bounds = shape.iter().map(|&extent| (self.tape.int(0), self.tape.extent(extent))).collect();
                changes = self.tape.fold(Fold { op: FoldOp::Add, level: 0, bounds, filter: always, term: changes });
            }
            let (changes, none) = (self.define(&[], changes), self.tape.float(0.0));
            let changes = self.tape.read(changes, &[]);
            let is_unchanged = self.tape.compare(CompareOp::Eq, changes, none);
            let name = &declared.variable.name;
            self.guard(
                is_unchanged,
                |_| format!("`{name}` decides the size of the set `{set}`, so a new value needs a new build"),
                current,
            )
        })
    }
}
