//! Parquet, as a flat table. Only the wanted columns are read.

use super::fields::number;
use super::options::{Options, Wanted};
use crate::read::arrays::{Array, Arrays, ROWS};
use crate::read::limits::{self, MOST_ROWS};
use crate::read::reader::Read;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};
use std::path::Path;

pub const OPTIONS: &[&str] = &["float_columns", "null_int", "null_string"];

/// What a column holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Numbers, of which a null is NaN.
    Floats,
    /// Numbers that have no way to be missing.
    Integers,
    Texts,
}

/// What stands for a null, where the document says.
struct Nulls<'a> {
    integer: Option<f64>,
    text: Option<&'a str>,
}

pub fn read(path: &Path, options: &Options, wanted: &Wanted) -> Read<Arrays> {
    let file = SerializedFileReader::new(std::fs::File::open(path)?)?;
    let rows = file.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
    limits::check(rows.fold(0, usize::saturating_add), MOST_ROWS, "rows")?;
    let nulls = Nulls { integer: options.number("null_int")?, text: options.text("null_string")? };
    let floats = options.list("float_columns")?;
    let mut arrays = Arrays::default();
    for column in file.metadata().file_metadata().schema().get_fields() {
        let name = column.name();
        if !wanted.has(name) {
            arrays.unread.push(name.to_owned());
            continue;
        }
        let array = read_column(&file, column, floats.contains(&name), &nulls);
        arrays.insert(name, array.map_err(|why| format!("in its column `{name}`, {why}"))?);
    }
    Ok(arrays)
}

fn kind(column: &Type) -> Read<Kind> {
    let about = column.get_basic_info();
    if !column.is_primitive() || about.repetition() == Repetition::REPEATED {
        return Err("each row has several values".into());
    }
    Ok(match (column.get_physical_type(), about.converted_type()) {
        (Physical::FLOAT | Physical::DOUBLE, _) | (_, ConvertedType::DECIMAL) => Kind::Floats,
        _ if matches!(about.logical_type_ref(), Some(LogicalType::Float16 | LogicalType::Unknown)) => Kind::Floats,
        (Physical::BYTE_ARRAY, ConvertedType::UTF8 | ConvertedType::ENUM) => Kind::Texts,
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, _) => return Err("the values are raw bytes".into()),
        _ => Kind::Integers,
    })
}

/// For a column of dates, what its integers count since 1970.
fn time_unit(column: &Type) -> Option<&'static str> {
    let about = column.get_basic_info();
    Some(match (about.logical_type_ref(), about.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => match stamp.unit {
            TimeUnit::MILLIS => "milliseconds",
            TimeUnit::MICROS => "microseconds",
            TimeUnit::NANOS => "nanoseconds",
        },
        (_, ConvertedType::DATE) => "days",
        (_, ConvertedType::TIMESTAMP_MICROS) => "microseconds",
        (_, ConvertedType::TIMESTAMP_MILLIS) => "milliseconds",
        _ if column.get_physical_type() == Physical::INT96 => "milliseconds",
        _ => return None,
    })
}

fn read_column(file: &dyn FileReader, column: &TypePtr, is_float: bool, nulls: &Nulls) -> Read<Array> {
    let stored = kind(column)?;
    let kind = if is_float { Kind::Floats } else { stored };
    let root = file.metadata().file_metadata().schema().name();
    let projection = Type::group_type_builder(root).with_fields(vec![column.clone()]).build()?;

    let mut numbers = Vec::new();
    let mut texts = Vec::new();
    for (index, row) in file.get_row_iter(Some(projection))?.enumerate() {
        let Some((_, field)) = row?.into_columns().pop() else { continue };
        let unsaid = |option: &str| format!("row {index} is null; `reader_options.{option}` can say what that means");
        match (kind, field) {
            (Kind::Texts, Field::Str(text)) => texts.push(text),
            (Kind::Texts, _) => texts.push(nulls.text.ok_or_else(|| unsaid("null_string"))?.to_owned()),
            (Kind::Integers, Field::Null) => numbers.push(nulls.integer.ok_or_else(|| unsaid("null_int"))?),
            (_, field) => numbers.push(value(&field).ok_or_else(|| format!("{field} in row {index} is not a number"))?),
        }
    }

    let mut array = if kind == Kind::Texts { Array::of_texts(ROWS, texts) } else { Array::column(numbers) };
    array.description.integer_bits = (kind == Kind::Integers).then_some(64);
    Ok(time_unit(column).into_iter().fold(array, Array::counting))
}

fn value(field: &Field) -> Option<f64> {
    Some(match *field {
        Field::Null => f64::NAN,
        Field::Bool(flag) => flag.into(),
        Field::Byte(integer) => integer.into(),
        Field::Short(integer) => integer.into(),
        Field::Int(integer) | Field::Date(integer) | Field::TimeMillis(integer) => integer.into(),
        Field::UByte(integer) => integer.into(),
        Field::UShort(integer) => integer.into(),
        Field::UInt(integer) => integer.into(),
        Field::ULong(integer) => integer as f64,
        Field::Long(integer) | Field::TimeMicros(integer) => integer as f64,
        Field::TimestampMillis(count) | Field::TimestampMicros(count) => count as f64,
        Field::Float16(float) => float.into(),
        Field::Float(float) => float.into(),
        Field::Double(float) => float,
        Field::Decimal(ref decimal) => {
            // A big-endian integer in two's complement.
            let sign = if decimal.data().first().is_some_and(|&byte| byte >= 0x80) { -1 } else { 0 };
            let grow = |whole: i128, &byte: &u8| whole.checked_mul(256)?.checked_add(byte.into());
            format!("{}e{}", decimal.data().iter().try_fold(sign, grow)?, -decimal.scale()).parse().ok()?
        }
        Field::Str(ref text) => number(text)?,
        _ => return None,
    })
}
