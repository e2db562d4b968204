//! Overlaps among many boxes or polygons. A stack of polygons is their rings, one after another.

use super::polygon;
use super::surface::{Measure, Point};
use super::tree::{self, Bounds, Tree};
use esmc_plan::Surface;

fn cut<'a>(buffer: &mut &'a mut [f64], length: usize) -> &'a mut [f64] {
    let (front, rest) = std::mem::take(buffer).split_at_mut(length);
    *buffer = rest;
    front
}

fn cut_points<'a>(buffer: &mut &'a mut [f64], count: usize) -> &'a mut [Point] {
    cut(buffer, 3 * count).as_chunks_mut().0
}

/// Polygons with the same number of vertex slots.
#[derive(Clone, Copy)]
pub(super) struct Stack<'a> {
    pub surface: Surface,
    pub vertices: usize,
    pub rings: &'a [f64],
}

impl Stack<'_> {
    fn len(&self) -> usize {
        self.rings.len() / (self.vertices * self.surface.coordinates())
    }

    fn ring(&self, position: usize) -> &[f64] {
        let length = self.vertices * self.surface.coordinates();
        &self.rings[position * length..][..length]
    }

    /// One polygon, anticlockwise and without repeats; empty if it is degenerate.
    fn read<'p>(&self, position: usize, points: &'p mut [Point]) -> &'p [Point] {
        let count = polygon::read(self.surface, self.ring(position), points);
        polygon::orient(self.surface, &mut points[..count]);
        &points[..count]
    }
}

fn is_finite(numbers: &[f64]) -> bool {
    numbers.iter().all(|x| x.is_finite())
}

fn envelope(numbers: &[f64], position: usize) -> Bounds {
    let [west, south, east, north] = numbers.as_chunks().0[position];
    [west, south, 0.0, east, north, 0.0]
}

/// See [`Routine::Candidates`](esmc_plan::Routine::Candidates).
pub(super) fn candidates(capacity: usize, left: &[f64], right: &[f64], mut out: &mut [f64]) {
    let rows = left.len() / 4;
    let items = right.len() / 4;
    let begin = cut(&mut out, rows);
    let end = cut(&mut out, rows);
    let columns = cut(&mut out, items + capacity);
    let tree = Tree::build(items, |item| envelope(right, item), out);
    for (item, column) in columns[..items].iter_mut().enumerate() {
        *column = item as f64;
    }
    let mut used = items;
    for row in 0..rows {
        let found = tree.search(&envelope(left, row), &mut columns[used..]);
        let (from, to) = found.map_or((0, items), |count| (used, used + count));
        begin[row] = from as f64;
        end[row] = to as f64;
        used = used.max(to);
    }
}

/// See [`Routine::Areas`](esmc_plan::Routine::Areas).
pub(super) fn areas([left, right]: [Stack; 2], mut out: &mut [f64]) {
    let areas = cut(&mut out, left.len());
    let a = cut_points(&mut out, left.vertices);
    let b = cut_points(&mut out, right.vertices);
    for (position, area) in areas.iter_mut().enumerate() {
        *area = match is_finite(left.ring(position)) && is_finite(right.ring(position)) {
            true => polygon::overlap(left.surface, left.read(position, a), right.read(position, b)),
            false => f64::NAN,
        };
    }
}

/// See [`Routine::Overlaps`](esmc_plan::Routine::Overlaps).
pub(super) fn overlaps(capacity: usize, [left, right]: [Stack; 2], mut out: &mut [f64]) {
    let rows = left.len();
    let items = right.len();
    let surface = left.surface;
    let begin = cut(&mut out, rows);
    let end = cut(&mut out, rows);
    let columns = cut(&mut out, capacity);
    let areas = cut(&mut out, capacity);
    let complete = &mut cut(&mut out, 1)[0];
    if !is_finite(left.rings) || !is_finite(right.rings) {
        *complete = f64::NAN;
        return;
    }
    let right_counts = cut(&mut out, items);
    let found = cut(&mut out, items);
    let a = cut_points(&mut out, left.vertices);
    let rings = cut_points(&mut out, items * right.vertices);
    for (item, points) in rings.chunks_exact_mut(right.vertices).enumerate() {
        right_counts[item] = right.read(item, points).len() as f64;
    }
    let ring = |item: usize| &rings[item * right.vertices..][..right_counts[item] as usize];
    let bounds = |ring: &[Point]| if ring.is_empty() { tree::EMPTY } else { surface.bounds(ring.iter().copied()) };
    let tree = Tree::build(items, |item| bounds(ring(item)), out);

    *complete = 1.0;
    let mut used = 0;
    for row in 0..rows {
        let a = left.read(row, a);
        begin[row] = used as f64;
        let count = if *complete == 1.0 { tree.search(&bounds(a), found).unwrap_or(0) } else { 0 };
        for &item in &found[..count] {
            match polygon::overlap(surface, a, ring(item as usize)) {
                0.0 => {}
                _ if used == capacity => *complete = 0.0,
                area => {
                    columns[used] = item;
                    areas[used] = area;
                    used += 1;
                }
            }
        }
        end[row] = used as f64;
    }
}

/// See [`Routine::Clip`](esmc_plan::Routine::Clip).
pub(super) fn ring(capacity: usize, [left, right]: [Stack; 2], mut out: &mut [f64]) {
    let surface = left.surface;
    let count = &mut cut(&mut out, 1)[0];
    let vertices = cut_points(&mut out, capacity + 1);
    let a = cut_points(&mut out, left.vertices);
    let b = cut_points(&mut out, right.vertices);
    let len = polygon::read(surface, left.rings, a);
    let is_clockwise = polygon::orient(surface, &mut a[..len]);
    let a = &a[..len];
    let b = right.read(0, b);
    let (subject, window) = if polygon::is_convex(surface, b) { (a, b) } else { (b, a) };
    let subject = if window.is_empty() { window } else { subject };
    vertices[..subject.len()].copy_from_slice(subject);
    if is_clockwise {
        vertices[..subject.len()].reverse();
    }
    let clipped = (is_finite(left.rings) && is_finite(right.rings) && polygon::is_convex(surface, window))
        .then(|| polygon::clip(surface, vertices, subject.len(), window, cut_points(&mut out, capacity)))
        .flatten();
    let ring = &mut vertices[..clipped.unwrap_or(0)];
    ring.iter_mut().for_each(|point| *point = surface.vertex(*point));
    let kept = polygon::distinct(ring);
    let padding = if kept == 0 { [0.0; 3] } else { vertices[0] };
    vertices[kept..].fill(padding);
    *count = if clipped.is_some() { kept as f64 } else { f64::NAN };
}
