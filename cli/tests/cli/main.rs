//! Tests of the `esmc` program, and of its libraries with real compilers and build tools.

mod cache;
mod circuits;
mod commands;
mod derivatives;
mod forms;
mod hosts;
mod integrator;
mod library;
mod mechanisms;
mod messages;
mod outputs;
mod packaging;
mod plots;
mod signals;
mod solving;
mod tiles;
mod units;

use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

/// A temporary folder in which commands run, with `esmc` on the path.
struct Folder(TempDir);

impl Folder {
    /// A folder with copies of these members of `files/`.
    fn with(files: &[&str]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for name in files {
            let source = format!("{}/tests/cli/files/{name}", env!("CARGO_MANIFEST_DIR"));
            std::fs::copy(source, folder.path(name)).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The standard output of a shell script that must succeed.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        String::from_utf8(self.expect(0, script).stdout).unwrap()
    }

    /// The standard error of a shell script that must end with `status` and print no result.
    #[track_caller]
    fn fails(&self, status: i32, script: &str) -> String {
        let output = self.expect(status, script);
        assert_eq!(String::from_utf8_lossy(&output.stdout), "", "{script}");
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    fn expect(&self, status: i32, script: &str) -> Output {
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_esmc")).parent().unwrap().display().to_string();
        let mut shell = Command::new("bash");
        shell.current_dir(self.0.path()).env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        let output = shell.args(["-euo", "pipefail", "-c", script]).output().unwrap();
        let said = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).join("");
        assert_eq!(output.status.code(), Some(status), "{script}\n{said}");
        output
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
