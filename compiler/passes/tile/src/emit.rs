//! Defines each value over the cells that a tile needs, beside the statements of the whole domain.

use crate::demand::{Demand, Key, Part, Reach};
use crate::domain::{Cuts, Direction, Domain, Named};
use crate::widen::held_cells;
use esmc_tape::passes::Window;
use esmc_tape::{
    BinaryOp, CompareOp, Def, Expr, Extent, Input, MAX_EXTENT, NO_CAUSE, Node, Range, Shape, Subs, Tape, Value, View,
};
use rustc_hash::FxHashMap;

/// For each axis of an array, the cells that a tile holds of it, as a need counts them; none where it holds them all.
pub type Held = Vec<Option<Range>>;

pub struct Emitter<'a> {
    pub tape: &'a mut Tape,
    pub domain: &'a Domain,
    /// What the host's arrays hold.
    pub storage: FxHashMap<Named, Held>,
    /// Where the cells of faulting statements lie in the whole domain.
    pub windows: FxHashMap<Value, Window>,
    /// Statements that an earlier demand has made, by their origin, shape and expressions.
    pub known: FxHashMap<(Value, Shape, Vec<Expr>, Vec<Value>), Value>,
}

/// The shape of the cells that a tile holds of an array.
pub fn held_shape(domain: &Domain, shape: &[Extent], cuts: &Cuts, held: &Held) -> Shape {
    let extent = |axis: usize| {
        let count = domain.directions[cuts[axis]?].count;
        let Range { lo, hi } = held[axis]?;
        Some(Extent { max: count.max + hi - lo, size: count.size.map(|(size, _)| (size, hi - lo)) })
    };
    (0..shape.len()).map(|axis| extent(axis).unwrap_or(shape[axis])).collect()
}

/// The global index of the cell at `local` among those that are held. It is out of range beyond a real boundary.
fn global_index(tape: &mut Tape, direction: &Direction, extent: Extent, held: Range, local: Expr) -> Expr {
    let plain = tape.affine(&[(direction.origin, 1), (local, 1)], held.lo);
    let zero = tape.int(0);
    let len = tape.int(direction.len);
    if !direction.repeats(extent) {
        return plain;
    }
    if !held.within(direction.len) {
        return tape.binary(BinaryOp::Mod, plain, len);
    }
    let seams = [(held.lo < 0, CompareOp::Lt, zero, direction.len), (held.hi > 0, CompareOp::Ge, len, -direction.len)];
    seams.into_iter().filter(|seam| seam.0).fold(plain, |index, (_, op, end, by)| {
        let is_beyond = tape.compare(op, plain, end);
        let wrapped = tape.offset(plain, by);
        tape.select(is_beyond, wrapped, index)
    })
}

/// What each part of a demand has become, with the cells that it holds.
type Made = FxHashMap<Key, (Value, Held)>;

impl Emitter<'_> {
    /// Defines the parts of a demand, and gives what its roots have become.
    pub fn emit(&mut self, demand: &Demand, roots: &[Key]) -> Vec<Value> {
        let stored = |key: &Key| self.domain.named(key.0).map(|named| self.storage[&named].clone());
        let cells = held_cells(self.tape, demand, roots, stored);
        let mut made = Made::default();
        for part in &demand.parts {
            let held = cells[&part.key].clone();
            made.insert(part.key.clone(), (self.part(part, &held, &made), held));
        }
        roots.iter().map(|root| made[root].0).collect()
    }

    fn part(&mut self, part: &Part, held: &Held, made: &Made) -> Value {
        let (old, cuts) = &part.key;
        let domain = self.domain;
        let rule = self.tape[*old].rule;
        let whole = self.tape[*old].shape.clone();
        let shape = held_shape(domain, &whole, cuts, held);
        let local = self.tape.axes(&shape);
        let global = |axis: usize| match (cuts[axis], held[axis]) {
            (Some(at), Some(held)) => global_index(self.tape, &domain.directions[at], whole[axis], held, local[axis]),
            _ => local[axis],
        };
        let global: Subs = (0..shape.len()).map(global).collect();
        let mut exprs = self.expressions(part, held, made);
        if cuts.iter().any(Option::is_some) {
            exprs = self.tape.substitute_above(
                &exprs,
                global.iter().chain(&local).copied().map(Some).collect(),
                shape.len(),
            );
        }
        let whole_of = |&value: &Value| made[&(value, vec![None; self.tape[value].shape.len()])].0;
        let arguments = if let Def::Routine(_, arguments) = &part.def {
            arguments.iter().map(whole_of).collect()
        } else {
            Vec::new()
        };
        let key = (*old, shape.clone(), exprs.clone(), arguments.clone());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let fault = part.fault.and_then(|_| exprs.pop());
        let mut exprs = exprs.into_iter();
        let new = match (domain.named(*old), part.def.map(|_| exprs.next().expect("each root has been rewritten"))) {
            (Some(Named::State(at)), Def::Argument(port, _)) => {
                let view = View::dense(self.tape.interface.states[at].offset.clone(), &shape);
                self.tape.define(rule, &shape, Def::Argument(port, view))
            }
            (Some(Named::Input(at)), _) if cuts.iter().any(Option::is_some) => {
                crate::sized_input(self.tape, rule, (Input::new(at), &domain.whole.inputs[at]), &shape, &global)
            }
            (_, Def::Routine(routine, _)) => self.tape.define(rule, &shape, Def::Routine(routine, arguments)),
            (_, def) => self.tape.define_with_fault(rule, &shape, def, fault),
        };
        self.windows.extend(fault.map(|_| (new, Window { shape: whole, subs: global })));
        *self.known.entry(key).or_insert(new)
    }

    /// The roots of a part and then its fault, with new reads. Levels below the rank still mean the global indices,
    /// and as many levels after them mean the local ones.
    fn expressions(&mut self, part: &Part, held: &Held, made: &Made) -> Vec<Expr> {
        let tape = &mut *self.tape;
        let mut roots = part.def.roots();
        let whole = tape[part.key.0].shape.clone();
        let anywhere = Range { lo: -MAX_EXTENT, hi: MAX_EXTENT };
        let indices = (0..2 * whole.len()).map(|level| Node::Index { level: level as u8, range: anywhere, size: None });
        let indices: Subs = indices.map(|index| tape.make(index)).collect();
        let (global, local) = indices.split_at(whole.len());
        roots.extend(part.fault.map(|cause| where_live(tape, part, global, cause)));
        tape.rewrite_reads(&roots, |tape, old, node| match node {
            Node::Prior(ty, subs) => {
                let subs = (0..subs.len()).map(|axis| if held[axis].is_some() { local[axis] } else { subs[axis] });
                Some(tape.make(Node::Prior(*ty, subs.collect())))
            }
            Node::Read(_, subs) => Some(match part.reads.get(&old) {
                Some((key, reaches)) => {
                    Read { source: &made[key], reaches, held, global, local }.cell(tape, subs.clone(), 0)
                }
                None => tape.literal(tape.ty(old), 0.0),
            }),
            _ => None,
        })
    }
}

/// A cause, but none at cells that lie outside the domain or that nothing reads.
fn where_live(tape: &mut Tape, part: &Part, global: &[Expr], cause: Expr) -> Expr {
    let none = tape.int(NO_CAUSE);
    let never = tape.bool(false);
    let needs = part.needs.iter().zip(global).filter_map(|(need, &index)| Some((need.as_ref()?, index)));
    needs.fold(cause, |cause, (need, index)| {
        let matters = need.live.0.iter().fold(never, |before, range| {
            let from_start = tape.offset(index, -range.lo);
            let within = tape.in_range(from_start, Extent::fixed(range.hi - range.lo + 1));
            tape.binary(BinaryOp::Or, before, within)
        });
        tape.select(matters, cause, none)
    })
}

/// One read of a value that a tile holds.
struct Read<'a> {
    source: &'a (Value, Held),
    reaches: &'a [Option<Reach>],
    /// The reader's cells and indices.
    held: &'a Held,
    global: &'a [Expr],
    local: &'a [Expr],
}

impl Read<'_> {
    /// Chooses by the global index among reads at fixed distances, along each cut axis from `axis` on.
    fn cell(&self, tape: &mut Tape, subs: Subs, axis: usize) -> Expr {
        let (source, source_held) = self.source;
        let Some(reach) = self.reaches.get(axis) else { return tape.read(*source, &subs) };
        let Some(Reach { axis: own, pieces }) = reach else { return self.cell(tape, subs, axis + 1) };
        let shift = self.held[*own].zip(source_held[axis]).map_or(0, |(reader, source)| reader.lo - source.lo);
        let zero = tape.literal(tape[*source].ty, 0.0);
        let chosen = pieces.iter().rev().fold(None, |later, &(range, by)| {
            let here = by.map_or(zero, |by| {
                let mut subs = subs.clone();
                subs[axis] = tape.offset(self.local[*own], shift + by);
                self.cell(tape, subs, axis + 1)
            });
            let last = tape.int(range.hi);
            let is_here = tape.compare(CompareOp::Le, self.global[*own], last);
            Some(later.map_or(here, |later| tape.select(is_here, here, later)))
        });
        chosen.unwrap_or(zero)
    }
}
