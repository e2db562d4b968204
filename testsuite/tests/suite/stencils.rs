//! Stencils on rows long enough for every kind of run, in buffers at every alignment.

use crate::backends::{Native, scheduled};
use crate::parse;
use esmc_loops::ir::{Inst, Op};
use esmc_loops::{Options, Target};
use esmc_runtime::Instance;
use esmc_tape::{Tape, passes::faults};

/// What lies around a buffer. Reading it spoils a result, and overwriting it shows.
const FENCE: f64 = 1e300;
const AVX512: Target = Target { vector_bytes: 64, max_lanes: 64, registers: 32, cache_bytes: Target::TYPICAL_CACHE };

/// A tape whose rate is `r`, over a box that is also the state `x`.
fn stencil(shape: &[usize], statements: &str) -> Tape {
    let cells = shape.iter().product::<usize>();
    let statements = statements.replace("BOX", &format!("{shape:?}"));
    parse(&format!(
        "port t f64[1]  port u f64[{cells}]  port du f64[{cells}]  def x{shape:?} = argument u
         state x{shape:?} at 0  {statements}  entry rhs(t, u) -> (du) hot  write r to du at 0"
    ))
}

/// The bits of the rate and its surroundings, with the buffers so many elements into their memory.
fn rate(instance: &mut Instance, [before_u, before_du]: [usize; 2]) -> Vec<u64> {
    let cells = instance.state_count();
    let mut u = vec![FENCE; cells + 32];
    let mut du = vec![FENCE; cells + 32];
    (0..cells).for_each(|cell| u[8 + before_u + cell] = 1.5 + (cell as f64 * 0.7).sin());
    instance.rhs(0.0, &u[8 + before_u..][..cells], &mut du[8 + before_du..][..cells]).unwrap();
    du[before_du..][..cells + 16].iter().map(|x| x.to_bits()).collect()
}

fn agrees(tape: &Tape) {
    let expected = rate(&mut esmc_interp::instance(faults(tape)).unwrap(), [0, 0]);
    for (backend, target) in [(Native::Jit, esmc_jit::target()), (Native::Llvm, AVX512)] {
        let mut instance = backend.compiled(tape, Options::new(target));
        for before in 0..8 {
            instance.set_threads(1 + before % 3).unwrap();
            assert!(rate(&mut instance, [before, before * 3 % 8]) == expected, "{before} elements in:\n{tape}");
        }
    }
}

#[test]
fn aligned_loops_cover_every_cell_at_any_alignment() {
    let cases: [(&[usize], &str); 7] = [
        (&[97], "x[i0 - 1] - 2.0 * x[i0] + x[i0 + 3]"),
        (&[70_001], "x[mod(i0 - 2, 70001)] * x[i0 + 1]"),
        (&[104, 5], "x[i0 + 1, i1] + x[i0 - 9, i1 + 1] - x[max(i0 - 1, 0), i1 - 1]"),
        (&[99, 3], "x[i0, i1] * x[98 - i0, 2 - i1]"),
        (&[27, 3], "x[i0 + 7, i1] + 2.0 * x[i0 - 7, i1] + 3.0 * x[i0 + 3, i1 - 1] + x[i0 - 9, i1] * x[i0 + 2, i1]"),
        (&[8, 5], "x[i0 + 1, i1] - x[max(i0 - 2, 0), i1] * x[i0 - 3, i1]"),
        (&[30, 4, 3], "x[i0 - 1, i1, i2] + x[mod(i0 + 1, 30), i1 + 1, i2] * x[i0, i1, i2 - 1]"),
    ];
    for (shape, body) in cases {
        let tape = stencil(shape, &format!("def r BOX = map {body}"));
        let is_aligned = scheduled(&tape, &Options::new(AVX512)).program.to_string().contains("address");
        assert_eq!(is_aligned, shape[0] >= 96, "{body}");
        agrees(&tape);
    }
}

#[test]
fn rolling_rows_cross_the_seam_and_the_threads() {
    let tape = stencil(
        &[131, 67],
        "def a BOX = map sqrt(x[i0, i1]) / x[i0, i1]
         def b BOX = map a[i0, mod(i1 + 2, 67)] / (a[i0 - 1, i1] + a[i0, mod(i1 - 1, 67)])
         def r BOX = map b[i0, max(i1 - 1, 0)] - b[mod(i0 + 1, 131), i1 + 1] * a[i0, i1]",
    );
    let plan = scheduled(&tape, &Options::new(AVX512)).program.plan;
    assert_eq!((plan.entries[0].steps.len(), plan.slab_bytes.fixed()), (1, Some(0)));
    agrees(&tape);
}

#[test]
fn fast_math_changes_only_the_last_bits() {
    let tape = stencil(
        &[1001],
        "def total = map fold add(i0 in 3..1001 if i0 != 7: x[i0] / 3.0)
         def r BOX = map x[i0] * x[i0 + 1] - total / 7.0 + x[i0] / total",
    );
    let exact = rate(&mut esmc_interp::instance(faults(&tape)).unwrap(), [0, 0]);
    let tape = esmc_tape::passes::relax(&esmc_tape::passes::optimise(&faults(&tape)));
    let options = Options::new(esmc_jit::target());
    let schedule = scheduled(&tape, &options);
    assert!(schedule.program.to_string().contains("fma") && schedule.report.to_string().contains("over 32, 2 lanes"));
    let fast = rate(&mut Native::Jit.compiled(&tape, options), [0, 0]);
    assert_ne!(fast, exact);
    assert!(fast.iter().zip(&exact).all(|(a, b)| a.abs_diff(*b) <= 64));
}

#[test]
fn a_costly_arm_under_a_uniform_condition_is_skipped() {
    let tape = stencil(&[40], "def r BOX = map x[i0] + select(x[3] < 0.0, sinh(x[i0]), x[i0])");
    let program = scheduled(&tape, &Options::new(AVX512)).program;
    let calls = |block: &[Inst]| block.iter().filter(|inst| matches!(inst, Inst::Let(_, Op::Call(..)))).count();
    let branches = program.functions[0].instructions().filter_map(|inst| match inst {
        Inst::If { arms, .. } => Some([calls(&arms[0]), calls(&arms[1])]),
        _ => None,
    });
    assert_eq!(branches.collect::<Vec<_>>(), [[8, 0]]);
    agrees(&tape);
}

/// Each vector has all, some or none of its arguments beyond where the straight-line code reaches.
#[test]
fn circular_functions_keep_their_bits_beside_huge_arguments() {
    let scale = "def scale[8] = data f64 [1.0, -0.0, 4294967295.0, -1e22, 1e308, 1.0, 1e-310, -3e9]";
    for function in ["sin(a)", "cos(a)", "tan(a)", "f64(cos(f32(a)))", "tanh(a)", "acos(a - 1.0)", "atan2(a, x[i0])"] {
        let body = function.replace("(a", "(wide[i0]");
        let wide = "def wide BOX = map x[i0] * select(i0 < 16, 1.0, select(i0 < 32, 1e15, scale[mod(i0, 8)]))";
        let not_nan = format!("def y BOX = map {body}  def r BOX = map select(y[i0] == y[i0], y[i0], 7.0)");
        agrees(&stencil(&[67], &format!("{scale}  {wide}  {not_nan}")));
    }
}

#[test]
fn a_sine_makes_no_call_outside_its_branch() {
    let program = scheduled(&stencil(&[40], "def r BOX = map sin(x[i0])"), &Options::new(AVX512)).program;
    let is_call = |inst: &&Inst| matches!(inst, Inst::Let(_, Op::Call(..)));
    let instructions = || program.functions[0].instructions();
    let in_branches = instructions().map(|inst| match inst {
        Inst::If { arms, .. } => arms[0].iter().filter(is_call).count(),
        _ => 0,
    });
    assert_eq!([in_branches.sum(), instructions().filter(is_call).count()], [8, 8]);
}
