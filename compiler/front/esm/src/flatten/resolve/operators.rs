//! The meaning of each operator of the format. Those on arrays go on to `arrays` and `faq`.

use super::resolution::{Call, Resolution};
use super::scope::Place;
use crate::compose::{Reference, enum_value, unknown_template};
use crate::findings::all;
use crate::flatten::draft::{Expr, Graph, Marker};
use crate::flatten::tables::Signature;
use crate::json::Text;
use crate::term::{REFERENCE, Term, TermId, scalar_operator};
use esmc_model::{ExprId, Faq, Function, Manifold, Node, Range, Real, Symbol, advice_for_operator};
use esmc_source::Diagnostic;
use std::ops::RangeInclusive;

const MANIFOLDS: [(&str, Manifold); 3] =
    [("planar", Manifold::Planar), ("spherical", Manifold::Spherical), ("geodesic", Manifold::Geodesic)];

impl<'r> Resolution<'r> {
    pub fn operation(&mut self, call: Call) -> Option<Expr> {
        let Call { id, operation, scope } = call;
        if let Some(op) = scalar_operator(&operation.op, operation.args.len()) {
            return Some(Node::Apply(op, self.operands(call, op.arity())?).into());
        }
        let node = match &*operation.op {
            "ic" if scope.place == Place::InitialValue => {
                return Some(Expr::Marked(Marker::Start, self.operand(call)?));
            }
            "ic" => return self.refuse(id, "misplaced_ic", "`ic` can only be used in a model's equations"),
            "const" => return self.operands(call, 0..=0).and(self.constant(call)),
            "true" => self.operands(call, 0..=0).map(|_| Node::Number(Real(1.0)))?,
            "false" => self.operands(call, 0..=0).map(|_| Node::Number(Real(0.0)))?,
            "enum" => {
                let file = &self.assembly().instances[self.instance(scope)].document;
                Node::Number(Real(enum_value(operation, self.span(id), file, self.terms)?))
            }
            "D" => Node::Derivative(self.operand(call)?),
            "Pre" => Node::Pre(self.operand(call)?),
            "broadcast" => self.broadcast(call)?,
            "fn" => self.function(call)?,
            "table_lookup" => self.table_lookup(call)?,
            "skolem" => Node::Skolem(self.operands(call, 1..=usize::MAX)?),
            "rank" => Node::Rank(self.resolve_all(&operation.args, scope)?),
            "intersect_polygon" => self.polygons(call, Node::IntersectPolygon)?,
            "polygon_intersection_area" => self.polygons(call, Node::IntersectionArea)?,
            "index" => self.index(call)?,
            "makearray" => self.make_array(call)?,
            "reshape" => self.reshape(call)?,
            "transpose" => self.transpose(call)?,
            "concat" => self.concat(call)?,
            "faq" | "argmin" | "argmax" => Node::Faq(Box::new(self.faq(call)?)),
            REFERENCE => return self.dangling_reference(call),
            _ => self.unlowered(call)?,
        };
        Some(node.into())
    }

    /// The operands, of which there must be this many.
    pub fn operands(&mut self, call: Call, arity: RangeInclusive<usize>) -> Option<Vec<ExprId>> {
        let operands = self.resolve_all(&call.operation.args, call.scope);
        self.check_arity(call, "operator_arity", &call.operation.op, arity).and(operands)
    }

    /// The one operand.
    pub fn operand(&mut self, call: Call) -> Option<ExprId> {
        Some(self.operands(call, 1..=1)?[0])
    }

    fn check_arity(&self, call: Call, code: &'static str, name: &str, arity: RangeInclusive<usize>) -> Option<()> {
        let given = call.operation.args.len();
        if arity.contains(&given) {
            return Some(());
        }
        let least = if arity.start() == arity.end() { "" } else { "at least " };
        let plural = if *arity.start() == 1 { "" } else { "s" };
        self.refuse(
            call.id,
            code,
            format!("`{name}` takes {least}{} operand{plural}, and is given {given}", arity.start()),
        )
    }

    fn constant(&mut self, call: Call) -> Option<Expr> {
        let value = self.required(call, "value")?;
        let node = match &*self.terms.get(value) {
            Term::Number(number) => Node::Number(*number),
            Term::Flag(flag) => Node::Number(Real(f64::from(*flag))),
            Term::Data(array) => Node::Const(array.clone()),
            _ => return self.refuse(value, "schema", "the value of a `const` is a number or an array of numbers"),
        };
        let Some(units) = call.field("units") else { return Some(node.into()) };
        let units = self.word(units)?;
        let span = self.span(call.id);
        Some(Expr::Marked(Marker::Units(units), self.store.graph.add(node, span)))
    }

    fn broadcast(&mut self, call: Call) -> Option<Node> {
        const CODE: &str = "invalid_broadcast_fn";
        let field = call.field("fn").or_else(|| self.refuse(call.id, CODE, "`broadcast` needs the field `fn`"))?;
        let name = self.word(field)?;
        let Some(op) = scalar_operator(&name, call.operation.args.len()) else {
            let finding = self.finding(field, CODE, format!("`{name}` is not a scalar operator"));
            return self.findings().fail(advice_for_operator(&name).into_iter().fold(finding, Diagnostic::advise));
        };
        self.check_arity(call, CODE, &name, op.arity())?;
        Some(Node::Apply(op, self.resolve_all(&call.operation.args, call.scope)?))
    }

    fn function(&mut self, call: Call) -> Option<Node> {
        let functions: Vec<_> = Function::ALL.iter().map(|&function| (function.name(), function)).collect();
        let function = self.choice(self.required(call, "name")?, "unknown_closed_function", &functions)?;
        self.check_arity(call, "closed_function_arity", function.name(), function.arity())?;
        let operands = self.resolve_all(&call.operation.args, call.scope)?;
        let direct = |operand| copied_constant(operand, &self.store.graph).unwrap_or(operand);
        Some(Node::Call(function, operands.into_iter().map(direct).collect()))
    }

    fn polygons(&mut self, call: Call, node: fn(Manifold, [ExprId; 2]) -> Node) -> Option<Node> {
        let manifold = self.choice(self.required(call, "manifold")?, "geometry_manifold_invalid", &MANIFOLDS)?;
        Some(node(manifold, self.operands(call, 2..=2)?.try_into().ok()?))
    }

    fn table_lookup(&mut self, call: Call) -> Option<Node> {
        let field = self.required(call, "table")?;
        let name = self.word(field)?;
        let inputs = self.object(self.required(call, "axes")?)?;
        let Signature { table, axes, outputs } = self.signature(call, field, &name)?;
        if !call.operation.args.is_empty() {
            return self.refuse(
                call.id,
                "table_lookup_args_nonempty",
                "the inputs of a lookup go in `axes`, not `args`",
            );
        }
        let ordered: Option<Vec<TermId>> = axes.iter().map(|axis| inputs.get(axis).copied()).collect();
        let Some(ordered) = ordered.filter(|_| inputs.len() == axes.len()) else {
            let message = format!("the axes of `{name}` are `{}`", axes.join("`, `"));
            return self.refuse(call.id, "table_lookup_axis_name_mismatch", message);
        };
        let output = match call.field("output") {
            None => Some(0),
            Some(output) => match self.terms.name(output) {
                Some(wanted) => outputs.iter().position(|output| *output == wanted),
                None => Some(self.count(output, call.scope)?).filter(|&position| position < outputs.len().max(1)),
            },
        };
        let Some(output) = output else {
            return self.refuse(call.id, "table_lookup_output_out_of_range", format!("`{name}` has no such output"));
        };
        Some(Node::Lookup(*table, self.resolve_all(&ordered, call.scope)?, output))
    }

    /// The table of this name in the file of the call, or else in one that mounts it.
    fn signature(&self, call: Call, field: TermId, name: &str) -> Option<&'r Signature> {
        let signatures = self.signatures;
        let mut instances = self.assembly().outwards(self.instance(call.scope));
        let Some(signature) = instances.find_map(|instance| signatures[&instance.document.span().file].get(name))
        else {
            let message = format!("there is no function table `{name}`");
            let known = signatures.values().flat_map(|tables| tables.keys());
            return self.findings().misspelt(self.finding(field, "table_lookup_unknown_table", message), name, known);
        };
        signature.as_ref()
    }

    /// Refuses a reference that rewriting has left.
    fn dangling_reference(&self, call: Call) -> Option<Expr> {
        let Some(Reference { name, .. }) = Reference::of(&self.terms.get(call.id), self.terms) else {
            return self.refuse(call.id, "schema", "a reference to a template needs its `name`");
        };
        let assembly = self.assembly();
        let ancestry = call.scope.component.into_iter().flat_map(|component| assembly.ancestry(component));
        let rules = ancestry.filter_map(|component| assembly.parts[component].rules.as_ref());
        let known: Vec<&Text> = rules.flat_map(|rules| rules.templates.names()).collect();
        // A template that is in scope was left only because the reference did not fit it, and that has been reported.
        if known.contains(&&name) {
            return None;
        }
        self.findings().misspelt(unknown_template(&name, self.span(call.id)), &name, known)
    }

    /// An operator that no rule has rewritten. It loads, since a test may bring the rule.
    fn unlowered(&mut self, call: Call) -> Option<Node> {
        let mut operands = call.operation.args.clone();
        if &*call.operation.op == "integral" {
            let axis = self.required(call, "var");
            let bounds = all(["lower", "upper"].map(|field| self.required(call, field)));
            operands.extend(axis.and(bounds)?);
        }
        let operands = self.resolve_all(&operands, call.scope)?;
        Some(Node::Unlowered(self.store.graph.symbol(&call.operation.op), operands))
    }
}

/// The literal array that a node copies cell by cell, as the standard library does to cut a table to its length.
fn copied_constant(id: ExprId, graph: &Graph) -> Option<ExprId> {
    let Node::Faq(faq) = graph.node(id)? else { return None };
    let Node::Index(array, subscripts) = graph.node(faq.body)? else { return None };
    let Node::Const(literal) = &graph[*array] else { return None };
    let indices: Vec<Symbol> = faq.output.iter().copied().collect::<Option<_>>()?;
    let whole = literal.0.shape.iter().map(|&extent| Range::Dense { start: 1, step: 1, stop: extent as i64 });
    let copy = Faq::over(indices.iter().copied().zip(whole).collect(), faq.output.clone(), faq.body);
    let has_every_axis = indices.len() == literal.0.shape.len() && subscripts.len() == indices.len();
    let is_in_order = subscripts.iter().zip(indices).all(|(&id, index)| graph.node(id) == Some(&Node::Loop(index)));
    (has_every_axis && is_in_order && **faq == copy).then_some(*array)
}
