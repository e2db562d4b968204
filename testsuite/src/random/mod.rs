//! Seeded random tapes.
//!
//! A tape lives on a grid of rank 0 to 4 with odd, short and unit extents. It has states, inputs and data on the grid,
//! on its faces and on some of its axes; a series of statements that mostly read their neighbours in the series; and
//! the calls `initial`, `rhs` and perhaps `strided`. Each seed turns on only some features, so that one feature does
//! not always hide another.

mod calls;
mod expression;
mod statement;
mod subscript;

use esmc_tape::{Cadence, Expr, Extent, Tape, Value};
use fastrand::Rng;

/// What a random tape may hold beyond binary64 arithmetic and stencils.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Axes whose length is given at run time.
    Sizes,
    /// Arrays on the faces of the grid.
    Staggering,
    /// Arrays on some of the axes, or on the axes in another order.
    Slices,
    /// Selects on indices.
    Regions,
    /// Selects on data, `min`, `max`, `abs`, `floor` and the like.
    Kinks,
    /// Exponentials, logarithms, powers and trigonometry.
    Elementary,
    /// NaN, -0 and infinities as literals.
    Specials,
    /// Binary32 statements.
    Single,
    /// Integer statements.
    Integers,
    /// Subscripts from tables and from data.
    Gathers,
    /// Dense, ragged and filtered folds.
    Folds,
    /// Scans and recurrences.
    Sweeps,
    /// Scatters.
    Scatters,
    /// Packs of scalars.
    Packs,
    /// Guards, and inputs without defaults.
    Faults,
    /// Outputs in several boxes, and the call `strided` with interleaved, transposed and reversed views.
    Views,
}

impl Feature {
    /// Every feature.
    pub const ALL: &[Feature] = {
        use Feature::*;
        &[
            Sizes, Staggering, Slices, Regions, Kinks, Elementary, Specials, Single, Integers, Gathers, Folds, Sweeps,
            Scatters, Packs, Faults, Views,
        ]
    };
}

/// A valid tape, before its fault pass, with some of the allowed features. The same arguments give the same tape.
pub fn random_tape(seed: u64, allowed: &[Feature]) -> Tape {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let share = [0.1, 0.25, 0.5, 0.8][rng.usize(..4)];
    let features = Feature::ALL.iter().copied().filter(|f| rng.f64() < share && allowed.contains(f)).collect();
    let mut generator = Generator { tape: Tape::new("random"), rng, features, ..Generator::default() };
    generator.make_grid();
    generator.make_calls();
    generator.tape
}

/// An axis of the grid, or of its faces.
#[derive(Clone, Copy, PartialEq)]
struct Axis {
    /// Which direction of the grid; none for an axis of its own.
    direction: Option<usize>,
    extent: Extent,
}

/// A value that may be read.
#[derive(Clone)]
struct Array {
    value: Value,
    axes: Vec<Axis>,
}

/// An index in scope, and the axis that it runs along.
#[derive(Clone, Copy)]
struct Index {
    expr: Expr,
    axis: Axis,
}

fn shape(axes: &[Axis]) -> Vec<Extent> {
    axes.iter().map(|axis| axis.extent).collect()
}

#[derive(Default)]
struct Generator {
    tape: Tape,
    rng: Rng,
    features: Vec<Feature>,
    grid: Vec<Axis>,
    /// What may be read.
    arrays: Vec<Array>,
    /// The latest cadence that the present statement may read, if it is held to one.
    cadence: Option<Cadence>,
    /// The index at each level.
    scope: Vec<Index>,
    /// Floats of the present scope, to be used again.
    shared: Vec<Expr>,
}

impl Generator {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    fn uses(&mut self, feature: Feature, probability: f64) -> bool {
        self.chance(probability) && self.features.contains(&feature)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn make_grid(&mut self) {
        let rank = self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4]);
        let mut longest = [&[][..], &[90], &[37, 15], &[19, 7, 6], &[11, 4, 4, 3]][rank].to_vec();
        if self.chance(0.3) {
            self.rng.shuffle(&mut longest);
        }
        for (direction, longest) in longest.into_iter().enumerate() {
            let len = if self.chance(0.15) { self.rng.i64(1..=3) } else { self.rng.i64(longest / 3 + 1..=longest) };
            let size = self.uses(Feature::Sizes, 0.6).then(|| (self.tape.size(&format!("n{direction}"), len), 0));
            self.grid.push(Axis { direction: Some(direction), extent: Extent { max: len, size } });
        }
    }

    /// The axes of a new array.
    fn axes(&mut self) -> Vec<Axis> {
        let mut axes = self.grid.clone();
        for axis in &mut axes {
            if self.uses(Feature::Staggering, 0.3) {
                let more = self.pick(&[1, 1, 1, 2, 4]);
                axis.extent =
                    Extent { max: axis.extent.max + more, size: axis.extent.size.map(|(size, _)| (size, more)) };
            }
        }
        if self.uses(Feature::Slices, 0.3) {
            axes.retain(|_| self.rng.bool());
        }
        if self.uses(Feature::Slices, 0.08) {
            self.rng.shuffle(&mut axes);
        }
        if axes.len() < 3 && self.uses(Feature::Slices, 0.08) {
            let own = self.own_axis(0..=4);
            axes.insert(self.rng.usize(..=axes.len()), own);
        }
        axes
    }

    fn own_axis(&mut self, lengths: std::ops::RangeInclusive<i64>) -> Axis {
        Axis { direction: None, extent: Extent::fixed(self.rng.i64(lengths)) }
    }
}
