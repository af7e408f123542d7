//! The model's names for a skeleton's places and flows. They are for people; no proof reads them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Skeleton;
use crate::model::{Move, StateId};

pub struct Names<'a> {
    skeleton: &'a Skeleton,
    /// How many states have each name.
    state_names: FxHashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Self {
        let mut state_names = FxHashMap::default();
        for name in skeleton.network.automata().iter().flat_map(|automaton| automaton.states.iter()) {
            *state_names.entry(name.as_str()).or_default() += 1;
        }
        Self { skeleton, state_names }
    }

    /// An automaton, or a window as `P||Q`.
    pub fn owner(&self, owner: usize) -> String {
        let automata = self.skeleton.network.automata();
        match owner.checked_sub(automata.len()) {
            None => automata[owner].name.clone(),
            Some(window) => {
                self.skeleton.windows[window].members.iter().map(|member| &automata[member.index()].name).join("||")
            }
        }
    }

    fn state(&self, owner: usize, state: StateId) -> String {
        let automata = self.skeleton.network.automata();
        match owner.checked_sub(automata.len()).map(|window| &self.skeleton.windows[window]) {
            None => automata[owner].states[state.index()].clone(),
            Some(window) => window
                .members
                .iter()
                .zip(&window.tuples[state.index()])
                .map(|(member, &state)| self.state(member.index(), state))
                .join("||"),
        }
    }

    fn owner_and_state(&self, place: usize) -> Option<(usize, String)> {
        let owner = self.skeleton.owner_of(place)?;
        Some((owner, self.state(owner, StateId::new(place - self.skeleton.owners[owner].start))))
    }

    /// A counter, or `PROCESS.STATE`.
    pub fn place(&self, place: usize) -> String {
        match self.owner_and_state(place) {
            Some((owner, state)) => format!("{}.{state}", self.owner(owner)),
            None => self.skeleton.network.counters()[place].name.clone(),
        }
    }

    /// The same without the process, if no other has a state of that name.
    pub fn short_place(&self, place: usize) -> String {
        let state = self.owner_and_state(place).map(|(_, state)| state);
        state.filter(|state| self.state_names.get(state.as_str()) == Some(&1)).unwrap_or_else(|| self.place(place))
    }

    /// The events of a class, by the first of them.
    pub fn class(&self, class: usize) -> String {
        let events = &self.skeleton.classes[class].events;
        format!("{}{}", self.skeleton.network.event(events[0]).name, if events.len() > 1 { " etc" } else { "" })
    }

    /// An event, or an arc as `event: PROCESS.FROM -> TO`.
    pub fn flow(&self, flow: usize) -> String {
        let Some(index) = self.skeleton.arc_class(flow) else {
            return self.skeleton.network.events()[flow].name.clone();
        };
        let class = &self.skeleton.classes[index];
        let Move { from, to } = class.moves[flow - class.flows.start];
        format!(
            "{}: {}.{} -> {}",
            self.class(index),
            self.owner(class.owner),
            self.state(class.owner, from),
            self.state(class.owner, to)
        )
    }
}
