//! The text form.

use crate::{interpreted, parse};
use esmc_tape::{BinaryOp, Def, Tape, passes::faults};
use esmc_testsuite::{Feature, keep_seed, random_tape, seeds};

#[test]
fn a_printed_tape_parses_and_means_the_same() {
    for seed in seeds(60) {
        let tape = random_tape(seed, Feature::ALL);
        tape.verify("random").unwrap_or_else(|error| panic!("seed {seed}: {error}\n{tape}"));
        let tape = if seed % 2 == 0 { faults(&tape) } else { tape };
        let text = tape.to_string();
        keep_seed("tape", text.as_bytes());
        let again: Tape = text.parse().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        assert_eq!(again.rules, tape.rules);
        assert_eq!(format!("{:?}", again.interface), format!("{:?}", tape.interface));
        assert_eq!(interpreted(&tape, seed).difference(&interpreted(&again, seed)), None, "seed {seed}\n{text}");
    }
}

#[test]
fn every_construct_prints_as_it_was_written() {
    let text = include_str!("../../tapes/constructs.txt");
    assert_eq!(text.parse::<Tape>().unwrap().to_string(), text);
}

#[test]
fn a_deep_shared_graph_prints_in_linear_space() {
    let mut tape = parse("port t f64[1]  def t = argument t");
    let t = tape.values().next().unwrap();
    let rule = tape.rule("deep", "");
    let t = tape.read(t, &[]);
    let doubled = (0..200).fold(t, |x, _| tape.binary(BinaryOp::Mul, x, x));
    let deep = (0..30_000).fold(doubled, |x, _| tape.binary(BinaryOp::Sub, t, x));
    tape.define(rule, &[], Def::Map(deep));
    let text = tape.to_string();
    assert!(text.len() < 12 * 30_200, "{}", text.len());
    assert_eq!(text.parse::<Tape>().unwrap().to_string(), text);
    let nested = format!("def x = map {}1.0{}", "(-".repeat(30_000), ")".repeat(30_000));
    assert!(parse(&nested).to_string().contains("map 1.0"));
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let cases = [
        ("", "1:1: expected `tape`, found the end"),
        ("tape 3 x", "1:6: this is version 3, and only 1 to 2 are known"),
        ("tape 2 x\nvalue", "2:1: expected a declaration, found `value`"),
        ("tape 2 \"open", "1:8: expected a name or a well-formed string, found `\"open`"),
        ("tape 2 x def a = map b", "1:22: no value is called `b`"),
        ("tape 2 x def a = map 1 def a = map 2", "1:28: `a` is declared twice"),
        ("tape 2 x def a = map 1 + 2.0", "1:24: `add` does not take Int and F64"),
        ("tape 2 x def a[3] = map 1 / i0", "1:27: `div` needs a positive literal"),
        ("tape 2 x def a[3] = map i1", "1:25: i1 is not bound"),
        ("tape 2 x def a = map root(2.0)", "1:22: there is no function `root` of 1 operands"),
        ("tape 2 x def a[3] = data int [1]", "1:21: the data has a number of cells that is not that of the shape"),
        ("tape 2 x def a[-3] = map 1", "1:15: an extent is from 0 to 2147483647, not -3"),
    ];
    for (text, message) in cases {
        assert_eq!(text.parse::<Tape>().unwrap_err().to_string(), message);
    }
}

#[test]
fn damaged_text_never_panics() {
    const PIECES: [&str; 14] = [
        "0",
        "-1",
        "9223372036854775807",
        "-9223372036854775808",
        "i0",
        "i63",
        "nan",
        "true",
        "[",
        "\"",
        "é",
        "",
        "v1",
        "n",
    ];
    let words: Vec<&str> =
        include_str!("../../tapes/constructs.txt").split_inclusive([' ', '[', '(', '{', ',', ']', ')']).collect();
    let mut refused = 0;
    for seed in seeds(1500) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut words = words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        let at = rng.usize(..words.len() - 1);
        let other = rng.usize(..words.len());
        words[at] = match rng.bool() {
            true => format!("{}{}", PIECES[rng.usize(..PIECES.len())], words[at].chars().next_back().unwrap()),
            false => words[other].clone(),
        };
        refused += usize::from(words.concat().parse::<Tape>().is_err());
    }
    assert!(refused > 0);
}
