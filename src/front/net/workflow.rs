//! Workflow nets: one source place, one sink place, and every node on a path between them.

use itertools::Itertools;

use crate::model::{Network, PlaceId, Table};

const MOST_NAMED: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Workflow {
    pub source: PlaceId,
    pub sink: PlaceId,
}

impl Workflow {
    /// Fails with what is amiss. Inhibitor and reset arcs make no path.
    pub fn of(network: &Network) -> Result<Self, String> {
        // The places, and then the transitions.
        let (places, nodes) = (network.counters().len(), network.size());
        let mut arcs = Vec::new();
        for (transition, event) in (places..).zip(network.events()) {
            for effect in &event.effects {
                let is_reset = event.transfers.iter().any(|transfer| transfer.place == effect.counter);
                if effect.at_least > 0 {
                    arcs.push((effect.counter.index(), transition));
                }
                if effect.change + if is_reset { 0 } else { effect.at_least } > 0 {
                    arcs.push((transition, effect.counter.index()));
                }
            }
        }
        let forward = Table::new(nodes, &arcs);
        let backward = Table::new(nodes, &arcs.iter().map(|&(from, to)| (to, from)).collect_vec());
        let named = |some: &[usize]| {
            let name = |&node: &usize| match node.checked_sub(places) {
                None => format!("`{}`", network.counters()[node].name),
                Some(event) => format!("`{}`", network.events()[event].name),
            };
            let more = if some.len() > MOST_NAMED { ", ..." } else { "" };
            some.iter().take(MOST_NAMED).map(name).join(", ") + more
        };
        let only = |kind: &str, arcs: &Table<usize>| match (0..places)
            .filter(|&place| arcs[place].is_empty())
            .collect_vec()[..]
        {
            [] => Err(format!("it has no {kind} place")),
            [place] => Ok(place),
            ref several => Err(format!("it has {} {kind} places, {}", several.len(), named(several))),
        };
        let (source, sink) = match (only("source", &backward), only("sink", &forward)) {
            (Ok(source), Ok(sink)) => (source, sink),
            (source, sink) => return Err([source.err(), sink.err()].into_iter().flatten().join("; ")),
        };
        if network.events().is_empty() {
            return Err("it has no transition".into());
        }
        let (after, before) = (reached(&forward, source, nodes), reached(&backward, sink, nodes));
        let stray = (0..nodes).filter(|&node| !after[node] || !before[node]).collect_vec();
        if !stray.is_empty() {
            return Err(format!(
                "no path from {} to {} leads through {}",
                named(&[source]),
                named(&[sink]),
                named(&stray)
            ));
        }
        Ok(Self { source: PlaceId::new(source), sink: PlaceId::new(sink) })
    }

    /// The net with one token in its source and no other.
    pub fn started(self, network: &Network) -> Network {
        let tokens = (0..network.counters().len()).map(|place| i64::from(place == self.source.index())).collect_vec();
        network.with_tokens(&tokens)
    }

    /// Whether the net has no tokens, or just one in its source.
    pub fn is_at_start(self, network: &Network) -> bool {
        let mut places = network.counters().iter().enumerate();
        !network.has_parameters()
            && places.all(|(place, counter)| counter.initial <= i64::from(place == self.source.index()))
    }
}

fn reached(arcs: &Table<usize>, start: usize, nodes: usize) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; nodes], vec![start]);
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(&arcs[node]);
        }
    }
    is_reached
}
