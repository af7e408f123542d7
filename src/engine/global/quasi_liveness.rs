//! Whether every action can happen, and whether every place can change.

use std::sync::Arc;

use super::coverage::{Coverage, Status};
use super::inquiry::Inquiry;
use super::reduction::Reduction;
use super::{Finding, listed};
use crate::engine::Evidence;
use crate::model::{Condition, EventSet, Named, Network};

fn all_reached(holds: bool) -> Finding {
    Finding { holds, evidence: Evidence::Trace, run: None, note: String::new() }
}

pub(super) fn decide(inquiry: &mut Inquiry, network: &Arc<Network>, actions: &[Named<EventSet>]) -> Option<Finding> {
    let mut coverage = Coverage::of_actions(network, actions.iter().map(|action| &action.item));
    let (mut reduced, mut is_reduced) = (None, false);
    while inquiry.next_round() {
        match coverage.advance(inquiry) {
            Some(true) => return Some(all_reached(true)),
            Some(false) => {
                coverage.complete(inquiry);
                return Some(Finding::proved(false, never("fire", &coverage, |action| &actions[action].name)));
            }
            None => {}
        }
        if !std::mem::replace(&mut is_reduced, true) {
            let smaller = Reduction::new(network, None, &inquiry.budget).network;
            reduced = (smaller.size() < network.size() / 2).then(|| Coverage::of_events(&smaller));
        }
        // A dead event of the reduced net would not say which action is dead.
        match reduced.as_mut().and_then(|reduced| reduced.advance(inquiry)) {
            Some(true) => return Some(Finding::proved(true, String::new())),
            Some(false) => reduced = None,
            None => {}
        }
    }
    None
}

pub(super) fn stable_place(
    inquiry: &mut Inquiry,
    network: &Arc<Network>,
    places: &[Named<Condition>],
) -> Option<Finding> {
    let mut coverage = Coverage::new(network, places.iter().map(|place| place.item.clone()).collect());
    while inquiry.next_round() {
        match coverage.advance(inquiry) {
            Some(true) => {
                return Some(Finding { note: "every place changes in some run".into(), ..all_reached(false) });
            }
            Some(false) => {
                let stable = coverage.those(Status::Unreachable).map(|place| places[place].name.as_str());
                return Some(Finding::proved(true, format!("{} can never change", listed(stable))));
            }
            None => {}
        }
    }
    None
}

/// Names the goals that are known to be unreachable.
pub(super) fn never<'a>(verb: &str, coverage: &Coverage, name: impl Fn(usize) -> &'a String) -> String {
    let dead = listed(coverage.those(Status::Unreachable).map(|goal| name(goal).as_str()));
    match coverage.those(Status::Open).count() {
        0 => format!("{dead} can never {verb}"),
        open => format!("{dead} can never {verb}, and {open} more are undecided"),
    }
}
