//! Turns the reactions of one system into one tendency for each species, by mass action.

use crate::findings::{all, deep};
use crate::flatten::draft::{Graph, Relation, Store, System};
use crate::flatten::names::Names;
use crate::flatten::resolve::{Place, Resolver, Scope};
use crate::json::Json;
use crate::schema;
use esmc_model::{ComponentId, ExprId, Node, Op, Participant, Reaction, VarId, VariableKind};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// No mechanism has a higher order; the bound keeps a huge one from looping.
const MOST_CANCELLED: usize = 16;

/// What one turn of a reaction adds to a species.
#[derive(Clone, Copy)]
struct Change {
    species: VarId,
    net: f64,
}

pub fn read(component: ComponentId, resolver: &mut Resolver, store: &mut Store, system: &mut System) {
    let names = resolver.names;
    let json = &names.assembly.parts[component].json;
    let species: Vec<VarId> =
        json.map("species").iter().filter_map(|entry| names.lookup(&entry.name, Some(component))).collect();
    let mechanism = Mechanism { component, names, species: species.iter().copied().collect() };

    let mut terms: FxHashMap<VarId, Vec<(usize, ExprId)>> = FxHashMap::default();
    for json in json.get("reactions").map(|reactions| reactions.some_items()).unwrap_or_default() {
        let Some(reaction) = mechanism.read_reaction(&json, system.reactions.len(), resolver, store) else { continue };
        let changes = net_changes(&reaction);
        for &Change { species, net } in &changes {
            let term = multiple(reaction.speed, net, reaction.span, &mut store.graph);
            terms.entry(species).or_default().push((reaction.serial, term));
        }
        let changed = changes.iter().map(|change| change.species);
        let changed = changed.filter(|&species| store.variables[species].kind == VariableKind::Unknown).collect();
        let relation = Relation::Reaction { rate: reaction.rate, substrates: reaction.substrates.clone(), changed };
        system.claims.add(relation, component, reaction.span);
        system.reactions.push(reaction);
    }

    for species in species {
        let (serials, terms): (Vec<_>, Vec<_>) = terms.remove(&species).unwrap_or_default().into_iter().unzip();
        let span = store.variables[species].span;
        // A species that no reaction changes stays constant, unless a constraint equation defines it.
        let is_constrained = terms.is_empty() && system.drafts.definitions(species).next().is_some();
        if store.variables[species].kind == VariableKind::Unknown && !is_constrained {
            let rhs = (!terms.is_empty()).then(|| store.graph.apply(Op::Add, terms, span));
            let lhs = store.graph.tendency(species, span);
            let mut draft = system.drafts.draft(lhs, rhs, component, span, store);
            system.drafts.attribute_to_reactions(&mut draft, serials);
            system.drafts.push(draft);
        }
    }
}

/// A reaction system, as its reactions see it.
struct Mechanism<'a> {
    component: ComponentId,
    names: &'a Names<'a>,
    species: FxHashSet<VarId>,
}

impl Mechanism<'_> {
    fn read_reaction(
        &self,
        json: &Json,
        serial: usize,
        resolver: &mut Resolver,
        store: &mut Store,
    ) -> Option<Reaction> {
        json.fields(&["id", "name", "substrates", "products", "rate", "reference"])?;
        let id = json.need("id").and_then(|id| id.text());
        json.get("reference").inspect(schema::check_reference);
        let substrates = self.read_side(json, "substrates");
        let products = self.read_side(json, "products");
        let scope = Scope::of(self.component).at(Place::Rate);
        let rate = json.need("rate").and_then(|rate| resolver.reader(store, scope).expression(&rate));
        let substrates = substrates?;
        let products = products?;
        let is_null = substrates.is_empty() && products.is_empty();
        json.check(!is_null, "null_reaction", "this reaction has no substrate and no product")?;
        let rate = rate?;
        let speed = mass_action(rate, &substrates, json.span(), &mut store.graph);
        Some(Reaction {
            component: self.component,
            serial,
            id: id.as_deref().unwrap_or_default().to_owned(),
            name: json.unchecked_string("name"),
            substrates,
            products,
            rate,
            speed,
            span: json.span(),
        })
    }

    fn read_side(&self, reaction: &Json, key: &str) -> Option<Vec<Participant>> {
        if reaction.key(key).is_none() {
            return reaction.fail("schema", format!("a reaction needs `{key}`, which is `null` if there are none"));
        }
        let entries = reaction.get(key).map(|side| side.some_items()).unwrap_or_default();
        all(entries.iter().map(|entry| self.read_participant(entry)))
    }

    fn read_participant(&self, json: &Json) -> Option<Participant> {
        let field = json.fields(&["species", "stoichiometry"])?.need("species")?;
        let name = field.text()?;
        let stoichiometry = json.need("stoichiometry")?.positive();
        let Some(species) = self.names.lookup(&name, Some(self.component)).filter(|id| self.species.contains(id))
        else {
            let part = &self.names.assembly.parts[self.component];
            let message = format!("`{}` has no species `{name}`", part.component.name);
            let known = part.json.map("species").into_iter().map(|entry| entry.name);
            return json.findings().misspelt(
                Diagnostic::invalid("undefined_species", message).at(field.span()),
                &name,
                known,
            );
        };
        Some(Participant { species, stoichiometry: stoichiometry? })
    }
}

/// The changes of a reaction that are not 0, one for each species.
fn net_changes(reaction: &Reaction) -> Vec<Change> {
    let consumed = reaction.substrates.iter().map(|used| Change { species: used.species, net: -used.stoichiometry });
    let made = reaction.products.iter().map(|made| Change { species: made.species, net: made.stoichiometry });
    let mut changes: Vec<Change> = Vec::new();
    for change in consumed.chain(made) {
        match changes.iter_mut().find(|known| known.species == change.species) {
            Some(known) => known.net += change.net,
            None => changes.push(change),
        }
    }
    changes.retain(|change| change.net != 0.0);
    changes
}

fn multiple(speed: ExprId, times: f64, span: Span, graph: &mut Graph) -> ExprId {
    match times {
        1.0 => speed,
        -1.0 => graph.apply(Op::Neg, [speed], span),
        _ => {
            let times = graph.number(times, span);
            graph.apply(Op::Mul, [times, speed], span)
        }
    }
}

/// The rate times each substrate to its order. A rate that divides by a substrate is cancelled against it, so that
/// the product stays finite where the substrate is 0.
fn mass_action(mut rate: ExprId, substrates: &[Participant], span: Span, graph: &mut Graph) -> ExprId {
    let mut powers = Vec::new();
    for &Participant { species, stoichiometry: mut order } in substrates {
        let species = graph.variable(species, span);
        for _ in 0..MOST_CANCELLED.min(order as usize) {
            let mut cancelling = Cancelling { factor: species, graph, tried: FxHashSet::default() };
            let Some(cancelled) = cancelling.take_from(rate, Side::Denominator) else { break };
            rate = cancelled;
            order -= 1.0;
        }
        if order > 0.0 {
            powers.push(power(species, order, span, graph));
        }
    }
    graph.apply(Op::Mul, [vec![rate], powers].concat(), span)
}

fn power(base: ExprId, exponent: f64, span: Span, graph: &mut Graph) -> ExprId {
    match exponent {
        0.0 => graph.number(1.0, span),
        1.0 => base,
        _ => {
            let exponent = graph.number(exponent, span);
            graph.apply(Op::Pow, [base, exponent], span)
        }
    }
}

/// A side of the line of a fraction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Numerator,
    Denominator,
}

impl Side {
    fn other(self) -> Side {
        match self {
            Side::Numerator => Side::Denominator,
            Side::Denominator => Side::Numerator,
        }
    }
}

/// A search for one `factor` in nested products and quotients.
struct Cancelling<'a> {
    factor: ExprId,
    graph: &'a mut Graph,
    tried: FxHashSet<(ExprId, Side)>,
}

impl Cancelling<'_> {
    /// The expression with the factor taken once out of that side of it, if it is there.
    fn take_from(&mut self, id: ExprId, side: Side) -> Option<ExprId> {
        let span = self.graph.span(id);
        if id == self.factor {
            return (side == Side::Numerator).then(|| self.graph.number(1.0, span));
        }
        match self.graph.node(id)? {
            Node::Apply(Op::Pow, operands) if operands[0] == self.factor => {
                let &Node::Number(exponent) = self.graph.node(operands[1])? else { return None };
                let step = if side == Side::Denominator { -1.0 } else { 1.0 };
                (exponent.0 * step >= 1.0).then(|| power(self.factor, exponent.0 - step, span, self.graph))
            }
            Node::Apply(op @ (Op::Mul | Op::Div | Op::Neg), operands) if self.tried.insert((id, side)) => {
                self.take_from_operand(*op, operands.clone(), side, span)
            }
            _ => None,
        }
    }

    fn take_from_operand(&mut self, op: Op, mut operands: Vec<ExprId>, side: Side, span: Span) -> Option<ExprId> {
        let is_divisor = |position: usize| op == Op::Div && position == 1;
        let (position, rest) = operands.iter().enumerate().find_map(|(position, &operand)| {
            let side = if is_divisor(position) { side.other() } else { side };
            Some((position, deep(|| self.take_from(operand, side))?))
        })?;
        // A factor or a divisor of 1 is left out.
        if rest == self.graph.number(1.0, span) && operands.len() > 1 && (op == Op::Mul || is_divisor(position)) {
            operands.remove(position);
            return Some(self.graph.apply(Op::Mul, operands, span));
        }
        operands[position] = rest;
        Some(self.graph.apply(op, operands, span))
    }
}
