//! Remembers the attempts of one vector of cells, and goes back over those that were accepted.

use super::buffers::Buffers;
use crate::{Error, Instance};
use esmc_plan::Port;
use esmc_plan::lanes::{Control, Invocation, Lanes, Retreat};

/// The state, the segment and the control before each attempt. A row of the last says which lanes accepted it.
#[derive(Default)]
pub struct Trail {
    numbers: Vec<f64>,
    /// How many of them each attempt has.
    each: usize,
}

fn kept(lanes: &Lanes) -> [Port; 3] {
    [lanes.buffers.state, lanes.buffers.segment, lanes.buffers.control]
}

impl Trail {
    pub fn clear(&mut self) {
        self.numbers.clear();
    }

    /// Notes the attempt that is about to be made.
    pub fn push(&mut self, lanes: &Lanes, buffers: &Buffers) -> Result<(), Error> {
        self.each = kept(lanes).iter().map(|&port| buffers[port].len()).sum();
        let no_memory = |_| Error::Exhausted("there is no memory for the steps of the cells".into());
        self.numbers.try_reserve(self.each).map_err(no_memory)?;
        kept(lanes).iter().for_each(|&port| self.numbers.extend(&buffers[port]));
        Ok(())
    }

    /// Notes which lanes have accepted it.
    pub fn judge(&mut self, width: usize, is_accepted: impl Fn(usize) -> bool) {
        let last = self.numbers.len() - self.each;
        for (lane, rejected) in rejections(&mut self.numbers[last..], width).iter_mut().enumerate() {
            *rejected = f64::from(!is_accepted(lane));
        }
    }

    /// Takes back all attempts of a lane, whose cell starts again.
    pub fn void(&mut self, width: usize, lane: usize) {
        self.numbers.chunks_mut(self.each.max(1)).for_each(|attempt| rejections(attempt, width)[lane] = 1.0);
    }

    /// Takes the buffer of weights from after the last attempt to before the first, and fills that of the slopes.
    pub fn retreat(
        &self,
        lanes: &Lanes,
        step: &Invocation,
        buffers: &mut Buffers,
        instance: &mut Instance,
    ) -> Result<(), Error> {
        let Retreat { weights, next_weights, sums, next_sums, finish, .. } =
            lanes.retreat.as_ref().expect("it is asked for");
        buffers[*sums].fill(0.0);
        for mut attempt in self.numbers.rchunks(self.each.max(1)) {
            for port in kept(lanes) {
                let rows = attempt.split_off(..buffers[port].len()).expect("an attempt has all three");
                buffers[port].copy_from_slice(rows);
            }
            buffers.invoke(instance, step)?;
            buffers.swap(*weights, *next_weights);
            buffers.swap(*sums, *next_sums);
        }
        finish.iter().try_for_each(|finish| buffers.invoke(instance, finish))
    }
}

/// The row of an attempt that is 0 in the lanes that accepted it.
fn rejections(attempt: &mut [f64], width: usize) -> &mut [f64] {
    let control = attempt.len() - Control::ROWS * width;
    &mut attempt[control + Control::Rejections as usize * width..][..width]
}
