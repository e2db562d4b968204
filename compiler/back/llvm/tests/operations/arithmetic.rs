//! The operations that work lane by lane, on every pair of some awkward numbers.

use crate::harness::{Compiled, Writer, buffer, on_every_backend, port};
use esmc_loops::ir::{Binary, Compare, Element, Op, Reg, Unary};
use esmc_plan::Type;

const FLOATS: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    0.1,
    2.5,
    -0.3,
    1.0 + f64::EPSILON,
    1.0 + f32::EPSILON as f64,
    1e300,
    -1e-40,
    5e-324,
    4503599627370495.5,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// The last rounds wrongly to binary32 by way of binary64.
const INTEGERS: [i64; 8] = [0, 1, -1, 7, -(1 << 40), i64::MIN, i64::MAX, (1 << 60) + (1 << 36) + 1];

const CELLS: usize = 256;

trait Number: Copy + Default + std::fmt::Debug + PartialOrd {
    const ELEMENT: Element;
    const TYPE: Type;
    fn sample(number: usize) -> Self;
    fn same(self, other: Self) -> bool;
}

macro_rules! float_number {
    ($float:ty, $name:ident) => {
        impl Number for $float {
            const ELEMENT: Element = Element::$name;
            const TYPE: Type = Type::$name;
            fn sample(number: usize) -> Self {
                FLOATS[number % FLOATS.len()] as $float
            }
            fn same(self, other: Self) -> bool {
                self.to_bits() == other.to_bits() || self.is_nan() && other.is_nan()
            }
        }
    };
}

float_number!(f64, F64);
float_number!(f32, F32);

impl Number for i64 {
    const ELEMENT: Element = Element::I64;
    const TYPE: Type = Type::Int;
    fn sample(number: usize) -> Self {
        INTEGERS[number % INTEGERS.len()]
    }
    fn same(self, other: Self) -> bool {
        self == other
    }
}

struct Case {
    write: Box<dyn Fn(&mut Writer)>,
    check: Box<dyn Fn(&Compiled)>,
}

/// `write` computes from two operands what `expected` does.
fn case<A: Number + 'static, R: Number + 'static>(
    name: impl std::fmt::Debug + 'static,
    write: impl Fn(&mut Writer, Reg, Reg) -> Reg + 'static,
    expected: impl Fn(A, A) -> R + 'static,
) -> Case {
    let write = move |writer: &mut Writer| {
        writer.each(|writer, cell| {
            let [a, b] = [0, 1].map(|number| writer.load(port(number, A::ELEMENT, Some(cell))));
            let result = write(writer, a, b);
            writer.store(port(2, R::ELEMENT, Some(cell)), result);
        });
    };
    let check = move |compiled: &Compiled| {
        let [mut a, mut b] = [1, 16].map(|every| (0..CELLS).map(|cell| A::sample(cell / every)).collect::<Vec<_>>());
        let mut results = [R::default(); CELLS];
        compiled.call(&[buffer(&mut a), buffer(&mut b), buffer(&mut results)], 0, CELLS as i64);
        for ((a, b), result) in a.into_iter().zip(b).zip(results) {
            let wanted = expected(a, b);
            let label = &compiled.label;
            assert!(
                result.same(wanted),
                "{label}: {name:?} of {:?} {a:?}, {b:?} is {result:?}, not {wanted:?}",
                A::TYPE
            );
        }
    };
    Case { write: Box::new(write), check: Box::new(check) }
}

fn run(cases: &[Case]) {
    on_every_backend(cases, |case, writer| (case.write)(writer), |case, compiled| (case.check)(compiled));
}

fn unary<N: Number + 'static>(op: Unary, expected: fn(N) -> N) -> Case {
    case(op, move |w, a, _| w.vector(N::TYPE, Op::Unary(op, a)), move |a, _| expected(a))
}

fn binary<N: Number + 'static>(op: Binary, expected: fn(N, N) -> N) -> Case {
    case(op, move |w, a, b| w.vector(N::TYPE, Op::Binary(op, a, b)), expected)
}

fn float(writer: &mut Writer, ty: Type, value: f64) -> Reg {
    writer.vector(ty, Op::Float(value.to_bits()))
}

macro_rules! float_cases {
    ($float:ty) => {{
        let ty = <$float>::TYPE;
        let square = move |w: &mut Writer, a, b| w.vector(ty, Op::Binary(Binary::Mul, a, b));
        [
            unary::<$float>(Unary::Neg, |a| -a),
            unary(Unary::Abs, <$float>::abs),
            unary(Unary::Sqrt, <$float>::sqrt),
            unary(Unary::Floor, <$float>::floor),
            unary(Unary::Ceil, <$float>::ceil),
            binary::<$float>(Binary::Add, |a, b| a + b),
            binary::<$float>(Binary::Sub, |a, b| a - b),
            binary::<$float>(Binary::Mul, |a, b| a * b),
            binary::<$float>(Binary::Div, |a, b| a / b),
            case(
                "the error of a product",
                move |w, a, b| {
                    let product = square(w, a, b);
                    let negated = w.vector(ty, Op::Unary(Unary::Neg, product));
                    w.vector(ty, Op::Fma(a, b, negated))
                },
                |a: $float, b| a.mul_add(b, -(a * b)),
            ),
            case(
                "a product and a sum, not contracted",
                move |w, a, b| {
                    let product = square(w, a, b);
                    let one = float(w, ty, -0.25);
                    w.vector(ty, Op::Binary(Binary::Add, product, one))
                },
                |a: $float, b| a * b - 0.25,
            ),
        ]
    }};
}

#[test]
fn floats() {
    run(&float_cases!(f64).into_iter().chain(float_cases!(f32)).collect::<Vec<_>>());
}

/// An operation of the first operand, made not negative, with a constant.
fn with_constant(op: Binary, constant: i64, expected: fn(i64) -> i64) -> Case {
    let write = move |w: &mut Writer, a, _| {
        let [most, constant] = [i64::MAX, constant].map(|value| w.vector(Type::Int, Op::Int(value)));
        let a = if op == Binary::Div { w.vector(Type::Int, Op::Binary(Binary::And, a, most)) } else { a };
        w.vector(Type::Int, Op::Binary(op, a, constant))
    };
    case(op, write, move |a, _| expected(a))
}

#[test]
fn integers() {
    let shift_by_begin = |w: &mut Writer, a, _| {
        let begin = w.scalar(Type::Int, Op::Begin);
        let five = w.scalar(Type::Int, Op::Int(5));
        let count = w.scalar(Type::Int, Op::Binary(Binary::Add, begin, five));
        let counts = w.vector(Type::Int, Op::Splat(count));
        w.vector(Type::Int, Op::Binary(Binary::Shl, a, counts))
    };
    run(&[
        binary(Binary::Add, i64::wrapping_add),
        binary(Binary::Sub, i64::wrapping_sub),
        binary(Binary::Mul, i64::wrapping_mul),
        binary::<i64>(Binary::And, |a, b| a & b),
        binary::<i64>(Binary::Or, |a, b| a | b),
        with_constant(Binary::Div, 7, |a| (a & i64::MAX) / 7),
        with_constant(Binary::Shl, 52, |a| a << 52),
        with_constant(Binary::Shr, 3, |a| (a.cast_unsigned() >> 3).cast_signed()),
        case("a computed shift", shift_by_begin, |a: i64, _| a << 5),
    ]);
}

/// Chooses between two numbers of type `R` by each comparison of two of type `A`.
fn comparisons<A: Number + 'static, R: Number + 'static>(constants: [Op; 2], values: [R; 2]) -> [Case; 4] {
    [Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le].map(|op| {
        let constants = constants.clone();
        let write = move |w: &mut Writer, a, b| {
            let holds = w.vector(Type::Bool, Op::Compare(op, a, b));
            let [yes, no] = constants.clone().map(|constant| w.vector(R::TYPE, constant));
            w.vector(R::TYPE, Op::Select(holds, yes, no))
        };
        case(op, write, move |a: A, b: A| values[usize::from(![a == b, a != b, a < b, a <= b][op as usize])])
    })
}

#[test]
fn conditions() {
    let floats = || [3.0, -0.0].map(|value: f64| Op::Float(value.to_bits()));
    let logic = |w: &mut Writer, a, b| {
        let [less, equal] = [Compare::Lt, Compare::Eq].map(|op| w.vector(Type::Bool, Op::Compare(op, a, b)));
        let yes = w.scalar(Type::Bool, Op::Bool(true));
        let no = w.vector(Type::Bool, Op::Bool(false));
        let all = w.vector(Type::Bool, Op::Splat(yes));
        let not_less = w.vector(Type::Bool, Op::Unary(Unary::Not, less));
        let not_equal = w.vector(Type::Bool, Op::Unary(Unary::Not, equal));
        let steps = [(Binary::And, not_equal), (Binary::Or, no), (Binary::And, all)];
        let holds = steps.into_iter().fold(not_less, |a, (op, b)| w.vector(Type::Bool, Op::Binary(op, a, b)));
        w.vector(Type::F32, Op::Select(holds, a, b))
    };
    let groups = [
        comparisons::<f64, f64>(floats(), [3.0, -0.0]),
        comparisons::<f64, f32>(floats(), [3.0, -0.0]),
        comparisons::<f32, f32>(floats(), [3.0, -0.0]),
        comparisons::<f32, i64>([Op::Int(-5), Op::Int(1 << 40)], [-5, 1 << 40]),
        comparisons::<i64, f64>(floats(), [3.0, -0.0]),
    ];
    let logic = case("logic", logic, |a: f32, b| if a <= b { b } else { a });
    run(&groups.into_iter().flatten().chain([logic]).collect::<Vec<_>>());
}

fn convert<A: Number + 'static, R: Number + 'static>(op: fn(Reg) -> Op, expected: fn(A) -> R) -> Case {
    case(op(Reg::new(0)), move |w, a, _| w.vector(R::TYPE, op(a)), move |a, _| expected(a))
}

/// The floor of a float that is within ±2^53, else 0, as an integer.
fn to_integer<A: Number + Into<f64> + 'static>() -> Case {
    let write = |w: &mut Writer, a, _| {
        let [size, floor] = [Unary::Abs, Unary::Floor].map(|op| w.vector(A::TYPE, Op::Unary(op, a)));
        let [limit, zero] = [2f64.powi(53), 0.0].map(|value| float(w, A::TYPE, value));
        let fits = w.vector(Type::Bool, Op::Compare(Compare::Le, size, limit));
        let whole = w.vector(A::TYPE, Op::Select(fits, floor, zero));
        w.vector(Type::Int, Op::Convert(whole))
    };
    case("to an integer", write, |a: A, _| if a.into().abs() <= 2f64.powi(53) { a.into().floor() as i64 } else { 0 })
}

#[test]
fn conversions() {
    run(&[
        convert(Op::Convert, |a: f64| a as f32),
        convert(Op::Convert, |a: f32| f64::from(a)),
        convert(Op::Convert, |a: i64| a as f64),
        convert(Op::Convert, |a: i64| a as f32),
        convert(Op::Bitcast, |a: f64| a.to_bits().cast_signed()),
        convert(Op::Bitcast, |a: i64| f64::from_bits(a.cast_unsigned())),
        to_integer::<f64>(),
        to_integer::<f32>(),
    ]);
}
