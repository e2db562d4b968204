//! The functions of a library whose sizes the host chooses: a tile, or a number of cells.

use super::Api;
use crate::escape::c_string;
use esmc_runtime::Names;

impl Api {
    /// `cuts` has the length of each direction and whether it is periodic. `halos` has every state and input, with its
    /// widths below and above in each direction.
    pub fn tiles(&mut self, cuts: &[(i64, bool)], halos: &[(&str, Vec<[i64; 2]>)]) {
        self.constant("The number of directions in which the domain is cut.", "NAME_CUTS", cuts.len() as i64);
        let facts = cuts
            .iter()
            .enumerate()
            .map(|(at, &(len, wraps))| format!("length[{at}] = {len};\nperiodic[{at}] = {};\n", u8::from(wraps)));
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

    fn halos(&mut self, cuts: usize, halos: &[(&str, Vec<[i64; 2]>)]) {
        let names = Names::new(halos.iter().map(|(name, _)| *name));
        let reachable = names.spellings().filter(|(name, _)| !name.contains('\0'));
        let rows: String =
            reachable.map(|(name, at)| format!("{{{}, {}}},\n", c_string(name), 2 * cuts * at)).collect();
        let widths: String =
            halos.iter().flat_map(|(_, widths)| widths.as_flattened()).map(|width| format!("{width}, ")).collect();
        self.support += &format!("static const struct esmc_offset esmc_halo_rows[] = {{\n{rows}{{NULL, -1}}\n}};\n");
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
