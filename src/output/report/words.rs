//! The spellings that all reports share.

use std::time::Duration;

use itertools::Itertools;

use crate::engine::{Evidence, Outcome, Value, Verdict};
use crate::model::trace::{Runner, Witness};
use crate::model::{Copies, Network, StateId};

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Holds => "holds",
        Verdict::Violated => "violated",
        Verdict::Unknown => "unknown",
    }
}

pub fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Certificate => "certificate",
        Evidence::Exhaustive => "exhaustive",
        Evidence::Trace => "trace",
    }
}

pub fn value(value: Value) -> String {
    match value {
        Value::Exact(number) => number.to_string(),
        Value::Unbounded => "unbounded".into(),
    }
}

pub fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}

/// `1 step`, `2 steps`, `2 processes`.
pub fn counted(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    match noun {
        _ if number == "1" => format!("1 {noun}"),
        "copy" => format!("{number} copies"),
        "process" => format!("{number} processes"),
        _ => format!("{number} {noun}s"),
    }
}

/// The first few items, and how many are left out.
pub fn some_of(items: impl IntoIterator<Item = String>, total: usize, shown: usize, separator: &str) -> String {
    let first = items.into_iter().take(shown).join(separator);
    if total > shown { format!("{first} and {} more", total - shown) } else { first }
}

/// How an answer came about: `certificate by flow, 12 variables, 9 constraints, 0.002 s`.
pub fn provenance(outcome: &Outcome) -> String {
    let mut parts = Vec::new();
    if let Some(work) = &outcome.work {
        parts.extend(outcome.evidence.map(|kind| format!("{} by {}", evidence(kind), work.method.name())));
        if let Some((variables, constraints)) = work.program.filter(|&(variables, _)| variables > 0) {
            parts.extend([counted(variables, "variable"), counted(constraints, "constraint")]);
        }
        parts.extend(work.states.map(|states| counted(states, "state")));
    }
    parts.push(format!("{} s", seconds(outcome.elapsed)));
    parts.join(", ")
}

/// Each `copies(any)` with the number of processes that it has in a run.
pub fn group_sizes<'a>(network: &'a Network, witness: &Witness) -> Vec<(&'a str, i64)> {
    let size = |id| {
        witness
            .parameters
            .iter()
            .find(|&&(group, _)| group == network.place_of(id, StateId::INITIAL))
            .map_or(1, |&(_, size)| size.max(1))
    };
    let groups = network.automaton_ids().filter(|&id| network.automaton(id).copies == Copies::Any);
    groups.map(|id| (network.automaton(id).name.as_str(), size(id))).collect()
}

/// `with 4 copies of WORKER`, if the network has a `copies(any)`.
pub fn sizes(network: &Network, witness: &Witness) -> Option<String> {
    let groups = group_sizes(network, witness);
    let phrases = groups.iter().map(|(name, size)| format!("{} of {name}", counted(size, "copy")));
    let changes = || Runner::new(network, &witness.parameters).changes(&witness.cycle);
    let more =
        || if changes().iter().any(|&(_, change)| change < 0) { ", and more for each further round" } else { "" };
    (!groups.is_empty()).then(|| format!("with {}{}", phrases.format(" and "), more()))
}

/// A name from a model, made safe for a terminal and for XML.
pub fn printable(name: &str) -> String {
    name.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
