//! Reading a model's tables into rows of terms.

use super::{filled, reserve};
use crate::{Buffer, BufferMut, Engine, Error, Instance};
use esmc_plan::Call;
use esmc_plan::derivative::{ABSENT, BAND_FIELDS, Band};

/// One term of a row.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub column: u32,
    pub term: u32,
}

/// The terms of `du` and of the intermediates.
pub(super) struct System {
    /// The lengths of `du` and of `u`.
    pub rows: usize,
    pub columns: usize,
    pub intermediates: usize,
    /// The terms of all passes, absent ones included.
    pub terms: usize,
    /// Row by row, in the order of their columns.
    pub edges: Vec<Edge>,
    starts: Vec<usize>,
    pub deciding: Vec<bool>,
}

/// The results of one pass of the tables.
struct Tables {
    counts: Vec<i64>,
    deciding: Vec<i64>,
    bands: Vec<i64>,
    places: Vec<i64>,
}

impl System {
    pub fn read<E: Engine>(instance: &mut Instance<E>, size: [usize; 2], pass_len: usize) -> Result<System, Error> {
        let mut passes = vec![Tables::read(instance, 0)?];
        let ([rows, columns], intermediates, count) =
            (size, passes[0].counts[0] as usize, passes[0].counts[1] as usize);
        let terms = pass_len.saturating_mul(count);
        if terms.max(rows.max(columns).saturating_add(intermediates)) >= u32::MAX as usize {
            return Err(too_many());
        }
        reserve(&mut passes, count)?;
        for pass in 1..count {
            passes.push(Tables::read(instance, pass)?);
        }
        let for_each_term = |visit: &mut dyn FnMut(usize, Edge)| {
            passes.iter().enumerate().for_each(|(pass, tables)| tables.for_each_term(pass, pass_len, visit));
        };
        // Each row's start is first counted one place further on, where it then advances to be the next row's.
        let mut starts = filled(rows + intermediates + 2, 0)?;
        for_each_term(&mut |row, _| starts[row + 2] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let count = starts.pop().filter(|&count| count < u32::MAX as usize).ok_or_else(too_many)?;
        let mut edges = filled(count, Edge::default())?;
        for_each_term(&mut |row, edge| {
            edges[starts[row + 1]] = edge;
            starts[row + 1] += 1;
        });
        starts.windows(2).for_each(|row| edges[row[0]..row[1]].sort_unstable());
        let deciding = passes[0].deciding.iter().map(|&flag| flag != 0).collect();
        Ok(System { rows, columns, intermediates, terms, edges, starts, deciding })
    }

    pub fn row(&self, row: usize) -> &[Edge] {
        &self.edges[self.starts[row]..self.starts[row + 1]]
    }

    /// The row of the intermediate that an edge leads to, unless it leads to the state.
    pub fn target(&self, edge: Edge) -> Option<usize> {
        (edge.column as usize).checked_sub(self.columns).map(|intermediate| self.rows + intermediate)
    }
}

fn too_many() -> Error {
    Error::Exhausted("the Jacobian has 2^32 terms or more".into())
}

impl Tables {
    fn read<E: Engine>(instance: &mut Instance<E>, pass: usize) -> Result<Tables, Error> {
        let entry = instance.derivative_entry(Call::JacobianTables)?;
        let table = |k: usize| filled(instance.port_len(instance.interface().entries[entry].results[k]), 0);
        let mut tables = Tables { counts: table(0)?, deciding: table(1)?, bands: table(2)?, places: table(3)? };
        let results = [&mut tables.counts, &mut tables.deciding, &mut tables.bands, &mut tables.places];
        instance.call(entry, &[Buffer::Int(&[pass as i64])], &mut results.map(|table| BufferMut::Int(table)))?;
        Ok(tables)
    }

    fn for_each_term(&self, pass: usize, pass_len: usize, visit: &mut dyn FnMut(usize, Edge)) {
        let bands = self.bands.as_chunks::<BAND_FIELDS>().0.iter().map(|&fields| Band::from_fields(fields));
        for band in bands.filter(|band| pass == 0 || band.continues != 0) {
            for (r, m) in (0..band.height).flat_map(|r| (0..band.width).map(move |m| (r, m))) {
                let column = self.places[(band.columns + r + m * band.height) as usize];
                if column != ABSENT {
                    let row = band.row_offset + self.places[(band.rows + r) as usize];
                    let term = (pass * pass_len) as i64 + band.first + r * band.down + m * band.across;
                    visit(row as usize, Edge { column: (band.column_offset + column) as u32, term: term as u32 });
                }
            }
        }
    }
}
