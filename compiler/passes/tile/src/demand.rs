//! Works out, from the results backwards, which cells of each value a tile needs, and refuses what cannot be cut.

use crate::domain::{Domain, Unit, axis_along};
use crate::localise::Localiser;
use crate::need::{CutValue, Demand, Need, Needs, Part, Reach, Read, Step, add_needs};
use crate::refusal;
use crate::spans::{self, Liveness, Spans};
use crate::ties::Tie;
use esmc_source::Diagnostic;
use esmc_tape::{Def, Expr, Extent, Node, Range, Rule, Tape, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A value that depends on no cut variable is cut only where it is read from no further away than this.
const NEAR: i64 = 8;

/// A value that is yet to be studied. The greatest has no reader left among them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// A broadcast is appended after its readers, so it takes the place of its original.
    place: Value,
    of: CutValue,
}

type Pending = BTreeMap<Turn, Needs>;

/// What the owned cells of some values need.
pub fn demand(tape: &mut Tape, domain: &Domain, roots: &[CutValue]) -> Result<Demand, Diagnostic> {
    let owned = |root: &CutValue| (Turn { place: root.value, of: root.clone() }, owned_cells(tape, domain, root));
    let mut pending: Pending = roots.iter().map(owned).collect();
    let mut parts = Vec::new();
    let mut variables = BTreeMap::new();
    while let Some((Turn { of, .. }, needs)) = pending.pop_last() {
        if let Some(variable) = domain.variable_of(of.value) {
            add_needs(&mut variables, variable, &needs);
        }
        parts.push(Reader::new(tape, domain, of, needs).into_part(&mut pending)?);
    }
    parts.reverse();
    Ok(Demand { roots: roots.to_vec(), parts, variables })
}

fn owned_cells(tape: &Tape, domain: &Domain, root: &CutValue) -> Needs {
    let statement = &tape[root.value];
    let longest = Step { cells: 0, rule: statement.rule };
    let along = |(cut, &extent): (&Option<usize>, &Extent)| {
        Some(Need { cells: domain.owned((*cut)?, extent), live: Spans::whole(extent), longest })
    };
    root.cuts.iter().zip(&statement.shape).map(along).collect()
}

/// The study of one statement.
struct Reader<'a> {
    tape: &'a mut Tape,
    domain: &'a Domain,
    of: CutValue,
    needs: Needs,
    /// For each axis, whether some of the cells that are needed lie across a periodic seam.
    wraps: Vec<bool>,
    /// The rule of the read in hand.
    rule: Rule,
}

/// A statement with all that hides a distance written out.
struct Localised {
    def: Def,
    fault: Option<Expr>,
    /// As [`Localiser::origins`].
    origins: FxHashMap<Value, Rule>,
}

/// For each axis of the reader that is cut, the global indices at which one read matters.
type Live<'a> = [Option<&'a Spans>];

impl<'a> Reader<'a> {
    fn new(tape: &'a mut Tape, domain: &'a Domain, of: CutValue, needs: Needs) -> Self {
        let statement = &tape[of.value];
        let wraps = |axis: usize| match (of.cuts[axis], &needs[axis]) {
            (Some(direction), Some(need)) => {
                domain.directions[direction].repeats(statement.shape[axis]) && need.cells != Range::at(0)
            }
            _ => false,
        };
        let wraps = (0..needs.len()).map(wraps).collect();
        let rule = statement.rule;
        Reader { tape, domain, of, needs, wraps, rule }
    }

    /// The statement as a part of a tile. What it reads is added to `pending`.
    fn into_part(mut self, pending: &mut Pending) -> Result<Part, Diagnostic> {
        self.check_can_be_cut()?;
        self.want_routine_arguments(pending);
        let localised = self.localise();
        let reads = self.follow_reads(&localised, pending)?;
        Ok(Part { of: self.of, needs: self.needs, def: localised.def, fault: localised.fault, reads })
    }

    fn refuse(&self, what: &str, direction: usize) -> Diagnostic {
        let name = self.domain.directions[direction].name();
        let role = if self.domain.unit == Unit::Tile { "is cut" } else { "counts cells" };
        refusal::of_rule(self.tape, self.rule, &format!("{what} along `{name}`, which {role}"))
    }

    fn check_can_be_cut(&self) -> Result<(), Diagnostic> {
        // The copy at a root has no ties, and is never a scatter or a routine.
        let first_tied = || self.domain.ties(self.of.value).iter().position(|&tie| tie != Tie::Free);
        let (what, direction) = match self.tape[self.of.value].def {
            Def::Sweep { axis, .. } => ("is a scan or a recurrence", self.of.cuts[axis]),
            Def::Scatter { .. } => ("scatters its terms", first_tied()),
            Def::Routine(..) => ("joins or overlaps whole arrays", first_tied()),
            _ => return Ok(()),
        };
        direction.map_or(Ok(()), |direction| Err(self.refuse(what, direction)))
    }

    /// A routine takes its arguments whole.
    fn want_routine_arguments(&self, pending: &mut Pending) {
        let Def::Routine(_, arguments) = &self.tape[self.of.value].def else { return };
        for &argument in arguments {
            let rank = self.tape[argument].shape.len();
            pending.insert(Turn { place: argument, of: CutValue::whole(argument, rank) }, vec![None; rank]);
        }
    }

    fn localise(&mut self) -> Localised {
        let statement = self.tape[self.of.value].clone();
        if !self.of.is_cut() {
            return Localised { def: statement.def, fault: statement.fault, origins: FxHashMap::default() };
        }
        let mut localiser = Localiser::new(self.domain, &self.of.cuts, &statement.shape, &self.wraps);
        let mut local = |expr| localiser.apply(self.tape, expr, Vec::new());
        let def = statement.def.map(&mut local);
        let fault = statement.fault.map(local);
        Localised { def, fault, origins: localiser.origins }
    }

    /// The reads that can affect a result. What each needs of its value is added to `pending`.
    fn follow_reads(
        &mut self,
        localised: &Localised,
        pending: &mut Pending,
    ) -> Result<FxHashMap<Expr, Read>, Diagnostic> {
        let own_rule = self.tape[self.of.value].rule;
        let mut roots = localised.def.roots();
        roots.extend(localised.fault);
        let along =
            |(axis, need): (usize, &Option<Need>)| Some(Liveness::new(self.tape, &roots, axis, &need.as_ref()?.live));
        let liveness: Vec<Option<Liveness>> = self.needs.iter().enumerate().map(along).collect();

        let mut reads = FxHashMap::default();
        for expr in self.tape.postorder_where(&roots, |expr| self.tape.facts(expr).reads) {
            let Node::Read(value, subs) = self.tape[expr].clone() else { continue };
            let live: Vec<Option<&Spans>> = liveness.iter().map(|axis| Some(&axis.as_ref()?.live[&expr])).collect();
            if live.iter().flatten().any(|spans| spans.0.is_empty()) {
                continue;
            }
            self.rule = localised.origins.get(&value).copied().unwrap_or(own_rule);
            let mut reaches = self.tied_reaches(value, &subs, &live)?;
            self.add_free_reaches(value, &subs, &live, &mut reaches);
            let Some(needs) = self.needs_of(&reaches) else { continue };
            let cuts = reaches.iter().map(|reach| self.of.cuts[reach.as_ref()?.axis]).collect();
            let source = CutValue { value, cuts };
            let place = self.domain.broadcasts.borrow().original(value);
            add_needs(pending, Turn { place, of: source.clone() }, &needs);
            reads.insert(expr, Read { source, reaches });
        }
        Ok(reads)
    }

    /// The reach along each axis of a value that follows a cut variable. Those axes must be cut.
    fn tied_reaches(&mut self, value: Value, subs: &[Expr], live: &Live) -> Result<Vec<Option<Reach>>, Diagnostic> {
        let mut reaches = vec![None; subs.len()];
        for (direction, &tie) in self.domain.ties(value).iter().enumerate() {
            if let Tie::Along(axis) = tie {
                let reach = self.reach(direction, subs[axis], self.tape[value].shape[axis], live);
                reaches[axis] = Some(reach.map_err(|what| self.refuse(what, direction))?);
            }
        }
        Ok(reaches)
    }

    /// A computed value that follows no cut variable, such as a coordinate, could stay whole. It is cut too where it is
    /// read from nearby, so that a tile's memory does not grow with the domain.
    fn add_free_reaches(&mut self, value: Value, subs: &[Expr], live: &Live, reaches: &mut [Option<Reach>]) {
        if !self.tape[value].def.binds_axes() {
            return;
        }
        let swept = self.tape[value].def.sweep_order().map(|order| order.axis);
        let ties = self.domain.ties(value);
        for own_axis in 0..self.of.cuts.len() {
            let Some(direction) = self.of.cuts[own_axis].filter(|&direction| ties[direction] == Tie::Free) else {
                continue;
            };
            let follows =
                |&axis: &usize| reaches[axis].is_none() && self.tape.facts(subs[axis]).levels == 1 << own_axis;
            let Some(axis) = (0..subs.len()).find(follows).filter(|&axis| Some(axis) != swept) else { continue };
            let reach = self.reach(direction, subs[axis], self.tape[value].shape[axis], live);
            reaches[axis] = reach.ok().filter(|reach| reach.distances().all(|distance| distance.abs() <= NEAR));
        }
    }

    /// The reach of a subscript into an axis of this `extent`, or what the rule does that gives it none.
    fn reach(&mut self, direction: usize, sub: Expr, extent: Extent, live: &Live) -> Result<Reach, &'static str> {
        let axis = self.followed_axis(direction, sub)?;
        let (Some(need), Some(live)) = (&self.needs[axis], live[axis]) else { unreachable!("a cut axis has a need") };
        let direction = &self.domain.directions[direction];
        if self.wraps[axis] && !direction.repeats(extent) {
            return Err("reads an extra face across the periodic seam");
        }
        let mut pieces = spans::pieces(self.tape, sub, extent, axis, live).ok_or("reads cells at no fixed distance")?;
        let mut read = Spans::default();
        for piece in &mut pieces {
            let Some(distance) = &mut piece.distance else { continue };
            read.add([Range { lo: piece.range.lo + *distance, hi: piece.range.hi + *distance }]);
            if direction.repeats(extent) {
                // Of the repetitions of the cell, the one that is nearest to the tile.
                let middle = need.cells.lo.midpoint(need.cells.hi);
                let half = direction.len / 2;
                *distance = (middle + *distance + half).rem_euclid(direction.len) - half - middle;
            }
        }
        Ok(Reach { axis, pieces, read })
    }

    /// The reader's axis in a direction, if a subscript depends on nothing else.
    fn followed_axis(&self, direction: usize, sub: Expr) -> Result<usize, &'static str> {
        let facts = self.tape.facts(sub);
        let own_levels = if self.tape[self.of.value].def.binds_axes() { (1 << self.of.cuts.len()) - 1 } else { 0 };
        if facts.reads {
            return Err("takes a subscript from data");
        }
        if facts.levels & !own_levels != 0 {
            return Err("has a fold");
        }
        let axis = axis_along(&self.of.cuts, direction).filter(|axis| facts.levels & !(1 << axis) == 0);
        axis.ok_or("reads cells that do not follow its own")
    }

    /// What a read needs of its value, unless it is outside the value wherever it matters.
    fn needs_of(&self, reaches: &[Option<Reach>]) -> Option<Needs> {
        let mut needs = Needs::new();
        for reach in reaches {
            needs.push(match reach {
                Some(reach) => Some(self.need_through(reach)?),
                None => None,
            });
        }
        Some(needs)
    }

    fn need_through(&self, reach: &Reach) -> Option<Need> {
        let own = self.needs[reach.axis].as_ref()?;
        let least = reach.distances().min()?;
        let greatest = reach.distances().max()?;
        Some(Need {
            cells: Range { lo: own.cells.lo + least, hi: own.cells.hi + greatest },
            live: reach.read.clone(),
            longest: own.longest.max(Step { cells: least.abs().max(greatest.abs()), rule: self.rule }),
        })
    }
}
