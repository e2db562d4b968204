//! `esmc test`.

use crate::arguments::integrating::Integrating;
use crate::arguments::{Reading, Running, data};
use crate::terminal::{self, Outcome};
use esmc::messages::{Diagnostic, printable};
use esmc::{Document, Error, ErrorKind, Mismatch, TestOptions, Verdict};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Run the tests that documents carry
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  esmc test ozone.esm\n  esmc test components --filter night --backend llvm")]
pub struct Test {
    /// Documents, or folders to search for *.esm
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose COMPONENT/ID contains this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    #[command(flatten)]
    integrating: Integrating,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

/// One line of the summary.
#[derive(Default)]
struct Row {
    name: String,
    tests: Score,
    assertions: Score,
    /// Why no test was run.
    refusal: Option<&'static str>,
}

#[derive(Clone, Copy, Default)]
struct Score {
    passed: usize,
    all: usize,
}

/// What has been run so far.
#[derive(Default)]
struct Summary {
    rows: Vec<Row>,
    has_bug: bool,
}

impl Test {
    pub fn run(self) -> Outcome {
        let mut options = TestOptions::default();
        options.filter = self.filter.clone().unwrap_or_default();
        options.data = self.reading.data();
        options.integration = self.integrating.options();
        options.execution = self.running.options();
        let mut summary = Summary::default();
        for path in &self.paths {
            let before = summary.rows.len();
            for file in documents(path) {
                match file {
                    Ok(file) => {
                        crate::progress::phase(&format!("testing {}", file.display()));
                        summary.add(&file, self.test_file(&file, &options))?;
                    }
                    Err(why) => summary.add(path, Err(Diagnostic::invalid("read", why.to_string()).into()))?,
                }
            }
            if summary.rows.len() == before {
                let which = if options.filter.is_empty() { "" } else { " that match the filter" };
                let message = format!("`{}` has no tests{which}", path.display());
                terminal::tell(&Diagnostic::invalid("no_tests", message).into());
                summary.rows.push(Row { refusal: Some("no tests"), ..Row::of(path) });
            }
        }
        terminal::print(|out| summary.write(out))?;
        if summary.has_bug {
            return Ok(ExitCode::from(terminal::BUG));
        }
        Ok(if summary.rows.iter().all(Row::passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn test_file(&self, file: &Path, options: &TestOptions) -> Result<Vec<Verdict>, Error> {
        let document = Document::load(file, &self.reading.options())?;
        // Tests may pass in spite of the mistakes in units that `--units warn` lets through, so those are shown.
        let mut warnings = document.warnings();
        warnings.diagnostics.retain(|warning| warning.code().contains("unit"));
        terminal::tell(&warnings);
        let verdicts = document.test(options)?;
        data::tell(verdicts.iter().flat_map(|verdict| &verdict.notes));
        Ok(verdicts)
    }
}

/// The path itself, or the documents under a folder that may have tests, by name. Hidden folders are passed over.
fn documents(path: &Path) -> Vec<Result<PathBuf, walkdir::Error>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let all = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(visible);
    let files = all.map(|entry| entry.map(walkdir::DirEntry::into_path));
    files.filter(|file| file.as_deref().map_or(true, may_have_tests)).collect()
}

/// A library of templates or a catalogue of data is no model, and is not loaded as one.
fn may_have_tests(file: &Path) -> bool {
    let is_document = file.extension().is_some_and(|extension| extension == "esm") && !file.is_dir();
    is_document && esmc::files::read_text(file).ok().is_none_or(|text| text.contains("\"tests\""))
}

impl Row {
    fn of(path: &Path) -> Row {
        Row { name: printable(&path.display().to_string()), ..Row::default() }
    }

    fn passed(&self) -> bool {
        self.refusal.is_none() && self.tests.passed == self.tests.all
    }
}

impl Score {
    fn add(&mut self, more: Score) {
        self.passed += more.passed;
        self.all += more.all;
    }
}

impl Summary {
    /// Reports a file's failures at once, and keeps its counts.
    fn add(&mut self, file: &Path, result: Result<Vec<Verdict>, Error>) -> Result<(), Error> {
        let mut row = Row::of(file);
        let mut told = None;
        let verdicts = result.unwrap_or_else(|error| {
            self.tell(&error);
            row.refusal = Some("not loaded");
            Vec::new()
        });
        for verdict in &verdicts {
            row.tests.add(Score { passed: verdict.passed().into(), all: 1 });
            row.assertions.add(Score { passed: verdict.held, all: verdict.assertions });
            if !verdict.passed() {
                terminal::print(|out| write_failure(out, &row.name, verdict))?;
            }
            // The tests of a component that does not compile all have the same error.
            if let Some(error) = &verdict.error
                && told.replace(&error.report().diagnostics) != Some(&error.report().diagnostics)
            {
                self.tell(error);
            }
        }
        if row.refusal.is_some() || !verdicts.is_empty() {
            self.rows.push(row);
        }
        Ok(())
    }

    fn tell(&mut self, error: &Error) {
        self.has_bug |= error.kind() == ErrorKind::Bug;
        terminal::tell(error.report());
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut total = Row { name: "total".into(), ..Row::default() };
        for row in &self.rows {
            total.tests.add(row.tests);
            total.assertions.add(row.assertions);
        }
        total.refusal = self.rows.iter().any(|row| row.refusal.is_some()).then_some("FAILED");
        let width = self.rows.iter().map(|row| row.name.chars().count()).fold(total.name.len(), usize::max);
        writeln!(out, "{:width$}  {:>11}  {:>11}  result", "file", "tests", "assertions")?;
        for row in self.rows.iter().chain((self.rows.len() > 1).then_some(&total)) {
            let [tests, assertions] =
                [row.tests, row.assertions].map(|Score { passed, all }| format!("{passed}/{all}"));
            let result = row.refusal.unwrap_or(if row.passed() { "ok" } else { "FAILED" });
            writeln!(out, "{:width$}  {tests:>11}  {assertions:>11}  {result}", row.name)?;
        }
        Ok(())
    }
}

fn write_failure(out: &mut dyn Write, file: &str, verdict: &Verdict) -> io::Result<()> {
    writeln!(out, "FAILED {} in {file}", printable(&verdict.name))?;
    for Mismatch { subject, place, time, expected, actual, allowed, .. } in &verdict.mismatches {
        let subject = printable(subject);
        let difference = (actual - expected).abs();
        writeln!(out, "  {subject} at time {time:?} ({})", printable(place))?;
        writeln!(out, "    expected {expected:?}\n    actual   {actual:?}")?;
        writeln!(out, "    off by {difference:.2e}, where {allowed:.2e} is allowed")?;
    }
    if let Some(first) = verdict.error.as_ref().and_then(|error| error.report().diagnostics.first()) {
        writeln!(out, "  {}", printable(first.message()))?;
    }
    writeln!(out)
}
