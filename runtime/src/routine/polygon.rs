//! The overlap of two polygons, by clipping one against each edge of the other.
//!
//! A small convex polygon is clipped whole. Any other is a signed sum of the triangles that fan out from its first
//! vertex, so the area is right for every simple polygon, and no buffer grows with the number of vertices.

use super::surface::{Measure, Point};
use esmc_plan::Surface;

/// The most vertices of a polygon that is clipped whole.
const WHOLE: usize = 16;

/// The test of whether two vertices of a ring count as one. The format's tolerance would merge the corners of a small
/// cell that lies far from the origin, so it is capped by the size of the ring.
fn sameness(ring: &[f64], coordinates: usize) -> impl Fn(&[f64], &[f64]) -> bool + use<> {
    let size = ring.iter().enumerate().fold(0.0, |size: f64, (k, x)| size.max((x - ring[k % coordinates]).abs()));
    move |a, b| a.iter().zip(b).all(|(x, y)| (x - y).abs() <= (1e-8 + 1e-5 * y.abs()).min(1e-8 * size))
}

/// Puts the vertices of `ring` into `points` without their repeats, and counts them.
///
/// A polygon with fewer than three distinct vertices counts as 0.
pub(super) fn read(surface: Surface, ring: &[f64], points: &mut [Point]) -> usize {
    let same = sameness(ring, surface.coordinates());
    let first = &ring[..surface.coordinates().min(ring.len())];
    let mut count = 0;
    // The count without the vertices at the end that only close the ring.
    let mut open = 0;
    let mut last = None;
    for vertex in ring.chunks_exact(surface.coordinates()) {
        if last.is_some_and(|last| same(vertex, last)) {
            continue;
        }
        last = Some(vertex);
        points[count] = surface.point(vertex);
        count += 1;
        if !same(vertex, first) {
            open = count;
        }
    }
    if open < 3 { 0 } else { open }
}

fn signed_area(surface: Surface, ring: &[Point]) -> f64 {
    (2..ring.len()).fold(0.0, |sum, k| sum + surface.triangle(ring[0], ring[k - 1], ring[k]))
}

/// Turns `ring` anticlockwise, and says whether it ran the other way.
pub(super) fn orient(surface: Surface, ring: &mut [Point]) -> bool {
    let is_clockwise = signed_area(surface, ring) < 0.0;
    if is_clockwise {
        ring.reverse();
    }
    is_clockwise
}

/// Whether an anticlockwise ring turns left at every vertex, allowing for rounding along a straight side.
pub(super) fn is_convex(surface: Surface, ring: &[Point]) -> bool {
    let length = |a: Point, b: Point| (0..3).map(|k| (a[k] - b[k]).abs()).sum::<f64>();
    (0..ring.len()).all(|k| {
        let [a, b, c] = [0, 1, 2].map(|ahead| ring[(k + ahead) % ring.len()]);
        surface.side(a, b, c) >= -1e-12 * length(a, b) * length(b, c)
    })
}

/// Cuts the first `count` points of `subject` down to the convex `window`. `None` if a buffer is too short.
pub(super) fn clip(
    surface: Surface,
    subject: &mut [Point],
    mut count: usize,
    window: &[Point],
    spare: &mut [Point],
) -> Option<usize> {
    for (k, &a) in window.iter().enumerate() {
        let b = window[(k + 1) % window.len()];
        let mut kept = 0;
        let mut keep = |point| {
            *spare.get_mut(kept)? = point;
            kept += 1;
            Some(())
        };
        for v in 0..count {
            let p = subject[(v + count - 1) % count];
            let q = subject[v];
            let before = side(surface, a, b, p);
            let here = side(surface, a, b, q);
            if (before > 0.0 && here < 0.0) || (before < 0.0 && here > 0.0) {
                keep(surface.between(p, q, before / (before - here)))?;
            }
            if here >= 0.0 {
                keep(q)?;
            }
        }
        count = kept;
        subject[..count].copy_from_slice(&spare[..count]);
    }
    Some(count)
}

/// An edge's own ends are exactly on it, so that cells which share an edge do not overlap by a rounding error.
fn side(surface: Surface, a: Point, b: Point, p: Point) -> f64 {
    if p == a || p == b { 0.0 } else { surface.side(a, b, p) }
}

/// Sums `measure` over the signed convex pieces of an anticlockwise ring.
fn over_pieces(surface: Surface, ring: &[Point], measure: impl Fn(&[Point]) -> f64) -> f64 {
    if ring.len() <= WHOLE && is_convex(surface, ring) {
        return measure(ring);
    }
    (2..ring.len()).fold(0.0, |sum, k| {
        let [a, b, c] = [0, k - 1, k].map(|vertex| ring[vertex]);
        match surface.side(a, b, c) {
            turn if turn > 0.0 => sum + measure(&[a, b, c]),
            turn if turn < 0.0 => sum - measure(&[a, c, b]),
            _ => sum,
        }
    })
}

/// The area that two anticlockwise rings share.
pub(super) fn overlap(surface: Surface, a: &[Point], b: &[Point]) -> f64 {
    if a.is_empty() || b.is_empty() {
        return 0.0;
    }
    let convex = |subject: &[Point], window: &[Point]| {
        let mut points = [[0.0; 3]; 4 * WHOLE];
        let mut spare = [[0.0; 3]; 4 * WHOLE];
        points[..subject.len()].copy_from_slice(subject);
        let count = clip(surface, &mut points, subject.len(), window, &mut spare);
        count.map_or(f64::NAN, |count| signed_area(surface, &points[..count]))
    };
    let area = over_pieces(surface, a, |subject| over_pieces(surface, b, |window| convex(subject, window)));
    if area < 0.0 { 0.0 } else { area }
}

/// Drops the repeats from a clipped ring of vertices, and counts what is left; a ring with no inside counts as 0.
pub(super) fn distinct(ring: &mut [Point]) -> usize {
    let same = sameness(ring.as_flattened(), 3);
    let mut count = 0;
    for k in 0..ring.len() {
        if count == 0 || !same(&ring[k], &ring[count - 1]) {
            ring[count] = ring[k];
            count += 1;
        }
    }
    while count > 1 && same(&ring[count - 1], &ring[0]) {
        count -= 1;
    }
    if count < 3 { 0 } else { count }
}
