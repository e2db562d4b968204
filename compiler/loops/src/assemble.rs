//! Places every value and assembles the sections into one program.

use crate::fuse::{self, Fused, Group, Work};
use crate::ir::{Base, Element, Program};
use crate::report::Report;
use crate::sections::{Section, Sections};
use crate::storage::{self, Arena, Lifetime, Places, Request, Slots, Storage};
use crate::{Options, kernel, lower};
use esmc_plan::{EntryPlan, Fleeting, InputPlace, Observable, ObservePlan, Step};
use esmc_tape::{Def, Entry, Poly, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A scheduled model.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The loops, and the plan that runs them.
    pub program: Program,
    /// What was decided.
    pub report: Report,
}

/// Fuses and lowers each section. Those that keep their results come first, so that the others find them placed.
pub fn assemble(tape: Tape, sections: &Sections, options: &Options) -> Schedule {
    let mut this = Assembler::new(tape, options);
    let constant = this.arrange(&sections.constant, Results::Kept);
    this.program.plan.constant = this.steps(&constant, &sections.constant);
    let segment = this.arrange(&sections.segment, Results::Kept);
    this.program.plan.segment = this.steps(&segment, &sections.segment);
    for (entry, section) in this.tape.entries.clone().iter().zip(&sections.entries) {
        let plan = this.call(entry, section);
        this.program.plan.entries.push(plan);
    }
    this.program.plan.observe = this.observe(&sections.observe);
    this.program.plan.kept_bytes = storage::bytes(this.kept.len());
    this.report.note_memory(&this.tape, &this.program.plan);
    Schedule { program: this.program, report: this.report }
}

/// A program in the making.
#[derive(Clone)]
pub struct Assembler {
    pub tape: Tape,
    pub options: Options,
    places: Places,
    pub kept: Arena,
    pub program: Program,
    report: Report,
}

/// A section that is fused, and whose values have their places. None of that depends on the machine.
pub struct Arranged {
    fused: Fused,
    flow: Flow,
}

/// How values pass among the steps of a section.
#[derive(Default)]
struct Flow {
    /// For each step, the earlier ones whose values it reads.
    needs: Vec<Vec<usize>>,
    /// For each value that reaches memory, the step that writes it last.
    writers: FxHashMap<Value, usize>,
    lifetimes: FxHashMap<Value, Lifetime>,
}

impl Flow {
    fn of(tape: &Tape, groups: &[Group]) -> Flow {
        let mut flow = Flow::default();
        for (step, group) in groups.iter().enumerate() {
            let mut earlier = Vec::new();
            for member in &group.members {
                let written = member.stage.values();
                // A scatter adds to what an earlier step has written, so what a stage writes counts as read too.
                for value in member.stage.operands(tape).iter().chain(&written) {
                    earlier.extend(flow.writers.get(value).filter(|&&writer| writer != step));
                    flow.lifetimes.entry(*value).and_modify(|lifetime| lifetime.last = step);
                }
                for value in written.into_iter().filter(|value| !group.locals.contains(value)) {
                    flow.lifetimes.entry(value).or_insert(Lifetime::at(step));
                    flow.writers.insert(value, step);
                }
            }
            earlier.sort_unstable();
            earlier.dedup();
            flow.needs.push(earlier);
        }
        flow
    }
}

/// Where the results of a section go, unless they are placed already.
#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    /// They outlast the call.
    Kept,
    /// They last until the section ends.
    AtEnd,
    /// They are taken right after their step.
    Fleeting,
}

impl Assembler {
    /// Has placed what is given, and no section.
    pub fn new(tape: Tape, options: &Options) -> Self {
        let mut this = Assembler {
            tape,
            options: options.clone(),
            places: Places::default(),
            kept: Arena::default(),
            program: Program::default(),
            report: Report::default(),
        };
        this.place_given();
        this
    }

    /// Fills the kept arena with what has a fixed offset: sizes, flags and literal arrays; and then the inputs.
    fn place_given(&mut self) {
        let one = Poly::from(1);
        for _ in &self.tape.interface.sizes {
            self.kept.take(&one);
        }
        let flags: Vec<Poly> = self.tape.interface.inputs.iter().map(|_| self.kept.take(&one)).collect();
        self.place_literals();
        self.place_inputs_and_arguments(flags);
    }

    fn place_literals(&mut self) {
        let tape = &self.tape;
        for value in tape.values() {
            let element = storage::element_of(&tape[value]);
            let Some(image) = image(&tape[value].def, element) else { continue };
            let offset = self.kept.take(&storage::words(element, &tape[value].shape));
            self.program.plan.images.push((storage::bytes(offset.clone()).constant(), image));
            self.places.insert(value, Storage::dense(Base::Kept, element, offset, &tape[value].shape));
        }
    }

    /// `flags` are the offsets of the words that say whether each input has been set.
    fn place_inputs_and_arguments(&mut self, flags: Vec<Poly>) {
        let tape = &self.tape;
        let words = tape.interface.inputs.iter().map(|input| storage::words(Element::F64, &input.variable.shape));
        let offsets: Vec<Poly> = words.map(|words| self.kept.take(&words)).collect();
        for value in tape.values() {
            let shape = &tape[value].shape;
            let element = storage::full_width(tape[value].ty);
            let place = match &tape[value].def {
                Def::Argument(port, view) => {
                    Storage { base: Base::Port(*port), element, view: view.clone(), window: None }
                }
                Def::Input(input) => Storage::dense(Base::Kept, element, offsets[input.index()].clone(), shape),
                Def::Provided(input) => Storage::dense(Base::Kept, element, flags[input.index()].clone(), shape),
                _ => continue,
            };
            self.places.insert(value, place);
        }
        let place =
            |(values, flag)| InputPlace { values: storage::bytes(values), provided: storage::bytes(flag).constant() };
        self.program.plan.inputs = offsets.into_iter().zip(flags).map(place).collect();
    }

    pub fn call(&mut self, entry: &Entry, section: &Section) -> EntryPlan {
        for output in &entry.outputs {
            let base = Base::Port(output.port);
            let element = storage::full_width(self.tape[output.value].ty);
            self.places.insert(output.value, Storage { base, element, view: output.view.clone(), window: None });
        }
        let arranged = self.arrange(section, Results::AtEnd);
        let steps = self.steps(&arranged, section);
        EntryPlan { steps, status: entry.status.map(|status| self.places[&status].place()) }
    }

    pub fn observe(&mut self, section: &Section) -> ObservePlan {
        let arranged = self.arrange(section, Results::Fleeting);
        let steps = self.steps(&arranged, section);
        let Flow { needs, writers, .. } = arranged.flow;
        let fleeting = |value: Value| Fleeting { step: writers[&value], place: self.places[&value].place() };
        let values = self.tape.observed.iter();
        let values = values.map(|one| Observable { value: fleeting(one.value), status: one.status.map(fleeting) });
        ObservePlan { steps, needs, values: values.collect() }
    }

    pub fn arrange(&mut self, section: &Section, results: Results) -> Arranged {
        let fused = fuse::fuse(&mut self.tape, section, &self.options.tuning);
        let flow = Flow::of(&self.tape, &fused.groups);
        self.place_values(&flow.lifetimes, &section.results, results);
        Arranged { fused, flow }
    }

    /// Makes the functions of a section, and the steps that call them.
    pub fn steps(&mut self, arranged: &Arranged, section: &Section) -> Vec<Step> {
        self.report.begin_section(&self.tape, &section.occasion, &arranged.fused.dissolved);
        arranged.fused.groups.iter().map(|group| self.step(group, section)).collect()
    }

    /// Places the values that pass between steps: in the slab, unless they are kept or go straight to the host.
    fn place_values(&mut self, lifetimes: &FxHashMap<Value, Lifetime>, results: &FxHashSet<Value>, go: Results) {
        let mut lifetimes: Vec<_> = lifetimes.iter().map(|(&value, &lifetime)| (value, lifetime)).collect();
        lifetimes.sort_unstable();
        let mut in_slab = Vec::new();
        let mut requests = Vec::new();
        for (value, mut lifetime) in lifetimes {
            let statement = &self.tape[value];
            let goes = results.contains(&value).then_some(go);
            let element = match goes {
                Some(Results::AtEnd | Results::Fleeting) => storage::full_width(statement.ty),
                Some(Results::Kept) | None => storage::element_of(statement),
            };
            let words = storage::words(element, &statement.shape);
            match goes {
                Some(Results::Kept) => {
                    let offset = self.kept.take(&words);
                    self.places.insert(value, Storage::dense(Base::Kept, element, offset, &statement.shape));
                    continue;
                }
                Some(_) if self.places.contains_key(&value) => continue,
                Some(Results::AtEnd) => lifetime.last = usize::MAX,
                Some(Results::Fleeting) | None => {}
            }
            requests.push(Request { words, lifetime });
            in_slab.push((value, element));
        }
        let Slots { offsets, words } = storage::share(&requests);
        for ((value, element), offset) in in_slab.into_iter().zip(offsets) {
            self.places.insert(value, Storage::dense(Base::Slab, element, offset, &self.tape[value].shape));
        }
        self.program.plan.slab_bytes = storage::cover(&self.program.plan.slab_bytes, &storage::bytes(words));
    }

    fn step(&mut self, group: &Group, section: &Section) -> Step {
        if let Work::Routine { value, routine, arguments } = &group.members[0].stage.work {
            self.report.note_routine(&self.tape, *value);
            let array = |value: &Value| (self.places[value].place(), self.tape[*value].shape.to_vec());
            return Step::Routine {
                routine: *routine,
                arguments: arguments.iter().map(array).collect(),
                result: array(value),
            };
        }
        let layout = kernel::lay_out(&self.tape, group, section.hot, &self.options, &mut self.places);
        self.program.plan.scratch_bytes = storage::cover(&self.program.plan.scratch_bytes, &layout.scratch_bytes);
        let first = self.program.functions.len();
        for (member, &lanes) in group.members.iter().zip(&layout.lanes) {
            let job = lower::Job { member, lanes, frame: group.frame, layout: &layout, hot: section.hot };
            let mut body = lower::lower(&mut self.tape, &self.places, &self.options, &job);
            let stem = section.occasion.name().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            body.name = format!("{stem}_{}", self.program.functions.len());
            self.program.functions.push(body);
        }
        self.report.note_kernel(&self.tape, group, &layout, &self.program.functions[first..]);
        Step::Kernel(layout.kernel(&self.tape, group, first))
    }
}

/// The bytes of a literal array.
fn image(def: &Def, element: Element) -> Option<Vec<u8>> {
    Some(match (def, element) {
        (Def::Floats(_, data), Element::F32) => data.iter().flat_map(|&x| (x as f32).to_le_bytes()).collect(),
        (Def::Floats(_, data), _) => data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        (Def::Ints(data), Element::I32) => data.iter().flat_map(|&x| (x as i32).to_le_bytes()).collect(),
        (Def::Ints(data), _) => data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        _ => return None,
    })
}
