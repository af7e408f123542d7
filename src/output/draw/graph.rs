//! An automaton or a net as nodes and edges, before any layout.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::trace::{Rounds, Witness};
use crate::model::{AutomatonId, Copies, EventId, LocalArc, Network, PlaceId, Role, StateId};
use crate::output::report::step::{blocks, state_name};
use crate::output::report::words::{printable, some_of};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// How often a run takes each arc and each event, and where it leaves each single automaton.
#[derive(Default)]
pub struct Usage {
    arcs: FxHashMap<AutomatonId, BTreeMap<LocalArc, Times>>,
    events: FxHashMap<EventId, Times>,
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
                add(usage.events.entry(step.event).or_insert(Some(0)));
                let participants = network.participants(step.event);
                for &id in automata {
                    let Ok(position) = participants.binary_search_by_key(&id, |part| part.automaton) else { continue };
                    let arc =
                        LocalArc { event: step.event, from: step.moves[position].from, to: step.moves[position].to };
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

fn with_times(name: &str, times: Option<&Times>) -> String {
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
        for arc in automaton.arcs.iter().merge(taken.keys()).dedup() {
            let label = with_times(&network.event(arc.event).name, taken.get(arc));
            bundles.entry((arc.from, arc.to, taken.contains_key(arc))).or_default().push(label);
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
            (_, Copies::Any | Copies::Derived) => format!("copies(any) {}", automaton.name),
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

    /// The whole net, or the counters of an FSP model with the events that touch them.
    pub fn of_counters(network: &Network) -> Self {
        let is_drawn = |&event: &EventId| network.automata().is_empty() || !network.event(event).effects.is_empty();
        let places = (0..network.counters().len()).map(PlaceId::new);
        Self::of_net(network, places, network.event_ids().filter(is_drawn), &Usage::default())
    }

    /// The part of the net that a run uses.
    pub fn of_fired(network: &Network, usage: &Usage) -> Self {
        let events = usage.events.keys().copied().filter(|&event| !network.event(event).effects.is_empty()).sorted();
        let places: FxHashSet<_> =
            events.clone().flat_map(|event| &network.event(event).effects).map(|effect| effect.counter).collect();
        Self::of_net(network, places.into_iter().sorted(), events, usage)
    }

    fn of_net(
        network: &Network,
        places: impl Iterator<Item = PlaceId>,
        events: impl Iterator<Item = EventId>,
        usage: &Usage,
    ) -> Self {
        let title = if network.automata().is_empty() { "net" } else { "counters" };
        let mut graph = Self { title: title.into(), nodes: Vec::new(), edges: Vec::new() };
        let mut node_of = FxHashMap::default();
        for place in places {
            let counter = &network.counters()[place.index()];
            let tokens = if counter.initial == 0 { String::new() } else { format!("\n● {}", counter.initial) };
            node_of.insert(place, graph.nodes.len());
            graph.nodes.push(Node { label: printable(&counter.name) + &tokens, shape: Shape::Place, marked: false });
        }
        for id in events {
            let (event, transition) = (network.event(id), graph.nodes.len());
            let label = with_times(&event.name, usage.events.get(&id));
            graph.nodes.push(Node { label, shape: Shape::Transition, marked: false });
            for effect in &event.effects {
                let place = node_of[&effect.counter];
                let mut join = |from, to, weight: i128, line| {
                    let labels = Vec::from_iter((weight > 1).then(|| weight.to_string()));
                    if weight > 0 {
                        graph.edges.push(Edge { from, to, labels, line });
                    }
                };
                join(place, transition, effect.at_least.into(), Line::Plain);
                join(transition, place, i128::from(effect.at_least) + i128::from(effect.change), Line::Plain);
                join(place, transition, effect.at_most.map_or(0, |limit| i128::from(limit) + 1), Line::Inhibitor);
            }
        }
        graph
    }
}
