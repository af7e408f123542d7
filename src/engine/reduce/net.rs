//! A network as a plain net, whose transitions remember the steps that they stand for.

use itertools::{EitherOrBoth, Itertools};

use crate::engine::runs::possible_steps;
use crate::model::{Effect, EventId, Feature, Marking, Network, PlaceId, Step, Table};

/// Multiplying out the rendezvous may make so many transitions for each event and arc.
const MOST_GROWTH: usize = 4;
/// Larger numbers are left alone, so that no sum or product of two can overflow.
pub const LARGEST: i64 = 1 << 30;
/// The most steps that one transition may stand for.
const LONGEST_EXPANSION: i64 = 1 << 16;

/// An index into the net's expansions.
pub type ExpansionId = usize;

enum Expansion {
    Step(Step),
    /// Two expansions, each so many times.
    Sequence([(ExpansionId, i64); 2]),
}

#[derive(Clone, Debug)]
pub struct Transition {
    /// Sorted by place.
    pub effects: Vec<Effect>,
    pub expansion: ExpansionId,
    length: i64,
}

impl Transition {
    pub fn effect(&self, place: PlaceId) -> Option<&Effect> {
        self.effects.binary_search_by_key(&place, |effect| effect.counter).ok().map(|found| &self.effects[found])
    }
}

pub struct Net {
    /// By place of the network, and then for ERROR.
    pub initial: Vec<i64>,
    pub transitions: Vec<Transition>,
    /// What has been done to the network's initial state to give `initial`.
    pub prefix: Vec<ExpansionId>,
    expansions: Vec<Expansion>,
}

impl Net {
    /// One transition for each way in which an event can happen, in the order of the events.
    pub fn of(network: &Network) -> Option<Self> {
        let is_plain = network.features().into_iter().all(|feature| match feature {
            Feature::Actions => true,
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers => false,
        });
        if !is_plain || network.has_parameters() {
            return None;
        }
        let mut initial = Marking::initial(network, &[]).tokens;
        initial.push(0);
        let arcs: usize = network.automata().iter().map(|automaton| automaton.arcs.len()).sum();
        let most = MOST_GROWTH * (network.events().len() + arcs);
        let mut net = Self { initial, transitions: Vec::new(), prefix: Vec::new(), expansions: Vec::new() };
        for event in network.event_ids() {
            for step in possible_steps(network, event) {
                let effects = net.effects(network, &step);
                if net.transitions.len() > most || !effects.iter().all(is_modest) {
                    return None;
                }
                net.transitions.push(Transition { effects, expansion: net.expansions.len(), length: 1 });
                net.expansions.push(Expansion::Step(step));
            }
        }
        Some(net)
    }

    fn effects(&self, network: &Network, step: &Step) -> Vec<Effect> {
        let failure = step.fails().then_some(Effect { counter: self.error(), at_least: 0, at_most: None, change: 1 });
        let mut effects = step.effects(network).chain(failure).collect_vec();
        effects.sort_unstable();
        effects
    }

    /// The place that counts the steps to ERROR.
    pub fn error(&self) -> PlaceId {
        PlaceId::new(self.initial.len() - 1)
    }

    /// The transitions of an event, for as long as the net is not reduced.
    pub fn transitions_of(&self, event: EventId) -> &[Transition] {
        let before = |end: u32| {
            self.expansions
                .partition_point(|expansion| matches!(expansion, Expansion::Step(step) if step.event.0 < end))
        };
        &self.transitions[before(event.0)..before(event.0 + 1)]
    }

    pub fn size(&self) -> usize {
        self.transitions.iter().map(|transition| 1 + transition.effects.len()).sum()
    }

    pub fn places(&self) -> impl Iterator<Item = PlaceId> + use<> {
        (0..self.initial.len()).map(PlaceId::new)
    }

    /// By place: the transitions that touch it, in order.
    pub fn columns(&self) -> Table<(usize, Effect)> {
        let entries = self.transitions.iter().enumerate().flat_map(|(number, transition)| {
            transition.effects.iter().map(move |&effect| (effect.counter.index(), (number, effect)))
        });
        Table::new(self.initial.len(), &entries.collect_vec())
    }

    /// Keeps the transitions whose entry is true.
    pub fn keep(&mut self, is_kept: &[bool]) {
        let mut is_kept = is_kept.iter();
        self.transitions.retain(|_| is_kept.next() != Some(&false));
    }

    /// Drops the effects that `is_wanted` rejects, and those that neither ask nor do anything.
    pub fn keep_effects(&mut self, mut is_wanted: impl FnMut(&mut Effect) -> bool) {
        for transition in &mut self.transitions {
            transition.effects.retain_mut(|effect| is_wanted(effect) && !is_idle(effect));
        }
    }

    /// One transition so many times, and then another. The second has no upper guard on a place that
    /// the first changes, and one that is repeated has none on a place that it changes itself.
    pub fn sequence(&mut self, parts: [(usize, i64); 2]) -> Option<Transition> {
        let [first, second] = parts.map(|(number, times)| {
            self.transitions[number].effects.iter().map(move |effect| Effect {
                at_least: effect.at_least - effect.change.min(0) * (times - 1),
                change: effect.change * times,
                ..*effect
            })
        });
        let effects =
            first.merge_join_by(second, |one, other| one.counter.cmp(&other.counter)).map(|pair| match pair {
                EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => only,
                EitherOrBoth::Both(early, late) => Effect {
                    counter: early.counter,
                    at_least: early.at_least.max(late.at_least - early.change),
                    at_most: early.at_most.into_iter().chain(late.at_most).min(),
                    change: early.change + late.change,
                },
            });
        let effects = effects.filter(|effect| !is_idle(effect)).collect_vec();
        let length = parts.iter().map(|&(number, times)| self.transitions[number].length * times).sum();
        (length <= LONGEST_EXPANSION && effects.iter().all(is_modest)).then(|| {
            self.expansions
                .push(Expansion::Sequence(parts.map(|(number, times)| (self.transitions[number].expansion, times))));
            Transition { effects, expansion: self.expansions.len() - 1, length }
        })
    }

    /// The network's steps for some expansions.
    pub fn steps(&self, expansions: impl DoubleEndedIterator<Item = ExpansionId>) -> Vec<Step> {
        let (mut pending, mut steps) = (expansions.rev().collect_vec(), Vec::new());
        while let Some(expansion) = pending.pop() {
            match &self.expansions[expansion] {
                Expansion::Step(step) => steps.push(step.clone()),
                Expansion::Sequence(parts) => {
                    pending.extend(parts.iter().rev().flat_map(|&(part, times)| (0..times).map(move |_| part)));
                }
            }
        }
        steps
    }
}

fn is_idle(effect: &Effect) -> bool {
    effect.at_least == 0 && effect.change == 0 && effect.at_most.is_none()
}

fn is_modest(effect: &Effect) -> bool {
    effect.at_least.max(effect.change.abs()).max(effect.at_most.unwrap_or(0)) <= LARGEST
}
