//! The variables of a diagram, and how a network's places are read from them.
//!
//! A single automaton is one variable, and so is a group of places with at most one token. A place
//! that never changes has none, and places that always change in proportion share one.

mod actions;
mod groups;
mod transitions;

use std::rc::Rc;

use num_integer::Integer;
use rustc_hash::FxHashMap;

pub use actions::Action;
pub use groups::exclusive_sets;
pub use transitions::{Transition, copied};

use super::diagram::BLOCKED;
use crate::engine::{Meter, Stopped};
use crate::model::{Condition, EventId, Network, Place, PlaceId};

/// A network without parameters, with its events as transitions.
pub struct Net<'a> {
    pub network: &'a Network,
    pub transitions: Vec<Transition>,
    /// For each place, how many it stands for. Empty if there is no agglomeration.
    sizes: &'a [u32],
    initial: Vec<i64>,
    /// For each place, the transitions that change it, and by how much.
    changes: Vec<Vec<(u32, i64)>>,
    is_transferred: Vec<bool>,
}

impl<'a> Net<'a> {
    pub fn new(network: &'a Network, sizes: &'a [u32], meter: &Meter) -> Result<Self, Stopped> {
        let initial = network.initial_tokens(&[]);
        let transitions = transitions::transitions(network, &initial, meter)?;
        let (mut changes, mut is_transferred) = (vec![Vec::new(); initial.len()], vec![false; initial.len()]);
        for (transition, number) in transitions.iter().zip(0..) {
            for effect in transition.effects.iter().filter(|effect| effect.change != 0) {
                changes[effect.counter.index()].push((number, effect.change));
            }
            network.event(transition.event).transferred().for_each(|place| is_transferred[place.index()] = true);
        }
        Ok(Self { network, transitions, sizes, initial, changes, is_transferred })
    }

    /// The numbers of an event's transitions.
    pub fn transitions_of(&self, event: EventId) -> std::ops::Range<usize> {
        self.transitions.partition_point(|other| other.event < event)
            ..self.transitions.partition_point(|other| other.event <= event)
    }

    pub fn size_of(&self, place: PlaceId) -> u32 {
        self.sizes.get(place.index()).copied().unwrap_or(1)
    }

    /// A place's changes in lowest terms with the first one positive, and the multiple of them that they are.
    fn shape(&self, place: PlaceId) -> Option<(Vec<(u32, i64)>, i64)> {
        let changes = &self.changes[place.index()];
        let unit = changes.iter().fold(0, |divisor, (_, change)| change.gcd(&divisor)) * changes.first()?.1.signum();
        Some((changes.iter().map(|&(number, change)| (number, change / unit)).collect(), unit))
    }

    /// Whether effects change the place, and nothing else does.
    fn is_plain(&self, place: PlaceId) -> bool {
        !self.changes[place.index()].is_empty() && !self.is_transferred[place.index()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A single automaton's state. Its greatest value is ERROR.
    State,
    /// The place of a group that has the token. Its greatest value is none of them.
    Group,
    Tokens,
    /// The tokens of a place that a transfer reads or writes.
    Transferred,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub kind: Kind,
    pub initial: u32,
    pub most: u32,
}

/// How the tokens of a place follow from the variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Constant(i64),
    Linear {
        variable: usize,
        scale: i64,
        offset: i128,
    },
    /// One token if the variable has this value, and else none.
    Indicator {
        variable: usize,
        value: u32,
    },
}

impl Reading {
    pub fn variable(self) -> Option<usize> {
        match self {
            Self::Constant(_) => None,
            Self::Linear { variable, .. } | Self::Indicator { variable, .. } => Some(variable),
        }
    }
}

pub struct Encoding<'a> {
    pub net: Rc<Net<'a>>,
    /// In the order of their first places.
    pub variables: Vec<Variable>,
    pub readings: Vec<Reading>,
    /// What each transition does to its variables, unless a constant forbids it.
    pub actions: Vec<Option<Vec<Action>>>,
    /// For each variable, the transitions that may change it.
    pub writers: Vec<Vec<usize>>,
}

impl<'a> Encoding<'a> {
    /// A place goes to the first of the `groups` that has it.
    pub fn new(net: &Rc<Net<'a>>, groups: &[Vec<PlaceId>], meter: &Meter) -> Result<Self, Stopped> {
        let (variables, readings, actions, writers) = <_>::default();
        let mut encoding = Self { net: Rc::clone(net), variables, readings, actions, writers };
        encoding.read_places(groups)?;
        encoding.writers = vec![Vec::new(); encoding.variables.len()];
        for (number, transition) in net.transitions.iter().enumerate() {
            let actions = actions::actions(&encoding, transition);
            meter.tick(4 + 4 * actions.as_ref().map_or(0, Vec::len))?;
            let targets = net.network.event(transition.event).transferred();
            let acted_on = actions.iter().flatten().map(|action| action.variable);
            for variable in acted_on.chain(targets.filter_map(|place| encoding.readings[place.index()].variable())) {
                encoding.writers[variable].push(number);
            }
            encoding.actions.push(actions);
        }
        Ok(encoding)
    }

    fn read_places(&mut self, groups: &[Vec<PlaceId>]) -> Result<(), Stopped> {
        let net = Rc::clone(&self.net);
        let (mut members, mut group_variables) = (FxHashMap::default(), Vec::new());
        for group in groups {
            let is_free = |place: &&PlaceId| net.is_plain(**place) && !members.contains_key(*place);
            let free: Vec<_> = group.iter().filter(is_free).copied().collect();
            let tokens: i128 = free.iter().map(|place| i128::from(net.initial[place.index()])).sum();
            if free.len() > 1 && tokens <= 1 {
                members.extend(free.iter().zip(0..).map(|(&place, value)| (place, (group_variables.len(), value))));
                let initial = free.iter().position(|place| net.initial[place.index()] == 1).unwrap_or(free.len());
                group_variables
                    .push((None, Variable { kind: Kind::Group, initial: initial as u32, most: free.len() as u32 }));
            }
        }
        let mut proportional = FxHashMap::default();
        for (index, &tokens) in net.initial.iter().enumerate() {
            let place = PlaceId::new(index);
            let reading = if let Place::State(id, state) = net.network.place(place)
                && net.network.automaton(id).is_single()
            {
                if state.index() == 0 {
                    self.add(Variable { kind: Kind::State, initial: 0, most: net.network.places_of(id).len() as u32 });
                }
                Reading::Indicator { variable: self.variables.len() - 1, value: state.0 }
            } else if let Some(&(group, value)) = members.get(&place) {
                let (number, variable) = &mut group_variables[group];
                Reading::Indicator { variable: *number.get_or_insert_with(|| self.add(*variable)), value }
            } else if net.is_transferred[index] {
                Reading::Linear { variable: self.add_tokens(Kind::Transferred, tokens)?, scale: 1, offset: 0 }
            } else if net.size_of(place) > 1 {
                // The count weighs its value, which must therefore be its own tokens.
                let variable = self.add_tokens(Kind::Tokens, tokens)?;
                if let Some((shape, unit @ (1 | -1))) = net.shape(place) {
                    proportional.insert(shape, (variable, unit));
                }
                Reading::Linear { variable, scale: 1, offset: 0 }
            } else if let Some((shape, unit)) = net.shape(place) {
                let (variable, sign) = match proportional.get(&shape) {
                    Some(&known) => known,
                    None => *proportional
                        .entry(shape)
                        .or_insert((self.add_tokens(Kind::Tokens, tokens / unit.abs())?, unit.signum())),
                };
                let scale = unit * sign;
                let offset = i128::from(tokens) - i128::from(scale) * i128::from(self.variables[variable].initial);
                Reading::Linear { variable, scale, offset }
            } else {
                Reading::Constant(tokens)
            };
            self.readings.push(reading);
        }
        Ok(())
    }

    fn add(&mut self, variable: Variable) -> usize {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    fn add_tokens(&mut self, kind: Kind, initial: i64) -> Result<usize, Stopped> {
        let initial = u32::try_from(initial).ok().filter(|&value| value < BLOCKED).ok_or(Stopped::TooManyTokens)?;
        Ok(self.add(Variable { kind, initial, most: BLOCKED - 1 }))
    }

    /// The variables that a transition reads or writes, in increasing order.
    pub fn support(&self, transition: usize) -> Vec<usize> {
        let Some(actions) = &self.actions[transition] else { return Vec::new() };
        let event = self.net.network.event(self.net.transitions[transition].event);
        let sums = event
            .guard
            .atoms()
            .filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some(sum) } else { None });
        let places = sums.flat_map(|sum| sum.tokens.iter().map(|term| term.0)).chain(event.transferred());
        let mut support: Vec<_> = places.filter_map(|place| self.readings[place.index()].variable()).collect();
        support.extend(actions.iter().map(|action| action.variable));
        support.sort_unstable();
        support.dedup();
        support
    }
}
