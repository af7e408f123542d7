//! `quipu replay`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use itertools::Itertools;

use super::arguments::{LimitArguments, ModelArguments};
use super::session::Session;
use super::status::{Failure, Status};
use super::terminal;
use crate::engine::replay::{self, Finding, Segment};
use crate::front::Question;
use crate::front::source::{Diagnostic, Source};
use crate::model::trace::Rounds;
use crate::model::{Network, PlaceId, Query};
use crate::output::report::end::{End, Offer};
use crate::output::report::view::TraceView;
use crate::output::report::{text, words};
use crate::{Design, Questions};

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

fn replay(design: &Design, arguments: &Arguments) -> Result<(Status, String), Diagnostic> {
    let network = design.model().network();
    let source = match &arguments.trace_file {
        Some(path) => Source::read(path)?,
        None => Source::new("--trace", arguments.trace.clone().unwrap_or_default()),
    };
    let segments = replay::parse(&source, network)?;
    let check = watching(design, &arguments.watch)?;
    let finding = with_copies(network, &segments, &arguments.copies)?;
    let trace = TraceView::new(&check, &finding.witness, if arguments.all { usize::MAX } else { LONGEST_WHOLE_TRACE });
    let mut lines = text::trace_lines(&trace);
    let status = match &finding.refused {
        None => {
            lines.push(format!("The trace is a run of the model: {}.", trace.summary()));
            Status::Holds
        }
        Some(events) => {
            let number = trace.samples.last().map_or(0, |(number, _)| *number) + 1;
            let reasons = events.iter().map(|event| Offer::new(network, &finding.marking, event).sentence());
            let reason =
                if finding.marking.failed { "nothing follows ERROR".into() } else { reasons.unique().join("; ") };
            let parameters =
                words::sizes(network, &finding.witness).map(|parameters| format!(" {parameters}")).unwrap_or_default();
            lines.push(words::printable(&format!("Step {number} cannot happen{parameters}: {reason}.")));
            if finding.exhaustive { Status::Violated } else { Status::Unknown }
        }
    };
    if matches!(trace.end, End::Open) && finding.witness.cycle.is_empty() {
        let enabled =
            finding.marking.enabled(network).into_iter().map(|event| words::printable(&network.event(event).name));
        let enabled = enabled.unique().collect_vec();
        lines.push(format!(
            "Enabled here: {}",
            words::some_of(enabled.iter().cloned(), enabled.len(), MOST_ENABLED, " ")
        ));
    }
    if status == Status::Unknown {
        lines.push("The choices in a long repetition were not all tried, so another run may fit.".into());
    }
    Ok((status, lines.join("\n") + "\n"))
}

/// A check that asks nothing, and watches the sums.
fn watching(design: &Design, sums: &[String]) -> Result<Question, Diagnostic> {
    let mut check = Question::new("replay", Arc::clone(design.model().network()), Query::error_free());
    for sum in sums {
        for asked in design.checks(&Questions::of([format!("max {sum}")]))? {
            if let Query::Bound(bound) = asked.query {
                check.watched.push((sum.clone(), bound.objective));
            }
        }
    }
    Ok(check)
}

fn with_copies(network: &Network, segments: &[Segment], given: &[i64]) -> Result<Finding, Diagnostic> {
    let groups = network.parameters().iter().map(|parameter| parameter.place).collect_vec();
    let follow = |parameters: &[i64]| {
        let parameters: Vec<(PlaceId, i64)> = groups.iter().copied().zip(parameters.iter().copied()).collect();
        replay::follow(network, segments, &parameters)
    };
    if given.len() == groups.len() {
        return Ok(follow(given));
    }
    if !given.is_empty() {
        let message = format!(
            "--copies gives {}, but the model has {} copies(any)",
            words::counted(given.len(), "size"),
            groups.len()
        );
        return Err(Diagnostic::error(message));
    }
    // No run moves more copies than it has steps, and idle copies take no step away, priority aside.
    let steps = segments.iter().map(|segment| match segment.rounds {
        Rounds::Times(times) => times.saturating_mul(segment.events.len() as i64),
        Rounds::Forever => segment.events.len() as i64,
    });
    let mut parameters = vec![steps.fold(0, i64::saturating_add).clamp(1, 1 << 62); groups.len()];
    let mut best = follow(&parameters);
    for group in 0..groups.len() {
        let mut least = 1;
        while least < parameters[group] && best.refused.is_none() {
            let mut trial = parameters.clone();
            trial[group] = least.midpoint(parameters[group]);
            match follow(&trial) {
                finding if finding.refused.is_none() => (best, parameters) = (finding, trial),
                _ => least = trial[group] + 1,
            }
        }
    }
    Ok(best)
}
