//! Turns an `enum` operation into the number that its file gives it.

use super::rewrite::Rewriter;
use super::rules::Rules;
use super::templates::Template;
use crate::json::{Json, Text};
use crate::term::{Operation, Term, TermId, Terms};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// The body of a library's template with each `enum` that the library itself spells turned into its number.
pub fn lower_in_library(template: &Template, rules: &Rules, library: &Json, terms: &mut Terms) -> TermId {
    let mut body = template.body;
    if rules.reach_enums() {
        body = Rewriter::new(rules, library.findings()).expand_enum_references(body, terms);
    }
    lower(body, &template.params, library, terms, &mut FxHashMap::default())
}

/// Leaves each `enum` that has one of the `open` names as an operand.
fn lower(id: TermId, open: &[Text], file: &Json, terms: &mut Terms, done: &mut FxHashMap<TermId, TermId>) -> TermId {
    if !terms.contains(id).enumeration {
        return id;
    }
    if let Some(&lowered) = done.get(&id) {
        return lowered;
    }
    let lowered = match &*terms.get(id) {
        Term::Op(operation) if &*operation.op == "enum" => {
            let is_open = |&arg: &TermId| terms.name(arg).is_some_and(|name| open.contains(&name));
            let span = terms.span(id, Span::NONE);
            let value =
                if operation.args.iter().any(is_open) { None } else { enum_value(operation, span, file, terms) };
            value.map_or(id, |value| terms.number(value, span))
        }
        _ => terms.map_children(id, |terms, child| lower(child, open, file, terms, done)),
    };
    done.insert(id, lowered);
    lowered
}

/// The number that an `enum` operation stands for in `file`.
pub fn enum_value(operation: &Operation, span: Span, file: &Json, terms: &Terms) -> Option<f64> {
    let findings = file.findings();
    let names: Option<Vec<Text>> = operation.args.iter().map(|&arg| terms.name(arg)).collect();
    let Some([name, symbol]) = names.as_deref() else {
        return findings.fail(Diagnostic::invalid("schema", "`enum` takes the name of an enum and a symbol").at(span));
    };
    let Some(members) = file.get("enums").and_then(|enums| enums.get(name)) else {
        let finding = Diagnostic::invalid("unknown_enum", format!("this file declares no enum `{name}`")).at(span);
        return findings.misspelt(finding, name, file.map("enums").into_iter().map(|entry| entry.name));
    };
    let Some(member) = members.get(symbol) else {
        let finding = Diagnostic::invalid("unknown_enum_symbol", format!("`{name}` has no symbol `{symbol}`")).at(span);
        return findings.misspelt(finding, symbol, members.entries().into_iter().map(|entry| entry.name));
    };
    member.number()
}
