//! Applies to an expression the templates of its component, and then those of each component around it.

use crate::compose::{Assembly, HasShape, InstanceId, Rewriter};
use crate::json::{Entry, Text};
use crate::term::{TermId, Terms};
use esmc_model::ComponentId;
use esmc_source::Span;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

pub struct Rewriting<'a> {
    assembly: &'a Assembly,
    /// A rewriter remembers its results, so each is kept.
    rewriters: FxHashMap<Pairing, Rewriter<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Pairing {
    expressions_of: ComponentId,
    templates_of: ComponentId,
}

impl<'a> Rewriting<'a> {
    pub fn new(assembly: &'a Assembly) -> Self {
        Rewriting { assembly, rewriters: FxHashMap::default() }
    }

    /// The term that is written at `site`, rewritten. The result names axes as the root document does.
    pub fn rewrite(
        &mut self,
        mut term: TermId,
        site: Span,
        component: Option<ComponentId>,
        terms: &mut Terms,
    ) -> Option<TermId> {
        let assembly = self.assembly;
        let errors = assembly.findings().errors();
        if let Some(inner) = component {
            for outer in assembly.ancestry(inner) {
                term =
                    self.apply_templates(term, site, Pairing { expressions_of: inner, templates_of: outer }, terms)?;
                term = rename_leaving_mount(term, outer, assembly, terms);
            }
        }
        (assembly.findings().errors() == errors && !terms.is_exhausted()).then_some(term)
    }

    fn apply_templates(&mut self, term: TermId, site: Span, pairing: Pairing, terms: &mut Terms) -> Option<TermId> {
        let assembly = self.assembly;
        let part = &assembly.parts[pairing.templates_of];
        let Some(rules) = &part.rules else { return Some(term) };
        let rewriter = self.rewriters.entry(pairing).or_insert_with_key(|pairing| {
            let has_shape = shape_test(assembly, pairing.expressions_of, part.instance);
            Rewriter::new(rules, assembly.findings()).with_shapes(has_shape)
        });
        rewriter.rewrite(term, site, terms)
    }
}

/// If `component` is a mounted one, gives the axes of a term the names that they have outside the mount.
fn rename_leaving_mount(term: TermId, component: ComponentId, assembly: &Assembly, terms: &mut Terms) -> TermId {
    let part = &assembly.parts[component];
    let renames = &assembly.instances[part.instance].renames;
    let is_mounted = part.component.parent.is_none_or(|parent| assembly.parts[parent].instance != part.instance);
    if !is_mounted || renames.is_empty() {
        return term;
    }
    terms.rename(term, |role, name| renames.get(name).filter(|_| role.takes_axis()).cloned())
}

/// The test behind `where`: whether a variable of `component` has the shape that a template of `user` spells.
fn shape_test(assembly: &Assembly, component: ComponentId, user: InstanceId) -> HasShape<'_> {
    let part = &assembly.parts[component];
    let shapes = LazyCell::new(move || {
        let shape = |Entry { name, value, .. }| {
            let axes = value.list("shape");
            (name, axes.iter().filter_map(|axis| Some(assembly.final_name(part.instance, axis.as_text()?))).collect())
        };
        let declared = ["variables", "parameters"].into_iter().flat_map(|key| part.json.map(key));
        declared.map(shape).collect::<FxHashMap<Text, Vec<Text>>>()
    });
    Box::new(move |name, shape| {
        let wanted = shape.iter().map(|axis| assembly.final_name(user, axis));
        shapes.get(name).is_some_and(|declared| wanted.eq(declared.iter().cloned()))
    })
}
