//! Where the unknowns of some cells lie in a flat state.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// The position of each unknown of each cell.
#[derive(Clone, Debug)]
pub struct Places {
    cells: usize,
    elements: Vec<Element>,
}

/// One unknown of every cell.
#[derive(Clone, Debug)]
struct Element {
    start: usize,
    /// How far beyond that each cell has it, unless they have it one after another.
    offsets: Option<Arc<[usize]>>,
}

impl Places {
    /// Cells are counted through `extents`, first index fastest. Each element is given by its position for the first
    /// cell, and its stride along each extent.
    pub fn new<'a>(extents: &[usize], elements: impl IntoIterator<Item = (usize, &'a [usize])>) -> Places {
        let mut known = HashMap::new();
        let element = |(start, strides)| {
            let offsets = known.entry(strides).or_insert_with(|| offsets(extents, strides));
            Element { start, offsets: offsets.clone() }
        };
        Places { cells: extents.iter().product(), elements: elements.into_iter().map(element).collect() }
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.cells
    }

    /// The number of unknowns in each.
    pub fn unknowns(&self) -> usize {
        self.elements.len()
    }

    /// Pairs each of some cells' positions for one element with the next of `items`.
    #[inline]
    pub fn visit<T, I>(
        &self,
        state: &[T],
        element: usize,
        cells: Range<usize>,
        items: I,
        mut act: impl FnMut(&T, I::Item),
    ) where
        I: IntoIterator,
    {
        let Element { start, offsets } = &self.elements[element];
        let state = &state[*start..];
        match offsets {
            None => state[cells].iter().zip(items).for_each(|(place, item)| act(place, item)),
            Some(offsets) => offsets[cells].iter().zip(items).for_each(|(&offset, item)| act(&state[offset], item)),
        }
    }

    /// Copies the cells out of a flat state, with the cell as the fastest index.
    pub fn gather(&self, state: &[f64], cells: &mut [f64]) {
        for (element, row) in cells.chunks_exact_mut(self.cells).enumerate() {
            self.visit(state, element, 0..self.cells, row, |&value, place| *place = value);
        }
    }

    /// Copies them back.
    pub fn scatter(&self, cells: &[f64], state: &mut [f64]) {
        let state = std::cell::Cell::from_mut(state).as_slice_of_cells();
        for (element, row) in cells.chunks_exact(self.cells).enumerate() {
            self.visit(state, element, 0..self.cells, row, |place, &value| place.set(value));
        }
    }
}

fn offsets(extents: &[usize], strides: &[usize]) -> Option<Arc<[usize]>> {
    let mut offsets = vec![0];
    for (&extent, stride) in extents.iter().zip(strides) {
        offsets = (0..extent).flat_map(|index| offsets.iter().map(move |offset| offset + index * stride)).collect();
    }
    (!offsets.iter().copied().eq(0..offsets.len())).then(|| offsets.into())
}
