//! The nodes that have an `id`, by which a derived index set names the one that produces it.

use crate::compose::InstanceId;
use crate::json::Text;
use esmc_model::ExprId;
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

pub struct Producer {
    pub node: ExprId,
    pub instance: InstanceId,
    pub span: Span,
}

#[derive(Default)]
pub struct Producers(FxHashMap<Text, Vec<Producer>>);

impl Producers {
    /// Notes a node, unless another in its document has the same id.
    pub fn add(&mut self, id: &Text, new: Producer) -> Result<(), Diagnostic> {
        let namesakes = self.0.entry(id.clone()).or_default();
        if let Some(other) = namesakes.iter().find(|other| other.instance == new.instance && other.span != new.span) {
            let finding = Diagnostic::invalid("duplicate_node_id", format!("two nodes have the id `{id}`"));
            return Err(finding.at(new.span).at(other.span));
        }
        namesakes.push(new);
        Ok(())
    }

    /// The node with this id in `instance`, or else the first anywhere.
    pub fn find(&self, id: &str, instance: InstanceId) -> Option<ExprId> {
        let namesakes = self.0.get(id)?;
        Some(namesakes.iter().find(|producer| producer.instance == instance).or(namesakes.first())?.node)
    }

    pub fn ids(&self) -> impl Iterator<Item = &Text> {
        self.0.keys()
    }
}
