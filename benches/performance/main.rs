//! Measures the figures of `docs/performance.md`, and writes each table between its markers there.
//!
//! Run `cargo bench --bench performance -- --help` for the options.

mod bridges;
mod contest;
mod families;
mod growth;
mod refinements;
mod spin;
mod timing;

use std::error::Error;
use std::fs;
use std::process::Command;

use clap::{Parser, ValueEnum};
use itertools::Itertools;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

const PAGE: &str = "docs/performance.md";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Section {
    Machine,
    Spin,
    Growth,
    Bridges,
    Families,
    Refinements,
    Contest,
}

#[derive(Parser)]
struct Arguments {
    /// The tables to measure [default: all]
    sections: Vec<Section>,
    #[command(flatten, next_help_heading = "The contest")]
    contest: contest::Arguments,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Fallible<()> {
    let arguments = Arguments::parse();
    for &section in if arguments.sections.is_empty() { Section::value_variants() } else { &arguments.sections } {
        let text = match section {
            Section::Machine => machine(),
            Section::Spin => spin::tables(),
            Section::Bridges => bridges::table(),
            Section::Growth => growth::table(),
            Section::Families => families::table(),
            Section::Refinements => refinements::table(),
            Section::Contest => contest::tables(&arguments.contest),
        }?;
        println!("{text}");
        publish(&format!("{section:?}").to_lowercase(), &text)?;
    }
    Ok(())
}

fn publish(name: &str, text: &str) -> Fallible<()> {
    let (page, start, end) = (fs::read_to_string(PAGE)?, format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let ((before, _), (_, after)) = page.split_once(&start).zip(page.split_once(&end)).ok_or("a marker is missing")?;
    Ok(fs::write(PAGE, format!("{before}{start}\n{}\n{end}{after}", text.trim_end()))?)
}

fn machine() -> Fallible<String> {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
    let compiler = String::from_utf8(Command::new("rustc").arg("--version").output()?.stdout)?;
    let (cores, compiler) = (std::thread::available_parallelism()?, compiler.split(' ').take(2).join(" "));
    Ok(format!("Measured on {cores} cores of {}, with {compiler}.", model.unwrap_or("an unknown processor")))
}

/// A Markdown table whose first column is text and whose others are figures.
fn table<Heading: AsRef<str>>(headings: &[Heading], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = headings.iter().map(AsRef::as_ref).join(" | ");
    let body = rows.into_iter().map(|row| format!("| {} |\n", row.join(" | "))).join("");
    format!("| {head} |\n| --- |{}\n{body}\n", " ---: |".repeat(headings.len() - 1))
}
