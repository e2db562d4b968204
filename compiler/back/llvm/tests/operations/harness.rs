//! Writes small functions, and runs them on every backend at every width.

use esmc_llvm::{Machine, table_symbol};
use esmc_loops::ir::{Address, Base, Body, Element, Inst, Op, Program, Reg, RegKind};
use esmc_plan::{KernelFn, PORTS, Port, Type};
use std::any::Any;
use std::process::Command;

/// A function being written.
#[derive(Default)]
pub struct Writer {
    pub kinds: Vec<RegKind>,
    pub block: Vec<Inst>,
    /// The lanes of the function's vectors.
    pub lanes: usize,
}

pub fn port(number: usize, element: Element, index: Option<Reg>) -> Address {
    Address { base: Base::Port(Port::new(number)), offset: 0, index, element }
}

impl Writer {
    pub fn reg(&mut self, ty: Type, lanes: usize) -> Reg {
        self.kinds.push(RegKind { ty, lanes });
        Reg::new(self.kinds.len() - 1)
    }

    pub fn define(&mut self, ty: Type, lanes: usize, op: Op) -> Reg {
        let reg = self.reg(ty, lanes);
        self.block.push(Inst::Let(reg, op));
        reg
    }

    pub fn scalar(&mut self, ty: Type, op: Op) -> Reg {
        self.define(ty, 1, op)
    }

    pub fn vector(&mut self, ty: Type, op: Op) -> Reg {
        self.define(ty, self.lanes, op)
    }

    pub fn load(&mut self, address: Address) -> Reg {
        self.vector(address.element.ty(), Op::Load(address, None))
    }

    pub fn store(&mut self, address: Address, value: Reg) {
        self.block.push(Inst::Store { address, value });
    }

    /// What `write` writes, as a block of its own.
    pub fn nested<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> (Vec<Inst>, R) {
        let outer = std::mem::take(&mut self.block);
        let result = write(self);
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// A loop from `begin` to `end`, a vector at a time.
    pub fn each(&mut self, write: impl FnOnce(&mut Self, Reg)) {
        let start = self.scalar(Type::Int, Op::Begin);
        let end = self.scalar(Type::Int, Op::End);
        let index = self.reg(Type::Int, 1);
        let (body, ()) = self.nested(|writer| write(writer, index));
        self.block.push(Inst::Loop { index, start, end, step: self.lanes as i64, carried: Vec::new(), body });
    }
}

/// One compiled function.
pub struct Compiled {
    /// The backend and the width.
    pub label: String,
    pub lanes: usize,
    function: KernelFn,
}

impl Compiled {
    /// Calls it with these ports. The kept arena, the slab and the scratch are the first three ports again.
    pub fn call(&self, ports: &[*mut u8], begin: i64, end: i64) {
        let bases: Vec<_> = ports.iter().cycle().take(PORTS).chain(ports).copied().collect();
        // SAFETY: each test gives its function the buffers that it addresses, and `on_every_backend` keeps the code.
        unsafe { (self.function)(bases.as_ptr(), ports[2 % ports.len()], begin, end) }
    }
}

pub fn buffer<T>(values: &mut [T]) -> *mut u8 {
    values.as_mut_ptr().cast()
}

/// Functions, and what keeps their code alive.
struct Loaded {
    functions: Vec<KernelFn>,
    _code: Box<dyn Any>,
}

fn jit(code: Result<esmc_jit::Code, esmc_jit::Error>) -> Loaded {
    let code = code.unwrap();
    Loaded { functions: code.functions().to_vec(), _code: Box::new(code) }
}

fn link(objects: &[Vec<u8>], functions: usize) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    let table = table_symbol("test_");
    let shim = format!(
        "extern void *const {table}[]; void *const *functions(void) {{ return {table}; }}
         double esmc_sin(double x) {{ return __builtin_sin(x); }}
         double esmc_acosh(double x) {{ return __builtin_acosh(x); }}"
    );
    let mut cc = Command::new("cc");
    cc.current_dir(&folder).args(["-shared", "-fPIC", "-Wl,-z,defs,-z,text,--fatal-warnings", "-o", "test.so"]);
    let objects = objects.iter().enumerate().map(|(number, object)| (format!("{number}.o"), &object[..]));
    for (name, bytes) in objects.chain([("shim.c".to_owned(), shim.as_bytes())]) {
        std::fs::write(folder.path().join(&name), bytes).unwrap();
        cc.arg(name);
    }
    assert!(cc.arg("-lm").status().unwrap().success());
    // SAFETY: the library has no initialiser, and `functions` returns a table of as many functions as were compiled.
    unsafe {
        let library = libloading::Library::new(folder.path().join("test.so")).unwrap();
        let table = library.get::<extern "C" fn() -> *const KernelFn>(b"functions").unwrap()();
        Loaded { functions: std::slice::from_raw_parts(table, functions).to_vec(), _code: Box::new(library) }
    }
}

fn llvm(cpu: Option<&str>, program: &Program) -> Loaded {
    link(&Machine::new(None, cpu).unwrap().objects(program, "test_").unwrap(), program.functions.len())
}

#[cfg(feature = "mlir")]
fn mlir(program: &Program) -> Loaded {
    let text = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&text, esmc_mlir::text(program).unwrap()).unwrap();
    let checked = Command::new("mlir-opt-22").arg(text.path()).output().expect("scripts/setup installs mlir-opt-22");
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
    let objects = Machine::new(None, None).unwrap().objects_through(&esmc_mlir::Mlir, program, "test_");
    link(&objects.unwrap(), program.functions.len())
}

struct Backend {
    name: &'static str,
    /// The numbers of lanes to try.
    widths: &'static [usize],
    hot: bool,
    compile: fn(&Program) -> Loaded,
}

const BASELINE: &str = if cfg!(target_arch = "x86_64") { "x86-64" } else { "generic" };

const BACKENDS: &[Backend] = &[
    Backend { name: "jit", widths: &[1, 2], hot: true, compile: |program| jit(esmc_jit::compile(program)) },
    Backend {
        name: "baseline jit",
        widths: &[1, 2],
        hot: true,
        compile: |program| jit(esmc_jit::compile_for_baseline(program)),
    },
    Backend { name: "llvm", widths: &[1, 4, 32], hot: true, compile: |program| llvm(None, program) },
    Backend { name: "cold llvm", widths: &[1, 8], hot: false, compile: |program| llvm(None, program) },
    Backend { name: "baseline llvm", widths: &[2], hot: true, compile: |program| llvm(Some(BASELINE), program) },
    #[cfg(feature = "mlir")]
    Backend { name: "mlir", widths: &[1, 8], hot: true, compile: mlir },
    #[cfg(feature = "mlir")]
    Backend { name: "cold mlir", widths: &[2], hot: false, compile: mlir },
];

/// Writes one function for each case, on each backend at each width, and checks it.
pub fn on_every_backend<C>(cases: &[C], write: impl Fn(&C, &mut Writer), check: impl Fn(&C, &Compiled)) {
    for &Backend { name, widths, hot, compile } in BACKENDS {
        let all: Vec<_> = widths.iter().flat_map(|&lanes| cases.iter().map(move |case| (case, lanes))).collect();
        let body = |(number, &(case, lanes))| {
            let mut writer = Writer { lanes, ..Writer::default() };
            write(case, &mut writer);
            Body { name: format!("f{number}"), rules: Vec::new(), hot, kinds: writer.kinds, block: writer.block }
        };
        let program = Program { functions: all.iter().enumerate().map(body).collect(), ..Program::default() };
        let loaded = compile(&program);
        for (&(case, lanes), &function) in all.iter().zip(&loaded.functions) {
            check(case, &Compiled { label: format!("{name}, {lanes} lanes"), lanes, function });
        }
    }
}
