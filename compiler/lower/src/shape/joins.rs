//! Turns the joins of a `faq` into conditions. A join names columns and sets, and their shapes decide at which of the
//! indices they are read.

use super::infer::Shapes;
use crate::analysis::conditions::{Condition, Envelope, Key};
use crate::analysis::loops::{indices, is_output, set_of};
use crate::analysis::patterns::conjuncts;
use crate::axes::show_axes;
use crate::refusal::{Lowered, Refusal, both};
use esmc_model::{ExprId, Faq, Join, JoinKey, Member, SetKind, Symbol, VarId};

/// The joins of the `faq` that is the node `id`, and then the parts of its filter.
pub fn conditions<'faq>(shapes: &mut Shapes, id: ExprId, faq: &'faq Faq) -> Lowered<Vec<Condition<'faq>>> {
    let exprs = &shapes.system.model.exprs;
    let mut resolver = Resolver { shapes, id, faq };
    let mut conditions = Vec::new();
    for join in &faq.joins {
        match join {
            Join::On { pairs, symbols } => {
                for &pair in pairs {
                    conditions.push(resolver.equality(pair, *symbols)?);
                }
            }
            Join::Overlap { source, target, eps } => {
                let left = resolver.envelope(source, Side::Left, eps.0);
                let right = resolver.envelope(target, Side::Right, eps.0);
                conditions.push(Condition::Overlap(both(left, right)?));
            }
        }
    }
    conditions.extend(conjuncts(exprs, faq.filter).into_iter().map(Condition::Holds));
    Ok(conditions)
}

#[derive(Clone, Copy)]
enum Side {
    Left = 0,
    Right = 1,
}

struct Resolver<'a, 'measure, 'm> {
    shapes: &'a mut Shapes<'measure, 'm>,
    id: ExprId,
    faq: &'a Faq,
}

impl Resolver<'_, '_, '_> {
    /// `named` are the indices at which the document says that the keys are read.
    fn equality(&mut self, [left, right]: [JoinKey; 2], named: Option<[Symbol; 2]>) -> Lowered<Condition<'static>> {
        let left = self.key(left, Side::Left, named.map(|[left, _]| left));
        let right = self.key(right, Side::Right, named.map(|[_, right]| right));
        let keys = both(left, right)?;
        if let [Some(left), Some(right)] = keys.map(|key| self.is_text(key))
            && left != right
        {
            return Err(Refusal::invalid(self.id, "join_key_type_mismatch", "a join compares names with numbers"));
        }
        Ok(Condition::Equal(keys))
    }

    fn envelope<'faq>(&mut self, factors: &'faq [VarId], side: Side, slack: f64) -> Lowered<Envelope<'faq>> {
        Ok(Envelope { factors, symbol: self.column_index(factors[0], side, None)?, slack })
    }

    fn key(&mut self, key: JoinKey, side: Side, named: Option<Symbol>) -> Lowered<Key> {
        let model = self.shapes.system.model;
        match key {
            JoinKey::Column(column) => {
                let shape = self.shapes.of_variable(column);
                if shape.len() != 1 {
                    let name = &model.variables[column].name;
                    let text =
                        format!("the join key `{name}` has the shape {}, not one axis", show_axes(model, &shape));
                    return Err(Refusal::shape_mismatch(self.id, text));
                }
                Ok(Key::Column(column, self.column_index(column, side, named)?))
            }
            JoinKey::Loop(symbol) => self.choose_index(&[symbol], named, model.exprs.name(symbol)).map(Key::Member),
            JoinKey::Set(set) => {
                let is_over_set = |&symbol: &Symbol| set_of(self.faq, symbol) == Some(set);
                let candidates: Vec<Symbol> = canonical_order(self.faq).filter(is_over_set).collect();
                self.choose_index(&candidates, named, &model.sets[set].name).map(Key::Member)
            }
        }
    }

    /// Whether the values of a key are names or numbers, unless they are both or there are none.
    fn is_text(&self, key: Key) -> Option<bool> {
        if let Key::Member(symbol) = key
            && let Some(set) = set_of(self.faq, symbol)
            && let SetKind::Categorical(members) = &self.shapes.system.model.sets[set].kind
        {
            let mut are_texts = members.iter().map(|member| matches!(member, Member::Text(_)));
            return are_texts.next().filter(|&first| are_texts.all(|is_text| is_text == first));
        }
        Some(false)
    }

    /// The index at which a column is read: the one over its first axis, or of two the one on its side.
    fn column_index(&mut self, column: VarId, side: Side, named: Option<Symbol>) -> Lowered<Symbol> {
        let faq = self.faq;
        let axis = self.shapes.of_variable(column).first().copied();
        let is_over_axis = |&symbol: &Symbol| match (axis, self.shapes.of_index(faq, symbol)) {
            (Some(axis), Some(range)) if axis.set.is_some() => axis.set == range.set,
            (Some(axis), Some(range)) => axis.len == range.len && named == Some(symbol),
            _ => false,
        };
        let candidates: Vec<Symbol> = canonical_order(faq).filter(is_over_axis).collect();
        let named = named.or((candidates.len() == 2).then(|| candidates[side as usize]));
        self.choose_index(&candidates, named, self.shapes.system.name(column))
    }

    /// The candidate that is named, or else the only one. `key` is what messages call the key.
    fn choose_index(&self, candidates: &[Symbol], named: Option<Symbol>, key: &str) -> Lowered<Symbol> {
        let show = |&symbol: &Symbol| format!("`{}`", self.shapes.system.model.exprs.name(symbol));
        match (named, candidates) {
            (Some(symbol), _) if candidates.contains(&symbol) => Ok(symbol),
            (None, &[symbol]) => Ok(symbol),
            (Some(symbol), _) => {
                let text = format!("the join key `{key}` cannot be read at {}", show(&symbol));
                Err(Refusal::invalid(self.id, "join_syms_unknown_symbol", text))
            }
            (None, []) => {
                let text = format!("the join key `{key}` lies along no index of its `faq`");
                Err(Refusal::invalid(self.id, "join_key_unresolved", text))
            }
            (None, _) => {
                let names = candidates.iter().map(show).collect::<Vec<_>>().join(", ");
                let text = format!("the join key `{key}` could be read at any of {names}; `syms` chooses");
                Err(Refusal::invalid(self.id, "join_side_ambiguous", text))
            }
        }
    }
}

/// The output indices in their order, and then the others by name.
fn canonical_order(faq: &Faq) -> impl Iterator<Item = Symbol> {
    let reduced = indices(faq).filter(|&symbol| !is_output(faq, symbol));
    faq.output.iter().flatten().copied().chain(reduced)
}
