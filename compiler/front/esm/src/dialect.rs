//! What each version of the format lets a file spell, and what is said of a spelling that is too new or too old.

use crate::json::Json;
use crate::version::Version;
use esmc_source::{Diagnostic, Span};

const MIGRATION: &str = "migrate the file with scripts/migrate-0x-to-1.0.0.py of the EarthSciML/EarthSciAST repository";

/// Reads and checks the `esm` field, and records it for the whole file.
pub fn declare_version(document: &Json) -> Option<()> {
    let findings = document.findings();
    let field = document.need("esm")?;
    let text = field.text()?;
    let Some(version) = Version::parse(&text) else {
        return field.fail("schema", format!("`{text}` is not a version such as `1.3.0`"));
    };
    if version.major == 0 {
        let finding = Diagnostic::unsupported("version_too_old", format!("format {text} is older than 1.0.0"))
            .note("1.0.0 has two types of variable, `unknown` and `parameter`, and defines observed ones by equations")
            .advise(MIGRATION);
        return findings.fail(finding.at(field.span()));
    }
    if version.major > Version::NEWEST.major {
        let message = format!("format {text} is newer than esmc, which reads 1.0.0 to {}", Version::NEWEST);
        return findings.fail(Diagnostic::unsupported("version_too_new", message).at(field.span()));
    }
    if let Some(known) = version.beyond() {
        let message = format!("format {text} is newer than {known}, and is read by the rules of that version");
        findings.add(Diagnostic::warning("newer_minor_version", message).at(field.span()));
    }
    document.set_version(version);
    Some(())
}

/// The version that renamed `aggregate` to `faq`.
const FAQ: Version = Version::new(1, 1);

/// Refuses `what` in a file that declares a version from before it arrived.
pub fn since(json: &Json, arrival: Version, code: &'static str, what: &str, span: Span) {
    // A 1.0 file that says `aggregate` is read as the 1.1 file that it would be with `faq`.
    if json.version() < arrival && !(arrival == FAQ && json.root().mentions("aggregate")) {
        refuse_as_too_new(json, arrival, code, what, span);
    }
}

fn refuse_as_too_new(json: &Json, arrival: Version, code: &'static str, what: &str, span: Span) {
    let finding = Diagnostic::invalid(code, format!("{what} needs format {arrival} or later")).at(span);
    json.findings().add(finding.advise(format!("declare `\"esm\": \"{arrival}\"`")));
}

/// A field that 2.4 renamed, under either name. The old one earns a warning in a file that could use the new one.
fn renamed(json: &Json, old: &str, new: &str) -> Option<Json> {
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

/// An operator that has a new name.
struct Respelled {
    old: &'static str,
    new: &'static str,
    /// The version from which the old name earns a warning.
    since: Version,
}

const RESPELLED: [Respelled; 6] = [
    Respelled { old: "aggregate", new: "faq", since: FAQ },
    Respelled { old: "neg", new: "-", since: Version::new(2, 3) },
    Respelled { old: "pow", new: "^", since: Version::new(2, 3) },
    Respelled { old: "apply_expression_template", new: "apply_operator", since: Version::OPERATORS },
    Respelled { old: "δ", new: "partial", since: Version::OPERATORS },
    Respelled { old: "∂", new: "partial", since: Version::OPERATORS },
];

/// The one spelling that the rest of the loader knows for the `op` field `json`.
pub fn operator<'a>(json: &Json, op: &'a str) -> Option<&'a str> {
    let version = json.version();
    let span = json.span();
    if let Some(advice) = replacement(op).filter(|_| version >= Version::TEMPLATES_ONLY) {
        return json.findings().fail(removed(op, advice, span));
    }
    match op {
        "arrayop" => return json.fail("removed_op", "`arrayop` was removed in format 0.8.0; write `faq`"),
        "faq" if version < FAQ => refuse_as_too_new(json, FAQ, "faq_version_too_old", "`faq`", span),
        _ => {}
    }
    let Some(&Respelled { new, since, .. }) = RESPELLED.iter().find(|respelled| respelled.old == op) else {
        return Some(op);
    };
    if version >= since {
        let code = if op == "aggregate" { "deprecated_op_alias" } else { "deprecated_op" };
        json.warn_once(code, format!("`{op}` is now written `{new}`"), span);
    }
    Some(new)
}

/// What a document calls the independent variable.
pub fn time_name(document: &Json) -> String {
    document.get("domain").and_then(|domain| domain.string_at("independent_variable")).unwrap_or_else(|| "t".into())
}

/// Warns of what a component still writes in a way that its file's version has replaced.
pub fn check_deprecated(component: &Json) {
    let kind = component.get("system_kind").filter(|kind| kind.is_text("pde"));
    if let Some(kind) = kind.filter(|_| component.version() >= Version::OPERATORS) {
        kind.warn_once("deprecated_system_kind", "the system kind `pde` is ignored".into(), kind.span());
    }
    if let Some(span) = component.key("initialization_equations").filter(|_| component.version() >= Version::GENERAL_IC)
    {
        let message = "`initialization_equations` are now written among `equations`, with `ic`";
        component.warn_once("deprecated_field", message.into(), span);
    }
}
