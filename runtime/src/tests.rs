//! A wrong request is an error on native code, whether it comes through an instance or goes straight to an engine.
//!
//! The model is `du[i] = k[i] * u[i]` over `n` cells, and its kernels trust their buffers as compiled ones do.

use crate::native::{Native, Tiered};
use crate::{Buffer, BufferMut, Code, Engine, Error, Events, Instance, MAX_THREADS, Moment, Tier, Tiers, Wanted};
use esmc_plan::*;
use std::sync::Arc;
use std::time::Duration;

const MOST_CELLS: i64 = 8;
/// Where `k` lies in the kept arena, after the size and its own flag.
const K_AT: usize = 16;
const U: [f64; 3] = [1.0, 2.0, 3.0];

/// Writes `k * u` to the memory at the base `TO`.
unsafe extern "C" fn product<const TO: usize>(bases: *const *mut u8, _scratch: *mut u8, begin: i64, end: i64) {
    for cell in begin as usize..end as usize {
        // SAFETY: the plan and the interface give each of the three arrays `n` cells.
        unsafe {
            let at = |base: usize, offset: usize| (*bases.add(base)).add(offset).cast::<f64>().add(cell);
            *at(TO, 0) = *at(KEPT, K_AT) * *at(PORTS + 1, 0);
        }
    }
}

fn extent() -> Extent {
    Extent { max: MOST_CELLS, size: Some((Size::new(0), 0)) }
}

fn interface() -> Interface {
    let variable = |name: &str| Variable { name: name.into(), shape: vec![extent()], ..Variable::default() };
    let port = |name: &str, len: Poly| PortDecl { name: name.into(), ty: Type::F64, len };
    let [t, u, du] = [0, 1, 2].map(Port::new);
    Interface {
        sizes: vec![SizeDecl { name: "n".into(), max: MOST_CELLS }],
        inputs: vec![InputDecl { variable: variable("M.k"), cadence: Cadence::Const, default: Some(vec![2.0]) }],
        ports: vec![port("t", 1.into()), port("u", extent().poly()), port("du", extent().poly())],
        observed: vec![variable("M.rate")],
        entries: vec![Signature { call: Call::Rhs, arguments: vec![t, u], results: vec![du] }],
        ..Interface::default()
    }
}

fn code(interface: Interface) -> Arc<Code> {
    let step = |function: usize| {
        let stages = vec![Stage { function: Function::new(function), extent: extent(), lag: 0, lead: 0 }];
        Step::Kernel(Kernel { extent: extent(), advance: Advance::Whole { unit: 1 }, stages, work: 0.into() })
    };
    let bytes = extent().poly() * 8.into();
    let rate = Observable { value: Fleeting { step: 0, place: Place { base: SLAB, offset: 0.into() } }, status: None };
    let plan = Plan {
        kept_bytes: bytes.clone() + (K_AT as i64).into(),
        slab_bytes: bytes,
        inputs: vec![InputPlace { values: (K_AT as i64).into(), provided: 8 }],
        entries: vec![EntryPlan { steps: vec![step(0)], status: None }],
        observe: ObservePlan { steps: vec![step(1)], needs: vec![vec![]], values: vec![rate] },
        ..Plan::default()
    };
    // SAFETY: the two functions use the memories as the plan describes them.
    unsafe { Code::new(Arc::new(interface), plan, vec![product::<{ PORTS + 2 }>, product::<SLAB>], Box::new(())) }
}

/// Gives the code of the whole model for any section, and new code whenever it is asked.
struct Restless;

// SAFETY: `code` always gives the same interface and plan.
unsafe impl Tiers for Restless {
    fn layout(&self) -> Arc<Code> {
        code(interface())
    }

    fn code(&self, _: SectionId) -> Result<Tier, Error> {
        Ok(Tier { code: code(interface()), is_last: false })
    }

    fn spent(&self, _: SectionId, _: Duration) {}
}

/// The code whole, and by sections.
fn engines() -> [Box<dyn Engine>; 2] {
    [Box::new(Native::new(code(interface())).unwrap()), Box::new(Tiered::new(Arc::new(Restless)).unwrap())]
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(outcome: Result<T, Error>) -> String {
    match outcome {
        Err(Error::Invalid(message)) => message,
        other => panic!("{other:?} is no refusal"),
    }
}

#[test]
fn an_instance_refuses_wrong_lengths_and_positions_and_stays_usable() {
    for engine in engines() {
        let mut instance = Instance::new(Arc::new(interface()), engine).unwrap();
        instance.set_sizes(&[3]).unwrap();
        let mut du = [0.0; 3];
        assert_eq!(refusal(instance.rhs(0.0, &U[..2], &mut du)), "`u` has 3 values, not 2");
        assert_eq!(refusal(instance.rhs(0.0, &U, &mut du[..1])), "`du` has 3 values, not 1");
        assert_eq!(refusal(instance.call(1, &[], &mut [])), "there is no call 1: the model has 1, counted from 0");
        assert_eq!(refusal(instance.set_input_at(Input::new(0), &[1.0])), "`M.k` has 3 values, not 1");
        refusal(instance.set_input_at(Input::new(1), &U));
        refusal(instance.fill_input(Input::new(1), 0.0));
        refusal(instance.observe_at(0.0, &U, 1, &mut du));
        refusal(instance.observe_at(0.0, &U, 0, &mut du[..2]));
        assert_eq!(refusal(instance.set_sizes(&[9])), "`n` must be from 0 to 8, not 9");

        instance.rhs(0.0, &U, &mut du).unwrap();
        assert_eq!(du, [2.0, 4.0, 6.0]);
    }
}

#[test]
fn an_engine_refuses_wrong_settings_by_itself() {
    for mut engine in engines() {
        for sizes in [&[][..], &[3, 3], &[-1], &[MOST_CELLS + 1]] {
            refusal(engine.set_sizes(sizes));
        }
        for threads in [0, MAX_THREADS + 1, (1 << 32) + 1] {
            refusal(engine.set_threads(threads));
        }
        engine.set_sizes(&[3]).unwrap();
        for values in [&[][..], &[1.0; 2], &[1.0; 4]] {
            refusal(engine.set_input(Input::new(0), values));
        }
        refusal(engine.set_input(Input::new(1), &U));
    }
}

#[test]
fn an_engine_refuses_wrong_buffers_by_itself() {
    for mut engine in engines() {
        engine.set_sizes(&[3]).unwrap();
        engine.set_input(Input::new(0), &U).unwrap();
        let t = Buffer::F64(&[0.0]);
        let u = Buffer::F64(&U);
        let mut du = [0.0; 3];
        let wrong_arguments = [&[t][..], &[u; 9], &[u, u], &[t, Buffer::F64(&U[..2])], &[t, Buffer::F32(&[0.0; 3])]];
        for arguments in wrong_arguments {
            refusal(engine.call(0, arguments, &mut [BufferMut::F64(&mut du)]));
            refusal(engine.observe(arguments, &mut [Wanted::new(0, &mut du)]));
        }
        refusal(engine.call(0, &[t, u], &mut []));
        refusal(engine.call(0, &[t, u], &mut [BufferMut::F64(&mut du[..2])]));
        refusal(engine.call(0, &[t, u], &mut [BufferMut::F32(&mut [0.0; 3])]));
        refusal(engine.call(1, &[t, u], &mut [BufferMut::F64(&mut du)]));
        refusal(engine.observe(&[t, u], &mut [Wanted::new(0, &mut du[..2])]));
        refusal(engine.observe(&[t, u], &mut [Wanted::new(1, &mut du)]));
        assert_eq!(du, [0.0; 3], "a refused request writes nothing");

        engine.observe(&[t, u], &mut [Wanted::new(0, &mut du)]).unwrap();
        assert_eq!(du, [1.0, 4.0, 9.0]);
    }
}

#[test]
fn an_interface_that_is_not_the_codes_cannot_vouch_for_a_request() {
    let mut foreign = interface();
    foreign.sizes[0].max = 1000;
    foreign.ports[2].len = 1.into();
    for engine in engines() {
        let mut instance = Instance::new(Arc::new(foreign.clone()), engine).unwrap();
        assert_eq!(refusal(instance.set_sizes(&[1000])), "`n` must be from 0 to 8, not 1000");
        instance.set_sizes(&[3]).unwrap();
        assert_eq!(refusal(instance.rhs(0.0, &U, &mut [0.0])), "`du` has 3 values, not 1");
    }
}

#[test]
fn an_event_takes_no_tail_for_a_name() {
    let with_event = |target: &str, value: &str| {
        let event = Event {
            name: "reset".into(),
            trigger: Trigger::Schedule(Schedule { times: vec![1.0], interval: None, offset: 0.0 }),
            saves: Vec::new(),
            saves_first: false,
            assignments: vec![Assignment { target: target.into(), value: value.into(), present: None }],
        };
        Instance::native(code(Interface { events: vec![event], ..interface() })).unwrap()
    };
    let resolve = |target, value| Events::new(&with_event(target, value)).map(drop);
    assert_eq!(refusal(resolve("k", "M.rate")), "the model has no parameter or forcing `k`");
    assert_eq!(refusal(resolve("M.k", "rate")), "the model has no observed value `rate`");

    let mut instance = with_event("M.k", "M.rate");
    instance.set_sizes(&[3]).unwrap();
    Events::new(&instance).unwrap().fire(&mut instance, 1.0, &mut { U }, Moment::Step).unwrap();
    let mut du = [0.0; 3];
    instance.rhs(0.0, &U, &mut du).unwrap();
    assert_eq!(du, [2.0, 8.0, 18.0]);
}
