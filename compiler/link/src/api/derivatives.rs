//! The functions that `--derivatives` adds to a model's library.

use super::exports::Api;
use esmc_plan::{Call, Interface};

impl Api {
    pub(super) fn derivatives(&mut self, interface: &Interface) {
        self.products(interface);
        if interface.entry(Call::JacobianTerms).is_some() {
            self.gradient_layout();
            self.jacobian(interface);
        }
    }

    fn products(&mut self, interface: &Interface) {
        self.entry(
            interface,
            Call::Jvp,
            "jv = J v, where J is the derivative of NAME_rhs with respect to the state.",
            "int NAME_jvp(NAME_instance *instance, double t, const double *u, const double *v, double *jv)",
        );
        self.entry(
            interface,
            Call::Vjp,
            "wj = w J.",
            "int NAME_vjp(NAME_instance *instance, double t, const double *u, const double *w, double *wj)",
        );
        self.entry(
            interface,
            Call::InputJvp,
            "jp = P dp, where P is the derivative of NAME_rhs with respect to the inputs and the time.",
            "int NAME_input_jvp(NAME_instance *instance, double t, const double *u, const double *dp, double *jp)",
        );
        self.entry(
            interface,
            Call::InputVjp,
            "wp = w P: the gradient of the product of w and du with respect to the inputs and the time.",
            "int NAME_input_vjp(NAME_instance *instance, double t, const double *u, const double *w, double *wp)",
        );
    }

    fn gradient_layout(&mut self) {
        self.forward(
            "The length of `dp` and of `wp`. The last place is that of the time.",
            "size_t NAME_gradient_count(const NAME_instance *instance)",
        );
        self.forward(
            "Where an input's block starts in `dp` and `wp`, from 0; -1, with an error, if it has no derivative.",
            "ptrdiff_t NAME_gradient_offset(NAME_instance *instance, const char *name)",
        );
    }

    fn jacobian(&mut self, interface: &Interface) {
        let about = if interface.sizes.is_empty() {
            "The entries of J's pattern; 0 on failure. If an input changes the pattern, call this again."
        } else {
            "The entries of J's pattern; 0 on failure. If an input or a new size changes the pattern, call this again."
        };
        self.forward(about, "size_t NAME_jacobian_nonzeros(NAME_instance *instance)");
        self.forward(
            "J's compressed rows, from 0: a start for each row and one more, and a column for each entry.",
            "int NAME_jacobian_pattern(NAME_instance *instance, int64_t *row_start, int64_t *columns)",
        );
        self.forward(
            "J's entries, in the order of the pattern.",
            "int NAME_jacobian(NAME_instance *instance, double t, const double *u, double *values)",
        );
    }
}
