//! Which values and expressions vary with the sources, and which of them cannot be differentiated.

use crate::refusal::Refusal;
use crate::rules::carriers;
use crate::saturation::Infinities;
use esmc_tape::{Def, Expr, Node, Tape, UnaryOp, Value, deep};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most loops inside one another, axes included. Solving a read for its readers needs levels for both.
const MAX_NESTING: usize = 24;

/// What varies with some sources. Statements that are appended later do not.
pub(crate) struct Activity {
    sources: FxHashSet<Value>,
    values: Vec<bool>,
    exprs: Vec<Option<bool>>,
    pub infinities: Infinities,
}

/// The statements between the sources and some outputs.
pub(crate) struct Path {
    /// In order, with the sources.
    pub values: Vec<Value>,
    pub obstacles: Vec<Obstacle>,
}

/// A statement without a derivative.
pub(crate) struct Obstacle {
    pub value: Value,
    pub refusal: Refusal,
}

/// What the derivative of one statement needs.
struct Dependence {
    /// The values whose derivatives it is made from.
    operands: Vec<Value>,
    /// Why there is none, if there is none.
    obstacle: Option<&'static str>,
}

impl Activity {
    pub fn new(tape: &Tape, sources: impl IntoIterator<Item = Value>) -> Self {
        let mut activity = Activity {
            sources: sources.into_iter().collect(),
            values: Vec::new(),
            exprs: Vec::new(),
            infinities: Infinities::default(),
        };
        for value in tape.values() {
            let varies = match &tape[value].def {
                _ if activity.is_source(value) => true,
                Def::Routine(routine, arguments) => {
                    !routine.is_discrete() && arguments.iter().any(|&argument| activity.value_varies(argument))
                }
                def => terms(def).into_iter().any(|term| activity.expr_varies(tape, term)),
            };
            activity.values.push(varies);
        }
        activity
    }

    pub fn is_source(&self, value: Value) -> bool {
        self.sources.contains(&value)
    }

    pub fn value_varies(&self, value: Value) -> bool {
        self.values.get(value.index()) == Some(&true)
    }

    /// A sweep's own cells do not count; see [`unswept`](crate::sweeps::unswept).
    pub fn expr_varies(&mut self, tape: &Tape, expr: Expr) -> bool {
        if !tape.facts(expr).reads {
            return false;
        }
        self.exprs.resize(tape.expr_count(), None);
        if let Some(known) = self.exprs[expr.index()] {
            return known;
        }
        let varies = match tape[expr] {
            Node::Read(value, _) => self.value_varies(value),
            // Integers carry no derivative, but bits may carry a number. It counts as varying so that it is refused.
            Node::Unary(UnaryOp::Decode, bits) => {
                tape.values_read(&[bits]).into_iter().any(|value| self.value_varies(value))
            }
            _ => deep(|| carriers(tape, expr).into_iter().any(|operand| self.expr_varies(tape, operand))),
        };
        self.exprs[expr.index()] = Some(varies);
        varies
    }

    /// Overrules what is known of some expressions, for a caller whose sources are expressions and not values.
    pub fn declare(&mut self, tape: &Tape, exprs: &[Expr], vary: bool) {
        self.exprs.resize(tape.expr_count(), None);
        for expr in exprs {
            self.exprs[expr.index()] = Some(vary);
        }
    }

    /// Everything through which a source changes one of the outputs.
    pub fn path(&mut self, tape: &Tape, outputs: &[Value]) -> Path {
        let mut wanted = vec![false; self.values.len()];
        let mut path = Path { values: vec![], obstacles: vec![] };
        outputs.iter().filter(|&&output| self.value_varies(output)).for_each(|output| wanted[output.index()] = true);
        let mut seen = FxHashSet::default();
        for value in (0..wanted.len()).rev().map(Value::new) {
            if !wanted[value.index()] || !self.value_varies(value) {
                continue;
            }
            path.values.push(value);
            if !self.is_source(value) {
                let Dependence { operands, obstacle } = self.dependence(tape, value, &mut seen);
                for operand in operands {
                    wanted[operand.index()] = true;
                }
                if let Some(reason) = obstacle {
                    path.obstacles.push(Obstacle { value, refusal: Refusal::new(tape, tape[value].rule, reason) });
                }
            }
        }
        path.values.reverse();
        path.obstacles.reverse();
        path
    }

    /// Leaves out the operands that `seen` has led to already.
    fn dependence(&mut self, tape: &Tape, value: Value, seen: &mut FxHashSet<Expr>) -> Dependence {
        if let Def::Routine(_, arguments) = &tape[value].def {
            let obstacle = Some("the overlap of polygons has no derivative with respect to their vertices");
            return Dependence { operands: arguments.clone(), obstacle };
        }
        let mut obstacle = (nesting(tape, value) > MAX_NESTING).then_some("its sums are nested too deeply");
        let mut operands = Vec::new();
        let mut pending = terms(&tape[value].def);
        while let Some(expr) = pending.pop() {
            if !self.expr_varies(tape, expr) || !seen.insert(expr) {
                continue;
            }
            match tape[expr] {
                Node::Read(operand, _) => operands.push(operand),
                Node::Unary(UnaryOp::Decode, bits) => {
                    operands.extend(tape.values_read(&[bits]));
                    obstacle = Some("it computes with the bits of a number");
                }
                _ => pending.extend(carriers(tape, expr)),
            }
        }
        Dependence { operands, obstacle }
    }
}

impl Path {
    /// The statements, if all of them have a derivative.
    pub fn differentiable(self) -> Result<Vec<Value>, Vec<Refusal>> {
        let mut refusals: Vec<Refusal> = self.obstacles.into_iter().map(|obstacle| obstacle.refusal).collect();
        refusals.dedup();
        if refusals.is_empty() { Ok(self.values) } else { Err(refusals) }
    }
}

/// The expressions whose values make up a statement's cells.
fn terms(def: &Def) -> Vec<Expr> {
    if let Def::Scatter { fold, .. } = def { vec![fold.term] } else { def.roots() }
}

/// How many loops a statement has inside one another.
fn nesting(tape: &Tape, value: Value) -> usize {
    let statement = &tape[value];
    let mut depths = FxHashMap::<Expr, usize>::default();
    for expr in tape.postorder(&statement.def.roots()) {
        let own = if let Node::Fold(fold) = &tape[expr] { fold.bounds.len() } else { 0 };
        depths.insert(expr, own + tape[expr].operands().iter().map(|operand| depths[operand]).max().unwrap_or(0));
    }
    let outer = if let Def::Scatter { fold, .. } = &statement.def { fold.bounds.len() } else { statement.shape.len() };
    outer + depths.into_values().max().unwrap_or(0)
}
