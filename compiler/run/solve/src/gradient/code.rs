//! What a gradient is taken by, and the calls that it needs.

use crate::feed::scaled_name;
use crate::names::find;
use crate::probe::Probe;
use crate::run::Column;
use esmc_driver::{Error, Lowered, RunAdjoint};
use esmc_plan::{Input, Interface, Origin};
use esmc_runtime::Names;
use std::collections::{BTreeSet, HashSet};

const USUAL_MEMORY: usize = 448 << 20;

/// One variable that the gradient is taken by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// The initial value of the state at this position.
    State(usize),
    Input(Input),
}

/// What a gradient is taken by.
pub struct Wanted {
    pub sources: Vec<Source>,
    /// In order, the inputs among those, and all that the way from those to a result can lead through.
    pub followed: Vec<Input>,
    /// The parameters that events set.
    pub carried: Vec<Input>,
}

/// What all gradients of one solver share, beside the code of its groups.
pub struct Code {
    pub wanted: Wanted,
    pub calls: RunAdjoint,
    /// The positions of the observed values that are recorded, in the order of their weights.
    pub recorded: Vec<usize>,
    /// The bytes of all states that are kept at one time.
    pub memory: usize,
}

impl Wanted {
    /// With no names, it is taken by every parameter, forcing and initial value.
    pub fn new(interface: &Interface, names: &[String]) -> Result<Self, Error> {
        let inputs = interface.inputs.iter().map(|input| &input.variable).enumerate();
        let states = interface.states.iter().map(|state| &state.variable).enumerate();
        let all = inputs.clone().map(|(position, variable)| (Source::Input(Input::new(position)), variable));
        let all = all.chain(states.map(|(position, variable)| (Source::State(position), variable)));
        let all: Vec<_> = all.filter(|(_, variable)| variable.origin == Origin::Declared).collect();

        let known = Names::new(all.iter().map(|(_, variable)| &*variable.name));
        let named = names.iter().map(|name| {
            let name = scaled_name(name).filter(|_| known.get(name).is_none()).unwrap_or(name);
            Ok(all[find(&known, "parameter, forcing or state", name)?].0)
        });
        let mut sources = named.collect::<Result<Vec<_>, Error>>()?;
        if names.is_empty() {
            sources = all.iter().map(|&(source, _)| source).collect();
        }
        let mut seen = HashSet::new();
        sources.retain(|&source| seen.insert(source));

        let stores = interface.events.iter().flat_map(|event| event.saves.iter().chain(&event.assignments));
        let targets: HashSet<&str> = stores.map(|store| &*store.target).collect();
        let mut followed = BTreeSet::new();
        let mut carried = Vec::new();
        for (position, variable) in inputs {
            let input = Input::new(position);
            let is_set = targets.contains(&*variable.name);
            if is_set || seen.contains(&Source::Input(input)) || matches!(variable.origin, Origin::StartValue(_)) {
                followed.insert(input);
            }
            carried.extend((is_set && !variable.is_internal()).then_some(input));
        }
        Ok(Wanted { sources, followed: followed.into_iter().collect(), carried })
    }
}

impl Code {
    /// Adds the calls to the tape of the whole model.
    pub fn new(
        lowered: &mut Lowered,
        wanted: Wanted,
        columns: &[Column],
        memory: Option<usize>,
    ) -> Result<Self, Error> {
        let observed =
            |column: &Column| if let Probe::Observed(position) = column.probe { Some(position) } else { None };
        let recorded = Vec::from_iter(columns.iter().filter_map(observed).collect::<BTreeSet<_>>());
        let calls = lowered.add_run_adjoint(&wanted.followed, &recorded)?;
        Ok(Code { memory: memory.unwrap_or(USUAL_MEMORY), calls, wanted, recorded })
    }
}
