//! Finds the first place that cannot be proved clear, by halving.

use crate::Error;

/// A search along an interval.
#[derive(Clone, Copy, Debug)]
pub struct Halving {
    /// The interval.
    pub span: [f64; 2],
    /// The width of the first window.
    pub first: f64,
    /// A window this narrow is not halved. Nor is one between neighbouring floats.
    pub finest: f64,
    /// The most windows to try.
    pub budget: u32,
}

/// What a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    /// All of the interval is clear.
    Clear,
    /// It is clear up to this finest window, which is not. That window was the last to be tried.
    At([f64; 2]),
    /// It is clear up to here, where the budget ran out.
    Unsure(f64),
}

/// What a test says of a window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// It is proved to hold nothing.
    Clear,
    /// It may hold something.
    Doubtful,
    /// It may hold something, and is narrow enough as it is.
    Found,
}

impl From<bool> for Test {
    fn from(is_clear: bool) -> Self {
        if is_clear { Test::Clear } else { Test::Doubtful }
    }
}

impl Halving {
    /// Searches, given a test that may fail for a clear window, but never passes one that is not.
    pub fn search<T: Into<Test>>(self, mut test: impl FnMut([f64; 2]) -> Result<T, Error>) -> Result<Finding, Error> {
        let [mut left, end] = self.span;
        let mut width = self.first;
        let mut last_was_clear = true;
        for _ in 0..self.budget {
            if left >= end {
                return Ok(Finding::Clear);
            }
            let right = (left + width).max(left.next_up()).min(end);
            let outcome = test([left, right])?.into();
            let is_clear = outcome == Test::Clear;
            if is_clear {
                // The second half of a window that failed is likely to fail too, so it is tried as it is.
                width = (right - left) * if last_was_clear { 2.0 } else { 1.0 };
                left = right;
            } else if outcome == Test::Found || right <= left.next_up() || right - left <= self.finest {
                return Ok(Finding::At([left, right]));
            } else {
                width = (right - left) / 2.0;
            }
            last_was_clear = is_clear;
        }
        Ok(if left >= end { Finding::Clear } else { Finding::Unsure(left) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_of_several_places_is_found_to_the_last_bit() {
        let halving = Halving { span: [0.0, 1e9], first: 1.0, finest: 0.0, budget: 300 };
        let holds = |[left, right]: [f64; 2], place: f64| left < place && place <= right;
        let found = halving.search(|window| Ok(!holds(window, 12345.678) && !holds(window, 12345.679)));
        assert_eq!(found.unwrap(), Finding::At([12345.678_f64.next_down(), 12345.678]));
        assert_eq!(halving.search(|_| Ok(true)).unwrap(), Finding::Clear);
        assert!(matches!(halving.search(|[left, right]| Ok(right - left <= 1.0)), Ok(Finding::Unsure(100.0..))));
    }
}
