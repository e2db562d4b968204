//! Zarr 2 and 3, through `zarrs`. Of a remote store, only the chunks that are read are downloaded.

use super::options::Wanted;
use crate::read::download::Downloads;
use crate::read::failure::Failure;
use crate::read::limits::{self, MOST_BYTES, MOST_CELLS};
use crate::read::reader::{Attribute, Block, Description, Dimension, IS_TEXT, Read, Reader};
use esmc_source::Diagnostic;
use serde_json::Value;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use zarrs::array::{
    ArrayBytes, ArrayCreateError, ArrayMetadata, ArrayShardedExt, ArraySubset, ElementOwned, data_type,
};
use zarrs::filesystem::FilesystemStore;
use zarrs::storage::byte_range::{ByteRangeIterator, extract_byte_ranges_read_seek};
use zarrs::storage::{MaybeBytesIterator, ReadableStorageTraits, StorageError, StoreKey};

/// The files that make a folder an array, in either version.
const ARRAY_MARKS: [&str; 2] = ["zarr.json", ".zarray"];

type Array = zarrs::array::Array<dyn ReadableStorageTraits>;

pub struct Zarr {
    store: Arc<dyn ReadableStorageTraits>,
    folder: Option<PathBuf>,
    arrays: HashMap<String, Array>,
}

impl Zarr {
    pub fn local(path: &Path) -> Read<Zarr> {
        if !path.is_dir() {
            return Err("a store is a folder".into());
        }
        Ok(Zarr { store: Arc::new(FilesystemStore::new(path)?), folder: Some(path.to_owned()), arrays: HashMap::new() })
    }

    /// A store cannot be listed, so it is there if it has a root, or any array that is wanted.
    pub fn remote(url: &str, wanted: &Wanted, downloads: &Downloads) -> Result<Zarr, Failure> {
        let store = Remote { url: url.trim_end_matches('/').to_owned(), downloads: downloads.clone() };
        let mut names: Vec<&String> = wanted.numbers.iter().collect();
        names.sort();
        let of_arrays = names.into_iter().flat_map(|name| ARRAY_MARKS.map(|mark| format!("{name}/{mark}")));
        for key in ["zarr.json".to_owned(), ".zgroup".to_owned()].into_iter().chain(of_arrays) {
            if store.copy_of(&key)?.is_some() {
                return Ok(Zarr { store: Arc::new(store), folder: None, arrays: HashMap::new() });
            }
        }
        Err(Failure::Ended(Diagnostic::invalid("data_missing", format!("the server has no store at `{url}`"))))
    }

    /// Bytes are asked for, and not each type of element, so that the library's generic code is compiled once.
    fn bytes(&self, name: &str, ranges: &[Range<usize>]) -> Read<ArrayBytes<'static>> {
        let ranges: Vec<Range<u64>> = ranges.iter().map(|range| range.start as u64..range.end as u64).collect();
        Ok(self.arrays[name].retrieve_array_subset(&ArraySubset::new_with_ranges(&ranges))?)
    }
}

/// How the elements of an array are numbers.
struct Numeric {
    integer_bits: Option<u32>,
    decode: fn(&[u8]) -> Block,
}

fn numeric(array: &Array) -> Option<Numeric> {
    macro_rules! decoder {
        ($block:ident, $type:ty) => {
            |bytes| Block::$block(bytes.as_chunks().0.iter().map(|&cell| <$type>::from_ne_bytes(cell) as _).collect())
        };
    }
    let float = |decode| Numeric { integer_bits: None, decode };
    let integer = |bits, decode| Numeric { integer_bits: Some(bits), decode };
    let known = [
        (data_type::float32(), float(decoder!(Single, f32))),
        (data_type::float64(), float(decoder!(Double, f64))),
        (data_type::bool(), float(decoder!(Double, u8))),
        (data_type::int8(), integer(8, decoder!(Double, i8))),
        (data_type::int16(), integer(16, decoder!(Double, i16))),
        (data_type::int32(), integer(32, decoder!(Double, i32))),
        (data_type::int64(), integer(64, decoder!(Double, i64))),
        (data_type::uint8(), integer(8, decoder!(Double, u8))),
        (data_type::uint16(), integer(16, decoder!(Double, u16))),
        (data_type::uint32(), integer(32, decoder!(Double, u32))),
        (data_type::uint64(), integer(64, decoder!(Double, u64))),
    ];
    known.into_iter().find(|(ty, _)| ty == array.data_type()).map(|(_, numeric)| numeric)
}

fn is_text(array: &Array) -> bool {
    *array.data_type() == data_type::string() || array.data_type().is::<data_type::FixedLengthUTF32DataType>()
}

fn attribute(value: &Value) -> Option<Attribute> {
    Some(match value {
        Value::String(text) => Attribute::Text(text.clone()),
        Value::Array(items) => Attribute::Numbers(items.iter().map(Value::as_f64).collect::<Option<_>>()?),
        _ => Attribute::Numbers(vec![value.as_f64()?]),
    })
}

/// xarray writes the `_FillValue` of floats in version 3 as the eight bytes of a double, in Base64.
fn encoded_fill(text: &str) -> Option<f64> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digits = text.strip_suffix('=').filter(|digits| digits.len() == 11)?;
    let value = |digit| DIGITS.iter().position(|&known| known == digit);
    let bits = digits.bytes().try_fold(0_u128, |bits, digit| Some(bits << 6 | value(digit)? as u128))?;
    Some(f64::from_le_bytes(((bits >> 2) as u64).to_be_bytes()))
}

/// A store's `fill_value` is data. Only for packed integers in version 2, where xarray keeps `_FillValue` there, does
/// one other than 0 mean "missing".
fn packed_fill(array: &Array, numeric: &Numeric) -> Option<f64> {
    let is_packed = numeric.integer_bits.is_some() && array.attributes().contains_key("scale_factor");
    let Block::Double(fill) = (numeric.decode)(array.fill_value().as_ne_bytes()) else { return None };
    fill.first().copied().filter(|&fill| is_packed && fill != 0.0 && matches!(array.metadata(), ArrayMetadata::V2(_)))
}

fn description(array: &Array) -> Description {
    let name = |axis: usize| match array.dimension_names() {
        Some(names) => names.get(axis)?.clone(),
        None => Some(array.attributes().get("_ARRAY_DIMENSIONS")?.get(axis)?.as_str()?.to_owned()),
    };
    let dimension = |(axis, &len): (usize, &u64)| Dimension::new(name(axis).unwrap_or_default(), len as usize);
    let chunks = array.subchunk_shape().or_else(|| array.chunk_shape(&vec![0; array.shape().len()]).ok());
    let attributes = array.attributes().iter().filter_map(|(name, value)| Some((name.clone(), attribute(value)?)));
    let encoded = array.attributes().get("_FillValue").and_then(Value::as_str).and_then(encoded_fill);
    let numeric = numeric(array);
    Description {
        dimensions: array.shape().iter().enumerate().map(dimension).collect(),
        is_text: is_text(array),
        attributes: attributes.collect(),
        chunks: chunks.map(|chunks| chunks.iter().map(|len| len.get() as usize).collect()),
        implied_fill: encoded.or_else(|| packed_fill(array, numeric.as_ref()?)),
        integer_bits: numeric.and_then(|numeric| numeric.integer_bits),
    }
}

impl Reader for Zarr {
    fn names(&self) -> Vec<String> {
        let entries = self.folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let arrays = entries.filter(|entry| ARRAY_MARKS.iter().any(|mark| entry.path().join(mark).exists()));
        let mut names: Vec<String> = arrays.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    fn describe(&mut self, name: &str) -> Read<Option<Description>> {
        let array = match Array::open(self.store.clone(), &format!("/{}", name.trim_start_matches('/'))) {
            Err(ArrayCreateError::MissingMetadata | ArrayCreateError::NodePathError(_)) => return Ok(None),
            opened => opened?,
        };
        let description = description(&array);
        let chunk_cells = description.chunks.iter().flatten().copied().fold(1, usize::saturating_mul);
        limits::check(chunk_cells, MOST_CELLS, "cells in a chunk")?;
        self.arrays.insert(name.to_owned(), array);
        Ok(Some(description))
    }

    fn block(&mut self, name: &str, ranges: &[Range<usize>]) -> Read<Block> {
        let array = &self.arrays[name];
        match numeric(array) {
            Some(numeric) => Ok((numeric.decode)(&self.bytes(name, ranges)?.into_fixed()?)),
            None if is_text(array) => Err(IS_TEXT.into()),
            None => Err(format!("its type `{}` is not read", array.data_type()).into()),
        }
    }

    fn texts(&mut self, name: &str) -> Read<Vec<String>> {
        let array = &self.arrays[name];
        let count = array.shape()[0] as usize;
        limits::check(count.saturating_mul(array.data_type().fixed_size().unwrap_or(0)), MOST_BYTES, "bytes")?;
        let bytes = self.bytes(name, std::slice::from_ref(&(0..count)))?;
        let Some(width) = array.data_type().fixed_size() else {
            return Ok(String::from_array_bytes(array.data_type(), bytes)?);
        };
        let character = |&code: &[u8; 4]| char::from_u32(u32::from_ne_bytes(code)).filter(|&found| found != '\0');
        let text = |row: &[u8]| row.as_chunks().0.iter().map_while(character).collect();
        Ok(bytes.into_fixed()?.chunks(width.max(1)).map(text).collect())
    }

    fn attribute(&self, name: &str) -> Option<Attribute> {
        let json = |key: &str| serde_json::from_slice::<Value>(&self.store.get(&StoreKey::new(key).ok()?).ok()??).ok();
        let attributes = json(".zattrs").or_else(|| json("zarr.json")?.get("attributes").cloned())?;
        attribute(attributes.get(name)?)
    }
}

/// A store on a server, each of whose objects is a file in the cache.
struct Remote {
    url: String,
    downloads: Downloads,
}

impl Remote {
    fn copy_of(&self, key: &str) -> Result<Option<PathBuf>, Failure> {
        match self.downloads.copy_of(&format!("{}/{}", self.url, key.replace(' ', "%20"))) {
            Err(Failure::Ended(_)) => Ok(None),
            copy => copy.map(Some),
        }
    }

    fn open(&self, key: &StoreKey) -> Result<Option<std::fs::File>, StorageError> {
        let copy = self.copy_of(key.as_str()).map_err(|failure| {
            let finding = failure.finding();
            StorageError::Other(finding.help().iter().fold(finding.message().to_owned(), |all, more| all + "; " + more))
        })?;
        Ok(copy.map(std::fs::File::open).transpose()?)
    }
}

impl ReadableStorageTraits for Remote {
    fn get_partial_many<'a>(
        &'a self,
        key: &StoreKey,
        ranges: ByteRangeIterator<'a>,
    ) -> Result<MaybeBytesIterator<'a>, StorageError> {
        let Some(mut file) = self.open(key)? else { return Ok(None) };
        let parts = extract_byte_ranges_read_seek(&mut file, ranges)?;
        Ok(Some(Box::new(parts.into_iter().map(|part| Ok(part.into())))))
    }

    fn size_key(&self, key: &StoreKey) -> Result<Option<u64>, StorageError> {
        Ok(self.open(key)?.map(|file| file.metadata()).transpose()?.map(|found| found.len()))
    }

    fn supports_get_partial(&self) -> bool {
        true
    }
}
