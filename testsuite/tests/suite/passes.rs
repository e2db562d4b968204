//! The passes from tape to tape.

use crate::{interpreted, parse};
use esmc_tape::passes::{faults, optimise};
use esmc_testsuite::{Feature, random_tape, seeds, shrink};

const PORTS: &str = "port t f64[1]  port u f64[4]  port du f64[4]  def x[4] = argument u\n";

#[test]
fn optimising_and_a_second_fault_pass_change_no_answer() {
    let mut finite = 0;
    let mut all = 0;
    let mut faulted = 0;
    for seed in seeds(60) {
        let tape = random_tape(seed, Feature::ALL);
        let expected = interpreted(&tape, seed);
        assert_eq!(expected.difference(&interpreted(&optimise(&faults(&tape)), seed)), None, "seed {seed}\n{tape}");
        finite += expected.numbers().filter(|x| x.is_finite() && *x != 0.0).count();
        all += expected.numbers().count();
        faulted += expected.messages().count();
    }
    assert!(finite > all / 2 && faulted > 0, "the random tapes test little: {finite} of {all}, {faulted} faults");
}

#[test]
fn equal_copied_and_unused_statements_go() {
    let tape = parse(&format!(
        "{PORTS} def a[4] = map x[i0] * 2.0  def b[4] = map 2.0 * x[i0]  def copy[4] = map b[i0]  def three = map 3.0
        def table[2] = pack [three, three + 1.0]  def unused[4] = map -x[i0]  def c[4] = map a[i0] - copy[i0] * table[1]
        entry rhs(t, u) -> (du) write c to du"
    ));
    let text = optimise(&tape).to_string();
    assert_eq!(text.matches("def ").count(), 3, "{text}");
    assert!(text.contains("map v1[i0] - v1[i0] * 4.0"), "{text}");
}

#[test]
fn inputs_come_first_and_then_rules_in_their_order() {
    let tape = faults(&parse(&format!(
        "rule early  {PORTS} parameter k  def late = map guard(x[0] < 0.0, c, 1.0)  def k = input k
        def early = map guard(late < k, c, 1.0)  def sound[4] = map x[i0] + 1.0
        entry rhs(t, u) -> (du) write sound to du watch early  observed sound[4] = sound  observed late = late"
    )));
    assert_eq!(tape.interface.faults.iter().map(|site| &*site.rule).collect::<Vec<_>>(), ["k", "early", "late"]);
    assert_eq!(tape.observed.iter().map(|observed| observed.status.is_some()).collect::<Vec<_>>(), [false, true]);
    assert_eq!(faults(&tape).interface.faults, tape.interface.faults);
    let mut instance = esmc_interp::instance(tape).unwrap();
    let mut du = [0.0; 4];
    assert!(instance.rhs(0.0, &[1.0; 4], &mut du).unwrap_err().to_string().contains("the input `k`"));
    instance.set_input("k", &[0.0]).unwrap();
    assert_eq!(instance.rhs(0.0, &[1.0; 4], &mut du).unwrap_err().to_string(), "fault in `early`: c");
}

#[test]
fn a_reader_inherits_the_fault_of_a_literal() {
    let tape = parse(&format!(
        "{PORTS} def a = map guard(false, always, 0.0)  def b = map a + 1.0  entry rhs(t, u) -> ()  observed b = b"
    ));
    let outcome = esmc_interp::instance(faults(&tape)).unwrap().observe(0.0, &[0.0; 4], "b", &mut [0.0]);
    assert_eq!(outcome.unwrap_err().to_string(), "fault in `a`: always");
}

#[test]
fn statuses_of_a_long_chain_take_linear_space() {
    let link = |k: usize| format!("def a{} = map guard(a{k} < 1.0, c, a{k} + x[0])  observed a{0} = a{0}\n", k + 1);
    let links: String = (0..1000).map(link).collect();
    let tape = faults(&parse(&format!("{PORTS} def a0 = map x[0]  entry rhs(t, u) -> ()  {links}")));
    assert!(tape.expr_count() < 20 * 1000, "{}", tape.expr_count());
    let outcome = esmc_interp::instance(tape).unwrap().observe(0.0, &[0.125; 4], "a1000", &mut [0.0]);
    assert_eq!(outcome.unwrap_err().to_string(), "fault in `a8`: c");
}

#[test]
fn shrinking_keeps_the_failure_and_little_else() {
    let has_root = |tape: &esmc_tape::Tape| tape.to_string().contains("sqrt(");
    let tape = (0..).map(|seed| optimise(&random_tape(seed, &[Feature::Elementary]))).find(has_root).unwrap();
    let small = shrink(&tape, has_root);
    assert!(has_root(&small) && small.values().len() <= 2, "{small}");
}
