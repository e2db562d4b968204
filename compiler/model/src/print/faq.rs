//! Spells a `faq` as a map around a reduction: `[i in rows: sum(k in columns if k != i: A[i, k] * x[k])]`.

use super::piece::Pieces;
use super::text;
use crate::{Faq, Join, JoinKey, Model, Range, Reduce, Symbol, VarId};
use rustc_hash::FxHashMap;

pub(super) fn spell_faq(model: &Model, faq: &Faq) -> Pieces {
    let mut unplaced: FxHashMap<Symbol, &Range> = faq.ranges.iter().map(|(index, range)| (*index, range)).collect();
    let outputs: Vec<String> = (faq.output.iter())
        .map(|axis| axis.map_or("1".to_owned(), |index| binding(model, index, unplaced.remove(&index))))
        .collect();
    let reduced: Vec<String> = (faq.ranges.iter())
        .filter(|(index, _)| unplaced.contains_key(index))
        .map(|(index, range)| binding(model, *index, Some(range)))
        .collect();

    let term = conditions(model, faq).text(":").gap("").expr(faq.body);
    let term = match faq.key {
        Some(key) => term.text(",").gap("key ").expr(key),
        None => term,
    };
    let head = |open: &str, bindings: Vec<String>| Pieces::starting(open).separated(",", bindings, Pieces::text);
    if faq.distinct {
        return head("distinct(", [outputs, reduced].concat()).then(term).text(")");
    }
    if reduced.is_empty() && faq.reduce == Reduce::Sum {
        return head("[", outputs).then(term).text("]");
    }
    let reduction = head(&format!("{}(", reduction_name(model, faq.reduce)), reduced).then(term).text(")");
    if outputs.is_empty() { reduction } else { head("[", outputs).text(":").gap("").then(reduction).text("]") }
}

fn reduction_name(model: &Model, reduce: Reduce) -> String {
    match reduce {
        Reduce::Sum => "sum".to_owned(),
        Reduce::Product => "product".to_owned(),
        Reduce::Max => "max".to_owned(),
        Reduce::Min => "min".to_owned(),
        Reduce::Any => "any".to_owned(),
        Reduce::ArgMin(index) => format!("argmin[{}]", index_name(model, index)),
        Reduce::ArgMax(index) => format!("argmax[{}]", index_name(model, index)),
    }
}

pub(super) fn index_name(model: &Model, index: Symbol) -> String {
    text::name(model.exprs.name(index))
}

/// `i in range`, or `i` alone where the range follows from the arrays or has been given already.
fn binding(model: &Model, index: Symbol, range: Option<&Range>) -> String {
    let index = index_name(model, index);
    match range {
        None | Some(Range::Inferred) => index,
        Some(Range::Dense { start, step: 1, stop }) => format!("{index} in {start}..{stop}"),
        Some(Range::Dense { start, step, stop }) => format!("{index} in {start}..{stop} by {step}"),
        Some(Range::Set(set, parents)) => {
            let set = text::name(&model.sets[*set].name);
            let row: Vec<String> = parents.iter().map(|&parent| index_name(model, parent)).collect();
            if row.is_empty() { format!("{index} in {set}") } else { format!("{index} in {set}[{}]", row.join(", ")) }
        }
    }
}

/// The joins and the filter.
fn conditions(model: &Model, faq: &Faq) -> Pieces {
    let joins =
        faq.joins.iter().fold(Pieces::default(), |pieces, join| pieces.gap("join ").then(spell_join(model, join)));
    match faq.filter {
        Some(filter) => joins.gap("if ").expr(filter),
        None => joins,
    }
}

fn spell_join(model: &Model, join: &Join) -> Pieces {
    match join {
        Join::On { pairs, symbols } => {
            let key = |pieces: Pieces, key: JoinKey, side: usize| {
                let pieces = match key {
                    JoinKey::Loop(index) => pieces.text(index_name(model, index)),
                    JoinKey::Set(set) => pieces.text(text::name(&model.sets[set].name)),
                    JoinKey::Column(column) => pieces.variable(column),
                };
                pieces.text(symbols.map_or(String::new(), |at| format!("[{}]", index_name(model, at[side]))))
            };
            let equality = |pieces, &[left, right]: &[JoinKey; 2]| key(key(pieces, left, 0).text(" == "), right, 1);
            Pieces::default().separated(" and", pairs, equality)
        }
        Join::Overlap { source, target, eps } => {
            let envelope = |pieces: Pieces, factors: &Vec<VarId>| {
                pieces.text("(").separated(",", factors.iter().copied(), Pieces::variable).text(")")
            };
            let slack = if eps.0 == 0.0 { String::new() } else { format!(" within {}", text::number(eps.0)) };
            Pieces::default().separated(" overlaps", [source, target], envelope).text(slack)
        }
    }
}
