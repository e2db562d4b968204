//! What the parts of a document claim about units. Each is noted as it is written, before couplings change it.

use esmc_model::{ComponentId, ExprId, Participant, VarId};
use esmc_source::Span;

#[derive(Default)]
pub struct Claims(Vec<Claim>);

impl Claims {
    pub fn add(&mut self, relation: Relation, component: ComponentId, span: Span) {
        self.0.push(Claim { relation, component, span });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Claim> {
        self.0.iter()
    }
}

/// A relation between units, and where it is claimed to hold.
pub struct Claim {
    pub relation: Relation,
    pub component: ComponentId,
    pub span: Span,
}

pub enum Relation {
    /// The two sides have one unit.
    Equation { lhs: ExprId, rhs: ExprId },
    /// The rate times each substrate to its order is a tendency of each species that changes.
    Reaction { rate: ExprId, substrates: Vec<Participant>, changed: Vec<VarId> },
    /// A coupling gives this value to a variable or to its derivative.
    Feeds { target: ExprId, value: ExprId },
    /// A coupling multiplies a tendency by this.
    Scales(ExprId),
    /// Two variables have one unit, but for a factor.
    Merges(Merger),
    /// An event or an update sets a variable.
    Sets { target: ExprId, value: ExprId },
    /// A variable is bounded by another.
    Bounds { target: ExprId, value: ExprId },
    /// An expression of any unit, such as a condition, is sound within.
    Sound(ExprId),
}

/// A coupling makes one variable of two, and multiplies the absorbed one's equation by a factor.
#[derive(Clone, Copy)]
pub struct Merger {
    pub absorbed: VarId,
    pub survivor: VarId,
    pub factor: f64,
}

impl Relation {
    /// Whether it is an equation or a rate of a component.
    pub fn is_authored(&self) -> bool {
        matches!(self, Relation::Equation { .. } | Relation::Reaction { .. })
    }

    pub fn exprs(&self) -> Vec<ExprId> {
        match *self {
            Relation::Equation { lhs, rhs } => vec![lhs, rhs],
            Relation::Feeds { target, value }
            | Relation::Sets { target, value }
            | Relation::Bounds { target, value } => {
                vec![target, value]
            }
            Relation::Reaction { rate: only, .. } | Relation::Scales(only) | Relation::Sound(only) => vec![only],
            Relation::Merges(_) => Vec::new(),
        }
    }
}
