//! The choice of a machine, and the texts that show its code.

use crate::harness::{Writer, port};
use esmc_llvm::Machine;
use esmc_loops::ir::{Binary, Body, Element, Op, Program};
use esmc_plan::Type;

fn squares(lanes: usize) -> Program {
    let mut writer = Writer { lanes, ..Writer::default() };
    writer.each(|w, cell| {
        let x = w.load(port(0, Element::F64, Some(cell)));
        let square = w.vector(Type::F64, Op::Binary(Binary::Mul, x, x));
        w.store(port(1, Element::F64, Some(cell)), square);
    });
    let rules = vec!["D(x)\n\tud2".to_owned()];
    let body = Body { name: "rhs_0".into(), rules, hot: true, kinds: writer.kinds, block: writer.block };
    Program { functions: vec![body], ..Program::default() }
}

#[test]
fn each_machine_uses_its_whole_registers() {
    for (triple, cpu, bytes, register) in [
        ("x86_64-linux-gnu", Some("x86-64"), 16, "%xmm"),
        ("x86_64-unknown-linux-gnu", Some("haswell"), 32, "%ymm"),
        ("x86_64-unknown-linux-gnu", Some("sapphirerapids"), 64, "%zmm"),
        ("aarch64-unknown-linux-gnu", Some("neoverse-v2"), 16, ".2d"),
    ] {
        let machine = Machine::new(Some(triple), cpu).unwrap();
        assert_eq!(machine.target().vector_bytes, bytes);
        let assembly = machine.assembly(&squares(8)).unwrap();
        let products: Vec<_> = assembly.lines().filter(|line| line.contains("mul")).collect();
        assert_eq!(products.len(), 64 / bytes, "{assembly}");
        assert!(products.iter().all(|line| line.contains(register)), "{assembly}");
    }
}

#[test]
fn an_unknown_machine_is_refused_by_name() {
    let refusal = |triple, cpu| Machine::new(Some(triple), cpu).unwrap_err().to_string();
    assert!(refusal("riscv64gc-unknown-linux-gnu", None).contains("target `riscv64gc-unknown-linux-gnu`"));
    assert!(refusal("x86_64-pc-windows-msvc", None).contains("the choices are x86_64-unknown-linux-gnu"));
    assert!(refusal("no such\0thing", None).contains("`no such\\0thing`"));
    assert!(refusal("aarch64-linux-gnu", Some("znver4")).starts_with("`znver4` is not a known aarch64 CPU"));
}

#[test]
fn a_rule_name_stays_inside_its_comment() {
    let machine = Machine::new(Some("x86_64-linux-gnu"), Some("x86-64-v3")).unwrap();
    for (text, mark) in [
        (machine.assembly(&squares(4)).unwrap(), "#"),
        (machine.llvm_text(&squares(4)).unwrap(), ";"),
        (esmc_jit::clif_text(&squares(2)).unwrap(), ";"),
        (squares(4).to_string(), ";"),
    ] {
        let lines: Vec<_> = text.lines().filter(|line| line.contains("ud2")).collect();
        assert!(
            matches!(lines[..], [line] if line.trim_start().starts_with(mark) && line.ends_with(r"D(x)\n\tud2")),
            "{text}"
        );
    }
}

#[test]
fn the_jit_refuses_loops_for_wider_vectors() {
    assert!(esmc_jit::compile(&squares(4)).is_err_and(|error| error.to_string().contains("wider vectors")));
}

#[cfg(feature = "mlir")]
#[test]
fn mlir_locations_name_the_rules() {
    let text = esmc_mlir::text(&squares(4)).unwrap();
    assert!(text.contains(r#"loc("D(x)\0A\09ud2")"#) && text.contains(": vector<4xf64> loc(#loc"), "{text}");
}
