//! Runs every example in README.md and docs/*.md.
//!
//! Each page runs from top to bottom in a folder of its own, which starts with a copy of `cases`.
//! What follows a block's opening fence says what is done with it:
//!
//! - `LANGUAGE file=NAME`: the block is saved as NAME, for later commands.
//! - `fsp`: the block is a whole model, and must load with its checks.
//! - `console`: each line that starts with `$ ` is a shell command, and the lines after it are what
//!   it prints, standard error included. There `[..]` stands for any text within a line, and a line
//!   `...` for any number of lines. Runs of spaces, blank lines and times such as `0.012` are not
//!   compared. `$ echo $?` shows the previous status; a status of 2 fails unless `error` is shown.
//! - Anything else, such as `text` for a fragment or `sh` for set-up, is not run.
//!
//! `QUIPU_PAGE=tutorial` runs one page. `QUIPU_BLESS=1` rewrites the output that does not match.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::{Scratch, project};

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(project("docs")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let wanted = std::env::var("QUIPU_PAGE").unwrap_or_default();
    docs.chain([project("README.md")])
        .filter(|page| page.is_file() && page.extension().is_some_and(|extension| extension == "md"))
        .filter(|page| page.file_name().unwrap().to_string_lossy().starts_with(&wanted))
        .sorted()
        .collect()
}

/// The lines with single spaces, and with every time replaced by `0.000`.
fn normalised(text: &str) -> Vec<String> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mask = |piece: &str| match piece.split_once('.') {
        Some((whole, part)) if is_digits(whole) && is_digits(part) && part.len() >= 3 => "0.000".to_owned(),
        _ => piece.to_owned(),
    };
    let lines =
        text.lines().map(|line| line.split_whitespace().map(|word| word.split(',').map(mask).join(",")).join(" "));
    lines.filter(|line| !line.is_empty()).collect()
}

/// Under `auto` the engines race, so the one that a verdict's line names may differ from run to run.
fn without_engines(text: &str) -> String {
    let starts = ["(certificate by ", "(exhaustive by ", "(trace by "];
    text.lines().map(|line| &line[..starts.iter().find_map(|start| line.find(start)).unwrap_or(line.len())]).join("\n")
}

fn line_matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once("[..]") {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|end| line_matches(rest, end))
        }),
    }
}

fn lines_match(patterns: &[String], lines: &[String]) -> bool {
    match patterns {
        [] => lines.is_empty(),
        [gap, rest @ ..] if gap == "..." => (0..=lines.len()).any(|skipped| lines_match(rest, &lines[skipped..])),
        [pattern, rest @ ..] => {
            lines.first().is_some_and(|line| line_matches(pattern, line)) && lines_match(rest, &lines[1..])
        }
    }
}

/// Runs a console block, and returns it with the output that really came.
fn run_console(block: &str, scratch: &Scratch, faults: &mut Vec<String>) -> String {
    let mut rewritten = String::new();
    let mut status = 0;
    let mut lines = block.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let command = line.strip_prefix("$ ").unwrap_or_else(|| panic!("a console block starts with `{line}`"));
        let shown: String = lines.peeking_take_while(|line| !line.starts_with("$ ")).collect();
        let finished = scratch.shell(&format!("exec 2>&1; (exit {status}); {command}"));
        status = finished.status;
        let view =
            |text: &str| normalised(&if command.contains("--engine") { text.into() } else { without_engines(text) });
        let fits = lines_match(&view(&shown), &view(&finished.stdout))
            && (matches!(status, 0 | 1 | 3) || shown.contains("error"));
        if !fits {
            faults.push(format!("{line}should print\n{shown}but ends with {status} after\n{}", finished.stdout));
        }
        rewritten.extend([line, if fits { &shown } else { &finished.stdout }]);
    }
    rewritten
}

fn run_page(page: &Path) -> Vec<String> {
    let scratch = Scratch::with_cases();
    let text = std::fs::read_to_string(page).unwrap();
    let (mut faults, mut rewritten) = (Vec::new(), String::new());
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        rewritten += line;
        let Some(kind) = line.trim_end().strip_prefix("```") else { continue };
        let mut block: String = lines.by_ref().take_while(|line| line.trim_end() != "```").collect();
        if let Some((_, name)) = kind.split_once(" file=") {
            scratch.write(name, &block);
        } else if kind == "console" {
            block = run_console(&block, &scratch, &mut faults);
        } else if kind == "fsp" {
            scratch.write("example.lts", &block);
            let finished = scratch.quipu(&["check", "example.lts"]);
            if !matches!(finished.status, 0 | 1 | 3) {
                faults.push(format!("{block}does not load:\n{}", finished.stderr));
            }
        }
        rewritten.extend([&block, "```\n"]);
    }
    if std::env::var_os("QUIPU_BLESS").is_some() && rewritten != text {
        std::fs::write(page, rewritten).unwrap();
    }
    faults.iter().map(|fault| format!("{}:\n{fault}", page.display())).collect()
}

#[test]
fn every_example_does_what_its_page_says() {
    let faults = pages().iter().flat_map(|page| run_page(page)).join("\n");
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn masks_hide_only_what_they_stand_for() {
    let fits = |shown, printed| lines_match(&normalised(shown), &normalised(printed));
    assert!(fits("holds  A [..] 0.002 s\n...\nend", "holds A by flow, 1.250 s\none\ntwo\nend\n"));
    assert!(!fits("holds A [..]", "violated A by flow"));
    assert!(!fits("holds A", "holds A\nholds B"));
    assert!(!fits("p.0.100", "p.0.101"));
}
