//! Resolves a net's ids and turns it into a network.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::document::{self, ArcKind, Final, Named, Parts, Reference};
use super::xml::{Element, NUMBER_LIMIT, Read};
use super::{Net, Node};
use crate::model::{Condition, Counter, Effect, Event, EventId, Linear, Network, PlaceId};

type Nodes = FxHashMap<Box<str>, Node>;

pub(super) fn net(parts: Parts) -> Read<Net> {
    let place = |index| Node::Place(PlaceId::new(index));
    let transition = |index| Node::Transition(EventId::new(index));
    let mut nodes = Nodes::default();
    nodes.reserve(parts.places.len() + parts.transitions.len());
    for (index, named) in parts.places.iter().enumerate() {
        declare(&mut nodes, &named.element, &named.id, place(index))?;
    }
    for (index, named) in parts.transitions.iter().enumerate() {
        declare(&mut nodes, &named.element, &named.id, transition(index))?;
    }
    resolve_references(&mut nodes, &parts.references)?;

    let mut respelled = Vec::new();
    let counters = names(&parts.places, place, &nodes, &mut respelled).into_iter().zip(&parts.tokens);
    let counters = counters.map(|(name, tokens)| Counter { name, initial: tokens.initial }).collect();
    let events =
        names(&parts.transitions, transition, &nodes, &mut respelled).into_iter().zip(effects(&parts, &nodes)?);
    let events = events.map(|(name, effects)| Event { name, internal: false, effects }).collect();
    let mut network = Network::new(events, Vec::new(), counters);
    let endings = parts.final_markings.iter().map(|marking| exactly(marking, &nodes, parts.places.len()));
    network.termination = Condition::any(endings.collect::<Read<Vec<_>>>()?);
    Ok(Net { id: parts.id, network: Arc::new(network), nodes, respelled })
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
            if matches!(node, Node::Place(_)) != (link.element.name == "referencePlace") {
                return Err(link.element.fault(format!("`{}` refers to a node of the other kind", link.id)));
            }
            nodes.insert((*link.id).into(), node);
        }
    }
    Ok(())
}

/// A node goes by its name, made into one word for traces, unless that could mean another node of
/// its kind. Then it goes by its id.
fn names(all: &[Named], node: fn(usize) -> Node, nodes: &Nodes, respelled: &mut Vec<(String, Node)>) -> Vec<String> {
    let breaks_a_trace = |letter: char| letter.is_whitespace() || letter.is_control() || "()^\"".contains(letter);
    let word = |named: &Named| {
        (!named.name.is_empty() && named.name != named.id).then(|| named.name.replace(breaks_a_trace, "_"))
    };
    let words: Vec<_> = all.iter().map(word).collect();
    let mut uses = FxHashMap::<&str, usize>::default();
    words.iter().flatten().for_each(|word| *uses.entry(word).or_default() += 1);
    let is_id = |text: &str| {
        nodes.get(text).is_some_and(|other| matches!(other, Node::Place(_)) == matches!(node(0), Node::Place(_)))
    };
    let choose = |(index, (named, word)): (usize, (&Named, &Option<String>))| match word {
        Some(word) if uses[word.as_str()] == 1 && !is_id(word) => {
            if *word != named.name && !is_id(&named.name) {
                respelled.push((named.name.to_string(), node(index)));
            }
            word.clone()
        }
        _ => named.id.to_string(),
    };
    all.iter().zip(&words).enumerate().map(choose).collect()
}

/// What the arcs between one transition and one place add up to.
#[derive(Default)]
struct Bundle {
    taken: i64,
    given: i64,
    read: i64,
    at_most: Option<i64>,
}

fn effects(parts: &Parts, nodes: &Nodes) -> Read<Vec<Vec<Effect>>> {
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
    let mut effects = vec![Vec::new(); parts.transitions.len()];
    for parallel in links.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1)) {
        let (event, counter, ..) = parallel[0];
        let mut bundle = Bundle::default();
        for &(_, _, is_input, arc) in parallel {
            match arc.kind {
                ArcKind::Normal if is_input => bundle.taken += arc.weight,
                ArcKind::Normal => bundle.given += arc.weight,
                ArcKind::Read => bundle.read = bundle.read.max(arc.weight),
                ArcKind::Inhibitor => bundle.limit(arc.weight - 1),
            }
            if bundle.taken.max(bundle.given) > NUMBER_LIMIT {
                return Err(arc.element.too_large());
            }
        }
        effects[event.index()].push(bundle.effect(counter, parts.tokens[counter.index()].capacity));
    }
    Ok(effects)
}

impl Bundle {
    fn limit(&mut self, most: i64) {
        self.at_most = Some(self.at_most.map_or(most, |known| known.min(most)));
    }

    fn effect(mut self, counter: PlaceId, capacity: i64) -> Effect {
        let change = self.given - self.taken;
        let mut at_least = self.taken.max(self.read);
        if capacity > 0 && change > 0 {
            self.limit((capacity - change).max(0));
            // More than fits even an empty place: the guard must allow no value.
            at_least = at_least.max(i64::from(change > capacity));
        }
        Effect { counter, at_least, at_most: self.at_most, change }
    }
}

fn joins_two(arc: &document::Arc, kind: &str) -> super::xml::Fault {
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
