//! The functions of a library whose sizes the host chooses: a tile, or a number of cells.

use super::exports::Api;
use esmc_runtime::Names;

/// A direction in which the domain is cut into tiles.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// The cells of the whole domain along it.
    pub len: i64,
    /// Whether its ends meet.
    pub periodic: bool,
}

/// The cells that a state or an input holds beyond a tile.
#[derive(Clone, Debug)]
pub struct Halo<'a> {
    /// The variable's full name.
    pub variable: &'a str,
    /// One for each cut.
    pub widths: Vec<Width>,
}

/// A halo along one cut.
#[derive(Clone, Copy, Debug, Default)]
pub struct Width {
    /// The cells before the tile's first.
    pub below: i64,
    /// The cells after its last.
    pub above: i64,
}

impl Api {
    /// For a model that is cut into tiles. `halos` has every state and every input.
    pub fn tiled(&mut self, cuts: &[Cut], halos: &[Halo]) {
        self.constant("The number of directions in which the domain is cut.", "NAME_CUTS", cuts.len() as i64);
        let facts = cuts
            .iter()
            .enumerate()
            .map(|(at, cut)| format!("length[{at}] = {};\nperiodic[{at}] = {};\n", cut.len, u8::from(cut.periodic)));
        self.define(
            "For each cut, the cells of the whole domain, and 1 if it is periodic or else 0.",
            "int NAME_domain(int64_t *length, int *periodic)",
            &format!("if (!length || !periodic) return NAME_INVALID;\n{}return NAME_OK;", facts.collect::<String>()),
        );
        self.halos(cuts.len(), halos);
        self.forward(
            "Owns `count` cells from `start`, counted from 0, along each cut. Inputs that are cut return to their defaults.",
            "int NAME_set_tile(NAME_instance *instance, const int64_t *start, const int64_t *count)",
        );
        self.state_length();
    }

    /// For a model that is repeated over cells.
    pub fn cells(&mut self) {
        self.forward(
            "Computes this many cells: 0 at first. If it changes, the cells' own inputs return to their defaults.",
            "int NAME_set_cells(NAME_instance *instance, size_t count)",
        );
        self.state_length();
    }

    fn state_length(&mut self) {
        self.forward(
            "The length of the state at the present size.",
            "size_t NAME_state_length(const NAME_instance *instance)",
        );
    }

    fn halos(&mut self, cuts: usize, halos: &[Halo]) {
        let names = Names::new(halos.iter().map(|halo| halo.variable));
        self.offset_table("esmc_halo_rows", &names, |halo| (2 * cuts * halo) as i64);
        let widths = halos.iter().flat_map(|halo| &halo.widths);
        let widths: String = widths.map(|Width { below, above }| format!("{below}, {above}, ")).collect();
        self.support += &format!("static const int64_t esmc_halos[] = {{{widths}0}};\n");
        self.define(
            "For each cut, the cells that a state or an input holds below and above the tile.",
            "int NAME_halo(const char *variable, int64_t *below, int64_t *above)",
            "ptrdiff_t at = esmc_find_offset(esmc_halo_rows, sizeof esmc_halo_rows / sizeof *esmc_halo_rows - 1, variable);\n\
             if (at < 0 || !below || !above) return NAME_INVALID;\n\
             for (int cut = 0; cut < NAME_CUTS; cut++) {\n\
             below[cut] = esmc_halos[at + 2 * cut];\nabove[cut] = esmc_halos[at + 2 * cut + 1];\n}\n\
             return NAME_OK;",
        );
    }
}
