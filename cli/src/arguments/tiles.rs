//! The flags by which a host chooses a library's sizes at run time.

use esmc::{BuildOptions, Cells, Tiles};

#[derive(clap::Args)]
#[command(next_help_heading = "Tiles and cells")]
pub struct Sizing {
    /// Cut the domain into tiles along an index set and those staggered against it; once for each direction
    #[arg(long, value_name = "SET[,SET]")]
    cut: Vec<String>,
    /// The cut index sets that wrap around
    #[arg(long, value_name = "SET", value_delimiter = ',', requires = "cut")]
    periodic: Vec<String>,
    /// Give every variable a halo of this width [default: the least that each needs]
    #[arg(long, value_name = "CELLS", requires = "cut")]
    halo: Option<u32>,
    /// Compute any number of independent cells, which take the place of the index sets if any are named
    #[arg(long, value_name = "SET", value_delimiter = ',', num_args = 0..=1, require_equals = true, conflicts_with = "cut")]
    cells: Option<Vec<String>>,
    /// The inputs that differ among the cells [default: those on the index sets, or else all]
    #[arg(long, value_name = "INPUT", value_delimiter = ',', requires = "cells")]
    per_cell: Vec<String>,
}

impl Sizing {
    pub fn apply(&self, options: &mut BuildOptions) {
        if !self.cut.is_empty() {
            let tiles = options.tiles.insert(Tiles::default());
            tiles.cuts = self.cut.iter().map(|sets| sets.split(',').map(str::to_owned).collect()).collect();
            tiles.periodic = self.periodic.clone();
            tiles.halo = self.halo;
        }
        if let Some(sets) = &self.cells {
            let cells = options.cells.insert(Cells::default());
            cells.sets = sets.clone();
            cells.inputs = self.per_cell.clone();
        }
    }
}
