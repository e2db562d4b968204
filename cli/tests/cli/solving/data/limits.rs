//! Files that are damaged, or beyond a limit. None of the large ones could be read in the time or memory of a test.

use super::tables::{coded, table};
use super::*;

fn sparse(case: &Case, name: &str, len: u64) {
    std::fs::File::create(case.path(name)).unwrap().set_len(len).unwrap();
}

#[test]
fn what_a_file_declares_is_refused_before_it_is_read() {
    Case::with_files(&gathering(hourly("in/vast.nc"))).refuses("--times 1", &["has 200000000 dates, and the limit"]);
    Case::with_files(&gathering(source("in/vast.zarr"))).refuses("--times 1", &["1099511627776 cells in a chunk"]);

    for (file, from, phrase) in [
        ("in/vast.nc", coded("many", 0.into()), "has 268435457 entries, and the limit is 268435456"),
        ("in/vast.nc", coded("wide", 0.into()), "has 206158430208 bytes, and the limit is 4294967296"),
        ("in/vast.parquet", named("E"), "has 269484032 rows, and the limit is 268435456"),
        ("vast.csv", named("E"), "has 4294967297 bytes, and the limit is 4294967296"),
    ] {
        let case = Case::with_files(&table("E[rows]", source(file), &[("E", from)]));
        sparse(&case, "vast.csv", (4 << 30) + 1);
        case.refuses("--times 0 --vars E[1]", &[file, phrase]);
    }
}

#[test]
fn an_ensemble_beyond_its_limits_is_refused_before_its_rows_are_read() {
    let case = Case::new(&document("c=0", "", "(D c) = 1"));
    sparse(&case, "vast.csv", (1 << 30) + 1);
    case.refuses("--times 1 --ensemble vast.csv", &["larger than 1 GiB"]);
    case.write("many.csv", "c\n1\nword\n".to_owned() + &"1\n".repeat(esmc::Members::MOST));
    case.refuses("--times 1 --ensemble many.csv", &["more than 10000000 rows"]);
}

#[test]
fn a_damaged_header_of_classic_netcdf_is_refused_with_its_place() {
    let case = Case::new(&gathering(hourly("damaged.nc")));
    let whole = std::fs::read(FILES.join("classic.nc")).unwrap();
    let after = |name: &[u8]| whole.windows(name.len()).position(|bytes| bytes == name).unwrap() + name.len();
    let [attribute, variable] = [&b"units\0\0\0"[..], b"\x01E\0\0\0"].map(after);
    for (at, byte, phrase) in [
        (11, 0x0B, "at byte 16: a list has the wrong tag"),
        (12, 0x7F, "a name is empty or too long"),
        (20, 0xE9, "a name is not UTF-8"),
        (attribute + 3, 7, "a type is not known"),
        (attribute + 4, 0x7F, "past the end of the file"),
        (variable, 0x7F, "too many dimensions"),
        (variable + 7, 3, "a dimension that is not declared"),
    ] {
        let mut damaged = whole.clone();
        damaged[at] = byte;
        case.write("damaged.nc", damaged);
        case.refuses("--times 1", &["damaged.nc", "its header is damaged", phrase]);
    }
}

#[test]
fn a_panic_in_a_decoder_is_an_error_about_the_file() {
    let case = Case::new(&table("E[rows]", source("damaged.parquet"), &[("E", named("E"))]));
    // The page of rows now claims to be shorter than the list of its nulls, which the decoder does not check.
    let mut damaged = std::fs::read(FILES.join("plain.parquet")).unwrap();
    damaged[39] = 0;
    case.write("damaged.parquet", damaged);
    let done = case.esmc("run case.esm --times 1").expect(1, &["damaged.parquet", "it seems to be damaged"]);
    assert!(!done.err.contains("compiler bug"), "{}", done.err);
}
