//! Loops, branches, calls and a function's arguments.

use crate::harness::{Writer, buffer, on_every_backend, port};
use esmc_loops::ir::{Address, Base, Binary, Carry, Compare, Element, Inst, Op};
use esmc_plan::Type;

/// Steps `(a, b)` to `(b, a + b)` for every third index, from `(0, 1)`, and stores `a`.
fn fibonacci(_: &(), w: &mut Writer) {
    let start = w.scalar(Type::Int, Op::Begin);
    let end = w.scalar(Type::Int, Op::End);
    let index = w.reg(Type::Int, 1);
    let [zero, one] = [0.0, 1.0].map(|value: f64| w.vector(Type::F32, Op::Float(value.to_bits())));
    let [a, b, last_a, last_b] = [(); 4].map(|()| w.reg(Type::F32, w.lanes));
    let (body, sum) = w.nested(|w| w.vector(Type::F32, Op::Binary(Binary::Add, a, b)));
    let carried = vec![
        Carry { init: zero, current: a, next: b, result: last_a },
        Carry { init: one, current: b, next: sum, result: last_b },
    ];
    w.block.push(Inst::Loop { index, start, end, step: 3, carried, body });
    w.store(port(0, Element::F32, None), last_a);
}

#[test]
fn a_loop_carries_values_and_may_not_run() {
    on_every_backend(&[()], fibonacci, |(), compiled| {
        for (begin, end, wanted) in [(0, 0, 0.0), (5, -5, 0.0), (-2, -1, 1.0), (-6, 24, 55.0), (-6, 25, 89.0)] {
            let mut cells = [-1f32; 33];
            compiled.call(&[buffer(&mut cells)], begin, end);
            let wanted = std::array::from_fn(|cell| if cell < compiled.lanes { wanted } else { -1.0 });
            assert_eq!(cells, wanted, "{}, {begin}..{end}", compiled.label);
        }
    });
}

/// If `begin < end`, fills port 1 in a loop. Then stores 2 or 3 through a condition that comes out of the branch.
fn branch(_: &(), w: &mut Writer) {
    let begin = w.scalar(Type::Int, Op::Begin);
    let end = w.scalar(Type::Int, Op::End);
    let condition = w.scalar(Type::Bool, Op::Compare(Compare::Lt, begin, end));
    let [two, three] = [2.0, 3.0].map(|value: f64| w.vector(Type::F32, Op::Float(value.to_bits())));
    let (taken, holds) = w.nested(|w| {
        w.each(|w, cell| w.store(port(1, Element::F32, Some(cell)), three));
        w.vector(Type::Bool, Op::Compare(Compare::Lt, two, three))
    });
    let (other, fails) = w.nested(|w| w.vector(Type::Bool, Op::Bool(false)));
    let merged = w.reg(Type::Bool, w.lanes);
    w.block.push(Inst::If { condition, arms: [taken, other], results: vec![(merged, [holds, fails])] });
    let chosen = w.vector(Type::F32, Op::Select(merged, two, three));
    w.store(port(0, Element::F32, None), chosen);
}

#[test]
fn a_branch_runs_one_arm() {
    on_every_backend(&[()], branch, |(), compiled| {
        for (end, wanted) in [(32, (2.0, 3.0)), (0, (3.0, 0.0))] {
            let mut chosen = [0f32; 32];
            let mut filled = [0f32; 32];
            compiled.call(&[buffer(&mut chosen), buffer(&mut filled)], 0, end);
            assert_eq!((chosen[compiled.lanes - 1], filled[31]), wanted, "{}", compiled.label);
        }
    });
}

#[test]
fn any_sees_each_lane() {
    let write = |_: &(), w: &mut Writer| {
        let cells = w.vector(Type::F64, Op::Load(port(0, Element::F64, None), None));
        let zeros = w.vector(Type::F64, Op::Float(0));
        let differs = w.vector(Type::Bool, Op::Compare(Compare::Ne, cells, zeros));
        let any = if w.lanes > 1 { w.scalar(Type::Bool, Op::Any(differs)) } else { differs };
        let [yes, no] = [1, 0].map(|value| w.scalar(Type::Int, Op::Int(value)));
        let answer = w.scalar(Type::Int, Op::Select(any, yes, no));
        w.store(port(1, Element::I64, None), answer);
    };
    on_every_backend(&[()], write, |(), compiled| {
        for lane in 0..=compiled.lanes {
            let mut cells = [0.0; 65];
            let mut answer = [7_i64];
            cells[lane] = f64::NAN;
            compiled.call(&[buffer(&mut cells), buffer(&mut answer)], 0, 0);
            assert_eq!(answer, [i64::from(lane < compiled.lanes)], "{}, lane {lane}", compiled.label);
        }
    });
}

#[test]
fn calls_reach_the_runtime_and_addresses_are_those_given() {
    let write = |_: &(), w: &mut Writer| {
        let angle = w.scalar(Type::F64, Op::Load(port(0, Element::F64, None), None));
        let sine = w.scalar(Type::F64, Op::Call("sin", angle));
        let area = w.scalar(Type::F64, Op::Call("acosh", sine));
        w.store(port(0, Element::F64, None), area);
        w.store(Address { base: Base::Scratch, ..port(0, Element::F64, None) }, sine);
        for (offset, base) in [(0, Base::Scratch), (8, Base::Kept)] {
            let address = w.scalar(Type::Int, Op::AddressOf(base));
            w.store(Address { offset, ..port(1, Element::I64, None) }, address);
        }
    };
    on_every_backend(&[()], write, |(), compiled| {
        let mut point = [std::f64::consts::FRAC_PI_2];
        let mut addresses = [0usize; 2];
        let mut scratch = [0.0];
        let ports = [buffer(&mut point), buffer(&mut addresses), buffer(&mut scratch)];
        compiled.call(&ports, 0, 0);
        assert_eq!((point[0], scratch[0]), (0.0, 1.0), "{}", compiled.label);
        assert_eq!(addresses, [ports[2].addr(), ports[0].addr()], "{}", compiled.label);
    });
}
