//! Whole-array operations that the runtime carries out itself.

/// An operation on dense binary64 arrays that is no loop over a box. One implementation serves every backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// The overlap areas of two sets of polygons in the plane.
    PlanarOverlap,
    /// The overlap areas of two sets of polygons on the unit sphere.
    SphericalOverlap,
}
