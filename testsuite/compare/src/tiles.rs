//! The owned cells of any tile have the bits of the whole domain, and the derivatives of tiles add up to the whole's.

use crate::Compared;
use crate::backends::{Native, instance_on};
use crate::derivatives::{Point, UNTOUCHED, assert_near, is_narrow, library};
use esmc_driver::{Adapted, Sizing};
use esmc_runtime::Instance;
use esmc_tape::{Input, Tape, Variable, passes::faults};
use esmc_tile::{Cut, Decomposition, MeasuredCut};
use fastrand::Rng;
use std::collections::BTreeMap;

/// A halo as wide as any random domain, which lets through whatever has a bounded reach.
const WIDE_HALO: i64 = 200;

/// Compares a few random tiles of a tape with the whole of it.
pub fn compare(tape: &Tape, tiled: Adapted, backend: Option<Native>, seed: u64) -> Compared {
    let mut pair = Pair::new(faults(tape), tiled, backend, seed);
    let mut rng = Rng::with_seed(seed);
    Ok((0..3).map(|_| pair.check(&mut rng)).sum())
}

/// Compares the tiles with these boxes, each a first cell and a count for every cut, with the whole of a tape.
pub fn compare_boxes(tape: &Tape, tile: Instance, decomposition: Decomposition, tiles: &[Vec<[i64; 2]>]) -> usize {
    let whole = esmc_interp::instance(faults(tape)).unwrap();
    let mut pair = Pair { whole, tile, decomposition, boxes: Vec::new() };
    let mut rng = Rng::with_seed(0);
    tiles.iter().map(|boxes| pair.check_boxes(boxes.clone(), &mut rng)).sum()
}

/// Compares the derivatives of two random partitions of a tape with those of the whole.
pub fn compare_derivatives(tape: &Tape, tiled: Adapted, backend: Option<Native>, seed: u64) -> Compared {
    let mut pair = Pair::new(library(tape, Sizing::Whole)?.tape, tiled, backend, seed);
    let tolerance = if is_narrow(tape) { 1e-4 } else { 1e-9 };
    let mut rng = Rng::with_seed(seed);
    match [false, true].map(|sets_all_inputs| pair.check_derivatives(sets_all_inputs, tolerance, &mut rng)) {
        [Err(why), Err(_)] => Err(why),
        outcomes => Ok(outcomes.into_iter().flatten().sum()),
    }
}

/// Cuts a generated tape, whose index sets are called `dDIRECTION_LENGTH`, in the first way that `adapt` accepts: as
/// the seed draws it, and then with other ends, with fewer cuts and with a wide halo.
pub fn cut_somehow(
    tape: &Tape,
    seed: u64,
    adapt: fn(&Tape, Sizing) -> Result<Adapted, String>,
) -> Result<Adapted, String> {
    let mut rng = Rng::with_seed(seed);
    let interface = &tape.interface;
    let variables = interface.states.iter().map(|x| &x.variable).chain(interface.inputs.iter().map(|x| &x.variable));
    let mut sets: Vec<(i64, &String)> =
        variables.flat_map(|x| x.shape.iter().map(|extent| extent.max).zip(&x.axes)).collect();
    sets.sort();
    sets.dedup();
    let cut = |direction| {
        let sets: Vec<String> = sets.iter().map(|set| set.1.clone()).filter(|set| set.starts_with(direction)).collect();
        (!sets.is_empty() && (direction == "d0" || rng.u8(..3) > 0)).then(|| Cut { sets, periodic: rng.bool() })
    };
    let drawn: Vec<Cut> = ["d0", "d1", "d2"].into_iter().filter_map(cut).collect();

    let mut ways = Vec::new();
    for count in (1..=drawn.len()).rev() {
        for flips in 0..1 << count {
            let flipped =
                |(at, cut): (usize, &Cut)| Cut { periodic: cut.periodic ^ (flips >> at & 1 == 1), ..cut.clone() };
            ways.push(Sizing::Tiles { cuts: drawn[..count].iter().enumerate().map(flipped).collect(), halo: None });
        }
    }
    ways.extend(drawn.first().map(|cut| Sizing::Tiles { cuts: vec![cut.clone()], halo: Some(WIDE_HALO) }));
    let none = Err("there is no axis to cut".to_owned());
    ways.into_iter().fold(none, |earlier, way| earlier.or_else(|_| adapt(tape, way)))
}

/// A tile of a model, beside the whole of it.
struct Pair {
    whole: Instance,
    tile: Instance,
    decomposition: Decomposition,
    /// For each cut, the first owned cell and the number of owned cells.
    boxes: Vec<[i64; 2]>,
}

impl Pair {
    fn new(whole: Tape, tiled: Adapted, backend: Option<Native>, seed: u64) -> Pair {
        let tile = instance_on(backend, tiled.tape, seed);
        Pair {
            whole: esmc_interp::instance(whole).unwrap(),
            tile,
            decomposition: tiled.decomposition,
            boxes: Vec::new(),
        }
    }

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

    /// Compares one random tile.
    fn check(&mut self, rng: &mut Rng) -> usize {
        let place = |&MeasuredCut { len, .. }: &MeasuredCut| {
            let start = if rng.bool() { 0 } else { rng.i64(0..len) };
            [start, if rng.bool() { len - start } else { rng.i64(1..=len - start) }]
        };
        let boxes = self.decomposition.cuts.iter().map(place).collect();
        self.check_boxes(boxes, rng)
    }

    /// Compares a tile on random data. Halo cells outside the domain hold NaN.
    fn check_boxes(&mut self, boxes: Vec<[i64; 2]>, rng: &mut Rng) -> usize {
        self.boxes = boxes;
        self.tile.set_sizes(self.boxes.as_flattened()).unwrap();
        let mut numbers = |count: usize| (0..count).map(|_| rng.f64() * 3.0 - 0.5).collect::<Vec<f64>>();
        let held = |cells: &[(Option<usize>, bool)], whole: &[f64]| -> Vec<f64> {
            cells.iter().map(|(at, _)| at.map_or(f64::NAN, |at| whole[at])).collect()
        };
        let interface = self.whole.interface().clone();
        let cells = self.state_cells();
        let u = numbers(self.whole.state_count());
        let mut compared = 0;
        for round in ["defaults", "inputs"] {
            for (at, input) in
                interface.inputs.iter().enumerate().filter(|(_, input)| round == "inputs" || input.default.is_none())
            {
                let values = numbers(self.whole.count(&input.variable));
                self.whole.set_input_at(Input::new(at), &values).unwrap();
                self.tile.set_input_at(Input::new(at), &held(&self.cells(&input.variable, true), &values)).unwrap();
            }
            compared += self.compare_calls(&cells, &u, &held(&cells, &u));
        }
        for (at, input) in interface.inputs.iter().enumerate() {
            // Changing the tile brings back the defaults of the inputs that are cut.
            let Some(default) = &input.default else { continue };
            let values: Vec<f64> = default.iter().copied().cycle().take(self.whole.count(&input.variable)).collect();
            self.whole.set_input_at(Input::new(at), &values).unwrap();
            self.tile.set_input_at(Input::new(at), &held(&self.cells(&input.variable, true), &values)).unwrap();
        }
        compared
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
    /// must not read holds NaN.
    fn check_derivatives(&mut self, sets_all_inputs: bool, tolerance: f64, rng: &mut Rng) -> Compared {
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
        let expected = point.derivatives(&mut self.whole).ok_or("the rates have a fault")?;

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
        Ok(expected.count())
    }

    fn compare_calls(&mut self, cells: &[(Option<usize>, bool)], u: &[f64], local: &[f64]) -> usize {
        let mut expected = vec![0.0; u.len()];
        let mut found = vec![UNTOUCHED; local.len()];
        _ = (self.whole.partial_initial_state(&mut expected), self.tile.partial_initial_state(&mut found));
        self.compare("initial", cells, &expected, &found);
        let whole = self.whole.rhs(0.5, u, &mut expected);
        let tile = self.tile.rhs(0.5, local, &mut found);
        assert!(whole.is_err() || tile.is_ok(), "only the tile has a fault: {tile:?}");
        let mut compared = self.compare("rhs", cells, &expected, &found);
        for name in self.tile.interface().clone().observed.iter().map(|variable| &variable.name) {
            let variable = self.whole.interface().observed[self.whole.find_observed(name).unwrap()].clone();
            let cells = self.cells(&variable, false);
            let mut expected = vec![0.0; self.whole.count(&variable)];
            let mut found = vec![0.0; cells.len()];
            _ = (self.whole.observe(0.5, u, name, &mut expected), self.tile.observe(0.5, local, name, &mut found));
            compared += self.compare(name, &cells, &expected, &found);
        }
        compared
    }

    fn compare(&self, what: &str, cells: &[(Option<usize>, bool)], whole: &[f64], tile: &[f64]) -> usize {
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
        cells.iter().zip(tile).filter(|((_, is_owned), found)| *is_owned && found.is_finite()).count()
    }
}
