//! Finds where values can jump at a time that the state or an input decides.
//!
//! The derivative of `ifelse(t > start, k, 0)` by `start` is 0 at every instant, and yet `start` changes the result of a
//! run. Its adjoint needs each such *site*: which *side* it is on, the smooth *level* that decides that, and the rates
//! with the sites held on any sides.
//!
//! | site | side | level |
//! |---|---|---|
//! | `a < b` | 0 or 1 | `a - b` |
//! | `floor(a)`, `ceil(a)`, `sign(a)`, a subscript from `a` | its value | `a` |

use crate::activity::Activity;
use crate::algebra::Algebra;
use crate::pullback::{Pullback, Wrt, add_pullback, in_a_row};
use crate::refusal::Refusal;
use crate::rhs::Rhs;
use esmc_tape::{
    Boxed, Cadence, Call, CompareOp, Def, Entry, Expr, Input, Node, Output, Rule, Signature, Tape, Type, UnaryOp,
    Value, View, cells,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most cells of all sites together.
const MOST_CELLS: i64 = 50_000_000;

/// Whose jumps are wanted.
#[derive(Clone, Copy)]
pub enum Watched<'a> {
    /// Those of the rates.
    Rates,
    /// Those of the conditions of events, and the zeros of their root functions.
    Triggers {
        /// The conditions.
        conditions: &'a [Value],
        /// The root functions.
        roots: &'a [Value],
    },
}

/// The calls for some sites.
#[derive(Clone, Debug)]
pub struct Jumps {
    /// The rule and the number of cells of each site, in the order of the calls' buffers.
    pub sites: Vec<(Rule, usize)>,
    /// `(t, u) -> (sides, levels)`.
    pub survey: Call,
    /// That of the levels, by the state, the inputs and the time.
    pub levels: Pullback,
    /// For the rates, `(t, u, sides) -> du`.
    pub held: Call,
}

/// What moves the jumps of a model's rates.
#[derive(Clone, Debug, Default)]
pub struct JumpCauses {
    /// The first rule that jumps at a time which the state decides.
    pub of_state: Option<Rule>,
    /// The inputs that decide the time of any, in order.
    pub inputs: Vec<Input>,
}

struct Site {
    rule: Rule,
    side: Expr,
    level: Expr,
}

/// What moves the jumps of the rates, among the state and some inputs.
pub fn jump_causes(tape: &Tape, inputs: &[Input]) -> JumpCauses {
    let tape = &mut tape.clone();
    let rates: Vec<Value> = rates(tape).iter().map(|output| output.value).collect();
    let sites = find(tape, &rates, inputs, false);
    let mut causes = JumpCauses::default();
    let mut activity = Activity::new(tape, sources(tape, &[]));
    causes.of_state = sites.iter().find(|site| activity.expr_varies(tape, site.level)).map(|site| site.rule);
    let levels: Vec<Expr> = sites.iter().map(|site| site.level).collect();
    let needed = tape.needed_by(tape.values_read(&levels));
    let input = |value: Value| if let Def::Input(input) = tape[value].def { Some(input) } else { None };
    causes.inputs = tape.values().filter(|value| needed[value.index()]).filter_map(input).collect();
    causes.inputs.retain(|input| inputs.binary_search(input).is_ok());
    causes.inputs.sort_unstable();
    causes
}

/// Adds the calls for the sites that the state or some inputs move, if there are any. As for [`add_pullback`].
pub fn add_jumps(tape: &mut Tape, watched: Watched, inputs: &[Input]) -> Result<Option<Jumps>, Vec<Refusal>> {
    let (name, sites) = match watched {
        Watched::Rates => {
            let rates: Vec<Value> = rates(tape).iter().map(|output| output.value).collect();
            ("rates", find(tape, &rates, inputs, false))
        }
        Watched::Triggers { conditions, roots } => {
            let mut sites = find(tape, &[conditions, roots].concat(), inputs, true);
            sites.extend(zeros_of(tape, roots, inputs));
            ("triggers", sites)
        }
    };
    if sites.is_empty() {
        return Ok(None);
    }
    let boxes = boxes(tape, &sites)?;
    let [survey, levels, held] = ["survey", "levels", "held"].map(|call| Call::Other(format!("{call}_of_{name}")));
    let rhs = Rhs::find(tape).map_err(|refusal| vec![refusal])?;

    let [sides, of_levels] = [(|site| site.side) as fn(&Site) -> Expr, |site| site.level].map(|part| {
        let define = |(site, boxed): (&Site, &Boxed)| {
            let body = boxed.body(tape, part(site));
            let body = tape.convert(Type::F64, body);
            tape.define(site.rule, &boxed.shape, Def::Map(body))
        };
        let values: Vec<Value> = sites.iter().zip(&boxes).map(define).collect();
        in_a_row(tape, values)
    });
    let counts: Vec<usize> = boxes.iter().map(|boxed| cells(&boxed.shape).constant() as usize).collect();
    let len = counts.iter().sum::<usize>() as i64;
    let ports = ["sides", "levels"].map(|name| tape.port(name, Type::F64, len.into()));
    let outputs = ports.into_iter().zip([&sides, &of_levels]).flat_map(|(port, places)| {
        places.iter().map(move |(value, view)| Output { value: *value, port, view: view.clone() })
    });
    let signature = Signature { call: survey.clone(), arguments: vec![rhs.t, rhs.u], results: ports.into() };
    tape.add_entry(signature, Entry { outputs: outputs.collect(), hot: true, ..Entry::default() });

    let levels = add_pullback(tape, levels, &of_levels, Wrt { states: true, inputs, time: true })?;
    if let Watched::Rates = watched {
        let given = tape.port("sides", Type::F64, len.into());
        let mut images = FxHashMap::default();
        for ((site, boxed), (_, view)) in sites.iter().zip(&boxes).zip(sides) {
            images.insert(site.side, given_side(tape, site, boxed, given, view));
        }
        let outputs = rates_with(tape, &images);
        let signature = Signature { call: held.clone(), arguments: vec![rhs.t, rhs.u, given], results: vec![rhs.du] };
        tape.add_entry(signature, Entry { outputs, hot: true, ..Entry::default() });
    }
    Ok(Some(Jumps { sites: sites.iter().map(|site| site.rule).zip(counts).collect(), survey, levels, held }))
}

fn rates(tape: &Tape) -> &[Output] {
    &tape.entry(Call::Rhs).expect("the tape is a model's").1.outputs
}

/// The values that hold the state and some inputs.
fn sources(tape: &Tape, inputs: &[Input]) -> Vec<Value> {
    let is_source = |value: &Value| match tape[*value].def {
        Def::Argument(port, _) => Some(port) == tape.interface.state_port(),
        Def::Input(input) => inputs.binary_search(&input).is_ok(),
        _ => false,
    };
    tape.values().filter(is_source).collect()
}

/// The sites under some values. An equality holds for no time at all, so it matters only to an event.
fn find(tape: &mut Tape, values: &[Value], inputs: &[Input], with_equalities: bool) -> Vec<Site> {
    let mut activity = Activity::new(tape, sources(tape, inputs));
    let needed = tape.needed_by(values.iter().copied());
    let mut seen = FxHashSet::default();
    let mut sites = Vec::new();
    for value in tape.values().take(needed.len()).filter(|value| needed[value.index()]) {
        let rule = tape[value].rule;
        let moves = |tape: &Tape, expr: Expr| {
            let facts = tape.facts(expr);
            facts.cadence == Cadence::Continuous || (facts.prior && tape[value].cadence == Cadence::Continuous)
        };
        let is_new = |expr: Expr| moves(tape, expr) && seen.insert(expr);
        for expr in tape.postorder_where(&tape[value].def.roots(), is_new) {
            let Some((side, level)) = side_and_level(tape, expr, with_equalities) else { continue };
            if activity.expr_varies(tape, level) || (tape.facts(level).prior && activity.value_varies(value)) {
                sites.push(Site { rule, side, level });
            }
        }
    }
    sites
}

fn side_and_level(tape: &mut Tape, expr: Expr, with_equalities: bool) -> Option<(Expr, Expr)> {
    match tape[expr] {
        Node::Compare(_, a, b) if !tape.ty(a).is_float() || a == b => None,
        Node::Compare(CompareOp::Eq | CompareOp::Ne, a, b) => with_equalities.then(|| {
            let level = tape.sub(a, b);
            (tape.unary(UnaryOp::Sign, level), level)
        }),
        Node::Compare(_, a, b) => Some((expr, tape.sub(a, b))),
        Node::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Sign, a) | Node::Convert(Type::Int, a) => {
            tape.ty(a).is_float().then_some((expr, a))
        }
        _ => None,
    }
}

/// A site for the sign of each root function that the state or the inputs move.
fn zeros_of(tape: &mut Tape, roots: &[Value], inputs: &[Input]) -> Vec<Site> {
    let activity = Activity::new(tape, sources(tape, inputs));
    let site = |&root: &Value| {
        let axes = tape.axes(&tape[root].shape.clone());
        let level = tape.read(root, &axes);
        Site { rule: tape[root].rule, side: tape.unary(UnaryOp::Sign, level), level }
    };
    roots.iter().filter(|&&root| activity.value_varies(root)).map(site).collect()
}

/// The box of each site.
fn boxes(tape: &Tape, sites: &[Site]) -> Result<Vec<Boxed>, Vec<Refusal>> {
    let mut total: i64 = 0;
    let boxed = |site: &Site| {
        let refusal = |reason| vec![Refusal::new(tape, site.rule, reason)];
        if tape.facts(site.side).prior {
            return Err(refusal("it jumps where its own earlier cells pass a threshold"));
        }
        let boxed = Boxed::of(tape, site.side);
        let count = |boxed: &Boxed| boxed.shape.iter().fold(1, |count: i64, extent| count.saturating_mul(extent.max));
        total = total.saturating_add(boxed.as_ref().map_or(i64::MAX, count));
        boxed.filter(|_| total <= MOST_CELLS).ok_or_else(|| refusal("it can jump in too many places to follow"))
    };
    sites.iter().map(boxed).collect()
}

/// What stands for a site's side where the caller gives it.
fn given_side(tape: &mut Tape, site: &Site, boxed: &Boxed, port: esmc_tape::Port, view: View) -> Expr {
    let given = tape.define(site.rule, &boxed.shape, Def::Argument(port, view));
    let subs = boxed.subscripts(tape);
    let side = tape.read(given, &subs);
    tape.convert(tape.ty(site.side), side)
}

/// The rates again, with other expressions in the place of some.
fn rates_with(tape: &mut Tape, images: &FxHashMap<Expr, Expr>) -> Vec<Output> {
    let mut outputs = rates(tape).to_vec();
    let needed = tape.needed_by(outputs.iter().map(|output| output.value));
    let mut copies = FxHashMap::<Value, Value>::default();
    for value in tape.values().take(needed.len()).filter(|value| needed[value.index()]) {
        let statement = tape[value].clone();
        let copy_of = |value: &Value| copies.get(value).copied();
        let def = match &statement.def {
            Def::Routine(routine, arguments) => {
                Def::Routine(*routine, arguments.iter().map(|value| copy_of(value).unwrap_or(*value)).collect())
            }
            def => def.map(|root| {
                let replace = |tape: &mut Tape, old: Expr, node: &Node| match node {
                    Node::Read(value, subs) => copy_of(value).map(|copy| tape.read(copy, subs)),
                    _ => images.get(&old).copied(),
                };
                tape.rewrite_reads(&[root], replace)[0]
            }),
        };
        if def != statement.def {
            copies.insert(value, tape.define(statement.rule, &statement.shape, def));
        }
    }
    outputs.iter_mut().for_each(|output| output.value = copies.get(&output.value).copied().unwrap_or(output.value));
    outputs
}
