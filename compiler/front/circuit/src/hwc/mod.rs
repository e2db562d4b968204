//! Decodes and checks `.hwc` files, versions 1 to 3.
//!
//! A file is a header, the domain of each input, the positions of the outputs, a list of layers, and
//! a checksum. Values are numbered in order: the inputs, then each layer's results.

mod cells;
mod layer;
mod reader;

use std::fmt;
use std::io::Read;
use std::path::Path;

use crate::graph::{Circuit, Node, NodeId};
use reader::Reader;

/// The bytes that every circuit file starts with.
const MAGIC: &[u8; 8] = b"HWCIRC\0\0";
const NEWEST_VERSION: u32 = 3;

/// Why bytes are not a circuit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// They do not start as a circuit file does.
    NotACircuit,
    /// They are in a version of the format that is not known.
    Version(u32),
    /// They end inside a part.
    Truncated {
        /// Where the part starts.
        at: usize,
        /// Its name.
        part: &'static str,
    },
    /// They do not match their checksum.
    Checksum,
    /// Their parts do not fit together.
    Inconsistent {
        /// The offset just after the field at fault.
        before: usize,
        /// What is wrong.
        cause: String,
    },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotACircuit => write!(f, "not a circuit: the file does not start with the magic bytes HWCIRC"),
            Self::Version(version) => {
                write!(f, "unsupported circuit format version {version}; versions 1 to {NEWEST_VERSION} can be read")
            }
            Self::Truncated { at, part } => {
                write!(f, "truncated or damaged circuit: the file is too short for {part} at byte {at}")
            }
            Self::Checksum => write!(f, "damaged circuit: the checksum does not match the contents"),
            Self::Inconsistent { before, cause } => write!(f, "inconsistent circuit: {cause} (before byte {before})"),
        }
    }
}

impl std::error::Error for DecodeError {}

/// Whether a file is named as a circuit or starts as one. A pipe is left unread.
pub fn is_circuit(file: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    let mut read = || std::fs::File::open(file)?.read_exact(&mut start);
    file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("hwc"))
        || (file.is_file() && read().is_ok() && start == *MAGIC)
}

/// The format's checksum: 32-bit FNV-1a.
pub fn checksum(bytes: &[u8]) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    for &byte in bytes {
        hash = (hash ^ u32::from(byte)).wrapping_mul(16_777_619);
    }
    hash
}

/// Reads a circuit, in time and memory proportional to the file.
pub fn decode(bytes: &[u8]) -> Result<Circuit, DecodeError> {
    if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
        return Err(DecodeError::NotACircuit);
    }
    let mut reader = Reader::new(bytes, 0);
    reader.take(MAGIC.len(), 1, "the magic bytes")?;
    let version = reader.numbers::<1>("the version")?[0] as u32;
    if !(1..=NEWEST_VERSION).contains(&version) {
        return Err(DecodeError::Version(version));
    }
    let (body, stored) = bytes.split_at(bytes.len() - 4);
    let circuit = decode_body(&mut Reader::new(body, MAGIC.len() + 4), version);
    let intact = stored == checksum(body).to_le_bytes();
    match circuit {
        // A file that was cut short fails its checksum too, but this cause says more.
        Err(DecodeError::Truncated { .. }) => circuit,
        _ if !intact => Err(DecodeError::Checksum),
        _ => circuit,
    }
}

fn decode_body(reader: &mut Reader, version: u32) -> Result<Circuit, DecodeError> {
    let [length] = reader.numbers("the description")?;
    let description = str::from_utf8(reader.take(length, 1, "the description")?)
        .map_err(|_| reader.inconsistent("the description is not UTF-8"))?;
    let [inputs, values, slots, outputs, layers] = reader.numbers("the header")?;
    let [value_sets] = if version >= 3 { reader.numbers("the header")? } else { [0] };
    let domain = cells::decode(reader, version, inputs, value_sets)?;
    let outputs = reader.words(outputs, "the outputs")?;

    let mut circuit = Circuit {
        version,
        description: description.to_owned(),
        domain: domain.into(),
        nodes: vec![Node::Input; inputs],
        groups: Vec::new(),
        values: (0..inputs).map(NodeId).collect(),
        outputs: Vec::new(),
        layers,
        intents: None,
    };
    layer::decode_all(reader, &mut circuit, slots)?;
    if circuit.values.len() != values {
        let made = circuit.values.len();
        return Err(reader.inconsistent(format!("the header counts {values} values, and the layers make {made}")));
    }
    if reader.left() > 0 {
        return Err(reader.inconsistent(format!("{} bytes follow the last layer", reader.left())));
    }
    for position in outputs {
        let missing = || reader.inconsistent(format!("an output is value {position}, of only {values}"));
        circuit.outputs.push(*circuit.values.get(position as usize).ok_or_else(missing)?);
    }
    Ok(circuit)
}
