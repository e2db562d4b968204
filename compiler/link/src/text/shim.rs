//! The C file that holds a library's constants and defines its entry points.

use super::header::declarations;
use crate::Library;
use crate::api::Function;
use crate::escape::c_string;
use esmc_plan::Wire;

/// `entry.c` and the files of bytes that it includes.
pub fn sources(library: &Library) -> Vec<(String, Vec<u8>)> {
    let Library { name, api, .. } = library;
    let mut blobs: Vec<_> = api.blobs.iter().map(|(name, bytes)| (name.to_string(), bytes.clone())).collect();
    let tables = tables(library, &mut blobs);
    let mut text = format!("#include <stddef.h>\n#include <stdint.h>\n{}", name.fill(&declarations(api)));
    text += &name.fill(include_str!("../../templates/prelude.c")).replace("@VERSION@", super::VERSION);
    text.extend(blobs.iter().map(|(blob, _)| format!("ESMC_BLOB({blob});\n")));
    text += &(tables + &api.support);
    text.extend(api.functions.iter().map(|function| name.fill(&definition(function))));
    let blobs = blobs.into_iter().map(|(blob, bytes)| (format!("{blob}.bin"), bytes));
    blobs.chain([("entry.c".to_owned(), text.into_bytes())]).collect()
}

/// Every exported function is defined here, so none can run in the host's floating-point mode.
fn definition(function: &Function) -> String {
    format!("{} {{\nESMC_STANDARD_MODE;\n{}\n}}\n", function.prototype, function.body)
}

/// Defines `esmc_library`, and adds the blobs that it points to.
fn tables(library: &Library, blobs: &mut Vec<(String, Vec<u8>)>) -> String {
    let (mut text, mut rows) = (String::new(), String::new());
    for (number, variant) in library.variants.iter().enumerate() {
        let (table, features) = (&variant.table, c_string(&variant.features.join(" ")));
        let plan = embed(blobs, format!("esmc_plan{number}"), &variant.plan);
        text += &format!("extern const esmc_kernel {table}[];\n");
        rows += &format!("{{{features}, {plan}, {table}, {}}},\n", variant.functions);
    }
    let (interface, count) = (embed(blobs, "esmc_interface".into(), library.interface), library.variants.len());
    text + &format!(
        "static const struct esmc_variant esmc_variants[] = {{\n{rows}}};\n\
         static const struct esmc_library esmc_library = {{{interface}, esmc_variants, {count}}};\n"
    )
}

/// Adds a blob, and gives the initialiser of its `esmc_bytes`.
fn embed(blobs: &mut Vec<(String, Vec<u8>)>, name: String, value: &impl Wire) -> String {
    let mut bytes = Vec::new();
    value.put(&mut bytes);
    let initialiser = format!("{{{name}, {}}}", bytes.len());
    blobs.push((name, bytes));
    initialiser
}
