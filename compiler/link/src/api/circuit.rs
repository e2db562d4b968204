//! The functions of a circuit's library.

use super::exports::{Api, Blob};
use esmc_plan::circuit::{BitRule, Domain, IndexRule};
use esmc_plan::{Call, Interface};

const RUN_BODY: &str = "\
extern int esmc_run_circuit(const struct esmc_bytes *, void *, const float *, float *, size_t);
return esmc_run_circuit(&esmc_shape, instance, inputs, outputs, records);";

const GRADIENT_BODY: &str = "\
const struct { const float *weights; size_t output; int bits, indices; } request = {weights, output, bits, indices};
extern int esmc_circuit_gradient(const struct esmc_bytes *, void *, const float *, size_t, const void *, double *);
return esmc_circuit_gradient(&esmc_shape, instance, inputs, records, &request, gradient);";

impl Api {
    /// What the library of a circuit with this domain and this many outputs has.
    pub fn for_circuit(interface: &Interface, domain: &Domain, outputs: usize) -> Api {
        let mut api = Api::new();
        let shape = Blob::new("esmc_circuit".into(), &(domain.clone(), outputs));
        api.support += &format!("static const struct esmc_bytes esmc_shape = {};\n", shape.initialiser());
        api.blobs.push(shape);
        api.constant("The cells in a record of inputs.", "NAME_INPUTS", domain.cells.len() as i64);
        api.constant("The cells in a record of outputs.", "NAME_OUTPUTS", outputs as i64);
        api.define(
            "The NAME_INPUTS that the library was built with.",
            "size_t NAME_input_count(void)",
            "return NAME_INPUTS;",
        );
        api.define(
            "The NAME_OUTPUTS that the library was built with.",
            "size_t NAME_output_count(void)",
            "return NAME_OUTPUTS;",
        );
        api.define(
            "Checks the inputs and computes the outputs, one record after another. After a failure the outputs mean nothing.",
            "int NAME_run(NAME_instance *instance, const float *inputs, float *outputs, size_t records)",
            RUN_BODY,
        );
        if interface.entry(Call::Gradient).is_some() {
            api.circuit_gradient();
        }
        api
    }

    fn circuit_gradient(&mut self) {
        self.constant(
            "For bits or indices: a gradient that gets there is an error.",
            "NAME_REFUSE",
            BitRule::Refuse as i64,
        );
        self.constant(
            "For bits: the gradient passes unchanged.",
            "NAME_STRAIGHT_THROUGH",
            BitRule::StraightThrough as i64,
        );
        self.constant("For indices: the index gets no gradient.", "NAME_ZERO", IndexRule::Zero as i64);
        let difference = IndexRule::BackwardDifference as i64;
        self.constant(
            "For indices: the slope is the entry less the one before.",
            "NAME_BACKWARD_DIFFERENCE",
            difference,
        );
        self.define(
            "One output's gradient for each input, summed over the records, each times its weight (NULL for all 1).",
            "int NAME_gradient(NAME_instance *instance, const float *inputs, const float *weights, size_t records, \
             size_t output, int bits, int indices, double *gradient)",
            GRADIENT_BODY,
        );
    }
}
