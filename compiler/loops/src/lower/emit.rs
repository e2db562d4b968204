//! Builds a function. An operation is made once, in the outermost block that has its operands and is not above the
//! floor, so that whatever does not change in a loop lands before it.

use crate::ir::{Address, Binary, Body, Carry, Compare, Inst, Op, Reg, RegKind};
use esmc_plan::{Type, entity};
use rustc_hash::FxHashMap;

entity! {
    /// A list of instructions.
    Block
}

pub const INT: RegKind = RegKind { ty: Type::Int, lanes: 1 };

/// Scalar integers from `start` up to `end`, which they do not reach.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Reg,
    pub end: Reg,
}

struct RegData {
    kind: RegKind,
    home: Block,
    /// None if a loop or a branch defines it.
    op: Option<Op>,
}

#[derive(Default)]
struct BlockData {
    /// How many blocks enclose it.
    depth: usize,
    insts: Vec<Inst>,
}

pub struct Emitter {
    regs: Vec<RegData>,
    blocks: Vec<BlockData>,
    /// The blocks that enclose the current point, outermost first.
    chain: Vec<Block>,
    numbering: FxHashMap<(Op, RegKind, Block), Reg>,
    /// The stores that are kept back, while they are.
    held: Option<Vec<Inst>>,
    /// No operation but a literal goes above this block.
    pub floor: Block,
}

/// A block that is being filled, and what to return to.
pub struct Opened {
    pub block: Block,
    hidden: Vec<Block>,
    floor: Block,
}

impl Emitter {
    pub fn new() -> Self {
        let root = Block::new(0);
        Emitter {
            regs: Vec::new(),
            blocks: vec![BlockData::default()],
            chain: vec![root],
            numbering: FxHashMap::default(),
            held: None,
            floor: root,
        }
    }

    pub fn finish(mut self) -> Body {
        Body {
            kinds: self.regs.iter().map(|reg| reg.kind).collect(),
            block: self.blocks.swap_remove(0).insts,
            ..Body::default()
        }
    }

    /// The function's own `begin` and `end`.
    pub fn span(&mut self) -> Span {
        Span { start: self.emit(Op::Begin, INT), end: self.emit(Op::End, INT) }
    }

    pub fn kind(&self, reg: Reg) -> RegKind {
        self.regs[reg.index()].kind
    }

    /// The block that defines a register.
    pub fn home(&self, reg: Reg) -> Block {
        self.regs[reg.index()].home
    }

    fn op(&self, reg: Reg) -> Option<&Op> {
        self.regs[reg.index()].op.as_ref()
    }

    pub fn depth(&self, block: Block) -> usize {
        self.blocks[block.index()].depth
    }

    pub fn root(&self) -> Block {
        self.chain[0]
    }

    pub fn innermost(&self) -> Block {
        self.chain[self.chain.len() - 1]
    }

    /// Whether a block encloses the current point.
    pub fn is_open(&self, block: Block) -> bool {
        self.chain.get(self.depth(block)) == Some(&block)
    }

    /// The inner of two open blocks.
    pub fn deeper(&self, a: Block, b: Block) -> Block {
        if self.depth(a) >= self.depth(b) { a } else { b }
    }

    /// A register that a loop or a branch defines.
    pub fn fresh(&mut self, kind: RegKind, home: Block) -> Reg {
        self.regs.push(RegData { kind, home, op: None });
        Reg::new(self.regs.len() - 1)
    }

    /// The register that holds the result of an operation.
    pub fn emit(&mut self, op: Op, kind: RegKind) -> Reg {
        let operands = op.operands();
        let floor = if operands.is_empty() && !matches!(op, Op::Load(..)) { self.root() } else { self.floor };
        let home = operands.iter().fold(floor, |home, &operand| self.deeper(home, self.home(operand)));
        let key = (op, kind, home);
        if let Some(&known) = self.numbering.get(&key) {
            return known;
        }
        let reg = Reg::new(self.regs.len());
        let (op, ..) = &key;
        self.regs.push(RegData { kind, home, op: Some(op.clone()) });
        self.push(home, Inst::Let(reg, op.clone()));
        self.numbering.insert(key, reg);
        reg
    }

    /// Stores at the current point.
    pub fn store(&mut self, address: Address, value: Reg) {
        let store = Inst::Store { address, value };
        match &mut self.held {
            Some(held) => held.push(store),
            None => self.push(self.innermost(), store),
        }
    }

    /// Keeps stores back until they are released, in the same block.
    pub fn hold_stores(&mut self) {
        self.held = Some(Vec::new());
    }

    pub fn release_stores(&mut self) {
        self.held.take().into_iter().flatten().for_each(|store| self.push(self.innermost(), store));
    }

    pub fn push(&mut self, block: Block, inst: Inst) {
        self.blocks[block.index()].insts.push(inst);
    }

    /// Starts a block within an open one. The blocks within that one are hidden meanwhile.
    pub fn open(&mut self, parent: Block) -> Opened {
        let block = Block::new(self.blocks.len());
        let depth = self.depth(parent) + 1;
        self.blocks.push(BlockData { depth, insts: Vec::new() });
        let opened = Opened { block, hidden: self.chain.split_off(depth), floor: self.floor };
        self.floor = if self.is_open(self.floor) { self.floor } else { parent };
        self.chain.push(block);
        opened
    }

    pub fn close(&mut self, opened: Opened) -> Vec<Inst> {
        self.chain.pop();
        self.chain.extend(opened.hidden);
        self.floor = opened.floor;
        std::mem::take(&mut self.blocks[opened.block.index()].insts)
    }

    /// Ends a block as the body of a loop in the block that it was opened in.
    pub fn close_loop(
        &mut self,
        opened: Opened,
        index: Reg,
        Span { start, end }: Span,
        step: i64,
        carried: Vec<Carry>,
    ) {
        let parent = self.chain[self.chain.len() - 2];
        let body = self.close(opened);
        self.push(parent, Inst::Loop { index, start, end, step, carried, body });
    }

    pub fn int(&mut self, x: i64) -> Reg {
        self.emit(Op::Int(x), INT)
    }

    pub fn as_int(&self, reg: Reg) -> Option<i64> {
        if let Some(&Op::Int(x)) = self.op(reg) { Some(x) } else { None }
    }

    /// A literal of the same kind as a register.
    pub fn like(&mut self, reg: Reg, x: i64) -> Reg {
        let kind = self.kind(reg);
        self.emit(if kind.ty == Type::Int { Op::Int(x) } else { Op::Float((x as f64).to_bits()) }, kind)
    }

    /// An operation, folded where its operands are integer literals that decide it.
    pub fn binary(&mut self, op: Binary, a: Reg, b: Reg) -> Reg {
        match (op, self.as_int(a), self.as_int(b)) {
            (Binary::Add, Some(x), Some(y)) => self.like(a, x.wrapping_add(y)),
            (Binary::Sub, Some(x), Some(y)) => self.like(a, x.wrapping_sub(y)),
            (Binary::Mul, Some(x), Some(y)) => self.like(a, x.wrapping_mul(y)),
            (Binary::Add | Binary::Sub, _, Some(0)) | (Binary::Mul | Binary::Div, _, Some(1)) => a,
            (Binary::Add, Some(0), _) | (Binary::Mul, Some(1), _) => b,
            (Binary::Mul | Binary::And, _, Some(0)) => b,
            _ => self.emit(Op::Binary(op, a, b), self.kind(a)),
        }
    }

    /// An operation with a literal as its second operand.
    pub fn with(&mut self, op: Binary, a: Reg, x: i64) -> Reg {
        let b = self.like(a, x);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Reg, b: Reg) -> Reg {
        self.emit(Op::Compare(op, a, b), RegKind { ty: Type::Bool, ..self.kind(a) })
    }

    pub fn select(&mut self, condition: Reg, a: Reg, b: Reg) -> Reg {
        self.emit(Op::Select(condition, a, b), self.kind(a))
    }

    /// `b` if it is less than `a`, else `a`.
    pub fn min(&mut self, a: Reg, b: Reg) -> Reg {
        let is_less = self.compare(Compare::Lt, b, a);
        self.select(is_less, b, a)
    }

    /// `b` if it is greater than `a`, else `a`.
    pub fn max(&mut self, a: Reg, b: Reg) -> Reg {
        let is_greater = self.compare(Compare::Lt, a, b);
        self.select(is_greater, b, a)
    }

    pub fn convert(&mut self, ty: Type, a: Reg) -> Reg {
        if self.kind(a).ty == ty { a } else { self.emit(Op::Convert(a), RegKind { ty, ..self.kind(a) }) }
    }

    pub fn splat(&mut self, scalar: Reg, lanes: usize) -> Reg {
        let kind = RegKind { lanes, ..self.kind(scalar) };
        match self.op(scalar) {
            _ if lanes == 1 => scalar,
            Some(literal @ (Op::Float(_) | Op::Int(_) | Op::Bool(_))) => self.emit(literal.clone(), kind),
            _ => self.emit(Op::Splat(scalar), kind),
        }
    }

    /// One lane of a vector. Subscripts are taken from where the vector came from, which is cheaper than from it.
    pub fn extract(&mut self, vector: Reg, lane: usize) -> Reg {
        self.extract_within(vector, lane, 4)
    }

    fn extract_within(&mut self, vector: Reg, lane: usize, depth: usize) -> Reg {
        let kind = RegKind { lanes: 1, ..self.kind(vector) };
        let floor = self.floor;
        match self.op(vector).cloned() {
            _ if self.kind(vector).lanes == 1 => vector,
            Some(literal @ (Op::Float(_) | Op::Int(_))) => self.emit(literal, kind),
            Some(Op::Ramp(step)) => self.int(step.wrapping_mul(lane as i64)),
            Some(Op::Splat(scalar)) => scalar,
            Some(Op::Pack(scalars)) => scalars[lane],
            Some(Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul), a, b))
                if kind.ty == Type::Int && depth > 0 =>
            {
                let a = self.extract_within(a, lane, depth - 1);
                let b = self.extract_within(b, lane, depth - 1);
                self.binary(op, a, b)
            }
            Some(Op::Load(address, None))
                if kind.ty == Type::Int && address.index.is_none_or(|x| self.kind(x).lanes == 1) =>
            {
                let offset = address.offset + lane as i64 * address.element.bytes();
                self.floor = self.home(vector);
                let scalar = self.emit(Op::Load(Address { offset, ..address }, None), kind);
                self.floor = floor;
                scalar
            }
            _ => self.emit(Op::Extract(vector, lane), kind),
        }
    }
}
