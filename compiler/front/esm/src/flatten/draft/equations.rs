//! The equations that hold at all times, while couplings may still add to them.

use super::graph::Graph;
use super::store::{Store, Target};
use esmc_model::{Attribution, AttributionId, ComponentId, Equation, ExprId, Op, SumId, Table, VarId, index_type};
use esmc_source::Span;
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

index_type! {
    /// An equation of [`Drafts`].
    DraftId;
}

#[derive(Clone, Copy)]
pub struct Draft {
    pub lhs: ExprId,
    /// `None` is a sum of no terms.
    pub rhs: Option<ExprId>,
    /// The right side with only the terms of the components that the caller chose.
    pub kept: Option<Attributed>,
    pub target: Option<Target>,
    pub author: ComponentId,
    /// The component whose equation a later coupling takes it for.
    pub system: ComponentId,
    pub span: Span,
    /// Whether a coupling has added it to another, or replaced it.
    pub is_absorbed: bool,
}

/// An expression, and who wrote which part of it.
#[derive(Clone, Copy)]
pub struct Attributed {
    pub value: ExprId,
    attribution: Attribution,
}

impl Draft {
    pub fn is_tendency(&self) -> bool {
        self.target.is_some_and(|target| target.is_tendency)
    }

    /// Replaces the right side, whole and as it is kept. `rewrite` must leave the sums and the factors of couplings in
    /// their places, since the attribution mirrors them.
    pub fn rewrite_terms(&mut self, mut rewrite: impl FnMut(ExprId) -> ExprId) {
        self.rhs = self.rhs.map(&mut rewrite);
        if let Some(kept) = &mut self.kept {
            kept.value = rewrite(kept.value);
        }
    }
}

pub struct Drafts {
    table: Table<DraftId, Draft>,
    /// The drafts that define each variable, absorbed ones included.
    defining: FxHashMap<VarId, Vec<DraftId>>,
    /// Whether the caller keeps each component's terms.
    keeps_terms: Table<ComponentId, bool>,
    attributions: Table<AttributionId, Attribution>,
    /// The reactions behind the terms of each sum.
    pub sums: Table<SumId, Vec<usize>>,
}

impl Drafts {
    pub fn new(keeps_terms: Table<ComponentId, bool>) -> Self {
        Drafts {
            table: Table::default(),
            defining: FxHashMap::default(),
            keeps_terms,
            attributions: Table::default(),
            sums: Table::default(),
        }
    }

    /// An equation as `author` writes it, to be pushed or to be added to another.
    pub fn draft(&self, lhs: ExprId, rhs: Option<ExprId>, author: ComponentId, span: Span, store: &Store) -> Draft {
        let target = store.target(lhs);
        let kept = rhs.map(|value| Attributed { value, attribution: Attribution::Term(author) });
        let mut draft = Draft { lhs, rhs, kept, target, author, system: author, span, is_absorbed: false };
        if draft.is_tendency() && !self.keeps_terms_of(author) {
            draft.kept = None;
        }
        draft
    }

    /// Notes that the right side of a new draft has a term for each of these reactions.
    pub fn attribute_to_reactions(&mut self, draft: &mut Draft, serials: Vec<usize>) {
        if let Some(kept) = &mut draft.kept {
            kept.attribution = Attribution::Reactions(draft.author, self.sums.push(serials));
        }
    }

    pub fn push(&mut self, draft: Draft) {
        let target = draft.target;
        let id = self.table.push(draft);
        if let Some(target) = target {
            self.defining.entry(target.variable).or_default().push(id);
        }
    }

    pub fn keeps_terms_of(&self, component: ComponentId) -> bool {
        self.keeps_terms[component]
    }

    /// Adds `factor` times the right side of `term` to that of a draft.
    pub fn add_term(&mut self, id: DraftId, term: &Draft, factor: f64, graph: &mut Graph) {
        let span = term.span;
        let scale = (factor != 1.0).then(|| graph.number(factor, span));
        let draft = &mut self.table[id];
        if let Some(addend) = term.rhs {
            let addend = scale.map_or(addend, |scale| graph.apply(Op::Mul, [scale, addend], span));
            draft.rhs = Some(draft.rhs.map_or(addend, |sum| graph.apply(Op::Add, [sum, addend], span)));
        }
        let Some(mut addend) = term.kept else { return };
        if let Some(scale) = scale {
            addend.value = graph.apply(Op::Mul, [scale, addend.value], span);
            addend.attribution = Attribution::Converted(self.attributions.push(addend.attribution));
        }
        draft.kept = Some(draft.kept.map_or(addend, |sum| Attributed {
            value: graph.apply(Op::Add, [sum.value, addend.value], span),
            attribution: Attribution::Sum([sum, addend].map(|part| self.attributions.push(part.attribution))),
        }));
    }

    /// Multiplies the right side of a draft by a factor that `author` gives at `span`.
    pub fn scale(&mut self, id: DraftId, factor: ExprId, author: ComponentId, span: Span, graph: &mut Graph) {
        let draft = &mut self.table[id];
        draft.rewrite_terms(|side| graph.apply(Op::Mul, [side, factor], span));
        if let Some(kept) = &mut draft.kept {
            kept.attribution = Attribution::Scaled(self.attributions.push(kept.attribution), author);
        }
    }

    /// The model's equations, with the terms that are kept.
    pub fn equations(&mut self, graph: &mut Graph) -> Vec<Equation> {
        let mut equations = Vec::new();
        for &Draft { lhs, kept, author, span, .. } in self.table.as_slice().iter().filter(|draft| !draft.is_absorbed) {
            let rhs = kept.map_or_else(|| graph.number(0.0, span), |kept| kept.value);
            let shared = kept.map(|kept| kept.attribution).filter(|&whole| whole != Attribution::Term(author));
            let attribution = shared.map(|whole| self.attributions.push(whole));
            equations.push(Equation { lhs, rhs, component: author, attribution, span });
        }
        equations
    }

    /// The table that the attributions of [`Drafts::equations`] lead into.
    pub fn into_attributions(self) -> Table<AttributionId, Attribution> {
        self.attributions
    }

    pub fn ids(&self) -> impl Iterator<Item = DraftId> + use<> {
        self.table.ids()
    }

    /// Every draft, absorbed ones included.
    pub fn all(&self) -> &[Draft] {
        self.table.as_slice()
    }

    /// The drafts that are not absorbed, and so become the model's equations.
    pub fn standing(&self) -> impl Iterator<Item = (DraftId, &Draft)> {
        self.table.iter().filter(|(_, draft)| !draft.is_absorbed)
    }

    /// The standing drafts that define a variable.
    pub fn definitions(&self, variable: VarId) -> impl DoubleEndedIterator<Item = DraftId> {
        self.defining.get(&variable).into_iter().flatten().copied().filter(|&id| !self[id].is_absorbed)
    }

    /// Whether any draft defines the variable, or did until it was absorbed.
    pub fn was_defined(&self, variable: VarId) -> bool {
        self.defining.contains_key(&variable)
    }

    pub fn is_state(&self, variable: VarId) -> bool {
        self.definitions(variable).any(|id| self[id].is_tendency())
    }

    pub fn has_states(&self) -> bool {
        self.all().iter().any(Draft::is_tendency)
    }
}

impl Index<DraftId> for Drafts {
    type Output = Draft;

    fn index(&self, id: DraftId) -> &Draft {
        &self.table[id]
    }
}

impl IndexMut<DraftId> for Drafts {
    fn index_mut(&mut self, id: DraftId) -> &mut Draft {
        &mut self.table[id]
    }
}
