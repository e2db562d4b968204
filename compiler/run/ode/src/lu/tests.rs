use super::*;
use fastrand::Rng;

/// A Jacobian, as the columns and values of each row.
struct Matrix {
    rows: Vec<Vec<(usize, f64)>>,
    sums: usize,
}

impl Matrix {
    fn new(size: usize, row: impl FnMut(usize) -> Vec<(usize, f64)>) -> Matrix {
        Matrix { rows: (0..size).map(row).collect(), sums: 0 }
    }

    fn pattern(&self) -> Pattern {
        let mut pattern = Pattern { row_start: vec![0], columns: Vec::new(), sums: self.sums };
        for row in &self.rows {
            pattern.columns.extend(row.iter().map(|&(column, _)| column));
            pattern.row_start.push(pattern.columns.len());
        }
        pattern
    }

    fn factorise(&self, lu: &mut Lu, c: f64, allowed: &[f64]) {
        lu.factorise(c, &self.rows.iter().flatten().map(|&(_, value)| value).collect::<Vec<_>>(), allowed);
    }

    /// Makes a right side from a solution, and asserts that the factors find each of its elements again.
    #[track_caller]
    fn assert_solved(&self, c: f64, solution: &[f64], relative: f64) -> Lu {
        let product = |row: &[(usize, f64)], x: &[f64]| row.iter().map(|&(k, value)| value * x[k]).sum::<f64>();
        let mut whole = solution.to_vec();
        for sum in &self.rows[solution.len()..] {
            whole.push(product(sum, &whole));
        }
        let mut found: Vec<f64> =
            solution.iter().zip(&self.rows).map(|(x, row)| x - c * product(row, &whole)).collect();

        let mut lu = Lu::new(&self.pattern()).unwrap();
        self.factorise(&mut lu, c, &solution.iter().map(|x| 1e-6 * x.abs()).collect::<Vec<_>>());
        assert_eq!(lu.factored, Some(c));
        lu.solve(&mut found);
        for (found, x) in found.iter().zip(solution) {
            assert!((found - x).abs() <= relative * x.abs(), "{found} is not {x}");
        }
        lu
    }
}

fn ramp(size: usize) -> Vec<f64> {
    (0..size).map(|k| 1.0 + (k * k % 7) as f64).collect()
}

fn has_pivots_on_diagonal(lu: &Lu) -> bool {
    let Order { columns, steps } = &lu.factors.order;
    columns.iter().zip(0..).all(|(&column, step)| steps[column as usize] == step)
}

/// Diffusion on a square or a cube.
fn grid(side: usize, axes: u32) -> Matrix {
    Matrix::new(side.pow(axes), |cell| {
        let mut row = vec![(cell, -2.0 * f64::from(axes))];
        for stride in (0..axes).map(|axis| side.pow(axis)) {
            row.extend((cell / stride % side > 0).then(|| (cell - stride, 1.0)));
            row.extend((cell / stride % side < side - 1).then(|| (cell + stride, 1.0)));
        }
        row
    })
}

#[test]
fn random_matrices_are_solved_whatever_their_rows_repeat_or_lack() {
    let mut rng = Rng::with_seed(1);
    for size in 0..60 {
        let length = 1 + size % 9;
        let row = |_| (0..rng.usize(..length)).map(|_| (rng.usize(..size), rng.f64() - 0.5)).collect();
        Matrix::new(size, row).assert_solved(3.0, &ramp(size), 1e-8);
    }
    assert!(has_pivots_on_diagonal(&grid(17, 2).assert_solved(1e3, &ramp(17 * 17), 1e-11)));
}

#[test]
fn a_mechanism_keeps_its_radicals_for_last_and_its_traces_accurate() {
    // Each species decays into the next, which is ten times rarer, and meets the radical 0.
    let solution: Vec<f64> = (0..60).map(|k| 0.1_f64.powi(k)).collect();
    let mechanism = Matrix::new(60, |k| match k {
        0 => (0..60).map(|other| (other, -1e4)).collect(),
        _ => vec![(0, -solution[k]), (k - 1, 1e3), (k, -1e5)],
    });
    assert!(has_pivots_on_diagonal(&mechanism.assert_solved(10.0, &solution, 1e-11)));
    assert!(Cost::of(&mechanism.pattern(), usize::MAX).unwrap().entries <= 5 * 60);
}

#[test]
fn sums_are_solved_for_with_the_state_and_leave_no_fill() {
    // Every cell reads the second sum, which is half the first, which is that of all cells.
    let size = 500;
    let mut shared = Matrix::new(size, |cell| vec![(cell, -1.0), (size + 1, 1.0 / size as f64)]);
    shared.rows.extend([(0..size).map(|cell| (cell, 1.0)).collect(), vec![(size, 0.5)]]);
    shared.sums = 2;
    shared.assert_solved(1e6, &ramp(size), 1e-11);
    assert!(Cost::of(&shared.pattern(), usize::MAX).unwrap().entries <= 3 * size + 4);
}

#[test]
fn pivots_leave_the_diagonal_where_it_is_zero_or_drowned_and_return_to_it() {
    let exchange = Matrix::new(2, |k| vec![(k, 1.0), (1 - k, 2.0)]);
    let mut lu = exchange.assert_solved(1.0, &[3.0, 4.0], 1e-15);
    assert!(!has_pivots_on_diagonal(&lu));
    exchange.factorise(&mut lu, 0.0, &[1.0; 2]);
    assert!(lu.factored.is_some() && has_pivots_on_diagonal(&lu));

    // Centred advection around a ring, a billion cells in a step.
    let ring = Matrix::new(41, |k| vec![((k + 1) % 41, 1.0), ((k + 40) % 41, -1.0)]);
    assert!(!has_pivots_on_diagonal(&ring.assert_solved(1e9, &ramp(41), 1e-5)));
}

#[test]
fn a_singular_matrix_leaves_no_factors_and_spoils_no_later_ones() {
    let growth = Matrix::new(3, |k| vec![(k, 2.0), (0, f64::INFINITY)]);
    let mut lu = Lu::new(&growth.pattern()).unwrap();
    for (c, expected) in [(0.5, [1.0, 2.0, 3.0]), (0.25, [2.0, 4.0, 6.0])] {
        growth.factorise(&mut lu, c, &[1.0; 3]);
        let mut side = [1.0, 2.0, 3.0];
        lu.solve(&mut side);
        assert_eq!((lu.factored.is_some(), side), (c != 0.5, expected));
    }
}

#[test]
fn the_cost_is_exact_and_is_given_up_past_its_limit() {
    let dense = Matrix::new(10, |_| (0..10).map(|column| (column, 1.0)).collect()).pattern();
    assert_eq!(Cost::of(&dense, 100), Some(Cost { entries: 100, products: (1..10).map(|k| k * k).sum() }));
    assert_eq!(Cost::of(&grid(300, 1).pattern(), 1000), Some(Cost { entries: 898, products: 299 }));
    assert_eq!(Cost::of(&grid(10, 3).pattern(), 20_000), None);
}
