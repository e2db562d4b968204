//! The files that a run writes beside its result.

use crate::errors::raised;
use crate::keywords::{Keywords, Several};
use esmc::files::identity;
use esmc::messages::Diagnostic;
use esmc::output::{Format, Output, PlotOptions};
use esmc::{Budget, Error, Gradient};
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

const TABLES: Kind = Kind { formats: &[Format::Csv, Format::NetCdf, Format::Zarr], endings: ".csv, .nc or .zarr" };
const PICTURES: Kind = Kind { formats: &[Format::Svg, Format::Png], endings: ".svg or .png" };
const BUDGETS: Kind = Kind { formats: &[Format::Csv, Format::Svg, Format::Png], endings: ".csv, .svg or .png" };

/// What one keyword may name.
struct Kind {
    formats: &'static [Format],
    endings: &'static str,
}

pub struct Outputs {
    records: Vec<(PathBuf, Output)>,
    budgets: Vec<(PathBuf, Format)>,
    plot: PlotOptions,
}

pub fn cannot(path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::invalid("output", format!("cannot write `{}`: {why}", path.display()))
}

impl Outputs {
    /// The files that the keywords name. None is touched yet.
    pub fn named(keywords: &mut Keywords) -> PyResult<Outputs> {
        let plot = plot_options(keywords)?;
        let records = [files(keywords, "output", TABLES)?, files(keywords, "plot", PICTURES)?].concat();
        let output = |(path, format): (PathBuf, _)| (path.clone(), Output::file(path, format).showing(plot.clone()));
        let records = records.into_iter().map(output).collect();
        Ok(Outputs { records, budgets: files(keywords, "budget_output", BUDGETS)?, plot })
    }

    /// Before any work is done, refuses what is bound to fail or would destroy one of `sources`.
    pub fn check(&self, sources: impl FnOnce() -> Vec<PathBuf>) -> Result<(), Diagnostic> {
        let of_records = self.records.iter().map(|(path, _)| path);
        let paths: Vec<&PathBuf> = of_records.chain(self.budgets.iter().map(|(path, _)| path)).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let mut taken: Vec<PathBuf> = sources().iter().map(|source| identity(source)).collect();
        for path in paths {
            if taken.contains(&identity(path)) {
                return Err(cannot(path, "it is an input, or is named twice"));
            }
            taken.push(identity(path));
            Output::check(path).map_err(|why| cannot(path, why))?;
        }
        Ok(())
    }

    /// Acts on every output of records, even after one fails, and gives the first failure.
    pub fn each(&mut self, act: impl Fn(&mut Output) -> io::Result<()>) -> io::Result<()> {
        let mut result = Ok(());
        for (path, output) in &mut self.records {
            result = result.and(act(output).map_err(|why| io::Error::other(cannot(path, why).message())));
        }
        result
    }

    pub fn write_budgets(&self, budgets: &[Budget]) -> Result<(), Error> {
        for (path, format) in &self.budgets {
            esmc::write_budgets(budgets, path, *format).map_err(|why| cannot(path, why))?;
        }
        Ok(())
    }

    pub fn write_gradient(mut self, gradient: &Gradient) -> Result<(), Error> {
        for (path, output) in &mut self.records {
            let written = match Format::of(path).filter(|format| PICTURES.formats.contains(format)) {
                Some(format) => esmc::draw_gradient(gradient, &path, format, self.plot.clone()),
                None => gradient.write(output, |_| true),
            };
            written.map_err(|why| cannot(path, why))?;
        }
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        let counts = self.records.iter().map(|(_, output)| output.left_out()).filter(|&count| count > 0);
        counts
            .map(|count| format!("the plot has no room for {count} of the variables; choose some with `vars`"))
            .collect()
    }
}

fn files(keywords: &mut Keywords, name: &'static str, kind: Kind) -> PyResult<Vec<(PathBuf, Format)>> {
    let paths = keywords.get(name, "a path or a list of paths")?.map_or_else(Vec::new, Several::list);
    let with_format = |path: PathBuf| match Format::of(&path).filter(|format| kind.formats.contains(format)) {
        Some(format) => Ok((path, format)),
        None => Err(raised(cannot(&path, format!("the name must end in {}", kind.endings)).into())),
    };
    paths.into_iter().map(with_format).collect()
}

fn plot_options(keywords: &mut Keywords) -> PyResult<PlotOptions> {
    #[derive(FromPyObject)]
    enum Cell {
        Number(u64),
        Name(String),
    }

    let text = |cell| match cell {
        Cell::Number(number) => number.to_string(),
        Cell::Name(name) => name,
    };
    let cells: Option<BTreeMap<String, Cell>> = keywords.get("plot_at", "a dict from axes to cells")?;
    let near: Option<BTreeMap<String, f64>> = keywords.get("plot_near", "a dict from coordinates to numbers")?;
    let mut options = PlotOptions::default();
    options.cells = cells.into_iter().flatten().map(|(axis, cell)| (axis, text(cell))).collect();
    options.near = near.into_iter().flatten().collect();
    options.times = keywords.get("plot_times", "a list of numbers")?.map_or_else(Vec::new, Several::list);
    Ok(options)
}
