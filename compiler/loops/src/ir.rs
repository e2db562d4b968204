//! Loops: the form that every native backend translates, one operation at a time.
//!
//! A function is structured and in single-assignment form. A register is visible from its definition to the end of
//! the block that defines it, nested blocks included. All operands of an operation have the lanes of its result,
//! unless it says otherwise. Floats are IEEE, with no contraction and no reassociation; integers wrap.

use esmc_plan::{Plan, Port, Type, entity};

/// A whole scheduled model.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// One for each [`Function`](esmc_plan::Function) of the plan. None calls another.
    pub functions: Vec<Body>,
    /// When the runtime calls them.
    pub plan: Plan,
}

/// One function, with the signature [`KernelFn`](esmc_plan::KernelFn).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// A C identifier, unique in the program, such as `rhs_3`.
    pub name: String,
    /// The names of the rules that it computes. They may hold any text.
    pub rules: Vec<String>,
    /// Whether it runs on every call. If not, compile time matters more than its speed.
    pub hot: bool,
    /// The kind of each register.
    pub kinds: Vec<RegKind>,
    /// What it does.
    pub block: Vec<Inst>,
}

entity! {
    /// A register of one function.
    Reg
}

/// The type of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegKind {
    /// The type of each lane.
    pub ty: Type,
    /// A power of two; 1 for a scalar.
    pub lanes: usize,
}

/// A memory that a function can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// The kept arena.
    Kept,
    /// The slab.
    Slab,
    /// The thread's scratch.
    Scratch,
    /// A buffer of the host.
    Port(Port),
}

/// How a number lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// A binary64.
    F64,
    /// A binary32.
    F32,
    /// A signed integer that is widened when loaded and truncated when stored.
    I32,
    /// An integer.
    I64,
}

impl Element {
    /// Its size.
    pub fn bytes(self) -> i64 {
        if matches!(self, Element::F32 | Element::I32) { 4 } else { 8 }
    }

    /// The type of the register that holds it.
    pub fn ty(self) -> Type {
        match self {
            Element::F64 => Type::F64,
            Element::F32 => Type::F32,
            Element::I32 | Element::I64 => Type::Int,
        }
    }
}

/// `base + offset + index * element.bytes()`, aligned to the element only.
///
/// With a scalar index the lanes are consecutive elements. With a vector index each lane has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The memory.
    pub base: Base,
    /// In bytes; it may be negative or exceed 32 bits.
    pub offset: i64,
    /// An integer; 0 if absent.
    pub index: Option<Reg>,
    /// What lies there.
    pub element: Element,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Inst {
    /// Defines a register.
    Let(Reg, Op),
    /// Writes every lane of `value`.
    Store {
        /// Where. Lanes go to different elements.
        address: Address,
        /// What.
        value: Reg,
    },
    /// A hint that the line at an address with a scalar index will be read soon. It may be any address at all.
    Prefetch(Address),
    /// `for (index = start; index < end; index += step) body`, on scalar integers.
    Loop {
        /// Defined within the body.
        index: Reg,
        /// The first index.
        start: Reg,
        /// No iteration runs if this is not above `start`.
        end: Reg,
        /// Positive.
        step: i64,
        /// What one iteration hands to the next.
        carried: Vec<Carry>,
        /// One iteration.
        body: Vec<Inst>,
    },
    /// Runs one of two blocks.
    If {
        /// A scalar condition.
        condition: Reg,
        /// The block for when it holds, and the block for when it does not.
        arms: [Vec<Inst>; 2],
        /// Registers that are defined after it, each with its source at the end of either arm.
        results: Vec<(Reg, [Reg; 2])>,
    },
}

/// A value that is carried around a loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Carry {
    /// Its value before the loop.
    pub init: Reg,
    /// Defined within the body: its value at the start of an iteration.
    pub current: Reg,
    /// Its value at the end of the body.
    pub next: Reg,
    /// Defined after the loop: its last value.
    pub result: Reg,
}

/// An operation. The kind of its result is that of the register that it defines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The float that equals the binary64 with these bits, in every lane.
    Float(u64),
    /// This integer in every lane.
    Int(i64),
    /// This condition in every lane.
    Bool(bool),
    /// The integers `0, step, 2 * step` and so on.
    Ramp(i64),
    /// The function's `begin`.
    Begin,
    /// The function's `end`.
    End,
    /// The address of a memory, as a scalar integer.
    AddressOf(Base),
    /// A scalar in every lane.
    Splat(Reg),
    /// One lane of a vector of numbers, as a scalar.
    Extract(Reg, usize),
    /// Whether a vector of conditions holds in any lane, as a scalar.
    Any(Reg),
    /// A vector from one scalar number for each lane.
    Pack(Vec<Reg>),
    /// Lanes of two vectors of numbers of one kind, counted through the first and then the second.
    Shuffle(Reg, Reg, Vec<usize>),
    /// See [`Unary`].
    Unary(Unary, Reg),
    /// See [`Binary`].
    Binary(Binary, Reg, Reg),
    /// `a * b + c`, rounded once.
    Fma(Reg, Reg, Reg),
    /// A comparison of floats or of signed integers. With a NaN only `Ne` holds.
    Compare(Compare, Reg, Reg),
    /// The second operand where the first holds, else the third. They are numbers.
    Select(Reg, Reg, Reg),
    /// Between the float types; from an integer, to nearest; to an integer, of a whole float within ±2^53.
    Convert(Reg),
    /// The same bits, between a binary64 and an integer.
    Bitcast(Reg),
    /// Calls the runtime's C function `esmc_NAME`, such as `esmc_sin`, on a scalar binary64. It is pure.
    Call(&'static str, Reg),
    /// Reads memory. With a mask, lanes where it does not hold give 0 and touch no memory.
    Load(Address, Option<Reg>),
}

/// The functions that are called only for a huge argument, since `expand` has written out the rest.
pub const RARE_CALLS: [&str; 3] = ["sin", "cos", "tan"];

/// Operations on one operand: a float, but a condition for `Not`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Flips the sign.
    Neg,
    /// Clears the sign.
    Abs,
    /// The square root.
    Sqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// The opposite condition.
    Not,
}

/// Operations on two operands of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Of floats or integers.
    Add,
    /// Of floats or integers.
    Sub,
    /// Of floats or integers.
    Mul,
    /// Of floats; or of an integer that is not negative by a positive one, rounded down.
    Div,
    /// Of conditions, or of the bits of integers or floats.
    And,
    /// Likewise.
    Or,
    /// Of an integer, by the same count from 0 to 63 in every lane.
    Shl,
    /// Likewise, filling with zeros.
    Shr,
}

/// Comparisons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
}

impl Body {
    /// The kind of a register.
    pub fn kind(&self, reg: Reg) -> RegKind {
        self.kinds[reg.index()]
    }
}

impl Op {
    /// The registers that it reads.
    pub fn operands(&self) -> smallvec::SmallVec<[Reg; 4]> {
        use smallvec::smallvec;
        match *self {
            Op::Float(_) | Op::Int(_) | Op::Bool(_) | Op::Ramp(_) | Op::Begin | Op::End | Op::AddressOf(_) => {
                smallvec![]
            }
            Op::Splat(a) | Op::Extract(a, _) | Op::Unary(_, a) | Op::Convert(a) | Op::Bitcast(a) => smallvec![a],
            Op::Any(a) | Op::Call(_, a) => smallvec![a],
            Op::Binary(_, a, b) | Op::Compare(_, a, b) | Op::Shuffle(a, b, _) => smallvec![a, b],
            Op::Fma(a, b, c) | Op::Select(a, b, c) => smallvec![a, b, c],
            Op::Pack(ref regs) => regs[..].into(),
            Op::Load(address, mask) => address.index.into_iter().chain(mask).collect(),
        }
    }
}
