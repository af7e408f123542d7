//! Follows every state that a network may be in, given only some of its events.
//!
//! An unobserved step is put off until an observed event may depend on it. That is sound because steps that share no
//! process and no counter commute, and it keeps the sets small where many processes each have hidden steps.

use std::rc::Rc;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::Budget;
use crate::model::{Condition, EventId, Marking, Network, Place, StateId, Step};

/// More possible states than this make every further event too slow to be of use.
pub const MOST_STATES: usize = 100_000;
/// The bytes that remembered successors may take before they are forgotten.
const MEMO_BYTES: usize = 8 << 20;
/// Past so many events and steps, a remembered successor is quicker than looking for the only way on.
const MOST_FORCED: usize = 32;

/// Every state that the network may be in is one of these, or follows one by unobserved steps.
pub type States = Rc<Vec<Marking>>;

/// Why the states could not be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outgrown {
    States,
    Memory,
    Time,
    /// A counter passed 64 bits.
    Count,
}

/// The events that a log knows by one name.
struct Symbol {
    events: Vec<EventId>,
    /// The classes of unobserved events on which they may depend.
    classes: Vec<usize>,
}

pub struct Monitor<'a> {
    network: &'a Network,
    budget: &'a Budget,
    symbols: Vec<Symbol>,
    /// Unobserved events of different classes commute.
    classes: Vec<Vec<EventId>>,
    known: FxHashSet<States>,
    /// By the address of a set, which the entry keeps alive.
    memo: FxHashMap<(*const Vec<Marking>, usize), (States, States)>,
    memo_bytes: usize,
}

impl<'a> Monitor<'a> {
    /// Each of `symbols` has the events of one name. All others are unobserved.
    pub fn new(network: &'a Network, symbols: Vec<Vec<EventId>>, budget: &'a Budget) -> Self {
        let observed: FxHashSet<_> = symbols.iter().flatten().copied().collect();
        let unobserved = network.event_ids().filter(|event| !observed.contains(event)).collect_vec();
        // Under priority every event depends on every other, as if through one more place.
        let everything = Some(network.place_count()).filter(|_| !network.preferred.is_empty());
        let places = |event| footprint(network, event).chain(everything);
        let mut joined = UnionFind::new(network.place_count() + 1);
        for &event in &unobserved {
            for (one, other) in places(event).tuple_windows() {
                joined.union(one, other);
            }
        }
        let class_of = joined.into_labeling();
        let mut classes = vec![Vec::new(); class_of.len()];
        for &event in &unobserved {
            if let Some(place) = places(event).next() {
                classes[class_of[place]].push(event);
            }
        }
        let symbol = |events: Vec<EventId>| {
            let near = events.iter().flat_map(|&event| places(event)).map(|place| class_of[place]);
            Symbol { classes: near.filter(|&class| !classes[class].is_empty()).sorted().dedup().collect(), events }
        };
        let symbols = symbols.into_iter().map(symbol).collect();
        Self { network, budget, symbols, classes, known: <_>::default(), memo: <_>::default(), memo_bytes: 0 }
    }

    pub fn events(&self, symbol: usize) -> &[EventId] {
        &self.symbols[symbol].events
    }

    fn unobserved(&self, symbol: usize) -> impl Iterator<Item = EventId> + Clone {
        self.symbols[symbol].classes.iter().flat_map(|&class| &self.classes[class]).copied()
    }

    /// Says whether the symbol can come next, and if so moves the states on.
    pub fn advance(&mut self, states: &mut States, symbol: usize) -> Result<bool, Outgrown> {
        if states.len() == 1 && self.force(states, symbol)? {
            return Ok(true);
        }
        if self.memo_bytes > MEMO_BYTES {
            (self.known, self.memo, self.memo_bytes) = <_>::default();
        }
        if Rc::strong_count(states) == 1 {
            *states = self.intern(Rc::clone(states));
        }
        let key = (Rc::as_ptr(states), symbol);
        let next = match self.memo.get(&key) {
            Some((_, next)) => Rc::clone(next),
            None => {
                let next = self.successors(states, symbol)?;
                let next = self.intern(Rc::new(next));
                self.memo.insert(key, (Rc::clone(states), Rc::clone(&next)));
                self.memo_bytes += self.bytes(states.len() + next.len());
                next
            }
        };
        let fits = !next.is_empty();
        if fits {
            *states = next;
        }
        Ok(fits)
    }

    /// Whether the symbol could come next.
    pub fn allows(&self, states: &States, symbol: usize) -> Result<bool, Outgrown> {
        let is_enabled =
            |state: &Marking| self.events(symbol).iter().any(|&event| state.is_enabled(self.network, event));
        Ok(states.iter().any(is_enabled)
            || !self.symbols[symbol].classes.is_empty() && self.closure(states, symbol)?.iter().any(is_enabled))
    }

    /// Changes the one state in place, if there is just one way on until the symbol has happened.
    fn force(&self, states: &mut States, symbol: usize) -> Result<bool, Outgrown> {
        let network = self.network;
        let events = self.events(symbol).iter().copied().chain(self.unobserved(symbol));
        if self.symbols[symbol].classes.iter().map(|&class| self.classes[class].len()).sum::<usize>() > MOST_FORCED {
            return Ok(false);
        }
        let mut taken: Vec<Step> = Vec::new();
        while taken.len() < MOST_FORCED {
            let Ok(event) = events.clone().filter(|&event| states[0].is_enabled(network, event)).exactly_one() else {
                break;
            };
            let is_observed = self.events(symbol).contains(&event);
            // A transfer could not be taken back.
            let step = only_step(network, &states[0], event)
                .filter(|_| is_observed || network.event(event).transfers.is_empty());
            let Some(step) = step else { break };
            Rc::make_mut(states)[0].try_apply(network, &step).ok_or(Outgrown::Count)?;
            if is_observed {
                return Ok(true);
            }
            taken.push(step);
        }
        for step in taken.iter().rev() {
            Rc::make_mut(states)[0].undo(network, step);
        }
        Ok(false)
    }

    fn after(
        &self,
        state: &Marking,
        events: impl Iterator<Item = EventId>,
        mut visit: impl FnMut(Marking),
    ) -> Result<(), Outgrown> {
        for event in events.filter(|&event| state.is_enabled(self.network, event)) {
            for step in state.steps(self.network, event) {
                let mut next = state.clone();
                next.try_apply(self.network, &step).ok_or(Outgrown::Count)?;
                visit(next);
            }
        }
        Ok(())
    }

    /// The states, and all that follow them by unobserved steps on which the symbol may depend.
    pub fn closure(&self, states: &[Marking], symbol: usize) -> Result<Vec<Marking>, Outgrown> {
        let mut found: FxHashSet<_> = states.iter().cloned().collect();
        let (mut all, mut expanded) = (states.to_vec(), 0);
        while let Some(state) = all.get(expanded).cloned() {
            self.after(&state, self.unobserved(symbol), |next| {
                if found.insert(next.clone()) {
                    all.push(next);
                }
            })?;
            expanded += 1;
            self.within_limits(all.len(), expanded)?;
        }
        Ok(all)
    }

    fn successors(&self, states: &[Marking], symbol: usize) -> Result<Vec<Marking>, Outgrown> {
        let mut next = FxHashSet::default();
        for (position, state) in (1..).zip(self.closure(states, symbol)?) {
            self.after(&state, self.events(symbol).iter().copied(), |state| _ = next.insert(state))?;
            self.within_limits(next.len(), position)?;
        }
        Ok(next.into_iter().sorted_unstable_by(|a, b| a.tokens.cmp(&b.tokens)).collect())
    }

    fn within_limits(&self, states: usize, expanded: usize) -> Result<(), Outgrown> {
        match expanded.is_multiple_of(64) {
            _ if states > MOST_STATES => Err(Outgrown::States),
            true if !self.budget.proceed() => Err(Outgrown::Time),
            true if !self.budget.has_room_for(self.bytes(states)) => Err(Outgrown::Memory),
            _ => Ok(()),
        }
    }

    fn intern(&mut self, states: States) -> States {
        if let Some(known) = self.known.get(&states) {
            return Rc::clone(known);
        }
        self.memo_bytes += self.bytes(states.len());
        self.known.insert(Rc::clone(&states));
        states
    }

    fn bytes(&self, states: usize) -> usize {
        states * (size_of::<Marking>() + 64 + 8 * self.network.place_count())
    }
}

/// The counters and the automata that an event reads or changes, each automaton by its first place.
fn footprint(network: &Network, id: EventId) -> impl Iterator<Item = usize> {
    let event = network.event(id);
    let sums =
        event.guard.atoms().filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some(sum) } else { None });
    let read = sums.flat_map(|sum| &sum.tokens).map(|&(place, _)| place);
    let places = event.effects.iter().map(|effect| effect.counter).chain(event.transferred()).chain(read);
    let first = |automaton| network.place_of(automaton, StateId::INITIAL).index();
    let owners = places.map(move |place| match network.place(place) {
        Place::Counter(counter) => counter,
        Place::State(automaton, _) => first(automaton),
    });
    owners.chain(network.participants(id).iter().map(move |participant| first(participant.automaton)))
}

fn only_step(network: &Network, state: &Marking, event: EventId) -> Option<Step> {
    let moves =
        network.participants(event).iter().map(|participant| state.moves(network, participant).exactly_one().ok());
    Some(Step { event, moves: moves.collect::<Option<_>>()? })
}
