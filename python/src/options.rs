//! The options that keywords stand for. Each keyword is a flag of the command line.

use crate::errors::refused;
use crate::keywords::{Keywords, Several};
use esmc::{
    Backend, BuildOptions, Cells, Execution, Integration, LoadOptions, Method, Precision, SolveOptions, TestOptions,
    Tiles, Times, UnitErrors,
};
use pyo3::prelude::*;
use std::collections::BTreeMap;

const PRECISIONS: &[(&str, Precision)] = &[("float32", Precision::Float32), ("float64", Precision::Float64)];
const UNIT_ERRORS: &[(&str, UnitErrors)] = &[("error", UnitErrors::Refuse), ("warn", UnitErrors::Warn)];
const BACKENDS: &[Backend] = &[Backend::Auto, Backend::Interp, Backend::Jit, Backend::Llvm, Backend::Mlir];
const METHODS: &[(&str, Method)] = &[
    ("auto", Method::Auto),
    ("tsit45", Method::Tsit45),
    ("bdf", Method::Bdf),
    ("esdirk34", Method::Esdirk34),
    ("tr-bdf2", Method::TrBdf2),
    ("rosenbrock", Method::Rosenbrock),
];

const NUMBER: &str = "a number";
const COUNT: &str = "a whole number that is not negative";
const PATH: &str = "a path";

pub fn load(keywords: &mut Keywords) -> PyResult<LoadOptions> {
    let mut options = LoadOptions::default();
    let metaparameters: Option<BTreeMap<String, i64>> = keywords.get("D", "a dict from names to whole numbers")?;
    options.metaparameters = metaparameters.into_iter().flatten().collect();
    options.model = keywords.get("model", "the name of a component")?;
    options.only = keywords.names("only")?;
    options.precision = keywords.choice("precision", PRECISIONS)?;
    options.std_dir = keywords.get("std_dir", PATH)?;
    options.units = keywords.choice("units", UNIT_ERRORS)?.unwrap_or_default();
    Ok(options)
}

pub fn execution(keywords: &mut Keywords) -> PyResult<Execution> {
    let backends: Vec<_> = BACKENDS.iter().map(|&backend| (backend.name(), backend)).collect();
    let mut options = Execution::default();
    options.backend = keywords.choice("backend", &backends)?.unwrap_or(options.backend);
    options.threads = keywords.get("threads", COUNT)?.unwrap_or(options.threads);
    options.fast_math = keywords.flag("fast_math")?;
    Ok(options)
}

fn integration(keywords: &mut Keywords) -> PyResult<Integration> {
    let mut options = Integration::default();
    options.method = keywords.choice("method", METHODS)?;
    options.reltol = keywords.get("reltol", NUMBER)?;
    options.abstol = keywords.get("abstol", NUMBER)?;
    options.max_step = keywords.get("max_step", NUMBER)?;
    options.max_steps = keywords.get("max_steps", COUNT)?;
    Ok(options)
}

pub fn solve(keywords: &mut Keywords) -> PyResult<SolveOptions> {
    let mut options = SolveOptions::default();
    options.span = span(keywords)?;
    options.times = times(keywords)?;
    options.variables = keywords.names("vars")?;
    options.observed = keywords.flag("observed")?;
    options.wrt = keywords.get::<Several<String>>("wrt", "a list of names")?.map(Several::list);
    options.sensitivities = keywords.names("sensitivity")?;
    options.budgets = keywords.names("budget")?;
    options.split.groups = groups(keywords, "split")?;
    options.split.step = keywords.get("split_step", NUMBER)?;
    options.restart = keywords.get("restart", PATH)?;
    options.integration = integration(keywords)?;
    options.execution = execution(keywords)?;
    Ok(options)
}

fn span(keywords: &mut Keywords) -> PyResult<Option<[f64; 2]>> {
    const WHAT: &str = "the end, or the start and the end";
    match keywords.get::<Several<f64>>("span", WHAT)?.map(Several::list).as_deref() {
        None => Ok(None),
        Some(&[end]) => Ok(Some([0.0, end])),
        Some(&[start, end]) => Ok(Some([start, end])),
        Some(times) => Err(refused(format!("`span` must be {WHAT}, not {} numbers", times.len()))),
    }
}

fn times(keywords: &mut Keywords) -> PyResult<Times> {
    let count = keywords.get("points", COUNT)?.map(Times::Count);
    let every = keywords.get("every", NUMBER)?.map(Times::Every);
    let listed = keywords.get::<Several<f64>>("times", "a list of numbers")?.map(|times| Times::Listed(times.list()));
    let mut given = [count, every, listed].into_iter().flatten();
    match (given.next(), given.next()) {
        (times, None) => Ok(times.unwrap_or_default()),
        _ => Err(refused("only one of `points`, `every` and `times` can be given")),
    }
}

pub fn test(keywords: &mut Keywords) -> PyResult<TestOptions> {
    let mut options = TestOptions::default();
    options.filter = keywords.get("filter", "a text")?.unwrap_or_default();
    options.integration = integration(keywords)?;
    options.execution = execution(keywords)?;
    Ok(options)
}

pub fn build(keywords: &mut Keywords) -> PyResult<BuildOptions> {
    let mut options = BuildOptions::default();
    options.name = keywords.get("name", "a name")?;
    options.cpus = keywords.names("cpu")?;
    options.target = keywords.get("target", "a target triple")?;
    options.static_library = keywords.flag("static")?;
    options.fast_math = keywords.flag("fast_math")?;
    options.derivatives = keywords.flag("derivatives")?;
    options.integrator = keywords.flag("integrator")?;
    options.depfile = keywords.get("depfile", PATH)?;
    options.cc = keywords.get("cc", PATH)?;
    options.runtime = keywords.get("runtime", PATH)?;
    options.mlir = keywords.choice("backend", &[("llvm", false), ("mlir", true)])?.unwrap_or(false);
    options.tiles = tiles(keywords)?;
    options.cells = cells(keywords)?;
    Ok(options)
}

/// Groups of names, where the command line repeats a flag that takes a list.
fn groups(keywords: &mut Keywords, name: &'static str) -> PyResult<Vec<Vec<String>>> {
    let groups = keywords.get::<Several<Several<String>>>(name, "a list of names, or of lists of names")?;
    let names = |group: Several<String>| {
        let lists = group.list();
        lists.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect()
    };
    Ok(groups.into_iter().flat_map(Several::list).map(names).collect())
}

fn tiles(keywords: &mut Keywords) -> PyResult<Option<Tiles>> {
    let mut tiles = Tiles::default();
    tiles.cuts = groups(keywords, "cut")?;
    tiles.periodic = keywords.names("periodic")?;
    tiles.halo = keywords.get("halo", COUNT)?;
    let is_wanted = !tiles.cuts.is_empty() || !tiles.periodic.is_empty() || tiles.halo.is_some();
    Ok(is_wanted.then_some(tiles))
}

fn cells(keywords: &mut Keywords) -> PyResult<Option<Cells>> {
    #[derive(FromPyObject)]
    enum Wanted {
        Boxes(bool),
        Sets(Several<String>),
    }

    let mut cells = Cells::default();
    cells.inputs = keywords.names("per_cell")?;
    match keywords.get("cells", "True, or the names of index sets")? {
        Some(Wanted::Boxes(true)) => {}
        Some(Wanted::Sets(sets)) => cells.sets = sets.list(),
        _ if cells.inputs.is_empty() => return Ok(None),
        _ => return Err(refused("`per_cell` needs `cells`")),
    }
    Ok(Some(cells))
}
