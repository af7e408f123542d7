//! Merges places of a net without losing count of its states (Berthomieu, Le Botlan and Dal Zilio 2020).
//!
//! A move is a transition that takes one token and gives one. Take a set of places into which tokens
//! only come, at the start or later, where moves lead on to all the rest. A token can then wait there
//! until it is needed, so every way of spreading the set's tokens over its places is reachable, and
//! one place with their sum stands for them all.

use std::sync::Arc;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::model::{Condition, Counter, Effect, Event, EventId, EventSet, Network, PlaceId};

pub struct Agglomeration {
    /// It has the same events. A move within a merged place only tests it.
    pub network: Arc<Network>,
    /// For each of its places, how many it stands for.
    pub sizes: Vec<u32>,
    /// The first net can be stuck wherever none of these is enabled.
    pub lasting: EventSet,
}

/// The sets so far, each known by the number of its first component.
struct Sets {
    of_place: Vec<usize>,
    /// The place that no move within the set leaves. With two, a deadlock would depend on the spread.
    sinks: Vec<Option<usize>>,
}

/// `None` if the network is more than a net, or has nothing to merge.
pub fn agglomerate(network: &Network) -> Option<Agglomeration> {
    if !network.automata().is_empty() || !network.features().is_empty() || network.termination != Condition::FALSE {
        return None;
    }
    let Sets { of_place, sinks } = sets(network);
    let mut numbers = vec![None; sinks.len()];
    let (mut counters, mut sizes, mut places) = (Vec::<Counter>::new(), Vec::new(), Vec::new());
    for (counter, &set) in network.counters().iter().zip(&of_place) {
        let number = *numbers[set].get_or_insert_with(|| {
            counters.push(Counter { initial: 0, ..counter.clone() });
            sizes.push(0);
            sizes.len() - 1
        });
        counters[number].initial = counters[number].initial.checked_add(counter.initial)?;
        sizes[number] += 1;
        places.push(PlaceId::new(number));
    }
    if counters.len() == places.len() {
        return None;
    }
    let mut events = Vec::new();
    for event in network.events() {
        let mut effects = Vec::<Effect>::new();
        for effect in
            event.effects.iter().map(|effect| Effect { counter: places[effect.counter.index()], ..*effect }).sorted()
        {
            match effects.last_mut().filter(|last| last.counter == effect.counter) {
                Some(last) => {
                    (last.at_least, last.change) =
                        (last.at_least.checked_add(effect.at_least)?, last.change.checked_add(effect.change)?)
                }
                None => effects.push(effect),
            }
        }
        events.push(Event { effects, ..Event::default() });
    }
    // In a deadlock, moves have taken every token of a set to its sink.
    let is_at_rest = |effect: &Effect| {
        effect.at_least == 0
            || sinks[of_place[effect.counter.index()]].is_none_or(|sink| sink == effect.counter.index())
    };
    let lasting =
        network.events().iter().positions(|event| event.effects.iter().all(is_at_rest)).map(EventId::new).collect();
    let mut merged = Network::new(events, Vec::new(), counters);
    merged.units =
        network.units.iter().map(|unit| unit.iter().map(|place| places[place.index()]).unique().collect()).collect();
    Some(Agglomeration { network: merged.into(), sizes, lasting })
}

/// Each strongly connected component of the moves is a set. One that starts empty, and that only
/// moves from one other set fill, joins that set.
fn sets(network: &Network) -> Sets {
    let size = network.place_count();
    let mut is_capped = vec![false; size];
    for effect in network.events().iter().flat_map(|event| &event.effects) {
        is_capped[effect.counter.index()] |= effect.at_most.is_some();
    }
    let mut is_entry = network.counters().iter().map(|counter| counter.initial > 0).collect_vec();
    let (mut moves, mut sources) = (DiGraph::<(), (), usize>::default(), vec![Vec::new(); size]);
    (0..size).for_each(|_| _ = moves.add_node(()));
    for event in network.events() {
        let effects = event.effects.iter().sorted_by_key(|effect| effect.change);
        match effects.map(|effect| (effect.counter.index(), effect.at_least, effect.change)).collect_tuple() {
            Some(((from, 1, -1), (to, 0, 1))) if !is_capped[from] && !is_capped[to] => {
                moves.add_edge(from.into(), to.into(), ());
                sources[to].push(from);
            }
            _ => event
                .effects
                .iter()
                .for_each(|effect| is_entry[effect.counter.index()] |= effect.change > -effect.at_least),
        }
    }
    let mut sets = Sets { of_place: vec![usize::MAX; size], sinks: Vec::new() };
    for component in kosaraju_scc(&moves).into_iter().rev() {
        let members = component.iter().map(|node| node.index()).collect_vec();
        // The components that fill this one have come before it.
        let feeders = members
            .iter()
            .flat_map(|&place| &sources[place])
            .filter(|&&from| sets.of_place[from] != usize::MAX)
            .collect_vec();
        let own_sink = members.iter().copied().exactly_one().ok();
        let parent = feeders.iter().map(|&&from| sets.of_place[from]).all_equal_value().ok();
        let joined = parent.filter(|_| members.iter().all(|&place| !is_entry[place])).and_then(|set| {
            match (sets.sinks[set].filter(|sink| !feeders.contains(&sink)), own_sink) {
                (Some(_), Some(_)) => None,
                (kept, own) => Some((set, kept.or(own))),
            }
        });
        sets.sinks.push(own_sink);
        let (set, sink) = joined.unwrap_or((sets.sinks.len() - 1, own_sink));
        sets.sinks[set] = sink;
        members.iter().for_each(|&place| sets.of_place[place] = set);
    }
    sets
}
