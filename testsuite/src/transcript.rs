//! Everything that a model answers to a seeded series of requests.

use esmc_runtime::{Buffer, BufferMut, Engine, Error, Events, Instance, Moment, Wanted};
use esmc_tape::{Cadence, Call, Input, Port, Type};
use fastrand::Rng;
use std::fmt;

/// The elements on each side of a result, which a call must leave alone.
const MARGIN: usize = 19;
/// What a result holds before the call.
const UNWRITTEN: f64 = -77777.0;

const SPECIALS: [f64; 9] = [f64::NAN, -0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 1e300, -5e-324, 1e-40, -3e38];

/// The answers of one model, in order.
#[derive(Default)]
pub struct Transcript(Vec<Answer>);

struct Answer {
    request: String,
    /// The error, or nothing.
    message: String,
    numbers: Vec<f64>,
}

impl Transcript {
    /// The first answer that is not the same in both, in words. All NaNs count as one.
    pub fn difference(&self, other: &Transcript) -> Option<String> {
        let differ = |a: f64, b: f64| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
        let first = self.0.iter().zip(&other.0).find_map(|(a, b)| {
            if (&a.request, &a.message, a.numbers.len()) != (&b.request, &b.message, b.numbers.len()) {
                return Some(format!("{}: \"{}\" against {}: \"{}\"", a.request, a.message, b.request, b.message));
            }
            let wrong: Vec<usize> = (0..a.numbers.len()).filter(|&at| differ(a.numbers[at], b.numbers[at])).collect();
            let x = a.numbers[*wrong.first()?];
            let y = b.numbers[wrong[0]];
            let some = &wrong[..wrong.len().min(24)];
            Some(format!("{}: {x:?} against {y:?}; {} of {} differ: {some:?}", a.request, wrong.len(), a.numbers.len()))
        });
        first.or_else(|| (self.0.len() != other.0.len()).then(|| "the numbers of answers differ".into()))
    }

    /// Every number, in order.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.0.iter().flat_map(|answer| answer.numbers.iter().copied())
    }

    /// The message of every request that failed.
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|answer| &*answer.message).filter(|message| !message.is_empty())
    }

    fn record(&mut self, request: String, outcome: Result<(), Error>, numbers: Vec<f64>) {
        let message = outcome.err().map(|error| error.to_string()).unwrap_or_default();
        self.0.push(Answer { request, message, numbers });
    }
}

/// One line for each answer: its first numbers, and a digest of them all.
impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|Answer { request, message, numbers }| {
            let bits = numbers.iter().map(|x| if x.is_nan() { u64::MAX } else { x.to_bits() });
            let digest =
                bits.fold(0u64, |hash, bits| (hash.rotate_left(23) ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let first = &numbers[..numbers.len().min(3)];
            let line = format!("{request}: {} cells {first:.4?} #{:08x} {message}", numbers.len(), digest >> 32);
            writeln!(f, "{}", line.trim_end())
        })
    }
}

/// Makes every call and asks for every observed value in four rounds: with the defaults, after all inputs are set,
/// after the forcings change, and after the sizes and one parameter change. If there are events, it then fires them.
///
/// One seed in four gives NaN, -0, infinities and extreme numbers among the data.
pub fn transcript<E: Engine>(instance: &mut Instance<E>, seed: u64) -> Transcript {
    let mut host = Host { instance, rng: Rng::with_seed(seed), is_wild: seed % 4 == 3, answers: Transcript::default() };
    let interface = host.instance.interface().clone();
    host.resize();
    host.ask("defaults");
    host.set_inputs(|_| true);
    host.ask("inputs");
    if interface.inputs.iter().any(|input| input.cadence == Cadence::Segment) {
        host.set_inputs(|at| interface.inputs[at].cadence == Cadence::Segment);
        host.ask("forcings");
    }
    host.resize();
    host.set_inputs(|at| at == 0 || interface.inputs[at].variable.is_sized());
    host.ask("sizes");
    if !interface.events.is_empty() {
        host.fire_events();
    }
    host.answers
}

struct Host<'a, E> {
    instance: &'a mut Instance<E>,
    rng: Rng,
    is_wild: bool,
    answers: Transcript,
}

/// The elements of a port, in every type.
struct Elements {
    /// The port's own.
    ty: Type,
    doubles: Vec<f64>,
    singles: Vec<f32>,
    ints: Vec<i64>,
}

impl Elements {
    fn new(ty: Type, doubles: Vec<f64>) -> Self {
        let (singles, ints) = doubles.iter().map(|&x| (x as f32, x.clamp(-1e6, 1e6) as i64)).unzip();
        Elements { ty, doubles, singles, ints }
    }

    fn shared(&self) -> Buffer<'_> {
        match self.ty {
            Type::F64 => Buffer::F64(&self.doubles),
            Type::F32 => Buffer::F32(&self.singles),
            _ => Buffer::Int(&self.ints),
        }
    }

    fn within_margins(&mut self) -> BufferMut<'_> {
        let inner = MARGIN..self.doubles.len() - MARGIN;
        match self.ty {
            Type::F64 => BufferMut::F64(&mut self.doubles[inner]),
            Type::F32 => BufferMut::F32(&mut self.singles[inner]),
            _ => BufferMut::Int(&mut self.ints[inner]),
        }
    }

    fn into_numbers(self) -> Vec<f64> {
        match self.ty {
            Type::F64 => self.doubles,
            Type::F32 => self.singles.into_iter().map(f64::from).collect(),
            _ => self.ints.into_iter().map(|x| x as f64).collect(),
        }
    }
}

impl<E: Engine> Host<'_, E> {
    fn numbers(&mut self, count: usize) -> Vec<f64> {
        let number = |_| match self.rng.u8(..24) {
            0 | 1 if self.is_wild => SPECIALS[self.rng.usize(..SPECIALS.len())],
            2..5 => f64::from(self.rng.i8(-4..10)) / 2.0,
            _ => self.rng.f64() * 5.0 - 1.5,
        };
        (0..count).map(number).collect()
    }

    fn resize(&mut self) {
        let interface = self.instance.interface().clone();
        let size = |max: i64| match self.rng.u8(..8) {
            0 => self.rng.i64(0..=max.min(2)),
            1 => max.min(70),
            _ => self.rng.i64(max.min(70) / 2..=max.min(70)),
        };
        let sizes: Vec<i64> = interface.sizes.iter().map(|decl| decl.max).map(size).collect();
        self.instance.set_sizes(&sizes).expect("the sizes are within their bounds");
    }

    fn set_inputs(&mut self, chosen: impl Fn(usize) -> bool) {
        let interface = self.instance.interface().clone();
        for (at, input) in interface.inputs.iter().enumerate().filter(|&(at, _)| chosen(at)) {
            let values = self.numbers(self.instance.count(&input.variable));
            self.instance.set_input_at(Input::new(at), &values).expect("the count is right");
        }
    }

    fn ask(&mut self, round: &str) {
        let round = format!("{round}{}", self.instance.sizes().iter().map(|n| format!(" {n}")).collect::<String>());
        (0..self.instance.interface().entries.len()).for_each(|entry| self.call(&round, entry));
        self.observe(&round);
    }

    fn argument(&mut self, port: Port) -> Elements {
        Elements::new(self.instance.interface().ports[port.index()].ty, self.numbers(self.instance.port_len(port)))
    }

    fn call(&mut self, round: &str, entry: usize) {
        let interface = self.instance.interface().clone();
        let signature = &interface.entries[entry];
        let arguments: Vec<Elements> = signature.arguments.iter().map(|&port| self.argument(port)).collect();
        let blank = |&port: &Port| {
            Elements::new(interface.ports[port.index()].ty, vec![UNWRITTEN; self.instance.port_len(port) + 2 * MARGIN])
        };
        let mut results: Vec<Elements> = signature.results.iter().map(blank).collect();
        let shared: Vec<Buffer> = arguments.iter().map(Elements::shared).collect();
        let mut buffers: Vec<BufferMut> = results.iter_mut().map(Elements::within_margins).collect();
        let outcome = self.instance.call(entry, &shared, &mut buffers);
        for (port, result) in signature.results.iter().zip(results) {
            let mut numbers = result.into_numbers();
            let inner: Vec<f64> = numbers.drain(MARGIN..numbers.len() - MARGIN).collect();
            let request = format!("{round}: {} {}", signature.call, interface.ports[port.index()].name);
            assert!(numbers.iter().all(|&x| x == UNWRITTEN), "{request} wrote outside its buffer");
            self.answers.record(request, outcome.clone(), inner);
        }
    }

    /// Fires what is due at the start, after two steps, and at random roots. Each sees the state that the last has left.
    fn fire_events(&mut self) {
        let mut events = Events::new(self.instance).expect("the events name the model's own variables");
        let mut u = self.numbers(self.instance.state_count());
        let signs: Vec<i32> = events.root_events(self.instance).map(|_| self.rng.i32(-1..=1)).collect();
        for (t, moment) in [(0.0, Moment::Start), (0.5, Moment::Step), (0.6, Moment::Root(&signs)), (0.7, Moment::Step)]
        {
            let mut roots = vec![UNWRITTEN; signs.len()];
            let outcome = events.roots(self.instance, t, &u, &mut roots);
            self.answers.record(format!("roots at {t}"), outcome, roots);
            let stop = events.next_stop(self.instance, t, &u);
            self.answers.record(format!("stop after {t}"), stop.clone().map(drop), stop.into_iter().collect());
            let fired = events.fire(self.instance, t, &mut u, moment).map(<[_]>::to_vec);
            self.answers.record(format!("at {t}, {:?} fired", fired.as_ref().ok()), fired.map(drop), u.clone());
        }
    }

    /// Asks for most of the observed values at once, so that each subset of their steps runs at some time.
    fn observe(&mut self, round: &str) {
        let interface = self.instance.interface().clone();
        let Some(rhs) = interface.entries.iter().find(|entry| entry.call == Call::Rhs) else { return };
        let t = self.numbers(1)[0];
        let u = self.numbers(self.instance.port_len(rhs.arguments[1]));
        let chosen: Vec<usize> = (0..interface.observed.len()).filter(|_| self.rng.u8(..4) > 0).collect();
        let blank = |&at: &usize| vec![UNWRITTEN; self.instance.count(&interface.observed[at])];
        let mut values: Vec<Vec<f64>> = chosen.iter().map(blank).collect();
        let mut wanted: Vec<Wanted> =
            chosen.iter().zip(&mut values).map(|(&at, cells)| Wanted::new(at, cells)).collect();
        let outcome = self.instance.observe_many(t, &u, &mut wanted);
        for one in wanted {
            let outcome = outcome.clone().and_then(|()| self.instance.check_status(one.status));
            self.answers.record(
                format!("{round}: {}", interface.observed[one.index].name),
                outcome,
                one.values.to_vec(),
            );
        }
    }
}
