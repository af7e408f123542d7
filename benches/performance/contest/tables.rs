//! The rows, summed up in Markdown.

use clap::ValueEnum;
use itertools::{Itertools, chain};

use super::corpus::{Corpus, Examination, Half};
use super::run::{Row, Tool};
use crate::table;

/// The recorded times are rounded to hundredths of a second, so 0 stands for less than this.
const RESOLUTION: f64 = 0.005;

type Part = (&'static str, fn(&Corpus, &str) -> bool);

const PARTS: [Part; 3] = [
    ("All", |_, _| true),
    ("Tuning half", |corpus, instance| corpus.half(instance) == Half::Tuning),
    ("Held-out half", |corpus, instance| corpus.half(instance) == Half::HeldOut),
];
const SMALL: Part = ("Under 100,000 states", |corpus, instance| corpus.has_fewer_states(instance, 1e5));

pub fn text(corpus: &Corpus, rows: &[Row], timeout: f64) -> String {
    let recorded = corpus.recorded.iter().map(|row| Row {
        tool: Tool::Verifypn,
        instance: row.instance.clone(),
        examination: row.examination,
        formulas: row.formulas,
        answered: row.answered,
        seconds: row.cpu_seconds.max(RESOLUTION),
        wrong: String::new(),
    });
    let recorded = recorded.collect_vec();
    let of_tool = |tool| rows.iter().filter(|row| row.tool == tool).cloned().collect_vec();
    let measured = Tool::value_variants().iter().map(|&tool| (tool.name(), of_tool(tool)));
    let columns = measured.chain([("verifypn, recorded".into(), recorded.clone())]);
    let columns = columns.filter(|(_, rows)| !rows.is_empty()).collect_vec();
    let mut text = format!("Formulas answered in {timeout} s for each examination, on one thread:\n\n");
    text.extend(chain(PARTS, [SMALL]).map(|part| counts(corpus, &columns, part)));

    let peer = of_tool(Tool::Verifypn);
    text += "The time of verifypn over that of `auto`, as the geometric mean over the examinations that both finish,\n\
             with their number";
    text += if peer.is_empty() { ". verifypn was not run, so its times are the recorded ones:\n\n" } else { ":\n\n" };
    text += &speeds(corpus, &of_tool(Tool::Auto), if peer.is_empty() { &recorded } else { &peer });
    let wrong: usize = peer.iter().map(|row| row.wrong.split_whitespace().count()).sum();
    text + &format!(
        "Answers that differ from the contest's, and do not count: none of ours, and {wrong} of verifypn's."
    )
}

fn counts(corpus: &Corpus, columns: &[(String, Vec<Row>)], (name, includes): Part) -> String {
    let lines = Examination::value_variants().iter().map(|&examination| {
        let instances = corpus.instances().filter(|instance| includes(corpus, instance));
        let total: usize = instances.map(|instance| corpus.answers(instance, examination).len()).sum();
        let cells = columns.iter().map(|(_, rows)| {
            let rows = rows.iter().filter(|row| row.examination == examination && includes(corpus, &row.instance));
            match rows.fold((0, 0), |(answered, asked), row| (answered + row.answered, asked + row.formulas)) {
                (_, 0) => "-".into(),
                (answered, asked) if asked == total => answered.to_string(),
                (answered, asked) => format!("{answered} of {asked}"),
            }
        });
        chain([format!("{examination:?}"), total.to_string()], cells).collect()
    });
    table(&chain([name, "Formulas"], columns.iter().map(|(name, _)| name.as_str())).collect_vec(), lines)
}

fn speeds(corpus: &Corpus, ours: &[Row], theirs: &[Row]) -> String {
    let is_finished = |row: &&Row| row.answered == row.formulas;
    let pairs = ours.iter().filter(is_finished).filter_map(|row| {
        let is_same = |other: &&Row| other.instance == row.instance && other.examination == row.examination;
        Some((row, theirs.iter().filter(is_finished).find(is_same)?.seconds / row.seconds))
    });
    let pairs = pairs.collect_vec();
    let singles = Examination::value_variants().iter().filter(|&&examination| Tool::Verifypn.takes(examination));
    let mut groups = singles.map(|only| (format!("{only:?}"), std::slice::from_ref(only))).collect_vec();
    groups.insert(Examination::REACHABILITY.len(), ("**These four together**".into(), &Examination::REACHABILITY));
    let lines = groups.into_iter().map(|(name, group)| {
        let cells = PARTS.map(|(_, includes)| {
            let pairs =
                pairs.iter().filter(|(row, _)| group.contains(&row.examination) && includes(corpus, &row.instance));
            match pairs.fold((0.0, 0), |(sum, count), (_, ratio)| (sum + ratio.ln(), count + 1)) {
                (_, 0) => "-".into(),
                (sum, count) => format!("{:.2} ({count})", (sum / f64::from(count)).exp()),
            }
        });
        chain([name], cells).collect()
    });
    table(&chain(["Examination"], PARTS.map(|(name, _)| name)).collect_vec(), lines)
}
