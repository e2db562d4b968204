//! The memrefs that a function takes.

use esmc_loops::ir::{Base, Body, Element, Inst, Op};

/// A memory, seen as elements of one type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Buffer {
    pub base: Base,
    pub element: Element,
}

/// The buffers that a function uses, in the order of its arguments.
pub(crate) fn buffers(body: &Body) -> Vec<Buffer> {
    let buffer = |inst: &Inst| match *inst {
        Inst::Let(_, Op::Load(address, _)) | Inst::Store { address, .. } | Inst::Prefetch(address) => {
            Some(Buffer { base: address.base, element: address.element })
        }
        Inst::Let(_, Op::AddressOf(base)) => Some(Buffer { base, element: Element::F64 }),
        _ => None,
    };
    let mut buffers: Vec<_> = body.instructions().filter_map(buffer).collect();
    buffers.sort_by_key(|buffer| (buffer.base.slot(), buffer.element as u8));
    buffers.dedup();
    buffers
}
