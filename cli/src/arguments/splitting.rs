//! The arguments of a split run.

use super::integrating::positive;
use esmc::Split;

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
