//! Finds the signals and the switches that some values depend on.
//!
//! The walk goes through what follows the state. Where it meets something that follows the time alone, that is a
//! signal, unless it is [gentle](crate::gentle).

use crate::enclose::{Encloser, Enclosure, Follows, narrowed};
use crate::gentle::{Gentleness, Leniency};
use crate::layout::Site;
use crate::number::Number;
use esmc_tape::{Def, Expr, Extent, Fold, Node, Rule, Shape, Statement, Value, deep};
use rustc_hash::FxHashSet;

/// A signal or a switch, with one expression for each of its call's results.
pub struct Found<'t> {
    pub site: Site,
    pub shape: Shape,
    pub results: Vec<Number<'t>>,
}

/// What to look for under some values.
#[derive(Clone, Copy)]
pub struct Search {
    /// Whether they are conditions of events.
    pub triggers: bool,
    /// Whether switches that follow the state are wanted too.
    pub switches: bool,
}

/// Where in a statement the walk is.
struct Place<'a> {
    value: Value,
    statement: &'a Statement,
    /// The reductions around it, outermost first.
    reductions: Vec<Reduction>,
    search: Search,
}

/// A fold, or the loops of a scatter.
struct Reduction {
    /// None for a scatter.
    expr: Option<Expr>,
    fold: Fold,
}

/// What binds the innermost index of an expression: a statement, or a fold within it.
#[derive(PartialEq, Eq, Hash)]
struct Scope {
    value: Value,
    fold: Option<Expr>,
}

/// All that the searches so far have found.
pub struct Sites<'t> {
    pub signals: Vec<Found<'t>>,
    pub switches: Vec<Found<'t>>,
    seen_values: FxHashSet<Value>,
    /// Each with what binds its indices, if it has any.
    seen_exprs: FxHashSet<(Expr, Option<Scope>)>,
    gentleness: Gentleness,
}

impl<'t> Sites<'t> {
    pub fn new(leniency: Leniency) -> Self {
        Sites {
            signals: Vec::new(),
            switches: Vec::new(),
            seen_values: FxHashSet::default(),
            seen_exprs: FxHashSet::default(),
            gentleness: Gentleness::new(leniency),
        }
    }

    /// From here on, whatever is made of gridded data counts as gentle.
    pub fn pass_over_data(&mut self) {
        self.gentleness.leniency = Leniency::All;
    }

    /// Adds what lies under a value. What an earlier search found is not added again.
    pub fn search(&mut self, encloser: &mut Encloser<'t>, value: Value, search: Search) {
        let follows = encloser.value_follows(value);
        if follows == Follows::Nothing || !self.seen_values.insert(value) {
            return;
        }
        encloser.within(value, |encloser, statement| {
            let mut place = Place { value, statement, reductions: Vec::new(), search };
            if follows == Follows::Time && !self.is_gentle(encloser, &place, None) {
                let cell = encloser.cell(value, &encloser.builder.axes(&statement.shape));
                return self.add_signal(encloser, &place, cell);
            }
            match &statement.def {
                Def::Routine(_, arguments) => arguments.iter().for_each(|&value| self.search(encloser, value, search)),
                Def::Scatter { fold, .. } => place.reductions.push(Reduction { expr: None, fold: fold.clone() }),
                // Its switches read its own earlier cells, whose bounds must be there first.
                Def::Sweep { body, .. } if search.switches && has_own_switch(encloser, *body) => {
                    encloser.cell(value, &encloser.builder.axes(&statement.shape));
                }
                _ => {}
            }
            statement.def.roots().into_iter().for_each(|root| self.visit(encloser, &mut place, root));
        });
    }

    fn visit(&mut self, encloser: &mut Encloser<'t>, place: &mut Place, expr: Expr) {
        let follows = encloser.follows(expr);
        let levels = encloser.builder.facts(expr).levels;
        let binder = place.reductions.iter().rev().find(|around| around.fold.bound_levels() & levels != 0);
        let scope = (levels != 0).then(|| Scope { value: place.value, fold: binder.and_then(|around| around.expr) });
        if follows == Follows::Nothing || !self.seen_exprs.insert((expr, scope)) {
            return;
        }
        let node = encloser.builder.node(expr);
        // A read of a signal at steady subscripts adds nothing to it, so the signal is taken where it is defined.
        if let Node::Read(value, _) = node
            && (follows == Follows::State
                || node.operands().iter().all(|&sub| encloser.follows(sub) == Follows::Nothing))
        {
            self.search(encloser, value, place.search);
        } else if follows == Follows::Time && !self.is_gentle(encloser, place, Some(expr)) {
            let signal = encloser.expr(expr);
            return self.add_signal(encloser, place, signal);
        }
        if place.search.switches
            && follows == Follows::State
            && let Some(may_flip) = encloser.may_flip(expr)
        {
            self.switches.push(found(encloser, place, vec![may_flip.number()]));
        }

        let depth = place.reductions.len();
        if let Node::Fold(fold) = &node {
            place.reductions.push(Reduction { expr: Some(expr), fold: (**fold).clone() });
        }
        deep(|| node.operands().into_iter().for_each(|operand| self.visit(encloser, place, operand)));
        place.reductions.truncate(depth);
    }

    /// Whether the walk goes on into what follows the time alone, to watch only its parts that read no gridded data.
    fn is_gentle(&mut self, encloser: &mut Encloser<'t>, place: &Place, expr: Option<Expr>) -> bool {
        !place.search.triggers && self.gentleness.holds(encloser, place.value, expr)
    }

    /// A signal that can have no mark, such as the time itself, needs no watching.
    fn add_signal(&mut self, encloser: &mut Encloser<'t>, place: &Place, signal: Enclosure<'t>) {
        if !signal.mark.is_zero() {
            let bend = signal.slope.high - signal.slope.low;
            self.signals.push(found(
                encloser,
                place,
                vec![signal.mark, signal.jump, bend, signal.range.abs().low, signal.range.high],
            ));
        }
    }
}

/// Whether anything but sums and products is done to a sweep's earlier cells.
fn has_own_switch(encloser: &Encloser, body: Expr) -> bool {
    use esmc_tape::BinaryOp::{Add, Div, Mul, Sub};
    let tape = encloser.builder.tape();
    let own = tape.postorder_where(&[body], |expr| tape.facts(expr).prior);
    own.into_iter()
        .any(|expr| !matches!(tape[expr], Node::Prior(..) | Node::Select(..) | Node::Binary(Add | Sub | Mul | Div, ..)))
}

/// A site with a cell for each cell of the statement that it differs in. Within a reduction, the greatest of each
/// result stands for all terms, so that a site is never larger than its statement.
fn found<'t>(encloser: &mut Encloser<'t>, place: &Place, mut results: Vec<Number<'t>>) -> Found<'t> {
    let builder = encloser.builder;
    let levels =
        |results: &[Number]| results.iter().fold(0, |levels, result| levels | builder.facts(result.expr).levels);
    for Reduction { fold, .. } in place.reductions.iter().rev() {
        if levels(&results) & fold.bound_levels() != 0 {
            let loops = encloser.loops(fold, None);
            results.iter_mut().for_each(|result| *result = loops.greatest(builder.always(), *result));
        }
    }
    let used = levels(&results);
    let shape = if used == 0 { Shape::new() } else { narrowed(&place.statement.shape, used) };
    Found { site: site(place.statement.rule, &shape, place.search), shape, results }
}

fn site(rule: Rule, shape: &[Extent], search: Search) -> Site {
    let cells = shape.iter().fold(1, |cells: usize, extent| cells.saturating_mul(extent.max as usize));
    Site { rule, cells, triggers: search.triggers }
}
