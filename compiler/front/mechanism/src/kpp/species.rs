//! The species of a KPP mechanism, and sums of them such as `2NO2 + 0.5 OH - O2`.

use super::scan::{Scanned, Section, malformed};
use crate::expr::VariableId;
use crate::files::Passage;
use crate::mechanism::{Mechanism, Role};
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;

/// The species by their names in lower case, since KPP ignores case.
#[derive(Default)]
pub struct Species(HashMap<String, VariableId>);

/// A term of a sum.
pub struct Addend {
    pub amount: f64,
    /// `None` for the placeholders `hv` and `PROD`.
    pub species: Option<VariableId>,
    /// As it is declared, or the placeholder's.
    pub name: String,
}

const PLACEHOLDERS: [&str; 2] = ["hv", "PROD"];

fn name_length(text: &str) -> usize {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if text.starts_with(|c: char| c.is_ascii_digit()) { 0 } else { text.bytes().take_while(is_in_name).count() }
}

impl Species {
    /// Declares each species as the last section that names it has it. All start at 0, and no fixed one has a value.
    pub fn declare(scanned: &Scanned, mechanism: &mut Mechanism) -> Result<Species, Diagnostic> {
        let mut species = Species::default();
        for item in &scanned.items {
            let role = || {
                if matches!(item.section, Section::DefFix | Section::SetFix) {
                    Role::Fixed(None)
                } else {
                    Role::Species(0.0)
                }
            };
            match item.section {
                Section::DefVar | Section::DefFix => {
                    let [name, composition] =
                        item.text.split('=').unwrap_or_else(|| [item.text.clone(), item.text.part(0..0)]);
                    if composition.text.contains('=') {
                        return Err(malformed("this needs a `;` at its end", item.text.whole()));
                    }
                    // Older exports of the MCM open their list with a species that has no name.
                    if !name.text.is_empty() && !name.text.eq_ignore_ascii_case("hv") {
                        let id = species.add(&name, role(), mechanism)?;
                        mechanism[id].description = item.remark.clone();
                    }
                }
                Section::SetVar | Section::SetFix => {
                    for id in species.group(&item.text, mechanism)? {
                        mechanism[id].role = role();
                    }
                }
                _ => {}
            }
        }
        Ok(species)
    }

    pub fn add(&mut self, name: &Passage, role: Role, mechanism: &mut Mechanism) -> Result<VariableId, Diagnostic> {
        if name.text.is_empty() || name_length(&name.text) < name.text.len() {
            let finding = malformed("this is not the name of a species", name.whole());
            return Err(finding.note("a name has letters, digits and `_`, and does not start with a digit"));
        }
        let id = mechanism.add_species(&name.text, role, name.whole());
        let Some(earlier) = self.0.insert(name.text.to_lowercase(), id) else { return Ok(id) };
        let finding = Diagnostic::invalid("duplicate_name", format!("`{}` is declared twice", name.text));
        Err(finding.at(name.whole()).label(mechanism[earlier].span, "also declared here"))
    }

    pub fn get(&self, name: &str) -> Option<VariableId> {
        self.0.get(&name.to_lowercase()).copied()
    }

    pub fn find(&self, name: &str, span: Span, mechanism: &Mechanism) -> Result<VariableId, Diagnostic> {
        self.get(name).ok_or_else(|| {
            let finding = Diagnostic::invalid("undefined_species", format!("there is no species `{name}`")).at(span);
            match self.0.is_empty() {
                true => finding.advise("import the `.kpp` or `.def` file that includes both species and equations"),
                false => finding.suggest(name, self.0.values().map(|&id| &mechanism[id].name)),
            }
        })
    }

    /// The species that one of `ALL_SPEC`, `VAR_SPEC` and `FIX_SPEC` stands for.
    pub fn generic(&self, name: &str, mechanism: &Mechanism) -> Option<Vec<VariableId>> {
        let fits: fn(&Role) -> bool = match &*name.to_ascii_uppercase() {
            "ALL_SPEC" => |_| true,
            "VAR_SPEC" => |role| matches!(role, Role::Species(_)),
            "FIX_SPEC" => |role| matches!(role, Role::Fixed(_)),
            _ => return None,
        };
        Some(self.0.values().copied().filter(|&id| fits(&mechanism[id].role)).collect())
    }

    /// One species, or those of a generic name.
    pub fn group(&self, name: &Passage, mechanism: &Mechanism) -> Result<Vec<VariableId>, Diagnostic> {
        self.generic(&name.text, mechanism)
            .map_or_else(|| Ok(vec![self.find(&name.text, name.whole(), mechanism)?]), Ok)
    }

    /// The terms of a sum, which may be empty.
    pub fn sum(&self, passage: &Passage, mechanism: &Mechanism) -> Result<Vec<Addend>, Diagnostic> {
        let text = &*passage.text;
        let place = |rest: &str, len: usize| passage.span(text.len() - rest.len()..text.len() - rest.len() + len);
        let mut addends = Vec::new();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let unsigned = rest.trim_start_matches(|c: char| c == '+' || c == '-' || c.is_whitespace());
            let signs = &rest[..rest.len() - unsigned.len()];
            if signs.is_empty() && !addends.is_empty() {
                return Err(malformed("a `+` or a `-` is needed before this", place(rest, name_length(rest))));
            }
            let (coefficient, named) = self.coefficient(unsigned);
            let name = &named[..name_length(named)];
            if name.is_empty() {
                return Err(malformed("the name of a species is needed here", place(named, 0)));
            }
            let amount = if signs.matches('-').count() % 2 == 1 { -coefficient } else { coefficient };
            addends.push(
                match PLACEHOLDERS.iter().find(|word| word.eq_ignore_ascii_case(name) && self.get(name).is_none()) {
                    Some(word) => Addend { amount, species: None, name: (*word).to_owned() },
                    None => {
                        let id = self.find(name, place(named, name.len()), mechanism)?;
                        Addend { amount, species: Some(id), name: mechanism[id].name.clone() }
                    }
                },
            );
            rest = named[name.len()..].trim_start();
        }
        Ok(addends)
    }

    /// The number that `text` starts with, or 1, and what follows it. In `2E90` the species may be `E90`.
    fn coefficient<'a>(&self, text: &'a str) -> (f64, &'a str) {
        let mut len = text.bytes().take_while(|&byte| byte.is_ascii_digit() || byte == b'.').count();
        let after = &text[len..];
        if let Some(exponent) = after.strip_prefix(['e', 'E', 'd', 'D']) {
            let sign = usize::from(exponent.starts_with(['+', '-']));
            let digits = exponent[sign..].bytes().take_while(u8::is_ascii_digit).count();
            let names_species = |text: &str| self.get(&text[..name_length(text)]).is_some();
            if len > 0 && digits > 0 && !names_species(after) && name_length(exponent[sign + digits..].trim_start()) > 0
            {
                len += 1 + sign + digits;
            }
        }
        match text[..len].replace(['d', 'D'], "e").parse() {
            Ok(number) => (number, text[len..].trim_start()),
            Err(_) => (1.0, text),
        }
    }
}
