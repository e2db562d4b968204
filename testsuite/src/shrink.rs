//! Makes a failing tape small enough to read.

use esmc_tape::passes::prune;
use esmc_tape::{Call, Copier, Entry, Expr, Node, Output, Rewrite, Signature, Tape, Value, View, cells};

/// A smaller tape for which `fails` still holds. It is given valid tapes only.
pub fn shrink(tape: &Tape, mut fails: impl FnMut(&Tape) -> bool) -> Tape {
    let mut accepts = |candidate: &Tape| candidate.verify("shrink").is_ok() && fails(candidate);
    let mut best = tape.clone();
    loop {
        let before = weight(&best);
        let smaller = fewer_results(&best).filter(|candidate| weight(candidate) < before).find(&mut accepts);
        best = smaller.unwrap_or(best);
        // From the roots downwards, so that large pieces go first.
        let mut at = best.expr_count();
        while at > 0 {
            at -= 1;
            let smaller = simpler(&best, Expr::new(at)).filter(|candidate| weight(candidate) < weight(&best));
            if let Some(candidate) = smaller.collect::<Vec<_>>().into_iter().find(&mut accepts) {
                at = at.min(candidate.expr_count());
                best = candidate;
            }
        }
        if weight(&best) == before {
            return best;
        }
    }
}

/// The size of a tape: its expressions, statements and results.
fn weight(tape: &Tape) -> usize {
    let roots = tape.values().flat_map(|value| tape[value].roots());
    let results = tape.entries.iter().map(|entry| 1 + entry.roots().count()).sum::<usize>() + tape.observed.len();
    tape.postorder(&roots.collect::<Vec<_>>()).len() + tape.values().len() + results
}

/// The tape with a single value as its only result, and the tape without each of its results in turn.
fn fewer_results(tape: &Tape) -> impl Iterator<Item = Tape> {
    let edited = |edit: &dyn Fn(&mut Tape)| {
        let mut tape = tape.clone();
        edit(&mut tape);
        prune(&tape)
    };
    let computed = tape.values().filter(|&value| !tape[value].def.is_given());
    let alone = computed.map(move |value| edited(&|tape| only_result(tape, value)));
    let without_entry = |tape: &mut Tape, at: usize| {
        tape.entries.remove(at);
        tape.interface.entries.remove(at);
    };
    let without_observed = |tape: &mut Tape, at: usize| {
        tape.observed.remove(at);
        tape.interface.observed.remove(at);
    };
    let entries = (0..tape.entries.len()).map(move |at| edited(&|tape| without_entry(tape, at)));
    let observed = (0..tape.observed.len()).map(move |at| edited(&|tape| without_observed(tape, at)));
    let unwatched =
        std::iter::once_with(move || edited(&|tape| tape.entries.iter_mut().for_each(|e| e.watched.clear())));
    alone.chain(entries).chain(observed).chain(unwatched)
}

fn only_result(tape: &mut Tape, value: Value) {
    let mut arguments: Vec<_> = tape.interface.entries.iter().flat_map(|entry| entry.arguments.clone()).collect();
    arguments.sort_unstable();
    arguments.dedup();
    let shape = tape[value].shape.clone();
    let port = tape.port("result", tape[value].ty, cells(&shape));
    let outputs = vec![Output { value, port, view: View::dense(0.into(), &shape) }];
    tape.entries.clear();
    tape.interface.entries.clear();
    tape.observed.clear();
    tape.interface.observed.clear();
    let signature = Signature { call: Call::Other("call".into()), arguments, results: vec![port] };
    tape.add_entry(signature, Entry { outputs, hot: true, ..Entry::default() });
}

/// The tape with one expression replaced by a literal or by each of its operands.
fn simpler(tape: &Tape, old: Expr) -> impl Iterator<Item = Tape> {
    let operands = if let Node::Fold(_) = tape[old] { Default::default() } else { tape[old].operands() };
    let operands = operands.into_iter().filter(move |&operand| tape.ty(operand) == tape.ty(old)).map(Some);
    (!tape.is_literal(old)).then_some(None).into_iter().chain(operands).map(move |new| {
        let mut pass = Replace { copier: Copier::new(tape), old, new };
        pass.live_statements();
        prune(&pass.copier.finish())
    })
}

struct Replace<'a> {
    copier: Copier<'a>,
    old: Expr,
    /// An old expression, or none for a literal.
    new: Option<Expr>,
}

impl<'a> Rewrite<'a> for Replace<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.copier
    }

    fn replace(&mut self, old: Expr) -> Option<Expr> {
        (old == self.old).then(|| match self.new {
            Some(new) => self.expr(new),
            None => self.copier.to.literal(self.copier.from.ty(old), 1.25),
        })
    }
}
