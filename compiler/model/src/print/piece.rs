//! What a line of the listing is put together from. An expression stays one piece until its turn comes, so that
//! spelling it needs no recursion.

use crate::terms::Part;
use crate::{ComponentId, ExprId, VarId};

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    /// A leading minus too, since `-(a * b)` and `(-a) * b` are one number.
    Product,
    Power,
    Atom,
}

impl Level {
    /// Where no operator needs parentheses.
    pub const ANY: Level = Level::Or;
}

/// What needs no further spelling out.
pub(super) enum Word {
    Text(String),
    /// A space at which the line may be broken.
    Gap,
    /// The name of a variable, as the component in hand would write it.
    Variable(VarId),
    /// The start of another row.
    NewRow,
    /// Says which component added the row.
    AddedBy(ComponentId),
}

pub(super) enum Piece {
    Word(Word),
    /// An expression, in parentheses unless it binds at least as tightly as the level.
    Expr(ExprId, Level),
    /// A product that starts with a minus, without that.
    Unsigned(ExprId),
    /// The operation of a node, even if the node has a name.
    Operation(ExprId),
    /// Some terms of a right side, in parentheses unless they bind at least as tightly as the level.
    Part(Part, Level),
}

/// Pieces in order.
#[derive(Default)]
pub(super) struct Pieces(pub Vec<Piece>);

impl Pieces {
    pub fn starting(text: impl Into<String>) -> Self {
        Pieces::default().text(text)
    }

    pub fn piece(mut self, piece: Piece) -> Self {
        self.0.push(piece);
        self
    }

    pub fn word(self, word: Word) -> Self {
        self.piece(Piece::Word(word))
    }

    pub fn then(mut self, more: Pieces) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.word(Word::Text(text.into()))
    }

    /// A space at which the line may be broken, and then text.
    pub fn gap(self, text: impl Into<String>) -> Self {
        self.word(Word::Gap).text(text)
    }

    pub fn variable(self, id: VarId) -> Self {
        self.word(Word::Variable(id))
    }

    /// An expression that needs no parentheses.
    pub fn expr(self, id: ExprId) -> Self {
        self.operand(id, Level::ANY)
    }

    pub fn operand(self, id: ExprId, at_least: Level) -> Self {
        self.piece(Piece::Expr(id, at_least))
    }

    /// Each item as `add` appends it, with `separator` and a gap between them.
    pub fn separated<T>(
        mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        add: impl Fn(Self, T) -> Self,
    ) -> Self {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self = self.text(separator).word(Word::Gap);
            }
            self = add(self, item);
        }
        self
    }

    /// Expressions between commas.
    pub fn exprs(self, ids: &[ExprId]) -> Self {
        self.separated(",", ids.iter().copied(), Pieces::expr)
    }

    /// The whole in parentheses, if they are needed.
    pub fn enclosed_if(self, is_needed: bool) -> Self {
        if is_needed { Pieces::starting("(").then(self).text(")") } else { self }
    }
}
