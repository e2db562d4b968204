//! The new names that an import gives to what a library declares: by `prefix`, by `rename` and by `rebind`.

use super::declarations::{Declarations, Declared};
use super::sets::SetDefinition;
use super::templates::Template;
use crate::findings::{Findings, all};
use crate::json::{Entry, Json, Text};
use crate::schema::is_identifier;
use crate::term::{Role, Terms};
use esmc_source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

pub type Renames = FxHashMap<Text, Text>;

/// A name that a `prefix`, a `rename` or a `rebind` introduces.
pub fn new_name(json: &Json) -> Option<Text> {
    let name = json.text()?;
    let message = "a new name is made of identifiers joined by dots";
    json.check(name.split('.').all(is_identifier), "template_import_rename_invalid", message)?;
    Some(name)
}

/// Refuses renames, written in `owner`, that give two of `names` one spelling.
pub fn check_distinct<'a>(names: impl Iterator<Item = &'a Text>, renames: &Renames, owner: &Json) -> Option<()> {
    let mut origins = FxHashMap::default();
    for name in names {
        let new = renames.get(name).unwrap_or(name);
        if let Some(other) = origins.insert(new, name).filter(|other| *other != name) {
            let message = format!("`{other}` and `{name}` would both be called `{new}`");
            return owner.fail("template_import_rename_collision", message);
        }
    }
    Some(())
}

/// The new names of one import.
pub struct Renaming {
    templates: Renames,
    sets: Renames,
    /// Metaparameters and rebound free names, which share their places in an expression.
    values: Renames,
}

impl Renaming {
    pub fn read(import: &Json, library: &Declarations, terms: &mut Terms) -> Option<Renaming> {
        let prefix = import.optional("prefix", new_name)?;
        let explicit = read_explicit(import, library)?;
        let new =
            |name: &Text| explicit.get(name).cloned().or_else(|| Some(format!("{}.{name}", prefix.as_ref()?).into()));
        let rename_all = |names: Vec<&Text>| {
            let renames: Renames = names.iter().filter_map(|&name| Some((name.clone(), new(name)?))).collect();
            check_distinct(names.into_iter(), &renames, import).map(|()| renames)
        };
        let mut renaming = Renaming {
            templates: rename_all(library.templates.names().collect())?,
            sets: rename_all(library.set_names().collect())?,
            values: rename_all(library.metaparameters.names().collect())?,
        };
        if import.has("rebind") {
            renaming.read_rebinds(import, library, terms)?;
        }
        Some(renaming)
    }

    fn read_rebinds(&mut self, import: &Json, library: &Declarations, terms: &mut Terms) -> Option<()> {
        let UsedNames { free, loops } = UsedNames::of(library, terms);
        let rebinds = all(import.map("rebind").into_iter().map(|Entry { name, span, value }| {
            value.check(!loops.contains(&name), "template_import_rename_invalid", "this would rebind a loop index")?;
            let is_declared = library.metaparameters.names().chain(library.set_names()).any(|own| *own == name);
            if is_declared || !free.contains(&name) {
                let message = format!("`{name}` is not a free name of the library");
                let finding = Diagnostic::invalid("template_import_rebind_unknown_name", message).at(span);
                return import.findings().misspelt(finding, &name, &free);
            }
            Some((name, new_name(&value)?))
        }))?;

        // A new name must not be captured by a parameter, by a loop or by another free name.
        let is_param = |name: &Text| library.templates.iter().any(|template| template.value.params.contains(name));
        if let Some((old, new)) = rebinds.iter().find(|(old, new)| old != new && is_param(new)) {
            let message = format!("`{old}` cannot become `{new}`, which is a parameter of a template");
            return import.fail("template_import_rename_collision", message);
        }
        self.values.extend(rebinds);
        let mut names: Vec<&Text> = free.iter().chain(&loops).collect();
        names.sort();
        check_distinct(names.into_iter(), &self.values, import)
    }

    pub fn apply(&self, library: &Declarations, terms: &mut Terms, findings: &Findings) -> Option<Declarations> {
        if self.templates.is_empty() && self.sets.is_empty() && self.values.is_empty() {
            return Some(library.clone());
        }
        let mut renamed = Declarations::default();
        for Declared { name, span, value } in library.templates.iter() {
            let value = self.rename_in_template(name, value, terms);
            renamed.templates.insert(Declared { name: self.spell(Role::Template, name), span: *span, value }).ok()?;
        }
        for Declared { name, span, value } in &library.sets {
            let value = self.rename_in_set(value.clone(), terms);
            renamed.sets.push(Declared { name: self.spell(Role::Axis, name), span: *span, value });
        }
        for open in library.metaparameters.iter() {
            let open = Declared { name: self.spell(Role::Value, &open.name), ..open.clone() };
            findings.accept(renamed.metaparameters.insert(open))?;
        }
        Some(renamed)
    }

    fn rename_in_template(&self, own_name: &Text, template: &Template, terms: &mut Terms) -> Template {
        let mut loops = FxHashSet::default();
        terms.for_each_name(template.body, |role, name| loops.extend((role == Role::Loop).then(|| name.clone())));
        let rename = |role, name: &Text| match role {
            Role::Template => self.changed(role, name),
            _ if template.params.contains(name) => None,
            // The name of an index set is also passed to another template as an argument.
            Role::Value if !loops.contains(name) => self.changed(Role::Either, name),
            _ => self.changed(role, name),
        };
        let mut renamed = template.map_terms(|term| terms.rename(term, rename));
        for axis in renamed.constraints.iter_mut().flat_map(|constraint| &mut constraint.shape) {
            *axis = self.spell(Role::Axis, axis);
        }
        // It goes on answering calls by its old name.
        if renamed.defines.is_none() && self.templates.contains_key(own_name) {
            renamed.defines = Some(own_name.clone());
        }
        renamed
    }

    fn rename_in_set(&self, mut set: SetDefinition, terms: &mut Terms) -> SetDefinition {
        match &mut set {
            SetDefinition::Interval { size, .. } => *size = terms.rename(*size, |role, name| self.changed(role, name)),
            SetDefinition::Ragged { parents, offsets, values } => {
                parents.iter_mut().for_each(|parent| *parent = self.spell(Role::Axis, parent));
                *offsets = self.spell(Role::Value, offsets);
                *values = self.spell(Role::Value, values);
            }
            SetDefinition::Categorical(_) | SetDefinition::Derived { .. } => {}
        }
        set
    }

    /// The new spelling of a name in this role, if it has one.
    fn changed(&self, role: Role, name: &Text) -> Option<Text> {
        let set = self.sets.get(name).filter(|_| role.takes_axis());
        let value = self.values.get(name).filter(|_| role.takes_value());
        let template = self.templates.get(name).filter(|_| role == Role::Template);
        set.or(value).or(template).cloned()
    }

    fn spell(&self, role: Role, name: &Text) -> Text {
        self.changed(role, name).unwrap_or_else(|| name.clone())
    }
}

/// What the import's `rename` says.
fn read_explicit(import: &Json, library: &Declarations) -> Option<Renames> {
    let exported = || library.templates.names().chain(library.set_names()).chain(library.metaparameters.names());
    let renames = all(import.map("rename").into_iter().map(|Entry { name, span, value }| {
        if !exported().any(|own| *own == name) {
            let message = format!("the library exports no `{name}` here");
            let finding = Diagnostic::invalid("template_import_rename_unknown_name", message).at(span);
            return import.findings().misspelt(finding, &name, exported());
        }
        Some((name, new_name(&value)?))
    }))?;
    Some(renames.into_iter().collect())
}

/// The names in a library's templates and ragged sets, but for the parameters of templates.
#[derive(Default)]
struct UsedNames {
    free: FxHashSet<Text>,
    loops: FxHashSet<Text>,
}

impl UsedNames {
    fn of(library: &Declarations, terms: &mut Terms) -> UsedNames {
        let mut used = UsedNames::default();
        for Declared { value: template, .. } in library.templates.iter() {
            for term in template.pattern.into_iter().chain([template.body]) {
                terms.for_each_name(term, |role, name| {
                    if role == Role::Loop {
                        used.loops.insert(name.clone());
                    } else if role.takes_value() && !template.params.contains(name) {
                        used.free.insert(name.clone());
                    }
                });
            }
        }
        for set in &library.sets {
            if let SetDefinition::Ragged { offsets, values, .. } = &set.value {
                used.free.extend([offsets.clone(), values.clone()]);
            }
        }
        used
    }
}
