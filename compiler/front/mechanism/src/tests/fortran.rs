use super::kpp::with_rates;
use super::{System, assert_near, assert_refused, import};

fn inline(kind: &str, code: &str) -> String {
    format!("#INLINE F90_{kind}\n{code}\n#ENDINLINE\n")
}

fn constants<const N: usize>(system: &System) -> [f64; N] {
    std::array::from_fn(|position| system.rate_constant(&format!("R{}", position + 1)))
}

#[test]
fn expressions_have_fortrans_precedence_and_integer_division() {
    let rates = [
        "1/2 + 7/2*2.",
        "-2.**2 + 2**3**2",
        "2.**-1*6",
        "8./2/2 - 1 - .5",
        "2**(-1) + INT(X) + MOD(7, 4)",
        "MERGE(1., 2., 1.lt.X)",
        "ACOS(X - 2.5)",
    ];
    let system = import(&[("m.def", &with_rates(&rates, ""))]).with(&[("X", 2.5)]);
    assert_eq!(constants(&system), [6.0, 508.0, 3.0, 0.5, 5.0, 1.0, std::f64::consts::FRAC_PI_2]);
}

const MODULE: &str = "\
MODULE coefficients
  USE precision, ONLY: dp => real64
  IMPLICIT NONE
  INTEGER, PARAMETER :: J_ONE = 1, J_TWO = J_ONE + 1
  REAL(dp), PARAMETER :: weights(2) = (/ 0.25_dp, 0.75_dp /)
  REAL(dp), DIMENSION(3) :: J
  REAL(dp) :: K1, zenith, &  ! a comment after a continuation
    & H2O, gain = 2.
  TYPE aerosol
    REAL(dp) :: K1
  END TYPE
CONTAINS
  SUBROUTINE define(temp, doubled)
    REAL(dp) :: temp, doubled
    K1 = 1 / temp; K1 = K1 * H2O
    doubled = gain * K1
    J(:) = 0.
    IF (zenith < 1.5) THEN
      J(J_TWO) = weights(2) * COS(zenith)
    ELSE IF (zenith .LT. 2.) THEN
      J(J_TWO) = 1.D-3
    END IF
  END SUBROUTINE
  PURE REAL(dp) FUNCTION outer(a, n)
    REAL(dp) :: a
    INTEGER :: n
    outer = inner(a + 1) * weights(n) + n / 2
  END FUNCTION
  FUNCTION inner(A) RESULT(k)
    REAL(dp) :: a, k
    k = a * TEMP
    IF (k > 1000.) k = 1000.
  END
  FUNCTION uptake(mass, state)
    TYPE(aerosol) :: state
    DO i = 1, 3
    END DO
  END FUNCTION
END MODULE
";

#[test]
fn assignments_and_functions_are_translated_and_keep_their_names() {
    let rates = ["K1", "K2 * RO2", "J(J_TWO) + J(3)", "outer(2., 1)", "outer(9., 2)"];
    let code = inline("RCONST", "RO2 = C(ind_A) + &\n\n  C(IND_b)\nCALL define(TEMP, K2)");
    let text = with_rates(&rates, &format!("#DEFVAR H2O = IGNORE;\n{code}"));
    let system = import(&[("m.def", &text), ("c.f90", MODULE)]);
    // The species `H2O`, which nothing uses, gives way to the coefficient.
    assert_eq!(system.imported.inputs, ["TEMP", "H2O", "zenith"]);
    let system = system.with(&[("TEMP", 200.0), ("H2O", 50.0), ("zenith", 0.0), ("A", 1.0), ("B", 2.0)]);
    assert_eq!(constants(&system), [0.25, 1.5, 0.75, 150.0, 751.0]);
    assert_eq!(["K1", "RO2", "gain"].map(|name| system.value(name)), [0.25, 3.0, 2.0]);
    let system = system.with(&[("zenith", 1.7)]);
    assert_eq!(system.rate_constant("R3"), 1e-3);
    assert_eq!(system.with(&[("zenith", 3.0)]).rate_constant("R3"), 0.0);
}

#[test]
fn what_the_host_has_becomes_an_input_without_a_default() {
    let rates = [
        "PHOTOL(3)",
        "0.5*photol(3) + JX(ip_NO2)",
        "uptake(MW(ind_B), box)",
        "UPTAKE( MW(ind_B),box )",
        "State_Met%area(2)",
        "lost(1., State_Het)",
        "A",
    ];
    let system = import(&[("m.def", &with_rates(&rates, "")), ("c.f90", MODULE)]);
    assert_eq!(system.imported.inputs, ["PHOTOL_3", "JX_ip_NO2", "uptake_B", "State_Met_area_2", "lost", "A_input"]);
    assert_eq!(
        system.json["parameters"]["uptake_B"].to_string(),
        r#"{"units":"1/s","description":"uptake(MW(ind_B), box)"}"#
    );
}

#[test]
fn what_the_start_computes_follows_its_parameters() {
    let code = inline("INIT", "TEMP = 250.\nM = 5000. / TEMP\nC(ind_A) = 0.1 * M");
    let system = import(&[("m.def", &with_rates(&["M * 2.59e-54"], &code))]).with(&[("TEMP", 100.0)]);
    assert_eq!([system.value("A"), system.value("M")], [2.0, 50.0]);
    assert_near(system.rate_constant("R1"), 50.0 * 2.59e-54);
    assert_eq!(system.imported.warnings.diagnostics[0].code(), "single_precision_literal");
}

#[test]
fn code_whose_meaning_would_be_lost_is_refused_at_its_line() {
    let doubling = "k = TEMP\n".to_owned() + &"IF (TEMP > 1) k = 1 + k\n".repeat(3) + "k = f(k)";
    let exploding = format!("FUNCTION f(x)\nREAL :: x, f\nf = x\n{}END", "f = f * f\n".repeat(60));
    for (code, functions, parts) in [
        ("DO i = 1, 2\nk = 1\nEND DO", "", ["statement `DO`", "m.def:5:1"]),
        ("k = k + 1", "", ["read before it is assigned", "m.def:5:1"]),
        ("IF (TEMP > 1) k = 1", "", ["only one branch", "m.def:3:9"]),
        ("C(ind_A) = 0", "", ["during the run", "m.def:5:1"]),
        ("k = C(1)", "", ["`C(ind_X)`", "m.def:5:5"]),
        ("k = RCONST(1)", "", ["list of rate constants", "m.def:5:5"]),
        ("k = C(ind_Z)", "", ["no species `Z`", "m.def:5:7"]),
        ("CALL other", "", ["--fortran", "m.def:5:6"]),
        ("k = other(TEMP)", "", ["--fortran", "m.def:5:5"]),
        ("#ifdef X\nk = 1\n#endif", "", ["preprocessor", "m.def:5:1"]),
        ("k = f()", "REAL FUNCTION f()\ng = 1\nEND", ["a function assigns it", "f.f90:2:1"]),
        ("k = f()", "REAL FUNCTION f()\nREAL :: n = 0\nn = n + 1\nEND", ["saved variable", "f.f90:3:1"]),
        ("k = f()", "REAL FUNCTION f()\nf = 1\nIF (TEMP > 1) RETURN\nf = 2\nEND", ["`RETURN`", "f.f90:3:5"]),
        ("k = f()", "REAL FUNCTION f()\nf = f()\nEND", ["levels of calls", "f.f90:2:5"]),
        ("k = g", "REAL :: g = 1\nREAL :: g = 2", ["more than once", "m.def:5:5"]),
        ("k = g", "REAL, PARAMETER :: g = g", ["limit_exceeded", "f.f90:1:24"]),
        (&doubling, &exploding, ["operations in its formulas", "m.def:9:5"]),
        (&format!("k = {}1{}", "(".repeat(100), ")".repeat(100)), "", ["levels of brackets", "m.def:5:"]),
        (&format!("k = TEMP{}", " - 1".repeat(1000)), "", ["levels of operators", "m.def:5:"]),
    ] {
        assert_refused(&[("m.def", &with_rates(&["k"], &inline("RCONST", code))), ("f.f90", functions)], &parts);
    }
}
