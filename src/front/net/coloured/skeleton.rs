//! The net without its colours. Each run of the coloured net is one of the skeleton, with as many tokens in
//! each place, so what is unreachable here is unreachable there (Vautherin 1987).

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{Bag, Colour, ColouredNet, Folding, Transition};
use crate::front::net::{NUMBER_LIMIT, Net};
use crate::model::{Condition, Counter, Effect, Event, EventId, EventSet, Network, PlaceId, Query, Scenario};

pub struct Skeleton {
    /// Each arc moves the same number of tokens under every binding. If not, the net serves only for its names.
    is_faithful: bool,
    /// By transition: some binding is enabled whenever the skeleton's transition is.
    is_exact: Vec<bool>,
}

impl Skeleton {
    /// `named` has the coloured net's nodes, with arcs that mean nothing.
    pub fn new(net: &ColouredNet, named: Net) -> (Self, Net) {
        let mut is_faithful = true;
        let mut size = |place: usize, bag: &Bag, before: i64| {
            let total = net.size(place, bag).map(|size| size + i128::from(before));
            let total = total.filter(|&total| total <= NUMBER_LIMIT.into());
            is_faithful &= total.is_some();
            total.unwrap_or(1) as i64
        };
        let mut folding = Folding::of(&named);
        let (mut counters, mut events) = (Vec::new(), Vec::new());
        for (number, (place, group)) in net.places.iter().zip(&mut folding.places).enumerate() {
            group.item.push(PlaceId::new(number));
            counters.push(Counter { name: group.name.clone(), initial: size(number, &place.initial, 0) });
        }
        for (number, (transition, group)) in net.transitions.iter().zip(&mut folding.transitions).enumerate() {
            group.item.push(EventId::new(number));
            let mut weights = BTreeMap::<usize, [i64; 2]>::new();
            for (side, arcs) in [&transition.inputs, &transition.outputs].into_iter().enumerate() {
                for (place, bag) in arcs {
                    let weight = &mut weights.entry(*place).or_default()[side];
                    *weight = size(*place, bag, *weight);
                }
            }
            let effect = |(place, [taken, given]): (usize, [i64; 2])| Effect {
                counter: PlaceId::new(place),
                at_least: taken,
                at_most: None,
                change: given - taken,
            };
            events.push(Event {
                name: group.name.clone(),
                effects: weights.into_iter().map(effect).collect(),
                ..Event::default()
            });
        }
        let network = Arc::new(Network::new(events, Vec::new(), counters));
        let is_exact = net.transitions.iter().map(takes_any_tokens).collect();
        (Self { is_faithful, is_exact }, Net { network, folding: Some(folding.into()), ..named })
    }

    /// A query about the skeleton that each run fits which fits the given one in the coloured net.
    pub fn relaxed(&self, query: &Query) -> Option<Query> {
        if !self.is_faithful || query.scenarios().is_empty() || query.scenarios().iter().any(|one| one.lasso.is_some())
        {
            return None;
        }
        let mut query = query.clone();
        let scenarios: &mut [Scenario] = match &mut query {
            Query::Never(scenarios) => scenarios,
            Query::Possibly(scenario) => std::slice::from_mut(scenario),
            Query::Bound(bound) => std::slice::from_mut(&mut bound.scenario),
            _ => return None,
        };
        for interval in scenarios.iter_mut().flat_map(|scenario| &mut scenario.intervals) {
            interval.condition = self.weakened(&interval.condition);
        }
        Some(query)
    }

    /// A transition that is enabled here may have no enabled binding.
    fn weakened(&self, condition: &Condition) -> Condition {
        let none_of = |events: &mut dyn Iterator<Item = EventId>| {
            let exact: EventSet = events.filter(|event| self.is_exact[event.index()]).collect();
            if exact.is_empty() { Condition::TRUE } else { !Condition::Enabled(exact) }
        };
        match condition {
            Condition::All(parts) => Condition::all(parts.iter().map(|part| self.weakened(part))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|part| self.weakened(part))),
            Condition::Stuck => none_of(&mut (0..self.is_exact.len()).map(EventId::new)),
            Condition::Not(inner) if let Condition::Enabled(events) = &**inner => none_of(&mut events.iter()),
            other => other.clone(),
        }
    }
}

/// Whether it has no guard, and takes tokens whatever their colours.
fn takes_any_tokens(transition: &Transition) -> bool {
    let tuples = transition.inputs.iter().flat_map(|(_, bag)| bag.tuples()).collect_vec();
    let mut colours = tuples.iter().flat_map(|&(_, colours, _)| colours).map(|colour| colour.variable());
    transition.guard.conjuncts().is_empty()
        && tuples
            .iter()
            .all(|&(weight, colours, is_in_difference)| (weight == 1 || colours.is_empty()) && !is_in_difference)
        && colours.clone().all_unique()
        && colours.all(|variable| variable.is_some())
}

impl ColouredNet {
    /// The number of tokens in the bag, if that is plainly the same under every binding.
    fn size(&self, place: usize, bag: &Bag) -> Option<i128> {
        match bag {
            Bag::Tuple(weight, colours) => {
                let all = self.places[place].classes.iter().zip(colours).filter(|&(_, &colour)| colour == Colour::All);
                Some(i128::from(*weight) * all.map(|(&class, _)| i128::from(self.count(class))).product::<i128>())
            }
            Bag::Sum(parts) => parts.iter().try_fold(0i128, |sum, part| sum.checked_add(self.size(place, part)?)),
            Bag::Difference(left, right) => {
                let (Bag::Tuple(weight, whole), taken) = (&**left, right.tuples()) else { return None };
                let is_inside = |colours: &[Colour]| {
                    whole.iter().zip(colours).all(|(own, other)| *own == Colour::All || own == other)
                };
                let is_contained = taken.iter().all(|&(_, colours, _)| is_inside(colours))
                    && taken.iter().map(|&(weight, ..)| i128::from(weight)).sum::<i128>() <= i128::from(*weight);
                is_contained.then_some(self.size(place, left)? - self.size(place, right)?)
            }
        }
    }
}
