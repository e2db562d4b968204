//! Reads the inline tests of the root document's own top-level components.

use super::resolve::{Place, Scope};
use super::{Flattener, ends_with_name};
use crate::compose::Assembly;
use crate::findings::all;
use crate::json::{Entry, Json};
use crate::{schema, version};
use esmc_model::{Array, Assertion, ComponentId, Kind, Override, Reference, SetId, Summary, Test, Tolerance, VarId};
use esmc_source::{Diagnostic, Span};

const DEFAULT_TOLERANCE: Tolerance = Tolerance { abs: 0.0, rel: 1e-6 };

const SUMMARIES: [(&str, Summary); 6] = [
    ("integral", Summary::Integral),
    ("mean", Summary::Mean),
    ("max", Summary::Max),
    ("min", Summary::Min),
    ("L2_error", Summary::L2Error),
    ("Linf_error", Summary::LinfError),
];

impl Flattener<'_, '_> {
    pub(super) fn read_tests(&mut self) {
        for (component, part) in self.assembly.parts.iter() {
            if part.instance == Assembly::ROOT && part.component.parent.is_none() {
                let tolerance = read_tolerance(&part.json, DEFAULT_TOLERANCE);
                for json in part.json.list("tests") {
                    self.read_test(&json, component, tolerance);
                }
            }
        }
    }

    fn read_test(&mut self, json: &Json, component: ComponentId, tolerance: Tolerance) -> Option<()> {
        let own =
            ["id", "description", "initial_conditions", "parameter_overrides", "time_span", "tolerance", "assertions"];
        json.fields(&[&own[..], &schema::IMPORTS].concat())?;
        let (id, span) = (json.need("id")?.text()?.to_string(), json.need("time_span")?);
        let [start, end] = ["start", "end"].map(|key| span.fields(&["start", "end"])?.need(key)?.number());
        let own_model = version::imports(json).is_some_and(|imports| !imports.items().is_empty());
        let (initial_conditions, parameters, assertions, problems) = Default::default();
        let (time_span, span) = ([start?, end?], json.span());
        let mut test =
            Test { id, component, own_model, time_span, initial_conditions, parameters, assertions, problems, span };
        let (tolerance, assertions) = (read_tolerance(json, tolerance), json.need("assertions")?.some_items());
        if !own_model || self.session.options.test == Some(self.model.tests.len()) {
            test.initial_conditions = self.read_overrides(json, "initial_conditions", Kind::Unknown, &mut test);
            test.parameters = self.read_overrides(json, "parameter_overrides", Kind::Parameter, &mut test);
            test.assertions =
                assertions.iter().filter_map(|json| self.read_assertion(json, tolerance, &mut test)).collect();
        }
        self.model.tests.push(test);
        Some(())
    }

    fn read_overrides(&self, json: &Json, key: &str, kind: Kind, test: &mut Test) -> Vec<Override> {
        let mut overrides: Vec<Override> = Vec::new();
        for Entry { name: key, span, value: json } in json.map(key) {
            let (name, cell) = split_subscripts(&key);
            let value = if json.is_array() { json.array() } else { json.number().map(Array::scalar) };
            let Some((declared, value)) = self.overridden(name, span, test).zip(value) else { continue };
            let variable = self.current(declared);
            let problem = |code, problem: &str| Diagnostic::invalid(code, format!("`{key}` {problem}")).at(span);
            let is_fed = self.model.variables[declared].kind == Kind::Parameter && variable != declared;
            if is_fed || self.model.variables[variable].kind != kind {
                let what = if is_fed {
                    "is fed by a coupling"
                } else if kind == Kind::Unknown {
                    "is not an unknown"
                } else {
                    "is not a parameter"
                };
                test.problems.push(problem("unknown_override_key", what));
            } else if let Some(other) = overrides.iter().find(|other| other.variable == variable && other.cell == cell)
            {
                test.problems.push(problem("override_key_conflict", "sets what another key sets").at(other.span));
            } else if self.check_fits(&value, variable, &json).is_some() {
                overrides.push(Override { variable, cell, value, span });
            }
        }
        overrides
    }

    /// The variable that a key names: as the component would, or with extra qualifiers, or by the end of its name.
    fn overridden(&self, name: &str, span: Span, test: &mut Test) -> Option<VarId> {
        let is_component = |segment: &str| self.components.keys().any(|known| ends_with_name(known, segment));
        let mut tails = std::iter::successors(Some(name), |name| {
            name.split_once('.').filter(|(head, _)| is_component(head)).map(|(_, tail)| tail)
        });
        let by_tail = || tails.find_map(|tail| self.lookup(tail, None));
        if let Some(variable) =
            self.lookup(name, None).or_else(|| self.lookup(name, Some(test.component))).or_else(by_tail)
        {
            return Some(variable);
        }
        match &self.variables_ending_with(name)[..] {
            [variable] => Some(*variable),
            [] => {
                let scope = Scope::of(test.component);
                self.no_variable(
                    Diagnostic::invalid("unknown_override_key", self.not_declared(name, scope)).at(span),
                    name,
                    scope,
                )
            }
            several => {
                let names: Vec<&str> =
                    several.iter().map(|&variable| self.model.variables[variable].name.as_str()).collect();
                let message = format!("`{name}` could be any of `{}`", names.join("`, `"));
                test.problems.push(Diagnostic::invalid("override_key_ambiguous", message).at(span));
                None
            }
        }
    }

    fn read_assertion(&mut self, json: &Json, tolerance: Tolerance, test: &mut Test) -> Option<Assertion> {
        let field = json
            .fields(&["variable", "time", "expected", "tolerance", "coords", "reduce", "reference"])?
            .need("variable")?;
        let (written, scope) = (field.text()?, Scope::of(test.component));
        let (name, cell) = split_subscripts(&written);
        let Some(variable) = self.lookup(name, Some(test.component)) else {
            let finding = Diagnostic::invalid("undefined_variable", self.not_declared(name, scope)).at(field.span());
            return self.no_variable(finding, name, scope);
        };
        let reduce = json.get("reduce").map_or(Some(None), |reduce| reduce.choice(&SUMMARIES).map(Some))?;
        json.check(
            reduce.is_none() || !json.has("coords"),
            "schema",
            "an assertion takes `coords` or `reduce`, not both",
        )?;
        let is_norm = matches!(reduce, Some(Summary::L2Error | Summary::LinfError));
        let message = "an error norm needs a `reference`, and no other `reduce` takes one";
        json.check(reduce.is_none() || is_norm == json.has("reference"), "schema", message)?;
        let reference = json.get("reference").map_or(Some(None), |json| self.read_reference(&json, scope).map(Some))?;
        let coords = all(json.map("coords").into_iter().map(|entry| self.read_coordinate(&entry, test)))?;
        let (time, expected) = (json.need("time")?.number()?, json.need("expected")?.number()?);
        let tolerance = read_tolerance(json, tolerance);
        Some(Assertion { variable, cell, time, expected, tolerance, coords, reduce, reference, span: json.span() })
    }

    fn read_coordinate(&mut self, entry: &Entry, test: &mut Test) -> Option<(SetId, f64)> {
        let set = self.set(&entry.name, Some(test.component));
        if set.is_none() {
            let finding = Diagnostic::invalid("undefined_index_set", format!("there is no index set `{}`", entry.name));
            test.problems.push(finding.at(entry.span).suggest(&entry.name, self.assembly.sets.keys()));
        }
        set.zip(entry.value.number())
    }

    fn read_reference(&mut self, json: &Json, scope: Scope) -> Option<Reference> {
        if !json.has("type") {
            return self.expression(json, scope.at(Place::TestReference)).map(Reference::Expression);
        }
        json.fields(&["type", "path", "format"])?.need("type")?.keyword(&["from_file"])?;
        json.get("format").map_or(Some("json"), |format| format.keyword(&["json"]))?;
        Some(Reference::File(json.folder()?.join(&*json.need("path")?.text()?)))
    }
}

/// Each bound that `owner` declares, and the inherited one otherwise.
fn read_tolerance(owner: &Json, inherited: Tolerance) -> Tolerance {
    let bound = |key| {
        let bound = owner.get("tolerance")?.fields(&["abs", "rel"])?.get(key)?;
        Some(bound.number()?).filter(|&bound| bound >= 0.0).or_else(|| bound.mistyped("a number that is not negative"))
    };
    Tolerance { abs: bound("abs").unwrap_or(inherited.abs), rel: bound("rel").unwrap_or(inherited.rel) }
}

/// Takes `u[2,3]` apart.
fn split_subscripts(written: &str) -> (&str, Vec<usize>) {
    let split = written.strip_suffix(']').and_then(|text| text.rsplit_once('[')).and_then(|(name, subscripts)| {
        Some((name, subscripts.split(',').map(|subscript| subscript.trim().parse().ok()).collect::<Option<_>>()?))
    });
    split.unwrap_or((written, Vec::new()))
}
