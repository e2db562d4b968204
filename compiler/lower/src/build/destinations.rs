//! Finds where a filter lets each term go, when it is more than a plain equality of keys.
//!
//! ```text
//! i == a[j] or i - a[j] == 1      =>      the term j can count only where i is round(a[j]) or round(a[j]) + 1
//! ```
//!
//! One sort of all destinations then lists the terms of each cell, in their order. The list may hold terms that do not
//! count, so the filter is still tested, and the result has the bits of the whole loop.

use super::keys::keys_equal;
use super::positions::choose;
use super::rows::Rows;
use super::writer::Writer;
use crate::limits::{MAX_CELLS, MAX_RANK};
use crate::refusal::Lowered;
use esmc_tape::{BinaryOp, Boxed, CompareOp, Expr, Extent, Node, Routine, Shape, Tape, Type, UnaryOp, deep};

/// The most destinations of one term: a box of three cells along each of three axes.
const MOST_DESTINATIONS: usize = 27;
/// The most operations of a filter that are looked into.
const MOST_STEPS: usize = 2000;
/// The most terms of a sum that is solved for its index.
const MOST_TERMS: usize = 8;
/// How far the roundings of such a sum can move it, given the limit on the size of its terms.
const ROUNDING: f64 = 0.25;

/// Two keys in binary64 that must be equal.
#[derive(Clone, Copy, PartialEq)]
struct Pin {
    /// It uses only indices further out.
    outer: Expr,
    /// It uses no index but the one in hand.
    own: Expr,
}

/// Ways in which a condition can hold, each with all the pins that it needs.
type Ways = Vec<Vec<Pin>>;

/// What is known of a condition that cannot be read: it may hold anywhere.
fn anywhere() -> Ways {
    vec![Vec::new()]
}

/// The cells at which each term of one loop can count.
pub struct Destinations {
    /// The level of the loop's counter.
    level: usize,
    /// The key of a cell.
    outer: Vec<Expr>,
    /// The keys of the cells that a term can go to.
    own: Vec<Vec<Expr>>,
}

impl Destinations {
    /// What some conditions, which all must hold and none of which can fault, say of the loop with this counter.
    pub fn of(tape: &mut Tape, conditions: &[Expr], counter: Expr) -> Option<Destinations> {
        let Node::Index { level, .. } = tape[counter] else { return None };
        let mut reader = Reader { tape, in_hand: 1 << level, steps: 0 };
        let ways = conditions.iter().fold(anywhere(), |ways, &condition| both(ways, reader.ways(condition)));

        // One sort can serve only the outer keys that every way pins.
        let own_key = |way: &[Pin], outer: Expr| way.iter().find(|pin| pin.outer == outer).map(|pin| pin.own);
        let mut outer = distinct(ways.first()?.iter().map(|pin| pin.outer));
        outer.retain(|&key| ways.iter().all(|way| own_key(way, key).is_some()));
        let own = distinct(ways.iter().map(|way| outer.iter().filter_map(|&key| own_key(way, key)).collect()));
        (!outer.is_empty()).then_some(Destinations { level: level.into(), outer, own })
    }

    /// The numbers in a key.
    pub fn width(&self) -> usize {
        self.outer.len()
    }

    /// Whether a key comes from data.
    pub fn reads(&self, tape: &Tape) -> bool {
        self.own.iter().flatten().chain(&self.outer).any(|&key| tape.facts(key).reads)
    }

    /// The terms of each cell, among `len` in all, unless the tables of their keys would be too large.
    pub fn rows(&self, writer: &mut Writer, len: i64) -> Lowered<Option<Rows>> {
        let tape = &mut writer.tape;
        let width = Extent::fixed(self.width() as i64);
        let each = self.own.len() as i64;
        let all_outer = self.outer[1..].iter().fold(self.outer[0], |sum, &key| tape.binary(BinaryOp::Add, sum, key));
        let Some(cells) = Boxed::of(tape, all_outer) else { return Ok(None) };
        let count = cells.shape.iter().fold(1, |count: i64, extent| count.saturating_mul(extent.max));
        if cells.shape.len() >= MAX_RANK || count.max(each * len).saturating_mul(width.max) > MAX_CELLS / 4 {
            return Ok(None);
        }

        // The tables are `[part, ..cell]` and `[part, destination, term]`.
        let left_shape: Shape = [width].into_iter().chain(cells.shape.iter().copied()).collect();
        let left = self.key_of_cell(tape, &cells, &left_shape);
        let right_shape = [width, Extent::fixed(each), Extent::fixed(len)];
        let right = self.key_of_destination(tape, &right_shape);
        let tables = [writer.map(&left_shape, left), writer.map(&right_shape, right)];
        let result = writer.routine(Routine::Matches { width: self.width() }, tables)?;

        let tape = &mut writer.tape;
        let strides =
            cells.shape.iter().scan(1, |stride, extent| Some(std::mem::replace(stride, *stride * extent.max)));
        let terms: Vec<(Expr, i64)> = cells.subscripts(tape).into_iter().zip(strides).collect();
        Ok(Some(Rows { result, count, room: each * len, row: tape.affine(&terms, 0), keys_per_item: each }))
    }

    fn key_of_cell(&self, tape: &mut Tape, cells: &Boxed, shape: &[Extent]) -> Expr {
        let axes = tape.axes(shape);
        let parts: Vec<Expr> = self.outer.iter().map(|&key| cells.body(tape, key)).collect();
        let parts = tape.substitute_all(&parts, &axes[1..]);
        choose(tape, axes[0], &parts)
    }

    /// A destination that a term has already is NaN, which matches nothing, so no term counts twice.
    fn key_of_destination(&self, tape: &mut Tape, shape: &[Extent; 3]) -> Expr {
        let axes = tape.axes(shape);
        let keys: Vec<Vec<Expr>> = self.own.iter().map(|key| tape.substitute_one(key, self.level, axes[2])).collect();
        let mut choices = Vec::new();
        for (k, key) in keys.iter().enumerate() {
            let mut part = choose(tape, axes[0], key);
            for earlier in &keys[..k] {
                let is_repeat = keys_equal(tape, key, earlier);
                let nothing = tape.float(f64::NAN);
                part = tape.select(is_repeat, nothing, part);
            }
            choices.push(part);
        }
        choose(tape, axes[1], &choices)
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

/// Where both of two conditions hold. If that has too many ways, one condition alone is still true of it.
fn both(a: Ways, b: Ways) -> Ways {
    if a.len() * b.len() > MOST_DESTINATIONS {
        return a;
    }
    a.iter().flat_map(|first| b.iter().map(move |second| [&first[..], second].concat())).collect()
}

fn either(a: Ways, b: Ways) -> Ways {
    let ways = distinct(a.into_iter().chain(b));
    if ways.len() > MOST_DESTINATIONS || ways.iter().any(Vec::is_empty) { anywhere() } else { ways }
}

/// A sum, by what its terms depend on.
#[derive(Default)]
struct Sum {
    /// Integers that use indices further out, with their multiples.
    outer: Vec<(Expr, i64)>,
    /// The other integers.
    own: Vec<(Expr, i64)>,
    /// Floats that may have a fraction, each with its sign.
    rough: Vec<(Expr, i64)>,
    /// The greatest size that the integers can reach together.
    reach: i64,
    /// Whether some of it is added in binary32.
    is_single: bool,
    terms: usize,
}

/// Reads conditions for the index in hand.
struct Reader<'a> {
    tape: &'a mut Tape,
    /// The level of that index, as a bit.
    in_hand: u64,
    steps: usize,
}

impl Reader<'_> {
    fn ways(&mut self, condition: Expr) -> Ways {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.tape.facts(condition).levels & self.in_hand == 0 {
            return anywhere();
        }
        let ways = deep(|| match self.tape[condition] {
            Node::Binary(BinaryOp::And, a, b) => Some(both(self.ways(a), self.ways(b))),
            Node::Binary(BinaryOp::Or, a, b) => Some(either(self.ways(a), self.ways(b))),
            Node::Compare(CompareOp::Eq, a, b) => self.near(&[(a, 1), (b, -1)], 0.0).or_else(|| self.equal(a, b)),
            Node::Compare(CompareOp::Lt | CompareOp::Le, size, limit) => self.within(size, limit),
            _ => None,
        });
        ways.unwrap_or_else(anywhere)
    }

    /// `abs(sum) < limit` or `abs(sum) <= limit`.
    fn within(&mut self, size: Expr, limit: Expr) -> Option<Ways> {
        let Node::Unary(UnaryOp::Abs, sum) = self.tape[size] else { return None };
        let limit = self.tape.as_float(limit).or_else(|| Some(self.tape.as_int(limit)? as f64))?;
        self.near(&[(sum, 1)], Some(limit).filter(|limit| (0.0..MOST_DESTINATIONS as f64).contains(limit))?)
    }

    /// `x == y` or `x - y == 0`, where one side is a key of the term and the other one of the cell.
    fn equal(&mut self, a: Expr, b: Expr) -> Option<Ways> {
        let [a, b] = match (&self.tape[a], &self.tape[b]) {
            (&Node::Binary(BinaryOp::Sub, x, y), _) if self.tape.as_float(b) == Some(0.0) => [x, y],
            (_, &Node::Binary(BinaryOp::Sub, x, y)) if self.tape.as_float(a) == Some(0.0) => [x, y],
            _ => [a, b],
        };
        let [outer, own] =
            [[a, b], [b, a]].into_iter().find(|&[outer, own]| self.is_outer(outer) && self.is_own(own))?;
        let [outer, own] = [outer, own].map(|key| self.tape.convert(Type::F64, key));
        Some(vec![vec![Pin { outer, own }]])
    }

    /// A sum of these terms is within `limit` of 0, where its outer terms are whole.
    ///
    /// At most one term may have a fraction. It is then no larger than the others together, so every rounding is small.
    fn near(&mut self, terms: &[(Expr, i64)], limit: f64) -> Option<Ways> {
        let mut sum = Sum::default();
        terms.iter().try_for_each(|&(term, sign)| self.add_term(&mut sum, term, sign))?;
        if sum.rough.len() > 1 || sum.reach > if sum.is_single { 1 << 18 } else { 1 << 46 } {
            return None;
        }
        let slack = if sum.rough.is_empty() { limit } else { limit + ROUNDING + 0.5 } as i64;
        sum.own.extend(sum.rough.iter().map(|&(term, sign)| (self.tape.convert(Type::Int, term), sign)));

        // Every way to write one outer key must come to the same expression: no constant, and a positive first term.
        let outer = self.tape.affine(&sum.outer, 0);
        let (moving, constant) = self.tape.as_affine(outer);
        let sign = moving.first()?.1.signum();
        let outer = self.tape.affine(&[(outer, sign)], -sign * constant);
        let own = self.tape.affine(&sum.own, constant);
        let pin = |by: i64| {
            let own = self.tape.affine(&[(own, -sign)], by);
            vec![Pin { outer: self.tape.convert(Type::F64, outer), own: self.tape.convert(Type::F64, own) }]
        };
        Some((-slack..=slack).map(pin).collect::<Ways>()).filter(|ways| ways.len() <= MOST_DESTINATIONS)
    }

    /// Adds a term, unless some part of it mixes the index in hand with others in any way but a sum.
    fn add_term(&mut self, sum: &mut Sum, term: Expr, sign: i64) -> Option<()> {
        sum.terms += 1;
        let facts = *self.tape.facts(term);
        sum.is_single |= facts.ty == Type::F32;
        match self.tape[term] {
            _ if sum.terms > 2 * MOST_TERMS || facts.prior => return None,
            _ if facts.ty == Type::Int || facts.whole => self.add_integer(sum, term, sign)?,
            _ if self.is_own(term) => sum.rough.push((term, sign)),
            Node::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                self.add_term(sum, a, sign)?;
                self.add_term(sum, b, if op == BinaryOp::Add { sign } else { -sign })?;
            }
            Node::Unary(UnaryOp::Neg, a) => self.add_term(sum, a, -sign)?,
            _ => return None,
        }
        Some(())
    }

    fn add_integer(&mut self, sum: &mut Sum, term: Expr, sign: i64) -> Option<()> {
        let integer = self.tape.convert(Type::Int, term);
        let range = self.tape.range(integer);
        sum.reach = sum.reach.saturating_add(range.lo.saturating_abs().max(range.hi.saturating_abs()));
        let (parts, constant) = self.tape.as_affine(integer);
        sum.own.push((self.tape.int(constant), sign));
        for (part, multiple) in parts {
            let is_outer = self.is_outer(part);
            if !is_outer && !self.is_own(part) && self.tape.facts(part).levels != 0 {
                return None;
            }
            if is_outer { &mut sum.outer } else { &mut sum.own }.push((part, multiple.checked_mul(sign)?));
        }
        Some(())
    }

    fn is_own(&self, expr: Expr) -> bool {
        let facts = self.tape.facts(expr);
        facts.levels == self.in_hand && !facts.prior
    }

    fn is_outer(&self, expr: Expr) -> bool {
        let facts = self.tape.facts(expr);
        facts.levels != 0 && facts.levels & self.in_hand == 0 && !facts.prior
    }
}
