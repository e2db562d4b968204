//! The state of a translation, and its stages.

use super::memory::{Memory, Place, SlotId};
use crate::expr::{Expr, VariableId};
use crate::files::Files;
use crate::fortran::{Name, Program, Statement, Term, Type, Value};
use crate::kpp::species::Species;
use crate::limits::{self, MAX_DEPTH, MAX_SIZE};
use crate::mechanism::{Mechanism, Role};
use esmc_source::{Diagnostic, Span};
use std::collections::{HashMap, HashSet};

/// Levels of terms, blocks and calls that are being translated at once, which bounds the stack.
const MAX_RECURSION: usize = 160;

pub struct Translator<'a> {
    pub mechanism: &'a mut Mechanism,
    pub(super) program: &'a Program,
    pub(super) species: &'a Species,
    pub(super) files: &'a Files,
    pub(super) stage: Stage,
    pub(super) slots: Vec<Slot>,
    pub(super) globals: HashMap<String, SlotId>,
    /// The calls under way, the innermost last.
    pub(super) frames: Vec<Frame>,
    /// What this stage has assigned.
    pub(super) memory: Memory,
    /// What was there before: from declarations, and from `F90_INIT` once that is over.
    pub(super) declared: Memory,
    pub(super) initialised: Memory,
    /// What KPP or the host provides.
    pub(super) provided: HashMap<Place, Value>,
    /// The inputs that stand for a host's own functions and structures, by their text.
    pub(super) hosted: HashMap<String, Expr>,
    /// What this stage has read without having assigned it, and the variables that those places are in.
    pub(super) read_early: HashSet<Place>,
    pub(super) slots_read_early: HashSet<SlotId>,
    /// The literals that Fortran would read as 0.
    pub(super) underflows: HashSet<Span>,
    work: usize,
    recursion: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// `#INITVALUES` and `F90_INIT`, which run once.
    Start,
    /// `F90_RCONST`, which runs before each evaluation of the rates.
    Update,
    Rates,
}

pub struct Slot {
    pub name: Name,
    pub of: Type,
    /// `None` if it is not declared.
    pub is_array: Option<bool>,
    pub is_global: bool,
    pub is_writable: bool,
}

pub struct Frame {
    pub locals: HashMap<String, SlotId>,
    /// Whether it is within a function, which must change nothing outside itself.
    pub is_pure: bool,
}

pub fn untranslated(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::unsupported("untranslated_code", message).at(span)
}

/// A name that KPP declares.
pub fn own_name(written: &str) -> Name {
    Name { word: written.to_lowercase(), written: written.to_owned(), span: Span::NONE }
}

impl<'a> Translator<'a> {
    pub fn new(program: &'a Program, species: &'a Species, files: &'a Files, mechanism: &'a mut Mechanism) -> Self {
        Translator {
            mechanism,
            program,
            species,
            files,
            stage: Stage::Start,
            slots: Vec::new(),
            globals: HashMap::new(),
            frames: Vec::new(),
            memory: Memory::default(),
            declared: Memory::default(),
            initialised: Memory::default(),
            provided: HashMap::new(),
            hosted: HashMap::new(),
            read_early: HashSet::new(),
            slots_read_early: HashSet::new(),
            underflows: HashSet::new(),
            work: 0,
            recursion: 0,
        }
    }

    /// The value of a term that must be known at the start.
    pub fn number(&mut self, term: &Term) -> Result<f64, Diagnostic> {
        preset(&self.value(term)?, term.span)
    }

    /// Sets the initial value of a species.
    pub fn start_at(&mut self, species: VariableId, value: f64) {
        let role = &mut self.mechanism[species].role;
        *role = if let Role::Fixed(_) = role { Role::Fixed(Some(value)) } else { Role::Species(value) };
    }

    pub fn set_conversion_factor(&mut self, factor: f64) -> Result<(), Diagnostic> {
        let slot = self.global(&own_name("CFACTOR"))?;
        self.write(Place::whole(slot), &[], Value::real(factor.into()), Span::NONE)
    }

    /// Carries out `F90_INIT`, and takes the span of a run from it.
    pub fn initialise(&mut self, statements: &'a [Statement]) -> Result<(), Diagnostic> {
        self.execute(statements)?;
        let start = self.assigned("tstart").map_or(Some(0.0), |start| start.expr.preset());
        let end = self.assigned("tend").and_then(|end| end.expr.preset());
        self.mechanism.span = start.zip(end).filter(|(start, end)| start < end).map(Into::into);
        self.initialised = std::mem::take(&mut self.memory);
        self.read_early.clear();
        self.slots_read_early.clear();
        Ok(())
    }

    /// Carries out `F90_RCONST`.
    pub fn update(&mut self, statements: &'a [Statement]) -> Result<(), Diagnostic> {
        self.stage = Stage::Update;
        self.execute(statements)?;
        self.stage = Stage::Rates;
        Ok(())
    }

    pub fn rate(&mut self, term: &Term) -> Result<Expr, Diagnostic> {
        let rate = self.value(term)?.expr;
        self.charge(rate.size(), term.span)?;
        Ok(rate)
    }

    /// Counts work against the limit. A formula is charged for before anything walks it.
    pub(super) fn charge(&mut self, work: usize, span: Span) -> Result<(), Diagnostic> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_SIZE { Err(limits::exceeded(MAX_SIZE, "operations in its formulas", span)) } else { Ok(()) }
    }

    /// Takes a step that may lead to further ones.
    pub(super) fn descend<T>(
        &mut self,
        span: Span,
        step: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if self.recursion == MAX_RECURSION {
            return Err(limits::exceeded(MAX_RECURSION, "levels of operators, blocks and calls together", span));
        }
        self.charge(1, span)?;
        self.recursion += 1;
        let result = step(self);
        self.recursion -= 1;
        result
    }
}

pub fn preset(value: &Value, span: Span) -> Result<f64, Diagnostic> {
    let why = "an initial value must be a finite number that the mechanism's files give";
    value.expr.preset().ok_or_else(|| untranslated(why, span))
}

/// Refuses a formula that is too deep to be walked.
pub fn shallow(value: Value, span: Span) -> Result<Value, Diagnostic> {
    if value.expr.depth() > MAX_DEPTH {
        Err(limits::exceeded(MAX_DEPTH, "levels of operators in a formula", span))
    } else {
        Ok(value)
    }
}
