//! Rules 7 to 10.

use super::rule::{Check, require};
use crate::{Model, Trigger, UpdateValue, Variable};
use rustc_hash::FxHashSet;

pub(super) fn names(model: &Model) -> Check {
    let variables = model.variables.as_slice();
    let declared_count = variables.iter().take_while(|variable| !variable.is_added).count();
    let (declared, added) = variables.split_at(declared_count);
    for pair in declared.windows(2) {
        require!(pair[0].name < pair[1].name, "the variable `{}` follows `{}`", pair[1].name, pair[0].name);
    }
    let mut seen = FxHashSet::default();
    for Variable { name, is_added, .. } in added {
        require!(*is_added, "the declared variable `{name}` follows an added one");
        require!(seen.insert(name), "`{name}` is added twice");
    }
    for pair in model.data_sources.as_slice().windows(2) {
        require!(pair[0].name < pair[1].name, "the data source `{}` follows `{}`", pair[1].name, pair[0].name);
    }
    // One name may stand for several sets: a ragged set is one for each component that has factors of its own.
    for pair in model.sets.as_slice().windows(2) {
        require!(pair[0].name <= pair[1].name, "the index set `{}` follows `{}`", pair[1].name, pair[0].name);
    }
    Ok(())
}

pub(super) fn bounds(model: &Model) -> Check {
    for Variable { name, bounds, bound_variables, .. } in model.variables.as_slice() {
        for (number, variable) in bounds.iter().zip(bound_variables) {
            require!(number.is_none() || variable.is_none(), "a bound of `{name}` is both a number and a variable");
        }
        if let [Some(lower), Some(upper)] = bounds {
            require!(lower <= upper, "`{name}` is to lie from {lower} to {upper}");
        }
    }
    Ok(())
}

pub(super) fn tables(model: &Model) -> Check {
    for table in model.tables.as_slice() {
        let name = &table.name;
        let most_axes = if table.nearest { 1 } else { 2 };
        require!((1..=most_axes).contains(&table.axes.len()), "`{name}` has {} axes", table.axes.len());
        require!(table.axis_units.len() == table.axes.len(), "the units of `{name}` do not match its axes");
        for knots in &table.axes {
            require!(knots.len() >= 2 && knots.is_sorted_by(|a, b| a < b), "the knots of `{name}` do not ascend");
        }
        let shape: Vec<usize> = table.axes.iter().map(Vec::len).collect();
        require!(!table.outputs.is_empty(), "`{name}` has no output");
        require!(table.outputs.iter().all(|output| output.shape == shape), "an output of `{name}` is not {shape:?}");
    }
    Ok(())
}

pub(super) fn data_sources(model: &Model) -> Check {
    for source in model.data_sources.as_slice() {
        require!(source.timing.records_per_file != Some(0), "the files of `{}` have no records", source.name);
    }
    for variable in model.variables.as_slice() {
        for update in &variable.updates {
            let UpdateValue::File(file) = &update.value else { continue };
            let is_static =
                matches!(update.trigger, Trigger::Record(source) if model.data_sources[source].timing.is_static());
            require!(file.is_static == is_static, "`{}` and its source disagree on being static", variable.name);
        }
    }
    Ok(())
}
