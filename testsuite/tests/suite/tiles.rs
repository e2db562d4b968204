//! The owned cells of any tile have the bits of the whole domain.

use crate::backends::Native;
use crate::derivatives::{Point, UNTOUCHED, assert_near, is_narrow, library, on_some_backend};
use crate::{parse, resized};
use esmc_driver::{Adapted, Sizing};
use esmc_runtime::Instance;
use esmc_tape::{Input, Tape, Variable, passes::faults};
use esmc_testsuite::{Feature, random_model, random_tape, seeds};
use esmc_tile::{Cut, Decomposition, MeasuredCut};
use fastrand::Rng;
use std::collections::BTreeMap;

/// A tile of a model, beside the whole of it.
struct Pair {
    whole: Instance,
    tile: Instance,
    decomposition: Decomposition,
    /// For each cut, the first owned cell and the number of owned cells.
    boxes: Vec<[i64; 2]>,
}

impl Pair {
    /// For each cell that the tile holds of a variable, where it lies in the whole if it does, and whether it is owned.
    fn cells(&self, whole: &Variable, has_halo: bool) -> Vec<(Option<usize>, bool)> {
        let halo = self.decomposition.halos.iter().find(|halo| has_halo && halo.variable == whole.name);
        whole.shape.iter().zip(&whole.axes).rev().fold(vec![(Some(0), true)], |outer, (extent, set)| {
            let along: Vec<(i64, bool)> =
                match self.decomposition.cuts.iter().position(|one| one.cut.sets.contains(set)) {
                    None => (0..extent.max).map(|index| (index, true)).collect(),
                    Some(at) => {
                        let MeasuredCut { cut, len } = &self.decomposition.cuts[at];
                        let [start, count] = self.boxes[at];
                        let [below, above] =
                            halo.and_then(|halo| halo.widths[at]).map_or([0, 0], |width| [width.below, width.above]);
                        let end = start + count + (extent.max - len).max(0);
                        let wrapped = |index: i64| {
                            if cut.periodic && extent.max <= *len { index.rem_euclid(*len) } else { index }
                        };
                        (start - below..end + above)
                            .map(|index| (wrapped(index), (start..end).contains(&index)))
                            .collect()
                    }
                };
            let cell = |&(at, owned): &(Option<usize>, bool), &(index, here): &(i64, bool)| {
                let at = at.filter(|_| (0..extent.max).contains(&index));
                (at.map(|at| at * extent.max as usize + index as usize), owned && here)
            };
            outer.iter().flat_map(|outer| along.iter().map(|index| cell(outer, index))).collect()
        })
    }

    /// The same for the flat state.
    fn state_cells(&self) -> Vec<(Option<usize>, bool)> {
        let block = |state: &esmc_tape::State| {
            let offset = state.offset.constant() as usize;
            self.cells(&state.variable, true).into_iter().map(move |(at, owned)| (at.map(|at| at + offset), owned))
        };
        self.whole.interface().states.iter().flat_map(block).collect()
    }

    /// Compares one random tile on random data. Halo cells outside the domain hold NaN.
    fn check(&mut self, rng: &mut Rng) {
        let place = |&MeasuredCut { len, .. }: &MeasuredCut| {
            let start = if rng.bool() { 0 } else { rng.i64(0..len) };
            [start, if rng.bool() { len - start } else { rng.i64(1..=len - start) }]
        };
        self.boxes = self.decomposition.cuts.iter().map(place).collect();
        self.tile.set_sizes(self.boxes.as_flattened()).unwrap();
        let mut numbers = |count: usize| (0..count).map(|_| rng.f64() * 3.0 - 0.5).collect::<Vec<f64>>();
        let held = |cells: &[(Option<usize>, bool)], whole: &[f64]| -> Vec<f64> {
            cells.iter().map(|(at, _)| at.map_or(f64::NAN, |at| whole[at])).collect()
        };
        let interface = self.whole.interface().clone();
        let cells = self.state_cells();
        let u = numbers(self.whole.state_count());
        for round in ["defaults", "inputs"] {
            for (at, input) in
                interface.inputs.iter().enumerate().filter(|(_, input)| round == "inputs" || input.default.is_none())
            {
                let values = numbers(self.whole.count(&input.variable));
                self.whole.set_input_at(Input::new(at), &values).unwrap();
                self.tile.set_input_at(Input::new(at), &held(&self.cells(&input.variable, true), &values)).unwrap();
            }
            self.compare_calls(&cells, &u, &held(&cells, &u));
        }
        for (at, input) in interface.inputs.iter().enumerate() {
            // Changing the tile brings back the defaults of the inputs that are cut.
            let Some(default) = &input.default else { continue };
            let values: Vec<f64> = default.iter().copied().cycle().take(self.whole.count(&input.variable)).collect();
            self.whole.set_input_at(Input::new(at), &values).unwrap();
            self.tile.set_input_at(Input::new(at), &held(&self.cells(&input.variable, true), &values)).unwrap();
        }
    }

    /// Boxes that cover the domain once, with up to three along each cut.
    fn partition(&self, rng: &mut Rng) -> Vec<Vec<[i64; 2]>> {
        let mut tiles = vec![Vec::new()];
        for &MeasuredCut { len, .. } in &self.decomposition.cuts {
            let mut ends = vec![0, rng.i64(0..len), rng.i64(0..len), len];
            ends.sort();
            ends.dedup();
            let along = |tile: &Vec<_>, ends: &[i64]| [&tile[..], &[[ends[0], ends[1] - ends[0]]]].concat();
            tiles = tiles.iter().flat_map(|tile| ends.windows(2).map(move |ends| along(tile, ends))).collect();
        }
        tiles
    }

    /// For each place of the tile's `dp`, that of the whole if it has one.
    fn gradient_places(&self) -> Vec<Option<usize>> {
        let mut places = Vec::new();
        for input in &self.whole.interface().inputs {
            let Ok(own) = self.tile.gradient_range(&input.variable.name) else { continue };
            assert_eq!(own.start, places.len());
            let block = self.whole.gradient_range(&input.variable.name).ok();
            let place = |(at, _): (Option<usize>, bool)| Some(block.as_ref()?.start + at?);
            places.extend(self.cells(&input.variable, true).into_iter().map(place));
        }
        places.push(Some(self.whole.gradient_count() - 1));
        places
    }

    /// Assembles the derivatives of the whole from the tiles of a random partition, as a host would. Whatever a call
    /// must not read holds NaN. Returns whether the whole has no fault.
    fn check_derivatives(&mut self, sets_all_inputs: bool, tolerance: f64, rng: &mut Rng) -> bool {
        let interface = self.whole.interface().clone();
        let mut inputs = Vec::new();
        for (at, input) in
            interface.inputs.iter().enumerate().filter(|(_, one)| sets_all_inputs || one.default.is_none())
        {
            let values: Vec<f64> = (0..self.whole.count(&input.variable)).map(|_| 0.2 + 2.0 * rng.f64()).collect();
            self.whole.set_input_at(Input::new(at), &values).unwrap();
            inputs.push((at, values));
        }
        let point = Point::random(&self.whole, rng);
        let Some(expected) = point.derivatives(&mut self.whole) else { return false };

        let held = |places: &[Option<usize>], whole: &[f64]| -> Vec<f64> {
            places.iter().map(|at| at.map_or(f64::NAN, |at| whole[at])).collect()
        };
        let [mut jv, mut wj, mut jp, mut wp] =
            [&point.u, &point.u, &point.u, &point.dp].map(|like| vec![0.0; like.len()]);
        let mut jacobian: BTreeMap<_, _> = expected.jacobian.keys().map(|&place| (place, 0.0)).collect();
        let mut is_taken = vec![false; point.u.len()];
        for boxes in self.partition(rng) {
            self.tile.set_sizes(boxes.as_flattened()).unwrap();
            self.boxes = boxes;
            for (at, values) in &inputs {
                let places: Vec<_> =
                    self.cells(&interface.inputs[*at].variable, true).iter().map(|cell| cell.0).collect();
                self.tile.set_input_at(Input::new(*at), &held(&places, values)).unwrap();
            }
            let (columns, is_owned): (Vec<Option<usize>>, Vec<bool>) = self.state_cells().into_iter().unzip();
            // A face or an uncut state that several tiles own is a row of the first.
            let mut rows = vec![None; columns.len()];
            let mut w = vec![f64::NAN; columns.len()];
            for (local, at) in columns.iter().enumerate() {
                let Some(at) = at.filter(|_| is_owned[local]) else { continue };
                let is_first = !std::mem::replace(&mut is_taken[at], true);
                rows[local] = is_first.then_some(at);
                w[local] = if is_first { point.w[at] } else { 0.0 };
            }
            let gradient = self.gradient_places();
            let local =
                Point { u: held(&columns, &point.u), v: held(&columns, &point.v), w, dp: held(&gradient, &point.dp) };
            let found = local.derivatives(&mut self.tile).expect("only the tile has a fault");

            for (local, row) in rows.iter().enumerate() {
                assert!(is_owned[local] || found.jv[local] == UNTOUCHED && found.jp[local] == UNTOUCHED);
                if let Some(row) = *row {
                    jv[row] = found.jv[local];
                    jp[row] = found.jp[local];
                }
            }
            for (sums, places, parts) in [(&mut wj, &columns, &found.wj), (&mut wp, &gradient, &found.wp)] {
                for (place, &part) in places.iter().zip(parts) {
                    match *place {
                        Some(at) => sums[at] += part,
                        None => assert_eq!(part, 0.0, "beyond the domain of {:?}", self.boxes),
                    }
                }
            }
            for ((row, column), value) in found.jacobian {
                assert!(is_owned[row] && columns[row].is_some(), "row {row} of {:?} has entries", self.boxes);
                let column = columns[column].expect("a cell beyond the domain has no column");
                if let Some(row) = rows[row] {
                    *jacobian.entry((row, column)).or_default() += value;
                }
            }
        }

        let entries: Vec<f64> =
            jacobian.keys().map(|place| expected.jacobian.get(place).copied().unwrap_or(0.0)).collect();
        assert_near("J", &jacobian.into_values().collect::<Vec<_>>(), &entries, tolerance);
        assert_near("jv", &jv, &expected.jv, tolerance);
        assert_near("jp", &jp, &expected.jp, tolerance);
        assert_near("wj", &wj, &expected.wj, tolerance);
        assert_near("wp", &wp, &expected.wp, tolerance);
        true
    }

    fn compare_calls(&mut self, cells: &[(Option<usize>, bool)], u: &[f64], local: &[f64]) {
        let mut expected = vec![0.0; u.len()];
        let mut found = vec![UNTOUCHED; local.len()];
        _ = (self.whole.partial_initial_state(&mut expected), self.tile.partial_initial_state(&mut found));
        self.compare("initial", cells, &expected, &found);
        let whole = self.whole.rhs(0.5, u, &mut expected);
        let tile = self.tile.rhs(0.5, local, &mut found);
        assert!(whole.is_err() || tile.is_ok(), "only the tile has a fault: {tile:?}");
        self.compare("rhs", cells, &expected, &found);
        for name in self.tile.interface().clone().observed.iter().map(|variable| &variable.name) {
            let variable = self.whole.interface().observed[self.whole.find_observed(name).unwrap()].clone();
            let cells = self.cells(&variable, false);
            let mut expected = vec![0.0; self.whole.count(&variable)];
            let mut found = vec![0.0; cells.len()];
            _ = (self.whole.observe(0.5, u, name, &mut expected), self.tile.observe(0.5, local, name, &mut found));
            self.compare(name, &cells, &expected, &found);
        }
    }

    fn compare(&self, what: &str, cells: &[(Option<usize>, bool)], whole: &[f64], tile: &[f64]) {
        for (local, (&cell, &found)) in cells.iter().zip(tile).enumerate() {
            let expected = match cell {
                (Some(at), true) => whole[at],
                (None, true) => found,
                (_, false) => UNTOUCHED,
            };
            let same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
            assert!(
                same,
                "{what}[{local}] of {:?} is {found:?}, not {expected:?}: {:?}",
                self.boxes, self.decomposition
            );
        }
    }
}

/// Compares a few tiles of a tape, on the JIT for one seed in three, and gives its decomposition.
fn compare(tape: &Tape, cuts: &[Cut], halo: Option<i64>, seed: u64) -> Result<Decomposition, String> {
    let Adapted { tape: tiled, decomposition, .. } = resized(tape, Sizing::Tiles { cuts: cuts.to_vec(), halo })?;
    let tile = on_some_backend(tiled, seed);
    let mut pair = Pair { whole: esmc_interp::instance(faults(tape)).unwrap(), tile, decomposition, boxes: Vec::new() };
    let mut rng = Rng::with_seed(seed);
    (0..3).for_each(|_| pair.check(&mut rng));
    Ok(pair.decomposition)
}

/// Compares the derivatives of two partitions of a tape with those of the whole. Returns whether there were any.
fn compare_derivatives(tape: &Tape, cuts: &[Cut], halo: Option<i64>, seed: u64) -> bool {
    let Some(whole) = library(tape, Sizing::Whole) else { return false };
    let Some(tiled) = library(tape, Sizing::Tiles { cuts: cuts.to_vec(), halo }) else { return false };
    let mut pair = Pair {
        whole: esmc_interp::instance(whole.tape).unwrap(),
        tile: on_some_backend(tiled.tape, seed),
        decomposition: tiled.decomposition,
        boxes: Vec::new(),
    };
    let tolerance = if is_narrow(tape) { 1e-4 } else { 1e-9 };
    let mut rng = Rng::with_seed(seed);
    [false, true].map(|sets_all_inputs| pair.check_derivatives(sets_all_inputs, tolerance, &mut rng)).contains(&true)
}

fn cut_at_random(tape: &Tape, seed: u64) -> bool {
    let (cuts, halo) = random_cuts(tape, seed);
    !cuts.is_empty() && compare(tape, &cuts, halo, seed).inspect_err(|why| println!("refused: {why}")).is_ok()
}

fn differentiate_at_random(tape: &Tape, seed: u64) -> bool {
    let (cuts, halo) = random_cuts(tape, seed);
    !cuts.is_empty() && compare_derivatives(tape, &cuts, halo, seed)
}

/// Cuts and a halo for a generated tape, whose index sets are called `dDIRECTION_LENGTH`.
fn random_cuts(tape: &Tape, seed: u64) -> (Vec<Cut>, Option<i64>) {
    let mut rng = Rng::with_seed(seed);
    let interface = &tape.interface;
    let variables = interface.states.iter().map(|x| &x.variable).chain(interface.inputs.iter().map(|x| &x.variable));
    let mut sets: Vec<(i64, &String)> =
        variables.flat_map(|x| x.shape.iter().map(|extent| extent.max).zip(&x.axes)).collect();
    sets.sort();
    sets.dedup();
    let cut = |direction| {
        let sets: Vec<String> = sets.iter().map(|set| set.1.clone()).filter(|set| set.starts_with(direction)).collect();
        (!sets.is_empty() && (direction == "d0" || rng.u8(..3) == 0)).then(|| Cut { sets, periodic: rng.bool() })
    };
    let cuts: Vec<Cut> = ["d0", "d1", "d2"].into_iter().filter_map(cut).collect();
    // A halo as wide as the domain lets through whatever has a bounded reach.
    let halo = (cuts.len() == 1 && rng.bool()).then_some(200);
    println!("seed {seed}: {cuts:?} {halo:?}");
    (cuts, halo)
}

#[test]
fn a_random_tape_is_refused_or_has_the_same_bits_in_tiles() {
    let features: Vec<_> =
        Feature::ALL.iter().copied().filter(|f| ![Feature::Sizes, Feature::Views].contains(f)).collect();
    let accepted = seeds(80).filter(|&seed| cut_at_random(&random_tape(seed, &features), seed)).count();
    assert!(accepted >= seeds(80).count() / 5, "only {accepted} tapes were cut");
}

#[test]
fn a_random_model_is_refused_or_has_the_same_bits_in_tiles() {
    let accepted = seeds(40).filter(|&seed| cut_at_random(&crate::lowered(&random_model(seed)), seed)).count();
    assert!(accepted >= seeds(40).count() / 8, "only {accepted} models were cut");
}

#[test]
fn the_derivatives_of_a_random_tape_add_up_over_its_tiles() {
    let features: Vec<_> =
        Feature::ALL.iter().copied().filter(|f| ![Feature::Sizes, Feature::Views].contains(f)).collect();
    let compared = seeds(60).filter(|&seed| differentiate_at_random(&random_tape(seed, &features), seed)).count();
    assert!(compared >= seeds(60).count() / 10, "only {compared} tapes were compared");
}

#[test]
fn the_derivatives_of_a_random_model_add_up_over_its_tiles() {
    let compared =
        seeds(30).filter(|&seed| differentiate_at_random(&crate::lowered(&random_model(seed)), seed)).count();
    assert!(compared >= seeds(30).count() / 10, "only {compared} models were compared");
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
