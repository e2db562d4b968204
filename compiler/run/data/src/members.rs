//! The members of an ensemble, which are one more axis of every variable.

use crate::{Layout, MemberAxis, Variable};

impl MemberAxis {
    /// What the member at a position is called: its own name, or its number from 1.
    pub fn name(&self, member: usize) -> String {
        self.axis.members.get(member).cloned().unwrap_or_else(|| (member + 1).to_string())
    }

    /// For each member, `complete` or why it is not.
    pub fn statuses(&self) -> impl Iterator<Item = &str> {
        self.failures.iter().map(|failure| failure.as_deref().unwrap_or("complete"))
    }

    /// The variable that has the statuses, in an output.
    pub(crate) fn status_variable(&self) -> Variable {
        let description = "complete, or why the member did not reach the end".into();
        Variable { name: "status".into(), description, axes: vec![self.axis.clone()], ..Variable::default() }
    }

    /// A line that says how many members failed, and then one for each of the first few. None if all are complete.
    pub fn account(&self) -> Vec<String> {
        const NAMED: usize = 5;
        let failed = self.failures.iter().enumerate().filter_map(|(member, why)| Some((member, why.as_ref()?)));
        let headline = format!("{} of {} members did not reach the end", failed.clone().count(), self.axis.len);
        let mut lines: Vec<_> =
            failed.take(NAMED).map(|(member, why)| format!("member {}: {why}", self.name(member))).collect();
        if !lines.is_empty() {
            lines.insert(0, headline);
        }
        lines
    }
}

impl Layout {
    /// The layout of one member's run, without the coordinates that differ among the members.
    pub fn of_one_member(&self) -> Layout {
        let mut layout = Layout { members: None, ..self.clone() };
        if let Some(MemberAxis { axis, .. }) = &self.members {
            layout.coordinates.retain(|coordinate| coordinate.variable.axes.last() != Some(axis));
            layout.variables.iter_mut().for_each(|variable| drop(variable.axes.pop()));
        }
        layout
    }
}
