//! A reader for each format, and the choice among them.

mod archive;
mod classic_header;
mod csv;
mod ff10;
mod fields;
mod geotiff;
mod netcdf;
mod options;
mod parquet;
mod shapefile;
mod zarr;

use super::arrays::Arrays;
use super::contain::{Contained, contained};
use super::download::Downloads;
use super::failure::Failure;
use super::reader::{Read, Reader};
use esmc_source::Diagnostic;
use options::Options;
pub use options::Wanted;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How to read a file, and what of it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The name of the reader. Without one, the file's ending decides.
    pub format: Option<String>,
    /// The reader's options, as a JSON object.
    pub options: Option<String>,
    /// The variables that may be asked for. Of a table, no other column is kept.
    pub wanted: Wanted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    NetCdf,
    Zarr,
    Csv,
    Ff10,
    Parquet,
    GeoTiff,
    Shapefile,
}

struct Format {
    kind: Kind,
    name: &'static str,
    endings: &'static [&'static str],
    options: &'static [&'static str],
}

const FORMATS: [Format; 7] = [
    Format { kind: Kind::NetCdf, name: "netcdf", endings: &["nc", "nc4", "nc3", "cdf", "ncf"], options: &[] },
    Format { kind: Kind::Zarr, name: "zarr", endings: &["zarr"], options: &[] },
    Format { kind: Kind::Csv, name: "csv", endings: &["csv", "tsv"], options: csv::OPTIONS },
    Format { kind: Kind::Ff10, name: "ff10", endings: &["ff10"], options: ff10::OPTIONS },
    Format { kind: Kind::Parquet, name: "parquet", endings: &["parquet", "pq"], options: parquet::OPTIONS },
    Format { kind: Kind::GeoTiff, name: "geotiff", endings: &["tif", "tiff"], options: geotiff::OPTIONS },
    Format { kind: Kind::Shapefile, name: "shapefile", endings: &["shp"], options: shapefile::OPTIONS },
];

impl Request {
    /// The path that a location names, unless it is a URL of another machine.
    pub fn local_path(location: &str) -> Option<&Path> {
        let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        match location.split_once("://") {
            Some(("file", path)) => Some(Path::new(path.strip_prefix("localhost").unwrap_or(path))),
            Some((scheme, _)) if is_scheme(scheme) => None,
            _ => Some(Path::new(location)),
        }
    }

    fn format(&self, location: &str) -> Result<&'static Format, Diagnostic> {
        let without_query = location.split('?').next().unwrap_or_default().trim_end_matches('/');
        let ending = without_query.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let (found, message) = match &self.format {
            Some(name) => {
                (FORMATS.iter().find(|format| format.name == name), format!("esmc has no reader for `{name}`"))
            }
            None => (
                FORMATS.iter().find(|format| format.endings.contains(&&*ending)),
                format!("the name `{location}` does not tell its format"),
            ),
        };
        found.ok_or_else(|| {
            let names = FORMATS.map(|format| format.name).join("`, `");
            Diagnostic::unsupported("data_format", message)
                .advise(format!("a source's `metadata.esio_format` may be `{names}`"))
        })
    }
}

/// The reader for a path or a URL, and the path that it reads, if there is one.
pub fn open(location: &str, request: &Request, downloads: &Downloads) -> Result<Opened, Failure> {
    // That a file is not there is said first, since it is all that matters to a caller with a default.
    let format = request.format(location);
    let path = match Request::local_path(location) {
        Some(path) => existing(path)?,
        None if format.as_ref().is_ok_and(|format| format.kind == Kind::Zarr) => {
            Options::new(request.options.as_deref(), "zarr", &[])?;
            let store = zarr::Zarr::remote(location, &request.wanted, downloads)?;
            return Ok((Box::new(Contained(Box::new(store))), None));
        }
        None => downloads.copy_of(location)?,
    };
    let format = format?;
    let options = Options::new(request.options.as_deref(), format.name, format.options)?;
    let reader = contained(|| open_path(format.kind, &path, &options, &request.wanted)).map_err(|why| {
        let message = format!("cannot read `{location}` as `{}`: {why}", format.name);
        let finding = Diagnostic::invalid("data_unreadable", message);
        match Request::local_path(location) {
            Some(_) => finding,
            None => finding.note(format!("its copy is `{}`; remove that to download it again", path.display())),
        }
    })?;
    Ok((Box::new(Contained(reader)), Some(path)))
}

type Opened = (Box<dyn Reader>, Option<PathBuf>);

/// The absolute form of a path, which the NetCDF library cannot take for a URL.
fn existing(path: &Path) -> Result<PathBuf, Failure> {
    let shown = path.display();
    let unreadable = |why: &dyn std::fmt::Display| {
        Failure::Bad(Diagnostic::invalid("data_unreadable", format!("cannot read `{shown}`: {why}")))
    };
    match std::fs::metadata(path) {
        Ok(found) if found.is_file() || found.is_dir() => std::path::absolute(path).map_err(|why| unreadable(&why)),
        Ok(_) => Err(unreadable(&"it is a pipe or a device, and data are read more than once")),
        Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Err(Failure::Ended(Diagnostic::invalid("data_missing", format!("there is no file `{shown}`"))))
        }
        Err(why) => Err(unreadable(&why)),
    }
}

fn open_path(kind: Kind, path: &Path, options: &Options, wanted: &Wanted) -> Read<Box<dyn Reader>> {
    let table = |arrays: Arrays| Box::new(Arc::new(arrays));
    Ok(match kind {
        Kind::NetCdf => Box::new(netcdf::NetCdf::open(path)?),
        Kind::Zarr => Box::new(zarr::Zarr::local(path)?),
        Kind::GeoTiff => Box::new(geotiff::GeoTiff::open(path, options)?),
        Kind::Csv => table(csv::read(path, options, wanted)?),
        Kind::Ff10 => table(ff10::read(path, options, wanted)?),
        Kind::Parquet => table(parquet::read(path, options, wanted)?),
        Kind::Shapefile => table(shapefile::read(path, options, wanted)?),
    })
}
