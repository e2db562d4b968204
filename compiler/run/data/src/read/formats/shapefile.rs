//! A shapefile as a table with a row for each part of each shape, on disk or in a ZIP archive.

use super::archive::{Archive, only, read_whole};
use super::fields::number;
use super::options::{Options, Wanted};
use crate::read::arrays::{Array, Arrays, ROWS};
use crate::read::reader::{Dimension, Read};
use shapefile::dbase::{self, FieldValue};
use shapefile::record::GenericBBox;
use shapefile::record::traits::HasXY;
use shapefile::{Shape, ShapeReader};
use std::io::Cursor;
use std::path::Path;

pub const OPTIONS: &[&str] = &["member", "numeric_columns", "nvert_max"];

/// The variable that holds the vertices, as `[index, vertex, xy]`.
const GEOMETRY: &str = "geometry";
/// The other variables that the reader adds to the file's own.
const FACTS: [&str; 7] = ["shape_index", "part_index", "n_parts", "xmin", "ymin", "xmax", "ymax"];
/// The most cells of `geometry`, in which every part is as long as the longest.
const MOST_GEOMETRY: usize = 1 << 28;

type Attributes = dbase::File<Cursor<Vec<u8>>>;

/// One row.
struct Part {
    shape: usize,
    vertices: Vec<[f64; 2]>,
    /// In the order of [`FACTS`].
    facts: [f64; 7],
}

pub fn read(path: &Path, options: &Options, wanted: &Wanted) -> Read<Arrays> {
    let (shapes, attributes) = contents(path, options)?;
    let shapes = ShapeReader::new(Cursor::new(shapes))?.read()?;
    let mut attributes = attributes.map(open_attributes).transpose()?;
    if let Some(count) = attributes.as_ref().map(Attributes::num_records).filter(|&count| count != shapes.len()) {
        return Err(format!("it has {} shapes, and its `.dbf` has {count} rows", shapes.len()).into());
    }

    let mut parts = Vec::new();
    for (index, shape) in shapes.iter().enumerate() {
        let row = attributes.as_mut().and_then(|attributes| attributes.record(index));
        if !row.map_or(Ok(false), |mut row| row.is_deleted())? {
            add_parts(index, shape, &mut parts)?;
        }
    }

    let mut arrays = Arrays::default();
    for (position, name) in FACTS.into_iter().enumerate() {
        arrays.insert(name, Array::column(parts.iter().map(|part| part.facts[position]).collect()));
    }
    match wanted.has(GEOMETRY) {
        true => arrays.insert(GEOMETRY, geometry(&parts, options.count("nvert_max")?)?),
        false => arrays.unread.push(GEOMETRY.into()),
    }
    if let Some(attributes) = &mut attributes {
        add_attributes(attributes, &parts, &options.list("numeric_columns")?, wanted, &mut arrays)?;
    }
    Ok(arrays)
}

/// The bytes of the `.shp`, and of the `.dbf` beside it if there is one.
fn contents(path: &Path, options: &Options) -> Read<(Vec<u8>, Option<Vec<u8>>)> {
    let Some(archive) = Archive::open(path)? else {
        let beside =
            ["dbf", "DBF"].into_iter().find_map(|ending| std::fs::File::open(path.with_extension(ending)).ok());
        return Ok((read_whole(std::fs::File::open(path)?)?, beside.map(read_whole).transpose()?));
    };
    let names = archive.names();
    let has_ending =
        |name: &str, ending: &str| Path::new(name).extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    let member = match options.text("member")? {
        Some(member) => member.to_owned(),
        None => only(names.iter().filter(|name| has_ending(name, "shp")).cloned().collect(), "`.shp` file")?,
    };
    let stem = |name: &str| Path::new(name).with_extension("");
    let beside = names.iter().find(|name| has_ending(name, "dbf") && stem(name) == stem(&member));
    Ok((archive.read(&member)?, beside.map(|name| archive.read(name)).transpose()?))
}

fn open_attributes(mut bytes: Vec<u8>) -> Read<Attributes> {
    const DESCRIPTOR_LEN: usize = 32;
    const TYPE_AT: usize = 11;
    const END_OF_DESCRIPTORS: u8 = 0x0D;
    // The `dbase` crate rounds a column of type `F` to single precision. One of type `N` is written the same way.
    let descriptors = bytes.chunks_exact_mut(DESCRIPTOR_LEN).skip(1);
    for descriptor in descriptors.take_while(|descriptor| descriptor[0] != END_OF_DESCRIPTORS) {
        if descriptor[TYPE_AT] == b'F' {
            descriptor[TYPE_AT] = b'N';
        }
    }
    Ok(Attributes::open_with_encoding(Cursor::new(bytes), dbase::UnicodeLossy)?)
}

fn add_parts(index: usize, shape: &Shape, parts: &mut Vec<Part>) -> Read<()> {
    let (outlines, [xmin, ymin, xmax, ymax]) = match shape {
        Shape::NullShape => point([f64::NAN; 2]),
        Shape::Point(shape) => point([shape.x, shape.y]),
        Shape::PointM(shape) => point([shape.x, shape.y]),
        Shape::PointZ(shape) => point([shape.x, shape.y]),
        Shape::Multipoint(shape) => outlines([shape.points()], shape.bbox()),
        Shape::MultipointM(shape) => outlines([shape.points()], shape.bbox()),
        Shape::MultipointZ(shape) => outlines([shape.points()], shape.bbox()),
        Shape::Polyline(shape) => outlines(shape.parts(), shape.bbox()),
        Shape::PolylineM(shape) => outlines(shape.parts(), shape.bbox()),
        Shape::PolylineZ(shape) => outlines(shape.parts(), shape.bbox()),
        Shape::Polygon(shape) => outlines(shape.rings(), shape.bbox()),
        Shape::PolygonM(shape) => outlines(shape.rings(), shape.bbox()),
        Shape::PolygonZ(shape) => outlines(shape.rings(), shape.bbox()),
        Shape::Multipatch(_) => return Err("its shapes are surfaces in three dimensions, which are not read".into()),
    };
    let count = outlines.len() as f64;
    for (part, vertices) in outlines.into_iter().enumerate() {
        parts.push(Part { shape: index, vertices, facts: [index as f64, part as f64, count, xmin, ymin, xmax, ymax] });
    }
    Ok(())
}

/// The vertices of each part of a shape, and its stored box.
type Outlines = (Vec<Vec<[f64; 2]>>, [f64; 4]);

fn point([x, y]: [f64; 2]) -> Outlines {
    (vec![vec![[x, y]]], [x, y, x, y])
}

fn outlines<P: HasXY>(parts: impl IntoIterator<Item = impl AsRef<[P]>>, bounds: &GenericBBox<P>) -> Outlines {
    let vertices = parts.into_iter().map(|part| part.as_ref().iter().map(|point| [point.x(), point.y()]).collect());
    (vertices.collect(), [bounds.min.x(), bounds.min.y(), bounds.max.x(), bounds.max.y()])
}

/// Each part repeats its last vertex up to the common length, which leaves its area as it is.
fn geometry(parts: &[Part], given_len: Option<usize>) -> Read<Array> {
    let len = given_len.unwrap_or_else(|| parts.iter().map(|part| part.vertices.len()).fold(1, usize::max));
    if let Some(row) = parts.iter().position(|part| part.vertices.len() > len) {
        return Err(format!("row {row} has {} vertices, and `nvert_max` is {len}", parts[row].vertices.len()).into());
    }
    if len.saturating_mul(2 * parts.len()) > MOST_GEOMETRY {
        let rows = parts.len();
        return Err(format!("{rows} parts of {len} vertices are beyond the limit of {MOST_GEOMETRY} numbers").into());
    }
    let mut cells = Vec::new();
    for Part { vertices, .. } in parts {
        let last = vertices.last().unwrap_or(&[f64::NAN; 2]);
        cells.extend(vertices.iter().chain(std::iter::repeat(last)).take(len).flatten());
    }
    let dimensions = vec![Dimension::new(ROWS, parts.len()), Dimension::new("vertex", len), Dimension::new("xy", 2)];
    Ok(Array::of_numbers(dimensions, cells))
}

fn add_attributes(
    attributes: &mut Attributes,
    parts: &[Part],
    numeric: &[&str],
    wanted: &Wanted,
    arrays: &mut Arrays,
) -> Read<()> {
    for (position, field) in attributes.fields().to_vec().iter().enumerate() {
        let name = field.name();
        if !wanted.has(name) {
            arrays.unread.push(name.to_owned());
            continue;
        }
        if name == GEOMETRY || FACTS.contains(&name) {
            return Err(format!("its column `{name}` has the name of a variable that the reader adds").into());
        }
        let mut values = Vec::new();
        for part in parts {
            let mut row = attributes.record(part.shape).ok_or("a row is missing")?;
            values.push(row.read_field(dbase::FieldIndex(position))?);
        }
        let column = column(values, numeric.contains(&name));
        arrays.insert(name, column.map_err(|why| format!("in its column `{name}`, {why}"))?);
    }
    Ok(())
}

fn column(values: Vec<FieldValue>, is_numeric: bool) -> Read<Array> {
    let mut numbers = Vec::new();
    let mut texts = Vec::new();
    for value in values {
        match value {
            FieldValue::Numeric(number) => numbers.push(number.unwrap_or(f64::NAN)),
            FieldValue::Logical(flag) => numbers.push(flag.map_or(f64::NAN, f64::from)),
            FieldValue::Integer(integer) => numbers.push(integer.into()),
            FieldValue::Double(number) => numbers.push(number),
            FieldValue::Character(text) => texts.push(text.unwrap_or_default()),
            FieldValue::Date(date) => texts.push(date.map(|date| date.to_string()).unwrap_or_default()),
            other => return Err(format!("values of the type {} are not read", other.field_type()).into()),
        }
    }
    if is_numeric {
        for text in texts.drain(..) {
            numbers.push(number(&text).ok_or_else(|| format!("`{text}` is not a number"))?);
        }
    }
    Ok(if texts.is_empty() { Array::column(numbers) } else { Array::of_texts(ROWS, texts) })
}
