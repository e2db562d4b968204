//! The axes of an expression, and how an operand lines up with a result.
//!
//! Finding a shape never fails: where operands do not fit it is a best guess, and lowering a cell says what is wrong.

use crate::context::{Lowered, Lowerer, Refused};
use crate::place::{At, Axes, Axis};
use esmc_model::{AxisOrder, ExprId, Extent, Function, Node, Region, SetId, SetKind};
use esmc_tape::{Subs, deep};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// For each axis of an operand, the axis of the result that it runs along. One cell that is spread has none.
pub type Places = SmallVec<[Option<usize>; 4]>;

impl Lowerer<'_> {
    pub fn shape(&mut self, id: ExprId) -> Axes {
        if matches!(self.model.exprs[id], Node::Number(_) | Node::Loop(_) | Node::Time | Node::Var(_)) {
            return self.new_shape(id);
        }
        if let Some(known) = self.shapes.get(&id) {
            return known.clone();
        }
        let axes = deep(|| self.new_shape(id));
        self.shapes.insert(id, axes.clone());
        axes
    }

    fn new_shape(&mut self, id: ExprId) -> Axes {
        let model = self.model;
        match &model.exprs[id] {
            Node::Var(variable) => self.variable_shape(*variable),
            Node::Const(literal) => literal.0.shape.iter().map(|&len| Axis::plain(len as i64)).collect(),
            Node::Coordinate(_, Some(set)) => [Axis { declared: true, ..self.set_axis(*set) }].into_iter().collect(),
            Node::Derivative(operand) | Node::Pre(operand) => self.shape(*operand),
            Node::Call(Function::SearchSorted, operands) => self.shape(operands[0]),
            Node::Call(Function::Linear, operands) => self.shape(operands[2]),
            Node::Call(Function::Bilinear, operands) => self.common_shape(&operands[3..]),
            Node::Apply(_, operands)
            | Node::Call(_, operands)
            | Node::Lookup(_, operands, _)
            | Node::Skolem(operands)
            | Node::Rank(operands) => self.common_shape(operands),
            Node::Index(array, subscripts) => {
                match self.indexed_shape(*array, subscripts.len()).get(subscripts.len()..) {
                    Some(rest) if !rest.is_empty() => rest.into(),
                    _ => self.common_shape(subscripts),
                }
            }
            Node::Faq(faq) => self.faq_shape(id, faq),
            Node::MakeArray(regions) => hull(regions),
            Node::Reshape(_, extents) => {
                let axis = |extent: &Extent| match *extent {
                    Extent::Fixed(len) => Axis::plain(len.try_into().unwrap_or(i64::MAX)),
                    Extent::Set(set) => Axis::plain(self.set_axis(set).len),
                };
                extents.iter().map(axis).collect()
            }
            Node::Transpose(array, order) => {
                let axes = self.shape(*array);
                let order = order.clone().unwrap_or_else(|| (0..axes.len()).rev().collect());
                order.iter().filter_map(|&k| Some(Axis::plain(axes.get(k)?.len))).collect()
            }
            Node::Concat(arrays, axis) => self.concat_shape(arrays, *axis),
            Node::IntersectPolygon(_, polygons) => self.ring_shape(*polygons),
            _ => Axes::new(),
        }
    }

    /// The shape of an array that is read with so many subscripts. If its operands name more axes than that, and
    /// those repeat the same extents, the subscripts say that the operands pair off by position.
    pub(super) fn indexed_shape(&mut self, array: ExprId, count: usize) -> Axes {
        let axes = self.shape(array);
        let repeats =
            count > 0 && axes.len() > count && (count..axes.len()).all(|k| axes[k].len == axes[k % count].len);
        if repeats && matches!(self.model.exprs[array], Node::Apply(..)) {
            return axes[..count].iter().map(|axis| Axis::plain(axis.len)).collect();
        }
        axes
    }

    /// The axis of an index set. It is empty if the set cannot be found, which has then been recorded.
    pub fn set_axis(&mut self, set: SetId) -> Axis {
        let len = match &self.model.sets[set].kind {
            SetKind::Interval(size) => (*size).try_into().unwrap_or(i64::MAX),
            SetKind::Categorical(members) => members.len() as i64,
            SetKind::Ragged { values, .. } => self.variable_shape(*values).last().map_or(0, |axis| axis.len),
            SetKind::Derived { producer, .. } => match self.model.exprs[*producer] {
                Node::IntersectPolygon(..) => self.shape(*producer).first().map_or(0, |axis| axis.len),
                _ => self.members(set).map_or(0, |members| members.count),
            },
        };
        Axis { set: Some(set), ..Axis::plain(len) }
    }

    /// The union of the axes that operands name, widened by the operands that align by position.
    fn common_shape(&mut self, operands: &[ExprId]) -> Axes {
        let mut shapes: Vec<Axes> = operands.iter().map(|&id| self.shape(id)).filter(|axes| !axes.is_empty()).collect();
        let keeps_turn = |axes: &Axes| is_declared(axes) && self.model.axis_order == AxisOrder::Appearance;
        shapes.sort_by_key(|axes| (!is_declared(axes), Reverse(if keeps_turn(axes) { 0 } else { axes.len() })));
        let mut all = shapes.first().cloned().unwrap_or_default();
        for own in &shapes {
            for (k, &axis) in own.iter().enumerate() {
                match all.get_mut(k) {
                    _ if is_declared(own) => all.extend(namesake(own, k, &all).is_none().then_some(axis)),
                    Some(known) if known.len == 1 && axis.len != 1 && !known.declared => *known = axis,
                    Some(_) => {}
                    None => all.push(axis),
                }
            }
        }
        all
    }

    fn concat_shape(&mut self, arrays: &[ExprId], along: usize) -> Axes {
        let shapes: Vec<Axes> = arrays.iter().map(|&id| self.shape(id)).collect();
        let len = |axes: &Axes, k: usize| axes.get(k).map_or(1, |axis| axis.len);
        let rank = shapes.iter().map(Axes::len).max().unwrap_or(0).max(along.min(crate::limits::MAX_RANK) + 1);
        let total = shapes.iter().fold(0, |total: i64, axes| total.saturating_add(len(axes, along)));
        (0..rank).map(|k| Axis::plain(if k == along { total } else { len(&shapes[0], k) })).collect()
    }

    /// The cell of an operand with the axes `own` that belongs to the wanted cell of the result.
    pub fn align(&mut self, id: ExprId, own: &[Axis], at: At) -> Lowered<Subs> {
        let first = self.tape.int(0);
        Ok(self.places(id, own, at)?.iter().map(|place| place.map_or(first, |k| at.cell[k])).collect())
    }

    /// Where the axes of an operand lie among those of the result: by name if they have one, and else by position.
    pub fn places(&mut self, id: ExprId, own: &[Axis], at: At) -> Lowered<Places> {
        let by_name: Places = (0..own.len()).map(|k| namesake(own, k, at.axes)).collect();
        if by_name.iter().all(Option::is_some) && (is_declared(own) || own.len() < at.axes.len()) {
            return Ok(by_name);
        }
        // If the result names an axis otherwise, a position would pair cells that have nothing to do with each other.
        let is_misplaced = |(k, axis): (usize, &Axis)| match at.axes.get(k) {
            Some(&wanted) => axis.conflicts_with(wanted),
            None => axis.declared && !at.axes.is_empty() && is_declared(at.axes),
        };
        let keeps_names = own.iter().enumerate().any(is_misplaced);
        let is_named = |k: usize| keeps_names && own[k].declared;
        let mut free = (0..).filter(|&place| !(0..own.len()).any(|k| is_named(k) && by_name[k] == Some(place)));
        let mut places = Places::new();
        for (k, axis) in own.iter().enumerate() {
            let place = if is_named(k) { by_name[k] } else { free.next() };
            match place.and_then(|place| at.axes.get(place)) {
                Some(wanted) if wanted.len == axis.len => places.push(place),
                _ if axis.len == 1 && !is_named(k) => places.push(None),
                _ => return Err(self.misfit(id, own, at.axes)),
            }
        }
        Ok(places)
    }

    pub fn misfit(&mut self, id: ExprId, own: &[Axis], wanted: &[Axis]) -> Refused {
        let what = match self.model.exprs[id] {
            Node::Var(variable) => format!("`{}`", self.name(variable)),
            Node::Faq(_) => "a `faq`".to_owned(),
            _ => "an operand".to_owned(),
        };
        let wanted = if wanted.is_empty() { "a scalar".to_owned() } else { self.show(wanted) };
        let text = format!("{what} has the shape {}, where {wanted} is needed", self.show(own));
        self.invalid(id, "array_shape_mismatch", text)
    }
}

fn is_declared(axes: &[Axis]) -> bool {
    axes.iter().all(|axis| axis.declared)
}

/// The axis of `other` over the same set as `own[k]`. Where a set recurs, its occurrences pair off in order.
fn namesake(own: &[Axis], k: usize, other: &[Axis]) -> Option<usize> {
    let set = Some(own[k].set?);
    let earlier = own[..k].iter().filter(|axis| axis.set == set).count();
    (0..other.len()).filter(|&j| other[j].set == set).nth(earlier)
}

/// The least box that holds every region.
fn hull(regions: &[Region]) -> Axes {
    let filled: Vec<&Region> = regions.iter().filter(|region| region.bounds.iter().all(|[a, b]| a <= b)).collect();
    let axis = |k: usize| {
        let bounds = || filled.iter().filter_map(|region| region.bounds.get(k));
        let (start, stop) = (bounds().map(|b| b[0]).min().unwrap_or(1), bounds().map(|b| b[1]).max().unwrap_or(0));
        Axis { start, ..Axis::plain(stop.saturating_sub(start).saturating_add(1)) }
    };
    (0..regions.first().map_or(0, |region| region.bounds.len())).map(axis).collect()
}
