//! The C file that holds a library's constants and defines its entry points.

use super::banner::VERSION;
use super::header::declarations;
use crate::Library;
use crate::api::{Blob, Function};
use crate::escape::c_string;

/// The C file, and the files of bytes that it includes.
pub struct Shim {
    pub text: String,
    pub blobs: Vec<Blob>,
}

impl Shim {
    pub fn of(library: &Library) -> Shim {
        let Library { name, api, .. } = library;
        let mut blobs = api.blobs.clone();
        let tables = tables(library, &mut blobs);
        let mut text = format!("#include <stddef.h>\n#include <stdint.h>\n{}", name.fill(&declarations(api)));
        text += &name.fill(include_str!("../../templates/prelude.c")).replace("@VERSION@", VERSION);
        text.extend(blobs.iter().map(|blob| format!("ESMC_BLOB({});\n", blob.symbol)));
        text += &tables;
        text += &api.support;
        text.extend(api.functions.iter().map(|function| name.fill(&definition(function))));
        Shim { text, blobs }
    }
}

/// Every exported function is defined here, so none can run in the host's floating-point mode.
fn definition(function: &Function) -> String {
    format!("{} {{\nESMC_STANDARD_MODE;\n{}\n}}\n", function.prototype, function.body)
}

/// Defines `esmc_library`, and adds the blobs that it points to.
fn tables(library: &Library, blobs: &mut Vec<Blob>) -> String {
    let mut text = String::new();
    let mut rows = String::new();
    for (number, variant) in library.variants.iter().enumerate() {
        let table = &variant.table;
        let features = c_string(&variant.features.join(" "));
        let plan = Blob::new(format!("esmc_plan{number}"), &variant.plan);
        text += &format!("extern const esmc_kernel {table}[];\n");
        rows += &format!("{{{features}, {}, {table}, {}}},\n", plan.initialiser(), variant.functions);
        blobs.push(plan);
    }
    text += &format!("static const struct esmc_variant esmc_variants[] = {{\n{rows}}};\n");

    let interface = Blob::new("esmc_interface".into(), library.interface);
    text += &format!(
        "static const struct esmc_library esmc_library = {{{}, esmc_variants, {}}};\n",
        interface.initialiser(),
        library.variants.len()
    );
    blobs.push(interface);
    text
}
