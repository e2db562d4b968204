//! Reads JSON into terms, in the one spelling that the rest of the loader knows.

use super::names::FIELDS;
use super::{Operation, Term, TermId, Terms};
use crate::dialect;
use crate::findings::{all, deep};
use crate::json::{Json, Text, Value};
use crate::version::Version;
use esmc_model::{Literal, Real};
use std::sync::{Arc, LazyLock};

static KEYS: LazyLock<Vec<&str>> =
    LazyLock::new(|| ["op", "args"].into_iter().chain(FIELDS.iter().map(|(field, _)| *field)).collect());

impl Terms {
    /// An expression of an equation, an event or a declaration.
    pub fn read(&mut self, json: &Json) -> Option<TermId> {
        Reader { terms: self, in_template: false }.expression(json)
    }

    /// The body or the pattern of a template.
    pub fn read_template(&mut self, json: &Json) -> Option<TermId> {
        Reader { terms: self, in_template: true }.expression(json)
    }
}

struct Reader<'a> {
    terms: &'a mut Terms,
    in_template: bool,
}

impl Reader<'_> {
    fn add(&mut self, term: Term, json: &Json) -> Option<TermId> {
        let id = self.terms.intern(term, json.span());
        let slot = &mut self.terms.slots[id];
        slot.latest = json.span();
        if self.in_template {
            slot.in_template = Some(json.span());
        }
        Some(id)
    }

    fn expression(&mut self, json: &Json) -> Option<TermId> {
        match json.value() {
            Value::Object => deep(|| self.operation(json)),
            Value::Array | Value::Null | Value::Flag(_) => json.mistyped("a number, a name or an operator"),
            _ => self.structure(json),
        }
    }

    /// Anything: its meaning is checked once templates have been substituted into it.
    fn structure(&mut self, json: &Json) -> Option<TermId> {
        let term = match json.value() {
            Value::Null => return json.mistyped("a value"),
            Value::Flag(flag) => Term::Flag(*flag),
            Value::Number(number) => Term::Number(Real(*number)),
            Value::Text(name) => Term::Name(name.clone()),
            Value::Array => Term::List(all(json.items().iter().map(|item| deep(|| self.structure(item))))?),
            Value::Object if json.has("op") => return self.expression(json),
            Value::Object => return self.map(json, Self::structure),
        };
        self.add(term, json)
    }

    fn map(&mut self, json: &Json, read: fn(&mut Self, &Json) -> Option<TermId>) -> Option<TermId> {
        json.is_object().then_some(()).or_else(|| json.mistyped("an object"))?;
        let entries = json.entries().into_iter().map(|entry| Some((entry.name, deep(|| read(self, &entry.value))?)));
        let mut entries = all(entries)?;
        entries.sort();
        self.add(Term::Map(entries), json)
    }

    fn operation(&mut self, json: &Json) -> Option<TermId> {
        let spelling = json.fields(&KEYS)?.need("op")?;
        let written = spelling.text()?;
        spelling.check(is_operator_name(&written), "schema", "this is not the name of an operator")?;
        // From 2.4, `argmin` without the field `arg` calls the definition of that name.
        let is_call = dialect::is_reused(&written) && json.version() >= Version::OPERATORS && !json.has("arg");
        let op = if is_call { Some(&*written) } else { dialect::operator(&spelling, &written) };
        // `neg` is about to be spelled `-`, which would take a second operand.
        if &*written == "neg" && json.list("args").len() != 1 {
            return spelling.fail("operator_arity", "`neg` takes 1 operand");
        }
        let args = all(json.list("args").iter().map(|arg| self.expression(arg)));
        let fields = json.entries().into_iter().filter_map(|entry| {
            let (name, _) = FIELDS.iter().find(|(name, _)| **name == *entry.name)?;
            Some(self.field(name, &entry.value, &written).map(|value| (*name, value)))
        });
        let mut fields = all(fields)?;
        fields.sort();
        let op: Text = if op? == &*written { written.clone() } else { op?.into() };
        self.add(Term::Op(Operation { op, args: args?, fields }), json)
    }

    fn field(&mut self, name: &str, json: &Json, op: &str) -> Option<TermId> {
        match name {
            "expr" | "filter" | "key" | "lower" | "upper" => return self.expression(json),
            "axes" | "bindings" => return self.map(json, Self::expression),
            "ranges" | "attrs" => return self.map(json, Self::structure),
            "value" if json.is_array() => return self.add(Term::Data(Literal(Arc::new(json.array()?))), json),
            "units" => {
                json.check(op == "const", "schema", "only a `const` may declare `units`")?;
                dialect::since(
                    json,
                    Version::new(1, 2),
                    "const_units_version_too_old",
                    "`units` on a `const`",
                    json.span(),
                );
            }
            "wrt" | "dim" | "var" => {
                let axis = json.text()?;
                if op == "D" && name == "wrt" && &*axis != "t" && json.version() >= Version::OPERATORS {
                    if *axis == dialect::time_name(&json.root()) {
                        return self.add(Term::Name("t".into()), json);
                    }
                    json.warn_once("deprecated_op", "a `D` along an axis is now called `partial`".into(), json.span());
                }
                self.terms.axes.insert(axis);
            }
            "expect_cadence" => drop(json.keyword(&["const", "discrete", "continuous"])?),
            _ => {}
        }
        self.structure(json)
    }
}

/// Whether `name` is a word, or a sign such as `<=`.
fn is_operator_name(name: &str) -> bool {
    let is_word = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
    let is_sign = !name.is_empty() && name.chars().all(|c| "-+*/^<>=!∂".contains(c));
    is_word || is_sign
}
