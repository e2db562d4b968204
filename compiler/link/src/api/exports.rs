//! The list of exports, and the ways to add to it.

use super::prototype::{Parameter, Prototype};
use crate::Name;
use crate::escape::c_string;
use esmc_plan::{Call, Interface, Wire};
use esmc_runtime::Names;

/// The exports of one library.
#[derive(Clone, Debug, Default)]
pub struct Api {
    pub(crate) constants: Vec<Constant>,
    pub(crate) types: Vec<TypeDecl>,
    pub(crate) functions: Vec<Function>,
    /// C that precedes the functions' bodies.
    pub(crate) support: String,
    pub(crate) blobs: Vec<Blob>,
    /// Whether it has a state whose length is known without an instance.
    pub(crate) has_fixed_state: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Constant {
    pub doc: &'static str,
    pub name: &'static str,
    pub value: i64,
}

/// Declarations of types, for the header and for the Fortran module.
#[derive(Clone, Debug)]
pub(crate) struct TypeDecl {
    pub c: &'static str,
    pub fortran: &'static str,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub doc: &'static str,
    pub prototype: Prototype,
    pub body: String,
}

/// The constant `unsigned char SYMBOL[]`, which is aligned to 8 bytes, and which the runtime decodes.
#[derive(Clone, Debug)]
pub(crate) struct Blob {
    pub symbol: String,
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn new(symbol: String, value: &impl Wire) -> Blob {
        let mut bytes = Vec::new();
        value.put(&mut bytes);
        Blob { symbol, bytes }
    }

    /// The file from which `ESMC_BLOB` includes it.
    pub fn file_name(&self) -> String {
        format!("{}.bin", self.symbol)
    }

    /// The initialiser of its `struct esmc_bytes`.
    pub fn initialiser(&self) -> String {
        format!("{{{}, {}}}", self.symbol, self.bytes.len())
    }
}

impl Api {
    /// Adds an integer constant.
    pub(super) fn constant(&mut self, doc: &'static str, name: &'static str, value: i64) {
        self.constants.push(Constant { doc, name, value });
    }

    /// Adds a function with a body in C. The body is taken as it is, and may declare the `esmc_*` function that it
    /// calls.
    pub(super) fn define(&mut self, doc: &'static str, prototype: &str, body: &str) {
        self.functions.push(Function { doc, prototype: Prototype::parse(prototype), body: body.to_owned() });
    }

    /// Adds `NAME_f`, which passes its arguments to the runtime's `esmc_f`.
    pub(super) fn forward(&mut self, doc: &'static str, prototype: &str) {
        let mut callee = Prototype::parse(prototype);
        callee.name = callee.name.replace("NAME", "esmc");
        let lead = if callee.result == "void" { "" } else { "return " };
        self.define(doc, prototype, &format!("extern {callee};\n{lead}{}({});", callee.name, callee.parameter_names()));
    }

    /// Adds a function that makes a call, if the interface has that call. After the instance, the prototype has the
    /// call's arguments and then its results, in order; one that is no pointer is passed by address.
    pub(super) fn entry(&mut self, interface: &Interface, call: Call, doc: &'static str, prototype: &str) {
        let Some(entry) = interface.entry(call) else { return };
        let signature = &interface.entries[entry];
        let address =
            |Parameter { ty, name }: &Parameter| if ty.ends_with('*') { name.clone() } else { format!("&{name}") };
        let buffers: Vec<String> = Prototype::parse(prototype).parameters[1..].iter().map(address).collect();
        let reads = signature.arguments.len();
        assert_eq!(buffers.len(), reads + signature.results.len(), "{prototype}");
        let body = format!(
            "const void *buffers[] = {{{}}};\nreturn esmc_call(instance, {entry}, buffers, buffers + {reads});",
            buffers.join(", ")
        );
        self.define(doc, prototype, &body);
    }

    /// Adds a table for `esmc_find_offset`, which leads from each spelling of a name to the offset of its position.
    pub(super) fn offset_table(&mut self, table: &str, names: &Names, offset: impl Fn(usize) -> i64) {
        let reachable = names.spellings().filter(|(name, _)| !name.contains('\0'));
        let rows: String = reachable.map(|(name, at)| format!("{{{}, {}}},\n", c_string(name), offset(at))).collect();
        self.support += &format!("static const struct esmc_offset {table}[] = {{\n{rows}{{NULL, -1}}\n}};\n");
    }

    pub(crate) fn exports(&self, name: &Name) -> Vec<String> {
        self.functions.iter().map(|function| name.fill(&function.prototype.name)).collect()
    }
}
