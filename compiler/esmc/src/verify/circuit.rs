//! Compares the backends on records from a circuit's domain.

use super::{Case, Difference, Verification, VerifyOptions};
use crate::circuit::Circuit;
use crate::{Backend, Error};
use esmc_circuit::{csv, first_difference, sample};
use esmc_source::Diagnostic;

/// Not a multiple of any vector's length, so that the last lanes are tried too.
const RECORDS: u32 = 1003;
/// More are drawn this many at a time.
const ROUND: usize = 32 * RECORDS as usize;

impl Circuit {
    /// Compares backends with the interpreter, bit for bit, on seeded records that the circuit accepts.
    pub fn verify(&self, options: &VerifyOptions) -> Result<Verification, Error> {
        if options.fast_math {
            return Err(Diagnostic::invalid("request", "`--fast-math` applies to models only").into());
        }
        let cases = options.cases_or(RECORDS)?;
        let mut oracle = self.evaluator(Backend::Interp);
        let mut others = Vec::new();
        for &backend in &options.backends {
            let mut evaluator = self.evaluator(backend);
            evaluator.set_threads(options.threads)?;
            others.push((backend, evaluator));
        }

        let mut rng = fastrand::Rng::with_seed(options.seed);
        for first in (0..cases as usize).step_by(ROUND) {
            let inputs = sample(self.domain(), ROUND.min(cases as usize - first), &mut rng);
            let expected = oracle.run(&inputs)?;
            for (backend, evaluator) in &mut others {
                let got = evaluator.run(&inputs)?;
                let Some(at) = first_difference(&got, &expected) else { continue };
                let record = at / self.output_count();
                let account = format!(
                    "  row {}: {}\n  output {}: {:?} from interp, {:?} from {}",
                    record + 1,
                    csv::row(&inputs[record * self.input_count()..][..self.input_count()]),
                    at % self.output_count(),
                    expected[at],
                    got[at],
                    backend.name()
                );
                let case = Case::Records(inputs);
                return Ok(Verification::Differed(Difference { backend: *backend, account, case }));
            }
        }
        Ok(Verification::Agreed { cases, faulted: 0 })
    }
}
