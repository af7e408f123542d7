//! The steps of a network on packed states. It must agree with [`Marking`].

use itertools::Itertools;

use super::layout::{Field, Layout, Slot};
use super::rules::{BLOCKED, Candidate, IRREGULAR, Rules};
use crate::engine::runs::step_changes;
use crate::model::{
    AutomatonId, Condition, EventId, Marking, Move, Network, Participant, PlaceId, StateId, Step, Valuation,
};

/// A counter is about to take a value that its field cannot hold.
#[derive(Clone, Copy, Debug)]
pub struct Overflow {
    counter: PlaceId,
    value: u64,
}

/// A network compiled for one layout.
#[derive(Debug)]
pub struct PackedNetwork<'a> {
    pub network: &'a Network,
    pub layout: Layout,
    pub initial: Vec<u64>,
    rules: Rules,
    /// The single automata that have events filed under their states, each with its first place.
    automata: Vec<(Field, usize)>,
    /// For each word, the bits of the counts that have events filed under them.
    anchor_bits: Vec<u64>,
    /// For each such bit, its place and the mask of its field.
    anchors: Vec<(usize, u64)>,
}

impl<'a> PackedNetwork<'a> {
    /// `parameters` are as for [`Marking::initial`].
    pub fn new(network: &'a Network, parameters: &[(PlaceId, i64)]) -> Self {
        let marking = Marking::initial(network, parameters);
        let layout = Layout::new(network, &marking);
        let initial = layout.pack(&marking);
        Self::with_layout(network, layout, initial)
    }

    fn with_layout(network: &'a Network, layout: Layout, initial: Vec<u64>) -> Self {
        let rules = Rules::new(network, &layout);
        let mut automata = Vec::new();
        let mut anchor_bits = vec![0; layout.words()];
        let mut anchors = vec![(0, 0); 64 * layout.words()];
        for place in (0..network.place_count()).filter(|&place| !rules.candidates[place].is_empty()) {
            match layout.slot(PlaceId::new(place)) {
                Slot::Is(field, state) => automata.push((field, place - state as usize)),
                Slot::Count(field) => {
                    anchor_bits[field.word] |= field.mask();
                    anchors[64 * field.word + field.shift as usize..][..field.width() as usize]
                        .fill((place, field.mask()));
                }
            }
        }
        automata.dedup_by_key(|&mut (_, first_place)| first_place);
        Self { network, layout, initial, rules, automata, anchor_bits, anchors }
    }

    /// The same network in a layout with room for the value, unless it is past 63 bits.
    pub fn widened(&self, overflow: Overflow) -> Option<Self> {
        let layout = self.layout.widened(self.network, overflow.counter, overflow.value)?;
        let mut initial = vec![0; layout.words()];
        layout.repacking(&self.layout)(&self.initial, &mut initial);
        Some(Self::with_layout(self.network, layout, initial))
    }

    #[inline(always)]
    pub fn has_failed(&self, state: &[u64]) -> bool {
        self.layout.failure().get(state) != 0
    }

    /// Whether every participant and counter and its guard allow the event, priority and ERROR aside.
    #[inline(always)]
    pub fn is_possible(&self, state: &[u64], event: EventId) -> bool {
        let rule = &self.rules.rules[event.index()];
        self.rules.tests[rule.guards.clone()].iter().all(|guard| guard.passes(state))
            && self.rules.tables[rule.tables.clone()].iter().all(|table| table.target(state) != BLOCKED)
            && rule.condition.as_ref().is_none_or(|guard| guard.holds(state))
            && (!rule.irregular || self.all_are_ready(state, event))
    }

    #[inline(never)]
    fn all_are_ready(&self, state: &[u64], event: EventId) -> bool {
        self.network.participants(event).iter().all(|participant| self.is_ready(state, participant))
    }

    /// Whether the participant has a move to make.
    pub fn is_ready(&self, state: &[u64], participant: &Participant) -> bool {
        self.find_move(state, participant, |_| true).is_some()
    }

    /// Replaces the list with the events that can be the next step.
    #[inline(always)]
    pub fn enabled(&self, state: &[u64], events: &mut Vec<EventId>) {
        events.clear();
        if self.has_failed(state) {
            return;
        }
        self.admit(state, &self.rules.unanchored, events);
        for &(field, first_place) in &self.automata {
            self.admit(state, &self.rules.candidates[first_place.wrapping_add(field.get(state) as usize)], events);
        }
        for ((&word, &bits), anchors) in state.iter().zip(&self.anchor_bits).zip(self.anchors.as_chunks::<64>().0) {
            let mut marked = word & bits;
            while marked != 0 {
                let (place, mask) = anchors[marked.trailing_zeros() as usize];
                self.admit(state, &self.rules.candidates[place], events);
                marked &= !mask;
            }
        }
        let is_preferred = |event: &EventId| self.rules.rules[event.index()].preferred;
        if !self.network.preferred.is_empty() && events.iter().any(is_preferred) {
            events.retain(is_preferred);
        }
    }

    #[inline(always)]
    fn admit(&self, state: &[u64], candidates: &[Candidate], events: &mut Vec<EventId>) {
        for candidate in candidates {
            if candidate.guard.passes(state) && self.is_possible(state, candidate.event) {
                events.push(candidate.event);
            }
        }
    }

    /// Appends a state to `targets` for each way in which an enabled event can happen.
    #[inline(always)]
    pub fn fire(&self, state: &[u64], event: EventId, targets: &mut Vec<u64>) -> Result<(), Overflow> {
        let rule = &self.rules.rules[event.index()];
        if !self.rules.tests[rule.rooms.clone()].iter().all(|room| room.passes(state)) {
            return Err(self.overflow(state, event));
        }
        let start = targets.len();
        targets.extend_from_slice(state);
        let target = &mut targets[start..];
        for &(word, addend) in &self.rules.additions[rule.additions.clone()] {
            target[word] = target[word].wrapping_add(addend);
        }
        let mut irregular = rule.irregular;
        for table in &self.rules.tables[rule.tables.clone()] {
            let local = table.target(state);
            irregular |= local == IRREGULAR;
            table.field.set(target, local.into());
        }
        if irregular {
            targets.truncate(start);
            self.fire_irregular(state, event, targets)?;
        }
        Ok(())
    }

    #[cold]
    fn overflow(&self, state: &[u64], event: EventId) -> Overflow {
        let raised = self.network.event(event).effects.iter().filter(|effect| effect.change > 0);
        raised
            .map(|effect| {
                let value = self.layout.field(effect.counter).get(state) + effect.change.cast_unsigned();
                Overflow { counter: effect.counter, value }
            })
            .find(|overflow| overflow.value > self.layout.field(overflow.counter).top)
            .expect("a test for room fails only if a counter outgrows its field")
    }

    /// Multiplies out the participants' moves, one participant at a time.
    #[inline(never)]
    fn fire_irregular(&self, state: &[u64], event: EventId, targets: &mut Vec<u64>) -> Result<(), Overflow> {
        if self.has_transfers(event) {
            return self.steps(state, event).try_for_each(|step| self.apply(state, &step, targets));
        }
        let (start, words) = (targets.len(), state.len());
        targets.extend_from_slice(state);
        for effect in &self.network.event(event).effects {
            self.layout.field(effect.counter).add(&mut targets[start..], effect.change);
        }
        for participant in self.network.participants(event) {
            let end = targets.len();
            self.find_move(state, participant, |local| {
                let copied = targets.len();
                targets.extend_from_within(start..end);
                for target in targets[copied..].chunks_exact_mut(words) {
                    self.make_move(target, participant.automaton, local);
                }
                false
            });
            targets.drain(start..end);
        }
        Ok(())
    }

    fn has_transfers(&self, event: EventId) -> bool {
        !self.network.event(event).transfers.is_empty()
    }

    /// Every way in which an enabled event can happen.
    fn steps(&self, state: &[u64], event: EventId) -> impl Iterator<Item = Step> {
        let choices = self.network.participants(event).iter().map(|participant| {
            let mut moves = Vec::new();
            self.find_move(state, participant, |local| {
                moves.push(local);
                false
            });
            moves
        });
        choices.multi_cartesian_product().map(move |moves| Step { event, moves: moves.into() })
    }

    /// Appends the state after a step, place by place.
    fn apply(&self, state: &[u64], step: &Step, targets: &mut Vec<u64>) -> Result<(), Overflow> {
        let start = targets.len();
        targets.extend_from_slice(state);
        let target = &mut targets[start..];
        for (participant, &local) in self.network.participants(step.event).iter().zip(&step.moves) {
            if self.network.automaton(participant.automaton).is_single() {
                self.make_move(target, participant.automaton, local);
            }
        }
        self.layout.failure().set(target, step.fails().into());
        for (place, change) in step_changes(self.network, step, |place| self.layout.tokens(state, place)) {
            if let Slot::Count(field) = self.layout.slot(place) {
                let value = u64::try_from(i128::from(field.get(state)) + change).unwrap_or(u64::MAX);
                if value > field.top {
                    return Err(Overflow { counter: place, value });
                }
                field.set(target, value);
            }
        }
        Ok(())
    }

    /// The state of a single automaton that has not failed.
    #[inline]
    pub fn local_state(&self, state: &[u64], id: AutomatonId) -> Option<StateId> {
        let automaton = self.network.automaton(id);
        let local = automaton.is_single().then(|| self.layout.local(id).get(state) as usize)?;
        (local < automaton.states.len()).then(|| StateId::new(local))
    }

    fn make_move(&self, state: &mut [u64], id: AutomatonId, local: Move) {
        let automaton = self.network.automaton(id);
        let fails = local.to == StateId::ERROR;
        if fails {
            self.layout.failure().set(state, 1);
        }
        if automaton.is_single() {
            self.layout.local(id).set(state, if fails { automaton.states.len() } else { local.to.index() } as u64);
        } else {
            self.layout.field(self.network.place_of(id, local.from)).add(state, -1);
            if !fails {
                self.layout.field(self.network.place_of(id, local.to)).add(state, 1);
            }
        }
    }

    /// The first of the participant's moves that is accepted, implicit ones to ERROR included.
    pub fn find_move(
        &self,
        state: &[u64],
        participant: &Participant,
        mut accept: impl FnMut(Move) -> bool,
    ) -> Option<Move> {
        let (id, automaton) = (participant.automaton, self.network.automaton(participant.automaton));
        let mut try_from = |from| self.network.moves_from(participant, from).find(|&local| accept(local));
        if automaton.is_single() {
            return try_from(StateId(self.layout.local(id).get(state) as u32));
        }
        let occupied = |&from: &StateId| self.layout.tokens(state, self.network.place_of(id, from)) > 0;
        (0..automaton.states.len()).map(StateId::new).filter(occupied).find_map(try_from)
    }

    /// The step by which the event leads from one state to the other, as it must.
    pub fn step(&self, source: &[u64], event: EventId, target: &[u64]) -> Step {
        if self.has_transfers(event) {
            let leads_there = |step: &Step| {
                let mut after = Vec::new();
                self.apply(source, step, &mut after).is_ok() && after == target
            };
            return self.steps(source, event).find(leads_there).expect("some step leads to the target");
        }
        let moves = self.network.participants(event).iter().map(|participant| {
            let id = participant.automaton;
            let change = |local| {
                let place = self.network.place_of(id, local);
                self.layout.tokens(target, place) - self.layout.tokens(source, place)
            };
            let states = || (0..self.network.automaton(id).states.len()).map(StateId::new);
            let fits = |Move { from, to }| match to {
                StateId::ERROR => change(from) == -1 && states().all(|local| change(local) <= 0),
                _ if from != to => change(from) == -1 && change(to) == 1,
                _ if self.network.automaton(id).is_single() => change(from) == 0,
                _ => states().all(|local| change(local) == 0),
            };
            self.find_move(source, participant, fits).expect("some move leads to the target")
        });
        Step { event, moves: moves.collect() }
    }

    /// A state as conditions see it, with every count at zero.
    pub fn view<'s>(&'s self, state: &'s [u64]) -> View<'s> {
        View { packed: self, state }
    }
}

/// One packed state as a [`Valuation`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    packed: &'a PackedNetwork<'a>,
    state: &'a [u64],
}

impl View<'_> {
    /// The truth of a condition without counts, given the enabled events. It adds its cost to `work`.
    pub fn holds(
        &self,
        condition: &Condition,
        mut enabled: impl ExactSizeIterator<Item = EventId> + Clone,
        work: &mut usize,
    ) -> bool {
        *work += 4;
        match condition {
            Condition::Not(inner) => !self.holds(inner, enabled, work),
            Condition::All(parts) => parts.iter().all(|part| self.holds(part, enabled.clone(), work)),
            Condition::Any(parts) => parts.iter().any(|part| self.holds(part, enabled.clone(), work)),
            Condition::Stuck => enabled.len() == 0 && !self.failed(),
            Condition::Failed => self.failed(),
            Condition::Enabled(events) => {
                *work += 4 * enabled.len().min(events.iter().len());
                if enabled.len() < events.iter().len() {
                    enabled.any(|event| events.contains(event))
                } else {
                    condition.holds(self)
                }
            }
            Condition::NonNegative(sum) => {
                *work += sum.tokens.len();
                sum.value(self) >= 0
            }
        }
    }
}

impl Valuation for View<'_> {
    fn count(&self, _: EventId) -> i64 {
        0
    }

    #[inline]
    fn tokens(&self, place: PlaceId) -> i64 {
        self.packed.layout.tokens(self.state, place)
    }

    fn enabled(&self, event: EventId) -> bool {
        let preferred = &self.packed.network.preferred;
        let is_possible = |event| self.packed.is_possible(self.state, event);
        !self.failed() && is_possible(event) && (preferred.contains(event) || !preferred.iter().any(is_possible))
    }

    fn stuck(&self) -> bool {
        !self.failed() && !self.packed.network.event_ids().any(|event| self.packed.is_possible(self.state, event))
    }

    fn failed(&self) -> bool {
        self.packed.has_failed(self.state)
    }
}
