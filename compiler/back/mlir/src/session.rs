//! An MLIR context, and the verified module of some functions.

use crate::function;
use esmc_llvm::Error;
use esmc_loops::ir::{Body, Inst, Op, Program};
use melior::Context;
use melior::dialect::DialectRegistry;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::ir::{BlockLike, Location, Module};
use melior::utility::register_all_dialects;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// A context for one thread, which keeps its diagnostics instead of printing them.
pub(crate) struct Session {
    pub context: Context,
    diagnostics: Arc<Mutex<String>>,
}

impl Session {
    pub fn new() -> Session {
        let registry = DialectRegistry::new();
        register_all_dialects(&registry);
        let context = Context::new_with_registry(&registry, false);
        for dialect in ["func", "scf", "arith", "math", "vector", "memref"] {
            context.get_or_load_dialect(dialect);
        }
        let diagnostics = Arc::<Mutex<String>>::default();
        let log = diagnostics.clone();
        context.attach_diagnostic_handler(move |diagnostic| {
            log.lock().map(|mut log| log.push_str(&format!("; {diagnostic}"))).is_ok()
        });
        Session { context, diagnostics }
    }

    /// An error that says what failed, and what MLIR had to say.
    pub fn failure(&self, what: impl std::fmt::Display) -> Error {
        Error::Bug(format!("{what}{}", self.diagnostics.lock().map(|log| log.clone()).unwrap_or_default()))
    }

    /// A module that defines each body under `name(body)`.
    pub fn module<'a>(
        &self,
        bodies: impl IntoIterator<Item = &'a Body>,
        name: impl Fn(&Body) -> String,
    ) -> Result<Module<'_>, Error> {
        let module = Module::new(Location::unknown(&self.context));
        let mut callees = BTreeSet::new();
        for body in bodies {
            callees.extend(body.instructions().filter_map(|inst| match inst {
                Inst::Let(_, Op::Call(name, _)) => Some(*name),
                _ => None,
            }));
            let function = function::translate(&self.context, body, &name(body));
            module.body().append_operation(function.map_err(|why| self.failure(why))?);
        }
        for name in callees {
            let declaration = function::declare(&self.context, name);
            module.body().append_operation(declaration.map_err(|why| self.failure(why))?);
        }
        if module.as_operation().verify() {
            Ok(module)
        } else {
            Err(self.failure("MLIR's verifier refuses the module"))
        }
    }
}

/// The program as a verified module, in which each operation's location names the rules of its function.
pub fn text(program: &Program) -> Result<String, Error> {
    let session = Session::new();
    let module = session.module(&program.functions, |body| body.name.clone())?;
    let flags = OperationPrintingFlags::new().enable_debug_info(true, false);
    module.as_operation().to_string_with_flags(flags).map_err(|why| session.failure(why))
}
