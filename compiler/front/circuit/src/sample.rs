//! Draws records from a circuit's domain, and compares results.

use esmc_plan::circuit::{CellRule, Domain};
use fastrand::Rng;

/// `count` records. The first three hold each cell's least value, its greatest, and zero or the value nearest to it.
/// In the others each cell is one of those three times in eight, and otherwise random.
pub fn sample(domain: &Domain, count: usize, rng: &mut Rng) -> Vec<f32> {
    let (mut cells, mut closed_by) = (Vec::new(), Vec::new());
    for number in 0..count {
        let start = cells.len();
        closed_by.clear();
        for rule in &domain.cells {
            let closed = rule.closed_by(&cells[start..], &closed_by);
            closed_by.push(closed);
            let kind = if number < 3 { number } else { rng.usize(..8) };
            cells.push(if closed.is_some() { 0.0 } else { draw(rule, kind, rng) });
        }
    }
    cells
}

fn draw(rule: &CellRule, kind: usize, rng: &mut Rng) -> f32 {
    let [low, high] = [rule.low.max(f32::MIN), rule.high.min(f32::MAX)].map(f64::from);
    let target = match kind {
        0 => low,
        1 => high,
        2 => 0.0,
        // Any encoding, so that -0, subnormals and every scale appear.
        3 if let x = f32::from_bits(rng.u32(..) & rng.choice([!0, 0x807f_ffff, 1 << 31]).unwrap_or(0))
            && rule.admits(x) =>
        {
            return x;
        }
        _ => low + rng.f64() * (high - low),
    };
    if let Some(values) = &rule.values {
        let allowed = values.iter().copied().filter(|&x| rule.admits(x));
        let distance = |x: &f32| (f64::from(*x) - target).abs();
        let chosen = if kind < 3 {
            allowed.min_by(|a, b| distance(a).total_cmp(&distance(b)))
        } else {
            rng.choice(allowed.collect::<Vec<_>>())
        };
        return chosen.unwrap_or(rule.low);
    }
    let Some(step) = rule.step.map(f64::from) else { return target.max(low).min(high) as f32 };
    ((target / step).round().max((low / step).ceil()).min((high / step).floor()) * step + 0.0) as f32
}

/// The first place where two lists have other bits. Any NaN matches any other.
pub fn first_difference<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> Option<usize> {
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    a.iter().zip(b).position(|(&a, &b)| !same(a.into(), b.into()))
}
