//! Events compiled for one layout: tests on words, additions to words, and tables of local moves.

use std::ops::Range;

use itertools::Itertools;

use super::guards::PackedGuard;
use super::layout::{Field, Layout};
use crate::model::{Effect, EventId, LocalArc, Network, Participant, PlaceId, Role, StateId, Table};

/// In a table: the participant has no arc from this state.
pub const BLOCKED: u32 = u32::MAX;
/// In a table: the participant has several arcs from this state, or fails.
pub const IRREGULAR: u32 = u32::MAX - 1;
/// A table with more entries than this for each arc is not worth its memory.
const SPARSEST: usize = 32;

/// A range for one field, or exact values for several fields of one word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Test {
    word: usize,
    mask: u64,
    low: u64,
    span: u64,
}

impl Test {
    const NEVER: Self = Self { word: 0, mask: 0, low: 1, span: 0 };

    #[inline(always)]
    pub fn passes(&self, state: &[u64]) -> bool {
        (state[self.word] & self.mask).wrapping_sub(self.low) <= self.span
    }

    /// Adds the demand that a field be in a range to the tests from `first` on.
    fn require(tests: &mut Vec<Self>, first: usize, field: Field, low: i64, high: i64) {
        let high = high.min(field.top.cast_signed());
        if low > high {
            return tests.push(Self::NEVER);
        }
        let (low, span) = (low.cast_unsigned() << field.shift, (high - low).cast_unsigned() << field.shift);
        match tests[first..].last_mut() {
            _ if span == field.mask() => {}
            Some(last) if span == 0 && last.span == 0 && last.word == field.word && last.mask != 0 => {
                last.mask |= field.mask();
                last.low |= low;
            }
            _ => tests.push(Self { word: field.word, mask: field.mask(), low, span }),
        }
    }
}

/// The moves of a single automaton for one event, by local state.
#[derive(Clone, Debug)]
pub struct MoveTable {
    pub field: Field,
    first_state: usize,
    targets: Box<[u32]>,
    elsewhere: u32,
}

impl MoveTable {
    /// The next local state, [`BLOCKED`] or [`IRREGULAR`].
    #[inline(always)]
    pub fn target(&self, state: &[u64]) -> u32 {
        let position = (self.field.get(state) as usize).wrapping_sub(self.first_state);
        self.targets.get(position).copied().unwrap_or(self.elsewhere)
    }

    fn new(field: Field, arcs: &[LocalArc], role: Role) -> Option<Self> {
        let first_state = arcs.first().map_or(0, |arc| arc.from.index());
        let size = arcs.last().map_or(0, |arc| arc.from.index() + 1) - first_state;
        if size > SPARSEST * (arcs.len() + 2) {
            return None;
        }
        let elsewhere = if role == Role::Property { IRREGULAR } else { BLOCKED };
        let mut targets = vec![elsewhere; size].into_boxed_slice();
        for group in arcs.chunk_by(|left, right| left.from == right.from) {
            targets[group[0].from.index() - first_state] = match group {
                [only] if only.to != StateId::ERROR => only.to.0,
                _ => IRREGULAR,
            };
        }
        Some(Self { field, first_state, targets, elsewhere })
    }
}

/// One event's share of each list in [`Rules`].
#[derive(Clone, Debug)]
pub struct Rule {
    pub guards: Range<usize>,
    /// Tests that the counters have the bits for their new values.
    pub rooms: Range<usize>,
    pub additions: Range<usize>,
    pub tables: Range<usize>,
    /// Some participant is in neither the guards nor the tables, or tokens are transferred.
    pub irregular: bool,
    /// Its guard on counts.
    pub condition: Option<Box<PackedGuard>>,
    pub preferred: bool,
}

/// An event to consider, with its first guard at hand.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub guard: Test,
    pub event: EventId,
}

/// Every event's rule, and each event filed under places of which it needs one to be marked.
#[derive(Debug)]
pub struct Rules {
    pub rules: Vec<Rule>,
    pub tests: Vec<Test>,
    pub additions: Vec<(usize, u64)>,
    pub tables: Vec<MoveTable>,
    /// Events that need no particular place.
    pub unanchored: Vec<Candidate>,
    /// By place.
    pub candidates: Table<Candidate>,
}

impl Rules {
    pub fn new(network: &Network, layout: &Layout) -> Self {
        let (rules, tests, additions, tables, unanchored) = Default::default();
        let mut rules = Self { rules, tests, additions, tables, unanchored, candidates: Table::new(0, &[]) };
        let mut demand = vec![0; network.counters().len()];
        let effects = network.events().iter().flat_map(|event| &event.effects);
        effects.filter(|effect| effect.at_least > 0).for_each(|effect| demand[effect.counter.index()] += 1);
        let mut filed = Vec::new();
        for event in network.event_ids() {
            let rule = rules.compile(network, layout, event);
            let candidate =
                Candidate { guard: rules.tests[rule.guards.clone()].first().copied().unwrap_or_default(), event };
            rules.rules.push(rule);
            match anchors(network, event, &demand) {
                Some(places) => filed.extend(places.into_iter().map(|place| (place.index(), candidate))),
                None => rules.unanchored.push(candidate),
            }
        }
        rules.candidates = Table::new(network.place_count(), &filed);
        rules
    }

    fn compile(&mut self, network: &Network, layout: &Layout, event: EventId) -> Rule {
        let (first_guard, first_addition, first_table) = (self.tests.len(), self.additions.len(), self.tables.len());
        let effects = network.event(event).effects.iter().sorted_by_key(|effect| effect.counter);
        let mut changes = Vec::new();
        for effect in effects.clone() {
            let field = layout.field(effect.counter);
            Test::require(&mut self.tests, first_guard, field, effect.at_least, effect.at_most.unwrap_or(i64::MAX));
            changes.push((field, effect.change));
        }
        let transfers = network.event(event).transferred().collect_vec();
        let mut irregular = !transfers.is_empty();
        for participant in network.participants(event) {
            let (id, automaton) = (participant.automaton, network.automaton(participant.automaton));
            match sole_arc(network, participant) {
                Some(arc) if automaton.is_single() => {
                    let (from, to) = (i64::from(arc.from.0), i64::from(arc.to.0));
                    Test::require(&mut self.tests, first_guard, layout.local(id), from, from);
                    changes.push((layout.local(id), to - from));
                }
                Some(arc) => {
                    let [from, to] = [arc.from, arc.to].map(|state| layout.field(network.place_of(id, state)));
                    Test::require(&mut self.tests, first_guard, from, 1, i64::MAX);
                    changes.extend([(from, -1), (to, 1)]);
                }
                None if automaton.is_single() => {
                    let table = MoveTable::new(layout.local(id), network.arcs(participant), automaton.role);
                    irregular |= table.is_none();
                    self.tables.extend(table);
                }
                None => irregular = true,
            }
        }
        for (field, change) in changes.into_iter().filter(|&(_, change)| change != 0) {
            let addend = change.cast_unsigned() << field.shift;
            match self.additions[first_addition..].last_mut() {
                Some((word, sum)) if *word == field.word => *sum = sum.wrapping_add(addend),
                _ => self.additions.push((field.word, addend)),
            }
        }
        let first_room = self.tests.len();
        for effect in effects.filter(|effect| effect.change > 0 && transfers.is_empty()) {
            let field = layout.field(effect.counter);
            Test::require(&mut self.tests, first_room, field, 0, field.top.cast_signed() - effect.change);
        }
        Rule {
            guards: first_guard..first_room,
            rooms: first_room..self.tests.len(),
            additions: first_addition..self.additions.len(),
            tables: first_table..self.tables.len(),
            irregular,
            condition: network
                .event(event)
                .has_guard()
                .then(|| Box::new(PackedGuard::new(network, layout, &network.event(event).guard))),
            preferred: network.preferred.contains(event),
        }
    }
}

/// The participant's move, if it has only one and that is not to ERROR.
fn sole_arc<'a>(network: &'a Network, participant: &Participant) -> Option<&'a LocalArc> {
    let implicit = network.automaton(participant.automaton).role == Role::Property;
    network.arcs(participant).iter().exactly_one().ok().filter(|arc| arc.to != StateId::ERROR && !implicit)
}

/// Places of which exactly one is marked whenever the event is possible, chosen to be marked seldom.
fn anchors(network: &Network, event: EventId, demand: &[usize]) -> Option<Vec<PlaceId>> {
    let automaton = |participant: &Participant| network.automaton(participant.automaton);
    let blocks = |participant: &&Participant| {
        automaton(participant).role != Role::Property
            && (automaton(participant).is_single() || network.arcs(participant).len() <= 1)
    };
    let share =
        |participant: &&Participant| (network.arcs(participant).len() << 20) / automaton(participant).states.len();
    if let Some(participant) = network.participants(event).iter().filter(blocks).min_by_key(share) {
        let sources = network.arcs(participant).iter().map(|arc| arc.from).dedup();
        return Some(sources.map(|state| network.place_of(participant.automaton, state)).collect());
    }
    let likelihood = |effect: &&Effect| {
        let counter = effect.counter.index();
        (network.counters()[counter].initial >= effect.at_least, effect.change >= 0, demand[counter])
    };
    let inputs = network.event(event).effects.iter().filter(|effect| effect.at_least > 0);
    inputs.min_by_key(likelihood).map(|effect| vec![effect.counter])
}
