//! The page of `compare --html`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use maud::{Markup, html};

use super::results::{Column, Row};
use super::summary::Summary;
use crate::output::draw::page::{badge, document, figure};
use crate::output::draw::plot::{Plot, Point, Scale, Series};

/// Times are recorded in milliseconds, and a logarithmic axis has no zero.
const SHORTEST: f64 = 0.001;
const MOST_LISTED_ROWS: usize = 5000;

const TITLE: &str = "Comparison of engines";

/// Whether the file is a page that [`html`] made, and so holds nothing that the results do not.
pub fn is_ours(path: &Path) -> bool {
    let whole = document(TITLE, html! {});
    let head = &whole[..whole.find("</title>").expect("a page has a title")];
    let mut start = vec![0; head.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == head.as_bytes()
}

pub fn html(rows: &[Row]) -> String {
    let summary = Summary::of(rows);
    let by_engine: BTreeMap<_, _> =
        rows.iter().into_group_map_by(|row| row[Column::Engine].as_str()).into_iter().collect();
    let listed = [Column::Engine, Column::Value, Column::Seconds, Column::PeakMib, Column::Note];
    let body = html! {
        p.quiet { (summary.conclusion()) }
        @for disagreement in &summary.disagreements { p.alarm { strong { "Disagreement: " } (disagreement) } }
        table.numbers #engines {
            tr { @for title in Summary::HEADING { th { (title) } } }
            @for cells in &summary.engines { tr { @for cell in cells { td { (cell) } } } }
        }
        section { div.figures {
            (figure("Checks decided within a time each", cactus(&by_engine)))
            @for [one, other] in by_engine.iter().array_combinations() {
                (figure(&format!("Each check by {} and by {}", one.0, other.0), scatter(one, other)))
            }
        } }
        section { div.figures { @for (caption, plot) in sweeps(rows) { (figure(&caption, plot)) } } }
        details {
            summary { "The rows" @if rows.len() > MOST_LISTED_ROWS { ": the first " (MOST_LISTED_ROWS) } }
            div.scroll { table #rows {
                tr { @for title in ["model", "check", "verdict", "engine", "value", "seconds", "peak MiB", "note"] { th { (title) } } }
                @for row in rows.iter().take(MOST_LISTED_ROWS) {
                    tr {
                        td { (row.subject()) } td { (row[Column::Check]) } td { (badge(&row[Column::Verdict])) }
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

fn cactus(by_engine: &BTreeMap<&str, Vec<&Row>>) -> Markup {
    let series = by_engine.iter().map(|(&engine, rows)| {
        let decided =
            rows.iter().filter(|row| row.answer().is_some()).sorted_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        let points = decided.zip(1_u32..).map(|(row, count)| Point { x: count.into(), y: seconds(row), tip: tip(row) });
        Series { name: engine.into(), points: points.collect() }
    });
    let (x, y) = (("checks decided", Scale::Whole), ("seconds", Scale::Logarithmic));
    Plot { class: "cactus", x, y, series: series.collect(), scatter: false }.svg()
}

fn scatter((one, rows): (&&str, &Vec<&Row>), (other, other_rows): (&&str, &Vec<&Row>)) -> Markup {
    let partners: BTreeMap<_, _> = other_rows.iter().map(|&row| (tip(row), row)).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &row in rows {
        let Some(&partner) = partners.get(&tip(row)) else { continue };
        let group = match (row.answer(), partner.answer()) {
            (Some(_), Some(_)) => "decided by both".to_owned(),
            (Some(_), None) => format!("decided only by {one}"),
            (None, Some(_)) => format!("decided only by {other}"),
            (None, None) => continue,
        };
        groups.entry(group).or_default().push(Point { x: seconds(row), y: seconds(partner), tip: tip(row) });
    }
    let series = groups.into_iter().map(|(name, points)| Series { name, points }).collect();
    let (x, y) = (format!("seconds by {one}"), format!("seconds by {other}"));
    Plot { class: "scatter", x: (&x, Scale::Logarithmic), y: (&y, Scale::Logarithmic), series, scatter: true }.svg()
}

/// A plot for each constant that takes several values while all other options stay the same.
fn sweeps(rows: &[Row]) -> Vec<(String, Markup)> {
    let mut families = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for run in rows.chunk_by(|a, b| a[Column::Run] == b[Column::Run]) {
        let (row, is_decided) = (&run[0], run.iter().all(|row| row.answer().is_some()));
        for word in row[Column::Options].split(' ').filter(|_| is_decided) {
            let Some((name, Ok(size))) = word.split_once('=').map(|(name, value)| (name, value.parse::<u64>())) else {
                continue;
            };
            let family = row
                .subject()
                .split(' ')
                .map(|other| if other == word { format!("{name}=…") } else { other.into() })
                .join(" ");
            let point = Point { x: size as f64, y: row.measure(Column::RunSeconds).max(SHORTEST), tip: word.into() };
            families.entry((family, name)).or_default().entry(&row[Column::Engine]).or_default().push(point);
        }
    }
    families.retain(|_, engines| !engines.values().flatten().map(|point| point.x).all_equal());
    let plots = families.into_iter().map(|((family, name), engines)| {
        let scale =
            if engines.values().flatten().all(|point| point.x > 0.0) { Scale::Logarithmic } else { Scale::Whole };
        let series = engines.into_iter().map(|(engine, mut points)| {
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series { name: engine.clone(), points }
        });
        let y = ("seconds to decide every check", Scale::Logarithmic);
        (family, Plot { class: "sweep", x: (name, scale), y, series: series.collect(), scatter: false }.svg())
    });
    plots.collect()
}
