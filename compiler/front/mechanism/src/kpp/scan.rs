//! Follows the includes of a KPP mechanism, and sorts its text into the items of sections and inline code.

use crate::files::{self, Files, Passage};
use crate::limits::{self, MAX_NESTING};
use esmc_source::{Diagnostic, Span};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    DefVar,
    DefFix,
    SetVar,
    SetFix,
    Equations,
    InitValues,
    Families,
    /// One about atoms or about what KPP's driver prints.
    Unread,
}

#[derive(Clone, Copy)]
enum Directive {
    Section(Section),
    Include,
    Model,
    Inline,
    /// A choice about the code that KPP generates, which takes the rest of its line.
    Option,
}

const DIRECTIVES: [(&[&str], Directive); 12] = [
    (&["DEFVAR", "DEFRAD"], Directive::Section(Section::DefVar)),
    (&["DEFFIX"], Directive::Section(Section::DefFix)),
    (&["SETVAR", "SETRAD"], Directive::Section(Section::SetVar)),
    (&["SETFIX"], Directive::Section(Section::SetFix)),
    (&["EQUATIONS"], Directive::Section(Section::Equations)),
    (&["INITVALUES"], Directive::Section(Section::InitValues)),
    (&["FAMILIES"], Directive::Section(Section::Families)),
    (&["ATOMS", "CHECK", "LOOKAT", "MONITOR", "TRANSPORT"], Directive::Section(Section::Unread)),
    (&["INCLUDE"], Directive::Include),
    (&["MODEL"], Directive::Model),
    (&["INLINE"], Directive::Inline),
    (&OPTIONS, Directive::Option),
];

#[rustfmt::skip]
const OPTIONS: [&str; 23] = [
    "AUTOREDUCE", "CHECKALL", "DECLARE", "DOUBLE", "DRIVER", "DUMMYINDEX", "EQNTAGS", "FUNCTION", "GRAPH", "HESSIAN",
    "INTEGRATOR", "INTFILE", "JACOBIAN", "LANGUAGE", "LOOKATALL", "MEX", "MINVERSION", "REORDER", "STOCHASTIC",
    "STOICHMAT", "STOICMAT", "TRANSPORTALL", "UPPERCASEF90",
];

/// KPP's table of the elements. Nothing here needs it, so it need not be at hand.
const ATOMS: [&str; 2] = ["atoms", "atoms.kpp"];

/// What stands before a `;`, with blanks for its comments.
pub struct Item {
    pub section: Section,
    pub text: Passage,
    /// The comment that follows it on its line.
    pub remark: Option<String>,
}

pub struct Inline {
    /// Such as `F90_INIT`, in upper case.
    pub kind: String,
    pub code: Passage,
    pub span: Span,
}

#[derive(Default)]
pub struct Scanned {
    pub items: Vec<Item>,
    pub inlines: Vec<Inline>,
    /// A section goes on into an included file, and out of one.
    section: Option<Section>,
}

pub fn malformed(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::invalid("mechanism_syntax", message).at(span)
}

/// Reads a mechanism. A file of species alone or of equations alone brings in the other half of the same name.
pub fn scan(path: &Path, files: &mut Files) -> Result<Scanned, Diagnostic> {
    let mut scanned = Scanned::default();
    scanned.file(&files.read(path, None)?, files, 0)?;
    let extension = path.extension().unwrap_or_default();
    for (own, other, needed) in [("eqn", "spc", Section::DefVar), ("spc", "eqn", Section::Equations)] {
        if extension.eq_ignore_ascii_case(own)
            && scanned.within(needed).next().is_none()
            && let Some(half) = files::in_any_case(&path.with_extension(other))
        {
            scanned.file(&files.read(&half, None)?, files, 0)?;
        }
    }
    Ok(scanned)
}

impl Scanned {
    pub fn within(&self, section: Section) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.section == section)
    }

    fn file(&mut self, file: &Passage, files: &mut Files, depth: usize) -> Result<(), Diagnostic> {
        let text = &*file.text;
        // The item so far. It starts at `at - pending.len()`, since a comment becomes as many blanks as it has bytes.
        let mut pending = String::new();
        let mut at = 0;
        while let Some(next) = text[at..].chars().next() {
            let rest = &text[at..];
            let item = || file.respelled(at - pending.len(), &pending).trimmed();
            if let Some(len) = comment(file, at)? {
                pending.extend(std::iter::repeat_n(' ', if pending.is_empty() { 0 } else { len }));
                at += len;
            } else if next == ';' {
                self.push(item(), remark(&rest[1..]))?;
                pending.clear();
                at += 1;
            } else if next == '#' {
                self.refuse_unfinished(&item())?;
                pending.clear();
                at += self.directive(file, at, files, depth)?;
            } else if pending.is_empty() && (next == ',' || next.is_whitespace()) {
                // KPP passes over a comma between two items, and GEOS-Chem has some between their comments.
                at += next.len_utf8();
            } else {
                pending.push(next);
                at += next.len_utf8();
            }
        }
        self.refuse_unfinished(&file.respelled(at - pending.len(), &pending).trimmed())
    }

    fn push(&mut self, text: Passage, remark: Option<String>) -> Result<(), Diagnostic> {
        match self.section {
            _ if text.text.is_empty() => {}
            Some(section) => self.items.push(Item { section, text, remark }),
            None => return self.refuse_unfinished(&text),
        }
        Ok(())
    }

    fn refuse_unfinished(&self, item: &Passage) -> Result<(), Diagnostic> {
        match self.section {
            _ if item.text.is_empty() => Ok(()),
            Some(_) => Err(malformed("this needs a `;` at its end", item.whole())),
            None => Err(malformed("this stands in no section, such as `#DEFVAR` or `#EQUATIONS`", item.whole())),
        }
    }

    /// Acts on the directive at a byte, and gives its length.
    fn directive(&mut self, file: &Passage, at: usize, files: &mut Files, depth: usize) -> Result<usize, Diagnostic> {
        let rest = &file.text[at..];
        let head = 1 + rest[1..].bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        let word = rest[1..head].to_ascii_uppercase();
        let Some(&(_, directive)) = DIRECTIVES.iter().find(|(words, _)| words.contains(&word.as_str())) else {
            let known = DIRECTIVES.iter().flat_map(|(words, _)| *words);
            return Err(
                malformed(format!("KPP has no `{}`", &rest[..head]), file.span(at..at + head)).suggest(&word, known)
            );
        };
        if let Directive::Section(section) = directive {
            self.section = Some(section);
            return Ok(head);
        }
        let line = &rest[..1 + rest[1..].find(['\n', '{', '#']).unwrap_or(rest.len() - 1)];
        let line = &line[..line.find(" //").or(line.find("\t//")).unwrap_or(line.len())];
        let argument = line[head..].trim().trim_matches(['"', ';']);
        let span = file.span(at..at + line.trim_end().len());
        match directive {
            Directive::Include if ATOMS.iter().any(|name| name.eq_ignore_ascii_case(argument)) => {}
            Directive::Include => self.include(argument, span, files, depth)?,
            Directive::Model => self.include(&format!("{argument}.def"), span, files, depth)?,
            Directive::Inline => return self.inline(file, at, head),
            Directive::Section(_) | Directive::Option => {}
        }
        Ok(line.len())
    }

    fn include(&mut self, name: &str, span: Span, files: &mut Files, depth: usize) -> Result<(), Diagnostic> {
        if depth == MAX_NESTING {
            return Err(limits::exceeded(MAX_NESTING, "levels of includes", span).note("a file may include itself"));
        }
        let among_models =
            || files::in_any_case(&PathBuf::from(std::env::var_os("KPP_HOME")?).join("models").join(name));
        let Some(path) = files.find(name, span).or_else(among_models) else {
            let finding = Diagnostic::invalid("io", format!("there is no file `{name}`")).at(span);
            return Err(finding.note("it is sought beside this file, beside the first, and in `$KPP_HOME/models`"));
        };
        self.file(&files.read(&path, Some(span))?, files, depth + 1)
    }

    /// Takes the block whose directive starts at a byte and is `head` long, and gives the block's length.
    fn inline(&mut self, file: &Passage, at: usize, head: usize) -> Result<usize, Diagnostic> {
        const END: &str = "#ENDINLINE";
        let rest = &file.text[at..];
        let kind = rest[head..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').find(|word| !word.is_empty());
        let kind = kind.unwrap_or_default();
        let mut start = head + rest[head..].find(kind).unwrap_or(0) + kind.len();
        let span = file.span(at..at + start);
        // A comment of KPP's may follow the kind.
        let blanks = rest[start..].bytes().take_while(|byte| b" \t".contains(byte)).count();
        start += comment(file, at + start + blanks)?.map_or(0, |len| blanks + len);
        let is_end = |&(mark, _): &(usize, &str)| {
            rest[start + mark..].get(..END.len()).is_some_and(|word| word.eq_ignore_ascii_case(END))
        };
        let Some((len, _)) = rest[start..].match_indices('#').find(is_end) else {
            return Err(malformed("this has no `#ENDINLINE`", span));
        };
        self.inlines.push(Inline {
            kind: kind.to_ascii_uppercase(),
            code: file.part(at + start..at + start + len),
            span,
        });
        Ok(start + len + END.len())
    }
}

/// The length of the comment that starts at a byte, if one does.
fn comment(file: &Passage, at: usize) -> Result<Option<usize>, Diagnostic> {
    let rest = &file.text[at..];
    if rest.starts_with('{') {
        let end = rest.find('}').ok_or_else(|| malformed("this comment has no `}`", file.span(at..at + 1)))?;
        return Ok(Some(end + 1));
    }
    Ok(rest.starts_with("//").then(|| rest.find('\n').unwrap_or(rest.len())))
}

fn remark(after: &str) -> Option<String> {
    let (inside, _) = after.trim_start_matches([' ', '\t']).strip_prefix('{')?.split_once('}')?;
    Some(Vec::from_iter(inside.split_whitespace()).join(" ")).filter(|remark| !remark.is_empty())
}
