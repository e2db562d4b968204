//! CSV as people save it.

use esmc_circuit::csv::{read, row};

#[test]
fn every_common_form_gives_the_same_records() {
    let utf16 = "\u{feff}a\tb\tc\r\n1\t2.5\t-3\r\n0\t1e3\t1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "1,2.5,-3\n0,1000,1",
        "\u{feff}1,2.5,-3\r\n0,1000,1\r\n",
        "\u{feff}depth,2m temperature,\"rain, mm\"\r\n1,2.5,-3\r\n\r\n0,1000,1\r\n,,\r\n",
        "\n\n 1 , 2.5 ,\t-3 \r0, +1E3, 1.\r",
        "1,2.5,-3,\n0,1000,1,\n",
        "a\tb, c, d\te\n1\t2.5\t-3\n0\t1000\t1\n",
        "1;2.5;-3\n0;1000;1\n",
        "sep=;\na;b;c\n1;2,5;-3\n0;1000,000;1\n",
        "1\t2,5\t-3\n0\t1000\t1\n",
        "#a b c\n  1   2.5  -3\n  0 1000\t1\n",
        "depth, \"rain, mm\", wind\n1, \"2.5\" , -3\n0, 1000, 1\n",
        "\"1\",\"2.5\",\"-3\"\nFALSE,1000,true\n",
    ];
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16]) {
        esmc_testsuite::keep_seed("records", &bytes);
        let cells = read(&bytes, 3).map(|rows| rows.cells).map_err(|error| error.to_string());
        assert_eq!(cells, Ok(vec![1.0, 2.5, -3.0, 0.0, 1000.0, 1.0]), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn records_remember_their_lines() {
    assert_eq!(read(b"x\n\n1\r\n\r\n2\n", 1).unwrap().lines, [3, 5]);
    assert!(read(b"", 2).unwrap().lines.is_empty());
    assert!(read(b"x,y\n", 2).unwrap().lines.is_empty());
}

#[test]
fn what_is_unclear_is_refused_with_its_line() {
    let cases = [
        ("1,2\n3\n", 2, "line 2: 1 fields separated by commas, but the circuit takes 2"),
        ("1,2\n\n3,4,5\n", 2, "line 3: 3 fields"),
        ("1,2\n3;4\n", 2, "line 2: 1 fields"),
        ("a,b,c\n1,2\n", 2, "line 1: 3 fields"),
        ("1,5\n", 1, "line 1: 2 fields"),
        ("1,,3\n", 3, "line 1: column 2 is empty"),
        ("1\t\t3\t4\n", 3, "line 1: 4 fields separated by tabs"),
        ("1,2\n3,x\n", 2, "line 2: column 2 is \"x\", which is not a number"),
        ("a,2\n3,4\n", 2, "line 1: column 1 is \"a\""),
        ("1.5x\n2\n", 1, "line 1: column 1 is \"1.5x\""),
        ("NA,NA\n1,2\n", 2, "line 1: column 1 is \"NA\""),
        ("a,b\n1,2\na,b\n", 2, "line 3: column 1"),
        ("1,\"2\n", 2, "line 1: a quotation mark is not closed"),
        ("\"1\"2,3\n", 2, r#"line 1: column 1 is "\"1\"2", which is not a number"#),
        ("1;2\n1,234;5\n", 2, "line 2: a comma in a number could mark decimals or thousands"),
        ("1,5;2\n1.234;5\n", 2, "line 2: numbers have a comma on line 1 and a point on line 2"),
        ("1e60,2\n", 2, "line 1: column 1 is 1e60, which is too large"),
    ];
    for (text, width, message) in cases {
        let error = read(text.as_bytes(), width).expect_err(text).to_string();
        assert!(error.starts_with(message), "{text:?}: {error}");
    }
}

#[test]
fn other_encodings_are_refused_with_advice() {
    let latin_1 = b"\n\xB0C,mm\n1,2\n".to_vec();
    let unmarked_utf16 = "1,2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [(latin_1, "line 2 is not valid UTF-8"), (unmarked_utf16, "line 1 has a NUL character")] {
        let message = read(&bytes, 2).unwrap_err().to_string();
        assert!(message.starts_with(cause) && message.ends_with("save the file as UTF-8"), "{message}");
    }
}

#[test]
fn written_numbers_read_back_exactly() {
    let record = [-0.0, 0.1, 1e-45, f32::MAX, f32::NEG_INFINITY, 16_777_215.0];
    let cells = read(row(&record).as_bytes(), record.len()).unwrap().cells;
    assert!(cells.iter().map(|x| x.to_bits()).eq(record.map(f32::to_bits)));
}
