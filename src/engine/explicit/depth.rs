//! What the depth-first searches share: successors one at a time, in an order drawn for each round.
//!
//! A state's successors are stored only when they are visited, and no edges are. A search that has
//! taken a wrong turn in a large graph never comes back, so it starts afresh with another order.

use std::sync::Arc;

use fastrand::Rng;

use super::space::{Edge, Node, PackedNetwork, ROOT, Space};
use crate::engine::runs::{luby, scramble};
use crate::engine::{Meter, Stopped};
use crate::model::{Condition, EventId, Valuation};

/// The work of the shortest round, beside some for each event of the network.
const SHORTEST_ROUND: usize = 1 << 13;

/// Where the next event of a hint is not enabled, so many after it are tried.
const LOOKAHEAD: usize = 16;

/// The lengths of a search's rounds. Many short ones find runs, and ones that double complete proofs.
#[derive(Default)]
pub struct Rounds {
    short: u64,
    long: u32,
    /// How much more work the long rounds have had.
    lead: isize,
    /// Whether the last long round ran out of memory.
    is_capped: bool,
    was_long: bool,
}

impl Rounds {
    /// The seed and the work of the next round.
    pub fn next(&mut self, events: usize) -> (u64, usize) {
        let unit = SHORTEST_ROUND + 4 * events;
        let long = unit << (self.long + 3);
        self.was_long = !self.is_capped && self.lead + long as isize / 2 < 0;
        let work = if self.was_long {
            self.long += 1;
            self.lead += 2 * long as isize;
            long
        } else {
            self.short += 1;
            let short = unit * luby(self.short) as usize;
            self.lead -= short as isize;
            short
        };
        (self.short << 8 | u64::from(self.long), work)
    }

    /// Takes note of how a round ended. Short rounds go on after a long one has filled the memory.
    pub fn survive<T: Default>(&mut self, outcome: Result<T, Stopped>) -> Result<T, Stopped> {
        match outcome {
            Err(Stopped::Memory) if self.was_long => {
                self.is_capped = true;
                Ok(T::default())
            }
            other => other,
        }
    }
}

/// Which event a state tries first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Preference {
    /// The first by a fixed ranking. Like any deterministic scheduler, it soon comes back to a state.
    Ranked,
    /// One that the last step enabled, which drives one process round its loop.
    Recent,
    /// The one that brings the counters nearest to where they were when the period began.
    Homing,
}

/// How far the successors of a state have been tried.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub node: Node,
    first: u32,
    tried: u32,
    /// Among the ways in which the next event can happen.
    choice: u32,
    /// How much of the hint the path to the state has used, and how much it has after the first event.
    hinted: (u32, u32),
}

impl Cursor {
    /// How much of the hint the path to the latest successor has used.
    pub fn hinted(&self) -> usize {
        let is_first = (self.tried, self.choice) <= (1, 0);
        (if is_first { self.hinted.1 } else { self.hinted.0 }) as usize
    }
}

/// The states of one round.
pub struct Expander<'a> {
    pub space: Space<'a>,
    pub rng: Rng,
    preference: Preference,
    /// Each period begins with so many random steps, and has its own ranking.
    random_steps: usize,
    period: usize,
    salt: u64,
    home: Node,
    steps: usize,
    /// The state whose enabled events are at hand.
    loaded: Option<Node>,
    events: Vec<EventId>,
    /// By event: the last value of `steps` at which it was enabled.
    enabled_at: Vec<usize>,
    edges: Vec<Edge>,
}

impl<'a> Expander<'a> {
    pub fn new(packed: Arc<PackedNetwork<'a>>, seed: u64, work: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let period = 8 << rng.u32(..=(work / 256).max(1).ilog2());
        Self {
            preference: [Preference::Ranked, Preference::Recent, Preference::Homing][rng.usize(..3)],
            random_steps: [0, period / 16, period / 2, period][rng.usize(..4)],
            period,
            salt: 0,
            home: ROOT,
            steps: 0,
            loaded: None,
            events: Vec::new(),
            enabled_at: vec![0; packed.network.events().len()],
            edges: Vec::new(),
            space: Space::of_packed(packed),
            rng,
        }
    }

    fn load(&mut self, node: Node, meter: &Meter) -> Result<(), Stopped> {
        if self.loaded.replace(node) != Some(node) {
            self.space.enabled(node, &mut self.events);
            meter.tick(2 + self.enabled_at.len() / 64 + self.events.len() / 2)?;
        }
        Ok(())
    }

    /// Whether a condition without counts is true in a state.
    pub fn holds(&mut self, node: Node, condition: &Condition, meter: &Meter) -> Result<bool, Stopped> {
        self.load(node, meter)?;
        let mut work = 0;
        let truth = self.space.view(node).holds(condition, self.events.iter().copied(), &mut work);
        meter.tick(1 + work / 8).map(|()| truth)
    }

    /// Whether the state has no successor.
    pub fn is_end(&mut self, node: Node, meter: &Meter) -> Result<bool, Stopped> {
        self.load(node, meter).map(|()| self.events.is_empty())
    }

    /// About the work for each state on a path.
    pub fn state_cost(&self) -> usize {
        32 + self.enabled_at.len() / 32 + self.space.store.words() / 4
    }

    /// Begins to try the successors of a state, first by what is left of a hint after `used` events.
    pub fn cursor(&mut self, node: Node, (hint, used): (&[EventId], usize), meter: &Meter) -> Result<Cursor, Stopped> {
        self.load(node, meter)?;
        for (position, event) in hint.iter().enumerate().skip(used).take(LOOKAHEAD) {
            if let Some(first) = self.events.iter().position(|enabled| enabled == event) {
                let hinted = (used as u32, position as u32 + 1);
                return Ok(Cursor { node, first: first as u32, tried: 0, choice: 0, hinted });
            }
        }
        let phase = self.steps % self.period;
        self.steps += 1;
        if phase == 0 {
            self.salt = self.rng.u64(..);
        }
        if phase <= self.random_steps {
            self.home = node;
        }
        let first = if phase < self.random_steps {
            self.rng.usize(..self.events.len().max(1))
        } else {
            let key = |position: &usize| {
                (self.cost(node, self.events[*position]), scramble(self.salt ^ u64::from(self.events[*position].0)))
            };
            meter.tick(self.events.len() / if self.preference == Preference::Homing { 1 } else { 4 })?;
            (0..self.events.len()).min_by_key(key).unwrap_or(0)
        };
        if self.preference == Preference::Recent {
            self.events.iter().for_each(|event| self.enabled_at[event.index()] = self.steps);
        }
        Ok(Cursor { node, first: first as u32, tried: 0, choice: 0, hinted: (used as u32, used as u32) })
    }

    fn cost(&self, node: Node, event: EventId) -> i128 {
        match self.preference {
            Preference::Ranked => 0,
            Preference::Recent => (self.enabled_at[event.index()] + 1 == self.steps).into(),
            Preference::Homing => {
                let (here, home) = (self.space.view(node), self.space.view(self.home));
                let effects = self.space.packed.network.event(event).effects.iter();
                let growths = effects.map(|effect| {
                    let surplus = i128::from(here.tokens(effect.counter) - home.tokens(effect.counter));
                    // Tokens that are taken back count for more than those that are newly moved.
                    (surplus + i128::from(effect.change)).abs() - surplus.abs() - i128::from(effect.change).abs()
                });
                growths.sum()
            }
        }
    }

    /// The next successor, which is now stored.
    pub fn next(&mut self, cursor: &mut Cursor, meter: &Meter) -> Result<Option<Edge>, Stopped> {
        self.load(cursor.node, meter)?;
        if cursor.tried as usize == self.events.len() {
            return Ok(None);
        }
        let event = self.events[(cursor.first + cursor.tried) as usize % self.events.len()];
        self.edges.clear();
        self.space.expand(cursor.node, &[event], &mut self.edges, meter.budget)?;
        meter.tick(self.edges.len() * (2 + self.space.store.words() / 4))?;
        let edge = self.edges[cursor.choice as usize];
        cursor.choice += 1;
        if cursor.choice as usize == self.edges.len() {
            (cursor.tried, cursor.choice) = (cursor.tried + 1, 0);
        }
        Ok(Some(edge))
    }
}
