//! Finds the missing value that is behind numbers which are not finite.
//!
//! A field may have many that do no harm, such as those over land in a model of the sea. So they are mended, more and
//! more of them, until the numbers are finite: the one that makes the difference is to blame.

use super::Feeds;
use esmc_runtime::{Error, Instance};

/// A cell without a value.
#[derive(Clone, Copy)]
struct Gap {
    feed: usize,
    binding: usize,
    cell: usize,
}

impl Feeds {
    /// Names the missing value that spoils the rates at a time and a state, or else the state as an initial one. Where
    /// none can be shown to, it names one that may.
    pub fn blame(&self, instance: &mut Instance, t: f64, u: &[f64]) -> Option<String> {
        let gaps = self.gaps();
        let describe = |gap: &Gap| self.feeds[gap.feed].stream.describe_gap(gap.binding, gap.cell);
        let mut results = vec![0.0; u.len()];
        let mut is_sound = |instance: &mut Instance| match u.iter().position(|value| !value.is_finite()) {
            Some(element) => instance.partial_initial_state(&mut results).is_ok() && results[element].is_finite(),
            None => instance.rhs(t, u, &mut results).is_ok() && results.iter().all(|rate| rate.is_finite()),
        };
        let mut helps = |count: usize| self.mend(instance, &gaps[..count]).is_ok() && is_sound(instance);

        let mut culprit = None;
        if !gaps.is_empty() && !helps(0) && helps(gaps.len()) {
            let counts: Vec<usize> = (1..=gaps.len()).collect();
            culprit = gaps.get(counts.partition_point(|&count| !helps(count)));
        }
        self.give_all(instance).ok()?;
        let suspect = || gaps.first().map(describe).or_else(|| self.other_gaps.first().cloned());
        culprit.map(describe).or_else(|| Some(format!("perhaps because {}", suspect()?)))
    }

    fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (feed, own) in self.feeds.iter().enumerate() {
            for (binding, (_, cells)) in own.inputs().enumerate() {
                let missing = cells.iter().enumerate().filter(|(_, value)| !value.is_finite());
                gaps.extend(missing.map(|(cell, _)| Gap { feed, binding, cell }));
            }
        }
        gaps
    }

    /// Gives an instance its inputs, with another value of the same field in some gaps.
    fn mend(&self, instance: &mut Instance, gaps: &[Gap]) -> Result<(), Error> {
        self.give_all(instance)?;
        for own in gaps.chunk_by(|a, b| a.feed == b.feed && a.binding == b.binding) {
            let Gap { feed, binding, .. } = own[0];
            let mut cells = self.feeds[feed].stream.cells(binding).to_vec();
            let likely = cells.iter().copied().find(|value| value.is_finite()).unwrap_or(1.0);
            own.iter().for_each(|gap| cells[gap.cell] = likely);
            instance.set_input_at(self.feeds[feed].inputs[binding], &cells)?;
        }
        Ok(())
    }
}
