//! A CSV file of initial values and inputs, in the form of MICM's examples: a name and a value in each row.

use crate::expr::VariableId;
use crate::files::{Files, Passage};
use crate::mechanism::{Mechanism, Role};
use crate::musica::air;
use crate::names::Names;
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;
use std::path::Path;

/// How often MICM's examples call their solver, which says nothing of the chemistry.
const TIME_STEP: &str = "ENV.time_step";

struct Row {
    name: String,
    values: Vec<String>,
    span: Span,
}

pub fn apply(path: &Path, names: &Names, mechanism: &mut Mechanism, files: &mut Files) -> Result<(), Diagnostic> {
    let rows = rows(&files.read(path, None)?)?;
    if rows.is_empty() {
        return Err(refusal(format!("`{}` has no rows", path.display()), Span::NONE));
    }
    let directory = Directory::new(mechanism, names);
    let mut given: HashMap<VariableId, Span> = HashMap::new();
    let mut density = None;
    for (position, row) in rows.iter().enumerate() {
        let is_header = position == 0 && row.values.len() == 1 && row.values[0].eq_ignore_ascii_case("value");
        if is_header || row.name.eq_ignore_ascii_case(TIME_STEP) {
            continue;
        }
        let targets = directory.find(row)?;
        for (&id, value) in targets.iter().zip(row.numbers(targets.len())?) {
            if let Some(earlier) = given.insert(id, row.span) {
                return Err(refusal(format!("`{}` is given twice", row.name), row.span).label(earlier, "also here"));
            }
            let variable = &mut mechanism[id];
            match &mut variable.role {
                Role::Species(start) => *start = value,
                Role::Fixed(held) | Role::Parameter(held) => *held = Some(value),
                Role::Defined(_) if variable.key.as_deref() == Some(air::DENSITY_KEY) => density = Some((id, value)),
                Role::Defined(_) => {
                    return Err(refusal(
                        format!("`{}` follows from other values, and cannot be given", row.name),
                        row.span,
                    ));
                }
            }
        }
    }
    if let Some((id, value)) = density {
        air::give_density(mechanism, id, value);
    }
    Ok(())
}

fn refusal(message: String, span: Span) -> Diagnostic {
    Diagnostic::invalid("conditions", message).at(span)
}

fn rows(file: &Passage) -> Result<Vec<Row>, Diagnostic> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut reader = builder.from_reader(file.text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut rows = Vec::new();
    let mut start = 0;
    while reader.read_record(&mut record).map_err(|why| refusal(why.to_string(), file.span(start..start)))? {
        let end = reader.position().byte() as usize;
        let span = file.part(start..end).trimmed().whole();
        start = end;
        // A spreadsheet pads every row to the longest.
        let mut fields: Vec<String> = record.iter().map(String::from).collect();
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        if fields.first().is_some_and(|name| !name.starts_with('#')) {
            rows.push(Row { name: fields.remove(0), values: fields, span });
        }
    }
    Ok(rows)
}

impl Row {
    fn numbers(&self, count: usize) -> Result<Vec<f64>, Diagnostic> {
        if self.values.len() != count {
            let wanted = if count == 1 { "one value" } else { "a radius and a number of particles" };
            return Err(refusal(
                format!("`{}` takes {wanted}, and this row has {}", self.name, self.values.len()),
                self.span,
            ));
        }
        let number = |text: &String| {
            let value = text.replace(['d', 'D'], "e").parse().ok().filter(|value: &f64| value.is_finite());
            value.ok_or_else(|| refusal(format!("`{text}` is not a finite number"), self.span))
        };
        self.values.iter().map(number).collect()
    }
}

/// The variables that each name in a file may stand for. A key of a surface has two.
struct Directory {
    exact: HashMap<String, Vec<VariableId>>,
    /// The names above by their lower case.
    folded: HashMap<String, Vec<String>>,
}

impl Directory {
    fn new(mechanism: &Mechanism, names: &Names) -> Directory {
        let mut exact: HashMap<String, Vec<VariableId>> = HashMap::new();
        for id in mechanism.ids() {
            if let Some(key) = &mechanism[id].key {
                exact.entry(key.clone()).or_default().push(id);
            }
        }
        // What the reactions do not need may be given too, so that one file serves several mechanisms.
        let written = mechanism.ids().filter_map(|id| Some((names.variable(id)?, id)));
        for (name, id) in written.chain(mechanism.ids().map(|id| (mechanism[id].name.as_str(), id))) {
            exact.entry(name.to_owned()).or_insert_with(|| vec![id]);
        }
        let mut folded: HashMap<String, Vec<String>> = HashMap::new();
        for name in exact.keys() {
            folded.entry(name.to_lowercase()).or_default().push(name.clone());
        }
        Directory { exact, folded }
    }

    fn find(&self, row: &Row) -> Result<&[VariableId], Diagnostic> {
        let in_other_case = || match &self.folded.get(&row.name.to_lowercase())?[..] {
            [only] => self.exact.get(only),
            _ => None,
        };
        if let Some(found) = self.exact.get(&row.name).or_else(in_other_case) {
            return Ok(found);
        }
        let finding = refusal(format!("the mechanism has no `{}`", row.name), row.span);
        let has_number = row.values.first().is_some_and(|value| value.parse::<f64>().is_ok());
        Err(match has_number {
            true => finding.suggest(&row.name, self.exact.keys()),
            false => finding.advise("each row is a name, a comma and a value, such as `CONC.O3,8.1e-6`"),
        })
    }
}
