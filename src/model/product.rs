//! The synchronous product of a few automata.

use itertools::Itertools;

use super::{AutomatonId, EventId, Exit, LocalArc, Network, StateId, Synchroniser, Table};

/// Some single automata run together, unconstrained by the rest of their network.
pub struct Product {
    /// The reachable combinations of local states, the initial one first.
    pub tuples: Vec<Vec<StateId>>,
    /// Arcs between tuples. Steps to ERROR are left out.
    pub arcs: Vec<LocalArc>,
    pub alphabet: Vec<EventId>,
}

/// Composes distinct single automata, or gives up past `arc_limit` arcs.
pub fn product(network: &Network, members: &[AutomatonId], arc_limit: usize) -> Option<Product> {
    let alphabets = members.iter().map(|&member| &network.automaton(member).alphabet);
    let alphabet: Vec<_> = alphabets.kmerge().copied().dedup().collect();
    let position = |event: EventId| alphabet.partition_point(|&other| other < event);
    let mut participants = vec![Vec::new(); alphabet.len()];
    // Version 1 certificates number the tuples with the last automaton's choice changing fastest.
    for (slot, &member) in members.iter().enumerate().rev() {
        for &event in &network.automaton(member).alphabet {
            participants[position(event)].push(slot);
        }
    }
    let component = |&member: &AutomatonId| {
        let automaton = network.automaton(member);
        let exit = |arc: &LocalArc| Exit { action: position(arc.event) as u32, to: arc.to.0, payload: () };
        let arcs = automaton.arcs.iter().filter(|arc| arc.to != StateId::ERROR);
        Table::new(automaton.states.len(), &arcs.map(|arc| (arc.from.index(), exit(arc))).collect_vec())
    };
    let mut states = Synchroniser::new(members.iter().map(component).collect(), participants, &vec![0; members.len()]);
    let (mut tuples, mut arcs) = (Vec::new(), Vec::new());
    while tuples.len() < states.size() {
        let from = tuples.len();
        tuples.push(states.tuple(from).iter().copied().map(StateId).collect());
        for action in states.enabled(from).into_iter().sorted_unstable() {
            for way in 0..states.ways(from, action) {
                let mut target = states.tuple(from).to_vec();
                for (slot, exit) in states.way(from, action, way) {
                    target[slot] = exit.to;
                }
                let to = StateId(states.number(&target));
                arcs.push(LocalArc { event: alphabet[action as usize], from: StateId::new(from), to });
                if arcs.len() > arc_limit {
                    return None;
                }
            }
        }
    }
    Some(Product { tuples, arcs, alphabet })
}
