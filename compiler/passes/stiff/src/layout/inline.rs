//! An attempt as one call, with every operation written out. Values stay in registers, and stages overlap.

use super::operations::{Evaluation, Layout, Sum, Vector, first_fault};
use super::unrolled;
use crate::buffer::{Filling, Writer};
use crate::system::System;
use esmc_derive::Algebra;
use esmc_plan::lanes::Invocation;
use esmc_tape::{Expr, Port};

pub struct Inline<'a> {
    system: &'a System,
    /// The entries of the factors, once an attempt has them.
    factors: Vec<Expr>,
    /// The first solution with them, with the rows of the sums.
    first_solution: Option<Vec<Expr>>,
}

impl<'a> Inline<'a> {
    pub fn new(system: &'a System) -> Self {
        Inline { system, factors: Vec::new(), first_solution: None }
    }
}

impl Layout for Inline<'_> {
    fn rows(&self, writer: &mut Writer) -> Vector {
        Vector((0..self.system.unknowns()).map(|row| writer.tape.int(row as i64)).collect())
    }

    fn flags(&self, writer: &mut Writer, flags: &[bool]) -> Vector {
        Vector(flags.iter().map(|&flag| writer.tape.bool(flag)).collect())
    }

    fn sum(&self, writer: &mut Writer, terms: &Vector) -> Expr {
        // In pairs, since the next attempt waits for the result.
        let mut terms = terms.0.clone();
        while terms.len() > 1 {
            terms = terms.chunks(2).filter_map(|pair| writer.tape.sum(pair)).collect();
        }
        terms[0]
    }

    fn evaluate(&mut self, writer: &mut Writer, time: Expr, state: &Vector, fault: Expr) -> Evaluation {
        let wanted = [&self.system.rates[..], &[self.system.fault]].concat();
        let mut rates = self.system.at(writer.tape, &wanted, time, &state.0);
        let own_fault = rates.pop().expect("the status was asked for");
        Evaluation { state: state.clone(), rates: Vector(rates), fault: first_fault(writer.tape, fault, own_fault) }
    }

    fn factor(&mut self, writer: &mut Writer, time: Expr, diagonal: Expr) -> Option<Vector> {
        let state = self.vector(writer, self.system.buffers.state).0;
        let matrix = self.system.matrix(writer.tape, diagonal, time, &state);
        self.factors = unrolled::factor(writer, &self.system.factors, &matrix);
        self.first_solution = None;
        self.system.drift.as_ref().map(|drift| Vector(self.system.at(writer.tape, drift, time, &state)))
    }

    fn pivots(&self, _: &mut Writer) -> Vector {
        let diagonals = &self.system.factors.diagonals[..self.system.unknowns()];
        Vector(diagonals.iter().map(|&entry| self.factors[entry]).collect())
    }

    fn sums(&self, _: &mut Writer) -> Vec<Sum> {
        let pattern = &self.system.factors;
        let solution = self.first_solution.as_ref().expect("a stage has been solved");
        pattern.sums().map(|row| Sum { pivot: self.factors[pattern.diagonals[row]], change: solution[row] }).collect()
    }

    fn solve(&mut self, writer: &mut Writer, side: &Vector) -> Vector {
        let solution = unrolled::solve(writer, &self.system.factors, &self.factors, &side.0);
        let of_state = solution[..self.system.unknowns()].to_vec();
        self.first_solution.get_or_insert(solution);
        Vector(of_state)
    }

    fn filling(&self, port: Port, vector: Vector) -> Filling {
        Filling::rows(port, vector.0)
    }

    fn finish(&mut self, writer: &mut Writer, fillings: &[Filling]) -> Vec<Invocation> {
        vec![writer.call("attempt", fillings)]
    }
}
