//! The model's names for an incidence's places and flows. They are for people; no proof reads them.

use itertools::Itertools;

use super::{FlowKind, Incidence};
use crate::model::{Move, StateId};

pub struct Names<'a> {
    incidence: &'a Incidence,
}

impl<'a> Names<'a> {
    pub fn new(incidence: &'a Incidence) -> Self {
        Self { incidence }
    }

    /// An automaton, or a product as `P||Q`.
    pub fn owner(&self, owner: usize) -> String {
        let automata = self.incidence.network.automata();
        match owner.checked_sub(automata.len()) {
            None => automata[owner].name.clone(),
            Some(product) => {
                self.incidence.products[product].members.iter().map(|member| &automata[member.index()].name).join("||")
            }
        }
    }

    fn state(&self, owner: usize, state: StateId) -> String {
        let automata = self.incidence.network.automata();
        match owner.checked_sub(automata.len()).map(|product| &self.incidence.products[product]) {
            None => automata[owner].states[state.index()].clone(),
            Some(product) => product
                .members
                .iter()
                .zip(&product.tuples[state.index()])
                .map(|(member, &state)| self.state(member.index(), state))
                .join("||"),
        }
    }

    fn owner_and_state(&self, place: usize) -> Option<(usize, String)> {
        let owner = self.incidence.owner_of(place)?;
        Some((owner, self.state(owner, StateId::new(place - self.incidence.owners[owner].start))))
    }

    /// A counter, or `PROCESS.STATE`.
    pub fn place(&self, place: usize) -> String {
        match self.owner_and_state(place) {
            Some((owner, state)) => format!("{}.{state}", self.owner(owner)),
            None => self.incidence.network.counters()[place].name.clone(),
        }
    }

    /// The events of a class, by the first of them.
    pub fn class(&self, class: usize) -> String {
        let events = &self.incidence.classes[class].events;
        format!("{}{}", self.incidence.network.event(events[0]).name, if events.len() > 1 { " etc" } else { "" })
    }

    /// An event, a transfer, or an arc as `event: PROCESS.FROM -> TO`.
    pub fn flow(&self, flow: usize) -> String {
        let event_name = |event| &self.incidence.network.event(event).name;
        let index = match self.incidence.kind(flow) {
            FlowKind::Event(event) => return event_name(event).clone(),
            FlowKind::Transfer(event, source) => {
                return format!("{} from {}", event_name(event), self.place(source.index()));
            }
            FlowKind::Arc(class) => class,
        };
        let class = &self.incidence.classes[index];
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
