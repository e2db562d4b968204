//! Instants: the floats that count as one time.

/// Times that are nearer to each other than this are one instant. It matters only beside 0, where floats are denser.
pub(super) const INSTANT: f64 = 1e-40;

/// The first time that is past the instant `t`.
pub fn just_after(t: f64) -> f64 {
    t.next_up().max(t + INSTANT)
}

/// The last time that is before the instant `t`.
pub(crate) fn just_before(t: f64) -> f64 {
    -just_after(-t)
}

/// Of the two times around a switch, the one that a document would name: 5, for both `t < 5` and `t > 5`.
pub fn stop_in([before, after]: [f64; 2]) -> f64 {
    if before.to_bits().trailing_zeros() > after.to_bits().trailing_zeros() { before } else { after }
}
