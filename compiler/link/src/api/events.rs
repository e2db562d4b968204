//! The functions by which a host's integrator finds and fires a model's events.

use super::exports::Api;
use crate::escape::c_string;
use esmc_plan::Interface;
use esmc_runtime::Fired;

impl Api {
    /// Every model counts its events and gives its stops. One that has events offers the rest.
    pub(super) fn events(&mut self, interface: &Interface) {
        let count = interface.events.len();
        self.define(
            "The number of events and parameter updates. If there are any, the host must fire them.",
            "size_t NAME_event_count(void)",
            &format!("return {count};"),
        );
        self.forward(
            "The first time after `t` at which a step must end, for the forcing or for an event; or infinity.",
            "int NAME_next_stop(NAME_instance *instance, double t, const double *u, double *stop)",
        );
        if count == 0 {
            return;
        }
        let names: Vec<_> = interface.events.iter().map(|event| c_string(&event.name)).collect();
        self.support += &format!("static const char *const esmc_event_names[] = {{{}}};\n", names.join(", "));
        self.define(
            "The name of an event, or of the parameter that an update sets, counted from 0; NULL after the last.",
            "const char *NAME_event_name(size_t event)",
            &format!("return event < {count} ? esmc_event_names[event] : NULL;"),
        );
        self.forward("The number of root functions.", "size_t NAME_root_count(const NAME_instance *instance)");
        self.forward(
            "The root functions, whose zeros are the continuous events.",
            "int NAME_roots(NAME_instance *instance, double t, const double *u, double *g)",
        );
        self.firing();
    }

    fn firing(&mut self) {
        self.constant("In `fired`: the event fired, and changed nothing.", "NAME_FIRED", Fired::Idly as i64);
        self.constant(
            "It changed the state or a parameter: restart the integrator.",
            "NAME_CHANGED",
            Fired::Changed as i64,
        );
        self.forward(
            "Fires what is due at the start. `fired` gets 0, NAME_FIRED or NAME_CHANGED for each event.",
            "int NAME_fire_at_start(NAME_instance *instance, double t, double *u, int *fired)",
        );
        self.forward(
            "Fires what is scheduled for `t`, and what has a true condition. Call it once after each step.",
            "int NAME_fire_at_step(NAME_instance *instance, double t, double *u, int *fired)",
        );
        self.forward(
            "Fires continuous events. `signs` has 1 for a root function that rose through 0, -1 for one that fell, else 0.",
            "int NAME_fire_at_root(NAME_instance *instance, double t, double *u, const int *signs, int *fired)",
        );
    }
}
