//! An unfolding as a net. A place is `NAME.COLOUR`, and a transition has the colours of its variables after its name.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::ColouredNet;
use super::unfold::{Halt, Unfolding, unfold};
use crate::front::net::{Net, Node};
use crate::model::{Counter, Effect, Event, EventId, Named, Network, PlaceId};

/// In a net with no more different tokens than this, those that never appear have a place too, for properties to name.
const FEW_TOKENS: u64 = 10_000;

/// The nodes that each place and each transition of a coloured net has become.
#[derive(Clone, Debug, Default)]
pub struct Folding {
    pub places: Vec<Named<Vec<PlaceId>>>,
    pub transitions: Vec<Named<Vec<EventId>>>,
    /// The other names of the coloured nodes.
    pub aliases: Vec<(String, Node)>,
}

impl Folding {
    /// With no member yet.
    pub(super) fn of(net: &Net) -> Self {
        let mut folding = Self::default();
        for (name, node) in net.names() {
            match node {
                Node::Place(_) => folding.places.push(Named { name: name.into(), item: Vec::new() }),
                Node::Transition(_) => folding.transitions.push(Named { name: name.into(), item: Vec::new() }),
            }
        }
        let aliases = net.aliases().filter(|&(name, node)| name != folding.name(node));
        let aliases = aliases.map(|(name, node)| (name.into(), node)).unique().collect();
        Self { aliases, ..folding }
    }

    fn name(&self, node: Node) -> &str {
        match node {
            Node::Place(place) => &self.places[place.index()].name,
            Node::Transition(event) => &self.transitions[event.index()].name,
        }
    }

    fn coloured_names(&self) -> impl Iterator<Item = (&str, Node)> {
        let places = (0..self.places.len()).map(|place| Node::Place(PlaceId::new(place)));
        let nodes = places.chain((0..self.transitions.len()).map(|event| Node::Transition(EventId::new(event))));
        nodes.map(|node| (self.name(node), node)).chain(self.aliases.iter().map(|(name, node)| (name.as_str(), *node)))
    }

    /// Each node under each name of the coloured node that it is part of.
    pub fn members(&self) -> impl Iterator<Item = (&str, Node)> {
        self.coloured_names().flat_map(|(name, node)| {
            let (places, events) = match node {
                Node::Place(place) => (&self.places[place.index()].item[..], &[][..]),
                Node::Transition(event) => (&[][..], &self.transitions[event.index()].item[..]),
            };
            let members = places.iter().copied().map(Node::Place).chain(events.iter().copied().map(Node::Transition));
            members.map(move |member| (name, member))
        })
    }
}

/// Keeps the name of an unfolded node from being that of a coloured one.
struct Prefixes {
    /// Those of the coloured names that end before a dot.
    dotted: FxHashSet<String>,
    taken: FxHashSet<String>,
}

impl Prefixes {
    fn new(folding: &Folding) -> Self {
        let names = || folding.coloured_names().map(|(name, _)| name);
        let dotted: FxHashSet<_> =
            names().flat_map(|name| name.match_indices('.').map(|(at, _)| name[..at].into())).collect();
        Self { taken: names().map(String::from).chain(dotted.iter().cloned()).collect(), dotted }
    }

    fn of(&mut self, name: &str, has_colours: bool) -> String {
        if has_colours && self.dotted.contains(name) { self.fresh(name) } else { name.into() }
    }

    fn fresh(&mut self, name: &str) -> String {
        let mut name = name.to_owned();
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// `net` is the skeleton's coloured net, or that with some colours merged.
pub fn unfolded(net: &ColouredNet, skeleton: &Net, proceed: &dyn Fn() -> bool) -> Result<Net, Halt> {
    let mut unfolding = unfold(net, proceed)?;
    let mut folding = Folding::of(skeleton);
    let mut prefixes = Prefixes::new(&folding);
    let (mut counters, numbers) = places(net, &mut unfolding, &mut folding, &mut prefixes)?;
    let mut bindings = unfolding.bindings.iter().filter(|binding| binding.can_fire).collect_vec();
    bindings.sort_unstable_by_key(|binding| (binding.transition, &unfolding.colours[binding.colours.clone()]));
    let (mut events, mut bindings, mut empty) =
        (Vec::with_capacity(bindings.len()), bindings.into_iter().peekable(), None);
    for (number, (transition, group)) in net.transitions.iter().zip(&mut folding.transitions).enumerate() {
        let (first, variables) = (events.len(), transition.variables());
        let prefix = prefixes.of(&group.name, !variables.is_empty());
        while let Some(binding) = bindings.next_if(|binding| binding.transition == number) {
            if events.len() % (1 << 16) == 0 && !proceed() {
                return Err(Halt::Stopped);
            }
            let classes = variables.iter().map(|&variable| net.variables[variable]);
            let name = spelled(net, &prefix, classes.zip(unfolding.colours[binding.colours.clone()].iter().copied()));
            let flows = unfolding.flows[binding.flows.clone()].iter();
            let effects = flows.map(|flow| Effect {
                counter: numbers[flow.token],
                at_least: flow.taken,
                at_most: None,
                change: flow.change,
            });
            let mut effects = effects.collect_vec();
            effects.sort_unstable();
            events.push(Event { name, effects, ..Event::default() });
        }
        if events.len() == first {
            // Properties may still name a transition that has no binding. It needs a place that stays empty.
            let counter = *empty.get_or_insert_with(|| {
                counters.push(Counter { name: prefixes.fresh("nothing"), initial: 0 });
                PlaceId::new(counters.len() - 1)
            });
            let effects = vec![Effect { counter, at_least: 1, at_most: None, change: 0 }];
            events.push(Event { name: group.name.clone(), effects, ..Event::default() });
        }
        group.item = (first..events.len()).map(EventId::new).collect();
    }
    let network = Network::new(events, Vec::new(), counters);
    Ok(Net { folding: Some(folding.into()), hides_own_names: true, ..Net::new(skeleton.id.clone(), network) })
}

/// The counters, and each token's number among them.
fn places(
    net: &ColouredNet,
    unfolding: &mut Unfolding,
    folding: &mut Folding,
    prefixes: &mut Prefixes,
) -> Result<(Vec<Counter>, Vec<PlaceId>), Halt> {
    let kinds =
        net.places.iter().map(|place| place.classes.iter().map(|&class| u64::from(net.count(class))).product::<u64>());
    let are_few = kinds.clone().fold(0, u64::saturating_add) <= FEW_TOKENS;
    let mut tokens = unfolding.tokens.iter().positions(|token| token.initial > 0 || token.rises).collect_vec();
    for (place, kinds) in kinds.enumerate() {
        for colour in 0..if are_few { kinds } else { 1 } {
            tokens.push(unfolding.token(place, colour)?);
        }
    }
    tokens.sort_unstable_by_key(|&token| (unfolding.tokens[token].place, unfolding.tokens[token].colour));
    tokens.dedup();
    let names = folding
        .places
        .iter()
        .zip(&net.places)
        .map(|(group, place)| prefixes.of(&group.name, !place.classes.is_empty()));
    let (names, mut counters, mut numbers) =
        (names.collect_vec(), Vec::new(), vec![PlaceId(0); unfolding.tokens.len()]);
    for number in tokens {
        let token = unfolding.tokens[number];
        let digits = net.digits(token.place, token.colour).collect_vec().into_iter().rev();
        let name = spelled(net, &names[token.place], net.places[token.place].classes.iter().copied().zip(digits));
        numbers[number] = PlaceId::new(counters.len());
        folding.places[token.place].item.push(numbers[number]);
        counters.push(Counter { name, initial: token.initial });
    }
    Ok((counters, numbers))
}

/// `colours` has each with its class.
fn spelled(net: &ColouredNet, prefix: &str, colours: impl Iterator<Item = (usize, u32)>) -> String {
    let mut name = prefix.to_owned();
    for (class, colour) in colours {
        name.push('.');
        name.push_str(&net.classes[class].names[colour as usize]);
    }
    name
}
