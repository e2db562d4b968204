//! The functions of every library.

use super::exports::{Api, TypeDecl};
use esmc_runtime::c::Status;

/// The version of the C interface. It rises only when something is added.
pub const ABI_VERSION: i64 = 1;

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
        api.types.push(TypeDecl { c: include_str!("../../templates/instance.h"), fortran: "" });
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
}
