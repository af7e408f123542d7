//! What a batch's rows add up to.

use std::collections::BTreeMap;

use anstyle::Style;
use itertools::{Itertools, chain};

use super::row::{Column, Row};
use crate::engine::Verdict;
use crate::output::report::table::{Align, Table};
use crate::output::report::text::verdict_style;
use crate::output::report::words;

/// A table whose first column names its rows.
pub struct Totals {
    pub id: &'static str,
    pub heading: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Default)]
pub struct Summary {
    pub tables: Vec<Totals>,
    /// Checks on which two engines differ, or an engine and the expected answer.
    pub disagreements: Vec<String>,
    /// Programs of which a solver claims the opposite of what is known exactly.
    pub findings: Vec<String>,
    /// Checks that no engine decided, and runs that failed.
    pub open: usize,
    confirmed: usize,
}

impl Summary {
    pub fn of(rows: &[Row]) -> Self {
        let (programs, checks): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.is_solver_s());
        let mut summary = Self::default();
        let by_check = checks.iter().copied().into_group_map_by(|&row| (row.subject(), &row[Column::Check]));
        for (_, rows) in by_check.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            summary.judge(&rows);
        }
        for row in programs.iter().filter(|row| row.is_refuted()) {
            let [solver, claim, exact, file] =
                [Column::Engine, Column::Status, Column::Exact, Column::ProgramFile].map(|column| &row[column]);
            let place = format!("{}: {}", row.subject(), row.question());
            summary
                .findings
                .push(words::printable(&format!("{place}: {solver} says {claim}, but it is {exact}: {file}")));
        }
        let sizes = largest_sizes(rows);
        // Growing sizes always end in a miss, so they lack an answer only if no size has one.
        summary.open += sizes.rows.iter().filter(|cells| cells[1..].iter().all(|size| size == NO_SIZE)).count();
        summary.open +=
            programs.iter().filter(|row| row[Column::Status] == "error" && row[Column::Growing].is_empty()).count();
        summary.tables = vec![engine_totals(&checks), solver_totals(&programs), sizes];
        summary.tables.retain(|table| !table.rows.is_empty());
        summary
    }

    /// Takes the rows of one check.
    fn judge(&mut self, rows: &[&Row]) {
        let answers = rows.iter().filter_map(|&row| Some((row, row.answer()?))).collect_vec();
        let expected = rows.iter().map(|row| &row[Column::Expected]).find(|expected| !expected.is_empty());
        // To expect `holds` of a bound is to expect any value.
        let is_unexpected = |&(row, answer): &(&Row, &str)| {
            expected.is_some_and(|expected| answer != expected && row[Column::Verdict] != *expected)
        };
        if answers.is_empty() {
            self.open += usize::from(rows[0][Column::Growing].is_empty());
        } else if !answers.iter().map(|(_, answer)| answer).all_equal() || answers.iter().any(is_unexpected) {
            let claims = answers.iter().map(|(row, answer)| format!("{} says {answer}", row.tool()));
            let claims = claims.chain(expected.map(|answer| format!("expected {answer}"))).join(", ");
            self.disagreements.push(words::printable(&format!(
                "{}: {}: {claims}",
                rows[0].subject(),
                rows[0][Column::Check]
            )));
        } else if expected.is_some() {
            self.confirmed += 1;
        }
    }

    /// One sentence on whether all agree.
    pub fn conclusion(&self) -> String {
        let mut parts = vec![match self.disagreements.len() {
            0 => "no disagreement".to_owned(),
            count => words::counted(count, "disagreement").to_uppercase(),
        }];
        if !self.findings.is_empty() {
            parts.push(format!("{} about solvers", words::counted(self.findings.len(), "finding").to_uppercase()));
        }
        if self.confirmed > 0 {
            parts.push(format!("{} confirmed", words::counted(self.confirmed, "expected answer")));
        }
        if self.open > 0 {
            parts.push(format!("{} left without an answer", self.open));
        }
        parts.join(", ")
    }

    pub fn is_alarming(&self) -> bool {
        !self.disagreements.is_empty() || !self.findings.is_empty()
    }

    /// The summary with ANSI styles.
    pub fn styled(&self) -> String {
        let mut text = String::new();
        for Totals { heading, rows, .. } in &self.tables {
            let aligns = chain([Align::Left], std::iter::repeat(Align::Right));
            let mut table = Table::new(heading.iter().map(String::as_str).zip(aligns));
            table.widest = 100;
            for cells in rows {
                table.row(cells.clone());
            }
            text += &format!("{}\n\n", table.lines().join("\n"));
        }
        let alarm = if self.is_alarming() { verdict_style(Verdict::Violated) } else { Style::new() };
        for (word, lines) in [("DISAGREEMENT", &self.disagreements), ("FINDING", &self.findings)] {
            text.extend(lines.iter().map(|line| format!("{alarm}{word}{alarm:#} {line}\n")));
        }
        format!("{text}{alarm}{}{alarm:#}\n", self.conclusion())
    }
}

pub fn by_tool<'a>(rows: impl IntoIterator<Item = &'a Row>) -> BTreeMap<String, Vec<&'a Row>> {
    rows.into_iter().into_group_map_by(|row| row.tool()).into_iter().collect()
}

fn count(rows: &[&Row], column: Column, words: &[&str]) -> String {
    rows.iter().filter(|row| words.contains(&&*row[column])).count().to_string()
}

fn engine_totals(rows: &[&Row]) -> Totals {
    let heading = ["engine", "decided", "holds", "violated", "unknown", "errors", "seconds", "peak MiB"];
    let rows = by_tool(rows.iter().copied()).into_iter().map(|(engine, rows)| {
        let runs = rows.iter().filter(|row| row.number(Column::Row) == 1);
        let seconds: f64 = runs.map(|row| row.measure(Column::RunSeconds)).sum();
        let peak = rows.iter().map(|row| row.measure(Column::PeakMib)).fold(0.0, f64::max);
        let decided = count(&rows, Column::Verdict, &["holds", "violated"]);
        let verdicts = ["holds", "violated", "unknown", "error"].map(|word| count(&rows, Column::Verdict, &[word]));
        chain![[engine, decided], verdicts, [format!("{seconds:.3}"), format!("{peak:.1}")]].collect()
    });
    Totals { id: "engines", heading: heading.map(String::from).into(), rows: rows.collect() }
}

fn solver_totals(rows: &[&Row]) -> Totals {
    let heading = [
        "solver",
        "feasible",
        "infeasible",
        "unbounded",
        "unknown",
        "errors",
        "wrong",
        "seconds",
        "exactly feasible",
        "infeasible",
        "unknown",
        "seconds",
    ];
    let rows = by_tool(rows.iter().copied()).into_iter().map(|(solver, rows)| {
        let seconds = |column| format!("{:.3}", rows.iter().map(|row| row.measure(column)).sum::<f64>());
        let claims = ["feasible", "infeasible", "unbounded", "unknown", "error"]
            .map(|word| count(&rows, Column::Status, &[word]));
        let exact = ["feasible", "infeasible", "unknown"].map(|word| count(&rows, Column::Exact, &[word]));
        let wrong = rows.iter().filter(|row| row.is_refuted()).count().to_string();
        chain![[solver], claims, [wrong, seconds(Column::Seconds)], exact, [seconds(Column::ExactSeconds)]].collect()
    });
    Totals { id: "solvers", heading: heading.map(String::from).into(), rows: rows.collect() }
}

const NO_SIZE: &str = "-";

/// For each model with growing sizes, the largest at which each engine decided every check.
fn largest_sizes(rows: &[Row]) -> Totals {
    let mut families = BTreeMap::<_, BTreeMap<_, _>>::new();
    for run in rows.chunk_by(|a, b| a[Column::Run] == b[Column::Run]) {
        let Some((family, size)) = run[0].family(&run[0][Column::Growing]) else { continue };
        let largest = families.entry(family).or_default().entry(run[0].tool()).or_insert(None);
        if run.iter().all(Row::is_decided) {
            *largest = Some(size).max(*largest);
        }
    }
    let tools = families.values().flat_map(BTreeMap::keys).cloned().sorted().dedup().collect_vec();
    let rows = families.into_iter().map(|(family, sizes)| {
        let size = |tool| sizes.get(tool).copied().flatten().map_or(NO_SIZE.into(), |size| size.to_string());
        chain([family], tools.iter().map(size)).collect()
    });
    Totals { id: "sizes", rows: rows.collect(), heading: chain(["largest size decided".into()], tools).collect() }
}
