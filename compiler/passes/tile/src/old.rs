use crate::*;
use esmc_tape::passes;

/// What a host must know of a tiled model.
#[derive(Clone, Debug, Default)]
pub struct Tiling {
    /// Each direction, with its number of cells in the whole domain.
    pub cuts: Vec<(Cut, i64)>,
    /// Each state and input that is cut, with its halo below and above the tile in each direction that it has.
    pub halos: Vec<(String, Vec<Option<[i64; 2]>>)>,
    /// The observed values that a tile cannot compute, each with the reason.
    pub left_out: Vec<(String, String)>,
}

/// [`cut_into_tiles`] and the fault pass.
pub fn tile(tape: &Tape, cuts: &[Cut], halo: Option<i64>) -> Result<(Tape, Tiling), Diagnostic> {
    let Resized { tape, windows, decomposition } = cut_into_tiles(tape, cuts, halo)?;
    Ok((passes::faults_in_windows(&tape, &windows), decomposition.into()))
}

/// [`repeat_over_cells`] and the fault pass.
pub fn cells(tape: &Tape, sets: &[String], per_cell: &[Input]) -> Result<(Tape, Vec<(String, String)>), Diagnostic> {
    let Resized { tape, decomposition, .. } = repeat_over_cells(tape, sets, per_cell)?;
    Ok((passes::faults(&tape), Tiling::from(decomposition).left_out))
}

impl From<Decomposition> for Tiling {
    fn from(new: Decomposition) -> Self {
        let width = |width: Option<Width>| width.map(|width| [width.below, width.above]);
        let halo = |halo: Halo| (halo.variable, halo.widths.into_iter().map(width).collect());
        Tiling {
            cuts: new.cuts.into_iter().map(|measured| (measured.cut, measured.len)).collect(),
            halos: new.halos.into_iter().map(halo).collect(),
            left_out: new.left_out.into_iter().map(|left_out| (left_out.name, left_out.reason)).collect(),
        }
    }
}
