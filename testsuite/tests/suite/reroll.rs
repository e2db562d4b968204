//! Scalar rules of one structure become lanes.

use crate::backends::{Native, scheduled};
use crate::{interpreted, parse};
use esmc_loops::Options;
use esmc_tape::Tape;
use esmc_tape::passes::{faults, optimise};
use esmc_testsuite::{seeds, transcript};
use fastrand::Rng;

/// Copies of a box model with two states. `rules` is one copy's statements, which define `dx#` and `dy#`: `#` stands
/// for the copy, `@` for the next one around a ring, and `$` for a literal of the copy's own.
fn boxes(copies: usize, rules: &str, place: impl Fn(usize, usize) -> usize) -> Tape {
    let each = |text: &str| -> String {
        let one = |k: usize| {
            let text = text.replace("X", &place(k, 0).to_string()).replace("Y", &place(k, 1).to_string());
            let text = text.replace('$', &format!("{}.3", k % 7 + 2)).replace('@', &((k + 1) % copies).to_string());
            text.replace('#', &k.to_string()) + "\n"
        };
        (0..copies).map(one).collect()
    };
    let given = each(
        "parameter k# default [$]  forcing f# default [0.5]  def k# = input k#  def f# = input f#
        def x# = argument u at X  def y# = argument u at Y  def flux# = map k# * x# * y#",
    );
    parse(&format!(
        "port t f64[1]  port u f64[{0}]  port du f64[{0}]  parameter g default [3]  def g = input g  def t = argument t
        def table[4] = data f64 [1, 4, 2, 8]  {given}  def total = map {1} t  {2}
        entry rhs(t, u) -> (du) hot {3} observed total = total {4}",
        2 * copies,
        each("flux# +"),
        each(rules),
        each("write dx# to du at X  write dy# to du at Y"),
        each("observed flux# = flux#"),
    ))
}

fn interleaved(copy: usize, state: usize) -> usize {
    2 * copy + state
}

const DECAY: &str = "def dx# = map f# * exp(-g * t) - flux#  def dy# = map flux# * $ - y# / g";

#[test]
fn a_thousand_boxes_become_one_loop() {
    let tape = boxes(1000, DECAY, interleaved);
    let rolled = optimise(&faults(&tape));
    let rhs = &rolled.entries[0];
    assert_eq!(rhs.outputs.iter().map(|output| rolled[output.value].shape[0].max).collect::<Vec<_>>(), [1000, 1000]);
    let program = scheduled(&tape, &Options::new(esmc_jit::target())).program;
    let (_, _, loops) = crate::files::count(&program, &program.plan.entries[0].steps);
    assert_eq!(loops, 1);
    assert_eq!(interpreted(&tape, 0).difference(&interpreted(&rolled, 0)), None);
}

#[test]
fn lanes_keep_bits_observed_values_and_faults() {
    const RULES: [&str; 6] = [
        DECAY,
        "def dx# = map total - flux#  def dy# = map flux@ - flux# + y@",
        "def dx# = map guard(x# < 3.3, \"x# is large\", flux#)  def dy# = map guard(flux# < 60.0, large, y#) * f#",
        "def dx# = map table[int(x#) + #] + f64(mod(int(y#) + #, 3))  def dy# = map pow(abs(y#), $) + f64(f32(x#) * f32($))",
        "def n# = map min(max(int(x#), 0), #)  def dx# = map fold add(i0 in 0..n#: table[i0] * y#)
         def dy# = map fold add(i0 in 0..4 if table[i0] < x#: $)",
        "def dx# = map x# * y#  def dy# = map y# * x@",
    ];
    for seed in seeds(18) {
        let mut rng = Rng::with_seed(seed);
        let copies = rng.usize(36..50);
        let mut order = Vec::from_iter(0..50);
        order.truncate(copies);
        rng.shuffle(&mut order);
        let place = |copy: usize, state: usize| match seed / 6 % 3 {
            0 => interleaved(copy, state),
            1 => state * copies + copy,
            _ => state * copies + if state == 0 { copy } else { order[copy] },
        };
        let tape = boxes(copies, RULES[seed as usize % RULES.len()], place);
        let expected = interpreted(&tape, seed);
        let rolled = optimise(&faults(&tape));
        assert!(rolled.entries[0].outputs.len() <= copies + 3, "seed {seed}\n{rolled}");
        assert_eq!(expected.difference(&interpreted(&rolled, seed)), None, "seed {seed}");
        if seed % 4 == 2 {
            assert_eq!(
                expected.difference(&transcript(&mut Native::Jit.instance(&tape, seed), seed)),
                None,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn the_keys_of_faults_are_rerolled_too() {
    let size = |copies: usize| {
        let mut tape = boxes(copies, "def dx# = map guard(x# < 3.0, large, flux#)  def dy# = map -flux#", interleaved);
        (tape.observed, tape.interface.observed) = Default::default();
        let rolled = optimise(&faults(&tape));
        rolled.values().filter(|&value| rolled[value].cadence == esmc_tape::Cadence::Continuous).count()
    };
    assert_eq!(size(20), size(200));
}
