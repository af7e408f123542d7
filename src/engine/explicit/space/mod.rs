//! Packed states, the steps between them, and the set of those that a search has met.

mod guards;
mod layout;
mod packed;
mod rules;
mod slices;
mod store;

use std::sync::Arc;

pub use packed::{Overflow, PackedNetwork, View};
pub use slices::Slices;
pub use store::{Node, Store};

use crate::engine::Budget;
use crate::engine::Stopped;
use crate::model::{EventId, Step};

/// The initial state of every space.
pub const ROOT: Node = 0;

/// Does the first job on this thread, and each other one on another.
pub fn in_parallel<T: Send>(mut jobs: impl ExactSizeIterator<Item = T>, work: impl Fn(T) + Sync) {
    let Some(own) = jobs.next() else { return };
    if jobs.len() == 0 {
        return work(own);
    }
    rayon::in_place_scope(|scope| {
        jobs.for_each(|job| scope.spawn(|_| work(job)));
        work(own);
    });
}

/// A step as graphs record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub event: EventId,
    pub to: Node,
}

/// The states met so far. Their numbers last, but their words change when a counter widens.
#[derive(Debug)]
pub struct Space<'a> {
    pub packed: Arc<PackedNetwork<'a>>,
    pub store: Store,
    targets: Vec<u64>,
    labels: Vec<EventId>,
}

impl<'a> Space<'a> {
    /// Holds only [`ROOT`], and shares tables that are already compiled.
    pub fn of_packed(packed: Arc<PackedNetwork<'a>>) -> Self {
        let mut store = Store::new(packed.layout.words());
        store.insert(&packed.initial);
        Self { packed, store, targets: Vec::new(), labels: Vec::new() }
    }

    pub fn view(&self, node: Node) -> View<'_> {
        self.packed.view(self.store.get(node))
    }

    /// Replaces the list with the events that can be the next step.
    pub fn enabled(&self, node: Node, events: &mut Vec<EventId>) {
        self.packed.enabled(self.store.get(node), events);
    }

    /// Stores the successors by some enabled events, and appends an edge to each. New states take
    /// the numbers from the store's former length up.
    pub fn expand(
        &mut self,
        node: Node,
        events: &[EventId],
        edges: &mut Vec<Edge>,
        budget: &Budget,
    ) -> Result<(), Stopped> {
        while let Err(overflow) = self.fire_all(node, events) {
            self.widen(overflow, budget)?;
        }
        let words = self.store.words();
        self.store.reserve(self.labels.len(), budget)?;
        self.store.prefetch(&self.targets, words);
        let steps = self.labels.iter().zip(self.targets.chunks_exact(words));
        edges.extend(steps.map(|(&event, target)| Edge { event, to: self.store.insert(target).0 }));
        Ok(())
    }

    fn fire_all(&mut self, node: Node, events: &[EventId]) -> Result<(), Overflow> {
        self.targets.clear();
        self.labels.clear();
        let state = self.store.get(node);
        for &event in events {
            self.packed.fire(state, event, &mut self.targets)?;
            while self.labels.len() * state.len() < self.targets.len() {
                self.labels.push(event);
            }
        }
        Ok(())
    }

    /// Repacks every state so that the overflowing value fits.
    pub fn widen(&mut self, overflow: Overflow, budget: &Budget) -> Result<(), Stopped> {
        let packed = self.packed.widened(overflow).ok_or(Stopped::CounterTooLarge)?;
        let mut words = vec![0; packed.layout.words()];
        crate::engine::meter::ask_room(self.store.len() * (size_of_val(&*words) + 4 * size_of::<u64>()), budget)?;
        let repack = packed.layout.repacking(&self.packed.layout);
        let mut store = Store::new(words.len());
        store.reserve(self.store.len(), budget)?;
        for (position, state) in self.store.all().chunks_exact(self.store.words()).enumerate() {
            if position % 1024 == 1023 && !budget.proceed() {
                return Err(Stopped::Time);
            }
            words.fill(0);
            repack(state, &mut words);
            store.insert(&words);
        }
        (self.packed, self.store) = (Arc::new(packed), store);
        Ok(())
    }

    /// The step that an edge from the node stands for.
    pub fn step(&self, from: Node, edge: Edge) -> Step {
        self.packed.step(self.store.get(from), edge.event, self.store.get(edge.to))
    }

    /// A step from a state to one of its successors.
    pub fn step_between(&self, from: Node, to: Node) -> Step {
        let (source, target) = (self.store.get(from), self.store.get(to));
        let (mut events, mut targets) = (Vec::new(), Vec::new());
        self.enabled(from, &mut events);
        let leads_there = |&event: &EventId| {
            targets.clear();
            self.packed.fire(source, event, &mut targets).is_ok()
                && targets.chunks_exact(target.len()).any(|state| state == target)
        };
        self.step(from, Edge { event: events.into_iter().find(leads_there).expect("the state is a successor"), to })
    }

    /// The steps from [`ROOT`] to a node, given the node from which each was first reached.
    pub fn path(&self, parents: &[Node], mut node: Node) -> Vec<Step> {
        let mut steps = Vec::new();
        while node != ROOT {
            steps.push(self.step_between(parents[node as usize], node));
            node = parents[node as usize];
        }
        steps.reverse();
        steps
    }
}
