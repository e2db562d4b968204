//! Parts the rates into what follows from a cell's inputs alone, such as its rate constants, and the rest.
//!
//! ```text
//! A * exp(-E / T) * x * y      =>      constant 0 = A * exp(-E / T)      constants[0] * x * y
//! ```

use crate::buffer::{Filling, Writer};
use esmc_plan::lanes::Invocation;
use esmc_tape::{Expr, Node, Port, Tape, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// What is computed once for each cell and call.
pub struct Constants {
    /// The buffer from which the rates read them.
    pub port: Port,
    /// Each row, in terms of the cell's inputs.
    rows: Vec<Expr>,
    /// Whether those are the inputs themselves, in order.
    pub are_inputs: bool,
}

/// When an expression changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Changes {
    Never,
    WithTheCell,
    WithEachStage,
}

/// Rewrites `roots` to read their constants. `own` are the leaves of a cell's inputs, and `moving` those of its state
/// and time.
pub fn part(writer: &mut Writer, roots: &mut [Expr], own: &[Expr], moving: &[Expr]) -> Constants {
    let changes = classify(writer.tape, roots, own, moving);
    let is_constant = |tape: &Tape, expr: Expr| {
        // An integer may not fit a row, so it is computed again from the floats that it comes from.
        changes.get(&expr) == Some(&Changes::WithTheCell) && tape.ty(expr) != Type::Int
    };

    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let above = writer.tape.postorder_where(roots, |expr| {
        if is_constant(writer.tape, expr) && seen.insert(expr) {
            found.push(expr);
        }
        !is_constant(writer.tape, expr) && changes.get(&expr).is_some_and(|&changes| changes > Changes::Never)
    });

    // Where there is nothing to compute, the inputs need not be moved to other rows either.
    let are_inputs = !found.is_empty()
        && 2 * found.len() > own.len()
        && own.iter().filter(|leaf| seen.contains(leaf)).count() == found.len();
    if are_inputs {
        found = own.to_vec();
    }

    let port = writer.buffer("constants", found.len());
    let mut images = FxHashMap::default();
    for (row, &expr) in found.iter().enumerate() {
        let stored = writer.row(port, row);
        images.insert(expr, writer.tape.convert(writer.tape.ty(expr), stored));
    }
    for expr in above {
        let node: Node = writer.tape[expr].map(|operand| images.get(&operand).copied().unwrap_or(operand));
        images.insert(expr, writer.tape.make(node));
    }
    for root in roots {
        *root = images.get(root).copied().unwrap_or(*root);
    }
    Constants { port, are_inputs, rows: found.into_iter().map(|expr| writer.tape.convert(Type::F64, expr)).collect() }
}

fn classify(tape: &Tape, roots: &[Expr], own: &[Expr], moving: &[Expr]) -> FxHashMap<Expr, Changes> {
    let mut changes: FxHashMap<Expr, Changes> = own.iter().map(|&leaf| (leaf, Changes::WithTheCell)).collect();
    changes.extend(moving.iter().map(|&leaf| (leaf, Changes::WithEachStage)));
    for expr in tape.postorder_where(roots, |expr| tape.facts(expr).reads) {
        let latest = tape[expr].operands().iter().filter_map(|operand| changes.get(operand).copied()).max();
        changes.entry(expr).or_insert(latest.unwrap_or(Changes::Never));
    }
    changes
}

impl Constants {
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// Each, in terms of the cell's inputs.
    pub fn rows(&self) -> &[Expr] {
        &self.rows
    }

    /// Adds the call that computes them into a buffer, if there are any.
    pub fn add_call(&self, writer: &mut Writer, result: Port) -> Option<Invocation> {
        (!self.rows.is_empty()).then(|| writer.call("constants", &[Filling::rows(result, self.rows.clone())]))
    }
}
