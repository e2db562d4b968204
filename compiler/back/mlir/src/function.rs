//! Translates one function: its arguments, its loops and its branches.

use crate::buffers::{Buffer, buffers};
use crate::types::element_text;
use esmc_loops::ir::{Body, Carry, Inst, Reg};
use melior::Context;
use melior::ir::attribute::StringAttribute;
use melior::ir::operation::{OperationBuilder, OperationLike};
use melior::ir::{Attribute, Block, BlockLike, Identifier, Location, Operation, Region, RegionLike, Type, ValueLike};

pub(crate) type Result<T> = std::result::Result<T, String>;

/// A value lives as long as its function, which outlives the translator.
pub(crate) type Value<'c> = melior::ir::Value<'c, 'c>;

/// The state of one function's translation.
pub(crate) struct Translator<'a, 'c> {
    pub body: &'a Body,
    pub buffers: Vec<Buffer>,
    /// One for each buffer, then `begin` and `end`.
    pub arguments: Vec<Value<'c>>,
    context: &'c Context,
    location: Location<'c>,
    /// Outermost first. Operations go to the last.
    blocks: Vec<Block<'c>>,
    values: Vec<Option<Value<'c>>>,
}

pub(crate) fn translate<'c>(context: &'c Context, body: &Body, name: &str) -> Result<Operation<'c>> {
    let named = |name: &str| Location::name(context, name, Location::unknown(context));
    let rules: Vec<_> = body.rules.iter().map(|rule| named(rule)).collect();
    let location = Location::fused(context, &rules, StringAttribute::new(context, &body.name).into());
    let buffers = buffers(body);
    let values = vec![None; body.kinds.len()];
    Translator { body, buffers, arguments: Vec::new(), context, location, blocks: Vec::new(), values }.function(name)
}

/// Declares the runtime's function `esmc_NAME`.
pub(crate) fn declare<'c>(context: &'c Context, name: &str) -> Result<Operation<'c>> {
    let text = format!("func.func private @esmc_{name}(f64) -> f64");
    let module = melior::ir::Module::parse(context, &text).ok_or_else(|| format!("`{text}` does not parse"))?;
    module.body().first_operation().map(|declaration| (*declaration).clone()).ok_or(text)
}

impl<'c> Translator<'_, 'c> {
    pub fn value(&self, reg: Reg) -> Value<'c> {
        self.values[reg.index()].expect("a register is defined before it is used")
    }

    fn ty(&self, text: &str) -> Result<Type<'c>> {
        Type::parse(self.context, text).ok_or_else(|| format!("`{text}` is not a type"))
    }

    fn build(
        &self,
        name: &str,
        operands: &[Value<'c>],
        attributes: &[(&str, &str)],
        results: &[Type<'c>],
        regions: Vec<Region<'c>>,
    ) -> Result<Operation<'c>> {
        let attribute = |&(key, text): &(&str, &str)| {
            let value = Attribute::parse(self.context, text).ok_or_else(|| format!("`{text}` is not an attribute"))?;
            Ok((Identifier::new(self.context, key), value))
        };
        let attributes = attributes.iter().map(attribute).collect::<Result<Vec<_>>>()?;
        let builder = OperationBuilder::new(name, self.location).add_operands(operands).add_attributes(&attributes);
        builder.add_results(results).add_regions_vec(regions).build().map_err(|why| why.to_string())
    }

    fn append(&self, operation: Operation<'c>) -> Vec<Value<'c>> {
        let appended = self.blocks.last().expect("a block is open").append_operation(operation);
        (0..appended.result_count()).filter_map(|at| appended.result(at).ok()).map(Value::from).collect()
    }

    /// Appends an operation with one result. Attributes and the type are given as text.
    pub fn op(&self, name: &str, operands: &[Value<'c>], attributes: &[(&str, &str)], ty: &str) -> Result<Value<'c>> {
        Ok(self.append(self.build(name, operands, attributes, &[self.ty(ty)?], Vec::new())?)[0])
    }

    /// Appends an operation without a result.
    pub fn effect(&self, name: &str, operands: &[Value<'c>], attributes: &[(&str, &str)]) -> Result<()> {
        self.append(self.build(name, operands, attributes, &[], Vec::new())?);
        Ok(())
    }

    /// Opens a block, and gives its arguments.
    fn open(&mut self, types: &[Type<'c>]) -> Vec<Value<'c>> {
        let block = Block::new(&[]);
        let arguments = types.iter().map(|&ty| block.add_argument(ty, self.location)).collect();
        self.blocks.push(block);
        arguments
    }

    /// Fills the open block and ends it with a terminator.
    fn close(&mut self, block: &[Inst], terminator: &str, results: impl Iterator<Item = Reg>) -> Result<Region<'c>> {
        block.iter().try_for_each(|inst| self.instruction(inst))?;
        self.effect(terminator, &results.map(|reg| self.value(reg)).collect::<Vec<_>>(), &[])?;
        let region = Region::new();
        region.append_block(self.blocks.pop().expect("a block is open"));
        Ok(region)
    }

    fn define(&mut self, regs: impl IntoIterator<Item = Reg>, values: impl IntoIterator<Item = Value<'c>>) {
        regs.into_iter().zip(values).for_each(|(reg, value)| self.values[reg.index()] = Some(value));
    }

    fn function(mut self, name: &str) -> Result<Operation<'c>> {
        let memrefs = self
            .buffers
            .iter()
            .map(|buffer| (format!("memref<?x{}>", element_text(buffer.element)), buffer.base.to_string()));
        let (types, roles): (Vec<_>, Vec<_>) =
            memrefs.chain(["begin", "end"].map(|role| ("i64".into(), role.into()))).unzip();
        self.arguments = self.open(&types.iter().map(|ty| self.ty(ty)).collect::<Result<Vec<_>>>()?);
        let region = self.close(&self.body.block, "func.return", std::iter::empty())?;
        let roles: Vec<_> = roles.iter().map(|role| format!("{{esmc.role = \"{role}\"}}")).collect();
        let attributes = [
            ("sym_name", &*format!("\"{name}\"")),
            ("function_type", &format!("({}) -> ()", types.join(", "))),
            ("arg_attrs", &format!("[{}]", roles.join(", "))),
        ];
        self.build("func.func", &[], &attributes, &[], vec![region])
    }

    fn instruction(&mut self, inst: &Inst) -> Result<()> {
        match inst {
            Inst::Let(reg, op) => self.operation(self.body.kind(*reg), op).map(|value| self.define([*reg], [value])),
            Inst::Store { address, value } => self.store(address, *value),
            Inst::Prefetch(address) => self.prefetch(address),
            Inst::Loop { index, start, end, step, carried, body } => {
                self.repeat(*index, [*start, *end], *step, carried, body)
            }
            Inst::If { condition, arms, results } => self.choose(*condition, arms, results),
        }
    }

    fn repeat(
        &mut self,
        index: Reg,
        [start, end]: [Reg; 2],
        step: i64,
        carried: &[Carry],
        body: &[Inst],
    ) -> Result<()> {
        let firsts: Vec<_> = carried.iter().map(|carry| self.value(carry.init)).collect();
        let range = [self.value(start), self.value(end), self.constant(&step.to_string(), "i64")?];
        let types: Vec<_> = range[..1].iter().chain(&firsts).map(|value| value.r#type()).collect();
        let arguments = self.open(&types);
        self.define([index].into_iter().chain(carried.iter().map(|carry| carry.current)), arguments);
        let region = self.close(body, "scf.yield", carried.iter().map(|carry| carry.next))?;
        let lasts =
            self.append(self.build("scf.for", &[&range[..], &firsts].concat(), &[], &types[1..], vec![region])?);
        self.define(carried.iter().map(|carry| carry.result), lasts);
        Ok(())
    }

    fn choose(&mut self, condition: Reg, arms: &[Vec<Inst>; 2], results: &[(Reg, [Reg; 2])]) -> Result<()> {
        let mut regions = Vec::new();
        for (side, arm) in arms.iter().enumerate() {
            self.open(&[]);
            regions.push(self.close(arm, "scf.yield", results.iter().map(|(_, from)| from[side]))?);
        }
        let types: Vec<_> = results.iter().map(|(_, from)| self.value(from[0]).r#type()).collect();
        let merged = self.append(self.build("scf.if", &[self.value(condition)], &[], &types, regions)?);
        self.define(results.iter().map(|&(reg, _)| reg), merged);
        Ok(())
    }
}
