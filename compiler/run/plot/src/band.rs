//! An ensemble in a plot: the median of its members, and around each time series the band that holds most of them.
//!
//! Only the members that reached the end count, so that no curve jumps where one drops out.

use crate::canvas::{Canvas, Drawn};
use crate::view::View;
use esmc_data::Layout;
use plotters::prelude::*;

/// The percentiles at the band's two edges.
const EDGES: [u32; 2] = [5, 95];
const OPACITY: f64 = 0.22;

pub struct Band {
    /// For each member, whether it counts.
    counts: Vec<bool>,
    /// For each variable that is a scalar, its lower edge at each time and its upper.
    edges: Vec<[Vec<f64>; 2]>,
}

impl Band {
    /// None for the layout of a single run.
    pub fn of(layout: &Layout) -> Option<Band> {
        let counts = layout.members.as_ref()?.failures.iter().map(Option::is_none).collect();
        Some(Band { counts, edges: vec![Default::default(); layout.variables.len()] })
    }

    /// What follows the plot's title.
    pub fn caption(&self) -> String {
        let members = self.counts.iter().filter(|&&counts| counts).count();
        format!(": median and {} to {}% of {members} members", EDGES[0], EDGES[1])
    }

    /// Takes a variable's cells in all members, and gives the median of each cell that is drawn.
    pub fn record(&mut self, variable: usize, all: &[f64], view: &View) -> Vec<f64> {
        let drawn: Vec<f64> = all.chunks(all.len() / self.counts.len()).flat_map(|one| view.cells(one)).collect();
        self.record_drawn(variable, &drawn)
    }

    fn record_drawn(&mut self, variable: usize, drawn: &[f64]) -> Vec<f64> {
        let cells = drawn.len() / self.counts.len();
        let mut medians = Vec::new();
        for cell in 0..cells {
            let members = drawn[cell..].iter().step_by(cells).zip(&self.counts);
            let counted = members.filter(|&(value, &counts)| counts && !value.is_nan());
            let mut sample: Vec<f64> = counted.map(|(&value, _)| value).collect();
            medians.push(percentile(&mut sample, 50));
            for (edge, rank) in self.edges[variable].iter_mut().zip(EDGES).filter(|_| cells == 1) {
                edge.push(percentile(&mut sample, rank));
            }
        }
        medians
    }

    /// The lower and the upper edge of a scalar, at each time.
    pub fn edges(&self, variable: usize) -> [&[f64]; 2] {
        self.edges[variable].each_ref().map(Vec::as_slice)
    }

    /// Shades a scalar's band. `pixel` places a record's value, unless it cannot be shown.
    pub fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        canvas: &Canvas<B>,
        variable: usize,
        colour: RGBColor,
        pixel: impl Fn(usize, f64) -> Option<(i32, i32)>,
    ) -> Drawn {
        let [lower, upper] = self.edges(variable);
        let ends = |record| Some([pixel(record, lower[record])?, pixel(record, upper[record])?]);
        let records: Vec<_> = (0..lower.len()).map(ends).collect();
        for run in records.split(Option::is_none).filter(|run| !run.is_empty()) {
            let mut run: Vec<[(i32, i32); 2]> = run.iter().flatten().copied().collect();
            // A lone record is a bar, since a band needs a width to be seen.
            if let [only] = run[..] {
                let half_width = 3 * canvas.zoom as i32;
                run = [-half_width, half_width].map(|shift| only.map(|(x, y)| (x + shift, y))).to_vec();
            }
            let there_and_back = run.iter().map(|ends| ends[0]).chain(run.iter().rev().map(|ends| ends[1]));
            let mut outline: Vec<_> = there_and_back.collect();
            outline.dedup();
            canvas.area.draw(&Polygon::new(outline, colour.mix(OPACITY).filled()))?;
        }
        Ok(())
    }
}

/// Interpolated between the two nearest values, as NumPy's is. It is NaN for an empty sample.
fn percentile(sample: &mut [f64], rank: u32) -> f64 {
    let Some(last) = sample.len().checked_sub(1) else { return f64::NAN };
    let position = last as f64 * f64::from(rank) / 100.0;
    let (_, &mut below, greater) = sample.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = greater.iter().copied().reduce(f64::min).unwrap_or(below);
    if position.fract() == 0.0 { below } else { below + position.fract() * (above - below) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_and_the_edges_are_those_of_the_members_that_reached_the_end() {
        let mut band = Band { counts: vec![true, true, false, true], edges: vec![Default::default(); 2] };
        assert_eq!(band.record_drawn(0, &[20.0, 0.0, 1e9, 10.0]), [10.0]);
        assert_eq!(band.record_drawn(1, &[1.0, 6.0, 3.0, 4.0, 0.0, 0.0, 2.0, 5.0]), [2.0, 5.0]);
        let [lower, upper] = band.edges(0);
        assert!((lower[0] - 1.0).abs() < 1e-12 && (upper[0] - 19.0).abs() < 1e-12, "{lower:?} {upper:?}");
    }
}
