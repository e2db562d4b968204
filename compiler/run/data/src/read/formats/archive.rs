//! Tables are read whole, from a file or from the members of a ZIP archive.

use crate::read::limits::{self, MOST_BYTES};
use crate::read::reader::Read;
use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read as _;
use std::path::Path;

fn check_len(len: u64) -> Read<()> {
    limits::check(len as usize, MOST_BYTES, "bytes")
}

pub fn read_whole(mut file: File) -> Read<Vec<u8>> {
    check_len(file.metadata()?.len())?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub struct Archive {
    archive: ZipArchive<FileReader>,
    /// Its files by name. What macOS adds beside each is left out.
    members: BTreeMap<String, Member>,
}

struct Member {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
}

impl Archive {
    /// The archive at a path, if that is one.
    pub fn open(path: &Path) -> Read<Option<Archive>> {
        let mut file = File::open(path)?;
        let mut magic = Vec::new();
        file.by_ref().take(4).read_to_end(&mut magic)?;
        if magic != b"PK\x03\x04" {
            return Ok(None);
        }
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(file, &mut buffer)?;
        let mut members = BTreeMap::new();
        let mut entries = archive.entries(&mut buffer);
        while let Some(entry) = entries.next_entry()? {
            let name = String::from_utf8_lossy(entry.file_path().as_bytes()).into_owned();
            if !entry.is_dir() && !name.starts_with("__MACOSX/") {
                members.insert(name, Member { place: entry.wayfinder(), method: entry.compression_method() });
            }
        }
        Ok(Some(Archive { archive, members }))
    }

    /// The names of its files, in order.
    pub fn names(&self) -> Vec<String> {
        self.members.keys().cloned().collect()
    }

    pub fn read(&self, name: &str) -> Read<Vec<u8>> {
        let Member { place, method } = self.members.get(name).ok_or_else(|| format!("it has no member `{name}`"))?;
        check_len(place.uncompressed_size_hint())?;
        let entry = self.archive.get_entry(*place)?;
        let unpacked: Box<dyn std::io::Read> = match *method {
            CompressionMethod::STORE => Box::new(entry.reader()),
            CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(entry.reader())),
            _ => return Err(format!("its member `{name}` is compressed, and not by Deflate; unpack it first").into()),
        };
        // The stated size may be false, so no more than one byte beyond it is unpacked.
        let stated = place.uncompressed_size_hint();
        let mut bytes = Vec::new();
        entry.verifying_reader(unpacked).take(stated + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > stated {
            return Err(format!("its member `{name}` is longer than the {stated} bytes that it states").into());
        }
        Ok(bytes)
    }
}

/// The one of some members, where the document names none.
pub fn only(mut names: Vec<String>, what: &str) -> Read<String> {
    match names.len() {
        0 => Err(format!("it holds no {what}").into()),
        1 => Ok(names.remove(0)),
        count => {
            names.truncate(10);
            let listed = names.join("`, `");
            Err(format!("it holds {count} {what}s, such as `{listed}`; choose in `reader_options.member`").into())
        }
    }
}
