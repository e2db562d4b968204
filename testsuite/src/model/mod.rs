//! Seeded random `.esm` documents, which reach the tape by way of the frontend.

mod events;
mod relations;

use fastrand::Rng;

/// The index of each direction. The last two are not of the grid.
const INDICES: [&str; 6] = ["i", "j", "k", "l", "corner", "coordinate"];
const CORNERS: Axis = Axis { direction: 4, len: 4 };
const COORDINATES: Axis = Axis { direction: 5, len: 2 };

/// What a random model must be fit for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Any backend, and derivatives. Only this has joins, polygons and events.
    Any,
    /// Any number of cells.
    Cells,
    /// Tiles: it has only stencils and regions in its first direction, or its first two.
    Tiles,
    /// The lane integrator: it is small and binary64.
    Integrator,
}

/// An axis of a variable.
#[derive(Clone, Copy, PartialEq)]
struct Axis {
    direction: usize,
    len: i64,
}

impl Axis {
    /// The axis of the faces of these cells.
    fn faces(self) -> Axis {
        Axis { len: self.len + 1, ..self }
    }
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    grid: Vec<Axis>,
    /// In so many of the first directions, every rule stays near its own cell.
    local: usize,
    /// Whether there may be joins and polygons.
    has_relations: bool,
    /// What may be read.
    known: Vec<(String, Vec<Axis>)>,
    /// The name of the index that runs in each direction.
    scope: Vec<(usize, String)>,
    variables: Vec<String>,
    equations: Vec<String>,
}

fn op(name: &str, arguments: &[String]) -> String {
    format!(r#"{{"op": "{name}", "args": [{}]}}"#, arguments.join(", "))
}

fn quoted(name: &str) -> String {
    format!("\"{name}\"")
}

fn set(Axis { direction, len }: Axis) -> String {
    format!("\"d{direction}_{len}\"")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn indices(axes: &[Axis]) -> Vec<String> {
    axes.iter().map(|axis| quoted(INDICES[axis.direction])).collect()
}

/// A `faq` over some axes. `ranges` and `fields` are further JSON, each opening with a comma.
fn faq(axes: &[Axis], body: &str, ranges: &str, fields: &str) -> String {
    let own = list(axes.iter().map(|&axis| format!(r#""{}": {{"from": {}}}"#, INDICES[axis.direction], set(axis))));
    let ranges = format!("{own}{ranges}");
    let outputs = indices(axes).join(", ");
    let ranges = ranges.trim_start_matches(',');
    format!(r#"{{"op": "faq", "args": [], "output_idx": [{outputs}], "ranges": {{{ranges}}}, "expr": {body}{fields}}}"#)
}

/// A valid document with states, parameters and observed values on a grid of rank 0 to 4. Its index sets are called
/// `dDIRECTION_LENGTH`. It may be binary32, and have joins, polygons and events.
pub fn random_model(seed: u64) -> String {
    random_model_for(Purpose::Any, seed)
}

/// The same, with only what a purpose allows.
pub fn random_model_for(purpose: Purpose, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x2545_f491_4f6c_dd1d));
    let grids: &[&[i64]] = match purpose {
        Purpose::Any | Purpose::Cells => &[&[], &[40], &[40], &[21, 11], &[21, 11], &[13, 5, 4], &[9, 3, 3, 2]],
        Purpose::Tiles => &[&[40], &[40], &[21, 11], &[18, 16], &[13, 5, 4], &[9, 3, 3, 2]],
        Purpose::Integrator => &[&[], &[], &[4], &[9], &[4, 3]],
    };
    let longest = grids[rng.usize(..grids.len())];
    let local = if purpose == Purpose::Tiles { rng.usize(1..=2) } else { usize::from(rng.u8(..4) == 0) };
    let length = |(direction, &most): (usize, &i64)| Axis {
        direction,
        len: if direction >= local && rng.u8(..8) == 0 { 1 } else { rng.i64(most / 2..=most) },
    };
    let grid: Vec<Axis> = longest.iter().enumerate().map(length).collect();
    let is_single = purpose != Purpose::Integrator && rng.u8(..5) == 0;
    let domain = if is_single { r#""domain": {"element_type": "Float32"}, "# } else { "" };
    let sets = grid.iter().flat_map(|&axis| [axis, axis.faces()]).chain([CORNERS, COORDINATES]);
    let sets = list(sets.map(|axis| format!(r#"{}: {{"kind": "interval", "size": {}}}"#, set(axis), axis.len)));

    let mut writer =
        Writer { rng, grid, local, has_relations: purpose == Purpose::Any && local == 0, ..Writer::default() };
    let states = writer.model();
    let events =
        if purpose == Purpose::Any && writer.rng.u8(..4) == 0 { writer.events(&states) } else { String::new() };
    format!(
        r#"{{"esm": "1.3.0", "metadata": {{"name": "random"}}, {domain}"index_sets": {{{sets}}},
"models": {{"M": {{"variables": {{
{}}}, "equations": [
{}]{events}}}}}}}"#,
        writer.variables.join(",\n"),
        writer.equations.join(",\n")
    )
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Writes the variables and their equations, and gives the states.
    fn model(&mut self) -> Vec<(String, Vec<Axis>)> {
        for at in 0..self.rng.usize(..3) {
            let axes = if self.rng.bool() { Vec::new() } else { self.axes() };
            self.declare(&format!("p{at}"), "parameter", &axes, r#", "default": 0.75"#);
        }
        let states: Vec<_> = (0..self.rng.usize(1..3)).map(|at| (format!("x{at}"), self.axes())).collect();
        states.iter().for_each(|(name, axes)| self.declare(name, "unknown", axes, r#", "default": 1.5"#));
        for at in 0..self.rng.usize(..5) {
            let name = format!("y{at}");
            let axes = self.axes();
            let rhs = self.array(&axes, Some(&name));
            self.observed(&name, &axes, &rhs);
            self.known.push((name, axes));
        }
        for (name, axes) in &states {
            let rhs = self.array(axes, None);
            self.equations.push(format!(r#"{{"lhs": {{"op": "D", "args": ["{name}"], "wrt": "t"}}, "rhs": {rhs}}}"#));
        }
        states
    }

    /// Defines a value that random expressions do not read yet.
    fn observed(&mut self, name: &str, axes: &[Axis], rhs: &str) {
        self.equations.push(format!(r#"{{"lhs": "{name}", "rhs": {rhs}}}"#));
        self.declare(name, "unknown", axes, "");
        self.known.pop();
    }

    /// Brings the indices of an array's axes, and no others, into scope.
    fn enter(&mut self, axes: &[Axis]) {
        self.scope = axes.iter().map(|axis| (axis.direction, quoted(INDICES[axis.direction]))).collect();
    }

    fn declare(&mut self, name: &str, kind: &str, axes: &[Axis], fields: &str) {
        let shape = if axes.is_empty() {
            String::new()
        } else {
            format!(r#", "shape": [{}]"#, list(axes.iter().copied().map(set)))
        };
        self.variables.push(format!(r#""{name}": {{"type": "{kind}"{shape}{fields}}}"#));
        self.known.push((name.to_owned(), axes.to_vec()));
    }

    fn axes(&mut self) -> Vec<Axis> {
        let axis = |&Axis { direction, len }: &Axis| {
            (self.rng.u8(..12) > 0 || direction < self.local)
                .then(|| Axis { direction, len: len + i64::from(self.rng.u8(..6) == 0) })
        };
        self.grid.iter().filter_map(axis).collect()
    }

    /// A map, a contraction, a scan, a recurrence of the observed `name`, an array of regions, a join or a regridding.
    fn array(&mut self, axes: &[Axis], name: Option<&str>) -> String {
        self.enter(axes);
        let Some(&along) = axes.last().filter(|_| self.rng.bool()).or(axes.first()) else { return self.number(3) };
        let is_free = along.direction >= self.local;
        match (self.rng.u8(..12), name) {
            (0..2, _) if is_free => self.contraction(axes, along),
            (2, Some(name)) if is_free => self.recurrence(name, axes, along),
            (3..5, _) if along.len > 2 => self.regions(axes, along),
            (5, _) if self.has_relations => self.join(axes, along),
            (6..8, _) if self.has_relations => self.regridding(axes, along),
            _ => faq(axes, &self.number(3), "", ""),
        }
    }

    /// A reduction along one of the axes. With a filter on the cell's own index it is a scan.
    fn contraction(&mut self, axes: &[Axis], along: Axis) -> String {
        let index = quoted(INDICES[along.direction]);
        self.scope.push((along.direction, quoted("m")));
        let filter = self.pick(&[None, Some("<="), Some(">"), Some("!=")]);
        let filter = filter.map_or(String::new(), |test| format!(r#", "filter": {}"#, op(test, &[quoted("m"), index])));
        let fields = format!(r#", "reduce": "{}"{filter}"#, self.pick(&["+", "+", "max", "min"]));
        faq(axes, &self.number(2), &format!(r#", "m": {{"from": {}}}"#, set(along)), &fields)
    }

    /// An array that reads its own cell before, along one of the axes.
    fn recurrence(&mut self, name: &str, axes: &[Axis], along: Axis) -> String {
        let index = quoted(INDICES[along.direction]);
        let mut cell = [vec![quoted(name)], indices(axes)].concat();
        cell.iter_mut().filter(|sub| **sub == index).for_each(|sub| *sub = op("-", &[index.clone(), "1".into()]));
        let later = op("+", &[op("*", &["0.5".into(), op("index", &cell)]), self.number(2)]);
        faq(axes, &op("ifelse", &[op("<=", &[index, "1".into()]), self.number(1), later]), "", "")
    }

    /// An interior, and a slab at each end of one axis.
    fn regions(&mut self, axes: &[Axis], along: Axis) -> String {
        let mut regions = Vec::new();
        let mut values = Vec::new();
        for (first, last) in [(2, along.len - 1), (1, 1), (along.len, along.len)] {
            let span =
                |axis: &Axis| if *axis == along { format!("[{first}, {last}]") } else { format!("[1, {}]", axis.len) };
            regions.push(format!("[{}]", list(axes.iter().map(span))));
            let whole = format!(r#""{}": {{"from": {}}}"#, INDICES[along.direction], set(along));
            values.push(faq(axes, &self.number(2), "", "").replacen(
                &whole,
                &format!(r#""{}": [{first}, {last}]"#, INDICES[along.direction]),
                1,
            ));
        }
        format!(
            r#"{{"op": "makearray", "args": [], "regions": [{}], "values": [{}]}}"#,
            regions.join(", "),
            values.join(", ")
        )
    }

    fn number(&mut self, depth: usize) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.leaf() };
        let a = self.number(less);
        let b = self.number(less);
        let positive = op("+", &[op("^", &[b.clone(), "2".into()]), "0.5".into()]);
        match self.rng.u8(..13) {
            0 => op(self.pick(&["min", "max"]), &[a, b]),
            1 => op("/", &[a, positive]),
            2 => op("*", &[a, op(self.pick(&["sqrt", "log", "log10", "tanh"]), &[positive])]),
            3 => op(self.pick(&["abs", "sign", "floor", "sin", "cos", "-"]), &[a]),
            5 => {
                let small = op("/", &["0.45".into(), positive]);
                // An angle has a unit, which the quotient of two has not.
                let in_right_angles = |angle| op("/", &[angle, op("acos", &["0".into()])]);
                match self.pick(&["exp", "tan", "acos", "atan", "^", "atan2"]) {
                    "^" => op("^", &[small, op("sin", &[a])]),
                    "atan2" => in_right_angles(op("atan2", &[a, small])),
                    inverse @ ("acos" | "atan") => op("*", &[a, in_right_angles(op(inverse, &[small]))]),
                    unary => op("*", &[a, op(unary, &[small])]),
                }
            }
            4 => op("ifelse", &[op(self.pick(&["<", ">=", "=="]), &[self.leaf(), self.leaf()]), a, b]),
            _ => op(self.pick(&["+", "-", "*"]), &[a, b]),
        }
    }

    fn leaf(&mut self) -> String {
        match self.rng.u8(..12) {
            0 => format!("{:?}", f64::from(self.rng.i8(-8..16)) / 4.0),
            1 => self.rng.choice(&self.scope).map_or(quoted("t"), |(_, index)| index.clone()),
            _ => {
                let reach = self.known.len().min(self.pick(&[1, 2, 99]));
                let (name, axes) = self.known[self.rng.usize(self.known.len() - reach..self.known.len())].clone();
                // A read outside a parameter is a fault, which would hide all else if it were common.
                let is_clamped = name.starts_with('p') && self.rng.u8(..100) > 0;
                let subs = axes.iter().map(|&axis| match self.subscript(axis) {
                    sub if is_clamped => op("max", &["1".into(), op("min", &[axis.len.to_string(), sub])]),
                    sub => sub,
                });
                if axes.is_empty() {
                    quoted(&name)
                } else {
                    op("index", &[vec![quoted(&name)], subs.collect()].concat())
                }
            }
        }
    }

    /// An index in the axis's direction, perhaps shifted, with a zero, wrapped, clamped or mirrored edge.
    fn subscript(&mut self, Axis { direction, len }: Axis) -> String {
        let Some((_, index)) = self.scope.iter().rfind(|(own, _)| *own == direction).cloned() else {
            return self.rng.i64(1..=len).to_string();
        };
        let by = self.pick(&[0, 0, 0, 1, -1, 2]);
        let [one, last] = [1, len].map(|end| end.to_string());
        let moved = op("+", &[index.clone(), by.to_string()]);
        let beyond = |below: String, above: String| {
            let upper = op("ifelse", &[op(">", &[moved.clone(), last.clone()]), above, moved.clone()]);
            op("ifelse", &[op("<", &[moved.clone(), one.clone()]), below, upper])
        };
        match (self.grid[direction].len + self.grid[0].len / 2) % 4 {
            _ if by == 0 => index,
            0 => moved,
            1 => beyond(op("+", &[moved.clone(), last.clone()]), op("-", &[moved.clone(), last.clone()])),
            2 => op("max", &[one, op("min", &[last, moved])]),
            _ => beyond(op("-", &[one.clone(), moved.clone()]), op("-", &[(2 * len + 1).to_string(), moved.clone()])),
        }
    }
}
