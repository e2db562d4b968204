//! The routines against closed forms and against all pairs.

use esmc_plan::{Routine, Surface};
use std::f64::consts::PI;

fn run(routine: Routine, left: &[f64], right: &[f64]) -> Vec<f64> {
    let mut result = vec![f64::NAN; routine.result_len(&[left.len(), right.len()]).unwrap()];
    super::run(routine, &[left, right], &mut result);
    result
}

fn rows(result: &[f64], count: usize) -> Vec<&[f64]> {
    (0..count).map(|row| &result[2 * count..][result[row] as usize..result[count + row] as usize]).collect()
}

fn area(surface: Surface, a: &[f64], b: &[f64]) -> f64 {
    run(Routine::Areas { surface, vertices: [a.len() / 2, b.len() / 2] }, a, b)[0]
}

fn cell(west: f64, south: f64, east: f64, north: f64) -> [f64; 8] {
    [west, south, east, south, east, north, west, north]
}

fn globe(columns: usize, rows: usize, shift: f64) -> Vec<f64> {
    let lon = |i: usize| shift + 360.0 * i as f64 / columns as f64;
    let lat = |j: usize| -90.0 + 180.0 * j as f64 / rows as f64;
    (0..columns).flat_map(|i| (0..rows).flat_map(move |j| cell(lon(i), lat(j), lon(i + 1), lat(j + 1)))).collect()
}

#[test]
fn equal_keys_match_in_ascending_order() {
    let nan = f64::NAN;
    let inf = f64::INFINITY;
    let result = run(Routine::Matches { width: 1 }, &[7.0, nan, 0.0, inf, 3.0], &[7.0, -0.0, nan, 7.0, inf, 0.0]);
    assert_eq!(rows(&result, 5), [&[0.0, 3.0][..], &[], &[1.0, 5.0], &[4.0], &[]]);
    let result = run(Routine::Matches { width: 2 }, &[1.0, 2.0], &[2.0, 1.0, 1.0, 2.0, 1.0, 3.0]);
    assert_eq!(rows(&result, 1), [[1.0]]);
}

#[test]
fn candidates_are_the_boxes_that_meet_or_all_when_room_runs_out() {
    let boxes = |n: usize, size: f64| -> Vec<[f64; 4]> {
        (0..n).map(|k| ((k * 37 % 23) as f64, (k * 11 % 17) as f64)).map(|(x, y)| [x, y, x + size, y + size]).collect()
    };
    for count in [0, 1, 4, 5, 9, 33, 200] {
        let left = boxes(40, 2.0);
        let right = boxes(count, 1.0);
        let result = run(Routine::Candidates { capacity: 300 }, left.as_flattened(), right.as_flattened());
        for (a, row) in left.iter().zip(rows(&result, 40)) {
            let meets = |b: &[f64; 4]| a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
            let wanted: Vec<f64> = (0..count).filter(|&k| meets(&right[k])).map(|k| k as f64).collect();
            assert!(row == wanted || (count == 200 && row.len() == count), "{count} boxes: {row:?}");
        }
    }
}

#[test]
fn planar_areas_hold_for_padded_reversed_and_concave_rings() {
    let square = cell(0.0, 0.0, 2.0, 2.0);
    let padded_clockwise = [1.0, 1.0, 1.0, 3.0, 3.0, 3.0, 3.0, 1.0, 3.0, 1.0, 1.0, 1.0];
    let ell = [0.0, 2.0, 0.0, 0.0, 2.0, 0.0, 2.0, 1.0, 1.0, 1.0, 1.0, 2.0];
    let other_ell = [0.0, 2.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 2.0, 0.0, 2.0, 2.0];
    assert_eq!(area(Surface::Plane, &square, &padded_clockwise), 1.0);
    assert_eq!(area(Surface::Plane, &square, &cell(2.0, 0.0, 3.0, 2.0)), 0.0);
    assert_eq!(area(Surface::Plane, &square, &ell), 3.0);
    assert!((area(Surface::Plane, &ell, &other_ell) - 2.0).abs() < 1e-14);
    assert_eq!(area(Surface::Plane, &square, &[0.0, 0.0, 1.0, 1.0, 1.0, 1.0]), 0.0);
    assert!(area(Surface::Plane, &square, &[0.0, 0.0, 1.0, 0.0, 1.0, f64::NAN]).is_nan());
    let far = cell(1e6, 1e6, 1e6 + 2.0, 1e6 + 2.0);
    assert_eq!(area(Surface::Plane, &far, &far), 4.0);
}

#[test]
fn spherical_overlaps_tile_the_globe() {
    assert!(
        (area(Surface::Sphere, &cell(0.0, 0.0, 90.0, 90.0), &cell(45.0, 0.0, 135.0, 90.0)) - PI / 4.0).abs() < 1e-14
    );
    let left = globe(12, 6, 0.0);
    let right = globe(17, 9, -173.0);
    let capacity = 2000;
    let result = run(Routine::Overlaps { surface: Surface::Sphere, vertices: [4, 4], capacity }, &left, &right);
    let areas = &result[2 * 72 + capacity..][..capacity];
    assert!((areas.iter().sum::<f64>() - 4.0 * PI).abs() < 1e-12);
    for (row, ring) in left.chunks(8).enumerate() {
        let shared: f64 = areas[result[row] as usize..result[72 + row] as usize].iter().sum();
        assert!((shared - area(Surface::Sphere, ring, ring)).abs() < 1e-13);
    }
    let complete = |result: &[f64], capacity: usize| result[2 * 72 + 2 * capacity];
    assert_eq!(complete(&result, capacity), 1.0);
    let cramped = run(Routine::Overlaps { surface: Surface::Sphere, vertices: [4, 4], capacity: 9 }, &left, &right);
    assert_eq!(complete(&cramped, 9), 0.0);
}

#[test]
fn a_clipped_ring_is_closed_by_its_padding() {
    let clip = Routine::Clip { surface: Surface::Plane, capacity: 8 };
    let result = run(clip, &cell(0.0, 0.0, 2.0, 2.0), &cell(1.0, 1.0, 3.0, 3.0));
    let count = result[0] as usize;
    let ring = result[1..].as_chunks::<3>().0;
    let twice: f64 = (0..count).map(|v| ring[v][0] * ring[v + 1][1] - ring[v + 1][0] * ring[v][1]).sum();
    assert_eq!((count, twice), (4, 2.0));
    let clockwise = run(clip, &[0.0, 2.0, 2.0, 2.0, 2.0, 0.0, 0.0, 0.0], &cell(1.0, 1.0, 3.0, 3.0));
    assert_eq!(clockwise[..13], [4.0, 1.0, 1.0, 0.0, 1.0, 2.0, 0.0, 2.0, 2.0, 0.0, 2.0, 1.0, 0.0]);
    assert_eq!(run(clip, &cell(0.0, 0.0, 1.0, 1.0), &cell(5.0, 5.0, 6.0, 6.0))[0], 0.0);
}
