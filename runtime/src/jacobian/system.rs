//! Reading a model's tables into rows of terms.

use super::lists::{filled, reserve, room};
use crate::checked::Checked;
use crate::{Buffer, BufferMut, Engine, Error};
use esmc_plan::Call;
use esmc_plan::derivative::{ABSENT, BAND_FIELDS, Band};

/// One term of a row.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub column: u32,
    pub term: u32,
}

/// What the ports of a model tell of its Jacobian.
pub(super) struct Dimensions {
    /// The length of `du`.
    pub rows: usize,
    /// The length of `u`.
    pub columns: usize,
    /// The terms of one pass.
    pub pass_len: usize,
}

/// The terms of `du` and of the intermediates.
pub(super) struct System {
    /// The length of `du`.
    pub rows: usize,
    /// The length of `u`.
    pub columns: usize,
    pub intermediates: usize,
    /// The terms of all passes, absent ones included.
    pub terms: usize,
    /// Row by row, in the order of their columns.
    pub edges: Vec<Edge>,
    /// Where each row starts in `edges`, and then their number.
    starts: Vec<usize>,
    /// For each input, whether the tables depend on it.
    pub deciding: Vec<bool>,
}

/// The results of one pass of [`Call::JacobianTables`].
struct Tables {
    pass: usize,
    /// Whether each cell has places of its own.
    are_places_per_cell: bool,
    counts: Vec<i64>,
    deciding: Vec<i64>,
    bands: Vec<i64>,
    places: Vec<i64>,
}

impl System {
    pub fn read(engine: &mut Checked<impl Engine>, dimensions: Dimensions) -> Result<System, Error> {
        let Dimensions { rows, columns, pass_len } = dimensions;
        // The first pass tells how many others there are.
        let first = Tables::read(engine, 0)?;
        let (intermediates, pass_counts) = first.counts.split_at(first.cells());
        let intermediates = intermediates.iter().fold(0usize, |sum, &count| sum.saturating_add(count as usize));
        let pass_count = pass_counts.iter().max().map_or(0, |&count| count as usize);
        let deciding = first.deciding.iter().map(|&flag| flag != 0).collect();
        let terms = pass_len.saturating_mul(pass_count);
        check_numbered(terms)?;
        check_numbered(rows.max(columns).saturating_add(intermediates))?;

        let mut passes = vec![first];
        reserve(&mut passes, pass_count)?;
        for pass in 1..pass_count {
            passes.push(Tables::read(engine, pass)?);
        }

        let mut system = System { rows, columns, intermediates, terms, edges: vec![], starts: vec![], deciding };
        system.sort_into_rows(&passes, pass_len)?;
        Ok(system)
    }

    /// A counting sort by row, and then a sort of each row.
    fn sort_into_rows(&mut self, passes: &[Tables], pass_len: usize) -> Result<(), Error> {
        let for_each_term = |visit: &mut dyn FnMut(usize, Edge)| {
            for tables in passes {
                tables.for_each_term(pass_len, visit);
            }
        };

        // Each row's start is first counted one place further on, where it then advances to be the next row's.
        let mut starts = filled(self.rows + self.intermediates + 2, 0)?;
        for_each_term(&mut |row, _| starts[row + 2] += 1);
        for row in 1..starts.len() {
            starts[row] += starts[row - 1];
        }
        let edge_count = starts.pop().expect("there are at least two starts");
        check_numbered(edge_count)?;

        let mut edges = filled(edge_count, Edge::default())?;
        for_each_term(&mut |row, edge| {
            edges[starts[row + 1]] = edge;
            starts[row + 1] += 1;
        });
        for bounds in starts.windows(2) {
            edges[bounds[0]..bounds[1]].sort_unstable();
        }
        self.edges = edges;
        self.starts = starts;
        Ok(())
    }

    /// The same system with some intermediates, in this order, as further rows of `du` and columns of `u`.
    pub fn with_unknowns(mut self, chosen: &[usize]) -> Result<System, Error> {
        let mut is_chosen = filled(self.intermediates, false)?;
        chosen.iter().for_each(|&intermediate| is_chosen[intermediate] = true);
        let in_order = || chosen.iter().copied().chain((0..self.intermediates).filter(|&other| !is_chosen[other]));
        let mut new_columns = filled(self.intermediates, 0)?;
        for (intermediate, column) in in_order().zip(self.columns as u32..) {
            new_columns[intermediate] = column;
        }

        let mut edges = room(self.edges.len())?;
        let mut starts = room(self.starts.len())?;
        starts.push(0);
        for row in (0..self.rows).chain(in_order().map(|intermediate| self.rows + intermediate)) {
            let start = edges.len();
            let column = |edge: Edge| self.intermediate(edge).map_or(edge.column, |old| new_columns[old]);
            edges.extend(self.row(row).iter().map(|&edge| Edge { column: column(edge), ..edge }));
            edges[start..].sort_unstable();
            starts.push(edges.len());
        }
        self.rows += chosen.len();
        self.columns += chosen.len();
        self.intermediates -= chosen.len();
        Ok(System { edges, starts, ..self })
    }

    pub fn row(&self, row: usize) -> &[Edge] {
        &self.edges[self.starts[row]..self.starts[row + 1]]
    }

    /// The intermediate that an edge leads to, unless it leads to the state.
    pub fn intermediate(&self, edge: Edge) -> Option<usize> {
        (edge.column as usize).checked_sub(self.columns)
    }

    /// The row of that intermediate.
    pub fn target(&self, edge: Edge) -> Option<usize> {
        self.intermediate(edge).map(|intermediate| self.rows + intermediate)
    }
}

/// Terms, rows and columns are numbered in 32 bits.
fn check_numbered(count: usize) -> Result<(), Error> {
    if count >= u32::MAX as usize {
        return Err(Error::Exhausted("the Jacobian has 2^32 terms or more".into()));
    }
    Ok(())
}

impl Tables {
    fn read(engine: &mut Checked<impl Engine>, pass: usize) -> Result<Tables, Error> {
        let entry = engine.find_derivative(Call::JacobianTables)?;
        let ports = &engine.interface().entries[entry].results;
        let table = |result: usize| filled(engine.port_len(ports[result]), 0);
        let are_places_per_cell = engine.interface().ports[ports[3].index()].len.fixed().is_none();
        let mut tables = Tables {
            pass,
            are_places_per_cell,
            counts: table(0)?,
            deciding: table(1)?,
            bands: table(2)?,
            places: table(3)?,
        };
        let results = [&mut tables.counts, &mut tables.deciding, &mut tables.bands, &mut tables.places];
        engine.call(entry, &[Buffer::Int(&[pass as i64])], &mut results.map(|table| BufferMut::Int(table)))?;
        Ok(tables)
    }

    /// The number of independent cells, each of which has two counts. A model that is not repeated is one cell.
    fn cells(&self) -> usize {
        self.counts.len() / 2
    }

    /// Visits each term that is present, with its row. [`Band`] gives the arithmetic.
    fn for_each_term(&self, pass_len: usize, visit: &mut dyn FnMut(usize, Edge)) {
        let cells = self.cells() as i64;
        let place =
            |at: i64, cell: i64| self.places[if self.are_places_per_cell { at * cells + cell } else { at } as usize];
        let bands = self.bands.as_chunks::<BAND_FIELDS>().0.iter().map(|&fields| Band::from_fields(fields));
        for band in bands.filter(|band| self.pass == 0 || band.continues != 0) {
            for r in 0..band.height {
                for m in 0..band.width {
                    let first_term =
                        (self.pass * pass_len) as i64 + (band.first + r * band.down + m * band.across) * cells;
                    for cell in 0..cells {
                        let column = place(band.columns + r + m * band.height, cell);
                        if column == ABSENT {
                            continue;
                        }
                        let column = (band.column_offset + column) * cells + cell;
                        let row = (band.row_offset + place(band.rows + r, cell)) * cells + cell;
                        visit(row as usize, Edge { column: column as u32, term: (first_term + cell) as u32 });
                    }
                }
            }
        }
    }
}
