//! Arithmetic on states, or on blocks of them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A reduction keeps this many partial results, which lets it be vectorised without a change of order.
const PARTS: usize = 8;
/// A sum takes this many terms in one loop.
const MOST_AT_ONCE: usize = 7;
/// A factor that no rounding makes up for.
const CLEARLY: f64 = 1.001;

pub fn are_finite(values: &[f64]) -> bool {
    all(values, values, |value, _| value.abs() < f64::INFINITY)
}

pub fn first_not_finite(values: &[f64]) -> Option<usize> {
    if are_finite(values) { None } else { values.iter().position(|value| !value.is_finite()) }
}

/// `total += factor * terms`.
pub fn add_multiple(total: &mut [f64], factor: f64, terms: &[f64]) {
    widely(
        #[inline(always)]
        move || total.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term),
    );
}

/// `total = Σ factor * terms`, added up in order. Reading all terms in one loop keeps several streams from memory going.
pub fn weighted_sum<'a>(total: &mut [f64], terms: impl IntoIterator<Item = (f64, &'a [f64])>) {
    let mut terms = terms.into_iter();
    let mut first: [(f64, &[f64]); MOST_AT_ONCE] = [(0.0, &[]); MOST_AT_ONCE];
    let count = first.iter_mut().zip(&mut terms).map(|(place, term)| *place = term).count();
    match count {
        0 => total.fill(0.0),
        1 => sum_of::<1>(total, &first),
        2 => sum_of::<2>(total, &first),
        3 => sum_of::<3>(total, &first),
        4 => sum_of::<4>(total, &first),
        5 => sum_of::<5>(total, &first),
        6 => sum_of::<6>(total, &first),
        _ => sum_of::<MOST_AT_ONCE>(total, &first),
    }
    terms.for_each(|(factor, values)| add_multiple(total, factor, values));
}

fn sum_of<const N: usize>(total: &mut [f64], terms: &[(f64, &[f64])]) {
    widely(
        #[inline(always)]
        || {
            // Only copies of its own, which no store can change, let the loop be vectorised.
            let len = total.len();
            let total = &mut total[..len];
            let terms: [(f64, &[f64]); N] = std::array::from_fn(|k| (terms[k].0, &terms[k].1[..len]));
            for k in 0..len {
                total[k] = terms.iter().fold(0.0, |sum, (factor, values)| sum + factor * values[k]);
            }
        },
    );
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce(a, b, |a, b| a * b, |a, b| a + b)
}

/// The largest size of any value, or infinity if one is not finite.
pub fn largest(values: &[f64]) -> f64 {
    if are_finite(values) { reduce(values, values, |value, _| value.abs(), greater) } else { f64::INFINITY }
}

/// The same for each value over its scale, among blocks that any thread may bring. Their order does not matter.
#[derive(Default)]
pub struct LargestRatio(AtomicU64);

impl LargestRatio {
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    pub fn include(&self, values: &[f64], scales: &[f64]) {
        // Most blocks are clearly below the largest so far, which shows without a division.
        let so_far = self.get();
        let is_below = |value: f64, scale: f64| value.abs() * (CLEARLY / so_far) < scale;
        if so_far > 0.0 && all(values, scales, is_below) {
            return;
        }
        let ratio = |value: f64, scale: f64| value.abs() / scale;
        let largest = if are_finite(values) { reduce(values, scales, ratio, greater) } else { f64::INFINITY };
        // Numbers that are not negative have the order of their bits.
        self.0.fetch_max(largest.to_bits(), Relaxed);
    }
}

/// Whether a test holds for each pair of elements.
#[inline(always)]
pub fn all(a: &[f64], b: &[f64], test: impl Fn(f64, f64) -> bool) -> bool {
    widely(
        #[inline(always)]
        || a.iter().zip(b).fold(true, |holds, (&a, &b)| holds & test(a, b)),
    )
}

/// `f64::max` without its care for NaN, which is slow.
pub fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// Merges a term for each pair of elements, starting from 0.
#[inline(always)]
fn reduce(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64, merge: impl Fn(f64, f64) -> f64) -> f64 {
    let (whole_a, rest_a) = a.as_chunks::<PARTS>();
    let (whole_b, rest_b) = b.as_chunks::<PARTS>();
    let parts = widely(
        #[inline(always)]
        || {
            let mut parts = [0.0; PARTS];
            for (a, b) in whole_a.iter().zip(whole_b) {
                for k in 0..PARTS {
                    parts[k] = merge(parts[k], term(a[k], b[k]));
                }
            }
            parts
        },
    );
    parts.into_iter().chain(rest_a.iter().zip(rest_b).map(|(&a, &b)| term(a, b))).fold(0.0, &merge)
}

/// Runs a loop with the CPU's wider vectors, if it has any. Rust fuses no operations, so the bits are the same.
#[inline(always)]
pub fn widely<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the CPU has just been found to have AVX2.
        return unsafe { with_avx(work) };
    }
    work()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_ratio_is_found_in_any_order_and_what_is_not_finite_is_never_passed_over() {
        let largest = |blocks: &[f64]| {
            let ratio = LargestRatio::default();
            blocks.iter().for_each(|&value| ratio.include(&[0.0, value], &[1.0, 3.0]));
            ratio.get()
        };
        let near = 6.0_f64.next_up();
        assert_eq!([largest(&[6.0, -near, 1.0]), largest(&[near, 1.0, 6.0])], [near / 3.0; 2]);
        assert_eq!([f64::NAN, f64::NEG_INFINITY].map(|flaw| largest(&[6.0, flaw, 1.0])), [f64::INFINITY; 2]);
    }
}
