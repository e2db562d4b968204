//! Draws records from a circuit's domain, and compares results.

use esmc_plan::circuit::{CellRule, Domain};
use fastrand::Rng;

/// How the value of one cell is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Draw {
    Least,
    Greatest,
    NearestZero,
    /// Any encoding, so that -0, subnormals and every scale appear.
    AnyBits,
    Uniform,
}

impl Draw {
    /// Equally likely. The first three also make the first three records.
    const CHOICES: [Draw; 8] = {
        use Draw::*;
        [Least, Greatest, NearestZero, AnyBits, Uniform, Uniform, Uniform, Uniform]
    };
}

/// The bits that [`Draw::AnyBits`] may keep: all, those of a subnormal, or the sign of a zero.
const MASKS: [u32; 3] = [!0, 0x807f_ffff, 1 << 31];

/// `count` records. The first three hold each cell's least value, its greatest, and zero or the value nearest to it.
/// In the others each cell is one of those three times in eight, and otherwise random.
pub fn sample(domain: &Domain, count: usize, rng: &mut Rng) -> Vec<f32> {
    let mut cells = Vec::new();
    let mut closed_by = Vec::new();
    for record in 0..count {
        let start = cells.len();
        closed_by.clear();
        for rule in &domain.cells {
            let closed = rule.closed_by(&cells[start..], &closed_by);
            closed_by.push(closed);
            let how = Draw::CHOICES[if record < 3 { record } else { rng.usize(..Draw::CHOICES.len()) }];
            cells.push(if closed.is_some() { 0.0 } else { draw(rule, how, rng) });
        }
    }
    cells
}

fn draw(rule: &CellRule, how: Draw, rng: &mut Rng) -> f32 {
    if how == Draw::AnyBits {
        let x = f32::from_bits(rng.u32(..) & rng.choice(MASKS).unwrap_or(0));
        if rule.admits(x) {
            return x;
        }
    }

    let low = f64::from(rule.low.max(f32::MIN));
    let high = f64::from(rule.high.min(f32::MAX));
    let target = match how {
        Draw::Least => low,
        Draw::Greatest => high,
        Draw::NearestZero => 0.0,
        Draw::AnyBits | Draw::Uniform => low + rng.f64() * (high - low),
    };

    // The target becomes a value that the cell admits.
    if let Some(values) = &rule.values {
        let allowed = values.iter().copied().filter(|&x| rule.admits(x));
        let distance = |x: &f32| (f64::from(*x) - target).abs();
        let chosen = match how {
            Draw::AnyBits | Draw::Uniform => rng.choice(allowed.collect::<Vec<_>>()),
            _ => allowed.min_by(|a, b| distance(a).total_cmp(&distance(b))),
        };
        return chosen.unwrap_or(rule.low);
    }
    let Some(step) = rule.step.map(f64::from) else { return target.max(low).min(high) as f32 };
    let steps = (target / step).round().max((low / step).ceil()).min((high / step).floor());
    // Adding 0 turns -0 into +0.
    (steps * step + 0.0) as f32
}

/// The first place where two lists have other bits. Any NaN matches any other.
pub fn first_difference<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> Option<usize> {
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    a.iter().zip(b).position(|(&a, &b)| !same(a.into(), b.into()))
}
