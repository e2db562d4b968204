//! What one parameter takes from a variable of a file, and whether the variable has that.

use super::axes;
use super::files::Located;
use esmc_data::read::{Dimension, Pick, show_dimensions};
use esmc_model::{Codes, Conversion, DataSourceId, Model, Selector, Trigger, UpdateValue, VarId};
use esmc_source::{Diagnostic, Span};

/// A parameter that a source feeds.
#[derive(Clone, Debug)]
pub struct Binding {
    pub parameter: String,
    pub span: Span,
    pub source: DataSourceId,
    /// Its name in the files.
    pub variable: String,
    /// The axes of one record, in the document's order.
    pub axes: Vec<Dimension>,
    /// Whether the parameter holds two records, along one more axis that comes first.
    pub is_pair: bool,
    pub select: Option<Vec<Selector>>,
    pub codes: Option<Codes>,
    pub conversion: Option<Conversion>,
}

/// The rows of a table that count.
pub struct Rows {
    /// The dimension that they lie along.
    pub dimension: Dimension,
    pub kept: Vec<usize>,
}

/// The source that feeds a parameter, if any does.
pub fn source_of(model: &Model, parameter: VarId) -> Option<DataSourceId> {
    model.variables[parameter].updates.iter().find_map(|update| match (&update.trigger, &update.value) {
        (Trigger::Record(source), UpdateValue::File(_)) => Some(*source),
        _ => None,
    })
}

impl Binding {
    /// For a parameter with these axes, which [`source_of`] finds a source for.
    pub fn new(model: &Model, parameter: VarId, mut axes: Vec<Dimension>) -> Result<Binding, Diagnostic> {
        let declared = &model.variables[parameter];
        let name = &declared.name;
        let mut rules = declared.updates.iter().filter_map(|update| match &update.value {
            UpdateValue::File(file) => Some((update.span, file)),
            _ => None,
        });
        let (span, file) = rules.next().expect("a source feeds it");
        if let Some((second, _)) = rules.next() {
            let finding =
                Diagnostic::unsupported("data_not_read", format!("`{name}` has several rules that read files"));
            return Err(finding
                .at(second)
                .advise("give each a parameter of its own, and choose between them in an equation"));
        }
        if let Some(Conversion::Unsupported(why)) = &file.conversion {
            let message = format!("the `unit_conversion` of `{name}` {why}");
            let advice = "read the file's own numbers, and convert them in an equation";
            return Err(Diagnostic::unsupported("data_not_read", message).at(span).advise(advice));
        }

        let has_record_axis = declared.shape.iter().flatten().next().is_some_and(|&set| model.sets[set].is_record_axis);
        let is_pair = has_record_axis || file.asks_for_pair;
        if is_pair && (axes.is_empty() || axes.remove(0).len != 2) {
            let message = format!("`{name}` is to hold two records, so its first axis must have 2 members");
            return Err(Diagnostic::invalid("records_per_sample_invalid", message).at(span));
        }
        let source = source_of(model, parameter).expect("a source feeds it");
        Ok(Binding {
            parameter: name.clone(),
            variable: file.variable.clone(),
            select: file.select.clone().or_else(|| model.data_sources[source].select.clone()),
            codes: file.codes.clone(),
            conversion: file.conversion.clone(),
            span,
            source,
            axes,
            is_pair,
        })
    }

    /// The number of dimensions that one record should have in the file.
    pub fn rank(&self) -> usize {
        self.select.as_ref().map_or(self.axes.len(), Vec::len)
    }

    /// What to read along each dimension of the variable, which must give the parameter's shape.
    pub fn picks(&self, located: &Located, rows: Option<&Rows>) -> Result<Vec<Pick>, Diagnostic> {
        let dimensions = &located.description.dimensions;
        let subject = || format!("`{}` in {}", self.variable, located.file.name());
        let unfit = |message: String| {
            Diagnostic::invalid("data_shape", message)
                .note(format!("its dimensions are {}", show_dimensions(dimensions)))
        };
        let rank = dimensions.len() - usize::from(located.record.is_some());
        if let Some(select) = self.select.as_ref().filter(|select| select.len() != rank) {
            let but = if located.record.is_some() { " beside the time" } else { "" };
            let entries = select.len();
            return Err(unfit(format!("{} has {rank} dimensions{but}, and `select` has {entries} entries", subject())));
        }

        let mut selectors = self.select.iter().flatten();
        let mut picks = Vec::new();
        let mut delivered = Vec::new();
        for (axis, dimension) in dimensions.iter().enumerate() {
            let kept = rows.filter(|rows| rows.dimension == *dimension).map(|rows| &rows.kept[..]);
            if let Some(record) = located.record.filter(|record| record.axis == axis) {
                if kept.is_some() {
                    return Err(unfit(format!("the rows of {} are its records, so none can be dropped", subject())));
                }
                picks.push(Pick::one(record.position));
                continue;
            }
            let selector = selectors.next().unwrap_or(&Selector::All);
            let pick = pick(selector, dimension, kept).map_err(|why| unfit(format!("of {}, {why}", subject())))?;
            if !matches!(selector, Selector::Fixed(_)) {
                delivered.push(Dimension::new(&dimension.name, pick.count()));
            }
            picks.push(pick);
        }

        // A lone record along a dimension that was not known for the time must not hold for a whole file.
        let may_hide_time = located.is_of_several && located.record.is_none() && delivered.len() > self.axes.len();
        let fits = axes::have_same_lens(&delivered, &self.axes) && !may_hide_time;
        if fits && !axes::are_out_of_order(&delivered, &self.axes) {
            return Ok(picks);
        }
        let [given, wanted] = [&delivered, &self.axes].map(|axes| show_dimensions(axes));
        let each = if self.is_pair { " in each of its two records" } else { "" };
        let finding = unfit(format!("{} gives {given}, and `{}` has {wanted}{each}", subject(), self.parameter));
        Err(match () {
            () if fits || axes::are_permuted(&delivered, &self.axes) => {
                finding.advise("a parameter's `shape` lists its axes in the file's order")
            }
            () if delivered.len() > self.axes.len() => finding.advise(
                "`select` can fix a dimension; one of records needs the source's `temporal.start` and `time_variable`",
            ),
            () => finding,
        })
    }
}

/// The indices that a selector takes along a dimension, counting among the rows that are kept if only some are.
pub fn pick(selector: &Selector, dimension: &Dimension, kept: Option<&[usize]>) -> Result<Pick, String> {
    let len = kept.map_or(dimension.len, <[usize]>::len);
    let within = |last: usize| match last < len {
        true => Ok(()),
        false => Err(format!("`select` asks for index {last} along `{}`, which has {len}, from 0", dimension.name)),
    };
    let pick = match *selector {
        Selector::All => Pick::Span(0..len),
        Selector::Fixed(index) => within(index).map(|()| Pick::one(index))?,
        Selector::Range { start, stop, .. } if stop <= start => Pick::Span(0..0),
        Selector::Range { start, stop, step } => {
            within(start + (stop - 1 - start) / step * step)?;
            if step == 1 { Pick::Span(start..stop) } else { Pick::List((start..stop).step_by(step).collect()) }
        }
        Selector::Listed(ref indices) => {
            indices.last().copied().map_or(Ok(()), within)?;
            Pick::List(indices.clone())
        }
        Selector::Gated(ref set) => return Err(format!("the members of `{set}` are not known")),
    };
    Ok(match kept {
        Some(kept) => Pick::List((0..pick.count()).map(|position| kept[pick.at(position)]).collect()),
        None => pick,
    })
}
