//! The rules for what a host sees: declarations, calls and observed values.

use super::{Check, require};
use crate::passes::span;
use crate::{Def, Entry, MAX_EXTENT, Output, Poly, Port, Signature, Tape, Type, Value, cells};

/// The longest port in which overlaps are sought.
const MAX_PAINTED: i64 = 1 << 16;

impl Tape {
    pub(super) fn check_interface(&self) -> Check {
        let interface = &self.interface;
        for size in &interface.sizes {
            require!((0..=MAX_EXTENT).contains(&size.max), "the size `{}` is out of range", size.name);
        }
        for port in &interface.ports {
            require!(port.ty != Type::Bool, "the port `{}` holds conditions", port.name);
            self.check_poly(&port.len)?;
        }
        let inputs = interface.inputs.iter().map(|input| &input.variable);
        for variable in inputs.chain(interface.states.iter().map(|state| &state.variable)).chain(&interface.observed) {
            self.check_shape(&variable.shape).map_err(|message| format!("`{}`: {message}", variable.name))?;
        }
        interface.states.iter().try_for_each(|state| self.check_poly(&state.offset))?;
        for input in &interface.inputs {
            let name = &input.variable.name;
            let fits = |len: usize| len <= 1 || cells(&input.variable.shape).fixed() == Some(len as i64);
            require!(
                input.default.as_ref().is_none_or(|values| fits(values.len())),
                "the default of `{name}` does not fit"
            );
        }
        self.check_fault_sites()
    }

    fn check_fault_sites(&self) -> Check {
        let mut end = 0;
        for site in &self.interface.faults {
            self.check_shape(&site.shape)?;
            let is_proper = !site.causes.is_empty() && site.sweep.is_none_or(|(axis, _)| axis < site.shape.len());
            let next =
                span(site).and_then(|span| span.checked_add(site.first)).filter(|_| is_proper && site.first >= end);
            end = next.ok_or_else(|| format!("the fault site of `{}` is malformed or out of order", site.rule))?;
        }
        Ok(())
    }

    pub(super) fn check_calls(&self) -> Check {
        require!(self.entries.len() == self.interface.entries.len(), "the calls do not match their signatures");
        require!(self.observed.len() == self.interface.observed.len(), "the observed values do not match their names");
        for (signature, entry) in self.interface.entries.iter().zip(&self.entries) {
            self.check_entry(signature, entry)
                .map_err(|message| format!("the call `{}`: {message}", signature.call))?;
        }
        let ports = self.interface.rhs_arguments();
        let roots = self.observed.iter().flat_map(|observed| observed.roots());
        self.check_reach(roots.collect(), ports).map_err(|message| format!("an observed value: {message}"))?;
        for (variable, observed) in self.interface.observed.iter().zip(&self.observed) {
            let statement = &self[observed.value];
            let fits = statement.ty == Type::F64 && cells(&statement.shape) == cells(&variable.shape);
            require!(fits, "the observed `{}` is not a binary64 array of its declared shape", variable.name);
            self.check_status(observed.status)?;
        }
        Ok(())
    }

    fn check_entry(&self, signature: &Signature, entry: &Entry) -> Check {
        let ports = [&signature.arguments[..], &signature.results].concat();
        for (at, port) in ports.iter().enumerate() {
            require!(port.index() < self.interface.ports.len(), "a port is not declared");
            require!(
                !ports[..at].contains(port),
                "it has the port `{}` twice",
                self.interface.ports[port.index()].name
            );
        }
        self.check_reach(entry.roots().collect(), &signature.arguments)?;
        self.check_status(entry.status)?;
        for output in &entry.outputs {
            require!(signature.results.contains(&output.port), "it writes to a port that is not among its results");
            let statement = &self[output.value];
            let decl = &self.interface.ports[output.port.index()];
            require!(statement.ty == decl.ty, "`{}` holds {:?}, not {:?}", decl.name, decl.ty, statement.ty);
            self.check_view(output.port, &output.view, &statement.shape)?;
        }
        signature.results.iter().try_for_each(|&port| self.check_cover(port, &entry.outputs))
    }

    /// The roots exist, and depend on no other ports than these.
    fn check_reach(&self, roots: Vec<Value>, ports: &[Port]) -> Check {
        require!(roots.iter().all(|value| value.index() < self.statements.len()), "a value is not defined");
        for (statement, is_needed) in self.statements.iter().zip(self.needed_by(roots)) {
            if is_needed && let Def::Argument(port, _) = &statement.def {
                require!(
                    ports.contains(port),
                    "it reads `{}`, which it is not given",
                    self.interface.ports[port.index()].name
                );
            }
        }
        Ok(())
    }

    fn check_status(&self, status: Option<Value>) -> Check {
        let is_proper = |value: Value| self[value].ty == Type::Int && self[value].shape.is_empty();
        require!(status.is_none_or(is_proper), "a status is not a scalar integer");
        Ok(())
    }

    /// The outputs to a port write each of its elements once.
    fn check_cover(&self, port: Port, outputs: &[Output]) -> Check {
        let decl = &self.interface.ports[port.index()];
        let outputs = outputs.iter().filter(|output| output.port == port);
        let written = outputs.clone().fold(Poly::from(0), |sum, output| sum + cells(&self[output.value].shape));
        require!(
            written == decl.len || decl.len.fixed().is_none(),
            "its outputs do not have as many cells as `{}`",
            decl.name
        );
        for sizes in self.trial_sizes().filter(|sizes| (1..=MAX_PAINTED).contains(&decl.len.at(sizes))) {
            let mut painted = vec![false; decl.len.at(&sizes) as usize];
            for output in outputs.clone() {
                for at in output.view.positions(&self[output.value].shape, &sizes) {
                    require!(
                        !std::mem::replace(&mut painted[at], true),
                        "it writes element {at} of `{}` twice",
                        decl.name
                    );
                }
            }
        }
        Ok(())
    }
}
