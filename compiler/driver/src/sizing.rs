//! Libraries whose sizes the host chooses: a tile of the domain, or any number of cells.

use crate::{BuildOptions, Cells, Error, Tiles};
use esmc_link::Api;
use esmc_plan::{Input, Interface};
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use esmc_tile::{Cut, Decomposition, Halo, MeasuredCut};
use serde_json::{Map, Value, json};

/// Which sizes the host chooses.
#[derive(Clone, Debug, Default)]
pub enum Sizing {
    /// None.
    #[default]
    Whole,
    /// The box of a tile.
    Tiles {
        /// The directions in which the domain is cut.
        cuts: Vec<Cut>,
        /// The halo of every variable, or none for as little as each needs.
        halo: Option<i64>,
    },
    /// The number of independent cells.
    Cells {
        /// The index sets that give way to the cells.
        sets: Vec<String>,
        /// The inputs that each cell has for itself.
        inputs: Vec<Input>,
    },
}

impl Sizing {
    /// Checks what some options ask for, against a model's declarations.
    pub(crate) fn new(options: &BuildOptions, interface: &Interface) -> Result<Sizing, Error> {
        match (&options.tiles, &options.cells) {
            (None, None) => Ok(Sizing::Whole),
            (Some(_), Some(_)) => Err(invalid("a library has tiles or cells, not both")),
            (Some(tiles), None) => Ok(Sizing::Tiles { cuts: cuts(tiles)?, halo: tiles.halo.map(i64::from) }),
            (None, Some(cells)) => Ok(Sizing::Cells { sets: cells.sets.clone(), inputs: per_cell(cells, interface)? }),
        }
    }

    /// Adds the functions of tiles or cells to what a library exports.
    pub(crate) fn add_functions(&self, api: &mut Api, decomposition: &Decomposition, interface: &Interface) {
        match self {
            Sizing::Whole => {}
            Sizing::Cells { .. } => api.cells(),
            Sizing::Tiles { .. } => {
                let states = interface.states.iter().map(|state| &*state.variable.name);
                let inputs = interface.inputs.iter().map(|input| &*input.variable.name);
                let halos: Vec<_> = states.chain(inputs).map(|name| halo_of(decomposition, name)).collect();
                let cut = |MeasuredCut { cut, len }: &_| esmc_link::Cut { len: *len, periodic: cut.periodic };
                api.tiled(&decomposition.cuts.iter().map(cut).collect::<Vec<_>>(), &halos);
            }
        }
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Diagnostic::invalid("tile", message).into()
}

fn cuts(tiles: &Tiles) -> Result<Vec<Cut>, Error> {
    if let Some(set) = tiles.periodic.iter().find(|set| !tiles.cuts.iter().any(|sets| sets.contains(set))) {
        return Err(invalid(format!("`{set}` is said to be periodic, but it is not cut")));
    }
    if tiles.cuts.is_empty() {
        return Err(invalid("a tile needs an index set to cut"));
    }
    let is_periodic = |sets: &[String]| sets.iter().any(|set| tiles.periodic.contains(set));
    Ok(tiles.cuts.iter().map(|sets| Cut { sets: sets.clone(), periodic: is_periodic(sets) }).collect())
}

fn per_cell(cells: &Cells, interface: &Interface) -> Result<Vec<Input>, Error> {
    let names = Names::new(interface.inputs.iter().map(|input| &*input.variable.name));
    cells.inputs.iter().map(|name| Ok(Input::new(names.find("parameter or forcing", name)?))).collect()
}

/// A variable's halo below and above the tile in each direction. It is 0 where the variable is not cut.
fn halo_of<'a>(decomposition: &Decomposition, variable: &'a str) -> esmc_link::Halo<'a> {
    let halo = decomposition.halos.iter().find(|halo| halo.variable == variable);
    let widths = halo.map_or_else(|| vec![None; decomposition.cuts.len()], widths);
    let widths = widths.into_iter().map(Option::unwrap_or_default);
    esmc_link::Halo { variable, widths: widths.map(|[below, above]| esmc_link::Width { below, above }).collect() }
}

fn widths(halo: &Halo) -> Vec<Option<[i64; 2]>> {
    halo.widths.iter().map(|width| width.as_ref().map(|width| [width.below, width.above])).collect()
}

/// Adds the cuts, the halos and the observed values that are left out to a manifest.
pub(crate) fn describe(decomposition: &Decomposition, manifest: &mut Map<String, Value>) {
    let Decomposition { cuts, halos, left_out } = decomposition;
    if !cuts.is_empty() {
        let cut = |MeasuredCut { cut, len }: &_| json!({"sets": cut.sets, "length": len, "periodic": cut.periodic});
        manifest.insert("cuts".into(), cuts.iter().map(cut).collect());
        manifest.insert("halos".into(), halos.iter().map(|halo| (&halo.variable, json!(widths(halo)))).collect());
    }
    if !left_out.is_empty() {
        manifest.insert("observed_left_out".into(), left_out.iter().map(|one| (&one.name, &*one.reason)).collect());
    }
}

/// The halos and the observed values that are left out, a line for each.
pub(crate) fn notes(decomposition: &Decomposition) -> Vec<String> {
    let mut lines = Vec::new();
    for halo in &decomposition.halos {
        let mut directions = Vec::new();
        for (MeasuredCut { cut, .. }, width) in decomposition.cuts.iter().zip(widths(halo)) {
            if let Some([below, above]) = width {
                directions.push(format!("{below} below and {above} above along `{}`", cut.sets[0]));
            }
        }
        lines.push(format!("halo of `{}`: {}", halo.variable, directions.join(", ")));
    }
    lines.extend(decomposition.left_out.iter().map(|one| format!("`{}` cannot be observed: {}", one.name, one.reason)));
    lines
}
