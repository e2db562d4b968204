//! The loop form as text, for people: the plan's steps, then each function. Nothing parses it.

use crate::ir::{Address, Base, Body, Inst, Op, Program, Reg, RegKind};
use esmc_plan::{Advance, Extent, KEPT, Kernel, Place, Poly, Step, Type};
use std::fmt::{Debug, Display, Formatter, Result};

fn word(name: impl Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn poly(poly: &Poly) -> String {
    esmc_tape::poly_text(poly, " + ", |size| format!("size{}", size.index()))
}

fn place(place: &Place) -> String {
    format!("{} + {}", if place.base == KEPT { Base::Kept } else { Base::Slab }, poly(&place.offset))
}

fn array((at, shape): &(Place, Vec<Extent>)) -> String {
    format!("[{}] at {}", list(shape.iter().map(|extent| poly(&extent.poly()))), place(at))
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let plan = &self.plan;
        let [kept, slab, scratch] = [&plan.kept_bytes, &plan.slab_bytes, &plan.scratch_bytes].map(poly);
        writeln!(f, "bytes: kept {kept}, slab {slab}, scratch {scratch}")?;
        self.section(f, "constant", &plan.constant)?;
        self.section(f, "segment", &plan.segment)?;
        for (number, entry) in plan.entries.iter().enumerate() {
            let status = entry.status.as_ref().map_or(String::new(), |at| format!(", status at {}", place(at)));
            self.section(f, &format!("entry {number}{status}"), &entry.steps)?;
        }
        self.section(f, "observe", &plan.observe.steps)?;
        self.functions.iter().try_for_each(|body| write!(f, "\n{body}"))
    }
}

impl Program {
    fn section(&self, f: &mut Formatter, title: &str, steps: &[Step]) -> Result {
        if !steps.is_empty() {
            writeln!(f, "{title}:")?;
        }
        steps.iter().try_for_each(|step| match step {
            Step::Kernel(kernel) => self.kernel(f, kernel),
            Step::Routine { routine, arguments, result } => {
                writeln!(f, "  {routine:?}({}) -> {}", list(arguments.iter().map(array)), array(result))
            }
        })
    }

    fn kernel(&self, f: &mut Formatter, kernel: &Kernel) -> Result {
        let advance = match kernel.advance {
            Advance::Whole { unit } => format!("in runs of units of {unit}"),
            Advance::Blocks { unit, .. } => format!("in blocks of {unit}"),
            Advance::Rows { periodic: true } => "by periodic rows".to_owned(),
            Advance::Rows { periodic: false } => "by rows".to_owned(),
        };
        let stages = kernel.stages.iter().map(|stage| {
            let name = self.functions.get(stage.function.index()).map_or("?", |body| &body.name);
            match (stage.lag, stage.lead) {
                (0, 0) => name.to_owned(),
                (lag, lead) => format!("{name} (rows {lag}..={lead})"),
            }
        });
        writeln!(f, "  over {} {advance}: {}", poly(&kernel.extent.poly()), list(stages))
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> Result {
        writeln!(f, "{}function {} {{", if self.hot { "hot " } else { "" }, self.name)?;
        self.rules.iter().try_for_each(|rule| writeln!(f, "  ; {}", rule.escape_debug()))?;
        self.print_block(f, &self.block, "  ")?;
        writeln!(f, "}}")
    }
}

impl Body {
    fn typed(&self, reg: Reg) -> String {
        self.kinds.get(reg.index()).map_or(reg.to_string(), |kind| format!("{reg}: {kind}"))
    }

    /// `a: f64, b: int = `, or nothing.
    fn targets(&self, regs: impl Iterator<Item = Reg>) -> String {
        let regs = list(regs.map(|reg| self.typed(reg)));
        if regs.is_empty() { regs } else { regs + " = " }
    }

    fn print_block(&self, f: &mut Formatter, block: &[Inst], indent: &str) -> Result {
        let nested = |f: &mut Formatter, block: &[Inst], yields: String| {
            self.print_block(f, block, &format!("{indent}  "))?;
            if yields.is_empty() { Ok(()) } else { writeln!(f, "{indent}  yield {yields}") }
        };
        block.iter().try_for_each(|inst| match inst {
            Inst::Let(reg, op) => writeln!(f, "{indent}{} = {op}", self.typed(*reg)),
            Inst::Store { address, value } => writeln!(f, "{indent}store {address}, {value}"),
            Inst::Prefetch(address) => writeln!(f, "{indent}prefetch {address}"),
            Inst::Loop { index, start, end, step, carried, body } => {
                let results = self.targets(carried.iter().map(|carry| carry.result));
                write!(f, "{indent}{results}for {index} in {start}..{end} step {step}")?;
                carried.iter().try_for_each(|carry| write!(f, ", {} = {}", carry.current, carry.init))?;
                writeln!(f, " {{")?;
                nested(f, body, list(carried.iter().map(|carry| carry.next)))?;
                writeln!(f, "{indent}}}")
            }
            Inst::If { condition, arms, results } => {
                writeln!(f, "{indent}{}if {condition} {{", self.targets(results.iter().map(|&(reg, _)| reg)))?;
                nested(f, &arms[0], list(results.iter().map(|(_, from)| from[0])))?;
                if !arms[1].is_empty() || !results.is_empty() {
                    writeln!(f, "{indent}}} else {{")?;
                    nested(f, &arms[1], list(results.iter().map(|(_, from)| from[1])))?;
                }
                writeln!(f, "{indent}}}")
            }
        })
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let operands = list(self.operands());
        match self {
            Op::Float(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Op::Int(value) => write!(f, "{value}"),
            Op::Bool(value) => write!(f, "{value}"),
            Op::Ramp(step) => write!(f, "ramp {step}"),
            Op::Begin => write!(f, "begin"),
            Op::End => write!(f, "end"),
            Op::AddressOf(base) => write!(f, "address {base}"),
            Op::Splat(_) => write!(f, "splat {operands}"),
            Op::Extract(_, lane) => write!(f, "extract {operands}, {lane}"),
            Op::Any(_) => write!(f, "any {operands}"),
            Op::Pack(_) => write!(f, "pack {operands}"),
            Op::Shuffle(_, _, picks) => write!(f, "shuffle {operands}, [{}]", list(picks)),
            Op::Unary(op, _) => write!(f, "{} {operands}", word(op)),
            Op::Binary(op, ..) => write!(f, "{} {operands}", word(op)),
            Op::Fma(..) => write!(f, "fma {operands}"),
            Op::Compare(op, ..) => write!(f, "{} {operands}", word(op)),
            Op::Select(..) => write!(f, "select {operands}"),
            Op::Convert(_) => write!(f, "convert {operands}"),
            Op::Bitcast(_) => write!(f, "bitcast {operands}"),
            Op::Call(name, _) => write!(f, "call {name}({operands})"),
            Op::Load(address, None) => write!(f, "load {address}"),
            Op::Load(address, Some(mask)) => write!(f, "load {address} if {mask}"),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} [{}", word(self.element), self.base)?;
        if self.offset != 0 {
            write!(f, " {} {}", if self.offset < 0 { '-' } else { '+' }, self.offset.unsigned_abs())?;
        }
        self.index.iter().try_for_each(|index| write!(f, " + {}*{index}", self.element.bytes()))?;
        write!(f, "]")
    }
}

impl Display for Base {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Base::Port(port) => write!(f, "port{}", port.index()),
            _ => f.write_str(&word(self)),
        }
    }
}

impl Display for RegKind {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&if self.ty == Type::Int { "i64".to_owned() } else { word(self.ty) })?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "x{}", self.lanes) }
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "r{}", self.index())
    }
}
