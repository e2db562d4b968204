//! Marks the arguments that an expanded template reads as one number: in a subscript, or in a reduction to a scalar.
//!
//! If such an argument turns out to be a field, flattening applies the template to each of its cells.

use super::templates::Bindings;
use crate::findings::deep;
use crate::term::{Term, TermId, Terms, scalar_operator};
use esmc_source::Span;
use rustc_hash::FxHashMap;

/// Marks the expansions of one scope.
///
/// An expansion holds those of the templates within it, which have been walked already. What each term reads as a number
/// is therefore summed up once, and a walk passes by the terms that cannot concern it.
#[derive(Default)]
pub struct Marker {
    /// The first term that is younger than the first expansion.
    first_young: Option<usize>,
    /// What each term reads as numbers, when it is itself read in some way.
    numbers: FxHashMap<(TermId, Read), Numbers>,
}

/// A set of terms, or a somewhat larger one. An argument is older than what its expansion is made of.
#[derive(Clone, Copy)]
struct Numbers {
    /// A bit for each old term, by its id modulo 64.
    old: u64,
    /// The id of the oldest young term.
    young: usize,
}

impl Numbers {
    const NONE: Numbers = Numbers { old: 0, young: usize::MAX };

    fn with(self, other: Numbers) -> Numbers {
        Numbers { old: self.old | other.old, young: self.young.min(other.young) }
    }
}

impl Marker {
    /// `expansion` is the body of a template with `bindings` put in.
    pub fn mark(&mut self, expansion: TermId, bindings: &Bindings, terms: &mut Terms) -> TermId {
        let values = bindings.iter().map(|(_, value)| *value);
        let arguments: Vec<TermId> = values.filter(|&value| may_be_field(&terms.get(value))).collect();
        if arguments.is_empty() || terms.is_exhausted() {
            return expansion;
        }
        self.first_young.get_or_insert(expansion.index());
        Marking { marker: self, arguments, done: FxHashMap::default() }.walk(expansion, Read::Whole, terms)
    }

    /// The set of one term.
    fn only(&self, id: TermId) -> Numbers {
        if self.first_young.is_some_and(|first| id.index() >= first) {
            Numbers { young: id.index(), ..Numbers::NONE }
        } else {
            Numbers { old: 1 << (id.index() % 64), ..Numbers::NONE }
        }
    }

    /// Whether a term that is `read` so may read one of some arguments as a number.
    fn may_read(&mut self, id: TermId, read: Read, arguments: &[TermId], terms: &Terms) -> bool {
        let Numbers { old, young } = self.numbers_of(id, read, terms);
        arguments.iter().any(|&argument| self.only(argument).old & old != 0 || argument.index() >= young)
    }

    /// The terms that are read as numbers within one that is `read` so, and that could be arguments.
    fn numbers_of(&mut self, id: TermId, read: Read, terms: &Terms) -> Numbers {
        if let Some(&known) = self.numbers.get(&(id, read)) {
            return known;
        }
        let term = terms.get(id);
        let mut numbers = if read == Read::AsNumber && may_be_field(&term) { self.only(id) } else { Numbers::NONE };
        for (child, read) in term.children().zip(reads_of_children(&term, read, terms)) {
            numbers = read.map_or(numbers, |read| numbers.with(deep(|| self.numbers_of(child, read, terms))));
        }
        self.numbers.insert((id, read), numbers);
        numbers
    }
}

fn may_be_field(term: &Term) -> bool {
    matches!(term, Term::Name(_)) || term.is_compound()
}

/// How a term is read where it stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Read {
    Whole,
    AsNumber,
}

/// One walk over an expansion.
struct Marking<'a> {
    marker: &'a mut Marker,
    arguments: Vec<TermId>,
    done: FxHashMap<(TermId, Read), TermId>,
}

impl Marking<'_> {
    fn walk(&mut self, id: TermId, read: Read, terms: &mut Terms) -> TermId {
        if self.arguments.contains(&id) {
            return if read == Read::AsNumber { terms.add(Term::Argument(id), terms.span(id, Span::NONE)) } else { id };
        }
        if !self.marker.may_read(id, read, &self.arguments, terms) {
            return id;
        }
        if let Some(&marked) = self.done.get(&(id, read)) {
            return marked;
        }
        let mut reads = reads_of_children(&terms.get(id), read, terms).into_iter();
        let marked = terms.map_children(id, |terms, child| {
            reads.next().flatten().map_or(child, |read| self.walk(child, read, terms))
        });
        self.done.insert((id, read), marked);
        marked
    }
}

/// How a term that is `read` so reads each of its children. `None` is one that it takes as an array, or as no
/// value at all.
fn reads_of_children(term: &Term, read: Read, terms: &Terms) -> Vec<Option<Read>> {
    let operation = match term {
        Term::Op(operation) => operation,
        Term::Like { .. } => return vec![Some(read), None],
        _ => return Vec::new(),
    };
    let op = &*operation.op;
    let is_cellwise = matches!(op, "broadcast" | "fn") || scalar_operator(op, 2).is_some();
    let operands = (0..operation.args.len()).map(|position| match op {
        "index" => (position > 0).then_some(Read::AsNumber),
        _ => is_cellwise.then_some(read),
    });
    let output = operation.field("output_idx").and_then(|axes| terms.items(axes));
    let is_reduction = op == "faq" && output.is_some_and(|axes| axes.is_empty());
    let is_term = |field| is_reduction && matches!(field, "expr" | "filter");
    operands.chain(operation.fields.iter().map(|&(field, _)| is_term(field).then_some(Read::AsNumber))).collect()
}
