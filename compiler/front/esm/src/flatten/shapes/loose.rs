//! Shapes with axes that name no index set.
//!
//! Early documents have no `index_sets`, and write `"shape": ["i"]` after the loop that fills the variable. That is
//! sound only where the equations give every extent. Anywhere else the variable would silently be a scalar.

use crate::compose::Assembly;
use crate::findings::MOST_SUGGESTIONS;
use crate::flatten::draft::{Axis, Declaration, Draft, Drafts, Graph, KnownAxes, Obstacles, Store};
use crate::flatten::names::Names;
use crate::json::Text;
use crate::version::Version;
use esmc_model::{ComponentId, Node, SetKind, VarId, Variable, VariableKind};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// A variable whose `shape` names something that is no index set.
struct Loose {
    variable: VarId,
    /// The name of each axis.
    axes: Vec<Text>,
    /// Those that are not declared. There is at least one.
    undeclared: Vec<LooseAxis>,
}

struct LooseAxis {
    name: Text,
    span: Span,
}

/// For an axis's name in a component, the one extent that it has there, or none if it has several.
type Extents = FxHashMap<(ComponentId, Text), Option<usize>>;

pub fn settle_loose_axes(
    assembly: &Assembly,
    declarations: &[Declaration],
    drafts: &Drafts,
    store: &mut Store,
    obstacles: &mut Obstacles,
) {
    let loose: Vec<Loose> = declarations.iter().filter_map(|declaration| loose(declaration, assembly, store)).collect();
    if loose.is_empty() {
        return;
    }
    let mut known = KnownAxes::default();
    let extents = extents_by_name(&loose, store, drafts, &mut known);
    let loops = loop_names(&store.graph);
    for loose in &loose {
        // Beside declared sets, any name but a loop's is a slip for one of them.
        let slip = loose.undeclared.iter().find(|axis| !assembly.sets.is_empty() && !loops.contains(&axis.name));
        let is_settled = slip.is_none()
            && (has_all_axes(loose, store, drafts, &mut known) || borrow_extents(loose, &extents, store));
        if !is_settled {
            refuse_axis(&store.variables[loose.variable], slip.unwrap_or(&loose.undeclared[0]), assembly, obstacles);
        }
    }
}

fn loose(&Declaration { variable, ref json }: &Declaration, assembly: &Assembly, store: &Store) -> Option<Loose> {
    let instance = assembly.parts[store.variables[variable].component].instance;
    let mut loose = Loose { variable, axes: Vec::new(), undeclared: Vec::new() };
    for axis in json.list("shape") {
        let Some(name) = axis.as_text().map(|name| assembly.final_name(instance, name)) else { continue };
        if !assembly.sets.contains_key(&name) {
            loose.undeclared.push(LooseAxis { name: name.clone(), span: axis.span() });
        }
        loose.axes.push(name);
    }
    (!loose.undeclared.is_empty()).then_some(loose)
}

fn loop_names(graph: &Graph) -> FxHashSet<Text> {
    let name = |id| if let Node::Loop(index) = graph.node(id)? { Some(graph.name(*index).into()) } else { None };
    graph.ids().filter_map(name).collect()
}

fn subscript_count(draft: &Draft, store: &Store) -> usize {
    store.left_side(draft.lhs).subject().map_or(0, |subject| subject.subscript_count)
}

/// The extents that the variables which are defined whole give to the names of their axes.
fn extents_by_name(loose: &[Loose], store: &Store, drafts: &Drafts, known: &mut KnownAxes) -> Extents {
    let mut extents = Extents::default();
    for Loose { variable, axes: names, .. } in loose {
        let [only] = drafts.definitions(*variable).collect::<Vec<_>>()[..] else { continue };
        let Some(rhs) = drafts[only].rhs.filter(|_| subscript_count(&drafts[only], store) == 0) else { continue };
        let axes = known.finder(store, drafts).of(rhs);
        if axes.len() != names.len() {
            continue;
        }
        for (name, axis) in names.iter().zip(axes) {
            let size = match axis {
                Axis::Sized(size) => Some(size),
                Axis::Named(set) => store.sets.size(set),
            };
            let extent = extents.entry((store.variables[*variable].component, name.clone())).or_insert(size);
            if *extent != size {
                *extent = None;
            }
        }
    }
    extents
}

/// Whether a default, a coupling or an equation gives the variable as many axes as it declares.
fn has_all_axes(loose: &Loose, store: &Store, drafts: &Drafts, known: &mut KnownAxes) -> bool {
    let variable = store.variables.current(loose.variable);
    let Variable { shape, default, .. } = &store.variables[variable];
    let mut rank_of_equation = |draft: &Draft| match (subscript_count(draft, store), draft.rhs) {
        (0, Some(rhs)) => match &store.graph[rhs] {
            Node::Faq(faq) => faq.output.len(),
            Node::Reshape(_, extents) => extents.len(),
            _ => known.finder(store, drafts).of(rhs).len(),
        },
        (count, _) => count,
    };
    let mut ranks: Vec<usize> = drafts.definitions(variable).map(|draft| rank_of_equation(&drafts[draft])).collect();
    ranks.extend(shape.as_ref().map(Vec::len));
    ranks.extend(default.as_ref().map(|default| default.shape.len()));
    ranks.contains(&loose.axes.len())
}

/// Gives a parameter the extents that its neighbours have along axes of the same names, and says whether they all do.
fn borrow_extents(loose: &Loose, extents: &Extents, store: &mut Store) -> bool {
    let Variable { component, kind: VariableKind::Parameter, span, .. } = store.variables[loose.variable] else {
        return false;
    };
    let extent = |name: &Text| extents.get(&(component, name.clone())).copied().flatten();
    let Some(sizes) = loose.axes.iter().map(extent).collect::<Option<Vec<usize>>>() else { return false };
    let sets = &mut store.sets;
    let set_for = |(name, size): (&Text, usize)| {
        let same = sets.ids().find(|&set| *sets[set].name == **name && sets[set].kind == SetKind::Interval(size));
        same.unwrap_or_else(|| sets.add_interval(name.to_string(), size, span))
    };
    store.variables[loose.variable].shape = Some(loose.axes.iter().zip(sizes).map(set_for).collect());
    true
}

fn refuse_axis(
    variable: &Variable,
    LooseAxis { name: axis, span }: &LooseAxis,
    assembly: &Assembly,
    obstacles: &mut Obstacles,
) {
    // Fixtures of 1.0 that have no index sets at all name the axes of a grid to come, and are evaluated at a point.
    if assembly.sets.is_empty() && assembly.version(variable.component) < Version::STRICT {
        let message = format!("there is no index set `{axis}`, so `{}` has only one cell", variable.name);
        let finding = Diagnostic::unsupported("undefined_index_set", message).at(*span);
        let finding = finding.advise("declare it in `index_sets`");
        return obstacles.hinder_running(finding, Some(&variable.name), assembly.findings());
    }
    let known = assembly.sets.keys().filter(|_| obstacles.to_compiling.len() < MOST_SUGGESTIONS);
    obstacles.hinder_compiling(Names::no_set(axis, *span).suggest(axis, known), &variable.name);
}
