//! Random guards, transfers, variants and chosen fairness, added to a finite network that stays finite.

use std::sync::Arc;

use proptest::strategy::Strategy;

use super::random::{Dice, FINITE, Form, dice};
use crate::model::{Check, Condition, Event, EventId, Network, PlaceId, Transfer};

impl Dice {
    /// The events, some of which now move, swap or drop the tokens of counters or of a group's states.
    pub fn with_transfers(&mut self, network: &Network) -> Vec<Event> {
        let groups = network.automaton_ids().filter(|&id| !network.automaton(id).is_single());
        let mut pools: Vec<_> = groups.map(|id| network.places_of(id)).collect();
        pools.push(0..network.counters().len());
        pools.retain(|pool| pool.len() > 1);
        let mut events = network.events().to_vec();
        for event in &mut events {
            if pools.is_empty() || !self.one_in(3) {
                continue;
            }
            let pool = &pools[self.below(pools.len())];
            let first = self.below(pool.len());
            let second = (first + 1 + self.below(pool.len() - 1)) % pool.len();
            let [from, to] = [first, second].map(|offset| PlaceId::new(pool.start + offset));
            let transfer = |place, sources: &[PlaceId]| Transfer { place, sources: sources.to_vec() };
            // Tokens that are moved into a counter could pile up there where processes refill their source.
            let is_refilled = pool.start < network.counters().len() && !network.automata().is_empty();
            event.transfers = match self.below(3) {
                0 if pool.start < network.counters().len() => vec![transfer(from, &[])],
                1 if !is_refilled => vec![transfer(from, &[]), transfer(to, &[from.min(to), from.max(to)])],
                _ if is_refilled => vec![transfer(to, &[])],
                _ => vec![transfer(from, &[to]), transfer(to, &[from])],
            };
            event.transfers.sort();
        }
        events
    }

    /// A finite network, with data half of the time.
    pub fn finite_network(&mut self) -> Network {
        let network = self.network(FINITE);
        if self.one_in(2) { self.with_data(network) } else { network }
    }

    pub fn with_data(&mut self, network: Network) -> Network {
        let mut events = self.with_transfers(&network);
        for number in 0..events.len() {
            let mut comparison = || Condition::at_least(self.sum(&network, false), self.pick(&[0, 0, 1, -1]));
            let parts = [comparison(), comparison()];
            events[number].guard = match self.below(8) {
                0 => parts[0].clone(),
                1 => Condition::any(parts),
                2 => Condition::all(parts),
                _ => Condition::TRUE,
            };
            if number > 0 && self.one_in(4) {
                (events[number].name, events[number].variant_of) = (events[0].name.clone(), Some(EventId(0)));
            }
        }
        let mut enriched = Network::new(events, network.automata().to_vec(), network.counters().to_vec());
        if self.one_in(3) {
            let chosen = self.events(&network);
            let is_fair =
                |&event: &EventId| chosen.iter().any(|other| enriched.action(other) == enriched.action(event));
            enriched.fair = Some(enriched.event_ids().filter(is_fair).collect());
        }
        (enriched.preferred, enriched.termination) = (network.preferred, network.termination);
        enriched
    }
}

/// Random checks, half of them on networks with data.
pub fn checks(forms: &'static [Form]) -> impl Strategy<Value = Check> {
    dice().prop_map(move |mut dice| {
        let (network, form) = (Arc::new(dice.finite_network()), dice.pick(forms));
        Check::new(network.clone(), dice.query(&network, form))
    })
}
