//! A run in the making, with the counts that it still has to use.

use std::collections::VecDeque;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::kernel::encode::{Class, FlowKind, Incidence};
use crate::model::trace::Runner;
use crate::model::{Condition, EventId, Marking, Move, StateId, Step};

/// Transfers can double a count at each step, so none is made of more tokens than this.
const MOST_TRANSFERRED: i64 = 1 << 40;

#[derive(Clone)]
pub struct PartialRun<'a> {
    pub incidence: &'a Incidence,
    pub runner: Runner<'a>,
    /// By flow.
    pub remaining: Vec<i64>,
    /// By place, the remaining uses of the flows that need a token in it.
    pub demand: Vec<i128>,
    events_left: i128,
    /// For each step with transfers, the marking before it.
    undo: Vec<Marking>,
}

impl<'a> PartialRun<'a> {
    pub fn new(incidence: &'a Incidence, runner: Runner<'a>, flows: Vec<i64>) -> Self {
        let mut partial = Self {
            incidence,
            runner,
            remaining: vec![0; flows.len()],
            demand: vec![0; incidence.place_count()],
            events_left: 0,
            undo: Vec::new(),
        };
        for (flow, count) in flows.into_iter().enumerate().filter(|&(_, count)| count > 0) {
            partial.charge_flow(flow, -count);
        }
        partial
    }

    pub fn is_done(&self) -> bool {
        self.events_left == 0
    }

    pub fn events_left(&self) -> i128 {
        self.events_left
    }

    /// The events that are still to happen.
    pub fn wanted_events(&self) -> impl Iterator<Item = EventId> + '_ {
        self.incidence.network.event_ids().filter(|event| self.remaining[event.index()] > 0)
    }

    pub fn is_guard_true(&self, event: EventId) -> bool {
        self.runner.network.event(event).guard.holds_of_tokens(&|place| self.runner.marking.tokens[place.index()])
    }

    /// Whether the counts still have the event, and its guard and its transfers allow it.
    pub fn may_take(&self, event: EventId) -> bool {
        let mut transferred = self.runner.network.event(event).transferred();
        self.remaining[event.index()] > 0
            && self.is_guard_true(event)
            && transferred.all(|place| self.runner.marking.tokens[place.index()] <= MOST_TRANSFERRED)
    }

    /// Whether a move is one that the counts still have.
    pub fn is_wanted(&self, class: &Class, local: Move) -> bool {
        local.to != StateId::ERROR && class.flow_of(local).is_none_or(|flow| self.remaining[flow] > 0)
    }

    /// A step of the event that the counts still have, priority aside, with each participant's move
    /// of the highest merit.
    pub fn wanted_step<Merit: Ord>(&self, event: EventId, mut merit: impl FnMut(usize) -> Merit) -> Option<Step> {
        let (network, marking) = (self.runner.network, &self.runner.marking);
        let mut guards = network.event(event).effects.iter();
        if !self.may_take(event) || !guards.all(|effect| effect.allows(marking.tokens[effect.counter.index()])) {
            return None;
        }
        let moves = network.participants(event).iter().zip(self.incidence.participant_classes(event)).map(
            |(participant, class)| {
                let wanted = marking.moves(network, participant).filter(|&local| self.is_wanted(class, local));
                wanted.max_by_key(|&local| merit(class.flow_of(local).unwrap_or(event.index())))
            },
        );
        Some(Step { event, moves: moves.collect::<Option<_>>()? })
    }

    /// Whether priority lets a possible event happen.
    pub fn is_unopposed(&self, event: EventId) -> bool {
        self.runner.network.preferred.is_empty() || self.runner.marking.is_enabled(self.runner.network, event)
    }

    /// Takes an enabled step.
    pub fn take(&mut self, step: &Step) {
        self.runner.marking.apply(self.runner.network, step);
        self.runner.counts[step.event.index()] += 1;
        self.charge(step, 1);
    }

    /// Takes an enabled step that may have to be taken back.
    pub fn try_out(&mut self, step: &Step) {
        if !self.runner.network.event(step.event).transfers.is_empty() {
            self.undo.push(self.runner.marking.clone());
        }
        self.take(step);
    }

    pub fn take_back(&mut self, step: &Step) {
        let network = self.runner.network;
        match self.undo.pop_if(|_| !network.event(step.event).transfers.is_empty()) {
            Some(before) => self.runner.marking = before,
            None => self.runner.marking.undo(network, step),
        }
        self.runner.counts[step.event.index()] -= 1;
        self.charge(step, -1);
    }

    /// Books so many uses of a step.
    pub fn charge(&mut self, step: &Step, times: i64) {
        let incidence = self.incidence;
        incidence.flows_of(step).for_each(|flow| self.charge_flow(flow, times));
    }

    fn charge_flow(&mut self, flow: usize, times: i64) {
        // No more is charged than remains, and no count is past the program's limit.
        self.remaining[flow] -= times;
        let change = -i128::from(times);
        if flow < self.incidence.event_count() {
            self.events_left += change;
        }
        for effect in self.incidence.effects[flow].iter().filter(|effect| effect.at_least > 0) {
            self.demand[effect.counter.index()] += change;
        }
    }
}

/// The events that may be possible. One that is found not to be is dropped until a place that it
/// needs changes in its favour, so that a step costs only as much as it touches.
#[derive(Clone)]
pub struct Worklist {
    pub events: VecDeque<EventId>,
    listed: FixedBitSet,
    /// Two lists a place: the events that wait for it to rise, and to fall.
    waiting: Rc<[SmallVec<[EventId; 2]>]>,
}

impl Worklist {
    /// An worklist for the events of the flows that `is_relevant` picks.
    pub fn new(incidence: &Incidence, is_relevant: impl Fn(usize) -> bool) -> Self {
        let mut waiting = vec![SmallVec::<[_; 2]>::new(); 2 * incidence.place_count()];
        for flow in (0..incidence.flow_count()).filter(|&flow| is_relevant(flow)) {
            let own = [EventId::new(flow)];
            let events = match incidence.kind(flow) {
                FlowKind::Arc(class) => &incidence.classes[class].events[..],
                FlowKind::Transfer(..) => continue,
                FlowKind::Event(event) => {
                    for atom in incidence.network.event(event).guard.atoms() {
                        let Condition::NonNegative(sum) = atom else { continue };
                        for &(place, weight) in &sum.tokens {
                            waiting[2 * place.index() + usize::from(weight < 0)].push(event);
                        }
                    }
                    &own[..]
                }
            };
            for effect in &incidence.effects[flow] {
                for (waits, side) in [(effect.at_least > 0, 0), (effect.at_most.is_some(), 1)] {
                    if waits {
                        let list: &mut SmallVec<_> = &mut waiting[2 * effect.counter.index() + side];
                        list.extend(events.iter().copied().filter(|event| is_relevant(event.index())));
                    }
                }
            }
        }
        let mut worklist = Self {
            events: VecDeque::new(),
            listed: FixedBitSet::with_capacity(incidence.event_count()),
            waiting: waiting.into(),
        };
        incidence.network.event_ids().filter(|event| is_relevant(event.index())).for_each(|event| worklist.push(event));
        worklist
    }

    pub fn push(&mut self, event: EventId) {
        if !self.listed.put(event.index()) {
            self.events.push_back(event);
        }
    }

    /// Takes out the event at a position; the order survives only if that is the front.
    pub fn remove(&mut self, position: usize) -> Option<EventId> {
        self.events.swap_remove_front(position).inspect(|event| self.listed.remove(event.index()))
    }

    /// Lists the events that a step may have made possible.
    pub fn wake(&mut self, incidence: &Incidence, step: &Step) {
        let waiting = Rc::clone(&self.waiting);
        let flows = incidence.flows_of(step).chain(incidence.transfers_of(step.event).map(|(flow, _)| flow));
        for effect in flows.flat_map(|flow| &incidence.effects[flow]).filter(|effect| effect.change != 0) {
            waiting[2 * effect.counter.index() + usize::from(effect.change < 0)]
                .iter()
                .for_each(|&event| self.push(event));
        }
    }
}
