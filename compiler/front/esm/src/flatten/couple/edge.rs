//! One entry of a `coupling` list, and the names in it.

use super::lifting::Lifting;
use crate::findings::all;
use crate::flatten::names::Names;
use crate::flatten::read::events::{self, Timing};
use crate::flatten::resolve::Roles;
use crate::json::{Json, Text};
use crate::schema::{self, CouplingType};
use esmc_model::{ComponentId, VarId};
use esmc_source::{Diagnostic, Span};

/// The fields of an edge, an event or an expression that lead to the name of a variable.
#[rustfmt::skip]
const REFERRING: [&str; 20] = [
    "from", "to", "var", "transform", "connector", "equations", "expression", "conditions", "trigger", "affects",
    "affect_neg", "lhs", "rhs", "args", "expr", "filter", "key", "values", "lower", "upper",
];

/// The same, for those whose keys the author chooses.
const REFERRING_MAPS: [&str; 3] = ["translate", "bindings", "axes"];

/// An entry of the document's `coupling`, or of a library's.
pub struct Edge {
    pub json: Json,
    pub coupling: CouplingType,
    /// For an edge of a library, what the import binds its roles to.
    pub roles: Option<Roles>,
    pub lifting: Lifting,
}

/// A name, and where it is written.
pub struct Mention {
    pub name: Text,
    pub span: Span,
}

impl Mention {
    pub fn of(json: &Json) -> Option<Mention> {
        Some(Mention { name: json.as_text()?.clone(), span: json.span() })
    }

    /// The first segment of the name.
    pub fn head(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn lacks_role(&self) -> Diagnostic {
        let message = format!("`{}` does not start with a role", self.name);
        Diagnostic::invalid("coupling_edge_unknown_role", message).at(self.span)
    }
}

impl Edge {
    pub fn read(json: Json, roles: Option<Roles>) -> Option<Edge> {
        let coupling = json.need("type")?.choice(&CouplingType::SPELLINGS)?;
        json.fields(&[&["type", "description"][..], &own_fields(coupling), &schema::IMPORTS].concat())?;
        Some(Edge { lifting: Lifting::read(&json, coupling)?, json, coupling, roles })
    }

    pub fn span(&self) -> Span {
        self.json.span()
    }

    /// The systems of the edge, and its references that name a system before a dot, as they are written.
    pub fn mentions(&self) -> Vec<Mention> {
        let translated = self.json.map("translate").into_iter();
        let mut mentions: Vec<Mention> =
            translated.map(|entry| Mention { name: entry.name, span: entry.span }).collect();
        let mut pending = vec![self.json.clone()];
        while let Some(json) = pending.pop() {
            if json.is_object() {
                pending.extend(REFERRING.iter().filter_map(|key| json.get(key)));
                pending.extend(REFERRING_MAPS.iter().flat_map(|key| json.map(key)).map(|entry| entry.value));
            } else if json.is_array() {
                pending.extend(json.items());
            } else {
                mentions.extend(Mention::of(&json));
            }
        }
        mentions.retain(|mention| mention.name.contains('.'));
        mentions.extend(self.json.list("systems").iter().filter_map(Mention::of));
        mentions
    }

    /// The same names in the document's terms.
    pub fn names(&self) -> impl Iterator<Item = Text> {
        self.mentions().into_iter().map(|mention| self.bound(mention.name))
    }

    /// A name with its role, if it starts with one, replaced by the component.
    pub fn bound(&self, name: Text) -> Text {
        self.roles.as_ref().and_then(|roles| roles.bind(&name)).unwrap_or(name)
    }

    /// The same, for a name that in a library must start with a role.
    fn require_bound(&self, mention: &Mention) -> Option<Text> {
        let Some(roles) = &self.roles else { return Some(mention.name.clone()) };
        roles.bind(&mention.name).or_else(|| self.json.findings().fail(mention.lacks_role()))
    }

    pub fn systems(&self, names: &Names) -> Option<[ComponentId; 2]> {
        let list = self.json.need("systems")?;
        let system = |json: &Json| {
            let name = self.require_bound(&Mention { name: json.text()?, span: json.span() })?;
            names.require_component(&name, json.span(), "undefined_system")
        };
        let systems = all(list.items().iter().map(system))?;
        systems.try_into().ok().or_else(|| list.fail("schema", "a coupling joins two systems"))
    }

    /// The variable that the edge mentions. A name with no dot is one of `system`.
    pub fn variable(&self, mention: &Mention, system: Option<ComponentId>, names: &Names) -> Option<VarId> {
        let name = if mention.name.contains('.') { self.require_bound(mention)? } else { mention.name.clone() };
        let variable = names.variable(&name).or_else(|| names.lookup(&name, system));
        variable.or_else(|| names.undeclared("unresolved_scoped_ref", &name, mention.span, system))
    }

    /// The variable whose full name is the field `key` of `owner`.
    pub fn endpoint(&self, owner: &Json, key: &str, names: &Names) -> Option<VarId> {
        let field = owner.need(key)?;
        self.variable(&Mention { name: field.text()?, span: field.span() }, None, names)
    }
}

fn own_fields(coupling: CouplingType) -> Vec<&'static str> {
    match coupling {
        CouplingType::OperatorCompose => vec!["systems", "translate", "require_match", "lifting"],
        CouplingType::Couple => vec!["systems", "connector", "lifting"],
        CouplingType::VariableMap => vec!["from", "to", "transform", "factor", "lifting"],
        CouplingType::Event => {
            [&["event_type"], Timing::Discrete.fields(), Timing::Continuous.fields(), &events::COMMON_FIELDS].concat()
        }
        CouplingType::Callback => vec!["callback_id", "config"],
        CouplingType::Import => vec!["ref", "bind"],
    }
}
