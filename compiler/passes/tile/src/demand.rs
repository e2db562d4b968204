//! Works out, from the results backwards, which cells of each value a tile needs.
//!
//! Along a cut axis a need `lo..=hi` stands for the cells from `origin + lo` to `origin + count - 1 + hi`.

use crate::domain::{Cuts, Domain, Named, Site, Tie};
use crate::localise::Localiser;
use crate::refusal;
use crate::spans::{Liveness, Spans, distances};
use esmc_source::Diagnostic;
use esmc_tape::{Def, Expr, Extent, Node, Range, Rule, Tape, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A value that depends on no cut variable is cut only where it is read from no further away than this.
const NEAR: i64 = 8;

/// A value, and how it is cut. One that depends on no cut variable may be wanted both whole and cut.
pub type Key = (Value, Cuts);

/// What is wanted of one cut axis.
#[derive(Clone)]
pub struct Need {
    pub cells: Range,
    /// The global indices at which the value matters.
    pub live: Spans,
    /// The longest single step on the way from a result, and the rule that takes it.
    pub widest: (i64, Rule),
}

/// One for each axis.
pub type Needs = Vec<Option<Need>>;

/// How a subscript along a cut axis is read.
#[derive(Clone)]
pub struct Reach {
    /// The reader's axis.
    pub axis: usize,
    /// Stretches of its global index, each with the distance; none where the read gives 0.
    pub pieces: Vec<(Range, Option<i64>)>,
}

/// A value as a tile computes it.
pub struct Part {
    pub key: Key,
    pub needs: Needs,
    pub def: Def,
    pub fault: Option<Expr>,
    /// What each read that matters reads, with a reach for each of its cut axes.
    pub reads: FxHashMap<Expr, (Key, Vec<Option<Reach>>)>,
}

/// Everything that some results need.
#[derive(Default)]
pub struct Demand {
    /// Operands first.
    pub parts: Vec<Part>,
    pub variables: BTreeMap<Named, Needs>,
}

/// The values that are yet to be studied, by their places in the whole domain. Each comes after all its readers.
type Pending = BTreeMap<(Value, Key), Needs>;

pub fn merge(needs: &mut Needs, more: &Needs) {
    for (need, more) in needs.iter_mut().flatten().zip(more.iter().flatten()) {
        need.cells = need.cells.hull(more.cells);
        need.live.add(more.live.0.iter().copied());
        need.widest = if more.widest.0 >= need.widest.0 { more.widest } else { need.widest };
    }
}

/// What the owned cells of some values need. They are cut as their keys say.
pub fn demand(tape: &mut Tape, domain: &Domain, roots: &[Key]) -> Result<Demand, Diagnostic> {
    let mut pending = Pending::new();
    let mut found = Demand::default();
    for (value, cuts) in roots {
        let statement = &tape[*value];
        let owned = |(cut, &extent): (&Option<usize>, &Extent)| {
            Some(Need { cells: domain.owned((*cut)?, extent), live: Spans::whole(extent), widest: (0, statement.rule) })
        };
        pending.insert((*value, (*value, cuts.clone())), cuts.iter().zip(&statement.shape).map(owned).collect());
    }
    while let Some(((_, key), needs)) = pending.pop_last() {
        if let Some(named) = domain.named(key.0) {
            found.variables.entry(named).and_modify(|known| merge(known, &needs)).or_insert(needs.clone());
        }
        found.parts.push(Reader::new(tape, domain, key, needs).part(&mut pending)?);
    }
    found.parts.reverse();
    Ok(found)
}

/// The study of one statement.
struct Reader<'a> {
    tape: &'a mut Tape,
    domain: &'a Domain,
    key: Key,
    needs: Needs,
    /// For each axis, whether some of the cells that are needed lie across a periodic seam.
    wraps: Vec<bool>,
    /// The rule of the read in hand.
    rule: Rule,
}

impl<'a> Reader<'a> {
    fn new(tape: &'a mut Tape, domain: &'a Domain, key: Key, needs: Needs) -> Self {
        let statement = &tape[key.0];
        let wraps = |axis: usize| match (key.1[axis], &needs[axis]) {
            (Some(at), Some(need)) => {
                domain.directions[at].repeats(statement.shape[axis]) && need.cells != Range::at(0)
            }
            _ => false,
        };
        let wraps = (0..needs.len()).map(wraps).collect();
        let rule = statement.rule;
        Reader { tape, domain, key, needs, wraps, rule }
    }

    fn refuse(&self, what: &str, direction: usize) -> Diagnostic {
        let name = self.domain.directions[direction].name();
        let cut = if self.domain.site == Site::Tile { "is cut" } else { "counts cells" };
        refusal(self.tape, self.rule, &format!("{what} along `{name}`, which {cut}"))
    }

    fn part(mut self, pending: &mut Pending) -> Result<Part, Diagnostic> {
        let statement = self.tape[self.key.0].clone();
        self.check(&statement.def, pending)?;
        let mut def = statement.def;
        let mut fault = statement.fault;
        let mut origins = FxHashMap::default();
        if self.key.1.iter().any(Option::is_some) {
            let mut localiser = Localiser::new(self.domain, &self.key.1, &statement.shape, &self.wraps);
            let mut local = |expr| localiser.apply(self.tape, expr, Vec::new());
            def = def.map(&mut local);
            fault = fault.map(local);
            origins = localiser.origins;
        }
        let roots = [def.roots(), fault.into_iter().collect()].concat();
        let liveness =
            |(axis, need): (usize, &Option<Need>)| Some(Liveness::new(self.tape, &roots, axis, &need.as_ref()?.live));
        let liveness: Vec<Option<Liveness>> = self.needs.iter().enumerate().map(liveness).collect();
        let mut reads = FxHashMap::default();
        for expr in self.tape.postorder_where(&roots, |expr| self.tape.facts(expr).reads) {
            let Node::Read(value, subs) = self.tape[expr].clone() else { continue };
            let live: Vec<Option<&Spans>> = liveness.iter().map(|axis| Some(&axis.as_ref()?.live[&expr])).collect();
            if live.iter().flatten().any(|spans| spans.0.is_empty()) {
                continue;
            }
            self.rule = origins.get(&value).copied().unwrap_or(statement.rule);
            let reaches = self.reaches(value, &subs, &live)?;
            if let Some((key, needs)) = self.needs_of(value, &reaches) {
                let place = self.domain.stretched.borrow().original(value);
                pending.entry((place, key.clone())).and_modify(|known| merge(known, &needs)).or_insert(needs);
                reads.insert(expr, (key, reaches.into_iter().map(|reach| Some(reach?.0)).collect()));
            }
        }
        Ok(Part { key: self.key, needs: self.needs, def, fault, reads })
    }

    /// Refuses the statements that cannot be cut as they must be, and asks for the operands of a routine.
    fn check(&self, def: &Def, pending: &mut Pending) -> Result<(), Diagnostic> {
        let tied = |value: Value| self.domain.ties(value).iter().position(|&tie| tie != Tie::Free);
        match def {
            &Def::Sweep { axis, .. } if let Some(at) = self.key.1[axis] => {
                Err(self.refuse("is a scan or a recurrence", at))
            }
            Def::Scatter { .. } if let Some(at) = tied(self.key.0) => Err(self.refuse("scatters its terms", at)),
            Def::Routine(..) if let Some(at) = tied(self.key.0) => {
                Err(self.refuse("joins or overlaps whole arrays", at))
            }
            Def::Routine(_, arguments) => {
                for &argument in arguments {
                    let rank = self.tape[argument].shape.len();
                    pending.insert((argument, (argument, vec![None; rank])), vec![None; rank]);
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The reach of each subscript of a read that is cut, with the global indices that it reads.
    fn reaches(
        &mut self,
        value: Value,
        subs: &[Expr],
        live: &[Option<&Spans>],
    ) -> Result<Vec<Option<(Reach, Spans)>>, Diagnostic> {
        let mut reaches = vec![None; subs.len()];
        for (at, &tie) in self.domain.ties(value).iter().enumerate() {
            if let Tie::Along(axis) = tie {
                let reach = self.reach(at, (subs[axis], self.tape[value].shape[axis]), live);
                reaches[axis] = Some(reach.map_err(|what| self.refuse(what, at))?);
            }
        }
        let swept = match self.tape[value].def {
            Def::Map(_) => None,
            Def::Sweep { axis, .. } => Some(axis),
            _ => return Ok(reaches),
        };
        for (own, at) in self.key.1.clone().into_iter().enumerate().filter_map(|(own, cut)| Some((own, cut?))) {
            let follows = |&axis: &usize| reaches[axis].is_none() && self.tape.facts(subs[axis]).levels == 1 << own;
            if let (Some(axis), Tie::Free) =
                ((0..subs.len()).find(follows).filter(|&axis| Some(axis) != swept), self.domain.ties(value)[at])
            {
                let is_near = |(reach, _): &(Reach, Spans)| {
                    reach.pieces.iter().all(|piece| piece.1.is_none_or(|by| by.abs() <= NEAR))
                };
                reaches[axis] = self.reach(at, (subs[axis], self.tape[value].shape[axis]), live).ok().filter(is_near);
            }
        }
        Ok(reaches)
    }

    fn reach(
        &mut self,
        at: usize,
        (sub, extent): (Expr, Extent),
        live: &[Option<&Spans>],
    ) -> Result<(Reach, Spans), &'static str> {
        let facts = *self.tape.facts(sub);
        let direction = &self.domain.directions[at];
        let has_axes = matches!(self.tape[self.key.0].def, Def::Map(_) | Def::Sweep { .. });
        let axes = if has_axes { (1 << self.key.1.len()) - 1 } else { 0 };
        let axis = self.key.1.iter().position(|&cut| cut == Some(at));
        let (axis, need, spans) = match axis.and_then(|axis| Some((axis, self.needs[axis].as_ref()?, live[axis]?))) {
            _ if facts.reads => return Err("takes a subscript from data"),
            _ if facts.levels & !axes != 0 => return Err("has a fold"),
            Some(own) if facts.levels & !(1 << own.0) == 0 => own,
            _ => return Err("reads cells that do not follow its own"),
        };
        if self.wraps[axis] && !direction.repeats(extent) {
            return Err("reads an extra face across the periodic seam");
        }
        let mut pieces = distances(self.tape, sub, axis, spans, extent).ok_or("reads cells at no fixed distance")?;
        let mut read = Spans::default();
        for (range, by) in pieces.iter_mut().filter_map(|(range, by)| Some((*range, by.as_mut()?))) {
            read.add([Range { lo: range.lo + *by, hi: range.hi + *by }]);
            if direction.repeats(extent) {
                // Of the repetitions of the cell, the one that is nearest to the tile.
                let middle = need.cells.lo.midpoint(need.cells.hi);
                let half = direction.len / 2;
                *by = (middle + *by + half).rem_euclid(direction.len) - half - middle;
            }
        }
        Ok((Reach { axis, pieces }, read))
    }

    /// What a read needs of its value, unless it is outside the value wherever it matters.
    fn needs_of(&self, value: Value, reaches: &[Option<(Reach, Spans)>]) -> Option<(Key, Needs)> {
        let need = |(reach, read): &(Reach, Spans)| {
            let own = self.needs[reach.axis].as_ref()?;
            let steps = reach.pieces.iter().filter_map(|piece| piece.1);
            let lo = steps.clone().min()?;
            let hi = steps.max()?;
            let step = lo.abs().max(hi.abs());
            let widest = if step >= own.widest.0 { (step, self.rule) } else { own.widest };
            Some(Need { cells: Range { lo: own.cells.lo + lo, hi: own.cells.hi + hi }, live: read.clone(), widest })
        };
        let needs = reaches.iter().map(|reach| reach.as_ref().map_or(Some(None), |reach| need(reach).map(Some)));
        let cuts = reaches.iter().map(|reach| self.key.1[reach.as_ref()?.0.axis]).collect();
        Some(((value, cuts), needs.collect::<Option<_>>()?))
    }
}
