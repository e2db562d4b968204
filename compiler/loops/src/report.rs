//! An account of the schedule for the modeller: where each rule went, and why.

use crate::fuse::{Frame, Group, Member, Work};
use crate::ir::Body;
use crate::kernel::Layout;
use crate::sections::Occasion;
use esmc_plan::Plan;
use esmc_tape::{Extent, Poly, Tape, Value, poly_text};
use std::fmt;

/// The most names on one line of a report.
const NAMES_ON_A_LINE: usize = 8;

/// What the scheduler decided. It prints as text for people.
#[derive(Clone, Debug, Default)]
pub struct Report {
    lines: Vec<String>,
    /// The heading of a section that has had no step yet.
    pending: Vec<String>,
}

/// The names of the rules that some values came from, once each.
pub fn rule_names(tape: &Tape, values: &[Value]) -> Vec<String> {
    let mut rules: Vec<_> = values.iter().map(|&value| tape[value].rule).collect();
    rules.sort_unstable();
    rules.dedup();
    rules.iter().map(|rule| tape.rules[rule.index()].name.clone()).collect()
}

fn listed(label: &str, names: &[String]) -> Vec<String> {
    names.chunks(NAMES_ON_A_LINE).map(|line| format!("{label} {}", line.join(", "))).collect()
}

fn show_poly(tape: &Tape, poly: &Poly) -> String {
    poly_text(poly, "+", |size| tape.interface.sizes[size.index()].name.clone())
}

fn show_box(tape: &Tape, shape: &[Extent]) -> String {
    let extents: Vec<String> = shape.iter().map(|extent| show_poly(tape, &extent.poly())).collect();
    if shape.is_empty() { "one cell".to_owned() } else { extents.join(" x ") }
}

/// How a stage is vectorised, or why it is not.
fn vectors(member: &Member, lanes: usize, hot: bool) -> String {
    let stage = &member.stage;
    let reason = match (stage.vector_axis(), &stage.work) {
        (Some(axis), _) if lanes > 1 => return format!("{lanes} lanes along axis {}", axis + 1),
        (_, Work::Scatter { .. }) => "its terms may meet in one cell",
        (None, _) if stage.sweep.is_some() => "a sweep has no other axis",
        (None, _) => "it has no axis",
        _ if !hot => "it runs rarely",
        _ => "the backend has no vectors",
    };
    format!("not vectorised, as {reason}")
}

impl Report {
    pub(crate) fn begin_section(&mut self, tape: &Tape, occasion: &Occasion, dissolved: &[Value]) {
        let when = match occasion {
            Occasion::Const => "runs when a parameter changes",
            Occasion::Segment => "runs when a forcing changes",
            Occasion::Call(_) | Occasion::Observe => "runs on every such call",
        };
        self.pending = vec![format!("{}: {when}", occasion.name())];
        self.pending.extend(listed("  fused into their readers:", &rule_names(tape, dissolved)));
    }

    pub(crate) fn note_routine(&mut self, tape: &Tape, value: Value) {
        self.lines.append(&mut self.pending);
        self.lines.extend(listed("  routine of the runtime:", &rule_names(tape, &[value])));
    }

    pub(crate) fn note_kernel(&mut self, tape: &Tape, group: &Group, layout: &Layout, bodies: &[Body]) {
        self.lines.append(&mut self.pending);
        let axis = group.members.last().map_or(0, |member| member.track.axis) + 1;
        self.lines.push(match group.frame {
            Frame::Serial => "  kernel on one thread".to_owned(),
            Frame::Whole => format!("  kernel that threads share along axis {axis}"),
            Frame::Blocks | Frame::Strips => format!("  kernel in blocks of {} along axis {axis}", layout.unit),
            Frame::Rows { .. } => format!("  kernel with rolling rows along axis {axis}"),
        });
        for ((member, &lanes), body) in group.members.iter().zip(&layout.lanes).zip(bodies) {
            let shape = show_box(tape, &member.stage.shape);
            let vectors = vectors(member, lanes, body.hot);
            self.lines.push(format!("    {} over {shape}, {vectors}", body.name));
            let (local, stored): (Vec<_>, Vec<_>) =
                member.stage.values().iter().partition(|x| group.locals.contains(x));
            self.lines.extend(listed("      to scratch:", &rule_names(tape, &local)));
            self.lines.extend(listed("      to memory:", &rule_names(tape, &stored)));
        }
    }

    pub(crate) fn note_memory(&mut self, tape: &Tape, plan: &Plan) {
        let [slab, kept, scratch] =
            [&plan.slab_bytes, &plan.kept_bytes, &plan.scratch_bytes].map(|x| show_poly(tape, x));
        self.lines
            .push(format!("memory: slab {slab} bytes, kept {kept} bytes, scratch {scratch} bytes for each thread"));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
