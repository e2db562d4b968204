//! Moves that no command makes: a run goes forwards, a record at a time.

use super::{Absence, Data, DataOptions, Feeds};
use esmc_data::read::Arrays;
use esmc_driver::{Document, Lowered};
use std::sync::Arc;

const PAIRS: &str = r#"{
    "esm": "2.5.0",
    "metadata": {"name": "pairs"},
    "domain": {"temporal": {"start": "1970-01-01T00:00:00Z"}},
    "index_sets": {"two": {"kind": "interval", "size": 2, "records": true}},
    "data_sources": {"S": {
        "kind": "grid",
        "source": {"url_template": "unread.nc"},
        "temporal": {"start": "1970-01-01T00:00:00Z", "end": "1970-01-01T00:00:50Z", "frequency": "PT10S"}
    }},
    "models": {"M": {
        "variables": {
            "c": {"type": "unknown", "default": 0},
            "E": {"type": "parameter", "shape": ["two"],
                  "update": {"kind": "data", "source": "S", "from": {"file_variable": "E"}}}
        },
        "equations": [{"lhs": {"op": "D", "args": ["c"], "wrt": "t"}, "rhs": {"op": "index", "args": ["E", 2]}}]
    }}
}"#;

#[test]
fn records_are_found_backwards_and_by_leaps() {
    let document = Document::parse(PAIRS, &Default::default()).unwrap();
    let tape = Lowered::document(&document).unwrap().tape;
    let mut arrays = Arrays::default();
    arrays.add_numbers("E", &[("time", 5)], vec![0.0, 1.0, 2.0, 3.0, 4.0]).unwrap();
    arrays.add_dates("time", vec![0.0, 10.0, 20.0, 30.0, 40.0]);
    let options = DataOptions { sources: vec![("S".into(), Data::Arrays(Arc::new(arrays)))], ..Default::default() };
    let wanted = tape.inputs_read();
    let mut feeds =
        Feeds::open(document.model(), &tape.interface, &wanted, &options, [0.0, 50.0], Absence::Refuse).unwrap();

    let mut changes_at = |t: f64| {
        feeds.move_to(t).unwrap();
        let cells: Vec<f64> = feeds.changed().flat_map(|(_, cells)| cells.to_vec()).collect();
        (cells, feeds.next_change())
    };
    assert_eq!(changes_at(50.0), (vec![4.0, 4.0], f64::INFINITY));
    assert_eq!(changes_at(40f64.next_down()), (vec![3.0, 4.0], 40.0));
    assert_eq!(changes_at(30.0), (vec![], 40.0));
    assert_eq!(changes_at(30f64.next_down()), (vec![2.0, 3.0], 30.0));
    assert_eq!(changes_at(0.0), (vec![0.0, 1.0], 10.0));
    assert_eq!(changes_at(25.0), (vec![2.0, 3.0], 30.0));
}
