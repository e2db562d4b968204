//! Seeded random circuits, made with handwired-rs.

use fastrand::Rng;
use handwired_rs::{
    CandidatePositions, Circuit, GatherCompute, GatherRead, IndexReadRow, Lin, OutOfRange, Range, SourceRule,
    TensorLayer, TensorProgram, Wire,
};

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// A circuit as a user builds it, from every operation of the builder, and its outputs.
///
/// Its numbers are short binary fractions, so gradients that cancel do so exactly.
pub fn built(rng: &mut Rng, operations: usize) -> (Circuit, Vec<Wire>) {
    let mut circuit = Circuit::new(rng.usize(1..7));
    let mut wires: Vec<_> = (0..circuit.source_size()).map(Wire::from_index).collect();
    for &wire in &wires {
        circuit.assume_range(wire, pick(rng, &[-3.0, 0.0]), pick(rng, &[1.0, 4.0]));
        circuit.assume_grid(wire, pick(rng, &[0.25, 1.0]));
    }
    for _ in 0..operations {
        let wire = operation(rng, &mut circuit, &wires);
        let Range { min, max } = circuit.range(wire);
        if min > -64.0 && max < 64.0 {
            wires.push(wire);
        }
    }
    let outputs = wires.iter().rev().step_by(2).take(3).copied().collect();
    (circuit, outputs)
}

fn operation(rng: &mut Rng, circuit: &mut Circuit, wires: &[Wire]) -> Wire {
    let [a, b, c] = [(); 3].map(|()| pick(rng, wires));
    let [left, right] = [(); 2].map(|()| {
        let terms = (0..rng.usize(1..4)).map(|_| (pick(rng, wires), pick(rng, &[1.0, -1.0, 0.5, 2.0, -1.5])));
        Lin::new(terms.collect(), pick(rng, &[0.0, 0.0, 1.0, -0.5]))
    });
    match rng.usize(..8) {
        0 | 1 => circuit.affine(left),
        2 => circuit.relu(left),
        3 => circuit.reglu(left, right),
        4 => circuit.multiply(a, b),
        5 => circuit.select(a, b, c),
        6 => {
            let score = circuit.round_affine(a * (1.0 / 128.0) + 0.5);
            circuit.boolean(score)
        }
        _ => {
            let entries: Vec<_> = (0..rng.usize(1..6)).map(|_| pick(rng, wires)).collect();
            let [below, above] = [(); 2].map(|()| pick(rng, &[OutOfRange::Clamp, OutOfRange::Zero]));
            circuit.index_read_affine(left, &entries, below, above, None)
        }
    }
}

/// Layers that no builder would make: any instruction on any row, groups that are not one-hot, long tables, signed
/// zeros, subnormals and overflow.
pub fn raw(rng: &mut Rng) -> TensorProgram {
    let inputs = rng.usize(1..10);
    let mut program = Circuit::new(inputs).compile(Some(&[]));
    for cell in 0..inputs {
        declare(rng, &mut program, cell);
    }
    for _ in 0..rng.usize(1..6) {
        let layer = layer(rng, &mut program);
        program.value_count += layer.output_size;
        program.layers.push(layer);
    }
    program.wire_order = (0..program.value_count).map(Wire::from_index).collect();
    program.roots = (0..rng.usize(1..9)).map(|_| pick(rng, &program.wire_order)).collect();
    program.roots.extend(program.wire_order.last());
    program
}

fn declare(rng: &mut Rng, program: &mut TensorProgram, cell: usize) {
    let (low, high, grid) = pick(
        rng,
        &[
            (0.0, 1.0, Some(1.0)),
            (0.0, 1.0, Some(1.0)),
            (-3.0, 40.0, Some(1.0)),
            (-1.5, 2.25, Some(1.0)),
            (2.0, 9.0, Some(0.25)),
            (-1e9, 1e9, Some(64.0)),
            (0.0, 1e-42, Some(2_f64.powi(-148))),
            (-3e38, 3e38, Some(2_f64.powi(-20))),
            (-2.0, 30.1, None),
            (-1e-38, 1e-38, None),
            (f64::NEG_INFINITY, f64::INFINITY, None),
        ],
    );
    program.ranges[cell] = Range::new(low, high);
    program.grids[cell] = grid;
    program.source_rules[cell] = SourceRule {
        variant: (cell > 0 && rng.usize(..4) == 0).then(|| (rng.usize(..cell), rng.u32(..2), program.ranges[cell])),
        values: (high == 40.0 && rng.bool()).then(|| vec![-2.0, 0.0, 1.0, 27.0, 99.0]),
    };
}

fn number(rng: &mut Rng) -> f32 {
    match rng.usize(..12) {
        0 => pick(rng, &[1e-40, -1e-45, 3e38, 2e-38, 16_777_216.0, -8_388_609.0, 1e20]),
        1..4 => rng.f32() * 8.0 - 4.0,
        _ => pick(rng, &[0.0, 0.0, -0.0, -0.0, 1.0, 1.0, -1.0, 2.0, -0.5, 3.0, 0.125]),
    }
}

/// Up to a few earlier values, or now and then many of the first ones.
fn positions(rng: &mut Rng, program: &TensorProgram) -> Vec<u32> {
    let first = (program.source_size + rng.usize(..3)).min(program.value_count);
    let (count, among) = if rng.usize(..4) == 0 { (35, first) } else { (rng.usize(1..6), program.value_count) };
    (0..count).map(|_| rng.u32(..among as u32)).collect()
}

fn layer(rng: &mut Rng, program: &mut TensorProgram) -> TensorLayer {
    let results = rng.u32(1..7);
    let gates = rng.u32(..4);
    let rows = results + gates + 1;
    let mut row_offsets = vec![0];
    for row in 0..rows as usize {
        row_offsets.push(row_offsets[row] + rng.u32(..4));
    }
    let entries = 0..row_offsets[rows as usize];
    let slot = program.gather_slot_count as u32;
    program.gather_slot_count += 1;
    let gather = |rng: &mut Rng| GatherRead {
        row: rng.u32(..rows),
        slot: rng.u32(..=slot),
        masked: rng.bool(),
        candidate_positions: positions(rng, program),
    };
    let read = |rng: &mut Rng| IndexReadRow {
        row: rng.u32(..rows),
        index_row: rng.u32(..rows),
        below_zero: rng.bool(),
        above_zero: rng.bool(),
        candidate_positions: CandidatePositions::pack(&positions(rng, program)),
    };
    TensorLayer {
        input_indices: (0..program.value_count as u32).collect(),
        output_size: results as usize,
        bias: (0..rows).map(|_| number(rng)).collect(),
        row_offsets,
        columns: entries.clone().map(|_| rng.u32(..program.value_count as u32)).collect(),
        weights: entries.map(|_| number(rng)).collect(),
        gate_rows: (0..gates).map(|_| rng.u32(..results)).collect(),
        boolean_rows: (0..rng.u32(..2)).map(|_| rng.u32(..rows)).collect(),
        gather_computes: vec![GatherCompute { slot, bit_positions: positions(rng, program) }],
        gather_reads: (0..rng.u32(..2)).map(|_| gather(rng)).collect(),
        index_reads: (0..rng.u32(..3)).map(|_| read(rng)).collect(),
    }
}
