//! The members of a derived index set.
//!
//! The loops of its `faq` are expanded one at a time by the evaluator, so a join costs its matches here too.

use crate::analysis::loops::{indices, loop_order, set_of};
use crate::analysis::sets::{producer_of, set_produced_by};
use crate::build::faults::and_then;
use crate::build::loops::Course;
use crate::build::members::{Candidate, Members, Search};
use crate::build::writer::Writer;
use crate::demand::lowerer::Lowerer;
use crate::demand::tasks::Progress;
use crate::limits::MAX_TUPLES;
use crate::place::{At, Binding, Scope};
use crate::refusal::{Lowered, Refusal};
use crate::shape::joins::conditions;
use esmc_model::{ExprId, Faq, Node};
use esmc_source::Diagnostic;
use esmc_tape::{Def, Expr, Extent, Subs};
use std::ops::Range;

/// The level of the one loop inside a statement over the rows of a table.
const LEVEL_INSIDE_ROW: usize = 1;

/// The combinations of the indices whose loops have been expanded, each a row of a table.
struct Tuples {
    rows: usize,
    columns: Vec<Column>,
}

/// The position of one index in each row.
struct Column {
    index: Binding,
    positions: Vec<i64>,
}

impl Tuples {
    /// The table with each row once for every value of its counter.
    fn repeated(&self, counters: &[Range<i64>], rows: usize) -> Tuples {
        let repeated = |Column { index, positions }: &Column| {
            let copies = |row: usize| counters[row].clone().map(move |_| positions[row]);
            Column { index: *index, positions: (0..self.rows).flat_map(copies).collect() }
        };
        Tuples { rows, columns: self.columns.iter().map(repeated).collect() }
    }
}

/// The number in the present row of a column.
fn in_row(writer: &mut Writer, column: &[i64]) -> Expr {
    let shape = [Extent::fixed(column.len() as i64)];
    let row = writer.tape.axes(&shape);
    let column = writer.define(&shape, Def::Ints(column.into()));
    writer.tape.read(column, &row)
}

impl Lowerer<'_> {
    /// The members that a node produces, whether or not an index set names them. A refusal has been reported.
    pub(in crate::demand) fn members(&mut self, producer: ExprId) -> Lowered<Members> {
        let is_under_way = match self.derived_sets.progress(producer) {
            Some(Progress::Done(members)) => return Ok(members.clone()),
            Some(Progress::Refused) => return Err(Refusal::reported()),
            progress => progress.is_some(),
        };
        let system = self.system;
        let set = set_produced_by(system.model, producer).map(|set| &system.model.sets[set]);
        let name = set.map_or("distinct", |set| &set.name);
        let span = set.map_or(system.model.exprs.span(producer), |set| set.span);
        if is_under_way {
            let text = format!("the members of `{name}` depend on that set itself");
            return Err(self.report(Diagnostic::invalid("observed_cycle", text).at(span).into()));
        }

        let search = self.derived_sets.begin(producer);
        let site = self.writer.new_site(name, span);
        let outcome = self.in_site(site, |this| match system.node(producer) {
            Node::Faq(faq) if faq.distinct && system.traits.is_closed(producer) => {
                this.search_members(producer, faq, search, name)
            }
            _ => {
                let text = "a derived set needs a `distinct` faq that lies in no other loop";
                Err(Refusal::invalid(None, "derived_index_set_unmaterialized", text))
            }
        });
        self.derived_sets.end(producer, &outcome);
        outcome
    }

    /// The result of a `faq`, which faults if a set that it ranges over is out of date.
    pub(super) fn guard_derived_ranges(&mut self, faq: &Faq, mut result: Expr) -> Expr {
        let producers = indices(faq).filter_map(|symbol| producer_of(self.system.model, set_of(faq, symbol)?));
        for producer in producers {
            if let Some(Progress::Done(members)) = self.derived_sets.progress(producer) {
                result = members.guard(&mut self.writer.tape, result);
            }
        }
        result
    }

    fn search_members(&mut self, id: ExprId, faq: &Faq, mut search: Search, name: &str) -> Lowered<Members> {
        let mut conditions = conditions(&mut self.shapes(), id, faq)?;
        let order = loop_order(self.system, faq);
        let mut tuples = Tuples { rows: 1, columns: Vec::new() };
        for expanded in 0..order.len() {
            let scope = self.row_scope(id, faq, &tuples)?;
            let at = At::TOP.within(&scope);
            let course = self.course(id, faq, &order[expanded..], LEVEL_INSIDE_ROW, &mut conditions, at)?;
            tuples = self.expand(id, faq, &course, &tuples, &mut search)?;
        }

        let scope = self.row_scope(id, faq, &tuples)?;
        let at = At::TOP.within(&scope);
        let rest_hold = self.all_hold(&conditions, at)?;
        let body_holds = self.truth(faq.body, at)?;
        let counts = and_then(&mut self.writer.tape, rest_hold, body_holds);
        let key: Subs = match faq.key {
            Some(key) => self.key(key, at)?,
            None => scope.iter().map(|index| index.value(&mut self.writer.tape)).collect(),
        };
        search.finish(&mut self.writer, tuples.rows, Candidate { producer: id, counts, key: &key }, name)
    }

    /// The indices in the present row of a table.
    fn row_scope(&mut self, id: ExprId, faq: &Faq, tuples: &Tuples) -> Lowered<Scope> {
        let mut scope = Scope::new();
        for column in &tuples.columns {
            let index = Binding { position: in_row(&mut self.writer, &column.positions), ..column.index };
            scope.push(self.with_member(id, faq, index, &scope)?);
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
        search: &mut Search,
    ) -> Lowered<Tuples> {
        let bounds = search.columns(&mut self.writer, tuples.rows, &[course.start, course.end])?;
        let counters: Vec<Range<i64>> =
            (0..tuples.rows).map(|row| bounds[0][row] as i64..bounds[1][row] as i64).collect();
        let rows = counters.iter().map(|counters| counters.size_hint().0).sum();
        if rows > MAX_TUPLES {
            let text = format!("finding the set takes {rows} combinations of indices, and the limit is {MAX_TUPLES}");
            return Err(Refusal::beyond_limit(id, text));
        }
        let mut wider = tuples.repeated(&counters, rows);

        // A counter is not always the position of its index, so the positions are computed too.
        let shape = [Extent::fixed(rows as i64)];
        let counters = self.writer.define(&shape, Def::Ints(counters.into_iter().flatten().collect()));
        let row = self.writer.tape.axes(&shape);
        let scope = self.row_scope(id, faq, &wider)?;
        let counter = self.writer.tape.read(counters, &row);
        let index = self.visit(id, faq, course, counter, &scope)?;
        let positions = search.columns(&mut self.writer, rows, &[index.position])?.remove(0);
        wider
            .columns
            .push(Column { index, positions: positions.into_iter().map(|position| position as i64).collect() });
        Ok(wider)
    }
}
