//! An attempt as calls that all stages of all methods share, and short loops between them.
//!
//! The rates and the Jacobian are written out once each. So are factoring and solving, up to a limit. Beyond it they
//! follow tables, and their code has one size for any model.

use super::operations::{Evaluation, Layout, Sum, Vector, first_fault};
use super::{tables, unrolled};
use crate::buffer::{Filling, Writer};
use crate::system::System;
use esmc_plan::lanes::{Clock, Invocation};
use esmc_tape::{Expr, Fold, FoldOp, Port, Type};

pub struct Staged<'a> {
    system: &'a System,
    /// The buffers that the shared calls were written for. An invocation puts others in place of some.
    point: Port,
    pub clock: Port,
    pub side: Port,
    drift: Option<Port>,
    pub factors: Port,
    rates: Invocation,
    /// From the state to the factors.
    pub factoring: Vec<Invocation>,
    pub solve: Invocation,
    /// The first solution with the present factors.
    first_solution: Option<Port>,
    /// The calls of the attempt so far.
    calls: Vec<Invocation>,
}

impl<'a> Staged<'a> {
    pub fn new(writer: &mut Writer, system: &'a System, is_unrolled: bool) -> Self {
        let size = system.unknowns();
        let point = writer.buffer("point", size);
        let clock = writer.buffer("clock", 2);
        let side = writer.buffer("side", size);
        let drift = system.drift.as_ref().map(|_| writer.buffer("drift", size));
        let pattern = &system.factors;
        let factors = writer.buffer("factors", pattern.columns.len());
        let solution = writer.buffer("solution", pattern.size());

        let (matrix, of_drift) = jacobian(writer, system, clock, drift);
        let (factoring, solve) = if is_unrolled {
            let entries = Filling::rows(factors, unrolled::factor(writer, pattern, &matrix));
            let factoring = writer.call("factor", &Vec::from_iter([entries].into_iter().chain(of_drift)));
            let [factors, side] = [writer.rows(factors, pattern.columns.len()), writer.rows(side, size)];
            let unknowns = unrolled::solve(writer, pattern, &factors, &side);
            (vec![factoring], writer.call("solve", &[Filling::rows(solution, unknowns)]))
        } else {
            let zero = writer.tape.float(0.0);
            let port = writer.buffer("matrix", matrix.len());
            let entries = Filling::rows(port, matrix.into_iter().map(|entry| entry.unwrap_or(zero)).collect());
            let jacobian = writer.call("jacobian", &Vec::from_iter([entries].into_iter().chain(of_drift)));
            let factoring = tables::add_factoring(writer, pattern, port, factors);
            (vec![jacobian, factoring], tables::add_solving(writer, pattern, factors, side, solution))
        };
        Staged {
            rates: add_rates(writer, system, point, clock),
            factoring,
            solve,
            first_solution: None,
            calls: Vec::new(),
            system,
            point,
            clock,
            side,
            drift,
            factors,
        }
    }

    /// Makes a shared call. It fills a new buffer of so many rows, which is returned.
    fn invoke(&mut self, writer: &mut Writer, mut call: Invocation, name: &str, rows: usize) -> Port {
        let result = writer.buffer(name, rows);
        call.results = vec![result];
        self.calls.push(call);
        result
    }
}

/// The rates of the state in `point`, and then the first fault so far.
fn add_rates(writer: &mut Writer, system: &System, point: Port, clock: Port) -> Invocation {
    let state = writer.rows(point, system.unknowns());
    let [time, earlier_fault] = [Clock::Time, Clock::Extra].map(|row| writer.row(clock, row as usize));
    let mut rows = system.at(writer.tape, &[&system.rates[..], &[system.fault]].concat(), time, &state);
    rows[system.unknowns()] = first_fault(writer.tape, earlier_fault, rows[system.unknowns()]);
    let result = writer.buffer("rates", rows.len());
    writer.call("rates", &[Filling::rows(result, rows)])
}

/// The matrix at the start of the step, and what writes the derivative in time there.
fn jacobian(
    writer: &mut Writer,
    system: &System,
    clock: Port,
    drift: Option<Port>,
) -> (Vec<Option<Expr>>, Option<Filling>) {
    let state = writer.rows(system.buffers.state, system.unknowns());
    let [time, diagonal] = [Clock::Time, Clock::Extra].map(|row| writer.row(clock, row as usize));
    let matrix = system.matrix(writer.tape, diagonal, time, &state);
    let filling = |(port, drift): (Port, &Vec<Expr>)| Filling::rows(port, system.at(writer.tape, drift, time, &state));
    (matrix, drift.zip(system.drift.as_ref()).map(filling))
}

impl Layout for Staged<'_> {
    fn rows(&self, writer: &mut Writer) -> Vector {
        Vector(vec![writer.row_index(self.system.unknowns())])
    }

    fn flags(&self, writer: &mut Writer, flags: &[bool]) -> Vector {
        self.rows(writer).map(|row| {
            if flags.iter().all(|&flag| flag == flags[0]) {
                return writer.tape.bool(flags[0]);
            }
            let flag = writer.look_up(flags.iter().map(|&flag| flag.into()), row);
            writer.tape.convert(Type::Bool, flag)
        })
    }

    fn sum(&self, writer: &mut Writer, terms: &Vector) -> Expr {
        let tape = &mut *writer.tape;
        let [start, end] = [0, self.system.unknowns()].map(|row| tape.int(row as i64));
        let row = tape.counter(1, start, end);
        let term = tape.substitute_one(&terms.0, 1, row)[0];
        let filter = tape.bool(true);
        tape.fold(Fold { op: FoldOp::Add, level: 1, bounds: vec![(start, end)].into(), filter, term })
    }

    fn evaluate(&mut self, writer: &mut Writer, time: Expr, state: &Vector, fault: Expr) -> Evaluation {
        let size = self.system.unknowns();
        let mut fillings = vec![Filling::rows(self.clock, vec![time, fault])];
        let mut point = self.system.buffers.state;
        if *state != self.vector(writer, point) {
            point = writer.buffer("point", size);
            fillings.push(self.filling(point, state.clone()));
        }
        self.calls.push(writer.call("point", &fillings));

        let mut call = self.rates.clone();
        call.arguments.iter_mut().filter(|port| **port == self.point).for_each(|port| *port = point);
        let rates = self.invoke(writer, call, "rates", size + 1);
        Evaluation {
            state: self.vector(writer, point),
            rates: self.vector(writer, rates),
            fault: writer.row(rates, size),
        }
    }

    fn factor(&mut self, writer: &mut Writer, time: Expr, diagonal: Expr) -> Option<Vector> {
        self.calls.push(writer.call("diagonal", &[Filling::rows(self.clock, vec![time, diagonal])]));
        self.calls.extend(self.factoring.clone());
        self.first_solution = None;
        self.drift.map(|port| self.vector(writer, port))
    }

    fn pivots(&self, writer: &mut Writer) -> Vector {
        self.rows(writer).map(|row| {
            let entry = writer.look_up(self.system.factors.diagonals.iter().copied(), row);
            writer.row_at(self.factors, entry)
        })
    }

    fn sums(&self, writer: &mut Writer) -> Vec<Sum> {
        let pattern = &self.system.factors;
        let solution = self.first_solution.expect("a stage has been solved");
        let sum =
            |row| Sum { pivot: writer.row(self.factors, pattern.diagonals[row]), change: writer.row(solution, row) };
        pattern.sums().map(sum).collect()
    }

    fn solve(&mut self, writer: &mut Writer, side: &Vector) -> Vector {
        let filling = self.filling(self.side, side.clone());
        self.calls.push(writer.call("side", &[filling]));
        let stage = self.invoke(writer, self.solve.clone(), "stage", self.system.factors.size());
        self.first_solution.get_or_insert(stage);
        self.vector(writer, stage)
    }

    fn filling(&self, port: Port, vector: Vector) -> Filling {
        Filling { port, block: Some((vector.0[0], self.system.unknowns())), rows: Vec::new() }
    }

    fn finish(&mut self, writer: &mut Writer, fillings: &[Filling]) -> Vec<Invocation> {
        self.calls.push(writer.call("verdict", fillings));
        std::mem::take(&mut self.calls)
    }
}
