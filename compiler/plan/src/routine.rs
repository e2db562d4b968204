//! Whole-array operations that the runtime carries out itself.

/// Where polygons lie, and how their vertices are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Surface {
    /// `x, y`, joined by straight edges.
    Plane,
    /// Longitude and latitude in degrees, joined by great circles. Areas are in steradians.
    Sphere,
    /// The same sphere, with each vertex a unit vector `x, y, z`.
    UnitVectors,
}

impl Surface {
    /// How many numbers make a vertex.
    pub fn coordinates(self) -> usize {
        if self == Surface::UnitVectors { 3 } else { 2 }
    }
}

/// An operation on dense binary64 arrays that is no loop over a box. One implementation serves every backend.
///
/// Each takes two arguments, left and right. Its result is one flat array: the parts that are listed here, and then
/// scratch, so that no call allocates. Positions count from 0. Left item `k` has the *row* of right positions
/// `columns[begin[k]..end[k]]`, which ascend. Polygons are shaped `[coordinate, vertex, polygon]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// An equality join of keys shaped `[width, item]`; a key with a NaN matches nothing.
    ///
    /// The result is `begin[left]`, `end[left]`, `columns[right]`.
    Matches {
        /// The numbers in one key.
        width: usize,
    },
    /// A join of closed boxes `[west, south, east, north]`. A row holds every box that meets the left one; where
    /// the room has run out, it holds all boxes.
    ///
    /// The result is `begin[left]`, `end[left]`, `columns[right + capacity]`.
    Candidates {
        /// The room for pairs.
        capacity: usize,
    },
    /// The area that each left polygon shares with the right one at the same position; NaN if a vertex is not finite.
    ///
    /// The result is `areas[left]`.
    Areas {
        /// Where the polygons lie.
        surface: Surface,
        /// The vertices of a left and of a right polygon.
        vertices: [usize; 2],
    },
    /// Every pair of polygons that share some area.
    ///
    /// The result is `begin[left]`, `end[left]`, `columns[capacity]`, `areas[capacity]`, and a verdict: 1, or 0 if
    /// the pairs lacked room, or NaN if a vertex is not finite.
    Overlaps {
        /// Where the polygons lie.
        surface: Surface,
        /// The vertices of a left and of a right polygon.
        vertices: [usize; 2],
        /// The room for pairs.
        capacity: usize,
    },
    /// The ring in which two polygons overlap.
    ///
    /// The result is the number of its vertices (NaN if one is not finite, or neither polygon is convex), and then
    /// `[3, capacity + 1]` coordinates, in which the first vertex repeats after the last.
    Clip {
        /// Where the polygons lie.
        surface: Surface,
        /// The room for vertices.
        capacity: usize,
    },
}

const SURFACES: [Surface; 3] = [Surface::Plane, Surface::Sphere, Surface::UnitVectors];

impl Routine {
    /// The most boxes in a leaf of a tree of boxes.
    pub const LEAF: usize = 4;

    /// The name and the numbers by which the routine is stored or printed.
    pub fn parts(self) -> (&'static str, Vec<usize>) {
        match self {
            Routine::Matches { width } => ("matches", vec![width]),
            Routine::Candidates { capacity } => ("candidates", vec![capacity]),
            Routine::Areas { surface, vertices: [a, b] } => ("areas", vec![surface as usize, a, b]),
            Routine::Overlaps { surface, vertices: [a, b], capacity } => {
                ("overlaps", vec![surface as usize, a, b, capacity])
            }
            Routine::Clip { surface, capacity } => ("clip", vec![surface as usize, capacity]),
        }
    }

    /// The inverse of [`Routine::parts`].
    pub fn from_parts(name: &str, numbers: &[usize]) -> Option<Self> {
        let surface = numbers.first().and_then(|&code| SURFACES.get(code)).copied();
        Some(match (name, numbers) {
            _ if numbers.iter().any(|&number| number > i32::MAX as usize) => return None,
            ("matches", &[width]) => Routine::Matches { width },
            ("candidates", &[capacity]) => Routine::Candidates { capacity },
            ("areas", &[_, a, b]) => Routine::Areas { surface: surface?, vertices: [a, b] },
            ("overlaps", &[_, a, b, capacity]) => Routine::Overlaps { surface: surface?, vertices: [a, b], capacity },
            ("clip", &[_, capacity]) => Routine::Clip { surface: surface?, capacity },
            _ => return None,
        })
    }

    /// Whether the result holds positions only, so that its derivative is zero.
    pub fn is_discrete(self) -> bool {
        matches!(self, Routine::Matches { .. } | Routine::Candidates { .. })
    }

    /// The cells of the result, given the cells of each argument; `None` if the arguments do not fit the routine.
    pub fn result_len(self, arguments: &[usize]) -> Option<usize> {
        let &[left, right] = arguments else { return None };
        let items = |cells: usize, each: usize| (each > 0 && cells.is_multiple_of(each)).then(|| cells / each);

        // A tree keeps an order and a box for each item, and a box for each node.
        let tree = |boxes: usize| 7 * boxes + 12 * boxes.div_ceil(Self::LEAF).next_power_of_two();
        match self {
            Routine::Matches { width } => Some(2 * items(left, width)? + items(right, width)?),
            Routine::Candidates { capacity } => {
                let boxes = items(right, 4)?;
                Some(2 * items(left, 4)? + boxes + capacity + tree(boxes))
            }
            Routine::Areas { surface, vertices: [a, b] } => {
                let pairs = items(left, a * surface.coordinates())?;
                let scratch = 3 * (a + b);
                (pairs == items(right, b * surface.coordinates())?).then_some(pairs + scratch)
            }
            Routine::Overlaps { surface, vertices: [a, b], capacity } => {
                let rows = items(left, a * surface.coordinates())?;
                let others = items(right, b * surface.coordinates())?;
                let scratch = 2 * others + 3 * (a + b * others) + tree(others);
                Some(2 * rows + 2 * capacity + 1 + scratch)
            }
            Routine::Clip { surface, capacity } => {
                let a = items(left, surface.coordinates())?;
                let b = items(right, surface.coordinates())?;
                let scratch = 3 * (a + b + capacity);
                (a.max(b) <= capacity).then_some(1 + 3 * (capacity + 1) + scratch)
            }
        }
    }
}
