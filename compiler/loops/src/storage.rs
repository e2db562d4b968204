//! Where values lie in memory.

use crate::ir::{Base, Element};
use esmc_plan::{ALIGN, KEPT, Place, SLAB};
use esmc_tape::{Extent, Poly, Statement, Type, Value, View, cells};
use rustc_hash::FxHashMap;

/// Offsets within a memory count words of this many bytes, so that they suit every element.
const WORD: i64 = 8;
const LINE_WORDS: i64 = ALIGN as i64 / WORD;

/// The place of each value.
pub type Places = FxHashMap<Value, Storage>;

/// The place of one value.
#[derive(Clone, Debug)]
pub struct Storage {
    pub base: Base,
    pub element: Element,
    /// In elements.
    pub view: View,
    pub window: Option<Window>,
}

/// An axis of which a thread's scratch holds only a part.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub axis: usize,
    pub part: Part,
}

/// The part of an axis that is held.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// The current block.
    Block,
    /// The last few rows.
    Rolling {
        /// A power of two.
        slots: i64,
        /// The length of the axis, if rows wrap around.
        period: Option<i64>,
    },
}

/// How a type lies in memory that the runtime or the host sees.
pub fn full_width(ty: Type) -> Element {
    match ty {
        Type::F64 => Element::F64,
        Type::F32 => Element::F32,
        Type::Int | Type::Bool => Element::I64,
    }
}

/// How a value lies in memory that only generated code sees: a table of subscripts takes half the room.
pub fn element_of(statement: &Statement) -> Element {
    let is_narrow = statement.range.is_some_and(|range| range.within(i32::MAX.into()));
    if statement.ty == Type::Int && is_narrow { Element::I32 } else { full_width(statement.ty) }
}

/// The words that so many elements take. A fixed array fills whole cache lines, and an odd number of them, so that
/// arrays of one size do not fall on the same cache sets.
pub fn words(element: Element, shape: &[Extent]) -> Poly {
    let count = cells(shape);
    match count.fixed().map(|count| count.saturating_mul(element.bytes()).saturating_add(WORD - 1) / WORD) {
        Some(words) if words <= 1 => words.into(),
        Some(words) => ((((words + LINE_WORDS - 1) / LINE_WORDS) | 1) * LINE_WORDS).into(),
        None => count,
    }
}

/// So many words, in bytes.
pub fn bytes(words: Poly) -> Poly {
    words * WORD.into()
}

impl Storage {
    /// An array without gaps, at an offset in words.
    pub fn dense(base: Base, element: Element, offset: Poly, shape: &[Extent]) -> Self {
        Storage { base, element, view: View::dense(offset * (WORD / element.bytes()).into(), shape), window: None }
    }

    /// The place of a dense array in the kept arena or the slab, for the runtime.
    pub fn place(&self) -> Place {
        let base = if self.base == Base::Kept { KEPT } else { SLAB };
        Place { base, offset: self.view.offset.clone() * self.element.bytes().into() }
    }
}

/// Hands out the words of one memory. A slot that is given back serves the next request of its size.
#[derive(Clone, Default)]
pub struct Arena {
    top: Poly,
    free: FxHashMap<Poly, Vec<Poly>>,
}

impl Arena {
    /// The offset of a slot of so many words.
    pub fn take(&mut self, words: &Poly) -> Poly {
        if let Some(offset) = self.free.get_mut(words).and_then(Vec::pop) {
            return offset;
        }
        // An array starts on a cache line.
        if words.fixed().is_none_or(|words| words > 1) {
            self.top = self.top.clone() + self.top.constant().wrapping_neg().rem_euclid(LINE_WORDS).into();
        }
        let offset = self.top.clone();
        self.top = offset.clone() + words.clone();
        offset
    }

    fn give_back(&mut self, offset: Poly, words: Poly) {
        self.free.entry(words).or_default().push(offset);
    }

    /// The words handed out so far.
    pub fn len(&self) -> Poly {
        self.top.clone()
    }
}

/// A polynomial that is at least as large as both, for sizes that are not negative.
pub fn cover(a: &Poly, b: &Poly) -> Poly {
    let product = |factors: &[esmc_tape::Size]| factors.iter().fold(Poly::from(1), |all, &size| all * Poly::size(size));
    let start = a.clone() + (b.constant() - a.constant()).max(0).into();
    b.terms().iter().fold(start, |sum, (factors, scale)| {
        let known = a.terms().iter().find(|(own, _)| own == factors).map_or(0, |&(_, scale)| scale);
        sum + product(factors) * (scale - known).max(0).into()
    })
}

/// The steps, or the stages of a group, from which to which a value is in use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lifetime {
    pub first: usize,
    pub last: usize,
}

impl Lifetime {
    /// From the start to the end.
    pub const ALWAYS: Lifetime = Lifetime { first: 0, last: usize::MAX };

    /// One step only.
    pub fn at(step: usize) -> Lifetime {
        Lifetime { first: step, last: step }
    }
}

/// A request for a slot.
pub struct Request {
    pub words: Poly,
    pub lifetime: Lifetime,
}

/// Slots in one memory.
pub struct Slots {
    /// For each request, in words.
    pub offsets: Vec<Poly>,
    /// The length of the memory.
    pub words: Poly,
}

/// Within one step, slots are taken before any is given back, since a step reads its operands while it writes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Take,
    GiveBack,
}

/// A slot for each request, where those that are not in use together share one.
pub fn share(requests: &[Request]) -> Slots {
    let mut events = Vec::new();
    for (at, Request { lifetime, .. }) in requests.iter().enumerate() {
        events.extend([(lifetime.first, Change::Take, at), (lifetime.last, Change::GiveBack, at)]);
    }
    events.sort_unstable();
    let mut arena = Arena::default();
    let mut offsets = vec![Poly::default(); requests.len()];
    for (_, change, at) in events {
        match change {
            Change::Take => offsets[at] = arena.take(&requests[at].words),
            Change::GiveBack => arena.give_back(offsets[at].clone(), requests[at].words.clone()),
        }
    }
    Slots { offsets, words: arena.len() }
}
