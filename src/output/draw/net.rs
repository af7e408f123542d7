//! A net as a graph. For an FSP model, its counters, variables and channels with the actions that touch them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::{Edge, Graph, Line, Node, Shape, Usage, with_times};
use crate::model::{Condition, EventId, Network, PlaceId, StateId};
use crate::output::report::data::{self, Datum};
use crate::output::report::words::{self, printable};

/// What is drawn round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Counter(PlaceId),
    Data(Datum),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    holder: Holder,
    line: Line,
    /// From the action to the holder.
    is_output: bool,
    label: String,
}

/// All of it, or with `usage` the part that a run uses. It has no nodes for a model of processes alone.
pub fn graph(network: &Network, usage: Option<&Usage>) -> Graph {
    let (owners, is_net) = (data::owners(network), network.automata().is_empty());
    let mut actions = BTreeMap::<_, BTreeSet<_>>::new();
    for event in network.event_ids() {
        if usage.is_none_or(|usage| usage.events.contains_key(&network.action(event))) {
            actions.entry(network.action(event)).or_default().extend(links(network, &owners, event));
        }
    }
    actions.retain(|_, links| is_net || !links.is_empty());
    let mut holders: BTreeSet<_> = actions.values().flatten().map(|link| link.holder).collect();
    if usage.is_none() {
        let counters = (0..network.counters().len()).map(PlaceId::new).filter(|place| !owners.contains_key(place));
        holders.extend(counters.map(Holder::Counter).chain(Datum::all(network).map(Holder::Data)));
    }
    let (holders, initial) = (Vec::from_iter(holders), initial_texts(network));
    let nodes = holders.iter().map(|holder| {
        let (name, start) = match *holder {
            Holder::Counter(place) => (network.place_name(place), initial[place.index()].clone()),
            Holder::Data(datum @ Datum::Channel(_)) => (format!("channel {}", datum.name(network)), None),
            Holder::Data(datum) => (format!("var {}", datum.name(network)), None),
        };
        let label = printable(&name) + &start.map_or(String::new(), |start| format!("\n● {}", printable(&start)));
        Node { label, shape: Shape::Place, marked: false }
    });
    let title = match (is_net, owners.is_empty()) {
        (true, _) => "net",
        (false, true) => "counters",
        (false, false) => "data",
    };
    let mut graph = Graph { title: title.into(), nodes: nodes.collect(), edges: Vec::new() };
    for (action, links) in actions {
        let (transition, times) = (graph.nodes.len(), usage.and_then(|usage| usage.events.get(&action)));
        graph.nodes.push(Node {
            label: with_times(&network.event(action).name, times),
            shape: Shape::Transition,
            marked: false,
        });
        for Link { holder, line, is_output, label } in links {
            let place = holders.partition_point(|&other| other < holder);
            let (from, to) = if is_output { (transition, place) } else { (place, transition) };
            graph.edges.push(Edge {
                from,
                to,
                labels: Vec::from_iter(Some(label).filter(|label| !label.is_empty())),
                line,
            });
        }
    }
    graph
}

/// Each counter's first value, unless that is 0.
fn initial_texts(network: &Network) -> Vec<Option<String>> {
    let mut texts = network
        .counters()
        .iter()
        .map(|counter| (counter.initial != 0).then(|| counter.initial.to_string()))
        .collect_vec();
    let open = network.parameters().iter().map(|parameter| (parameter.place, format!("{} or more", parameter.least)));
    for (place, text) in open.chain(network.derived().iter().map(|(place, sum)| (*place, words::sum(network, sum)))) {
        if let Some(entry) = texts.get_mut(place.index()) {
            *entry = Some(text);
        }
    }
    texts
}

/// Arcs to and from counters have weights. Those of data say only that the event reads it, or changes it.
fn links(network: &Network, owners: &FxHashMap<PlaceId, Datum>, id: EventId) -> Vec<Link> {
    let (event, mut links) = (network.event(id), Vec::new());
    let mut link = |place: PlaceId, is_output, line, label: &str| match owners.get(&place) {
        Some(&datum) => {
            links.push(Link { holder: Holder::Data(datum), line: Line::Plain, is_output, label: String::new() })
        }
        None if place.index() < network.counters().len() => {
            links.push(Link { holder: Holder::Counter(place), line, is_output, label: label.into() })
        }
        None => {}
    };
    for effect in &event.effects {
        let taken = i128::from(effect.at_least).max(-i128::from(effect.change));
        let limit = effect.at_most.map_or(0, |limit| i128::from(limit) + 1);
        let arcs = [
            (false, Line::Plain, taken),
            (true, Line::Plain, taken + i128::from(effect.change)),
            (false, Line::Inhibitor, limit),
        ];
        for (is_output, line, weight) in arcs.into_iter().filter(|arc| arc.2 > 0) {
            link(effect.counter, is_output, line, &if weight > 1 { weight.to_string() } else { String::new() });
        }
        if effect.change != 0 && owners.contains_key(&effect.counter) {
            link(effect.counter, true, Line::Plain, "");
        }
    }
    for atom in event.guard.atoms() {
        if let Condition::NonNegative(sum) = atom {
            for &(place, _) in &sum.tokens {
                link(place, false, Line::Plain, "guard");
            }
        }
    }
    for transfer in &event.transfers {
        let others = transfer
            .sources
            .iter()
            .filter(|&&source| source != transfer.place)
            .map(|&source| network.place_name(source));
        let (keeps, others) = (transfer.sources.contains(&transfer.place), others.format(" + ").to_string());
        match (keeps, others.is_empty()) {
            (false, true) => link(transfer.place, false, Line::Plain, "reset"),
            (false, false) => link(transfer.place, true, Line::Plain, &printable(&format!("= {others}"))),
            (true, false) => link(transfer.place, true, Line::Plain, &printable(&format!("+ {others}"))),
            (true, true) => {}
        }
    }
    for participant in network.participants(id).iter().filter(|part| !data::is_users(network.automaton(part.automaton)))
    {
        let (place, arcs) = (network.place_of(participant.automaton, StateId::INITIAL), network.arcs(participant));
        let is_constant = arcs.len() == network.automaton(participant.automaton).states.len()
            && arcs.iter().map(|arc| arc.to).all_equal();
        if !is_constant {
            link(place, false, Line::Plain, "");
        }
        if arcs.iter().any(|arc| arc.from != arc.to) {
            link(place, true, Line::Plain, "");
        }
    }
    links
}
