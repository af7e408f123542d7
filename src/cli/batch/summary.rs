//! What a batch's rows add up to.

use anstyle::Style;
use itertools::Itertools;

use super::results::{Column, Row};
use crate::engine::Verdict;
use crate::output::report::table::{Align, Table};
use crate::output::report::text::verdict_style;
use crate::output::report::words;

pub struct Summary {
    /// One row of `HEADING` per engine.
    pub engines: Vec<[String; Summary::HEADING.len()]>,
    /// Checks on which two engines differ, or an engine and the expected answer.
    pub disagreements: Vec<String>,
    /// Checks that no engine decided, and runs that failed.
    pub open: usize,
    confirmed: usize,
}

impl Summary {
    pub const HEADING: [&str; 8] =
        ["engine", "decided", "holds", "violated", "unknown", "errors", "seconds", "peak MiB"];

    pub fn of(rows: &[Row]) -> Self {
        let by_check = rows.iter().into_group_map_by(|row| (row.subject(), &row[Column::Check]));
        let mut summary = Self { engines: Vec::new(), disagreements: Vec::new(), open: 0, confirmed: 0 };
        for ((subject, check), rows) in by_check.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let answers = rows.iter().filter_map(|row| Some((&row[Column::Engine], row.answer()?))).collect_vec();
            let expected = rows.iter().map(|row| &row[Column::Expected]).find(|expected| !expected.is_empty());
            let is_unexpected = |row: &&Row| {
                // To expect `holds` of a bound is to expect any value.
                row.answer()
                    .zip(expected)
                    .is_some_and(|(answer, expected)| answer != expected && row[Column::Verdict] != *expected)
            };
            if answers.is_empty() {
                summary.open += 1;
            } else if !answers.iter().map(|(_, answer)| answer).all_equal() || rows.iter().any(is_unexpected) {
                let claims = answers.iter().map(|(engine, answer)| format!("{engine} says {answer}"));
                let claims = claims.chain(expected.map(|answer| format!("expected {answer}"))).join(", ");
                summary.disagreements.push(words::printable(&format!("{subject}: {check}: {claims}")));
            } else if expected.is_some() {
                summary.confirmed += 1;
            }
        }
        let engines = rows.iter().map(|row| &row[Column::Engine]).unique().sorted();
        summary.engines = engines.map(|engine| engine_totals(engine, rows)).collect();
        summary
    }

    /// One sentence on whether all agree.
    pub fn conclusion(&self) -> String {
        let mut parts = vec![match self.disagreements.len() {
            0 => "no disagreement".to_owned(),
            count => words::counted(count, "disagreement").to_uppercase(),
        }];
        if self.confirmed > 0 {
            parts.push(format!("{} confirmed", words::counted(self.confirmed, "expected answer")));
        }
        if self.open > 0 {
            parts.push(format!("{} left without an answer", self.open));
        }
        parts.join(", ")
    }

    /// The summary with ANSI styles.
    pub fn styled(&self) -> String {
        let aligns = std::iter::once(Align::Left).chain(std::iter::repeat(Align::Right));
        let mut table = Table::new(Self::HEADING.into_iter().zip(aligns));
        self.engines.iter().for_each(|cells| table.row(cells.clone()));
        let alarm = if self.disagreements.is_empty() { Style::new() } else { verdict_style(Verdict::Violated) };
        let alarms = self.disagreements.iter().map(|text| format!("{alarm}DISAGREEMENT{alarm:#} {text}\n")).join("");
        format!("{}\n\n{alarms}{alarm}{}{alarm:#}\n", table.lines().join("\n"), self.conclusion())
    }
}

fn engine_totals(engine: &str, rows: &[Row]) -> [String; Summary::HEADING.len()] {
    let rows = || rows.iter().filter(|row| row[Column::Engine] == engine);
    let [holds, violated, unknown, errors] = ["holds", "violated", "unknown", "error"]
        .map(|verdict| rows().filter(|row| row[Column::Verdict] == verdict).count());
    let seconds: f64 =
        rows().filter(|row| row.number(Column::Row) == 1).map(|row| row.measure(Column::RunSeconds)).sum();
    let peak = rows().map(|row| row.measure(Column::PeakMib)).fold(0.0, f64::max);
    let [decided, holds, violated, unknown, errors] =
        [holds + violated, holds, violated, unknown, errors].map(|count| count.to_string());
    [engine.into(), decided, holds, violated, unknown, errors, format!("{seconds:.3}"), format!("{peak:.1}")]
}
