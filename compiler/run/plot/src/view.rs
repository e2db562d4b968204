//! The part of an array that is drawn: at most two of its axes, at one cell of each of the others.

use crate::labels::labelled;
use crate::options::PlotOptions;
use crate::scale::{rounded, short};
use esmc_data::{Axis, Coordinate, Layout, Variable, cell_name};

/// An axis that is held at one cell.
pub struct Held {
    axis: String,
    /// From 0.
    cell: usize,
}

/// Where the drawn cells of a variable lie among all of them.
pub struct View {
    first: usize,
    /// The length and the stride of each axis that is left.
    free: Vec<(usize, usize)>,
    /// Says where the other axes are held, such as `, z = 1`.
    pub caption: String,
}

impl View {
    /// Also gives the variable as it is drawn, with only the axes that are left.
    pub fn new(layout: &Layout, variable: &Variable, held: &[Held]) -> (View, Variable) {
        let mut view = View { first: 0, free: Vec::new(), caption: String::new() };
        let mut drawn = Variable { axes: Vec::new(), ..variable.clone() };
        if variable.axes.iter().any(|axis| axis.len == 0) {
            return (view, variable.clone());
        }
        let mut stride = 1;
        for (axis, cell) in variable.axes.iter().zip(held_cells(variable, held)) {
            match cell {
                Some(cell) => {
                    view.first += cell * stride;
                    view.caption += &format!(", {}", describe(layout, axis, cell));
                }
                None => {
                    view.free.push((axis.len, stride));
                    drawn.axes.push(axis.clone());
                }
            }
            stride *= axis.len;
        }
        if drawn.axes.is_empty() {
            drawn.name = cell_name(&variable.name, variable.axes.iter().map(|axis| axis.len), view.first);
        }
        (view, drawn)
    }

    /// The drawn cells of a record, first index fastest.
    pub fn cells<'a>(&self, all: &'a [f64]) -> impl Iterator<Item = f64> + use<'a> {
        let [across, up] = [0, 1].map(|axis| self.free.get(axis).copied().unwrap_or((1, 0)));
        let first = self.first;
        (0..up.0).flat_map(move |row| (0..across.0).map(move |column| all[first + row * up.1 + column * across.1]))
    }
}

/// For each axis of a variable, the cell at which it is held, if it is.
fn held_cells(variable: &Variable, held: &[Held]) -> Vec<Option<usize>> {
    let chosen = |axis: &Axis| held.iter().find(|one| one.axis == axis.name && one.cell < axis.len).map(|one| one.cell);
    let mut cells: Vec<_> = variable.axes.iter().map(chosen).collect();
    // Of more than two, those of one cell are the first to go, and then the last.
    let mut free: Vec<usize> = (0..cells.len()).filter(|&axis| cells[axis].is_none()).collect();
    free.sort_by_key(|&axis| variable.axes[axis].len == 1);
    free.iter().skip(2).for_each(|&axis| cells[axis] = Some(0));
    cells
}

/// The coordinate that labels an axis: the one that says so, or else the only one along it.
pub fn coordinate_of<'a>(layout: &'a Layout, axis: &Axis) -> Option<&'a Coordinate> {
    let mut along = layout.coordinates.iter().filter(|found| found.variable.axes == std::slice::from_ref(axis));
    layout.positions(axis).or_else(|| along.next().filter(|_| along.next().is_none()))
}

fn describe(layout: &Layout, axis: &Axis, cell: usize) -> String {
    let (name, place) = match (axis.members.get(cell), coordinate_of(layout, axis)) {
        (Some(member), _) => (&axis.name, member.clone()),
        (None, Some(Coordinate { variable, values, .. })) => {
            let units = if variable.units == "1" { "" } else { &variable.units };
            (&variable.name, format!("{} {units}", short(rounded(values[cell]))).trim_end().to_owned())
        }
        (None, None) => (&axis.name, (cell + 1).to_string()),
    };
    labelled(&format!("{name} = {place}"), "")
}

/// The cells that a caller has chosen, or why they cannot be had.
pub fn resolve(layout: &Layout, options: &PlotOptions) -> Result<Vec<Held>, String> {
    let by_cell = options.cells.iter().map(|(name, cell)| at_cell(layout, name, cell));
    let by_value = options.near.iter().map(|(name, value)| near_value(layout, name, *value));
    let held: Vec<Held> = by_cell.chain(by_value).collect::<Result<_, _>>()?;
    match (1..held.len()).find(|&later| held[..later].iter().any(|earlier| earlier.axis == held[later].axis)) {
        Some(twice) => Err(format!("the cell of `{}` is chosen twice", held[twice].axis)),
        None => Ok(held),
    }
}

fn axes(layout: &Layout) -> impl Iterator<Item = &Axis> {
    layout.variables.iter().flat_map(|variable| &variable.axes)
}

fn at_cell(layout: &Layout, name: &str, cell: &str) -> Result<Held, String> {
    let Some(axis) = axes(layout).find(|axis| axis.name == name) else {
        return Err(format!(
            "no recorded variable has an axis `{name}`{}",
            choices(axes(layout).map(|axis| &axis.name))
        ));
    };
    let numbered =
        || cell.parse::<usize>().ok().filter(|number| (1..=axis.len).contains(number)).map(|number| number - 1);
    match axis.members.iter().position(|member| member == cell).or_else(numbered) {
        Some(cell) => Ok(Held { axis: axis.name.clone(), cell }),
        None => Err(format!("`{name}` has cells 1 to {}, and no `{cell}`{}", axis.len, choices(axis.members.iter()))),
    }
}

fn near_value(layout: &Layout, name: &str, value: f64) -> Result<Held, String> {
    let is_usable =
        |found: &&Coordinate| matches!(&found.variable.axes[..], [only] if axes(layout).any(|axis| axis == only));
    let usable = || layout.coordinates.iter().filter(is_usable);
    let Some(Coordinate { variable, values, .. }) = usable().find(|found| found.variable.name == name) else {
        let choices = choices(usable().map(|found| &found.variable.name));
        return Err(format!("`{name}` is no coordinate along one axis of a recorded variable{choices}"));
    };
    let distance = |cell: &usize| (values[*cell] - value).abs();
    let cells = (0..values.len()).filter(|cell| distance(cell).is_finite());
    let cell = cells.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let cell = cell.ok_or_else(|| format!("`{name}` has no value near {value}"))?;
    Ok(Held { axis: variable.axes[0].name.clone(), cell })
}

/// The end of a message that lists the first few of some names.
fn choices<'a>(names: impl Iterator<Item = &'a String>) -> String {
    const MOST: usize = 10;
    let mut listed: Vec<String> = Vec::new();
    for name in names.map(|name| format!("`{name}`")) {
        if !listed.contains(&name) {
            listed.push(if listed.len() < MOST { name } else { "and more".into() });
        }
        if listed.len() > MOST {
            break;
        }
    }
    if listed.is_empty() { String::new() } else { format!("; the choices are {}", listed.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The drawn cells and the caption of an array of 2 x 3 x 4, in which each cell holds its position.
    fn drawn(cells: &[(&str, &str)], near: &[(&str, f64)]) -> Result<(Vec<f64>, String), String> {
        let axes = [("x", 2), ("y", 3), ("z", 4)].map(|(name, len)| Axis { name: name.into(), len, members: vec![] });
        let height = Variable { name: "h".into(), units: "m".into(), axes: axes[2..].into(), ..Variable::default() };
        let layout = Layout {
            variables: vec![Variable { name: "q".into(), axes: axes.into(), ..Variable::default() }],
            coordinates: vec![Coordinate { variable: height, values: vec![5., 20., 80., 320.], ..Default::default() }],
            ..Layout::default()
        };
        let options = PlotOptions {
            cells: cells.iter().map(|&(axis, cell)| (axis.into(), cell.into())).collect(),
            near: near.iter().map(|&(name, value)| (name.into(), value)).collect(),
            ..PlotOptions::default()
        };
        let (view, _) = View::new(&layout, &layout.variables[0], &resolve(&layout, &options)?);
        let all: Vec<f64> = (0..24).map(f64::from).collect();
        Ok((view.cells(&all).collect(), view.caption))
    }

    #[test]
    fn a_level_a_section_a_column_or_a_cell_is_taken() {
        assert_eq!(drawn(&[], &[]), Ok((vec![0., 1., 2., 3., 4., 5.], ", h = 5 m".into())));
        assert_eq!(drawn(&[], &[("h", 150.0)]), Ok((vec![12., 13., 14., 15., 16., 17.], ", h = 80 m".into())));
        assert_eq!(drawn(&[("y", "2")], &[]), Ok((vec![2., 3., 8., 9., 14., 15., 20., 21.], ", y = 2".into())));
        assert_eq!(drawn(&[("y", "3"), ("x", "2")], &[]).unwrap().0, [5., 11., 17., 23.]);
        assert_eq!(drawn(&[("y", "3"), ("x", "2"), ("z", "2")], &[]).unwrap().0, [11.]);
    }

    #[test]
    fn a_wrong_choice_is_refused_with_the_right_ones() {
        assert!(drawn(&[("lev", "1")], &[]).unwrap_err().ends_with("`lev`; the choices are `x`, `y`, `z`"));
        assert_eq!(drawn(&[("z", "0")], &[]).unwrap_err(), "`z` has cells 1 to 4, and no `0`");
        assert!(drawn(&[], &[("z", 1.0)]).unwrap_err().ends_with("the choices are `h`"));
        assert_eq!(drawn(&[("z", "1")], &[("h", 1.0)]).unwrap_err(), "the cell of `z` is chosen twice");
    }
}
