//! Reads the declaration of an index set.

use crate::dialect;
use crate::findings::all;
use crate::json::{Json, Text, Value};
use crate::term::{TermId, Terms};
use crate::version::Version;
use esmc_model::Member;

#[derive(Clone, Debug, PartialEq)]
pub enum SetDefinition {
    /// In an assembly, the size is a number. Before that it may be an expression over metaparameters.
    Interval {
        size: TermId,
        is_record_axis: bool,
    },
    Categorical(Vec<Member>),
    Derived {
        producer: Text,
        member_factor: Option<Text>,
    },
    Ragged {
        parents: Vec<Text>,
        offsets: Text,
        values: Text,
    },
}

type Read = fn(&Json, &mut Terms) -> Option<SetDefinition>;

const KINDS: [(&str, Read); 4] = [
    ("interval", read_interval),
    ("categorical", read_categorical),
    ("derived", read_derived),
    ("ragged", read_ragged),
];

impl SetDefinition {
    pub fn read(json: &Json, terms: &mut Terms) -> Option<SetDefinition> {
        json.fields(&["kind", "size", "members", "from_faq", "member_factor", "of", "offsets", "values", "records"])?;
        if let Some(span) = json.key("records") {
            dialect::since(json, Version::TEMPLATES_ONLY, "schema", "`records`", span);
        }
        json.check(!is_record_axis(json) || json.has("size"), "schema", "only an interval can be a record axis")?;
        json.need("kind")?.choice(&KINDS)?(json, terms)
    }

    /// A few words on a set whose size, if it has one, is a number.
    pub fn describe(&self, terms: &Terms) -> String {
        match self {
            SetDefinition::Interval { is_record_axis: true, .. } => "a record axis".into(),
            SetDefinition::Interval { size, .. } => format!("of size {}", terms.closed_size(*size)),
            SetDefinition::Categorical(members) => format!("with {} members", members.len()),
            SetDefinition::Derived { producer, .. } => format!("derived from `{producer}`"),
            SetDefinition::Ragged { values, .. } => format!("ragged over `{values}`"),
        }
    }
}

fn is_record_axis(json: &Json) -> bool {
    json.flag_at("records").unwrap_or(false)
}

fn read_interval(json: &Json, terms: &mut Terms) -> Option<SetDefinition> {
    Some(SetDefinition::Interval {
        size: terms.read_template(&json.need("size")?)?,
        is_record_axis: is_record_axis(json),
    })
}

fn read_categorical(json: &Json, _: &mut Terms) -> Option<SetDefinition> {
    let member = |json: &Json| match json.value() {
        Value::Text(text) => Some(Member::Text(text.to_string())),
        Value::Number(_) => json.integer().map(Member::Integer),
        _ => json.mistyped("a string or an integer"),
    };
    all(json.need("members")?.items().iter().map(member)).map(SetDefinition::Categorical)
}

fn read_derived(json: &Json, _: &mut Terms) -> Option<SetDefinition> {
    let member_factor = json.get("member_factor").and_then(|factor| factor.text());
    Some(SetDefinition::Derived { producer: json.need("from_faq")?.text()?, member_factor })
}

fn read_ragged(json: &Json, _: &mut Terms) -> Option<SetDefinition> {
    let parents = all(json.need("of")?.items().iter().map(Json::text));
    let [offsets, values] = ["offsets", "values"].map(|key| json.need(key)?.text());
    Some(SetDefinition::Ragged { parents: parents?, offsets: offsets?, values: values? })
}
