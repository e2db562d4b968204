//! The builder's simplifications, facts and guards against a naive evaluation of the same operations.

use esmc_runtime::BufferMut;
use esmc_tape::Call;
use esmc_tape::*;
use esmc_testsuite::seeds;
use fastrand::Rng;

const SHAPE: [i64; 2] = [7, 3];
const CELLS: usize = 21;
const FLOATS: [f64; 17] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    0.5,
    0.25,
    3.0,
    -2.5,
    7.0,
    0.1,
    4194304.0,
    9e15,
    1e300,
    5e-324,
    f64::INFINITY,
    f64::NAN,
];
const INTS: [i64; 11] = [0, 1, -1, 2, 3, 5, -7, 1 << 40, (1 << 61) + 1, i64::MAX, i64::MIN];

#[derive(Clone, Copy, Debug)]
enum Number {
    Float(f64),
    Int(i64),
    Bool(bool),
}

/// An expression, and at each cell the value and the first cause that its operations give without simplification.
#[derive(Clone)]
struct Sample {
    expr: Expr,
    ty: Type,
    cells: Vec<(Number, Option<usize>)>,
}

struct Trial {
    tape: Tape,
    rng: Rng,
    samples: Vec<Sample>,
}

fn rounded(ty: Type, x: f64) -> Number {
    Number::Float(if ty == Type::F32 { f64::from(x as f32) } else { x })
}

fn converted(ty: Type, x: Number) -> Number {
    match (ty, x) {
        (_, Number::Bool(x)) => converted(ty, Number::Int(x.into())),
        (Type::Bool, Number::Int(x)) => Number::Bool(x != 0),
        (Type::Bool, Number::Float(x)) => Number::Bool(x != 0.0),
        (Type::Int, Number::Float(x)) => Number::Int(scalar::to_int(x)),
        (Type::Int, x) => x,
        (_, Number::Int(x)) => Number::Float(scalar::to_float(ty, x)),
        (_, Number::Float(x)) => rounded(ty, x),
    }
}

fn naive(node: &Node, ty: Type, operands: &[Number]) -> Number {
    use Number::*;
    match (node, operands) {
        (&Node::Unary(op, _), &[Float(x)]) => Float(scalar::unary(op, ty, x)),
        (&Node::Unary(op, _), &[Int(x)]) => Int(if op == UnaryOp::Neg { x.wrapping_neg() } else { x.wrapping_abs() }),
        (Node::Unary(..), &[Bool(x)]) => Bool(!x),
        (&Node::Binary(op, ..), &[Float(x), Float(y)]) => Float(scalar::binary(op, ty, x, y)),
        (&Node::Binary(op, ..), &[Int(x), Int(y)]) => Int(scalar::binary_int(op, x, y)),
        (&Node::Binary(op, ..), &[Bool(x), Bool(y)]) => Bool(if op == BinaryOp::And { x && y } else { x || y }),
        (Node::Fma(..), &[Float(x), Float(y), Float(z)]) => Float(scalar::fma(ty, x, y, z)),
        (&Node::Compare(op, ..), &[Float(x), Float(y)]) => Bool(scalar::compare(op, x, y)),
        (&Node::Compare(op, ..), &[Int(x), Int(y)]) => Bool(scalar::compare(op, x, y)),
        (Node::Select(..), &[Bool(holds), x, y]) => [y, x][usize::from(holds)],
        (Node::Convert(..), &[x]) => converted(ty, x),
        _ => unreachable!("{node:?} of {operands:?}"),
    }
}

impl Trial {
    fn new(seed: u64) -> Trial {
        let mut trial = Trial { tape: Tape::new("builder"), rng: Rng::with_seed(seed), samples: Vec::new() };
        let shape = SHAPE.map(Extent::fixed);
        let rule = trial.tape.rule("data", "");
        let axes = trial.tape.axes(&shape);
        trial.add(axes[0], |cell| Number::Int(cell as i64 % SHAPE[0]));
        trial.add(axes[1], |cell| Number::Int(cell as i64 / SHAPE[0]));
        for pool in [&FLOATS[..], &FLOATS[..11]] {
            let data: Vec<f64> = (0..CELLS).map(|_| trial.pick(pool)).collect();
            let value = trial.tape.define(rule, &shape, Def::Floats(Type::F64, data[..].into()));
            let read = trial.tape.read(value, &axes);
            trial.add(read, |cell| Number::Float(data[cell]));
        }
        trial
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn add(&mut self, expr: Expr, number: impl Fn(usize) -> Number) -> Sample {
        let cells = (0..CELLS).map(|cell| (number(cell), None)).collect();
        self.samples.push(Sample { expr, ty: self.tape.ty(expr), cells });
        self.samples[self.samples.len() - 1].clone()
    }

    fn int(&mut self, x: i64) -> Sample {
        let expr = self.tape.int(x);
        self.add(expr, |_| Number::Int(x))
    }

    /// A literal, or a recent sample in this type.
    fn operand(&mut self, ty: Type) -> Sample {
        let reach = self.pick(&[7, 7, 7, 99]);
        if ty == Type::Int && self.rng.u8(..3) == 0 {
            let x = self.pick(&INTS[..reach.min(INTS.len())]);
            return self.int(x);
        }
        if ty.is_float() && self.rng.u8(..3) == 0 {
            let x = self.pick(&FLOATS[..(reach + 3).min(FLOATS.len())]) * self.pick(&[1.0, 1.0, 1.0, -1.0]);
            let expr = self.tape.literal(ty, x);
            return self.add(expr, |_| rounded(ty, x));
        }
        let from = self.samples.len().saturating_sub(reach);
        let any = self.samples
            [if self.rng.u8(..5) == 0 { self.rng.usize(..4) } else { self.rng.usize(from..self.samples.len()) }]
        .clone();
        self.apply(Node::Convert(ty, any.expr), ty, &[any])
    }

    fn apply(&mut self, node: Node, ty: Type, operands: &[Sample]) -> Sample {
        let cell = |cell: usize| {
            let (numbers, causes): (Vec<Number>, Vec<_>) = operands.iter().map(|operand| operand.cells[cell]).unzip();
            let cause = match (&node, numbers[0]) {
                (Node::Select(..), Number::Bool(holds)) => causes[0].or(causes[2 - usize::from(holds)]),
                _ => causes.into_iter().flatten().next(),
            };
            (naive(&node, ty, &numbers), cause)
        };
        let cells = (0..CELLS).map(cell).collect();
        self.samples.push(Sample { expr: self.tape.make(node), ty, cells });
        self.samples[self.samples.len() - 1].clone()
    }

    fn step(&mut self) {
        use {BinaryOp::*, UnaryOp::*};
        let ty = self.pick(&[Type::F64, Type::F64, Type::F32, Type::Int, Type::Int, Type::Bool]);
        let a = self.operand(ty);
        let b = self.operand(ty);
        let (node, ty, operands) = match (self.rng.u8(..12), ty) {
            (0..2, _) => {
                let ops = if ty.is_float() { &[Neg, Abs, Sign, Floor, Ceil, Floor][..] } else { &[Neg, Abs] };
                (Node::Unary(if ty == Type::Bool { Not } else { self.pick(ops) }, b.expr), ty, vec![b])
            }
            (2..4, _) => {
                let condition = self.operand(Type::Bool);
                (Node::Select(condition.expr, a.expr, b.expr), ty, vec![condition, a, b])
            }
            (4, Type::Bool) => return self.guard(&a),
            (_, Type::Bool) => (Node::Binary(self.pick(&[And, Or]), a.expr, b.expr), ty, vec![a, b]),
            (4..7, _) => (Node::Compare(self.pick(CompareOp::ALL), a.expr, b.expr), Type::Bool, vec![a, b]),
            (7, Type::Int) => {
                let by = self.rng.i64(1..9);
                let by = self.int(by);
                (Node::Binary(self.pick(&[Div, Mod, Shl, Shr]), a.expr, by.expr), ty, vec![a, by])
            }
            (_, Type::Int) => {
                (Node::Binary(self.pick(&[Add, Sub, Mul, Min, Max, And]), a.expr, b.expr), ty, vec![a, b])
            }
            (7, _) => {
                let c = self.operand(ty);
                (Node::Fma(a.expr, b.expr, c.expr), ty, vec![a, b, c])
            }
            _ => (Node::Binary(self.pick(&[Add, Sub, Mul, Div, Div, Min, Max, Pow]), a.expr, b.expr), ty, vec![a, b]),
        };
        self.apply(node, ty, &operands);
    }

    fn guard(&mut self, ok: &Sample) {
        let mut value = self.operand(Type::F64);
        let cause = self.tape.cause("cause");
        for ((_, after), &(holds, before)) in value.cells.iter_mut().zip(&ok.cells) {
            *after = before.or(if let Number::Bool(true) = holds { *after } else { Some(cause.index()) });
        }
        value.expr = self.tape.guard(ok.expr, cause, value.expr);
        self.samples.push(value);
    }

    /// A call that writes, for each sample, its cells, its cells by way of a mirrored substitution, and their causes.
    fn finish(&mut self) -> Vec<i64> {
        let tape = &mut self.tape;
        let shape = SHAPE.map(Extent::fixed);
        let rule = tape.rule("sample", "");
        let axes = tape.axes(&shape);
        let len = 3 * CELLS * self.samples.len();
        let mirror = [tape.affine(&[(axes[0], -1)], SHAPE[0] - 1), tape.affine(&[(axes[1], -1)], SHAPE[1] - 1)];
        let port = tape.port("bits", Type::Int, (len as i64).into());
        let mut outputs = Vec::new();
        for sample in &self.samples {
            let cause = if let Node::Guarded { cause, .. } = tape[sample.expr] { cause } else { tape.int(NO_CAUSE) };
            let plain =
                tape.convert(if sample.ty.is_float() { Type::F64 } else { Type::Int }, tape.unguarded(sample.expr));
            let bits = if sample.ty.is_float() { tape.unary(UnaryOp::Encode, plain) } else { plain };
            for expr in [bits, tape.substitute(bits, &mirror), cause] {
                let view = View::dense(((CELLS * outputs.len()) as i64).into(), &shape);
                outputs.push(Output { value: tape.define(rule, &shape, Def::Map(expr)), port, view });
            }
        }
        tape.add_entry(
            Signature { call: Call::Other("all".into()), arguments: vec![], results: vec![port] },
            Entry { outputs, ..Entry::default() },
        );
        tape.verify("builder").unwrap();
        let mut bits = vec![0; len];
        esmc_interp::instance(tape.clone()).unwrap().call(0, &[], &mut [BufferMut::Int(&mut bits)]).unwrap();
        bits
    }
}

fn has_bits(number: Number, bits: i64) -> bool {
    match number {
        Number::Float(x) if x.is_nan() => f64::from_bits(bits.cast_unsigned()).is_nan(),
        Number::Float(x) => x.to_bits() == bits.cast_unsigned(),
        Number::Int(x) => x == bits,
        Number::Bool(x) => i64::from(x) == bits,
    }
}

fn fits(number: Number, facts: &Facts) -> bool {
    let is_nan = matches!(number, Number::Float(x) if x.is_nan());
    match (number, if is_nan { facts.range } else { facts.range_unless_nan }) {
        (Number::Int(x), Some(range)) => range.covers(Range::at(x)),
        (Number::Float(x), Some(Range { lo, hi })) => {
            let is_within = (lo == i64::MIN || x >= lo as f64) && (hi == i64::MAX || x <= hi as f64);
            is_within && !x.is_nan() && (!facts.whole || x.fract() == 0.0)
        }
        _ => !facts.whole,
    }
}

#[test]
fn simplifications_keep_bits_ranges_and_causes() {
    for seed in seeds(150) {
        let mut trial = Trial::new(seed);
        (0..30).for_each(|_| trial.step());
        let bits = trial.finish();
        for (at, (sample, bits)) in trial.samples.iter().zip(bits.chunks(3 * CELLS)).enumerate() {
            let facts = trial.tape.facts(trial.tape.unguarded(sample.expr));
            for (cell, &(number, cause)) in sample.cells.iter().enumerate() {
                let seen = [bits[cell], bits[2 * CELLS - 1 - cell], bits[2 * CELLS + cell]];
                let same = has_bits(number, seen[0]) && has_bits(number, seen[1]);
                assert!(
                    same && fits(number, facts) && seen[2] == cause.map_or(NO_CAUSE, |cause| cause as i64),
                    "seed {seed}, v{}, cell {cell}: {number:?} {cause:?} against {seen:x?}, {facts:?}\n{}",
                    2 + 3 * at,
                    trial.tape
                );
            }
        }
    }
}

#[test]
fn float_subscripts_become_integer_arithmetic() {
    let tape = crate::parse(
        "def x[9] = map int(floor(0.5 * (2.0 * f64(i0) + 3.0)) - 1.0)  def y[9] = map int(f64(i0) + 1.0 < 2.5)",
    );
    let text = tape.to_string();
    assert!(text.contains("map ((2 * i0 + 3) / 2) - 1") && text.contains("map select(i0 <= 1, 1, 0)"), "{text}");
}

#[test]
fn only_a_written_exponent_is_expanded() {
    let mut tape = crate::parse("port t f64[1]  def t = argument t  def x[2] = map pow(t, f64(i0 + 2))");
    let t = Value::new(0);
    let x = Value::new(1);
    let one = tape.int(1);
    let three = tape.float(3.0);
    let t = tape.read(t, &[]);
    let peeled = tape.substitute(tape[x].def.roots()[0], &[one]);
    assert_eq!(tape[peeled], Node::Binary(BinaryOp::Pow, t, three));
    let cube = tape.binary(BinaryOp::Pow, t, three);
    assert!(matches!(tape[cube], Node::Binary(BinaryOp::Mul, ..)));
}
