//! Reads any variable of a running model by its full name: a state, an observed value or a parameter.

use esmc_data::read::Dimension;
use esmc_model::{Model, VarId, VariableKind};
use esmc_plan::{Interface, Variable};
use esmc_runtime::{Error, Instance, Wanted};

/// Where a variable's cells come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    State(usize),
    Observed(usize),
}

/// Before lowering, makes a variable readable, and returns the name to look for afterwards.
pub fn readable(model: &mut Model, id: VarId) -> String {
    match model.variables[id].kind {
        VariableKind::Parameter => esmc_model::events::reader(model, id),
        VariableKind::Unknown => model.variables[id].name.clone(),
    }
}

impl Probe {
    pub fn find(interface: &Interface, name: &str) -> Result<Probe, Error> {
        let state = || interface.states.iter().position(|state| state.variable.name == name).map(Probe::State);
        let observed = || interface.observed.iter().position(|variable| variable.name == name).map(Probe::Observed);
        state().or_else(observed).ok_or_else(|| Error::Invalid(format!("no equation gives `{name}` a value")))
    }

    pub fn variable(self, interface: &Interface) -> &Variable {
        match self {
            Probe::State(state) => &interface.states[state].variable,
            Probe::Observed(index) => &interface.observed[index],
        }
    }
}

/// The cells of each probe, or the fault that spoils them. The observed values share their work.
pub fn read(
    instance: &mut Instance,
    t: f64,
    u: &[f64],
    probes: &[Probe],
) -> Result<Vec<Result<Vec<f64>, Error>>, Error> {
    let cells = |probe: &Probe| match *probe {
        Probe::State(state) => Ok(u[instance.state_range(state)].to_vec()),
        Probe::Observed(index) => esmc_runtime::zeros(instance.count(&instance.interface().observed[index])),
    };
    let mut values = probes.iter().map(cells).collect::<Result<Vec<_>, _>>()?;
    let wanted = probes.iter().zip(&mut values).filter_map(|(probe, values)| match *probe {
        Probe::Observed(index) => Some(Wanted::new(index, values)),
        Probe::State(_) => None,
    });
    let mut wanted: Vec<_> = wanted.collect();
    if !wanted.is_empty() {
        instance.observe_many(t, u, &mut wanted)?;
    }
    let mut statuses = wanted.iter().map(|wanted| wanted.status).collect::<Vec<_>>().into_iter();
    let checked = probes.iter().zip(values).map(|(probe, values)| match probe {
        Probe::State(_) => Ok(values),
        Probe::Observed(_) => statuses.next().map_or(Ok(()), |status| instance.check_status(status)).map(|()| values),
    });
    Ok(checked.collect())
}

/// The extents of a variable of a whole model, which has no sizes to choose.
pub fn extents(variable: &Variable) -> Vec<usize> {
    variable.shape.iter().map(|extent| extent.max as usize).collect()
}

/// Those extents, each with the name of its index set.
pub fn dimensions(variable: &Variable) -> Vec<Dimension> {
    variable.axes.iter().zip(extents(variable)).map(|(name, len)| Dimension::new(name, len)).collect()
}

/// The position among a variable's cells of the one with these subscripts, which count from 1.
pub fn offset(name: &str, variable: &Variable, subscripts: &[usize]) -> Result<usize, Error> {
    let shape = extents(variable);
    if shape.len() != subscripts.len() || shape.iter().zip(subscripts).any(|(len, at)| !(1..=*len).contains(at)) {
        return Err(Error::Invalid(format!("`{name}` has the shape {shape:?}, and so no cell {subscripts:?}")));
    }
    Ok(shape.iter().zip(subscripts).rev().fold(0, |offset, (len, at)| offset * len + at - 1))
}
