//! Spells a mechanism as a document with one reaction system, a declaration or a part of a reaction on each line.

mod json;
mod units;

pub use units::settle_units;

use crate::expr::{Expr, Kind, Op, VariableId};
use crate::mechanism::{Amount, Mechanism, Reaction, Role, merged};
use crate::names::Names;
use crate::usage::{Usage, Use};
use json::{list_block, member, number, object, object_block, string};

pub struct Written {
    pub text: String,
    pub species: usize,
    /// Those without a default.
    pub inputs: Vec<String>,
}

pub fn document(mechanism: &Mechanism, names: &Names) -> Written {
    let usage = Usage::of(mechanism);
    let is_needed = |id: &VariableId| usage.variable(*id) != Use::None;
    let is_written = |id: &VariableId| names.variable(*id).is_some() && (mechanism[*id].is_species() || is_needed(id));
    let written: Vec<VariableId> = mechanism.ids().filter(is_written).collect();
    let writer = Writer { mechanism, names };

    let metadata = [member("name", string(&mechanism.name)), member("description", string(&mechanism.description))];
    let mut solver = vec![member("stiffness", string("high"))];
    if let Some([start, end]) = mechanism.span {
        solver.push(member("time_span", object([member("start", number(start)), member("end", number(end))])));
    }
    let root = [
        member("esm", string("1.3.0")),
        member("metadata", object(metadata)),
        member("solver", object(solver)),
        member("reaction_systems", object_block([member(&names.system, writer.system(&written, &usage))])),
    ];

    let lacks_default =
        |id: &&VariableId| is_needed(id) && matches!(mechanism[**id].role, Role::Fixed(None) | Role::Parameter(None));
    Written {
        text: object_block(root) + "\n",
        species: written.iter().filter(|&&id| mechanism[id].is_species()).count(),
        inputs: written.iter().filter(lacks_default).map(|&id| writer.name(id).to_owned()).collect(),
    }
}

struct Writer<'a> {
    mechanism: &'a Mechanism,
    names: &'a Names,
}

impl Writer<'_> {
    fn name(&self, id: VariableId) -> &str {
        self.names.variable(id).expect("a variable that is used has a name")
    }

    fn system(&self, written: &[VariableId], usage: &Usage) -> String {
        let mut species = Vec::new();
        let mut defined = Vec::new();
        let mut equations = Vec::new();
        let mut parameters = Vec::new();
        for &id in written {
            match &self.mechanism[id].role {
                Role::Species(_) | Role::Fixed(_) => species.push(self.declaration(id)),
                Role::Parameter(_) => parameters.push(self.declaration(id)),
                // The only unknowns of a reaction system are species, so a coefficient is one that an equation defines.
                Role::Defined(value) => {
                    defined.push(self.declaration(id));
                    equations
                        .push(object([member("lhs", string(self.name(id))), member("rhs", self.formula(value, &[]))]));
                }
            }
        }
        species.append(&mut defined);

        let mut members =
            vec![member("species", object_block(species)), member("parameters", object_block(parameters))];
        let laws: Vec<String> = (0..usage.laws.len()).filter(|&law| usage.laws[law]).map(|law| self.law(law)).collect();
        if !laws.is_empty() {
            members.push(member("expression_templates", object_block(laws)));
        }
        if !equations.is_empty() {
            members.push(member("constraint_equations", list_block(equations)));
        }
        let reactions = self.mechanism.reactions.iter().zip(&self.names.reactions);
        members.push(member("reactions", list_block(reactions.map(|(reaction, id)| self.reaction(reaction, id)))));
        object_block(members)
    }

    fn declaration(&self, id: VariableId) -> String {
        let variable = &self.mechanism[id];
        let default = variable.preset().filter(|_| !matches!(variable.role, Role::Defined(_)));
        let members = [
            variable.units.as_ref().map(|units| member("units", string(units))),
            default.map(|value| member("default", number(value))),
            matches!(variable.role, Role::Fixed(_)).then(|| member("constant", "true".into())),
            variable.description.as_ref().map(|text| member("description", string(text))),
        ];
        member(self.name(id), object(members.into_iter().flatten()))
    }

    fn law(&self, position: usize) -> String {
        let names = &self.names.laws[position];
        let parameters = json::list(names.parameters.iter().map(|name| string(name)));
        let body = self.formula(&self.mechanism.laws[position].body, &names.parameters);
        member(&names.name, object_block([member("params", parameters), member("body", body)]))
    }

    fn reaction(&self, reaction: &Reaction, id: &str) -> String {
        let mut rate = self.rate_constant(reaction);
        let mut substrates = reaction.reactants.clone();
        let mut products = Vec::new();
        for &Amount { species, amount } in reaction.products.iter().filter(|made| !self.mechanism.is_idle(made)) {
            if amount > 0.0 {
                products.push(Amount { species, amount });
                continue;
            }
            // The format has no negative yield. The species becomes a substrate that the rate divides by, which
            // cancels, and what that takes too much of is given back.
            let taken = (-amount).ceil();
            substrates.push(Amount { species, amount: taken });
            products.push(Amount { species, amount: taken + amount });
            rate = json::operation("/", [rate, self.formula(&self.mechanism.read(species).pow(taken), &[])]);
        }
        object_block([
            format!("{}, {}", member("id", string(id)), member("name", string(&reaction.equation))),
            member("substrates", self.side(merged(substrates))),
            member("products", self.side(merged(products))),
            member("rate", rate),
        ])
    }

    fn side(&self, amounts: Vec<Amount>) -> String {
        let entry = |entry: &Amount| {
            object([member("species", string(self.name(entry.species))), member("stoichiometry", number(entry.amount))])
        };
        if amounts.is_empty() { "null".to_owned() } else { json::list(amounts.iter().map(entry)) }
    }

    fn rate_constant(&self, reaction: &Reaction) -> String {
        let rate = &reaction.rate;
        let quantity = |value: f64| json::constant(value, &self.mechanism.units.rate_constant(reaction.order()));
        match rate.number() {
            Some(value) => quantity(value),
            None if units::is_pure_number(rate, self.mechanism) => {
                json::operation(Op::Mul.name(), [quantity(1.0), self.formula(rate, &[])])
            }
            None => self.formula(rate, &[]),
        }
    }

    /// `parameters` are those of the law that it is in.
    fn formula(&self, expr: &Expr, parameters: &[String]) -> String {
        let operands = expr.kind().operands().iter().map(|operand| self.formula(operand, parameters));
        match *expr.kind() {
            Kind::Number(bits) => number(f64::from_bits(bits)),
            Kind::Variable(id) => string(self.name(id)),
            Kind::Time => string("t"),
            Kind::Parameter(position) => string(&parameters[position]),
            // An angle has a unit in the format, and none in the source.
            Kind::Apply(op @ (Op::Asin | Op::Acos | Op::Atan | Op::Atan2), _) => {
                json::operation("/", [json::operation(op.name(), operands), json::constant(1.0, "rad")])
            }
            Kind::Apply(op, _) => json::operation(op.name(), operands),
            Kind::Call(law, _) => {
                let law = &self.names.laws[law.0];
                let bindings = law.parameters.iter().zip(operands).map(|(name, value)| member(name, value));
                json::reference(&law.name, bindings)
            }
        }
    }
}
