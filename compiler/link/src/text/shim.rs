//! The C file that holds a library's constants and defines its entry points.

use super::banner::VERSION;
use super::header::declarations;
use crate::api::{Blob, Function};
use crate::escape::c_string;
use crate::{Library, Variant};
use esmc_plan::Interface;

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
    let mut stiff = "NULL";
    if let Some(integrator) = &library.integrator {
        let fields = program("esmc_stiff", &integrator.interface, &integrator.variants, &mut text, blobs);
        let lanes = Blob::new("esmc_lanes".into(), &integrator.lanes);
        text +=
            &format!("static const struct esmc_stiff esmc_stiff = {{{{{fields}, NULL}}, {}}};\n", lanes.initialiser());
        blobs.push(lanes);
        stiff = "&esmc_stiff";
    }
    let fields = program("esmc", library.interface, &library.variants, &mut text, blobs);
    text + &format!("static const struct esmc_library esmc_library = {{{fields}, {stiff}}};\n")
}

/// Defines the table of one program's variants, and gives the first fields of its `struct esmc_library`.
fn program(
    prefix: &str,
    interface: &Interface,
    variants: &[Variant],
    text: &mut String,
    blobs: &mut Vec<Blob>,
) -> String {
    let mut rows = String::new();
    for (number, variant) in variants.iter().enumerate() {
        let table = &variant.table;
        let features = c_string(&variant.features.join(" "));
        let plan = Blob::new(format!("{prefix}_plan{number}"), &variant.plan);
        *text += &format!("extern const esmc_kernel {table}[];\n");
        rows += &format!("{{{features}, {}, {table}, {}}},\n", plan.initialiser(), variant.functions);
        blobs.push(plan);
    }
    *text += &format!("static const struct esmc_variant {prefix}_variants[] = {{\n{rows}}};\n");

    let interface = Blob::new(format!("{prefix}_interface"), interface);
    let fields = format!("{}, {prefix}_variants, {}", interface.initialiser(), variants.len());
    blobs.push(interface);
    fields
}
