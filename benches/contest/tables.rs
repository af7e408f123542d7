//! The rows, summed up in Markdown.

use clap::ValueEnum;
use itertools::Itertools;

use crate::corpus::{Corpus, Examination, Half};
use crate::run::{Row, Tool};

/// The recorded times are rounded to hundredths of a second, so 0 stands for less than this.
const RESOLUTION: f64 = 0.005;

const PARTS: [(&str, Option<Half>); 3] =
    [("all", None), ("tuning half", Some(Half::Tuning)), ("held-out half", Some(Half::HeldOut))];

pub fn print(corpus: &Corpus, rows: &[Row], timeout: f64) {
    let recorded = corpus.recorded.iter().map(|row| Row {
        tool: Tool::Verifypn,
        instance: row.instance.clone(),
        examination: row.examination,
        formulas: row.formulas,
        answered: row.answered,
        seconds: row.cpu_seconds.max(RESOLUTION),
        wrong: String::new(),
    });
    let of_tool = |tool| rows.iter().filter(|row| row.tool == tool).cloned().collect_vec();
    let mut columns = Tool::value_variants().iter().map(|&tool| (tool.name(), of_tool(tool))).collect_vec();
    columns.retain(|(_, rows)| !rows.is_empty());
    columns.push(("verifypn, recorded at 5 s".into(), recorded.collect()));
    let examinations = Examination::value_variants().iter().copied();
    let examinations = examinations.filter(|&wanted| rows.iter().any(|row| row.examination == wanted)).collect_vec();

    for (part, half) in PARTS {
        println!("Formulas answered in {timeout} s on one thread, {part}:\n");
        header(["Examination", "Formulas"].into_iter().chain(columns.iter().map(|(name, _)| name.as_str())));
        for &examination in &examinations {
            let instances = corpus.instances().filter(|instance| is_in(corpus, instance, half));
            let total: usize = instances.map(|instance| corpus.answers(instance, examination).len()).sum();
            let cells = columns.iter().map(|(_, rows)| {
                let rows =
                    rows.iter().filter(|row| row.examination == examination && is_in(corpus, &row.instance, half));
                match rows.fold((0, 0), |(answered, asked), row| (answered + row.answered, asked + row.formulas)) {
                    (_, 0) => "-".into(),
                    (answered, asked) if asked == total => answered.to_string(),
                    (answered, asked) => format!("{answered} of {asked}"),
                }
            });
            println!("| {examination:?} | {total} | {} |", cells.format(" | "));
        }
        println!();
    }

    let peer = of_tool(Tool::Verifypn);
    if let (true, Some((_, recorded))) = (peer.is_empty(), columns.last()) {
        println!(
            "verifypn was not run: its times are the recorded ones, from another run and perhaps another machine.\n"
        );
        speeds(corpus, &of_tool(Tool::Auto), recorded, &examinations);
    } else {
        speeds(corpus, &of_tool(Tool::Auto), &peer, &examinations);
    }

    let wrong = rows.iter().filter(|row| !row.wrong.is_empty());
    let wrong =
        wrong.map(|row| format!("- {} on {}: {}", row.tool.name(), row.instance, row.wrong)).sorted().join("\n");
    println!("Answers that differ from the contest's:{}{wrong}", if wrong.is_empty() { " none." } else { "\n\n" });
}

fn speeds(corpus: &Corpus, ours: &[Row], theirs: &[Row], examinations: &[Examination]) {
    let is_finished = |row: &&Row| row.answered == row.formulas;
    let pairs = ours.iter().filter(is_finished).filter_map(|row| {
        let is_same = |other: &&Row| other.instance == row.instance && other.examination == row.examination;
        Some((row, theirs.iter().filter(is_finished).find(is_same)?.seconds / row.seconds))
    });
    let pairs = pairs.collect_vec();
    println!(
        "The time of verifypn over that of `auto`: the geometric mean over the examinations that both finish, and their number.\n"
    );
    header(["Examination"].into_iter().chain(PARTS.map(|(part, _)| part)));
    let first_four = ("These four together".to_string(), &Examination::value_variants()[..4]);
    let mut groups = examinations.iter().map(|only| (format!("{only:?}"), std::slice::from_ref(only))).collect_vec();
    groups.retain(|(_, group)| pairs.iter().any(|(row, _)| group.contains(&row.examination)));
    if examinations.starts_with(first_four.1) {
        groups.insert(groups.len().min(4), first_four);
    }
    for (name, group) in groups {
        let cells = PARTS.map(|(_, half)| {
            let pairs =
                pairs.iter().filter(|(row, _)| group.contains(&row.examination) && is_in(corpus, &row.instance, half));
            match pairs.fold((0.0, 0), |(sum, count), (_, ratio)| (sum + ratio.ln(), count + 1)) {
                (_, 0) => "-".into(),
                (sum, count) => format!("{:.2} ({count})", (sum / f64::from(count)).exp()),
            }
        });
        println!("| {name} | {} |", cells.join(" | "));
    }
    println!();
}

fn is_in(corpus: &Corpus, instance: &str, half: Option<Half>) -> bool {
    half.is_none_or(|half| corpus.half(instance) == half)
}

fn header<'a>(names: impl Iterator<Item = &'a str>) {
    let names = names.collect_vec();
    println!("| {} |\n| --- |{}", names.join(" | "), " ---: |".repeat(names.len() - 1));
}
