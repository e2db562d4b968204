//! Writes statements over lanes, and calls that read and fill buffers.

use esmc_plan::lanes::{Invocation, MOST_ARGUMENTS, MOST_RESULTS};
use esmc_tape::{
    Cadence, Call, Def, Entry, Expr, Extent, Node, Output, Port, Rule, Signature, Tape, Type, Value, View,
};
use rustc_hash::FxHashMap;

/// Adds to a tape whose expressions have the lane as their index `i0`.
pub struct Writer<'a> {
    pub tape: &'a mut Tape,
    /// The axis of lanes, and its index.
    pub lanes: Extent,
    pub lane: Expr,
    rule: Rule,
    /// The value that views each buffer, as lanes by rows.
    views: FxHashMap<Port, Value>,
    /// Whether [`Writer::once`] leaves expressions as they are.
    is_inlining: bool,
}

/// What a call writes to one buffer.
pub struct Filling {
    pub port: Port,
    /// For all the first rows at once, an expression of the lane and the row, and their number.
    pub block: Option<(Expr, usize)>,
    /// An expression of the lane for each further row.
    pub rows: Vec<Expr>,
}

impl Filling {
    pub fn rows(port: Port, rows: Vec<Expr>) -> Filling {
        Filling { port, block: None, rows }
    }
}

impl<'a> Writer<'a> {
    pub fn new(tape: &'a mut Tape, width: usize) -> Self {
        let lanes = Extent::fixed(width as i64);
        Writer {
            lanes,
            lane: tape.axis(0, lanes),
            rule: tape.rule("integrator", ""),
            views: Default::default(),
            is_inlining: false,
            tape,
        }
    }

    /// Declares a buffer.
    pub fn buffer(&mut self, name: &str, rows: usize) -> Port {
        let shape = self.shape(rows);
        let port = self.tape.port(name, Type::F64, esmc_tape::cells(&shape));
        let view = self.define(&shape, Def::Argument(port, View::dense(0.into(), &shape)));
        self.views.insert(port, view);
        port
    }

    pub fn shape(&self, rows: usize) -> [Extent; 2] {
        [self.lanes, Extent::fixed(rows as i64)]
    }

    pub fn define(&mut self, shape: &[Extent], def: Def) -> Value {
        self.tape.define(self.rule, shape, def)
    }

    /// A lane's number in a row of a buffer.
    pub fn row(&mut self, port: Port, row: usize) -> Expr {
        let row = self.tape.int(row as i64);
        self.row_at(port, row)
    }

    /// Its numbers in the first rows.
    pub fn rows(&mut self, port: Port, count: usize) -> Vec<Expr> {
        (0..count).map(|row| self.row(port, row)).collect()
    }

    /// The same for a row that is computed.
    pub fn row_at(&mut self, port: Port, row: Expr) -> Expr {
        self.tape.read(self.views[&port], &[self.lane, row])
    }

    /// The index `i1`, of a statement with so many rows.
    pub fn row_index(&mut self, rows: usize) -> Expr {
        self.tape.axis(1, Extent::fixed(rows as i64))
    }

    /// Gives an expression of the lane a statement of its own, so that a loop over rows does not repeat it, and no
    /// later statement has all that led to it for its body.
    pub fn once(&mut self, expr: Expr) -> Expr {
        if self.is_inlining {
            return expr;
        }
        let value = self.define(&[self.lanes], Def::Map(expr));
        self.tape.read(value, &[self.lane])
    }

    /// Has `write` make whole expressions, with no statements in them for a derivative to stop at.
    pub fn inlining<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.is_inlining = true;
        let written = write(self);
        self.is_inlining = false;
        written
    }

    /// The same expressions, with a statement for each part of them that is used more than once.
    pub fn name_shared_parts(&mut self, roots: &[Expr]) -> Vec<Expr> {
        let Writer { tape, lanes, lane, rule, .. } = self;
        let mut uses = FxHashMap::<Expr, u32>::default();
        let parts = tape.postorder_where(roots, |expr| tape.facts(expr).reads);
        let operands = parts.into_iter().flat_map(|part| tape[part].operands());
        operands.chain(roots.iter().copied()).for_each(|used| *uses.entry(used).or_default() += 1);
        tape.rewrite_reads(roots, |tape, old, node| {
            let is_of_lane = tape.facts(old).cadence == Cadence::Continuous && tape.facts(old).levels >> 1 == 0;
            let is_computed = tape.ty(old).is_float() && !matches!(node, Node::Read(..));
            (uses[&old] > 1 && is_of_lane && is_computed).then(|| {
                let body = tape.make(node.clone());
                let value = tape.define(*rule, &[*lanes], Def::Map(body));
                tape.read(value, &[*lane])
            })
        })
    }

    /// An entry of a list of integers. It is the same for all lanes.
    pub fn look_up(&mut self, list: impl IntoIterator<Item = usize>, position: Expr) -> Expr {
        let list: Vec<i64> = list.into_iter().map(|number| number as i64).collect();
        let table = self.define(&[Extent::fixed(list.len() as i64)], Def::Ints(list.into()));
        self.tape.read(table, &[position])
    }

    /// Adds a call that fills some buffers. Its arguments are the buffers that it turns out to read.
    pub fn call(&mut self, name: &str, fillings: &[Filling]) -> Invocation {
        let outputs: Vec<Output> = fillings.iter().flat_map(|filling| self.outputs(filling)).collect();
        let needed = self.tape.needed_by(outputs.iter().map(|output| output.value));
        let mut arguments: Vec<Port> = Vec::new();
        for value in self.tape.values().filter(|value| needed[value.index()]) {
            if let Def::Argument(port, _) = self.tape[value].def {
                arguments.push(port);
            }
        }
        let results: Vec<Port> = fillings.iter().map(|filling| filling.port).collect();
        assert!(arguments.len() <= MOST_ARGUMENTS && results.len() <= MOST_RESULTS, "`{name}` has too many buffers");

        let entry = self.tape.entries.len();
        let call = Call::Other(format!("{name}{entry}"));
        let signature = Signature { call, arguments: arguments.clone(), results: results.clone() };
        self.tape.add_entry(signature, Entry { outputs, hot: true, ..Entry::default() });
        Invocation { entry, arguments, results }
    }

    fn outputs(&mut self, filling: &Filling) -> Vec<Output> {
        let mut outputs = Vec::new();
        let mut next_row = 0;
        if let Some((body, rows)) = filling.block {
            let shape = self.shape(rows);
            let value = self.whole_value(body, &shape).unwrap_or_else(|| self.define(&shape, Def::Map(body)));
            outputs.push(Output { value, port: filling.port, view: View::dense(0.into(), &shape) });
            next_row = rows;
        }
        for (row, &body) in (next_row..).zip(&filling.rows) {
            let view = View::dense((row as i64 * self.lanes.max).into(), &[self.lanes]);
            outputs.push(Output { value: self.define(&[self.lanes], Def::Map(body)), port: filling.port, view });
        }
        outputs
    }

    /// The value that an expression merely reads cell by cell. Written out itself, it is computed in place.
    fn whole_value(&mut self, body: Expr, shape: &[Extent]) -> Option<Value> {
        let axes = self.tape.axes(shape);
        match &self.tape[body] {
            Node::Read(value, subs) if *subs == axes && self.tape[*value].shape[..] == *shape => Some(*value),
            _ => None,
        }
    }
}
