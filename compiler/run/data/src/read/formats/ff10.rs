//! SMOKE's FF10 inventory of point sources: CSV with fixed columns, bare or in a ZIP archive.

use super::archive::{Archive, only, read_whole};
use super::fields::{Decimal, Table, for_each_row};
use super::options::{Options, Wanted};
use crate::read::arrays::Arrays;
use crate::read::reader::Read;
use std::path::Path;

pub const OPTIONS: &[&str] = &["member", "members", "member_glob", "skip_header_row", "numeric_columns", "kind"];

const COLUMNS: &str = "COUNTRY_CD REGION_CD TRIBAL_CODE FACILITY_ID UNIT_ID REL_POINT_ID PROCESS_ID AGY_FACILITY_ID \
    AGY_UNIT_ID AGY_REL_POINT_ID AGY_PROCESS_ID SCC POLID ANN_VALUE ANN_PCT_RED FACILITY_NAME ERPTYPE STKHGT STKDIAM \
    STKTEMP STKFLOW STKVEL NAICS LONGITUDE LATITUDE LL_DATUM HORIZ_COLL_MTHD DESIGN_CAPACITY DESIGN_CAPACITY_UNITS \
    REG_CODES FAC_SOURCE_TYPE UNIT_TYPE_CODE CONTROL_IDS CONTROL_MEASURES CURRENT_COST CUMULATIVE_COST \
    PROJECTION_FACTOR SUBMITTER_FAC_ID CALC_METHOD DATA_SET_ID FACIL_CATEGORY_CODE ORIS_FACILITY_CODE ORIS_BOILER_ID \
    IPM_YN CALC_YEAR DATE_UPDATED FUG_HEIGHT FUG_WIDTH_XDIM FUG_LENGTH_YDIM FUG_ANGLE ZIPCODE \
    ANNUAL_AVG_HOURS_PER_YEAR JAN_VALUE FEB_VALUE MAR_VALUE APR_VALUE MAY_VALUE JUN_VALUE JUL_VALUE AUG_VALUE \
    SEP_VALUE OCT_VALUE NOV_VALUE DEC_VALUE JAN_PCTRED FEB_PCTRED MAR_PCTRED APR_PCTRED MAY_PCTRED JUN_PCTRED \
    JUL_PCTRED AUG_PCTRED SEP_PCTRED OCT_PCTRED NOV_PCTRED DEC_PCTRED COMMENT";

pub fn read(path: &Path, options: &Options, wanted: &Wanted) -> Read<Arrays> {
    if options.text("kind")?.is_some_and(|kind| kind != "point") {
        return Err("the only `kind` that is read is `point`".into());
    }
    options.list("numeric_columns")?;
    let has_header = options.flag("skip_header_row")?;
    let mut table = Table::new(COLUMNS.split(' '), wanted)?;
    match Archive::open(path)? {
        None => add_rows(&read_whole(std::fs::File::open(path)?)?, has_header, &mut table)?,
        Some(archive) => {
            for name in members(&archive, options)? {
                let bytes = archive.read(&name)?;
                add_rows(&bytes, has_header, &mut table).map_err(|why| format!("in its member `{name}`, {why}"))?;
            }
        }
    }
    Ok(table.finish(Decimal::Point))
}

/// The members that the options choose, in the order of their names.
fn members(archive: &Archive, options: &Options) -> Read<Vec<String>> {
    let mut chosen: Vec<String> = options.list("members")?.into_iter().map(String::from).collect();
    if let Some(glob) = options.text("member_glob")? {
        let pattern = glob::Pattern::new(glob)?;
        let matches: Vec<String> = archive.names().into_iter().filter(|name| pattern.matches(name)).collect();
        if matches.is_empty() {
            return Err(format!("no member matches `{glob}`").into());
        }
        chosen.extend(matches);
    }
    match options.text("member")? {
        Some(_) if !chosen.is_empty() => return Err("`member` excludes `members` and `member_glob`".into()),
        Some(name) => chosen.push(name.to_owned()),
        None if chosen.is_empty() => chosen.push(only(archive.names(), "file")?),
        None => {}
    }
    chosen.sort();
    chosen.dedup();
    Ok(chosen)
}

fn add_rows(bytes: &[u8], has_header: bool, table: &mut Table) -> Read<()> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    table.check_room(&text)?;
    let width = COLUMNS.split(' ').count();
    let mut is_first = true;
    for_each_row(&text, b',', Some(b'#'), |row, line| {
        if row.iter().all(|field| field.trim().is_empty()) {
            return Ok(true);
        }
        let is_header = row[0].trim().eq_ignore_ascii_case("country_cd");
        match (std::mem::take(&mut is_first), is_header) {
            (true, true) => {}
            (true, false) if has_header => {
                return Err(format!("line {line} is not the header that `skip_header_row` promises").into());
            }
            _ if row.len() != width => {
                return Err(format!("line {line} has {} fields, and FF10_POINT has {width}", row.len()).into());
            }
            _ => table.push(row, line),
        }
        Ok(true)
    })
}
