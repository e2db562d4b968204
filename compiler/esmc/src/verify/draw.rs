//! Draws the points at which a model's backends are compared.

use esmc_plan::{Input, Origin, Variable};
use esmc_runtime::Instance;
use fastrand::Rng;

/// The plan of the points repeats after so many.
pub const CYCLE: u32 = 12;
/// A parameter may be a count or a subscript, so this many points of each cycle keep the defaults.
const WITH_DEFAULTS: u32 = 8;
/// The first points hold one of these in every cell. The rest mix them with [`Pick::Near`].
const UNIFORM: [Pick; 4] = [Pick::Usual, Pick::Low, Pick::High, Pick::Zero];

/// Which value a cell gets.
#[derive(Clone, Copy)]
enum Pick {
    Usual,
    Low,
    High,
    Zero,
    Near,
}

/// The arguments and inputs of one evaluation.
pub struct Drawn {
    pub t: f64,
    pub u: Vec<f64>,
    /// All cells of each input that does not keep its default.
    pub inputs: Vec<(Input, Vec<f64>)>,
}

/// Draws the point with a number. `initial` is the initial state, with NaN where there is none.
pub fn point(instance: &Instance, initial: &[f64], number: u32, rng: &mut Rng) -> Drawn {
    let interface = instance.interface();
    let mut cell = |variable: &Variable, usual: f64| Pick::for_point(number, rng).value(variable, usual, rng);

    let mut u = initial.to_vec();
    for (position, state) in interface.states.iter().enumerate() {
        for value in &mut u[instance.state_range(position)] {
            *value = cell(&state.variable, *value);
        }
    }

    let mut inputs = Vec::new();
    for (position, input) in interface.inputs.iter().enumerate() {
        let carries_the_start = matches!(input.variable.origin, Origin::StartTime | Origin::StartValue(_));
        let default = input.default.as_deref().unwrap_or_default();
        if !carries_the_start && (default.is_empty() || number % CYCLE >= WITH_DEFAULTS) {
            let usual = default.iter().copied().cycle().chain(std::iter::repeat(f64::NAN));
            let cells = usual.take(instance.count(&input.variable)).map(|usual| cell(&input.variable, usual));
            inputs.push((Input::new(position), cells.collect()));
        }
    }

    let is_uniform = (number as usize) < UNIFORM.len();
    let t = if is_uniform { 0.0 } else { 10_f64.powi(rng.i32(0..6)) * rng.f64() };
    Drawn { t, u, inputs }
}

impl Pick {
    fn for_point(number: u32, rng: &mut Rng) -> Pick {
        match UNIFORM.get(number as usize) {
            Some(&pick) => pick,
            // Half of the mixed points stay near the usual values, where results are likeliest to be finite.
            None if number.is_multiple_of(2) => Pick::Near,
            None => UNIFORM.get(rng.usize(..3 * UNIFORM.len())).copied().unwrap_or(Pick::Near),
        }
    }

    /// A value for a cell that usually holds `usual`, if that is finite. An end that is not declared lies a few times
    /// as far from zero.
    fn value(self, variable: &Variable, usual: f64, rng: &mut Rng) -> f64 {
        let usual = if usual.is_finite() { usual } else { 0.5 + rng.f64() };
        let scale = if usual == 0.0 { 1.0 } else { usual.abs().min(1e300) };
        let value = match self {
            Pick::Usual => usual,
            Pick::Low => variable.lower.filter(|low| low.is_finite()).unwrap_or(-2.0 * scale),
            Pick::High => variable.upper.filter(|high| high.is_finite()).unwrap_or(4.0 * scale),
            Pick::Zero => 0.0,
            Pick::Near => (usual + scale * (rng.f64() - 0.5)).clamp(f64::MIN, f64::MAX),
        };
        value.max(variable.lower.unwrap_or(value)).min(variable.upper.unwrap_or(f64::MAX))
    }
}
