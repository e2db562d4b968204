//! Runs a circuit on any number of records, and puts its verdicts into words.

use crate::native::FloatMode;
use crate::{Buffer, BufferMut, Engine, Error, Instance};
use esmc_plan::Call;
use esmc_plan::circuit::{BitRule, Domain, IndexRule, MAX_RECORDS, Verdict};
use std::ops::Range;
use std::sync::Arc;

/// Gradients are computed for about this many cells at a time, which stay in cache until they are summed.
const SLOPES_AT_ONCE: usize = 1 << 16;
/// But never for fewer records than fill the lanes of several threads.
const LEAST_RECORDS_AT_ONCE: usize = 256;

/// Which gradient is wanted.
#[derive(Clone, Copy, Debug)]
pub struct Gradient<'a> {
    /// The output cell.
    pub output: usize,
    /// A factor for each record; without them, 1.
    pub weights: Option<&'a [f32]>,
    /// What happens at a bit.
    pub bits: BitRule,
    /// What happens at a table read.
    pub indices: IndexRule,
}

/// What an instance of a circuit needs beside its kernels.
pub struct Runner {
    domain: Arc<Domain>,
    outputs: usize,
    verdicts: Vec<f32>,
    ones: Vec<f32>,
    slopes: Vec<f32>,
}

impl Runner {
    /// For a circuit with this domain and this many outputs.
    pub fn new(domain: Arc<Domain>, outputs: usize) -> Self {
        Runner { domain, outputs, verdicts: Vec::new(), ones: Vec::new(), slopes: Vec::new() }
    }

    /// The cells in a record of inputs.
    pub(crate) fn input_width(&self) -> usize {
        self.domain.cells.len()
    }

    /// The cells in a record of outputs.
    pub(crate) fn output_width(&self) -> usize {
        self.outputs
    }

    /// Computes the outputs of each record. After a failure they mean nothing.
    pub fn run(
        &mut self,
        instance: &mut Instance<impl Engine>,
        inputs: &[f32],
        outputs: &mut [f32],
        records: usize,
    ) -> Result<(), Error> {
        let entry = instance.find_entry(Call::Run)?;
        let width = self.input_width();
        let output_width = self.output_width();
        check_buffer("`inputs`", records.saturating_mul(width), inputs.len())?;
        check_buffer("`outputs`", records.saturating_mul(output_width), outputs.len())?;
        fill(&mut self.verdicts, MAX_RECORDS, 0.0)?;
        for part in parts(records, MAX_RECORDS) {
            instance.set_sizes(&[part.len() as i64])?;
            let arguments = [Buffer::F32(&inputs[cells(&part, width)])];
            let results = [&mut outputs[cells(&part, output_width)], &mut self.verdicts[..part.len()]];
            instance.call(entry, &arguments, &mut results.map(BufferMut::F32))?;
            self.judge(inputs, part)?;
        }
        Ok(())
    }

    /// Sums the records' gradients into one number for each input, in binary64 and in record order.
    pub fn gradient(
        &mut self,
        instance: &mut Instance<impl Engine>,
        inputs: &[f32],
        records: usize,
        wanted: Gradient,
        sums: &mut [f64],
    ) -> Result<(), Error> {
        let entry = instance.find_entry(Call::Gradient)?;
        let width = self.input_width();
        check_buffer("`inputs`", records.saturating_mul(width), inputs.len())?;
        check_buffer("`gradient`", width, sums.len())?;
        check_weights(wanted.weights, records)?;
        self.check_output(wanted.output)?;

        let at_once = (SLOPES_AT_ONCE / width.max(1)).max(LEAST_RECORDS_AT_ONCE);
        fill(&mut self.verdicts, MAX_RECORDS, 0.0)?;
        fill(&mut self.ones, at_once, 1.0)?;
        fill(&mut self.slopes, at_once * width, 0.0)?;
        let settings = [wanted.output as f64, f64::from(wanted.bits as u8), f64::from(wanted.indices as u8)];

        sums.fill(0.0);
        // The sums are made here, outside any call of the engine.
        let _mode = FloatMode::STANDARD.enter();
        for part in parts(records, at_once) {
            instance.set_sizes(&[part.len() as i64])?;
            let weights = wanted.weights.map_or(&self.ones[..part.len()], |weights| &weights[part.clone()]);
            let arguments = [Buffer::F32(&inputs[cells(&part, width)]), Buffer::F32(weights), Buffer::F64(&settings)];
            let len = part.len() * width;
            let results = [&mut self.slopes[..len], &mut self.verdicts[..part.len()]];
            instance.call(entry, &arguments, &mut results.map(BufferMut::F32))?;
            self.judge(inputs, part)?;
            for slopes in self.slopes[..len].chunks_exact(width.max(1)) {
                sums.iter_mut().zip(slopes).for_each(|(sum, &slope)| *sum += f64::from(slope));
            }
        }
        Ok(())
    }

    fn check_output(&self, output: usize) -> Result<(), Error> {
        if output < self.outputs {
            return Ok(());
        }
        Err(Error::Invalid(format!("there is no output {output}: the circuit has {}, counted from 0", self.outputs)))
    }

    /// Fails at the first of these records, just computed, whose verdict is against it.
    fn judge(&self, inputs: &[f32], part: Range<usize>) -> Result<(), Error> {
        let verdicts = &self.verdicts[..part.len()];
        // A search that may stop early does not vectorise, so it waits until there is something to find.
        if verdicts.iter().fold(0, |bits, verdict| bits | verdict.to_bits()) == 0 {
            return Ok(());
        }
        let _mode = FloatMode::STANDARD.enter();
        let against = part.zip(verdicts).find(|&(_, &verdict)| verdict != Verdict::Sound.code());
        against.map_or(Ok(()), |(record, &verdict)| Err(self.explain(inputs, record, verdict)))
    }

    fn explain(&self, inputs: &[f32], record: usize, verdict: f32) -> Error {
        let reaches = |what| Error::Invalid(format!("record {record} (counted from 0): a gradient reaches {what}"));
        match self.domain.check(&inputs[cells(&(record..record + 1), self.input_width())], record) {
            Err(violation) => Error::Invalid(violation.to_string()),
            Ok(()) if verdict == Verdict::ReachesBit.code() => {
                reaches("a bit, which has no slope; straight-through would let it pass")
            }
            Ok(()) if verdict == Verdict::ReachesIndex.code() => {
                reaches("a table read, whose index has no slope; choose zero or backward difference for indices")
            }
            Ok(()) => Error::Bug(format!("record {record} was refused, though it is valid")),
        }
    }
}

/// Fails unless a buffer that the caller passed has as many values as the call needs.
fn check_buffer(name: &str, needed: usize, given: usize) -> Result<(), Error> {
    if needed == given {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name} has {given} value{}, and needs {needed}", if given == 1 { "" } else { "s" })))
}

fn check_weights(weights: Option<&[f32]>, records: usize) -> Result<(), Error> {
    let Some(weights) = weights else { return Ok(()) };
    check_buffer("`weights`", records, weights.len())?;
    match weights.iter().position(|weight| !weight.is_finite()) {
        Some(record) => {
            Err(Error::Invalid(format!("the weight of record {record} (counted from 0) is {}", weights[record])))
        }
        None => Ok(()),
    }
}

/// `0..records` in runs of at most `most`.
fn parts(records: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..records).step_by(most).map(move |start| start..records.min(start.saturating_add(most)))
}

fn cells(records: &Range<usize>, width: usize) -> Range<usize> {
    records.start * width..records.end * width
}

/// Gives a buffer its length, once.
fn fill(buffer: &mut Vec<f32>, len: usize, value: f32) -> Result<(), Error> {
    let no_room = |_| Error::Exhausted(format!("no memory for {len} values"));
    buffer.try_reserve_exact(len.saturating_sub(buffer.len())).map_err(no_room)?;
    buffer.resize(len, value);
    Ok(())
}
