//! Wide sums that many rates read, and long chains: their derivatives are right, and grow no faster than the model.

use crate::harness::{Subject, derive, parse, text};
use esmc_derive::{Wanted, partials};
use esmc_tape::{BinaryOp, Def, Extent, Type, View};

const CELLS: usize = 100;

/// The bordered Jacobian has so many sums and at most so many entries, and its chain rule gives `J v`.
#[track_caller]
fn assert_bordered(text: String, sums: usize, most_entries: usize) {
    let mut subject = Subject::derived(text, &[], Wanted { bordered: true, ..Wanted::ALL });
    subject.check();
    let pattern = subject.instance.bordered_pattern().unwrap().clone();
    let size = subject.u.len();
    assert_eq!(pattern.starts().len() - 1 - size, sums);
    assert!(pattern.nonzeros() <= most_entries, "{} entries", pattern.nonzeros());

    let mut values = vec![f64::NAN; pattern.nonzeros()];
    subject.instance.bordered_jacobian(subject.t, &subject.u, &mut values).unwrap();
    let product = |row: usize, v: &[f64]| -> f64 {
        (pattern.starts()[row]..pattern.starts()[row + 1]).map(|k| values[k] * v[pattern.columns()[k] as usize]).sum()
    };
    let mut v: Vec<f64> = (0..size).map(|k| (k * k % 7) as f64 - 2.5).collect();
    let expected = subject.jvp(&v);
    for sum in size..size + sums {
        v.push(product(sum, &v));
    }
    for (row, expected) in expected.iter().enumerate() {
        assert!((product(row, &v) - expected).abs() <= 1e-11 * (1.0 + expected.abs()), "row {row}");
    }
}

#[test]
fn a_sum_that_every_cell_reads_stays_an_unknown_however_it_is_written() {
    let mean = "fold add(i0 in 0..100: x[i0] * x[i0])";
    let terms: Vec<String> = (0..CELLS).map(|cell| format!("x[{cell}]")).collect();
    for (body, sums) in [
        (format!("def m = map {mean}\ndef dx[100] = map sin(0.01 * m) * x[i0]"), 1),
        (format!("def dx[100] = map x[i0] / {mean}"), 1),
        (format!("def dx[100] = map x[i0] / ({})", terms.join(" + ")), 1),
        (format!("def m = map {mean}\ndef y[100] = map x[i0] / m\ndef dx[100] = map fold max(i0 in 0..100: y[i0])"), 1),
        (format!("def y[100] = map x[i0] / {mean}\ndef dx[100] = map y[i0] * fold add(i0 in 0..100: y[i0])"), 2),
    ] {
        assert_bordered(text(&[("x", &[CELLS])], &body), sums, 6 * CELLS);
    }
    let columns = "def dx[3, 40] = map x[i0, i1] / fold add(i1 in 0..40: x[i0, i1])";
    assert_bordered(text(&[("x", &[3, 40])], columns), 3, 3 * 120);
}

#[test]
fn a_pool_that_is_written_out_in_every_rate_stays_an_unknown() {
    let names: Vec<String> = (0..40).map(|species| format!("s{species}")).collect();
    let states: Vec<(&str, &[usize])> = names.iter().map(|name| (name.as_str(), &[][..])).collect();
    let pool = names.join(" + ");
    let rates: Vec<String> = names.iter().map(|name| format!("def d{name} = map k * ({pool}) * {name}")).collect();
    assert_bordered(text(&states, &rates.join("\n")), 1, 3 * 40);
}

#[test]
fn a_long_sweep_keeps_one_cell_in_every_few() {
    let body = "def s[300] = sweep up 0: 0.9 * prior f64[i0 - 1] + x[i0]\ndef dx[300] = map s[i0] * x[i0]";
    assert_bordered(text(&[("x", &[300])], body), 9, 20 * 300);
}

fn filters(count: usize) -> String {
    let filter = |k: usize| format!("def y{}[40] = map (y{k}[i0 - 1] + y{k}[i0] + y{k}[i0 + 1]) / 3.0\n", k + 1);
    let chain: String = (0..count).map(filter).collect();
    text(&[("x", &[40])], &format!("def y0[40] = map x[i0] * x[i0]\n{chain}def dx[40] = map y{count}[i0]"))
}

#[test]
fn a_chain_of_stencils_costs_its_length() {
    Subject::from_text(filters(15), &[]).check_tight();
    let [short, long] = [24, 48].map(|count| derive(&filters(count), Wanted::ALL).expr_count());
    assert!(10 * long <= 21 * short, "{short} and {long} expressions");
}

#[test]
fn the_partials_of_a_long_sum_cost_its_length() {
    const TERMS: usize = 2000;
    let mut tape = parse(&text(&[("x", &[])], "def dx = map x"));
    let rule = tape.rule("terms", "");
    let shape = [Extent::fixed(TERMS as i64)];
    let port = tape.port("terms", Type::F64, esmc_tape::cells(&shape));
    let terms = tape.define(rule, &shape, Def::Argument(port, View::dense(0.into(), &shape)));
    let leaves: Vec<_> = (0..TERMS).map(|k| tape.int(k as i64)).collect();
    let leaves: Vec<_> = leaves.into_iter().map(|k| tape.read(terms, &[k])).collect();
    let is_subtracted = |k: usize| k % 3 == 1;
    let op = |k| if is_subtracted(k) { BinaryOp::Sub } else { BinaryOp::Add };
    let sum = (1..TERMS).fold(leaves[0], |sum, k| tape.binary(op(k), sum, leaves[k]));

    let found = partials(&mut tape, &[sum], &leaves, 30 * TERMS).unwrap();
    let slopes = found[0].iter().map(|partial| tape.as_float(partial.expr));
    assert!(slopes.eq((0..TERMS).map(|k| Some(if is_subtracted(k) { -1.0 } else { 1.0 }))));
}
