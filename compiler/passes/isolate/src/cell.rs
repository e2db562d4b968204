//! Writes the tape of one cell, which reads the coefficients that the grid computes.

use crate::Family;
use crate::coefficients::{Given, Layout, Place, Power, walk};
use crate::expand::{Expansion, position};
use esmc_derive::Algebra;
use esmc_tape::{
    Cadence, Call, Def, Entry, Expr, Extent, InputDecl, Node, Output, Rule, Signature, State, Tape, Type, Value,
    Variable, View,
};
use rustc_hash::FxHashMap;

/// The rates of some states in one cell.
pub struct Rates {
    pub family: Family,
    /// Of what they are given.
    pub layout: Layout,
    leaves: Vec<Expr>,
    within: Vec<Expr>,
    rates: Vec<Expr>,
}

impl Rates {
    /// Of some of the expanded states.
    pub fn new(expansion: &mut Expansion, family: Family, of_grid: &Layout) -> Self {
        let unknowns: Vec<usize> = family.states.iter().flat_map(|&state| expansion.unknowns_of(state)).collect();
        let [leaves, rates] =
            [&expansion.leaves, &expansion.rates].map(|all| Vec::from_iter(unknowns.iter().map(|&k| all[k])));
        let (within, givens) = walk(expansion, &leaves, &rates);
        let layout = Layout::new(expansion.tape, givens, |given| of_grid.place(given).moves);
        Rates { family, layout, leaves, within, rates }
    }

    pub fn unknowns(&self) -> usize {
        self.leaves.len()
    }
}

/// The tape of a cell that has one of some variants of its rates, whose states are alike. Nothing in it tells which
/// states or which coefficients those are. With several, the coefficient `selector` is the position of the variant.
/// `is_amount` is for all of the model's states.
pub fn write(grid: &Tape, variants: &[&Rates], layout: &Layout, selector: Given, is_amount: &[bool]) -> Tape {
    let mut cell = CellWriter::new(grid, &variants[0].family, layout, is_amount);
    let of_variants: Vec<Vec<Expr>> = variants.iter().map(|variant| cell.copy_rates(variant)).collect();
    let mut rates = of_variants[0].clone();
    if variants.len() > 1 {
        // What the variants have in common is one expression already.
        let first = cell.tape.int(0);
        let selector = cell.coefficient(selector, first, Type::Int);
        for (unknown, rate) in rates.iter_mut().enumerate() {
            *rate = cell.tape.choose(selector, 0, &Vec::from_iter(of_variants.iter().map(|rates| rates[unknown])));
        }
    }
    cell.finish(rates)
}

/// Copies the operations of a cell from the grid's tape to one of its own.
struct CellWriter<'a> {
    grid: &'a Tape,
    tape: Tape,
    rule: Rule,
    signature: Signature,
    time: Expr,
    state: Value,
    /// The value of each input.
    inputs: Vec<Value>,
    layout: &'a Layout,
    images: FxHashMap<Expr, Expr>,
}

impl<'a> CellWriter<'a> {
    fn new(grid: &'a Tape, family: &Family, layout: &'a Layout, is_amount: &[bool]) -> Self {
        let mut tape = Tape::new(&grid.interface.name);
        let rule = tape.rule("cell", "");
        let mut unknowns = 0;
        for (position, &state) in family.states.iter().enumerate() {
            let variable = Variable {
                name: format!("state{position}"),
                shape: family.shape_within(&grid.interface.states[state].variable),
                lower: is_amount[state].then_some(0.0),
                ..Variable::default()
            };
            let offset = unknowns.into();
            unknowns += variable.count(&[]) as i64;
            tape.interface.states.push(State { variable, offset, has_initial: false });
        }
        let [t, u, du] =
            [("t", 1), ("u", unknowns), ("du", unknowns)].map(|(name, len)| tape.port(name, Type::F64, len.into()));
        let shape = [Extent::fixed(unknowns)];
        let state = tape.define(rule, &shape, Def::Argument(u, View::dense(0.into(), &shape)));
        let time = tape.define(rule, &[], Def::Argument(t, View::dense(0.into(), &[])));

        let mut inputs = Vec::new();
        for power in Power::ALL {
            for (kind, count) in ["own", "shared"].into_iter().zip(layout.counts) {
                let shape = vec![Extent::fixed(if power == Power::Value { count.all } else { count.moving } as i64)];
                let variable =
                    Variable { name: format!("{kind}{power:?}"), shape: shape.clone(), ..Variable::default() };
                let input = tape.input(InputDecl { variable, cadence: Cadence::Const, default: Some(vec![0.0]) });
                inputs.push(tape.define(rule, &shape, Def::Input(input)));
            }
        }
        let signature = Signature { call: Call::Rhs, arguments: vec![t, u], results: vec![du] };
        CellWriter {
            time: tape.read(time, &[]),
            images: FxHashMap::default(),
            grid,
            tape,
            rule,
            signature,
            state,
            inputs,
            layout,
        }
    }

    fn copy_rates(&mut self, Rates { leaves, within, rates, .. }: &Rates) -> Vec<Expr> {
        for (position, &leaf) in (0..).zip(leaves) {
            let position = self.tape.int(position);
            self.images.insert(leaf, self.tape.read(self.state, &[position]));
        }
        within.iter().for_each(|&expr| self.copy(expr));
        rates.iter().map(|&rate| self.image(rate)).collect()
    }

    /// Copies an operation whose own operands have been copied.
    fn copy(&mut self, expr: Expr) {
        let image = match self.grid[expr].map(|operand| self.image(operand)) {
            Node::Read(table, subs) => {
                let shape = &self.grid[table].shape;
                let position = position(&mut self.tape, &subs, shape);
                let entry = self.coefficient(Given::Table(table), position, self.grid[table].ty);
                let inside = self.tape.in_box(&subs, shape);
                self.tape.mask(inside, entry)
            }
            node => self.tape.make(node),
        };
        self.images.insert(expr, image);
    }

    fn image(&mut self, expr: Expr) -> Expr {
        if let Some(&known) = self.images.get(&expr) {
            return known;
        }
        if self.grid.is_literal(expr) {
            return self.tape.make(self.grid[expr].clone());
        }
        let first = self.tape.int(0);
        self.coefficient(Given::Number(expr), first, self.grid.ty(expr))
    }

    /// The number at a position of what is given, at the cell's time.
    fn coefficient(&mut self, given: Given, position: Expr, ty: Type) -> Expr {
        let Place { is_own, moves, start, .. } = self.layout.place(given);
        let position = self.tape.offset(position, start as i64);
        let powers = &Power::ALL[..if moves { 3 } else { 1 }];
        let mut total = None;
        for power in powers.iter().rev() {
            let input = if is_own { power.own() } else { power.shared() };
            let factor = self.tape.read(self.inputs[input.index()], &[position]);
            total = Some(total.map_or(factor, |higher| self.tape.make(Node::Fma(self.time, higher, factor))));
        }
        self.tape.convert(ty, total.expect("there is a value"))
    }

    fn finish(mut self, rates: Vec<Expr>) -> Tape {
        let shape = [Extent::fixed(rates.len() as i64)];
        let value = self.tape.define(self.rule, &shape, Def::Pack(rates));
        let output = Output { value, port: self.signature.results[0], view: View::dense(0.into(), &shape) };
        self.tape.add_entry(self.signature, Entry { outputs: vec![output], hot: true, ..Entry::default() });
        self.tape
    }
}
