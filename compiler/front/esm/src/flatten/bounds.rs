//! Reads `lb` and `ub`. A bound may be a variable, so it is read once the couplings have settled what that is.

use super::draft::{Declaration, Drafts, Search, Store};
use super::resolve::{Resolver, Scope};
use crate::dialect;
use crate::json::Json;
use crate::version::Version;
use esmc_model::VarId;

pub fn read(declarations: &[Declaration], drafts: &Drafts, resolver: &mut Resolver, store: &mut Store) {
    for &Declaration { variable, ref json } in declarations {
        for (side, key) in ["lb", "ub"].into_iter().enumerate() {
            let Some(bound) = json.get(key) else { continue };
            dialect::since(
                json,
                Version::new(2, 1),
                "variable_bounds_version_too_old",
                &format!("`{key}`"),
                bound.span(),
            );
            if bound.as_text().is_some() {
                store.variables[variable].bound_variables[side] =
                    read_variable(&bound, variable, drafts, resolver, store);
            } else {
                store.variables[variable].bounds[side] = bound.number();
            }
        }
        if let [Some(lower), Some(upper)] = store.variables[variable].bounds {
            json.check(lower <= upper, "variable_bounds_inverted", "`lb` is above `ub`");
        }
    }
}

/// The variable that `json` names as a bound of `bounded`.
fn read_variable(
    json: &Json,
    bounded: VarId,
    drafts: &Drafts,
    resolver: &mut Resolver,
    store: &mut Store,
) -> Option<VarId> {
    let scope = Scope::of(store.variables[bounded].component);
    let bound = resolver.reader(store, scope).variable(json, "undefined_variable")?;
    let fits = store.variables.is_scalar(bound) || store.variables[bound].shape == store.variables[bounded].shape;
    json.check(fits, "variable_bound_shape_mismatch", "a bound is a scalar, or has the shape of what it bounds")?;
    let read = store.graph.variable(bound, json.span());
    let is_circular = Search::default().path(&[read], |variable| variable == bounded, store, drafts).is_some();
    json.check(!is_circular, "variable_bound_circular", "this bound depends on the variable that it bounds")?;
    Some(bound)
}
