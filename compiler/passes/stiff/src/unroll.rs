//! Writes out the cells of a model's statements, each as one expression of a lane's state, time and inputs.
//!
//! ```text
//! flux[2] = map k * x[i0]          =>      k * x0, k * x1
//! total = fold add(i0: flux[i0])   =>      0 + k * x0 + k * x1
//! ```
//!
//! The operations and their order stay, and so do the bits. What is the same in every cell, such as a table, keeps its
//! statement. Only then is the Jacobian's pattern known while compiling, whatever stencil, scan or sum a column has.

use crate::Refusal;
use esmc_derive::Algebra;
use esmc_tape::{CompareOp, Def, Expr, Fold, Input, Node, Port, Rule, Tape, Value, View, cells, deep};
use rustc_hash::FxHashMap;

/// The most expressions that unrolling may add.
const MOST_EXPRESSIONS: usize = 2_000_000;
/// The most cells among which a subscript that differs from lane to lane, or from run to run, may choose.
const MOST_CHOICES: i64 = 4096;

/// What the arguments and inputs of one cell are in a lane.
pub struct Leaves {
    pub time_port: Port,
    pub time: Expr,
    /// Each element of the flat state.
    pub state: Vec<Expr>,
    /// Each element of each input that a cell has for itself.
    pub own: FxHashMap<Input, Vec<Expr>>,
}

pub struct Unroller<'a> {
    tape: &'a mut Tape,
    leaves: &'a Leaves,
    /// For each value, whether it can differ among the lanes.
    differs: Vec<bool>,
    cells: FxHashMap<(Value, i64), Expr>,
    exprs: FxHashMap<Expr, Expr>,
    /// Whether an expression reads any value that differs.
    reads_differing: FxHashMap<Expr, bool>,
    /// The rule that is being unrolled.
    rule: Rule,
    most_expressions: usize,
}

type Unrolled<T = Expr> = Result<T, Refusal>;

impl<'a> Unroller<'a> {
    pub fn new(tape: &'a mut Tape, leaves: &'a Leaves) -> Self {
        let mut differs = Vec::new();
        for value in tape.values() {
            differs.push(match tape[value].def {
                Def::Argument(..) => true,
                Def::Input(input) | Def::Provided(input) => leaves.own.contains_key(&input),
                _ => tape.operands_of(value).iter().any(|operand| differs[operand.index()]),
            });
        }
        Unroller {
            most_expressions: tape.expr_count() + MOST_EXPRESSIONS,
            cells: Default::default(),
            exprs: Default::default(),
            reads_differing: Default::default(),
            rule: Rule::new(0),
            tape,
            leaves,
            differs,
        }
    }

    /// The cell of a value at a position, first index fastest.
    pub fn cell(&mut self, value: Value, position: i64) -> Unrolled {
        if let Some(&known) = self.cells.get(&(value, position)) {
            return Ok(known);
        }
        let outer = std::mem::replace(&mut self.rule, self.tape[value].rule);
        let cell = deep(|| self.new_cell(value, position))?;
        self.rule = outer;
        self.cells.insert((value, position), cell);
        Ok(cell)
    }

    fn new_cell(&mut self, value: Value, position: i64) -> Unrolled {
        let shape = self.tape[value].shape.clone();
        let subs = self.tape.subscripts_at(position, &shape);
        if !self.differs[value.index()] {
            return Ok(self.tape.read(value, &subs));
        }
        match self.tape[value].def {
            Def::Argument(port, _) if port == self.leaves.time_port => Ok(self.leaves.time),
            Def::Argument(_, ref view) => Ok(self.leaves.state[self.offset(view, &subs) as usize]),
            Def::Input(input) => Ok(self.leaves.own[&input][position as usize]),
            // The runtime sees to it that each input has values.
            Def::Provided(_) => Ok(self.tape.int(1)),
            Def::Map(body) => {
                let body = self.tape.substitute(body, &subs);
                self.expr(body)
            }
            Def::Sweep { body, .. } => {
                self.check_sweep(value)?;
                let body = esmc_derive::unswept(self.tape, value, body);
                let body = self.tape.substitute(body, &subs);
                self.expr(body)
            }
            Def::Pack(ref parts) => self.expr(parts[position as usize]),
            Def::Scatter { ref fold, ref subs } => {
                self.scatter(value, &fold.clone(), &subs.clone())?;
                Ok(self.cells[&(value, position)])
            }
            _ => Err(self.refusal("joins or overlaps arrays that differ from cell to cell")),
        }
    }

    /// Refuses a sweep that reads its own cells at subscripts which are not known while compiling.
    fn check_sweep(&self, sweep: Value) -> Unrolled<()> {
        let is_computed = |expr: &Expr| match &self.tape[*expr] {
            Node::Prior(_, subs) => subs.iter().any(|&sub| self.tape.facts(sub).reads),
            _ => false,
        };
        if self.tape.postorder(&self.tape[sweep].def.roots()).iter().any(is_computed) {
            return Err(self.refusal("reads its own earlier cells at subscripts from data"));
        }
        Ok(())
    }

    /// Where literal subscripts lie in a view.
    fn offset(&self, view: &View, subs: &[Expr]) -> i64 {
        let literal = |sub: &Expr| self.tape.as_int(*sub).expect("the subscripts of a position are literals");
        let steps = subs.iter().zip(&view.strides).map(|(sub, stride)| literal(sub) * stride.constant());
        view.offset.constant() + steps.sum::<i64>()
    }

    /// An expression that has no free index, in terms of the leaves.
    fn expr(&mut self, expr: Expr) -> Unrolled {
        if !self.can_differ(expr) {
            return Ok(expr);
        }
        if let Some(&known) = self.exprs.get(&expr) {
            return Ok(known);
        }
        self.check_size()?;
        let unrolled = deep(|| match self.tape[expr].clone() {
            Node::Fold(fold) => self.fold(&fold),
            node => {
                let operands = node.operands().into_iter().map(|operand| self.expr(operand));
                let mut operands = operands.collect::<Unrolled<Vec<_>>>()?.into_iter();
                match node.map(|_| operands.next().expect("there is one for each operand")) {
                    Node::Read(value, subs) if self.differs[value.index()] => self.read(value, &subs),
                    node => Ok(self.tape.make(node)),
                }
            }
        })?;
        self.exprs.insert(expr, unrolled);
        Ok(unrolled)
    }

    fn can_differ(&mut self, expr: Expr) -> bool {
        if !self.tape.facts(expr).reads {
            return false;
        }
        if let Some(&known) = self.reads_differing.get(&expr) {
            return known;
        }
        let differs = matches!(self.tape[expr], Node::Read(value, _) if self.differs[value.index()])
            || deep(|| self.tape[expr].operands().into_iter().any(|operand| self.can_differ(operand)));
        self.reads_differing.insert(expr, differs);
        differs
    }

    /// A cell of a value that differs. Subscripts that are not literals choose among the cells that they can reach.
    fn read(&mut self, value: Value, subs: &[Expr]) -> Unrolled {
        let shape = self.tape[value].shape.clone();
        let inside = self.tape.in_box(subs, &shape);
        let outside = self.tape.literal(self.tape[value].ty, 0.0);
        if self.tape.as_bool(inside) == Some(false) {
            return Ok(outside);
        }
        let position = position(self.tape, value, subs);
        let range = self.tape.range(position);
        let first = range.lo.max(0);
        let last = range.hi.min(cells(&shape).constant() - 1);
        if last - first >= MOST_CHOICES {
            return Err(self.refusal(&format!("chooses among more than {MOST_CHOICES} values of its own cell")));
        }
        let choices = (first..=last).map(|position| self.cell(value, position)).collect::<Unrolled<Vec<_>>>()?;
        let chosen = if choices.is_empty() { outside } else { self.tape.choose(position, first, &choices) };
        Ok(self.tape.select(inside, chosen, outside))
    }

    fn fold(&mut self, fold: &Fold) -> Unrolled {
        let mut total = self.tape.identity(fold.op, self.tape.ty(fold.term));
        for Term { counts, exprs } in self.terms(fold, &[fold.term])? {
            let with_term = self.tape.combine(fold.op, total, exprs[0]);
            total = self.tape.select(counts, with_term, total);
        }
        Ok(total)
    }

    /// Works out every cell of a scatter.
    fn scatter(&mut self, value: Value, fold: &Fold, subs: &[Expr]) -> Unrolled<()> {
        let shape = self.tape[value].shape.clone();
        let count = cells(&shape).constant();
        let mut totals = vec![self.tape.identity(fold.op, self.tape[value].ty); count as usize];
        for Term { counts, exprs } in self.terms(fold, &[&[fold.term], subs].concat())? {
            let inside = self.tape.in_box(&exprs[1..], &shape);
            let counts = self.tape.and(counts, inside);
            let position = position(self.tape, value, &exprs[1..]);
            let range = self.tape.range(position);
            for cell in range.lo.max(0)..=range.hi.min(count - 1) {
                let total = &mut totals[cell as usize];
                let cell = self.tape.int(cell);
                let is_here = self.tape.compare(CompareOp::Eq, position, cell);
                let counts_here = self.tape.and(counts, is_here);
                let with_term = self.tape.combine(fold.op, *total, exprs[0]);
                *total = self.tape.select(counts_here, with_term, *total);
            }
            self.check_size()?;
        }
        self.cells.extend((0..).zip(totals).map(|(position, total)| ((value, position), total)));
        Ok(())
    }

    /// Some expressions within a fold, at each point of its loops that can count, in order.
    fn terms(&mut self, fold: &Fold, exprs: &[Expr]) -> Unrolled<Vec<Term>> {
        let mut terms = Vec::new();
        let always = self.tape.bool(true);
        self.add_terms(fold, exprs, &mut vec![None; fold.level.into()], always, &mut terms)?;
        Ok(terms)
    }

    /// Runs the loops within those that `indices` has values for. `is_reached` says whether those values are taken.
    fn add_terms(
        &mut self,
        fold: &Fold,
        exprs: &[Expr],
        indices: &mut Vec<Option<Expr>>,
        is_reached: Expr,
        terms: &mut Vec<Term>,
    ) -> Unrolled<()> {
        let Some(&(start, end)) = fold.bounds.get(indices.len() - usize::from(fold.level)) else {
            let filter = self.at(&[fold.filter], indices)?[0];
            let counts = self.tape.and(is_reached, filter);
            if self.tape.as_bool(counts) != Some(false) {
                terms.push(Term { counts, exprs: self.at(exprs, indices)? });
            }
            return Ok(());
        };
        // Bounds from data are run over all that they can cover.
        let bounds = self.at(&[start, end], indices)?;
        let widest = self.tape.range(bounds[0]).lo..self.tape.range(bounds[1]).hi;
        if widest.end.saturating_sub(widest.start) > MOST_EXPRESSIONS as i64 {
            return Err(self.refusal("has a sum whose length is not known while compiling"));
        }
        for index in widest {
            let index = self.tape.int(index);
            let is_within = self.tape.between(index, bounds[0], bounds[1]);
            let is_reached = self.tape.and(is_reached, is_within);
            indices.push(Some(index));
            self.add_terms(fold, exprs, indices, is_reached, terms)?;
            indices.pop();
            self.spend(1)?;
        }
        Ok(())
    }

    fn at(&mut self, exprs: &[Expr], indices: &[Option<Expr>]) -> Unrolled<Vec<Expr>> {
        self.tape.substitute_some(exprs, indices.to_vec()).into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// Counts work that may add no expression, such as a term that is filtered out, against the same limit.
    fn spend(&mut self, expressions: usize) -> Unrolled<()> {
        self.most_expressions = self.most_expressions.saturating_sub(expressions);
        self.check_size()
    }

    fn check_size(&self) -> Unrolled<()> {
        if self.tape.expr_count() <= self.most_expressions {
            return Ok(());
        }
        Err(self.refusal(&format!("brings the rates of one cell to more than {MOST_EXPRESSIONS} operations")))
    }

    fn refusal(&self, what: &str) -> Refusal {
        Refusal::of_rule(self.tape, self.rule, what)
    }
}

/// One point of a fold's loops.
struct Term {
    /// The condition under which it counts.
    counts: Expr,
    exprs: Vec<Expr>,
}

/// Where subscripts lie in a value, first index fastest.
fn position(tape: &mut Tape, value: Value, subs: &[Expr]) -> Expr {
    let strides = View::dense(0.into(), &tape[value].shape).strides;
    let terms: Vec<_> = subs.iter().zip(strides).map(|(&sub, stride)| (sub, stride.constant())).collect();
    tape.affine(&terms, 0)
}
