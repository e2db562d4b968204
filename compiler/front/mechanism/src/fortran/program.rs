//! The variables and procedures of all Fortran that a mechanism has, in one scope.

use super::declarations::{self, Declaration, Type};
use super::statements::{self, Action, Statement, is_assignment};
use super::terms::Name;
use super::tokens::{self, Class, Line, Token, bracketed, span_of, word_at};
use crate::files::{Files, Passage};
use crate::limits::{self, MAX_NESTING};
use esmc_source::Diagnostic;
use std::collections::HashMap;

/// By their names in lower case. Modules are not kept apart, so a name may have several entries, and is then refused.
#[derive(Default)]
pub struct Program {
    globals: HashMap<String, Vec<Declaration>>,
    procedures: HashMap<String, Vec<Procedure>>,
}

pub struct Procedure {
    pub name: Name,
    pub dummies: Vec<Name>,
    /// The variable that holds a function's value. A subroutine has none.
    pub result: Option<Name>,
    pub declarations: Vec<Declaration>,
    pub body: Vec<Statement>,
}

/// Statements that say nothing about any value.
const INERT: [&str; 7] = ["implicit", "intrinsic", "external", "public", "private", "save", "import"];

impl Procedure {
    pub fn declaration(&self, name: &Name) -> Option<&Declaration> {
        self.declarations.iter().find(|declaration| declaration.name.word == name.word)
    }
}

impl Program {
    /// Takes in the declarations and the procedures of a passage, and gives the statements that stand outside those.
    pub fn read(&mut self, passage: &Passage, files: &mut Files) -> Result<Vec<Statement>, Diagnostic> {
        let mut lines = Vec::new();
        with_includes(passage, files, 0, &mut lines)?;
        let mut lines = lines.into_iter();
        let mut outside = Unit::default();
        while let Some(line) = lines.next() {
            match header(&line) {
                Some(procedure) => {
                    let procedure = read_body(procedure, &mut lines)?;
                    self.procedures.entry(procedure.name.word.clone()).or_default().push(procedure);
                }
                None => outside.take(line, &mut lines),
            }
        }
        for declaration in outside.declarations {
            self.globals.entry(declaration.name.word.clone()).or_default().push(declaration);
        }
        Ok(statements::read(&outside.executable))
    }

    pub fn global(&self, name: &Name) -> Result<Option<&Declaration>, Diagnostic> {
        only(self.globals.get(&name.word), name, |declaration| &declaration.name)
    }

    pub fn procedure(&self, name: &Name) -> Result<Option<&Procedure>, Diagnostic> {
        only(self.procedures.get(&name.word), name, |procedure| &procedure.name)
    }

    pub fn procedure_names(&self) -> impl Iterator<Item = &str> {
        self.procedures.values().map(|procedures| procedures[0].name.written.as_str())
    }
}

fn only<'a, T>(
    entries: Option<&'a Vec<T>>,
    used: &Name,
    name_of: fn(&T) -> &Name,
) -> Result<Option<&'a T>, Diagnostic> {
    let Some([first, second, ..]) = entries.map(Vec::as_slice) else { return Ok(entries.map(|entries| &entries[0])) };
    let finding = Diagnostic::unsupported("untranslated_code", format!("`{}` is defined more than once", used.written));
    Err(finding.at(used.span).label(name_of(first).span, "here").label(name_of(second).span, "and here"))
}

/// Appends the lines of a passage. An include that is not found stays, as a statement that cannot be carried out.
fn with_includes(passage: &Passage, files: &mut Files, depth: usize, lines: &mut Vec<Line>) -> Result<(), Diagnostic> {
    for line in tokens::lines(passage) {
        let span = span_of(&line);
        let included = match &line[usize::from(line[0].word == "#")..] {
            [keyword, name] if keyword.word == "include" && name.class == Class::Text => {
                files.find(&name.written, span)
            }
            _ => None,
        };
        match included {
            Some(_) if depth == MAX_NESTING => return Err(limits::exceeded(MAX_NESTING, "levels of includes", span)),
            Some(path) => with_includes(&files.read(&path, Some(span))?, files, depth + 1, lines)?,
            None => lines.push(line),
        }
    }
    Ok(())
}

/// The lines of one procedure, or those outside all.
#[derive(Default)]
struct Unit {
    declarations: Vec<Declaration>,
    executable: Vec<Line>,
}

impl Unit {
    /// Sorts a line, and passes over the block that it opens if that defines an interface or a type.
    fn take(&mut self, line: Line, following: &mut impl Iterator<Item = Line>) {
        if is_assignment(&line) {
            return self.executable.push(line);
        }
        if let Some(declared) = declarations::read(&line) {
            return self.declarations.extend(declared);
        }
        match (word_at(&line, 0), word_at(&line, 1)) {
            ("use", _) => self.declarations.extend(declarations::renamings(&line)),
            ("interface", _) | ("abstract", "interface") => _ = following.find(|line| ends(line, "interface")),
            ("type", second) if second != "is" => _ = following.find(|line| ends(line, "type")),
            (first, _) if INERT.contains(&first) => {}
            _ => self.executable.push(line),
        }
    }
}

/// Whether a line is `END WHAT` or `ENDWHAT`.
fn ends(line: &[Token], what: &str) -> bool {
    line[0].word.strip_prefix("end").is_some_and(|rest| rest == what || (rest.is_empty() && word_at(line, 1) == what))
}

/// The procedure that a line opens, without its body.
fn header(mut line: &[Token]) -> Option<Procedure> {
    let mut of = None;
    while !matches!(word_at(line, 0), "function" | "subroutine") {
        if let Some((stated, rest)) = declarations::leading_type(line) {
            of = Some(stated);
            line = rest;
        } else if matches!(word_at(line, 0), "pure" | "impure" | "elemental" | "recursive") {
            line = &line[1..];
        } else {
            return None;
        }
    }
    let name = Name::of(line.get(1).filter(|name| name.class == Class::Name)?);
    let names =
        |tokens: &[Token]| Vec::from_iter(tokens.iter().filter(|token| token.class == Class::Name).map(Name::of));
    let [dummies, rest] = bracketed(&line[2..]).unwrap_or_default();
    let stated_result = rest.iter().position(|token| token.word == "result").and_then(|at| rest.get(at + 2));
    let result = (line[0].word == "function").then(|| stated_result.map_or_else(|| name.clone(), Name::of));
    let declarations =
        Vec::from_iter(result.clone().zip(of).map(|(result, of): (Name, Type)| Declaration::bare(result, of)));
    Some(Procedure { name, dummies: names(dummies), result, declarations, body: Vec::new() })
}

fn read_body(mut procedure: Procedure, lines: &mut impl Iterator<Item = Line>) -> Result<Procedure, Diagnostic> {
    let mut unit = Unit::default();
    // An inner procedure might hide an outer one of its name, so a procedure that has any cannot be carried out.
    let mut inner = None;
    let mut open = 1;
    while let Some(line) = lines.next() {
        if ends(&line, "function") || ends(&line, "subroutine") || (line.len() == 1 && line[0].word == "end") {
            open -= 1;
        } else if header(&line).is_some() {
            inner = Some(span_of(&line));
            open += 1;
        } else {
            unit.take(line, lines);
        }
        if open == 0 {
            procedure.declarations.append(&mut unit.declarations);
            procedure.body = match inner {
                Some(span) => {
                    vec![Statement { action: Action::Refused(statements::refusal("an inner procedure", span)), span }]
                }
                None => statements::read(&unit.executable),
            };
            return Ok(procedure);
        }
    }
    let message = format!("`{}` has no `END`", procedure.name.written);
    Err(Diagnostic::invalid("mechanism_syntax", message).at(procedure.name.span))
}
