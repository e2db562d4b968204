//! What a backend asks about a whole function before it translates it.

use crate::ir::{Base, Body, Inst, Op};
use esmc_plan::{KEPT, PORTS, SLAB};

impl Base {
    /// Its position in a function's `bases`. The scratch is an argument of its own.
    pub fn slot(self) -> Option<usize> {
        match self {
            Base::Kept => Some(KEPT),
            Base::Slab => Some(SLAB),
            Base::Port(port) => Some(PORTS + port.index()),
            Base::Scratch => None,
        }
    }
}

impl Body {
    /// Every instruction, nested ones included, in the order of the text.
    pub fn instructions(&self) -> impl Iterator<Item = &Inst> {
        let mut open = vec![self.block.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(inst) = open.last_mut()?.next() else {
                    open.pop();
                    continue;
                };
                match inst {
                    Inst::Loop { body, .. } => open.push(body.iter()),
                    Inst::If { arms, .. } => open.extend(arms.iter().rev().map(|arm| arm.iter())),
                    Inst::Let(..) | Inst::Store { .. } | Inst::Prefetch(_) => {}
                }
                return Some(inst);
            }
        })
    }

    /// The slots of `bases` that it uses, in order.
    pub fn slots(&self) -> Vec<usize> {
        let slot = |inst: &Inst| match inst {
            Inst::Let(_, Op::Load(address, _)) | Inst::Store { address, .. } | Inst::Prefetch(address) => {
                address.base.slot()
            }
            Inst::Let(_, Op::AddressOf(base)) => base.slot(),
            _ => None,
        };
        self.instructions().filter_map(slot).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Its name and its rules, as lines of a comment that start with `mark`. No name can break out of its line.
    pub fn comment(&self, mark: &str) -> String {
        let rules = self.rules.iter().map(|rule| format!("{mark}   {}\n", rule.escape_debug()));
        std::iter::once(format!("{mark} {}\n", self.name)).chain(rules).collect()
    }
}
