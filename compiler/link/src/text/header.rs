//! `NAME.h`, for C99 and C++.

use super::banner::banner;
use crate::escape::comment;
use crate::{Api, Library};
use esmc_plan::{Cadence, Interface, Variable};

/// The header lists this many variables of each kind. The manifest lists all.
const MOST_LISTED: usize = 200;

pub fn header(library: &Library) -> String {
    let Library { name, interface, api, .. } = library;
    let body = name.fill(&format!(
        "#ifndef ESMC_NAME_H\n#define ESMC_NAME_H\n\n#include <stddef.h>\n#include <stdint.h>\n\n\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n",
        declarations(api)
    ));
    format!(
        "/* {}\n *\n * The interface of {}.\n{} */\n{body}",
        banner(),
        comment(&interface.name),
        overview(interface)
    )
}

/// The constants, types and functions.
pub(super) fn declarations(api: &Api) -> String {
    let mut text = String::new();
    text.extend(api.constants.iter().map(|one| format!("#define {} {} /* {} */\n", one.name, one.value, one.doc)));
    text.extend(api.types.iter().map(|one| format!("\n{}", one.c)));
    text.extend(api.functions.iter().map(|one| format!("\n/* {} */\n{};\n", one.doc, one.prototype)));
    text
}

fn overview(interface: &Interface) -> String {
    let inputs = |cadence| {
        let chosen = interface.inputs.iter().filter(|input| input.cadence == cadence);
        chosen.map(|input| line(&input.variable) + if input.default.is_none() { ", must be set" } else { "" }).collect()
    };
    let sections: [(&str, Vec<String>); 4] = [
        (
            "The state, one block after another, first index fastest",
            interface.states.iter().map(|state| line(&state.variable)).collect(),
        ),
        ("Parameters", inputs(Cadence::Const)),
        ("Forcing", inputs(Cadence::Segment)),
        ("Observed values", interface.observed.iter().filter(|one| !one.is_internal()).map(line).collect()),
    ];
    let mut text = String::new();
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &format!(" *\n * {title}:\n");
        text.extend(lines.iter().take(MOST_LISTED).map(|line| format!(" *   {line}\n")));
        if lines.len() > MOST_LISTED {
            text += &format!(" *   and {} more, which the manifest lists\n", lines.len() - MOST_LISTED);
        }
    }
    text
}

fn line(variable: &Variable) -> String {
    let extents = variable.shape.iter().map(|extent| extent.size.map_or(extent.max.to_string(), |_| ":".into()));
    let mut line = comment(&variable.name);
    if !variable.shape.is_empty() {
        line += &format!("({})", extents.collect::<Vec<_>>().join(", "));
    }
    if !variable.units.is_empty() {
        line += &format!(" [{}]", comment(&variable.units));
    }
    line
}
