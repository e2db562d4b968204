//! The functions of a model's library.

use super::exports::{Api, TypeDecl};

use esmc_plan::{Call, Interface, cells};
use esmc_runtime::Names;
use esmc_runtime::c::Role;

impl Api {
    /// What a library has whose interface is that of a model.
    pub fn for_model(interface: &Interface) -> Api {
        let mut api = Api::new();
        api.variables();
        api.fixed_layout(interface);
        api.events(interface);
        api.forward(
            "Sets all `count` cells of a parameter or a forcing. The values are copied.",
            "int NAME_set_input(NAME_instance *instance, const char *name, const double *values, size_t count)",
        );
        api.forward("Writes the initial state.", "int NAME_initial_state(NAME_instance *instance, double *u)");
        api.entry(
            interface,
            Call::Rhs,
            "The rate of change of the state `u` at time `t`.",
            "int NAME_rhs(NAME_instance *instance, double t, const double *u, double *du)",
        );
        api.forward(
            "Computes all `count` cells of an observed value.",
            "int NAME_observe(NAME_instance *instance, double t, const double *u, const char *name, double *values, size_t count)",
        );
        api.derivatives(interface);
        api
    }

    fn variables(&mut self) {
        self.constant("A kind of variable: a block of the state.", "NAME_STATE", Role::State as i64);
        self.constant("An input that seldom changes.", "NAME_PARAMETER", Role::Parameter as i64);
        self.constant("An input that changes during a run.", "NAME_FORCING", Role::Forcing as i64);
        self.constant("A value for NAME_observe.", "NAME_OBSERVED", Role::Observed as i64);
        self.types.push(TypeDecl {
            c: include_str!("../../templates/variable.h"),
            fortran: include_str!("../../templates/variable.f90"),
        });
        self.forward(
            "The variables in turn, from 0: states, inputs, then observed values; NULL after the last.",
            "const NAME_variable *NAME_variable_at(const NAME_instance *instance, size_t index)",
        );
        self.forward(
            "The variable with this name; NULL if there is none, or if several end with it.",
            "const NAME_variable *NAME_find_variable(const NAME_instance *instance, const char *name)",
        );
    }

    /// The functions that need no instance, which exist only where the state's size is known when compiling.
    fn fixed_layout(&mut self, interface: &Interface) {
        let states = &interface.states;
        let end = states.last().map_or(0.into(), |last| last.offset.clone() + cells(&last.variable.shape));
        let Some(count) = end.fixed() else { return };
        self.has_fixed_state = true;
        let names = Names::new(states.iter().map(|state| &*state.variable.name));
        self.offset_table("esmc_offsets", &names, |state| states[state].offset.constant());
        self.define("The length of the state.", "size_t NAME_state_count(void)", &format!("return {count};"));
        self.define(
            "Where a variable's block starts in the state, counted from 0; -1 if there is none.",
            "ptrdiff_t NAME_state_offset(const char *variable)",
            "return esmc_find_offset(esmc_offsets, sizeof esmc_offsets / sizeof *esmc_offsets - 1, variable);",
        );
    }
}
