//! The operators that take arrays apart and put them together.

use super::fields::optional;
use super::resolution::{Call, Resolution};
use super::scope::Scope;
use crate::findings::all;
use crate::json::Text;
use crate::term::TermId;
use esmc_model::{Extent, Faq, Node, Op, Range, Region};

impl Resolution<'_> {
    pub fn index(&mut self, call: Call) -> Option<Node> {
        let operands = self.operands(call, 1..=usize::MAX)?;
        Some(Node::Index(operands[0], operands[1..].to_vec()))
    }

    pub fn reshape(&mut self, call: Call) -> Option<Node> {
        let extents = self.axis_list(self.required(call, "shape")?)?;
        let extents = all(extents.into_iter().map(|extent| self.extent(extent, call.scope)))?;
        Some(Node::Reshape(self.operand(call)?, extents))
    }

    fn extent(&mut self, id: TermId, scope: Scope) -> Option<Extent> {
        match self.terms.name(id) {
            Some(name) if self.assembly().metaparameter(self.instance(scope), &name).is_none() => {
                let span = self.span(id);
                self.store.sets.require(&name, scope.component, span, self.names).map(Extent::Set)
            }
            _ => self.count(id, scope).map(Extent::Fixed),
        }
    }

    pub fn transpose(&mut self, call: Call) -> Option<Node> {
        let read_order = |perm| all(self.axis_list(perm)?.into_iter().map(|axis| self.count(axis, call.scope)));
        let order = optional(call.field("perm"), read_order)?;
        Some(Node::Transpose(self.operand(call)?, order))
    }

    pub fn concat(&mut self, call: Call) -> Option<Node> {
        let axis = self.count(self.required(call, "axis")?, call.scope)?;
        Some(Node::Concat(self.operands(call, 1..=usize::MAX)?, axis))
    }

    pub fn make_array(&mut self, call: Call) -> Option<Node> {
        match self.cell_indices(call) {
            Some(indices) => self.cellwise_array(call, &indices),
            None => self.regions(call).map(Node::MakeArray),
        }
    }

    fn regions(&mut self, call: Call) -> Option<Vec<Region>> {
        let boxes = self.list(self.required(call, "regions")?)?;
        let values = self.list(self.required(call, "values")?)?;
        if boxes.len() != values.len() {
            let message = format!("there are {} regions and {} values", boxes.len(), values.len());
            return self.refuse(call.id, "schema", message);
        }
        all(boxes.into_iter().zip(values).map(|(region, value)| {
            let axes = self.filled_list(region).and(self.axis_list(region))?;
            let bounds = all(axes.into_iter().map(|pair| self.bounds(pair, call.scope)));
            let value = self.resolve(value, call.scope);
            Some(Region { bounds: bounds?, value: value? })
        }))
    }

    fn bounds(&self, id: TermId, scope: Scope) -> Option<[i64; 2]> {
        let [Some(first), Some(last)] = self.pair(id)?.map(|bound| self.integer(bound, scope)) else { return None };
        if last < first - 1 {
            let message = format!("this region runs from {first} to {last}");
            let finding = self.finding(id, "makearray_region_inverted", message);
            return self.findings().fail(finding.note("the grid may be smaller than the stencil needs"));
        }
        Some([first, last])
    }

    /// `faq[i, j](makearray(..)[i, j])`, over the box of the regions.
    fn cellwise_array(&mut self, call: Call, indices: &[Text]) -> Option<Node> {
        let scope = self.memory.loops.enter(call.scope, indices.iter().cloned());
        let regions = self.regions(Call { scope, ..call })?;
        let span = self.span(call.id);
        let graph = &mut self.store.graph;
        let mut ranges = Vec::new();
        let mut subscripts = Vec::new();
        for (axis, name) in indices.iter().enumerate() {
            let along_axis = regions.iter().filter_map(|region| region.bounds.get(axis));
            let filled = along_axis.filter(|[first, last]| first <= last);
            let start = filled.clone().map(|&[first, _]| first).min().unwrap_or(1);
            let stop = filled.map(|&[_, last]| last).max().unwrap_or(0);
            let symbol = graph.symbol(name);
            ranges.push((symbol, Range::Dense { start, step: 1, stop }));
            // The result of a `makearray` is subscripted from 1, wherever its regions start.
            let index = graph.add(Node::Loop(symbol), span);
            let shift = graph.number((1 - start) as f64, span);
            subscripts.push(graph.apply(Op::Add, [index, shift], span));
        }
        let output = ranges.iter().map(|(symbol, _)| Some(*symbol)).collect();
        ranges.sort_by_key(|(symbol, _)| graph.name(*symbol));
        let array = graph.add(Node::MakeArray(regions), span);
        let cell = graph.add(Node::Index(array, subscripts), span);
        Some(Node::Faq(Box::new(Faq::over(ranges, output, cell))))
    }
}
