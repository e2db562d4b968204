//! Compares the backends on records from a circuit's domain.

use super::{Mismatch, Verdict, Verify, name};
use esmc::{Backend, Error};
use esmc_circuit::{csv, first_difference, sample};
use esmc_source::Diagnostic;

/// Not a multiple of any vector's length, so that the last lanes are tried too. More are drawn this many at a time.
const RECORDS: u32 = 1003;
const ROUND: usize = 32 * RECORDS as usize;

impl Verify {
    pub(super) fn circuit(&self) -> Result<Verdict, Error> {
        if self.fast_math {
            return Err(Diagnostic::invalid("request", "`--fast-math` applies to models only").into());
        }
        let circuit = crate::circuit::load(&self.file, &self.reading)?;
        let (cases, mut rng) = (self.cases.unwrap_or(RECORDS) as usize, fastrand::Rng::with_seed(self.seed));
        let mut oracle = circuit.evaluator(Backend::Interp);
        let mut others: Vec<_> = self.backends.iter().map(|&backend| (backend, circuit.evaluator(backend))).collect();
        others.iter_mut().try_for_each(|(_, evaluator)| evaluator.set_threads(self.threads.into()))?;
        let (width, output_width) = (circuit.input_count(), circuit.output_count());
        for first in (0..cases).step_by(ROUND) {
            let inputs = sample(circuit.graph().domain(), ROUND.min(cases - first), &mut rng);
            let expected = oracle.run(&inputs)?;
            for (backend, evaluator) in &mut others {
                let got = evaluator.run(&inputs)?;
                let Some(at) = first_difference(&got, &expected) else { continue };
                let (rows, record): (Vec<_>, _) = (inputs.chunks(width).map(csv::row).collect(), at / output_width);
                let account = format!(
                    "  row {}: {}\n  output {}: {:?} from interp, {:?} from {}",
                    record + 1,
                    rows[record],
                    at % output_width,
                    expected[at],
                    got[at],
                    name(*backend)
                );
                let files = vec![("records.csv".into(), rows.join("\n") + "\n")];
                let arguments = vec!["--records".into(), "{}/records.csv".into()];
                return Ok(Verdict::Differed(Mismatch { backend: *backend, account, files, arguments }));
            }
        }
        Ok(Verdict::Agreed(format!("{cases} records")))
    }
}
