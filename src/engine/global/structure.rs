//! What the arcs of a net say about its behaviour.

use std::sync::Arc;

use itertools::Itertools;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::model::{Condition, Effect, Linear, Marking, Network, PlaceId, Table};

/// Whether it has only places, transitions and weighted arcs.
pub(super) fn is_plain(network: &Network) -> bool {
    network.automata().is_empty()
        && network.features().is_empty()
        && network.events().iter().flat_map(|event| &event.effects).all(|effect| effect.at_most.is_none())
}

/// The weight of the arc from the transition to the place.
pub(super) fn given(effect: &Effect) -> i64 {
    effect.at_least + effect.change
}

/// The same net with another initial marking. An automaton cannot start elsewhere.
pub(super) fn started_at(network: &Network, marking: &Marking) -> Option<Arc<Network>> {
    network.automata().is_empty().then(|| Arc::new(network.with_tokens(&marking.tokens)))
}

pub(super) fn more_tokens_than(network: &Network, most: i64) -> Condition {
    let tokens = (0..network.place_count()).map(|place| (PlaceId::new(place), 1)).collect();
    Condition::at_least(Linear { tokens, ..Linear::default() }, most + 1)
}

/// By event: it needs more of a counter than there is at first, and only such events could raise that.
pub(super) fn dead_events(network: &Network) -> Vec<bool> {
    let mut waits = Vec::new();
    for (number, event) in network.events().iter().enumerate() {
        let lacking = event.effects.iter().filter(|one| one.at_least > network.counters()[one.counter.index()].initial);
        waits.extend(lacking.map(|effect| (effect.counter.index(), number)));
    }
    let mut lacks = vec![0u32; network.events().len()];
    waits.iter().for_each(|&(_, event)| lacks[event] += 1);
    let (waiting, mut rises) = (Table::new(network.place_count(), &waits), vec![false; network.place_count()]);
    let mut pending = lacks.iter().positions(|&lack| lack == 0).collect_vec();
    while let Some(number) = pending.pop() {
        let event = &network.events()[number];
        let raised = event.effects.iter().filter(|effect| effect.change > 0).map(|effect| effect.counter);
        for place in raised.chain(event.transfers.iter().map(|transfer| transfer.place)) {
            if !std::mem::replace(&mut rises[place.index()], true) {
                for &other in &waiting[place.index()] {
                    lacks[other] -= 1;
                    if lacks[other] == 0 {
                        pending.push(other);
                    }
                }
            }
        }
    }
    lacks.into_iter().map(|lack| lack > 0).collect()
}

/// The places, and then the transitions.
fn graph(network: &Network) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    (0..network.place_count()).for_each(|_| _ = graph.add_node(()));
    for event in network.events() {
        let transition = graph.add_node(());
        for effect in &event.effects {
            let place = NodeIndex::new(effect.counter.index());
            if effect.at_least > 0 {
                graph.add_edge(place, transition, ());
            }
            if given(effect) > 0 {
                graph.add_edge(transition, place, ());
            }
        }
    }
    graph
}

/// Every run of an acyclic workflow net ends.
pub(super) fn is_acyclic(network: &Network) -> bool {
    is_plain(network) && toposort(&graph(network), None).is_ok()
}

/// Whether a workflow net only moves one token from its source to its sink.
pub(super) fn is_one_step(network: &Network) -> bool {
    let [event] = network.events() else { return false };
    let place = |effect: &Effect| (network.counters()[effect.counter.index()].initial, effect.at_least, given(effect));
    is_plain(network)
        && network.place_count() == 2
        && event.effects.iter().map(place).sorted().eq([(0, 0, 1), (1, 1, 0)])
}

/// A strongly connected free-choice net is live if it is bounded and has no deadlock (Desel and Esparza 1995).
/// For such a net, this gives a condition that shows a bound if it is never true. A live and bounded one is
/// covered by state machines, so no place then holds more than all the first tokens.
///
/// A workflow net is taken with a transition from its sink to its source.
pub(super) fn free_choice_excess(network: &Network, sink: Option<PlaceId>) -> Option<Condition> {
    if !is_plain(network) {
        return None;
    }
    let inputs =
        |event: usize| network.events()[event].effects.iter().filter(|one| one.at_least > 0).map(|one| one.counter);
    let mut first_taker = vec![None; network.place_count()];
    for (number, event) in network.events().iter().enumerate() {
        let mut takers = inputs(number).map(|place| *first_taker[place.index()].get_or_insert(number));
        let rival = takers.all_equal_value().ok()?;
        if inputs(rival).count() != inputs(number).count()
            || event.effects.iter().any(|one| one.at_least.max(given(one)) > 1)
        {
            return None;
        }
    }
    let mut graph = graph(network);
    if let Some(sink) = sink {
        let source = network.counters().iter().position(|place| place.initial > 0)?;
        graph.add_edge(NodeIndex::new(sink.index()), NodeIndex::new(source), ());
    }
    let tokens = network.counters().iter().try_fold(0i64, |sum, place| sum.checked_add(place.initial))?;
    let most = tokens.checked_mul(network.place_count() as i64).filter(|&most| most < 1 << 60)?;
    (kosaraju_scc(&graph).len() == 1).then(|| more_tokens_than(network, most))
}
