//! Best-first searches for faults that lie too deep for a breadth-first one. They prove nothing.
//!
//! Each round has its own way to rank states, and lasts for as long as it makes progress.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::instance::{FIRST_ROUND, Instance, Storage, Task};
use super::space::{Edge, Node, ROOT, Space};
use crate::engine::meter::reserve;
use crate::engine::runs::{luby, scramble};
use crate::engine::{Meter, Stopped};
use crate::model::trace::Witness;
use crate::model::{AutomatonId, Condition, EventId, Network, Place, StateId, Table, Valuation};

/// The work that the shortest round may do without progress.
const PATIENCE: usize = 1 << 16;
/// A distance counts as one more each time that the states with it double, from so many.
const CROWD: u32 = 32;
const UNREACHABLE: u32 = u32::MAX;

/// Which state is expanded next. Among equals it is the latest, unless a variant says otherwise.
enum Ranking {
    /// All are equal, which makes the search depth-first.
    Depth,
    /// The one whose last step led to the local state that has been met least. By place: how often.
    Novelty(Vec<u32>),
    /// The one in which the furthest of some processes is nearest to where the goal wants it, by
    /// its own arcs (Edelkamp, Leue and Lluch-Lafuente 2004); the earliest among equals.
    Distance(Vec<(AutomatonId, Vec<u32>)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Depth,
    Novelty,
    Distance,
}

struct Round<'a> {
    space: Space<'a>,
    ranking: Ranking,
    /// By event: its rank among a state's successors, or `None` if this round leaves it out.
    ranks: Vec<Option<u64>>,
    queue: BinaryHeap<Reverse<(u32, u32, Node)>>,
    parents: Vec<Node>,
    nearest: u32,
    /// By distance: how many states have had it.
    crowds: FxHashMap<u32, u32>,
    patience: usize,
    /// The work since the last progress.
    idle: usize,
}

/// The rounds for some goals, which are all tested in each.
pub struct Directed<'a> {
    goals: Vec<(usize, &'a Condition)>,
    direction: Direction,
    round: Option<Round<'a>>,
    rounds: u64,
}

impl<'a> Directed<'a> {
    pub fn new(goals: Vec<(usize, &'a Condition)>, direction: Direction) -> Self {
        Self { goals, direction, round: None, rounds: 0 }
    }

    fn begin(&mut self, instance: &Instance<'a>) -> Result<Round<'a>, Stopped> {
        let (network, mut rng) = (instance.network, Rng::with_seed(self.rounds));
        let turn = self.rounds;
        self.rounds += 1;
        let space = Space::of_packed(instance.packed());
        let mut targets = FxHashMap::default();
        if self.direction == Direction::Distance {
            let (_, goal) = self.goals[turn as usize % self.goals.len()];
            choose_targets(network, &space.view(ROOT), goal, &mut rng, &mut targets);
        }
        // A fault seldom needs many processes, so most rounds move only those that the goal names.
        let mut movers: Vec<_> = targets.keys().copied().collect();
        if turn % 4 == 2 {
            movers.extend(rng.choice(network.automaton_ids()));
        }
        let moves = |event| network.participants(event).iter().any(|part| movers.contains(&part.automaton));
        let salt = rng.u64(..);
        let rank = |event: EventId| {
            // The events of one action with different indices are ranked together, as a user's order would have them.
            let letters =
                network.event(event).name.split('.').filter(|part| part.parse::<i64>().is_err()).flat_map(str::bytes);
            let family = scramble(letters.fold(salt, |hash, letter| hash.wrapping_mul(31).wrapping_add(letter.into())));
            if turn == 0 && self.direction == Direction::Depth {
                event.0.into()
            } else {
                family << 32 | scramble(salt ^ u64::from(event.0)) >> 32
            }
        };
        let ranks = network
            .event_ids()
            .map(|event| (targets.is_empty() || turn % 4 == 3 || moves(event)).then(|| rank(event)))
            .collect();
        let arcs: usize = targets.keys().map(|&id| network.automaton(id).arcs.len()).sum();
        instance.meter.tick(4 * network.events().len() + arcs)?;
        let ranking = match self.direction {
            Direction::Depth => Ranking::Depth,
            _ if targets.is_empty() => Ranking::Novelty(vec![0; network.place_count()]),
            _ => Ranking::Distance(targets.iter().map(|(&id, states)| (id, distances(network, id, states))).collect()),
        };
        // A depth-first round with the right order needs little work, and one with a wrong order is lost.
        let least = if self.direction == Direction::Depth { PATIENCE / 8 } else { PATIENCE };
        let patience = (least + 8 * network.events().len()) * luby(turn + 1) as usize;
        let queue = BinaryHeap::from([Reverse((0, 0, ROOT))]);
        Ok(Round {
            space,
            ranking,
            ranks,
            queue,
            parents: vec![ROOT],
            nearest: UNREACHABLE,
            crowds: FxHashMap::default(),
            patience,
            idle: 0,
        })
    }
}

impl<'a> Task<'a> for Directed<'a> {
    fn checks(&self) -> Vec<usize> {
        self.goals.iter().map(|&(index, _)| index).collect()
    }

    fn storage(&self) -> Storage {
        Storage::Rounds
    }

    fn advance(&mut self, _: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        self.goals.retain(|&(index, _)| instance.ledger.is_open(index));
        if self.goals.is_empty() {
            return Ok(false);
        }
        let mut round = self.round.take().map_or_else(|| self.begin(instance), Ok)?;
        let (meter, end) = (&instance.meter, instance.meter.done() + FIRST_ROUND);
        let (mut events, mut edges) = (Vec::new(), Vec::new());
        while meter.done() < end {
            let Some(Reverse((_, _, node))) = round.queue.pop().filter(|_| round.idle < round.patience) else {
                instance.keep_layout(&round.space);
                return Ok(true);
            };
            round.space.enabled(node, &mut events);
            let mut work = 0;
            self.goals.retain(|&(index, goal)| {
                let is_met = round.space.view(node).holds(goal, events.iter().copied(), &mut work);
                if is_met {
                    let run = Witness::of_steps(round.space.path(&round.parents, node));
                    instance.offer_shortened(index, run, round.space.store.len());
                }
                !is_met
            });
            let before = meter.done();
            meter.tick(4 + work / 8 + events.len() / 2)?;
            round.expand(node, &mut events, &mut edges, meter)?;
            round.idle += meter.done() - before;
        }
        self.round = Some(round);
        Ok(true)
    }
}

impl Round<'_> {
    fn expand(
        &mut self,
        node: Node,
        events: &mut Vec<EventId>,
        edges: &mut Vec<Edge>,
        meter: &Meter,
    ) -> Result<(), Stopped> {
        events.retain(|event| self.ranks[event.index()].is_some());
        events.sort_unstable_by_key(|event| Reverse(self.ranks[event.index()]));
        edges.clear();
        self.space.expand(node, events, edges, meter.budget)?;
        reserve(&mut self.parents, edges.len(), meter.budget)?;
        let network = self.space.packed.network;
        for edge in &*edges {
            if (edge.to as usize) < self.parents.len() {
                continue;
            }
            self.parents.push(node);
            let local = |id, node| self.space.packed.local_state(self.space.store.get(node), id);
            let (rank, tie) = match &mut self.ranking {
                Ranking::Depth => (0, !edge.to),
                Ranking::Novelty(visits) => {
                    let mut least = u32::MAX;
                    for id in network.participants(edge.event).iter().map(|participant| participant.automaton) {
                        if let Some(state) = local(id, edge.to).filter(|&state| Some(state) != local(id, node)) {
                            let visits = &mut visits[network.place_of(id, state).index()];
                            least = least.min(*visits);
                            *visits += 1;
                        }
                    }
                    if least == 0 {
                        self.idle = 0;
                    }
                    (least, !edge.to)
                }
                Ranking::Distance(tables) => {
                    let each =
                        tables.iter().map(|(id, table)| local(*id, edge.to).map_or(0, |state| table[state.index()]));
                    let furthest = each.max().unwrap_or(0);
                    if furthest < self.nearest {
                        (self.nearest, self.idle) = (furthest, 0);
                    }
                    // A crowded distance is likely a dead end, so the search turns back to greater ones.
                    let crowd = self.crowds.entry(furthest).or_default();
                    *crowd += 1;
                    (furthest.saturating_add((1 + *crowd / CROWD).ilog2()), edge.to)
                }
            };
            self.queue.push(Reverse((rank, tie, edge.to)));
        }
        meter.tick(edges.len() * (3 + self.space.store.words() / 4))
    }
}

/// Picks one way to make the condition true, as the local states that some single processes must be in.
fn choose_targets(
    network: &Network,
    start: &impl Valuation,
    condition: &Condition,
    rng: &mut Rng,
    targets: &mut FxHashMap<AutomatonId, Vec<StateId>>,
) {
    let is_single = |id| network.automaton(id).is_single();
    match condition {
        Condition::All(parts) => parts.iter().for_each(|part| choose_targets(network, start, part, rng, targets)),
        Condition::Any(parts) => {
            if let Some(part) = rng.choice(parts) {
                choose_targets(network, start, part, rng, targets);
            }
        }
        Condition::NonNegative(sum) => {
            let raising = sum.tokens.iter().filter_map(|&(place, weight)| match network.place(place) {
                Place::State(id, state) if weight > 0 && is_single(id) => Some((id, (state, weight))),
                Place::State(..) | Place::Counter(_) => None,
            });
            let mut by_process = raising.into_group_map().into_iter().sorted_by_key(|&(id, _)| id).collect_vec();
            rng.shuffle(&mut by_process);
            let mut value = sum.value(start);
            while value < 0
                && let Some((id, terms)) = by_process.pop()
            {
                let most = terms.iter().map(|&(_, weight)| weight).max().unwrap_or(0);
                targets.insert(id, terms.iter().filter(|term| term.1 == most).map(|term| term.0).collect());
                value += i128::from(most);
            }
        }
        Condition::Enabled(events) => {
            let participants = rng.choice(events.iter()).map_or(&[][..], |event| network.participants(event));
            for participant in participants.iter().filter(|participant| is_single(participant.automaton)) {
                targets.insert(participant.automaton, network.arcs(participant).iter().map(|arc| arc.from).collect());
            }
        }
        Condition::Failed | Condition::Stuck | Condition::Not(_) => {}
    }
}

/// By local state: the fewest arcs to one of the targets.
fn distances(network: &Network, id: AutomatonId, targets: &[StateId]) -> Vec<u32> {
    let automaton = network.automaton(id);
    let arcs = automaton.arcs.iter().filter(|arc| arc.to != StateId::ERROR);
    let sources = Table::new(automaton.states.len(), &arcs.map(|arc| (arc.to.index(), arc.from)).collect_vec());
    let mut distances = vec![UNREACHABLE; automaton.states.len()];
    let mut queue: VecDeque<_> = targets.iter().map(|&state| (state, 0)).collect();
    while let Some((state, distance)) = queue.pop_front() {
        if distances[state.index()] == UNREACHABLE {
            distances[state.index()] = distance;
            queue.extend(sources[state.index()].iter().map(|&source| (source, distance + 1)));
        }
    }
    distances
}
