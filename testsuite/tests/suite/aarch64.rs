//! Kernels for AArch64 give the interpreter's bits.
//!
//! The runtime follows each plan here as usual. In place of each compiled function it calls a stand-in, which sends the
//! function's memory to `aarch64.c` under qemu and takes back what changed.

use crate::interpreted;
use esmc_driver::{Log, Request, passes};
use esmc_llvm::{Machine, table_symbol};
use esmc_loops::ir::{Base, Inst, Op, Program};
use esmc_plan::{Interface, KernelFn, PORTS, Type};
use esmc_runtime::{Code, Instance};
use esmc_testsuite::{Feature, random_tape, seeds, transcript};
use std::cell::RefCell;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

/// The scalar functions that the other side asks for, numbered from 1 in the order of `aarch64.c`.
const FUNCTIONS: [fn(f64) -> f64; 8] = {
    use esmc_math::called::*;
    [sin, cos, tan, sinh, cosh, asinh, acosh, atanh]
};

/// The emulator, and the model that it is running.
struct Remote {
    qemu: Child,
    model: usize,
    interface: Arc<Interface>,
    program: Program,
}

thread_local! {
    static REMOTE: RefCell<Option<Remote>> = const { RefCell::new(None) };
}

#[test]
fn random_tapes_give_the_same_bits_on_aarch64() {
    let machine = Machine::new(Some("aarch64-unknown-linux-gnu"), None).unwrap();
    let compile = |seed| {
        let tape = crate::prepared(&random_tape(seed, Feature::ALL), &Request::default());
        let schedule = passes::schedule(&tape, machine.target(), &Request::default(), &mut Log::default()).unwrap();
        (Arc::new(tape.interface), schedule.program)
    };
    let folder = tempfile::tempdir().unwrap();
    let models = seeds(12).map(compile).collect::<Vec<_>>();
    let mut qemu = start(folder.path(), &machine, &models);
    for (model, (seed, (interface, program))) in seeds(12).zip(models).enumerate() {
        let functions = STAND_INS.as_flattened()[..program.functions.len()].to_vec();
        // SAFETY: each stand-in has the effect of the function that it stands for.
        let code = unsafe { Code::new(interface.clone(), program.plan.clone(), functions, Box::new(())) };
        let mut instance = Instance::native(code).unwrap();
        REMOTE.set(Some(Remote { qemu, model, interface, program }));
        let expected = interpreted(&random_tape(seed, Feature::ALL), seed);
        assert_eq!(transcript(&mut instance, seed).difference(&expected), None, "seed {seed}");
        qemu = REMOTE.take().unwrap().qemu;
    }
    assert!(qemu.wait().unwrap().success());
}

fn start(folder: &Path, machine: &Machine, models: &[(Arc<Interface>, Program)]) -> Child {
    let mut cc = Command::new("aarch64-linux-gnu-gcc");
    let mut tables = Vec::new();
    for (model, (_, program)) in models.iter().enumerate() {
        let prefix = format!("model{model}_");
        for (part, object) in machine.objects(program, &prefix).unwrap().iter().enumerate() {
            let path = folder.join(format!("{prefix}{part}.o"));
            std::fs::write(&path, object).unwrap();
            cc.arg(path);
        }
        tables.push(table_symbol(&prefix));
    }
    cc.args([format!("-DDECLARED={}[]", tables.join("[],")), format!("-DTABLES={}", tables.join(","))]);
    cc.args(["-static", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/aarch64.c")]);
    assert!(cc.current_dir(folder).status().unwrap().success());
    Command::new("qemu-aarch64").arg(folder.join("a.out")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

macro_rules! stand_ins {
    ($($digit:literal)*) => { stand_ins!(@rows [$($digit)*] $($digit)*) };
    (@rows $digits:tt $($high:literal)*) => { [$(stand_ins!(@row $high $digits)),*] };
    (@row $high:literal [$($low:literal)*]) => { [$(stand_in::<{ 16 * $high + $low }>),*] };
}

const STAND_INS: [[KernelFn; 16]; 16] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

unsafe extern "C" fn stand_in<const FUNCTION: usize>(bases: *const *mut u8, scratch: *mut u8, begin: i64, end: i64) {
    // SAFETY: these are the arguments of a kernel.
    unsafe { forward(FUNCTION, bases, scratch, [begin, end]) }
}

/// # Safety
/// The arguments are those that the runtime gives to this function of the present model.
unsafe fn forward(function: usize, bases: *const *mut u8, scratch: *mut u8, range: [i64; 2]) {
    let mut remote = REMOTE.take().unwrap();
    let plan = &remote.program.plan;
    let ports = &remote.interface.ports;
    // SAFETY: the caller's promise; the kept arena opens with the sizes.
    let (bases, sizes) = unsafe {
        let sizes = std::slice::from_raw_parts((*bases).cast(), remote.interface.sizes.len());
        (std::slice::from_raw_parts(bases, PORTS + ports.len()), sizes.to_vec())
    };
    let mut lens = [&plan.scratch_bytes, &plan.kept_bytes, &plan.slab_bytes].map(|bytes| bytes.at(&sizes)).to_vec();
    lens.extend(ports.iter().enumerate().map(|(port, decl)| {
        let is_used = uses(&remote.program.functions[function].block, Base::Port(esmc_plan::Port::new(port)));
        decl.len.at(&sizes) * i64::from(is_used) * if decl.ty == Type::F32 { 4 } else { 8 }
    }));
    remote.send(&[remote.model as i64, function as i64, range[0], range[1], lens.len() as i64]);
    let memories: Vec<_> = [&scratch].into_iter().chain(bases).zip(lens).collect();
    for &(&start, len) in &memories {
        remote.send(&[len]);
        if len > 0 {
            // SAFETY: the plan or the interface gives the memory this length.
            let bytes = unsafe { std::slice::from_raw_parts(start, len as usize) };
            remote.qemu.stdin.as_mut().unwrap().write_all(bytes).unwrap();
        }
    }
    remote.answer_calls();
    for (&start, len) in memories {
        if remote.receive() == [1] {
            // SAFETY: as above, and a function changes only memory that it may write.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, len as usize) };
            remote.qemu.stdout.as_mut().unwrap().read_exact(bytes).unwrap();
        }
    }
    REMOTE.set(Some(remote));
}

fn uses(block: &[Inst], base: Base) -> bool {
    block.iter().any(|inst| match inst {
        Inst::Let(_, Op::Load(address, _)) | Inst::Store { address, .. } => address.base == base,
        Inst::Let(..) | Inst::Prefetch(_) => false,
        Inst::Loop { body, .. } => uses(body, base),
        Inst::If { arms, .. } => arms.iter().any(|arm| uses(arm, base)),
    })
}

impl Remote {
    fn send(&mut self, words: &[i64]) {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.qemu.stdin.as_mut().unwrap().write_all(&bytes).unwrap();
    }

    fn receive<const COUNT: usize>(&mut self) -> [i64; COUNT] {
        let mut words = [[0; 8]; COUNT];
        self.qemu.stdout.as_mut().unwrap().read_exact(words.as_flattened_mut()).unwrap();
        words.map(i64::from_le_bytes)
    }

    /// Computes scalar functions until the kernel has finished.
    fn answer_calls(&mut self) {
        while let [number @ 1..=8, x] = self.receive() {
            let value = FUNCTIONS[number as usize - 1](f64::from_bits(x as u64));
            self.send(&[value.to_bits() as i64]);
        }
    }
}
