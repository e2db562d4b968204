//! Where each band's terms go, and the tables that tell the runtime.
//!
//! If all rows of a variable look alike, as in a mechanism, the terms are interleaved in the order of compressed
//! rows; the runtime notices, and lets the model write straight into the host's buffer. Otherwise each band is one
//! dense block, which is cheapest to write. The choice affects speed only.

use super::place::{Placed, Position, System};
use super::ragged::{Numbering, number_points};
use crate::algebra::Algebra;
use crate::nest::{fold_over, points};
use crate::rhs::Rhs;
use crate::store::Store;
use esmc_plan::derivative::{self, ABSENT};
use esmc_tape::{
    BinaryOp, Call, Def, Entry, Expr, Extent, FaultSite, FoldOp, Node, Output, Poly, Port, Rule, Shape, Signature,
    Tape, Type, Value, View, cells, passes,
};
use rustc_hash::FxHashMap;

/// The terms of a ragged band in one pass, for each cell of its two values.
const RAGGED_ROOM: i64 = 8;
/// The most terms of a ragged band in one pass.
const MAX_CAPACITY: i64 = 1 << 24;
/// The value assumed for a size that is given at run time.
const TYPICAL_SIZE: i64 = 128;

/// Adds the call that writes the terms, and the one that says where they belong.
pub(super) fn add_entries(tape: &mut Tape, rhs: &Rhs, store: Store, system: System) {
    let System { mut bands, intermediates } = system;
    let pass = tape.port("pass", Type::Int, 1.into());
    let mut writer = Writer::new(tape, rhs.rule, store, pass);
    if intermediates == 0.into() && bands.iter().all(|one| is_regular(writer.tape, one)) {
        bands.sort_by_cached_key(|one| (start(writer.tape, &one.row), start(writer.tape, &one.column)));
        bands.chunk_by(have_same_rows).for_each(|rows| writer.interleaved(rows));
    } else {
        bands.iter().for_each(|one| if one.shape.is_some() { writer.planar(one) } else { writer.ragged(one) });
    }

    // The runtime's tables hold positions in 32 bits.
    let terms = bands.iter().filter_map(|one| cells(one.shape.as_ref()?).fixed()).fold(0, i64::saturating_add);
    if terms < u32::MAX.into() {
        return writer.finish(rhs, &intermediates);
    }
    let widest = bands.iter().max_by_key(|one| one.shape.as_ref().map(|shape| cells(shape).constant()));
    add_failing_entries(tape, rhs, pass, widest.map_or(rhs.rule, |one| one.rule));
}

/// About where some rows or columns start, for sorting.
fn start(tape: &Tape, position: &Position) -> i64 {
    typical(tape, &position.offset).saturating_add(tape.range(position.rest).lo)
}

fn have_same_rows(a: &Placed, b: &Placed) -> bool {
    a.row == b.row && a.band.loops[..a.band.rank] == b.band.loops[..b.band.rank]
}

/// Calls without terms, whose tables fault. A Jacobian that is too large must not cost a model its other derivatives.
fn add_failing_entries(tape: &mut Tape, rhs: &Rhs, pass: Port, rule: Rule) {
    Writer::new(tape, rhs.rule, Store::default(), pass).finish(rhs, &0.into());
    let causes = vec!["its Jacobian is too dense to store: it has 2^32 terms or more".to_owned()];
    let site = FaultSite { first: 0, rule: tape.rules[rule.index()].name.clone(), shape: vec![], sweep: None, causes };
    let site = passes::declare_site(tape, site);
    let status = tape.int(tape.interface.faults[site].first);
    let status = tape.define(rule, &[], Def::Map(status));
    tape.entries.last_mut().expect("the tables are the last call").status = Some(status);
}

/// Whether a band has the same terms in each of its rows, at columns that keep their order.
fn is_regular(tape: &Tape, one: &Placed) -> bool {
    let is_straight = |expr: Expr| !matches!(tape[expr], Node::Read(..) | Node::Select(..) | Node::Unary(..));
    let is_plain = tape.is_true(one.band.region) && tape.postorder(&[one.column.rest]).into_iter().all(is_straight);
    one.shape.is_some() && one.is_by_row(tape) && is_plain
}

fn box_of(one: &Placed) -> &[Extent] {
    one.shape.as_ref().expect("the band is not ragged")
}

/// The value of a length at typical sizes.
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

    /// Declares the port, and adds the outputs that fill it.
    fn port(self, tape: &mut Tape, name: &str, ty: Type, outputs: &mut Vec<Output>) -> Port {
        let port = tape.port(name, ty, self.len);
        outputs.extend(self.parts.into_iter().map(|(value, view)| Output { value, port, view }));
        port
    }
}

/// Where the terms of a band lie in their buffer, as in [`derivative::Band`].
struct Strides {
    first: Poly,
    down: Poly,
    across: Poly,
}

/// The size of a band and its tables of rows and columns, as in [`derivative::Band`].
struct Pattern {
    height: Poly,
    width: Poly,
    rows: Value,
    columns: Value,
    continues: bool,
}

/// The results of both calls in the making.
struct Writer<'a> {
    tape: &'a mut Tape,
    rule: Rule,
    store: Store,
    pass: Port,
    /// How many passes the ragged bands take.
    passes: Expr,
    terms: Buffer,
    /// The tables of rows and columns.
    places: Buffer,
    /// The fields of each band's record.
    records: Vec<Expr>,
}

impl<'a> Writer<'a> {
    fn new(tape: &'a mut Tape, rule: Rule, store: Store, pass: Port) -> Self {
        let passes = tape.int(1);
        Writer {
            tape,
            rule,
            store,
            pass,
            passes,
            terms: Buffer::default(),
            places: Buffer::default(),
            records: Vec::new(),
        }
    }

    /// Bands over the same rows, with each row's terms together.
    fn interleaved(&mut self, bands: &[Placed]) {
        let rows = &box_of(&bands[0])[..bands[0].band.rank];
        let row_len = bands.iter().fold(Poly::default(), |sum, one| sum + cells(&box_of(one)[rows.len()..]));
        let mut first = self.terms.len.clone();
        self.terms.len = first.clone() + cells(rows) * row_len.clone();
        for one in bands {
            let (rows, within_row) = box_of(one).split_at(one.band.rank);
            let value = self.store.define(self.tape, one.rule, box_of(one), one.band.weight);
            let mut view = View::dense(first.clone(), within_row);
            view.strides.splice(..0, (0..rows.len()).map(|axis| cells(&rows[..axis]) * row_len.clone()));
            self.terms.parts.push((value, view));
            self.boxed_record(
                one,
                one.band.rank,
                Strides { first: first.clone(), down: row_len.clone(), across: 1.into() },
            );
            first = first + cells(within_row);
        }
    }

    /// A band as a block of its own. Bands with equal terms share it, and a uniform band has a single term.
    fn planar(&mut self, one: &Placed) {
        let shape = box_of(one);
        let rank = if one.is_by_row(self.tape) { one.band.rank } else { shape.len() };
        let is_uniform = self.tape.facts(one.band.weight).levels == 0;
        let value = self.store.define(self.tape, one.rule, if is_uniform { &[] } else { shape }, one.band.weight);
        let first = self.terms.append(self.tape, value);
        let strides = if is_uniform {
            Strides { first, down: 0.into(), across: 0.into() }
        } else {
            Strides { first, down: 1.into(), across: cells(&shape[..rank]) }
        };
        self.boxed_record(one, rank, strides);
    }

    /// The row depends on the first `rank` axes only.
    fn boxed_record(&mut self, one: &Placed, rank: usize, strides: Strides) {
        let shape = box_of(one);
        let absent = self.tape.int(ABSENT);
        let column = self.tape.select(one.band.region, one.column.rest, absent);
        let rows = self.store.define(self.tape, self.rule, &shape[..rank], one.row.rest);
        let columns = self.store.define(self.tape, self.rule, shape, column);
        let pattern =
            Pattern { height: cells(&shape[..rank]), width: cells(&shape[rank..]), rows, columns, continues: false };
        self.record(one, pattern, strides);
    }

    /// A band whose terms are counted when the inputs are known, and scattered into one window for each pass.
    fn ragged(&mut self, one: &Placed) {
        let tape = &mut *self.tape;
        let band = &one.band;
        let rows: Shape = band.loops[..band.rank].iter().filter_map(|one| one.extent(tape)).collect();
        let sides = typical(tape, &(cells(&rows) + cells(&tape[band.source].shape)));
        let capacity = sides.saturating_mul(RAGGED_ROOM).min(points(tape, &band.loops)).clamp(1, MAX_CAPACITY);
        let Numbering { before: position, total: count } = number_points(tape, one.rule, &band.loops);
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
        let pattern = Pattern { height: capacity.into(), width: 1.into(), rows, columns, continues: true };
        self.record(one, pattern, Strides { first, down: 1.into(), across: 0.into() });
    }

    fn record(&mut self, one: &Placed, pattern: Pattern, strides: Strides) {
        let record = derivative::Band {
            height: pattern.height,
            width: pattern.width,
            first: strides.first,
            down: strides.down,
            across: strides.across,
            row_offset: one.row.offset.clone(),
            rows: self.places.append(self.tape, pattern.rows),
            column_offset: one.column.offset.clone(),
            columns: self.places.append(self.tape, pattern.columns),
            continues: i64::from(pattern.continues).into(),
        };
        self.records.extend(record.fields().iter().map(|field| self.tape.poly(field)));
    }

    fn finish(self, rhs: &Rhs, intermediates: &Poly) {
        let Writer { tape, rule, pass, passes, terms, places, records, .. } = self;
        let mut outputs = Vec::new();
        let port = terms.port(tape, "terms", Type::F64, &mut outputs);
        rhs.add_call(tape, Call::JacobianTerms, pass, port, std::mem::take(&mut outputs));

        let deciding = deciding_inputs(tape, &places, passes);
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

/// For each input, 1 if the pattern depends on it, else 0.
fn deciding_inputs(tape: &mut Tape, places: &Buffer, passes: Expr) -> Vec<Expr> {
    let tables = places.parts.iter().map(|&(value, _)| value);
    let needed = tape.needed_by(tables.chain(tape.values_read(&[passes])));
    let mut deciding = vec![tape.int(0); tape.interface.inputs.len()];
    for value in tape.values().filter(|value| needed[value.index()]) {
        if let Def::Input(input) | Def::Provided(input) = tape[value].def {
            deciding[input.index()] = tape.int(1);
        }
    }
    deciding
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
