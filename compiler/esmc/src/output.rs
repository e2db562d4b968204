//! Writes a run as CSV, NetCDF, Zarr or a plot.
//!
//! ```no_run
//! use esmc::output::{Format, Output};
//!
//! let model = esmc::Model::load("smog.esm", &Default::default())?;
//! model.solver(&Default::default())?.run(&mut Output::file("smog.nc", Format::NetCdf))?;
//! # Ok::<(), esmc::Error>(())
//! ```

use crate::Sink;
use esmc_data::{Csv, NetCdf, Writer, Zarr};
use esmc_files::{Contents, FolderReplacement, Replacement};
use esmc_plot::{Image, Plot};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub use esmc_data::{Axis, Coordinate, Dates, Layout, MemberAxis, Variable, cf};
pub use esmc_plot::PlotOptions;

/// The form of an output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A row for each record, and a column for each cell.
    Csv,
    /// A variable for each variable, with units and coordinates.
    NetCdf,
    /// The same variables, in a Zarr store, which is a folder.
    Zarr,
    /// A plot, as vectors.
    Svg,
    /// A plot, as pixels.
    Png,
}

/// Takes rows of CSV, each in one call of `write_all`.
pub type Rows = Box<dyn Write + Send>;

/// A sink that writes a file or a stream.
///
/// A new file takes the place of an earlier one once it is worth more: when the run is complete, or has a record from
/// beyond its start. Tables that replace nothing are in place from the first step.
pub struct Output {
    destination: Destination,
    /// Present from the start of a run to its finish.
    open: Option<Open>,
    plot: PlotOptions,
    left_out: usize,
    is_spared: bool,
}

enum Destination {
    File {
        path: PathBuf,
        format: Format,
        rows: fn(File) -> io::Result<Rows>,
    },
    /// The first run takes it.
    Stream(Option<Rows>),
}

struct Open {
    writer: Box<dyn Writer + Send>,
    file: Option<Place>,
    /// The latest values of the parameters that a restart needs, if the format holds them.
    carried: Vec<Vec<f64>>,
    /// Whether the file is written record by record, and not all at the end.
    grows: bool,
    start: f64,
    /// Whether it has a record from beyond the start.
    has_news: bool,
}

/// New contents for a path.
enum Place {
    File(Replacement),
    Folder(FolderReplacement),
}

impl Place {
    fn new(path: &Path, format: Format) -> io::Result<Place> {
        Ok(match format {
            // Whatever the folder holds would be removed.
            Format::Zarr if !Zarr::may_replace(path) => {
                return Err(io::Error::other("something is there that is not a store which esmc wrote"));
            }
            Format::Zarr => Place::Folder(FolderReplacement::new(path)?),
            // NetCDF goes back to its header to count each record.
            Format::NetCdf => Place::File(Replacement::new(path, Contents::Revised)?),
            _ => Place::File(Replacement::new(path, Contents::Data)?),
        })
    }

    fn handle(&self) -> io::Result<File> {
        match self {
            Place::File(new) => new.file().try_clone(),
            Place::Folder(new) => new.folder().try_clone(),
        }
    }

    fn has_earlier(&self) -> bool {
        match self {
            Place::File(new) => new.has_earlier(),
            Place::Folder(new) => new.has_earlier(),
        }
    }

    fn show(&mut self) -> io::Result<()> {
        match self {
            Place::File(new) => new.show(),
            Place::Folder(new) => new.show(),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Place::File(new) => new.finish(),
            Place::Folder(mut new) => new.show(),
        }
    }
}

impl Format {
    /// The format that a file's extension names, in any case: `csv`, `nc`, `zarr`, `svg` or `png`.
    pub fn of(path: &Path) -> Option<Format> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "csv" => Some(Format::Csv),
            "nc" => Some(Format::NetCdf),
            "zarr" => Some(Format::Zarr),
            "svg" => Some(Format::Svg),
            "png" => Some(Format::Png),
            _ => None,
        }
    }
}

impl Output {
    /// Writes to a file, which is not touched until a run starts.
    pub fn file(path: impl Into<PathBuf>, format: Format) -> Output {
        Output::to(Destination::File { path: path.into(), format, rows: |file| Ok(Box::new(file)) })
    }

    /// Writes CSV to a file, through what `rows` makes of the open file. That can keep a row whole on a full disk.
    pub fn csv_file_through(path: impl Into<PathBuf>, rows: fn(File) -> io::Result<Rows>) -> Output {
        Output::to(Destination::File { path: path.into(), format: Format::Csv, rows })
    }

    /// Writes one run as CSV to a stream.
    pub fn csv_stream(rows: impl Write + Send + 'static) -> Output {
        Output::to(Destination::Stream(Some(Box::new(rows))))
    }

    /// Chooses the level and the times that a plot shows. Other formats hold everything.
    pub fn showing(self, plot: PlotOptions) -> Output {
        Output { plot, ..self }
    }

    fn to(destination: Destination) -> Output {
        Output { destination, open: None, plot: PlotOptions::default(), left_out: 0, is_spared: false }
    }

    /// Tries what writing a file will need, and leaves no trace. A FIFO is not tried, since its reader would notice.
    pub fn check(path: &Path) -> io::Result<()> {
        if esmc_files::is_stream(path) {
            return Ok(());
        }
        match Place::new(path, Format::of(path).unwrap_or(Format::Csv)) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => Err(io::Error::other("there is no such folder")),
            tried => tried.map(drop),
        }
    }

    /// For a plot that has started, how many of the variables it has no room for.
    pub fn left_out(&self) -> usize {
        self.left_out
    }

    /// Whether the run stopped with no record beyond its start, so that an earlier file was left as it was.
    pub fn is_spared(&self) -> bool {
        self.is_spared
    }

    fn open(&mut self) -> io::Result<&mut Open> {
        self.open.as_mut().ok_or_else(|| io::Error::other("the output is not open"))
    }
}

impl Open {
    fn is_worth_keeping(&self) -> bool {
        self.has_news || !self.file.as_ref().is_some_and(Place::has_earlier)
    }

    /// Puts a file that grows in place, so that it can be read during the run and outlives SIGKILL.
    fn show(&mut self) -> io::Result<()> {
        let is_due = self.grows && self.is_worth_keeping();
        self.file.as_mut().filter(|_| is_due).map_or(Ok(()), Place::show)
    }
}

impl Sink for Output {
    fn start(&mut self, layout: &Layout, span @ [start, _]: [f64; 2]) -> io::Result<()> {
        self.is_spared = false;
        let (path, format, rows) = match &mut self.destination {
            Destination::File { path, format, rows } => (path, *format, rows),
            Destination::Stream(rows) => {
                let rows = rows.take().ok_or_else(|| io::Error::other("the stream has had its run"))?;
                let writer = Box::new(Csv::new(rows, layout)?);
                self.open = Some(Open { writer, file: None, carried: Vec::new(), grows: true, start, has_news: false });
                return Ok(());
            }
        };
        let new = Place::new(path, format)?;
        let file = new.handle()?;
        let carried = if matches!(format, Format::NetCdf | Format::Zarr) { &layout.carried[..] } else { &[] };
        let with_carried = || Layout { variables: [&layout.variables[..], carried].concat(), ..layout.clone() };
        let mut plot = |file, image| {
            let plot = Plot::new(BufWriter::new(file), image, layout, span, &self.plot)?;
            self.left_out = plot.left_out();
            io::Result::Ok(Box::new(plot))
        };
        let writer: Box<dyn Writer + Send> = match format {
            Format::Csv => Box::new(Csv::new(rows(file)?, layout)?),
            Format::NetCdf => Box::new(NetCdf::new(file, &with_carried())?),
            Format::Zarr => Box::new(Zarr::new(file, &with_carried())?),
            Format::Svg => plot(file, Image::Svg)?,
            Format::Png => plot(file, Image::Png)?,
        };
        let grows = matches!(format, Format::Csv | Format::NetCdf | Format::Zarr);
        let unknown = |variable: &Variable| vec![f64::NAN; variable.axes.iter().map(|axis| axis.len).product()];
        let carried = carried.iter().map(unknown).collect();
        self.open = Some(Open { writer, file: Some(new), carried, grows, start, has_news: false });
        Ok(())
    }

    fn carry(&mut self, values: &[Vec<f64>]) -> io::Result<()> {
        self.open()?.carried.iter_mut().zip(values).for_each(|(kept, cells)| kept.clone_from(cells));
        Ok(())
    }

    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        let open = self.open()?;
        match open.carried.is_empty() {
            true => open.writer.record(t, values)?,
            false => open.writer.record(t, &[values, &open.carried].concat())?,
        }
        open.has_news |= t > open.start;
        open.show()
    }

    fn progress(&mut self, _: f64) -> io::Result<()> {
        self.open()?.show()
    }

    fn finish(&mut self, stop: Option<&str>) -> io::Result<()> {
        let Some(mut open) = self.open.take() else { return Ok(()) };
        self.is_spared = stop.is_some() && !open.is_worth_keeping();
        if self.is_spared {
            return Ok(());
        }
        open.writer.finish(stop)?;
        open.file.map_or(Ok(()), Place::finish)
    }
}

impl std::fmt::Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Output");
        if let Destination::File { path, format, .. } = &self.destination {
            fields.field("path", path).field("format", format);
        }
        fields.finish_non_exhaustive()
    }
}
