//! Resolves a net's ids and turns it into a network.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::parts::{self, ArcKind, Final, Parts, Reference};
use super::xml::{Element, Fault, Read};
use super::{Net, Node, names};
use crate::front::net::{NUMBER_LIMIT, within};
use crate::model::{Condition, Counter, Effect, Event, EventId, EventSet, Linear, Network, PlaceId, Transfer};

/// The most comparisons that the guards for priorities may have in all.
const MOST_GUARDS: usize = 5_000_000;

type Nodes = FxHashMap<Box<str>, Node>;

/// Places and transitions are numbered in the order of the file, which stored certificates rely on.
pub(super) fn net(parts: &Parts) -> Read<Net> {
    let places = parts.places.iter().map(|place| &place.node).collect_vec();
    let transitions = parts.transitions.iter().map(|transition| &transition.node).collect_vec();
    let place = |index| Node::Place(PlaceId::new(index));
    let transition = |index| Node::Transition(EventId::new(index));
    let mut nodes = Nodes::default();
    nodes.reserve(places.len() + transitions.len());
    for (index, named) in places.iter().enumerate() {
        declare(&mut nodes, &named.element, &named.id, place(index))?;
    }
    for (index, named) in transitions.iter().enumerate() {
        declare(&mut nodes, &named.element, &named.id, transition(index))?;
    }
    resolve_references(&mut nodes, &parts.references)?;

    let (place_names, other) = names::choose(&places, |id| matches!(nodes.get(id), Some(Node::Place(_))));
    let mut respelled = other.into_iter().map(|(name, index)| (name, place(index))).collect_vec();
    let (event_names, other) = names::choose(&transitions, |id| matches!(nodes.get(id), Some(Node::Transition(_))));
    respelled.extend(other.into_iter().map(|(name, index)| (name, transition(index))));

    let counters = place_names.into_iter().zip(&parts.places);
    let counters = counters.map(|(name, place)| Counter { name, initial: place.initial }).collect();
    let mut events = event_names.into_iter().map(|name| Event { name, ..Event::default() }).collect_vec();
    add_arcs(&mut events, parts, &nodes)?;
    let preferred = add_priorities(&mut events, parts)?;
    let mut network = Network::new(events, Vec::new(), counters);
    network.preferred = preferred;
    let place_of = |id| if let Some(&Node::Place(place)) = nodes.get(id) { Some(place) } else { None };
    network.units =
        parts.units.iter().map(|ids| ids.split_whitespace().filter_map(place_of).unique().collect()).collect();
    let endings = parts.final_markings.iter().map(|marking| exactly(marking, &nodes, parts.places.len()));
    network.termination = Condition::any(endings.collect::<Read<Vec<_>>>()?);
    Ok(Net { nodes, respelled, ..Net::new(parts.id.clone(), network) })
}

/// Returns the events of the highest priority, if there are others. Each event below the second highest gets a guard.
fn add_priorities(events: &mut [Event], parts: &Parts) -> Read<EventSet> {
    if parts.transitions.iter().map(|transition| transition.priority).all_equal() {
        return Ok(EventSet::default());
    }
    let levels = (0..events.len()).into_group_map_by(|&event| parts.transitions[event].priority);
    let mut levels = levels.into_iter().sorted_unstable().rev().map(|(_, level)| level);
    let preferred = levels.next().into_iter().flatten().map(EventId::new).collect();
    let (mut none_higher, mut size) = (Condition::TRUE, 0);
    for level in levels {
        size += level.len() * none_higher.atoms().count();
        if size > MOST_GUARDS {
            let element = &parts.transitions[level[0]].node.element;
            return Err(element.fault("the priorities of this net are past the limit of 5 million comparisons"));
        }
        level.iter().for_each(|&event| events[event].guard = none_higher.clone());
        let waits = level.iter().map(|&event| !Condition::all(events[event].effects.iter().map(within)));
        none_higher = Condition::all([none_higher].into_iter().chain(waits));
    }
    Ok(preferred)
}

fn declare(nodes: &mut Nodes, element: &Element, id: &str, node: Node) -> Read<()> {
    nodes.insert(id.into(), node).map_or(Ok(()), |_| Err(element.fault(format!("the id `{id}` is used twice"))))
}

fn find(nodes: &Nodes, element: &Element, id: &str) -> Read<Node> {
    nodes.get(id).copied().ok_or_else(|| {
        element.fault(format!("no place or transition has the id `{id}`")).suggest(id, nodes.keys().map(|id| &**id))
    })
}

fn resolve_references(nodes: &mut Nodes, references: &[Reference]) -> Read<()> {
    let mut pending = FxHashMap::default();
    for reference in references {
        if nodes.contains_key(&*reference.id) || pending.insert(&*reference.id, reference).is_some() {
            return Err(reference.element.fault(format!("the id `{}` is used twice", reference.id)));
        }
    }
    for first in references {
        let chain: Vec<_> =
            std::iter::successors(pending.remove(&*first.id), |link| pending.remove(&*link.target)).collect();
        let Some(last) = chain.last() else { continue };
        if chain.iter().any(|link| link.id == last.target) {
            return Err(last.element.fault(format!("the reference `{}` leads back to itself", last.id)));
        }
        let node = find(nodes, &last.element, &last.target)?;
        for link in chain {
            if matches!(node, Node::Place(_)) != link.is_place {
                return Err(link.element.fault(format!("`{}` refers to a node of the other kind", link.id)));
            }
            nodes.insert((*link.id).into(), node);
        }
    }
    Ok(())
}

/// What the arcs between one transition and one place add up to.
#[derive(Default)]
struct Bundle {
    taken: i64,
    given: i64,
    read: i64,
    at_most: Option<i64>,
    is_reset: bool,
}

fn add_arcs(events: &mut [Event], parts: &Parts, nodes: &Nodes) -> Read<()> {
    let mut links = Vec::with_capacity(parts.arcs.len());
    for arc in &parts.arcs {
        links.push(match (find(nodes, &arc.element, &arc.source)?, find(nodes, &arc.element, &arc.target)?) {
            (Node::Place(place), Node::Transition(event)) => (event, place, true, arc),
            (Node::Transition(event), Node::Place(place)) if arc.kind != ArcKind::Inhibitor => {
                (event, place, false, arc)
            }
            (Node::Transition(_), Node::Place(_)) => {
                return Err(arc.element.fault("an inhibitor arc must lead from a place to a transition"));
            }
            (Node::Place(_), Node::Place(_)) => return Err(joins_two(arc, "places")),
            (Node::Transition(_), Node::Transition(_)) => return Err(joins_two(arc, "transitions")),
        });
    }
    links.sort_unstable_by_key(|&(event, place, ..)| u64::from(event.0) << 32 | u64::from(place.0));
    for parallel in links.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1)) {
        let (event, counter, ..) = parallel[0];
        let mut bundle = Bundle::default();
        for &(_, _, is_input, arc) in parallel {
            match arc.kind {
                ArcKind::Normal if is_input => bundle.taken += arc.weight,
                ArcKind::Normal => bundle.given += arc.weight,
                ArcKind::Read => bundle.read = bundle.read.max(arc.weight),
                ArcKind::Inhibitor => bundle.limit(arc.weight - 1),
                ArcKind::ZeroTest => bundle.limit(0),
                ArcKind::Reset => bundle.is_reset = true,
            }
            if bundle.taken.max(bundle.given) > NUMBER_LIMIT {
                return Err(arc.element.too_large());
            }
        }
        if bundle.is_reset {
            events[event.index()].transfers.push(Transfer { place: counter, sources: Vec::new() });
        }
        events[event.index()].effects.push(bundle.effect(counter, parts.places[counter.index()].capacity));
    }
    Ok(())
}

impl Bundle {
    fn limit(&mut self, most: i64) {
        self.at_most = Some(self.at_most.map_or(most, |known| known.min(most)));
    }

    /// A transition takes its tokens, then empties a place that it resets, and then gives.
    fn effect(mut self, counter: PlaceId, capacity: i64) -> Effect {
        let change = if self.is_reset { self.given } else { self.given - self.taken };
        let mut at_least = self.taken.max(self.read);
        if capacity > 0 && change > 0 && (!self.is_reset || change > capacity) {
            self.limit((capacity - change).max(0));
            // More than fits even an empty place: the guard must allow no value.
            at_least = at_least.max(i64::from(change > capacity));
        }
        Effect { counter, at_least, at_most: self.at_most, change }
    }
}

fn joins_two(arc: &parts::Arc, kind: &str) -> Fault {
    arc.element.fault(format!("this arc joins two {kind}, `{}` and `{}`", arc.source, arc.target))
}

/// The net is in this marking: the listed places have their tokens, and there are no more in all.
fn exactly(marking: &[Final], nodes: &Nodes, places: usize) -> Read<Condition> {
    let mut wanted = FxHashMap::default();
    let (mut parts, mut total) = (Vec::new(), 0);
    for (element, id, tokens) in marking {
        let Node::Place(place) = find(nodes, element, id)? else {
            return Err(element.fault(format!("`{id}` is a transition, not a place")));
        };
        if wanted.insert(place, tokens).is_some() {
            return Err(element.fault(format!("this final marking lists `{id}` twice")));
        }
        total += tokens;
        if total > NUMBER_LIMIT {
            return Err(element.too_large());
        }
        if *tokens > 0 {
            parts.push(Condition::at_least(Linear { tokens: vec![(place, 1)], ..Linear::default() }, *tokens));
        }
    }
    let tokens = (0..places).map(|place| (PlaceId::new(place), -1)).collect();
    parts.push(Condition::at_least(Linear { tokens, ..Linear::default() }, -total));
    Ok(Condition::all(parts))
}
