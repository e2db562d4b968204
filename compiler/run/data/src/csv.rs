//! CSV: a header, then a row for each time with a column for each cell. Every number reads back to the same bits.
//!
//! An ensemble has a row for each time and member, which starts with the member and ends with its status.

use crate::{Layout, Variable, Writer, cell_name, names};
use std::collections::HashSet;
use std::io::{self, Write};

/// Writes CSV. Each row goes out as it is computed, in one call of `write_all`, so that it can be kept whole.
pub struct Csv<W: Write> {
    to: W,
    row: Vec<u8>,
    /// For each member of an ensemble, its first field and its last.
    members: Vec<[Vec<u8>; 2]>,
}

impl<W: Write> Csv<W> {
    /// Writes the header.
    pub fn new(mut to: W, layout: &Layout) -> io::Result<Self> {
        to.write_all(&header(layout)?)?;
        let mut members = Vec::new();
        if let Some(all) = &layout.members {
            for (member, status) in all.statuses().enumerate() {
                members.push([field(&all.name(member))?, field(status)?]);
            }
        }
        Ok(Csv { to, row: Vec::new(), members })
    }

    /// Writes the rows of all members at one time, in one call of `write_all`.
    fn record_members(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.row.clear();
        for (member, [name, status]) in self.members.iter().enumerate() {
            self.row.extend(name);
            write!(self.row, ",{t:?}")?;
            for all in values {
                let cells = all.len() / self.members.len();
                all[member * cells..][..cells].iter().try_for_each(|value| write!(self.row, ",{value:?}"))?;
            }
            self.row.push(b',');
            self.row.extend(status);
            self.row.push(b'\n');
        }
        self.to.write_all(&self.row)
    }
}

impl<W: Write> Writer for Csv<W> {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        if !self.members.is_empty() {
            return self.record_members(t, values);
        }
        // A number never needs quotes, so a row is formatted in place.
        self.row.clear();
        write!(self.row, "{t:?}")?;
        values.iter().flatten().try_for_each(|value| write!(self.row, ",{value:?}"))?;
        self.row.push(b'\n');
        self.to.write_all(&self.row)
    }

    fn finish(&mut self, _: Option<&str>) -> io::Result<()> {
        self.to.flush()
    }
}

/// The first row, with its line break.
fn header(layout: &Layout) -> io::Result<Vec<u8>> {
    let of_members = layout.members.as_ref().map(|members| [&*members.axis.name, "status"]);
    let layout = &layout.of_one_member();
    let names = names(layout, of_members.as_ref().map_or(&[], |names| &names[..]));
    let of_members = &names[1 + layout.variables.len()..];
    let cells = layout.variables.iter().zip(&names[1..]).flat_map(|(variable, name)| {
        let extents = || variable.axes.iter().map(|axis| axis.len);
        (0..extents().product()).map(move |cell| cell_name(name, extents(), cell))
    });
    let mut header = csv::Writer::from_writer(Vec::new());
    let opening = of_members.first().into_iter().chain([&names[0]]).cloned();
    header.write_record(opening.chain(cells).chain(of_members.last().cloned()))?;
    header.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// A text as one field. A number such as `-1` is no formula, and stays as it is.
fn field(text: &str) -> io::Result<Vec<u8>> {
    let mut row = csv::WriterBuilder::new().buffer_capacity(64).from_writer(Vec::new());
    row.write_record([if text.parse().is_ok_and(f64::is_finite) { text.to_owned() } else { legal(text) }])?;
    let mut row = row.into_inner().map_err(csv::IntoInnerError::into_error)?;
    row.pop();
    Ok(row)
}

/// The name of the time, of each variable and of some more columns, such that no two are named alike.
fn names(layout: &Layout, more: &[&str]) -> Vec<String> {
    let is_array = |variable: &&Variable| !variable.axes.is_empty();
    let arrays: HashSet<String> = layout.variables.iter().filter(is_array).map(|array| legal(&array.name)).collect();
    let apart_from_cells = |name: &str| {
        let name = legal(name);
        let array = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map(|(array, _)| array);
        if array.is_some_and(|array| arrays.contains(array)) { name + "_2" } else { name }
    };
    let mut wanted = vec![layout.time.as_str()];
    wanted.extend(layout.variables.iter().map(|variable| variable.name.as_str()));
    wanted.extend(more);
    names::distinct(&wanted, usize::MAX, apart_from_cells)
}

/// A name must neither steer a terminal nor be a formula in a spreadsheet. Quotes take care of a line break.
pub(crate) fn legal(name: &str) -> String {
    let name = name.replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r'), "\u{FFFD}");
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Axis;

    #[test]
    fn every_column_has_a_harmless_name_of_its_own() {
        let scalar = |name: &str| Variable { name: name.into(), ..Variable::default() };
        let array = Variable { axes: vec![Axis { len: 1, ..Axis::default() }], ..scalar("u") };
        let mut variables = ["a\0", "a\x1b", "\"b\",\n", "=1+1", "t", "u[1]", "c\r"].map(scalar).to_vec();
        variables.push(array);
        let csv = Csv::new(Vec::new(), &Layout { time: "t".into(), variables, ..Layout::default() }).unwrap();
        assert_eq!(String::from_utf8(csv.to).unwrap(), "t,a�,a�_2,\"\"\"b\"\",\n\",'=1+1,t_2,u[1]_2,\"c\r\",u[1]\n");
    }
}
