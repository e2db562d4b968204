//! The chain rule on bands: a band that reads a value becomes one for each band of that value.

use super::band::Band;
use crate::algebra::Algebra;
use crate::nest::{Loop, moves, points};
use crate::pieces::{chain, pieces};
use crate::rules::zero_with;
use crate::store::Store;
use esmc_plan::derivative::WIDE_SUM;
use esmc_tape::{Def, Expr, Subs, Tape, Value};
use rustc_hash::FxHashMap;

/// The most products of bands that the readers of one value may make. It keeps the code linear in the model.
const MAX_PRODUCTS: usize = 2048;
/// The most terms in a row of the product of two bands that both have loops.
const MAX_PRODUCT_WIDTH: i64 = 1024;
/// The most stencils that are multiplied into one. Each adds to the conditions of every band, at its boundaries.
const MAX_STENCILS: usize = 6;
/// A wide sum is copied into the rows that read it unless each of its cells is read this often.
const MANY_READS: f64 = 4.0;

pub(super) struct Composer {
    pub store: Store,
    /// The bands of each statement so far. Their sources are parts of the state, or intermediates.
    pub bands: FxHashMap<Value, Vec<Band>>,
    uses: FxHashMap<Value, Uses>,
    /// For each statement so far, the longest chain of stencils that has been multiplied into its bands.
    stencils: FxHashMap<Value, usize>,
    canonical: FxHashMap<Expr, Expr>,
    /// As in [`Wanted`](crate::Wanted).
    bordered: bool,
}

/// The bands that read one value.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    /// Whether one reads it other than cell by cell. Its weights are then stored, for all of its readers.
    is_shifted: bool,
    /// How often they read each of its cells, on average and at most.
    reads: f64,
}

impl Uses {
    fn is_stencil(self) -> bool {
        self.is_shifted && self.count > 1
    }
}

/// What bands have in common whose terms can be added.
#[derive(PartialEq, Eq, Hash)]
struct Place {
    loops: Vec<Loop>,
    row: Subs,
    source: Value,
    column: Subs,
}

impl Composer {
    /// Takes the bands of every statement, before any product.
    pub fn new<'a>(tape: &mut Tape, store: Store, all: impl Iterator<Item = &'a Band>, bordered: bool) -> Self {
        let mut uses = FxHashMap::<Value, Uses>::default();
        for band in all {
            let known = uses.entry(band.source).or_default();
            known.count += 1;
            known.is_shifted |= band.column != tape.axes(&tape[band.source].shape.clone());
            let cells: f64 = tape[band.source].shape.iter().map(|extent| extent.max as f64).product();
            known.reads += points(tape, &band.loops) as f64 / cells;
        }
        Composer {
            store,
            uses,
            bordered,
            bands: FxHashMap::default(),
            stencils: FxHashMap::default(),
            canonical: FxHashMap::default(),
        }
    }

    /// Takes in a statement's own bands, after those of its operands.
    pub fn statement(&mut self, tape: &mut Tape, value: Value, own: Vec<Band>) {
        let mut merged: Vec<Vec<Band>> = Vec::new();
        let mut places: FxHashMap<Place, usize> = FxHashMap::default();
        for outer in own {
            for mut band in self.through(tape, value, outer) {
                if band.is_empty(tape) {
                    continue;
                }
                band.column = band.column.iter().map(|&sub| self.canonical(tape, sub, &band.loops)).collect();
                let place = Place {
                    loops: band.loops.clone(),
                    row: band.row.clone(),
                    source: band.source,
                    column: band.column.clone(),
                };
                let position = *places.entry(place).or_insert(merged.len());
                merged.resize_with(merged.len().max(position + 1), Vec::new);
                merged[position].push(band);
            }
        }
        self.bands.insert(value, merged.iter().map(|parts| merge(tape, parts)).collect());
    }

    /// The products of a band of `value` with those of its source, or the band itself if the source is a part of the state
    /// or stays an intermediate.
    fn through(&mut self, tape: &mut Tape, value: Value, outer: Band) -> Vec<Band> {
        let uses = self.uses[&outer.source];
        let stencils = self.stencils.get(&outer.source).copied().unwrap_or(0) + usize::from(uses.is_stencil());
        let inner = self.bands.get(&outer.source);
        let inner = inner.filter(|inner| stencils <= MAX_STENCILS && self.is_worth_multiplying(tape, &outer, inner));
        let known = self.stencils.entry(value).or_default();
        let Some(inner) = inner else {
            *known = usize::from(uses.is_stencil()).max(*known);
            return vec![outer];
        };
        *known = stencils.max(*known);
        inner.iter().map(|inner| product(tape, &mut self.store, &outer, inner, uses.is_shifted)).collect()
    }

    /// Whether the products of a band with those of its source have a form, and are few and narrow enough.
    fn is_worth_multiplying(&self, tape: &mut Tape, outer: &Band, inner: &[Band]) -> bool {
        let uses = self.uses[&outer.source];
        let is_map = matches!(tape[outer.source].def, Def::Map(_));
        let is_small = uses.count == 1 || uses.count * inner.len() <= MAX_PRODUCTS;
        if !is_map || !is_small {
            return false;
        }
        let width = outer.width(tape);
        let mut terms = 0_i64;
        for band in inner {
            let other = band.width(tape);
            let fits = width.min(other) <= 1 || width.saturating_mul(other) <= MAX_PRODUCT_WIDTH;
            if !fits || band.shape(tape).is_none() {
                return false;
            }
            terms = terms.saturating_add(other);
        }
        let is_shared_sum = terms >= WIDE_SUM as i64 && uses.reads >= MANY_READS;
        !(self.bordered && is_shared_sum)
    }

    /// One form for all the ways to write a wrapped subscript, so that bands at one place are seen to be.
    fn canonical(&mut self, tape: &mut Tape, sub: Expr, loops: &[Loop]) -> Expr {
        let level = tape.facts(sub).levels.trailing_zeros() as usize;
        let Some(one) = loops.get(level).filter(|_| !tape.is_linear_in_indices(sub)) else { return sub };
        *self.canonical.entry(sub).or_insert_with(|| {
            pieces(tape, sub, level, tape.range(one.index)).map_or(sub, |pieces| chain(tape, &pieces, one.index))
        })
    }
}

/// The band of `outer` after `inner`, whose rows are the columns of `outer`. `is_shifted` is as in [`Uses`].
fn product(tape: &mut Tape, store: &mut Store, outer: &Band, inner: &Band, is_shifted: bool) -> Band {
    let mut loops = outer.loops.clone();
    let mut images = outer.column.to_vec();
    let mut inner = inner.clone();
    for one in &inner.loops[inner.rank..] {
        loops.push(Loop::new(tape, loops.len(), one.start, one.end));
        images.push(loops[loops.len() - 1].index);
    }
    if is_shifted || moves(&inner.loops, &images) {
        inner.weight = store.keep(tape, tape[outer.source].rule, &inner.loops, inner.weight);
    }
    let inner = inner.moved(tape, loops, &images);
    let mut weight = tape.mul(outer.weight, inner.weight);
    // A factor of zero wins where the other may be infinite.
    for (factor, other) in [(outer, &inner), (&inner, outer)] {
        if other.steep || factor.gated && !tape.is_literal(other.weight) {
            weight = zero_with(tape, factor.weight, weight);
        }
    }
    let gated = outer.gated || inner.gated;
    let steep = outer.steep || inner.steep;
    let region = tape.and(outer.region, inner.region);
    Band { rank: outer.rank, row: outer.row.clone(), region, weight, gated, steep, ..inner }.sum_out(tape)
}

/// The sum of bands at one place.
fn merge(tape: &mut Tape, parts: &[Band]) -> Band {
    let region = parts[1..].iter().fold(parts[0].region, |region, part| tape.or(region, part.region));
    let term = |part: &Band| if part.region == region { part.weight } else { tape.mask(part.region, part.weight) };
    let terms: Vec<Expr> = parts.iter().map(term).collect();
    let weight = tape.sum(&terms).expect("a place has a band");
    let gated = parts.iter().any(|part| part.gated) && parts.iter().all(|part| part.gated || part.region != region);
    Band { region, weight, gated, steep: parts.iter().any(|part| part.steep), ..parts[0].clone() }
}
