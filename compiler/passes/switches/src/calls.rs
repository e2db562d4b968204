//! Lays out the results of each call, and adds the calls to the tape.

use crate::clocks::{self, Reading};
use crate::due::Instant;
use crate::enclose::{Encloser, Ports};
use crate::gentle::Leniency;
use crate::layout::{Caller, Clock, Layout, Site};
use crate::number::{Builder, Number};
use crate::sites::{Found, Search, Sites};
use esmc_plan::{Call, Trigger};
use esmc_tape::{Def, Entry, Extent, Output, Poly, Port, Rule, Shape, Signature, Tape, Type, Value, View, cells};

/// Some cells of each of a call's results.
struct Block<'t> {
    rule: Rule,
    shape: Shape,
    results: Vec<Number<'t>>,
}

/// The values whose switches matter.
struct Roots {
    rates: Vec<Value>,
    /// Their gradient by the inputs, if the tape has it. A pulse whose height is 0 shows only there.
    slopes: Vec<Value>,
    conditions: Vec<Value>,
    crossings: Vec<Value>,
}

impl Roots {
    fn of(tape: &Tape) -> Self {
        let (_, rhs) = tape.entry(Call::Rhs).expect("the tape is a model's");
        let observed = |name: &String| {
            let position = tape.interface.observed.iter().position(|variable| variable.name == *name);
            tape.observed[position.expect("an event names an observed value")].value
        };
        let rates = rhs.outputs.iter().map(|output| output.value).collect();
        let of_inputs = tape.entry(Call::InputVjp).into_iter().flat_map(|(_, entry)| &entry.outputs);
        let slopes = of_inputs.map(|output| output.value).collect();
        let mut roots = Roots { rates, slopes, conditions: Vec::new(), crossings: Vec::new() };
        for event in &tape.interface.events {
            match &event.trigger {
                Trigger::Condition { value, .. } => roots.conditions.push(observed(value)),
                Trigger::Crossing { values, .. } => roots.crossings.extend(values.iter().map(observed)),
                Trigger::Schedule(_) => {}
            }
        }
        roots
    }
}

/// Adds the calls that a caller needs.
pub fn add(builder: Builder, caller: Caller) -> Layout {
    let Some(ports) = declare_ports(&mut builder.tape()) else { return Layout::default() };
    let roots = Roots::of(&builder.tape());
    let live = builder.tape().live_values();
    let mut encloser = Encloser::new(builder, ports);
    let Ports { window, low, high, .. } = ports;

    let sites = find_sites(&mut encloser, &roots, caller);
    let signals =
        add_sites(builder, Call::Signals, &[window], &["marks", "jumps", "bends", "sizes", "values"], sites.signals);
    add_due(&mut encloser, &roots.conditions);
    if matches!(caller, Caller::Host | Caller::Lanes) {
        return Layout { signals, ..Layout::default() };
    }

    let switches = add_sites(builder, Call::Straddles, &[window, low, high], &["undecided"], sites.switches);
    add_root_bounds(&mut encloser, &roots.crossings);
    Layout { signals, switches, clocks: add_clocks(&mut encloser, &live) }
}

/// Declares the ports of the window and of the bounds on the state, if `rhs` takes a time and a state.
fn declare_ports(tape: &mut Tape) -> Option<Ports> {
    let (signature, _) = tape.entry(Call::Rhs)?;
    let [time, state] = signature.arguments[..] else { return None };
    let state_len = tape.interface.ports[state.index()].len.clone();
    let window = tape.port("window", Type::F64, 2.into());
    let [low, high] = ["low", "high"].map(|name| tape.port(name, Type::F64, state_len.clone()));
    Some(Ports { time, state, window, low, high })
}

fn add_due(encloser: &mut Encloser, conditions: &[Value]) {
    let Ports { time, state, window, low, high } = encloser.ports;
    let mut instant = Instant::new();
    let blocks = each(encloser, conditions, |encloser, condition| vec![instant.is_due(encloser, condition)]);
    add_call(encloser.builder, Call::Due, &[time, state, window, low, high], &["due"], blocks);
}

fn add_root_bounds(encloser: &mut Encloser, crossings: &[Value]) {
    let Ports { window, low, high, .. } = encloser.ports;
    let builder = encloser.builder;
    let blocks = each(encloser, crossings, |encloser, value| {
        let range = encloser.cell(value, &builder.axes(&builder.statement(value).shape)).range;
        vec![range.low, range.high]
    });
    add_call(builder, Call::RootBounds, &[window, low, high], &["least", "greatest"], blocks);
}

fn add_clocks<'t>(encloser: &mut Encloser<'t>, live: &[Value]) -> Vec<Clock> {
    let readings = clocks::find(encloser, live);
    let block =
        |one: &Reading<'t>| Block { rule: one.clock.rule, shape: Shape::new(), results: vec![one.value, one.pace] };
    let blocks = readings.iter().map(block).collect();
    add_call(encloser.builder, Call::Clocks, &[encloser.ports.time], &["readings", "paces"], blocks);
    readings.into_iter().map(|one| one.clock).collect()
}

/// Events come first, so that a site that both they and the rates read counts as theirs.
fn find_sites<'t>(encloser: &mut Encloser<'t>, roots: &Roots, caller: Caller) -> Sites<'t> {
    let switches = matches!(caller, Caller::Own | Caller::Splitter);
    let mut sites = Sites::new(match caller {
        Caller::Host => Leniency::None,
        Caller::Lanes => Leniency::Kinks,
        Caller::Own | Caller::Splitter => Leniency::Comparisons,
    });
    for &condition in &roots.conditions {
        sites.search(encloser, condition, Search { triggers: true, switches });
    }
    for &rate in roots.rates.iter().filter(|_| caller != Caller::Splitter) {
        sites.search(encloser, rate, Search { triggers: false, switches });
    }
    // Bounds on a root function take in its switches, so only a host needs to be told of its signals.
    for &crossing in roots.crossings.iter().filter(|_| caller == Caller::Host) {
        sites.search(encloser, crossing, Search { triggers: true, switches });
    }
    sites.pass_over_data();
    for &slope in &roots.slopes {
        sites.search(encloser, slope, Search { triggers: false, switches: false });
    }
    sites
}

/// One block for each value, of that value's shape.
fn each<'t>(
    encloser: &mut Encloser<'t>,
    values: &[Value],
    mut results: impl FnMut(&mut Encloser<'t>, Value) -> Vec<Number<'t>>,
) -> Vec<Block<'t>> {
    let block = |&value: &Value| {
        let statement = encloser.builder.statement(value);
        Block { rule: statement.rule, shape: statement.shape, results: results(encloser, value) }
    };
    values.iter().map(block).collect()
}

/// Adds a call with a block for each site. Scalars come first, so that they share one statement.
fn add_sites(builder: Builder, call: Call, arguments: &[Port], results: &[&str], mut found: Vec<Found>) -> Vec<Site> {
    found.sort_by_key(|found| !found.shape.is_empty());
    let sites = found.iter().map(|found| found.site.clone()).collect();
    let blocks =
        found.into_iter().map(|found| Block { rule: found.site.rule, shape: found.shape, results: found.results });
    add_call(builder, call, arguments, results, blocks.collect());
    sites
}

/// Adds a call whose results each hold the blocks one after another, unless there are none.
fn add_call(builder: Builder, call: Call, arguments: &[Port], result_names: &[&str], blocks: Vec<Block>) {
    if blocks.is_empty() {
        return;
    }
    let len = blocks.iter().fold(Poly::from(0), |len, block| len + cells(&block.shape));
    let mut tape = builder.tape();
    let results: Vec<Port> = result_names.iter().map(|name| tape.port(name, Type::F64, len.clone())).collect();

    let mut entry = Entry::default();
    let mut offset = Poly::from(0);
    // Scalars in a row share one statement.
    for run in blocks.chunk_by(|a, b| a.shape.is_empty() && b.shape.is_empty()) {
        let is_scalar = run[0].shape.is_empty();
        let shape = if is_scalar { [Extent::fixed(run.len() as i64)][..].into() } else { run[0].shape.clone() };
        for (position, &port) in results.iter().enumerate() {
            let exprs: Vec<_> = run.iter().map(|block| block.results[position].expr).collect();
            let value = tape.define(run[0].rule, &shape, if is_scalar { Def::Pack(exprs) } else { Def::Map(exprs[0]) });
            entry.outputs.push(Output { value, port, view: View::dense(offset.clone(), &shape) });
        }
        offset = offset + cells(&shape);
    }
    tape.add_entry(Signature { call, arguments: arguments.to_vec(), results }, entry);
}
