//! A trajectory's layout as a dataset by the CF conventions.
//!
//! Time is the first dimension, and a variable's first index is its last dimension.

use super::classic::{Attribute, Cells, Dataset, Dimension, Variable};
use crate::{Axis, Coordinate, Layout, MemberAxis, VERSION, names};
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// In bytes. The NetCDF library's buffers hold one more.
const LONGEST_NAME: usize = 255;
/// The position of the time among the dimensions, and among the variables.
const TIME: usize = 0;
/// The units of time that readers make dates of, and what they call them.
const DATED_UNITS: [(&str, &str); 4] = [("s", "seconds"), ("min", "minutes"), ("h", "hours"), ("day", "days")];

/// The dataset of a layout. The time is its first dimension, and its first variable.
pub fn dataset(layout: &Layout) -> Dataset {
    let status = layout.members.as_ref().map(MemberAxis::status_variable);
    let mut builder = Builder { layout, dimensions: Vec::new(), variables: Vec::new(), axes: HashMap::new() };
    builder.add_time();
    let mut auxiliary = builder.add_coordinates();
    let recorded = builder.add_recorded();
    auxiliary
        .extend(layout.members.as_ref().zip(status.as_ref()).map(|(all, status)| builder.add_statuses(all, status)));
    builder.settle_names();
    builder.link_coordinates(&recorded, &auxiliary);
    Dataset {
        title: layout.title.clone(),
        attributes: vec![
            Attribute::Text("Conventions", "CF-1.11".into()),
            Attribute::Int("esmc_output_version", VERSION),
        ],
        dimensions: builder.dimensions.into_iter().map(|one| one.dimension).collect(),
        variables: builder.variables,
    }
}

/// One of the layout's arrays, once it is in the dataset.
struct Added<'a> {
    array: &'a crate::Variable,
    /// Among the dataset's variables.
    position: usize,
}

/// A dimension, and the variable that labels it and shares its name. A dimension of characters has none.
struct Labelled {
    dimension: Dimension,
    labels: Option<usize>,
}

/// Axes that agree in all of this share a dimension.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AxisKey<'a> {
    name: &'a str,
    len: usize,
    /// How often it comes earlier in the same array.
    repeats: usize,
}

/// Until they are settled, names are as the document has them.
struct Builder<'a> {
    layout: &'a Layout,
    dimensions: Vec<Labelled>,
    variables: Vec<Variable>,
    /// The position of each axis's dimension.
    axes: HashMap<AxisKey<'a>, usize>,
}

impl<'a> Builder<'a> {
    fn add_time(&mut self) {
        let mut attributes = texts([("long_name", "time"), ("axis", "T")]);
        let units = self.layout.time_units.as_deref().unwrap_or("s");
        let counted = DATED_UNITS.iter().find(|(symbol, _)| *symbol == units);
        attributes.extend(match self.layout.origin.as_ref().zip(counted) {
            Some((origin, (_, counted))) => texts([
                ("standard_name", "time"),
                ("calendar", "proleptic_gregorian"),
                ("units", &format!("{counted} since {}", origin.to_uppercase())),
            ]),
            None => texts([("units", units)]),
        });
        let name = self.layout.time.clone();
        self.add_dimension(name.clone(), 0, Some(TIME));
        self.add(Variable { name, dimensions: vec![TIME], attributes, cells: Cells::Recorded });
    }

    /// Gives the auxiliary coordinates. The others come with their dimensions.
    fn add_coordinates(&mut self) -> Vec<Added<'a>> {
        let mut auxiliary = Vec::new();
        for coordinate in self.layout.coordinates.iter().filter(|found| has_cells(&found.variable)) {
            let dimensions = self.dimensions_of(&coordinate.variable);
            let labels_its_axis = match &coordinate.variable.axes[..] {
                [axis] => self.layout.positions(axis).is_some_and(|positions| std::ptr::eq(positions, coordinate)),
                _ => false,
            };
            if !labels_its_axis {
                let position = self.add(coordinate_variable(&coordinate.variable.name, dimensions, coordinate));
                auxiliary.push(Added { array: &coordinate.variable, position });
            }
        }
        auxiliary
    }

    fn add_recorded(&mut self) -> Vec<Added<'a>> {
        let mut recorded = Vec::new();
        for variable in self.layout.variables.iter().filter(|variable| has_cells(variable)) {
            let mut dimensions = vec![TIME];
            dimensions.extend(self.dimensions_of(variable));
            let name = variable.name.clone();
            let position =
                self.add(Variable { name, dimensions, attributes: described(variable), cells: Cells::Recorded });
            recorded.push(Added { array: variable, position });
        }
        recorded
    }

    /// Says what became of each member of an ensemble, in one more auxiliary coordinate.
    fn add_statuses(&mut self, members: &MemberAxis, status: &'a crate::Variable) -> Added<'a> {
        let dimension = self.dimensions_of(status)[0];
        let statuses: Vec<String> = members.statuses().map(str::to_owned).collect();
        let mut variable = self.member_names(status.name.clone(), dimension, &statuses);
        variable.attributes.extend(described(status));
        Added { array: status, position: self.add(variable) }
    }

    /// Lists with each recorded variable the auxiliary coordinates whose axes it has. Names must be settled.
    fn link_coordinates(&mut self, recorded: &[Added], auxiliary: &[Added]) {
        for variable in recorded {
            let applies = |found: &&Added| found.array.axes.iter().all(|axis| variable.array.axes.contains(axis));
            let names: Vec<&str> =
                auxiliary.iter().filter(applies).map(|found| &*self.variables[found.position].name).collect();
            let listed = texts([("coordinates", &names.join(" "))]);
            self.variables[variable.position].attributes.extend(listed);
        }
    }

    fn add_dimension(&mut self, name: String, len: usize, labels: Option<usize>) -> usize {
        self.dimensions.push(Labelled { dimension: Dimension { name, len }, labels });
        self.dimensions.len() - 1
    }

    fn add(&mut self, variable: Variable) -> usize {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    /// An array's dimensions, slowest first. Readers need them to differ, so an axis that repeats gets another.
    fn dimensions_of(&mut self, array: &'a crate::Variable) -> Vec<usize> {
        let mut dimensions = Vec::new();
        for (position, axis) in array.axes.iter().enumerate().rev() {
            let repeats = array.axes[..position].iter().filter(|earlier| earlier.name == axis.name).count();
            let key = AxisKey { name: &axis.name, len: axis.len, repeats };
            if !self.axes.contains_key(&key) {
                let dimension = self.add_axis(axis, repeats);
                self.axes.insert(key, dimension);
            }
            dimensions.push(self.axes[&key]);
        }
        dimensions
    }

    fn add_axis(&mut self, axis: &Axis, repeats: usize) -> usize {
        let is_taken = repeats > 0 || axis.name == self.layout.time;
        let name = if is_taken { format!("{}_{}", axis.name, repeats + 1) } else { axis.name.clone() };
        let dimension = self.add_dimension(name.clone(), axis.len, Some(self.variables.len()));
        let labels = match self.layout.positions(axis) {
            Some(coordinate) => coordinate_variable(&name, vec![dimension], coordinate),
            None if axis.members.is_empty() => {
                let cells = Cells::Ints((1..=axis.len as i32).collect());
                Variable { name, dimensions: vec![dimension], attributes: Vec::new(), cells }
            }
            None => self.member_names(name, dimension, &axis.members),
        };
        self.add(labels);
        dimension
    }

    /// The format has no strings, so these are rows of characters. `_Encoding` has readers make strings of them.
    fn member_names(&mut self, name: String, dimension: usize, members: &[String]) -> Variable {
        let width = members.iter().map(String::len).fold(1, usize::max);
        let mut rows = vec![0; width * members.len()];
        for (row, member) in rows.chunks_mut(width).zip(members) {
            row[..member.len()].copy_from_slice(member.replace('\0', " ").as_bytes());
        }
        let dimensions = vec![dimension, self.add_dimension(format!("{name}_strlen"), width, None)];
        Variable { name, dimensions, attributes: texts([("_Encoding", "utf-8")]), cells: Cells::Chars(rows) }
    }

    /// Makes all names legal and distinct. A variable whose name changes has the document's in `esmc_name`.
    fn settle_names(&mut self) {
        let unlabelled = self.dimensions.iter().filter(|one| one.labels.is_none());
        let mut wanted: Vec<&str> = self.variables.iter().map(|variable| &*variable.name).collect();
        wanted.extend(unlabelled.map(|one| &*one.dimension.name));
        let mut names = names::distinct(&wanted, LONGEST_NAME, legal).into_iter();

        for (variable, name) in self.variables.iter_mut().zip(&mut names) {
            if variable.name != name {
                let original = std::mem::replace(&mut variable.name, name);
                variable.attributes.push(Attribute::Text("esmc_name", original));
            }
        }
        for Labelled { dimension, labels } in &mut self.dimensions {
            dimension.name = match labels {
                Some(variable) => self.variables[*variable].name.clone(),
                None => names.next().expect("each dimension without labels asked for a name"),
            };
        }
    }
}

/// Only the time can have the length 0, so an array without cells is left out.
fn has_cells(array: &crate::Variable) -> bool {
    array.axes.iter().all(|axis| axis.len > 0)
}

fn coordinate_variable(name: &str, dimensions: Vec<usize>, coordinate: &Coordinate) -> Variable {
    let mut attributes = described(&coordinate.variable);
    attributes.extend(texts([
        ("standard_name", coordinate.standard_name.as_deref().unwrap_or_default()),
        ("axis", coordinate.axis.as_deref().unwrap_or_default()),
    ]));
    Variable { name: name.to_owned(), dimensions, attributes, cells: Cells::Doubles(coordinate.values.clone()) }
}

fn described(array: &crate::Variable) -> Vec<Attribute> {
    let long_name = if array.description.is_empty() { &array.name } else { &array.description };
    let as_written = if array.units == array.udunits { "" } else { &array.units };
    texts([("units", &array.udunits), ("esmc_units", as_written), ("long_name", long_name)])
}

/// An attribute for each text that is not empty.
fn texts<const N: usize>(pairs: [(&'static str, &str); N]) -> Vec<Attribute> {
    let given = pairs.into_iter().filter(|(_, text)| !text.is_empty());
    given.map(|(name, text)| Attribute::Text(name, text.to_owned())).collect()
}

/// NetCDF keeps the slash for groups, CF separates names by spaces, and a name starts with no punctuation. The library
/// finds a name only in Unicode's composed form.
fn legal(name: &str) -> String {
    let name: String = name.nfc().collect();
    let prefix = if name.starts_with(|c: char| c.is_alphanumeric() || c == '_') { "" } else { "_" };
    format!("{prefix}{}", name.replace(|c: char| c == '/' || c.is_whitespace() || c.is_control(), "_"))
}
