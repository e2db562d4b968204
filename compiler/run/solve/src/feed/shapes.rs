//! Reads the data that decide shapes, before a model is lowered.
//!
//! 1. The rows of a source with an `extent` are counted, and the document is read again with that number.
//! 2. The members of a derived set are found from the parameters' defaults, so each data-fed parameter that they depend
//!    on gets its data as its default. Compiled code faults if a run then gives it other data.
//! 3. Each `gated_by` is replaced by the rows that its set's members name.

use super::binding::{Binding, source_of};
use super::options::DataOptions;
use super::source::Source;
use super::timeline::Timeline;
use esmc_data::read::{Dimension, Failure};
use esmc_driver::{Document, Error, passes};
use esmc_model::{
    Array, DataSourceId, ExprId, HoldsIds, Id, Model, Node, Selector, SetId, SetKind, UpdateValue, VarId,
};
use esmc_source::Diagnostic;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

/// The document with all that its data say about its shapes. Most have no such data, and come back as they are.
pub fn settle_shapes(document: &Document, options: &DataOptions) -> Result<Document, Error> {
    let model = document.model();
    options.check(model)?;
    if fed_parameters(model).next().is_none() {
        return Ok(document.clone());
    }
    let mut paths = Vec::new();
    let extents = count_extents(model, options, &mut paths)?;
    let document = if extents.is_empty() { document.clone() } else { document.with_metaparameters(&extents)? };

    let model = document.model();
    let has_sets = model.exprs.ids().any(|id| is_producer(model, id));
    let has_gates = fed_parameters(model).any(|(parameter, _)| !gates(model, parameter).is_empty());
    if paths.is_empty() && !has_sets && !has_gates {
        return Ok(document);
    }
    let mut settler = Settler { model: model.clone(), options, paths, members: BTreeMap::new(), done: HashSet::new() };
    // With an obstacle the model will not be lowered, and the reason is better told from there.
    if model.findings_of(&model.obstacles).next().is_none() {
        settler.settle_all()?;
    }
    let Settler { mut model, paths, .. } = settler;
    let new: BTreeSet<PathBuf> = paths.into_iter().filter(|path| !model.files.contains(path)).collect();
    model.files.extend(new);
    Ok(document.with_model(model))
}

fn fed_parameters(model: &Model) -> impl Iterator<Item = (VarId, DataSourceId)> {
    model.variables.ids().filter_map(|parameter| Some((parameter, source_of(model, parameter)?)))
}

fn is_producer(model: &Model, id: ExprId) -> bool {
    matches!(&model.exprs[id], Node::Faq(faq) if faq.distinct)
}

/// The value of each metaparameter that waits for the rows of a source.
fn count_extents(model: &Model, options: &DataOptions, paths: &mut Vec<PathBuf>) -> Result<Vec<(String, i64)>, Error> {
    let mut extents: Vec<(String, i64)> = Vec::new();
    for (id, declared) in model.data_sources.iter() {
        let Some(name) = declared.extent.as_ref().filter(|_| declared.lacks_extent) else { continue };
        // Any parameter would do, since all must agree. One that is not a scalar surely lies along the rows.
        let rank = |parameter: VarId| model.variables[parameter].shape.as_ref().map_or(0, Vec::len);
        let own = fed_parameters(model).filter(|&(_, source)| source == id).map(|(parameter, _)| parameter);
        let parameter = own.min_by_key(|&parameter| (rank(parameter) == 0, has_own_selection(model, parameter)));
        let Some(parameter) = parameter.filter(|_| options.reads(&declared.name)) else { continue };

        let mut count = || {
            let sets = model.variables[parameter].shape.iter().flatten();
            let binding = Binding::new(model, parameter, sets.map(|&set| stated_axis(model, set)).collect())?;
            let timeline = Timeline::of(model, declared)?;
            let start = model.solver.time_span.map_or(0.0, |[start, _]| start);
            let record = timeline.as_ref().and_then(|timeline| timeline.first_needed(&declared.name, start).ok());
            let mut source = Source::new(declared, timeline.as_ref(), [binding].into(), options)?;
            let rows = source.count_rows(record.unwrap_or(0), declared.select.as_deref().unwrap_or_default())?;
            paths.extend(source.files.paths());
            Ok(rows)
        };
        let rows = count().map_err(|failure: Failure| {
            let finding = failure.finding().label(declared.span, format!("its rows decide `{name}`"));
            let advice =
                format!("`--data {}=PATH` reads another file, and `-D {name}=ROWS` gives the number", declared.name);
            model.report([finding.advise(advice)])
        })?;
        if !extents.iter().any(|(known, _)| known == name) {
            extents.push((name.clone(), rows as i64));
        }
    }
    Ok(extents)
}

/// The axis along a set, with the length 0 if the document does not state one.
fn stated_axis(model: &Model, set: SetId) -> Dimension {
    let len = match &model.sets[set].kind {
        SetKind::Interval(size) => *size,
        SetKind::Categorical(members) => members.len(),
        SetKind::Derived { .. } | SetKind::Ragged { .. } => 0,
    };
    Dimension::new(&model.sets[set].name, len)
}

fn own_selection(model: &Model, parameter: VarId) -> Option<&[Selector]> {
    model.variables[parameter].updates.iter().find_map(|update| match &update.value {
        UpdateValue::File(file) => file.select.as_deref(),
        _ => None,
    })
}

fn has_own_selection(model: &Model, parameter: VarId) -> bool {
    own_selection(model, parameter).is_some()
}

fn selection(model: &Model, parameter: VarId) -> &[Selector] {
    let of_source = || model.data_sources[source_of(model, parameter)?].select.as_deref();
    own_selection(model, parameter).or_else(of_source).unwrap_or_default()
}

/// The position of each gate in a parameter's selection, and the name of its set.
fn gates(model: &Model, parameter: VarId) -> Vec<(usize, String)> {
    let gate = |(position, selector): (usize, &Selector)| match selector {
        Selector::Gated(set) => Some((position, set.clone())),
        _ => None,
    };
    selection(model, parameter).iter().enumerate().filter_map(gate).collect()
}

struct Settler<'a> {
    model: Model,
    options: &'a DataOptions,
    /// The files that have been read.
    paths: Vec<PathBuf>,
    members: BTreeMap<SetId, Vec<f64>>,
    /// The parameters that have been read, or are being.
    done: HashSet<VarId>,
}

impl Settler<'_> {
    fn settle_all(&mut self) -> Result<(), Error> {
        let producers: Vec<ExprId> = self.model.exprs.ids().filter(|&id| is_producer(&self.model, id)).collect();
        self.read_behind(&producers)?;
        let fed: Vec<VarId> = fed_parameters(&self.model).map(|(parameter, _)| parameter).collect();
        fed.into_iter().try_for_each(|parameter| self.open_gates(parameter))
    }

    /// Gives their data to the parameters that some expressions depend on.
    fn read_behind(&mut self, roots: &[ExprId]) -> Result<(), Error> {
        let is_static = |source: DataSourceId| self.model.data_sources[source].timing.start.is_none();
        let is_read =
            |source: DataSourceId| is_static(source) && self.options.reads(&self.model.data_sources[source].name);
        let mut plain: BTreeMap<DataSourceId, Vec<VarId>> = BTreeMap::new();
        let mut dependent = Vec::new();
        for parameter in variables_behind(&self.model, roots) {
            let Some(source) = source_of(&self.model, parameter).filter(|&source| is_read(source)) else { continue };
            let is_derived = |&set: &SetId| matches!(self.model.sets[set].kind, SetKind::Derived { .. });
            let waits = self.model.variables[parameter].shape.iter().flatten().any(is_derived);
            match waits || !gates(&self.model, parameter).is_empty() {
                true => dependent.push((source, parameter)),
                false => plain.entry(source).or_default().push(parameter),
            }
        }
        // The columns of one table are read together. What lies along a derived set must wait for its members.
        plain.iter().try_for_each(|(&source, parameters)| self.read_as_defaults(source, parameters))?;
        dependent.into_iter().try_for_each(|(source, parameter)| self.read_as_defaults(source, &[parameter]))
    }

    fn read_as_defaults(&mut self, source: DataSourceId, parameters: &[VarId]) -> Result<(), Error> {
        let parameters: Vec<VarId> =
            parameters.iter().copied().filter(|&parameter| self.done.insert(parameter)).collect();
        let mut bindings = Vec::new();
        for &parameter in &parameters {
            self.open_gates(parameter)?;
            let sets = self.model.variables[parameter].shape.clone().unwrap_or_default();
            let axes = sets.into_iter().map(|set| self.axis(set)).collect::<Result<_, _>>()?;
            bindings.push(Binding::new(&self.model, parameter, axes).map_err(|finding| self.model.report([finding]))?);
        }
        if bindings.is_empty() {
            return Ok(());
        }

        let declared = &self.model.data_sources[source];
        let read = Source::new(declared, None, bindings.clone().into(), self.options).and_then(|mut source| {
            let record = source.read(0)?;
            self.paths.extend(source.files.paths());
            Ok(record)
        });
        let have_defaults = parameters.iter().all(|&parameter| self.model.variables[parameter].default.is_some());
        let record = match read {
            Ok(record) => record,
            // A run asks for the file again, and refuses then.
            Err(Failure::Ended(_) | Failure::OutOfReach(_)) if have_defaults => return Ok(()),
            Err(failure) => {
                let finding = failure.finding().label(declared.span, "its data decide the members of a derived set");
                return Err(self.model.report([finding]).into());
            }
        };
        for ((parameter, binding), field) in parameters.into_iter().zip(bindings).zip(record) {
            // Cells with the first index fastest are nested as those of the reversed shape are.
            let reversed =
                Array { shape: binding.axes.iter().rev().map(|axis| axis.len).collect(), values: field.cells };
            let shape = binding.axes.iter().map(|axis| axis.len).collect();
            self.model.variables[parameter].default = Some(Array { shape, values: reversed.first_index_fastest() });
        }
        Ok(())
    }

    fn axis(&mut self, set: SetId) -> Result<Dimension, Error> {
        let stated = stated_axis(&self.model, set);
        let is_derived = matches!(self.model.sets[set].kind, SetKind::Derived { .. });
        Ok(if is_derived { Dimension { len: self.members(set)?.len(), ..stated } } else { stated })
    }

    fn members(&mut self, set: SetId) -> Result<&[f64], Error> {
        let SetKind::Derived { producer, .. } = self.model.sets[set].kind else { unreachable!("the set is derived") };
        if !self.members.contains_key(&set) {
            self.read_behind(&[producer])?;
            self.members.insert(set, passes::members(&self.model, producer)?);
        }
        Ok(&self.members[&set])
    }

    fn open_gates(&mut self, parameter: VarId) -> Result<(), Error> {
        let gates = gates(&self.model, parameter);
        if gates.is_empty() {
            return Ok(());
        }
        let mut select = selection(&self.model, parameter).to_vec();
        for (position, name) in gates {
            select[position] = Selector::Listed(self.gated_rows(parameter, &name)?);
        }
        for update in &mut self.model.variables[parameter].updates {
            if let UpdateValue::File(file) = &mut update.value {
                file.select = Some(select.clone());
            }
        }
        Ok(())
    }

    /// The members of a set are subscripts, which count from 1. Rows count from 0.
    fn gated_rows(&mut self, parameter: VarId, name: &str) -> Result<Vec<usize>, Error> {
        let refusal = |model: &Model, why: String| {
            let declared = &model.variables[parameter];
            let message = format!("`{}` is gated by `{name}`, {why}", declared.name);
            Error::from(model.report([Diagnostic::invalid("data_shape", message).at(declared.span)]))
        };
        let is_gate = |set: &SetId| {
            let declared = &self.model.sets[*set];
            declared.name == name && matches!(declared.kind, SetKind::Derived { .. })
        };
        let Some(set) = self.model.variables[parameter].shape.iter().flatten().copied().find(is_gate) else {
            return Err(refusal(&self.model, "so its `shape` must have that set in place of the whole axis".into()));
        };
        let members = self.members(set)?.to_vec();
        match members.iter().find(|member| **member < 1.0 || member.fract() != 0.0) {
            Some(member) => Err(refusal(&self.model, format!("whose member {member} is no subscript from 1"))),
            None => Ok(members.iter().map(|&member| member as usize - 1).collect()),
        }
    }
}

/// The variables that some expressions read, directly or through equations and index sets.
fn variables_behind(model: &Model, roots: &[ExprId]) -> BTreeSet<VarId> {
    let mut definitions: BTreeMap<VarId, Vec<ExprId>> = BTreeMap::new();
    for equation in &model.equations {
        if let Some(subject) = model.left_side(equation).subject().filter(|subject| !subject.is_rate) {
            definitions.entry(subject.variable).or_default().extend([equation.lhs, equation.rhs]);
        }
    }
    for set in model.sets.as_slice() {
        if let SetKind::Derived { producer, member_factor: Some(variable) } = set.kind {
            definitions.entry(variable).or_default().push(producer);
        }
    }

    let mut variables = BTreeSet::new();
    let mut exprs = HashSet::new();
    let mut sets = HashSet::new();
    let mut pending: Vec<Id> = roots.iter().copied().map(Id::Expr).collect();
    while let Some(id) = pending.pop() {
        match id {
            Id::Expr(expr) if exprs.insert(expr) => model.exprs[expr].for_each_id(&mut |id| pending.push(id)),
            Id::Set(set) if sets.insert(set) => model.sets[set].for_each_id(&mut |id| pending.push(id)),
            Id::Variable(variable) if variables.insert(variable) => {
                pending.extend(definitions.get(&variable).into_iter().flatten().copied().map(Id::Expr));
                pending.extend(model.variables[variable].shape.iter().flatten().copied().map(Id::Set));
            }
            _ => {}
        }
    }
    variables
}
