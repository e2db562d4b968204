//! Follows scalars of one class side by side, and makes one expression of them. The lane is the index at level 0.

use crate::{BinaryOp, Copier, Def, Expr, Extent, Node, Rewrite, Tape, Value, View, deep};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// How many times over the lanes may visit the tape's expressions, before rerolling is given up.
const MAX_VISITS: usize = 16;

/// Whether all lanes hold one expression that needs no index.
fn is_shared(tape: &Tape, lanes: &[Expr]) -> bool {
    lanes.iter().all(|&lane| lane == lanes[0]) && tape.facts(lanes[0]).levels == 0
}

/// The scalars that the lanes read, if that is all they do.
fn scalars_read(tape: &Tape, lanes: &[Expr]) -> Option<Vec<Value>> {
    let scalar = |&lane: &Expr| match tape[lane] {
        Node::Read(value, ref subs) if subs.is_empty() => Some(value),
        _ => None,
    };
    lanes.iter().map(scalar).collect()
}

/// The lanes of each operand.
fn operands(tape: &Tape, lanes: &[Expr]) -> Vec<Vec<Expr>> {
    let rows: Vec<_> = lanes.iter().map(|&lane| tape[lane].operands()).collect();
    (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at]).collect()).collect()
}

/// The bodies of different scalar maps.
fn bodies(tape: &Tape, values: &[Value]) -> Option<Vec<Expr>> {
    let body = |&value: &Value| if let Def::Map(body) = tape[value].def { Some(body) } else { None };
    values.iter().any(|&value| value != values[0]).then(|| values.iter().map(body).collect())?
}

/// The step of numbers that lie at even steps.
fn even_step(numbers: &[i64]) -> Option<i64> {
    let step = numbers[1].checked_sub(numbers[0])?;
    numbers.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(step)).then_some(step)
}

/// Which statements will be computed side by side.
#[derive(Default)]
pub(super) struct Survey {
    rows: Vec<Vec<Value>>,
    homes: FxHashMap<Value, Home>,
}

/// The first row that holds a scalar, and its lane there.
#[derive(Clone, Copy)]
struct Home {
    row: usize,
    lane: usize,
}

impl Survey {
    /// Follows some rows of scalars to their operands; none if there are no rows, or if the lanes tangle.
    pub fn new(tape: &Tape, seeds: Vec<Vec<Value>>) -> Option<Survey> {
        let mut survey = Survey::default();
        let mut seen = FxHashSet::default();
        let mut budget = (!seeds.is_empty()).then_some(MAX_VISITS * tape.expr_count())?;
        let mut pending: VecDeque<Vec<Expr>> = seeds.into_iter().filter_map(|row| survey.add(tape, row)).collect();
        while let Some(lanes) = pending.pop_front() {
            if is_shared(tape, &lanes) || !seen.insert(lanes.clone()) {
                continue;
            }
            budget = budget.checked_sub(lanes.len())?;
            match scalars_read(tape, &lanes) {
                Some(row) => pending.extend(survey.add(tape, row)),
                None => pending.extend(operands(tape, &lanes)),
            }
        }
        Some(survey)
    }

    /// Takes a row, and gives its bodies if they are yet to be followed.
    fn add(&mut self, tape: &Tape, row: Vec<Value>) -> Option<Vec<Expr>> {
        let bodies = bodies(tape, &row).filter(|_| self.home_of(&row).is_none())?;
        for (lane, &value) in row.iter().enumerate() {
            self.homes.entry(value).or_insert(Home { row: self.rows.len(), lane });
        }
        self.rows.push(row);
        Some(bodies)
    }

    /// The one row that is home to all of some scalars, and their lanes in it.
    fn home_of(&self, values: &[Value]) -> Option<(usize, Vec<i64>)> {
        let row = self.homes.get(&values[0])?.row;
        let lane = |value| self.homes.get(value).filter(|home| home.row == row).map(|home| home.lane as i64);
        Some((row, values.iter().map(lane).collect::<Option<_>>()?))
    }
}

/// The copy of a tape in which the rows of a survey are statements.
pub(super) struct Roller<'a> {
    pub copier: Copier<'a>,
    survey: Survey,
    /// The statement with a lane for each of some scalars.
    rows: FxHashMap<Vec<Value>, Value>,
    /// The statement of each of the survey's rows, once it is made.
    made: Vec<Option<Value>>,
    /// The one expression for each row of expressions.
    known: FxHashMap<Vec<Expr>, Expr>,
    /// The scalar from whose rule new tables come.
    origin: Value,
}

impl<'a> Roller<'a> {
    pub fn new(tape: &'a Tape, survey: Survey) -> Self {
        let made = vec![None; survey.rows.len()];
        Roller {
            copier: Copier::new(tape),
            survey,
            rows: FxHashMap::default(),
            made,
            known: FxHashMap::default(),
            origin: Value::new(0),
        }
    }

    /// Copies a statement, all of whose class have had their operands copied.
    pub fn copy(&mut self, old: Value) {
        let Some(&Home { row, lane }) = self.survey.homes.get(&old) else {
            self.statement(old);
            return;
        };
        let row = self.home(row);
        let lane = self.copier.to.int(lane as i64);
        let cell = self.copier.to.read(row, &[lane]);
        let new = self.copier.to.define(self.copier.from[old].rule, &[], Def::Map(cell));
        self.copier.bind(old, new);
    }

    /// A statement with a lane for each of some scalars, from the rule of the first.
    pub fn define(&mut self, values: &[Value], def: Def) -> Value {
        self.copier.to.define(self.copier.from[values[0]].rule, &[Extent::fixed(values.len() as i64)], def)
    }

    /// The scalar of each lane.
    pub fn cells(&mut self, values: &[Value]) -> Expr {
        if values.iter().all(|&value| value == values[0]) {
            return self.copier.to.read(self.copier.value(values[0]), &[]);
        }
        self.origin = values[0];
        let (array, position) = match self.survey.home_of(values) {
            Some((row, lanes)) => (self.home(row), self.integers(&lanes)),
            None if let Some(elements) = self.elements(values) => elements,
            None => (self.row(values), self.lane(values.len())),
        };
        self.copier.to.read(array, &[position])
    }

    /// The statement of one of the survey's rows.
    fn home(&mut self, row: usize) -> Value {
        let made = self.made[row].unwrap_or_else(|| self.row(&self.survey.rows[row].clone()));
        *self.made[row].insert(made)
    }

    /// A statement that computes some scalars side by side, or else packs them.
    fn row(&mut self, values: &[Value]) -> Value {
        if let Some(&known) = self.rows.get(values) {
            return known;
        }
        self.origin = values[0];
        let def = match bodies(self.copier.from, values) {
            Some(bodies) => Def::Map(self.roll(bodies)),
            None => Def::Pack(values.iter().map(|&value| self.copier.to.read(self.copier.value(value), &[])).collect()),
        };
        let row = self.define(values, def);
        *self.rows.entry(values.to_vec()).or_insert(row)
    }

    /// For elements of a port: a view that holds them, and the position of each.
    fn elements(&mut self, values: &[Value]) -> Option<(Value, Expr)> {
        let from = self.copier.from;
        let element = |&value: &Value| match &from[value].def {
            Def::Argument(port, view) => Some((*port, view.offset.fixed()?)),
            _ => None,
        };
        let (ports, offsets): (Vec<_>, Vec<i64>) = values.iter().map(element).collect::<Option<_>>()?;
        if let Some(step) = even_step(&offsets) {
            let view = View { offset: offsets[0].into(), strides: vec![step.into()] };
            return Some((self.define(values, Def::Argument(ports[0], view)), self.lane(values.len())));
        }
        let shape = [Extent::fixed(offsets.iter().max()? + 1)];
        let whole = Def::Argument(ports[0], View::dense(0.into(), &shape));
        Some((self.copier.to.define(from[values[0]].rule, &shape, whole), self.integers(&offsets)))
    }

    fn lane(&mut self, lanes: usize) -> Expr {
        self.copier.to.axis(0, Extent::fixed(lanes as i64))
    }

    /// Each lane's cell of a new literal array.
    fn table(&mut self, lanes: usize, def: Def) -> Expr {
        let rule = self.copier.from[self.origin].rule;
        let lane = self.lane(lanes);
        let table = self.copier.to.define(rule, &[Extent::fixed(lanes as i64)], def);
        self.copier.to.read(table, &[lane])
    }

    /// An integer for each lane: arithmetic on the lane if they lie at even steps, else a table.
    fn integers(&mut self, numbers: &[i64]) -> Expr {
        let Some(step) = even_step(numbers) else { return self.table(numbers.len(), Def::Ints(numbers.into())) };
        let lane = self.lane(numbers.len());
        self.copier.to.affine(&[(lane, step)], numbers[0])
    }

    /// One expression over the lane index for a row of expressions of one class.
    fn roll(&mut self, lanes: Vec<Expr>) -> Expr {
        if is_shared(self.copier.from, &lanes) {
            return self.expr(lanes[0]);
        }
        if let Some(&known) = self.known.get(&lanes) {
            return known;
        }
        let new = deep(|| match scalars_read(self.copier.from, &lanes) {
            Some(values) => self.cells(&values),
            None => self.operation(&lanes),
        });
        *self.known.entry(lanes).or_insert(new)
    }

    fn operation(&mut self, lanes: &[Expr]) -> Expr {
        let from = self.copier.from;
        let mut operands = operands(from, lanes).into_iter();
        let node = match from[lanes[0]].map(|_| self.roll(operands.next().expect("a class has one arity"))) {
            Node::Float(ty, _) => {
                return self
                    .table(lanes.len(), Def::Floats(ty, lanes.iter().filter_map(|&x| from.as_float(x)).collect()));
            }
            Node::Int(_) => return self.integers(&lanes.iter().filter_map(|&x| from.as_int(x)).collect::<Vec<_>>()),
            Node::Affine(terms, _) => {
                let constant = |&lane: &Expr| if let Node::Affine(_, constant) = from[lane] { constant } else { 0 };
                let constants = self.integers(&lanes.iter().map(constant).collect::<Vec<_>>());
                Node::Binary(BinaryOp::Add, self.copier.to.affine(&terms, 0), constants)
            }
            // The lane takes level 0, so the loops of folds move up by one.
            Node::Index { level, range, size } => Node::Index { level: level + 1, range, size },
            Node::Read(array, subs) => Node::Read(self.copier.value(array), subs),
            Node::Fold(mut fold) => {
                fold.level += 1;
                let total = self.copier.to.fold(*fold);
                return self.recounted(total);
            }
            node => node,
        };
        self.copier.to.make(node)
    }

    /// A lane is known less exactly than its scalar, so a fold whose bounds read one needs new ranges for its indices.
    fn recounted(&mut self, expr: Expr) -> Expr {
        let tape = &mut self.copier.to;
        match &tape[expr] {
            Node::Fold(fold)
                if fold.bounds.iter().any(|&(start, end)| !tape.is_literal(start) || !tape.is_literal(end)) =>
            {
                tape.substitute_above(&[expr], Vec::new(), fold.level.into())[0]
            }
            _ => expr,
        }
    }
}

impl<'a> Rewrite<'a> for Roller<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.copier
    }

    fn replace(&mut self, old: Expr) -> Option<Expr> {
        let total = matches!(self.copier.from[old], Node::Fold(_)).then(|| self.rebuild(old))?;
        Some(self.recounted(total))
    }
}
