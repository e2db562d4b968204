//! `--split`: its arguments, and what the summary says of a split run.

use crate::arguments::integrating::positive;
use crate::terminal::counted;
use esmc::{GroupSummary, Split};

/// Which groups of components to advance in turn.
#[derive(clap::Args)]
#[command(next_help_heading = "Splitting")]
pub struct Splitting {
    /// Advance these components together, in turn with the other groups; the last group is the middle of Strang's order
    #[arg(long = "split", value_name = "COMPONENT,..", requires = "split_step")]
    groups: Vec<String>,
    /// The length of a split step, on which the error of splitting depends
    #[arg(long, value_name = "DT", value_parser = positive, requires = "groups")]
    split_step: Option<f64>,
}

impl Splitting {
    pub fn options(&self) -> Split {
        let mut split = Split::default();
        let names = |list: &String| list.split(',').map(|name| name.trim().to_owned()).collect();
        split.groups = self.groups.iter().map(names).collect();
        split.step = self.split_step;
        split
    }
}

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
