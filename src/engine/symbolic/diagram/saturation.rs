//! Images and closures under a rule, forwards and backwards, within a constraint (Zhao and Ciardo 2009).
//!
//! A node is saturated when it is closed under the part of the rule that begins at its level or
//! below. Every node is saturated as soon as it is built, and a union of such nodes is one too. A
//! single step is the same work with nothing to be closed under.

use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::forest::{EMPTY, Edge, FULL, Node};
use super::rules::START;
use super::{Forest, Halt, IDENTITY, Level, NEVER, OVERFLOW, Rule, Set};

/// The slots of lesser values are found by index, and the others by hashing.
const DENSE_VALUES: u32 = 1 << 20;
const FORWARD: usize = 0;
const BACKWARD: usize = 1;

/// A rule that nodes are closed under.
pub(super) struct System {
    rule: Rule,
    /// The part that begins at each level.
    parts: Vec<Rule>,
    pub caches: [Cache; 2],
}

impl System {
    pub fn idle(top: Level) -> Self {
        Self { rule: NEVER, parts: vec![NEVER; top as usize + 1], caches: <_>::default() }
    }
}

/// An edge of a node that is being built.
#[derive(Clone, Copy)]
struct Slot {
    value: u32,
    child: Node,
    is_queued: bool,
}

/// The nodes that are being built, at most one for each level.
pub(super) struct Workspace {
    system: usize,
    slots: Vec<Slot>,
    /// Slots whose children have grown since they were last fired from.
    queue: Vec<u32>,
    /// For each level and value, the slot that it had last.
    dense: Vec<Vec<u32>>,
    sparse: FxHashMap<(Level, u32), u32>,
}

/// Where the slots and the queue of one node begin.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    level: Level,
    slots: usize,
    queue: usize,
}

/// A firing that added to the child of `to`.
#[derive(Clone, Copy)]
pub(super) struct Firing {
    pub from: u32,
    pub to: u32,
    /// The operands at the level below, and their result.
    pub source: Node,
    pub rule: Rule,
    pub care: Node,
    pub result: Node,
    /// Whether it began at this level, as a step of the closure, or else goes on with a step from above.
    pub begins: bool,
}

impl Workspace {
    pub fn new(top: Level) -> Self {
        let (slots, queue, sparse) = <_>::default();
        Self { system: 0, slots, queue, dense: vec![Vec::new(); top as usize + 1], sparse }
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.queue.clear();
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.slots.iter().map(|slot| slot.child)
    }

    #[inline]
    fn slot(&mut self, frame: Frame, value: u32) -> usize {
        let last = if value < DENSE_VALUES {
            let known = &mut self.dense[frame.level as usize];
            if known.len() <= value as usize {
                known.resize(value as usize + 1, 0);
            }
            &mut known[value as usize]
        } else {
            self.sparse.entry((frame.level, value)).or_default()
        };
        if (*last as usize) < frame.slots || self.slots.get(*last as usize).is_none_or(|slot| slot.value != value) {
            *last = self.slots.len() as u32;
            self.slots.push(Slot { value, child: EMPTY, is_queued: false });
        }
        *last as usize
    }

    /// The next slot to fire from, in order of arrival.
    #[inline]
    fn next(&mut self, frame: Frame, done: &mut usize) -> Option<usize> {
        if *done > 1024 && frame.queue + 2 * *done > self.queue.len() {
            self.queue.drain(frame.queue..frame.queue + std::mem::take(done));
        }
        let slot = *self.queue.get(frame.queue + *done)? as usize;
        *done += 1;
        self.slots[slot].is_queued = false;
        Some(slot)
    }
}

impl Forest<'_> {
    /// The states within `care` that are one step from the set.
    pub fn image(&mut self, set: &Set, rule: Rule, care: &Set) -> Result<Set, Halt> {
        self.close_under(NEVER);
        self.operate(|forest| forest.fire(set.node(), rule, care.node()))
    }

    /// The states of `care` with a step into the set.
    pub fn preimage(&mut self, set: &Set, rule: Rule, care: &Set) -> Result<Set, Halt> {
        self.close_under(NEVER);
        self.operate(|forest| forest.fire_back(set.node(), rule, care.node()))
    }

    /// The states that paths within `care` reach from the set.
    pub fn forward(&mut self, set: &Set, rule: Rule, care: &Set) -> Result<Set, Halt> {
        self.close_under(rule);
        self.operate(|forest| forest.fire(set.node(), START, care.node()))
    }

    /// The states from which a path within `care` reaches the set.
    pub fn backward(&mut self, set: &Set, rule: Rule, care: &Set) -> Result<Set, Halt> {
        self.close_under(rule);
        self.operate(|forest| forest.fire_back(set.node(), START, care.node()))
    }

    pub(super) fn close_under(&mut self, rule: Rule) {
        self.workspace.system = self.systems.iter().position(|system| system.rule == rule).unwrap_or_else(|| {
            let (mut system, mut rest) = (System { rule, ..System::idle(self.top) }, rule);
            while let level @ 1.. = self.rules.level(rest) {
                (system.parts[level as usize], rest) = self.rules.split(rest);
            }
            self.systems.push(system);
            self.systems.len() - 1
        });
    }

    /// The result of a firing, where it takes no work.
    #[inline]
    pub(super) fn trivial(node: Node, rule: Rule, care: Node) -> Option<Node> {
        if node == EMPTY || care == EMPTY || rule == NEVER {
            Some(EMPTY)
        } else {
            ((rule == IDENTITY && care == FULL) || (rule <= START && node == care)).then_some(node)
        }
    }

    /// The closure of a node's image, within `care`.
    #[inline]
    fn fire(&mut self, node: Node, rule: Rule, care: Node) -> Result<Node, Halt> {
        let cache = &self.systems[self.workspace.system].caches[FORWARD];
        match Self::trivial(node, rule, care).or_else(|| cache.get([node, care, rule])) {
            Some(known) => Ok(known),
            None => self.fire_anew(node, rule, care),
        }
    }

    fn fire_anew(&mut self, node: Node, rule: Rule, care: Node) -> Result<Node, Halt> {
        self.safe_point()?;
        let result = self.build(node, rule, care, |_| {})?;
        self.systems[self.workspace.system].caches[FORWARD].insert([node, care, rule], result, &self.work)
    }

    /// Builds the result of [`Self::fire`], and tells of each firing that adds to it.
    #[inline]
    pub(super) fn build(
        &mut self,
        node: Node,
        rule: Rule,
        care: Node,
        mut tell: impl FnMut(Firing),
    ) -> Result<Node, Halt> {
        let frame = self.open(self.level(node))?;
        for position in self.span(node) {
            let Edge { value: from, child: source } = self.edge(position);
            let mut arcs = self.rules.arcs(rule, frame.level, from);
            self.work.tick(1 + arcs.len())?;
            while let Some(arc) = arcs.next(&self.rules) {
                let care = self.child(care, arc.to);
                let result = self.fire(source, arc.next, care)?;
                if self.add(frame, arc.to, result)? {
                    tell(Firing { from, to: arc.to, source, rule: arc.next, care, result, begins: false });
                }
            }
        }
        let part = self.systems[self.workspace.system].parts[frame.level as usize];
        let mut done = 0;
        while part != NEVER
            && let Some(slot) = self.workspace.next(frame, &mut done)
        {
            let from = self.workspace.slots[slot].value;
            let mut arcs = self.rules.arcs(part, frame.level, from);
            self.work.tick(1 + arcs.len())?;
            while let Some(arc) = arcs.next(&self.rules) {
                let (source, care) = (self.workspace.slots[slot].child, self.child(care, arc.to));
                let result = self.fire(source, arc.next, care)?;
                if self.add(frame, arc.to, result)? {
                    tell(Firing { from, to: arc.to, source, rule: arc.next, care, result, begins: true });
                }
            }
        }
        self.finish(frame)
    }

    /// The backward closure, within `care`, of the states there that the rule takes into the node.
    fn fire_back(&mut self, node: Node, rule: Rule, care: Node) -> Result<Node, Halt> {
        if node == EMPTY || care == EMPTY || rule == NEVER {
            return Ok(EMPTY);
        } else if rule <= START && (node == FULL || node == care) {
            return Ok(care);
        } else if let Some(known) = self.systems[self.workspace.system].caches[BACKWARD].get([care, node, rule]) {
            return Ok(known);
        }
        self.safe_point()?;
        let frame = self.open(self.level(care))?;
        for position in self.span(care) {
            let Edge { value, child } = self.edge(position);
            let mut arcs = self.rules.arcs(rule, frame.level, value);
            self.work.tick(1 + arcs.len())?;
            while let Some(arc) = arcs.next(&self.rules) {
                let result = self.fire_back(self.child(node, arc.to), arc.next, child)?;
                self.add(frame, value, result)?;
            }
        }
        let part = self.systems[self.workspace.system].parts[frame.level as usize];
        if part != NEVER && self.workspace.slots.len() > frame.slots {
            self.saturate_back(frame, part, care)?;
        }
        let result = self.finish(frame)?;
        self.systems[self.workspace.system].caches[BACKWARD].insert([care, node, rule], result, &self.work)
    }

    /// Rules only unfold forwards, so their arcs from the values of `care` are turned round.
    fn saturate_back(&mut self, frame: Frame, part: Rule, care: Node) -> Result<(), Halt> {
        let mut inverse = Vec::new();
        for position in self.span(care) {
            let edge = self.edge(position);
            let mut arcs = self.rules.arcs(part, frame.level, edge.value);
            self.work.tick(1 + arcs.len())?;
            inverse.extend(std::iter::from_fn(|| arcs.next(&self.rules)).map(|arc| (arc, edge)));
        }
        inverse.sort_unstable_by_key(|(arc, edge)| (arc.to, edge.value != arc.to));
        let mut done = 0;
        while let Some(slot) = self.workspace.next(frame, &mut done) {
            let to = self.workspace.slots[slot].value;
            let first = inverse.partition_point(|(arc, _)| arc.to < to);
            for (arc, edge) in inverse[first..].iter().take_while(|(arc, _)| arc.to == to) {
                self.work.tick(1)?;
                let result = self.fire_back(self.workspace.slots[slot].child, arc.next, edge.child)?;
                self.add(frame, edge.value, result)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn open(&mut self, level: Level) -> Result<Frame, Halt> {
        self.work.tick(4)?;
        Ok(Frame { level, slots: self.workspace.slots.len(), queue: self.workspace.queue.len() })
    }

    /// Adds to the child of a value, and says whether that grew.
    #[inline]
    fn add(&mut self, frame: Frame, value: u32, more: Node) -> Result<bool, Halt> {
        if more == EMPTY {
            return Ok(false);
        } else if value == OVERFLOW {
            return Err(Halt::Overflow(frame.level));
        }
        let position = self.workspace.slot(frame, value);
        let old = self.workspace.slots[position].child;
        let new = self.join(old, more)?;
        let slot = &mut self.workspace.slots[position];
        slot.child = new;
        if new != old && !std::mem::replace(&mut slot.is_queued, true) {
            self.workspace.queue.push(position as u32);
        }
        Ok(new != old)
    }

    #[inline]
    fn finish(&mut self, frame: Frame) -> Result<Node, Halt> {
        let base = self.stack.len();
        let slots = self.workspace.slots.drain(frame.slots..);
        self.stack.extend(slots.map(|slot| Edge { value: slot.value, child: slot.child }));
        self.stack[base..].sort_unstable_by_key(|edge| edge.value);
        self.workspace.queue.truncate(frame.queue);
        self.make(frame.level, base)
    }
}
