//! A Zarr store of version 2, with the same dimensions, variables and attributes as the NetCDF file.
//!
//! Chunks are not compressed, so a record can be added to one in place. It counts once the metadata say so, and those
//! are replaced whole, so the store opens with whole records whenever its writer is stopped.

use crate::netcdf::classic::{Attribute, Cells, Dataset, Variable};
use crate::netcdf::conventions;
use crate::{Layout, Writer};
use rustix::fs::{Mode, OFlags};
use serde_json::{Map, Value, json};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// A chunk has as many records as fit in so many bytes, but one at least and no more than the next.
const CHUNK_BYTES: usize = 1 << 20;
const MOST_CHUNK_RECORDS: usize = 1024;
/// Records are written once they are this many bytes. Counting them takes a file for each variable, and so waits for a
/// record that comes this long after the last count.
const MOST_WAITING_BYTES: usize = 1 << 24;
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Writes a Zarr store by the CF conventions.
pub struct Zarr {
    folder: File,
    dataset: Dataset,
    /// The time, and then the variables that have cells.
    recorded: Vec<Recorded>,
    /// The records that are in the chunks, and those that wait.
    written: usize,
    waiting: usize,
    counted_at: Option<Instant>,
}

struct Recorded {
    /// Among the dataset's variables.
    position: usize,
    record_bytes: usize,
    chunk_records: usize,
    waiting: Vec<u8>,
}

impl Zarr {
    /// Whether a path is free for a store: there is nothing, an empty folder, or a store that esmc wrote.
    pub fn may_replace(path: &Path) -> bool {
        let is_empty = || std::fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
        let attributes =
            std::fs::read(path.join(".zattrs")).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        !path.exists() || is_empty() || attributes.is_some_and(|found| found.get("esmc_output_version").is_some())
    }

    /// Writes the metadata and the coordinates to an empty folder.
    pub fn new(folder: File, layout: &Layout) -> io::Result<Self> {
        let dataset = conventions::dataset(layout);
        let mut zarr = Zarr { folder, dataset, recorded: Vec::new(), written: 0, waiting: 0, counted_at: None };
        for (position, variable) in zarr.dataset.variables.iter().enumerate() {
            rustix::fs::mkdirat(&zarr.folder, &variable.name, Mode::from_raw_mode(0o777))?;
            let bytes: Vec<u8> = match &variable.cells {
                Cells::Recorded => {
                    let record_bytes = 8 * zarr.shape(variable)[1..].iter().product::<usize>();
                    let chunk_records = (CHUNK_BYTES / record_bytes).clamp(1, MOST_CHUNK_RECORDS);
                    zarr.recorded.push(Recorded { position, record_bytes, chunk_records, waiting: Vec::new() });
                    continue;
                }
                Cells::Doubles(cells) => cells.iter().flat_map(|cell| cell.to_le_bytes()).collect(),
                Cells::Ints(cells) => cells.iter().flat_map(|cell| cell.to_le_bytes()).collect(),
                Cells::Chars(cells) => cells.clone(),
            };
            zarr.create(&chunk_key(variable, 0))?.write_all(&bytes)?;
        }
        for (key, value) in zarr.metadata("incomplete") {
            zarr.replace(&key, &value)?;
        }
        zarr.count("incomplete")?;
        Ok(zarr)
    }

    fn create(&self, key: &str) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder, key, flags, Mode::from_raw_mode(0o666))?.into())
    }

    fn replace(&self, key: &str, value: &Value) -> io::Result<()> {
        let aside = format!("{key}.new");
        let mut file = self.create(&aside)?;
        let written = file.set_len(0).and_then(|()| file.write_all(value.to_string().as_bytes()));
        if written.is_err() {
            let _ = rustix::fs::unlinkat(&self.folder, &aside, rustix::fs::AtFlags::empty());
        }
        written.and_then(|()| Ok(rustix::fs::renameat(&self.folder, &aside, &self.folder, key)?))
    }

    fn shape(&self, variable: &Variable) -> Vec<usize> {
        let len =
            |&dimension: &usize| if dimension == 0 { self.written } else { self.dataset.dimensions[dimension].len };
        variable.dimensions.iter().map(len).collect()
    }

    /// Every file of metadata, by its key.
    fn metadata(&self, status: &str) -> Map<String, Value> {
        let mut root = attributes(&self.dataset.attributes);
        root.insert("title".into(), self.dataset.title.clone().into());
        root.insert("esmc_status".into(), status.into());
        root.insert("source".into(), concat!("esmc ", env!("CARGO_PKG_VERSION")).into());
        let mut all = Map::new();
        all.insert(".zgroup".into(), json!({"zarr_format": 2}));
        all.insert(".zattrs".into(), root.into());

        let mut recorded = self.recorded.iter().peekable();
        for (position, variable) in self.dataset.variables.iter().enumerate() {
            let shape = self.shape(variable);
            let mut chunks = shape.clone();
            if let Some(own) = recorded.next_if(|own| own.position == position) {
                chunks[0] = own.chunk_records;
            }
            let dtype = match variable.cells {
                Cells::Recorded | Cells::Doubles(_) => "<f8",
                Cells::Ints(_) => "<i4",
                Cells::Chars(_) => "|S1",
            };
            let array = json!({
                "zarr_format": 2, "shape": shape, "chunks": chunks, "dtype": dtype, "order": "C",
                "fill_value": null, "compressor": null, "filters": null,
            });
            let mut own = attributes(&variable.attributes);
            let names = variable.dimensions.iter().map(|&dimension| self.dataset.dimensions[dimension].name.clone());
            own.insert("_ARRAY_DIMENSIONS".into(), names.collect());
            all.insert(format!("{}/.zarray", variable.name), array);
            all.insert(format!("{}/.zattrs", variable.name), own.into());
        }
        all
    }

    /// Adds the records that wait to their chunks. After a failure they are dropped, and none of them counts.
    fn write_waiting(&mut self) -> io::Result<()> {
        let records = std::mem::take(&mut self.waiting);
        let outcome = self.recorded.iter().try_for_each(|own| self.write_chunks(own));
        self.recorded.iter_mut().for_each(|own| own.waiting.clear());
        outcome.map(|()| self.written += records)
    }

    fn write_chunks(&self, Recorded { position, record_bytes, chunk_records, waiting }: &Recorded) -> io::Result<()> {
        let chunk_bytes = record_bytes * chunk_records;
        let mut at = self.written * record_bytes;
        let mut rest = &waiting[..];
        while !rest.is_empty() {
            let (own, later) = rest.split_at(rest.len().min(chunk_bytes - at % chunk_bytes));
            let file = self.create(&chunk_key(&self.dataset.variables[*position], at / chunk_bytes))?;
            // The last chunk has its whole size too. What is not written takes no room.
            file.set_len(chunk_bytes as u64)?;
            file.write_all_at(own, (at % chunk_bytes) as u64)?;
            at += own.len();
            rest = later;
        }
        Ok(())
    }

    /// Makes the written records count. xarray reads only the last file, which has all the others in it.
    fn count(&mut self, status: &str) -> io::Result<()> {
        let all = self.metadata(status);
        let arrays =
            self.recorded.iter().rev().map(|own| format!("{}/.zarray", self.dataset.variables[own.position].name));
        for key in arrays.chain([".zattrs".to_owned()]) {
            self.replace(&key, &all[&key])?;
        }
        self.replace(".zmetadata", &json!({"zarr_consolidated_format": 1, "metadata": all}))
    }
}

impl Writer for Zarr {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        let time = vec![t];
        let arrays = std::iter::once(&time).chain(values).filter(|cells| !cells.is_empty());
        for (own, cells) in self.recorded.iter_mut().zip(arrays) {
            assert_eq!(8 * cells.len(), own.record_bytes, "a record has the cells of the layout");
            own.waiting.extend(cells.iter().flat_map(|cell| cell.to_le_bytes()));
        }
        self.waiting += 1;

        // The second record is the one with which a store replaces an earlier one.
        let bytes: usize = self.recorded.iter().map(|own| own.waiting.len()).sum();
        let is_due = self.written < 2 || self.counted_at.is_none_or(|at| at.elapsed() >= LONGEST_WAIT);
        if is_due || bytes >= MOST_WAITING_BYTES {
            self.write_waiting()?;
        }
        if is_due {
            self.count("incomplete")?;
            self.counted_at = Some(Instant::now());
        }
        Ok(())
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        let written = self.write_waiting();
        let lost = written.as_ref().err().map(|why| format!("the last records could not be written: {why}"));
        let counted = self.count(lost.as_deref().or(failure).unwrap_or("complete"));
        written.and(counted)
    }
}

/// The key of a variable's chunk with this number along its first dimension.
fn chunk_key(variable: &Variable, number: usize) -> String {
    format!("{}/{number}{}", variable.name, ".0".repeat(variable.dimensions.len().saturating_sub(1)))
}

fn attributes(list: &[Attribute]) -> Map<String, Value> {
    let entry = |attribute: &Attribute| match attribute {
        Attribute::Text(name, text) => ((*name).to_owned(), text.clone().into()),
        Attribute::Int(name, number) => ((*name).to_owned(), (*number).into()),
    };
    list.iter().map(entry).collect()
}
