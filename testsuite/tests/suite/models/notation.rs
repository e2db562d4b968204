//! A short notation for the JSON of a document.
//!
//! `[a b]` is a list, `{key value}` an object, and `(op a b :key value)` an operator with its operands and fields.
//! `(at u i)` is `index`, `(const [1 2])` a literal, and `(faq [i] {i x j [1 3]} body)` has its outputs, ranges and
//! body in that order.

use serde_json::{Map, Value, json};
use std::iter::Peekable;
use std::str::SplitWhitespace;

type Words<'a> = Peekable<SplitWhitespace<'a>>;

pub fn parse(text: &str) -> Value {
    let spaced = "()[]{}".chars().fold(text.replace(',', " "), |text, mark| text.replace(mark, &format!(" {mark} ")));
    let mut words = spaced.split_whitespace().peekable();
    let parsed = value(&mut words);
    assert_eq!(words.next(), None, "in {text}");
    parsed
}

fn list(words: &mut Words, close: &str) -> Vec<Value> {
    std::iter::from_fn(|| words.next_if_eq(&close).is_none().then(|| value(words))).collect()
}

fn object(items: &[Value]) -> Map<String, Value> {
    items.chunks(2).map(|pair| (pair[0].as_str().unwrap().trim_start_matches(':').into(), pair[1].clone())).collect()
}

fn value(words: &mut Words) -> Value {
    match words.next().expect("a closing bracket") {
        "[" => list(words, "]").into(),
        "{" => object(&list(words, "}")).into(),
        "(" => operator(&list(words, ")")),
        word => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
    }
}

fn operator(items: &[Value]) -> Value {
    let fields = items.iter().position(|item| item.as_str().is_some_and(|word| word.starts_with(':')));
    let (operands, fields) = items[1..].split_at(fields.unwrap_or(items.len()) - 1);
    let ranges = |ranges: &Value| {
        let range = |range: &Value| if range.is_string() { json!({"from": range}) } else { range.clone() };
        ranges.as_object().unwrap().iter().map(|(index, over)| (index.clone(), range(over))).collect::<Map<_, _>>()
    };
    let mut node = match (items[0].as_str().unwrap(), operands) {
        ("at", _) => json!({"op": "index", "args": operands}),
        ("D", _) => json!({"op": "D", "args": operands, "wrt": "t"}),
        ("const", [value]) => json!({"op": "const", "args": [], "value": value}),
        ("faq", [output, over, body]) => {
            json!({"op": "faq", "args": [], "output_idx": output, "ranges": ranges(over), "expr": body})
        }
        (op @ ("argmin" | "argmax"), [index, over, body]) => {
            json!({"op": op, "args": [], "arg": index, "ranges": ranges(over), "expr": body})
        }
        (name, _) if name.contains('.') => json!({"op": "fn", "name": name, "args": operands}),
        (op, _) => json!({"op": op, "args": operands}),
    };
    node.as_object_mut().unwrap().extend(object(fields));
    node
}
