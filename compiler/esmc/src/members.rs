//! Reads the table of an ensemble's members, as spreadsheets and scripts save it.
//!
//! Whatever could mean two different things is refused.

use crate::Members;
use esmc_circuit::csv::{DecimalMarks, Separator, is_blank, may_group_thousands};
use esmc_plan::{Interface, Variable};
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use std::io::Read;
use std::path::Path;

const MOST_BYTES: u64 = 1 << 30;
/// The header is looked for among so many lines.
const OPENING_LINES: usize = 100;
/// What a spreadsheet calls the row under a table.
const SUMS: [&str; 3] = ["total", "grand total", "sum"];
/// The most characters of a field that a message repeats.
const MOST_SHOWN: usize = 40;

#[derive(Clone, Copy)]
struct Line<'a> {
    /// Counted from 1.
    number: usize,
    text: &'a str,
}

/// The model's states and inputs.
struct Declared<'a> {
    variables: Vec<&'a Variable>,
    names: Names,
}

/// What one column holds.
enum Column {
    Names(Vec<String>),
    Numbers {
        variable: String,
        numbers: Vec<f64>,
    },
    /// It has no heading, and must have no values.
    Empty,
}

/// What a table's numbers show of the meaning of a point.
#[derive(Default)]
struct Points {
    first_line: Option<usize>,
    /// Whether some point cannot be one that groups thousands.
    is_decimal: bool,
}

/// What is wrong with a table, and on which line.
struct Mistake {
    line: usize,
    cause: String,
}

pub fn read(path: &Path, interface: &Interface) -> Result<Members, Diagnostic> {
    let file = path.display();
    let wrong = |message: String| Diagnostic::invalid("ensemble", message);
    let text = text_of(path).map_err(|why| wrong(format!("cannot read `{file}`: {why}")))?;
    let lines = (1..).zip(text.lines()).map(|(number, text)| Line { number, text });
    let lines = lines.filter(|line| !is_blank(line.text));
    let opening: Vec<Line> = lines.clone().take(OPENING_LINES).collect();
    let Some((separator, header)) = find_header(&opening) else {
        let finding = wrong(format!("`{file}` has no header with rows of numbers under it"));
        return Err(finding.advise("name parameters and states in one row, and give each member a row of its values"));
    };
    let rows = lines.filter(|line| line.number > header.number);
    if rows.clone().nth(Members::MOST).is_some() {
        return Err(wrong(format!("`{file}` has more than {} rows, which is the limit of members", Members::MOST)));
    }
    let title = opening.iter().copied().take_while(|line| line.number < header.number);
    let declared = Declared::of(interface);
    check_title(separator, title, header, &declared)
        .and_then(|()| parse(separator, header, rows, &declared))
        .map_err(|Mistake { line, cause }| wrong(format!("`{file}`, line {line}: {cause}")))
}

/// If a line above names a variable, that is the header, and what was taken for it is a row of units or of words.
fn check_title<'a>(
    separator: Separator,
    mut title: impl Iterator<Item = Line<'a>>,
    header: Line,
    declared: &Declared,
) -> Result<(), Mistake> {
    let names_variable = |line: &Line| fields(separator, *line).iter().any(|field| declared.find(field).is_some());
    let Some(above) = title.find(names_variable) else { return Ok(()) };
    let cause = format!("it has no numbers for the header on line {}; units go there, as in `T (K)`", above.number);
    Err(Mistake { line: header.number, cause })
}

fn text_of(path: &Path) -> Result<String, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path)?;
    // A pipe tells its length only by being read.
    if file.metadata()?.len() > MOST_BYTES || file.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err("it is larger than 1 GiB".into());
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return Err("it is a workbook; save the sheet as CSV".into());
    }
    Ok(esmc_source::decode(&bytes)?)
}

/// The header is the line before the first that holds a number. Any lines above it are a title.
fn find_header<'a>(lines: &[Line<'a>]) -> Option<(Separator, Line<'a>)> {
    let with = |separator: Separator| {
        let has_number = |line: &Line| fields(separator, *line).iter().any(|field| parse_number(field).is_some());
        let first_row = lines.iter().position(has_number)?;
        Some((lines[first_row.checked_sub(1)?], lines[first_row]))
    };
    for separator in [Separator::Tab, Separator::Semicolon, Separator::Comma, Separator::Spaces] {
        // A heading may hold spaces, so they separate only if they do so in the row too.
        if let Some((header, row)) = with(separator)
            && fields(separator, header).len() > 1
            && (separator != Separator::Spaces || fields(separator, row).len() > 1)
        {
            return Some((separator, header));
        }
    }
    // With one column, a comma can only be a decimal mark.
    with(Separator::Tab).map(|(header, _)| (Separator::Tab, header))
}

fn fields(separator: Separator, line: Line<'_>) -> Vec<&str> {
    separator.split(line.text, usize::MAX).unwrap_or_default()
}

fn parse<'a>(
    separator: Separator,
    header: Line,
    rows: impl Iterator<Item = Line<'a>>,
    declared: &Declared,
) -> Result<Members, Mistake> {
    let headings = fields(separator, header);
    let mut columns = columns(&headings, declared).map_err(|cause| Mistake { line: header.number, cause })?;
    let mut marks = DecimalMarks::default();
    let mut points = Points::default();
    let mut count = 0;
    for row in rows {
        let mistake = |cause: String| Mistake { line: row.number, cause };
        let cells = separator.split(row.text, columns.len());
        let cells = cells.ok_or_else(|| mistake("a quotation mark is not closed".into()))?;
        if cells.len() > columns.len() {
            let found = format!("{} fields separated by {}", cells.len(), separator.name());
            return Err(mistake(format!("it has {found}, and the header has {}", columns.len())));
        }
        for (position, column) in columns.iter_mut().enumerate() {
            let cell = cells.get(position).copied().unwrap_or_default();
            column.push(cell).map_err(mistake)?;
            if matches!(column, Column::Numbers { .. }) {
                marks.note(cell, row.number);
                points.note(cell, row.number);
            }
        }
        count += 1;
    }
    if let Err(esmc_circuit::csv::CsvError::Line { number, cause }) = marks.check() {
        return Err(Mistake { line: number, cause });
    }
    // Where semicolons separate, the comma is the usual decimal mark.
    if let (Separator::Semicolon, Points { first_line: Some(line), is_decimal: false }) = (separator, points) {
        let cause = "a point in a number could mark decimals or thousands; separate the columns by commas".into();
        return Err(Mistake { line, cause });
    }
    members(columns, count).map_err(|cause| Mistake { line: header.number, cause })
}

/// The members' names are under `member`, or in a first column without a heading, where a data frame has its index.
fn columns(headings: &[&str], declared: &Declared) -> Result<Vec<Column>, String> {
    let labelled = headings.iter().position(|heading| heading.eq_ignore_ascii_case("member"));
    let labelled = labelled.or(headings[0].is_empty().then_some(0));

    let mut columns = Vec::new();
    for (position, &heading) in headings.iter().enumerate() {
        let (name, units) = split_units(heading).filter(|_| declared.find(heading).is_none()).unwrap_or((heading, ""));
        let wanted = declared.find(name.split('[').next().unwrap_or(name)).map(|variable| &*variable.units);
        if let Some(wanted) = wanted.filter(|&wanted| !units.is_empty() && units != wanted) {
            return Err(format!("`{name}` is given in `{units}`, and the model's units for it are `{wanted}`"));
        }
        columns.push(match name {
            _ if labelled == Some(position) => Column::Names(Vec::new()),
            "" => Column::Empty,
            _ => Column::Numbers { variable: name.to_owned(), numbers: Vec::new() },
        });
    }
    Ok(columns)
}

/// `T (K)` or `T [K]`, as the name and the units.
fn split_units(heading: &str) -> Option<(&str, &str)> {
    let between = |open, close| heading.strip_suffix(close)?.split_once(open);
    between(" (", ')').or_else(|| between(" [", ']')).map(|(name, units)| (name.trim(), units.trim()))
}

impl<'a> Declared<'a> {
    fn of(interface: &'a Interface) -> Self {
        let states = interface.states.iter().map(|state| &state.variable);
        let variables: Vec<_> = states.chain(interface.inputs.iter().map(|input| &input.variable)).collect();
        Declared { names: Names::new(variables.iter().map(|variable| &*variable.name)), variables }
    }

    fn find(&self, name: &str) -> Option<&'a Variable> {
        self.names.get(name).map(|position| self.variables[position])
    }
}

impl Points {
    fn note(&mut self, cell: &str, line: usize) {
        if let Some((whole, fraction)) = cell.split_once('.') {
            self.first_line.get_or_insert(line);
            self.is_decimal |= !may_group_thousands(whole, fraction);
        }
    }
}

impl Column {
    fn push(&mut self, cell: &str) -> Result<(), String> {
        let shown = || cell.chars().take(MOST_SHOWN).collect::<String>();
        match self {
            Column::Names(_) if SUMS.iter().any(|word| cell.eq_ignore_ascii_case(word)) => {
                return Err(format!("{cell:?} looks like a sum of the members; remove the row, or rename the member"));
            }
            Column::Names(names) => names.push(cell.replace("\"\"", "\"")),
            Column::Empty if cell.is_empty() => {}
            Column::Empty => return Err(format!("{:?} is in a column that has no heading", shown())),
            Column::Numbers { variable, .. } if cell.is_empty() => return Err(format!("`{variable}` has no value")),
            Column::Numbers { variable, numbers } => {
                let number = parse_number(cell).filter(|number| !number.is_infinite());
                numbers.push(number.ok_or_else(|| format!("`{variable}` is {:?}, not a finite number", shown()))?);
            }
        }
        Ok(())
    }
}

/// The number that a field spells with either decimal mark, and either sign for minus.
fn parse_number(field: &str) -> Option<f64> {
    field.parse().or_else(|_| field.replace(',', ".").replace('−', "-").parse()).ok()
}

fn members(mut columns: Vec<Column>, count: usize) -> Result<Members, String> {
    let names = columns.iter_mut().find_map(|column| match column {
        Column::Names(names) => Some(std::mem::take(names)),
        _ => None,
    });
    let says_nothing = |names: &Vec<String>| {
        names.iter().all(String::is_empty) || names.iter().zip(1..).all(|(name, number)| name.parse() == Ok(number))
    };
    let mut members = match names.filter(|names| !says_nothing(names)) {
        Some(names) if names.contains(&String::new()) => return Err("some members have a name, and some none".into()),
        Some(names) => Members::named(names),
        None => Members::new(count),
    };
    for column in columns {
        if let Column::Numbers { variable, numbers } = column {
            members.vary(variable, numbers);
        }
    }
    Ok(members)
}
