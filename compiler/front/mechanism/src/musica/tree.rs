//! A file of JSON or YAML, as values that know their place. JSON is read as the YAML that it is, as MICM reads it.

use crate::files::Passage;
use crate::limits::{self, MAX_NESTING, MAX_SIZE};
use esmc_source::{Diagnostic, Span};
use saphyr_parser::{Event, Parser};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

#[derive(Clone)]
pub struct Node {
    content: Content,
    pub span: Span,
    /// Its values and its levels, with aliases written out.
    size: usize,
    depth: usize,
}

#[derive(Clone)]
enum Content {
    Scalar(Rc<str>),
    List(Rc<[Node]>),
    /// Keys and values in turn.
    Map(Rc<[Node]>),
}

/// A list or a map that is being read.
struct Open {
    children: Vec<Node>,
    anchor: usize,
    span: Span,
}

fn malformed(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::invalid("mechanism_syntax", message).at(span)
}

pub fn invalid(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::invalid("mechanism", message).at(span)
}

pub fn parse(file: &Passage) -> Result<Node, Diagnostic> {
    let is_json = file.text.trim_start().starts_with('{');
    let (text, offsets) = as_yaml(&file.text, is_json);
    let byte = |index: usize| offsets.get(index).map_or(file.text.len(), |&at| at as usize);

    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut root = None;
    for event in Parser::new_from_str(&text) {
        let (event, place) = event.map_err(|why| {
            let at = byte(why.marker().index());
            malformed(
                format!("this is not {}: {}", if is_json { "JSON" } else { "YAML" }, why.info()),
                file.span(at..at),
            )
        })?;
        let span = file.span(byte(place.start.index())..byte(place.end.index()));
        let (node, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) if open.len() < MAX_NESTING => {
                open.push(Open { children: Vec::new(), anchor, span });
                continue;
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => return Err(too_deep(span)),
            Event::SequenceEnd | Event::MappingEnd => {
                let closed = open.pop().expect("the parser ends only what it has started");
                let anchor = closed.anchor;
                (closed.finish(event == Event::MappingEnd)?, anchor)
            }
            Event::Scalar(value, _, anchor, _) => {
                (Node { content: Content::Scalar(value.into()), span, size: 1, depth: 0 }, anchor)
            }
            Event::Alias(anchor) => {
                (anchors.get(&anchor).ok_or_else(|| malformed("this alias is within itself", span))?.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if root.is_none() => root = Some(node),
            None if node.is_null() => {}
            None => return Err(malformed("this starts a second document", node.span)),
        }
    }
    root.ok_or_else(|| malformed("this file is empty", file.whole()))
}

/// The text for the parser, and the byte of the file behind each of its characters, which are what the parser counts.
///
/// JSON is YAML but for two things: it allows a tab wherever it allows a space, and it escapes some characters in two
/// halves.
fn as_yaml(original: &str, is_json: bool) -> (String, Vec<u32>) {
    let mut text = String::new();
    let mut offsets = Vec::new();
    let mut is_escaped = false;
    let mut at = 0;
    while let Some(next) = original[at..].chars().next() {
        let (spelled, len) = match next {
            '\t' if is_json => (' ', 1),
            '\\' if is_json && !is_escaped => surrogate_pair(&original[at..]).unwrap_or((next, 1)),
            _ => (next, next.len_utf8()),
        };
        is_escaped = spelled == '\\' && !is_escaped;
        text.push(spelled);
        offsets.push(at as u32);
        at += len;
    }
    (text, offsets)
}

/// The character that text such as `\ud83d\ude00` starts with, and the length of its two escapes.
fn surrogate_pair(text: &str) -> Option<(char, usize)> {
    let half = |start: usize| u16::from_str_radix(text.get(start..start + 6)?.strip_prefix("\\u")?, 16).ok();
    let whole = char::decode_utf16([half(0)?, half(6)?]).next()?.ok()?;
    (whole.len_utf16() == 2).then_some((whole, 12))
}

fn too_deep(span: Span) -> Diagnostic {
    limits::exceeded(MAX_NESTING, "levels of lists and maps", span)
}

impl Open {
    fn finish(self, is_map: bool) -> Result<Node, Diagnostic> {
        let Open { children, span, .. } = self;
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if size > MAX_SIZE {
            return Err(limits::exceeded(MAX_SIZE, "values in a file", span));
        }
        if depth > MAX_NESTING {
            return Err(too_deep(span));
        }
        let content = if is_map { Content::Map(children.into()) } else { Content::List(children.into()) };
        Ok(Node { content, span, size, depth })
    }
}

/// An entry of a map.
pub struct Entry<'a> {
    pub key: &'a str,
    pub span: Span,
    pub value: &'a Node,
}

impl Node {
    fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar(text) if matches!(&**text, "" | "~" | "null"))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.content, Content::Scalar(_))
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        if let Content::Scalar(text) = &self.content {
            Ok(text)
        } else {
            Err(invalid("this must be a name", self.span))
        }
    }

    pub fn number(&self) -> Result<f64, Diagnostic> {
        let number = self.text().ok().and_then(|text| text.parse().ok()).filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| invalid("this must be a finite number", self.span))
    }

    pub fn flag(&self) -> Result<bool, Diagnostic> {
        let flag = self.text().ok().and_then(|text| text.to_lowercase().parse().ok());
        flag.ok_or_else(|| invalid("this must be `true` or `false`", self.span))
    }

    pub fn items(&self) -> Result<&[Node], Diagnostic> {
        match &self.content {
            Content::List(items) => Ok(items),
            _ if self.is_null() => Ok(&[]),
            _ => Err(invalid("this must be a list", self.span)),
        }
    }

    /// The entries of a map, without those whose keys start with `__`, which are comments.
    pub fn entries(&self) -> Result<Vec<Entry<'_>>, Diagnostic> {
        let children = match &self.content {
            Content::Map(children) => &children[..],
            _ if self.is_null() => &[],
            _ => return Err(invalid("this must be a map of keys and values", self.span)),
        };
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        for pair in children.chunks_exact(2) {
            let key = pair[0].text()?;
            if key.starts_with("__") {
                continue;
            }
            if !seen.insert(key) {
                return Err(invalid(format!("`{key}` is given twice"), pair[0].span));
            }
            entries.push(Entry { key, span: pair[0].span, value: &pair[1] });
        }
        Ok(entries)
    }

    /// The text under a key that is a comment.
    pub fn comment(&self, key: &str) -> Option<&str> {
        let Content::Map(children) = &self.content else { return None };
        children.chunks_exact(2).find(|pair| pair[0].text() == Ok(key) && !pair[1].is_null())?[1].text().ok()
    }

    pub fn fields(&self) -> Result<Fields<'_>, Diagnostic> {
        Ok(Fields { unread: self.entries()?, asked: Vec::new(), span: self.span })
    }
}

/// The entries of a map whose keys the format fixes, in any case. A misspelt key must not leave a default in force, so
/// [`Fields::finish`] refuses any that nothing has asked for.
pub struct Fields<'a> {
    unread: Vec<Entry<'a>>,
    asked: Vec<String>,
    pub span: Span,
}

impl<'a> Fields<'a> {
    pub fn get(&mut self, key: &str) -> Option<&'a Node> {
        self.asked.push(key.to_owned());
        let position = self.unread.iter().position(|entry| entry.key.eq_ignore_ascii_case(key))?;
        Some(self.unread.remove(position).value)
    }

    pub fn need(&mut self, key: &str) -> Result<&'a Node, Diagnostic> {
        self.get(key).ok_or_else(|| invalid(format!("this needs `{key}`"), self.span))
    }

    pub fn number(&mut self, key: &str) -> Result<Option<f64>, Diagnostic> {
        self.get(key).map(Node::number).transpose()
    }

    pub fn number_or(&mut self, key: &str, default: f64) -> Result<f64, Diagnostic> {
        Ok(self.number(key)?.unwrap_or(default))
    }

    pub fn text(&mut self, key: &str) -> Result<Option<&'a str>, Diagnostic> {
        self.get(key).map(Node::text).transpose()
    }

    /// Accepts keys that have no bearing on the gas phase's chemistry.
    pub fn pass_over(&mut self, keys: &[&str]) {
        keys.iter().for_each(|key| _ = self.get(key));
    }

    pub fn finish(self) -> Result<(), Diagnostic> {
        let Some(Entry { key, span, .. }) = self.unread.first() else { return Ok(()) };
        Err(invalid(format!("`{key}` has no meaning here"), *span)
            .suggest(key, &self.asked)
            .note("the key of a comment starts with `__`"))
    }
}
