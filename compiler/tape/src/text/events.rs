//! Printing and parsing the events of an interface.

use super::lexer::{Parsed, quote};
use super::parse::Parser;
use super::spelling::{float, joined};
use esmc_plan::{Assignment, Event, Schedule, Trigger};
use std::fmt::{self, Formatter};

pub(super) fn print(f: &mut Formatter<'_>, event: &Event) -> fmt::Result {
    let Event { name, trigger, saves, saves_first, assignments } = event;
    let names = |names: &[String]| joined(names.iter().map(|name| quote(name)));
    let trigger = match trigger {
        Trigger::Schedule(Schedule { times, interval, offset }) => {
            let every = interval.map_or(String::new(), |interval| format!(" every {}", float(interval)));
            format!("at [{}]{every} from {}", joined(times.iter().map(|&time| float(time))), float(*offset))
        }
        Trigger::Condition { value, stops } => format!("when {} stops [{}]", quote(value), names(stops)),
        Trigger::Crossing { values, direction, right_of_root } => {
            format!("crossing [{}] {direction}{}", names(values), if *right_of_root { " right" } else { "" })
        }
    };
    writeln!(f, "event {} {trigger}{}", quote(name), if *saves_first { " early" } else { "" })?;
    let mut lines = saves.iter().map(|save| ("save", save)).chain(assignments.iter().map(|set| ("set", set)));
    lines.try_for_each(|(verb, Assignment { target, value, present })| {
        let present = present.as_ref().map_or(String::new(), |present| format!(" was {}", quote(present)));
        writeln!(f, "    {verb} {} = {}{present}", quote(target), quote(value))
    })
}

impl Parser<'_> {
    pub(super) fn event(&mut self) -> Parsed<()> {
        let name = self.lexer.name()?;
        let trigger = self.trigger()?;
        let saves_first = self.lexer.eat("early");
        let saves = self.assignments("save")?;
        let assignments = self.assignments("set")?;
        self.tape.interface.events.push(Event { name, trigger, saves, saves_first, assignments });
        Ok(())
    }

    fn trigger(&mut self) -> Parsed<Trigger> {
        if let Some(times) = self.after("at", |p| p.bracketed(|p| p.lexer.float()))? {
            let interval = self.after("every", |p| p.lexer.float())?;
            self.lexer.expect("from")?;
            return Ok(Trigger::Schedule(Schedule { times, interval, offset: self.lexer.float()? }));
        }
        if let Some(value) = self.after("when", |p| p.lexer.name())? {
            self.lexer.expect("stops")?;
            return Ok(Trigger::Condition { value, stops: self.bracketed(|p| p.lexer.name())? });
        }
        self.lexer.expect("crossing")?;
        let values = self.bracketed(|p| p.lexer.name())?;
        let direction = self.lexer.integer()?.signum() as i32;
        Ok(Trigger::Crossing { values, direction, right_of_root: self.lexer.eat("right") })
    }

    fn assignments(&mut self, verb: &str) -> Parsed<Vec<Assignment>> {
        let mut all = Vec::new();
        while let Some(target) = self.after(verb, |p| p.lexer.name())? {
            self.lexer.expect("=")?;
            all.push(Assignment { target, value: self.lexer.name()?, present: self.after("was", |p| p.lexer.name())? });
        }
        Ok(all)
    }
}
