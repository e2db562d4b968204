//! Tables: CSV, FF10, Parquet and shapefiles.

use super::*;

/// A model whose parameters lie along the rows of a table, which decide their number.
pub fn table(parameters: &str, source: Value, bindings: &[(&str, Value)]) -> Value {
    let sizes = json!({
        "metaparameters": {"N": {"type": "integer", "default": 0}},
        "index_sets": {"rows": {"kind": "interval", "size": "N"}, "vertex": {"kind": "interval", "size": 5}},
    });
    let source = with(source, json!({"kind": "points", "extent": {"metaparameter": "N"}}));
    fed(with(document("c=0", parameters, "(D c) = 0"), sizes), source, bindings)
}

pub fn coded(variable: &str, unmapped: Value) -> Value {
    let codes = json!({"map": {"NO": 1, "SO2": 2}, "case_insensitive": true, "unmapped": unmapped});
    json!({"file_variable": variable, "codes": codes})
}

#[test]
fn csv_is_read_as_spreadsheets_save_it_or_refused_by_its_line() {
    let case = Case::new(&table("E[rows]", source("e.csv"), &[("E", named("E"))]));
    let utf16 = "\u{FEFF}name\tE\r\na\t1.5\r\nb\t-2000\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let readable: [Vec<u8>; 5] = [
        "\u{FEFF}E,name\r\n1.5,\"a, \"\"b\"\"\nc\"\r\n -2E+03 ,\r\n,\r\n\r\n".into(),
        "sep=;\nEmissions in 2020;;\n;;\nname; E ;\na;1,5;\nb;−2000;\n".into(),
        b"name,E\rK\xF6ln,1.5\rb,\"-2000\"".into(),
        "name,E\na,\"1,50\"\nb,-2000\n".into(),
        utf16,
    ];
    for bytes in readable {
        case.write("e.csv", bytes);
        assert_eq!(case.last("--times 0 --vars E --backend interp"), [1.5, -2000.0]);
    }
    for (text, phrase) in [
        ("name,E\na,\"1\"2\n", "line 2 has a quoted field"),
        ("name,E\n\n\"a,1\nb,2\n", "line 3 has a quoted field"),
        ("name,E\na,1,5\n", "line 2 has 3 fields"),
        ("name;E\na;1,234\n", "`1,234` in line 2 is not a number"),
        ("name;E\na;1,5\nb;1.234\n", "other numbers have a decimal comma"),
        ("name;E\na;1.234\nb;2\n", "`1.234` may be in thousands"),
        ("E,E\n1,2\n", "two columns"),
        ("name,E\na,1\nTotal,1\n", "is a total"),
        ("name,e\na,1\n", "it has `name`, `e`"),
        ("", "no header"),
    ] {
        case.write("e.csv", text);
        case.refuses("--times 0 --vars E", &["e.csv", phrase]);
    }
    case.refuses("--times 0 --data S=absent.csv", &["[data_missing]", "-D N=ROWS"]);
    case.refuses("--times 0 --no-data", &["[data_extent]"]);
}

#[test]
fn the_rows_of_a_table_may_be_the_records_of_a_scalar() {
    let case = Case::with_files(&fed(document("c=0", "E", "(D c) = E"), hourly("e.csv"), &[("E", named("E"))]));
    case.write("e.csv", "Date,E\n2020-02-28 20:00,9\n2020-02-28 21:00,1\n2020-02-28 22:00,2\n");
    assert_near(&case.last("--times 5400"), &[7200.0], 1e-12);
    assert_near(&case.last("--times 5400 --data S=in/table.parquet"), &[4.0 * 3600.0 + 2.5 * 1800.0], 1e-12);
    case.write("e.csv", "time,E\n2020-02-28 21:00,1\n2020-02-28 21:00,2\n");
    case.refuses("--times 1", &["rows 0 and 1"]);
    case.write("e.csv", "time,E\n0,1\n1,2\n3,4\n");
    assert_near(&case.last("--times 5400"), &[7200.0], 1e-12);
    case.refuses("--times 7201", &["skip a step before record 2"]);
    case.refuses("--times 1 --no-data", &["no data are read for `M.E`, and it has no default"]);
    case.esmc("eval case.esm --data S=absent.csv").expect(1, &["there is no file `absent.csv`"]);
    case.write("e.csv", "time,E\n02/28/2020 21:00,1\n");
    case.refuses("--times 1", &["not a date with its year first"]);
}

#[test]
fn a_dropped_row_goes_from_every_column_and_a_selection_counts_those_that_are_left() {
    let more = json!({
        "metadata": {"esio_format": "ff10"},
        "reader_options": {"member_glob": "*egu*", "skip_header_row": true},
        "record_filter": {"require_finite": ["ANN_VALUE"]},
    });
    let second = json!({"file_variable": "ANN_VALUE", "select": {"axes": [{"fixed": 1}]}, "unit_conversion": 0.5});
    let bindings = [("E", named("ANN_VALUE")), ("kind", coded("polid", "drop".into())), ("second", second)];
    let document = table("E[rows] kind[rows] second", with(source("in/points.zip"), more), &bindings);
    let case = Case::with_files(&document);
    assert_eq!(case.last("--times 0 --vars E,kind,second"), [1.0, 4.0, 1.0, 2.0, 2.0]);
    assert_eq!(case.last("--times 0 --vars E"), [1.0, 4.0]);
    case.refuses("--times 0 --vars E -D N=3", &["gives (index: 2), and `M.E` has (rows: 3)"]);

    let misspelt = json!({"data_sources": {"S": {"reader_options": {"member_globs": "*"}}}});
    Case::with_files(&with(document, misspelt)).refuses("--times 0", &["no option `member_globs`"]);
}

#[test]
fn parquet_gives_no_number_that_it_does_not_hold() {
    let case = |options: Value, unmapped: Value| {
        let source = with(source("in/table.parquet"), json!({"reader_options": options}));
        let bindings =
            [("cost", named("cost")), ("kind", coded("kind", unmapped)), ("n", named("count")), ("p", named("key"))];
        Case::with_files(&table("cost[rows] kind[rows] n[rows] p[rows]", source, &bindings))
    };
    let said = case(json!({"null_int": -1}), 9.into());
    assert_eq!(said.last("--times 0 --vars cost,kind,n"), [-2.5, 0.01, 7.0, 0.1, 1., 1., 2., 9., 1., -1., 3., 4.]);
    said.refuses("--times 0 --vars p", &["`key`", "cannot tell from the next"]);
    let unsaid = case(json!({}), "error".into());
    unsaid.refuses("--times 0 --vars n", &["`count`, row 1 is null"]);
    unsaid.refuses("--times 0 --vars kind", &["[data_code]", "holds `co`"]);
}

#[test]
fn a_shapefile_has_a_row_for_each_part_that_is_not_deleted() {
    let source = with(source("in/areas.zip"), json!({"metadata": {"esio_format": "shapefile"}}));
    let bindings = [("E", named("E")), ("east", named("xmax")), ("ring", named("geometry"))];
    let case = Case::with_files(&table("E[rows] east[rows] ring[rows,vertex,y]", source, &bindings));
    for file in ["areas.zip", "areas.shp"] {
        let found =
            case.last(&format!("--times 0 --data S=in/{file} --vars E,east,ring[1,3,1],ring[1,5,1],ring[2,2,2]"));
        assert_eq!(found, [0.12345678901, 0.12345678901, 3.0, 6.0, 6.0, 2.0, 2.0, 0.0, 6.0]);
    }
}
