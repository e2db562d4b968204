//! The code for a Krylov method. Each part is compiled when a run first asks for it.

use super::fill;
use crate::Execution;
use esmc_driver::{Error, Executable, Request, compile_completed};
use esmc_isolate::{Coefficients, Direction, Family};
use esmc_ode::Fill;
use esmc_plan::lanes::Factoring;
use esmc_tape::Tape;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub struct Code {
    /// The model's adapted tape.
    tape: Arc<Tape>,
    execution: Execution,
    fill: OnceLock<Fill>,
    products: OnceLock<Result<Executable, Error>>,
    /// For each kind that has been tried.
    blocks: Mutex<HashMap<Kind, Arc<BlockCode>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    /// The directions that lie within a block.
    within: Vec<Direction>,
    is_transposed: bool,
}

pub struct BlockCode {
    pub grid: Executable,
    pub families: Vec<FamilyCode>,
    /// Whether every state lies in a block.
    pub is_whole: bool,
}

pub struct FamilyCode {
    pub family: Family,
    pub coefficients: Coefficients,
    pub code: Executable,
    pub factoring: Factoring,
}

impl Code {
    pub fn new(tape: Arc<Tape>, execution: Execution) -> Self {
        Code { tape, execution, fill: OnceLock::new(), products: OnceLock::new(), blocks: Mutex::default() }
    }

    /// What the model's structure shows of the factors of its whole Jacobian.
    pub fn fill(&self) -> Fill {
        *self.fill.get_or_init(|| fill::estimate(&self.tape))
    }

    pub fn products(&self) -> Result<&Executable, Error> {
        let request = self.execution.request();
        let compile = || self.compile(esmc_driver::products(&self.tape, &request)?, &request);
        self.products.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    pub fn blocks(&self, within: &[Direction], is_transposed: bool) -> Result<Arc<BlockCode>, Error> {
        let mut known = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let kind = Kind { within: within.to_vec(), is_transposed };
        if !known.contains_key(&kind) {
            known.insert(kind.clone(), Arc::new(self.compile_blocks(&kind)?));
        }
        Ok(known[&kind].clone())
    }

    /// All that has been compiled so far.
    pub fn executables(&self) -> Vec<Executable> {
        let blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let of_blocks = blocks.values().flat_map(|code| code.families.iter().map(|one| &one.code).chain([&code.grid]));
        of_blocks.chain(self.products.get().into_iter().flatten()).cloned().collect()
    }

    fn compile_blocks(&self, Kind { within, is_transposed }: &Kind) -> Result<BlockCode, Error> {
        let request = self.execution.request();
        let tapes = esmc_driver::blocks(&self.tape, within, *is_transposed, &request)?;
        let mut families = Vec::new();
        for esmc_driver::FamilyBlocks { family, coefficients, tape, factoring, request } in tapes.families {
            families.push(FamilyCode { code: self.compile(tape, &request)?, family, coefficients, factoring });
        }
        let is_whole = families.len() == Family::all(&self.tape.interface, within).len();
        Ok(BlockCode { grid: self.compile(tapes.grid, &request)?, families, is_whole })
    }

    fn compile(&self, tape: Tape, request: &Request) -> Result<Executable, Error> {
        compile_completed(tape, self.execution.backend, request)
    }
}
