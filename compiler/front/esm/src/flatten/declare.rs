//! Variables and index sets, under their full names.

use super::resolve::Scope;
use super::{Flattener, ends_with_name};
use crate::compose::{Assembly, Declared, InstanceId, SetDefinition};
use crate::findings::all;
use crate::json::{Entry, Json, Text};
use crate::limits::MAX_RANK;
use crate::schema;
use crate::term::PLACEHOLDER;
use crate::version::time_name;
use esmc_model::{Array, ComponentId, ExprId, IndexSet, Kind, SetId, SetKind, VarId, Variable};
use esmc_source::{Diagnostic, Span};

const COMMON_FIELDS: [&str; 4] = ["units", "default", "default_units", "description"];

impl Flattener<'_, '_> {
    /// Names come first, since a shape or an update may mention any variable.
    pub(super) fn declare(&mut self) -> Vec<(VarId, Json)> {
        let mut declared = Vec::new();
        for (id, part) in self.assembly.parts.iter() {
            for key in if part.has_reactions { &["species", "parameters"][..] } else { &["variables"] } {
                let entries = part.json.map(key).into_iter();
                declared
                    .extend(entries.filter_map(|entry| Some((self.declare_variable(id, key, &entry)?, entry.value))));
            }
        }
        for (name, (set, _)) in &self.assembly.sets {
            if !matches!(set.value, SetDefinition::Ragged { .. }) {
                self.set(name, None);
            }
        }
        for (variable, json) in &declared {
            self.read_shape(*variable, json);
        }
        for (variable, json) in &declared {
            let scope = Scope::of(self.model.variables[*variable].component);
            self.model.variables[*variable].updates = self.read_updates(json, scope);
        }
        self.check_constraints();
        declared
    }

    /// Refuses a `where` that names no index set, since its template could never apply.
    fn check_constraints(&mut self) {
        for (_, part) in self.assembly.parts.iter() {
            for template in part.rules.iter().flat_map(|rules| rules.templates.iter()) {
                let axes = template
                    .value
                    .shapes
                    .iter()
                    .flat_map(|(_, shape)| shape)
                    .map(|axis| self.assembly.final_name(part.instance, axis));
                for axis in axes.filter(|axis| !self.assembly.sets.contains_key(axis)) {
                    let finding = Diagnostic::invalid(
                        "template_constraint_unknown_index_set",
                        format!("there is no index set `{axis}`"),
                    );
                    self.findings.misspelt::<(), _>(finding.at(template.span), &axis, self.assembly.sets.keys());
                }
            }
        }
    }

    fn declare_variable(&mut self, component: ComponentId, block: &str, entry: &Entry) -> Option<VarId> {
        let (part, json) = (&self.assembly.parts[component], &entry.value);
        let instance = &self.assembly.instances[part.instance];
        let own: &[&str] = match block {
            "species" => &["constant"],
            "parameters" => &["shape", "distribution", "update"],
            _ => &["type", "shape", "location", "distribution", "update", "element_type", "lb", "ub"],
        };
        json.fields(&[&COMMON_FIELDS, own].concat());
        let kinds = [("unknown", Kind::Unknown), ("parameter", Kind::Parameter)];
        let kind = match block {
            "variables" => json.need("type").and_then(|kind| kind.choice(&kinds)),
            "species" if json.flag_at("constant") != Some(true) => Some(Kind::Unknown),
            _ => Some(Kind::Parameter),
        };
        let refuse =
            |code, problem: &str| Diagnostic::invalid(code, format!("`{}` {problem}", entry.name)).at(entry.span);
        if &*entry.name == PLACEHOLDER || *entry.name == time_name(&instance.document) {
            self.findings.add(refuse("reserved_variable_name", "is reserved, and cannot be declared"));
        }
        if instance.metaparameters.contains_key(&entry.name) {
            self.findings.add(refuse("metaparameter_name_conflict", "is both a metaparameter and a variable"));
        }
        if kind == Some(Kind::Unknown) && (json.has("update") || json.has("distribution")) {
            self.findings.add(refuse("schema", "is an unknown, so it cannot have an `update` or a `distribution`"));
        }
        if json.has("default") && json.has("distribution") {
            self.findings.add(refuse("schema", "cannot have both a `default` and a `distribution`"));
        }
        json.get("distribution").as_ref().and_then(schema::check_distribution);
        schema::strings(json, &["location", "default_units"]);
        let name = format!("{}.{}", part.component.name, entry.name);
        if let Some(&other) = self.variables.get(&name) {
            let finding = refuse("duplicate_name", "is declared twice");
            return self.findings.fail(finding.label(self.model.variables[other].span, "also declared here"));
        }
        let variable = self.model.variables.push(Variable {
            is_added: false,
            name: name.clone(),
            component,
            kind: kind.unwrap_or(Kind::Parameter),
            shape: None,
            units: json.string_at("units"),
            description: json.string_at("description"),
            default: read_default(json),
            precision: schema::element_type(json).or(instance
                .precision
                .filter(|_| instance.precision != self.assembly.instances[Assembly::ROOT].precision)),
            bounds: [None; 2],
            bound_variables: [None; 2],
            sampled: json.has("distribution"),
            updates: Vec::new(),
            span: entry.span,
        });
        self.variables.insert(name, variable);
        Some(variable)
    }

    /// A shape that names an undeclared set is left for `settle_shapes`, which knows the equations.
    fn read_shape(&mut self, variable: VarId, json: &Json) -> Option<()> {
        let component = self.model.variables[variable].component;
        let axes = json.list("shape");
        if axes.len() > MAX_RANK {
            let finding =
                Diagnostic::unsupported("limit_exceeded", format!("this shape has more than {MAX_RANK} axes"));
            return self.findings.fail(finding.at(axes[MAX_RANK].span()));
        }
        let instance = self.assembly.parts[component].instance;
        let names = all(axes.iter().map(|axis| Some(self.assembly.final_name(instance, &axis.text()?))))?;
        let shape = names.iter().map(|name| self.set(name, Some(component))).collect::<Option<Vec<SetId>>>()?;
        self.model.variables[variable].shape = json.has("shape").then_some(shape);
        let default = json.get("default").filter(Json::is_array)?;
        let message = "an array needs a `shape` to fill";
        default.check(!axes.is_empty(), "array_default_without_shape", message)?;
        self.check_fits(self.model.variables[variable].default.as_ref()?, variable, &default)
    }

    /// Refuses an array whose extents are not those of a variable's declared shape.
    pub(super) fn check_fits(&self, array: &Array, variable: VarId, json: &Json) -> Option<()> {
        let Variable { name, shape, .. } = &self.model.variables[variable];
        let extents =
            shape.as_ref().and_then(|shape| shape.iter().map(|&set| self.size(set)).collect::<Option<Vec<_>>>());
        match extents {
            Some(extents) if !array.shape.is_empty() && extents != array.shape && !extents.contains(&0) => json
                .fail("array_shape_mismatch", format!("this array is {:?}, and `{name}` is {extents:?}", array.shape)),
            _ => Some(()),
        }
    }

    /// The size of a set, where the document states it.
    pub(super) fn size(&self, set: SetId) -> Option<usize> {
        match &self.model.sets[set].kind {
            SetKind::Interval(size) => Some(*size),
            SetKind::Categorical(members) => Some(members.len()),
            _ => None,
        }
    }

    /// The set with this final name, if there is one, as `user` sees it.
    pub(super) fn set(&mut self, name: &Text, user: Option<ComponentId>) -> Option<SetId> {
        let (Declared { span, value: definition, .. }, owner) = self.assembly.sets.get(name)?;
        let factors = match definition {
            SetDefinition::Ragged { offsets, values, .. } => {
                Some([self.factor(offsets, user, *owner, *span)?, self.factor(values, user, *owner, *span)?])
            }
            _ => None,
        };
        if let Some(&set) = self.sets.get(&(name.clone(), factors)) {
            return Some(set);
        }
        let is_record_axis = matches!(definition, SetDefinition::Interval(_, true));
        let set = self.model.sets.push(IndexSet {
            name: name.to_string(),
            kind: SetKind::Interval(0),
            is_record_axis,
            span: *span,
        });
        self.sets.insert((name.clone(), factors), set);
        self.model.sets[set].kind = match definition {
            SetDefinition::Interval(size, _) => {
                SetKind::Interval(self.session.terms.fold(*size, *span, &|_| None)? as usize)
            }
            SetDefinition::Categorical(members) => SetKind::Categorical(members.clone()),
            // The producer is not read yet.
            SetDefinition::Derived { .. } => SetKind::Derived { producer: ExprId::new(0), member_factor: None },
            SetDefinition::Ragged { parents, .. } => {
                let parent = |parent| crate::findings::deep(|| self.declared_set(parent, user, *span));
                let (parents, [offsets, values]) = (all(parents.iter().map(parent))?, factors?);
                SetKind::Ragged { parents, offsets, values }
            }
        };
        Some(set)
    }

    /// The set with this final name, which must exist.
    pub(super) fn declared_set(&mut self, name: &Text, user: Option<ComponentId>, span: Span) -> Option<SetId> {
        if !self.assembly.sets.contains_key(name) {
            let finding =
                Diagnostic::invalid("undefined_index_set", format!("there is no index set `{name}`")).at(span);
            return self.findings.misspelt(finding, name, self.assembly.sets.keys());
        }
        self.set(name, user)
    }

    /// A variable that an index set names: the user's own, or else one of the document that declares the set.
    fn factor(&self, name: &str, user: Option<ComponentId>, owner: InstanceId, span: Span) -> Option<VarId> {
        self.lookup(name, user).or_else(|| {
            let mut candidates = self.variables_ending_with(name);
            let is_owned =
                |&variable: &VarId| self.assembly.parts[self.model.variables[variable].component].instance == owner;
            if candidates.iter().any(is_owned) {
                candidates.retain(is_owned);
            }
            match candidates[..] {
                [variable] => Some(variable),
                _ => {
                    let count = if candidates.is_empty() { "no" } else { "more than one" };
                    let message = format!("this index set needs `{name}`, and there is {count} variable of that name");
                    self.findings.fail(Diagnostic::invalid("undefined_variable", message).at(span))
                }
            }
        })
    }

    pub(super) fn variables_ending_with(&self, name: &str) -> Vec<VarId> {
        self.model
            .variables
            .iter()
            .filter(|(_, variable)| ends_with_name(&variable.name, name))
            .map(|(id, _)| id)
            .collect()
    }

    /// Points each derived set at its producer, now that every expression is read.
    pub(super) fn link_derived_sets(&mut self) {
        for (name, (Declared { span, value, .. }, owner)) in &self.assembly.sets {
            let SetDefinition::Derived { producer: id, member_factor } = value else { continue };
            let nodes = self.producers.get(id).map_or(&[][..], Vec::as_slice);
            let Some(&(_, producer, _)) = nodes.iter().find(|(instance, ..)| instance == owner).or(nodes.first())
            else {
                // After another error, the node may merely have failed to resolve.
                if self.findings.errors() == 0 {
                    let finding =
                        Diagnostic::invalid("unknown_faq_node", format!("no node has the id `{id}`")).at(*span);
                    self.findings.misspelt::<(), _>(finding, id, self.producers.keys());
                }
                continue;
            };
            let member_factor = member_factor.as_ref().and_then(|factor| self.factor(factor, None, *owner, *span));
            self.model.sets[self.sets[&(name.clone(), None)]].kind = SetKind::Derived { producer, member_factor };
        }
    }
}

fn read_default(json: &Json) -> Option<Array> {
    let field = json.get("default")?;
    if field.is_array() { field.array() } else { field.number().map(Array::scalar) }
}
