//! Drops the operations of a function that nothing uses.

use crate::ir::{Body, Inst, Reg};

pub fn tidy(body: &mut Body) {
    drop_unused(&mut body.block, &mut vec![false; body.kinds.len()]);
}

/// Goes backwards, so that every use of a register is seen before its definition.
fn drop_unused(block: &mut Vec<Inst>, used: &mut [bool]) {
    fn mark(used: &mut [bool], regs: impl IntoIterator<Item = Reg>) {
        regs.into_iter().for_each(|reg| used[reg.index()] = true);
    }
    block.reverse();
    block.retain_mut(|inst| {
        match inst {
            Inst::Let(reg, _) if !used[reg.index()] => return false,
            Inst::Let(_, op) => mark(used, op.operands()),
            Inst::Store { address, value, .. } => mark(used, address.index.into_iter().chain([*value])),
            Inst::Prefetch(address) => mark(used, address.index),
            Inst::Loop { start, end, carried, body, .. } => {
                mark(used, carried.iter().flat_map(|carry| [carry.init, carry.next]).chain([*start, *end]));
                drop_unused(body, used);
            }
            Inst::If { condition, arms, results } => {
                mark(used, results.iter().flat_map(|&(_, sources)| sources).chain([*condition]));
                arms.iter_mut().for_each(|arm| drop_unused(arm, used));
            }
        }
        true
    });
    block.reverse();
}
