//! The parts of a plan that run, and can be compiled, each by itself.

/// Names the steps that run together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionId {
    /// [`Plan::constant`](crate::Plan::constant).
    Constant,
    /// [`Plan::segment`](crate::Plan::segment).
    Segment,
    /// [`Plan::observe`](crate::Plan::observe).
    Observe,
    /// The entry at this position of the interface.
    Entry(usize),
}

impl SectionId {
    /// The number of sections of a model with so many entries.
    pub fn count(entries: usize) -> usize {
        SectionId::Entry(entries).index()
    }

    /// Its position in a table of all sections.
    #[inline]
    pub fn index(self) -> usize {
        match self {
            SectionId::Constant => 0,
            SectionId::Segment => 1,
            SectionId::Observe => 2,
            SectionId::Entry(entry) => 3 + entry,
        }
    }
}
