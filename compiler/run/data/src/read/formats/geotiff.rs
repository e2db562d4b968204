//! GeoTIFF: the bands of a file's first image as `Band1`, `Band2`, ..., and the centres of its cells.

use super::options::Options;
use crate::read::reader::{Block, Description, Dimension, Read, Reader};
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

pub const OPTIONS: &[&str] = &["band_names"];

/// Keys of the GeoKeyDirectory, each with the value that is looked for.
const IS_PROJECTED: [u16; 2] = [1024, 1];
const PIXEL_IS_POINT: [u16; 2] = [1025, 2];
/// The most bytes of one strip or tile. Some writers put a whole image in one.
const MOST_CHUNK_BYTES: usize = 2 << 30;

pub struct GeoTiff {
    decoder: Decoder<BufReader<std::fs::File>>,
    bands: Vec<String>,
    /// What every band is.
    description: Description,
    /// Whether each band has chunks of its own.
    is_planar: bool,
    /// The centres of the rows and of the columns, if the file says where it lies.
    lines: Option<[Line; 2]>,
}

/// Evenly spaced positions.
#[derive(Clone, Copy)]
struct Line {
    origin: f64,
    step: f64,
    /// The number of steps from the origin to the first centre.
    lead: f64,
}

impl GeoTiff {
    pub fn open(path: &Path, options: &Options) -> Read<GeoTiff> {
        let mut limits = Limits::default();
        limits.decoding_buffer_size = MOST_CHUNK_BYTES;
        limits.intermediate_buffer_size = MOST_CHUNK_BYTES;
        let mut decoder = Decoder::new(BufReader::new(std::fs::File::open(path)?))?.with_limits(limits);
        check_samples(&mut decoder)?;

        let count: u16 = decoder.find_tag_unsigned(Tag::SamplesPerPixel)?.unwrap_or(1);
        let mut bands: Vec<String> = options.list("band_names")?.into_iter().map(String::from).collect();
        if bands.is_empty() {
            bands = (1..=count).map(|band| format!("Band{band}")).collect();
        } else if bands.len() != usize::from(count) {
            return Err(format!("it has {count} bands, and `band_names` names {}", bands.len()).into());
        }

        let keys: Vec<u16> = decoder.find_tag_unsigned_vec(Tag::GeoKeyDirectoryTag)?.unwrap_or_default();
        let has_key = |[key, value]: [u16; 2]| keys.as_chunks().0.iter().skip(1).any(|row| *row == [key, 0, 1, value]);
        let [down, across] = if has_key(IS_PROJECTED) { ["y", "x"] } else { ["lat", "lon"] };
        let (width, height) = decoder.dimensions()?;
        let (chunk_width, chunk_height) = decoder.chunk_dimensions();
        let no_data = decoder.get_tag_ascii_string(Tag::GdalNodata).ok();
        let description = Description {
            dimensions: vec![Dimension::new(down, height as usize), Dimension::new(across, width as usize)],
            chunks: Some(vec![chunk_height as usize, chunk_width as usize]),
            implied_fill: no_data.and_then(|text| text.trim_matches(['\0', ' ']).parse().ok()),
            ..Description::default()
        };
        let is_planar = decoder.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2);
        let lines = lines(&mut decoder, has_key(PIXEL_IS_POINT));
        Ok(GeoTiff { decoder, bands, description, is_planar, lines })
    }

    /// The axis and the positions that a name stands for.
    fn coordinate(&self, name: &str) -> Option<(usize, Line)> {
        let axis = self.description.dimensions.iter().position(|dimension| dimension.name == name)?;
        Some((axis, self.lines?[axis]))
    }

    /// A box of a band. `Single` keeps a value for "no data" comparable with cells in single precision.
    fn pixels(&mut self, band: usize, rows: &Range<usize>, columns: &Range<usize>) -> Read<Block> {
        let (chunk_width, chunk_height) = self.decoder.chunk_dimensions();
        let [chunk_width, chunk_height] = [chunk_width, chunk_height].map(|len| len as usize);
        let chunks_down = self.description.dimensions[0].len.div_ceil(chunk_height);
        let chunks_across = self.description.dimensions[1].len.div_ceil(chunk_width);
        let (plane, sample) = if self.is_planar { (band, 0) } else { (0, band) };

        let mut cells = vec![0.0; rows.len() * columns.len()];
        let mut is_single = false;
        for down in rows.start / chunk_height..rows.end.div_ceil(chunk_height) {
            for across in columns.start / chunk_width..columns.end.div_ceil(chunk_width) {
                let index = u32::try_from((plane * chunks_down + down) * chunks_across + across)?;
                let chunk = self.decoder.read_chunk(index)?;
                is_single = matches!(chunk, DecodingResult::F32(_));
                let chunk = widened(chunk);
                let (width, height) = self.decoder.chunk_data_dimensions(index);
                let samples = chunk.len() / (width as usize * height as usize).max(1);
                if sample >= samples {
                    return Err("the band is an extra sample, which is not read".into());
                }
                let top = down * chunk_height;
                let left = across * chunk_width;
                for row in rows.start.max(top)..rows.end.min(top + chunk_height) {
                    for column in columns.start.max(left)..columns.end.min(left + chunk_width) {
                        let pixel = (row - top) * width as usize + column - left;
                        cells[(row - rows.start) * columns.len() + column - columns.start] =
                            chunk[pixel * samples + sample];
                    }
                }
            }
        }
        Ok(if is_single {
            Block::Single(cells.iter().map(|&cell| cell as f32).collect())
        } else {
            Block::Double(cells)
        })
    }
}

/// The decoder is made for pictures: it inverts some, refuses a palette, and leaves narrow samples packed.
fn check_samples(decoder: &mut Decoder<BufReader<std::fs::File>>) -> Read<()> {
    const BLACK_IS_ZERO: u16 = 1;
    const RGB: u16 = 2;
    let meaning: u16 = decoder.get_tag_unsigned(Tag::PhotometricInterpretation)?;
    let bits: Vec<u16> = decoder.find_tag_unsigned_vec(Tag::BitsPerSample)?.unwrap_or_else(|| vec![1]);
    let why = if !matches!(meaning, BLACK_IS_ZERO | RGB) {
        "its samples are marked as colours, such as those of a palette"
    } else if bits.iter().any(|bits| !matches!(bits, 8 | 16 | 32 | 64)) {
        "its samples are not whole bytes"
    } else {
        return Ok(());
    };
    Err(format!("{why}; `gdal_translate -ot Float32 -co PHOTOMETRIC=MINISBLACK` makes plain numbers of them").into())
}

/// The tie point puts a corner of a pixel at a position, or its centre if pixels are points. Rows run southwards.
fn lines(decoder: &mut Decoder<BufReader<std::fs::File>>, is_point: bool) -> Option<[Line; 2]> {
    let scale = decoder.get_tag_f64_vec(Tag::ModelPixelScaleTag).ok()?;
    let tie = decoder.get_tag_f64_vec(Tag::ModelTiepointTag).ok()?;
    let (&[width, height, ..], &[column, row, _, x, y, ..]) = (&scale[..], &tie[..]) else { return None };
    let centre = if is_point { 0.0 } else { 0.5 };
    Some([
        Line { origin: y, step: -height, lead: centre - row },
        Line { origin: x, step: width, lead: centre - column },
    ])
}

fn widened(chunk: DecodingResult) -> Vec<f64> {
    macro_rules! cases {
        ($($variant:ident)*) => {
            match chunk {
                $(DecodingResult::$variant(cells) => cells.into_iter().map(|cell| cell as f64).collect(),)*
                DecodingResult::F16(cells) => cells.into_iter().map(f64::from).collect(),
                DecodingResult::F64(cells) => cells,
            }
        };
    }
    cases!(U8 U16 U32 U64 I8 I16 I32 I64 F32)
}

impl Reader for GeoTiff {
    fn names(&self) -> Vec<String> {
        let axes = self.description.dimensions.iter().filter(|_| self.lines.is_some());
        self.bands.iter().chain(axes.map(|dimension| &dimension.name)).cloned().collect()
    }

    fn describe(&mut self, name: &str) -> Read<Option<Description>> {
        if self.bands.iter().any(|band| band == name) {
            return Ok(Some(self.description.clone()));
        }
        let dimensions = self.coordinate(name).map(|(axis, _)| vec![self.description.dimensions[axis].clone()]);
        Ok(dimensions.map(|dimensions| Description { dimensions, ..Description::default() }))
    }

    fn block(&mut self, name: &str, ranges: &[Range<usize>]) -> Read<Block> {
        if let Some(band) = self.bands.iter().position(|band| band == name) {
            return self.pixels(band, &ranges[0], &ranges[1]);
        }
        let (_, Line { origin, step, lead }) =
            self.coordinate(name).expect("a variable is described before it is read");
        Ok(Block::Double(ranges[0].clone().map(|index| origin + (index as f64 + lead) * step).collect()))
    }

    fn texts(&mut self, _: &str) -> Read<Vec<String>> {
        Err("it holds no text".into())
    }
}
