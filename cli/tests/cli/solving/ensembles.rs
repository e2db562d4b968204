//! `esmc run --ensemble`.

use super::*;

/// One row of an ensemble's CSV.
#[derive(Debug, PartialEq)]
struct Row {
    member: String,
    /// The time, and then the cells.
    numbers: Vec<f64>,
    status: String,
}

impl Case {
    fn ensemble(&self, table: impl AsRef<[u8]>, words: &str) -> Done {
        self.write("members.csv", table);
        self.esmc(&format!("run case.esm --ensemble members.csv {words}"))
    }
}

impl Done {
    fn members(&self) -> Vec<Row> {
        let width = self.out.lines().next().unwrap().split(',').count();
        let row = |line: &str| {
            let fields: Vec<&str> = line.splitn(width, ',').collect();
            let numbers = fields[1..width - 1].iter().map(|field| field.parse().unwrap()).collect();
            Row { member: fields[0].into(), numbers, status: fields[width - 1].into() }
        };
        self.out.lines().skip(1).map(row).collect()
    }
}

#[track_caller]
fn assert_relative(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance * expected.abs(), "{actual:e} is not {expected:e}");
}

#[test]
fn each_row_is_a_member_with_its_own_parameters_and_initial_values() {
    let case = Case::new(&decay());
    let table = "member,k,c\nslow,0.5,2\ntrace,3,1e-25\n=fast,20,1\n";
    for (words, summary) in [("", "3 in lanes"), ("--method tsit45 --threads 2", "0 in lanes")] {
        let done = case.ensemble(table, &format!("--times 1,2 --vars c,loss,k {words}")).expect(0, &[summary]);
        assert!(done.out.starts_with("member,t,M.c,M.loss,M.k,status\n"), "{}", done.out);
        let rows = done.members();
        assert_eq!(rows.iter().map(|row| &*row.member).collect::<Vec<_>>(), ["slow", "trace", "'=fast"].repeat(2));
        for (row, [rate, start]) in rows.iter().zip([[0.5_f64, 2.0], [3.0, 1e-25], [20.0, 1.0]].iter().cycle()) {
            let [t, c, loss, k] = row.numbers[..] else { panic!("{row:?}") };
            assert_relative(c, start * (-rate * t).exp(), 3e-5);
            assert_eq!((loss, k, &*row.status), (rate * c, *rate, "complete"));
        }
    }
}

#[test]
fn a_member_has_the_same_bits_whatever_the_others_do_and_one_that_fails_says_why() {
    let case = Case::new(&document("c=1", "k=0", "(D c) = (* k c c)"));
    let rates: Vec<f64> = (0..40).map(|member| if member % 9 == 4 { 1.5 } else { -f64::from(member) }).collect();
    let table: String = rates.iter().map(|rate| format!("{rate}\n")).collect();
    let phrases = ["member_failed", "4 of 40 members", "member 5: stopped at t = 0.66"];
    let all = case.ensemble(format!("k\n{table}"), "--span 1 --points 3 --threads 2").expect(1, &phrases).members();

    let [before, failed] = [&all[44], &all[84]];
    assert_relative(before.numbers[1], 4.0, 1e-4);
    assert!(failed.numbers[1].is_nan() && failed.status.contains("follow `M.c`"), "{failed:?}");
    let alone = case.ensemble("k\n-37\n", "--span 1 --points 3").expect(0, &["1 in lanes"]).members();
    assert_eq!(alone[2].numbers, all[117].numbers);
    assert_relative(alone[2].numbers[1], 1.0 / 38.0, 1e-6);
}

#[test]
fn lanes_see_each_members_own_pulse_and_leave_switches_of_the_state_to_a_run() {
    let pulse = document("c=0", "at=1", "(D c) = (ifelse (and (> t at) (< t (+ at 0.001))) 1000 0)");
    for row in Case::new(&pulse).ensemble("at\n3.3\n777\n", "--times 1000").expect(0, &["2 in lanes"]).members() {
        assert_relative(row.numbers[1], 1.0, 1e-6);
    }
    let case = Case::new(&document("c=0 x=0", "at=1", "(D x) = 1; (D c) = (ifelse (< (abs (- x at)) 0.01) 50 0)"));
    let rows = case.ensemble("at\n3.3\n777\n", "--times 1000").expect(0, &["0 in lanes"]).members();
    assert_eq!(rows[1].numbers, case.rows("--times 1000 --set at=777")[0]);
    assert_relative(rows[1].numbers[1], 1.0, 1e-4);
}

#[test]
fn an_array_takes_one_column_or_one_for_each_cell() {
    let case = Case::new(&document("u[x]=0", "k[x]=1", "(D u) = k"));
    let rows = case.ensemble("u,k[3],k[1],k[2]\n10,3,1,2\n20,6,4,5\n", "--times 1").expect(0, &[]).members();
    assert_near(&rows[1].numbers, &[1.0, 24.0, 25.0, 26.0], 1e-12);
    case.ensemble("k[3],k[1]\n1,2\n", "--times 1").expect(1, &["not `M.k[2]`"]);
}

#[test]
fn the_table_is_read_as_spreadsheets_save_it() {
    let mut document = document("c=2", "k=0.5", "(D c) = 0");
    document["models"]["M"]["variables"]["k"]["units"] = "K".into();
    let case = Case::new(&document);
    let values = |table: &[u8]| case.ensemble(table, "--times 0 --vars k,c --backend interp --method tsit45");
    let utf16 = "\u{FEFF}k\tc\r\n0.5\t-2\r\n1e-3\t4\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let tables: [&[u8]; 7] = [
        "\u{FEFF}\"k\",\"c\"\r\n\"0.5\", -2\r\n,\r\n1E-03,4,\r\n\r\n".as_bytes(),
        "sep=;\nk;c\n0,5;−2\n1,0E-03;4".as_bytes(),
        b"Trial, the second\n\n,k (K),M.c,\n,0.5,-2,\n,0.001,4,\n",
        b"member,k,c\r1,0.5,-2\r2,0.001,4\r",
        b"k   c\n0.5 -2\n0.001 4\n",
        b"c,k\n-2,\"0,5\"\n4,\"0,001\"\n",
        &utf16,
    ];
    for table in tables {
        assert_eq!(
            values(table).expect(0, &[]).out,
            "member,t,M.k,M.c,status\n1,0.0,0.5,-2.0,complete\n2,0.0,0.001,4.0,complete\n"
        );
    }
    assert_eq!(values(b"k\n0,5\n").expect(0, &[]).members()[0].numbers, [0.0, 0.5, 2.0]);

    for (table, phrase) in [
        ("k,c\n1,2\n3,\n", "line 3: `c` has no value"),
        ("k,c\n1,5%\n", "line 2: `c` is \"5%\""),
        ("k,c\n\"1,234\",2\n", "decimals or thousands"),
        ("k;c\n1.234;2\n", "decimals or thousands"),
        ("k,c\n0,5,2\n", "it has 3 fields"),
        ("k (degC),c\n1,2\n", "given in `degC`"),
        ("k,c\nK,k\n1,2\n", "line 2: it has no numbers"),
        ("member,k\na,1\nTotal,1\n", "sum of the members"),
        ("k,M.k\n1,2\n", "twice"),
        ("member,k\na,1\na,2\n", "two members are named `a`"),
        ("kk,c\n1,2\n", "no parameter, forcing or state `kk`"),
        ("k,c\n", "no header with rows"),
        ("1,2\n3,4\n", "no header with rows"),
    ] {
        values(table.as_bytes()).expect(1, &[phrase]);
    }
    case.ensemble("k\n1\n", "--span 1 -o members.csv").expect(1, &["it is an input"]);
}

#[test]
fn a_plot_has_the_median_and_a_band() {
    let case = Case::new(&decay());
    case.ensemble("k\n1\n2\nnan\n3\n", "--span 1 --plot out.svg").expect(1, &["member 3: its `M.k` is NaN"]);
    let plot = case.read("out.svg");
    assert!(plot.contains("median and 5 to 95% of 3 members") && plot.contains("<polygon"), "{plot}");
}

#[test]
fn a_signal_keeps_the_members_that_are_done() {
    // The second member swings so fast that it would take days.
    let case = Case::new(&document("x=1 v=0", "k=1", "(D x) = v; (D v) = (- (* k x))"));
    case.write("members.csv", "k\n0\n1e20\n0\n");
    let program = env!("CARGO_BIN_EXE_esmc");
    let after = |seconds: f64| {
        let run = "run case.esm --ensemble members.csv --times 1000 --method tsit45";
        case.execute("timeout", &format!("--preserve-status {seconds} {program} {run}"))
    };
    // On a busy machine, an early signal comes before the first member is done.
    let done = [0.5, 2.0, 8.0, 32.0].into_iter().map(after).find(|done| !done.out.is_empty()).unwrap();
    let rows = done.expect(143, &["2 of 3 members"]).members();
    assert_eq!((rows[0].numbers[2], &*rows[0].status), (1.0, "complete"));
    assert!(rows[1..].iter().all(|row| row.status.contains("interrupted")), "{rows:?}");
}
