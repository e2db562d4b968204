//! Cuts a program into modules and compiles them side by side.
//!
//! The cut depends on the program alone, so the objects are the same on any number of cores.

use crate::{Error, Machine, function};
use esmc_loops::in_parallel;
use esmc_loops::ir::{Body, Program};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::support::get_llvm_version;
use inkwell::targets::{FileType, TargetMachine};
use inkwell::values::FunctionValue;
use inkwell::{AddressSpace, GlobalVisibility};

/// The passes for hot functions, as `opt -passes=` takes them. The scheduler has already numbered,
/// hoisted, ordered and vectorised, and this only shares the address arithmetic that the translation repeats.
const HOT_PASSES: &str = "early-cse";

/// A module takes no further function once it has this many instructions.
const MODULE_INSTRUCTIONS: usize = 2000;

/// The symbol of the table that holds the address of each function, in the program's order.
pub fn table_symbol(prefix: &str) -> String {
    format!("{prefix}table")
}

/// A way from loops to LLVM IR.
pub trait Translation: Sync {
    /// Passes that its hot functions need ahead of the usual ones.
    const PASSES: &str = "";

    /// A module that defines each body as a [`KernelFn`](esmc_plan::KernelFn) named `prefix` and then its name.
    fn translate<'c>(&self, context: &'c Context, bodies: &[&Body], prefix: &str) -> Result<Module<'c>, Error>;
}

/// This crate's own translation.
struct Direct;

impl Translation for Direct {
    fn translate<'c>(&self, context: &'c Context, bodies: &[&Body], prefix: &str) -> Result<Module<'c>, Error> {
        let module = context.create_module("esmc");
        for body in bodies {
            function::define(context, &module, prefix, body, |translator| translator.block(&body.block))?;
        }
        Ok(module)
    }
}

/// The functions of one module.
struct Part<'a> {
    bodies: Vec<&'a Body>,
    hot: bool,
    instructions: usize,
}

/// There is always a first part, which also holds the table.
fn partition(program: &Program) -> Result<Vec<Part<'_>>, Error> {
    if cfg!(debug_assertions) {
        program.verify().map_err(Error::Bug)?;
    }
    let mut parts = vec![Part { bodies: Vec::new(), hot: true, instructions: 0 }];
    for hot in [true, false] {
        for body in program.functions.iter().filter(|body| body.hot == hot) {
            let instructions = body.instructions().count();
            match parts.last_mut() {
                Some(part) if part.hot == hot && part.instructions < MODULE_INSTRUCTIONS => {
                    part.bodies.push(body);
                    part.instructions += instructions;
                }
                _ => parts.push(Part { bodies: vec![body], hot, instructions }),
            }
        }
    }
    Ok(parts)
}

impl Machine {
    /// Object files that together define the hidden table [`table_symbol`]. Every symbol starts with `prefix`.
    pub fn objects(&self, program: &Program, prefix: &str) -> Result<Vec<Vec<u8>>, Error> {
        self.objects_through(&Direct, program, prefix)
    }

    /// Likewise, with another way to LLVM IR.
    pub fn objects_through(
        &self,
        translation: &impl Translation,
        program: &Program,
        prefix: &str,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let parts: Vec<_> = partition(program)?.into_iter().enumerate().collect();
        let objects = in_parallel(&parts, |(number, part)| {
            let context = Context::create();
            let generator = self.generator(part.hot)?;
            let module = self.module(translation, &context, &generator, part, prefix)?;
            if *number == 0 {
                add_table(&context, &module, program, prefix);
            }
            Ok(generator.write_to_memory_buffer(&module, FileType::Object)?.as_slice().to_vec())
        });
        objects.into_iter().collect()
    }

    /// Everything that shapes the result of [`Machine::objects`], as bytes: the version of LLVM, its settings and
    /// passes, and the bitcode of each module. It takes a small part of the time that the objects do.
    pub fn recipe(&self, program: &Program, prefix: &str) -> Result<Vec<u8>, Error> {
        let parts: Vec<_> = partition(program)?.into_iter().enumerate().collect();
        let recipes = in_parallel(&parts, |(number, part)| {
            let context = Context::create();
            let module = self.translated(&Direct, &context, part, prefix)?;
            if *number == 0 {
                add_table(&context, &module, program, prefix);
            }
            let settings = format!("{:?} {:?} {HOT_PASSES}\n", get_llvm_version(), self.settings(part.hot));
            Ok([settings.as_bytes(), module.write_bitcode_to_memory().as_slice()].concat())
        });
        Ok(recipes.into_iter().collect::<Result<Vec<_>, Error>>()?.concat())
    }

    /// The program as one module of LLVM IR, as the code generator gets it.
    pub fn llvm_text(&self, program: &Program) -> Result<String, Error> {
        let context = Context::create();
        let whole = context.create_module("esmc");
        for part in partition(program)? {
            whole.link_in_module(self.module(&Direct, &context, &self.generator(part.hot)?, &part, "")?)?;
        }
        let text = whole.print_to_string();
        Ok(annotate(&text.to_string_lossy(), program, ";", |line| {
            Some(line.strip_prefix("define hidden void @")?.split_once('(')?.0)
        }))
    }

    /// The assembly of each module, one after another.
    pub fn assembly(&self, program: &Program) -> Result<String, Error> {
        let listings = in_parallel(&partition(program)?, |part| {
            let context = Context::create();
            let generator = self.generator(part.hot)?;
            let module = self.module(&Direct, &context, &generator, part, "")?;
            let listing = generator.write_to_memory_buffer(&module, FileType::Assembly)?;
            Ok(String::from_utf8_lossy(listing.as_slice()).trim_end_matches('\0').to_owned())
        });
        let text: String = listings.into_iter().collect::<Result<_, Error>>()?;
        Ok(annotate(&text, program, if self.is_x86() { "#" } else { "//" }, |line| line.strip_suffix(':')))
    }

    fn translated<'c>(
        &self,
        translation: &impl Translation,
        context: &'c Context,
        part: &Part,
        prefix: &str,
    ) -> Result<Module<'c>, Error> {
        let module = translation.translate(context, &part.bodies, prefix)?;
        for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
            self.claim(function);
            if function.get_linkage() == Linkage::External {
                hide(function);
            }
        }
        Ok(module)
    }

    /// A part as the code generator gets it.
    fn module<'c, T: Translation>(
        &self,
        translation: &T,
        context: &'c Context,
        generator: &TargetMachine,
        part: &Part,
        prefix: &str,
    ) -> Result<Module<'c>, Error> {
        let module = self.translated(translation, context, part, prefix)?;
        module.set_triple(&generator.get_triple());
        module.set_data_layout(&generator.get_target_data().get_data_layout());
        if cfg!(debug_assertions) {
            module.verify()?;
        }
        for passes in [T::PASSES, HOT_PASSES].into_iter().filter(|passes| part.hot && !passes.is_empty()) {
            module.run_passes(passes, generator, PassBuilderOptions::create())?;
        }
        Ok(module)
    }
}

fn hide(function: FunctionValue) {
    function.as_global_value().set_visibility(GlobalVisibility::Hidden);
}

fn add_table<'c>(context: &'c Context, module: &Module<'c>, program: &Program, prefix: &str) {
    let address = |body: &Body| {
        let name = format!("{prefix}{}", body.name);
        let declare = || module.add_function(&name, function::signature(context), Some(Linkage::External));
        let function = module.get_function(&name).unwrap_or_else(declare);
        hide(function);
        function.as_global_value().as_pointer_value()
    };
    let addresses: Vec<_> = program.functions.iter().map(address).collect();
    let array = context.ptr_type(AddressSpace::default()).const_array(&addresses);
    let table = module.add_global(array.get_type(), None, &table_symbol(prefix));
    table.set_initializer(&array);
    table.set_constant(true);
    table.set_visibility(GlobalVisibility::Hidden);
}

/// Puts each function's rules, as a comment, before the line that `opens` it.
fn annotate(text: &str, program: &Program, mark: &str, opens: fn(&str) -> Option<&str>) -> String {
    let bodies: std::collections::HashMap<_, _> = program.functions.iter().map(|body| (&*body.name, body)).collect();
    let mut annotated = String::with_capacity(text.len());
    for line in text.lines() {
        annotated.extend(opens(line).and_then(|name| bodies.get(name)).map(|body| body.comment(mark)));
        annotated.extend([line, "\n"]);
    }
    annotated
}
