//! Parts a cell into members that do not read one another, and finds those that have the same equations.
//!
//! The species of a column mix by one law, with coefficients of their own. One short tape then serves them all, and
//! each takes the steps that it needs. Where laws differ only a little, as at the ground, they are variants within one
//! tape.

use crate::Family;
use crate::cell::{Rates, write};
use crate::coefficients::{Given, Layout};
use crate::expand::Expansion;
use esmc_tape::Tape;
use rustc_hash::{FxHashMap, FxHashSet};

/// A set of fewer unknowns would cost more to move into a lane than it could gain.
const FEWEST_UNKNOWNS: usize = 4;
/// Each is compiled, as a tape or as a variant.
const MOST_LAWS: usize = 16;
/// Variants may make a tape this many times as long as its first alone would.
const MOST_GROWTH: f64 = 1.5;

/// Some states of a cell, whose rates read none of its others.
#[derive(Clone, Debug)]
pub struct Member {
    /// Those states.
    pub family: Family,
    /// The position of its tape.
    pub kind: usize,
    /// For each of that tape's own coefficients, its row among the grid's.
    pub own: Vec<usize>,
    /// For each of its shared ones, its place among the grid's.
    pub shared: Vec<usize>,
}

/// Sets of states whose rates differ in nothing but their coefficients. The first stands for all.
type Law = Vec<Rates>;

/// Parts the states of one family.
struct Parting<'a> {
    grid: &'a Tape,
    of_grid: &'a Layout,
    /// The coefficient that selects each variant.
    selectors: &'a [Given],
    is_amount: &'a [bool],
}

/// What the grid must give beside the coefficients, for these independent sets of states.
pub fn selectors(grid: &mut Tape, sets: &[Vec<usize>]) -> Vec<Given> {
    (0..sets.len().clamp(1, MOST_LAWS)).map(|position| Given::Number(grid.int(position as i64))).collect()
}

/// The members, and the tape of each kind. Sets that share no tape make one member together.
pub fn part(
    expansion: &mut Expansion,
    family: &Family,
    of_grid: &Layout,
    sets: Vec<Vec<usize>>,
    selectors: &[Given],
    is_amount: &[bool],
) -> (Vec<Member>, Vec<Tape>) {
    let rates_of = |expansion: &mut Expansion, states| {
        Rates::new(expansion, Family { states, directions: family.directions.clone() }, of_grid)
    };
    let sets: Vec<Rates> = sets.into_iter().map(|states| rates_of(expansion, states)).collect();
    let parting = Parting { grid: expansion.tape, of_grid, selectors, is_amount };
    let mut kinds = parting.kinds(parting.laws(sets));
    kinds.retain(|laws| laws.iter().flatten().count() > 1);

    let taken: FxHashSet<usize> =
        kinds.iter().flatten().flatten().flat_map(|set| &set.family.states).copied().collect();
    let rest: Vec<usize> = family.states.iter().copied().filter(|state| !taken.contains(state)).collect();
    if !rest.is_empty() {
        kinds.push(vec![vec![rates_of(expansion, rest)]]);
    }
    let parting = Parting { grid: expansion.tape, of_grid, selectors, is_amount };
    let members = kinds.iter().enumerate().flat_map(|(kind, laws)| parting.members(kind, laws)).collect();
    (members, kinds.iter().map(|laws| parting.tape(laws)).collect())
}

impl Parting<'_> {
    /// The commonest laws among the sets that are large enough, and those sets.
    fn laws(&self, sets: Vec<Rates>) -> Vec<Law> {
        let mut positions = FxHashMap::default();
        let mut laws: Vec<Law> = Vec::new();
        for set in sets.into_iter().filter(|set| set.unknowns() >= FEWEST_UNKNOWNS) {
            let tape = write(self.grid, &[&set], &set.layout, self.selectors[0], self.is_amount);
            let position = *positions.entry(tape.to_string()).or_insert(laws.len());
            laws.resize_with(laws.len().max(position + 1), Vec::new);
            laws[position].push(set);
        }
        laws.sort_by_key(|law| std::cmp::Reverse(law.len()));
        laws.truncate(MOST_LAWS);
        laws
    }

    /// Makes each law a variant in the first tape that has room for it.
    fn kinds(&self, laws: Vec<Law>) -> Vec<Vec<Law>> {
        let mut kinds: Vec<Vec<Law>> = Vec::new();
        for law in laws {
            let states = self.tape([&law]).interface.states;
            let has_room = |kind: &&mut Vec<Law>| {
                let first = self.tape([&kind[0]]);
                let most = MOST_GROWTH * first.expr_count() as f64;
                first.interface.states == states && self.tape(kind.iter().chain([&law])).expr_count() as f64 <= most
            };
            match kinds.iter_mut().find(has_room) {
                Some(kind) => kind.push(law),
                None => kinds.push(vec![law]),
            }
        }
        kinds
    }

    /// Of all that some variants are given. The first selector stands for that of the variant at hand.
    fn layout(&self, variants: &[&Rates]) -> Layout {
        let mut seen = FxHashSet::default();
        let givens = variants.iter().flat_map(|variant| &variant.layout.givens);
        let givens = givens.chain(self.selectors.first().filter(|_| variants.len() > 1));
        let givens = givens.copied().filter(|&given| seen.insert(given)).collect();
        Layout::new(self.grid, givens, |given| self.of_grid.place(given).moves)
    }

    fn tape<'l>(&self, laws: impl IntoIterator<Item = &'l Law>) -> Tape {
        let variants: Vec<&Rates> = laws.into_iter().map(|law| &law[0]).collect();
        write(self.grid, &variants, &self.layout(&variants), self.selectors[0], self.is_amount)
    }

    fn members(&self, kind: usize, laws: &[Law]) -> Vec<Member> {
        let layout = self.layout(&Vec::from_iter(laws.iter().map(|law| &law[0])));
        let mut members = Vec::new();
        for (law, &selector) in laws.iter().zip(self.selectors) {
            for set in law {
                // It has its own coefficients in place of those of its law's first. Other variants keep theirs.
                let pairs = law[0].layout.by_place().zip(set.layout.by_place());
                let meant: FxHashMap<Given, Given> = pairs.chain([(self.selectors[0], selector)]).collect();
                let meant = |given| meant.get(&given).copied().unwrap_or(given);
                let [own, shared] = [true, false].map(|is_own| layout.places_in(self.of_grid, is_own, meant));
                members.push(Member { family: set.family.clone(), kind, own, shared });
            }
        }
        members
    }
}
