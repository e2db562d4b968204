//! The module's attributes, which tell a host where each variable lies and what each status means.

use crate::function::InputGroup;
use crate::tensor::{list, quoted};
use esmc_tape::{Extent, FaultSite, Interface, Variable};

/// Changes only if a host that reads the attributes or calls the functions would have to change.
const VERSION: u32 = 1;

fn shape(extents: &[Extent]) -> String {
    format!("shape = [{}]", list(extents.iter().map(|extent| extent.max)))
}

fn variable(variable: &Variable, offset: i64, has_default: bool) -> String {
    let (name, units, shape) = (quoted(&variable.name), quoted(&variable.units), shape(&variable.shape));
    format!("name = {name}, offset = {offset}, {shape}, units = {units}, has_default = {has_default}")
}

fn fault(site: &FaultSite) -> String {
    let sweep = site.sweep.map_or(String::new(), |(axis, reverse)| format!(", sweep = {axis}, reverse = {reverse}"));
    let (rule, causes) = (quoted(&site.rule), list(site.causes.iter().map(|cause| quoted(cause))));
    format!("first = {}, rule = {rule}, {}{sweep}, causes = [{causes}]", site.first + 1, shape(&site.shape))
}

fn table(name: &str, rows: impl Iterator<Item = String>) -> String {
    format!("esmc.{name} = [{}]", rows.map(|row| format!("\n    {{{row}}}")).collect::<Vec<_>>().join(","))
}

pub(crate) fn attributes(interface: &Interface) -> String {
    let states =
        interface.states.iter().map(|state| variable(&state.variable, state.offset.constant(), state.has_initial));
    let [parameters, forcing] = InputGroup::both(interface).map(|group| {
        group.inputs.into_iter().map(|(input, offset)| {
            let input = &interface.inputs[input.index()];
            variable(&input.variable, offset, input.default.is_some())
        })
    });
    [
        format!("esmc.version = {VERSION}"),
        format!("esmc.name = {}", quoted(&interface.name)),
        format!("esmc.has_events = {}", !interface.events.is_empty()),
        table("states", states),
        table("parameters", parameters),
        table("forcing", forcing),
        table("faults", interface.faults.iter().map(fault)),
    ]
    .join(",\n  ")
}
