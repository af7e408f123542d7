//! The page of `compare --html`.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use maud::{Markup, html};

use super::row::{Column, Row};
use super::summary::{Summary, by_tool};
use crate::cli::files;
use crate::output::draw::page::{badge, document, figure};
use crate::output::draw::plot::{Plot, Point, Scale, Series};

/// Times are recorded in milliseconds, and a logarithmic axis has no zero.
const SHORTEST: f64 = 0.001;
const MOST_LISTED_ROWS: usize = 5000;

const TITLE: &str = "Comparison of engines";

/// Whether the file is a page that [`html`] made, and so holds nothing that the results do not.
pub fn is_ours(path: &Path) -> bool {
    let whole = document(TITLE, html! {});
    files::starts_with(path, &whole[..whole.find("</title>").expect("a page has a title")])
}

pub fn html(rows: &[Row]) -> String {
    let summary = Summary::of(rows);
    let by_engine = by_tool(rows.iter().filter(|row| !row.is_solver_s()));
    let by_solver = by_tool(rows.iter().filter(|row| row.is_solver_s()));
    let listed = [Column::Value, Column::Seconds, Column::Exact, Column::ExactSeconds, Column::PeakMib, Column::Note];
    let body = html! {
        p.quiet { (summary.conclusion()) }
        @for disagreement in &summary.disagreements { p.alarm { strong { "Disagreement: " } (disagreement) } }
        @for finding in &summary.findings { p.alarm { strong { "Finding: " } (finding) } }
        @for totals in &summary.tables {
            div.scroll { table.numbers id=(totals.id) {
                tr { @for title in &totals.heading { th { (title) } } }
                @for cells in &totals.rows { tr { @for cell in cells { td { (cell) } } } }
            } }
        }
        section { div.figures {
            (figure("Checks decided within a time each", engine_cactus(&by_engine)))
            @for [one, other] in by_engine.iter().array_combinations() {
                (figure(&format!("Each check by {} and by {}", one.0, other.0), scatter(one, other)))
            }
        } }
        @if !by_solver.is_empty() {
            section { div.figures {
                (figure("Checks whose programs are all answered, within a time each", solver_cactus(&by_solver)))
                @for (solver, rows) in &by_solver {
                    (figure(&format!("Each program by {solver} and by our exact search"), solver_scatter(solver, rows)))
                }
            } }
        }
        section { div.figures { @for (caption, plot) in sweeps(rows) { (figure(&caption, plot)) } } }
        details {
            summary { "The rows" @if rows.len() > MOST_LISTED_ROWS { ": the first " (MOST_LISTED_ROWS) } }
            div.scroll { table #rows {
                tr { @for title in ["model", "check", "verdict", "engine", "value", "seconds", "exactly", "seconds", "peak MiB", "note"] { th { (title) } } }
                @for row in rows.iter().take(MOST_LISTED_ROWS) {
                    tr {
                        td { (row.subject()) } td { (row.question()) } td { (badge(row.result())) } td { (row.tool()) }
                        @for column in listed { td { (row[column]) } }
                    }
                }
            } }
        }
    };
    document(TITLE, body)
}

/// Until the check was decided, or else until the run ended.
fn seconds(row: &Row) -> f64 {
    row.measure(if row.answer().is_some() { Column::Seconds } else { Column::RunSeconds }).max(SHORTEST)
}

fn tip(row: &Row) -> String {
    format!("{}: {}", row.subject(), row[Column::Check])
}

/// Takes each tool's times, with what they are the times of.
fn cactus(times: impl Iterator<Item = (String, Vec<(f64, String)>)>) -> Markup {
    let series = times.map(|(name, mut times)| {
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let points = times.into_iter().zip(1_u32..).map(|((y, tip), count)| Point { x: count.into(), y, tip });
        Series { name, points: points.collect() }
    });
    let (x, y) = (("checks decided", Scale::Whole), ("seconds", Scale::Logarithmic));
    Plot { class: "cactus", x, y, series: series.collect(), scatter: false }.svg()
}

fn engine_cactus(by_engine: &BTreeMap<String, Vec<&Row>>) -> Markup {
    cactus(by_engine.iter().map(|(engine, rows)| {
        (engine.clone(), rows.iter().filter(|row| row.is_decided()).map(|row| (seconds(row), tip(row))).collect())
    }))
}

/// It counts checks, since Z3 has one file for a check where the others may have many.
fn solver_cactus(by_solver: &BTreeMap<String, Vec<&Row>>) -> Markup {
    let times = |rows: &[&Row], is_answered: fn(&Row) -> bool, column| {
        let checks = rows.chunk_by(|a, b| a[Column::Run] == b[Column::Run] && a[Column::Check] == b[Column::Check]);
        let answered = checks.filter(|programs| programs.iter().all(|row| is_answered(row)));
        let total = |programs: &[&Row]| programs.iter().map(|row| row.measure(column)).sum::<f64>().max(SHORTEST);
        answered.map(|programs| (total(programs), tip(programs[0]))).collect_vec()
    };
    let exact = by_solver.values().take(1).map(|rows| ("exact".into(), times(rows, is_known, Column::ExactSeconds)));
    let solvers =
        by_solver.iter().map(|(solver, rows)| (solver.clone(), times(rows, Row::is_decided, Column::Seconds)));
    cactus(exact.chain(solvers))
}

fn is_known(row: &Row) -> bool {
    row[Column::Exact].ends_with("feasible")
}

/// Takes each point with whether the one and the other decided it.
fn scatter_plot(one: &str, other: &str, points: impl Iterator<Item = (bool, bool, Point)>) -> Markup {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (by_one, by_other, point) in points {
        let group = match (by_one, by_other) {
            (true, true) => "decided by both".to_owned(),
            (true, false) => format!("decided only by {one}"),
            (false, true) => format!("decided only by {other}"),
            (false, false) => continue,
        };
        groups.entry(group).or_default().push(point);
    }
    let series = groups.into_iter().map(|(name, points)| Series { name, points }).collect();
    let (x, y) = (format!("seconds by {one}"), format!("seconds by {other}"));
    Plot { class: "scatter", x: (&x, Scale::Logarithmic), y: (&y, Scale::Logarithmic), series, scatter: true }.svg()
}

fn scatter((one, rows): (&String, &Vec<&Row>), (other, other_rows): (&String, &Vec<&Row>)) -> Markup {
    let partners: BTreeMap<_, _> = other_rows.iter().map(|&row| (tip(row), row)).collect();
    let points = rows.iter().filter_map(|row| {
        let partner = partners.get(&tip(row))?;
        Some((row.is_decided(), partner.is_decided(), Point { x: seconds(row), y: seconds(partner), tip: tip(row) }))
    });
    scatter_plot(one, other, points)
}

fn solver_scatter(solver: &str, rows: &[&Row]) -> Markup {
    let points = rows.iter().map(|row| {
        let [x, y] = [Column::ExactSeconds, Column::Seconds].map(|column| row.measure(column).max(SHORTEST));
        (is_known(row), row.is_decided(), Point { x, y, tip: format!("{}: {}", row.subject(), row.question()) })
    });
    scatter_plot("exact search", solver, points)
}

/// A plot for each constant that takes several values while all other options stay the same.
fn sweeps(rows: &[Row]) -> Vec<(String, Markup)> {
    let mut families = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for run in rows.chunk_by(|a, b| a[Column::Run] == b[Column::Run]).filter(|run| run.iter().all(Row::is_decided)) {
        let row = &run[0];
        // A solver's run also has the time of the exact search.
        let time = if row.is_solver_s() {
            run.iter().map(|row| row.measure(Column::Seconds)).sum()
        } else {
            row.measure(Column::RunSeconds)
        };
        for (name, _) in row[Column::Options].split(' ').filter_map(|word| word.split_once('=')) {
            let Some((family, size @ 0..)) = row.family(name) else { continue };
            let point = Point { x: size as f64, y: f64::max(time, SHORTEST), tip: format!("{name}={size}") };
            families.entry((family, name)).or_default().entry(row.tool()).or_default().push(point);
        }
    }
    families.retain(|_, engines| !engines.values().flatten().map(|point| point.x).all_equal());
    let plots = families.into_iter().map(|((family, name), engines)| {
        let scale =
            if engines.values().flatten().all(|point| point.x > 0.0) { Scale::Logarithmic } else { Scale::Whole };
        let series = engines.into_iter().map(|(engine, mut points)| {
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series { name: engine, points }
        });
        let y = ("seconds to decide every check", Scale::Logarithmic);
        (family, Plot { class: "sweep", x: (name, scale), y, series: series.collect(), scatter: false }.svg())
    });
    plots.collect()
}
