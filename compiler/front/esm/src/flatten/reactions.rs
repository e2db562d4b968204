//! Turns reactions into one tendency for each species, by mass action.

use super::Flattener;
use super::resolve::{Place, Scope};
use super::units::Claim;
use crate::findings::{all, deep};
use crate::json::Json;
use crate::schema;
use esmc_model::{ComponentId, ExprId, Kind, Node, Op, VarId};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// The species of one system, with the terms of each one's tendency.
type Tendencies = FxHashMap<VarId, Vec<ExprId>>;

impl Flattener<'_, '_> {
    pub(super) fn read_reactions(&mut self, component: ComponentId) {
        let json = &self.assembly.parts[component].json;
        let species: Vec<VarId> =
            json.map("species").iter().filter_map(|entry| self.lookup(&entry.name, Some(component))).collect();
        let mut tendencies: Tendencies = species.iter().map(|&species| (species, Vec::new())).collect();
        for reaction in json.get("reactions").map(|reactions| reactions.some_items()).unwrap_or_default() {
            self.read_reaction(&reaction, component, &mut tendencies);
        }
        for species in species {
            let (terms, variable) = (tendencies.remove(&species).unwrap_or_default(), &self.model.variables[species]);
            let span = variable.span;
            if variable.kind == Kind::Unknown && (!terms.is_empty() || self.definitions(species).is_empty()) {
                let rhs = (!terms.is_empty()).then(|| self.apply(Op::Add, terms, span));
                let lhs = self.tendency_of(species, span);
                self.push_draft(self.draft(lhs, rhs, component, span));
            }
        }
    }

    fn read_reaction(&mut self, json: &Json, component: ComponentId, tendencies: &mut Tendencies) -> Option<()> {
        json.fields(&["id", "name", "substrates", "products", "rate", "reference"])?
            .need("id")
            .and_then(|id| id.text());
        json.get("reference").inspect(schema::check_reference);
        let [substrates, products] =
            ["substrates", "products"].map(|key| self.read_side(json, key, component, tendencies));
        let rate = json.need("rate").and_then(|rate| self.expression(&rate, Scope::of(component).at(Place::Rate)));
        let (substrates, products, span) = (substrates?, products?, json.span());
        json.check(
            substrates.len() + products.len() > 0,
            "null_reaction",
            "this reaction has no substrate and no product",
        )?;
        let rate = rate?;
        let speed = self.mass_action(rate, &substrates, span);
        let mut changes: Vec<(VarId, f64)> = Vec::new();
        for (species, amount) in substrates.iter().map(|&(species, amount)| (species, -amount)).chain(products) {
            match changes.iter_mut().find(|(known, _)| *known == species) {
                Some((_, net)) => *net += amount,
                None => changes.push((species, amount)),
            }
        }
        changes.retain(|(_, net)| *net != 0.0);
        let is_evolving = |species: &VarId| self.model.variables[*species].kind == Kind::Unknown;
        let changed = changes.iter().map(|(species, _)| *species).filter(is_evolving).collect();
        self.claim(Claim::Reaction { rate, substrates, changed }, component, span);
        for (species, net) in changes {
            let term = match net {
                1.0 => speed,
                -1.0 => self.apply(Op::Neg, [speed], span),
                _ => {
                    let net = self.number(net, span);
                    self.apply(Op::Mul, [net, speed], span)
                }
            };
            tendencies.get_mut(&species)?.push(term);
        }
        Some(())
    }

    fn read_side(
        &self,
        reaction: &Json,
        key: &str,
        component: ComponentId,
        species: &Tendencies,
    ) -> Option<Vec<(VarId, f64)>> {
        if reaction.key(key).is_none() {
            return reaction.fail("schema", format!("a reaction needs `{key}`, which is `null` if there are none"));
        }
        let entries = reaction.get(key).map(|side| side.some_items()).unwrap_or_default();
        all(entries.iter().map(|entry| {
            let field = entry.fields(&["species", "stoichiometry"])?.need("species")?;
            let (name, amount) = (field.text()?, entry.need("stoichiometry")?.positive());
            let Some(variable) = self.lookup(&name, Some(component)).filter(|variable| species.contains_key(variable))
            else {
                let part = &self.assembly.parts[component];
                let finding = Diagnostic::invalid(
                    "undefined_species",
                    format!("`{}` has no species `{name}`", part.component.name),
                );
                let known = std::iter::once(&part.json).flat_map(|json| json.map("species")).map(|entry| entry.name);
                return self.findings.misspelt(finding.at(field.span()), &name, known);
            };
            Some((variable, amount?))
        }))
    }

    /// The rate times each substrate to its order. A rate that divides by a substrate is cancelled against it, so
    /// that the product stays finite where the substrate is 0.
    fn mass_action(&mut self, mut rate: ExprId, substrates: &[(VarId, f64)], span: Span) -> ExprId {
        /// No mechanism has a higher order; the bound keeps a huge one from looping.
        const MOST_CANCELLED: usize = 16;
        let mut factors = Vec::new();
        for &(species, mut order) in substrates {
            let species = self.add(Node::Var(species), span);
            for _ in 0..MOST_CANCELLED.min(order as usize) {
                let Some(cancelled) = self.without(rate, species, true, &mut FxHashSet::default()) else { break };
                (rate, order) = (cancelled, order - 1.0);
            }
            factors.extend((order > 0.0).then(|| self.power(species, order, span)));
        }
        self.apply(Op::Mul, [&[rate], &factors[..]].concat(), span)
    }

    fn power(&mut self, base: ExprId, exponent: f64, span: Span) -> ExprId {
        match exponent {
            0.0 => self.number(1.0, span),
            1.0 => base,
            _ => {
                let exponent = self.number(exponent, span);
                self.apply(Op::Pow, [base, exponent], span)
            }
        }
    }

    /// A product or a quotient with one `factor` taken out of it: from below the line if `below`, else from above.
    fn without(
        &mut self,
        id: ExprId,
        factor: ExprId,
        below: bool,
        tried: &mut FxHashSet<(ExprId, bool)>,
    ) -> Option<ExprId> {
        let span = self.model.exprs.span(id);
        if id == factor {
            return (!below).then(|| self.number(1.0, span));
        }
        let Node::Apply(op @ (Op::Mul | Op::Div | Op::Neg | Op::Pow), operands) = &self.model.exprs[id] else {
            return None;
        };
        let (op, mut operands) = (*op, operands.clone());
        if op == Op::Pow {
            let Node::Number(exponent) = self.model.exprs[operands[1]] else { return None };
            let step = if below { -1.0 } else { 1.0 };
            return (operands[0] == factor && exponent.0 * step >= 1.0)
                .then(|| self.power(factor, exponent.0 - step, span));
        }
        tried.insert((id, below)).then_some(())?;
        let (position, rest) = operands.iter().enumerate().find_map(|(position, &operand)| {
            let is_divisor = op == Op::Div && position == 1;
            Some((position, deep(|| self.without(operand, factor, below != is_divisor, tried))?))
        })?;
        operands[position] = rest;
        if rest == self.number(1.0, span) && operands.len() > 1 && (op == Op::Mul || position == 1) {
            operands.remove(position);
            return Some(self.apply(Op::Mul, operands, span));
        }
        Some(self.apply(op, operands, span))
    }
}
