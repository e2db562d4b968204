//! Models that read data. `files/sources.py` says what the files hold.

mod downloads;
mod grids;
mod limits;
mod restarts;
mod tables;

use super::*;
use std::path::PathBuf;
use std::sync::LazyLock;

const START: &str = "2020-02-28T21:00:00Z";

fn python() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/venv/bin/python")
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/files").join(name)
}

/// The folder with the data files. Python is slow to start, so they are written once for all tests.
static FILES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sources");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    let output = Command::new(python()).arg(script("sources.py")).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
});

/// A document that has the source `S`, which feeds each parameter that has a `from`. Its time starts at [`START`].
fn fed(mut document: Value, source: Value, bindings: &[(&str, Value)]) -> Value {
    document["esm"] = "2.5.0".into();
    document["domain"] = json!({"temporal": {"start": START}});
    document["data_sources"] = json!({"S": source});
    for (name, from) in bindings {
        document["models"]["M"]["variables"][name]["update"] = json!({"kind": "data", "source": "S", "from": from});
    }
    document
}

fn named(variable: &str) -> Value {
    json!({"file_variable": variable})
}

/// A source that is read once.
fn source(location: &str) -> Value {
    json!({"kind": "grid", "source": {"url_template": location}})
}

fn hourly(location: &str) -> Value {
    with(source(location), json!({"temporal": {"start": START, "frequency": "PT1H"}}))
}

/// One object with the entries of another, at every depth.
fn with(mut base: Value, more: Value) -> Value {
    let (Some(_), Value::Object(entries)) = (base.as_object(), &more) else { return more };
    for (key, value) in entries {
        base[key] = with(base[key].take(), value.clone());
    }
    base
}

/// A model whose state gathers the field `E`.
fn gathering(source: Value) -> Value {
    fed(document("c[y,x]=0", "E[y,x]=1", "(D c) = E"), source, &[("E", named("E"))])
}

/// The cells of a record of `E`, first index fastest.
fn record(number: u32) -> Vec<f64> {
    [0, 10, 1, 11, 2, 12].map(|cell| f64::from(100 * number + cell)).to_vec()
}

/// What `c` is after some whole hours.
fn gathered(hours: u32) -> Vec<f64> {
    (0..6).map(|cell| (0..hours).map(|number| 3600.0 * record(number)[cell]).sum()).collect()
}

impl Case {
    /// A case that sees the data files under `in/`.
    fn with_files(document: &Value) -> Case {
        let case = Case::new(document);
        std::os::unix::fs::symlink(&*FILES, case.path("in")).unwrap();
        case
    }

    /// The last row of a run that succeeds, without its time.
    #[track_caller]
    fn last(&self, words: &str) -> Vec<f64> {
        self.rows(words).pop().unwrap()[1..].to_vec()
    }

    /// Checks that a run is refused before it prints anything.
    #[track_caller]
    fn refuses(&self, words: &str, phrases: &[&str]) {
        assert_eq!(self.esmc(&format!("run case.esm {words}")).expect(1, phrases).out, "");
    }
}
