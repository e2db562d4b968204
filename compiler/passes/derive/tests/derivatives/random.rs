//! Seeded random models that mix every construct, with values that stay moderate so that differences mean something.

use crate::harness::Subject;
use fastrand::Rng;

#[test]
fn random_models_have_consistent_derivatives() {
    for seed in esmc_testsuite::seeds(150) {
        let mut writer = Writer { rng: Rng::with_seed(seed), values: Vec::new(), loops: Vec::new(), sweep: None };
        let [x, y] = [writer.shape(), writer.shape()];
        writer.values = vec![("x".into(), x.clone()), ("y".into(), y.clone()), ("p".into(), vec![4])];
        let mut body = String::from("def table[6] = data int [2, 0, 4, 1, 1, 3]\n");
        for k in 0..writer.rng.usize(0..5) {
            let shape = writer.shape();
            body += &writer.statement(&format!("v{k}"), shape);
        }
        body += &writer.statement("dx", x.clone());
        body += &writer.statement("dy", y.clone());
        Subject::new(&[("x", &x), ("y", &y)], &body).check();
    }
}

struct Writer {
    rng: Rng,
    values: Vec<(String, Vec<usize>)>,
    /// The length of each loop in scope.
    loops: Vec<usize>,
    /// The rank and the axis of the sweep being written.
    sweep: Option<(usize, usize)>,
}

impl Writer {
    fn shape(&mut self) -> Vec<usize> {
        let rank = self.pick(&[0, 1, 1, 1, 2, 2, 2, 3]);
        (0..rank).map(|_| self.pick(if rank == 3 { &[1, 2, 3] } else { &[1, 3, 4, 4, 5, 5] })).collect()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn statement(&mut self, name: &str, shape: Vec<usize>) -> String {
        let cells: usize = shape.iter().product();
        self.loops = shape.clone();
        self.sweep = None;
        let def = match self.rng.usize(..10) {
            0 | 1 if !shape.is_empty() => {
                let axis = self.rng.usize(..shape.len());
                self.sweep = Some((shape.len(), axis));
                format!("sweep {} {axis}: sin({} + {})", self.pick(&["up", "down"]), self.prior(), self.float(2))
            }
            2 if cells <= 6 => {
                self.loops.clear();
                format!("pack [{}]", (0..cells).map(|_| self.float(2)).collect::<Vec<_>>().join(", "))
            }
            3 => {
                self.loops.clear();
                let op = self.pick(&["add", "add", "mul", "last"]);
                let head = self.head();
                let term = self.float(2);
                format!("scatter {op}({head}: sin({term}) to [{}])", self.subscripts(&shape))
            }
            _ => format!("map {}", self.float(3)),
        };
        let extents = if shape.is_empty() { String::new() } else { format!("{shape:?}") };
        self.values.push((name.into(), shape));
        format!("def {name}{extents} = {def}\n")
    }

    fn float(&mut self, depth: usize) -> String {
        let Some(lower) = depth.checked_sub(1) else { return self.leaf() };
        match self.rng.usize(..12) {
            0..4 => format!("({} {} {})", self.float(lower), self.pick(&["+", "-", "*", "*"]), self.float(lower)),
            4 => format!("({} / (2.0 + cos({})))", self.float(lower), self.float(lower)),
            5 => format!("{}({})", self.pick(&["sin", "tanh", "atan", "neg", "asinh"]), self.float(lower)),
            6 => format!("{}({}, 0.1371 + {})", self.pick(&["min", "max"]), self.float(lower), self.float(lower)),
            7 => format!("select({}, {}, {})", self.condition(), self.float(lower), self.float(lower)),
            8 => format!("pow(2.0 + sin({}), cos({}))", self.float(lower), self.float(lower)),
            9 | 10 if self.loops.len() < 4 => {
                let outer = self.loops.len();
                let op = self.pick(&["add", "add", "add", "mul", "min", "max", "last"]);
                let fold = format!("max(-5.5, min(5.5, fold {op}({}: {})))", self.head(), self.float(lower));
                self.loops.truncate(outer);
                fold
            }
            _ => self.leaf(),
        }
    }

    fn leaf(&mut self) -> String {
        match self.rng.usize(..12) {
            0 => self.pick(&["k", "t", "0.75"]).into(),
            1..4 if self.sweep.is_some() => self.prior(),
            _ => {
                let back = self.rng.usize(..self.values.len());
                let (name, shape) = self.values[if self.rng.bool() { back } else { back % 2 }].clone();
                if shape.is_empty() { name } else { format!("{name}[{}]", self.subscripts(&shape)) }
            }
        }
    }

    fn prior(&mut self) -> String {
        let (rank, axis) = self.sweep.expect("a sweep is being written");
        let step = format!("i{axis} + {}", self.pick(&[-2, -1, -1, 1, 1, 2]));
        let moved = if self.rng.usize(..3) == 0 { self.subscript(axis, self.loops[axis]) } else { step };
        let subs: Vec<String> = (0..rank).map(|k| if k == axis { moved.clone() } else { format!("i{k}") }).collect();
        format!("prior f64[{}]", subs.join(", "))
    }

    /// The loops and the filter of a fold. The loops stay in scope.
    fn head(&mut self) -> String {
        let mut loops = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2]) {
            let level = self.loops.len();
            let length = self.rng.usize(2..6);
            let index = self.index(0);
            let bounds = match self.rng.usize(..10) {
                0 => format!("0..{index} + 1"),
                1 => format!("{index}..{length}"),
                2 => format!("table[{index}]..table[{index} + 1]"),
                3 => format!("int(p[{index}])..int(2.0 * p[2])"),
                4 => format!("0..int(2.3 + 2.0 * sin({}))", self.leaf()),
                5 => "-1..2".into(),
                _ => format!("0..{length}"),
            };
            loops.push(format!("i{level} in {bounds}"));
            self.loops.push(length);
        }
        loops.join(", ") + &if self.rng.usize(..3) == 0 { format!(" if {}", self.condition()) } else { String::new() }
    }

    fn condition(&mut self) -> String {
        match self.rng.usize(..6) {
            0 | 1 => format!("{} {} {}", self.index(0), self.pick(&["<", "==", "!=", ">="]), self.index(1)),
            2 => format!("{} < {}", self.index(0), self.rng.usize(1..4)),
            3 => format!("p[{}] < 1.0", self.index(0)),
            _ => format!("{} < 0.123 + {}", self.leaf(), self.leaf()),
        }
    }

    /// An index in scope, more often the one at `level` than any other.
    fn index(&mut self, level: usize) -> String {
        match self.loops.len() {
            0 => self.rng.usize(..3).to_string(),
            depth if level < depth && self.rng.bool() => format!("i{level}"),
            depth => format!("i{}", self.rng.usize(..depth)),
        }
    }

    fn subscripts(&mut self, shape: &[usize]) -> String {
        shape.iter().enumerate().map(|(axis, &n)| self.subscript(axis, n)).collect::<Vec<_>>().join(", ")
    }

    fn subscript(&mut self, axis: usize, n: usize) -> String {
        let i = self.index(axis);
        let j = self.index(axis + 1);
        let by = self.rng.i64(-2..3);
        match self.rng.usize(..24) {
            0..3 => format!("{i} + {by}"),
            3 | 4 => format!("mod({i} + {by}, {n})"),
            5 => format!("select({i} < 1, {i} + {n} - 1, {i} - 1)"),
            6 => format!("max(0, min({i} + {by}, {n} - 1))"),
            7 => format!("abs({i} + {by})"),
            8 => format!("{n} - 1 - {i}"),
            9 => self.rng.usize(..n).to_string(),
            10 => format!("{i} + {} * {j} + {by}", self.pick(&[-3, -1, 1, 2, 4])),
            11 => format!("mod({i} + {j}, {n})"),
            12 => format!("{} * {i} + {by}", self.pick(&[-2, 2])),
            13 => format!("({i} + {j}) / 2"),
            14 => format!("table[{i}]"),
            15 => format!("{i} - int(p[{j}])"),
            16 => format!("{} + int(0.2 + sin({}))", self.pick(&[&i[..], "1"]), self.leaf()),
            _ => i,
        }
    }
}
