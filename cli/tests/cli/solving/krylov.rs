//! Stiff volumes, whose factors would fill in.

use super::grids::*;
use super::*;
use std::f64::consts::PI;

/// The lowest mode of [`second_difference`] along an axis of `len` cells, and the rate at which it decays.
fn mode(index: &str, len: u64) -> (String, f64) {
    let angle = PI / (len + 1) as f64;
    (format!("(sin (* {angle} {index}))"), 2.0 - 2.0 * angle.cos())
}

/// Diffusion with a strength along each axis, and a source in the shape of the lowest mode. Gives that mode's rate too.
fn heated_box(lens: [u64; 3], strengths: [f64; 3]) -> (Value, f64) {
    let mut terms = String::new();
    let mut source = String::new();
    let mut rate = 0.0;
    for ((index, len), strength) in ["i", "j", "k"].into_iter().zip(lens).zip(strengths) {
        let (shape, own_rate) = mode(index, len);
        terms += &format!(" (* {strength} {})", second_difference("u", "i j k", index));
        source += &shape;
        rate += strength * own_rate;
    }
    let sets = [("x", lens[0]), ("y", lens[1]), ("z", lens[2])];
    (composed(&sets, "u[x,y,z]=0", "", &[("M", &format!("u = (+ {terms} (* {rate} (sin t) {source}))"))]), rate)
}

/// The middle of that box at the time 2.
fn heated_middle(rate: f64) -> f64 {
    rate * (rate * 2.0_f64.sin() - 2.0_f64.cos() + (-2.0 * rate).exp()) / (rate * rate + 1.0)
}

#[test]
fn stiff_diffusion_in_a_volume_is_right_although_its_blocks_are_of_little_use() {
    let (document, rate) = heated_box([21; 3], [1000.0; 3]);
    let done = Case::new(&document).esmc("run case.esm --times 2 --vars u[11,11,11] --reltol 1e-5");
    assert_near(&last_row(&done.expect(0, &["Krylov iteration"])), &[heated_middle(rate)], 2e-5);
}

#[test]
fn blocks_that_nearly_suffice_spare_most_products_and_lose_no_accuracy() {
    let (document, rate) = heated_box([21; 3], [0.1; 3]);
    let done =
        Case::new(&document).esmc("run case.esm --times 2 --vars u[11,11,11] --reltol 1e-6 --abstol 1e-9 --method bdf");
    let done = done.expect(0, &["Krylov iteration"]);
    assert_near(&last_row(&done), &[heated_middle(rate)], 1e-5 * heated_middle(rate));
    assert!(10 * count(&done, "Krylov iteration") < count(&done, "implicit step"), "{}", done.err);
}

#[test]
fn columns_are_factored_whole_where_they_mix_far_faster_than_the_rows() {
    let (document, rate) = heated_box([29, 31, 29], [1.0, 1.0, 1e5]);
    let case = Case::new(&document);
    let run = |flags: &str| {
        case.esmc(&format!("run case.esm --times 2 --vars u[15,16,15] --reltol 1e-4 --method bdf {flags}"))
    };
    let done = run("").expect(0, &["Krylov iteration"]);
    assert_near(&last_row(&done), &[heated_middle(rate)], 2e-4);
    assert!(count(&done, "Krylov iteration") < 2 * count(&done, "implicit step"), "{}", done.err);
    assert_eq!(run("--threads 3").out, done.out);
}

#[test]
fn species_along_an_axis_of_their_own_are_factored_together() {
    // Three species turn into one another very fast, and are blown along. In each cell the total only drifts.
    let wind = ["(- i 1) j k", "i (- j 1) k", "i j (- k 1)"].map(|from| format!("(- (index c {from} l) c@)")).join(" ");
    let term =
        format!("c = (+ (* 1e6 (- (index c i j k (ifelse (== l 1) 3 (- l 1))) c@)) (ifelse (== l 1) 3 0) {wind})");
    let document =
        composed(&[("x", 14), ("y", 14), ("z", 14), ("species", 3)], "c[x,y,z,species]=0", "", &[("M", &term)]);
    let done = Case::new(&document)
        .esmc("run case.esm --times 1 --vars c[1,1,1,2] --reltol 1e-4")
        .expect(0, &["Krylov iteration"]);
    assert_near(&last_row(&done), &[(1.0 - (-3.0_f64).exp()) / 3.0], 2e-4);
    assert!(count(&done, "Krylov iteration") < 3 * count(&done, "implicit step"), "{}", done.err);
}

#[test]
fn a_store_that_starts_empty_under_a_root_fills_in_every_cell() {
    // The slope of the root is infinite at the start, which no block may mistake for convergence.
    let document =
        composed(&[("x", 50), ("y", 50)], "h[x,y]=0", "", &[("M", "h = (* 1e3 (- (* i (> t 1)) (sqrt h@)))")]);
    let rows = Case::new(&document).rows("--times 0.5,4 --vars h[1,1],h[50,50] --method bdf");
    assert_near(&rows.concat(), &[0.5, 0.0, 0.0, 4.0, 1.0, 2500.0], 1e-5);
}
