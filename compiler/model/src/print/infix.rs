//! Spells expressions in infix form, with the parentheses that their order of evaluation needs and no others.
//!
//! Only a sign is ever moved, since that changes no bit: `a + (-2 * b)` reads `a - 2 * b`.

use super::faq::{index_name, spell_faq};
use super::piece::{Level, Piece, Pieces, Word};
use super::row::Row;
use super::sharing::choose_named;
use super::text;
use crate::free_indices::free_indices;
use crate::terms::{Makeup, Part};
use crate::{ComponentId, ExprId, Extent, HoldsIds, Id, Manifold, Model, Node, Op, Region, Symbol, Table, VarId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::rc::Rc;

/// A row, and the component that added it if it is a term of a coupled equation.
#[derive(Default)]
pub(super) struct Spelled {
    pub row: Row,
    pub added_by: Option<ComponentId>,
}

/// A statement with no expression left in it.
#[derive(Default)]
struct Expanded {
    words: Vec<Placed>,
    /// The loop indices, coordinates and operators that it names.
    symbols: FxHashSet<Symbol>,
}

/// A word, and how deep in the expression it lies.
struct Placed {
    word: Word,
    depth: usize,
}

impl Expanded {
    fn note_symbols(&mut self, node: &Node) {
        node.for_each_id(&mut |id| {
            if let Id::Symbol(symbol) = id {
                self.symbols.insert(symbol);
            }
        });
    }
}

/// Turns pieces into text, and keeps track of the shared subexpressions that it has named.
pub(super) struct Speller<'a> {
    model: &'a Model,
    /// The component whose variables go by their own names, without its prefix.
    pub scope: Option<ComponentId>,
    is_named: Table<ExprId, bool>,
    /// Whether each node is written as a product that starts with a minus.
    is_negative: Table<ExprId, bool>,
    free_indices: Table<ExprId, Rc<[Symbol]>>,
    /// The number of each named node that has been mentioned.
    numbers: FxHashMap<ExprId, usize>,
    /// Those whose definitions are still to be written.
    undefined: VecDeque<ExprId>,
}

impl<'a> Speller<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut speller = Speller {
            model,
            scope: None,
            is_named: choose_named(model),
            is_negative: Table::default(),
            free_indices: free_indices(&model.exprs),
            numbers: FxHashMap::default(),
            undefined: VecDeque::new(),
        };
        for id in model.exprs.ids() {
            let is_negative = !speller.is_named[id] && speller.starts_with_minus(&model.exprs[id]);
            speller.is_negative.push(is_negative);
        }
        speller
    }

    /// The rows that some pieces come to. There is at least one.
    pub fn spell(&mut self, pieces: Pieces) -> Vec<Spelled> {
        let Expanded { words, symbols } = self.expand(pieces);
        let model = self.model;
        let symbol_names = symbols.into_iter().map(|symbol| model.exprs.name(symbol));
        let taken_names = symbol_names.chain([model.domain.time_name.as_str()]).collect();
        let mut finished = Vec::new();
        let mut current = Spelled::default();
        for Placed { word, depth } in words {
            match word {
                Word::Text(text) => current.row.push(&text),
                Word::Variable(id) => current.row.push(&self.variable_name(id, &taken_names)),
                Word::Gap => current.row.push_gap(depth),
                Word::AddedBy(component) => current.added_by = Some(component),
                Word::NewRow => finished.push(std::mem::take(&mut current)),
            }
        }
        finished.push(current);
        finished
    }

    /// Replaces each expression by the words that it is written with.
    fn expand(&mut self, pieces: Pieces) -> Expanded {
        let mut expanded = Expanded::default();
        // What is left of each expression that has been started, outermost first.
        let mut open = vec![pieces.0.into_iter()];
        while let Some(innermost) = open.last_mut() {
            let inner = match innermost.next() {
                None => {
                    open.pop();
                    continue;
                }
                Some(Piece::Word(word)) => {
                    expanded.words.push(Placed { word, depth: open.len() });
                    continue;
                }
                Some(Piece::Expr(id, _)) if self.is_named[id] => Pieces::starting(self.shared_name(id)),
                Some(Piece::Expr(id, at_least)) => {
                    expanded.note_symbols(&self.model.exprs[id]);
                    self.operation(id).enclosed_if(level_of(&self.model.exprs[id]) < at_least)
                }
                Some(Piece::Operation(id)) => {
                    expanded.note_symbols(&self.model.exprs[id]);
                    self.operation(id)
                }
                Some(Piece::Unsigned(id)) => self.unsigned(id),
                Some(Piece::Part(part, at_least)) => self.part(part, at_least),
            };
            open.push(inner.0.into_iter());
        }
        expanded
    }

    /// `@1 = ..` for a name that has been mentioned and not yet defined.
    pub fn next_definition(&mut self) -> Option<Pieces> {
        let id = self.undefined.pop_front()?;
        Some(Pieces::starting(self.shared_name(id)).text(" = ").piece(Piece::Operation(id)))
    }

    /// Its short name, if it is of the component in hand and would not be mistaken for one of `taken_names`.
    fn variable_name(&self, id: VarId, taken_names: &FxHashSet<&str>) -> String {
        let variable = &self.model.variables[id];
        let prefix = &self.model.components[variable.component].name;
        let own_name = variable.name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('.'));
        let is_clear = |name: &&str| !name.contains('.') && !taken_names.contains(name);
        let short = own_name.filter(|_| self.scope == Some(variable.component)).filter(is_clear);
        text::name(short.unwrap_or(&variable.name))
    }

    /// `@1`, or `@1(i, j)` if the node uses those loop indices.
    fn shared_name(&mut self, id: ExprId) -> String {
        let next = self.numbers.len() + 1;
        let number = *self.numbers.entry(id).or_insert_with(|| {
            self.undefined.push_back(id);
            next
        });
        match &*self.free_indices[id] {
            [] => format!("@{number}"),
            indices if indices.len() > text::MOST_ITEMS => format!("@{number}(…)"),
            indices => {
                let mut names: Vec<String> = indices.iter().map(|&index| index_name(self.model, index)).collect();
                names.sort();
                format!("@{number}({})", names.join(", "))
            }
        }
    }

    fn starts_with_minus(&self, node: &Node) -> bool {
        match node {
            Node::Number(number) => number.0.is_sign_negative(),
            Node::Apply(Op::Neg, _) => true,
            Node::Apply(Op::Mul | Op::Div, factors) => factors.len() > 1 && self.is_negative[factors[0]],
            _ => false,
        }
    }

    /// An operand that follows an operator. Two signs in a row would be hard to read.
    fn following(&self, id: ExprId, at_least: Level) -> Piece {
        Piece::Expr(id, if self.is_negative[id] && at_least >= Level::Sum { Level::Atom } else { at_least })
    }

    /// A negative product, less its minus.
    fn unsigned(&self, id: ExprId) -> Pieces {
        match &self.model.exprs[id] {
            Node::Number(number) => Pieces::starting(text::number(-number.0)),
            Node::Apply(Op::Neg, operand) => Pieces::default().piece(self.following(operand[0], Level::Product)),
            Node::Apply(op, factors) => self.chain(Piece::Unsigned(factors[0]), *op, &factors[1..], Level::Power),
            _ => unreachable!("nothing else starts with a minus"),
        }
    }

    /// `first op a op b ..`, where each further operand binds at least as tightly as `at_least`.
    fn chain(&self, first: Piece, op: Op, rest: &[ExprId], at_least: Level) -> Pieces {
        rest.iter().fold(Pieces::default().piece(first), |pieces, &operand| match op {
            Op::Add => pieces.gap("").then(self.addend(operand)),
            _ => pieces.gap(format!("{} ", op.name())).piece(self.following(operand, at_least)),
        })
    }

    /// `+ a`, or `- b` if `a` is `-b`.
    fn addend(&self, id: ExprId) -> Pieces {
        if self.is_negative[id] {
            Pieces::starting("- ").piece(Piece::Unsigned(id))
        } else {
            Pieces::starting("+ ").operand(id, Level::Product)
        }
    }

    fn scalar_operation(&self, op: Op, operands: &[ExprId]) -> Pieces {
        let infix = |left, right| self.chain(Piece::Expr(operands[0], left), op, &operands[1..], right);
        match (op, level_of_operator(op, operands.len())) {
            (Op::Neg, _) => Pieces::starting("-").piece(self.following(operands[0], Level::Product)),
            (_, Level::Not) => Pieces::starting("not ").operand(operands[0], Level::Atom),
            (_, Level::Or) => infix(Level::Or, Level::And),
            (_, Level::And) => infix(Level::And, Level::Not),
            (_, Level::Comparison) => {
                let left = Pieces::default().operand(operands[0], Level::Sum);
                left.gap(format!("{} ", op.name())).operand(operands[1], Level::Sum)
            }
            (_, Level::Sum) => infix(Level::Sum, Level::Product),
            (_, Level::Product) => infix(Level::Product, Level::Power),
            (_, Level::Power) => {
                Pieces::default().operand(operands[0], Level::Atom).text("^").operand(operands[1], Level::Atom)
            }
            (_, Level::Atom) => call(op.name(), operands).text(")"),
        }
    }

    fn operation(&self, id: ExprId) -> Pieces {
        let model = self.model;
        let unclosed = match &model.exprs[id] {
            Node::Number(number) => return Pieces::starting(text::number(number.0)),
            Node::Const(literal) => return Pieces::starting(text::array(&literal.0)),
            Node::Time => return Pieces::starting(text::name(&model.domain.time_name)),
            Node::Var(variable) => return Pieces::default().variable(*variable),
            Node::Loop(name) | Node::Coordinate(name, _) => return Pieces::starting(index_name(model, *name)),
            Node::Apply(op, operands) => return self.scalar_operation(*op, operands),
            Node::Index(array, subscripts) => {
                return Pieces::default().operand(*array, Level::Atom).text("[").exprs(subscripts).text("]");
            }
            Node::Faq(faq) => return spell_faq(model, faq),

            Node::Derivative(operand) => call("D", &[*operand]),
            Node::Pre(operand) => call("Pre", &[*operand]),
            Node::Call(function, operands) => call(function.name(), operands),
            Node::Skolem(operands) => call("skolem", operands),
            Node::Rank(operands) => call("rank", operands),
            Node::Unlowered(name, operands) => call(&text::name(model.exprs.name(*name)), operands),
            Node::Lookup(table, inputs, output) => {
                let table = &model.tables[*table];
                let lookup = call(&text::name(&table.name), inputs);
                if table.outputs.len() > 1 { lookup.text(",").gap(format!("output {output}")) } else { lookup }
            }
            Node::MakeArray(regions) => Pieces::starting("makearray(").separated(",", regions, add_region),
            Node::Reshape(array, extents) => {
                let extent = |extent: &Extent| match *extent {
                    Extent::Fixed(cells) => cells.to_string(),
                    Extent::Set(set) => text::name(&model.sets[set].name),
                };
                let shape: Vec<String> = extents.iter().map(extent).collect();
                call("reshape", &[*array]).text(",").gap(format!("[{}]", shape.join(", ")))
            }
            Node::Transpose(array, None) => call("transpose", &[*array]),
            Node::Transpose(array, Some(order)) => call("transpose", &[*array]).text(",").gap(format!("{order:?}")),
            Node::Concat(arrays, axis) => call("concat", arrays).text(",").gap(format!("axis {axis}")),
            Node::IntersectPolygon(manifold, polygons) => {
                call("intersect_polygon", polygons).text(",").gap(manifold_name(*manifold))
            }
            Node::IntersectionArea(manifold, polygons) => {
                call("polygon_intersection_area", polygons).text(",").gap(manifold_name(*manifold))
            }
        };
        unclosed.text(")")
    }

    /// Some terms of a coupled right side. Each term starts a row, and so does each factor that a connector put on.
    fn part(&self, part: Part, at_least: Level) -> Pieces {
        let start = Pieces::default();
        match part.makeup(self.model) {
            Makeup::Term(component) => start.word(Word::AddedBy(component)).operand(part.value, at_least),
            Makeup::Sum([first, second]) => {
                let added = match second.makeup(self.model) {
                    Makeup::Term(component) => self.addend(second.value).word(Word::AddedBy(component)),
                    _ => Pieces::starting("+ ").piece(Piece::Part(second, Level::Product)),
                };
                let sum = start.piece(Piece::Part(first, Level::Sum)).word(Word::NewRow).then(added);
                sum.enclosed_if(Level::Sum < at_least)
            }
            Makeup::Converted { factor, part } => {
                let product = start.operand(factor, Level::Product).gap("* ").piece(Piece::Part(part, Level::Power));
                product.enclosed_if(Level::Product < at_least)
            }
            Makeup::Scaled { part, factor, by } => {
                let scaled = start.piece(Piece::Part(part, Level::Product)).word(Word::NewRow);
                let product = scaled.word(Word::AddedBy(by)).text("* ").operand(factor, Level::Power);
                product.enclosed_if(Level::Product < at_least)
            }
        }
    }
}

fn level_of(node: &Node) -> Level {
    match node {
        Node::Number(number) if number.0.is_sign_negative() => Level::Product,
        Node::Apply(op, operands) => level_of_operator(*op, operands.len()),
        _ => Level::Atom,
    }
}

/// [`Level::Atom`] is an operator that is written as a call.
fn level_of_operator(op: Op, operand_count: usize) -> Level {
    match op {
        Op::Neg => Level::Product,
        Op::Not => Level::Not,
        _ if operand_count == 1 => Level::Atom,
        Op::Or => Level::Or,
        Op::And => Level::And,
        Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq | Op::Ne => Level::Comparison,
        Op::Add | Op::Sub => Level::Sum,
        Op::Mul | Op::Div => Level::Product,
        Op::Pow => Level::Power,
        _ => Level::Atom,
    }
}

/// `name(a, b`, to which the caller adds anything else that goes inside the parentheses.
fn call(name: &str, operands: &[ExprId]) -> Pieces {
    Pieces::starting(format!("{name}(")).exprs(operands)
}

fn add_region(pieces: Pieces, region: &Region) -> Pieces {
    let range = |&[first, last]: &[i64; 2]| if first == last { first.to_string() } else { format!("{first}..{last}") };
    let bounds: Vec<String> = region.bounds.iter().map(range).collect();
    pieces.text(format!("[{}]: ", bounds.join(", "))).expr(region.value)
}

fn manifold_name(manifold: Manifold) -> &'static str {
    match manifold {
        Manifold::Planar => "planar",
        Manifold::Spherical => "spherical",
        Manifold::Geodesic => "geodesic",
    }
}
