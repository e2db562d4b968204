//! The members of a derived index set: the distinct keys that a `faq` produces.
//!
//! Their number decides shapes, so they are computed while compiling, with each parameter at its default.

use super::faults::with_faults_of;
use super::positions::whole_bounds;
use super::writer::Writer;
use crate::refusal::{Lowered, Refusal};
use esmc_model::ExprId;
use esmc_tape::{
    Call, CompareOp, Def, Entry, Expr, Extent, Fold, FoldOp, Input, Output, Signature, Tape, Type, Value, View,
};
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Runs the only call of a tape, which takes nothing and fills one buffer, or says why it cannot.
///
/// The members of a derived index set decide shapes, so they must be computed while the model is lowered.
pub type Evaluator = fn(&Tape, &mut [f64]) -> Result<(), String>;

/// The members of a derived set.
#[derive(Clone)]
pub struct Members {
    pub count: i64,
    /// The keys in ascending order, if each is one number.
    keys: Option<Arc<[f64]>>,
    /// A condition that always holds, and that faults once a parameter which decided the members has changed.
    are_current: Expr,
}

impl Members {
    /// `value`, which faults once the members are out of date.
    pub fn guard(&self, tape: &mut Tape, value: Expr) -> Expr {
        with_faults_of(tape, self.are_current, value)
    }

    /// The keys in ascending order. One of several parts is NaN.
    pub fn numbers(&self) -> Vec<f64> {
        self.keys.as_deref().map_or_else(|| vec![f64::NAN; self.count as usize], <[f64]>::to_vec)
    }

    /// The keys as an array, which is the value of the set's `member_factor`.
    pub fn listed(&self, writer: &mut Writer) -> Lowered<Value> {
        let Some(keys) = self.keys.clone() else {
            return Err(Refusal::invalid(None, "unevaluable_operator", "a member is no single number"));
        };
        let shape = [Extent::fixed(self.count)];
        let keys = writer.define(&shape, Def::Floats(Type::F64, keys));
        let cell = writer.tape.axes(&shape);
        let key = writer.tape.read(keys, &cell);
        let key = self.guard(&mut writer.tape, key);
        Ok(writer.map(&shape, key))
    }
}

/// The search for the members of one set. It computes tables, in which each row is a combination of indices.
pub struct Search {
    evaluate: Evaluator,
    /// The inputs that the tables so far have read.
    inputs: BTreeSet<Input>,
}

impl Search {
    pub fn new(evaluate: Evaluator) -> Self {
        Search { evaluate, inputs: BTreeSet::new() }
    }

    /// The value of each expression at every row.
    pub fn columns(&mut self, writer: &mut Writer, rows: usize, exprs: &[Expr]) -> Lowered<Vec<Vec<f64>>> {
        let shape = [Extent::fixed(rows as i64)];
        let column = |&expr: &Expr| {
            let number = writer.tape.convert(Type::F64, expr);
            writer.map(&shape, number)
        };
        let columns: Vec<Value> = exprs.iter().map(column).collect();
        self.note_inputs(&writer.tape, &columns)?;
        self.compute(writer.tape.clone(), rows, &columns).map_err(|why| {
            let text = format!("the members cannot be found while compiling: {why}");
            Refusal::unsupported(None, "derived_index_set_unmaterialized", text)
        })
    }

    fn note_inputs(&mut self, tape: &Tape, columns: &[Value]) -> Lowered<()> {
        let is_needed = tape.needed_by(columns.iter().copied());
        for value in tape.values().filter(|value| is_needed[value.index()]) {
            match tape[value].def {
                Def::Input(input) => _ = self.inputs.insert(input),
                Def::Argument(..) => {
                    let text = "the members depend on a state or on the time";
                    return Err(Refusal::invalid(None, "relational_node_in_continuous", text));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Runs a copy of the tape, with one call that writes the columns one after another.
    fn compute(&self, mut tape: Tape, rows: usize, columns: &[Value]) -> Result<Vec<Vec<f64>>, String> {
        let mut table = vec![0.0; rows * columns.len()];
        let port = tape.port("table", Type::F64, (table.len() as i64).into());
        let view = |k: usize| View::dense(((k * rows) as i64).into(), &[Extent::fixed(rows as i64)]);
        let outputs = columns.iter().enumerate().map(|(k, &value)| Output { value, port, view: view(k) }).collect();
        let signature = Signature { call: Call::Other("members".into()), arguments: Vec::new(), results: vec![port] };
        tape.add_entry(signature, Entry { outputs, ..Entry::default() });

        (self.evaluate)(&tape, &mut table)?;
        Ok((0..columns.len()).map(|k| table[k * rows..][..rows].to_vec()).collect())
    }

    /// The members of the set `name`: the distinct keys among the rows at which the candidate counts.
    pub fn finish(mut self, writer: &mut Writer, rows: usize, candidate: Candidate, name: &str) -> Lowered<Members> {
        let Candidate { producer, counts, key } = candidate;

        // A row that does not count must not fault through its key.
        let mut exprs = vec![counts];
        for &part in key {
            let part = writer.tape.convert(Type::F64, part);
            let none = writer.tape.float(0.0);
            exprs.push(writer.tape.select(counts, part, none));
        }
        let mut parts = self.columns(writer, rows, &exprs)?;
        let counts = parts.remove(0);

        // Adding 0 turns -0 into +0.
        let key_at = |row: usize| parts.iter().map(|part| part[row] + 0.0).collect();
        let mut keys: Vec<Vec<f64>> = (0..rows).filter(|&row| counts[row] != 0.0).map(key_at).collect();
        if keys.iter().flatten().any(|part| part.is_nan()) {
            return Err(Refusal::invalid(producer, "value_invention_key_out_of_range", "a key of the set is NaN"));
        }
        keys.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        keys.dedup();

        Ok(Members {
            count: keys.len() as i64,
            keys: (key.len() == 1).then(|| keys.concat().into()),
            are_current: self.inputs_are_default(writer, name),
        })
    }

    /// A condition that faults unless each input that was read still has its default.
    fn inputs_are_default(&self, writer: &mut Writer, set: &str) -> Expr {
        let mut are_default = writer.tape.bool(true);
        for &input in &self.inputs {
            let is_default = has_default(writer, input);
            let name = writer.tape.interface.inputs[input.index()].variable.name.clone();
            let message = || format!("`{name}` decides the size of the set `{set}`, so a new value needs a new build");
            are_default = writer.guard(is_default, message, are_default);
        }
        are_default
    }
}

/// What a `distinct` faq gives at one row of a table.
pub struct Candidate<'a> {
    /// The `faq`.
    pub producer: ExprId,
    /// The condition that the key is a member.
    pub counts: Expr,
    pub key: &'a [Expr],
}

/// The condition that no cell of an input differs from its default.
fn has_default(writer: &mut Writer, input: Input) -> Expr {
    let declared = writer.tape.interface.inputs[input.index()].clone();
    let shape = &declared.variable.shape;
    let given = writer.define(shape, Def::Input(input));
    let cell = writer.tape.axes(shape);
    let given = writer.tape.read(given, &cell);
    let values = declared.default.unwrap_or_default();
    let has_gaps = values.iter().any(|value| value.is_nan());
    let default = writer.filled(shape, values, &cell);

    let tape = &mut writer.tape;
    let mut differs = tape.compare(CompareOp::Ne, given, default);
    if has_gaps {
        // A value that a data file lacks is unchanged while it is still missing.
        let is_gap = tape.compare(CompareOp::Ne, default, default);
        let is_filled = tape.compare(CompareOp::Eq, given, given);
        differs = tape.select(is_gap, is_filled, differs);
    }
    let mut changes = tape.convert(Type::F64, differs);
    if !shape.is_empty() {
        let bounds = whole_bounds(tape, shape);
        let filter = tape.bool(true);
        changes = tape.fold(Fold { op: FoldOp::Add, level: 0, bounds, filter, term: changes });
    }

    // As a statement of its own, the count is made once and not in every cell that ranges over the set.
    let changes = writer.map(&[], changes);
    let none = writer.tape.float(0.0);
    let changes = writer.tape.read(changes, &[]);
    writer.tape.compare(CompareOp::Eq, changes, none)
}
