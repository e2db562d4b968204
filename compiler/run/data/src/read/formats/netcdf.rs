//! NetCDF, classic or 4, through the system's library.
//!
//! The library is not thread-safe. The `netcdf` crate takes one lock of the whole process around each call.

use super::classic_header;
use crate::read::limits::{self, MOST_BYTES};
use crate::read::reader::{Attribute, Block, Description, Dimension, IS_TEXT, Read, Reader};
use netcdf::types::{FloatType, IntType, NcVariableType};
use netcdf::{AttributeValue, Extent, Variable};
use std::ffi::{c_int, c_void};
use std::io::Read as _;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

/// The bytes of chunks that the library keeps for each variable. Records that share chunks are kept by the caller, so
/// the library's own 16 MB would only make memory grow with the run.
const CHUNK_CACHE: usize = 1 << 16;
const LONGEST_NAME: usize = 255;

/// HDF5's `H5Eset_auto2`.
type SetErrorHandler = unsafe extern "C" fn(stack: i64, handler: *const c_void, data: *mut c_void) -> c_int;

pub struct NetCdf(netcdf::File);

impl NetCdf {
    pub fn open(path: &Path) -> Read<NetCdf> {
        let mut on_disk = std::fs::File::open(path)?;
        let mut magic = Vec::new();
        on_disk.by_ref().take(4).read_to_end(&mut magic)?;
        let [b'C', b'D', b'F', version] = magic[..] else { return Ok(NetCdf(open_with_small_cache(path)?)) };

        let len = on_disk.metadata()?.len();
        let header_len = classic_header::checked_len(on_disk, version)?;
        let file = open_with_small_cache(path)?;
        // The library gives zeros for what lies beyond the end of a classic file. A writer is free to add padding.
        let cell_bytes =
            file.variables().map(|variable| cells(&variable).saturating_mul(variable.vartype().size()) as u64);
        let least = cell_bytes.fold(header_len, u64::saturating_add);
        if len < least {
            return Err(format!("it is cut short: it has {len} bytes, and its header calls for {least}").into());
        }
        Ok(NetCdf(file))
    }

    fn variable(&self, name: &str) -> Option<Variable<'_>> {
        hush();
        // The crate panics at a name that the library cannot look for.
        let is_possible = |part: &str| (1..=LONGEST_NAME).contains(&part.len()) && !part.contains('\0');
        let name = name.strip_prefix('/').unwrap_or(name);
        let can_be_there = name.split('/').all(is_possible) && (!name.contains('/') || self.0.root().is_some());
        can_be_there.then(|| self.0.variable(name))?
    }

    fn described(&self, name: &str) -> Variable<'_> {
        self.variable(name).expect("a variable is described before it is read")
    }
}

/// HDF5 prints each failed probe for an optional attribute, on every thread but the one that first used NetCDF.
///
/// The function is looked up and not linked, since a system may have several builds of HDF5, and only the one that
/// NetCDF has loaded will do.
fn hush() {
    static SET_HANDLER: LazyLock<Option<SetErrorHandler>> = LazyLock::new(|| {
        // SAFETY: The name ends in a NUL. What it finds has had this type since HDF5 1.10, and null is `None`.
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"H5Eset_auto2".as_ptr())) }
    });
    let Some(set_handler) = *SET_HANDLER else { return };
    let _lock = netcdf_sys::libnetcdf_lock.lock();
    // SAFETY: The lock is held. 0 is the calling thread's own stack, and a null handler turns the printing off.
    unsafe { set_handler(0, std::ptr::null(), std::ptr::null_mut()) };
}

/// A file takes the size of its cache from a setting of the process, which is put back for the library's other users.
fn open_with_small_cache(path: &Path) -> netcdf::Result<netcdf::File> {
    let _lock = netcdf_sys::libnetcdf_lock.lock();
    hush();
    let mut size = 0;
    let mut slots = 0;
    let mut preemption = 0.0;
    // SAFETY: The lock is held, and the pointers are to live variables of the right types.
    unsafe {
        netcdf_sys::nc_initialize();
        netcdf_sys::nc_get_chunk_cache(&mut size, &mut slots, &mut preemption);
        netcdf_sys::nc_set_chunk_cache(CHUNK_CACHE, slots, preemption);
    }
    let file = netcdf::open(path);
    // SAFETY: The lock is still held.
    unsafe { netcdf_sys::nc_set_chunk_cache(size, slots, preemption) };
    file
}

fn cells(variable: &Variable) -> usize {
    variable.dimensions().iter().map(|dimension| dimension.len()).fold(1, usize::saturating_mul)
}

fn converted(value: AttributeValue) -> Attribute {
    macro_rules! cases {
        ($($one:ident $many:ident),*) => {
            match value {
                $(AttributeValue::$one(number) => Attribute::Numbers(vec![number as f64]),)*
                $(AttributeValue::$many(numbers) => {
                    Attribute::Numbers(numbers.iter().map(|&number| number as f64).collect())
                })*
                AttributeValue::Str(text) => Attribute::Text(text),
                AttributeValue::Strs(texts) => Attribute::Text(texts.join(" ")),
            }
        };
    }
    cases!(Uchar Uchars, Schar Schars, Ushort Ushorts, Short Shorts, Uint Uints, Int Ints, Ulonglong Ulonglongs,
        Longlong Longlongs, Float Floats, Double Doubles)
}

/// What the library gives for cells that were never written. Bytes use all their values, and so have none.
fn default_fill(ty: &NcVariableType) -> Option<f64> {
    Some(match ty {
        NcVariableType::Float(_) => netcdf_sys::NC_FILL_DOUBLE,
        NcVariableType::Int(IntType::I16) => netcdf_sys::NC_FILL_SHORT.into(),
        NcVariableType::Int(IntType::I32) => netcdf_sys::NC_FILL_INT.into(),
        NcVariableType::Int(IntType::I64) => netcdf_sys::NC_FILL_INT64 as f64,
        NcVariableType::Int(IntType::U16) => u16::MAX.into(),
        NcVariableType::Int(IntType::U32) => u32::MAX.into(),
        _ => return None,
    })
}

impl Reader for NetCdf {
    fn names(&self) -> Vec<String> {
        hush();
        self.0.variables().map(|variable| variable.name()).collect()
    }

    fn describe(&mut self, name: &str) -> Read<Option<Description>> {
        let Some(variable) = self.variable(name) else { return Ok(None) };
        let ty = variable.vartype();
        let mut dimensions: Vec<Dimension> =
            variable.dimensions().iter().map(|dimension| Dimension::new(dimension.name(), dimension.len())).collect();
        if ty == NcVariableType::Char && dimensions.len() > 1 {
            // The last dimension runs along each string.
            dimensions.pop();
        }
        let entry = |found: netcdf::Attribute| Some((found.name().to_owned(), converted(found.value().ok()?)));
        let mut description = Description {
            dimensions,
            is_text: matches!(ty, NcVariableType::Char | NcVariableType::String),
            attributes: variable.attributes().filter_map(entry).collect(),
            chunks: variable.chunking()?,
            implied_fill: None,
            integer_bits: matches!(ty, NcVariableType::Int(_)).then(|| 8 * ty.size() as u32),
        };
        // Packed values may use every integer, and unsigned ones have that fill in the middle of their range.
        let decides_fill = ["_FillValue", "_Unsigned"].iter().any(|name| description.attributes.contains_key(*name));
        let is_packed = description.integer_bits.is_some() && description.attributes.contains_key("scale_factor");
        description.implied_fill = default_fill(&ty).filter(|_| !decides_fill && !is_packed);
        Ok(Some(description))
    }

    fn block(&mut self, name: &str, ranges: &[Range<usize>]) -> Read<Block> {
        let variable = self.described(name);
        let extents: Vec<Extent> = ranges.iter().map(Extent::from).collect();
        Ok(match variable.vartype() {
            NcVariableType::Float(FloatType::F32) => Block::Single(variable.get_values(extents)?),
            NcVariableType::Float(_) | NcVariableType::Int(_) => Block::Double(variable.get_values(extents)?),
            NcVariableType::Char | NcVariableType::String => return Err(IS_TEXT.into()),
            _ => return Err("its type is one that the file defines, and not a number".into()),
        })
    }

    fn texts(&mut self, name: &str) -> Read<Vec<String>> {
        let variable = self.described(name);
        if variable.vartype() == NcVariableType::String {
            return (0..variable.len()).map(|index| Ok(variable.get_string([index])?)).collect();
        }
        limits::check(cells(&variable), MOST_BYTES, "bytes")?;
        let width = variable.dimensions().get(1).map_or(1, |dimension| dimension.len()).max(1);
        let text = |row: &[u8]| String::from_utf8_lossy(row).trim_end_matches('\0').to_owned();
        let mut texts: Vec<String> = variable.get_raw_values(..)?.chunks(width).map(text).collect();
        texts.resize(variable.dimensions()[0].len(), String::new());
        Ok(texts)
    }

    fn attribute(&self, name: &str) -> Option<Attribute> {
        hush();
        Some(converted(self.0.attribute(name)?.value().ok()?))
    }
}
