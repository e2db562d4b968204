//! `esmc run`.

use super::*;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

pub fn robertson() -> Value {
    let rates =
        "(D a) = (- (* 1e4 b c) (* 0.04 a)); (D b) = (- (* 0.04 a) (+ (* 1e4 b c) (* 3e7 b b))); (D c) = (* 3e7 b b)";
    document("a=1 b=0 c=0", "", rates)
}

#[test]
fn the_states_go_to_standard_output_with_the_same_bits_from_every_backend() {
    let case = Case::new(&decay());
    let run = |backend| case.esmc(&format!("run case.esm --span 2 --every 0.5 --backend {backend}")).expect(0, &[]).out;
    let csv = run("jit");
    assert!(csv.starts_with("t,M.c\n0.0,2.0\n0.5,"), "{csv}");
    assert_near(&rows(&csv)[4], &[2.0, 2.0 / 1.0_f64.exp()], 1e-7);
    assert_eq!([run("interp"), run("llvm")], [csv.clone(), csv]);
}

#[test]
fn values_are_set_and_variables_and_times_are_chosen() {
    let case = Case::new(&decay());
    let found = case.rows("--span -1,3 --times 1,-1 --set k=1 --set M.c=5 --vars loss,k");
    assert_near(&found.concat(), &[-1.0, 5.0, 1.0, 1.0, 5.0 * (-2.0_f64).exp(), 1.0], 1e-6);
    case.esmc("run case.esm --span 1 --points 2 --observed").expect(0, &["t,M.c,M.loss\n"]);
    case.esmc("run case.esm --span 1 --vars los").expect(1, &["did you mean `loss`"]);
    case.esmc("run case.esm --span 1 --times 2").expect(1, &["not in the span"]);
    case.esmc("run case.esm").expect(1, &["no time span"]);
    for wrong in
        ["--span 2,1", "--span nan", "--span 1 --every 0", "--span 1 --every 1 --points 3", "--span 1 -o x.txt"]
    {
        case.esmc(&format!("run case.esm {wrong}")).expect(2, &[]);
    }
}

#[test]
fn an_array_has_a_column_for_each_cell_with_the_first_index_fastest() {
    let case = Case::new(&document("u[x,y]=[[1,2],[3,4],[5,6]]", "", "(D u) = 1"));
    case.esmc("run case.esm --times 0").expect(0, &["t,\"M.u[1,1]\",\"M.u[2,1]\",", "0.0,1.0,3.0,5.0,2.0,4.0,6.0"]);
    assert_near(&case.rows("--times 2 --vars u[3,1],u[1,2]")[0], &[2.0, 7.0, 4.0], 1e-12);
    case.esmc("run case.esm --span 1 --vars u[4,1]").expect(1, &["no cell [4, 1]"]);
}

#[test]
fn a_model_without_states_records_its_observed_values() {
    assert_eq!(
        Case::new(&document("w", "", "w = (* t t)")).rows("--span 4 --points 3").concat(),
        [0.0, 0.0, 2.0, 4.0, 4.0, 16.0]
    );
}

#[test]
fn the_solver_block_gives_defaults_that_flags_replace() {
    let mut document = decay();
    document["solver"] = json!({"stiffness": "high", "reltol": 1e-3, "time_span": {"start": 1, "end": 3}});
    let case = Case::new(&document);
    let error = |words: &str| (case.rows(&format!("--points 2 {words}"))[1][1] - 2.0 / 1.0_f64.exp()).abs();
    assert!(error("--reltol 1e-10 --abstol 1e-12") < 1e-8 && error("") > 1e-7);
    assert!(!case.esmc("run case.esm").expect(0, &["implicit steps", "\n3.0,"]).err.contains("explicit"));
    assert!(!case.esmc("run case.esm --method tsit45 --span 7").expect(0, &["\n7.0,"]).err.contains("implicit"));
}

#[test]
fn each_implicit_method_solves_a_stiff_mechanism() {
    let case = Case::new(&robertson());
    for method in ["auto", "bdf", "esdirk34", "tr-bdf2", "rosenbrock"] {
        let done =
            case.esmc(&format!("run case.esm --times 40 --abstol 1e-12 --method {method}")).expect(0, &["Jacobian"]);
        let [_, a, b, _] = rows(&done.out)[0][..] else { panic!("{}", done.out) };
        assert_near(&[a, 1e5 * b], &[0.715827069, 0.918553476], 1e-4);
    }
    case.esmc("run case.esm --span 1e6 --method tsit45 --max-steps 500").expect(1, &["500 steps were not enough"]);
}

#[test]
fn a_grid_is_solved_alike_with_and_without_its_sparse_jacobian() {
    let case = Case::new(&example("brusselator.esm"));
    let solve =
        |method| case.rows(&format!("-D N=12 --times 1 --span 1 --reltol 1e-8 --abstol 1e-8 --method {method}"));
    assert_near(&solve("bdf")[0], &solve("tsit45")[0], 1e-5);
}

#[test]
fn a_parameter_that_data_would_feed_must_be_given_a_value() {
    let mut fed = decay();
    fed["data_sources"] = json!({"rates": {"kind": "grid", "source": {"url_template": "rates.nc"}}});
    fed["models"]["M"]["variables"]["k"]["update"] =
        json!({"kind": "data", "source": "rates", "from": {"file_variable": "k"}});
    let case = Case::new(&fed);
    case.esmc("run case.esm --span 1").expect(1, &["[data_missing]", "--set M.k="]);
    assert_near(&case.rows("--times 1 --set k=1")[0], &[1.0, 2.0 / 1.0_f64.exp()], 1e-6);
}

#[test]
fn a_failed_run_keeps_its_rows_and_names_the_time_and_the_cell() {
    let case = Case::new(&document("u[x]=[0,0.5,0.1]", "", "(D u) = (* u u)"));
    let done =
        case.esmc("run case.esm --span 5 --every 0.75 -o out.csv --plot out.svg").expect(1, &["`M.u[2]`", "3 records"]);
    let time = done.err.split("t = ").nth(1).and_then(|rest| rest.split(':').next()).unwrap();
    assert_near(&[time.parse().unwrap()], &[2.0], 1e-4);
    assert_near(&rows(&case.read("out.csv"))[2][..3], &[1.5, 0.0, 2.0], 1e-5);
    assert!(case.read("out.svg").contains("ended early"));
    let undefined = Case::new(&document("a=1 b=0", "", "(D a) = -1; (D b) = (sqrt a)"));
    undefined.esmc("run case.esm --span 2").expect(1, &["`M.b` or its derivative is not finite"]);
}

#[test]
fn a_fault_stops_the_run_where_it_begins_and_names_its_rule() {
    let mut faulting = document("c=0 w", "", "(D c) = w; w = 0");
    let table = json!({"op": "const", "args": [], "value": [1, 2]});
    faulting["models"]["M"]["equations"][1]["rhs"] = json!({"op": "index", "args": [table, expr("(+ (floor t) 1)")]});
    let done =
        Case::new(&faulting).esmc("run case.esm --span 3 --every 0.75").expect(1, &["t = 2.0", "fault in `M.w`"]);
    assert_near(&rows(&done.out)[2], &[1.5, 2.0], 1e-4);
}

#[test]
fn a_binary32_model_is_not_asked_for_more_than_it_can_give() {
    let mut single = decay();
    single["domain"] = json!({"element_type": "Float32"});
    let found = Case::new(&single).rows("--times 2 --method bdf --reltol 1e-13 --abstol 1e-20 --max-steps 1000");
    assert_near(&found[0], &[2.0, 2.0 / 1.0_f64.exp()], 1e-5);
}

#[test]
fn an_interrupted_run_ends_in_good_order() {
    let case = Case::new(&document("c=0", "", "(D c) = (cos t)"));
    let mut command =
        case.command(env!("CARGO_BIN_EXE_esmc"), "run case.esm --span 1e12 --every 1 -o - --plot out.svg");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut out = BufReader::new(child.stdout.take().unwrap());
    let mut csv = String::new();
    (0..3).for_each(|_| _ = out.read_line(&mut csv).unwrap());
    case.execute("kill", &format!("-INT {}", child.id())).expect(0, &[]);
    out.read_to_string(&mut csv).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(130));
    let said = String::from_utf8(ended.stderr).unwrap();
    assert!(said.contains("interrupted") && said.contains(&format!("holds {} records", rows(&csv).len())), "{said}");
    assert!(case.read("out.svg").contains("</svg>"));
}

#[test]
fn earlier_output_survives_a_run_that_cannot_start() {
    let case = Case::new(&document("c", "", "(D c) = 1"));
    case.write("out.csv", "precious");
    case.esmc("run case.esm --span 1 -o out.csv").expect(1, &["no initial value for `M.c`"]);
    case.esmc("run case.esm --span 1 --set c=0 -o out.csv --plot nowhere/out.svg").expect(1, &["no such folder"]);
    case.esmc("run case.esm --span 1 --set c=0 -o out.csv -o ./out.csv").expect(1, &["named twice"]);
    assert_eq!(case.read("out.csv"), "precious");
}

#[test]
fn series_and_fields_are_drawn() {
    let case = Case::new(&example("smog.esm"));
    assert_eq!(case.esmc("run case.esm --vars O3,NO2 --plot a.svg --plot a.png").expect(0, &[]).out, "");
    let svg = case.read("a.svg");
    assert!(
        ["data-esmc-output-version=\"1\"", "O3", "NO2", "ppb", "#0072B2", "#D55E00"]
            .iter()
            .all(|part| svg.contains(part))
    );
    assert_eq!(
        std::fs::read(case.path("a.png")).unwrap()[..24],
        *b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x03\x70\0\0\x01\xe0"
    );

    let case = Case::new(&example("brusselator.esm"));
    case.esmc("run case.esm -D N=8 --span 0.5 --vars u --plot a.svg").expect(0, &[]);
    assert!(
        ["Brusselator.u", "t = 0.125", "t = 0.5", "east (m)", "north (m)"]
            .iter()
            .all(|part| case.read("a.svg").contains(part))
    );
}
