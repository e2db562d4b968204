//! The parts of one of our own C prototypes.

use std::fmt;

/// A function whose parameters all have names. A pointer type ends in `*`.
#[derive(Clone, Debug)]
pub struct Prototype {
    pub result: String,
    pub name: String,
    /// The type and the name of each.
    pub parameters: Vec<(String, String)>,
}

impl Prototype {
    pub fn parse(text: &str) -> Prototype {
        let (head, list) = text.strip_suffix(')').and_then(|text| text.split_once('(')).expect("a C prototype");
        let (result, name) = split(head);
        Prototype { result, name, parameters: list.split(',').filter(|&one| one != "void").map(split).collect() }
    }
}

fn split(declaration: &str) -> (String, String) {
    let (ty, name) = declaration.split_at(declaration.rfind([' ', '*']).expect("a type and a name") + 1);
    (ty.trim().to_owned(), name.to_owned())
}

fn join(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list: Vec<String> = self.parameters.iter().map(|(ty, name)| join(ty, name)).collect();
        write!(
            f,
            "{}({})",
            join(&self.result, &self.name),
            if list.is_empty() { "void".into() } else { list.join(", ") }
        )
    }
}
