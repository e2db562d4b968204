//! Reads the inline tests of the root document's own top-level components.

use super::draft::Store;
use super::names::Names;
use super::resolve::{Place, Resolver, Scope};
use crate::compose::Assembly;
use crate::findings::all;
use crate::json::{Entry, Json};
use crate::{dialect, schema};
use esmc_model::{Assertion, ComponentId, Override, Reference, SetId, Summary, Test, Tolerance, VarId, VariableKind};
use esmc_source::{Diagnostic, Span};

const FIELDS: [&str; 7] =
    ["id", "description", "initial_conditions", "parameter_overrides", "time_span", "tolerance", "assertions"];

const DEFAULT_TOLERANCE: Tolerance = Tolerance { abs: 0.0, rel: 1e-6 };

const SUMMARIES: [(&str, Summary); 6] = [
    ("integral", Summary::Integral),
    ("mean", Summary::Mean),
    ("max", Summary::Max),
    ("min", Summary::Min),
    ("L2_error", Summary::L2Error),
    ("Linf_error", Summary::LinfError),
];

/// `chosen` is the position of the test whose templates are in scope, if any test's are.
pub fn read(chosen: Option<usize>, resolver: &mut Resolver, store: &mut Store) -> Vec<Test> {
    let parts = resolver.names.assembly.parts.iter();
    let mut tests = Vec::new();
    for (component, part) in
        parts.filter(|(_, part)| part.instance == Assembly::ROOT && part.component.parent.is_none())
    {
        let tolerance = read_tolerance(&part.json, DEFAULT_TOLERANCE);
        for json in part.json.list("tests") {
            let reader = TestReader { component, resolver, store, problems: Vec::new() };
            tests.extend(reader.read(&json, tolerance, chosen == Some(tests.len())));
        }
    }
    tests
}

/// Reads one test.
struct TestReader<'r, 'a> {
    component: ComponentId,
    resolver: &'r mut Resolver<'a>,
    store: &'r mut Store,
    /// What makes the test fail, and is no reason to refuse the document.
    problems: Vec<Diagnostic>,
}

impl TestReader<'_, '_> {
    fn read(mut self, json: &Json, inherited: Tolerance, is_chosen: bool) -> Option<Test> {
        json.fields(&[&FIELDS[..], &schema::IMPORTS].concat())?;
        let id = json.need("id")?.text()?.to_string();
        let time_span = json.need("time_span")?;
        let [start, end] = ["start", "end"].map(|key| time_span.fields(&["start", "end"])?.need(key)?.number());
        let mut test = Test {
            id,
            component: self.component,
            own_model: dialect::imports(json).is_some_and(|imports| !imports.items().is_empty()),
            time_span: [start?, end?],
            initial_conditions: Vec::new(),
            parameters: Vec::new(),
            assertions: Vec::new(),
            problems: Vec::new(),
            span: json.span(),
        };
        let tolerance = read_tolerance(json, inherited);
        let assertions = json.need("assertions")?.some_items();
        // A test that brings templates can be understood only in the model that was flattened with them.
        if is_chosen || !test.own_model {
            test.initial_conditions = self.read_overrides(json.map("initial_conditions"), VariableKind::Unknown);
            test.parameters = self.read_overrides(json.map("parameter_overrides"), VariableKind::Parameter);
            test.assertions = assertions.iter().filter_map(|json| self.read_assertion(json, tolerance)).collect();
        }
        Some(Test { problems: self.problems, ..test })
    }

    fn read_overrides(&mut self, entries: Vec<Entry>, kind: VariableKind) -> Vec<Override> {
        let mut overrides: Vec<Override> = Vec::new();
        for Entry { name: key, span, value: json } in entries {
            let Subscripted { name, cell } = Subscripted::parse(&key);
            let value = json.numbers();
            let Some((declared, value)) = self.overridden(name, span).zip(value) else { continue };
            let variable = self.store.variables.current(declared);
            let problem = |code, problem: &str| Diagnostic::invalid(code, format!("`{key}` {problem}")).at(span);
            if let Some(reason) = self.why_not_settable(declared, kind) {
                self.problems.push(problem("unknown_override_key", reason));
            } else if let Some(other) = overrides.iter().find(|other| other.variable == variable && other.cell == cell)
            {
                self.problems.push(problem("override_key_conflict", "sets what another key sets").at(other.span));
            } else if self.store.check_fits(&value, variable, &json).is_some() {
                overrides.push(Override { variable, cell, value, span });
            }
        }
        overrides
    }

    fn why_not_settable(&self, declared: VarId, wanted: VariableKind) -> Option<&'static str> {
        let variables = &self.store.variables;
        let current = variables.current(declared);
        if variables[declared].kind == VariableKind::Parameter && current != declared {
            return Some("is fed by a coupling");
        }
        (variables[current].kind != wanted).then_some(match wanted {
            VariableKind::Unknown => "is not an unknown",
            VariableKind::Parameter => "is not a parameter",
        })
    }

    /// The variable that a key names: as the component would, or with extra qualifiers, or by the end of its name.
    fn overridden(&mut self, name: &str, span: Span) -> Option<VarId> {
        let names = self.resolver.names;
        let as_written = names.variable(name).or_else(|| names.lookup(name, Some(self.component)));
        if let Some(variable) = as_written.or_else(|| without_qualifiers(name, names)) {
            return Some(variable);
        }
        match &names.variables_ending_with(name)[..] {
            [] => names.undeclared("unknown_override_key", name, span, Some(self.component)),
            [variable] => Some(*variable),
            several => {
                let full: Vec<&str> = several.iter().map(|&id| self.store.variables[id].name.as_str()).collect();
                let message = format!("`{name}` could be any of `{}`", full.join("`, `"));
                self.problems.push(Diagnostic::invalid("override_key_ambiguous", message).at(span));
                None
            }
        }
    }

    fn read_assertion(&mut self, json: &Json, inherited: Tolerance) -> Option<Assertion> {
        json.fields(&["variable", "time", "expected", "tolerance", "coords", "reduce", "reference"])?;
        let field = json.need("variable")?;
        let written = field.text()?;
        let Subscripted { name, cell } = Subscripted::parse(&written);
        let names = self.resolver.names;
        let Some(variable) = names.lookup(name, Some(self.component)) else {
            return names.undeclared("undefined_variable", name, field.span(), Some(self.component));
        };
        Some(Assertion {
            variable,
            cell,
            reduce: read_summary(json)?,
            reference: json.optional("reference", |reference| self.read_reference(reference))?,
            coords: all(json.map("coords").iter().map(|entry| self.read_coordinate(entry)))?,
            time: json.need("time")?.number()?,
            expected: json.need("expected")?.number()?,
            tolerance: read_tolerance(json, inherited),
            span: json.span(),
        })
    }

    fn read_coordinate(&mut self, Entry { name, span, value }: &Entry) -> Option<(SetId, f64)> {
        let names = self.resolver.names;
        let set = self.store.sets.find(name, Some(self.component), names);
        if set.is_none() {
            self.problems.push(Names::no_set(name, *span).suggest(name, names.assembly.sets.keys()));
        }
        set.zip(value.number())
    }

    fn read_reference(&mut self, json: &Json) -> Option<Reference> {
        if !json.has("type") {
            let scope = Scope::of(self.component).at(Place::TestReference);
            return self.resolver.reader(self.store, scope).expression(json).map(Reference::Expression);
        }
        json.fields(&["type", "path", "format"])?.need("type")?.keyword(&["from_file"])?;
        json.optional("format", |format| format.keyword(&["json"]))?;
        Some(Reference::File(json.folder()?.join(&*json.need("path")?.text()?)))
    }
}

/// The variable whose full name is `name` without some of the components that it starts with.
fn without_qualifiers(mut name: &str, names: &Names) -> Option<VarId> {
    loop {
        (_, name) = name.split_once('.').filter(|(head, _)| !names.components_ending_with(head).is_empty())?;
        if let Some(variable) = names.variable(name) {
            return Some(variable);
        }
    }
}

/// The `reduce` of an assertion, if it has one, checked against its other fields.
fn read_summary(assertion: &Json) -> Option<Option<Summary>> {
    assertion.optional("reduce", |reduce| {
        let summary = reduce.choice(&SUMMARIES)?;
        assertion.check(!assertion.has("coords"), "schema", "an assertion takes `coords` or `reduce`, not both")?;
        let is_norm = matches!(summary, Summary::L2Error | Summary::LinfError);
        let message = "an error norm needs a `reference`, and no other `reduce` takes one";
        assertion.check(is_norm == assertion.has("reference"), "schema", message)?;
        Some(summary)
    })
}

/// Each bound that `owner` declares, and the inherited one otherwise.
fn read_tolerance(owner: &Json, inherited: Tolerance) -> Tolerance {
    let bound = |key| {
        let bound = owner.get("tolerance")?.fields(&["abs", "rel"])?.get(key)?;
        Some(bound.number()?).filter(|&bound| bound >= 0.0).or_else(|| bound.mistyped("a number that is not negative"))
    };
    Tolerance { abs: bound("abs").unwrap_or(inherited.abs), rel: bound("rel").unwrap_or(inherited.rel) }
}

/// A name such as `u[2,3]`, taken apart.
struct Subscripted<'a> {
    name: &'a str,
    cell: Vec<usize>,
}

impl<'a> Subscripted<'a> {
    fn parse(written: &'a str) -> Self {
        let split = || {
            let (name, subscripts) = written.strip_suffix(']')?.rsplit_once('[')?;
            let cell = subscripts.split(',').map(|subscript| subscript.trim().parse().ok()).collect::<Option<_>>()?;
            Some(Subscripted { name, cell })
        };
        split().unwrap_or(Subscripted { name: written, cell: Vec::new() })
    }
}
