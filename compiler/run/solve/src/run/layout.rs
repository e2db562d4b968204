//! Describes a run's output to its writers: variables, axes and coordinates.

use super::selection::{Column, Selection};
use crate::probe::extents;
use crate::probe::{Probe, read};
use esmc_data::{Axis, Coordinate, Layout, Variable};
use esmc_model::units::for_udunits;
use esmc_model::{self as model, Member, Model, SetKind};
use esmc_plan::Interface;
use esmc_runtime::{Error, Instance};

/// A coordinate that a variable holds is taken as it is at `t` and `u`.
pub fn describe(
    model: &Model,
    instance: &mut Instance,
    t: f64,
    u: &[f64],
    selection: &Selection,
    columns: &[Column],
) -> Result<Layout, Error> {
    let interface = instance.interface().clone();
    let mut coordinates = Vec::new();
    for (declared, source) in model.coordinates.iter().zip(&selection.coordinates) {
        let (mut variable, values) = match source {
            Some(name) => {
                let probe = Probe::find(&interface, name)?;
                (
                    variable(model, &declared.name, probe.variable(&interface)),
                    read(instance, t, u, &[probe])?.remove(0)?,
                )
            }
            None => {
                let axes = vec![listed_axis(model, declared)];
                (Variable { name: declared.name.clone(), axes, ..Variable::default() }, declared.values.clone())
            }
        };
        variable.units = declared.units.clone().unwrap_or(variable.units);
        variable.udunits = for_udunits(&variable.units).unwrap_or_default();
        let standard_name = declared.standard_name.clone();
        let axis = declared.axis.clone();
        coordinates.push(Coordinate { variable, values, standard_name, axis });
    }
    let carried = carried_beside(&interface, columns);
    Ok(Layout {
        title: model.name.clone(),
        time: model.domain.time_name.clone(),
        time_units: model.domain.time_units.as_deref().and_then(for_udunits),
        origin: model.domain.origin.clone(),
        variables: columns.iter().map(|column| of_column(model, &interface, column)).collect(),
        carried: carried.iter().map(|&(name, probe)| variable(model, name, probe.variable(&interface))).collect(),
        coordinates,
        members: None,
    })
}

/// The parameters that events set and that are not among the columns, each with what reads it.
pub fn carried_beside<'a>(interface: &'a Interface, columns: &[Column]) -> Vec<(&'a str, Probe)> {
    let mut carried = crate::restart::carried(interface);
    columns.iter().for_each(|column| _ = carried.remove(&*column.name));
    carried.into_iter().collect()
}

pub fn of_column(model: &Model, interface: &Interface, column: &Column) -> Variable {
    let whole = variable(model, &column.name, column.probe.variable(interface));
    if column.cell.is_some() { Variable { axes: Vec::new(), ..whole } } else { whole }
}

pub fn variable(model: &Model, name: &str, declared: &esmc_plan::Variable) -> Variable {
    let axes = extents(declared).into_iter().zip(&declared.axes).enumerate().map(|(position, (len, set))| {
        if set.is_empty() { axis(model, &format!("{name}_axis{}", position + 1), len) } else { axis(model, set, len) }
    });
    Variable {
        name: name.to_owned(),
        units: declared.units.clone(),
        udunits: for_udunits(&declared.units).unwrap_or_default(),
        description: declared.description.clone(),
        axes: axes.collect(),
    }
}

pub(super) fn axis(model: &Model, name: &str, len: usize) -> Axis {
    let text = |member: &Member| match member {
        Member::Integer(code) => code.to_string(),
        Member::Text(text) => text.clone(),
    };
    let members = match model.sets.as_slice().iter().find(|set| set.name == name).map(|set| &set.kind) {
        Some(SetKind::Categorical(members)) if members.len() == len => members.iter().map(text).collect(),
        _ => Vec::new(),
    };
    Axis { name: name.to_owned(), len, members }
}

/// Listed values name no index set, and a length does not identify one. They lie along the set of their length that
/// their own name is or ends with, as `grid_lon` does `lon`, and else along an axis of their own.
pub(super) fn listed_axis(model: &Model, coordinate: &model::Coordinate) -> Axis {
    let len = coordinate.values.len();
    let fits = |set: &&model::IndexSet| {
        let stem = coordinate.name.strip_suffix(&set.name);
        let sized = match &set.kind {
            SetKind::Interval(size) => *size == len,
            SetKind::Categorical(members) => members.len() == len,
            SetKind::Derived { .. } | SetKind::Ragged { .. } => false,
        };
        sized && stem.is_some_and(|stem| stem.is_empty() || stem.ends_with('_'))
    };
    let sets = model.sets.as_slice();
    match sets.iter().filter(fits).max_by_key(|set| set.name.len()) {
        Some(set) => axis(model, &set.name, len),
        None if sets.iter().any(|set| set.name == coordinate.name) => {
            axis(model, &format!("{}_values", coordinate.name), len)
        }
        None => axis(model, &coordinate.name, len),
    }
}
