//! Writes the statements of a tape, each under the rule that is being lowered.
//!
//! An array that the document does not name is a [`Temporary`]. It is computed whole, but only a read that happens may
//! fault. So the causes of its faults are a second array, and each read takes its cell's cause along.

use super::faults::{cause_of, with_faults_of};
use super::positions::{clamped, own_cell, whole_bounds};
use crate::analysis::equations::Piece;
use crate::axes::{Axis, check_size, extents, plain_axes};
use crate::place::{Binding, Moment};
use crate::refusal::Lowered;
use esmc_model::{Array, Literal, Model, VarId};
use esmc_source::{Diagnostic, Span};
use esmc_tape::{
    Cause, Def, Expr, Extent, Fold, FoldOp, NO_CAUSE, Node, Routine, Rule, Shape, Subs, Tape, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// The rule that is being lowered.
#[derive(Clone, Copy)]
pub struct Site {
    pub rule: Rule,
    pub span: Span,
    pub moment: Moment,
}

/// An array that the document does not name.
#[derive(Clone, Copy, Debug)]
pub struct Temporary {
    pub value: Value,
    /// The cause of each cell's fault, if any cell can have one.
    pub causes: Option<Value>,
}

impl Temporary {
    /// A cell, or +0 outside the array.
    pub fn load(self, tape: &mut Tape, cell: &[Expr]) -> Expr {
        let read = tape.read(self.value, cell);
        let Some(causes) = self.causes else { return read };

        let cell: Subs = cell.iter().map(|&position| tape.unguarded(position)).collect();
        let shape = tape[causes].shape.clone();
        let inside = tape.in_box(&cell, &shape);
        let none = tape.int(NO_CAUSE);
        let cause = tape.read(causes, &cell);
        let cause = tape.select(inside, cause, none);
        let guarded = tape.make(Node::Guarded { cause, value: tape.unguarded(read) });

        // A fault of the subscripts comes before that of the cell.
        with_faults_of(tape, read, guarded)
    }
}

/// A tape under construction.
pub struct Writer<'m> {
    pub model: &'m Model,
    pub tape: Tape,
    pub site: Site,
    /// The rule of each piece, by its number.
    piece_rules: Vec<Rule>,
    /// The rule of each variable's declaration, from when it is first needed.
    declaration_rules: FxHashMap<VarId, Rule>,
    shared: Shared,
    /// The counters of loops that visit only part of their axis.
    narrowed: FxHashSet<Expr>,
}

/// What is written once, however often it is asked for.
#[derive(Default)]
struct Shared {
    causes: FxHashMap<String, Cause>,
    maps: FxHashMap<(Shape, Expr), Value>,
    literals: FxHashMap<(Literal, Type), Value>,
    routines: FxHashMap<(Routine, [Value; 2]), Value>,
}

impl<'m> Writer<'m> {
    /// Declares the rules of all pieces first: of several faults, a call reports that of the earliest rule.
    pub fn new(model: &'m Model, pieces: &[Piece]) -> Self {
        let mut tape = Tape::new(&model.name);
        let time = tape.rule(&model.domain.time_name, "");
        let mut writer = Writer {
            model,
            tape,
            site: Site { rule: time, span: Span::NONE, moment: Moment::Now },
            piece_rules: Vec::new(),
            declaration_rules: FxHashMap::default(),
            shared: Shared::default(),
            narrowed: FxHashSet::default(),
        };
        writer.piece_rules = pieces.iter().map(|piece| writer.new_site(&piece.name(model), piece.span).rule).collect();
        writer
    }

    /// Declares a rule, with its place in the document.
    pub fn new_site(&mut self, name: &str, span: Span) -> Site {
        let place = self.model.sources.locate(span).map(|place| place.to_string());
        Site { rule: self.tape.rule(name, &place.unwrap_or_default()), span, moment: Moment::Now }
    }

    pub fn piece_site(&self, piece: &Piece) -> Site {
        Site { rule: self.piece_rules[piece.number], span: piece.span, moment: piece.moment }
    }

    pub fn declaration_site(&mut self, variable: VarId) -> Site {
        let declared = &self.model.variables[variable];
        if let Some(&rule) = self.declaration_rules.get(&variable) {
            return Site { rule, span: declared.span, moment: Moment::Now };
        }
        let site = self.new_site(&declared.name, declared.span);
        self.declaration_rules.insert(variable, site.rule);
        site
    }

    /// What messages call the present rule.
    pub fn rule_name(&self) -> &str {
        &self.tape.rules[self.site.rule.index()].name
    }

    /// `value`, with a fault wherever it is used and `ok` does not hold.
    pub fn guard(&mut self, ok: Expr, message: impl FnOnce() -> String, value: Expr) -> Expr {
        if self.tape.as_bool(ok) == Some(true) {
            return value;
        }
        let cause = *self.shared.causes.entry(message()).or_insert_with_key(|message| self.tape.cause(message));
        self.tape.guard(ok, cause, value)
    }

    /// A statement of the present rule.
    pub fn define(&mut self, shape: &[Extent], def: Def) -> Value {
        self.tape.define(self.site.rule, shape, def)
    }

    /// The array with this expression in each cell. Its faults are those of the present rule.
    pub fn map(&mut self, shape: &[Extent], body: Expr) -> Value {
        if let Node::Read(copied, subs) = self.tape[body].clone()
            && self.tape[copied].shape[..] == *shape
            && subs == self.tape.axes(shape)
        {
            return copied;
        }
        self.define(shape, Def::Map(body))
    }

    /// The cell that a new statement with these axes computes, unless they are beyond the limits.
    pub fn checked_cell(&mut self, axes: &[Axis]) -> Lowered<Subs> {
        check_size(self.model, axes)?;
        Ok(own_cell(&mut self.tape, axes))
    }

    /// The temporary with this expression in each cell.
    pub fn store(&mut self, axes: &[Axis], body: Expr) -> Temporary {
        let shape = extents(axes);
        let value = self.shared_map(&shape, self.tape.unguarded(body));
        let causes = cause_of(&self.tape, body).map(|cause| self.shared_map(&shape, cause));
        Temporary { value, causes }
    }

    fn shared_map(&mut self, shape: &Shape, body: Expr) -> Value {
        let key = (shape.clone(), body);
        if let Some(&known) = self.shared.maps.get(&key) {
            return known;
        }
        let value = self.map(shape, body);
        self.shared.maps.insert(key, value);
        value
    }

    /// A condition that always holds, and that faults if any cell of a temporary does.
    pub fn faults_of_all(&mut self, temporary: Temporary) -> Expr {
        let tape = &mut self.tape;
        let always = tape.bool(true);
        let Some(causes) = temporary.causes else { return always };

        let shape = tape[causes].shape.clone();
        let bounds = whole_bounds(tape, &shape);
        let cell = tape.axes(&shape);
        let mut least = tape.read(causes, &cell);
        if !bounds.is_empty() {
            least = tape.fold(Fold { op: FoldOp::Min, level: 0, bounds, filter: always, term: least });
        }
        let least = clamped(tape, least, NO_CAUSE);

        // As a statement of its own, the search is made once and not in every cell of the reader.
        let cause = self.store(&[], least).load(&mut self.tape, &[]);
        self.tape.make(Node::Guarded { cause, value: always })
    }

    /// The result of a routine on two binary64 arrays.
    pub fn routine(&mut self, routine: Routine, arguments: [Value; 2]) -> Lowered<Value> {
        if let Some(&known) = self.shared.routines.get(&(routine, arguments)) {
            return Ok(known);
        }
        let cells = arguments.map(|value| self.tape[value].shape.iter().map(|extent| extent.max as usize).product());
        let len = routine.result_len(&cells).ok_or_else(|| Diagnostic::bug("a routine does not fit"))?;
        let axes = [Axis::plain(len as i64)];
        check_size(self.model, &axes)?;
        let value = self.define(&extents(&axes), Def::Routine(routine, arguments.to_vec()));
        self.shared.routines.insert((routine, arguments), value);
        Ok(value)
    }

    /// The data of a literal array.
    pub fn literal_array(&mut self, literal: &Literal, ty: Type) -> Lowered<Value> {
        let key = (literal.clone(), ty);
        if let Some(&known) = self.shared.literals.get(&key) {
            return Ok(known);
        }
        let axes = plain_axes(&literal.0.shape);
        check_size(self.model, &axes)?;
        let value = self.define(&extents(&axes), Def::Floats(ty, literal.0.first_index_fastest().into()));
        self.shared.literals.insert(key, value);
        Ok(value)
    }

    /// The same for a list of numbers.
    pub fn literal_list(&mut self, values: Vec<f64>, ty: Type) -> Lowered<Value> {
        self.literal_array(&Literal(Arc::new(Array { shape: vec![values.len()], values })), ty)
    }

    /// A cell of an array that is given as one number for all cells, or as one for each.
    pub fn filled(&mut self, shape: &[Extent], values: Vec<f64>, cell: &[Expr]) -> Expr {
        if let [only] = values[..] {
            return self.tape.float(only);
        }
        let data = self.define(shape, Def::Floats(Type::F64, values.into()));
        self.tape.read(data, cell)
    }

    /// Notes that the loop with this counter visits only part of its axis.
    pub fn mark_narrowed(&mut self, counter: Expr) {
        self.narrowed.insert(counter);
    }

    /// Whether some indices take every value of their axes, so that a table over them wastes no work.
    pub fn are_dense(&self, bindings: &[Binding]) -> bool {
        let is_whole_loop =
            |position: Expr| matches!(self.tape[position], Node::Index { .. }) && !self.narrowed.contains(&position);
        bindings.iter().all(|binding| is_whole_loop(binding.position) || binding.axis.len == 1)
    }
}
