//! The axes of an expression, as far as flattening needs them. It checks nothing: lowering does that.

use super::equations::Drafts;
use super::graph::{Expr, Marker};
use super::store::Store;
use crate::findings::deep;
use esmc_model::{AxisOrder, ExprId, Faq, Node, Range, Region, SetId, Symbol, VarId};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// An axis of an expression: an index set, or only an extent.
#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Named(SetId),
    Sized(usize),
}

impl Axis {
    /// The index set of each axis, if all have one.
    pub fn sets(axes: &[Axis]) -> Option<Vec<SetId>> {
        axes.iter().map(|axis| if let Axis::Named(set) = axis { Some(*set) } else { None }).collect()
    }
}

/// The axes found so far. They hold until a shape or a definition changes.
#[derive(Default)]
pub struct KnownAxes {
    exprs: FxHashMap<ExprId, Vec<Axis>>,
    arguments: FxHashMap<ExprId, Vec<Axis>>,
    variables: FxHashMap<VarId, Vec<Axis>>,
}

impl KnownAxes {
    pub fn finder<'a>(&'a mut self, store: &'a Store, drafts: &'a Drafts) -> AxisFinder<'a> {
        AxisFinder { known: self, store, drafts }
    }
}

pub struct AxisFinder<'a> {
    known: &'a mut KnownAxes,
    store: &'a Store,
    drafts: &'a Drafts,
}

impl AxisFinder<'_> {
    /// A variable's declared axes, or else those of the equation that defines all of it.
    pub fn of_variable(&mut self, variable: VarId) -> Vec<Axis> {
        let Store { graph, variables, .. } = self.store;
        let variable = variables.current(variable);
        if !variables.is_scalar(variable) {
            return variables[variable].shape.iter().flatten().copied().map(Axis::Named).collect();
        }
        if let Some(axes) = self.known.variables.get(&variable) {
            return axes.clone();
        }
        // A variable that is being looked into has no axes, which ends a cycle of definitions.
        self.known.variables.insert(variable, Vec::new());
        let drafts = self.drafts;
        let mut definitions = drafts.definitions(variable).map(|id| &drafts[id]);
        let whole = definitions.find(|draft| matches!(graph.node(draft.lhs), Some(Node::Var(_))));
        let axes = whole.and_then(|draft| draft.rhs).map(|rhs| self.of(rhs)).unwrap_or_default();
        self.known.variables.insert(variable, axes.clone());
        axes
    }

    pub fn of(&mut self, id: ExprId) -> Vec<Axis> {
        if let Some(axes) = self.known.exprs.get(&id) {
            return axes.clone();
        }
        let axes = deep(|| match self.store.graph.expr(id) {
            Expr::Plain(node) => self.of_node(id, node),
            Expr::Marked(_, inner) => self.of(*inner),
        });
        self.known.exprs.insert(id, axes.clone());
        axes
    }

    fn of_node(&mut self, id: ExprId, node: &Node) -> Vec<Axis> {
        match node {
            Node::Var(variable) => self.of_variable(*variable),
            Node::Derivative(inner) | Node::Pre(inner) => self.of(*inner),
            Node::Apply(_, operands) | Node::Lookup(_, operands, _) => self.of_cellwise(operands),
            Node::Call(function, operands) => self.of_cellwise(&operands[function.queries()]),
            Node::Index(..) => self.of_arguments(id),
            Node::Faq(faq) if faq.output.is_empty() => self.of_arguments(id),
            Node::Faq(faq) if !faq.distinct => {
                faq.output.iter().map(|&index| output_axis(faq, index)).collect::<Option<_>>().unwrap_or_default()
            }
            Node::Const(literal) => literal.0.shape.iter().copied().map(Axis::Sized).collect(),
            Node::MakeArray(regions) => self.of_regions(regions),
            _ => Vec::new(),
        }
    }

    fn of_cellwise(&mut self, operands: &[ExprId]) -> Vec<Axis> {
        let shapes = operands.iter().map(|&operand| self.of(operand)).collect();
        self.join(shapes)
    }

    /// The box around the regions, with the names that their values give to its axes.
    fn of_regions(&mut self, regions: &[Region]) -> Vec<Axis> {
        let rank = regions.first().map_or(0, |region| region.bounds.len());
        let extent = |axis: usize| {
            let ends = regions.iter().filter_map(|region| region.bounds.get(axis)).map(|&[_, last]| last);
            Axis::Sized(ends.max().unwrap_or(0).max(0) as usize)
        };
        let mut axes: Vec<Axis> = (0..rank).map(extent).collect();
        for region in regions {
            let value = self.of(region.value);
            if value.len() == rank {
                self.adopt_names(&mut axes, &value);
            }
        }
        axes
    }

    /// The axes of the arguments that a subscript or a reduction reads as numbers.
    pub fn of_arguments(&mut self, id: ExprId) -> Vec<Axis> {
        let node = match self.store.graph.expr(id) {
            Expr::Plain(node) => node,
            Expr::Marked(Marker::Argument, inner) => return self.of(*inner),
            Expr::Marked(Marker::Like(_), inner) => return deep(|| self.of_arguments(*inner)),
            Expr::Marked(Marker::Units(_) | Marker::Start, _) => return Vec::new(),
        };
        if let Some(axes) = self.known.arguments.get(&id) {
            return axes.clone();
        }
        let operands = match node {
            Node::Apply(_, operands) | Node::Lookup(_, operands, _) | Node::Index(_, operands) => operands.clone(),
            Node::Call(function, operands) => operands[function.queries()].to_vec(),
            Node::Faq(faq) if faq.output.is_empty() => [faq.body].into_iter().chain(faq.filter).collect(),
            _ => Vec::new(),
        };
        let shapes = operands.into_iter().map(|operand| deep(|| self.of_arguments(operand))).collect();
        let axes = self.join(shapes);
        self.known.arguments.insert(id, axes.clone());
        axes
    }

    /// The axes of an operation cell by cell: those of an anonymous operand, or else every named axis of any.
    fn join(&self, mut shapes: Vec<Vec<Axis>>) -> Vec<Axis> {
        let is_anonymous = |axes: &Vec<Axis>| axes.iter().any(|axis| matches!(axis, Axis::Sized(_)));
        if self.store.axis_order == AxisOrder::WidestOperand || shapes.iter().any(is_anonymous) {
            shapes.sort_by_key(|axes| Reverse(axes.len()));
        }
        let mut shapes = shapes.into_iter().filter(|axes| !axes.is_empty());
        let mut joint = shapes.next().unwrap_or_default();
        for mut axes in shapes {
            if is_anonymous(&joint) || is_anonymous(&axes) {
                self.adopt_names(&mut joint, &axes);
            } else {
                axes.retain(|axis| !joint.contains(axis));
                joint.extend(axes);
            }
        }
        joint
    }

    /// Gives each extent the name that `other` has in its place, if the sizes agree.
    fn adopt_names(&self, axes: &mut [Axis], other: &[Axis]) {
        for (axis, &other) in axes.iter_mut().zip(other) {
            if let (Axis::Sized(size), Axis::Named(set)) = (*axis, other)
                && self.store.sets.size(set) == Some(size)
            {
                *axis = other;
            }
        }
    }
}

fn output_axis(faq: &Faq, index: Option<Symbol>) -> Option<Axis> {
    let Some(index) = index else { return Some(Axis::Sized(1)) };
    let (_, range) = faq.ranges.iter().find(|(symbol, _)| *symbol == index)?;
    match range {
        Range::Set(set, _) => Some(Axis::Named(*set)),
        Range::Dense { start, step, stop } => Some(Axis::Sized(((stop - start) / step + 1).max(0) as usize)),
        Range::Inferred => None,
    }
}
