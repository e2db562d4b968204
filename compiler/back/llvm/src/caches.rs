//! The size of this machine's cache, as Linux lists it.

use std::path::Path;

/// The bytes of the first CPU's second level. Some containers list none.
pub(crate) fn of_host() -> Option<i64> {
    listed_in(Path::new("/sys/devices/system/cpu/cpu0/cache"))
}

fn listed_in(folder: &Path) -> Option<i64> {
    let read = |entry: &Path, name: &str| std::fs::read_to_string(entry.join(name)).unwrap_or_default();
    let mut entries = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    let second = entries.find(|entry| read(entry, "level").trim() == "2")?;
    let kilobytes: u32 = read(&second, "size").trim().strip_suffix('K')?.parse().ok()?;
    (kilobytes > 0).then_some(i64::from(kilobytes) << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_level_is_found_if_it_is_listed() {
        let folder = tempfile::tempdir().unwrap();
        for (level, size, found) in [(1, "48K\n", None), (2, "1280K\n", Some(1280 << 10))] {
            let entry = folder.path().join(format!("index{level}"));
            std::fs::create_dir(&entry).unwrap();
            std::fs::write(entry.join("level"), format!("{level}\n")).unwrap();
            std::fs::write(entry.join("size"), size).unwrap();
            assert_eq!(listed_in(folder.path()), found);
        }
    }
}
