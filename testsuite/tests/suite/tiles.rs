//! The owned cells of any tile have the bits of the whole domain.

use crate::backends::{Native, scheduled, sometimes_native};
use crate::{parse, resized};
use esmc_compare::derivatives::library;
use esmc_compare::tiles;
use esmc_driver::{Adapted, Sizing};
use esmc_loops::{Options, Target};
use esmc_runtime::Instance;
use esmc_tape::Tape;
use esmc_tile::{Cut, Decomposition};

/// Compares a few tiles of a tape, and gives its decomposition.
fn compare(tape: &Tape, cuts: &[Cut], halo: Option<i64>, seed: u64) -> Result<Decomposition, String> {
    let tiled = resized(tape, Sizing::Tiles { cuts: cuts.to_vec(), halo })?;
    let decomposition = tiled.decomposition.clone();
    assert!(tiles::compare(tape, tiled, sometimes_native(seed), seed)? > 0);
    Ok(decomposition)
}

/// Compares the derivatives of some tiles with those of the whole. Returns whether there were any.
fn compare_derivatives(tape: &Tape, cuts: &[Cut], halo: Option<i64>, seed: u64) -> bool {
    let tiled = library(tape, Sizing::Tiles { cuts: cuts.to_vec(), halo }).unwrap();
    tiles::compare_derivatives(tape, tiled, sometimes_native(seed), seed).unwrap() > 0
}

#[test]
fn the_derivatives_of_staggered_states_add_up_over_their_tiles() {
    let tape = parse(
        "port t f64[1]  port u f64[15]  port du f64[15]  state h[5] axes [x] at 0  state f[6] axes [faces] at 5
        state g[4] axes [inner] at 11  parameter depth[5] axes [x] default [1, 2, 3, 4, 5]  parameter k default [2]
        def t = argument t  def h[5] = argument u  def f[6] = argument u at 5  def g[4] = argument u at 11
        def depth[5] = input depth  def k = input k
        def dh[5] = map sin(f[i0 + 1] * f[i0]) * depth[i0 - 1] + exp(g[i0] * g[i0 - 1])
        def df[6] = map k * t * sqrt(1.0 + h[i0] * h[i0 - 1])
        def dg[4] = map k * h[i0 + 1] / h[i0] * g[i0] * depth[i0 + 1]
        entry rhs(t, u) -> (du) hot write dh to du write df to du at 5 write dg to du at 11",
    );
    let cuts = [Cut { sets: ["x", "faces", "inner"].map(String::from).to_vec(), periodic: false }];
    assert!((0..4).all(|seed| compare_derivatives(&tape, &cuts, None, seed)));
}

#[test]
fn a_triangular_sum_along_an_uncut_axis_takes_one_pass() {
    let tape = parse(
        "port t f64[1]  port u f64[400]  port du f64[400]  state h[4, 100] axes [x, z] at 0  def h[4, 100] = argument u
        def rate[4, 100] = map fold add(i2 in 0..i1: h[i0, i2] * h[i0 - 1, i1])
        entry rhs(t, u) -> (du) hot write rate to du",
    );
    let tiled = library(&tape, Sizing::Tiles { cuts: along_x(false).to_vec(), halo: None }).unwrap().tape;
    assert!(!tiled.to_string().contains("argument pass"), "{tiled}");
    assert!(compare_derivatives(&tape, &along_x(false), None, 1));
}

/// A model of one state on 40 by 6 cells, whose rate is `rate`.
fn model(statements: &str) -> Tape {
    parse(&format!(
        "port t f64[1]  port u f64[240]  port du f64[240]  port u0 f64[240]  state h[40, 6] axes [x, y] at 0
        def h[40, 6] = argument u  def start[40, 6] = map f64(i0 + 100 * i1)  {statements}
        entry initial() -> (u0) write start to u0  entry rhs(t, u) -> (du) hot write rate to du"
    ))
}

fn along_x(periodic: bool) -> [Cut; 1] {
    [Cut { sets: vec!["x".into()], periodic }]
}

/// A light stage has a version for each short length of a row, and each takes neighbours from shuffles.
#[test]
fn rows_of_every_short_length_have_the_bits_of_the_whole() {
    let rates = [
        "h[i0 - 1, i1] + h[i0 + 1, i1] * h[i0, i1 + 1] - h[i0, i1 - 1] * h[i0, i1]",
        "h[i0 - 9, i1] * h[i0 - 2, i1] + h[i0, i1] - h[i0 + 3, i1]",
        "select(i0 < 19, h[i0 + 1, i1], h[i0, i1] - h[i0 + 2, i1])",
    ];
    let cuts = ["x", "y"].map(|set| Cut { sets: vec![set.into()], periodic: false });
    let wide = || Options::new(Target { vector_bytes: 64, max_lanes: 8, ..esmc_jit::target() });
    let placed = |count: i64| [0, (70 - count) / 2, 70 - count].map(|start| vec![[start, count], [count % 2, 3]]);
    let boxes: Vec<_> = (1..=70).step_by(3).flat_map(placed).collect();
    for rate in rates {
        let tape = parse(&format!(
            "port t f64[1]  port u f64[4900]  port du f64[4900]  port u0 f64[4900]  state h[70, 70] axes [x, y] at 0
            def h[70, 70] = argument u  def start[70, 70] = map 1.0  def rate[70, 70] = map {rate}
            entry initial() -> (u0) write start to u0  entry rhs(t, u) -> (du) hot write rate to du"
        ));
        let Adapted { tape: tiled, decomposition, .. } =
            resized(&tape, Sizing::Tiles { cuts: cuts.to_vec(), halo: None }).unwrap();
        assert!(scheduled(&tiled, &wide()).program.to_string().contains("shuffle"), "{rate}");
        let tile = Native::Llvm.compiled(&tiled, wide());
        assert!(tiles::compare_boxes(&tape, tile, decomposition, &boxes) > boxes.len());
    }
}

#[test]
fn halos_are_as_narrow_as_the_rules_allow() {
    let rate = |body: &str| format!("def rate[40, 6] = map {body}");
    let cases = [
        (rate("h[i0, 5 - i1] * fold add(i2 in 0..6: h[i0, i2])"), false, [0, 0]),
        (
            "def f[41, 6] = map h[i0 - 3, i1] * h[i0 + 1, i1]".to_owned() + &rate("f[i0 + 1, i1] - f[i0, i1]"),
            false,
            [3, 2],
        ),
        (rate("h[max(i0 - 2, 0), i1] + h[min(i0 + 1, 39), i1]"), false, [2, 1]),
        (rate("select(i0 == 0, h[2, i1] - h[0, i1], h[i0 - 1, i1])"), false, [1, 2]),
        (rate("select(i0 == 0, h[39, i1], h[i0 - 1, i1])"), true, [1, 0]),
        (rate("fold add(i2 in -2..2: h[mod(i0 + i2, 40), i1])"), true, [2, 1]),
        ("def w[40, 6] = map fold max(i2 in i0 - 1..i0 + 3: h[i2, i1])".to_owned() + &rate("w[i0, i1]"), false, [1, 2]),
        (
            "def edge[6] = map h[38, i0] * h[39, i0]".to_owned() + &rate("select(i0 == 39, edge[i1], 0.0)"),
            false,
            [1, 0],
        ),
        // The bounds of a fold along `y` do not make it follow `x`.
        (
            "def pick[6] = map fold max(i1 in i0..6: h[mod(40, 40), i1])".to_owned()
                + &rate("select(i0 == 39, pick[i1], 0.0)"),
            true,
            [0, 1],
        ),
        (
            "def box = map fold add(i0 in 0..3: h[i0 + 37, 0])".to_owned() + &rate("select(i0 == 39, box, 0.0)"),
            false,
            [2, 0],
        ),
        (
            "def edge[6] = sweep up 0: prior f64[i0 - 1] + fold add(i1 in 0..6: h[0, i1] * h[39, i0])".to_owned()
                + &rate("select(i0 == 39, edge[i1], select(i0 == 0, edge[0], 0.0))"),
            true,
            [1, 1],
        ),
        (
            "def edge[6] = map guard(h[1, i0] < 9.0, big, h[1, i0])".to_owned()
                + &rate("select(i0 == 0, edge[i1], 0.0)"),
            false,
            [0, 1],
        ),
        (
            "def ends[40] = map select(i0 == 0, h[0, 0], 0.25)".to_owned()
                + &rate("fold add(i2 in -1..2: ends[i0 + i2])"),
            false,
            [1, 0],
        ),
        ("def east[40] = map f64(mod(i0 + 1, 40))".to_owned() + &rate("h[int(east[i0]), i1]"), true, [0, 1]),
        ("def slab[2, 6] = map h[i0 + 37, i1]".to_owned() + &rate("slab[i0 - 38, i1]"), false, [1, 0]),
        (
            "def f[41, 6] = map h[mod(i0 - 1, 40), i1] * f64(i0)".to_owned() + &rate("f[i0 + 1, i1] - f[i0, i1]"),
            true,
            [1, 0],
        ),
        (
            "def f[41, 6] = map h[mod(i0, 40), i1] * f64(i0)  def g[40, 6] = map f[i0 + 1, i1]".to_owned()
                + &rate("g[mod(i0 - 2, 40), i1]"),
            true,
            [1, 0],
        ),
        (
            "def far[40] = sweep up 0: prior f64[i0 - 1] + sqrt(f64(i0))".to_owned() + &rate("h[i0, i1] * far[i0]"),
            false,
            [0, 0],
        ),
        (
            "def column[40, 6] = sweep down 1: prior f64[i0, i1 + 1] + h[i0 + 1, i1]".to_owned()
                + &rate("column[i0, 0]"),
            false,
            [0, 1],
        ),
    ];
    for (statements, periodic, widths) in cases {
        for seed in 0..2 {
            let decomposition = compare(&model(&statements), &along_x(periodic), None, seed).expect(&statements);
            let [halo] = &decomposition.halos[..] else { panic!("{statements}: {decomposition:?}") };
            let found: Vec<_> = halo.widths.iter().flatten().map(|width| [width.below, width.above]).collect();
            assert_eq!((&*halo.variable, found), ("h", vec![widths]), "{statements}");
            println!("{statements}");
            assert!(compare_derivatives(&model(&statements), &along_x(periodic), None, seed));
        }
    }
}

#[test]
fn a_refusal_names_its_rule() {
    let cases = [
        ("def a[6] = map fold add(i1 in 0..40: h[i1, i0])", "a[i1]", None, "`a` has a fold along `x`, which is cut"),
        ("def a[40, 6] = map h[int(h[i0, i1]), i1]", "a[i0, i1]", None, "`a` takes a subscript from data along `x`"),
        (
            "def a[40, 6] = sweep up 0: prior f64[i0 - 1, i1] + h[i0, i1]",
            "a[i0, i1]",
            None,
            "`a` is a scan or a recurrence",
        ),
        (
            "def a[40] = scatter add(i0 in 0..40: h[i0, 0] to [i0 / 2])",
            "a[i0]",
            None,
            "`a` scatters its terms along `x`",
        ),
        ("def a[40, 6] = map h[39 - i0, i1]", "a[i0, i1]", None, "`a` reads cells at no fixed distance along `x`"),
        ("def a[40, 6] = map h[i1, i1]", "a[i0, i1]", None, "reads cells that do not follow its own along `x`"),
        (
            "def a[40, 6] = map h[i0 + 2, i1]",
            "a[i0 + 1, i1]",
            Some(2),
            "`a` needs `h` from 3 cells away along `x`, and the halo is 2",
        ),
        ("def a[40, 6] = map h[mod(i0 + 1, 40), i1]", "a[i0, i1]", None, "`a` needs `h` from 39 cells away along `x`"),
    ];
    for (statement, rate, halo, message) in cases {
        let tape = model(&format!("{statement}  def rate[40, 6] = map {rate}"));
        let refusal = compare(&tape, &along_x(false), halo, 1).unwrap_err();
        assert!(refusal.contains(message), "{statement}: {refusal}");
    }
}

#[test]
fn an_observed_value_never_widens_a_halo() {
    let tape = model(
        "def rate[40, 6] = map h[i0 - 1, i1]  def total = map fold add(i0 in 0..40: h[i0, 0])
        def ahead[40, 6] = map h[i0 + 1, i1]  observed total = total  observed ahead[40, 6] axes [x, y] = ahead
        observed rate[40, 6] axes [x, y] = rate",
    );
    let reasons = ["`total` has a fold along `x`, which is cut", "it needs `h` from beyond its halo"];
    let left_out = |halo| {
        compare(&tape, &along_x(false), halo, 0).unwrap().left_out.into_iter().map(|one| one.reason).collect::<Vec<_>>()
    };
    assert_eq!(left_out(None), reasons);
    assert_eq!(left_out(Some(1)), reasons[..1]);
}

#[test]
fn a_fault_names_its_global_cell_and_temporaries_follow_the_tile() {
    let tape = model(
        "def a[40, 6] = map guard(h[i0, i1] < 1.0, big, exp(h[i0, i1]))  def rate[40, 6] = map a[i0 - 1, i1] + a[i0, i1]",
    );
    let tiled = resized(&tape, Sizing::Tiles { cuts: along_x(false).to_vec(), halo: None }).unwrap().tape;
    assert!(
        tiled.values().all(|value| tiled[value].shape.first().is_none_or(|extent| extent.size.is_some())),
        "{tiled}"
    );
    let mut instance = Native::Jit.instance(&tiled, 0);
    let mut u = [0.0; 24];
    let mut du = [0.0; 24];
    let message = |instance: &mut Instance, u: &[f64], du: &mut [f64]| {
        instance.rhs(0.0, u, du).map_err(|error| error.to_string())
    };
    assert_eq!(message(&mut instance, &u[..6], &mut du[..6]), Err("fault in `tile`: no tile has been set".into()));
    u[2 * 4] = 5.0;
    instance.set_sizes(&[20, 3]).unwrap();
    assert_eq!(message(&mut instance, &u, &mut du), Err("fault in `a` at cell [20, 3]: big".into()));
    instance.set_sizes(&[0, 3]).unwrap();
    assert_eq!(message(&mut instance, &u, &mut du), Ok(()));
}
