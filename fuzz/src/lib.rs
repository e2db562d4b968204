//! What must hold of each reader, whatever bytes it is given. `targets/` hands each function to libFuzzer.
//!
//! A function panics at a finding, and otherwise says whether the input was accepted. No reader may panic or report a
//! bug, every refusal must print, and what is accepted must be fit for the next stage.

mod folder;
pub mod json;
#[cfg(test)]
mod tests;

use esmc_circuit::Calls;
use esmc_mechanism::{Format, ImportOptions};
use esmc_model::Model;
use esmc_model::units::{Unit, Unreadable, for_udunits};
use esmc_source::{Report, Severity};
use esmc_tape::{Tape, passes};
use folder::Folder;
use std::hint::black_box;

/// A document, or a bundle of them, gives a model and then a tape that verify.
pub fn document(bytes: &[u8]) -> bool {
    let Some(folder) = Folder::holding(bytes, "root.esm") else { return false };
    accepted(esmc_esm::load(&folder.files[0], &Default::default())).is_some_and(lowers)
}

/// A unit agrees with itself as it is printed, unless that spelling is beyond a limit.
pub fn units(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    black_box(for_udunits(&text));
    let Ok(unit) = Unit::parse(&text).map_err(|why| black_box((why.reason(), why.advice()))) else { return false };
    black_box((unit.as_time_unit(), unit.offset_to(&unit), unit.measure().scale(), unit.measure().spell_dimension()));

    // A product forgets how it was written, and so is spelled afresh.
    let spelled = unit.times(&Unit::one()).expect("one is a factor of any unit").to_string();
    match Unit::parse(&spelled) {
        Ok(again) => assert!(again.agrees_with(&unit), "`{text}` prints as `{spelled}`, which is another unit"),
        Err(Unreadable::TooLong | Unreadable::ExponentTooLarge) => {}
        Err(why) => panic!("`{text}` prints as `{spelled}`: {why:?}"),
    }
    true
}

/// A circuit lowers to a tape that verifies. The checksum is repaired first, since no mutation would pass it.
pub fn circuit(bytes: &[u8]) -> bool {
    let (body, _) = bytes.split_at(bytes.len().saturating_sub(4));
    let sealed = [body, &esmc_circuit::checksum(body).to_le_bytes()].concat();
    let Ok(circuit) = esmc_circuit::decode(&sealed).map_err(|why| black_box(why.to_string())) else { return false };
    let tape = esmc_circuit::lower(&circuit, "fuzz", Calls { run: true, gradient: true, check: true });
    tape.verify("lower").unwrap_or_else(|invalid| panic!("{invalid}"));
    black_box(esmc_circuit::sample(circuit.domain(), 4, &mut fastrand::Rng::with_seed(0)));
    true
}

/// A tape that parses and verifies prints as text that does too.
pub fn tape(bytes: &[u8]) -> bool {
    let parsed = String::from_utf8_lossy(bytes).parse::<Tape>();
    let Ok(tape) = parsed.map_err(|why| black_box(why.to_string())) else { return false };
    if tape.verify("parse").map_err(|why| black_box(why.to_string())).is_err() {
        return false;
    }
    let text = tape.to_string();
    let again: Tape = text.parse().unwrap_or_else(|why| panic!("{why}\n{text}"));
    again.verify("print").unwrap_or_else(|invalid| panic!("{invalid}\n{text}"));
    true
}

/// Records of any width are whole, and read back the same once they are written.
pub fn records(bytes: &[u8]) -> bool {
    let reads = |width: usize| {
        let rows = esmc_circuit::csv::read(bytes, width);
        let Ok(rows) = rows.map_err(|why| black_box(why.to_string())) else { return false };
        assert_eq!(rows.cells.len(), rows.lines.len() * width);
        let text: String = rows.cells.chunks(width).map(|record| esmc_circuit::csv::row(record) + "\n").collect();
        let again = esmc_circuit::csv::read(text.as_bytes(), width).unwrap_or_else(|why| panic!("{why}\n{text}"));
        assert_eq!(again.cells.len(), rows.cells.len(), "{text}");
        assert_eq!(esmc_circuit::first_difference(&rows.cells, &again.cells), None, "{text}");
        true
    };
    [1, 2, 3].map(reads).contains(&true)
}

/// A bundle of KPP's files, with Fortran and conditions, imports as a document that loads.
pub fn kpp(bytes: &[u8]) -> bool {
    mechanism(bytes, Format::Kpp, "m.def")
}

/// A bundle of MUSICA's files, with conditions, imports as a document that loads.
pub fn musica(bytes: &[u8]) -> bool {
    mechanism(bytes, Format::Musica, "m.yaml")
}

fn mechanism(bytes: &[u8], format: Format, unnamed: &str) -> bool {
    let Some(folder) = Folder::holding(bytes, unnamed) else { return false };
    let mut options = ImportOptions::default();
    options.conditions = folder.ending_in("csv").next();
    options.fortran = folder.ending_in("f90").collect();
    let Some(imported) = accepted(esmc_mechanism::import(&folder.files[0], format, &options)) else { return false };
    black_box(imported.warnings.to_string());

    let model = esmc_esm::load_str("imported.esm", &imported.text, folder.path(), &Default::default());
    lowers(model.unwrap_or_else(|report| panic!("the imported document is refused:\n{report}")))
}

/// The passes between the reader and the tape, which refuse bad input too.
fn lowers(mut model: Model) -> bool {
    model.verify("read").unwrap_or_else(|invalid| panic!("{invalid}"));
    black_box((model.to_string(), model.report(model.warnings.iter().cloned()).to_string()));
    esmc_model::events::expose(&mut model);
    model.verify("events").unwrap_or_else(|invalid| panic!("{invalid}"));

    let evaluate = |tape: &Tape, cells: &mut [f64]| esmc_interp::evaluate(passes::faults(tape), cells);
    let Some(tape) = accepted(esmc_lower::lower(&model, evaluate)) else { return false };
    tape.verify("lower").unwrap_or_else(|invalid| panic!("{invalid}"));
    true
}

fn accepted<T>(outcome: Result<T, Report>) -> Option<T> {
    let blames_the_input = |report: &Report| {
        let text = report.to_string();
        assert!(report.has_errors(), "a refusal without an error: {text}");
        assert!(report.diagnostics.iter().all(|finding| finding.severity() != Severity::Bug), "{text}");
    };
    outcome.inspect_err(blames_the_input).ok()
}
