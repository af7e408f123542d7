//! Extends a run to one goal after another, by short searches that are steered towards each.
//!
//! A search that fails proves nothing: the goal is then left to the other engines.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::engine::Budget;
use crate::model::{AutomatonId, Condition, EventId, Linear, Marking, Move, Network, Place, PlaceId, Step};

/// The steps that one search may try, in each pass over the goals. Near goals come first, so that runs stay short.
const PASSES: [usize; 4] = [8, 64, 64, 512];

/// The events and steps that are looked at in one state.
const MOST_WAYS: usize = 4096;

/// What a run must do to cover a goal.
#[derive(Clone, Debug)]
pub enum Target {
    /// One of these events happens, and if a move is given, its process makes it.
    Step(Vec<EventId>, Option<(AutomatonId, Move)>),
    /// The place has a token.
    Token(PlaceId),
}

impl Target {
    /// True where the goal is met, or can be by the next step.
    pub fn condition(&self, network: &Network) -> Condition {
        let has_token = |place| Condition::at_least(Linear { tokens: vec![(place, 1)], ..Linear::default() }, 1);
        match self {
            Self::Step(events, local) => {
                let source = local.map(|(automaton, local)| has_token(network.place_of(automaton, local.from)));
                Condition::all([Condition::Enabled(events.iter().copied().collect())].into_iter().chain(source))
            }
            Self::Token(place) => has_token(*place),
        }
    }

    /// The marking is the one after the step.
    fn is_met(&self, network: &Network, step: &Step, marking: &Marking) -> bool {
        match self {
            Self::Step(events, local) => {
                let movers = network.participants(step.event).iter().map(|participant| participant.automaton);
                events.contains(&step.event)
                    && local.is_none_or(|local| movers.zip(step.moves.iter().copied()).contains(&local))
            }
            Self::Token(place) => marking.tokens[place.index()] > 0,
        }
    }
}

pub struct Tour<'a> {
    network: &'a Network,
    targets: &'a [Target],
    budget: &'a Budget,
    /// The goals that an event, or a change to a place, may meet.
    goals_of_event: Vec<Vec<usize>>,
    goal_of_place: Vec<Option<usize>>,
    /// By place: the events that take a process from a local state, or that change a counter.
    movers: Vec<Vec<EventId>>,
}

impl<'a> Tour<'a> {
    pub fn new(network: &'a Network, targets: &'a [Target], budget: &'a Budget) -> Self {
        let mut movers = vec![Vec::new(); network.place_count()];
        for event in network.event_ids() {
            for place in network.event(event).transferred() {
                movers[place.index()].push(event);
            }
            for effect in network.event(event).effects.iter().filter(|effect| effect.change != 0) {
                movers[effect.counter.index()].push(event);
            }
            for participant in network.participants(event) {
                for arc in network.arcs(participant).iter().filter(|arc| arc.from != arc.to) {
                    movers[network.place_of(participant.automaton, arc.from).index()].push(event);
                }
            }
        }
        let (mut goals_of_event, mut goal_of_place) =
            (vec![Vec::new(); network.events().len()], vec![None; movers.len()]);
        for (goal, target) in targets.iter().enumerate() {
            match target {
                Target::Step(events, _) => events.iter().for_each(|event| goals_of_event[event.index()].push(goal)),
                Target::Token(place) => goal_of_place[place.index()] = Some(goal),
            }
        }
        Self { network, targets, budget, goals_of_event, goal_of_place, movers }
    }

    /// The goals that are met before any step.
    pub fn met_at(&self, start: &Marking) -> Vec<usize> {
        self.targets
            .iter()
            .positions(|target| matches!(target, Target::Token(place) if start.tokens[place.index()] > 0))
            .collect()
    }

    /// Takes the step, and gives the goals that it meets.
    pub fn take(&self, marking: &mut Marking, step: &Step) -> Vec<usize> {
        marking.apply(self.network, step);
        let places =
            step.effects(self.network).map(|effect| effect.counter).chain(self.network.event(step.event).transferred());
        let goals = places
            .filter_map(|place| self.goal_of_place[place.index()])
            .chain(self.goals_of_event[step.event.index()].iter().copied());
        goals.filter(|&goal| self.targets[goal].is_met(self.network, step, marking)).collect()
    }

    /// Further steps that meet as many of the open goals as they easily can. Those are then no longer open.
    pub fn extend(&self, marking: &mut Marking, is_open: &mut [bool]) -> Vec<Step> {
        let mut steps = Vec::new();
        // ERROR ends the run, so it comes last.
        for (effort, may_fail) in PASSES.map(|effort| (effort, false)).into_iter().chain([(PASSES[1], true)]) {
            for goal in 0..self.targets.len() {
                if !is_open[goal] || marking.failed || !self.budget.proceed() {
                    continue;
                }
                for step in self.search(marking, goal, effort, may_fail).unwrap_or_default() {
                    for met in self.take(marking, &step) {
                        is_open[met] = false;
                    }
                    steps.push(step);
                }
            }
        }
        steps
    }

    /// Steps from here that meet the goal. The marking ends as it began.
    pub fn way_to(&self, marking: &mut Marking, goal: usize) -> Option<Vec<Step>> {
        self.search(marking, goal, PASSES[PASSES.len() - 1], true)
    }

    /// A breadth-first search that keeps paths, since a copy of a large marking costs more than a few steps.
    fn search(&self, marking: &mut Marking, goal: usize, effort: usize, may_fail: bool) -> Option<Vec<Step>> {
        let (network, target) = (self.network, &self.targets[goal]);
        let mut paths = vec![(Vec::new(), 0_u64)];
        let mut seen = FxHashSet::from_iter([0]);
        let mut expanded = 0;
        while let Some((path, hash)) = paths.get(expanded).cloned() {
            expanded += 1;
            let last = self.visit(marking, &path, |marking| {
                let events = self.helpful(marking, target);
                for step in events.iter().flat_map(|&event| marking.steps(network, event)).take(MOST_WAYS).collect_vec()
                {
                    let is_met =
                        self.visit(marking, std::slice::from_ref(&step), |after| target.is_met(network, &step, after));
                    if is_met && (may_fail || !step.fails()) {
                        return Some(step);
                    }
                    let hash = hash.wrapping_add(fingerprint(network, &step));
                    if !step.fails() && paths.len() < effort && seen.insert(hash) {
                        paths.push(([path.clone(), vec![step]].concat(), hash));
                    }
                }
                None
            });
            if let Some(last) = last {
                return Some([path, vec![last]].concat());
            }
        }
        None
    }

    /// Looks at the marking after the steps, and then takes them back.
    fn visit<T>(&self, marking: &mut Marking, steps: &[Step], look: impl FnOnce(&mut Marking) -> T) -> T {
        let saved =
            steps.iter().any(|step| !self.network.event(step.event).transfers.is_empty()).then(|| marking.clone());
        for step in steps {
            marking.apply(self.network, step);
        }
        let seen = look(marking);
        match saved {
            Some(saved) => *marking = saved,
            None => steps.iter().rev().for_each(|step| marking.undo(self.network, step)),
        }
        seen
    }

    /// The events that move a process on from where it is.
    fn leaving(&self, marking: &Marking, automaton: AutomatonId) -> Vec<EventId> {
        let current = self.network.place_of(automaton, marking.current[automaton.index()]).index();
        let places = if self.network.automaton(automaton).is_single() {
            current..current + 1
        } else {
            self.network.places_of(automaton)
        };
        places.filter(|&place| marking.tokens[place] > 0).flat_map(|place| &self.movers[place]).copied().collect()
    }

    fn changing(&self, marking: &Marking, place: PlaceId) -> Vec<EventId> {
        match self.network.place(place) {
            Place::State(automaton, _) => self.leaving(marking, automaton),
            Place::Counter(_) => self.movers[place.index()].clone(),
        }
    }

    /// The enabled events that meet the goal, or that move what stands in its way, or in the way of those.
    fn helpful(&self, marking: &Marking, target: &Target) -> Vec<EventId> {
        let network = self.network;
        let mut wanted = match *target {
            Target::Step(ref events, None) => events.clone(),
            Target::Step(ref events, Some((automaton, _))) => {
                [events.clone(), self.leaving(marking, automaton)].concat()
            }
            Target::Token(place) => self.changing(marking, place),
        };
        let (mut seen, mut enabled, mut examined) = (FxHashSet::default(), Vec::new(), 0);
        while let Some(&event) = wanted.get(examined).filter(|_| examined < MOST_WAYS) {
            examined += 1;
            if !seen.insert(event) {
                continue;
            }
            let refuser = network
                .participants(event)
                .iter()
                .find(|participant| marking.moves(network, participant).next().is_none());
            let short = network
                .event(event)
                .effects
                .iter()
                .find(|effect| !effect.allows(marking.tokens[effect.counter.index()]));
            match (refuser, short) {
                (Some(participant), _) => wanted.extend(self.leaving(marking, participant.automaton)),
                (None, Some(effect)) => wanted.extend(&self.movers[effect.counter.index()]),
                _ if marking.is_enabled(network, event) => enabled.push(event),
                _ if marking.is_possible(network, event) => wanted.extend(network.preferred.iter()),
                _ => {
                    for atom in network.event(event).guard.atoms() {
                        let Condition::NonNegative(sum) = atom else { continue };
                        wanted.extend(sum.tokens.iter().flat_map(|&(place, _)| self.changing(marking, place)));
                    }
                }
            }
        }
        enabled.retain(|&event| cannot_overflow(network, marking, event));
        enabled
    }
}

fn cannot_overflow(network: &Network, marking: &Marking, event: EventId) -> bool {
    let (event, tokens) = (network.event(event), |place: PlaceId| i128::from(marking.tokens[place.index()]));
    let moved: i128 = event.transferred().map(tokens).sum();
    let mut after = event.effects.iter().map(|effect| tokens(effect.counter) + i128::from(effect.change));
    moved <= i64::MAX.into() && after.all(|tokens| tokens + moved <= i64::MAX.into())
}

/// Runs with the same sum of these most likely end in the same marking.
fn fingerprint(network: &Network, step: &Step) -> u64 {
    let weight = |place: PlaceId| fastrand::Rng::with_seed(place.index() as u64).u64(..);
    let changes = step.effects(network).map(|effect| weight(effect.counter).wrapping_mul(effect.change as u64));
    changes.chain(network.event(step.event).transferred().map(weight)).fold(0, u64::wrapping_add)
}
