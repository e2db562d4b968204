//! Where each band's terms go, and the tables that tell the runtime.
//!
//! If all rows of a variable look alike, as in a mechanism, the terms are interleaved in the order of compressed
//! rows; the runtime notices, and lets the model write straight into the host's buffer. Otherwise each band is one
//! dense block, which is cheapest to write. The choice affects speed only.

use super::band::Band;
use super::compose::Composer;
use super::ragged::number_points;
use crate::activity::Activity;
use crate::algebra::Algebra;
use crate::entries::Model;
use crate::loops::{Loop, Store, below, fold_over, levels, points};
use esmc_plan::Call;
use esmc_plan::derivative::{self, ABSENT};
use esmc_tape::{
    BinaryOp, Def, Entry, Expr, Extent, FaultSite, FoldOp, Input, Node, Output, Poly, Port, Rule, Shape, Signature,
    Tape, Type, Value, View, cells, passes,
};
use rustc_hash::FxHashMap;

/// The terms of a ragged band in one pass, for each cell of its two values.
const RAGGED_ROOM: i64 = 8;
/// The most terms of a ragged band in one pass.
const MAX_CAPACITY: i64 = 1 << 24;
/// The value assumed for a size that is given at run time.
const TYPICAL_SIZE: i64 = 128;

/// How far from the start of a view a cell lies.
pub(crate) fn displacement(tape: &mut Tape, view: &View, subs: &[Expr]) -> Expr {
    let zero = tape.int(0);
    view.strides.iter().zip(subs).fold(zero, |sum, (stride, &sub)| {
        let stride = tape.poly(stride);
        let step = tape.mul(stride, sub);
        tape.add(sum, step)
    })
}

/// A row or a column: an offset, and the rest, which many bands share.
#[derive(Clone, PartialEq)]
struct Position {
    offset: Poly,
    rest: Expr,
}

impl Position {
    fn new(tape: &mut Tape, view: &View, subs: &[Expr]) -> Position {
        let whole = displacement(tape, view, subs);
        let (terms, constant) = tape.as_affine(whole);
        Position { offset: view.offset.clone() + constant.into(), rest: tape.affine(&terms, 0) }
    }

    /// About where it starts, for sorting.
    fn least(&self, tape: &Tape) -> i64 {
        typical(tape, &self.offset).saturating_add(tape.range(self.rest).lo)
    }
}

/// A band of the whole system.
struct Placed {
    band: Band,
    rule: Rule,
    /// Its box, unless it is ragged.
    shape: Option<Shape>,
    row: Position,
    column: Position,
}

pub(super) fn add_entries(tape: &mut Tape, model: &Model, activity: &Activity, composer: Composer) {
    let (mut placed, intermediates) = place(tape, model, activity, &composer);
    let pass = tape.port("pass", Type::Int, 1.into());
    let mut writer = Writer::new(tape, model.rule, composer.store, pass);
    if intermediates == 0.into() && placed.iter().all(|one| is_regular(writer.tape, one)) {
        placed.sort_by_cached_key(|one| (one.row.least(writer.tape), one.column.least(writer.tape)));
        let is_same_rows =
            |a: &Placed, b: &Placed| a.row == b.row && a.band.loops[..a.band.rank] == b.band.loops[..b.band.rank];
        placed.chunk_by(is_same_rows).for_each(|rows| writer.interleaved(rows));
    } else {
        placed.iter().for_each(|one| if one.shape.is_some() { writer.planar(one) } else { writer.ragged(one) });
    }
    let sizes = placed.iter().filter_map(|one| cells(one.shape.as_ref()?).fixed());
    if sizes.fold(0, i64::saturating_add) >= u32::MAX.into() {
        let widest = placed.iter().max_by_key(|one| one.shape.as_ref().map(|shape| cells(shape).constant()));
        add_failing_entries(tape, model, pass, widest.map_or(model.rule, |one| one.rule));
    } else {
        writer.finish(model, &intermediates);
    }
}

/// Calls without terms, whose tables fault. A Jacobian that is too large must not cost a model its other derivatives.
fn add_failing_entries(tape: &mut Tape, model: &Model, pass: Port, rule: Rule) {
    Writer::new(tape, model.rule, Store::default(), pass).finish(model, &0.into());
    let causes = vec!["its Jacobian is too dense to store: it has 2^32 terms or more".to_owned()];
    let site = FaultSite { first: 0, rule: tape.rules[rule.index()].name.clone(), shape: vec![], sweep: None, causes };
    let site = passes::declare_site(tape, site);
    let status = tape.int(tape.interface.faults[site].first);
    let status = tape.define(rule, &[], Def::Map(status));
    tape.entries.last_mut().expect("the tables are the last call").status = Some(status);
}

/// The bands of `du` and of the intermediates that they need, and the number of intermediates.
fn place(tape: &mut Tape, model: &Model, activity: &Activity, composer: &Composer) -> (Vec<Placed>, Poly) {
    let [rows, columns] = [model.du, model.u].map(|port| tape.interface.ports[port.index()].len.clone());
    let mut pending: Vec<(Value, View, Vec<Band>)> = Vec::new();
    for Output { value, view, .. } in model.rhs.outputs.iter().filter(|output| activity.value(output.value)) {
        let own = composer.bands.get(value).filter(|_| !matches!(tape[*value].def, Def::Sweep { .. }));
        pending.push((*value, view.clone(), own.cloned().unwrap_or_else(|| vec![identity(tape, *value)])));
    }
    let mut placed = Vec::new();
    let mut count = Poly::default();
    let mut offsets = FxHashMap::<Value, Poly>::default();
    while let Some((value, view, bands)) = pending.pop() {
        for band in bands {
            let source = band.source;
            let shape = tape[band.source].shape.clone();
            let source_view = if let Def::Argument(_, view) = &tape[source].def {
                view.clone()
            } else {
                let offset = offsets.entry(source).or_insert_with(|| {
                    let view = View::dense(rows.clone() + count.clone(), &shape);
                    pending.push((source, view, composer.bands[&source].clone()));
                    let next = count.clone() + cells(&shape);
                    std::mem::replace(&mut count, next)
                });
                View::dense(columns.clone() + offset.clone(), &shape)
            };
            let row = Position::new(tape, &view, &band.row);
            let column = Position::new(tape, &source_view, &band.column);
            placed.push(Placed { rule: tape[value].rule, shape: band.shape(tape), band, row, column });
        }
    }
    (placed, count)
}

fn identity(tape: &mut Tape, source: Value) -> Band {
    let shape = tape[source].shape.clone();
    let loops = Loop::axes(tape, &shape);
    let row = tape.axes(&shape);
    let region = tape.bool(true);
    let weight = tape.float(1.0);
    Band { rank: loops.len(), loops, column: row.clone(), row, source, region, weight, gated: false, steep: false }
}

/// Whether a band has the same terms in each of its rows, at columns that keep their order.
fn is_regular(tape: &Tape, one: &Placed) -> bool {
    let is_straight = |expr: Expr| !matches!(tape[expr], Node::Read(..) | Node::Select(..) | Node::Unary(..));
    let is_by_row = levels(tape, &one.band.row) & !below(one.band.rank) == 0;
    let is_plain = tape.is_true(one.band.region) && tape.postorder(&[one.column.rest]).into_iter().all(is_straight);
    one.shape.is_some() && is_by_row && is_plain
}

fn typical(tape: &Tape, poly: &Poly) -> i64 {
    poly.at(&tape.interface.sizes.iter().map(|size| size.max.min(TYPICAL_SIZE)).collect::<Vec<_>>())
}

/// A result port in the making.
#[derive(Default)]
struct Buffer {
    parts: Vec<(Value, View)>,
    len: Poly,
    /// Where each value that was appended starts.
    starts: FxHashMap<Value, Poly>,
}

impl Buffer {
    /// Where a value lies, as one dense block.
    fn append(&mut self, tape: &Tape, value: Value) -> Poly {
        let start = self.starts.entry(value).or_insert_with(|| {
            self.parts.push((value, View::dense(self.len.clone(), &tape[value].shape)));
            let next = self.len.clone() + cells(&tape[value].shape);
            std::mem::replace(&mut self.len, next)
        });
        start.clone()
    }

    fn port(self, tape: &mut Tape, name: &str, ty: Type, outputs: &mut Vec<Output>) -> Port {
        let port = tape.port(name, ty, self.len);
        outputs.extend(self.parts.into_iter().map(|(value, view)| Output { value, port, view }));
        port
    }
}

struct Writer<'a> {
    tape: &'a mut Tape,
    rule: Rule,
    store: Store,
    pass: Port,
    passes: Expr,
    terms: Buffer,
    places: Buffer,
    records: Vec<Expr>,
}

impl<'a> Writer<'a> {
    fn new(tape: &'a mut Tape, rule: Rule, store: Store, pass: Port) -> Self {
        let passes = tape.int(1);
        let terms = Buffer::default();
        let places = Buffer::default();
        Writer { tape, rule, store, pass, passes, terms, places, records: Vec::new() }
    }

    /// Bands over the same rows, with each row's terms together.
    fn interleaved(&mut self, bands: &[Placed]) {
        let split = |one: &Placed| {
            let (rows, rest) = one.shape.as_ref().expect("a regular band is a box").split_at(one.band.rank);
            (Shape::from(rows), Shape::from(rest))
        };
        let down = bands.iter().fold(Poly::default(), |sum, one| sum + cells(&split(one).1));
        let mut first = self.terms.len.clone();
        let height = cells(&split(&bands[0]).0);
        self.terms.len = first.clone() + height * down.clone();
        for one in bands {
            let (rows, rest) = split(one);
            let value = self.store.define(self.tape, one.rule, &[&rows[..], &rest[..]].concat(), one.band.weight);
            let mut view = View::dense(first.clone(), &rest);
            view.strides.splice(..0, (0..rows.len()).map(|axis| cells(&rows[..axis]) * down.clone()));
            self.terms.parts.push((value, view));
            self.boxed_record(one, one.band.rank, [first.clone(), down.clone(), 1.into()]);
            first = first + cells(&rest);
        }
    }

    /// A band as a block of its own. Bands with equal terms share it, and a uniform band has a single term.
    fn planar(&mut self, one: &Placed) {
        let shape = one.shape.as_ref().expect("the band is a box");
        let is_by_row = levels(self.tape, &one.band.row) & !below(one.band.rank) == 0;
        let rank = if is_by_row { one.band.rank } else { shape.len() };
        let is_uniform = self.tape.facts(one.band.weight).levels == 0;
        let value = self.store.define(self.tape, one.rule, if is_uniform { &[] } else { shape }, one.band.weight);
        let (down, across) = if is_uniform { Default::default() } else { (1.into(), cells(&shape[..rank])) };
        let first = self.terms.append(self.tape, value);
        self.boxed_record(one, rank, [first, down, across]);
    }

    /// The row depends on the first `rank` axes only.
    fn boxed_record(&mut self, one: &Placed, rank: usize, steps: [Poly; 3]) {
        let shape = one.shape.as_ref().expect("the band is a box");
        let absent = self.tape.int(ABSENT);
        let column = self.tape.select(one.band.region, one.column.rest, absent);
        let rows = self.store.define(self.tape, self.rule, &shape[..rank], one.row.rest);
        let columns = self.store.define(self.tape, self.rule, shape, column);
        self.record(one, [cells(&shape[..rank]), cells(&shape[rank..])], steps, [rows, columns], false);
    }

    /// A band whose terms are counted when the inputs are known, and scattered into one window for each pass.
    fn ragged(&mut self, one: &Placed) {
        let tape = &mut *self.tape;
        let band = &one.band;
        let rows: Shape = band.loops[..band.rank].iter().filter_map(|one| one.extent(tape)).collect();
        let sides = typical(tape, &(cells(&rows) + cells(&tape[band.source].shape)));
        let capacity = sides.saturating_mul(RAGGED_ROOM).min(points(tape, &band.loops)).clamp(1, MAX_CAPACITY);
        let (position, count) = number_points(tape, one.rule, &band.loops);
        let pass = tape.define(self.rule, &[], Def::Argument(self.pass, View::dense(0.into(), &[])));
        let pass = tape.read(pass, &[]);
        let rounded = tape.offset(count, capacity - 1);
        let room = tape.int(capacity);
        let passes = tape.binary(BinaryOp::Div, rounded, room);
        self.passes = tape.binary(BinaryOp::Max, self.passes, passes);
        let slot = tape.affine(&[(position, 1), (pass, -capacity)], 0);
        // The greatest of no integers is `ABSENT`.
        let parts = [(FoldOp::Add, band.weight), (FoldOp::Max, one.row.rest), (FoldOp::Max, one.column.rest)];
        let [terms, rows, columns] = parts.map(|(op, term)| {
            let fold = fold_over(op, 0, &band.loops, band.region, term);
            tape.define(one.rule, &[Extent::fixed(capacity)], Def::Scatter { fold, subs: [slot][..].into() })
        });
        let first = self.terms.append(tape, terms);
        self.record(one, [capacity.into(), 1.into()], [first, 1.into(), 0.into()], [rows, columns], true);
    }

    fn record(&mut self, one: &Placed, size: [Poly; 2], steps: [Poly; 3], tables: [Value; 2], continues: bool) {
        let [height, width] = size;
        let [first, down, across] = steps;
        let [rows, columns] = tables.map(|table| self.places.append(self.tape, table));
        let row_offset = one.row.offset.clone();
        let column_offset = one.column.offset.clone();
        let continues = i64::from(continues).into();
        let record = derivative::Band {
            height,
            width,
            first,
            down,
            across,
            row_offset,
            rows,
            column_offset,
            columns,
            continues,
        };
        self.records.extend(record.fields().iter().map(|field| self.tape.poly(field)));
    }

    fn finish(self, model: &Model, intermediates: &Poly) {
        let Writer { tape, rule, pass, passes, terms, places, records, .. } = self;
        let mut outputs = Vec::new();
        let port = terms.port(tape, "terms", Type::F64, &mut outputs);
        model.add_call(tape, Call::JacobianTerms, pass, port, std::mem::take(&mut outputs));

        let mut needed = places.parts.iter().map(|&(value, _)| value).collect::<Vec<_>>();
        needed.extend(tape.values_read(&[passes]));
        let needed = tape.needed_by(needed);
        let mut deciding = vec![tape.int(0); tape.interface.inputs.len()];
        for value in tape.values().filter(|value| needed[value.index()]) {
            if let Def::Input(input) | Def::Provided(input) = tape[value].def {
                deciding[Input::index(input)] = tape.int(1);
            }
        }
        let counts = vec![tape.poly(intermediates), passes];
        let mut results = Vec::new();
        for (name, list) in [("counts", counts), ("deciding", deciding), ("bands", records)] {
            results.push(listed(tape, rule, list).port(tape, name, Type::Int, &mut outputs));
        }
        results.push(places.port(tape, "places", Type::Int, &mut outputs));
        let signature = Signature { call: Call::JacobianTables, arguments: vec![pass], results };
        tape.add_entry(signature, Entry { outputs, ..Entry::default() });
    }
}

/// A list of integers, as data if they are literals.
fn listed(tape: &mut Tape, rule: Rule, list: Vec<Expr>) -> Buffer {
    let mut buffer = Buffer::default();
    let shape = [Extent::fixed(list.len() as i64)];
    if !list.is_empty() {
        let literals = list.iter().map(|&item| tape.as_int(item)).collect::<Option<_>>();
        let value = tape.define(rule, &shape, literals.map_or(Def::Pack(list), Def::Ints));
        buffer.append(tape, value);
    }
    buffer
}
