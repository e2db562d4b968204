//! Arrays of many regions, which are cut into boxes.

use super::Document;
use esmc_driver::Request;
use esmc_loops::{hoist, partition, work};
use esmc_tape::Tape;
use fastrand::Rng;

/// A row of regions of four cells, in which `u` is multiplied by the number of the region.
fn strips(count: usize) -> Document {
    let bounds = |k: usize| format!("[{} {}]", 4 * k + 1, 4 * k + 4);
    let regions: String = (0..count).map(|k| format!("[{}] ", bounds(k))).collect();
    let values: String = (0..count).map(|k| format!("(faq [i] {{i {}}} (* {k}.5 (at u i))) ", bounds(k))).collect();
    let cells: Vec<f64> = (0..4 * count).map(|cell| 3.0 * (cell / 4) as f64 + 1.5).collect();
    let makearray = format!("(makearray :regions [{regions}] :values [{values}])");
    Document::new(&format!("x {}", 4 * count)).state("u x", "3").gives("x", &makearray, &cells)
}

fn tape_of(document: &Document, request: &Request) -> Tape {
    hoist(&crate::prepared(&crate::lowered(&document.json.to_string()), request))
}

#[test]
fn eight_times_the_regions_take_about_eight_times_the_work() {
    let mut with_products = Request::default();
    with_products.derivatives.products = true;
    for request in [Request::default(), with_products] {
        let [few, many] = [40, 320].map(|count| work(&partition(&tape_of(&strips(count), &request))));
        assert!(many < 16 * few, "{few} and {many} operations");
    }
    strips(70).check();
}

#[test]
fn a_later_patch_overwrites_an_earlier_one_in_every_box() {
    const SIDE: usize = 48;
    let mut rng = Rng::with_seed(1);
    let mut cells = [0.0; SIDE * SIDE];
    let (mut regions, mut values) = (String::new(), String::new());
    for patch in 1..=60 {
        let [[west, east], [south, north]] = [(); 2].map(|()| {
            let first = rng.usize(1..=SIDE);
            [first, SIDE.min(first + rng.usize(..9))]
        });
        regions += &format!("[[{west} {east}] [{south} {north}]] ");
        values += &format!("(faq [i j] {{i [{west} {east}] j [{south} {north}]}} (* {patch} (at u i j))) ");
        (south - 1..north).for_each(|row| cells[row * SIDE..][west - 1..east].fill(f64::from(patch) / 2.0));
    }
    let makearray = format!("(makearray :regions [[[1 {SIDE}] [1 {SIDE}]] {regions}] :values [0 {values}])");
    let document = Document::new(&format!("x {SIDE} y {SIDE}")).state("u x y", "0.5").gives("x y", &makearray, &cells);
    let tape = tape_of(&document, &Request::default());
    assert!(2 * work(&partition(&tape)) < work(&tape));
    document.check();
}

#[test]
fn a_long_concatenation_is_cut_too() {
    let parts: String = (0..200).map(|k| format!("(* {k} u) ")).collect();
    let cells: Vec<i32> = (0..200).flat_map(|k| [k, 2 * k, 3 * k]).collect();
    let document = Document::new("x 3 all 600").state("u x", "[1 2 3]");
    let document = document.gives("all", &format!("(concat {parts} :axis 0)"), &cells);
    let tape = tape_of(&document, &Request::default());
    assert!(8 * work(&partition(&tape)) < work(&tape));
    document.check();
}
