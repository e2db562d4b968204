//! Declarations of variables.

use super::terms::{self, Name, Term};
use super::tokens::{Class, Token, after_brackets, bracketed, split, word_at};
use esmc_source::Diagnostic;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    /// Of any kind: all are read as binary64.
    Real,
    Integer,
    Logical,
    /// A derived type, in which a host keeps its state.
    Structure,
    /// Something that is not translated, as a message calls it.
    Other(&'static str),
}

pub struct Declaration {
    pub name: Name,
    pub of: Type,
    pub is_array: bool,
    /// Whether it is a `PARAMETER`.
    pub is_constant: bool,
    pub initial: Option<Result<Term, Diagnostic>>,
}

impl Declaration {
    /// A scalar without a value.
    pub fn bare(name: Name, of: Type) -> Declaration {
        Declaration { name, of, is_array: false, is_constant: false, initial: None }
    }
}

/// The type that `tokens` start with, and what follows it and its kind.
pub(super) fn leading_type(tokens: &[Token]) -> Option<(Type, &[Token])> {
    let (of, words) = match (word_at(tokens, 0), word_at(tokens, 1)) {
        ("real" | "doubleprecision", _) => (Type::Real, 1),
        ("double", "precision") => (Type::Real, 2),
        ("integer", _) => (Type::Integer, 1),
        ("logical", _) => (Type::Logical, 1),
        ("character", _) => (Type::Other("a string"), 1),
        ("complex", _) => (Type::Other("complex"), 1),
        ("type" | "class", "(") => (Type::Structure, 1),
        _ => return None,
    };
    let rest = &tokens[words..];
    Some((of, if word_at(rest, 0) == "*" { rest.get(2..)? } else { after_brackets(rest) }))
}

/// What a statement declares, if it is a declaration.
pub(super) fn read(tokens: &[Token]) -> Option<Vec<Declaration>> {
    let (of, rest) = leading_type(tokens)?;
    let (attributes, entities) = match split(rest, "::")[..] {
        [attributes, entities] => (split(attributes, ","), entities),
        _ => (Vec::new(), rest),
    };
    let attribute = |word: &str| attributes.iter().find(|attribute| word_at(attribute, 0) == word);
    let shared_shape = attribute("dimension").and_then(|dimension| bracketed(&dimension[1..]));
    let is_constant = attribute("parameter").is_some();

    let entity = |tokens: &[Token]| {
        let (name, rest) = tokens.split_first().filter(|(name, _)| name.class == Class::Name)?;
        let shape = bracketed(rest).or(shared_shape).map(|[shape, _]| shape);
        let rest = after_brackets(rest);
        let initial = (word_at(rest, 0) == "=").then(|| terms::parse(&rest[1..], name.span));
        let of = if shape.is_some_and(has_lower_bound) { Type::Other("an array with a lower bound") } else { of };
        Some(Declaration { name: Name::of(name), of, is_array: shape.is_some(), is_constant, initial })
    };
    Some(split(entities, ",").into_iter().filter_map(entity).collect())
}

fn has_lower_bound(shape: &[Token]) -> bool {
    let starts_elsewhere = |axis: &&[Token]| match split(axis, ":")[..] {
        [lower, _] => !lower.is_empty() && (lower.len() > 1 || lower[0].word != "1"),
        _ => false,
    };
    split(shape, ",").iter().any(starts_elsewhere)
}

/// The names that a `USE` statement gives to things of other names.
pub(super) fn renamings(tokens: &[Token]) -> impl Iterator<Item = Declaration> {
    let renamed = tokens.windows(2).filter(|pair| pair[1].word == "=>");
    renamed.map(|pair| Declaration::bare(Name::of(&pair[0]), Type::Other("renamed by `USE`")))
}
