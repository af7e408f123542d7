//! The synchronous product of a few automata.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{AutomatonId, EventId, LocalArc, Network, StateId};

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
    let involved: Vec<Vec<_>> = alphabet
        .iter()
        .map(|&event| {
            let participants = network.participants(event).iter();
            participants.filter_map(|part| Some((members.iter().position(|&id| id == part.automaton)?, part))).collect()
        })
        .collect();
    let mut tuples = vec![vec![StateId::INITIAL; members.len()]];
    let mut numbers = FxHashMap::from_iter([(tuples[0].clone(), StateId::INITIAL)]);
    let mut arcs = Vec::new();
    let mut next = 0;
    while let Some(source) = tuples.get(next).cloned() {
        for (&event, parts) in alphabet.iter().zip(&involved) {
            let choices = parts.iter().map(|&(slot, part)| {
                network
                    .arcs_from(part, source[slot])
                    .iter()
                    .filter(|arc| arc.to != StateId::ERROR)
                    .map(move |arc| (slot, arc.to))
            });
            if choices.clone().any(|mut options| options.next().is_none()) {
                continue;
            }
            for choice in choices.multi_cartesian_product() {
                let mut target = source.clone();
                for (slot, state) in choice {
                    target[slot] = state;
                }
                let to = *numbers.entry(target).or_insert_with_key(|tuple| {
                    tuples.push(tuple.clone());
                    StateId::new(tuples.len() - 1)
                });
                arcs.push(LocalArc { event, from: StateId::new(next), to });
                if arcs.len() > arc_limit {
                    return None;
                }
            }
        }
        next += 1;
    }
    Some(Product { tuples, arcs, alphabet })
}
