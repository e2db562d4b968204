//! What to write in place of an operator that other languages have, and the format spells otherwise.

use crate::operator::Op;
use esmc_source::closest;

/// The format's own name for the same operator.
const SYNONYMS: [(&[&str], Op); 22] = [
    (&["ln", "alog", "loge"], Op::Log),
    (&["lg", "alog10"], Op::Log10),
    (&["**", "power"], Op::Pow),
    (&["add", "plus"], Op::Add),
    (&["sub", "subtract", "minus"], Op::Sub),
    (&["mul", "multiply", "times"], Op::Mul),
    (&["divide"], Op::Div),
    (&["=", "===", "eq"], Op::Eq),
    (&["/=", "<>", "ne"], Op::Ne),
    (&["=<", "le"], Op::Le),
    (&["=>", "ge"], Op::Ge),
    (&["lt"], Op::Lt),
    (&["gt"], Op::Gt),
    (&["!"], Op::Not),
    (&["if", "where", "select", "merge"], Op::IfElse),
    (&["minimum", "fmin"], Op::Min),
    (&["maximum", "fmax"], Op::Max),
    (&["arcsin"], Op::Asin),
    (&["arccos"], Op::Acos),
    (&["arctan"], Op::Atan),
    (&["arctan2"], Op::Atan2),
    (&["ceiling"], Op::Ceil),
];

/// Functions that the format lacks, and that look like one that it has.
const FORMULAS: [(&str, &str); 5] = [
    ("log2", "log(x) / log(2)"),
    ("log1p", "log(1 + x)"),
    ("exp2", "2 ^ x"),
    ("expm1", "exp(x) - 1"),
    ("cbrt", "sign(x) * abs(x) ^ (1 / 3)"),
];

/// Advice for an operator that was most likely meant to be one of the format's.
pub fn advice_for_operator(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    if let Some((_, formula)) = FORMULAS.iter().find(|(function, _)| *function == lower) {
        return Some(format!("write it as `{formula}`"));
    }
    let synonym = SYNONYMS.iter().find(|(names, _)| names.contains(&&*lower)).map(|(_, op)| op.name());
    let meant = synonym.or_else(|| closest(name, Op::ALL.iter().map(|op| op.name())))?;
    Some(format!("did you mean `{meant}`?"))
}
