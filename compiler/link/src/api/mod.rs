//! The list of what a library exports. In its text, `NAME` stands for the library's name.
//!
//! To add a function, give its C prototype to [`Api::forward`], [`Api::entry`] or [`Api::define`]. It then appears in the
//! header, the Fortran module, the manifest and the list of exported symbols.

mod circuit;
mod derivatives;
mod events;
mod model;
mod prototype;
mod tiles;

pub(crate) use prototype::Prototype;

use crate::{ABI_VERSION, Name};
use esmc_plan::Interface;
use esmc_runtime::c::Status;

/// The exports of one library.
#[derive(Clone, Debug, Default)]
pub struct Api {
    pub(crate) constants: Vec<Constant>,
    /// Declarations of types for the header, and the same for the Fortran module.
    pub(crate) types: Vec<(&'static str, &'static str)>,
    pub(crate) functions: Vec<Function>,
    /// C that precedes the functions' bodies.
    pub(crate) support: String,
    pub(crate) blobs: Vec<(&'static str, Vec<u8>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Constant {
    pub doc: &'static str,
    pub name: &'static str,
    pub value: i64,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub doc: &'static str,
    pub prototype: Prototype,
    pub body: String,
}

impl Api {
    /// What every library has: instances, errors and threads.
    pub fn new() -> Api {
        let mut api = Api::default();
        api.constant("The version of this interface.", "NAME_ABI", ABI_VERSION);
        api.constant("An int result: success.", "NAME_OK", Status::Ok as i64);
        api.constant("A rule has no value for these arguments and inputs.", "NAME_FAULT", Status::Fault as i64);
        api.constant("A wrong name, count or pointer.", "NAME_INVALID", Status::Invalid as i64);
        api.constant("The system refused memory or a thread.", "NAME_EXHAUSTED", Status::Exhausted as i64);
        api.constant("A fault in esmc itself.", "NAME_BUG", Status::Bug as i64);
        api.types.push((include_str!("../../templates/instance.h"), ""));
        api.define("The NAME_ABI that the library was built with.", "int NAME_abi_version(void)", "return NAME_ABI;");
        api.define(
            "A new instance, with the inputs at their defaults; NULL on failure.",
            "NAME_instance *NAME_create(void)",
            "return esmc_create(&esmc_library);",
        );
        api.forward(
            "Frees an instance and stops its threads. NULL is allowed.",
            "void NAME_destroy(NAME_instance *instance)",
        );
        api.define(
            "The last failure, valid until the next; for NULL, why NAME_create fails.",
            "const char *NAME_error(const NAME_instance *instance)",
            "return esmc_error(&esmc_library, instance);",
        );
        api.forward(
            "Lets calls use this many threads, the caller's included: 1 at first. Results do not depend on it.",
            "int NAME_set_threads(NAME_instance *instance, int threads)",
        );
        api.define(
            "Runs calls as at most `tasks` tasks on the host's threads, until NAME_set_threads is called.",
            "int NAME_set_parallel_for(NAME_instance *instance, int tasks, NAME_parallel_for parallel_for, void *context)",
            "extern int esmc_set_parallel_for(NAME_instance *, int, NAME_parallel_for, void *, uint64_t);\n\
             return esmc_set_parallel_for(instance, tasks, parallel_for, context, esmc_host_mode);",
        );
        api
    }

    /// Adds an integer constant.
    pub fn constant(&mut self, doc: &'static str, name: &'static str, value: i64) {
        self.constants.push(Constant { doc, name, value });
    }

    /// Adds a function with a body in C. The body is taken as it is, and may declare the `esmc_*` function that it calls.
    pub fn define(&mut self, doc: &'static str, prototype: &str, body: &str) {
        self.functions.push(Function { doc, prototype: Prototype::parse(prototype), body: body.to_owned() });
    }

    /// Adds `NAME_f`, which passes its arguments to the runtime's `esmc_f`.
    pub fn forward(&mut self, doc: &'static str, prototype: &str) {
        let parsed = Prototype::parse(prototype);
        let callee = parsed.name.replace("NAME", "esmc");
        let arguments = parsed.parameters.iter().map(|(_, name)| &**name).collect::<Vec<_>>().join(", ");
        let (declaration, lead) =
            (prototype.replace(&parsed.name, &callee), if parsed.result == "void" { "" } else { "return " });
        self.define(doc, prototype, &format!("extern {declaration};\n{lead}{callee}({arguments});"));
    }

    /// Adds `NAME_e` if the interface has an entry `e`. After the instance, the prototype has the entry's arguments and
    /// then its results, in order; one that is no pointer is passed by address.
    pub fn entry(&mut self, interface: &Interface, doc: &'static str, prototype: &str) {
        let parsed = Prototype::parse(prototype);
        let Some(index) = interface.entries.iter().position(|entry| parsed.name == format!("NAME_{}", entry.call))
        else {
            return;
        };
        let address = |(ty, name): &(String, String)| if ty.ends_with('*') { name.clone() } else { format!("&{name}") };
        let (buffers, signature) =
            (parsed.parameters[1..].iter().map(address).collect::<Vec<_>>(), &interface.entries[index]);
        assert_eq!(buffers.len(), signature.arguments.len() + signature.results.len(), "{prototype}");
        let (buffers, reads) = (buffers.join(", "), signature.arguments.len());
        let body = format!(
            "const void *buffers[] = {{{buffers}}};\nreturn esmc_call(instance, {index}, buffers, buffers + {reads});"
        );
        self.define(doc, prototype, &body);
    }

    /// Gives bodies the constant `unsigned char name[]`, which is aligned to 8 bytes.
    pub fn blob(&mut self, name: &'static str, bytes: Vec<u8>) {
        self.blobs.push((name, bytes));
    }

    /// Adds what the compiler needs in order to drive the library as a backend.
    pub fn bridge(&mut self) {
        self.forward("The runtime's own functions.", "const void *NAME_bridge(void)");
    }

    pub(crate) fn has(&self, function: &str) -> bool {
        self.functions.iter().any(|known| known.prototype.name == function)
    }

    pub(crate) fn exports(&self, name: &Name) -> Vec<String> {
        self.functions.iter().map(|function| name.fill(&function.prototype.name)).collect()
    }
}
