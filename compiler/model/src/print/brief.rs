//! One expression or equation on one line of bounded length, for messages.

use crate::{Equation, ExprId, Faq, Model, Node, Op, Range};
use std::fmt::Write;

/// A shared graph may spell out to any length, so the text stops here.
const LONGEST: usize = 2000;

impl Model {
    /// An expression in infix form, with every operation in brackets.
    pub fn show(&self, id: ExprId) -> String {
        let mut printer = Brief { model: self, text: String::new(), depth: 0 };
        printer.expression(id);
        printer.text
    }

    /// An equation as `lhs = rhs`.
    pub fn show_equation(&self, equation: &Equation) -> String {
        format!("{} = {}", self.show(equation.lhs), self.show(equation.rhs))
    }
}

struct Brief<'a> {
    model: &'a Model,
    text: String,
    depth: usize,
}

impl Brief<'_> {
    fn put(&mut self, piece: impl std::fmt::Display) {
        write!(self.text, "{piece}").expect("a string takes any text");
    }

    fn list(&mut self, open: &str, operands: &[ExprId], separator: &str, close: &str) {
        self.put(open);
        for (k, &operand) in operands.iter().enumerate() {
            self.put(if k == 0 { "" } else { separator });
            if self.text.len() > LONGEST || self.depth > 100 {
                self.put('…');
                break;
            }
            self.depth += 1;
            self.expression(operand);
            self.depth -= 1;
        }
        self.put(close);
    }

    fn expression(&mut self, id: ExprId) {
        let model = self.model;
        let node = &model.exprs[id];
        let mut operands = Vec::new();
        node.for_each_operand(|operand| operands.push(operand));
        let name = match node {
            Node::Number(number) => return self.put(number.0),
            Node::Const(array) if array.0.values.len() > 8 => return self.put(format!("const{:?}", array.0.shape)),
            Node::Const(array) => return self.put(format!("{:?}", array.0.values)),
            Node::Time => return self.put(&model.domain.time_name),
            Node::Var(variable) => return self.put(&model.variables[*variable].name),
            Node::Loop(symbol) | Node::Coordinate(symbol, _) => return self.put(model.exprs.name(*symbol)),
            Node::Apply(Op::Neg, _) => return self.list("-", &operands, "", ""),
            Node::Apply(op, _) if !op.name().starts_with(char::is_alphabetic) => {
                return self.list("(", &operands, &format!(" {} ", op.name()), ")");
            }
            Node::Index(array, subscripts) => {
                self.list("", &[*array], "", "");
                return self.list("[", subscripts, ", ", "]");
            }
            Node::Apply(op, _) => op.name().into(),
            Node::Derivative(_) => "D".into(),
            Node::Pre(_) => "Pre".into(),
            Node::Faq(faq) => self.faq_head(faq),
            Node::MakeArray(regions) => {
                format!("makearray{:?}", regions.iter().map(|region| &region.bounds).collect::<Vec<_>>())
            }
            Node::Reshape(..) => "reshape".into(),
            Node::Transpose(..) => "transpose".into(),
            Node::Concat(..) => "concat".into(),
            Node::Call(function, _) => function.name().into(),
            Node::Lookup(table, _, output) => format!("{}#{output}", model.tables[*table].name),
            Node::Skolem(_) => "skolem".into(),
            Node::Rank(_) => "rank".into(),
            Node::IntersectPolygon(..) => "intersect_polygon".into(),
            Node::IntersectionArea(..) => "polygon_intersection_area".into(),
            Node::Unlowered(op, _) => format!("{}?", model.exprs.name(*op)),
        };
        self.list(&format!("{name}("), &operands, ", ", ")");
    }

    fn faq_head(&self, faq: &Faq) -> String {
        let model = self.model;
        let output: Vec<&str> = faq.output.iter().map(|axis| axis.map_or("1", |axis| model.exprs.name(axis))).collect();
        let ranges = faq.ranges.iter().map(|(symbol, range)| {
            let name = model.exprs.name(*symbol);
            match range {
                Range::Dense { start, step: 1, stop } => format!("{name} in {start}:{stop}"),
                Range::Dense { start, step, stop } => format!("{name} in {start}:{step}:{stop}"),
                Range::Set(set, _) => format!("{name} in {}", model.sets[*set].name),
                Range::Inferred => name.to_owned(),
            }
        });
        format!("faq[{}; {}]", output.join(", "), ranges.collect::<Vec<_>>().join(", "))
    }
}
