//! The states that make up a cell, and the directions in which it is repeated.

use esmc_tape::{Extent, Interface, Variable};

/// An axis that several variables may have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Direction {
    /// Its index set; empty for an axis that has none.
    pub set: String,
    /// How many earlier axes of the variable have that set.
    pub repeat: usize,
    /// Its number of cells.
    pub len: usize,
}

/// Some states, seen as one cell that is repeated. Their other axes lie within the cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Family {
    /// The positions of the states, in order.
    pub states: Vec<usize>,
    /// Axes that each of them has. Cells are counted with the first fastest.
    pub directions: Vec<Direction>,
}

/// Where one unknown of each cell lies in the flat state.
#[derive(Clone, Debug)]
pub struct Element {
    /// Its position for the first cell.
    pub start: usize,
    /// The step to the next cell, in each direction.
    pub strides: Vec<usize>,
}

/// The direction of each axis of a variable. An axis of one cell has none.
pub fn directions_of(variable: &Variable) -> Vec<Option<Direction>> {
    let set = |axis: usize| variable.axes.get(axis).map_or("", String::as_str);
    let direction = |(axis, extent): (usize, &Extent)| {
        let repeat = (0..axis).filter(|&earlier| set(earlier) == set(axis)).count();
        (extent.max > 1).then(|| Direction { set: set(axis).to_owned(), repeat, len: extent.max as usize })
    };
    variable.shape.iter().enumerate().map(direction).collect()
}

impl Family {
    /// The smallest cell of these states.
    pub fn along_shared_directions(interface: &Interface, states: &[usize]) -> Family {
        let mut of_states = states.iter().map(|&state| directions_of(&interface.states[state].variable));
        let mut directions: Vec<Direction> = of_states.next().into_iter().flatten().flatten().collect();
        for own in of_states {
            directions.retain(|direction| own.iter().flatten().any(|own| own == direction));
        }
        Family { states: states.to_vec(), directions }
    }

    /// All states that have cells, grouped by their directions apart from those that are to lie `within` a cell.
    pub fn all(interface: &Interface, within: &[Direction]) -> Vec<Family> {
        let mut families: Vec<Family> = Vec::new();
        for (position, state) in interface.states.iter().enumerate().filter(|(_, state)| state.variable.count(&[]) > 0)
        {
            let mut directions: Vec<Direction> = directions_of(&state.variable).into_iter().flatten().collect();
            directions.retain(|direction| !within.contains(direction));
            let is_alike = |family: &&mut Family| {
                family.directions.len() == directions.len()
                    && directions.iter().all(|one| family.directions.contains(one))
            };
            match families.iter_mut().find(is_alike) {
                Some(family) => family.states.push(position),
                None => families.push(Family { states: vec![position], directions }),
            }
        }
        families
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.directions.iter().map(|direction| direction.len).product()
    }

    /// The number of unknowns in one cell.
    pub fn unknowns(&self, interface: &Interface) -> usize {
        self.states.iter().map(|&state| interface.states[state].variable.count(&[]) / self.cells()).sum()
    }

    /// The unknowns of a cell, in the order of its own flat state.
    pub fn elements(&self, interface: &Interface) -> Vec<Element> {
        let mut elements = Vec::new();
        for state in self.states.iter().map(|&state| &interface.states[state]) {
            let mut starts = vec![state.offset.constant() as usize];
            let mut strides = vec![0; self.directions.len()];
            let mut stride = 1;
            for (level, extent) in self.levels_of(&state.variable).into_iter().zip(&state.variable.shape) {
                let len = extent.max as usize;
                match level {
                    Some(level) => strides[level] = stride,
                    None => {
                        starts = (0..len).flat_map(|k| starts.iter().map(move |start| start + k * stride)).collect()
                    }
                }
                stride *= len;
            }
            elements.extend(starts.into_iter().map(|start| Element { start, strides: strides.clone() }));
        }
        elements
    }

    /// The extents of the grid of cells.
    pub(crate) fn shape(&self) -> Vec<Extent> {
        self.directions.iter().map(|direction| Extent::fixed(direction.len as i64)).collect()
    }

    /// For each axis of a state, which of the directions it is, unless it lies within the cell.
    pub(crate) fn levels_of(&self, variable: &Variable) -> Vec<Option<usize>> {
        let level = |own: Option<Direction>| self.directions.iter().position(|one| Some(one) == own.as_ref());
        directions_of(variable).into_iter().map(level).collect()
    }

    /// The extents that a state has within a cell.
    pub(crate) fn shape_within(&self, variable: &Variable) -> Vec<Extent> {
        let axes = self.levels_of(variable).into_iter().zip(&variable.shape);
        axes.filter(|(level, _)| level.is_none()).map(|(_, &extent)| extent).collect()
    }
}
