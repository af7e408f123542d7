//! The direction of imports that `docs/architecture.md` describes.

use std::path::Path;

use walkdir::WalkDir;

use crate::support::project;

/// Each imports only from those before it.
const LAYERS: [&str; 8] = ["model", "front", "kernel", "engine", "portfolio", "output", "api", "cli"];

/// The path and the code of each file in a folder of `src`, without comments and unit tests.
fn sources(folder: &str) -> Vec<(String, String)> {
    let files = WalkDir::new(project("src").join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let is_test = |path: &Path| {
        path.strip_prefix(project("src")).unwrap().iter().any(|part| part == "tests" || part == "tests.rs")
    };
    let code = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
    };
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs") && !is_test(path));
    files.map(|path| (path.display().to_string(), code(&path))).collect()
}

#[track_caller]
fn forbid(folder: &str, word: &str) {
    let sources = sources(folder);
    assert!(!sources.is_empty(), "`{folder}` has no code");
    for (path, code) in sources {
        assert!(!code.contains(word), "{path} has `{word}`");
    }
}

#[test]
fn each_folder_imports_only_from_those_before_it() {
    for (position, layer) in LAYERS.iter().enumerate() {
        for later in &LAYERS[position + 1..] {
            forbid(layer, &format!("crate::{later}"));
        }
    }
    // The names at the root come from every layer.
    for layer in &LAYERS[..6] {
        for start in ('A'..='Z').chain(['{']) {
            forbid(layer, &format!("crate::{start}"));
        }
    }
}

#[test]
fn no_folder_is_outside_the_order() {
    for entry in std::fs::read_dir(project("src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(LAYERS.contains(&name.as_str()) || ["lib.rs", "main.rs", "testing"].contains(&name.as_str()), "{name}");
    }
}

#[test]
fn no_engine_imports_the_inside_of_another() {
    let entries = std::fs::read_dir(project("src/engine")).unwrap().map(|entry| entry.unwrap());
    let engines: Vec<_> =
        entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name().into_string().unwrap()).collect();
    for engine in &engines {
        let inner = std::fs::read_dir(project("src/engine").join(engine)).unwrap().map(|entry| entry.unwrap().path());
        for module in inner.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()) {
            for other in engines.iter().filter(|&other| other != engine) {
                forbid(&format!("engine/{other}"), &format!("{engine}::{module}::"));
            }
        }
    }
}

#[test]
fn what_a_certificate_trusts_uses_no_floating_point() {
    for folder in ["model", "kernel"] {
        forbid(folder, "f64");
        forbid(folder, "f32");
    }
}

#[test]
fn only_the_commands_print_exit_or_read_arguments() {
    for layer in &LAYERS[..7] {
        for word in ["println!", "process::exit"] {
            forbid(layer, word);
        }
    }
    for layer in &LAYERS[..5] {
        forbid(layer, "clap::");
    }
}
