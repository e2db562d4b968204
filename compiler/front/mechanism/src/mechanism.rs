//! A mechanism, as it is between its source's format and the document.

use crate::expr::{Expr, LawId, VariableId};
use crate::limits::{self, MAX_ORDER};
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;
use std::ops::{Index, IndexMut};

pub struct Mechanism {
    pub name: String,
    pub description: String,
    pub units: Units,
    pub variables: Vec<Variable>,
    pub laws: Vec<Law>,
    pub reactions: Vec<Reaction>,
    /// The start and the end of a run.
    pub span: Option<[f64; 2]>,
    pub warnings: Vec<Diagnostic>,
    known_laws: HashMap<Law, LawId>,
    /// The reading without units of each variable that has one.
    plain: HashMap<VariableId, Expr>,
}

/// Concentrations are an amount in a cube of some length, and time is in seconds.
#[derive(Clone, Copy)]
pub struct Units {
    pub amount: &'static str,
    pub length: &'static str,
}

pub struct Variable {
    /// What the source calls it. The document may have to call it otherwise.
    pub name: String,
    pub role: Role,
    pub units: Option<String>,
    pub description: Option<String>,
    /// What a file of conditions may call it, beside its name.
    pub key: Option<String>,
    pub span: Span,
}

pub enum Role {
    /// A species that reactions change, with its initial value.
    Species(f64),
    /// A species that is held at a value.
    Fixed(Option<f64>),
    Parameter(Option<f64>),
    Defined(Expr),
}

/// A function that rates call.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Law {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Expr,
}

pub struct Reaction {
    /// Its place among the source's reactions, from 1.
    pub number: usize,
    /// What the source calls it, if anything.
    pub label: Option<String>,
    /// Its equation, as a chemist writes it.
    pub equation: String,
    pub reactants: Vec<Amount>,
    /// One with a negative amount is consumed, and has no part in the speed.
    pub products: Vec<Amount>,
    /// What mass action multiplies by the reactants.
    pub rate: Expr,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Amount {
    pub species: VariableId,
    pub amount: f64,
}

impl Units {
    pub fn concentration(self) -> String {
        format!("{}/{}^3", self.amount, self.length)
    }

    /// Those of the rate constant of a reaction of this order.
    pub fn rate_constant(self, order: usize) -> String {
        let Units { amount, length } = self;
        match order {
            0 => format!("{amount}/({length}^3*s)"),
            1 => "1/s".to_owned(),
            2 => format!("{length}^3/({amount}*s)"),
            _ => format!("{length}^{}/({amount}^{}*s)", 3 * (order - 1), order - 1),
        }
    }
}

impl Variable {
    pub fn new(name: impl Into<String>, role: Role) -> Variable {
        Variable { name: name.into(), role, units: None, description: None, key: None, span: Span::NONE }
    }

    pub fn in_units(self, units: impl Into<String>) -> Variable {
        Variable { units: Some(units.into()), ..self }
    }

    pub fn described(self, description: impl Into<String>) -> Variable {
        Variable { description: Some(description.into()), ..self }
    }

    pub fn with_key(self, key: impl Into<String>) -> Variable {
        Variable { key: Some(key.into()), ..self }
    }

    pub fn is_species(&self) -> bool {
        matches!(self.role, Role::Species(_) | Role::Fixed(_))
    }

    /// Its value at the start, at the defaults.
    pub fn preset(&self) -> Option<f64> {
        match &self.role {
            Role::Species(start) => Some(*start),
            Role::Fixed(value) | Role::Parameter(value) => *value,
            Role::Defined(value) => value.preset(),
        }
    }
}

impl Reaction {
    pub fn order(&self) -> usize {
        self.reactants.iter().map(|reactant| reactant.amount as usize).sum()
    }
}

/// Each species once, in the order of first mention, and none with an amount of 0.
pub fn merged(amounts: impl IntoIterator<Item = Amount>) -> Vec<Amount> {
    let mut merged: Vec<Amount> = Vec::new();
    let mut positions = HashMap::new();
    for Amount { species, amount } in amounts {
        let position = *positions.entry(species).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(known) => known.amount += amount,
            None => merged.push(Amount { species, amount }),
        }
    }
    merged.retain(|entry| entry.amount != 0.0);
    merged
}

/// One side of an equation, such as `NO2 + 2 OH - 0.11 PAR`.
pub fn spell_side<'a>(terms: impl IntoIterator<Item = (f64, &'a str)>) -> String {
    let mut side = String::new();
    for (amount, name) in terms {
        side += match (amount < 0.0, side.is_empty()) {
            (true, true) => "-",
            (true, false) => " - ",
            (false, true) => "",
            (false, false) => " + ",
        };
        if amount.abs() != 1.0 {
            side += &format!("{} ", amount.abs());
        }
        side += name;
    }
    if side.is_empty() { "nothing".to_owned() } else { side }
}

impl Mechanism {
    pub fn new(name: String, description: String, units: Units) -> Mechanism {
        Mechanism {
            name,
            description,
            units,
            variables: Vec::new(),
            laws: Vec::new(),
            reactions: Vec::new(),
            span: None,
            warnings: Vec::new(),
            known_laws: HashMap::new(),
            plain: HashMap::new(),
        }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = VariableId> + Clone + use<> {
        (0..self.variables.len()).map(VariableId)
    }

    pub fn add(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId(self.variables.len() - 1)
    }

    /// Adds a species in the mechanism's unit of concentration.
    pub fn add_species(&mut self, name: &str, role: Role, span: Span) -> VariableId {
        let species = Variable::new(name, role).in_units(self.units.concentration()).with_key(format!("CONC.{name}"));
        self.add(Variable { span, ..species })
    }

    /// Adds a variable, and gives the formula that reads it.
    pub fn define(&mut self, variable: Variable) -> Expr {
        let id = self.add(variable);
        self.read(id)
    }

    pub fn read(&self, id: VariableId) -> Expr {
        Expr::variable(id, self[id].preset())
    }

    /// A variable as a number without units, under the given name.
    ///
    /// Rate laws are fits such as `exp(-1370 / T)`, whose numbers carry no units. Reading `T` itself, they would fail
    /// the document's check of units.
    pub fn plain(&mut self, id: VariableId, name: impl Into<String>) -> Expr {
        if let Some(known) = self.plain.get(&id) {
            return known.clone();
        }
        let units = self[id].units.as_deref().unwrap_or_default();
        let description = format!("{} in {units}, as a number for the rate laws", self[id].name);
        let plain = self.define(Variable::new(name, Role::Defined(self.read(id))).described(description));
        self.plain.insert(id, plain.clone());
        plain
    }

    /// The species that `expr` reads, if it is the [`plain`](Self::plain) reading of one.
    pub fn species_behind(&self, expr: &Expr) -> Option<VariableId> {
        let Role::Defined(value) = &self[expr.as_variable()?].role else { return None };
        value.as_variable().filter(|&id| self[id].is_species() && self.plain.get(&id) == Some(expr))
    }

    /// A call of a law, which is added unless an equal one is there.
    pub fn call(&mut self, law: Law, arguments: Vec<Expr>) -> Expr {
        let id = *self.known_laws.entry(law).or_insert_with_key(|law| {
            self.laws.push(law.clone());
            LawId(self.laws.len() - 1)
        });
        Expr::call(id, arguments)
    }

    /// A call of the law whose body `formula` makes of its parameters.
    pub fn call_formula<const N: usize>(
        &mut self,
        name: &str,
        arguments: [(&str, Expr); N],
        formula: impl FnOnce([Expr; N]) -> Expr,
    ) -> Expr {
        let parameters = arguments.iter().map(|(name, _)| (*name).to_owned()).collect();
        let law = Law { name: name.to_owned(), parameters, body: formula(std::array::from_fn(Expr::parameter)) };
        self.call(law, arguments.into_iter().map(|(_, value)| value).collect())
    }

    /// Refuses what no document could hold.
    pub fn check(&self) -> Result<(), Diagnostic> {
        if self.reactions.is_empty() {
            return Err(Diagnostic::invalid("mechanism", format!("`{}` has no reactions", self.name)));
        }
        for Reaction { reactants, products, span, .. } in &self.reactions {
            let refuse = |why: &str| Err(Diagnostic::invalid("mechanism", why).at(*span));
            if reactants.is_empty() && products.iter().all(|product| self.is_idle(product)) {
                return refuse("no species takes part in this reaction");
            }
            if reactants.iter().any(|reactant| reactant.amount < 0.0 || reactant.amount.fract() != 0.0) {
                return refuse("the coefficient of a reactant must be a positive whole number");
            }
            if products.iter().any(|product| !product.amount.is_finite()) {
                return refuse("a yield of this reaction is not finite");
            }
            let consumed = reactants.iter().map(|taken| taken.amount).chain(products.iter().map(|made| -made.amount));
            if consumed.fold(0.0, f64::max) > MAX_ORDER {
                return Err(limits::exceeded(MAX_ORDER, "molecules of a species consumed in one reaction", *span));
            }
        }
        Ok(())
    }

    /// Whether a product is a loss of a fixed species, which means nothing.
    pub fn is_idle(&self, product: &Amount) -> bool {
        product.amount < 0.0 && matches!(self[product.species].role, Role::Fixed(_))
    }

    /// Points out an `M` that is 0 throughout, which its author most likely meant to be the air.
    pub fn warn_of_idle_third_body(&mut self) {
        let is_empty =
            |id: &VariableId| self[*id].name == "M" && self[*id].is_species() && self[*id].preset() == Some(0.0);
        let Some(third_body) = self.ids().find(is_empty) else { return };
        let takes_it = |reaction: &&Reaction| reaction.reactants.iter().any(|reactant| reactant.species == third_body);
        let count = self.reactions.iter().filter(takes_it).count();
        if count > 0 {
            let message = format!("`M` is an ordinary species that starts at 0, and {count} reactions need it");
            let advice = "if it is the air, give it that concentration in the conditions or with `--set`";
            self.warnings
                .push(Diagnostic::warning("empty_third_body", message).at(self[third_body].span).advise(advice));
        }
    }
}

impl Index<VariableId> for Mechanism {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }
}

impl IndexMut<VariableId> for Mechanism {
    fn index_mut(&mut self, id: VariableId) -> &mut Variable {
        &mut self.variables[id.0]
    }
}
