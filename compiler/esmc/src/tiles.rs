//! Models whose sizes the host chooses: a tile of the domain, or any number of cells.

use crate::{BuildOptions, Error, Model};
use esmc_link::Api;
use esmc_plan::{Input, Interface};
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use esmc_tile::{Cut, Tiling};
use serde_json::{Map, Value, json};
use std::borrow::Cow;

/// How a library's domain is cut into tiles. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tiles {
    /// For each direction, the index set of its cells and then any that are staggered against it.
    pub cuts: Vec<Vec<String>>,
    /// An index set of each direction that wraps around.
    pub periodic: Vec<String>,
    /// The halo of every variable on each side. By default each has as little as it needs.
    pub halo: Option<u32>,
}

/// How a library repeats its model over cells that are counted at run time. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Cells {
    /// The index sets that give way to the cells; none for a model of one box or one column.
    pub sets: Vec<String>,
    /// The inputs that each cell has for itself, beside those on `sets`. If both lists are empty, all of them.
    pub inputs: Vec<String>,
}

/// A model as its build options shape it.
pub(crate) struct Shaped<'a> {
    pub model: Cow<'a, Model>,
    tiling: Tiling,
    has_cells: bool,
}

fn invalid(message: impl Into<String>) -> Error {
    Diagnostic::invalid("tile", message).into()
}

impl Tiles {
    fn directions(&self) -> Result<Vec<Cut>, Error> {
        if let Some(set) = self.periodic.iter().find(|set| !self.cuts.iter().any(|sets| sets.contains(set))) {
            return Err(invalid(format!("`{set}` is said to be periodic, but it is not cut")));
        }
        let cut = |sets: &Vec<String>| Cut {
            sets: sets.clone(),
            periodic: sets.iter().any(|set| self.periodic.contains(set)),
        };
        if self.cuts.is_empty() {
            Err(invalid("a tile needs an index set to cut"))
        } else {
            Ok(self.cuts.iter().map(cut).collect())
        }
    }
}

impl Model {
    pub(crate) fn shaped(&self, options: &BuildOptions) -> Result<Shaped<'_>, Error> {
        let mut timings = self.timings.clone();
        let (tape, tiling) = match (&options.tiles, &options.cells) {
            (None, None) => {
                return Ok(Shaped { model: Cow::Borrowed(self), tiling: Tiling::default(), has_cells: false });
            }
            (Some(_), Some(_)) => return Err(invalid("a library has tiles or cells, not both")),
            _ if options.derivatives => {
                return Err(Diagnostic::unsupported("tile", "a library of tiles or cells has no derivatives").into());
            }
            (Some(tiles), None) => {
                let cuts = tiles.directions()?;
                timings.time("tile", || esmc_tile::tile(&self.tape, &cuts, tiles.halo.map(i64::from)))?
            }
            (None, Some(cells)) => {
                let names = Names::new(self.tape.interface.inputs.iter().map(|input| &*input.variable.name));
                let own = cells.inputs.iter().map(|name| names.find("parameter or forcing", name).map(Input::new));
                let own = own.collect::<Result<Vec<_>, _>>()?;
                let (tape, left_out) = timings.time("cells", || esmc_tile::cells(&self.tape, &cells.sets, &own))?;
                (tape, Tiling { left_out, ..Tiling::default() })
            }
        };
        let model = Cow::Owned(Model { tape, origin: self.origin.clone(), timings });
        Ok(Shaped { model, tiling, has_cells: options.cells.is_some() })
    }
}

impl Shaped<'_> {
    /// Adds the functions of tiles or cells to what the library exports.
    pub fn api(&self, mut api: Api, interface: &Interface) -> Api {
        let Tiling { cuts, halos, .. } = &self.tiling;
        if self.has_cells {
            api.cells();
        } else if !cuts.is_empty() {
            let states = interface.states.iter().map(|state| &*state.variable.name);
            let widths = |name: &str| {
                let found = halos.iter().find(|(own, _)| own == name);
                (0..cuts.len()).map(|at| found.and_then(|(_, widths)| widths[at]).unwrap_or_default()).collect()
            };
            let all = states.chain(interface.inputs.iter().map(|input| &*input.variable.name));
            let cuts: Vec<_> = cuts.iter().map(|(cut, len)| (*len, cut.periodic)).collect();
            api.tiles(&cuts, &all.map(|name| (name, widths(name))).collect::<Vec<_>>());
        }
        api
    }

    /// Adds the cuts, the halos and the observed values that are left out to a manifest.
    pub fn describe(&self, mut manifest: Map<String, Value>) -> Map<String, Value> {
        let Tiling { cuts, halos, left_out } = &self.tiling;
        if !cuts.is_empty() {
            let cut = |(cut, len): &(Cut, i64)| json!({"sets": cut.sets, "length": len, "periodic": cut.periodic});
            manifest.insert("cuts".into(), cuts.iter().map(cut).collect());
            manifest.insert("halos".into(), halos.iter().map(|(name, widths)| (name.clone(), json!(widths))).collect());
        }
        if !left_out.is_empty() {
            manifest.insert("observed_left_out".into(), left_out.iter().cloned().collect());
        }
        manifest
    }

    /// The halos and the observed values that are left out, a line for each.
    pub fn notes(&self) -> Vec<String> {
        let halo = |(name, widths): &(String, Vec<Option<[i64; 2]>>)| {
            let along = |((cut, _), widths): (&(Cut, i64), &Option<[i64; 2]>)| {
                widths.map(|[below, above]| format!("{below} below and {above} above along `{}`", cut.sets[0]))
            };
            format!(
                "halo of `{name}`: {}",
                self.tiling.cuts.iter().zip(widths).filter_map(along).collect::<Vec<_>>().join(", ")
            )
        };
        let left_out = self.tiling.left_out.iter().map(|(name, why)| format!("`{name}` cannot be observed: {why}"));
        self.tiling.halos.iter().map(halo).chain(left_out).collect()
    }
}

/// What a host must know of the tiles or cells that some options ask for, a line at a time.
pub fn tile_notes(model: &Model, options: &BuildOptions) -> Result<Vec<String>, Error> {
    Ok(model.shaped(options)?.notes())
}
