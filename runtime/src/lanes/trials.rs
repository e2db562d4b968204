//! Single attempts in one lane, for a caller that judges each step itself.

use super::buffers::Buffers;
use crate::{Error, Instance};
use esmc_plan::Port;
use esmc_plan::lanes::{Control, Lanes, Segment, Trial};

/// Tries steps of one model. Vectors are in the order of its flat state.
pub struct Trials {
    instance: Instance,
    buffers: Buffers,
    lanes: Lanes,
    trial: Trial,
    /// The length of the last attempt.
    length: f64,
}

/// Where an attempt writes. [`Trial`] says what each is.
pub struct Tried<'a> {
    /// The state at the end.
    pub state: &'a mut [f64],
    /// The estimate of its error.
    pub error: &'a mut [f64],
    /// The interpolant's first term.
    pub bow: &'a mut [f64],
    /// Its second.
    pub skew: &'a mut [f64],
}

impl Trials {
    /// Takes an instance, with its inputs set, of a tape of one lane that has a [`Trial`].
    pub fn new(instance: Instance, lanes: Lanes) -> Result<Self, Error> {
        let trial = lanes.trial.clone().filter(|_| lanes.width == 1);
        let trial = trial.ok_or_else(|| Error::Bug("the integrator was not compiled for trials".into()))?;
        Ok(Trials { buffers: Buffers::new(&instance, &lanes)?, length: 0.0, instance, lanes, trial })
    }

    /// Tries a step from `u` at the time `start`. The model is shown no time outside `window`.
    pub fn attempt(&mut self, start: f64, length: f64, window: [f64; 2], u: &[f64], tried: Tried) -> Result<(), Error> {
        self.length = length;
        let ports = &self.lanes.buffers;
        let segment = &mut self.buffers[ports.segment];
        segment[Segment::Start as usize] = start;
        segment[Segment::Length as usize] = length;
        segment[Segment::Earliest as usize] = window[0];
        segment[Segment::Latest as usize] = window[1];
        self.buffers[ports.control][Control::Step as usize] = length;
        self.put(self.lanes.buffers.state, u);

        for call in &self.trial.calls {
            self.buffers.invoke(&mut self.instance, call)?;
        }
        self.take(self.trial.state, tried.state);
        self.take(self.trial.error, tried.error);
        self.take(self.trial.bow, tried.bow);
        self.take(self.trial.skew, tried.skew);
        Error::check(self.instance.interface(), &[], self.buffers[self.trial.state][self.lanes.order.len()] as i64)
    }

    /// Multiplies a vector by the inverse of the last attempt's `I - γ h J`, which takes out what would decay within it.
    pub fn damp(&mut self, vector: &mut [f64]) -> Result<(), Error> {
        if self.length > 0.0 {
            self.put(self.trial.side, vector);
            self.buffers.invoke(&mut self.instance, &self.trial.solve)?;
            self.take(self.trial.solve.results[0], vector);
            vector.iter_mut().for_each(|element| *element /= self.trial.gamma * self.length);
        }
        Ok(())
    }

    fn put(&mut self, port: Port, vector: &[f64]) {
        for (row, &element) in self.buffers[port].iter_mut().zip(&self.lanes.order) {
            *row = vector[element];
        }
    }

    fn take(&self, port: Port, vector: &mut [f64]) {
        for (&row, &element) in self.buffers[port].iter().zip(&self.lanes.order) {
            vector[element] = row;
        }
    }
}
