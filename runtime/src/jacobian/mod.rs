//! Assembling a Jacobian in compressed rows from the terms that the model computes.
//!
//! [`esmc_plan::derivative`] describes the terms. The tables are read once; each call then takes the cheapest way
//! that they allow: none at all, one gather, or an elimination.

mod eliminate;
mod system;

use crate::{Buffer, BufferMut, Engine, Error, Instance};
use eliminate::Elimination;
use esmc_plan::{Call, Input};
use system::System;

/// Where the entries of a sparse matrix are, row by row, with each row's columns ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    starts: Vec<usize>,
    columns: Vec<u32>,
}

impl Pattern {
    /// The number of entries.
    pub fn nonzeros(&self) -> usize {
        self.columns.len()
    }

    /// Where each row starts among the entries, and then their number.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// The column of each entry.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    fn row(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }
}

pub(crate) struct Jacobian {
    pattern: Pattern,
    way: Way,
    /// The entry that computes the terms, and how many it computes in one pass.
    entry: usize,
    pass_len: usize,
    /// The terms of all passes.
    terms: Vec<f64>,
    /// For each input, whether the tables depend on it.
    deciding: Vec<bool>,
}

/// How terms become entries.
enum Way {
    /// They are the entries, in order.
    Direct,
    /// Each entry has a first term; a few have more, as pairs of an entry and a term.
    Gather {
        first: Vec<u32>,
        more: Vec<(u32, u32)>,
    },
    Eliminate(Box<Elimination>),
}

impl Jacobian {
    pub fn new<E: Engine>(instance: &mut Instance<E>) -> Result<Jacobian, Error> {
        let entry = instance.derivative_entry(Call::JacobianTerms)?;
        let signature = &instance.interface().entries[entry];
        let (columns, pass_len) = (instance.port_len(signature.arguments[1]), instance.port_len(signature.results[0]));
        let rhs = &instance.interface().entries[instance.find_entry(Call::Rhs)?];
        let mut system = System::read(instance, [instance.port_len(rhs.results[0]), columns], pass_len)?;
        let (deciding, count) = (std::mem::take(&mut system.deciding), system.terms);
        let (pattern, way) = if system.intermediates == 0 {
            gather(&system)?
        } else {
            let (pattern, elimination) = Elimination::new(system)?;
            (pattern, Way::Eliminate(Box::new(elimination)))
        };
        let terms = filled(if matches!(way, Way::Direct) { 0 } else { count }, 0.0)?;
        Ok(Jacobian { pattern, way, entry, pass_len, terms, deciding })
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    pub fn depends_on(&self, input: Input) -> bool {
        self.deciding[input.index()]
    }

    /// `values` has one place for each entry.
    pub fn evaluate<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        t: f64,
        u: &[f64],
        values: &mut [f64],
    ) -> Result<(), Error> {
        let terms = if matches!(self.way, Way::Direct) { &mut *values } else { &mut self.terms[..] };
        for pass in 0..terms.len().checked_div(self.pass_len).unwrap_or(1) {
            let arguments = [Buffer::F64(&[t]), Buffer::F64(u), Buffer::Int(&[pass as i64])];
            let window = &mut terms[pass * self.pass_len..][..self.pass_len];
            instance.call(self.entry, &arguments, &mut [BufferMut::F64(window)])?;
        }
        match &mut self.way {
            Way::Direct => {}
            Way::Gather { first, more } => {
                values.iter_mut().zip(first).for_each(|(value, term)| *value = self.terms[*term as usize]);
                more.iter().for_each(|&(entry, term)| values[entry as usize] += self.terms[term as usize]);
            }
            Way::Eliminate(elimination) => elimination.evaluate(&self.pattern, &self.terms, values),
        }
        Ok(())
    }
}

/// The pattern of a system without intermediates.
fn gather(system: &System) -> Result<(Pattern, Way), Error> {
    let mut pattern = Pattern { starts: filled(system.rows + 1, 0)?, columns: room(system.edges.len())? };
    let (mut first, mut more) = (room(system.edges.len())?, Vec::new());
    for row in 0..system.rows {
        for same in system.row(row).chunk_by(|a, b| a.column == b.column) {
            reserve(&mut more, same.len() - 1)?;
            more.extend(same[1..].iter().map(|edge| (first.len() as u32, edge.term)));
            pattern.columns.push(same[0].column);
            first.push(same[0].term);
        }
        pattern.starts[row + 1] = first.len();
    }
    let is_direct = more.is_empty() && first.iter().copied().eq(0..system.terms as u32);
    Ok((pattern, if is_direct { Way::Direct } else { Way::Gather { first, more } }))
}

fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), Error> {
    list.try_reserve(more).map_err(|_| Error::Exhausted("there is not enough memory for the Jacobian".into()))
}

fn room<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut list = Vec::new();
    reserve(&mut list, len).map(|()| list)
}

fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Error> {
    let mut list = room(len)?;
    list.resize(len, value);
    Ok(list)
}
