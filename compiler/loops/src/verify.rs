//! Checks the loop form, so that a scheduler's mistake is named before a backend trips over it.
//!
//! 1. Function names are distinct C identifiers, and the plan calls only functions that exist.
//! 2. A register has a power of two of lanes, is defined once, and is used only where it is visible.
//! 3. Operands and results have the types and the lanes that their operation states.
//! 4. A loop's step is positive.

use crate::ir::{Address, Binary, Body, Carry, Inst, Op, Program, Reg, RegKind, Unary};
use esmc_plan::{Step, Type};
use rustc_hash::FxHashSet;

type Checked<T = ()> = Result<T, String>;

const INT: RegKind = RegKind { ty: Type::Int, lanes: 1 };
const BOOL: RegKind = RegKind { ty: Type::Bool, lanes: 1 };
const F64: RegKind = RegKind { ty: Type::F64, lanes: 1 };

impl Program {
    /// Says which rule of the loop form is broken, and where.
    pub fn verify(&self) -> Result<(), String> {
        let mut names = FxHashSet::default();
        for body in &self.functions {
            let name = &body.name;
            let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_identifier || !names.insert(name) {
                return Err(format!("the function name {name:?} is not a unique identifier"));
            }
            let mut scope = Scope { body, defined: vec![false; body.kinds.len()], visible: FxHashSet::default() };
            scope.block(&body.block, &|_| Ok(())).map_err(|why| format!("in {name}: {why}"))?;
        }
        let plan = &self.plan;
        let entries = plan.entries.iter().flat_map(|entry| &entry.steps);
        for step in plan.constant.iter().chain(&plan.segment).chain(&plan.observe.steps).chain(entries) {
            if let Step::Kernel(kernel) = step {
                let exist = kernel.stages.iter().all(|stage| stage.function.index() < self.functions.len());
                require(exist, "the plan calls a function that does not exist")?;
            }
        }
        Ok(())
    }
}

fn require(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

struct Scope<'a> {
    body: &'a Body,
    defined: Vec<bool>,
    visible: FxHashSet<Reg>,
}

impl Scope<'_> {
    fn declared(&self, reg: Reg) -> Checked<RegKind> {
        self.body.kinds.get(reg.index()).copied().ok_or_else(|| format!("{reg} has no kind"))
    }

    fn define(&mut self, reg: Reg) -> Checked {
        require(self.declared(reg)?.lanes.is_power_of_two(), "the lanes are not a power of two")?;
        if std::mem::replace(&mut self.defined[reg.index()], true) {
            return Err(format!("{reg} is defined twice"));
        }
        self.visible.insert(reg);
        Ok(())
    }

    fn kind(&self, reg: Reg) -> Checked<RegKind> {
        if self.visible.contains(&reg) { self.declared(reg) } else { Err(format!("{reg} is not visible")) }
    }

    fn expect(&self, reg: Reg, wanted: RegKind) -> Checked {
        let kind = self.kind(reg)?;
        if kind == wanted { Ok(()) } else { Err(format!("{reg} is {kind}, not {wanted}")) }
    }

    /// Checks a block, and then `at_end` while the block's registers are still visible.
    fn block(&mut self, block: &[Inst], at_end: &dyn Fn(&Self) -> Checked) -> Checked {
        let mut own = Vec::new();
        for inst in block {
            let first = own.len();
            match inst {
                Inst::Let(reg, op) => {
                    self.operation(self.declared(*reg)?, op).map_err(|why| format!("{reg} = {op}: {why}"))?;
                    own.push(*reg);
                }
                Inst::Store { address, value } => {
                    self.address(address, self.kind(*value)?)
                        .map_err(|why| format!("store {address}, {value}: {why}"))?;
                }
                Inst::Prefetch(address) => address.index.map_or(Ok(()), |index| self.expect(index, INT))?,
                Inst::Loop { index, start, end, step, carried, body } => {
                    self.expect(*start, INT).and(self.expect(*end, INT))?;
                    require(*step > 0, "a loop's step is not positive")?;
                    self.repeat(*index, carried, body)?;
                    own.extend(carried.iter().map(|carry| carry.result));
                }
                Inst::If { condition, arms, results } => {
                    self.expect(*condition, BOOL)?;
                    for (side, arm) in arms.iter().enumerate() {
                        self.block(arm, &|scope| {
                            results.iter().try_for_each(|(reg, from)| scope.expect(from[side], scope.declared(*reg)?))
                        })?;
                    }
                    own.extend(results.iter().map(|&(reg, _)| reg));
                }
            }
            own[first..].iter().try_for_each(|&reg| self.define(reg))?;
        }
        at_end(self)?;
        own.iter().for_each(|reg| _ = self.visible.remove(reg));
        Ok(())
    }

    fn repeat(&mut self, index: Reg, carried: &[Carry], body: &[Inst]) -> Checked {
        let fit = |scope: &Self, pick: fn(&Carry) -> Reg| {
            carried.iter().try_for_each(|carry| scope.expect(pick(carry), scope.declared(carry.result)?))
        };
        fit(self, |carry| carry.init)?;
        let inner = || carried.iter().map(|carry| carry.current).chain([index]);
        inner().try_for_each(|reg| self.define(reg))?;
        self.expect(index, INT).and(fit(self, |carry| carry.current))?;
        self.block(body, &|scope| fit(scope, |carry| carry.next))?;
        inner().for_each(|reg| _ = self.visible.remove(&reg));
        Ok(())
    }

    fn address(&self, address: &Address, kind: RegKind) -> Checked {
        require(kind.ty == address.element.ty(), "the element is of another type")?;
        let index = address.index.map_or(Ok(INT), |index| self.kind(index))?;
        require(index.ty == Type::Int && [1, kind.lanes].contains(&index.lanes), "the index is of the wrong kind")
    }

    fn operation(&self, kind: RegKind, op: &Op) -> Checked {
        let RegKind { ty, lanes } = kind;
        let float = ty.is_float();
        let int = ty == Type::Int;
        let bool = ty == Type::Bool;
        let all = |wanted: RegKind| op.operands().into_iter().try_for_each(|reg| self.expect(reg, wanted));
        let fits = match *op {
            Op::Float(_) => float,
            Op::Int(_) | Op::Ramp(_) => int,
            Op::Bool(_) => bool,
            Op::Begin | Op::End | Op::AddressOf(_) => kind == INT,
            Op::Splat(_) => all(RegKind { ty, lanes: 1 }).map(|()| true)?,
            Op::Extract(a, lane) => self.kind(a).map(|from| from.ty == ty && lane < from.lanes)? && lanes == 1 && !bool,
            Op::Any(a) => self.kind(a).map(|from| from.ty == ty && from.lanes > 1)? && lanes == 1 && bool,
            Op::Pack(ref regs) => all(RegKind { ty, lanes: 1 }).map(|()| regs.len() == lanes && !bool)?,
            Op::Shuffle(a, _, ref picks) => {
                let from = self.kind(a)?.lanes;
                all(RegKind { ty, lanes: from })?;
                !bool && from > 1 && lanes > 1 && picks.len() == lanes && picks.iter().all(|&pick| pick < 2 * from)
            }
            Op::Unary(op, _) => all(kind).map(|()| if op == Unary::Not { bool } else { float })?,
            Op::Binary(op, ..) => all(kind).map(|()| match op {
                Binary::Add | Binary::Sub | Binary::Mul | Binary::Div => !bool,
                Binary::And | Binary::Or => true,
                Binary::Shl | Binary::Shr => int,
            })?,
            Op::Fma(..) => all(kind).map(|()| float)?,
            Op::Compare(_, a, _) => {
                let ty = self.kind(a)?.ty;
                all(RegKind { ty, lanes }).map(|()| bool && ty != Type::Bool)?
            }
            Op::Select(condition, a, b) => {
                self.expect(condition, RegKind { ty: Type::Bool, lanes })?;
                self.expect(a, kind).and(self.expect(b, kind)).map(|()| !bool)?
            }
            Op::Convert(a) => {
                let from = self.kind(a)?;
                from.lanes == lanes && from.ty != ty && from.ty != Type::Bool && !bool
            }
            Op::Bitcast(_) => {
                all(RegKind { ty: if int { Type::F64 } else { Type::Int }, lanes }).map(|()| int || ty == Type::F64)?
            }
            Op::Call(..) => all(F64).map(|()| kind == F64)?,
            Op::Load(ref address, mask) => {
                mask.map_or(Ok(()), |mask| self.expect(mask, RegKind { ty: Type::Bool, lanes }))?;
                self.address(address, kind).map(|_| true)?
            }
        };
        if fits { Ok(()) } else { Err(format!("the result cannot be {kind}")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verify(kinds: &[RegKind], block: Vec<Inst>) -> Checked {
        let body = Body { name: "f".into(), kinds: kinds.to_vec(), block, ..Body::default() };
        Program { functions: vec![body], ..Program::default() }.verify()
    }

    #[test]
    fn a_register_of_a_loop_is_gone_after_it() {
        let [a, i, b] = [0, 1, 2].map(Reg::new);
        let repeat = Inst::Loop { index: i, start: a, end: a, step: 1, carried: vec![], body: vec![] };
        let block = vec![Inst::Let(a, Op::Int(0)), repeat, Inst::Let(b, Op::Binary(Binary::Add, a, i))];
        assert_eq!(verify(&[INT; 3], block).unwrap_err(), "in f: r2 = add r0, r1: r1 is not visible");
    }

    #[test]
    fn lanes_must_agree() {
        let [a, b] = [0, 1].map(Reg::new);
        let block = vec![Inst::Let(a, Op::Float(0)), Inst::Let(b, Op::Unary(Unary::Neg, a))];
        assert_eq!(verify(&[F64, F64], block.clone()), Ok(()));
        let wide = RegKind { lanes: 4, ..F64 };
        assert_eq!(verify(&[F64, wide], block).unwrap_err(), "in f: r1 = neg r0: r0 is f64, not f64x4");
    }

    #[test]
    fn a_register_is_defined_once() {
        let block = vec![Inst::Let(Reg::new(0), Op::Begin); 2];
        assert_eq!(verify(&[INT], block).unwrap_err(), "in f: r0 is defined twice");
    }
}
