//! What the listing says of each kind of thing in a model.

use super::piece::{Level, Piece, Pieces, Word};
use super::text;
use crate::events::flags::{Flags, crossings};
use crate::terms::Part;
use crate::{
    Affect, DataLayout, DataSource, Direction, Equation, Event, ExprId, FunctionTable, IndexSet, Member, Model,
    Participant, Precision, Reaction, SetId, SetKind, Trigger, Update, UpdateValue, VarId, Variable, VariableKind,
    When,
};
use rustc_hash::FxHashSet;

/// One thing in the listing.
pub(super) struct Entry {
    pub head: Pieces,
    /// The document's own words about it.
    pub remark: Option<String>,
    /// Lines that belong under it.
    pub details: Vec<Pieces>,
}

impl Entry {
    fn plain(head: Pieces) -> Self {
        Entry { head, remark: None, details: Vec::new() }
    }
}

/// Makes the entries that need more of the model than the thing itself.
pub(super) struct Describer<'a> {
    model: &'a Model,
    /// The values of crossings that are true or false.
    flags: FxHashSet<ExprId>,
}

impl<'a> Describer<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut classifier = Flags::new(model);
        let flags = crossings(model).filter(|&value| classifier.is_flag(model, value)).collect();
        Describer { model, flags }
    }

    pub fn index_set(&self, set: &IndexSet) -> Entry {
        let head = Pieces::starting(format!("{} = ", text::name(&set.name)));
        let head = match &set.kind {
            SetKind::Interval(size) => head.text(format!("1..{size}")),
            SetKind::Categorical(members) => {
                let member = |member: &Member| match member {
                    Member::Integer(code) => code.to_string(),
                    Member::Text(name) => text::name(name),
                };
                let count =
                    if members.len() > text::MOST_ITEMS { format!("; {}", members.len()) } else { String::new() };
                head.text(format!("{{{}{count}}}", text::abridged(members, member)))
            }
            SetKind::Derived { producer, member_factor } => {
                let head = head.text("the members of ").expr(*producer);
                member_factor.iter().fold(head, |head, &factor| head.text(",").gap("listed in ").variable(factor))
            }
            SetKind::Ragged { parents, offsets, values } => (head
                .text(format!("a row for each {},", self.axes(parents))))
            .gap("of the length ")
            .variable(*offsets)
            .gap("and with the members ")
            .variable(*values),
        };
        Entry::plain(if set.is_record_axis { head.text(", the records before and after the time") } else { head })
    }

    fn axes(&self, sets: &[SetId]) -> String {
        let names: Vec<String> = sets.iter().map(|&set| text::name(&self.model.sets[set].name)).collect();
        format!("[{}]", names.join(", "))
    }

    pub fn variable(&self, id: VarId) -> Entry {
        let variable = &self.model.variables[id];
        let mut head = Pieces::default().variable(id);
        if let Some(shape) = variable.shape.as_ref().filter(|shape| !shape.is_empty()) {
            head = head.text(self.axes(shape));
        }
        head = head.text(in_units(&variable.units));
        if let Some(default) = &variable.default {
            let lead = if variable.kind == VariableKind::Parameter { " = " } else { ", initially " };
            head = head.text(lead).text(text::array(default));
        }
        if variable.sampled {
            head = head.text(", drawn from a distribution");
        }
        if let Some(precision) = variable.precision {
            head = head.text(format!(", {}", precision_name(precision)));
        }
        Entry {
            head: with_bounds(head, variable),
            remark: variable.description.clone(),
            details: variable.updates.iter().map(|rule| self.update(id, rule)).collect(),
        }
    }

    fn update(&self, parameter: VarId, update: &Update) -> Pieces {
        let when = self.trigger(&update.trigger).text(":");
        match &update.value {
            UpdateValue::Expression(value) => when.gap("").variable(parameter).text(" := ").expr(*value),
            UpdateValue::File(file) => {
                let read = when.gap(format!("read {}", text::escaped(&file.variable)));
                let codes = file.codes.as_ref().map(ToString::to_string);
                let select = file.select.as_deref().map(listed);
                with_facts(read, &[("codes", &codes), ("select", &select), ("converted by", &file.unit_conversion)])
            }
            UpdateValue::Handler(handler) => when.gap(format!("set by the host's handler {}", text::escaped(handler))),
            UpdateValue::Noise => when.gap("drawn again"),
        }
    }

    fn trigger(&self, trigger: &Trigger) -> Pieces {
        match trigger {
            Trigger::Condition(condition) => Pieces::starting("when ").expr(*condition),
            Trigger::Crossing(value, direction) => self.crossing(Pieces::starting("when "), *value, *direction),
            Trigger::Schedule { times, interval, offset } => Pieces::starting(schedule(times, *interval, *offset)),
            Trigger::Record(source) => {
                let source = &self.model.data_sources[*source];
                let when = if source.timing.is_static() { "once, from" } else { "at each record of" };
                Pieces::starting(format!("{when} {}", text::name(&source.name)))
            }
            Trigger::Remesh => Pieces::starting("when the mesh changes"),
            Trigger::Wiener => Pieces::starting("at every step"),
        }
    }

    /// Appends what a crossing waits for. A value that is true or false never crosses zero, and means its turning.
    fn crossing(&self, pieces: Pieces, value: ExprId, direction: Direction) -> Pieces {
        pieces.operand(value, Level::Comparison).gap(match (self.flags.contains(&value), direction) {
            (true, Direction::Up | Direction::Any) => "turns true",
            (true, Direction::Down) => "turns false",
            (false, Direction::Up) => "rises through 0",
            (false, Direction::Down) => "falls through 0",
            (false, Direction::Any) => "crosses 0",
        })
    }

    pub fn event(&self, event: &Event) -> Entry {
        let mut head =
            Pieces::starting(event.name.as_ref().map_or(String::new(), |name| format!("{}: ", text::name(name))));
        let mut details = assignments("", &event.affects);
        match &event.when {
            When::Discrete(trigger) => head = head.then(self.trigger(trigger)),
            When::Continuous { conditions, falling, right_of_root } => {
                let direction = if falling.is_some() { Direction::Up } else { Direction::Any };
                head = head.text(if *right_of_root { "just after " } else { "when " });
                head = head.separated(", or", conditions, |head, &value| self.crossing(head, value, direction));
                details.extend(assignments("on the way back: ", falling.as_deref().unwrap_or_default()));
            }
        }
        if event.reinitialize {
            head = head.text(",").gap("and then initialise again");
        }
        Entry { head, remark: None, details }
    }
}

fn assignments(lead: &str, affects: &[Affect]) -> Vec<Pieces> {
    let assignment = |affect: &Affect| Pieces::starting(lead).variable(affect.target).text(" := ").expr(affect.value);
    affects.iter().map(assignment).collect()
}

pub(super) fn data_source(source: &DataSource) -> Entry {
    let layout = match source.layout {
        DataLayout::Grid => "grid",
        DataLayout::Points => "points",
        DataLayout::Static => "static",
    };
    let timing = &source.timing;
    let records_per_file = timing.records_per_file.map(|count| count.to_string());
    let facts = [
        ("format", &source.format),
        ("from", &timing.start),
        ("until", &timing.end),
        ("a record every", &timing.frequency),
        ("a file every", &timing.file_period),
        ("records in a file", &records_per_file),
        ("time in", &timing.time_variable),
        ("its rows decide", &source.extent),
        ("reader options", &source.reader_options),
        ("select", &source.select.as_deref().map(listed)),
        ("rows with finite", &Some(&source.filter.finite[..]).filter(|names| !names.is_empty()).map(listed)),
    ];
    let head = with_facts(Pieces::starting(format!("{}: {layout}", text::name(&source.name))), &facts);
    let location = |(position, location): (usize, &String)| {
        Pieces::starting(format!("{} {}", if position == 0 { "at" } else { "or" }, text::escaped(location)))
    };
    Entry { head, remark: None, details: source.locations.iter().enumerate().map(location).collect() }
}

fn listed(items: &[impl ToString]) -> String {
    format!("[{}]", items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

/// Appends `, label value` for each value that is given.
fn with_facts(head: Pieces, facts: &[(&str, &Option<String>)]) -> Pieces {
    let given = facts.iter().filter_map(|(label, value)| Some(format!("{label} {}", text::escaped(value.as_ref()?))));
    given.fold(head, |head, fact| head.text(",").gap(fact))
}

pub(super) fn table(table: &FunctionTable) -> Entry {
    let method = match table.axes.len() {
        _ if table.nearest => "nearest",
        1 => "linear",
        _ => "bilinear",
    };
    let beyond = if table.strict { "a fault" } else { "clamped" };
    let head = Pieces::starting(format!("{}: {method}, {beyond} beyond its knots", text::name(&table.name)));
    let knots = table.axes.iter().zip(&table.axis_units);
    let knots = knots.map(|(knots, units)| format!("knots{} = {}", in_units(units), text::numbers(knots)));
    let outputs = table.outputs.iter().enumerate();
    let outputs = outputs.map(|(position, output)| format!("output {position} = {}", text::array(output)));
    Entry { head, remark: None, details: knots.chain(outputs).map(Pieces::starting).collect() }
}

/// ` (m/s)`, or nothing.
pub(super) fn in_units(units: &Option<String>) -> String {
    let declared = units.as_deref().filter(|units| !units.is_empty());
    declared.map_or(String::new(), |units| format!(" ({})", text::escaped(units)))
}

pub(super) fn precision_name(precision: Precision) -> &'static str {
    match precision {
        Precision::Float32 => "Float32",
        Precision::Float64 => "Float64",
    }
}

fn with_bounds(mut head: Pieces, variable: &Variable) -> Pieces {
    for (side, lead) in [", at least ", ", at most "].into_iter().enumerate() {
        head = match (variable.bounds[side], variable.bound_variables[side]) {
            (Some(number), _) => head.text(lead).text(text::number(number)),
            (None, Some(bound)) => head.text(lead).variable(bound),
            (None, None) => head,
        };
    }
    head
}

fn schedule(times: &[f64], interval: Option<f64>, offset: f64) -> String {
    let listed = (!times.is_empty()).then(|| format!("at {}", text::numbers(times)));
    let shift = if offset == 0.0 { String::new() } else { format!(", offset by {}", text::number(offset)) };
    let periodic = interval.map(|period| format!("every {}{shift}", text::number(period)));
    match (listed, periodic) {
        (Some(listed), Some(periodic)) => format!("{listed} and {periodic}"),
        (listed, periodic) => listed.or(periodic).unwrap_or_else(|| "never".to_owned()),
    }
}

pub(super) fn reaction(reaction: &Reaction) -> Entry {
    let participant = |pieces: Pieces, participant: &Participant| match participant.stoichiometry {
        1.0 => pieces.variable(participant.species),
        amount => pieces.text(format!("{} ", text::number(amount))).variable(participant.species),
    };
    let side = |pieces: Pieces, side: &[Participant]| match side {
        [] => pieces.text("nothing"),
        _ => pieces.separated(" +", side, participant),
    };
    let head = side(Pieces::starting(format!("{}: ", text::name(&reaction.id))), &reaction.substrates);
    let head = side(head.gap("-> "), &reaction.products).text(",").gap("rate ").expr(reaction.rate);
    Entry { head, remark: reaction.name.clone(), details: Vec::new() }
}

/// An equation, with a row for each term if couplings made it or its author `is_foreign` where it is listed.
pub(super) fn equation(model: &Model, equation: &Equation, is_foreign: bool) -> Entry {
    let left = Pieces::default().expr(equation.lhs);
    Entry::plain(match Part::whole(equation, model) {
        Some(whole) => left.text(" =").word(Word::NewRow).piece(Piece::Part(whole, Level::ANY)),
        None if is_foreign => {
            left.text(" =").word(Word::NewRow).word(Word::AddedBy(equation.component)).expr(equation.rhs)
        }
        None => left.gap("= ").expr(equation.rhs),
    })
}
