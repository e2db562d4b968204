//! The module's attributes, which tell a host where each variable lies and what each status means.

use crate::inputs::Inputs;
use crate::tensor::{list, quoted};
use esmc_tape::{Extent, FaultSite, Interface, Variable};

/// Changes only if a host that reads the attributes or calls the functions would have to change.
const VERSION: u32 = 1;

fn shape(extents: &[Extent]) -> String {
    format!("shape = [{}]", list(extents.iter().map(|extent| extent.max)))
}

fn variable(variable: &Variable, offset: i64, has_default: bool) -> String {
    let name = quoted(&variable.name);
    let units = quoted(&variable.units);
    let shape = shape(&variable.shape);
    format!("name = {name}, offset = {offset}, {shape}, units = {units}, has_default = {has_default}")
}

fn fault(site: &FaultSite) -> String {
    let sweep = site.sweep.map_or(String::new(), |(axis, reverse)| format!(", sweep = {axis}, reverse = {reverse}"));
    let rule = quoted(&site.rule);
    let causes = list(site.causes.iter().map(|cause| quoted(cause)));
    format!("first = {}, rule = {rule}, {}{sweep}, causes = [{causes}]", site.first + 1, shape(&site.shape))
}

fn table(name: &str, rows: impl Iterator<Item = String>) -> String {
    format!("esmc.{name} = [{}]", rows.map(|row| format!("\n    {{{row}}}")).collect::<Vec<_>>().join(","))
}

pub(crate) fn attributes(interface: &Interface) -> String {
    let states =
        interface.states.iter().map(|state| variable(&state.variable, state.offset.constant(), state.has_initial));
    let Inputs { parameters, forcing } = Inputs::of(interface);
    let [parameters, forcing] = [parameters, forcing].map(|group| {
        group.blocks.into_iter().map(|block| {
            let input = &interface.inputs[block.input.index()];
            variable(&input.variable, block.offset, input.default.is_some())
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
