//! The calendar and tables.

use super::{Document, assert_says, rate};

const NAN: f64 = f64::NAN;

#[test]
fn the_calendar_agrees_with_counting_days() {
    let is_leap = |year: i32| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let mut days = -27_028;
    let mut instants = Vec::new();
    let mut fields = vec![Vec::new(); 8];
    for year in 1896..2105 {
        let mut ordinal = 0;
        for (month, len) in (1..).zip([31, 28 + i32::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            for day in [1, len].into_iter().filter(|_| year % 100 < 2 || year % 23 == 0) {
                let clock = if day == 1 { 0 } else { 86_399 - 61 * month };
                instants.push(f64::from(days + ordinal + day - 1) * 86_400.0 + f64::from(clock) + 0.75);
                let date =
                    [year, month, day, clock / 3600, clock / 60 % 60, clock % 60, ordinal + day, is_leap(year).into()];
                fields.iter_mut().zip(date).for_each(|(field, value)| field.push(value));
            }
            ordinal += len;
        }
        days += ordinal;
    }
    let document = Document::new(&format!("x {} four 4", instants.len()))
        .state("u x", &format!("{instants:?}"))
        .state("odd four", "[0 946728000 -21600 1e300]")
        .gives("four", "(datetime.julian_day odd)", &[2_440_587.5, 2_451_545.0, 2_440_587.25, NAN]);
    let names = ["year", "month", "day", "hour", "minute", "second", "day_of_year", "is_leap_year"];
    names
        .iter()
        .zip(&fields)
        .fold(document, |all, (name, field)| all.gives("x", &format!("(datetime.{name} u)"), field))
        .check();
}

#[test]
fn tables_interpolate_and_are_flat_beyond_their_ends() {
    let axis = "{name q values [1 2 4 8]}";
    let tables = format!(
        "{{line {{axes [{axis}] outputs [a b] data [[0 0 0 0] [10 20 0 4]]}}
          step {{axes [{axis}] interpolation nearest data [10 20 30 40]}}
          strict {{axes [{axis}] out_of_bounds error data [10 20 0 4]}}
          sheet {{axes [{axis} {{name r values [0 1]}}] interpolation bilinear data [[0 100] [10 110] [20 120] [30 130]]}}}}"
    );
    let line = [10.0, 10.0, 15.0, 20.0, 10.0, 3.0, 4.0, NAN];
    let sheet = [25.0, 25.0, 30.0, 35.0, 40.0, 52.5, 55.0, NAN];
    Document::new("x 8 knots 4")
        .with("function_tables", &tables)
        .state("given x", "[0 1 1.5 2 3 7 9 -1]")
        .parameter("p", "8")
        .observed("u x", "(ifelse (< given 0) (sqrt given) given)")
        .gives("x", "(interp.linear (const [10 20 0 4]) (const [1 2 4 8]) u)", &line)
        .gives("x", "(table_lookup :table line :axes {q u} :output b)", &line)
        .gives("x", "(table_lookup :table step :axes {q u})", &[10.0, 10.0, 10.0, 20.0, 20.0, 40.0, 40.0, NAN])
        .gives("x", "(table_lookup :table sheet :axes {q u r 0.25})", &sheet)
        .gives(
            "x",
            "(interp.bilinear (const [[0 100] [10 110] [20 120] [30 130]]) (const [1 2 4 8]) (const [0 1]) u 0.25)",
            &sheet,
        )
        .gives("x", "(interp.searchsorted u (const [1 2 2 2 7]))", &[1, 1, 2, 2, 5, 5, 6, 6])
        .gives("", "(table_lookup :table strict :axes {q p})", &[4])
        .check_and(|instance| {
            instance.set_input("p", &[8.5]).unwrap();
            assert_says(&rate(instance, "case6").unwrap_err(), &["D(M.case6)", "strict table `strict`"]);
        });
}
