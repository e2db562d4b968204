//! Earlier output survives until the new is worth more, and what is kept opens, with whole records.

use crate::{Folder, assert_has};
use serde_json::{Value, json};

/// A document with the state `u`, of `N` cells that grow at the rate `k` from 1/3, and more scalars by these names.
pub fn document(scalars: &[&str]) -> Value {
    let mut variables = json!({
        "u": {"type": "unknown", "shape": ["x"], "default": 1.0 / 3.0},
        "k": {"type": "parameter", "default": 1},
    });
    let grows =
        |name: &str| json!({"lhs": {"op": "D", "args": [name], "wrt": "t"}, "rhs": {"op": "sqrt", "args": ["k"]}});
    let mut equations = vec![grows("u")];
    for (position, &name) in scalars.iter().enumerate() {
        variables[name] = json!({"type": "unknown", "default": position});
        equations.push(grows(name));
    }
    json!({
        "esm": "1.3.0",
        "metadata": {"name": "growth"},
        "metaparameters": {"N": {"type": "integer", "default": 5}},
        "index_sets": {"x": {"kind": "interval", "size": "N"}},
        "models": {"M": {"variables": variables, "equations": equations}},
    })
}

pub fn folder_with(document: &Value) -> Folder {
    let folder = Folder::with(&[]);
    folder.write("m.esm", document.to_string());
    folder
}

/// Runs Python with xarray and NumPy, and `whole_csv` and `whole_netcdf`, which give the number of records in the
/// output of [`document`] after they have checked each.
#[track_caller]
pub fn python(folder: &Folder, script: &str) {
    let prelude = include_str!("files/outputs.py");
    folder.write("check.py", format!("{prelude}\n\n{script}"));
    folder.run(&format!("'{}/../target/venv/bin/python' check.py", env!("CARGO_MANIFEST_DIR")));
}

const ALL_FORMATS: &str = "-o r.csv -o r.nc --plot r.svg";

#[test]
fn a_run_that_gets_nowhere_spares_earlier_output() {
    let folder = folder_with(&document(&[]));
    folder.run(&format!("esmc run m.esm --span 1 {ALL_FORMATS}; sha256sum r.* > sums"));
    let said = folder.fails(1, &format!("esmc run m.esm --span 1 --set k=-1 {ALL_FORMATS} -o first.csv"));
    assert_has(&said, "`r.nc` is as it was");
    folder.fails(1, &format!("ulimit -f 0; esmc run m.esm --span 2 {ALL_FORMATS}"));
    folder.run("sha256sum --check sums");
    assert_eq!(folder.run("ls -A"), "first.csv\nm.esm\nr.csv\nr.nc\nr.svg\nsums\n");
    assert_eq!(folder.read("first.csv").lines().count(), 2);
}

#[test]
fn a_reader_keeps_the_file_that_it_has_open_and_locked() {
    python(
        &folder_with(&document(&[])),
        "esmc('run m.esm --span 1 --points 3 -o r.nc')
earlier = xarray.open_dataset('r.nc')
subprocess.run('flock -s r.nc esmc run m.esm --span 1 --points 7 -o r.nc'.split(), check=True)
assert earlier['M.u'].values.shape == (3, 5) and abs(earlier['M.u'][2, 4] - 4 / 3) < 1e-9
assert whole_netcdf('r.nc') == 7",
    );
}

#[test]
fn a_full_disk_leaves_whole_records_in_every_format() {
    let folder = folder_with(&document(&[]));
    folder.run("esmc run m.esm --span 1 --plot r.png; cp r.png earlier.png; echo '# earlier' > appended");
    let run = "ulimit -f 8; esmc run m.esm --span 1 --points 5000";
    for output in ["-o r.csv", "-o r.nc", "> redirected", ">> appended", "--plot r.png"] {
        assert_has(&folder.fails(1, &format!("{run} {output}")), "File too large");
    }
    folder.fails(1, "ulimit -f 8; esmc eval m.esm -D N=9000 > lines");
    folder.run("cmp r.png earlier.png; test -z \"$(tail -c 1 lines)\"; sed -i 1d appended");
    python(
        &folder,
        "assert all(whole_csv(name) > 50 for name in ['r.csv', 'redirected', 'appended'])
assert whole_netcdf('r.nc') > 50 and 'File too large' in xarray.open_dataset('r.nc').esmc_status",
    );
}

#[test]
fn sigkill_leaves_whole_records() {
    python(
        &folder_with(&document(&[])),
        "esmc('run m.esm --span 1 --plot r.svg')
plot = open('r.svg').read()
for attempt in range(6):
    with open('redirected', 'w') as out:
        run = start(f'run m.esm -D N=20000 --span 1e9 --every 1 -o {attempt}.csv -o {attempt}.nc -o - --plot r.svg', out)
    wait_until(lambda: os.path.getsize('redirected') > 2e6)
    time.sleep(attempt / 170)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    wait_until(lambda: all(open(name).read().endswith('\\n') for name in [f'{attempt}.csv', 'redirected']))
    assert min(whole_csv(f'{attempt}.csv'), whole_csv('redirected'), whole_netcdf(f'{attempt}.nc')) > 2
    assert xarray.open_dataset(f'{attempt}.nc').esmc_status == 'incomplete'
assert open('r.svg').read() == plot and not glob.glob('.esmc*')",
    );
}

#[test]
fn the_keeper_takes_back_only_a_write_that_was_cut_short() {
    python(
        &Folder::with(&[]),
        "for text, kept in [('1,2\\n3,', '1,2\\n'), ('1,2\\n3,4\\n', '1,2\\n3,4\\n')]:
    with open('rows', 'w') as rows:
        print(text, end='', file=rows, flush=True)
        subprocess.run(['esmc', '--keep-rows-whole'], input=struct.pack('4Q', 0, 4, 4, 8), stdout=rows, check=True)
    assert open('rows').read() == kept",
    );
}

#[test]
fn links_permissions_pipes_and_devices_stay_what_they_are() {
    let folder = folder_with(&document(&[]));
    folder.run(
        "mkdir store; echo earlier > store/r.csv; chmod 600 store/r.csv
         ln -s store/r.csv r.csv; ln -s store/new.nc r.nc; ln -s /dev/null null.nc; ln -s /dev/null null.svg
         mkfifo pipe.csv pipe.nc; cat pipe.csv > piped.csv & cat pipe.nc > piped.nc &
         esmc run m.esm --span 1 -o r.csv -o r.nc -o null.nc --plot null.svg -o /dev/null -o pipe.csv -o pipe.nc; wait
         test -L r.csv -a -L r.nc -a -c null.nc -a -p pipe.csv -a -p pipe.nc
         cmp piped.csv store/r.csv; cmp piped.nc store/new.nc",
    );
    assert_eq!(folder.run("stat -c %a store/r.csv"), "600\n");
    assert_has(&folder.fails(1, "esmc run m.esm --span 1 -o r.csv -o store/r.csv"), "named twice");
    assert_has(&folder.fails(1, "ln -s m.esm m.csv; esmc run m.esm --span 1 -o m.csv"), "an input");
    assert_has(&folder.fails(1, "mkdir d.csv; esmc run m.esm --span 1 -o d.csv"), "is a directory");
}

#[test]
fn a_protected_file_is_refused_and_one_in_a_protected_folder_is_written() {
    let folder = folder_with(&document(&[]));
    // Permissions do not bind root, unless it gives up that power.
    let bound = "$([ $EUID != 0 ] || echo setpriv --bounding-set=-dac_override) esmc run m.esm --span 1";
    assert_has(&folder.fails(1, &format!("echo kept > r.csv; chmod 444 r.csv; {bound} -o r.csv")), "Permission denied");
    folder.run(&format!("mkdir shut; seq 99999 > shut/r.csv; chmod 555 shut; {bound} -o shut/r.csv; chmod 755 shut"));
    assert_eq!(folder.read("r.csv"), "kept\n");
    assert_eq!(folder.read("shut/r.csv"), folder.run("esmc run m.esm --span 1"));
}

#[test]
fn the_files_of_build_and_emit_are_replaced_whole_or_not_at_all() {
    let folder = folder_with(&document(&[]));
    folder.run(
        "mkdir out; ln -s ../elsewhere.h out/growth.h; mkfifo deps; cat deps > rule &
         esmc build m.esm -o out --name growth --depfile deps; wait; test -L out/growth.h -a -p deps
         esmc emit tape m.esm -o out/tape; esmc emit tape m.esm | cmp - out/tape; sha256sum out/* > sums",
    );
    assert_has(&folder.read("elsewhere.h"), "growth_rhs");
    assert_has(&folder.read("rule"), "libgrowth.so:");
    let build = "esmc build m.esm -D N=9 -o out --name growth";
    assert_has(&folder.fails(1, &format!("{build} --depfile out/growth.pc")), "another of its files");
    assert_has(&folder.fails(1, &format!("{build} --depfile /dev/full")), "No space");
    assert_has(&folder.fails(1, "ulimit -f 1; esmc emit asm m.esm -o out/tape"), "File too large");
    assert_has(&folder.fails(1, "esmc emit tape m.esm -o ./m.esm"), "an input");
    folder.run("sha256sum --check sums; test \"$(ls -A out)\" = \"$(ls out)\"");
}

#[test]
fn any_names_reach_every_format_as_distinct_text() {
    let long = "x".repeat(300);
    let names = ["a b", "a_b", "a/b", "e\u{301}", "\u{e9}", "<&\u{ffff}", &format!("{long}1"), &format!("{long}2")];
    let mut document = document(&names);
    document["metadata"]["name"] = format!("\u{1b}[2J\0{}", "title ".repeat(600)).into();
    document["models"]["M"]["variables"]["u"]["description"] = "a\0\u{c}b".into();
    document["index_sets"]["x"] = json!({"kind": "categorical", "members": ["lé", "", "a\0b"]});
    let folder = folder_with(&document);
    folder.write("names.json", json!(names).to_string());
    folder.run(&format!("esmc run m.esm --span 1 {ALL_FORMATS} --plot r.png"));
    python(
        &folder,
        "import csv, json, xml.dom.minidom
xml.dom.minidom.parse('r.svg')
header = next(csv.reader(open('r.csv')))
assert len(set(header)) == 12, header
for engine in ['netcdf4', 'scipy']:
    data = xarray.open_dataset('r.nc', engine=engine)
    assert data.esmc_status == 'complete' and list(data.x) == ['lé', '', 'a b'], data
    first = {array.attrs.get('esmc_name', name): array[0] for name, array in data.items() if array.ndim == 1}
    assert sorted(first.values()) == list(range(8)) and first['M.a_b'].name == 'M.a_b', first
    if engine == 'netcdf4':
        assert [first['M.' + name] for name in json.load(open('names.json'))] == list(range(8))",
    );
}

#[test]
fn netcdf_holds_an_array_of_more_than_four_gibibytes_beside_an_empty_one() {
    use esmc::Sink;
    use esmc::output::{Axis, Format, Layout, Output, Variable};
    let array = |name: &str, set: &str, len| Variable {
        name: name.into(),
        axes: vec![Axis { name: set.into(), len, members: vec![] }; 2],
        ..Variable::default()
    };
    let layout =
        Layout { time: "t".into(), variables: vec![array("u", "x", 30_000), array("v", "y", 0)], ..Layout::default() };
    let folder = Folder::with(&[]);
    let mut output = Output::file(folder.path("r.nc"), Format::NetCdf);
    output.start(&layout, [0.0, 1.0]).unwrap();
    output.finish(Some("stopped")).unwrap();
    python(
        &folder,
        "data = xarray.open_dataset('r.nc', engine='netcdf4')
assert data.u.sizes == {'t': 0, 'x_2': 30000, 'x': 30000} and data.x[-1] == 30000 and 'v' not in data, data
assert data.esmc_status == 'stopped'",
    );
}
