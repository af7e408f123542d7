//! Runs the binary as a user would.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_quipu");

/// A CSV row by column name.
pub type Record = BTreeMap<String, String>;

/// A path inside the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs the binary in the project's folder, so that `cases/...` can be named.
pub fn quipu(arguments: &[&str]) -> Finished {
    Finished::of(Command::new(BINARY).args(arguments).current_dir(project("")))
}

pub fn records(csv: &str) -> Vec<Record> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// What a command left behind.
#[derive(Debug)]
pub struct Finished {
    /// -1 after a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Self { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "`{text}` is not in:\n{}", self.stdout);
        self
    }

    /// Expects the text on standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "`{text}` is not in:\n{}", self.stderr);
        self
    }

    /// Standard output, read as CSV.
    pub fn records(&self) -> Vec<Record> {
        records(&self.stdout)
    }
}

/// A folder that lasts for one test.
pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }
}

impl Scratch {
    /// A folder with one file in it.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let scratch = Self::default();
        scratch.write(name, contents);
        scratch
    }

    /// A folder with a copy of `cases` in it.
    pub fn with_cases() -> Self {
        let scratch = Self::default();
        Finished::of(Command::new("cp").arg("-R").arg(project("cases")).arg(scratch.path(""))).exits(0);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs the binary in this folder.
    pub fn quipu(&self, arguments: &[&str]) -> Finished {
        Finished::of(Command::new(BINARY).args(arguments).current_dir(self.path("")))
    }

    /// Runs a shell command in this folder, with the binary on the path.
    pub fn shell(&self, script: &str) -> Finished {
        let folder = Path::new(BINARY).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap_or_default());
        Finished::of(Command::new("bash").args(["-c", script]).env("PATH", path).current_dir(self.path("")))
    }
}
