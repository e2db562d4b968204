//! A signal ends any phase of any command in good order, and a terminal shows that a long phase goes on.

use crate::outputs::{document, folder_with, python};
use serde_json::{Value, json};

/// From the time 2 on, one evaluation of the rate is a sum that takes years.
fn endless_step() -> Value {
    let mut document = document(&[]);
    let term = json!({"op": "sqrt", "args": [{"op": "+", "args": ["i", "j", "w"]}]});
    let ranges = json!({"i": [1, 1_000_000_000], "j": [1, 1_000_000_000]});
    let sum = json!({"op": "faq", "args": [], "output_idx": [], "ranges": ranges, "expr": term});
    let is_late = json!({"op": ">", "args": [{"op": "index", "args": ["u", 1]}, 2.5]});
    let model = &mut document["models"]["M"];
    model["variables"]["w"] = json!({"type": "unknown", "default": 0});
    let rate = json!({"op": "ifelse", "args": [is_late, sum, 0]});
    model["equations"]
        .as_array_mut()
        .unwrap()
        .push(json!({"lhs": {"op": "D", "args": ["w"], "wrt": "t"}, "rhs": rate}));
    let assertions = json!([{"variable": "w", "time": 9, "expected": 0}]);
    model["tests"] = json!([{"id": "endless", "time_span": {"start": 0, "end": 9}, "assertions": assertions}]);
    document
}

#[test]
fn each_signal_closes_every_output_in_the_middle_of_a_step() {
    python(
        &folder_with(&endless_step()),
        "for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
    words = f'run m.esm --span 9 --every 1 --max-step 0.1 --vars u -o {number}.csv -o r.nc --plot r.svg'
    run = start(words, before=['env', '--default-signal'])
    wait_until(lambda: os.path.exists(f'{number}.csv') and len(open(f'{number}.csv').readlines()) == 4)
    assert stop(run, number) == 128 + number
    assert b'holds 3 records' in run.stderr.read()
    assert whole_csv(f'{number}.csv') == whole_netcdf('r.nc') == 3
    assert 'interrupted' in xarray.load_dataset('r.nc').esmc_status and 'ended early' in open('r.svg').read()
    os.remove('r.svg')",
    );
}

#[test]
fn a_pipe_that_nobody_reads_holds_up_no_other_output() {
    python(
        &folder_with(&document(&[])),
        "run = start('run m.esm --span 1e12 --every 1 -o r.nc -o - --plot r.svg', subprocess.PIPE)
wait_until(lambda: os.path.exists('r.nc') and whole_netcdf('r.nc') > 300)
time.sleep(0.2)
assert stop(run, signal.SIGTERM) == 143
assert whole_netcdf('r.nc') > 1 and 'interrupted' in xarray.load_dataset('r.nc').esmc_status
assert open('r.svg').read().endswith('</svg>\\n')",
    );
}

#[test]
fn nohup_is_obeyed() {
    python(
        &folder_with(&document(&[])),
        "run = start('run m.esm --span 1e12 --every 1', subprocess.PIPE, before=['nohup'])
run.stdout.readline()
run.send_signal(signal.SIGHUP)
assert len(run.stdout.read(500_000)) == 500_000
assert stop(run, signal.SIGTERM) == 143",
    );
}

#[test]
fn a_signal_while_linking_leaves_no_folder_and_no_process() {
    let folder = folder_with(&document(&[]));
    let here = folder.path("").display().to_string();
    folder
        .write("cc", format!("#!/bin/sh\nmktemp\nsleep 999 &\necho $! > {here}/new; mv {here}/new {here}/pid\nwait\n"));
    folder.run("chmod +x cc; mkdir tmp; esmc build m.esm -o out; sha256sum out/* > sums");
    python(
        &folder,
        "def is_gone(pid):
    return subprocess.run(['grep', '-qs', '^State:.[^Z]', f'/proc/{pid}/status']).returncode != 0
os.environ |= {'TMPDIR': os.path.abspath('tmp'), 'PATH': os.getcwd() + ':' + os.environ['PATH']}
for words in ['build m.esm -D N=7 -o out', 'build m.esm -o new/folder']:
    command = start(words)
    wait_until(lambda: os.path.exists('pid'))
    assert stop(command, signal.SIGTERM) == -signal.SIGTERM
    assert command.stderr.read() == b'' and os.listdir('tmp') == []
    wait_until(lambda: is_gone(int(open('pid').read())))
    os.remove('pid')",
    );
    folder.run("sha256sum --check sums");
}

#[test]
fn a_terminal_shows_each_long_phase_going_on() {
    python(
        &folder_with(&endless_step()),
        "import pty, select
os.mkfifo('silent.esm')
for words, phase in [
    ('check silent.esm', b'checking'),
    ('test m.esm', b'testing m.esm'),
    ('run m.esm --span 9 --max-step 0.1', b'integrating [####'),
]:
    ours, theirs = pty.openpty()
    command, shown = start(words, theirs, theirs), b''
    while shown.count(phase) < 3 and select.select([ours], [], [], PATIENCE)[0]:
        shown += os.read(ours, 4096)
    assert stop(command, signal.SIGINT) in (130, -signal.SIGINT)
    assert shown.count(phase) >= 3, shown",
    );
}
