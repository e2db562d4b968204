//! Lines up the axes of operands: by name if they have one, and else by position.

use crate::axes::{Axes, Axis, cell_count, show_axes};
use crate::limits::MAX_RANK;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{AxisOrder, ExprId, Model, Node, Region};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// For each axis of an operand, the axis of the result that it runs along. One cell that is spread has none.
pub type Places = SmallVec<[Option<usize>; 4]>;

/// Where the axes of an operand lie among those of the result.
pub fn places(model: &Model, operand: ExprId, own: &[Axis], result: &[Axis]) -> Lowered<Places> {
    let by_name: Places = (0..own.len()).map(|k| namesake(own, k, result)).collect();
    if by_name.iter().all(Option::is_some) && (is_declared(own) || own.len() < result.len()) {
        return Ok(by_name);
    }

    // If the result names an axis otherwise, a position would pair cells that have nothing to do with each other.
    let is_misplaced = |k: usize| match result.get(k) {
        Some(&wanted) => own[k].conflicts_with(wanted),
        None => own[k].declared && !result.is_empty() && is_declared(result),
    };
    let keeps_names = (0..own.len()).any(is_misplaced);
    let goes_by_name = |k: usize| keeps_names && own[k].declared;

    // The other axes take the places that are left, in order.
    let is_taken = |place: usize| (0..own.len()).any(|k| goes_by_name(k) && by_name[k] == Some(place));
    let mut left_over = (0..).filter(|&place| !is_taken(place));
    let mut places = Places::new();
    for (k, axis) in own.iter().enumerate() {
        let place = if goes_by_name(k) { by_name[k] } else { left_over.next() };
        match place.and_then(|place| result.get(place)) {
            Some(wanted) if wanted.len == axis.len => places.push(place),
            _ if axis.len == 1 && !goes_by_name(k) => places.push(None),
            _ => return Err(misfit(model, operand, own, result)),
        }
    }
    Ok(places)
}

/// Where the axes of an operand lie when those of both pair off in order, axes of one cell aside. Nothing if an axis
/// of the operand finds no partner, or one of the result is left over.
pub fn places_in_order(own: &[Axis], result: &[Axis]) -> Option<Places> {
    let mut wide = (0..result.len()).filter(|&k| result[k].len != 1);
    let mut places = Places::new();
    for axis in own {
        places.push(match axis.len {
            1 => None,
            len => Some(wide.next().filter(|&k| result[k].len == len)?),
        });
    }
    // A single cell is spread over all.
    (cell_count(own) == 1 || wide.next().is_none()).then_some(places)
}

/// Refuses an operand that does not line up with the result.
pub fn misfit(model: &Model, operand: ExprId, own: &[Axis], wanted: &[Axis]) -> Refusal {
    let what = match model.exprs[operand] {
        Node::Var(variable) => format!("`{}`", model.variables[variable].name),
        Node::Faq(_) => "a `faq`".to_owned(),
        _ => "an operand".to_owned(),
    };
    let wanted = if wanted.is_empty() { "a scalar".to_owned() } else { show_axes(model, wanted) };
    let text = format!("{what} has the shape {}, where {wanted} is needed", show_axes(model, own));
    Refusal::shape_mismatch(operand, text)
}

/// The union of the axes that operands name, widened by the operands that align by position.
pub fn common_shape(mut operands: Vec<Axes>, order: AxisOrder) -> Axes {
    operands.retain(|axes| !axes.is_empty());
    // Operands that name their axes come first. The widest leads, unless the format keeps them as they appear.
    let keeps_turn = |axes: &Axes| is_declared(axes) && order == AxisOrder::Appearance;
    operands.sort_by_key(|axes| (!is_declared(axes), Reverse(if keeps_turn(axes) { 0 } else { axes.len() })));

    let mut all = operands.first().cloned().unwrap_or_default();
    for own in &operands {
        for (k, &axis) in own.iter().enumerate() {
            if is_declared(own) {
                if namesake(own, k, &all).is_none() {
                    all.push(axis);
                }
                continue;
            }
            match all.get_mut(k) {
                Some(known) if known.len == 1 && axis.len != 1 && !known.declared => *known = axis,
                Some(_) => {}
                None => all.push(axis),
            }
        }
    }
    all
}

/// The length of an axis, where an array has one cell along any that it lacks.
pub fn len_along(axes: &[Axis], k: usize) -> i64 {
    axes.get(k).map_or(1, |axis| axis.len)
}

/// The shape of arrays that are joined along an axis.
pub fn concatenated(operands: &[Axes], along: usize) -> Axes {
    let widest = operands.iter().map(Axes::len).max().unwrap_or(0);
    let rank = widest.max(along.min(MAX_RANK) + 1);
    let total = operands.iter().fold(0, |total: i64, axes| total.saturating_add(len_along(axes, along)));
    (0..rank).map(|k| Axis::plain(if k == along { total } else { len_along(&operands[0], k) })).collect()
}

/// For each axis of a `transpose`, the axis of its operand.
pub fn transposed_order(order: Option<&[usize]>, rank: usize) -> Vec<usize> {
    order.map_or_else(|| (0..rank).rev().collect(), <[usize]>::to_vec)
}

/// The regions of a `makearray` that hold a cell.
pub fn filled_regions(regions: &[Region]) -> impl Iterator<Item = &Region> {
    regions.iter().filter(|region| region.bounds.iter().all(|[first, last]| first <= last))
}

/// The least box that holds every region.
pub fn hull(regions: &[Region]) -> Axes {
    let axis = |k: usize| {
        let bounds = || filled_regions(regions).filter_map(|region| region.bounds.get(k));
        let start = bounds().map(|&[first, _]| first).min().unwrap_or(1);
        let stop = bounds().map(|&[_, last]| last).max().unwrap_or(0);
        Axis { start, ..Axis::plain(stop.saturating_sub(start).saturating_add(1)) }
    };
    (0..regions.first().map_or(0, |region| region.bounds.len())).map(axis).collect()
}

/// Whether the hull of a `makearray` leaves part of a result empty, so that its regions go by their own bounds.
pub fn lies_within(hull: &[Axis], result: &[Axis]) -> bool {
    let fits = |own: &Axis, all: &Axis| own.start >= all.start && own.len <= all.len - (own.start - all.start);
    hull.len() == result.len()
        && cell_count(hull) < cell_count(result)
        && hull.iter().zip(result).all(|(own, all)| fits(own, all))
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
