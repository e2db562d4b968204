//! Orders the unknowns so that the factors of the matrix stay sparse, and finds their pattern.
//!
//! Pivots are on the diagonal, which the step's own term keeps large, and are chosen by Markowitz's rule: the one whose
//! elimination updates the fewest entries goes first. A band stays a band, and a mechanism's radicals come last.
//! Only the [sums](crate::border) that are kept as unknowns come after those.

use std::collections::BTreeSet;
use std::ops::Range;

/// The pattern of L and U in one matrix, by rows, with the unknowns numbered in the order of elimination.
pub struct Factors {
    /// The original number of each unknown. The sums follow these, and keep their numbers.
    pub order: Vec<usize>,
    /// Where each row starts among the entries, and then their number.
    starts: Vec<usize>,
    /// The column of each entry, ascending within a row.
    pub columns: Vec<usize>,
    /// Where each row's diagonal is.
    pub diagonals: Vec<usize>,
    /// The number of products that factoring takes.
    pub products: usize,
}

/// One term in the computation of an entry of the factors, as the positions of two earlier entries.
#[derive(Clone, Copy)]
pub struct Product {
    pub lower: usize,
    pub upper: usize,
}

/// The entries off the diagonal, among the unknowns that have not been eliminated yet.
struct Remaining {
    rows: Vec<BTreeSet<usize>>,
    columns: Vec<BTreeSet<usize>>,
}

impl Remaining {
    fn cost(&self, pivot: usize) -> usize {
        self.rows[pivot].len() * self.columns[pivot].len()
    }
}

impl Factors {
    /// `pattern` has the columns of each row, with or without the diagonal. Its last rows and columns are so many `sums`.
    /// None if factoring would take more than `most_products`.
    pub fn new(pattern: &[Vec<usize>], sums: usize, most_products: usize) -> Option<Factors> {
        let size = pattern.len();
        let unknowns = size - sums;
        let mut left = Remaining { rows: vec![BTreeSet::new(); size], columns: vec![BTreeSet::new(); size] };
        for (row, columns) in pattern.iter().enumerate() {
            for &column in columns.iter().filter(|&&column| column != row) {
                left.rows[row].insert(column);
                left.columns[column].insert(row);
            }
        }

        let mut queue: BTreeSet<(usize, usize)> = (0..unknowns).map(|unknown| (left.cost(unknown), unknown)).collect();
        let mut sums = unknowns..size;
        let mut order = Vec::new();
        let mut filled: Vec<Vec<usize>> = (0..size).map(|row| vec![row]).collect();
        let mut products = 0;
        while let Some(pivot) = queue.pop_first().map(|(_, pivot)| pivot).or_else(|| sums.next()) {
            products += left.cost(pivot);
            if products > most_products {
                return None;
            }
            order.push(pivot);
            let right = std::mem::take(&mut left.rows[pivot]);
            let below = std::mem::take(&mut left.columns[pivot]);
            let touched: Vec<usize> = right.union(&below).copied().filter(|&other| other < unknowns).collect();
            for &unknown in &touched {
                queue.remove(&(left.cost(unknown), unknown));
            }
            for &column in &right {
                filled[pivot].push(column);
                left.columns[column].remove(&pivot);
                left.columns[column].extend(below.iter().filter(|&&row| row != column));
            }
            for &row in &below {
                filled[row].push(pivot);
                left.rows[row].remove(&pivot);
                left.rows[row].extend(right.iter().filter(|&&column| column != row));
            }
            queue.extend(touched.into_iter().map(|unknown| (left.cost(unknown), unknown)));
        }
        order.truncate(unknowns);
        Some(Factors::renumbered(order, &filled, products))
    }

    fn renumbered(order: Vec<usize>, filled: &[Vec<usize>], products: usize) -> Factors {
        let mut factors = Factors { order, starts: vec![0], columns: Vec::new(), diagonals: Vec::new(), products };
        let sums = factors.order.len()..filled.len();
        let places = places(&factors.order, filled.len());
        for (row, unknown) in factors.order.iter().copied().chain(sums).enumerate() {
            let mut columns: Vec<usize> = filled[unknown].iter().map(|&column| places[column]).collect();
            columns.sort_unstable();
            factors.diagonals.push(factors.columns.len() + columns.partition_point(|&column| column < row));
            factors.columns.extend(columns);
            factors.starts.push(factors.columns.len());
        }
        factors
    }

    /// The new number of each unknown, and then of each sum.
    pub fn places(&self) -> Vec<usize> {
        places(&self.order, self.size())
    }

    /// The number of rows, with those of the sums.
    pub fn size(&self) -> usize {
        self.diagonals.len()
    }

    /// The rows of the sums.
    pub fn sums(&self) -> Range<usize> {
        self.order.len()..self.size()
    }

    /// The entries of a row.
    pub fn row(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// Those before its diagonal.
    pub fn lower(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.diagonals[row]
    }

    /// Those after it.
    pub fn upper(&self, row: usize) -> Range<usize> {
        self.diagonals[row] + 1..self.starts[row + 1]
    }

    /// The position of an entry that the pattern has.
    pub fn entry(&self, row: usize, column: usize) -> usize {
        let entries = self.row(row);
        entries.start + self.columns[entries].binary_search(&column).expect("the pattern has its own fill")
    }

    /// For each entry, the products that are added to it.
    pub fn updates(&self) -> Vec<Vec<Product>> {
        let mut updates = vec![Vec::new(); self.columns.len()];
        for row in 0..self.size() {
            for lower in self.lower(row) {
                for upper in self.upper(self.columns[lower]) {
                    updates[self.entry(row, self.columns[upper])].push(Product { lower, upper });
                }
            }
        }
        updates
    }
}

fn places(order: &[usize], size: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..size).collect();
    for (place, &unknown) in order.iter().enumerate() {
        places[unknown] = place;
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_that_meets_all_others_goes_last_and_leaves_no_fill() {
        let arrow: Vec<Vec<usize>> = (0..6).map(|row| if row == 0 { (1..6).collect() } else { vec![0] }).collect();
        let factors = Factors::new(&arrow, 0, 100).unwrap();
        assert!(factors.places()[0] >= 4, "{:?}", factors.order);
        assert_eq!((factors.columns.len(), factors.products), (6 + 10, 5));
    }

    #[test]
    fn a_band_stays_a_band_and_a_ring_fills_one_row_and_one_column() {
        let band: Vec<Vec<usize>> =
            (0..50_usize).map(|row| (row.saturating_sub(2)..50.min(row + 3)).collect()).collect();
        assert_eq!(Factors::new(&band, 0, 1000).unwrap().columns.len(), band.concat().len());
        let ring: Vec<Vec<usize>> = (0..50).map(|row| vec![(row + 1) % 50, (row + 49) % 50]).collect();
        let factors = Factors::new(&ring, 0, 1000).unwrap();
        assert_eq!(factors.columns.len(), 150 + 2 * 47);
        assert_eq!(factors.updates().concat().len(), factors.products);
        assert!(Factors::new(&ring, 0, factors.products - 1).is_none());
    }
}
