//! The names in a coupling library, which start with a role in place of a component.

use crate::json::Text;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The component that each role of a coupling library is bound to.
#[derive(Clone)]
pub struct Roles(Rc<FxHashMap<Text, Text>>);

impl Roles {
    pub fn new(bindings: FxHashMap<Text, Text>) -> Self {
        Roles(Rc::new(bindings))
    }

    /// A name with its first segment replaced, if that is a role.
    pub fn bind(&self, name: &str) -> Option<Text> {
        let role = name.split('.').next()?;
        Some(format!("{}{}", self.0.get(role)?, &name[role.len()..]).into())
    }
}
