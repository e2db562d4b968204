//! The calls of a circuit's tape, which are named in [`esmc_plan::circuit`]. Both give a verdict on each record.

use super::changes::Changes;
use super::check::record_is_valid;
use super::lanes::{Argument, Lanes};
use super::value::Values;
use crate::graph::Circuit;
use esmc_plan::Call;
use esmc_plan::circuit::{BitRule, IndexRule, Verdict};
use esmc_tape::{BinaryOp, CompareOp, Entry, Expr, Extent, Port, Signature, Tape, Type};

/// What a circuit's tape offers.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    /// Whether it computes the outputs.
    pub run: bool,
    /// Whether it computes gradients.
    pub gradient: bool,
    /// Whether it checks its inputs. If not, an invalid record gives numbers that mean nothing.
    pub check: bool,
}

/// The tape of a circuit.
pub fn lower(circuit: &Circuit, name: &str, calls: Calls) -> Tape {
    let mut lanes = Lanes::new(name, circuit.input_count());
    let mut values = Values::compute(&mut lanes, circuit);
    let is_valid =
        if calls.check { record_is_valid(&mut lanes, &circuit.domain, values.inputs()) } else { lanes.tape.bool(true) };
    let valid = Demand { holds: is_valid, otherwise: Verdict::Invalid };
    if calls.run {
        let outputs: Vec<Expr> = circuit.outputs.iter().map(|&node| values.of(node)).collect();
        let arguments = vec![lanes.inputs.port];
        add_call(&mut lanes, Call::Run, arguments, "outputs", &outputs, &[valid]);
    }
    if calls.gradient {
        add_gradient(&mut lanes, &mut values, valid);
    }
    lanes.tape
}

/// A condition on a record, and the verdict on one that fails it.
#[derive(Clone, Copy)]
struct Demand {
    holds: Expr,
    otherwise: Verdict,
}

/// Adds a call that writes a record of `cells` to the port `result` for each record that it reads, and the verdict of
/// the first of `demands` that does not hold.
fn add_call(lanes: &mut Lanes, call: Call, arguments: Vec<Port>, result: &str, cells: &[Expr], demands: &[Demand]) {
    let mut verdict = lanes.number(Verdict::Sound.code());
    for demand in demands.iter().rev() {
        let otherwise = lanes.number(demand.otherwise.code());
        verdict = lanes.tape.select(demand.holds, verdict, otherwise);
    }
    let verdicts = lanes.results("verdicts", &[verdict]);
    let records = lanes.results(result, cells);

    let signature = Signature { call, arguments, results: vec![records.port, verdicts.port] };
    let outputs = [verdicts.outputs, records.outputs].concat();
    lanes.tape.add_entry(signature, Entry { outputs, hot: true, ..Entry::default() });
}

/// Adds the gradient of one output with respect to every input, for each record.
///
/// The output and the conventions for steps are arguments, so one kernel serves them all.
fn add_gradient(lanes: &mut Lanes, values: &mut Values, valid: Demand) {
    let circuit = values.circuit;
    let weights = lanes.argument("weights", Type::F32, lanes.records);
    let settings = lanes.argument("settings", Type::F64, Extent::fixed(3));
    let [output, bit_rule, index_rule] = [0, 1, 2].map(|at| {
        let at = lanes.tape.int(at);
        lanes.tape.read(settings.value, &[at])
    });

    let takes_differences = lanes.test(index_rule, CompareOp::Eq, f32::from(IndexRule::BackwardDifference as u8));
    let changes = Changes::of(lanes, values, weights.value, takes_differences);

    // The tape's reverse mode transposes the changes.
    let seeds = seeds(lanes, circuit, &changes, output, weights);
    let inputs = &changes.nodes[..circuit.input_count()];
    let adjoints = esmc_derive::adjoints(&mut lanes.tape, &seeds, &[inputs, &changes.bits, &changes.reads].concat());
    let (slopes, probes) = adjoints.split_at(inputs.len());
    let (at_bits, at_reads) = probes.split_at(changes.bits.len());

    let demands = [
        valid,
        Demand { holds: may_pass(lanes, at_bits, bit_rule, BitRule::Refuse as u8), otherwise: Verdict::ReachesBit },
        Demand {
            holds: may_pass(lanes, at_reads, index_rule, IndexRule::Refuse as u8),
            otherwise: Verdict::ReachesIndex,
        },
    ];
    let arguments = vec![lanes.inputs.port, weights.port, settings.port];
    add_call(lanes, Call::Gradient, arguments, "slopes", slopes, &demands);
}

/// The change of each output with its adjoint: the record's weight for the chosen one, and 0 for the others.
fn seeds(
    lanes: &mut Lanes,
    circuit: &Circuit,
    changes: &Changes,
    chosen: Expr,
    weights: Argument,
) -> Vec<(Expr, Expr)> {
    let weight = lanes.tape.read(weights.value, &[lanes.record]);
    let zero = lanes.number(0.0);
    let mut seeds = Vec::new();
    for (number, node) in circuit.outputs.iter().enumerate() {
        let number = lanes.tape.float(number as f64);
        let is_chosen = lanes.tape.compare(CompareOp::Eq, chosen, number);
        seeds.push((changes.nodes[node.0], lanes.tape.select(is_chosen, weight, zero)));
    }
    seeds
}

/// The condition that `rule` does not refuse, or that the adjoints at all these steps are zero.
fn may_pass(lanes: &mut Lanes, adjoints: &[Expr], rule: Expr, refuse: u8) -> Expr {
    let mut are_unreached = lanes.tape.bool(true);
    for &adjoint in adjoints {
        let is_zero = lanes.test(adjoint, CompareOp::Eq, 0.0);
        are_unreached = lanes.tape.and(are_unreached, is_zero);
    }
    let is_allowed = lanes.test(rule, CompareOp::Ne, refuse.into());
    lanes.tape.binary(BinaryOp::Or, is_allowed, are_unreached)
}
