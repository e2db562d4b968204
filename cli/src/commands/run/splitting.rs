//! What the summary says of a split run.

use crate::terminal::counted;
use esmc::GroupSummary;

/// A line for each group with its share of the time, and one about the error. None for a run that was not split.
pub fn shares(groups: &[GroupSummary]) -> Vec<String> {
    let total: f64 = groups.iter().map(|group| group.time.as_secs_f64()).sum();
    let line = |group: &GroupSummary| {
        let percent = if total > 0.0 { 100.0 * group.time.as_secs_f64() / total } else { 0.0 };
        let steps = counted(group.work.steps() / group.parts as u64, "step");
        let work = if group.parts > 1 {
            format!(" on {} independent parts, {steps} each", group.parts)
        } else {
            format!(", {steps}")
        };
        format!("{percent:4.0}%  {}: {}{work}", esmc::messages::printable(&group.name), group.solver)
    };
    let warning = "note: the splitting error is not controlled; a run at half the `--split-step` shows its size";
    groups.iter().map(line).chain(groups.first().map(|_| warning.to_owned())).collect()
}
