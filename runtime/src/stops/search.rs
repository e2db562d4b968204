//! Searches a model's signals for the first thing that a step must not pass over.

use super::halving::{Finding, Halving, Test};
use super::instant::{INSTANT, just_after, stop_in};
use super::signal::{Concern, Signal};
use crate::memory::resize;
use crate::{Buffer, BufferMut, Engine, Error, Instance};
use esmc_plan::Call;

/// A search that needs more windows than this ends with a stop where it has got to.
const BUDGET: u32 = 600;
/// A host is told of no stop beyond this time.
const FAR: f64 = 1e15;
/// A window of this many floats is too narrow to hold a feature wherever it is put.
const NARROW: f64 = 1024.0;
/// Where such windows are put, in their own widths from the start of a search.
const PROBES: [f64; 3] = [1.0, 4.0, 13.0];

/// For a cell and what is known of it, the largest jump that needs no stop.
pub type Harmless<'a> = &'a dyn Fn(usize, &Signal) -> f64;

/// Searches the signals of one instance.
pub struct Stops {
    /// The position of [`Call::Signals`].
    entry: Option<usize>,
    survey: Survey,
    /// For each cell, the concern that no window is free of, so that it says nothing.
    constant: Vec<Concern>,
    /// The same, while it is being measured.
    measured: Vec<Concern>,
    answer: Option<Answer>,
}

/// The results of [`Call::Signals`] for the last window: each field of [`Signal`], for all cells.
#[derive(Default)]
struct Survey {
    marks: Vec<f64>,
    jumps: Vec<f64>,
    bends: Vec<f64>,
    sizes: Vec<f64>,
    values: Vec<f64>,
}

/// The last stop that a host was given. It holds until it is passed or an input is set.
struct Answer {
    revision: u64,
    asked_at: f64,
    stop: f64,
}

/// Where to look for concerns that every window has, and up to which.
struct Suspicion {
    from: f64,
    /// Of each window.
    width: f64,
    worst: Concern,
}

impl Suspicion {
    /// A search that gets nowhere may be held up by such a concern. The less way it makes, the worse that may be.
    fn after(finding: Finding, start: f64, reach: f64) -> Option<Suspicion> {
        let narrow = NARROW * f64::EPSILON * start.abs().max(reach);
        match finding {
            Finding::At([_, end]) if end - start <= narrow => {
                Some(Suspicion { from: start, width: narrow, worst: Concern::Jump })
            }
            Finding::Unsure(reached) if reached - start < reach / NARROW => {
                Some(Suspicion { from: reached, width: (reached - start).max(narrow), worst: Concern::Kink })
            }
            Finding::Unsure(reached) => {
                Some(Suspicion { from: reached, width: (reached - start) / 16.0, worst: Concern::Balance })
            }
            Finding::At(_) | Finding::Clear => None,
        }
    }
}

impl Stops {
    /// A model that has no signals has no stops.
    pub fn new<E: Engine>(instance: &Instance<E>) -> Self {
        Stops {
            entry: instance.interface().entry(Call::Signals),
            survey: Survey::default(),
            constant: Vec::new(),
            measured: Vec::new(),
            answer: None,
        }
    }

    /// Makes room for a survey, so that none allocates.
    pub(crate) fn reserve<E: Engine>(&mut self, instance: &Instance<E>) -> Result<(), Error> {
        let Some(entry) = self.entry else { return Ok(()) };
        let len = instance.port_len(instance.interface().entries[entry].results[0]);
        let Survey { marks, jumps, bends, sizes, values } = &mut self.survey;
        for result in [marks, jumps, bends, sizes, values] {
            resize(result, len)?;
        }
        resize(&mut self.constant, len)?;
        resize(&mut self.measured, len)
    }

    /// Bounds the signals over a window.
    pub fn survey<E: Engine>(&mut self, instance: &mut Instance<E>, window: [f64; 2]) -> Result<(), Error> {
        let Some(entry) = self.entry else { return Ok(()) };
        self.reserve(instance)?;
        let Survey { marks, jumps, bends, sizes, values } = &mut self.survey;
        let results = [marks, jumps, bends, sizes, values];
        instance.call_despite_faults(entry, &[Buffer::F64(&window)], &mut results.map(|result| BufferMut::F64(result)))
    }

    /// One of the cells of all signals, in the last window that was surveyed.
    pub fn signal(&self, cell: usize) -> Signal {
        let Survey { marks, jumps, bends, sizes, values } = &self.survey;
        Signal { mark: marks[cell], jump: jumps[cell], bend: bends[cell], size: sizes[cell], value: values[cell] }
    }

    /// The cells that a step might pass over something in, in that window.
    pub fn concerns(&self, harmless: Harmless) -> impl Iterator<Item = (usize, Concern)> {
        let marked = (0..self.constant.len()).filter(|&cell| self.survey.marks[cell] != 0.0);
        marked.filter_map(move |cell| {
            let signal = self.signal(cell);
            let concern = signal.concern(harmless(cell, &signal));
            (concern > self.constant[cell]).then_some((cell, concern))
        })
    }

    /// The first stop after the instant `t`, or infinity.
    pub fn after<E: Engine>(&mut self, instance: &mut Instance<E>, t: f64) -> Result<f64, Error> {
        if let Some(answer) = &self.answer
            && answer.revision == instance.revision()
            && (answer.asked_at..answer.stop).contains(&t)
        {
            return Ok(answer.stop);
        }
        if t.is_nan() {
            return Err(Error::Invalid("the time is not a number".into()));
        }
        let stop = match self.search(instance, [just_after(t), FAR], t.abs().max(1.0), &|_, _| 0.0, 0.0)? {
            Finding::Clear => f64::INFINITY,
            Finding::At(window) => stop_in(window),
            Finding::Unsure(reached) => reached,
        };
        self.answer = Some(Answer { revision: instance.revision(), asked_at: t, stop });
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
        let halving = Halving { span, first: reach, finest: INSTANT, budget: BUDGET };
        // The search starts again whenever it has learnt of a concern that it can ignore.
        loop {
            let finding = halving.search(|window| {
                self.survey(instance, window)?;
                Ok(self.judge(window[1] - window[0], harmless, flat))
            })?;
            let Some(suspicion) = Suspicion::after(finding, span[0], reach) else { return Ok(finding) };
            if !self.find_constant_concerns(instance, suspicion)? {
                // The caller reads the signals in the window that was found, and the probes have overwritten them.
                if let Finding::At(window) = finding {
                    self.survey(instance, window)?;
                }
                return Ok(finding);
            }
        }
    }

    /// What the last survey, of a window of this width, means to a search.
    fn judge(&self, width: f64, harmless: Harmless, flat: f64) -> Test {
        let mut test = Test::Clear;
        for (cell, concern) in self.concerns(harmless) {
            let signal = self.signal(cell);
            let is_located = concern == Concern::Turn && signal.departure(width) < flat * signal.size;
            if !is_located {
                return Test::Doubtful;
            }
            test = Test::Found;
        }
        test
    }

    /// Notes the concerns, up to the suspected one, that every window of some width has. Returns whether any is new.
    ///
    /// Bounds do not see that two terms cancel. `sin(t)^2 + cos(t)^2` may turn in any window, however narrow.
    fn find_constant_concerns<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        suspicion: Suspicion,
    ) -> Result<bool, Error> {
        let Suspicion { from, width, worst } = suspicion;
        self.measured.fill(worst);
        for place in PROBES {
            self.survey(instance, [from + place * width, from + (place + 1.0) * width])?;
            for cell in 0..self.measured.len() {
                self.measured[cell] = self.signal(cell).concern(0.0).min(self.measured[cell]);
            }
        }
        let mut is_new = false;
        for (known, &measured) in self.constant.iter_mut().zip(&self.measured) {
            is_new |= measured > *known;
            *known = measured.max(*known);
        }
        Ok(is_new)
    }
}
