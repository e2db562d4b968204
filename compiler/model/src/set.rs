//! Index sets.

use crate::ids::{ExprId, SetId, VarId};
use esmc_source::Span;

/// A named axis.
#[derive(Clone, Debug)]
pub struct IndexSet {
    /// Its name in the root document's vocabulary.
    pub name: String,
    /// What its members are.
    pub kind: SetKind,
    /// Whether its two members are the records of a data source before and after the time.
    pub is_record_axis: bool,
    /// Its key in the document.
    pub span: Span,
}

/// What the members of an index set are.
#[derive(Clone, Debug, PartialEq)]
pub enum SetKind {
    /// The integers from 1 to this size.
    Interval(usize),
    /// Listed members.
    Categorical(Vec<Member>),
    /// What a node produces: a `distinct` faq, or the ring of an `intersect_polygon`.
    Derived {
        /// The node that `from_faq` names.
        producer: ExprId,
        /// The variable that receives the members.
        member_factor: Option<VarId>,
    },
    /// Rows of differing lengths.
    Ragged {
        /// The sets that select a row.
        parents: Vec<SetId>,
        /// The length of each row.
        offsets: VarId,
        /// The members of each row, padded.
        values: VarId,
    },
}

/// A member of a categorical index set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Member {
    /// An integer code.
    Integer(i64),
    /// A name.
    Text(String),
}
