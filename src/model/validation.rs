//! The invariants of a network. Whoever breaks one has a bug, which must not become a verdict.

use itertools::Itertools;

use super::{Automaton, Condition, Copies, Event, Linear, Network, Place, PlaceId, StateId};

pub(super) fn validate_automaton(automaton: &Automaton, events: usize) {
    let (name, states) = (&automaton.name, automaton.states.len());
    assert!(states > 0, "`{name}` has no state");
    assert!(!matches!(automaton.copies, Copies::Many(..0)), "`{name}` has a negative number of copies");
    assert!(automaton.alphabet.iter().all(|event| event.index() < events), "`{name}` has an unknown event");
    for arc in &automaton.arcs {
        let has_target = arc.to == StateId::ERROR || arc.to.index() < states;
        assert!(arc.from.index() < states && has_target, "`{name}` has an arc with an unknown state");
    }
}

pub(super) fn validate_event(network: &Network, event: &Event) {
    let name = &event.name;
    let effects = &event.effects;
    let is_sorted = effects.is_sorted_by(|left, right| left.counter < right.counter);
    assert!(is_sorted || effects.iter().map(|effect| effect.counter).all_unique(), "`{name}` has a counter twice");
    for effect in effects {
        assert!(effect.counter.index() < network.counters().len(), "`{name}` has an unknown counter");
        let is_filled = || event.transfers.iter().any(|transfer| transfer.place == effect.counter);
        let stays_natural = effect.at_least >= 0 && (effect.change >= -effect.at_least || is_filled());
        assert!(stays_natural, "`{name}` can make a counter negative");
    }
    if event.has_guard() {
        validate_tokens(&event.guard, |place| place.index() < network.place_count());
    }
    if !event.transfers.is_empty() {
        assert!(event.transfers.iter().map(|transfer| transfer.place).all_unique(), "`{name}` fills a place twice");
        let is_count = |place| match network.place(place) {
            Place::Counter(_) => true,
            Place::State(id, _) => !network.automaton(id).is_single(),
        };
        assert!(event.transferred().all(is_count), "`{name}` transfers a single process");
    }
    let is_first = |first: super::EventId| {
        network.events().get(first.index()).is_some_and(|one| one.variant_of.is_none_or(|own| own == first))
    };
    assert!(event.variant_of.is_none_or(is_first), "`{name}` is a variant of a variant");
}

/// The condition compares the tokens of allowed places, and nothing else.
pub(super) fn validate_tokens(condition: &Condition, is_allowed: impl Fn(PlaceId) -> bool) {
    let is_plain = |atom: &Condition| {
        matches!(atom, Condition::NonNegative(Linear { counts, tokens, .. })
            if counts.is_empty() && tokens.iter().all(|&(place, _)| is_allowed(place)))
    };
    assert!(condition.atoms().all(is_plain), "a guard or an assumption speaks of what it cannot see");
}

#[cfg(test)]
mod tests {
    use crate::model::{Automaton, Counter, Effect, Event, EventId, LocalArc, Network, PlaceId, StateId};

    #[test]
    #[should_panic(expected = "can make a counter negative")]
    fn an_effect_cannot_take_more_than_it_needs() {
        let effect = Effect { counter: PlaceId(0), at_least: 1, at_most: None, change: -2 };
        let counter = Counter { name: "C".into(), initial: 1 };
        Network::new(vec![Event { effects: vec![effect], ..Event::default() }], Vec::new(), vec![counter]);
    }

    #[test]
    #[should_panic(expected = "unknown state")]
    fn an_arc_stays_within_its_automaton() {
        let arcs = vec![LocalArc { event: EventId(0), from: StateId(0), to: StateId(1) }];
        let automaton = Automaton { states: ["S".into()].into(), arcs, ..Automaton::default() };
        Network::new(vec![Event::default()], vec![automaton], Vec::new());
    }
}
