//! Random events.

use super::{Axis, Writer, faq, list, op, quoted};

type State = (String, Vec<Axis>);

impl Writer {
    /// Continuous and discrete events that set some of the states, as fields of a model that open with a comma.
    pub(super) fn events(&mut self, states: &[State]) -> String {
        let crossings = self.rng.usize(..3);
        let continuous = list((0..crossings).map(|_| self.crossing(states)));
        let discrete = list((0..self.rng.usize(usize::from(crossings == 0)..3)).map(|_| self.discrete(states)));
        format!(",\n\"continuous_events\": [{continuous}],\n\"discrete_events\": [{discrete}]")
    }

    fn crossing(&mut self, states: &[State]) -> String {
        let condition = self.watched(states);
        let falling =
            if self.rng.bool() { format!(r#", "affect_neg": {}"#, self.affects(states)) } else { String::new() };
        format!(r#"{{"conditions": [{condition}], "affects": {}{falling}}}"#, self.affects(states))
    }

    fn discrete(&mut self, states: &[State]) -> String {
        let trigger = match self.rng.u8(..4) {
            0 => r#""type": "preset_times", "times": [0, 0.5, 2]"#.to_owned(),
            1 => r#""type": "periodic", "interval": 0.25"#.to_owned(),
            _ => {
                let left = if self.rng.u8(..3) == 0 { quoted("t") } else { self.watched(states) };
                let condition = op(self.pick(&[">", "<=", "=="]), &[left, "0.5".into()]);
                format!(r#""type": "condition", "expression": {condition}"#)
            }
        };
        format!(r#"{{"trigger": {{{trigger}}}, "affects": {}}}"#, self.affects(states))
    }

    /// A state less some number in each of its cells.
    fn watched(&mut self, states: &[State]) -> String {
        let (name, axes) = &states[self.rng.usize(..states.len())];
        op("-", &[quoted(name), self.field(axes)])
    }

    fn affects(&mut self, states: &[State]) -> String {
        let affect = |(name, axes): &State| {
            let rhs = op("+", &[op("*", &["-0.5".into(), op("Pre", &[quoted(name)])]), self.field(axes)]);
            format!(r#"{{"lhs": "{name}", "rhs": {rhs}}}"#)
        };
        format!("[{}]", list(states.iter().map(affect)))
    }

    fn field(&mut self, axes: &[Axis]) -> String {
        self.enter(axes);
        let number = self.number(1);
        if axes.is_empty() { number } else { faq(axes, &number, "", "") }
    }
}
