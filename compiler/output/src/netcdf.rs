//! NetCDF-4 by the CF conventions. Time is the first dimension, and a variable's first index is its last dimension.

use crate::{Axis, Coordinate, Layout, VERSION, Variable, Writer};
use netcdf::{Extent, FileMut, Result, VariableMut};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// A run that is killed loses no more than this much of its output.
const SYNC_PERIOD: Duration = Duration::from_secs(1);

pub struct NetCdf {
    file: FileMut,
    time: String,
    variables: Vec<Variable>,
    records: usize,
    synced: Instant,
}

impl NetCdf {
    pub fn create(path: &Path, layout: &Layout) -> Result<Self> {
        let (mut file, time) = (netcdf::create(path)?, legal(&layout.time));
        file.add_attribute("Conventions", "CF-1.11")?;
        file.add_attribute("title", layout.title.as_str())?;
        file.add_attribute("source", concat!("esmc ", env!("CARGO_PKG_VERSION")))?;
        file.add_attribute("esmc_output_version", VERSION)?;
        file.add_attribute("esmc_status", "incomplete")?;
        add_time(&mut file, &time, layout.origin.as_deref())?;
        let is_auxiliary = |coordinate: &&Coordinate| match &coordinate.variable.axes[..] {
            [axis] => !layout.positions(axis).is_some_and(|positions| std::ptr::eq(positions, *coordinate)),
            _ => true,
        };
        for coordinate in &layout.coordinates {
            let dimensions = dimensions(&mut file, layout, &coordinate.variable)?;
            if is_auxiliary(&coordinate) {
                add_coordinate(&mut file, &legal(&coordinate.variable.name), &dimensions, coordinate)?;
            }
        }
        for variable in &layout.variables {
            let dimensions = [vec![time.clone()], dimensions(&mut file, layout, variable)?].concat();
            let mut stored = add_variable(&mut file, &legal(&variable.name), &dimensions, variable)?;
            let applies = |found: &&Coordinate| found.variable.axes.iter().all(|axis| variable.axes.contains(axis));
            let auxiliary = layout.coordinates.iter().filter(is_auxiliary).filter(applies);
            let names: Vec<_> = auxiliary.map(|coordinate| legal(&coordinate.variable.name)).collect();
            put_text(&mut stored, "coordinates", &names.join(" "))?;
        }
        Ok(NetCdf { file, time, variables: layout.variables.clone(), records: 0, synced: Instant::now() })
    }

    fn put(&mut self, t: f64, values: &[Vec<f64>]) -> Result<()> {
        for (variable, values) in self.variables.iter().zip(values).filter(|(_, values)| !values.is_empty()) {
            let whole = variable.axes.iter().rev().map(|axis| Extent::from(0..axis.len));
            let extents: Vec<_> = std::iter::once(Extent::from(self.records)).chain(whole).collect();
            stored(&mut self.file, &legal(&variable.name))?.put_values(values, extents)?;
        }
        stored(&mut self.file, &self.time)?.put_value(t, self.records)?;
        self.records += 1;
        if self.synced.elapsed() > SYNC_PERIOD {
            self.file.sync()?;
            self.synced = Instant::now();
        }
        Ok(())
    }
}

impl Writer for NetCdf {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.put(t, values).map_err(io::Error::other)
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        self.file.add_attribute("esmc_status", failure.unwrap_or("complete")).map_err(io::Error::other)?;
        self.file.sync().map_err(io::Error::other)
    }
}

fn add_time(file: &mut FileMut, name: &str, origin: Option<&str>) -> Result<()> {
    file.add_unlimited_dimension(name)?;
    let mut time = file.add_variable::<f64>(name, &[name])?;
    put_text(&mut time, "long_name", "time")?;
    put_text(&mut time, "axis", "T")?;
    let Some(origin) = origin else { return put_text(&mut time, "units", "s") };
    put_text(&mut time, "standard_name", "time")?;
    put_text(&mut time, "calendar", "proleptic_gregorian")?;
    put_text(&mut time, "units", &format!("seconds since {}", origin.to_uppercase()))
}

/// The names of a variable's dimensions, slowest first. Those that are new are added, each with its coordinate.
fn dimensions(file: &mut FileMut, layout: &Layout, variable: &Variable) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (position, axis) in variable.axes.iter().enumerate().rev() {
        let repeats = variable.axes[..position].iter().filter(|earlier| earlier.name == axis.name).count();
        let mut name = legal(&axis.name);
        if repeats > 0 || axis.name == layout.time {
            name = format!("{name}_{}", repeats + 1);
        }
        if file.dimension(&name).is_none() {
            add_dimension(file, &name, axis, layout.positions(axis))?;
        }
        names.push(name);
    }
    Ok(names)
}

fn add_dimension(file: &mut FileMut, name: &str, axis: &Axis, positions: Option<&Coordinate>) -> Result<()> {
    file.add_dimension(name, axis.len)?;
    if let Some(coordinate) = positions {
        return add_coordinate(file, name, &[name.to_owned()], coordinate);
    }
    if axis.members.is_empty() {
        let subscripts: Vec<_> = (1..=axis.len as i64).collect();
        return file.add_variable::<i64>(name, &[name])?.put_values(&subscripts, 0..axis.len);
    }
    let mut members = file.add_string_variable(name, &[name])?;
    axis.members.iter().enumerate().try_for_each(|(cell, member)| members.put_string(member, cell))
}

fn add_coordinate(file: &mut FileMut, name: &str, dimensions: &[String], coordinate: &Coordinate) -> Result<()> {
    let mut stored = add_variable(file, name, dimensions, &coordinate.variable)?;
    put_text(&mut stored, "standard_name", coordinate.standard_name.as_deref().unwrap_or_default())?;
    put_text(&mut stored, "axis", coordinate.axis.as_deref().unwrap_or_default())?;
    stored.put_values(&coordinate.values, ..)
}

fn add_variable<'a>(file: &'a mut FileMut, name: &str, over: &[String], like: &Variable) -> Result<VariableMut<'a>> {
    let mut stored = file.add_variable::<f64>(name, &over.iter().map(String::as_str).collect::<Vec<_>>())?;
    put_text(&mut stored, "units", &like.units)?;
    put_text(&mut stored, "long_name", if like.description.is_empty() { &like.name } else { &like.description })?;
    Ok(stored)
}

fn stored<'a>(file: &'a mut FileMut, name: &str) -> Result<VariableMut<'a>> {
    file.variable_mut(name).ok_or_else(|| format!("the file has no variable `{name}`").into())
}

/// Sets an attribute, unless the text is empty.
fn put_text(variable: &mut VariableMut, name: &str, text: &str) -> Result<()> {
    if text.is_empty() { Ok(()) } else { variable.put_attribute(name, text.replace('\0', " ")).map(drop) }
}

/// NetCDF keeps the slash for groups, CF separates names by spaces, and a name starts with no punctuation.
fn legal(name: &str) -> String {
    let prefix = if name.starts_with(|c: char| c.is_alphanumeric() || c == '_') { "" } else { "_" };
    format!("{prefix}{}", name.replace(|c: char| c == '/' || c.is_whitespace() || c.is_control(), "_"))
}
