//! Each target reaches its reader, and passes the inputs at which it once failed.

use crate::*;

#[test]
fn each_target_accepts_a_good_input_and_not_a_bad_one() {
    type Target = fn(&[u8]) -> bool;
    let yaml = b"version: 1.0.0\nspecies: [{name: A}]\nreactions: [{type: ARRHENIUS, reactants: [A], products: []}]";
    let targets: [(Target, &[u8]); 7] = [
        (circuit, include_bytes!("../../cli/tests/cli/files/snowpack.hwc")),
        (document, include_bytes!("../../examples/c/river.esm")),
        (kpp, b"==> m.def\n#INCLUDE m.spc\n#EQUATIONS A = B : 2;\n==> m.spc\n#DEFVAR A = IGNORE; B = IGNORE;"),
        (musica, yaml),
        (records, b"a;b\n1,5;2\n"),
        (tape, include_bytes!("../../testsuite/tapes/mesh.tape")),
        (units, b"cm^3/(molec*s)"),
    ];
    for (position, (target, good)) in targets.into_iter().enumerate() {
        assert!(target(good), "target {position}");
        assert!(!target(b"1\n)("), "target {position}");
    }
}

#[test]
fn a_rate_that_is_an_angle_imports_as_a_number() {
    for rate in ["ASIN(X)", "2 + ACOS(X)", "ATAN(X) * EXP(X)", "SQRT(ATAN2(X, 2.))"] {
        for first in ["", "B = A : 2;"] {
            let text = format!("#DEFVAR A = IGNORE; B = IGNORE;\n#EQUATIONS {first} A = B : {rate};");
            assert!(kpp(text.as_bytes()), "{text}");
        }
    }
}

#[test]
fn a_unit_may_print_with_an_exponent_beyond_the_limit() {
    assert!(units(b"g kg inHg F m^2 m^0.366666666 F"));
}
