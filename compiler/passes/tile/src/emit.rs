//! Defines each value over the cells that a tile holds, beside the statements of the whole domain.
//!
//! A cell has a *local* index among the held cells, and a *global* one in the whole domain. Subscripts along a cut axis
//! come from the local one, and every other use of an index, such as a boundary's condition, from the global one.

use crate::domain::{Direction, Domain, VariableId};
use crate::halos::HostArrays;
use crate::held::{Held, held_cells, held_shape};
use crate::need::{CutValue, Demand, Part, Reach};
use crate::sized;
use esmc_tape::passes::{Window, Windows};
use esmc_tape::{
    BinaryOp, CompareOp, Def, Expr, Extent, Input, MAX_EXTENT, NO_CAUSE, Node, Range, Shape, Subs, Tape, Value, View,
};
use rustc_hash::FxHashMap;

/// Appends the parts of one demand after another.
pub struct Emitter<'a> {
    pub tape: &'a mut Tape,
    pub domain: &'a Domain,
    pub arrays: &'a HostArrays,
    /// Where the cells of faulting statements lie in the whole domain.
    pub windows: Windows,
    /// The statements made so far, so that the calls and the observed values share what they have in common.
    known: FxHashMap<Recipe, Value>,
}

/// All that decides a new statement.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recipe {
    original: Value,
    shape: Shape,
    /// The roots of its definition, and then its fault.
    exprs: Vec<Expr>,
    /// Those of a routine.
    arguments: Vec<Value>,
}

/// What a part has become.
struct Emitted {
    value: Value,
    held: Held,
}

/// The parts of one demand so far.
type Done = FxHashMap<CutValue, Emitted>;

impl<'a> Emitter<'a> {
    pub fn new(tape: &'a mut Tape, domain: &'a Domain, arrays: &'a HostArrays) -> Self {
        Emitter { tape, domain, arrays, windows: Windows::default(), known: FxHashMap::default() }
    }

    /// Defines the parts of a demand, and gives what its roots have become.
    pub fn emit(&mut self, demand: &Demand) -> Vec<Value> {
        let of_variable = |of: &CutValue| self.domain.variable_of(of.value).map(|id| self.arrays[&id].clone());
        let cells = held_cells(self.tape, demand, of_variable);
        let mut done = Done::default();
        for part in &demand.parts {
            let held = cells[&part.of].clone();
            let value = self.part(part, &held, &done);
            done.insert(part.of.clone(), Emitted { value, held });
        }
        demand.roots.iter().map(|root| done[root].value).collect()
    }

    /// The owned cells of a root, with 0 in those that lie beyond the domain. The last tile owns such cells of a set
    /// that is shorter than its direction, and they would otherwise depend on the halo.
    pub fn within_domain(&mut self, root: &CutValue, value: Value) -> Value {
        let whole = self.tape[root.value].shape.clone();
        let shape = self.tape[value].shape.clone();
        let local = self.tape.axes(&shape);
        let always = self.tape.bool(true);
        let mut inside = always;
        for (axis, cut) in root.cuts.iter().enumerate() {
            let direction = cut.map(|direction| &self.domain.directions[direction]);
            if let Some(direction) = direction.filter(|direction| whole[axis].max < direction.len) {
                let global = global_index(self.tape, direction, whole[axis], Range::at(0), local[axis]);
                let is_inside = self.tape.in_range(global, whole[axis]);
                inside = self.tape.and(inside, is_inside);
            }
        }
        if inside == always {
            return value;
        }
        let cell = self.tape.read(value, &local);
        let zero = self.tape.literal(self.tape[value].ty, 0.0);
        let body = self.tape.select(inside, cell, zero);
        self.tape.define(self.tape[value].rule, &shape, Def::Map(body))
    }

    fn part(&mut self, part: &Part, held: &Held, done: &Done) -> Value {
        let original = part.of.value;
        let whole = self.tape[original].shape.clone();
        let shape = held_shape(self.domain, &whole, &part.of.cuts, held);
        let local = self.tape.axes(&shape);
        let global = self.global_indices(&part.of, held, &local);

        let mut exprs = self.with_new_reads(part, held, done);
        if part.of.is_cut() {
            let images = global.iter().chain(&local).copied().map(Some).collect();
            exprs = self.tape.substitute_above(&exprs, images, shape.len());
        }
        let whole_of = |&value: &Value| done[&CutValue::whole(value, self.tape[value].shape.len())].value;
        let arguments = match &part.def {
            Def::Routine(_, arguments) => arguments.iter().map(whole_of).collect(),
            _ => Vec::new(),
        };

        let recipe = Recipe { original, shape, exprs, arguments };
        if let Some(&known) = self.known.get(&recipe) {
            return known;
        }
        let new = self.define(part, recipe.clone(), &global);
        if part.fault.is_some() {
            self.windows.insert(new, Window { shape: whole, subs: global });
        }
        self.known.insert(recipe, new);
        new
    }

    fn global_indices(&mut self, of: &CutValue, held: &Held, local: &[Expr]) -> Subs {
        let global = |axis: usize| match (of.cuts[axis], held[axis]) {
            (Some(direction), Some(held)) => {
                let extent = self.tape[of.value].shape[axis];
                global_index(self.tape, &self.domain.directions[direction], extent, held, local[axis])
            }
            _ => local[axis],
        };
        (0..local.len()).map(global).collect()
    }

    fn define(&mut self, part: &Part, recipe: Recipe, global: &[Expr]) -> Value {
        let Recipe { original, shape, exprs, arguments } = recipe;
        let rule = self.tape[original].rule;
        let mut exprs = exprs.into_iter();
        let def = part.def.map(|_| exprs.next().expect("each root has been rewritten"));
        let fault = exprs.next();
        match (self.domain.variable_of(original), def) {
            (Some(VariableId::State(at)), Def::Argument(port, _)) => {
                let view = View::dense(self.tape.interface.states[at].offset.clone(), &shape);
                self.tape.define(rule, &shape, Def::Argument(port, view))
            }
            (Some(VariableId::Input(at)), _) if part.of.is_cut() => {
                sized::define_input(self.tape, rule, Input::new(at), &self.domain.whole.inputs[at], &shape, global)
            }
            (_, Def::Routine(routine, _)) => self.tape.define(rule, &shape, Def::Routine(routine, arguments)),
            (_, def) => self.tape.define_with_fault(rule, &shape, def, fault),
        }
    }

    /// The roots of a part and then its fault, reading what the tile holds. Levels below the rank still mean the global
    /// indices, and as many levels after them mean the local ones.
    fn with_new_reads(&mut self, part: &Part, held: &Held, done: &Done) -> Vec<Expr> {
        let tape = &mut *self.tape;
        let rank = part.of.cuts.len();
        let anywhere = Range { lo: -MAX_EXTENT, hi: MAX_EXTENT };
        let indices = (0..2 * rank).map(|level| Node::Index { level: level as u8, range: anywhere, size: None });
        let indices: Subs = indices.map(|index| tape.make(index)).collect();
        let (global, local) = indices.split_at(rank);

        let mut roots = part.def.roots();
        roots.extend(part.fault.map(|cause| where_live(tape, part, global, cause)));
        tape.rewrite_reads(&roots, |tape, old, node| match node {
            Node::Prior(ty, subs) => {
                let subs = (0..subs.len()).map(|axis| if held[axis].is_some() { local[axis] } else { subs[axis] });
                Some(tape.make(Node::Prior(*ty, subs.collect())))
            }
            Node::Read(_, subs) => Some(match part.reads.get(&old) {
                Some(read) => {
                    let read = LocalRead { source: &done[&read.source], reaches: &read.reaches, held, global, local };
                    read.cell(tape, subs.clone(), 0)
                }
                None => tape.literal(tape.ty(old), 0.0),
            }),
            _ => None,
        })
    }
}

/// The global index of the cell at `local` among those that are held. It is out of range beyond a real boundary.
fn global_index(tape: &mut Tape, direction: &Direction, extent: Extent, held: Range, local: Expr) -> Expr {
    let unwrapped = tape.affine(&[(direction.origin, 1), (local, 1)], held.lo);
    let zero = tape.int(0);
    let len = tape.int(direction.len);
    if !direction.repeats(extent) {
        return unwrapped;
    }
    if !held.within(direction.len) {
        return tape.binary(BinaryOp::Mod, unwrapped, len);
    }
    // Within one turn a wrap is a comparison at each seam, which the scheduler can take out of the interior.
    let mut wrap = |index: Expr, op: CompareOp, seam: Expr, by: i64| {
        let is_beyond = tape.compare(op, unwrapped, seam);
        let wrapped = tape.offset(unwrapped, by);
        tape.select(is_beyond, wrapped, index)
    };
    let mut index = unwrapped;
    if held.lo < 0 {
        index = wrap(index, CompareOp::Lt, zero, direction.len);
    }
    if held.hi > 0 {
        index = wrap(index, CompareOp::Ge, len, -direction.len);
    }
    index
}

/// A cause, but none at cells that lie outside the domain or that nothing reads.
fn where_live(tape: &mut Tape, part: &Part, global: &[Expr], mut cause: Expr) -> Expr {
    let none = tape.int(NO_CAUSE);
    let never = tape.bool(false);
    for (need, &index) in part.needs.iter().zip(global) {
        let Some(need) = need else { continue };
        let mut matters = never;
        for &range in &need.live.0 {
            let within = tape.lies_in(index, range);
            matters = tape.binary(BinaryOp::Or, matters, within);
        }
        cause = tape.select(matters, cause, none);
    }
    cause
}

/// One read of a value that a tile holds.
struct LocalRead<'a> {
    source: &'a Emitted,
    reaches: &'a [Option<Reach>],
    /// The reader's cells and indices.
    held: &'a Held,
    global: &'a [Expr],
    local: &'a [Expr],
}

impl LocalRead<'_> {
    /// Chooses by the global index among reads at fixed distances, along each cut axis from `axis` on.
    fn cell(&self, tape: &mut Tape, subs: Subs, axis: usize) -> Expr {
        let Some(reach) = self.reaches.get(axis) else { return tape.read(self.source.value, &subs) };
        let Some(reach) = reach else { return self.cell(tape, subs, axis + 1) };
        // The two count their local indices from different first cells.
        let shift =
            self.held[reach.axis].zip(self.source.held[axis]).map_or(0, |(reader, source)| reader.lo - source.lo);
        let zero = tape.literal(tape[self.source.value].ty, 0.0);
        let mut chosen = None;
        for piece in reach.pieces.iter().rev() {
            let here = piece.distance.map_or(zero, |distance| {
                let mut subs = subs.clone();
                subs[axis] = tape.offset(self.local[reach.axis], shift + distance);
                self.cell(tape, subs, axis + 1)
            });
            let last = tape.int(piece.range.hi);
            let is_here = tape.compare(CompareOp::Le, self.global[reach.axis], last);
            chosen = Some(chosen.map_or(here, |later| tape.select(is_here, here, later)));
        }
        chosen.unwrap_or(zero)
    }
}
