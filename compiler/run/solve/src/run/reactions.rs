//! Finds the reactions that names such as `rate(R6)` and `scale(R6)` are about.

use crate::names::find;
use esmc_model::Model;
use esmc_model::kinetics::Quantity;
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use std::collections::HashSet;

/// The names of one quantity of all reactions.
pub struct Reactions {
    quantity: Quantity,
    /// Made when it is first needed, since most runs ask for none.
    index: Option<Index>,
}

struct Index {
    full: Vec<String>,
    names: Names,
    /// The format does not keep two reactions from having one id.
    repeated: HashSet<String>,
}

impl Index {
    fn new(model: &Model, quantity: Quantity) -> Self {
        let full: Vec<String> = model.reactions.iter().map(|reaction| quantity.name(model, reaction)).collect();
        let mut seen = HashSet::new();
        let repeated = full.iter().filter(|name| !seen.insert(*name)).cloned().collect();
        Index { names: Names::new(full.iter().map(String::as_str)), full, repeated }
    }
}

impl Reactions {
    pub fn new(quantity: Quantity) -> Self {
        Reactions { quantity, index: None }
    }

    /// The position of the reaction that a name is about, or `None` if it does not have this quantity's form.
    pub fn find(&mut self, model: &Model, name: &str) -> Result<Option<usize>, Diagnostic> {
        if !self.quantity.is_meant_by(name) {
            return Ok(None);
        }
        let Index { full, names, repeated } = self.index.get_or_insert_with(|| Index::new(model, self.quantity));
        let position = find(names, "reaction for", name).map_err(|finding| match full.first() {
            Some(first) => finding.note(format!("a reaction is named by its `id`, as in `{first}`")),
            None => finding,
        })?;
        if repeated.contains(&full[position]) {
            let message =
                format!("`{name}` is ambiguous: several reactions have the id `{}`", model.reactions[position].id);
            return Err(Diagnostic::invalid("request", message));
        }
        Ok(Some(position))
    }
}
