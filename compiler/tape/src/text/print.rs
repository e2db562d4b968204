//! Printing declarations and statements.

use super::lexer::quote;
use super::print_expr::Printer;
use super::spelling::{VERSION, float, joined, poly_text, type_name};
use crate::{Cadence, Def, Extent, Poly, Port, Tape, Value, Variable, View};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

/// How each row of a table is referred to: by its name, and by `#k` as well if the name is taken.
fn handles<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
    let handle = |name: &'a String| match *uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => quote(name),
        count => format!("{}#{count}", quote(name)),
    };
    names.map(handle).collect()
}

fn name(value: Value) -> String {
    format!("v{}", value.index())
}

fn cadence_name(cadence: Cadence) -> &'static str {
    match cadence {
        Cadence::Const => "const",
        Cadence::Segment => "segment",
        Cadence::Continuous => "continuous",
    }
}

fn direction(axis: usize, reverse: bool) -> String {
    format!("sweep {} {axis}", if reverse { "down" } else { "up" })
}

/// The handles of a tape's declarations.
struct Handles<'a> {
    tape: &'a Tape,
    sizes: Vec<String>,
    ports: Vec<String>,
    inputs: Vec<String>,
    rules: Vec<String>,
}

impl Display for Tape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let all = Handles {
            tape: self,
            sizes: handles(self.interface.sizes.iter().map(|size| &size.name)),
            ports: handles(self.interface.ports.iter().map(|port| &port.name)),
            inputs: handles(self.interface.inputs.iter().map(|input| &input.variable.name)),
            rules: handles(self.rules.iter().map(|rule| &rule.name)),
        };
        writeln!(f, "tape {VERSION} {}\n", quote(&self.interface.name))?;
        all.sizes_and_ports(f)?;
        all.inputs(f)?;
        all.states(f)?;
        all.origins(f)?;
        writeln!(f)?;
        let mut printer = Printer::new(self, &all.sizes);
        self.values().try_for_each(|value| all.statement(f, &mut printer, value))?;
        writeln!(f)?;
        all.calls(f)?;
        self.interface.events.iter().try_for_each(|event| super::events::print(f, event))
    }
}

impl Handles<'_> {
    fn sizes_and_ports(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let interface = &self.tape.interface;
        for (handle, size) in self.sizes.iter().zip(&interface.sizes) {
            writeln!(f, "size {handle} max {}", size.max)?;
        }
        for (handle, port) in self.ports.iter().zip(&interface.ports) {
            writeln!(f, "port {handle} {}[{}]", type_name(port.ty), self.poly(&port.len))?;
        }
        Ok(())
    }

    fn inputs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let interface = &self.tape.interface;
        for (handle, input) in self.inputs.iter().zip(&interface.inputs) {
            let kind = if input.cadence == Cadence::Const { "parameter" } else { "forcing" };
            write!(f, "{kind} {handle}{}", self.variable(&input.variable))?;
            if let Some(values) = &input.default {
                write!(f, " default [{}]", joined(values.iter().map(|&x| float(x))))?;
            }
            writeln!(f)?;
        }
        for (input, reason) in &interface.underived {
            writeln!(f, "underived {} {}", self.inputs[input.index()], quote(reason))?;
        }
        for feed in &interface.feeds {
            let optional = |word, text: &Option<String>| {
                text.as_ref().map_or(String::new(), |text| format!(" {word} {}", quote(text)))
            };
            let input = &self.inputs[feed.input.index()];
            let variable = quote(&feed.file_variable);
            writeln!(
                f,
                "feed {input} {variable}{}{}",
                optional("from", &feed.source),
                optional("converted", &feed.unit_conversion)
            )?;
        }
        Ok(())
    }

    fn states(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for state in &self.tape.interface.states {
            let name = quote(&state.variable.name);
            let unset = if state.has_initial { "" } else { " unset" };
            writeln!(f, "state {name}{} at {}{unset}", self.variable(&state.variable), self.poly(&state.offset))?;
        }
        Ok(())
    }

    /// The rules, the causes and the fault sites.
    fn origins(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (handle, rule) in self.rules.iter().zip(&self.tape.rules) {
            let place = if rule.place.is_empty() { String::new() } else { format!(" at {}", quote(&rule.place)) };
            writeln!(f, "rule {handle}{place}")?;
        }
        for (code, message) in self.tape.causes.iter().enumerate() {
            writeln!(f, "cause {} // {code}", quote(message))?;
        }
        for site in &self.tape.interface.faults {
            let sweep = site.sweep.map_or(String::new(), |(axis, reverse)| format!(" {}", direction(axis, reverse)));
            let shape = self.shape(&site.shape);
            let causes = joined(site.causes.iter().map(|cause| quote(cause)));
            writeln!(f, "site {} {}{shape}{sweep} causes [{causes}]", site.first, quote(&site.rule))?;
        }
        Ok(())
    }

    fn statement(&self, f: &mut Formatter<'_>, printer: &mut Printer, value: Value) -> fmt::Result {
        let statement = &self.tape[value];
        let shape = self.shape(&statement.shape);
        let rule = &self.rules[statement.rule.index()];
        write!(f, "def {}{shape} of {rule} =", name(value))?;
        let roots = statement.roots();
        let lets = printer.enter(statement, &roots);
        let def = match &statement.def {
            Def::Argument(port, view) => format!("argument {}", self.view(*port, view, &statement.shape)),
            Def::Input(input) => format!("input {}", self.inputs[input.index()]),
            Def::Provided(input) => format!("provided {}", self.inputs[input.index()]),
            Def::Floats(ty, data) => format!("data {} [{}]", type_name(*ty), joined(data.iter().map(|&x| float(x)))),
            Def::Ints(data) => format!("data int [{}]", joined(data.iter())),
            Def::Map(body) => format!("map {}", printer.expr(*body)),
            &Def::Sweep { axis, reverse, body } => format!("{}: {}", direction(axis, reverse), printer.expr(body)),
            Def::Pack(cells) => format!("pack [{}]", printer.list(cells)),
            Def::Scatter { fold, subs } => format!("scatter {}", printer.fold(fold, Some(subs))),
            Def::Routine(routine, arguments) => {
                let (kind, numbers) = routine.parts();
                format!("routine {kind} [{}] [{}]", joined(numbers), joined(arguments.iter().copied().map(name)))
            }
        };
        if roots.is_empty() {
            return writeln!(f, " {def}");
        }
        writeln!(f, " // {}, {}", type_name(statement.ty), cadence_name(statement.cadence))?;
        let fault = statement.fault.map(|cause| format!("fault {}", printer.expr(cause)));
        lets.into_iter().chain([def]).chain(fault).try_for_each(|line| writeln!(f, "    {line}"))
    }

    fn calls(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ports = |ports: &[Port]| joined(ports.iter().map(|port| &self.ports[port.index()]));
        for (signature, entry) in self.tape.interface.entries.iter().zip(&self.tape.entries) {
            let arguments = ports(&signature.arguments);
            let results = ports(&signature.results);
            let hot = if entry.hot { " hot" } else { "" };
            writeln!(f, "entry {}({arguments}) -> ({results}){hot}", quote(signature.call.name()))?;
            for output in &entry.outputs {
                let view = self.view(output.port, &output.view, &self.tape[output.value].shape);
                writeln!(f, "    write {} to {view}", name(output.value))?;
            }
            entry.watched.iter().try_for_each(|&value| writeln!(f, "    watch {}", name(value)))?;
            entry.status.iter().try_for_each(|&value| writeln!(f, "    status {}", name(value)))?;
        }
        for (variable, observed) in self.tape.interface.observed.iter().zip(&self.tape.observed) {
            let status = observed.status.map_or(String::new(), |status| format!(" status {}", name(status)));
            writeln!(
                f,
                "observed {}{} = {}{status}",
                quote(&variable.name),
                self.variable(variable),
                name(observed.value)
            )?;
        }
        Ok(())
    }

    /// All but the name, which also tells the origin.
    fn variable(&self, variable: &Variable) -> String {
        let Variable {
            name: _,
            origin: _,
            units,
            description,
            shape,
            axes,
            lower,
            upper,
            lower_name,
            upper_name,
            has_records,
        } = variable;
        let attributes = [
            (!axes.is_empty()).then(|| format!(" axes [{}]", joined(axes.iter().map(|axis| quote(axis))))),
            (!units.is_empty()).then(|| format!(" units {}", quote(units))),
            (!description.is_empty()).then(|| format!(" about {}", quote(description))),
            lower.map(|bound| format!(" lower {}", float(bound))),
            upper.map(|bound| format!(" upper {}", float(bound))),
            lower_name.as_ref().map(|name| format!(" above {}", quote(name))),
            upper_name.as_ref().map(|name| format!(" below {}", quote(name))),
            has_records.then(|| " records".to_owned()),
        ];
        attributes.into_iter().flatten().fold(self.shape(shape), |text, attribute| text + &attribute)
    }

    fn shape(&self, shape: &[Extent]) -> String {
        if shape.is_empty() {
            return String::new();
        }
        format!("[{}]", joined(shape.iter().map(|extent| self.poly(&extent.poly()))))
    }

    fn view(&self, port: Port, view: &View, shape: &[Extent]) -> String {
        let place = format!("{} at {}", self.ports[port.index()], self.poly(&view.offset));
        if *view == View::dense(view.offset.clone(), shape) {
            return place;
        }
        format!("{place} by [{}]", joined(view.strides.iter().map(|stride| self.poly(stride))))
    }

    fn poly(&self, poly: &Poly) -> String {
        poly_text(poly, " + ", |size| self.sizes[size.index()].clone())
    }
}
