//! Draws cases for a comparison, counts what was compared, and shrinks a case that differs.

use crate::backends::{self, Native};
use crate::{Compared, cells, derivatives, lanes, refusal, resized, tiles};
use esmc_driver::{Document, Log, Lowered, Request, passes};
use esmc_tape::Tape;
use esmc_testsuite::{Feature, Purpose, random_model_for, random_tape, shrink};
use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

/// How many cases one seed may draw until one applies.
const MOST_DRAWS: u64 = 64;

/// What a model may hold that the tally counts, and the text that shows it.
const TRAITS: [(&str, &str); 4] =
    [("binary32", "Float32"), ("joins", r#""on""#), ("polygons", r#""corner""#), ("events", "_events")];

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Check {
    /// Every call, observed value, event and fault, at a random width and on random threads.
    Backends,
    /// The derivative calls, with each other and bit for bit.
    Derivatives,
    /// Random tiles with the whole domain.
    Tiles,
    /// The derivatives of a random partition with those of the whole domain.
    TileDerivatives,
    /// Each of a random number of cells with one alone.
    Cells,
    /// The same for derivatives.
    CellDerivatives,
    /// The lane integrator, which takes models only.
    Lanes,
}

/// What is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Source {
    /// Documents, which go through the frontend.
    Models,
    /// Tapes, which hold what no frontend makes.
    Tapes,
}

/// A comparison of random cases.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// What is compared.
    pub check: Check,
    /// What is drawn.
    pub source: Source,
    /// What is held to the interpreter. With none, it runs the tiles, the cells or the lanes itself.
    pub backend: Option<Native>,
}

/// What has been compared.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Cases without a difference.
    pub cases: usize,
    /// The finite numbers that were compared in them.
    pub numbers: usize,
    /// For each case that was drawn and did not apply, why.
    pub passed_over: Vec<String>,
    /// How many of the cases had each of [`TRAITS`].
    traits: [usize; TRAITS.len()],
}

/// A case that is not the same both ways.
pub struct Difference {
    trial: Trial,
    seed: u64,
    /// The seed of the case, which is another if the first did not apply.
    drawn: u64,
    panic: Panic,
}

/// A panic that was caught.
#[derive(Debug)]
struct Panic {
    place: String,
    message: String,
}

struct Case {
    tape: Tape,
    /// Empty for a random tape.
    text: String,
    lowered: Option<Lowered>,
}

impl Trial {
    /// Compares the first case of a seed that applies.
    pub fn run(self, seed: u64, tally: &mut Tally) -> Result<(), Difference> {
        let differs = |drawn, panic| Difference { trial: self, seed, drawn, panic };
        for drawn in (0..MOST_DRAWS).map(|draw| seed.wrapping_add(draw << 40)) {
            let case = caught(|| self.draw(drawn)).map_err(|panic| differs(drawn, panic))?;
            match caught(|| self.compare(&case, &case.tape, drawn)).map_err(|panic| differs(drawn, panic))? {
                Ok(0) => tally.passed_over.push("there is no finite number".into()),
                Err(why) => tally.passed_over.push(why),
                Ok(numbers) => {
                    tally.add(&case.text, numbers);
                    return Ok(());
                }
            }
        }
        Err(differs(seed, Panic { place: String::new(), message: format!("none of {MOST_DRAWS} cases applies") }))
    }

    fn draw(self, seed: u64) -> Case {
        if self.source == Source::Tapes {
            return Case { tape: self.draw_tape(seed), text: String::new(), lowered: None };
        }
        let text = self.draw_model(seed);
        let lowered = Document::parse(&text, &Default::default()).and_then(|document| Lowered::document(&document));
        let lowered = lowered.unwrap_or_else(|error| panic!("{error}"));
        Case { tape: lowered.tape.clone(), text, lowered: Some(lowered) }
    }

    fn draw_model(self, seed: u64) -> String {
        let purpose = match self.check {
            Check::Tiles | Check::TileDerivatives => Purpose::Tiles,
            Check::Lanes => Purpose::Integrator,
            Check::Cells | Check::CellDerivatives => Purpose::Cells,
            Check::Backends | Check::Derivatives => Purpose::Any,
        };
        random_model_for(purpose, seed)
    }

    fn draw_tape(self, seed: u64) -> Tape {
        // Tiles and cells bring sizes of their own, and take only the calls of a model.
        let left_out: &[Feature] = match self.check {
            Check::Tiles | Check::TileDerivatives => &[Feature::Sizes, Feature::Views],
            Check::Cells | Check::CellDerivatives => &[Feature::Sizes],
            _ => &[],
        };
        let features: Vec<_> = Feature::ALL.iter().copied().filter(|feature| !left_out.contains(feature)).collect();
        let mut tape = random_tape(seed, &features);
        if !left_out.is_empty() {
            tape.entries.truncate(2);
            tape.interface.entries.truncate(2);
        }
        tape
    }

    /// `tape` is that of the case, or a smaller one.
    fn compare(self, case: &Case, tape: &Tape, seed: u64) -> Compared {
        let backend = self.backend;
        match self.check {
            Check::Backends if tape.interface.events.is_empty() => backends::compare(tape, self.native(), seed),
            Check::Backends => {
                // Conditions are tested by the calls that a stepper gets.
                let request = Request { stepper: Some(esmc_switches::Caller::Host), ..Request::default() };
                let adapted = passes::adapt(tape, &request, &mut Log::default()).map_err(refusal)?;
                backends::compare(&adapted.tape, self.native(), seed)
            }
            Check::Derivatives => derivatives::compare(tape, backend, seed),
            Check::Tiles => tiles::compare(tape, tiles::cut_somehow(tape, seed, resized)?, backend, seed),
            Check::TileDerivatives => {
                tiles::compare_derivatives(tape, tiles::cut_somehow(tape, seed, derivatives::library)?, backend, seed)
            }
            Check::Cells => cells::compare(tape, &cells::some_inputs(tape, seed), backend, seed),
            Check::CellDerivatives => cells::compare_derivatives(tape, &cells::some_inputs(tape, seed), backend, seed),
            Check::Lanes => {
                let mut lowered = case.lowered.clone().expect("the integrator takes models only");
                lowered.tape = tape.clone();
                lanes::compare(&lowered, backend, seed)
            }
        }
    }

    fn native(self) -> Native {
        self.backend.expect("the interpreter needs another backend to differ from")
    }
}

impl Tally {
    fn add(&mut self, text: &str, numbers: usize) {
        self.cases += 1;
        self.numbers += numbers;
        for (count, (_, sign)) in self.traits.iter_mut().zip(TRAITS) {
            *count += usize::from(text.contains(sign));
        }
    }

    /// How many of the models had each thing that only some have.
    pub fn traits(&self) -> impl Iterator<Item = (&'static str, usize)> {
        TRAITS.map(|(name, _)| name).into_iter().zip(self.traits)
    }
}

impl Difference {
    /// The case, and the smallest tape that fails at the same place.
    pub fn shrunk(&self) -> String {
        let Difference { trial, drawn, .. } = *self;
        let Ok(case) = caught(|| trial.draw(drawn)) else { return trial.draw_model(drawn) };
        let panic = |tape: &Tape| caught(|| trial.compare(&case, tape, drawn)).err();
        let small = shrink(&case.tape, |tape| panic(tape).is_some_and(|panic| panic.place == self.panic.place));
        let choices = trial.backend.map(|backend| backend.choices(drawn));
        format!("{}\n\nshrunk to\n{small}\n{:?}\n{choices:?}", case.text, panic(&small))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first_line = self.panic.message.lines().next().unwrap_or_default();
        write!(f, "seed {} of {:?} fails at {}: {first_line:.400}", self.seed, self.trial, self.panic.place)
    }
}

thread_local! {
    /// While this thread is in [`caught`], where it last panicked.
    static PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs something, and keeps its panic from being printed. Other threads' panics print as ever.
fn caught<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| {
            PLACE.with_borrow_mut(|place| match place {
                Some(place) => *place = info.location().map(ToString::to_string).unwrap_or_default(),
                None => usual(info),
            });
        }));
    });
    PLACE.set(Some(String::new()));
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let place = PLACE.take().unwrap_or_default();
    outcome.map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Panic { place, message: message.unwrap_or_default().to_owned() }
    })
}
