//! The measurements that clipping needs, on the plane and on the unit sphere.

use super::tree::{self, Bounds};
use esmc_plan::Surface;

/// A point of the plane (with 0 last), or a unit vector.
pub(super) type Point = [f64; 3];

fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn unit(a: Point) -> Point {
    let length = dot(a, a).sqrt();
    a.map(|x| x / length)
}

/// What clipping asks of a surface.
pub(super) trait Measure: Copy {
    /// The point that a vertex names.
    fn point(self, vertex: &[f64]) -> Point;
    /// The inverse of [`Measure::point`].
    fn vertex(self, p: Point) -> Point;
    /// Positive if `p` is left of the edge from `a` to `b`. Differences keep small cells accurate.
    fn side(self, a: Point, b: Point, p: Point) -> f64;
    /// The point of the edge from `p` to `q` that lies `share` of the way along its chord.
    fn between(self, p: Point, q: Point, share: f64) -> Point;
    /// The area of a triangle, negative if it runs clockwise.
    fn triangle(self, a: Point, b: Point, c: Point) -> f64;
    /// A box round a polygon. On the sphere it allows for the surface bulging above the vertices.
    fn bounds(self, points: impl Iterator<Item = Point> + Clone) -> Bounds;
}

impl Measure for Surface {
    fn point(self, vertex: &[f64]) -> Point {
        match self {
            Surface::Plane => [vertex[0], vertex[1], 0.0],
            Surface::UnitVectors => [vertex[0], vertex[1], vertex[2]],
            // Every longitude names the same point at a pole, which a rounded cosine would miss.
            Surface::Sphere if vertex[1].abs() == 90.0 => [0.0, 0.0, vertex[1].signum()],
            Surface::Sphere => {
                let longitude = vertex[0] - 360.0 * libm::floor(vertex[0] / 360.0 + 0.5);
                let (sin_lon, cos_lon) = libm::sincos(longitude.to_radians());
                let (sin_lat, cos_lat) = libm::sincos(vertex[1].to_radians());
                [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
            }
        }
    }

    fn vertex(self, p: Point) -> Point {
        match self {
            Surface::Sphere => {
                [libm::atan2(p[1], p[0]).to_degrees(), libm::atan2(p[2], libm::hypot(p[0], p[1])).to_degrees(), 0.0]
            }
            _ => p,
        }
    }

    fn side(self, a: Point, b: Point, p: Point) -> f64 {
        let normal = cross(minus(b, a), minus(p, a));
        if self == Surface::Plane { normal[2] } else { dot(normal, a) }
    }

    fn between(self, p: Point, q: Point, share: f64) -> Point {
        let point = std::array::from_fn(|k| p[k] + share * (q[k] - p[k]));
        if self == Surface::Plane { point } else { unit(point) }
    }

    fn triangle(self, a: Point, b: Point, c: Point) -> f64 {
        let side = self.side(a, b, c);
        match self {
            Surface::Plane => 0.5 * side,
            _ => 2.0 * libm::atan2(side, 1.0 + dot(a, b) + dot(b, c) + dot(c, a)),
        }
    }

    fn bounds(self, points: impl Iterator<Item = Point> + Clone) -> Bounds {
        let flat = points.clone().fold(tree::EMPTY, |all, [x, y, z]| tree::union(&all, &[x, y, z, x, y, z]));
        if self == Surface::Plane {
            return flat;
        }
        let centre = unit(points.clone().fold([0.0; 3], |sum, p| std::array::from_fn(|k| sum[k] + p[k])));
        let bulge =
            if centre[0].is_nan() { 2.0 } else { points.fold(0.0, |most: f64, p| most.max(1.0 - dot(p, centre))) };
        std::array::from_fn(|k| if k < 3 { flat[k] - bulge - 1e-15 } else { flat[k] + bulge + 1e-15 })
    }
}
