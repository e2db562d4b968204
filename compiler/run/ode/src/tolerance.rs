//! How much error each element of the state may have in one step.

use crate::team::Team;
use crate::vectors::{LargestRatio, greater, widely};
use std::ops::Range;

/// The absolute tolerance of an element that has never left 0. Without one, it could never take its first step.
pub(crate) const FINEST: f64 = 1e-40;
/// A cell is not followed below this part of its variable's largest cell, which is what sums over cells round away.
const FINEST_IN_A_VARIABLE: f64 = 1e-15;
/// An element is in a trough once it has fallen below this part of its peak.
const TROUGH: f64 = 1e-3;
/// It is then followed further down than others are, by this factor.
const TROUGH_DEPTH: f64 = 1e-20;
/// That is for variables of at most this many cells,
const FEW_CELLS: usize = 16;
/// if they have at most this many in all.
const MOST_FOLLOWED: usize = 64;
/// The longest axis whose slices have scales of their own.
const SHORT_AXIS: usize = 512;

/// A step may err in each element by the absolute tolerance plus `relative` times the element.
#[derive(Clone, Debug)]
pub struct Tolerances {
    /// Above 0.
    pub relative: f64,
    /// What is allowed near 0.
    pub absolute: Absolute,
}

/// The absolute tolerance.
#[derive(Clone, Debug)]
pub enum Absolute {
    /// This number, which is above 0, for every element.
    Fixed(f64),
    /// A part of the largest size that each element has had so far, or of 1 if that is less.
    Scaled {
        /// The part.
        depth: f64,
        /// The variables that the elements belong to.
        fields: Vec<Field>,
    },
}

/// One variable of the state.
///
/// Along a short axis, such as one of species or of levels, each slice has a scale of its own. A cell takes the finest
/// of its slices. It does not go by its own past alone, or a front would have to be resolved anew in every cell.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its first element.
    pub start: usize,
    /// Its extents, first index fastest.
    pub shape: Vec<usize>,
    /// The most that its absolute tolerance may be.
    pub most: f64,
    /// Whether a few cells that fall far are followed further down, in case they grow back.
    pub has_troughs: bool,
}

impl Field {
    fn cells(&self) -> Range<usize> {
        self.start..self.start + self.shape.iter().product::<usize>()
    }

    /// Writes the absolute tolerance of each cell, given the largest size that each has had.
    fn scale(&self, depth: f64, peaks: &[f64], absolute: &mut [f64]) {
        let largest = peaks.iter().copied().fold(0.0, greater).min(1.0);
        absolute.fill(largest);
        let mut stride = 1;
        for &extent in &self.shape {
            if (2..=SHORT_AXIS).contains(&extent) {
                limit_by_slices(absolute, peaks, stride, extent);
            }
            stride = (stride * extent).max(1);
        }
        let least = depth.min(FINEST_IN_A_VARIABLE) * largest;
        absolute.iter_mut().for_each(|scale| *scale = (depth * *scale).max(least).min(self.most).max(FINEST));
    }
}

/// An element that is followed into its troughs.
///
/// A population may grow back from almost nothing, and magnify every error made there. In a mechanism or on a grid,
/// something is always dying out, and to follow all would cost too much.
struct Followed {
    element: usize,
    /// The largest size that it has really had, whatever was foreseen.
    peak: f64,
}

/// The tolerances as they stand at one point of a run.
pub(crate) struct Allowance {
    tolerances: Tolerances,
    team: Team,
    /// For each element, its largest size so far, to within a factor of 2.
    peaks: Vec<f64>,
    absolute: Vec<f64>,
    followed: Vec<Followed>,
    /// For each element, the error in a unit of time that rounding makes unavoidable.
    pub noise: Vec<f64>,
    /// For each element, the error that the present step may have.
    pub allowed: Vec<f64>,
}

impl Allowance {
    pub fn new(tolerances: Tolerances, u: &[f64], team: Team) -> Self {
        let absolute = if let Absolute::Fixed(absolute) = tolerances.absolute { absolute } else { FINEST };
        let mut allowance = Allowance {
            followed: few_elements(&tolerances.absolute)
                .into_iter()
                .map(|element| Followed { element, peak: 0.0 })
                .collect(),
            tolerances,
            team,
            peaks: vec![0.0; u.len()],
            absolute: vec![absolute; u.len()],
            noise: vec![0.0; u.len()],
            allowed: vec![absolute; u.len()],
        };
        allowance.reach(u);
        allowance
    }

    pub fn relative(&self) -> f64 {
        self.tolerances.relative
    }

    /// Takes note of a state that the solution has reached, and returns whether that has raised any scale.
    pub fn reach(&mut self, u: &[f64]) -> bool {
        let has_risen = self.foresee(u);
        if let Absolute::Scaled { depth, .. } = self.tolerances.absolute {
            for Followed { element, peak } in &mut self.followed {
                let size = u[*element].abs();
                *peak = size.max(*peak);
                if size < TROUGH * *peak {
                    self.absolute[*element] = self.absolute[*element].min(depth * TROUGH_DEPTH * *peak).max(FINEST);
                }
            }
        }
        has_risen
    }

    /// Takes note of sizes that the solution will reach, and returns whether that has raised any scale.
    pub fn foresee(&mut self, u: &[f64]) -> bool {
        let Absolute::Scaled { depth, fields } = &self.tolerances.absolute else { return false };
        let mut has_risen = false;
        for field in fields {
            let cells = field.cells();
            let peaks = &mut self.peaks[cells.clone()];
            let pairs = peaks.iter().zip(&u[cells.clone()]);
            if pairs.fold(false, |has_grown, (peak, value)| has_grown | (value.abs() > 2.0 * peak)) {
                peaks.iter_mut().zip(&u[cells.clone()]).for_each(|(peak, value)| *peak = greater(*peak, value.abs()));
                field.scale(*depth, peaks, &mut self.absolute[cells]);
                has_risen = true;
            }
        }
        has_risen
    }

    /// Sets what is allowed in a step of this length between two states.
    pub fn between(&mut self, from: &[f64], to: &[f64], length: f64) {
        self.between_and(from, to, length, |_, _| ());
    }

    /// The same, and gives the [norm](Allowance::norm) of that step's errors.
    pub fn judge(&mut self, from: &[f64], to: &[f64], length: f64, errors: &[f64]) -> f64 {
        let norm = LargestRatio::default();
        self.between_and(from, to, length, |range, allowed| norm.include(&errors[range], allowed));
        norm.get()
    }

    /// Gives `then` each block of what is allowed, while it is at hand.
    fn between_and(&mut self, from: &[f64], to: &[f64], length: f64, then: impl Fn(Range<usize>, &[f64]) + Sync) {
        let Allowance { tolerances, absolute, noise, allowed, team, .. } = self;
        let [absolute, noise] = [&*absolute, &*noise];
        let relative = tolerances.relative;
        let is_fixed = matches!(tolerances.absolute, Absolute::Fixed(_));
        team.each([allowed], |range, [allowed]| {
            let [from, to, noise] = [from, to, noise].map(|values| &values[range.clone()]);
            // Where all blocks are alike, the first stays in the cache.
            let absolute = if is_fixed { &absolute[..range.len()] } else { &absolute[range.clone()] };
            widely(
                #[inline(always)]
                || {
                    // Copies of its own let the loop be vectorised.
                    let [length, relative] = [length, relative];
                    let sizes = from.iter().zip(to).map(|(from, to)| greater(from.abs(), to.abs()));
                    let floors = absolute.iter().zip(noise).map(|(absolute, noise)| absolute + length * noise);
                    for ((allowed, size), floor) in allowed.iter_mut().zip(sizes).zip(floors) {
                        *allowed = floor + relative * size;
                    }
                },
            );
            then(range, allowed);
        });
    }

    /// The largest error as a multiple of what its element is allowed. Elements without error cannot dilute it.
    pub fn norm(&self, errors: &[f64]) -> f64 {
        let allowed = &self.allowed;
        let norm = LargestRatio::default();
        self.team.visit(errors.len(), |range| norm.include(&errors[range.clone()], &allowed[range]));
        norm.get()
    }

    /// The element that decides [`Allowance::norm`].
    pub fn worst(&self, errors: &[f64]) -> usize {
        let size = |element: usize| errors[element].abs() / self.allowed[element];
        (0..errors.len()).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(0)
    }

    /// The shortest time in which an element changes by its own size, among those that have a size yet.
    pub fn time_scale(&self, u: &[f64], du: &[f64]) -> f64 {
        let sized = (0..u.len()).filter(|&element| self.absolute[element] > FINEST);
        let size = |element: usize| u[element].abs() + self.absolute[element] / self.tolerances.relative;
        sized.map(|element| size(element) / du[element].abs()).fold(f64::INFINITY, f64::min)
    }
}

/// Lowers the scale of each cell to the largest peak in its slice across one axis.
fn limit_by_slices(scales: &mut [f64], peaks: &[f64], stride: usize, extent: usize) {
    let mut slices = vec![0.0; extent];
    for (run, slice) in peaks.chunks(stride).zip((0..extent).cycle()) {
        slices[slice] = run.iter().copied().fold(slices[slice], greater);
    }
    for (run, slice) in scales.chunks_mut(stride).zip(slices.iter().cycle()) {
        run.iter_mut().for_each(|scale| *scale = scale.min(*slice));
    }
}

fn few_elements(absolute: &Absolute) -> Vec<usize> {
    let Absolute::Scaled { fields, .. } = absolute else { return Vec::new() };
    let cells = fields.iter().filter(|field| field.has_troughs).map(Field::cells);
    let elements: Vec<usize> = cells.filter(|cells| cells.len() <= FEW_CELLS).flatten().collect();
    if elements.len() <= MOST_FOLLOWED { elements } else { Vec::new() }
}
