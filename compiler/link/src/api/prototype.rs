//! The parts of one of our own C prototypes.

use std::fmt;

/// A function whose parameters all have names.
#[derive(Clone, Debug)]
pub struct Prototype {
    pub result: String,
    pub name: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// That of a pointer ends in `*`.
    pub ty: String,
    pub name: String,
}

impl Prototype {
    pub fn parse(text: &str) -> Prototype {
        let (head, list) = text.strip_suffix(')').and_then(|text| text.split_once('(')).expect("a C prototype");
        // The head is spelled as a parameter is.
        let Parameter { ty: result, name } = Parameter::parse(head);
        let parameters = list.split(',').filter(|&one| one != "void").map(Parameter::parse).collect();
        Prototype { result, name, parameters }
    }

    /// With commas between.
    pub fn parameter_names(&self) -> String {
        self.parameters.iter().map(|parameter| &*parameter.name).collect::<Vec<_>>().join(", ")
    }
}

impl Parameter {
    fn parse(declaration: &str) -> Parameter {
        let (ty, name) = declaration.split_at(declaration.rfind([' ', '*']).expect("a type and a name") + 1);
        Parameter { ty: ty.trim().to_owned(), name: name.to_owned() }
    }
}

fn declaration(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<String> = self.parameters.iter().map(|one| declaration(&one.ty, &one.name)).collect();
        let list = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        write!(f, "{}({list})", declaration(&self.result, &self.name))
    }
}
