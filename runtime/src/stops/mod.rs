//! Finds the times at which a model's forcing jumps, kinks or turns, for `esmc run` and for a host's integrator alike.

mod halving;

pub use halving::{Finding, Halving, Test};

use crate::{Buffer, BufferMut, Engine, Error, Instance};
use esmc_plan::Call;
use esmc_plan::switches::Feature;

/// Times that are nearer to each other than this are one instant. It matters only beside 0, where floats are denser.
const INSTANT: f64 = 1e-40;
/// A search that needs more windows than this ends with a stop where it has got to.
const BUDGET: u32 = 600;
/// A host is told of no stop beyond this time.
const FAR: f64 = 1e15;
/// A window of this many floats is too narrow to hold a feature wherever it is put.
const NARROW: f64 = 1024.0;
/// Where such windows are put, in their own widths from the start of a search.
const PROBES: [f64; 3] = [1.0, 4.0, 13.0];

/// The first time that is past the instant `t`.
pub fn just_after(t: f64) -> f64 {
    t.next_up().max(t + INSTANT)
}

/// The last time that is before the instant `t`.
pub fn just_before(t: f64) -> f64 {
    -just_after(-t)
}

/// Of the two times around a switch, the one that a document would name: 5, for both `t < 5` and `t > 5`.
pub fn stop_in([before, after]: [f64; 2]) -> f64 {
    if before.to_bits().trailing_zeros() > after.to_bits().trailing_zeros() { before } else { after }
}

/// What is known of one cell of a signal in a window. See [`Call::Signals`].
#[derive(Clone, Copy, Debug)]
pub struct Signal {
    /// What may happen, and in which rule.
    pub mark: f64,
    /// The width of the band that its jumps stay in.
    pub jump: f64,
    /// How much its slope may vary.
    pub bend: f64,
    /// Its least absolute value.
    pub size: f64,
    /// Its greatest value.
    pub value: f64,
}

/// What a step might pass over, from the mildest on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    /// Nothing.
    #[default]
    None,
    /// A peak or a trough of a sum or a product.
    Balance,
    /// One of a single function.
    Turn,
    /// A jump in the slope.
    Kink,
    /// A jump in the value.
    Jump,
}

impl Signal {
    /// How far it may depart from a straight line, in a window of this width.
    pub fn departure(&self, width: f64) -> f64 {
        self.jump + width * self.bend / 4.0
    }

    /// The worst that may happen, where jumps up to `harmless` do not count.
    pub fn concern(&self, harmless: f64) -> Concern {
        match Feature::of(self.mark) {
            None => Concern::None,
            Some(_) if self.jump > harmless || self.jump.is_nan() => Concern::Jump,
            Some(Feature::Jump) => Concern::None,
            Some(Feature::Balance) => Concern::Balance,
            Some(Feature::Turn) => Concern::Turn,
            Some(Feature::Kink) => Concern::Kink,
        }
    }
}

/// For a cell and what is known of it, the largest jump that needs no stop.
pub type Harmless<'a> = &'a dyn Fn(usize, &Signal) -> f64;

/// Searches the signals of one instance.
pub struct Stops {
    entry: Option<usize>,
    results: [Vec<f64>; 5],
    /// For each cell, the concern that no window is free of, so that it says nothing.
    constant: Vec<Concern>,
    /// The same, while it is being measured.
    measured: Vec<Concern>,
    /// The last answer to a host: the instance's revision, the time that it asked at, and the stop.
    answer: Option<(u64, f64, f64)>,
}

impl Stops {
    /// A model that has no signals has no stops.
    pub fn new<E: Engine>(instance: &Instance<E>) -> Self {
        Stops {
            entry: instance.find_entry(Call::Signals).ok(),
            results: Default::default(),
            constant: Vec::new(),
            measured: Vec::new(),
            answer: None,
        }
    }

    /// Bounds the signals over a window.
    pub fn survey<E: Engine>(&mut self, instance: &mut Instance<E>, window: [f64; 2]) -> Result<(), Error> {
        let Some(entry) = self.entry else { return Ok(()) };
        let len = instance.port_len(instance.interface().entries[entry].results[0]);
        for result in &mut self.results {
            crate::resize(result, len)?;
        }
        // Room for these is made now, so that no later call allocates.
        crate::resize(&mut self.constant, len)?;
        crate::resize(&mut self.measured, len)?;
        let mut results = self.results.each_mut().map(|result| BufferMut::F64(result));
        instance.call_despite_faults(entry, &[Buffer::F64(&window)], &mut results)
    }

    /// One of the cells of all signals, in the last window that was surveyed.
    pub fn signal(&self, cell: usize) -> Signal {
        let [mark, jump, bend, size, value] = self.results.each_ref().map(|result| result[cell]);
        Signal { mark, jump, bend, size, value }
    }

    /// The cells that a step might pass over something in, in that window.
    pub fn concerns(&self, harmless: Harmless) -> impl Iterator<Item = (usize, Concern)> {
        let marked = (0..self.constant.len()).filter(|&cell| self.results[0][cell] != 0.0);
        marked.filter_map(move |cell| {
            let signal = self.signal(cell);
            Some((cell, signal.concern(harmless(cell, &signal)))).filter(|&(_, concern)| concern > self.constant[cell])
        })
    }

    /// The first stop after the instant `t`, or infinity.
    pub fn after<E: Engine>(&mut self, instance: &mut Instance<E>, t: f64) -> Result<f64, Error> {
        if let Some((revision, asked, stop)) = self.answer
            && revision == instance.revision()
            && (asked..stop).contains(&t)
        {
            return Ok(stop);
        }
        if t.is_nan() {
            return Err(Error::Invalid("the time is not a number".into()));
        }
        let stop = match self.search(instance, [just_after(t), FAR], t.abs().max(1.0), &|_, _| 0.0, 0.0)? {
            Finding::Clear => f64::INFINITY,
            Finding::At(window) => stop_in(window),
            Finding::Unsure(reached) => reached,
        };
        self.answer = Some((instance.revision(), t, stop));
        Ok(stop)
    }

    /// Finds the first concern in a span, of which about `reach` is needed.
    ///
    /// A peak is located only until the signal departs from a straight line by less than the part `flat` of itself.
    pub fn search<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        span: [f64; 2],
        reach: f64,
        harmless: Harmless,
        flat: f64,
    ) -> Result<Finding, Error> {
        if self.entry.is_none() {
            return Ok(Finding::Clear);
        }
        self.constant.fill(Concern::None);
        let narrow = NARROW * f64::EPSILON * span[0].abs().max(reach);
        loop {
            let halving = Halving { span, first: reach, finest: INSTANT, budget: BUDGET };
            let finding = halving.search(|window| {
                self.survey(instance, window)?;
                let is_located = |(cell, concern): (usize, Concern)| {
                    let signal = self.signal(cell);
                    concern == Concern::Turn && signal.departure(window[1] - window[0]) < flat * signal.size
                };
                let found = |is_located| if is_located { Test::Found } else { Test::Doubtful };
                Ok(self.concerns(harmless).map(is_located).reduce(|a, b| a && b).map_or(Test::Clear, found))
            })?;
            let has_learnt = match finding {
                Finding::At([_, end]) if end - span[0] <= narrow => {
                    self.find_constant_concerns(instance, span[0], narrow, Concern::Jump)?
                }
                Finding::Unsure(reached) if reached - span[0] < reach / NARROW => {
                    self.find_constant_concerns(instance, reached, (reached - span[0]).max(narrow), Concern::Kink)?
                }
                Finding::Unsure(reached) => {
                    self.find_constant_concerns(instance, reached, (reached - span[0]) / 16.0, Concern::Balance)?
                }
                _ => return Ok(finding),
            };
            if !has_learnt {
                if let Finding::At(window) = finding {
                    self.survey(instance, window)?;
                }
                return Ok(finding);
            }
        }
    }

    /// Notes the concerns, up to `worst`, that every window of some width has. Returns whether any is new.
    ///
    /// Bounds do not see that two terms cancel. `sin(t)^2 + cos(t)^2` may turn in any window, however narrow.
    fn find_constant_concerns<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        from: f64,
        width: f64,
        worst: Concern,
    ) -> Result<bool, Error> {
        self.measured.fill(worst);
        for place in PROBES {
            self.survey(instance, [from + place * width, from + (place + 1.0) * width])?;
            for cell in 0..self.measured.len() {
                self.measured[cell] = self.signal(cell).concern(0.0).min(self.measured[cell]);
            }
        }
        let is_new = self.measured.iter().zip(&self.constant).any(|(measured, known)| measured > known);
        self.constant.iter_mut().zip(&self.measured).for_each(|(known, measured)| *known = (*known).max(*measured));
        Ok(is_new)
    }
}
