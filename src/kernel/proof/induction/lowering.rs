//! A case of a query as a transition system.
//!
//! A *phase* follows the scenario. Each interval has one, and one more if an event must close it.
//! In a case that fails, the step to ERROR leads to a last phase, in which nothing happens.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::system::Update;
use super::{Formula, Literal, Moves, MovesId, Space, System, Term, Transition, TransitionId, Var};
use crate::kernel::encode::{Case, CaseKind};
use crate::kernel::proof::Rejection;
use crate::model::{Condition, EventId, Interval, Linear, Move, Network, Participant, PlaceId, Role, StateId};

/// A guard is split into no more cubes than this.
const MOST_CUBES: usize = 64;
/// All transitions together have no more moves and literals than this.
const LARGEST: usize = 1 << 24;

/// One thing that a participant can do.
#[derive(Clone, Copy)]
enum Choice {
    Single(MovesId),
    /// With the place of the automaton's first state.
    Copy(PlaceId, Move),
}

type Choices = SmallVec<[Choice; 1]>;

struct Lowering<'a> {
    network: &'a Network,
    system: System,
    /// By finite variable.
    known_moves: Vec<FxHashMap<Vec<(u32, u32)>, MovesId>>,
    size: usize,
}

impl System {
    /// With a ceiling, the goal is to pass it.
    pub fn new(network: &Network, case: &Case, ceiling: Option<i128>) -> Result<Self, Rejection> {
        let (scenario, all) = (&case.scenario, &case.scenario.intervals);
        let (last, is_failing) = match case.kind {
            CaseKind::ErrorFree if scenario.lasso.is_none() => (all.len() - 1, false),
            CaseKind::Failing(position) if scenario.lasso.is_none() => (position, true),
            _ => return Err("an invariant says nothing of cycles".into()),
        };
        let mut conditions = all.iter().map(|interval| interval.condition.clone()).collect_vec();
        if let (Some(objective), Some(ceiling)) = (&case.objective, ceiling) {
            let least = i64::try_from(ceiling).ok().filter(|ceiling| ceiling.unsigned_abs() < 1 << 61);
            let passes = Condition::at_least(objective.clone(), least.ok_or("the ceiling is too large")? + 1);
            conditions[all.len() - 1] = Condition::all([all[all.len() - 1].condition.clone(), passes]);
        }
        // The intervals after a step to ERROR are empty.
        let later = conditions.split_off(last + 1).iter().map(without_counts).collect_vec();
        conditions[last] = Condition::all([std::mem::take(&mut conditions[last])].into_iter().chain(later));

        // The first and last phase of each interval.
        let mut phases: Vec<(u32, u32)> = Vec::new();
        for (position, interval) in all[..=last].iter().enumerate() {
            let first = phases.last().map_or(0, |phase| phase.1 + 1);
            phases.push((first, first + u32::from(interval.last.is_some() || (is_failing && position == last))));
        }
        let tallies = tallies(&conditions);
        let space = Space::new(network, phases[last].1 + 1, tallies.len(), is_failing);
        let mut lowering = Lowering::new(network, space, tallies);
        lowering.add_start();
        for event in network.event_ids() {
            lowering.add_event(event, &all[..=last], &phases, is_failing)?;
        }
        for (condition, pair) in conditions.iter().zip(phases.windows(2)) {
            lowering.add_passage(condition, pair[0].1, pair[1].0)?;
        }
        let goal = lowering.formula(&comparisons(network, &conditions[last], is_failing));
        let unhindered = lowering.formula(&!any_possible(network, network.preferred.iter()));
        let mut system = System { is_failing, ..lowering.system };
        let at_end = Formula::Literal(system.space.among(system.space.phase(), [phases[last].1]));
        system.markers =
            vec![(system.space.goal(), Formula::All(vec![at_end, goal])), (system.space.unhindered(), unhindered)];
        Ok(system)
    }

    /// A condition of a state without ERROR. Its counts must be those of the case.
    pub fn formula(&mut self, network: &Network, condition: &Condition) -> Formula {
        self.compared(&comparisons(network, condition, false))
    }

    fn compared(&mut self, condition: &Condition) -> Formula {
        match condition {
            Condition::NonNegative(sum) => {
                let mut terms =
                    sum.tokens.iter().map(|&(place, weight)| self.space.tokens(place, weight)).collect_vec();
                if !sum.counts.is_empty() {
                    let (number, weight) = tally_of(&self.tallies, sum).expect("each sum of counts has a tally");
                    terms.push(Term { var: self.space.tally(number), value: 0, weight });
                }
                self.space.at_least(terms, -i128::from(sum.constant))
            }
            Condition::All(parts) => Formula::All(parts.iter().map(|part| self.compared(part)).collect()),
            Condition::Any(parts) => Formula::Any(parts.iter().map(|part| self.compared(part)).collect()),
            Condition::Enabled(_) | Condition::Stuck | Condition::Failed | Condition::Not(_) => {
                unreachable!("only comparisons are left")
            }
        }
    }
}

fn without_counts(condition: &Condition) -> Condition {
    condition.map_atoms(&mut |atom| match atom {
        Condition::NonNegative(sum) => Condition::at_least(Linear { counts: Vec::new(), ..sum.clone() }, 0),
        _ => atom.clone(),
    })
}

fn tallies(conditions: &[Condition]) -> Vec<Vec<(EventId, i64)>> {
    let mut tallies = Vec::new();
    for atom in conditions.iter().flat_map(Condition::atoms) {
        if let Condition::NonNegative(sum) = atom
            && !sum.counts.is_empty()
            && tally_of(&tallies, sum).is_none()
        {
            tallies.push(sum.clone().normalised().counts);
        }
    }
    tallies
}

/// The tally that a sum's counts are, with its sign.
fn tally_of(tallies: &[Vec<(EventId, i64)>], sum: &Linear) -> Option<(usize, i128)> {
    let position = |sum: Linear| {
        let counts = sum.normalised().counts;
        tallies.iter().position(|tally| *tally == counts)
    };
    position(sum.clone()).map(|number| (number, 1)).or_else(|| Some((position(sum.negated())?, -1)))
}

/// The same condition with nothing but comparisons, for a state with or without ERROR.
fn comparisons(network: &Network, condition: &Condition, has_failed: bool) -> Condition {
    condition.map_atoms(&mut |atom| match atom {
        Condition::NonNegative(_) => atom.clone(),
        Condition::Stuck if !has_failed => !any_possible(network, network.event_ids()),
        Condition::Enabled(events) if !has_failed => {
            let (preferred, others): (Vec<_>, Vec<_>) =
                events.iter().partition(|&event| network.preferred.contains(event));
            let unhindered = !any_possible(network, network.preferred.iter());
            Condition::any([
                any_possible(network, preferred),
                Condition::all([any_possible(network, others), unhindered]),
            ])
        }
        _ => Condition::constant(has_failed && *atom == Condition::Failed),
    })
}

fn any_possible(network: &Network, events: impl IntoIterator<Item = EventId>) -> Condition {
    Condition::any(events.into_iter().map(|event| {
        let ready = network.participants(event).iter().map(|participant| {
            let sources = moves(network, participant).into_iter().map(|local| local.from).dedup();
            let tokens = sources.map(|from| (network.place_of(participant.automaton, from), 1)).collect();
            Condition::at_least(Linear { tokens, ..Linear::default() }, 1)
        });
        Condition::all(ready.chain([allowed(network, event)]))
    }))
}

/// What an event's counters and guard ask.
fn allowed(network: &Network, event: EventId) -> Condition {
    let mut parts = vec![network.event(event).guard.clone()];
    for effect in &network.event(event).effects {
        let tokens = Linear::of_place(effect.counter);
        parts.extend(effect.at_most.map(|most| Condition::at_least(tokens.negated(), -most)));
        parts.push(Condition::at_least(tokens, effect.at_least));
    }
    Condition::all(parts)
}

/// A participant's moves in the order of their sources, those to ERROR included.
fn moves(network: &Network, participant: &Participant) -> SmallVec<[Move; 8]> {
    let automaton = network.automaton(participant.automaton);
    let mut moves: SmallVec<_> =
        network.arcs(participant).iter().map(|arc| Move { from: arc.from, to: arc.to }).collect();
    if automaton.role == Role::Property {
        let silent = (0..automaton.states.len())
            .map(StateId::new)
            .filter(|&from| network.arcs_from(participant, from).is_empty());
        moves.extend(silent.map(|from| Move { from, to: StateId::ERROR }));
        moves.sort_by_key(|local: &Move| local.from);
    }
    moves
}

impl<'a> Lowering<'a> {
    fn new(network: &'a Network, space: Space, tallies: Vec<Vec<(EventId, i64)>>) -> Self {
        let (transitions, moves, starts, markers) = <_>::default();
        let (finite, basic) = (space.finite_count(), space.basic_count());
        let (moves_of, updaters, initial) = (vec![Vec::new(); finite], vec![Vec::new(); basic], vec![Some(0); basic]);
        let system = System {
            space,
            transitions,
            moves,
            moves_of,
            updaters,
            initial,
            starts,
            markers,
            is_failing: false,
            tallies,
        };
        Self { network, system, known_moves: vec![FxHashMap::default(); finite], size: 0 }
    }

    fn formula(&mut self, comparisons: &Condition) -> Formula {
        self.system.compared(comparisons)
    }

    fn var(&self, place: PlaceId) -> Var {
        self.system.space.tokens(place, 1).var
    }

    fn add_start(&mut self) {
        let network = self.network;
        let mut given = vec![network.assumption().clone()];
        // A derived value may be negative at the parameters' least values, where nothing starts.
        for (place, tokens) in network.initial_tokens(&[]).into_iter().enumerate() {
            let var = self.var(PlaceId::new(place));
            if self.system.space.size(var).is_none() {
                self.system.initial[var.index()] = Some(tokens);
            }
        }
        for parameter in network.parameters() {
            given.push(Condition::at_least(Linear::of_place(parameter.place), parameter.least));
            let var = self.var(parameter.place);
            self.system.initial[var.index()] = None;
        }
        for (place, sum) in network.derived() {
            let mut difference = sum.clone();
            difference.tokens.push((*place, -1));
            given.extend([Condition::at_least(difference.negated(), 0), Condition::at_least(difference, 0)]);
            let var = self.var(*place);
            self.system.initial[var.index()] = None;
        }
        if !network.has_parameters() {
            return;
        }
        let mut parts = vec![self.formula(&Condition::all(given))];
        let System { space, initial, .. } = &mut self.system;
        for (var, first) in (0..).map(Var).zip(&*initial) {
            match (first, space.size(var)) {
                (None, _) => {}
                (Some(_), Some(_)) => parts.push(Formula::Literal(space.among(var, [0]))),
                (Some(first), None) => {
                    parts.extend([1, -1].map(|weight| {
                        space.at_least(vec![Term { var, value: 0, weight }], weight * i128::from(*first))
                    }))
                }
            }
        }
        self.system.starts = Formula::All(parts).cover(MOST_CUBES);
    }

    /// Deterministic moves that between them have all these arcs: the first of each source, the
    /// second of each, and so on.
    fn split(&mut self, var: Var, arcs: &[(u32, u32)]) -> Choices {
        let groups = || arcs.chunk_by(|left, right| left.0 == right.0);
        let mut choices = Choices::new();
        for rank in 0..groups().map(<[_]>::len).max().unwrap_or(0) {
            let arcs: SmallVec<[_; 8]> = groups().filter_map(|group| group.get(rank).copied()).collect();
            let System { space, moves, moves_of, .. } = &mut self.system;
            let known = &mut self.known_moves[var.index()];
            let id = known.get(&arcs[..]).copied().unwrap_or_else(|| {
                let is_total = space.size(var).is_some_and(|size| size as usize == arcs.len());
                let guard = (!is_total).then(|| space.among(var, arcs.iter().map(|arc| arc.0)));
                let (id, is_idle) = (MovesId::new(moves.len()), arcs.iter().all(|arc| arc.0 == arc.1));
                moves.push(Moves { var, arcs: arcs.to_vec(), guard, is_idle, transitions: Vec::new() });
                moves_of[var.index()].push(id);
                known.insert(arcs.to_vec(), id);
                self.size += arcs.len();
                id
            });
            choices.push(Choice::Single(id));
        }
        choices
    }

    fn choices(&mut self, participant: &Participant, is_wanted: impl Fn(Move) -> bool) -> Choices {
        let (automaton, first) = (
            self.network.automaton(participant.automaton),
            self.network.place_of(participant.automaton, StateId::INITIAL),
        );
        let wanted = moves(self.network, participant).into_iter().filter(|&local| is_wanted(local));
        if !automaton.is_single() {
            return wanted.map(|local| Choice::Copy(first, local)).collect();
        }
        let error = StateId::new(automaton.states.len());
        let arcs: SmallVec<[_; 8]> = wanted.map(|local| (local.from.0, local.to.min(error).0)).collect();
        self.split(self.var(first), &arcs)
    }

    fn add_event(
        &mut self,
        event: EventId,
        intervals: &[Interval],
        phases: &[(u32, u32)],
        is_failing: bool,
    ) -> Result<(), Rejection> {
        let (participants, phase) = (self.network.participants(event), self.system.space.phase());
        let mut guard = self.formula(&allowed(self.network, event));
        if !self.network.preferred.is_empty() && !self.network.preferred.contains(event) {
            guard = Formula::All(vec![guard, Formula::Literal(self.system.space.unhindered())]);
        }
        let (guards, last) = (guard.cover(MOST_CUBES), intervals.len() - 1);
        let mut arcs = Vec::new();
        for (position, (interval, &(first, end))) in intervals.iter().zip(phases).enumerate() {
            if !interval.without.contains(event) {
                arcs.push((first, first));
            }
            if interval.last.as_ref().is_some_and(|last| last.contains(event)) && !(is_failing && position == last) {
                arcs.push((first, end));
            }
        }
        let fails = |local: Move| local.to == StateId::ERROR;
        let mut options = participants.iter().map(|one| self.choices(one, |local| !fails(local))).collect_vec();
        options.push(self.split(phase, &arcs));
        self.add_combinations(event, &options, &guards)?;
        if is_failing && intervals[last].may_end_with(event) {
            let mut options = participants.iter().map(|one| self.choices(one, |_| true)).collect_vec();
            options.push(self.split(phase, &[phases[last]]));
            for (position, culprit) in participants.iter().enumerate() {
                let others = std::mem::replace(&mut options[position], self.choices(culprit, fails));
                if !options[position].is_empty() {
                    self.add_combinations(event, &options, &guards)?;
                }
                options[position] = others;
            }
        }
        Ok(())
    }

    fn add_combinations(
        &mut self,
        event: EventId,
        options: &[Choices],
        guards: &[Vec<Literal>],
    ) -> Result<(), Rejection> {
        let count = options.iter().fold(guards.len(), |count, own| count.saturating_mul(own.len()));
        self.grow(count.saturating_mul(options.len() + 8))?;
        for guard in guards {
            for choices in options.iter().map(|own| own.iter().copied()).multi_cartesian_product() {
                let transition = self.transition(event, &choices, guard.clone());
                self.add(transition);
            }
        }
        Ok(())
    }

    fn transition(&self, event: EventId, choices: &[Choice], guard: Vec<Literal>) -> Transition {
        let mut transition = Transition { event: Some(event), guard, ..Transition::default() };
        let (mut left, mut changes) = (Vec::new(), Vec::new());
        for &choice in choices {
            match choice {
                Choice::Single(moves) => transition.moves.push(moves),
                Choice::Copy(first, local) => {
                    let var = |state: StateId| self.var(PlaceId::new(first.index() + state.index()));
                    transition.guard.push(Literal::at_least(var(local.from), 1));
                    transition.copies.push(local);
                    left.push(var(local.from));
                    if local.to != StateId::ERROR {
                        changes.push((var(local.to), 1));
                    }
                }
            }
        }
        let own = self.network.event(event);
        changes.extend(own.effects.iter().map(|effect| (self.var(effect.counter), effect.change)));
        for (number, tally) in self.system.tallies.iter().enumerate() {
            if let Ok(found) = tally.binary_search_by_key(&event, |term| term.0) {
                changes.push((self.system.space.tally(number), tally[found].1));
            }
        }
        // Movers leave, then the transfers are made, then all else is added.
        let mut updates: BTreeMap<_, _> = left.iter().map(|&var| (var, (smallvec![var], -1))).collect();
        for transfer in &own.transfers {
            let sources: SmallVec<[Var; 1]> = transfer.sources.iter().map(|&source| self.var(source)).collect();
            let gone = sources.iter().filter(|source| left.contains(source)).count();
            updates.insert(self.var(transfer.place), (sources, -(gone as i128)));
        }
        for (var, change) in changes {
            updates.entry(var).or_insert((smallvec![var], 0)).1 += i128::from(change);
        }
        let updates = updates.into_iter().map(|(var, (sources, change))| Update { var, sources, change });
        transition.updates =
            updates.filter(|update| update.change != 0 || update.sources[..] != [update.var]).collect();
        transition
    }

    /// From the end of an interval, where its condition is true, to the next. The counts start afresh.
    fn add_passage(&mut self, condition: &Condition, from: u32, to: u32) -> Result<(), Rejection> {
        let Choice::Single(moves) = self.split(self.system.space.phase(), &[(from, to)])[0] else { unreachable!() };
        let reset = |number| Update { var: self.system.space.tally(number), sources: SmallVec::new(), change: 0 };
        let updates = (0..self.system.tallies.len()).map(reset).collect_vec();
        for guard in self.system.formula(self.network, condition).cover(MOST_CUBES) {
            self.grow(guard.len())?;
            self.add(Transition { guard, moves: vec![moves], updates: updates.clone(), ..Transition::default() });
        }
        Ok(())
    }

    fn grow(&mut self, more: usize) -> Result<(), Rejection> {
        self.size = self.size.saturating_add(more);
        if self.size > LARGEST { Err("its events can happen in too many ways for an induction".into()) } else { Ok(()) }
    }

    fn add(&mut self, transition: Transition) {
        let System { transitions, moves, updaters, .. } = &mut self.system;
        let id = TransitionId::new(transitions.len());
        transition.moves.iter().for_each(|own| moves[own.index()].transitions.push(id));
        transition.updates.iter().for_each(|update| updaters[update.var.index()].push(id));
        transitions.push(transition);
    }
}
