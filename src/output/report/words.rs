//! The spellings that all reports share.

use std::time::Duration;

use itertools::Itertools;

use crate::engine::{Evidence, Outcome, Value, Verdict};
use crate::model::trace::{Runner, Witness};
use crate::model::{Copies, Linear, Network, StateId};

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
        parts.extend(work.processes.map(|(needed, all)| format!("{needed} of {}", counted(all, "process"))));
        parts.extend(work.states.map(|states| counted(states, "state")));
    }
    parts.push(format!("{} s", seconds(outcome.elapsed)));
    parts.join(", ")
}

/// Each `copies` whose size is not fixed, with the number of processes that it has in a run.
pub fn group_sizes<'a>(network: &'a Network, witness: &Witness) -> Vec<(&'a str, i64)> {
    if !network.has_parameters() {
        return Vec::new();
    }
    let tokens = network.initial_tokens(&witness.parameters);
    let groups =
        network.automaton_ids().filter(|&id| matches!(network.automaton(id).copies, Copies::Any | Copies::Derived));
    groups
        .map(|id| (network.automaton(id).name.as_str(), tokens[network.place_of(id, StateId::INITIAL).index()]))
        .collect()
}

/// Each parameter that has a name, with its value in a run.
pub fn parameter_values<'a>(network: &'a Network, witness: &Witness) -> Vec<(&'a str, i64)> {
    let values = network.parameters().iter().filter_map(|parameter| {
        let given = witness.parameters.iter().rfind(|given| given.0 == parameter.place);
        let value = given.map_or(parameter.least, |given| given.1.max(parameter.least));
        Some((network.counters().get(parameter.place.index())?.name.as_str(), value))
    });
    values.collect()
}

/// `with 4 copies of WORKER`, or `with N = 4, T = 1 and 3 copies of NODE`, if the network has parameters.
pub fn sizes(network: &Network, witness: &Witness) -> Option<String> {
    if !network.has_parameters() {
        return None;
    }
    let values =
        parameter_values(network, witness).into_iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
    let groups =
        group_sizes(network, witness).into_iter().map(|(name, size)| format!("{} of {name}", counted(size, "copy")));
    let changes = Runner::new(network, &witness.parameters).changes(&witness.cycle);
    let is_used_up = changes
        .iter()
        .any(|&(place, change)| change < 0 && network.parameter(place).is_some() && network.is_supply(place));
    let more = if is_used_up { ", and more for each further round" } else { "" };
    Some(format!("with {}{more}", [values].into_iter().filter(|text| !text.is_empty()).chain(groups).format(" and ")))
}

/// A sum of places, such as `N - 2*F + 1`.
pub fn sum(network: &Network, sum: &Linear) -> String {
    let terms = sum.tokens.iter().sorted_by_key(|&&(_, weight)| weight < 0).map(|&(place, weight)| {
        let factor = if weight.abs() == 1 { String::new() } else { format!("{}*", weight.abs()) };
        (weight, factor + &network.place_name(place))
    });
    let constant = (sum.constant != 0 || sum.tokens.is_empty()).then(|| (sum.constant, sum.constant.abs().to_string()));
    let text =
        terms.chain(constant).map(|(sign, term)| format!("{} {term}", if sign < 0 { '-' } else { '+' })).join(" ");
    text.trim_start_matches("+ ").into()
}

/// A name from a model, made safe for a terminal and for XML.
pub fn printable(name: &str) -> String {
    name.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
