//! Decodes what a file declares about its inputs: ranges, then grids from version 2, then variants
//! and value sets from version 3.

use super::error::DecodeError;
use super::reader::Reader;
use crate::graph::MAX_WHOLE;
use esmc_plan::circuit::{CellRule, Domain, Variant};

const NO_TAG: usize = u32::MAX as usize;

pub fn decode(reader: &mut Reader, version: u32, inputs: usize, value_sets: usize) -> Result<Domain, DecodeError> {
    let mut cells = Vec::new();
    for number in 0..inputs {
        cells.push(decode_cell(reader, version, number)?);
    }
    decode_value_sets(reader, value_sets, &mut cells)?;
    Ok(Domain { cells })
}

/// Each set names its cell, and those ascend.
fn decode_value_sets(reader: &mut Reader, sets: usize, cells: &mut [CellRule]) -> Result<(), DecodeError> {
    let mut least = 0;
    for _ in 0..sets {
        let [number, count] = reader.numbers("a value set")?;
        let Some(cell) = cells.get_mut(number).filter(|_| number >= least) else {
            return Err(
                reader.inconsistent(format!("a value set names cell {number}, which is missing or out of order"))
            );
        };
        if count == 0 {
            return Err(reader.inconsistent(format!("the value set of cell {number} is empty")));
        }
        cell.values = Some(reader.floats(count, "a value set")?);
        least = number + 1;
    }
    Ok(())
}

fn decode_cell(reader: &mut Reader, version: u32, number: usize) -> Result<CellRule, DecodeError> {
    const PART: &str = "the inputs";
    let low = reader.double(PART)?;
    let high = reader.double(PART)?;
    if low.is_nan() || high.is_nan() || low > high {
        return Err(reader.inconsistent(format!("cell {number} has the empty range {low:?} to {high:?}")));
    }
    let step = if version >= 2 { reader.double(PART)? } else { 0.0 };
    if step != 0.0 && !is_grid(step) {
        return Err(reader.inconsistent(format!("the grid of cell {number}, {step:?}, is not a binary32 power of two")));
    }
    let [tag, variant] = if version >= 3 { reader.numbers(PART)? } else { [NO_TAG, 0] };
    if tag != NO_TAG && tag >= number {
        return Err(reader.inconsistent(format!("the tag of cell {number} is cell {tag}, which is not before it")));
    }
    if tag != NO_TAG && variant > MAX_WHOLE {
        return Err(reader.inconsistent(format!("cell {number} belongs to variant {variant}, which no tag can hold")));
    }
    Ok(CellRule {
        low: at_least(low),
        high: -at_least(-high),
        step: (step != 0.0).then_some(step as f32),
        variant: (tag != NO_TAG).then_some(Variant { tag, value: variant as f32 }),
        values: None,
    })
}

fn is_grid(step: f64) -> bool {
    let fraction = step.to_bits() << 12;
    fraction == 0 && (f64::from(f32::from_bits(1))..=f64::from(f32::MAX)).contains(&step)
}

/// The least binary32 number that is not below `bound`.
fn at_least(bound: f64) -> f32 {
    let nearest = bound as f32;
    if f64::from(nearest) < bound { nearest.next_up() } else { nearest }
}
