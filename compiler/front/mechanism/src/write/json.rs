//! Pieces of JSON, on one line or in a block with a line for each member.

pub fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The shortest text that reads back as a finite number.
pub fn number(value: f64) -> String {
    if value == 0.0 || (1e-3..1e6).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

pub fn member(key: &str, value: String) -> String {
    format!("{}: {value}", string(key))
}

fn joined(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(items).join(separator)
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", joined(items, ", "))
}

pub fn object(members: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", joined(members, ", "))
}

fn indented(items: impl IntoIterator<Item = String>) -> String {
    let lines = joined(items, ",\n");
    if lines.is_empty() { lines } else { format!("\n  {}\n", lines.replace('\n', "\n  ")) }
}

pub fn list_block(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", indented(items))
}

pub fn object_block(members: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", indented(members))
}

fn node(op: &str, operands: impl IntoIterator<Item = String>, fields: impl IntoIterator<Item = String>) -> String {
    object([member("op", string(op)), member("args", list(operands))].into_iter().chain(fields))
}

pub fn operation(op: &str, operands: impl IntoIterator<Item = String>) -> String {
    node(op, operands, [])
}

pub fn constant(value: f64, units: &str) -> String {
    node("const", [], [member("value", number(value)), member("units", string(units))])
}

/// A use of a template.
pub fn reference(name: &str, bindings: impl IntoIterator<Item = String>) -> String {
    node("apply_expression_template", [], [member("name", string(name)), member("bindings", object(bindings))])
}
