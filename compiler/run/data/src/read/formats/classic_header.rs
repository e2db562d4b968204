//! Walks the header of a classic NetCDF file before the library does, which trusts its counts and crashes or stalls.

use crate::read::reader::Read;
use std::fs::File;
use std::io::{BufReader, Read as _};

/// The tags of the three kinds of list. An empty one may have 0.
const DIMENSIONS: u64 = 0x0A;
const VARIABLES: u64 = 0x0B;
const ATTRIBUTES: u64 = 0x0C;
/// The bytes of each type, by its number from 1. The last five are of version 5 alone.
const TYPE_BYTES: [u64; 11] = [1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8];
const LONGEST_NAME: u64 = 256;
const MOST_AXES: u64 = 1024;

struct Header {
    bytes: BufReader<File>,
    version: u8,
    at: u64,
    file_len: u64,
}

/// The length of the header, if it is sound. The file is just past the four bytes that end with its version.
pub fn checked_len(file: File, version: u8) -> Read<u64> {
    let mut header = Header { file_len: file.metadata()?.len(), bytes: BufReader::new(file), version, at: 4 };
    let _records = header.count()?;
    let dimensions = header.list(DIMENSIONS, |header| header.count().map(drop))?;
    header.list(ATTRIBUTES, Header::attribute)?;
    header.list(VARIABLES, |header| header.variable(dimensions))?;
    Ok(header.at)
}

impl Header {
    /// Reads a list of named things, and gives their number.
    fn list(&mut self, tag: u64, rest_of_one: impl Fn(&mut Header) -> Read<()>) -> Read<u64> {
        let found = self.number(4)?;
        let count = self.count()?;
        self.require(found == tag || (found, count) == (0, 0), "a list has the wrong tag")?;
        for _ in 0..count {
            self.name()?;
            rest_of_one(self)?;
        }
        Ok(count)
    }

    fn name(&mut self) -> Read<()> {
        let len = self.count()?;
        self.require((1..=LONGEST_NAME).contains(&len), "a name is empty or too long")?;
        let mut name = vec![0; len.next_multiple_of(4) as usize];
        self.fill(&mut name)?;
        self.require(str::from_utf8(&name[..len as usize]).is_ok(), "a name is not UTF-8")
    }

    fn attribute(&mut self) -> Read<()> {
        let len = self.type_bytes()?.saturating_mul(self.count()?);
        let padded = len.min(self.file_len).next_multiple_of(4);
        self.advance(padded)?;
        Ok(self.bytes.seek_relative(padded as i64)?)
    }

    fn variable(&mut self, dimensions: u64) -> Read<()> {
        let axes = self.count()?;
        self.require(axes <= MOST_AXES, "a variable has too many dimensions")?;
        for _ in 0..axes {
            let dimension = self.count()?;
            self.require(dimension < dimensions, "a variable has a dimension that is not declared")?;
        }
        self.list(ATTRIBUTES, Header::attribute)?;
        self.type_bytes()?;
        let _size = self.count()?;
        let _start = self.number(if self.version == 1 { 4 } else { 8 })?;
        Ok(())
    }

    fn type_bytes(&mut self) -> Read<u64> {
        let number = self.number(4)? as usize;
        self.require((1..=if self.version == 5 { 11 } else { 6 }).contains(&number), "a type is not known")?;
        Ok(TYPE_BYTES[number - 1])
    }

    fn count(&mut self) -> Read<u64> {
        self.number(if self.version == 5 { 8 } else { 4 })
    }

    fn number(&mut self, len: usize) -> Read<u64> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes[8 - len..])?;
        Ok(u64::from_be_bytes(bytes))
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Read<()> {
        self.advance(bytes.len() as u64)?;
        Ok(self.bytes.read_exact(bytes)?)
    }

    fn advance(&mut self, len: u64) -> Read<()> {
        self.require(len <= self.file_len.saturating_sub(self.at), "it goes on past the end of the file")?;
        self.at += len;
        Ok(())
    }

    fn require(&self, holds: bool, otherwise: &str) -> Read<()> {
        if holds {
            Ok(())
        } else {
            Err(format!("its header is damaged or cut short at byte {}: {otherwise}", self.at).into())
        }
    }
}
