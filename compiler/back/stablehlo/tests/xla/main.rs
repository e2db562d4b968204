//! The emitted programs, run by XLA, against the interpreter. It needs the Python that `scripts/setup` installs.

mod oracle;

use esmc_derive::{Wanted, add_entries};
use esmc_tape::{Tape, passes::faults};
use esmc_testsuite::{Feature, random_tape, seeds};
use oracle::{Case, check};

/// A model whose derivative is `y`, of `cells` cells, from the statements in `body`. `x` is its state.
fn model(cells: usize, body: &str) -> Tape {
    let text = format!(
        "tape 2 test  port t f64[1]  port u f64[{cells}]  port du f64[{cells}]
         def x[{cells}] = argument u\n{body}\nentry rhs(t, u) -> (du)  write y to du  watch y"
    );
    faults(&text.parse().unwrap_or_else(|error| panic!("{error}")))
}

fn cases(u: &[f64], tolerance: f64, bodies: impl IntoIterator<Item = String>) -> Vec<Case> {
    bodies.into_iter().map(|body| Case::at(&body, model(u.len(), &body), u, tolerance)).collect()
}

/// One case that computes each expression of `a` and `b` at every pair of the values.
fn table(values: &[f64], tolerance: f64, expressions: &[&str]) -> Case {
    let n = values.len();
    let pairs = values.len().pow(2);
    let arm = |(at, expression): (usize, &&str)| format!("select(i0 / {pairs} == {at}, {expression}, ");
    let arms = expressions.iter().enumerate().map(arm).collect::<String>();
    let closing = ")".repeat(expressions.len());
    let arms = arms.replace("$a", &format!("x[mod(i0, {n})]")).replace("$b", &format!("x[mod(i0 / {n}, {n})]"));
    let u: Vec<_> = values.iter().copied().cycle().take(pairs * expressions.len()).collect();
    let label = format!("{expressions:?}, {pairs} cells each, of {values:?}");
    Case::at(&label, model(u.len(), &format!("def y[{}] = map {arms}0.0{closing}", u.len())), &u, tolerance)
}

#[test]
fn each_operation_keeps_its_meaning() {
    let awkward = [0.0, -0.0, 0.5, -2.5, 49.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let exact = [
        "min($a, $b)",
        "max($a, $b)",
        "sign($a)",
        "-$a",
        "f64(int($a))",
        "f64(int($a) / 2 + mod(int($b), 7))",
        "floor($a / 49.0)",
        "select($a != $b, 1.0, 2.0)",
    ];
    let spread = [1e-200, -1e-9, 0.3, -0.999999, 1.0, 1.000001, -7.5, 1000.0, 710.2, 1e200, -1e12];
    let unary = "exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split(' ');
    let functions: Vec<_> =
        unary.map(|name| format!("{name}($a)")).chain(["pow($a, $b)".into(), "atan2($a, $b)".into()]).collect();
    let functions: Vec<_> = functions.iter().map(String::as_str).collect();
    check(&[
        table(&awkward, 0.0, &exact),
        table(&[1e-3, 1.0, 1e3, 1e15], 0.0, &["log10($a)"]),
        table(&[&awkward[..], &spread].concat(), 1e-13, &functions),
    ]);
}

#[test]
fn each_construct_keeps_its_meaning() {
    let statements = [
        "map x[mod(i0 + 2, 6)] - x[i0 - 2] * x[max(9 - 2 * i0, 1)] + x[i0 + 9]",
        "map select(i0 < 2, x[5 - i0], select(i0 == 4, 7.0, x[i0 - 1]))",
        "map x[int(x[i0] * 2.0)]",
        "map fold max(i1 in 0..6 if i1 != i0: x[i1])",
        "map fold mul(i1 in 0..2, i2 in i1..i0 if i2 != 3: x[i2])",
        "map fold last(i1 in 0..2, i2 in 0..3 if i1 + i2 < i0: x[3 * i1 + i2])",
        "map fold last(i1 in 0..3, i2 in 0..i0 - i1: x[i1 + i2])",
        "sweep down 0: max(prior f64[i0 + 1], prior f64[1]) - x[i0]",
        "scatter last(i0 in 0..6: x[i0] to [mod(i0 * i0, 5) - 1])",
        "scatter min(i0 in 0..6, i1 in 0..i0: x[i1] to [i0 - i1])",
        "sweep down 0: guard(x[i0] != 2.0, two, prior f64[i0 + 1])",
    ];
    let diagonal = "def m[2, 3] = argument u at 5 by [-3, -1]  def y[6] = map m[i0, i0] + m[mod(i0, 2), int(x[i0])]";
    let bodies = statements.map(|def| format!("def y[6] = {def}")).into_iter().chain([diagonal.to_owned()]);
    check(&cases(&[1.0, -0.0, 2.0, f64::NAN, 0.25, -3.0], 0.0, bodies));
}

#[test]
fn joins_and_the_overlaps_of_fixed_polygons() {
    let overlap = "def a[6] = data f64 [0.0, 0.0, 4.0, 0.0, 0.0, 4.0]  def b[6] = map a[i0] + 1.0
                   def shared[19] = routine areas [0, 3, 3] [a, b]  def y[16] = map shared[0] * x[i0]";
    let join = "def left[2, 4] = argument u  def right[2, 6] = argument u at 4
                def rows[14] = routine matches [2] [left, right]
                def y[16] = map fold add(i1 in int(rows[i0])..int(rows[i0 + 4]) if i0 < 4:
                                         (rows[i1 + 8] + 1.0) * f64(10 * (i1 - int(rows[i0])) + 1))";
    let keys = [1.0, 2.0, 0.0, 5.0, f64::NAN, 1.0, 1.0, 3.0, 1.0, 2.0, -0.0, 5.0, 1.0, 2.0, 0.0, 1.0];
    check(&cases(&keys, 0.0, [join, overlap].map(str::to_owned)));
}

#[test]
fn random_tapes_agree_with_the_interpreter() {
    // XLA may fold a literal NaN or infinity by rules of its own, and binary32 leaves no digits for a tolerance.
    let left_out = [Feature::Sizes, Feature::Specials, Feature::Single];
    let features: Vec<_> = Feature::ALL.iter().copied().filter(|feature| !left_out.contains(feature)).collect();
    let case = |seed: u64| {
        let mut tape = faults(&random_tape(seed, &features));
        // A tape without derivatives still has a right-hand side.
        let derived = seed % 4 > 1 && add_entries(&mut tape, Wanted { products: true, ..Wanted::default() }).is_ok();
        Case::random(tape, if derived { ["jvp", "vjp"][seed as usize % 2] } else { "rhs" }, seed)
    };
    check(&seeds(8).map(case).collect::<Vec<_>>());
}

#[test]
fn the_program_does_not_grow_with_the_grid() {
    let lines = |n: usize| {
        let body = format!(
            "def total[{n}] = sweep up 0: prior f64[i0 - 1] + x[mod(i0 - 1, {n})]
             def y[{n}] = map select(i0 < 3, fold add(i1 in 0..i0: x[i1]), total[i0 + 1] * fold max(i1 in 0..{n}: x[i1]))"
        );
        let text = esmc_stablehlo::emit(&model(n, &body)).unwrap();
        assert!(
            ["slice", "pad", "concatenate", "reduce", "while"]
                .iter()
                .all(|op| text.contains(&format!("stablehlo.{op}")))
        );
        text.lines().count()
    };
    assert_eq!(lines(50), lines(50_000_000));
}

#[test]
fn what_follows_from_the_inputs_alone_is_left_to_the_tables() {
    let body =
        "forcing f[3]  def wind[3] = input f  def speed[3] = map sqrt(abs(wind[i0]))  def most = map exp(wind[1])
                def partner[3] = map int(2.0 * sin(f64(i0)))  def y[3] = map speed[i0] * x[partner[i0]] / most";
    let text = esmc_stablehlo::emit(&model(3, body)).unwrap();
    let function = |name: &str| text.split("func.func public @").find(|function| function.starts_with(name)).unwrap();
    for op in ["sqrt", "exponential", "sine"] {
        assert!(function("tables(").contains(op) && !function("rhs_with_tables(").contains(op), "{op} in {text}");
    }
    assert!(function("rhs(").contains("sqrt") && !function("rhs(").contains("call @"), "{text}");
    let case = |body: &str| Case::at(body, model(3, body), &[1.0, 2.0, 4.0], 1e-13);
    let bodies = [body, "def y[3] = map -x[i0]", "def y[3] = map guard(i0 < 2, last, f64(i0))"];
    check(&bodies.into_iter().flat_map(|body| [case(body), case(body).with_tables()]).collect::<Vec<_>>());
}

#[test]
fn only_a_model_that_can_fault_has_a_status() {
    let signature = |body: &str| {
        let text = esmc_stablehlo::emit(&model(2, body)).unwrap();
        text.lines().find_map(|line| line.strip_prefix("  func.func public @rhs")).unwrap().to_owned()
    };
    assert_eq!(
        signature("forcing f[2]  def wind[2] = input f  def y[2] = map wind[i0] * x[i0]"),
        "(%u: tensor<2xf64>, %p: tensor<0xf64>, %t: tensor<f64>, %forcing: tensor<2xf64>) -> (tensor<2xf64>) {"
    );
    assert_eq!(
        signature("def y[2] = map guard(x[i0] < 1.0, big, 0.0)"),
        "(%u: tensor<2xf64>, %p: tensor<0xf64>, %t: tensor<f64>) -> (tensor<2xf64>, tensor<i64>) {"
    );
}

#[test]
fn clipping_the_state_is_refused_with_its_rule() {
    let clip = "def shared[19] = routine areas [0, 3, 3] [x, x]  def y[6] = map shared[0]";
    let refusals = esmc_stablehlo::emit(&model(6, clip)).unwrap_err();
    assert!(
        matches!(&refusals[..], [only] if only.message().contains("the rule `shared` clips polygons")),
        "{refusals:?}"
    );
}
