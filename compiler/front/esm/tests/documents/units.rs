//! Units: what is refused, what passes, what the messages say, and the angles that are converted.

use crate::support::*;
use esmc_esm::{Options, UnitErrors};
use serde_json::{Map, Value, json};

const INCONSISTENT: &[&str] = &["unit_inconsistency"];
const MISCOUPLED: &[&str] = &["domain_unit_mismatch"];
const AMBIGUOUS: &[&str] = &["unit_angle_ambiguous"];

/// Takes declarations such as `a=1:km` apart, into a list without units and the units by name.
fn split_units(list: &str) -> (String, Map<String, Value>) {
    let mut units = Map::new();
    let mut plain = Vec::new();
    for word in list.split_whitespace() {
        let (declaration, unit) = word.split_once(':').unzip();
        plain.push(declaration.unwrap_or(word));
        let name = word.split(['[', '=', ':']).next().unwrap();
        units.extend(unit.map(|unit| (name.to_owned(), json!({"units": unit}))));
    }
    (plain.join(" "), units)
}

/// A model whose declarations may end in units.
fn measured(unknowns: &str, parameters: &str, equations: &[&str]) -> Value {
    let [unknowns, parameters] = [unknowns, parameters].map(split_units);
    let plain = model(&unknowns.0, &parameters.0, equations);
    with(with(plain, json!({"variables": unknowns.1})), json!({"variables": parameters.1}))
}

fn latest(contents: Value) -> Value {
    with(document("2.5.0", contents), sets(&[("x", json!(2))]))
}

fn alone(model: Value) -> Value {
    latest(json!({"models": {"M": model}}))
}

fn mechanism(species: &str, parameters: &str, steps: &[&str]) -> Value {
    let [species, parameters] = [species, parameters].map(split_units);
    let units = json!({"species": species.1, "parameters": parameters.1});
    latest(json!({"reaction_systems": {"R": with(reactions(&species.0, &parameters.0, steps), units)}}))
}

/// The codes of a document's errors, which are none if it loads.
fn errors(root: &Value) -> Vec<&'static str> {
    let outcome = try_load(root, &[], &Options::default());
    if outcome.is_ok() { Vec::new() } else { codes(outcome) }
}

#[track_caller]
fn assert_says(root: &Value, phrases: &[&str]) {
    let report = try_load(root, &[], &Options::default()).map(drop).expect_err("a refusal").to_string();
    phrases.iter().for_each(|phrase| assert!(report.contains(phrase), "no {phrase} in {report}"));
}

fn lenient() -> Options {
    Options { units: UnitErrors::Warn, ..Options::default() }
}

/// `y = rhs`, with `y` in `units`, among parameters that are named after theirs.
fn defining(units: &str, rhs: &str) -> Value {
    let parameters =
        "m=1:m km=1:km kg=1:kg s=1:s one=1:1 pct=1:% rad=1:rad deg=1:deg sr=1:sr free=1 ms[x]=1:m kms[x]=1:km";
    alone(measured(&format!("y:{units}"), parameters, &[&format!("y = {rhs}")]))
}

const OVER_X: &str = ":output_idx [] :ranges {i {from x}}";

#[test]
fn each_operator_gives_its_unit() {
    for (units, rhs) in [
        ("m", "(+ m (* 0.5 km) 3 free)"),
        ("m", "(- (abs (min m (max m 0))))"),
        ("m", "(ifelse (> kg 0) 1 m)"),
        ("m*km/s", "(/ (* m km) s)"),
        ("km^(3/2)", "(^ km (/ (+ 1 2) (const :value 2 :units dimensionless)))"),
        ("m", "(^ (* m m m) 0.3333333333333333)"),
        ("km^0.5", "(sqrt km)"),
        ("m", "(* (sign kg) (and m kg) (not s) (< km km) m)"),
        ("1", "(* (exp (/ m m)) (sin deg) (cos rad) (tan one) (log rad))"),
        ("deg*km", "(* deg km)"),
        ("rad*m", "(* (atan2 km km) m)"),
        ("m*rad", "(* (asin one) m)"),
        ("m", "(* (- rad one) m)"),
        ("m", "(* km (const :value 1000 :units m/km))"),
        ("s", "t"),
        ("m", "(index (concat ms (transpose (reshape ms :shape [2])) :axis 0) 1)"),
        ("m", "(index (makearray :regions [[[1 1]] [[2 2]]] :values [0 m]) 1)"),
        ("m^2", "(index (broadcast ms ms :fn *) 1)"),
        ("km", &format!("(faq {OVER_X} :reduce max :expr (index kms i))")),
        ("1", &format!("(faq {OVER_X} :reduce * :expr one)")),
        ("1", &format!("(faq {OVER_X} :semiring bool_and_or :expr (index ms i))")),
    ] {
        assert_eq!(errors(&defining(units, rhs)), [""; 0], "{rhs}");
        assert_eq!(errors(&defining("cd", rhs)), INCONSISTENT, "{rhs}");
    }
}

#[test]
fn what_cannot_be_determined_passes() {
    let product = format!("(faq {OVER_X} :reduce * :expr (index ms i))");
    let huge = "(^ (^ (^ km 999983) 999983) 999983)";
    for rhs in ["(+ 1 2)", "(* 2 m kg)", "(* free m)", "(^ m one)", "(^ m (const :value 50 :units %))", "(floor m)"] {
        assert_eq!(errors(&defining("cd", rhs)), [""; 0], "{rhs}");
    }
    for rhs in ["(grad m)", "(^ m (/ 1 0))", &product, huge] {
        assert_eq!(errors(&defining("cd", rhs)), [""; 0], "{rhs}");
    }
}

#[test]
fn a_mismatch_is_found_wherever_it_lies_and_reported_once() {
    for rhs in [
        "(+ m km)",
        "(- m kg)",
        "(max m 0 km)",
        "(ifelse one m km)",
        "(ifelse (> m km) 1 2)",
        "(atan2 m km)",
        "(atan2 rad one)",
        "(+ deg one)",
        "(+ rad pct)",
        "(+ rad sr)",
        "(+ (* m rad) m)",
        "(exp m)",
        "(exp deg)",
        "(log pct)",
        "(asin pct)",
        "(sin m)",
        "(sin sr)",
        "(sin pct)",
        "(^ one m)",
        "(sign (tanh kg))",
        "(+ m (- (const :value 1 :units kg)))",
        "(index ms (floor (+ m km)))",
        "(index (concat ms kms :axis 0) 1)",
        "(index (makearray :regions [[[1 1]] [[2 2]]] :values [km m]) 1)",
        &format!("(faq {OVER_X} :expr 1 :filter (<= (index ms i) km))"),
    ] {
        assert_eq!(errors(&defining("1", &format!("(* 2 {rhs} {rhs})"))), INCONSISTENT, "{rhs}");
    }
}

#[test]
fn a_message_shows_both_units_their_places_and_the_factor() {
    let constant = r#""value": 1000, "units": "m/km""#;
    assert_says(&defining("m", "(+ m km)"), &["`+` is given `m` and `km`", "root.esm:", "`M.km` is in `km`", constant]);
    assert_says(&defining("m/s", "m"), &["left side is in `m/s`", "right side in `m`", "a factor in `1/s`"]);
    assert_says(&defining("1", "(log pct)"), &["multiplied by 0.01", "as it stands, or by 100"]);
}

#[test]
fn a_string_that_is_no_unit_is_refused_with_what_was_meant() {
    assert_eq!(errors(&defining("m/s2", "1")), ["unit_parse_error"]);
    assert_says(&defining("m/s2", "1"), &["did you mean `s^2`?"]);
    assert_says(&defining("(m/s)^-1/3", "1"), &["scaling factor", "`^(p/q)`"]);
    assert_says(&defining("m", "(const :value 1 :units feet)"), &["unit_parse_error", "did you mean `ft`?"]);
    assert_eq!(errors(&mechanism("A=1:ppq", "", &["A -> : 1"])), ["unit_parse_error"]);
}

#[test]
fn a_bare_conversion_factor_must_be_the_right_one() {
    for rhs in ["(* 1000 km)", "(/ km 0.001)", "(* km -500)", "(* 7 m)"] {
        assert_eq!(errors(&defining("m", rhs)), [""; 0], "{rhs}");
    }
    assert_eq!(errors(&defining("mi", "(* 0.621 km)")), [""; 0]);
    assert_eq!(errors(&defining("ppm", "(* 16571 pct)")), [""; 0]);
    assert_eq!(errors(&defining("ppm", "(* 1000 pct)")), INCONSISTENT);
    assert_says(&defining("m", "(/ km 1000)"), &["by a factor of 1000, and this has 0.001"]);
}

#[test]
fn tendencies_must_count_time_in_one_unit() {
    let parameters =
        "sec=1:ppb/s hourly=1:ppb/h daily=1:1/day vd=1:cm/s H=1:m wait=1:h now=1:s fast=1:ppb/ms ppm=1:ppm/s";
    let evolving = |equations: &[&str]| alone(measured("a=1:ppb b=1:ppb", parameters, equations));
    for (equations, time) in [
        (["(D a) = sec", "(D b) = (ifelse (> t now) (D a) 0)"], Some("s")),
        (["(D a) = hourly", "(D b) = (ifelse (> t wait) hourly 0)"], Some("h")),
        (["(D a) = (* daily a)", "(D b) = (* daily b (exp (* daily t)))"], Some("day")),
        (["(D a) = fast", "(D b) = 0"], Some("ms")),
        (["(D a) = b", "(D b) = (* 2 hourly)"], None),
    ] {
        assert_eq!(load(&evolving(&equations), &[]).domain.time_units.as_deref(), time, "{equations:?}");
    }
    for equations in [
        ["(D a) = hourly", "(D b) = sec"],
        ["(D a) = (- (/ (* vd a) H))", "(D b) = 0"],
        ["(D a) = ppm", "(D b) = 0"],
        ["(D a) = H", "(D b) = 0"],
        ["(D a) = (/ sec now)", "(D b) = 0"],
        ["(D a) = hourly", "(D b) = (ifelse (> t now) 1 0)"],
        ["(D a) = sec", "(D b) = (ifelse (> t wait) 1 0)"],
        ["(D a) = sec", "(D b) = (* 2 (+ (D a) hourly))"],
    ] {
        assert_eq!(errors(&evolving(&equations)), INCONSISTENT, "{equations:?}");
    }
    assert_says(&evolving(&["(D a) = hourly", "(D b) = sec"]), &["counts time in `s`", "0.000277777777777778"]);
    let dated = json!({"solver": {"time_span": {"start": 0, "end": "1970-01-02T00:00:00Z"}}});
    assert_eq!(errors(&with(evolving(&["(D a) = hourly", "(D b) = 0"]), dated)), INCONSISTENT);
}

#[test]
fn time_may_be_a_pure_number_where_no_tendency_gives_it_a_unit() {
    let forced =
        |rhs: &str| errors(&alone(measured("u=0:1", "k=1:1/s w=1:deg wait=1:h", &[&format!("(D u) = {rhs}")])));
    assert_eq!([forced("(sin t)"), forced("(+ u (exp (- t)) t)"), forced("(sin (* k t))")], [[""; 0]; 3]);
    for rhs in ["(* k (sin t))", "(> t wait)", "(sin (* w t))"] {
        assert_eq!(forced(rhs), INCONSISTENT, "{rhs}");
    }
}

#[test]
fn only_components_that_run_together_share_a_unit_of_time() {
    let pair = |rhs: &str| {
        let hourly = measured("u=1:m", "v=1:m/h", &[&format!("(D u) = {rhs}")]);
        latest(json!({"models": {"A": measured("u=1:m", "v=1:m/s", &["(D u) = v"]), "B": hourly}}))
    };
    assert_eq!(load(&pair("v"), &[]).domain.time_units, None);
    assert_eq!(errors(&pair("(* v (sign A.u))")), INCONSISTENT);
}

#[test]
fn a_rate_must_suit_the_order_of_its_reaction() {
    let reacting = |species: &str, k: &str, step: &str| {
        let species = ["A", "B", "C"].map(|name| format!("{name}=1:{species}")).join(" ");
        errors(&mechanism(&species, &format!("k=1:{k}"), &[&format!("{step} : k")]))
    };
    for (species, k, step) in [
        ("mol/L", "M/min", "-> A"),
        ("mol/L", "1/s", "A -> B"),
        ("mol/L", "L/mol/s", "A B -> C"),
        ("molec/cm^3", "cm^6/(molec^2*s)", "2A B -> C"),
        ("mol/L", "M^-0.5/s", "1.5A -> C"),
        ("ppb", "1/(ppb*s)", "A B -> C"),
        ("ppb", "1/s", "A B -> C"),
    ] {
        assert_eq!(reacting(species, k, step), [""; 0], "{k}");
    }
    for (species, k, step) in [
        ("mol/L", "1/s", "-> A"),
        ("mol/L", "1/s", "A B -> C"),
        ("mol/L", "cm^3/mol/s", "A B -> C"),
        ("ppb", "cm^3/molec/s", "A B -> C"),
        ("ppb", "1/(ppm*s)", "A B -> C"),
    ] {
        assert_eq!(reacting(species, k, step), INCONSISTENT, "{k}");
    }
    assert_eq!(errors(&mechanism("A=1:ppb B=1:ppb", "j=1:1/min k=1:1/s", &["A -> B : j", "B -> A : k"])), INCONSISTENT);
    assert_eq!(errors(&mechanism("A=1:ppb B=1:ppm", "", &["A -> B : 0.1"])), INCONSISTENT);
    assert_eq!(errors(&mechanism("A=1:ppb", "T=1:K", &["A -> : (* 2 (exp T))"])), INCONSISTENT);
}

/// `A.p` in the units `from`, mapped onto `B.p` in the units `to`.
fn mapping(from: &str, to: &str, transform: Value) -> Value {
    let [source, target] = [from, to].map(|units| format!("p=25:{units}"));
    let models = json!({"A": measured("", &source, &[]), "B": measured("u=0", &target, &["(D u) = p"])});
    let edge = with(json!({"type": "variable_map", "from": "A.p", "to": "B.p"}), transform);
    latest(json!({"models": models, "coupling": [edge]}))
}

#[test]
fn a_mapped_value_must_be_in_its_targets_unit_from_the_same_zero() {
    let plain = || json!({"transform": "param_to_var"});
    let scaled = |factor: f64| json!({"transform": "conversion_factor", "factor": factor});
    let computed = |text: &str| json!({"transform": x(text)});
    for (from, to, transform, value) in [
        ("mbar", "hPa", plain(), 25.0),
        ("degC/s", "K/s", plain(), 25.0),
        ("hPa", "Pa", scaled(100.0), 2500.0),
        ("mol", "g", scaled(48.0), 1200.0),
        ("degC", "K", computed("(+ A.p 273.15)"), 298.15),
        ("km", "m", computed("(* A.p (const :value 1000 :units m/km))"), 25000.0),
    ] {
        assert_eq!(rates(&load(&mapping(from, to, transform), &[])), [value], "{from}");
    }
    for (from, to, transform) in [
        ("Pa", "K", plain()),
        ("hPa", "Pa", plain()),
        ("deg", "rad", json!({"transform": "identity"})),
        ("hPa", "Pa", scaled(0.01)),
        ("hPa", "Pa", computed("(max A.p 0)")),
        ("K", "degC", plain()),
        ("degC", "K", computed("(max A.p 0)")),
        ("degF", "degC", scaled(5.0 / 9.0)),
    ] {
        assert_eq!(errors(&mapping(from, to, transform)), MISCOUPLED, "{from}");
    }
    assert_says(&mapping("degC", "K", plain()), &["`A.p` is in `degC`", "`B.p` is in `K`", "raised by 273.15"]);
}

#[test]
fn a_variable_without_units_passes_on_those_of_its_source() {
    let map = |from, to| json!({"type": "variable_map", "from": from, "to": to, "transform": "param_to_var"});
    let models = json!({"M": measured("", "a=1:degC b=1 c=1:K", &[])});
    assert_eq!(
        errors(&latest(json!({"models": models, "coupling": [map("M.b", "M.c"), map("M.a", "M.b")]}))),
        MISCOUPLED
    );
}

#[test]
fn a_connector_must_suit_the_tendency_that_it_changes() {
    let connecting = |transform: &str, units: &str| {
        let models = json!({
            "A": measured("", &format!("p=1:{units}"), &[]),
            "B": measured("u=1:ppb", "k=1:1/s", &["(D u) = (* k u)"]),
        });
        let connector = json!({"equations": [{"from": "A.p", "to": "B.u", "transform": transform}]});
        let edge = json!({"type": "couple", "systems": ["A", "B"], "connector": connector});
        errors(&latest(json!({"models": models, "coupling": [edge]})))
    };
    assert_eq!(connecting("additive", "ppb/s"), [""; 0]);
    assert_eq!(connecting("multiplicative", "1"), [""; 0]);
    assert_eq!(connecting("additive", "ppb/h"), INCONSISTENT);
    assert_eq!(connecting("replacement", "ppm/s"), INCONSISTENT);
    assert_eq!(connecting("multiplicative", "%"), MISCOUPLED);
}

#[test]
fn composed_systems_must_agree_on_what_they_share() {
    let composing = |operator: Value, translate: Value| {
        let models = json!({"A": measured("u=1:ppb", "k=1:1/s", &["(D u) = (* k u)"]), "B": operator});
        let edge = json!({"type": "operator_compose", "systems": ["A", "B"], "translate": translate});
        errors(&latest(json!({"models": models, "coupling": [edge]})))
    };
    let source = |rhs: &str| measured("v=1:ppm", "e=1:ppm/s k=1:1/s", &[&format!("(D v) = {rhs}")]);
    let by = |factor: f64| json!({"A.u": {"var": "B.v", "factor": factor}});
    assert_eq!(composing(source("e"), by(1000.0)), [""; 0]);
    assert_eq!(composing(source("e"), by(0.001)), MISCOUPLED);
    assert_eq!(composing(source("e"), json!({"A.u": "B.v"})), MISCOUPLED);
    // The factor scales the equation, and not what it reads of the variable that is merged away.
    assert_eq!(composing(source("(* k v)"), by(1000.0)), MISCOUPLED);
    let loss = |units: &str| measured("", &format!("k=1:{units}"), &["(D _var) = (* k _var)"]);
    assert_eq!(composing(loss("1/s"), json!({})), [""; 0]);
    assert_eq!(composing(loss("1/h"), json!({})), INCONSISTENT);
}

#[test]
fn initial_values_events_updates_and_bounds_are_checked() {
    let falling = |more: Value| errors(&alone(with(measured("h=1:m", "a=1:m b=1:km", &["(D h) = 1"]), more)));
    let event = |condition: &str, value: &str| {
        let affect = json!({"lhs": "h", "rhs": x(value)});
        json!({"continuous_events": [{"conditions": [x(condition)], "affects": [affect]}]})
    };
    let update = |when: &str, value: &str| {
        let rule = json!({"kind": "condition", "when": x(when), "expression": x(value)});
        json!({"variables": {"a": {"update": rule}}})
    };
    for (name, expected) in [("a", &[][..]), ("b", INCONSISTENT)] {
        for more in [
            event(&format!("(- h {name})"), "(Pre h)"),
            event("h", &format!("(Pre {name})")),
            update(&format!("(> h {name})"), "0"),
            update("(> h 0)", name),
            json!({"variables": {"h": {"lb": name}}}),
            json!({"initialization_equations": [{"lhs": "h", "rhs": name}]}),
            json!({"equations": [{"lhs": x("(D h)"), "rhs": 1}, {"lhs": x("(ic h)"), "rhs": name}]}),
        ] {
            assert_eq!(falling(more.clone()), expected, "{more}");
        }
    }
}

#[test]
fn a_table_is_entered_in_the_units_of_its_axis() {
    let looking = |units: &str| {
        let table = json!({"axes": [{"name": "p", "units": units, "values": [0, 1]}], "data": [0, 1]});
        let model = measured("y", "p=1:hPa", &["y = (table_lookup :table F :axes {p p})"]);
        errors(&with(single(model), json!({"function_tables": {"F": table}})))
    };
    assert_eq!([looking("mbar"), looking("millibars, roughly")], [[""; 0]; 2]);
    assert_eq!(looking("Pa"), INCONSISTENT);
    let calling = |units: &str, file: &str, call: &str| {
        let model = measured(
            &format!("y:{units}"),
            "hPa=1:hPa Pa=1:Pa h=1:h p[x]=[0,1]:Pa T[x]=1:K",
            &[&format!("y = {call}")],
        );
        errors(&alone(with(model, json!({"operator_imports": [{"ref": format!("esm:std/{file}.esm")}]}))))
    };
    assert_eq!(calling("K", "interp", "(linear T p Pa 2)"), [""; 0]);
    assert_eq!(calling("K", "interp", "(linear T p hPa 2)"), INCONSISTENT);
    assert_eq!(calling("m", "interp", "(linear T p Pa 2)"), INCONSISTENT);
    assert_eq!(calling("1", "calendar", "(hour t)"), [""; 0]);
    assert_eq!(calling("1", "calendar", "(seconds_since_midnight h)"), INCONSISTENT);
    assert_eq!(errors(&single(measured("y", "h=1:h", &["y = (fn h :name datetime.hour)"]))), INCONSISTENT);
}

#[test]
fn a_call_has_the_unit_of_its_definition() {
    let calling = |units: &str, definition: Value| {
        let operators = json!({"operators": {"f": with(json!({"params": ["q"]}), definition)}});
        with(defining(units, "(f m)"), json!({"models": {"M": operators}}))
    };
    let per_second = |body: &str| json!({"body": x(body), "units": x("(/ q (const :value 1 :units s))")});
    assert_eq!(errors(&calling("m/s", json!({"body": x("(/ q s)")}))), [""; 0]);
    assert_eq!(errors(&calling("m", json!({"body": x("(/ q s)")}))), INCONSISTENT);
    assert_says(&calling("m", json!({"body": x("(+ q km)")})), &["`m` and `km`", "used here"]);
    assert_eq!(equations(&load(&calling("m/s", per_second("(* q 3)")), &[])), ["M.y = (M.m * 3)"]);
    assert_eq!(errors(&calling("m", per_second("(* q 3)"))), INCONSISTENT);
    assert_eq!(errors(&calling("m/s", per_second("(/ q kg)"))), ["definition_unit_mismatch"]);
}

#[test]
fn a_definition_of_partial_divides_by_the_unit_of_its_axis() {
    let differencing = |spacing: &str| {
        let rule =
            json!({"params": ["f", "d"], "match": x("(partial f :wrt d)"), "body": x(&format!("(/ f {spacing})"))});
        errors(&with(defining("kg/m", "(partial kg :wrt m)"), json!({"models": {"M": {"operators": {"slope": rule}}}})))
    };
    assert_eq!(differencing("m"), [""; 0]);
    assert_eq!(differencing("km"), ["definition_unit_mismatch"]);
}

#[test]
fn a_definition_with_units_still_applies_to_each_cell() {
    let degrees = x("(const :value 1 :units deg)");
    let pick = json!({"params": ["k"], "body": x("(index (const :value [30 90]) k)"), "units": degrees});
    let outer = json!({"params": ["k"], "body": x("(sin (pick k))")});
    let model = measured("y[x] u[x]=0", "k[x]=[2,2]", &["y = (outer k)", "(D u) = y"]);
    assert_eq!(rates(&load(&alone(with(model, json!({"operators": {"pick": pick, "outer": outer}}))), &[])), [1.0; 2]);
}

#[test]
fn units_cross_a_mount() {
    let leaf = alone(measured("", "p=1:kPa", &[]));
    let reading = |units: &str| {
        let model = measured(&format!("y:{units}"), "", &["y = Leaf.p"]);
        alone(with(model, json!({"subsystems": {"Leaf": {"ref": "leaf.esm"}}})))
    };
    assert_eq!(equations(&load(&reading("kPa"), &[("leaf.esm", leaf.clone())])), ["M.y = M.Leaf.p"]);
    assert_eq!(refusal(&reading("Pa"), &[("leaf.esm", leaf)]), INCONSISTENT);
}

#[test]
fn a_default_in_other_units_is_refused_and_converted_on_request() {
    let declared = |units: &str| {
        alone(with(measured("u=0", "T=25:K", &["(D u) = T"]), json!({"variables": {"T": {"default_units": units}}})))
    };
    assert_eq!(rates(&load(&declared("K*1"), &[])), [25.0]);
    assert_says(&declared("degC"), &["unit_inconsistency", "write the default as 298.15"]);
    assert_eq!(rates(&load_with(&declared("degC"), &[], &lenient())), [298.15]);
    assert_eq!(errors(&declared("m")), INCONSISTENT);
}

#[test]
fn on_request_every_error_is_a_warning_and_the_numbers_stand() {
    let root = alone(measured("u=0:furlong", "a=500:m b=2:km", &["(D u) = (+ a b)"]));
    let model = load_with(&root, &[], &lenient());
    assert_eq!(warnings(&model), ["unit_parse_error", "unit_inconsistency"]);
    assert_eq!(rates(&model), [502.0]);
}

#[test]
fn on_request_a_number_that_hides_a_unit_earns_a_warning() {
    let warned = |units: &str, rhs: &str| {
        warnings(&load_with(&defining(units, rhs), &[], &Options { literal_warnings: true, ..lenient() }))
    };
    for rhs in ["(+ m 1)", "(+ 1 2)", "(* 1000 km)", "(* m (exp (/ -1370 s)))", "(ifelse (> m 0.01) m (+ m 1))"] {
        assert_eq!(warned("m", rhs), ["units_dimensionless_literal_mismatch"], "{rhs}");
        assert_eq!(warnings(&load(&defining("m", rhs), &[])), [""; 0], "{rhs}");
    }
    for rhs in ["(* 0.5 m)", "(max m (- 0))", "(+ m (const :value 1 :units m))", "(* m (exp (- 1.57 (atan one))))"] {
        assert_eq!(warned("m", rhs), [""; 0], "{rhs}");
    }
    assert_eq!(warned("m", "(+ m km 1)"), INCONSISTENT);
}

fn turning(rhs: &str) -> Value {
    let parameters = "a=90:deg half=45:degrees w=90:deg/h s=60:min r=90:rad v[x]=[0,90]:deg far=2:km one=1:1 \
        c=0.017453292519943295:rad/deg pure=0.017453292519943295:1 pi=3.141592653589793:1";
    alone(measured("u=0 named", parameters, &[&format!("(D u) = {rhs}"), "named = a"]))
}

#[test]
fn degrees_become_radians_where_they_enter_a_circular_function() {
    for angle in [
        "a",
        "(+ half 45)",
        "(* w s)",
        "(* (sign far) a)",
        "(* (> far 0) a)",
        "(* (const :value 2 :units dimensionless) half)",
        "(^ (* a a) (/ (- (* 2 (+ 1 1)) 3) 2))",
        "(sqrt (* a a))",
        "(ifelse one (max a 0) 0)",
        "(index v 2)",
        &format!("(faq {OVER_X} :expr (index v i))"),
        &format!("(* a (faq {OVER_X} :reduce * :expr one))"),
        &format!("(* a (faq {OVER_X} :semiring bool_and_or :expr far))"),
        "(* a (+ one (atan 0)))",
        "(const :value 90 :units deg)",
        // The author has converted these.
        "(* a c)",
        "(* w s (const :value 0.017453292519943295 :units rad/deg))",
        "(* a 0.017453292519943295)",
        "(/ (* a pi) 180)",
    ] {
        assert_eq!(rates(&load(&turning(&format!("(sin {angle})")), &[])), [1.0], "{angle}");
    }
    assert_eq!(rates(&load(&turning("(cos (+ a a))"), &[])), [-1.0]);
    assert!((rates(&load(&turning("(tan half)"), &[]))[0] - 1.0).abs() < 1e-15);
    assert!((rates(&load(&turning("(sin r)"), &[]))[0] - 0.893_996_663_600_557_9).abs() < 1e-15);
}

#[test]
fn degrees_that_the_format_would_misread_are_refused() {
    for angle in ["(* 2 half)", "(/ (+ a a) 2)", "(+ (* 0.5 a) (* 0.5 a))", "(floor a)", "named", "(* a pure)"] {
        assert_eq!(errors(&turning(&format!("(sin {angle})"))), AMBIGUOUS, "{angle}");
    }
    let spinning = |rate: &str, equations: &[&str]| {
        errors(&alone(measured("u=0:1 phase:deg", &format!("k=1:{rate} w=15:deg/h"), equations)))
    };
    assert_eq!(spinning("1/s", &["(D u) = (* k (sin (* w t)))", "phase = 0"]), [""; 0]);
    assert_eq!(spinning("1/h", &["(D u) = (* k (sin (* w t)))", "phase = 0"]), AMBIGUOUS);
    assert_eq!(spinning("1/h", &["(D u) = (* k (sin phase))", "phase = (* w t)"]), [""; 0]);
}

#[test]
fn a_shared_expression_is_checked_once() {
    let mut operators = Map::new();
    operators.insert("f0".into(), json!({"params": ["q"], "body": x("(* 1 q)")}));
    for level in 1..=60 {
        let body = format!("(+ (f{0} q) (abs (f{0} q)))", level - 1);
        operators.insert(format!("f{level}"), json!({"params": ["q"], "body": x(&body)}));
    }
    let root = defining("1", "(* (sin (f60 deg)) (^ m (f60 2)))");
    assert_eq!(errors(&with(root, json!({"models": {"M": {"operators": operators}}}))), AMBIGUOUS);
}

#[test]
fn an_empty_reference_time_leaves_the_start_as_the_origin() {
    let temporal = json!({"reference_time": "", "start": "2020-01-01T00:00:00Z"});
    let model = load(&with(defining("m", "m"), json!({"domain": {"temporal": temporal}})), &[]);
    assert_eq!(model.domain.origin.as_deref(), Some("2020-01-01T00:00:00Z"));
}
