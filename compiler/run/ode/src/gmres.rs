//! Solves a linear system from its products with vectors alone, by the generalised minimal residual method of Saad and
//! Schultz, 1986.
//!
//! The matrix is taken to be preconditioned on the left, so that a residual is about the error of the solution. Each
//! element is measured against its own scale. The method minimises the sum of their squares, and stops on the largest.

use crate::team::Team;
use crate::vectors::{add_multiple, dot, largest};
use std::ops::Range;

/// The vectors that are kept, before the method starts again from where it has got to.
const MEMORY: usize = 20;
/// The most such rounds.
const ROUNDS: usize = 6;
/// A round that leaves more than this part of the residual is the last.
const STAGNATION: f64 = 0.7;
/// A new vector that is shorter than this part of its product is rounding.
const NOTHING_NEW: f64 = 1e-7;

/// One number for each vector of a round.
type Column = [f64; MEMORY + 1];

/// Writes the matrix times a vector.
pub type Product<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]);

pub struct Gmres {
    team: Team,
    /// Orthonormal vectors, over the scales. They are allocated as they are needed.
    basis: Vec<Vec<f64>>,
    /// The newest of them, times the scales.
    direction: Vec<f64>,
    /// The residual, over the scales.
    residual: Vec<f64>,
}

/// How a solution went.
pub struct Solved {
    pub is_accurate: bool,
    pub products: u32,
    /// How many times as large as a residual its error was seen to be, and at least 1. Diffusion under a preconditioner
    /// that knows only the diagonal has small residuals long before its smooth errors are gone.
    pub reach: f64,
    /// The error that it is left with, as a multiple of the scales.
    pub left: f64,
}

/// The least-squares problem of a round, made triangular by one plane rotation for each column.
struct Triangle {
    columns: Vec<Column>,
    rotations: Vec<Rotation>,
    /// The right side. The number after the last column's is the length of the residual, or its negative.
    side: Column,
}

#[derive(Clone, Copy)]
struct Rotation {
    cos: f64,
    sin: f64,
}

impl Rotation {
    fn apply(self, column: &mut Column, row: usize) {
        let [upper, lower] = [column[row], column[row + 1]];
        column[row] = self.cos * upper + self.sin * lower;
        column[row + 1] = self.cos * lower - self.sin * upper;
    }
}

impl Triangle {
    fn new(length: f64) -> Self {
        let mut side = [0.0; MEMORY + 1];
        side[0] = length;
        Triangle { columns: Vec::new(), rotations: Vec::new(), side }
    }

    /// Adds a column of the Hessenberg matrix, and gives its rotation. None if the column adds nothing.
    fn push(&mut self, mut column: Column) -> Option<Rotation> {
        let row = self.columns.len();
        self.rotations.iter().enumerate().for_each(|(row, rotation)| rotation.apply(&mut column, row));
        let pivot = Some(libm::hypot(column[row], column[row + 1])).filter(|pivot| pivot.is_normal())?;
        let rotation = Rotation { cos: column[row] / pivot, sin: column[row + 1] / pivot };
        rotation.apply(&mut column, row);
        rotation.apply(&mut self.side, row);
        self.columns.push(column);
        self.rotations.push(rotation);
        Some(rotation)
    }

    /// The weight of each vector in the solution.
    fn weights(&self) -> Vec<f64> {
        let mut weights = self.side[..self.columns.len()].to_vec();
        for (row, column) in self.columns.iter().enumerate().rev() {
            weights[row] /= column[row];
            let weight = weights[row];
            add_multiple(&mut weights[..row], -weight, &column[..row]);
        }
        weights
    }

    /// A lower bound on the norm of the matrix's inverse.
    fn reach(&self) -> f64 {
        let weights = self.weights();
        let side = &self.side[..weights.len()];
        let of_pivots = self.columns.iter().enumerate().map(|(row, column)| column[row].recip());
        of_pivots.fold((dot(&weights, &weights) / dot(side, side)).sqrt(), f64::max)
    }
}

impl Gmres {
    pub fn new(size: usize, team: Team) -> Self {
        Gmres { team, basis: vec![vec![0.0; size]], direction: vec![0.0; size], residual: vec![0.0; size] }
    }

    /// Replaces a right side that is not 0 by the solution, to within `accuracy` times the scale of each element.
    pub fn solve(&mut self, product: Product, scales: &[f64], accuracy: f64, x: &mut [f64]) -> Solved {
        self.team.each([&mut self.residual, x], |range, [residual, x]| {
            for ((residual, x), scale) in residual.iter_mut().zip(x).zip(&scales[range]) {
                *residual = std::mem::take(x) / scale;
            }
        });
        let mut solved = Solved { is_accurate: false, products: 0, reach: 1.0, left: f64::INFINITY };
        for _ in 0..ROUNDS {
            let length = self.start_round(scales);
            let mut triangle = Triangle::new(length);
            while triangle.columns.len() < MEMORY && !solved.is_accurate {
                solved.products += 1;
                let Some(largest) = self.extend(product, scales, &mut triangle) else { return solved };
                solved.reach = solved.reach.max(triangle.reach());
                solved.left = solved.reach * largest;
                solved.is_accurate = solved.left <= accuracy;
            }
            self.add_round(&triangle.weights(), scales, x);
            if solved.is_accurate || triangle.side[MEMORY].abs() > STAGNATION * length {
                break;
            }
        }
        solved
    }

    /// Makes the residual the first vector, and gives its length.
    fn start_round(&mut self, scales: &[f64]) -> f64 {
        let residual = &self.residual;
        let square = |range: Range<usize>, []: [&mut [f64]; 0]| dot(&residual[range.clone()], &residual[range]);
        let length = self.team.fold(residual.len(), [], square, 0.0, |a, b| a + b).sqrt();
        let shrink = length.recip();
        self.team.each([&mut self.basis[0], &mut self.direction], |range, [first, direction]| {
            first.iter_mut().zip(&residual[range.clone()]).for_each(|(first, residual)| *first = shrink * residual);
            multiply(direction, first, &scales[range]);
        });
        length
    }

    /// Adds a vector, and gives the largest element of the new residual. None if the method breaks down.
    fn extend(&mut self, product: Product, scales: &[f64], triangle: &mut Triangle) -> Option<f64> {
        let count = triangle.columns.len() + 1;
        if self.basis.len() == count {
            self.basis.push(vec![0.0; scales.len()]);
        }
        let (earlier, later) = self.basis.split_at_mut(count);
        let new = &mut later[0];
        product(&self.direction, new);

        // One pass finds the product's part along each earlier vector, and its length. What is left follows from those.
        let project = |range: Range<usize>, [new]: [&mut [f64]; 1]| {
            new.iter_mut().zip(&scales[range.clone()]).for_each(|(value, scale)| *value /= scale);
            let mut column = [0.0; MEMORY + 1];
            column.iter_mut().zip(&*earlier).for_each(|(part, vector)| *part = dot(new, &vector[range.clone()]));
            column[count] = dot(new, new);
            column
        };
        let sum = |a: Column, b: Column| std::array::from_fn(|row| a[row] + b[row]);
        let mut column = self.team.fold(scales.len(), [&mut *new], project, [0.0; MEMORY + 1], sum);
        let square = column[count];
        let left = (square - dot(&column[..count], &column[..count])).max(NOTHING_NEW * NOTHING_NEW * square).sqrt();
        column[count] = left;
        let Rotation { cos, sin } = triangle.push(column)?;

        // Another pass finishes the vector. The residual is a blend of the last one and of that.
        let [shrink, keep, blend] = [left.recip(), sin * sin, cos * triangle.side[count]];
        let finish = |range: Range<usize>, [new, residual, direction]: [&mut [f64]; 3]| {
            column.iter().zip(&*earlier).for_each(|(part, vector)| add_multiple(new, -part, &vector[range.clone()]));
            for (new, residual) in new.iter_mut().zip(&mut *residual) {
                *new *= shrink;
                *residual = keep * *residual + blend * *new;
            }
            multiply(direction, new, &scales[range]);
            largest(residual)
        };
        let written = [&mut new[..], &mut self.residual, &mut self.direction];
        Some(self.team.fold(scales.len(), written, finish, 0.0, f64::max)).filter(|largest| largest.is_finite())
    }

    /// Adds what a round has found to the solution.
    fn add_round(&mut self, weights: &[f64], scales: &[f64], x: &mut [f64]) {
        let basis = &self.basis;
        self.team.each([x, &mut self.direction], |range, [x, sum]| {
            sum.fill(0.0);
            weights.iter().zip(basis).for_each(|(&weight, vector)| add_multiple(sum, weight, &vector[range.clone()]));
            x.iter_mut().zip(sum).zip(&scales[range]).for_each(|((x, sum), scale)| *x += *sum * scale);
        });
    }
}

fn multiply(product: &mut [f64], a: &[f64], b: &[f64]) {
    product.iter_mut().zip(a).zip(b).for_each(|((product, a), b)| *product = a * b);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Implicit diffusion along a line, with each row divided by its diagonal.
    fn diffusion(strength: f64) -> impl Fn(&[f64], &mut [f64]) {
        move |x, y| {
            for k in 0..x.len() {
                let neighbours = x.get(k.wrapping_sub(1)).unwrap_or(&0.0) + x.get(k + 1).unwrap_or(&0.0);
                y[k] = x[k] - strength * neighbours / (1.0 + 2.0 * strength);
            }
        }
    }

    #[test]
    fn the_error_is_within_the_accuracy_although_smooth_residuals_are_far_smaller() {
        let exact: Vec<f64> = (1..=500).map(|k| (f64::from(k) * std::f64::consts::PI / 501.0).sin() + 0.1).collect();
        let scales = vec![1e-3; exact.len()];
        for (strength, restarts) in [(0.5, false), (40.0, true)] {
            let mut matrix = diffusion(strength);
            let mut x = vec![0.0; exact.len()];
            matrix(&exact, &mut x);
            let solved = Gmres::new(x.len(), Team::default()).solve(&mut matrix, &scales, 0.1, &mut x);
            add_multiple(&mut x, -1.0, &exact);
            assert!(solved.is_accurate && largest(&x) < 2e-4, "{strength}: {}", largest(&x));
            assert_eq!(solved.products as usize > MEMORY, restarts);
        }
    }

    #[test]
    fn a_singular_matrix_gives_no_solution() {
        let mut x = vec![1.0; 3];
        let solved = Gmres::new(3, Team::default()).solve(&mut |_, y| y.fill(0.0), &[1.0; 3], 0.1, &mut x);
        assert!(!solved.is_accurate);
    }
}
