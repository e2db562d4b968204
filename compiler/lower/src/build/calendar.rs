//! The proleptic Gregorian calendar in integer arithmetic, without leap seconds.
//!
//! Years are counted from March, so that the leap day is last, in eras of 400 years.

use esmc_model::Function;
use esmc_tape::{BinaryOp, CompareOp, Expr, Tape, Type, UnaryOp};

const DAY: i64 = 86_400;
const ERA: i64 = 146_097;

/// The days from 1 March of the year 0 to 1 January 1970.
const EPOCH: i64 = 719_468;

/// One field of the instant that is `seconds` after the start of 1970. It is NaN from 2^52 seconds on.
pub fn field(tape: &mut Tape, field: Function, seconds: Expr) -> Expr {
    let seconds = tape.convert(Type::F64, seconds);
    let floored = tape.unary(UnaryOp::Floor, seconds);
    let whole = tape.convert(Type::Int, floored);
    let days = quotient(tape, whole, DAY);
    let clock = remainder(tape, whole, DAY);
    let value = match field {
        Function::Hour => quotient(tape, clock, 3600),
        Function::Minute => {
            let minutes = quotient(tape, clock, 60);
            remainder(tape, minutes, 60)
        }
        Function::Second => remainder(tape, clock, 60),
        Function::JulianDay => julian_day(tape, days, seconds),
        _ => date(tape, field, days),
    };
    let value = tape.convert(Type::F64, value);

    let size = tape.unary(UnaryOp::Abs, seconds);
    let limit = tape.float((1u64 << 52) as f64);
    let unknown = tape.float(f64::NAN);
    let is_exact = tape.compare(CompareOp::Lt, size, limit);
    tape.select(is_exact, value, unknown)
}

fn quotient(tape: &mut Tape, a: Expr, divisor: i64) -> Expr {
    let divisor = tape.int(divisor);
    tape.binary(BinaryOp::Div, a, divisor)
}

fn remainder(tape: &mut Tape, a: Expr, divisor: i64) -> Expr {
    let divisor = tape.int(divisor);
    tape.binary(BinaryOp::Mod, a, divisor)
}

/// It is computed from the seconds as they are, and not from their floor, so that it is seen not to jump at each.
fn julian_day(tape: &mut Tape, days: Expr, seconds: Expr) -> Expr {
    let [noon, noon_in_seconds] = [tape.offset(days, 2_440_588), tape.affine(&[(days, DAY)], DAY / 2)]
        .map(|whole| tape.convert(Type::F64, whole));
    let since_noon = tape.binary(BinaryOp::Sub, seconds, noon_in_seconds);
    let day = tape.float(DAY as f64);
    let part = tape.binary(BinaryOp::Div, since_noon, day);
    tape.binary(BinaryOp::Add, noon, part)
}

/// The leap years from 1 to `year`.
fn leap_years(tape: &mut Tape, year: Expr) -> Expr {
    let terms = [(4, 1), (100, -1), (400, 1)].map(|(period, sign)| (quotient(tape, year, period), sign));
    tape.affine(&terms, 0)
}

/// 1 for a leap year, else 0.
fn leap_days(tape: &mut Tape, year: Expr) -> Expr {
    let before = tape.offset(year, -1);
    let terms = [(leap_years(tape, year), 1), (leap_years(tape, before), -1)];
    tape.affine(&terms, 0)
}

/// A day, counted from the March of its year.
struct FromMarch {
    era: Expr,
    /// The whole years since the era began.
    years: Expr,
    /// The whole days since the first of March.
    days: Expr,
}

impl FromMarch {
    fn of(tape: &mut Tape, days_since_1970: Expr) -> Self {
        let days = tape.offset(days_since_1970, EPOCH);
        let era = quotient(tape, days, ERA);
        let of_era = remainder(tape, days, ERA);

        // Without its leap days, every year of an era has 365.
        let leaps =
            [(1460, -1), (36_524, 1), (ERA - 1, -1)].map(|(period, sign)| (quotient(tape, of_era, period), sign));
        let common_days = tape.affine(&[&leaps[..], &[(of_era, 1)]].concat(), 0);
        let years = quotient(tape, common_days, 365);

        let leaps = leap_years(tape, years);
        FromMarch { era, years, days: tape.affine(&[(of_era, 1), (years, -365), (leaps, -1)], 0) }
    }
}

fn date(tape: &mut Tape, field: Function, days_since_1970: Expr) -> Expr {
    let FromMarch { era, years, days } = FromMarch::of(tape, days_since_1970);

    // From March on, every five months have 153 days.
    let fifths = tape.affine(&[(days, 5)], 2);
    let months = quotient(tape, fifths, 153);

    // January and February belong to the next year of the calendar.
    let january = tape.int(10);
    let is_new_year = tape.compare(CompareOp::Ge, months, january);
    let carry = tape.convert(Type::Int, is_new_year);
    let year_of_era = tape.affine(&[(years, 1), (carry, 1)], 0);

    match field {
        Function::Year => tape.affine(&[(era, 400), (year_of_era, 1)], 0),
        Function::Month => tape.affine(&[(months, 1), (carry, -12)], 3),
        Function::IsLeapYear => leap_days(tape, year_of_era),
        Function::DayOfYear => {
            let leap = leap_days(tape, years);
            let before_march = tape.offset(days, -305);
            let from_march = tape.affine(&[(days, 1), (leap, 1)], 60);
            tape.select(is_new_year, before_march, from_march)
        }
        _ => {
            let fifths = tape.affine(&[(months, 153)], 2);
            let first_of_month = quotient(tape, fifths, 5);
            tape.affine(&[(days, 1), (first_of_month, -1)], 1)
        }
    }
}
