//! Pointwise lifting: a scalar that a coupling makes depend on a field becomes a field itself.
//!
//! Equations stay as they are, since their operators already apply cell by cell. Only shapes change.

use super::Flattener;
use super::marker::Marker;
use crate::findings::deep;
use crate::version::Version;
use esmc_model::{AxisOrder, ComponentId, ExprId, Faq, IndexSet, Node, Op, Range, SetId, SetKind, VarId};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// An axis of an expression: an index set, or only an extent.
#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Named(SetId),
    Sized(usize),
}

impl Axis {
    pub fn set(self) -> Option<SetId> {
        if let Axis::Named(set) = self { Some(set) } else { None }
    }
}

type Axes = Vec<Axis>;

/// The axes found so far. A variable that is being looked into has none, which ends a cycle.
#[derive(Default)]
pub struct Known {
    nodes: FxHashMap<ExprId, Axes>,
    arguments: FxHashMap<ExprId, Axes>,
    variables: FxHashMap<VarId, Axes>,
}

impl Flattener<'_, '_> {
    pub(super) fn lift(&mut self, is_coupled: bool) {
        let exprs = &self.model.exprs;
        let has_arguments =
            (0..exprs.len()).any(|id| matches!(Marker::of(ExprId::new(id), exprs), Some((Marker::Argument, _))));
        let lifts_states = is_coupled || self.root().version() >= Version::WHOLE_LIFT;
        // A state that becomes a field may make fields of those that read it.
        while lifts_states && self.lift_states() {}
        if lifts_states || has_arguments {
            self.lift_observed();
        }
        if has_arguments {
            self.apply_to_cells();
        }
    }

    fn lift_observed(&mut self) {
        let mut known = Known::default();
        for variable in self.model.variables.ids() {
            let axes = if self.is_scalar(variable) { self.variable_axes(variable, &mut known) } else { Axes::new() };
            let named = axes.iter().map(|axis| axis.set());
            if let Some(shape) = named.collect::<Option<Vec<_>>>().filter(|shape| !shape.is_empty()) {
                self.model.variables[variable].shape = Some(shape);
            }
        }
    }

    pub(super) fn is_scalar(&self, variable: VarId) -> bool {
        self.model.variables[variable].shape.as_ref().is_none_or(Vec::is_empty)
    }

    /// Says whether any state became a field.
    fn lift_states(&mut self) -> bool {
        let states: Vec<_> = self
            .drafts
            .iter()
            .filter(|draft| !draft.absorbed)
            .filter_map(|draft| {
                let Node::Derivative(state) = self.model.exprs[draft.lhs] else { return None };
                let Node::Var(state) = self.model.exprs[state] else { return None };
                self.is_scalar(self.current(state)).then_some((self.current(state), draft.rhs, draft.span))
            })
            .collect();
        let (mut known, mut grids) = (Known::default(), FxHashMap::default());
        for &(state, rhs, span) in &states {
            let mut shape = Vec::new();
            for axis in rhs.map(|rhs| self.axes_of(rhs, &mut known)).unwrap_or_default() {
                shape.push(self.set_for(axis, &shape, span));
            }
            if !shape.is_empty() {
                self.widen(grids.entry(self.lifted_with(state)).or_default(), shape, span);
            }
        }
        for (state, ..) in states {
            if let Some(grid) = grids.get(&self.lifted_with(state)) {
                self.model.variables[state].shape = Some(grid.clone());
            }
        }
        !grids.is_empty()
    }

    /// What is lifted as one: from 2.2 every scalar state of a top-level component, and before that each on its own.
    fn lifted_with(&self, state: VarId) -> (ComponentId, Option<VarId>) {
        (self.owner(state), (self.root().version() < Version::WHOLE_LIFT).then_some(state))
    }

    /// Makes `grid` the one of it and `other` that holds the other's axes.
    fn widen(&self, grid: &mut Vec<SetId>, other: Vec<SetId>, span: Span) {
        let holds = |outer: &[SetId], inner: &[SetId]| inner.iter().all(|set| outer.contains(set));
        match (holds(grid, &other), holds(&other, grid)) {
            (true, _) => {}
            (false, true) => *grid = other,
            (false, false) => {
                let [a, b] = [&*grid, &other]
                    .map(|sets| sets.iter().map(|&set| &*self.model.sets[set].name).collect::<Vec<_>>().join(", "));
                let message = format!("the states of one component would be lifted onto both [{a}] and [{b}]");
                self.findings.add(Diagnostic::invalid("dimension_promotion", message).at(span));
            }
        }
    }

    /// An extent takes the one declared set of its size that is not `taken`, or else a set of its own.
    fn set_for(&mut self, axis: Axis, taken: &[SetId], span: Span) -> SetId {
        let size = match axis {
            Axis::Named(set) => return set,
            Axis::Sized(size) => size,
        };
        let name = format!("axis{}_of_{size}", taken.len() + 1);
        let fitting: Vec<SetId> =
            self.model.sets.ids().filter(|set| self.size(*set) == Some(size) && !taken.contains(set)).collect();
        let own = fitting.iter().copied().find(|&set| self.model.sets[set].name == name);
        let found = if let [only] = fitting[..] { Some(only) } else { own };
        found.unwrap_or_else(|| {
            self.model.sets.push(IndexSet { name, kind: SetKind::Interval(size), is_record_axis: false, span })
        })
    }

    fn variable_axes(&self, variable: VarId, known: &mut Known) -> Axes {
        let variable = self.current(variable);
        if !self.is_scalar(variable) {
            return self.model.variables[variable].shape.iter().flatten().map(|&set| Axis::Named(set)).collect();
        }
        if let Some(axes) = known.variables.get(&variable) {
            return axes.clone();
        }
        known.variables.insert(variable, Axes::new());
        let definitions = self.definitions(variable).into_iter().map(|position| &self.drafts[position]);
        let mut whole = definitions.filter(|draft| matches!(self.model.exprs[draft.lhs], Node::Var(_)));
        let axes = whole.next().and_then(|draft| draft.rhs).map(|rhs| self.axes_of(rhs, known)).unwrap_or_default();
        known.variables.insert(variable, axes.clone());
        axes
    }

    pub(super) fn axes_of(&self, id: ExprId, known: &mut Known) -> Axes {
        if let Some(axes) = known.nodes.get(&id) {
            return axes.clone();
        }
        let axes = deep(|| match &self.model.exprs[id] {
            Node::Var(variable) => self.variable_axes(*variable, known),
            Node::Derivative(inner) | Node::Pre(inner) => self.axes_of(*inner, known),
            Node::Apply(_, operands) | Node::Lookup(_, operands, _) => self.joint_axes(operands, known),
            Node::Call(function, operands) => self.joint_axes(&operands[function.queries()], known),
            Node::Index(..) => self.argument_axes(id, known),
            Node::Faq(faq) if faq.output.is_empty() => self.argument_axes(id, known),
            Node::Unlowered(..) => {
                Marker::of(id, &self.model.exprs).map(|(_, inner)| self.axes_of(inner, known)).unwrap_or_default()
            }
            Node::Const(literal) => literal.0.shape.iter().copied().map(Axis::Sized).collect(),
            Node::Faq(faq) if !faq.distinct => {
                faq.output.iter().map(|&index| output_axis(faq, index)).collect::<Option<_>>().unwrap_or_default()
            }
            Node::MakeArray(regions) => {
                let rank = regions.first().map_or(0, |region| region.bounds.len());
                let last = |axis| {
                    regions.iter().filter_map(|region| region.bounds.get(axis)).map(|bounds: &[i64; 2]| bounds[1]).max()
                };
                let sized: Axes = (0..rank).map(|axis| Axis::Sized(last(axis).unwrap_or(0).max(0) as usize)).collect();
                let values =
                    regions.iter().map(|region| self.axes_of(region.value, known)).filter(|axes| axes.len() == rank);
                values.fold(sized, |axes, value| self.with_names(axes, &value))
            }
            _ => Axes::new(),
        });
        known.nodes.insert(id, axes.clone());
        axes
    }

    /// The axes of the arguments that a subscript or a reduction reads as numbers.
    pub(super) fn argument_axes(&self, id: ExprId, known: &mut Known) -> Axes {
        if let Some((marker, inner)) = Marker::of(id, &self.model.exprs) {
            return match marker {
                Marker::Argument => self.axes_of(inner, known),
                Marker::Like(_) => deep(|| self.argument_axes(inner, known)),
                _ => Axes::new(),
            };
        }
        if let Some(axes) = known.arguments.get(&id) {
            return axes.clone();
        }
        let operands = match &self.model.exprs[id] {
            Node::Apply(_, operands) | Node::Lookup(_, operands, _) | Node::Index(_, operands) => operands.clone(),
            Node::Call(function, operands) => operands[function.queries()].to_vec(),
            Node::Faq(faq) if faq.output.is_empty() => [faq.body].into_iter().chain(faq.filter).collect(),
            _ => Vec::new(),
        };
        let axes =
            self.join_axes(operands.into_iter().map(|operand| deep(|| self.argument_axes(operand, known))).collect());
        known.arguments.insert(id, axes.clone());
        axes
    }

    /// Gives each extent the name that `other` has in its place, if the sizes agree.
    fn with_names(&self, mut axes: Axes, other: &[Axis]) -> Axes {
        for (axis, &other) in axes.iter_mut().zip(other) {
            if matches!((*axis, other), (Axis::Sized(size), Axis::Named(set)) if self.size(set) == Some(size)) {
                *axis = other;
            }
        }
        axes
    }

    /// The axes of an operation cell by cell: those of an anonymous operand, or else every named axis of any.
    fn joint_axes(&self, operands: &[ExprId], known: &mut Known) -> Axes {
        self.join_axes(operands.iter().map(|&operand| self.axes_of(operand, known)).collect())
    }

    fn join_axes(&self, mut shapes: Vec<Axes>) -> Axes {
        let is_anonymous = |axes: &Axes| axes.iter().any(|axis| matches!(axis, Axis::Sized(_)));
        if self.model.axis_order == AxisOrder::WidestOperand || shapes.iter().any(is_anonymous) {
            shapes.sort_by_key(|axes| std::cmp::Reverse(axes.len()));
        }
        shapes.retain(|axes| !axes.is_empty());
        let mut joint = shapes.first().cloned().unwrap_or_default();
        for axes in shapes.iter().skip(1) {
            if is_anonymous(&joint) || is_anonymous(axes) {
                joint = self.with_names(joint, axes);
            } else {
                let missing: Axes = axes.iter().copied().filter(|axis| !joint.contains(axis)).collect();
                joint.extend(missing);
            }
        }
        joint
    }

    /// The mean of a field over its cells.
    pub(super) fn mean(&mut self, field: ExprId, span: Span) -> ExprId {
        let axes = self.axes_of(field, &mut Known::default());
        if axes.is_empty() {
            return field;
        }
        let range = |axis: &Axis| match *axis {
            Axis::Named(set) => Range::Set(set, Vec::new()),
            Axis::Sized(size) => Range::Dense { start: 1, step: 1, stop: size as i64 },
        };
        let symbols: Vec<_> = (0..axes.len()).map(|axis| self.model.exprs.symbol(&format!("_m{axis:02}"))).collect();
        let subscripts = symbols.iter().map(|&symbol| self.add(Node::Loop(symbol), span)).collect();
        let ranges: Vec<_> = symbols.into_iter().zip(axes.iter().map(range)).collect();
        let terms = [self.add(Node::Index(field, subscripts), span), self.number(1.0, span)];
        let sums = terms.map(|body| self.add(Node::Faq(Box::new(Faq::over(ranges.clone(), Vec::new(), body))), span));
        self.apply(Op::Div, sums, span)
    }
}

fn output_axis(faq: &Faq, index: Option<esmc_model::Symbol>) -> Option<Axis> {
    let Some(index) = index else { return Some(Axis::Sized(1)) };
    match &faq.ranges.iter().find(|(symbol, _)| *symbol == index)?.1 {
        Range::Set(set, _) => Some(Axis::Named(*set)),
        Range::Dense { start, step, stop } => Some(Axis::Sized(((stop - start) / step + 1).max(0) as usize)),
        Range::Inferred => None,
    }
}
