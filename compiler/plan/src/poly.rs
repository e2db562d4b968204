//! Counts and offsets that depend on sizes given at run time.

use crate::Size;
use std::ops::{Add, Mul};

/// An integer polynomial in a model's sizes. Without sizes it is one number. Its arithmetic saturates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Poly {
    pub(crate) constant: i64,
    /// Sorted products of sizes, in order, each with a coefficient that is not 0.
    pub(crate) terms: Vec<(Vec<Size>, i64)>,
}

impl Poly {
    /// The value of one size.
    pub fn size(size: Size) -> Self {
        Poly { constant: 0, terms: vec![(vec![size], 1)] }
    }

    /// The value, if no size enters into it.
    pub fn fixed(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The part that is independent of the sizes.
    pub fn constant(&self) -> i64 {
        self.constant
    }

    /// The other parts: products of sizes, each with its coefficient.
    pub fn terms(&self) -> &[(Vec<Size>, i64)] {
        &self.terms
    }

    /// The value, given the value of each size.
    #[inline]
    pub fn at(&self, sizes: &[i64]) -> i64 {
        if self.terms.is_empty() { self.constant } else { self.with_terms_at(sizes) }
    }

    fn with_terms_at(&self, sizes: &[i64]) -> i64 {
        self.terms.iter().fold(self.constant, |sum, (factors, scale)| {
            sum.saturating_add(factors.iter().fold(*scale, |product, size| product.saturating_mul(sizes[size.index()])))
        })
    }

    fn add_term(&mut self, factors: Vec<Size>, scale: i64) {
        if factors.is_empty() {
            self.constant = self.constant.saturating_add(scale);
            return;
        }
        match self.terms.binary_search_by(|(known, _)| known.cmp(&factors)) {
            Ok(at) => self.terms[at].1 = self.terms[at].1.saturating_add(scale),
            Err(at) => self.terms.insert(at, (factors, scale)),
        }
        self.terms.retain(|&(_, scale)| scale != 0);
    }

    fn all_terms(&self) -> impl Iterator<Item = (&[Size], i64)> {
        self.terms.iter().map(|(factors, scale)| (&factors[..], *scale)).chain([(&[][..], self.constant)])
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Self {
        Poly { constant, terms: Vec::new() }
    }
}

impl Add for Poly {
    type Output = Poly;

    fn add(mut self, other: Poly) -> Poly {
        other.all_terms().for_each(|(factors, scale)| self.add_term(factors.to_vec(), scale));
        self
    }
}

impl Mul for Poly {
    type Output = Poly;

    fn mul(self, other: Poly) -> Poly {
        let mut product = Poly::default();
        for (left, a) in self.all_terms() {
            for (right, b) in other.all_terms() {
                let mut factors = [left, right].concat();
                factors.sort();
                product.add_term(factors, a.saturating_mul(b));
            }
        }
        product
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_expand_and_terms_cancel() {
        let n = || Poly::size(Size::new(0));
        let product = (n() + 2.into()) * (n() + (-2).into());
        assert_eq!(product, n() * n() + (-4).into());
        assert_eq!(product.at(&[5]), 21);
        assert_eq!((n() + n() * (-1).into()).fixed(), Some(0));
    }
}
