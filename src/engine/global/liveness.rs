//! Whether every action can always happen again.

use std::sync::Arc;

use itertools::Itertools;

use super::coverage::Coverage;
use super::inquiry::Inquiry;
use super::quasi_liveness::never;
use super::reduction::Reduction;
use super::walks::random_run;
use super::{Finding, listed, structure};
use crate::engine::{Evidence, Method, Verdict};
use crate::model::trace::{Witness, replay_run};
use crate::model::{Condition, EventSet, Named, Network, Progress, Query};

pub(super) fn decide(inquiry: &mut Inquiry, network: &Arc<Network>, actions: &[Named<EventSet>]) -> Option<Finding> {
    let own = actions.iter().map(|action| action.item.clone()).collect_vec();
    let mut coverage = Coverage::of_actions(network, own.iter());
    if actions.is_empty() {
        return Some(Finding::proved(true, String::new()));
    }
    let run = if coverage.verdict() == Some(false) {
        Some(Witness::of_steps(Vec::new()))
    } else if own.len() == network.events().len() && own.iter().all(|action| action.iter().len() == 1) {
        let reduction = Reduction::new(network, None, &inquiry.budget);
        let events = reduction.network.event_ids().map(|event| [event].into_iter().collect()).collect();
        fatal_run(inquiry, &reduction.network, events)?.map(|run| reduction.lift(run, &inquiry.budget))
    } else {
        fatal_run(inquiry, network, own.clone())?
    };
    let Some(run) = run else { return Some(Finding::proved(true, String::new())) };
    let end = replay_run(network, &Witness { cycle: Vec::new(), ..run.clone() }).ok()?.marking;
    if end.failed || end.is_stuck(network) {
        let note = "the run ends, so nothing can happen again".into();
        return Some(Finding { holds: false, evidence: Evidence::Trace, run: Some(run), note });
    }
    let is_initial = run.length() == 0;
    let note = if !run.cycle.is_empty() && inquiry.work.method == Method::Reach {
        // The state search shows a cycle through every event of a terminal component.
        let recurring: EventSet = run.cycle.iter().map(|step| step.event).collect();
        let lost = actions.iter().filter(|action| !action.item.iter().any(|event| recurring.contains(event)));
        format!("{} can never fire again", listed(lost.map(|action| action.name.as_str())))
    } else {
        if let Some(later) = structure::started_at(network, &end) {
            coverage = Coverage::of_actions(&later, own.iter());
        }
        coverage.complete(inquiry);
        match coverage.verdict() {
            Some(false) => never(if is_initial { "fire" } else { "fire again" }, &coverage, |one| &actions[one].name),
            _ => "after this run, some transition can never fire again".into(),
        }
    };
    Some(Finding { run: (!is_initial || !run.cycle.is_empty()).then_some(run), ..Finding::proved(false, note) })
}

/// A run after which one of the actions is dead, or `Some(None)` if there is none.
fn fatal_run(inquiry: &mut Inquiry, network: &Arc<Network>, actions: Vec<EventSet>) -> Option<Option<Witness>> {
    let mut coverage = Coverage::of_actions(network, actions.iter());
    let excess = structure::free_choice_excess(network, None);
    let (mut never_ends, mut is_bounded, mut seed) = (false, false, 0);
    while inquiry.next_round() {
        if let Some(run) = inquiry.exclude(&mut never_ends, network, &ended(network)) {
            return Some(Some(run));
        }
        if let Some(excess) = excess.as_ref().filter(|_| never_ends) {
            inquiry.exclude(&mut is_bounded, network, excess);
            if is_bounded {
                return Some(None);
            }
        }
        if coverage.advance(inquiry) == Some(false) {
            return Some(Some(Witness::of_steps(Vec::new())));
        }
        let outcome = inquiry.decide(network, Query::Progress(Progress { trigger: None, required: actions.clone() }));
        match (outcome.verdict, outcome.witnesses.into_iter().next()) {
            (Verdict::Holds, _) => return Some(None),
            (Verdict::Violated, Some(run)) => return Some(Some(run)),
            _ => {}
        }
        // A long run tends to end in a terminal component, where what is lost is plainly dead.
        seed += 1;
        let has_dead = |inquiry: &mut Inquiry, later: &Arc<Network>| {
            Coverage::of_actions(later, actions.iter()).advance(inquiry) == Some(false)
        };
        if let Some((steps, _)) = random_run(network, network.size() << seed.min(8), seed, &inquiry.slice(network))
            && let Some(run) = inquiry.fatal_prefix(network, steps, has_dead)
        {
            return Some(Some(run));
        }
    }
    None
}

/// Searches know `Stuck` alone best.
fn ended(network: &Network) -> Condition {
    if network.can_fail() { Condition::ended() } else { Condition::Stuck }
}
