//! A file as a whole: its magic bytes, its version, its body and its checksum.

use super::error::{DecodeError, NEWEST_VERSION};
use super::reader::Reader;
use super::{cells, layer};
use crate::graph::{Circuit, Node, NodeId};
use std::io::Read;
use std::path::Path;

/// The bytes that every circuit file starts with.
const MAGIC: &[u8; 8] = b"HWCIRC\0\0";

/// The bytes of the version, and of the checksum.
const WORD: usize = 4;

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
    let version = decode_version(bytes)?;
    let (body, stored) = bytes.split_at(bytes.len() - WORD);
    let circuit = decode_body(&mut Reader::new(body, MAGIC.len() + WORD), version);
    let is_intact = stored == checksum(body).to_le_bytes();
    match circuit {
        // A file that was cut short fails its checksum too, but this cause says more.
        Err(DecodeError::Truncated { .. }) => circuit,
        _ if !is_intact => Err(DecodeError::Checksum),
        _ => circuit,
    }
}

fn decode_version(bytes: &[u8]) -> Result<u32, DecodeError> {
    // A file that ends within the magic bytes is called truncated.
    if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
        return Err(DecodeError::NotACircuit);
    }
    let mut reader = Reader::new(bytes, 0);
    reader.take(MAGIC.len(), 1, "the magic bytes")?;
    let [version] = reader.numbers("the version")?.map(|version| version as u32);
    if !(1..=NEWEST_VERSION).contains(&version) {
        return Err(DecodeError::Version(version));
    }
    Ok(version)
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
        intents: None,
    };
    layer::decode_all(reader, &mut circuit, layers, slots)?;

    if circuit.values.len() != values {
        let made = circuit.values.len();
        return Err(reader.inconsistent(format!("the header counts {values} values, and the layers make {made}")));
    }
    if reader.left() > 0 {
        return Err(reader.inconsistent(format!("{} bytes follow the last layer", reader.left())));
    }

    // The outputs come before the layers in the file, but name their values.
    for position in outputs {
        let missing = || reader.inconsistent(format!("an output is value {position}, of only {values}"));
        circuit.outputs.push(*circuit.values.get(position as usize).ok_or_else(missing)?);
    }
    Ok(circuit)
}
