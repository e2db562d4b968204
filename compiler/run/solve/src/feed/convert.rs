//! From a file's units to a parameter's.

use esmc_model::{Conversion, Op};

/// Converts cells in place. One that is missing stays so.
pub fn convert(conversion: &Conversion, cells: &mut [f64]) {
    if reads_value(conversion) {
        cells.iter_mut().filter(|cell| !cell.is_nan()).for_each(|cell| *cell = evaluate(conversion, *cell));
    } else {
        let factor = evaluate(conversion, f64::NAN);
        cells.iter_mut().for_each(|cell| *cell *= factor);
    }
}

fn reads_value(conversion: &Conversion) -> bool {
    match conversion {
        Conversion::Apply(_, operands) => operands.iter().any(reads_value),
        other => matches!(other, Conversion::Value),
    }
}

fn evaluate(conversion: &Conversion, value: f64) -> f64 {
    let (op, operands) = match conversion {
        Conversion::Value => return value,
        Conversion::Number(number) => return *number,
        Conversion::Apply(op, operands) => (*op, operands),
        Conversion::Unsupported(_) => unreachable!("its parameter has been refused"),
    };
    let operand = |position: usize| evaluate(&operands[position], value);
    let fold = |join: fn(f64, f64) -> f64| (1..operands.len()).map(operand).fold(operand(0), join);
    let compare = |holds: fn(&f64, &f64) -> bool| f64::from(holds(&operand(0), &operand(1)));
    match op {
        Op::Add => fold(|a, b| a + b),
        Op::Sub => fold(|a, b| a - b),
        Op::Mul => fold(|a, b| a * b),
        Op::Div => fold(|a, b| a / b),
        Op::Pow => fold(libm::pow),
        Op::Min => fold(|a, b| if b < a || b.is_nan() { b } else { a }),
        Op::Max => fold(|a, b| if b > a || b.is_nan() { b } else { a }),
        Op::Neg => -operand(0),
        Op::Abs => operand(0).abs(),
        Op::Floor => operand(0).floor(),
        Op::Ceil => operand(0).ceil(),
        Op::Sqrt => operand(0).sqrt(),
        Op::Exp => libm::exp(operand(0)),
        Op::Log => libm::log(operand(0)),
        Op::Log10 => libm::log10(operand(0)),
        Op::Lt => compare(f64::lt),
        Op::Le => compare(f64::le),
        Op::Gt => compare(f64::gt),
        Op::Ge => compare(f64::ge),
        Op::Eq => compare(f64::eq),
        Op::Ne => compare(f64::ne),
        Op::IfElse => operand(if operand(0) != 0.0 { 1 } else { 2 }),
        _ => unreachable!("a conversion has only `Conversion::OPERATORS`"),
    }
}
