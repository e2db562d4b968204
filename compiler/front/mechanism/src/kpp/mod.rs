//! Reads a mechanism in the language of KPP, the Kinetic PreProcessor.

mod equations;
mod laws;
mod scan;
mod species;
mod translate;

use crate::files::Files;
use crate::fortran::{self, Program, Statement};
use crate::mechanism::{Mechanism, Reaction, Units};
use equations::Equation;
use esmc_source::Diagnostic;
use scan::{Scanned, Section, malformed};
use species::Species;
use std::path::{Path, PathBuf};
use translate::Translator;

const UNITS: Units = Units { amount: "molec", length: "cm" };

pub fn read(path: &Path, fortran_files: &[PathBuf], files: &mut Files) -> Result<Mechanism, Diagnostic> {
    let scanned = scan::scan(path, files)?;
    let code = Code::read(&scanned, fortran_files, files)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut mechanism = Mechanism::new(name.into_owned(), "Imported from KPP.".to_owned(), UNITS);
    let mut species = Species::declare(&scanned, &mut mechanism)?;
    let equations = scanned.within(Section::Equations).map(|item| equations::read(&item.text, &species, &mechanism));
    let equations = equations.collect::<Result<Vec<_>, _>>()?;

    // The code is carried out in KPP's order: initial values, `F90_INIT`, `F90_RCONST`, and the rates.
    let mut translator = Translator::new(&code.program, &species, files, &mut mechanism);
    set_initial_values(&scanned, &species, &mut translator)?;
    translator.initialise(&code.init)?;
    translator.update(&code.rconst)?;
    for (number, Equation { tag, text, reactants, products, rate, span }) in (1..).zip(equations) {
        let rate = translator.rate(&rate)?;
        translator.mechanism.reactions.push(Reaction {
            number,
            label: tag,
            equation: text,
            reactants,
            products,
            rate,
            span,
        });
    }

    equations::add_families(&scanned, &mut species, &mut mechanism)?;
    Ok(mechanism)
}

/// All Fortran of a mechanism.
#[derive(Default)]
struct Code {
    program: Program,
    init: Vec<Statement>,
    rconst: Vec<Statement>,
}

impl Code {
    fn read(scanned: &Scanned, fortran_files: &[PathBuf], files: &mut Files) -> Result<Code, Diagnostic> {
        let mut code = Code::default();
        for inline in &scanned.inlines {
            match inline.kind.split_once('_').unwrap_or_default() {
                ("F90", "INIT") => code.init.extend(code.program.read(&inline.code, files)?),
                ("F90", "RCONST") => code.rconst.extend(code.program.read(&inline.code, files)?),
                ("F90", "GLOBAL" | "DATA" | "RATES" | "UTIL" | "RCONST_USE") => {
                    _ = code.program.read(&inline.code, files)?
                }
                ("C" | "F77" | "MATLAB", place @ ("INIT" | "RCONST" | "RATES")) => {
                    let twin = format!("F90_{place}");
                    if !scanned.inlines.iter().any(|other| other.kind == twin) {
                        let message = format!("only Fortran 90 is translated, and there is no `{twin}` beside this");
                        return Err(Diagnostic::unsupported("untranslated_code", message).at(inline.span));
                    }
                }
                ("C" | "F77" | "MATLAB", "GLOBAL" | "DATA" | "UTIL") => {}
                _ => {
                    return Err(malformed(
                        format!("KPP has no inline code of the kind `{}`", inline.kind),
                        inline.span,
                    ));
                }
            }
        }
        for path in fortran_files {
            if !files.has_read(path) {
                code.program.read(&files.read(path, None)?, files)?;
            }
        }
        Ok(code)
    }
}

/// Reads `#INITVALUES`. Without any, the values of the fixed species and of `CFACTOR` are left to the host.
fn set_initial_values(scanned: &Scanned, species: &Species, translator: &mut Translator) -> Result<(), Diagnostic> {
    let mut factor = None;
    let mut defaults = Vec::new();
    let mut named = Vec::new();
    for item in scanned.within(Section::InitValues) {
        let form = || malformed("an initial value has the form `name = value;`", item.text.whole());
        let [name, value] = item.text.split('=').ok_or_else(form)?;
        let value = fortran::expression(&value)?;
        if name.text.eq_ignore_ascii_case("CFACTOR") {
            factor = Some(value);
        } else if let Some(group) = species.generic(&name.text, translator.mechanism) {
            defaults.push((group, value));
        } else {
            named.push((species.group(&name, translator.mechanism)?, value));
        }
    }
    if factor.is_none() && defaults.is_empty() && named.is_empty() {
        return Ok(());
    }

    let factor = factor.map_or(Ok(1.0), |factor| translator.number(&factor))?;
    translator.set_conversion_factor(factor)?;
    for id in species.generic("ALL_SPEC", translator.mechanism).unwrap_or_default() {
        translator.start_at(id, 0.0);
    }
    for (group, term) in defaults.into_iter().chain(named) {
        let value = translator.number(&term)? * factor;
        if !value.is_finite() {
            return Err(Diagnostic::invalid("mechanism", "this times `CFACTOR` is not finite").at(term.span));
        }
        group.into_iter().for_each(|id| translator.start_at(id, value));
    }
    Ok(())
}
