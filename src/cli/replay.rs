//! `quipu replay`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use itertools::Itertools;

use super::arguments::{LimitArguments, ModelArguments};
use super::session::Session;
use super::status::{Failure, Status};
use super::terminal;
use crate::Design;
use crate::engine::replay;
use crate::front::Question;
use crate::front::load::Model;
use crate::front::source::{Diagnostic, Source};
use crate::model::{Place, Query};
use crate::output::report::end::{End, Offers};
use crate::output::report::view::{MOST_WATCHED, TraceView};
use crate::output::report::{text, words};

/// Longer traces lose their middle, unless `--all` is given.
const LONGEST_WHOLE_TRACE: usize = 600;
const MOST_ENABLED: usize = 40;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Events separated by spaces; (a b)^1000 repeats, and (a b)^forever is a last loop
    #[arg(long, value_name = "TEXT", required_unless_present = "trace_file", conflicts_with = "trace_file")]
    trace: Option<String>,
    /// Read the trace from a file, or from /dev/stdin
    #[arg(long, value_name = "FILE")]
    trace_file: Option<PathBuf>,
    /// Show a sum along the trace, such as "count(a) - count(b)"; repeatable
    #[arg(long, value_name = "SUM", allow_hyphen_values = true)]
    watch: Vec<String>,
    /// The size of each copies(any), in the model's order [default: the fewest that the trace needs]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(i64).range(1..1 << 62))]
    copies: Vec<i64>,
    /// Show every step, however long the trace is
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let session = Session::new(&arguments.limits, started);
    let design = session.load(&arguments.model)?;
    let (status, report) = session.within("replaying", move || replay(&design, &arguments))??;
    terminal::print_styled(&report)?;
    Ok(status)
}

fn replay(design: &Design, arguments: &Arguments) -> Result<(Status, String), Failure> {
    let source = match &arguments.trace_file {
        Some(path) => Source::read(path)?,
        None => Source::new("--trace", arguments.trace.clone().unwrap_or_default()),
    };
    let model = design.model().for_trace(source.text())?;
    let network = &model.replayed_network();
    let groups = replay::parse(&source, network)?;
    let check = watching(model, &arguments.watch)?;
    let places = network.parameters().iter().map(|parameter| parameter.place);
    let places = places.filter(|&place| matches!(network.place(place), Place::State(..))).collect_vec();
    if !arguments.copies.is_empty() && arguments.copies.len() != places.len() {
        let sizes = words::counted(arguments.copies.len(), "size");
        return Err(Diagnostic::error(format!(
            "--copies gives {sizes}, but the model has {} copies(any)",
            places.len()
        ))
        .into());
    }
    let given = places.into_iter().zip(arguments.copies.iter().copied()).collect_vec();
    let followed = replay::follow(network, &groups, &given).map_err(|limit| Failure::Stopped(limit.to_string()))?;
    let trace = TraceView::new(&check, &followed.witness, if arguments.all { usize::MAX } else { LONGEST_WHOLE_TRACE });
    let mut lines = text::trace_lines(&trace);
    let status = match &followed.refused {
        None => {
            lines.push(format!("The trace is a run of the model: {}.", trace.summary()));
            if followed.takes_copies {
                lines.push(
                    "Each round of the loop takes new copies, so there are as many rounds as copies allow.".into(),
                );
            }
            Status::Holds
        }
        Some(events) => {
            let number = trace.samples.last().map_or(0, |(number, _)| *number) + 1;
            let mut offers = Offers::new(network, &followed.marking);
            let reasons = events.iter().map(|event| offers.of(event).sentence());
            let reason =
                if followed.marking.failed { "nothing follows ERROR".into() } else { reasons.unique().join("; ") };
            let parameters =
                words::sizes(network, &followed.witness).map(|parameters| format!(" {parameters}")).unwrap_or_default();
            lines.push(words::printable(&format!("Step {number} cannot happen{parameters}: {reason}.")));
            if followed.exhaustive { Status::Violated } else { Status::Unknown }
        }
    };
    if matches!(trace.end, End::Open) && followed.witness.cycle.is_empty() {
        let enabled =
            followed.marking.enabled(network).into_iter().map(|event| words::printable(&network.event(event).name));
        let enabled = enabled.unique().collect_vec();
        lines.push(format!(
            "Enabled here: {}",
            words::some_of(enabled.iter().cloned(), enabled.len(), MOST_ENABLED, " ")
        ));
    }
    if status == Status::Unknown {
        lines.push(
            "Not every choice in a long repetition, or value of a parameter, was tried, so another run may fit.".into(),
        );
    }
    Ok((status, lines.join("\n") + "\n"))
}

/// A check that asks nothing, and watches the sums.
fn watching(model: &Model, sums: &[String]) -> Result<Question, Diagnostic> {
    if sums.len() > MOST_WATCHED {
        return Err(Diagnostic::error(format!("at most {MOST_WATCHED} sums can be watched")));
    }
    let mut check = Question::new("replay", model.replayed_network(), Query::error_free());
    for sum in sums {
        for asked in model.checks(&[], &[format!("max {sum}")])? {
            if let Query::Bound(bound) = asked.query {
                check.watched.push((sum.clone(), bound.objective));
            }
        }
    }
    Ok(check)
}
