//! Classical soundness of a workflow net (van der Aalst 1997).

use std::sync::Arc;

use itertools::Itertools;

use super::coverage::Coverage;
use super::inquiry::{Inquiry, Reach};
use super::quasi_liveness::never;
use super::reduction::Reduction;
use super::walks::random_run;
use super::{Finding, listed, structure};
use crate::engine::{Evidence, Verdict};
use crate::model::trace::{Witness, replay_run};
use crate::model::{Condition, Ctl, Linear, Network, Paths, PlaceId, Query, Step};

pub(super) fn decide(inquiry: &mut Inquiry, network: &Arc<Network>, sink: PlaceId) -> Option<Finding> {
    let reduction = Reduction::new(network, Some(sink), &inquiry.budget);
    let (reduced, reduced_sink) = (&reduction.network, reduction.kept?);
    if structure::is_one_step(reduced) {
        return Some(Finding::proved(true, String::new()));
    }
    let mut finding = match faulty_run(inquiry, reduced, reduced_sink)? {
        Some(run) => explained(network, sink, reduction.lift(run, &inquiry.budget))?,
        None => {
            let (mut coverage, mut inquiry) = (Coverage::of_events(reduced), inquiry.afresh());
            while coverage.verdict().is_none() && inquiry.next_round() {
                coverage.advance(&mut inquiry);
            }
            if coverage.verdict()? {
                return Some(Finding::proved(true, String::new()));
            }
            Finding::proved(false, String::new())
        }
    };
    let mut coverage = Coverage::of_events(network);
    coverage.complete(inquiry);
    if coverage.verdict() == Some(false) {
        let dead = never("fire", &coverage, |event| &network.events()[event].name);
        finding.note += &format!("{}dead transitions: {dead}", if finding.run.is_some() { "; " } else { "" });
    } else if finding.run.is_none() {
        finding.note = "dead transitions: some transition can never fire".into();
    }
    Some(finding)
}

/// A run that completes improperly or can no longer complete, or `Some(None)` if there is none.
fn faulty_run(inquiry: &mut Inquiry, network: &Arc<Network>, sink: PlaceId) -> Option<Option<Witness>> {
    let completed = Condition::at_least(Linear { tokens: vec![(sink, 1)], ..Linear::default() }, 1);
    let improper = Condition::all([completed.clone(), structure::more_tokens_than(network, 1)]);
    let deadlock = Condition::all([Condition::Stuck, !completed.clone()]);
    let can_complete = Ctl::Eventually(Paths::Some, Box::new(Ctl::State(completed.clone())));
    let (terminates, excess) = (structure::is_acyclic(network), structure::free_choice_excess(network, Some(sink)));
    let (mut is_proper, mut never_sticks, mut is_bounded, mut completes, mut seed) = (false, false, false, false, 0);
    while inquiry.next_round() {
        for (is_excluded, fault) in [(&mut never_sticks, &deadlock), (&mut is_proper, &improper)] {
            if let Some(run) = inquiry.exclude(is_excluded, network, fault) {
                return Some(Some(run));
            }
        }
        if let Some(excess) = excess.as_ref().filter(|_| is_proper && never_sticks && !terminates) {
            inquiry.exclude(&mut is_bounded, network, excess);
        }
        completes |= never_sticks && (terminates || is_bounded);
        if !completes {
            let outcome = inquiry.decide(network, Query::Ctl(Ctl::Always(Paths::All, Box::new(can_complete.clone()))));
            completes = outcome.verdict == Verdict::Holds;
            // The run only illustrates the formula, so where it ends is judged like the end of any other.
            let shown = outcome.witnesses.first().and_then(written_out);
            seed += 1;
            let random = || random_run(network, network.size() << seed.min(8), seed, &inquiry.slice(network));
            let is_lost = |inquiry: &mut Inquiry, later: &Arc<Network>| {
                matches!(inquiry.reach(later, completed.clone()), Reach::Never)
            };
            if !completes
                && let Some(steps) = shown.or_else(|| random().map(|(steps, _)| steps))
                && let Some(run) = inquiry.fatal_prefix(network, steps, is_lost)
            {
                return Some(Some(run));
            }
        }
        if completes && is_proper {
            return Some(None);
        }
    }
    None
}

/// The steps before any cycle, unless they are very many.
fn written_out(run: &Witness) -> Option<Vec<Step>> {
    let blocks = run.blocks().filter(|block| !block.steps.is_empty());
    (run.length() < 1 << 22)
        .then(|| blocks.flat_map(|block| (0..block.times).flat_map(|_| &block.steps)).cloned().collect())
}

fn explained(network: &Network, sink: PlaceId, mut run: Witness) -> Option<Finding> {
    // A joined transition may go on past the step that completes improperly.
    let completes =
        |step: &Step| network.event(step.event).effects.iter().any(|one| one.counter == sink && one.change > 0);
    if let Some(mut steps) = written_out(&run)
        && let Some(first) = steps.iter().position(completes)
    {
        steps.truncate(first + 1);
        run = Witness::of_steps(steps);
    }
    let end = replay_run(network, &run).ok()?.marking;
    let name = |place: usize| network.counters()[place].name.as_str();
    let others = end.tokens.iter().positions(|&tokens| tokens > 0).filter(|&place| place != sink.index()).collect_vec();
    let (sink_name, left) = (name(sink.index()), listed(others.iter().map(|&place| name(place))));
    let (evidence, note) = match end.tokens[sink.index()] {
        0 if end.is_stuck(network) => {
            let left = if others.is_empty() { "no tokens".into() } else { format!("tokens in {left}") };
            (Evidence::Trace, format!("no option to complete: the run is stuck with {left}"))
        }
        0 => {
            (Evidence::Exhaustive, format!("no option to complete: after this run, `{sink_name}` can never be marked"))
        }
        tokens if others.is_empty() => {
            (Evidence::Trace, format!("improper completion: `{sink_name}` gets {tokens} tokens"))
        }
        _ => (Evidence::Trace, format!("improper completion: `{sink_name}` is marked with tokens left in {left}")),
    };
    Some(Finding { holds: false, evidence, run: Some(run), note })
}
