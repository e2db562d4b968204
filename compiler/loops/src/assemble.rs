//! Places every value and assembles the sections into one program.

use crate::fuse::{self, Fused, Group, Work};
use crate::ir::{Base, Element, Program};
use crate::report::Report;
use crate::sections::{Section, Sections};
use crate::storage::{self, Arena, Lifetime, Places, Storage};
use crate::{Options, kernel, lower};
use esmc_plan::{EntryPlan, Fleeting, InputPlace, Observable, ObservePlan, Step};
use esmc_tape::{Def, Entry, Poly, Tape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A program in the making.
pub struct Assembler<'a> {
    tape: Tape,
    options: &'a Options,
    places: Places,
    kept: Arena,
    program: Program,
    report: Report,
}

/// The steps of a section, and for each value the step that writes it last.
struct Steps {
    steps: Vec<Step>,
    needs: Vec<Vec<usize>>,
    writers: FxHashMap<Value, usize>,
}

/// Where the results of a section go, unless they are placed already.
#[derive(Clone, Copy, PartialEq)]
enum Results {
    /// They outlast the call.
    Kept,
    /// They last until the section ends.
    AtEnd,
    /// They are taken right after their step.
    Fleeting,
}

impl<'a> Assembler<'a> {
    pub fn new(tape: Tape, options: &'a Options) -> Self {
        let (places, kept, program, report) = Default::default();
        Assembler { tape, options, places, kept, program, report }
    }

    pub fn assemble(mut self, sections: &Sections) -> (Program, Report) {
        self.place_given();
        self.program.plan.constant = self.section(&sections.constant, Results::Kept).steps;
        self.program.plan.segment = self.section(&sections.segment, Results::Kept).steps;
        for (entry, section) in self.tape.entries.clone().iter().zip(&sections.entries) {
            let plan = self.call(entry, section);
            self.program.plan.entries.push(plan);
        }
        self.program.plan.observe = self.observe(&sections.observe);
        self.program.plan.kept_bytes = storage::bytes(self.kept.len());
        self.report.note_memory(&self.tape, &self.program.plan);
        (self.program, self.report)
    }

    /// Fills the kept arena with what has a fixed offset: sizes, flags and literal arrays; and then the inputs.
    fn place_given(&mut self) {
        let tape = &self.tape;
        let one = Poly::from(1);
        tape.interface.sizes.iter().for_each(|_| _ = self.kept.take(&one));
        let flags: Vec<Poly> = tape.interface.inputs.iter().map(|_| self.kept.take(&one)).collect();
        for value in tape.values() {
            let element = storage::element_of(&tape[value]);
            let Some(image) = image(&tape[value].def, element) else { continue };
            let offset = self.kept.take(&storage::words(element, &tape[value].shape));
            self.program.plan.images.push((storage::bytes(offset.clone()).constant(), image));
            self.places.insert(value, Storage::dense(Base::Kept, element, offset, &tape[value].shape));
        }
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

    fn call(&mut self, entry: &Entry, section: &Section) -> EntryPlan {
        for output in &entry.outputs {
            let base = Base::Port(output.port);
            let element = storage::full_width(self.tape[output.value].ty);
            self.places.insert(output.value, Storage { base, element, view: output.view.clone(), window: None });
        }
        let steps = self.section(section, Results::AtEnd).steps;
        EntryPlan { steps, status: entry.status.map(|status| self.places[&status].place()) }
    }

    fn observe(&mut self, section: &Section) -> ObservePlan {
        let Steps { steps, needs, writers } = self.section(section, Results::Fleeting);
        let fleeting = |value: Value| Fleeting { step: writers[&value], place: self.places[&value].place() };
        let values = self.tape.observed.iter();
        let values = values.map(|one| Observable { value: fleeting(one.value), status: one.status.map(fleeting) });
        ObservePlan { steps, needs, values: values.collect() }
    }

    fn section(&mut self, section: &Section, results: Results) -> Steps {
        let Fused { groups, dissolved } = fuse::fuse(&mut self.tape, section, &self.options.tuning);
        let mut writers = FxHashMap::<Value, usize>::default();
        let mut needs = Vec::new();
        let mut spans = FxHashMap::<Value, (usize, usize)>::default();
        for (step, group) in groups.iter().enumerate() {
            let mut earlier = Vec::new();
            for member in &group.members {
                let written = member.stage.values();
                for value in member.stage.operands(&self.tape).iter().chain(&written) {
                    earlier.extend(writers.get(value).filter(|&&writer| writer != step));
                    spans.entry(*value).and_modify(|span| span.1 = step);
                }
                for value in written.into_iter().filter(|value| !group.locals.contains(value)) {
                    spans.entry(value).or_insert((step, step));
                    writers.insert(value, step);
                }
            }
            earlier.sort_unstable();
            earlier.dedup();
            needs.push(earlier);
        }
        self.place_values(spans, &section.results, results);
        self.report.begin_section(&self.tape, &section.name, &dissolved);
        Steps { steps: groups.iter().map(|group| self.step(group, section)).collect(), needs, writers }
    }

    /// Places the values that pass between steps, given the first and the last step that uses each.
    fn place_values(&mut self, spans: FxHashMap<Value, (usize, usize)>, results: &FxHashSet<Value>, go: Results) {
        let mut spans = Vec::from_iter(spans);
        spans.sort_unstable();
        let mut in_slab = Vec::new();
        let mut lifetimes = Vec::new();
        for (value, (first, last)) in spans {
            let statement = &self.tape[value];
            let is_result = results.contains(&value);
            let is_seen = is_result && go != Results::Kept;
            let element = if is_seen { storage::full_width(statement.ty) } else { storage::element_of(statement) };
            let words = storage::words(element, &statement.shape);
            if is_result && go == Results::Kept {
                self.places
                    .insert(value, Storage::dense(Base::Kept, element, self.kept.take(&words), &statement.shape));
            } else if !is_result || !self.places.contains_key(&value) {
                let last = if is_result && go == Results::AtEnd { usize::MAX } else { last };
                lifetimes.push(Lifetime { words, first, last });
                in_slab.push((value, element));
            }
        }
        let (offsets, words) = storage::share(&lifetimes);
        for ((value, element), offset) in in_slab.into_iter().zip(offsets) {
            self.places.insert(value, Storage::dense(Base::Slab, element, offset, &self.tape[value].shape));
        }
        self.program.plan.slab_bytes = storage::cover(&self.program.plan.slab_bytes, &storage::bytes(words));
    }

    fn step(&mut self, group: &Group, section: &Section) -> Step {
        if let Work::Routine(value, routine, arguments) = &group.members[0].stage.work {
            self.report.note_routine(&self.tape, *value);
            let array = |value: &Value| (self.places[value].place(), self.tape[*value].shape.to_vec());
            return Step::Routine {
                routine: *routine,
                arguments: arguments.iter().map(array).collect(),
                result: array(value),
            };
        }
        let layout = kernel::lay_out(&self.tape, group, section.hot, self.options, &mut self.places);
        self.program.plan.scratch_bytes = storage::cover(&self.program.plan.scratch_bytes, &layout.scratch_bytes);
        let first = self.program.functions.len();
        for (member, &lanes) in group.members.iter().zip(&layout.lanes) {
            let job = lower::Job { member, lanes, frame: group.frame, layout: &layout, hot: section.hot };
            let mut body = lower::lower(&mut self.tape, &self.places, self.options, &job);
            let stem = section.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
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
