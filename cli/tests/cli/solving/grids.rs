//! Documents on grids, whose rates several components add to.

use super::*;

/// A document with these index sets, whose component `M` declares the variables. Each component of `terms`, which may
/// be `M`, lists what it adds to the rates as `state = term; ...`. A term is that of the cell `i`, `j`, `k`, `l` along
/// the first four sets, and `u@` stands for that cell of `u`.
pub fn composed(sets: &[(&str, u64)], unknowns: &str, parameters: &str, terms: &[(&str, &str)]) -> Value {
    let mut whole = document(unknowns, parameters, "");
    whole["index_sets"] = sets.iter().map(|&(set, size)| (set, json!({"kind": "interval", "size": size}))).collect();
    let variables = whole["models"]["M"]["variables"].as_object().unwrap().clone();
    let indices = |name: &str| -> Vec<(&str, &str)> {
        let position = |set: &Value| sets.iter().position(|(known, _)| set == known).unwrap();
        let shape = variables[name]["shape"].as_array().unwrap();
        shape.iter().map(position).map(|position| (["i", "j", "k", "l"][position], sets[position].0)).collect()
    };

    let mut coupling = Vec::new();
    for &(component, text) in terms {
        let scope = if component == "M" { "" } else { "M." };
        let written = |word: &str| match word.strip_suffix('@') {
            Some(name) => {
                let subscripts: Vec<&str> = indices(name).into_iter().map(|(index, _)| index).collect();
                format!("(index {scope}{name} {})", subscripts.join(" "))
            }
            None if variables.contains_key(word) => format!("{scope}{word}"),
            None => word.to_owned(),
        };
        let equation = |(state, term): (&str, &str)| {
            let words = term.replace('(', " ( ").replace(')', " ) ");
            let mut rhs = expr(&words.split_whitespace().map(written).collect::<Vec<_>>().join(" "));
            let own = indices(state.trim());
            if !own.is_empty() {
                let ranges: Value = own.iter().map(|&(index, set)| (index, json!({"from": set}))).collect();
                let output: Vec<&str> = own.iter().map(|&(index, _)| index).collect();
                rhs = json!({"op": "faq", "args": [], "output_idx": output, "ranges": ranges, "expr": rhs});
            }
            json!({"lhs": expr(&format!("(D {scope}{})", state.trim())), "rhs": rhs})
        };
        whole["models"][component]["equations"] =
            text.split(';').filter_map(|one| one.split_once(" = ")).map(equation).collect();
        if component != "M" {
            whole["models"][component]["variables"] = json!({});
            coupling.push(json!({"type": "operator_compose", "systems": ["M", component]}));
        }
    }
    whole["coupling"] = coupling.into();
    whole
}

/// The second difference of a variable along one of its subscripts. Beyond the ends it is 0.
pub fn second_difference(variable: &str, subscripts: &str, along: &str) -> String {
    let at = |shift: i32| format!("(index {variable} {})", subscripts.replace(along, &format!("(+ {along} {shift})")));
    format!("(+ {} {} (* -2 (index {variable} {subscripts})))", at(-1), at(1))
}

/// A count from the summary of a run, or 0 if it has none of those.
pub fn count(done: &Done, what: &str) -> u64 {
    let found = done.err.lines().flat_map(|line| line.split(", ")).find(|count| count.contains(what));
    found.map_or(0, |count| count.split(' ').next().unwrap().parse().unwrap())
}

pub fn last_row(done: &Done) -> Vec<f64> {
    rows(&done.out).pop().unwrap().split_off(1)
}
