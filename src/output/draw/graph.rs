//! Nodes and edges before any layout, and an automaton as such a graph.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::trace::{Rounds, Witness};
use crate::model::{AutomatonId, Copies, EventId, LocalArc, Network, Role, StateId};
use crate::output::report::cursor::copy_reactions;
use crate::output::report::step::{blocks, state_name};
use crate::output::report::words::{self, printable, some_of};

/// In the name of a state that the model does not name, as in `EAT after left.put`.
pub const UNNAMED: &str = " after ";

const MOST_LABELS_ON_AN_EDGE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Initial,
    State,
    Error,
    Place,
    Transition,
}

pub struct Node {
    pub label: String,
    pub shape: Shape,
    /// A run ends here.
    pub marked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Line {
    Plain,
    /// A run takes it.
    Taken,
    Inhibitor,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub labels: Vec<String>,
    pub line: Line,
}

impl Edge {
    /// The first few labels, one a line.
    pub fn short_label(&self) -> String {
        some_of(self.labels.iter().cloned(), self.labels.len(), MOST_LABELS_ON_AN_EDGE, "\n")
    }
}

pub struct Graph {
    pub title: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

/// How often a run takes something; `None` is for ever.
type Times = Option<i128>;

/// How often a run takes each arc and each action, and where it leaves each single automaton.
#[derive(Default)]
pub struct Usage {
    arcs: FxHashMap<AutomatonId, BTreeMap<LocalArc, Times>>,
    pub events: FxHashMap<EventId, Times>,
    stops: FxHashMap<AutomatonId, StateId>,
}

impl Usage {
    /// Arcs are counted only for these automata.
    pub fn of(network: &Network, witness: &Witness, automata: &[AutomatonId]) -> Self {
        let mut usage = Self::default();
        for block in blocks(witness) {
            let add = |total: &mut Times| match block.rounds {
                Rounds::Times(times) => *total = total.map(|sum| sum + i128::from(times)),
                Rounds::Forever => *total = None,
            };
            for step in block.steps {
                let action = network.action(step.event);
                add(usage.events.entry(action).or_insert(Some(0)));
                let participants = network.participants(step.event);
                for &id in automata {
                    let Ok(position) = participants.binary_search_by_key(&id, |part| part.automaton) else { continue };
                    let arc = LocalArc { event: action, from: step.moves[position].from, to: step.moves[position].to };
                    add(usage.arcs.entry(id).or_default().entry(arc).or_insert(Some(0)));
                    if network.automaton(id).is_single() {
                        usage.stops.insert(id, arc.to);
                    }
                }
            }
        }
        usage
    }
}

pub fn with_times(name: &str, times: Option<&Times>) -> String {
    match times {
        None => printable(name),
        Some(None) => format!("{} ×∞", printable(name)),
        Some(Some(times)) => format!("{} ×{times}", printable(name)),
    }
}

impl Graph {
    /// Arcs between the same two states share an edge. A property's implicit arcs to ERROR are
    /// drawn only where the usage takes one.
    pub fn of_automaton(network: &Network, id: AutomatonId, usage: &Usage) -> Self {
        let automaton = network.automaton(id);
        let nothing = BTreeMap::new();
        let taken = usage.arcs.get(&id).unwrap_or(&nothing);
        let mut bundles = BTreeMap::<_, Vec<_>>::new();
        let reacts = |arc: &LocalArc| network.event(arc.event).reacting.contains(&id);
        let own = automaton.arcs.iter().map(|arc| LocalArc { event: network.action(arc.event), ..*arc });
        let mut arcs: BTreeSet<_> = own.chain(taken.keys().copied()).map(|arc| (arc, reacts(&arc))).collect();
        for event in network.event_ids().take_while(|_| !automaton.is_single()) {
            for (_, local) in copy_reactions(network, network.event(event)).filter(|&(group, _)| group == id) {
                arcs.insert((LocalArc { event: network.action(event), from: local.from, to: local.to }, true));
            }
        }
        for (arc, is_reaction) in arcs.into_iter().filter(|(arc, is_reaction)| !is_reaction || arc.from != arc.to) {
            let times = taken.get(&arc).filter(|_| is_reaction == reacts(&arc));
            let label = format!("{}{}", if is_reaction { "on " } else { "" }, network.event(arc.event).name);
            bundles.entry((arc.from, arc.to, times.is_some())).or_default().push(with_times(&label, times));
        }
        let fails = bundles.keys().any(|&(_, to, _)| to == StateId::ERROR);
        let states = (0..automaton.states.len()).map(StateId::new).chain(fails.then_some(StateId::ERROR));
        let nodes = states.map(|state| Node {
            label: printable(state_name(automaton, state)).replacen(UNNAMED, "\nafter ", 1),
            shape: match state {
                StateId::INITIAL => Shape::Initial,
                StateId::ERROR => Shape::Error,
                _ => Shape::State,
            },
            marked: usage.stops.get(&id) == Some(&state),
        });
        let edges = bundles.into_iter().map(|((from, to, taken), labels)| Edge {
            from: from.index(),
            to: to.index().min(automaton.states.len()),
            labels,
            line: if taken { Line::Taken } else { Line::Plain },
        });
        let title = match (automaton.role, automaton.copies) {
            (Role::Property, _) => format!("property {}", automaton.name),
            (_, Copies::One) => automaton.name.clone(),
            (_, Copies::Many(size)) => format!("copies({size}) {}", automaton.name),
            (_, Copies::Any | Copies::Derived) => {
                let size = network.derived().iter().find(|(place, _)| *place == network.place_of(id, StateId::INITIAL));
                format!("copies({}) {}", size.map_or("any".into(), |(_, sum)| words::sum(network, sum)), automaton.name)
            }
        };
        Self { title: printable(&title), nodes: nodes.collect(), edges: edges.collect() }
    }

    /// Nodes plus edges.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.edges.len()
    }

    /// Only the edges that a run takes, with their ends.
    pub fn taken_part(mut self) -> Self {
        self.edges.retain(|edge| edge.line == Line::Taken);
        let kept = self.edges.iter().flat_map(|edge| [edge.from, edge.to]).sorted().dedup().collect_vec();
        for end in self.edges.iter_mut().flat_map(|edge| [&mut edge.from, &mut edge.to]) {
            *end = kept.partition_point(|other| other < end);
        }
        let nodes = self.nodes.into_iter().enumerate().filter(|(index, _)| kept.binary_search(index).is_ok());
        Self { nodes: nodes.map(|(_, node)| node).collect(), ..self }
    }
}
