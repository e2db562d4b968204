//! Loads, stores and the operations that move lanes.

use crate::harness::{Compiled, Writer, buffer, on_every_backend, port};
use esmc_loops::ir::{Address, Base, Binary, Compare, Element, Inst, Op, Reg};
use esmc_plan::Type;

const ELEMENTS: [Element; 4] = [Element::F64, Element::F32, Element::I32, Element::I64];
const CELLS: i64 = 64;
const UNTOUCHED: i64 = 9999;

/// Runs a function from port 0, where cell `k` holds `k - 100`, to port 1, and gives all of port 1.
fn run(compiled: &Compiled, element: Element, end: i64) -> Vec<i64> {
    fn through<T: Copy>(compiled: &Compiled, end: i64, to: fn(i64) -> T, back: fn(T) -> i64) -> Vec<i64> {
        #[repr(align(64))]
        struct Aligned<T>([T; 256]);
        let mut source = Aligned(std::array::from_fn(|k| to(k as i64 - 100)));
        let mut result = Aligned([to(UNTOUCHED); 256]);
        compiled.call(&[buffer(&mut source.0), buffer(&mut result.0)], 0, end);
        result.0.map(back).to_vec()
    }
    match element {
        Element::F64 => through(compiled, end, |k| k as f64, |x| x as i64),
        Element::F32 => through(compiled, end, |k| k as f32, |x| x as i64),
        Element::I32 => through(compiled, end, |k| k as i32, i64::from),
        Element::I64 => through(compiled, end, |k| k, |x| x),
    }
}

/// For every element type, `write` handles the vector at a cell, and leaves `expected(k, lanes)` in cell `k`.
fn check(write: impl Fn(&mut Writer, Element, Reg), expected: impl Fn(i64, i64) -> Option<i64>) {
    on_every_backend(
        &ELEMENTS,
        |&element, writer| writer.each(|writer, cell| write(writer, element, cell)),
        |&element, compiled| {
            let cell = |k| expected(k, compiled.lanes as i64).map_or(UNTOUCHED, |source| source - 100);
            let wanted: Vec<_> = (0..256).map(cell).collect();
            assert_eq!(run(compiled, element, CELLS), wanted, "{}, {element:?}", compiled.label);
        },
    );
}

/// `(cell + lane) * step` in each lane.
fn stepped(w: &mut Writer, cell: Reg, step: i64) -> Reg {
    let cells = w.vector(Type::Int, Op::Splat(cell));
    let scale = w.vector(Type::Int, Op::Int(step));
    let first = w.vector(Type::Int, Op::Binary(Binary::Mul, cells, scale));
    let ramp = w.vector(Type::Int, Op::Ramp(step));
    w.vector(Type::Int, Op::Binary(Binary::Add, first, ramp))
}

fn shifted(address: Address, cells: i64) -> Address {
    Address { offset: cells * address.element.bytes(), ..address }
}

#[test]
fn unaligned_accesses_with_huge_offsets_touch_their_own_cells() {
    let copy = |w: &mut Writer, element, cell| {
        let far = w.scalar(Type::Int, Op::Int(1 << 40));
        let index = w.scalar(Type::Int, Op::Binary(Binary::Add, cell, far));
        let value = w.load(shifted(port(0, element, Some(index)), 3 - (1 << 40)));
        w.store(shifted(port(1, element, Some(cell)), 1), value);
    };
    check(copy, |k, _| (1..=CELLS).contains(&k).then_some(k + 2));
}

#[test]
fn gathers_and_scatters() {
    let copy = |w: &mut Writer, element, cell| {
        let from = stepped(w, cell, -2);
        let to = stepped(w, cell, 3);
        let value = w.load(shifted(port(0, element, Some(from)), 200));
        w.store(shifted(port(1, element, Some(to)), 2), value);
    };
    check(copy, |k, _| (k % 3 == 2 && k < 3 * CELLS).then_some(200 - k / 3 * 2));
}

#[test]
fn masked_lanes_give_zero_and_touch_nothing() {
    let copy = |w: &mut Writer, element, cell| {
        let cells = stepped(w, cell, 1);
        let limit = w.vector(Type::Int, Op::Int(37));
        let mask = w.vector(Type::Bool, Op::Compare(Compare::Lt, cells, limit));
        let none = w.vector(Type::Bool, Op::Compare(Compare::Lt, cells, cells));
        let wild = w.vector(Type::Int, Op::Int(1 << 55));
        let scattered = w.vector(Type::Int, Op::Select(mask, cells, wild));
        let loads = [
            Op::Load(port(0, element, Some(cell)), Some(mask)),
            Op::Load(port(0, element, Some(scattered)), Some(mask)),
            Op::Load(shifted(port(0, element, Some(cell)), 1 << 55), Some(none)),
        ];
        for (block, load) in (0..).zip(loads) {
            let value = w.vector(element.ty(), load);
            w.store(shifted(port(1, element, Some(cell)), block * CELLS), value);
        }
    };
    check(copy, |k, _| (k < 3 * CELLS).then_some(if k < 2 * CELLS && k % CELLS < 37 { k % CELLS } else { 100 }));
}

#[test]
fn a_copy_between_the_arenas() {
    let copy = |w: &mut Writer, element, cell| {
        let value = w.load(Address { base: Base::Kept, ..port(0, element, Some(cell)) });
        let address = Address { base: Base::Slab, ..port(0, element, Some(cell)) };
        w.block.push(Inst::Store { address, value });
    };
    check(copy, |k, _| (k < CELLS).then_some(k));
}

#[test]
fn a_prefetch_may_name_any_address() {
    let prefetch = |w: &mut Writer, element, cell| {
        w.block.push(Inst::Prefetch(shifted(port(1, element, Some(cell)), 1 << 55)));
    };
    check(prefetch, |_, _| None);
}

#[test]
fn lanes_move() {
    let mix = |w: &mut Writer, element: Element, cell| {
        let ty = element.ty();
        let lanes = w.lanes;
        let [a, b] = [0, CELLS].map(|shift| w.load(shifted(port(0, element, Some(cell)), shift)));
        let backwards: Vec<_> = (0..lanes).rev().map(|lane| w.scalar(ty, Op::Extract(a, lane))).collect();
        let picks = (0..lanes).map(|lane| lane / 2 + lane % 2 * lanes).collect();
        let zipped = if lanes == 1 { a } else { w.vector(ty, Op::Shuffle(a, b, picks)) };
        let results = [w.vector(ty, Op::Splat(backwards[0])), w.vector(ty, Op::Pack(backwards)), zipped];
        for (block, value) in (0..).zip(results) {
            w.store(shifted(port(1, element, Some(cell)), block * CELLS), value);
        }
    };
    check(mix, |k, lanes| {
        let lane = k % lanes;
        let first = k % CELLS - k % lanes;
        [lanes - 1, lanes - 1 - lane, lane / 2 + lane % 2 * CELLS].get((k / CELLS) as usize).map(|at| first + at)
    });
}

#[test]
fn narrow_integers_are_signed() {
    let widen = |_: &(), w: &mut Writer| {
        w.each(|w, cell| {
            let value = w.load(port(0, Element::I32, Some(cell)));
            w.store(port(1, Element::I64, Some(cell)), value);
        });
    };
    on_every_backend(&[()], widen, |(), compiled| {
        let mut narrow = [i32::MIN, -1, 0, i32::MAX].repeat(8);
        let mut wide = [5; 32];
        compiled.call(&[buffer(&mut narrow), buffer(&mut wide)], 0, 32);
        assert_eq!(wide[..], narrow.into_iter().map(i64::from).collect::<Vec<_>>(), "{}", compiled.label);
    });
}
