//! Works on long vectors block by block, on any number of threads and with the same bits.
//!
//! A task that makes several passes over its block finds it in the cache for all but the first. Blocks have one size
//! whatever the threads, and their results are merged in order.

use std::ops::Range;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

/// A dozen vectors' worth of these fit the nearest cache.
const BLOCK: usize = 384;
/// A thread claims this many elements at a time.
const SHARE: usize = 16 * BLOCK;
/// A vector of fewer shares is done before another thread has woken.
const LEAST_SHARES: usize = 4;

/// Threads that the caller lends.
pub trait Threads {
    /// Calls `task` on this thread, and on any others that are free.
    fn run(&self, task: &(dyn Fn() + Sync));
}

/// Who does the arithmetic on whole states. By default, the calling thread alone.
#[derive(Clone, Default)]
pub struct Team(Option<Rc<dyn Threads>>);

/// The same stretch of several vectors.
struct Piece<'a, const N: usize> {
    range: Range<usize>,
    written: [&'a mut [f64]; N],
}

impl<'a, const N: usize> Piece<'a, N> {
    /// Takes off the first elements, at most `len` of them, if any are left.
    fn take(&mut self, len: usize) -> Option<Self> {
        let len = len.min(self.range.len());
        let range = self.range.start..self.range.start + len;
        self.range.start = range.end;
        let written = self.written.each_mut().map(|rest| rest.split_off_mut(..len).expect("vectors have one length"));
        (len > 0).then_some(Piece { range, written })
    }
}

impl Team {
    /// The calling thread and these.
    pub fn of(threads: Rc<dyn Threads>) -> Team {
        Team(Some(threads))
    }

    /// Gives `task` each block of some vectors, with its place among their elements.
    pub(crate) fn each<const N: usize>(
        &self,
        written: [&mut [f64]; N],
        task: impl Fn(Range<usize>, [&mut [f64]; N]) + Sync,
    ) {
        self.fold(written[0].len(), written, task, (), |(), ()| ());
    }

    /// Gives `task` the place of each block of vectors of this length.
    pub(crate) fn visit(&self, len: usize, task: impl Fn(Range<usize>) + Sync) {
        self.fold(len, [], |range, []| task(range), (), |(), ()| ());
    }

    /// Whether `task` holds for any block of vectors of this length.
    pub(crate) fn any(&self, len: usize, task: impl Fn(Range<usize>) -> bool + Sync) -> bool {
        self.fold(len, [], |range, []| task(range), false, |a, b| a | b)
    }

    pub(crate) fn copy(&self, to: &mut [f64], from: &[f64]) {
        self.each([to], |range, [to]| to.copy_from_slice(&from[range]));
    }

    /// As [`Team::each`], and merges the results, starting from `identity`.
    pub(crate) fn fold<const N: usize, R: Copy + Send + Sync>(
        &self,
        len: usize,
        written: [&mut [f64]; N],
        task: impl Fn(Range<usize>, [&mut [f64]; N]) -> R + Sync,
        identity: R,
        merge: impl Fn(R, R) -> R + Sync,
    ) -> R {
        if len <= BLOCK {
            return merge(identity, task(0..len, written));
        }
        let mut whole = Piece { range: 0..len, written };
        let of_share = |mut share: Piece<N>| {
            let blocks = std::iter::from_fn(|| share.take(BLOCK));
            blocks.map(|block| task(block.range, block.written)).fold(identity, &merge)
        };
        let Some(threads) = self.0.as_ref().filter(|_| len >= LEAST_SHARES * SHARE) else {
            return std::iter::from_fn(|| whole.take(SHARE)).map(of_share).fold(identity, &merge);
        };

        let unclaimed = Mutex::new(whole);
        let claim = || unclaimed.lock().unwrap_or_else(PoisonError::into_inner).take(SHARE);
        let results = Mutex::new(vec![identity; len.div_ceil(SHARE)]);
        threads.run(&|| {
            while let Some(share) = claim() {
                let position = share.range.start / SHARE;
                let result = of_share(share);
                results.lock().unwrap_or_else(PoisonError::into_inner)[position] = result;
            }
        });
        results.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().fold(identity, &merge)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Three;

    impl Threads for Three {
        fn run(&self, task: &(dyn Fn() + Sync)) {
            std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(task))));
        }
    }

    #[test]
    fn threads_write_every_element_once_and_change_no_bit_of_a_sum() {
        let len = 5 * SHARE + 7;
        let [alone, shared] = [Team::default(), Team::of(Rc::new(Three))].map(|team| {
            let mut values = vec![0.0; len];
            let task = |range: Range<usize>, [block]: [&mut [f64]; 1]| {
                block.iter_mut().zip(range).for_each(|(value, k)| *value += 1.0 / (k + 1) as f64);
                block.iter().sum::<f64>()
            };
            let sum = team.fold(len, [&mut values], task, 0.0, |a, b| a + b);
            assert!(values.iter().enumerate().all(|(k, &value)| value == 1.0 / (k + 1) as f64));
            sum
        });
        assert_eq!(alone.to_bits(), shared.to_bits());
    }
}
