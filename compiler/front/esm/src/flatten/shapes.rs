//! Shapes that do not say what they should: axes that name no index set, and a `faq` of 1.0 that is too short.
//!
//! Early documents have no `index_sets`, and write `"shape": ["i"]` after the loop that fills the variable. That is
//! sound only where the equations give every extent. Anywhere else the variable would silently be a scalar.

use super::Flattener;
use super::lift::{Axis, Known};
use super::marker::unmarked;
use crate::json::{Json, Text};
use crate::version::Version;
use esmc_model::{ComponentId, ExprId, IndexSet, Kind, Node, Obstacle, Range, Region, SetKind, VarId, Variable};
use esmc_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// A variable whose `shape` names something that is no index set.
struct Loose {
    variable: VarId,
    /// The name of each axis.
    axes: Vec<Text>,
    /// Those that are not declared, with their places.
    unknown: Vec<(Text, Span)>,
}

/// For an axis's name in a component, the one extent that it has there, or none if it has several.
type Extents = FxHashMap<(ComponentId, Text), Option<usize>>;

impl Flattener<'_, '_> {
    pub(super) fn settle_shapes(&mut self, declared: &[(VarId, Json)]) {
        self.pad_short_tendencies();
        let loose: Vec<Loose> = declared.iter().filter_map(|(variable, json)| self.loose(*variable, json)).collect();
        if loose.is_empty() {
            return;
        }
        let mut known = Known::default();
        let extents = self.extents_by_name(&loose, &mut known);
        let has_sets = !self.assembly.sets.is_empty();
        let loops = self.loop_names();
        for loose in &loose {
            // Beside declared sets, any name but a loop's is a slip for one of them.
            let slip = loose.unknown.iter().find(|(name, _)| has_sets && !loops.contains(name));
            if slip.is_some() || !(self.has_all_axes(loose, &mut known) || self.borrow_extents(loose, &extents)) {
                self.refuse_axis(loose.variable, slip.unwrap_or(&loose.unknown[0]));
            }
        }
    }

    fn refuse_axis(&mut self, variable: VarId, (axis, span): &(Text, Span)) {
        const CODE: &str = "undefined_index_set";
        /// A search for a similar name reads every name.
        const MOST_SUGGESTIONS: usize = 100;
        let Variable { name, component, .. } = &self.model.variables[variable];
        // Fixtures of 1.0 that have no index sets at all name the axes of a grid to come, and are evaluated at a point.
        if self.assembly.sets.is_empty() && self.assembly.parts[*component].json.version() < Version::STRICT {
            let message = format!("there is no index set `{axis}`, so `{name}` has only one cell");
            return self.hinder_runs(CODE, message, "declare it in `index_sets`", Some(name.clone()), *span);
        }
        let known = self.assembly.sets.keys().filter(|_| self.model.obstacles.len() < MOST_SUGGESTIONS);
        let finding =
            Diagnostic::invalid(CODE, format!("there is no index set `{axis}`")).at(*span).suggest(axis, known);
        self.model.obstacles.push(Obstacle { variable: Some(name.clone()), finding });
    }

    fn loose(&self, variable: VarId, json: &Json) -> Option<Loose> {
        let instance = self.assembly.parts[self.model.variables[variable].component].instance;
        let named = |axis: &Json| Some((self.assembly.final_name(instance, axis.as_text()?), axis.span()));
        let mut unknown: Vec<(Text, Span)> = json.list("shape").iter().filter_map(named).collect();
        let axes = unknown.iter().map(|(name, _)| name.clone()).collect();
        unknown.retain(|(name, _)| !self.assembly.sets.contains_key(name));
        (!unknown.is_empty()).then_some(Loose { variable, axes, unknown })
    }

    fn loop_names(&self) -> FxHashSet<Text> {
        let exprs = &self.model.exprs;
        let name =
            |id| if let Node::Loop(symbol) = exprs[ExprId::new(id)] { Some(exprs.name(symbol).into()) } else { None };
        (0..exprs.len()).filter_map(name).collect()
    }

    /// Whether a default, a coupling or an equation gives the variable as many axes as it declares.
    fn has_all_axes(&self, loose: &Loose, known: &mut Known) -> bool {
        let variable = self.current(loose.variable);
        let declaration = &self.model.variables[variable];
        let rank_of_equation = |position: usize| {
            let draft = &self.drafts[position];
            self.subscript_count(draft.lhs).unwrap_or_else(|| draft.rhs.map_or(0, |rhs| self.rank(rhs, known)))
        };
        let mut ranks: Vec<usize> = self.definitions(variable).into_iter().map(rank_of_equation).collect();
        ranks.extend(declaration.shape.as_ref().map(Vec::len));
        ranks.extend(declaration.default.as_ref().map(|default| default.shape.len()));
        ranks.contains(&loose.axes.len())
    }

    fn rank(&self, id: ExprId, known: &mut Known) -> usize {
        match &self.model.exprs[unmarked(id, &self.model.exprs)] {
            Node::Faq(faq) => faq.output.len(),
            Node::Reshape(_, extents) => extents.len(),
            _ => self.axes_of(id, known).len(),
        }
    }

    /// How many subscripts a left side has, if it has any.
    fn subscript_count(&self, mut lhs: ExprId) -> Option<usize> {
        loop {
            lhs = match &self.model.exprs[lhs] {
                Node::Index(_, subscripts) => return Some(subscripts.len()),
                Node::Derivative(inner) => *inner,
                Node::Faq(faq) => faq.body,
                _ => return None,
            }
        }
    }

    /// The extents that the variables which are defined whole give to the names of their axes.
    fn extents_by_name(&self, loose: &[Loose], known: &mut Known) -> Extents {
        let mut extents = Extents::default();
        for Loose { variable, axes: names, .. } in loose {
            let [position] = self.definitions(*variable)[..] else { continue };
            let draft = &self.drafts[position];
            let Some(rhs) = draft.rhs.filter(|_| self.subscript_count(draft.lhs).is_none()) else { continue };
            let axes = self.axes_of(rhs, known);
            for (name, axis) in names.iter().zip(&axes).filter(|_| axes.len() == names.len()) {
                let size = match *axis {
                    Axis::Sized(size) => Some(size),
                    Axis::Named(set) => self.size(set),
                };
                let extent = extents.entry((self.model.variables[*variable].component, name.clone())).or_insert(size);
                *extent = extent.filter(|_| *extent == size);
            }
        }
        extents
    }

    /// Gives a parameter the extents that its neighbours have along axes of the same names, if they all do.
    fn borrow_extents(&mut self, loose: &Loose, extents: &Extents) -> bool {
        let declaration = &self.model.variables[loose.variable];
        let extent = |name: &Text| extents.get(&(declaration.component, name.clone())).copied().flatten();
        let sizes: Option<Vec<usize>> = loose.axes.iter().map(extent).collect();
        let Some(sizes) = sizes.filter(|_| declaration.kind == Kind::Parameter) else { return false };
        let span = declaration.span;
        let set = |(name, size): (&Text, usize)| {
            let set = IndexSet { name: name.to_string(), kind: SetKind::Interval(size), is_record_axis: false, span };
            let is_same = |other: &IndexSet| other.name == set.name && other.kind == set.kind;
            let known = self.model.sets.iter().find(|(_, other)| is_same(other)).map(|(id, _)| id);
            known.unwrap_or_else(|| self.model.sets.push(set))
        };
        let shape = loose.axes.iter().zip(sizes).map(set).collect();
        self.model.variables[loose.variable].shape = Some(shape);
        true
    }

    /// Conformance fixtures of format 1.0 give a state a `faq` with fewer cells as its rate, and expect it in the first
    /// cells. Such a model can be evaluated as they expect, but not run.
    fn pad_short_tendencies(&mut self) {
        for position in 0..self.drafts.len() {
            let draft = self.drafts[position];
            let is_early = self.assembly.parts[draft.author].json.version() < Version::STRICT;
            let Some(rhs) = draft.kept.filter(|_| is_early && !draft.absorbed) else { continue };
            let Some((state, bounds)) = self.first_cells(draft.lhs, rhs) else { continue };
            let name = self.model.variables[state].name.clone();
            let message = format!("this `faq` is shorter than `{name}`: it fills the first cells, and the rest are 0");
            let advice = "`makearray` puts a `faq` at its own subscripts, among zeros";
            self.hinder_runs("array_shape_mismatch", message, advice, Some(name), draft.span);
            let padded = self.add(Node::MakeArray(vec![Region { bounds, value: rhs }]), draft.span);
            self.drafts[position].kept = Some(padded);
        }
    }

    /// The state of `D(state) = faq`, and a box of the `faq`'s size at its start, if that is less than all of it.
    fn first_cells(&self, lhs: ExprId, rhs: ExprId) -> Option<(VarId, Vec<[i64; 2]>)> {
        let exprs = &self.model.exprs;
        let (&Node::Derivative(state), Node::Faq(faq)) = (&exprs[lhs], &exprs[unmarked(rhs, exprs)]) else {
            return None;
        };
        let Node::Var(state) = exprs[state] else { return None };
        let shape = self.model.variables[state].shape.as_ref().filter(|shape| shape.len() == faq.output.len())?;
        let (mut bounds, mut is_short) = (Vec::new(), false);
        for (index, &set) in faq.output.iter().zip(shape) {
            let (_, range) = faq.ranges.iter().find(|(symbol, _)| Some(*symbol) == *index)?;
            let Range::Dense { start, step: 1, stop } = *range else { return None };
            let (len, size) = (stop - start + 1, self.size(set)? as i64);
            (2..=size).contains(&len).then_some(())?;
            is_short |= len < size;
            bounds.push([1, len]);
        }
        is_short.then_some((state, bounds))
    }
}
