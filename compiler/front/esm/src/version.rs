//! Versions of the format, and what each allows a file to spell. Every file is held to its own.

use crate::json::Json;
use esmc_source::{Diagnostic, Span};
use std::fmt;

const MIGRATION: &str = "migrate the file with scripts/migrate-0x-to-1.0.0.py of the EarthSciML/EarthSciAST repository";

/// A major and a minor version. Patch levels do not change the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u64, pub u64);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.0", self.0, self.1)
    }
}

impl Version {
    pub const NEWEST: Version = Version(2, 5);
    const LAST_OF_1: Version = Version(1, 3);
    /// The version after 1.0. The format's own fixtures of 1.0 rely on a few things that its rules forbid, so those
    /// are refused from here on.
    pub const STRICT: Version = Version(1, 1);
    /// The version that removed every function outside the expression language.
    pub const TEMPLATES_ONLY: Version = Version(2, 0);
    /// The version from which a field that reaches one state of a component lifts all of them.
    pub const WHOLE_LIFT: Version = Version(2, 2);
    /// The version that made templates into operators.
    pub const OPERATORS: Version = Version(2, 4);
    /// The version that lets `ic` stand anywhere in an equation.
    pub const GENERAL_IC: Version = Version(2, 5);

    /// Reads and checks the `esm` field, and records it for the whole file.
    pub fn declare(document: &Json) -> Option<Version> {
        let field = document.need("esm")?;
        let text = field.text()?;
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let Some(&[major, minor, _]) = text.split('.').map(number).collect::<Option<Vec<u64>>>().as_deref() else {
            return field.fail("schema", format!("`{text}` is not a version such as `1.3.0`"));
        };
        let (version, findings) = (Version(major, minor), field.findings());
        if major == 0 {
            let finding = Diagnostic::unsupported("version_too_old", format!("format {text} is older than 1.0.0"))
                .note("1.0.0 has two types of variable, `unknown` and `parameter`, and defines observed ones by equations")
                .advise(MIGRATION);
            return findings.fail(finding.at(field.span()));
        }
        if major > Self::NEWEST.0 {
            let message = format!("format {text} is newer than esmc, which reads 1.0.0 to {}", Self::NEWEST);
            return findings.fail(Diagnostic::unsupported("version_too_new", message).at(field.span()));
        }
        if let Some(known) = version.beyond() {
            let message = format!("format {text} is newer than {known}, and is read by the rules of that version");
            findings.add(Diagnostic::warning("newer_minor_version", message).at(field.span()));
        }
        document.set_version(version);
        Some(version)
    }

    /// The last known version of this generation, if this one is later.
    fn beyond(self) -> Option<Version> {
        Some(if self.0 == 1 { Self::LAST_OF_1 } else { Self::NEWEST }).filter(|&known| self > known)
    }

    /// The finding for a construct that esmc does not know: a slip, unless the file is newer than esmc.
    pub fn unknown(self, message: String) -> Diagnostic {
        match self.beyond() {
            None => Diagnostic::invalid("schema", message),
            Some(known) => Diagnostic::unsupported("unknown_construct", message)
                .note(format!("the file declares format {self}, and esmc knows the constructs of {known}")),
        }
    }
}

/// Refuses `what` in a file that declares a version from before it arrived.
pub fn since(json: &Json, arrival: Version, code: &'static str, what: &str, span: Span) {
    // A 1.0 file that says `aggregate` is read as the 1.1 file that it would be with `faq`.
    let is_raised = || arrival == Version(1, 1) && what != "`faq`" && json.root().mentions("aggregate");
    if json.version() < arrival && !is_raised() {
        let finding = Diagnostic::invalid(code, format!("{what} needs format {arrival} or later")).at(span);
        json.findings().add(finding.advise(format!("declare `\"esm\": \"{arrival}\"`")));
    }
}

/// A field that 2.4 renamed, under either name. The old one earns a warning in a file that could use the new one.
pub fn renamed(json: &Json, old: &str, new: &str) -> Option<Json> {
    let Some(span) = json.key(old) else { return json.get(new) };
    if json.has(new) {
        let message = format!("`{old}` is the old name of `{new}`, so only one of them may be given");
        return json.findings().fail(Diagnostic::invalid("schema", message).at(span));
    }
    if json.version() >= Version::OPERATORS {
        json.warn_once("deprecated_field", format!("`{old}` is now called `{new}`"), span);
    }
    json.get(old)
}

/// The block that defines templates.
pub fn templates(json: &Json) -> Option<Json> {
    renamed(json, "expression_templates", "operators")
}

/// Whether a component or a library follows the rules of 2.4: its file says so, or it uses the names of 2.4.
pub fn has_operators(owner: &Json) -> bool {
    owner.version() >= Version::OPERATORS || owner.has("operators") || owner.has("operator_imports")
}

/// The field that imports templates.
pub fn imports(json: &Json) -> Option<Json> {
    renamed(json, "expression_template_imports", "operator_imports")
}

/// What a 2.x file writes in place of an operator that 2.0 removed.
pub fn replacement(op: &str) -> Option<&'static str> {
    Some(match op {
        "aggregate" => "write `faq`",
        "fn" => "use the definition of the same name in `esm:std/calendar.esm` or `esm:std/interp.esm`",
        "table_lookup" => "use `linear` or `bilinear` of `esm:std/interp.esm` on `const` arrays",
        "skolem" => "use `pair_key` or `edge_key` of `esm:std/relational.esm`",
        "rank" => "use `rank_of` of `esm:std/relational.esm`",
        "argmin" | "argmax" => "use the definition of the same name in `esm:std/relational.esm`",
        "polygon_intersection_area" => {
            "use `overlap_area_planar` or `overlap_area_spherical` of `esm:std/geometry.esm`"
        }
        "intersect_polygon" => "keep this component in a 1.x file and mount it",
        _ => return None,
    })
}

/// Whether the name of a removed operator is now that of a definition in the standard library.
pub fn is_reused(op: &str) -> bool {
    matches!(op, "argmin" | "argmax")
}

/// The finding for something that 2.0 removed.
pub fn removed(what: &str, advice: &str, span: Span) -> Diagnostic {
    Diagnostic::invalid("removed_op", format!("`{what}` was removed in format 2.0.0")).at(span).advise(advice)
}

/// The finding for the `data_loaders` of format 0.x.
pub fn removed_loaders(span: Span) -> Diagnostic {
    Diagnostic::invalid("removed_field", "`data_loaders` was removed in format 1.0.0")
        .at(span)
        .note("a file is now described in `data_sources`, and a parameter reads it by an `update` of the kind `data`")
        .advise(MIGRATION)
}

/// Old spellings of operators, the current ones, and the version from which the old one earns a warning.
const RESPELLED: [(&str, &str, Version); 6] = [
    ("aggregate", "faq", Version(1, 1)),
    ("neg", "-", Version(2, 3)),
    ("pow", "^", Version(2, 3)),
    ("apply_expression_template", "apply_operator", Version::OPERATORS),
    ("δ", "partial", Version::OPERATORS),
    ("∂", "partial", Version::OPERATORS),
];

/// The one spelling that the rest of the loader knows for the `op` field `json`.
pub fn operator<'a>(json: &Json, op: &'a str) -> Option<&'a str> {
    let (version, span) = (json.version(), json.span());
    if let Some(advice) = replacement(op).filter(|_| version >= Version::TEMPLATES_ONLY) {
        return json.findings().fail(removed(op, advice, span));
    }
    match op {
        "arrayop" => return json.fail("removed_op", "`arrayop` was removed in format 0.8.0; write `faq`"),
        "faq" => since(json, Version(1, 1), "faq_version_too_old", "`faq`", span),
        _ => {}
    }
    let Some(&(_, current, from)) = RESPELLED.iter().find(|(old, ..)| *old == op) else { return Some(op) };
    if version >= from {
        let code = if op == "aggregate" { "deprecated_op_alias" } else { "deprecated_op" };
        json.warn_once(code, format!("`{op}` is now written `{current}`"), span);
    }
    Some(current)
}

/// What a document calls the independent variable.
pub fn time_name(document: &Json) -> String {
    document.get("domain").and_then(|domain| domain.string_at("independent_variable")).unwrap_or_else(|| "t".into())
}

/// Warns of what a component still writes in a way that its file's version has replaced.
pub fn check_deprecated(component: &Json) {
    let kind = component.get("system_kind").filter(|kind| kind.as_text().is_some_and(|kind| &**kind == "pde"));
    if let Some(kind) = kind.filter(|_| component.version() >= Version::OPERATORS) {
        kind.warn_once("deprecated_system_kind", "the system kind `pde` is ignored".into(), kind.span());
    }
    if let Some(span) = component.key("initialization_equations").filter(|_| component.version() >= Version::GENERAL_IC)
    {
        let message = "`initialization_equations` are now written among `equations`, with `ic`";
        component.warn_once("deprecated_field", message.into(), span);
    }
}
