//! Has the model compute its terms, and makes the Jacobian's entries of them.

use super::border;
use super::eliminate::Elimination;
use super::lists::{filled, reserve, room};
use super::pattern::Pattern;
use super::system::{Dimensions, System};
use crate::checked::Checked;
use crate::{Buffer, BufferMut, Engine, Error};
use esmc_plan::{Call, Input};

/// Which matrix is assembled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// The derivative of `du` by `u`.
    Plain,
    /// That with further rows and columns for the sums which would make it dense.
    Bordered,
}

pub(super) struct Jacobian {
    pattern: Pattern,
    way: Way,
    /// The entry that computes the terms.
    entry: usize,
    /// How many terms it computes in one pass.
    pass_len: usize,
    /// The terms of all passes; none if they go straight to the host.
    terms: Vec<f64>,
    /// For each input, whether the tables depend on it.
    deciding: Vec<bool>,
}

/// How terms become entries.
enum Way {
    /// They are the entries, in order.
    Direct,
    /// Each entry has a first term, and a few have more.
    Gather { first: Vec<u32>, more: Vec<Addend> },
    /// Some terms lead to intermediates.
    Eliminate(Box<Elimination>),
}

/// A further term of an entry.
struct Addend {
    entry: u32,
    term: u32,
}

impl Jacobian {
    pub fn new(engine: &mut Checked<impl Engine>, form: Form) -> Result<Jacobian, Error> {
        let entry = engine.find_derivative(Call::JacobianTerms)?;
        let of_terms = &engine.interface().entries[entry];
        let of_rhs = &engine.interface().entries[engine.find_entry(Call::Rhs)?];
        let pass_len = engine.port_len(of_terms.results[0]);
        let dimensions = Dimensions {
            rows: engine.port_len(of_rhs.results[0]),
            columns: engine.port_len(of_terms.arguments[1]),
            pass_len,
        };

        let mut system = System::read(engine, dimensions)?;
        if form == Form::Bordered && system.intermediates > 0 {
            let sums = border::wide_sums(&system)?;
            system = system.with_unknowns(&sums)?;
        }
        let deciding = std::mem::take(&mut system.deciding);
        let term_count = system.terms;
        let (pattern, way) = if system.intermediates == 0 {
            gather(&system)?
        } else {
            let (pattern, elimination) = Elimination::new(system)?;
            (pattern, Way::Eliminate(Box::new(elimination)))
        };
        let terms = filled(if matches!(way, Way::Direct) { 0 } else { term_count }, 0.0)?;
        Ok(Jacobian { pattern, way, entry, pass_len, terms, deciding })
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    pub fn depends_on(&self, input: Input) -> bool {
        self.deciding[input.index()]
    }

    /// `values` has one place for each entry.
    pub fn evaluate(
        &mut self,
        engine: &mut Checked<impl Engine>,
        t: f64,
        u: &[f64],
        values: &mut [f64],
    ) -> Result<(), Error> {
        let terms = if matches!(self.way, Way::Direct) { &mut *values } else { &mut self.terms[..] };
        // A model without terms still has one pass, which checks the state and reports faults.
        let passes = terms.len().checked_div(self.pass_len).unwrap_or(1);
        for pass in 0..passes {
            let arguments = [Buffer::F64(&[t]), Buffer::F64(u), Buffer::Int(&[pass as i64])];
            let window = &mut terms[pass * self.pass_len..][..self.pass_len];
            engine.call(self.entry, &arguments, &mut [BufferMut::F64(window)])?;
        }

        match &mut self.way {
            Way::Direct => {}
            Way::Gather { first, more } => {
                for (value, &term) in values.iter_mut().zip(&*first) {
                    *value = self.terms[term as usize];
                }
                for addend in &*more {
                    values[addend.entry as usize] += self.terms[addend.term as usize];
                }
            }
            Way::Eliminate(elimination) => elimination.evaluate(&self.pattern, &self.terms, values),
        }
        Ok(())
    }
}

/// The pattern of a system without intermediates, and the way to fill it.
fn gather(system: &System) -> Result<(Pattern, Way), Error> {
    let mut pattern = Pattern { starts: filled(system.rows + 1, 0)?, columns: room(system.edges.len())? };
    let mut first = room(system.edges.len())?;
    let mut more = Vec::new();
    for row in 0..system.rows {
        for same in system.row(row).chunk_by(|a, b| a.column == b.column) {
            let entry = first.len() as u32;
            reserve(&mut more, same.len() - 1)?;
            more.extend(same[1..].iter().map(|edge| Addend { entry, term: edge.term }));
            pattern.columns.push(same[0].column);
            first.push(same[0].term);
        }
        pattern.starts[row + 1] = first.len();
    }
    let is_direct = more.is_empty() && first.iter().copied().eq(0..system.terms as u32);
    Ok((pattern, if is_direct { Way::Direct } else { Way::Gather { first, more } }))
}
