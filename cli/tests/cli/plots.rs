//! Plots of a level of a field, and dates on plots and on the terminal.

use crate::outputs::{folder_with, python};
use crate::{Folder, assert_has};
use serde_json::{Value, json};

/// A day, in which `q[i, j, k]` grows from 0 to `100 k` and `r` from 0 to 1.
fn day() -> Value {
    let set = |size: usize| json!({"kind": "interval", "size": size});
    let ranges = json!({"i": {"from": "x"}, "j": {"from": "y"}, "k": {"from": "z"}});
    let growth = json!({"op": "/", "args": ["k", 864]});
    let rate = |name: &str, rhs: Value| json!({"lhs": {"op": "D", "args": [name], "wrt": "t"}, "rhs": rhs});
    json!({
        "esm": "1.3.0",
        "metadata": {"name": "day"},
        "domain": {"temporal": {"start": "2016-02-29T00:00:00Z", "end": "2016-03-01T00:00:00Z"}},
        "index_sets": {"x": set(4), "y": set(2), "z": set(3)},
        "coordinates": {
            "grid_x": {"values": [1010, 1020, 1030, 1040], "units": "km"},
            "height_z": {"values": [10, 50, 250], "units": "m"},
        },
        "models": {"M": {
            "variables": {
                "q": {"type": "unknown", "shape": ["x", "y", "z"], "default": 0},
                "r": {"type": "unknown", "default": 0},
            },
            "equations": [
                rate("q", json!({"op": "faq", "args": [], "output_idx": ["i", "j", "k"], "ranges": ranges, "expr": growth})),
                rate("r", json!(1.0 / 86400.0)),
            ],
        }},
    })
}

const RUN: &str = "esmc run m.esm --span 86400 --every 3600 --plot a.svg";

/// The texts of the plot that these flags give, each between bars.
fn texts(folder: &Folder, flags: &str) -> String {
    folder.run(&format!("{RUN} {flags}; grep -v '^<' a.svg | tr '\\n' '|'"))
}

#[test]
fn a_level_is_drawn_at_several_dates_with_its_coordinates() {
    let folder = folder_with(&day());
    let usual = texts(&folder, "");
    let maps =
        ["|M.q, height_z = 10 m|", "|2016-02-29 06:00 UTC|", "|2016-03-01 00:00 UTC|", "|grid_x (km)|", "|1020|"];
    let series = ["|29 Feb|06:00|12:00|18:00|1 Mar|", "|time from 2016-02-29 00:00 UTC|"];
    maps.iter().chain(&series).for_each(|part| assert_has(&usual, part));

    // The colour bar shows which cells were taken: from 75 to 300 at the top, and at noon from 50 to 150 in a section.
    assert_has(&texts(&folder, "--vars q --plot-near height_z=200"), "|100|150|200|250|300|M.q, height_z = 250 m|");
    let section = texts(&folder, "--vars q --plot-at y=2 --plot-times 43000");
    assert_has(&section, "|60|80|100|120|140|M.q, y = 2 at 2016-02-29 12:00 UTC|");
    assert_has(&section, "|height_z (m)|");
    assert_has(&texts(&folder, "--vars q --plot-at x=4,y=1,z=2"), "|150|200|q[4,1,2]|");
}

#[test]
fn a_level_that_is_not_there_is_refused_before_anything_is_written() {
    let folder = folder_with(&day());
    assert_has(&folder.fails(1, &format!("{RUN} -o a.nc --plot-at z=4")), "`z` has cells 1 to 3");
    assert_has(&folder.fails(1, &format!("{RUN} --plot-times 1e6")), "the run is from 0 to 86400");
    assert_has(&folder.fails(2, "esmc run m.esm --plot-at z=1"), "--plot <FILE>");
    assert_eq!(folder.run("ls -A"), "m.esm\n");
}

#[test]
fn a_terminal_shows_the_date_and_the_time_left() {
    // Nobody reads the rows after the first few, so the run comes to a halt within the day.
    python(
        &folder_with(&day()),
        r"import pty, re, select
ours, theirs = pty.openpty()
command, shown = start('run m.esm --span 86400 --every 60', subprocess.PIPE, theirs), b''
while b' left' not in shown and select.select([ours], [], [], PATIENCE)[0]:
    shown += os.read(ours, 4096)
command.kill()
assert re.search(rb'integrating \[#* +\] \d+%  2016-02-29 \d\d:\d\d\S*  \d+:\d\d left', shown), shown",
    );
}
