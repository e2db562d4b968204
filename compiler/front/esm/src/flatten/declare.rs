//! Declares the variables and the index sets, under their full names.

use super::draft::{Declaration, Graph, Sets, Store, Variables};
use super::names::Names;
use super::resolve::Producers;
use crate::compose::{Assembly, Instance, SetDefinition};
use crate::findings::all;
use crate::json::{Entry, Json};
use crate::limits::MAX_RANK;
use crate::schema;
use crate::term::{PLACEHOLDER, Terms};
use crate::version::Version;
use esmc_model::{AxisOrder, ComponentId, SetId, SetKind, Table, VarId, Variable, VariableKind};
use esmc_source::Diagnostic;

const COMMON_FIELDS: [&str; 4] = ["units", "default", "default_units", "description"];

pub struct Declared<'a> {
    pub names: Names<'a>,
    /// The variables and the sets. It has no expressions yet.
    pub store: Store,
    pub declarations: Vec<Declaration>,
}

/// A field of a component that declares variables.
#[derive(Clone, Copy)]
enum Block {
    Variables,
    Species,
    Parameters,
}

impl Block {
    fn key(self) -> &'static str {
        match self {
            Block::Variables => "variables",
            Block::Species => "species",
            Block::Parameters => "parameters",
        }
    }

    fn own_fields(self) -> &'static [&'static str] {
        match self {
            Block::Variables => &["type", "shape", "location", "distribution", "update", "element_type", "lb", "ub"],
            Block::Species => &["constant"],
            Block::Parameters => &["shape", "distribution", "update"],
        }
    }

    fn kind_of(self, json: &Json) -> Option<VariableKind> {
        match self {
            Block::Variables => {
                json.need("type")?.choice(&[("unknown", VariableKind::Unknown), ("parameter", VariableKind::Parameter)])
            }
            Block::Species if json.flag_at("constant") != Some(true) => Some(VariableKind::Unknown),
            Block::Species | Block::Parameters => Some(VariableKind::Parameter),
        }
    }
}

pub fn declare<'a>(assembly: &'a Assembly, terms: &Terms) -> Declared<'a> {
    let mut names = Names::new(assembly);
    let mut variables = Variables::default();
    let mut declarations = Vec::new();
    for (component, part) in assembly.parts.iter() {
        let blocks: &[Block] =
            if part.has_reactions { &[Block::Species, Block::Parameters] } else { &[Block::Variables] };
        for &block in blocks {
            for entry in part.json.map(block.key()) {
                let Some(variable) = read_variable(&entry, block, component, &names, &variables) else { continue };
                names.add_variable(variable.name.clone(), component);
                declarations.push(Declaration { variable: variables.push(variable), json: entry.value });
            }
        }
    }

    // Shapes come after all names, since a ragged set mentions variables.
    let mut store = Store {
        graph: Graph::default(),
        variables,
        sets: Sets::declare(&names, terms),
        tables: Table::default(),
        axis_order: axis_order(assembly.root()),
    };
    for Declaration { variable, json } in &declarations {
        read_shape(*variable, json, &names, &mut store);
    }
    check_template_constraints(assembly);
    Declared { names, store, declarations }
}

/// Format 2 fixes the order. Before it, documents were written against an implementation that had another.
fn axis_order(root: &Json) -> AxisOrder {
    if root.version() < Version::TEMPLATES_ONLY { AxisOrder::WidestOperand } else { AxisOrder::Appearance }
}

/// A variable without its shape, its bounds and its updates, unless its name is taken.
fn read_variable(
    entry: &Entry,
    block: Block,
    component: ComponentId,
    names: &Names,
    earlier: &Variables,
) -> Option<Variable> {
    let assembly = names.assembly;
    let instance = &assembly.instances[assembly.parts[component].instance];
    let json = &entry.value;
    json.fields(&[&COMMON_FIELDS, block.own_fields()].concat());
    let kind = block.kind_of(json);
    check_declaration(entry, kind, instance);

    let name = format!("{}.{}", assembly.name(component), entry.name);
    if let Some(other) = names.variable(&name) {
        let finding = refusal(entry, "duplicate_name", "is declared twice");
        return names.findings().fail(finding.label(earlier[other].span, "also declared here"));
    }
    let root_precision = assembly.instances[Assembly::ROOT].precision;
    let file_precision = instance.precision.filter(|_| instance.precision != root_precision);
    Some(Variable {
        name,
        component,
        kind: kind.unwrap_or(VariableKind::Parameter),
        shape: None,
        units: json.string_at("units"),
        description: json.string_at("description"),
        default: json.get("default").and_then(|default| default.numbers()),
        precision: schema::element_type(json).or(file_precision),
        bounds: [None; 2],
        bound_variables: [None; 2],
        sampled: json.has("distribution"),
        updates: Vec::new(),
        is_added: false,
        span: entry.span,
    })
}

fn refusal(entry: &Entry, code: &'static str, problem: &str) -> Diagnostic {
    Diagnostic::invalid(code, format!("`{}` {problem}", entry.name)).at(entry.span)
}

fn check_declaration(entry: &Entry, kind: Option<VariableKind>, instance: &Instance) {
    let json = &entry.value;
    let refuse = |code, problem| json.findings().add(refusal(entry, code, problem));
    if &*entry.name == PLACEHOLDER || *entry.name == instance.time_name {
        refuse("reserved_variable_name", "is reserved, and cannot be declared");
    }
    if instance.metaparameters.contains_key(&entry.name) {
        refuse("metaparameter_name_conflict", "is both a metaparameter and a variable");
    }
    if kind == Some(VariableKind::Unknown) && (json.has("update") || json.has("distribution")) {
        refuse("schema", "is an unknown, so it cannot have an `update` or a `distribution`");
    }
    if json.has("default") && json.has("distribution") {
        refuse("schema", "cannot have both a `default` and a `distribution`");
    }
    json.get("distribution").as_ref().and_then(schema::check_distribution);
    schema::strings(json, &["location", "default_units"]);
}

/// A shape that names an undeclared set is left for `settle_loose_axes`, which knows the equations.
fn read_shape(variable: VarId, json: &Json, names: &Names, store: &mut Store) -> Option<()> {
    let axes = json.list("shape");
    if let Some(excess) = axes.get(MAX_RANK) {
        let message = format!("this shape has more than {MAX_RANK} axes");
        return json.findings().fail(Diagnostic::unsupported("limit_exceeded", message).at(excess.span()));
    }
    let component = store.variables[variable].component;
    let instance = names.assembly.parts[component].instance;
    let set_names = all(axes.iter().map(|axis| Some(names.assembly.final_name(instance, &axis.text()?))))?;
    let sets = set_names.iter().map(|name| store.sets.find(name, Some(component), names));
    let shape = sets.collect::<Option<Vec<SetId>>>()?;
    store.variables[variable].shape = json.has("shape").then_some(shape);

    let default = json.get("default").filter(Json::is_array)?;
    default.check(!axes.is_empty(), "array_default_without_shape", "an array needs a `shape` to fill")?;
    store.check_fits(store.variables[variable].default.as_ref()?, variable, &default)
}

/// Refuses a `where` that names no index set, since its template could never apply.
fn check_template_constraints(assembly: &Assembly) {
    for part in assembly.parts.as_slice() {
        for template in part.rules.iter().flat_map(|rules| rules.templates.iter()) {
            let axes = template.value.constraints.iter().flat_map(|constraint| &constraint.shape);
            let axes = axes.map(|axis| assembly.final_name(part.instance, axis));
            for axis in axes.filter(|axis| !assembly.sets.contains_key(axis)) {
                let message = format!("there is no index set `{axis}`");
                let finding = Diagnostic::invalid("template_constraint_unknown_index_set", message).at(template.span);
                assembly.findings().add_misspelt(finding, &axis, assembly.sets.keys());
            }
        }
    }
}

/// Points each derived set at its producer, once every expression has been read.
pub fn link_derived_sets(names: &Names, producers: &Producers, sets: &mut Sets) {
    let findings = names.findings();
    for (name, shared) in &names.assembly.sets {
        let SetDefinition::Derived { producer: id, member_factor } = &shared.definition else { continue };
        let Some(producer) = producers.find(id, shared.owner) else {
            // After another error, the node may merely have failed to resolve.
            if findings.errors() == 0 {
                let finding = Diagnostic::invalid("unknown_faq_node", format!("no node has the id `{id}`"));
                findings.add_misspelt(finding.at(shared.span), id, producers.ids());
            }
            continue;
        };
        let member_factor = member_factor.as_ref().and_then(|factor| names.factor(factor, None, shared));
        let set = sets.find(name, None, names).expect("a derived set is declared for all components");
        sets[set].kind = SetKind::Derived { producer, member_factor };
    }
}
