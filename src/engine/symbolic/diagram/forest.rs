//! The nodes: one arena, a table that keeps them unique, and the collection of garbage.
//!
//! A node never moves. Garbage is collected only in [`Forest::safe_point`], where every node that
//! is still needed hangs from a [`Set`] or from a node that saturation is building.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::cache::Cache;
use super::rules::Rules;
use super::saturation::{System, Workspace};
use super::{Halt, Level, Slices, State};
use crate::engine::{Budget, Stopped};

/// A position in the arena. The entry there has the level and the number of edges, which follow it.
pub(super) type Node = u32;

pub(super) const EMPTY: Node = 0;
/// The terminal that ends every path. As a constraint, it allows everything at any level.
pub(super) const FULL: Node = 1;

/// Dead nodes often come back to life, so they are kept until the forest takes this many bytes.
const FIRST_COLLECTION: usize = if cfg!(test) { 1 << 12 } else { 1 << 29 };
/// The units of work between looks at the forest's size.
const SIZE_PERIOD: usize = if cfg!(test) { 1 << 6 } else { 1 << 16 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edge {
    pub value: u32,
    pub child: Node,
}

/// A set of states, which stays in its forest for as long as this does. Equal sets compare equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Set(Rc<Node>);

impl Set {
    pub fn empty() -> Self {
        Self(Rc::new(EMPTY))
    }

    /// Only for use as a constraint, or as the target of a step.
    pub fn anything() -> Self {
        Self(Rc::new(FULL))
    }

    pub fn is_empty(&self) -> bool {
        *self.0 == EMPTY
    }

    pub(super) fn node(&self) -> Node {
        *self.0
    }
}

/// Diagrams over the same levels, and the relations that act on them.
pub struct Forest<'a> {
    pub rules: Rules,
    pub work: Slices<'a>,
    pub(super) top: Level,
    arena: Vec<Edge>,
    /// The free stretch of the arena that is being filled, and the length and start of the others.
    hole: Range<u32>,
    holes: BinaryHeap<(u32, u32)>,
    /// A hash and a node, by open addressing.
    unique: Vec<[u32; 2]>,
    nodes: usize,
    most_nodes: usize,
    edges: usize,
    /// The edges of the nodes that are about to be made.
    pub(super) stack: Vec<Edge>,
    pub(super) workspace: Workspace,
    pub(super) algebra: Cache,
    pub(super) systems: Vec<System>,
    sets: Vec<Rc<Node>>,
    /// The size in bytes at which garbage is next collected, and the greatest that has been seen.
    threshold: usize,
    peak: usize,
    /// Whether memory is too short to raise the threshold.
    is_cramped: bool,
    /// The work at which the size is next looked at.
    pub(super) next_look: usize,
}

impl<'a> Forest<'a> {
    pub fn new(top: Level, budget: &'a Budget) -> Self {
        Self {
            rules: Rules::default(),
            work: Slices::new(budget),
            top,
            arena: vec![Edge { value: 0, child: 0 }; 2],
            hole: 0..0,
            holes: BinaryHeap::new(),
            unique: vec![[EMPTY; 2]; 256],
            nodes: 0,
            most_nodes: 0,
            edges: 0,
            stack: Vec::new(),
            workspace: Workspace::new(top),
            algebra: Cache::default(),
            systems: vec![System::idle(top)],
            sets: Vec::new(),
            threshold: FIRST_COLLECTION,
            peak: 0,
            is_cramped: false,
            next_look: 0,
        }
    }

    #[inline]
    pub(super) fn level(&self, node: Node) -> Level {
        self.arena[node as usize].value
    }

    /// The positions of a node's edges, whose values increase.
    #[inline]
    pub(super) fn span(&self, node: Node) -> Range<usize> {
        let first = node as usize + 1;
        first..first + self.arena[node as usize].child as usize
    }

    #[inline]
    pub(super) fn edge(&self, position: usize) -> Edge {
        self.arena[position]
    }

    #[inline]
    pub(super) fn edges(&self, node: Node) -> &[Edge] {
        &self.arena[self.span(node)]
    }

    #[inline]
    pub(super) fn child(&self, node: Node, value: u32) -> Node {
        if node == FULL {
            return FULL;
        }
        let edges = self.edges(node);
        edges.binary_search_by_key(&value, |edge| edge.value).map_or(EMPTY, |found| edges[found].child)
    }

    #[inline]
    pub(super) fn push(&mut self, value: u32, child: Node) {
        if child != EMPTY {
            self.stack.push(Edge { value, child });
        }
    }

    /// The node with the edges that are on the stack from `base` on, which it takes off.
    pub(super) fn make(&mut self, level: Level, base: usize) -> Result<Node, Halt> {
        let edges = &self.stack[base..];
        if edges.is_empty() {
            return Ok(EMPTY);
        }
        // The children's level is implied, and so is the node's.
        let mix = |hash: u64, edge: &Edge| {
            (hash.rotate_left(23) ^ (u64::from(edge.child) << 32 | u64::from(edge.value)))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let hash = (edges.iter().fold(0, mix) >> 32) as u32;
        let mask = self.unique.len() - 1;
        let mut position = home(hash, self.unique.len());
        loop {
            let [known, node] = self.unique[position];
            if node == EMPTY {
                break;
            }
            if known == hash && self.edges(node) == edges {
                self.stack.truncate(base);
                return Ok(node);
            }
            position = (position + 1) & mask;
        }
        let node = self.store(level, base)?;
        self.unique[position] = [hash, node];
        if 8 * self.nodes > 5 * self.unique.len() {
            self.work.ask_room(2 * size_of_val(&self.unique[..]))?;
            self.rehash(2 * self.unique.len(), |_| true);
        }
        Ok(node)
    }

    fn store(&mut self, level: Level, base: usize) -> Result<Node, Halt> {
        let len = self.stack.len() - base;
        let head = Edge { value: level, child: len as u32 };
        if self.hole.len() <= len && self.holes.peek().is_some_and(|&(size, _)| size as usize > len) {
            let (size, start) = self.holes.pop().expect("it was just seen");
            self.hole = start..start + size;
        }
        let node = if self.hole.len() > len {
            let start = self.hole.start as usize;
            self.arena[start] = head;
            self.arena[start + 1..=start + len].copy_from_slice(&self.stack[base..]);
            self.hole.start += 1 + len as u32;
            start
        } else {
            let start = self.arena.len();
            if start + len >= u32::MAX as usize || self.arena.try_reserve(len + 1).is_err() {
                return Err(Stopped::Memory.into());
            }
            self.arena.push(head);
            self.arena.extend_from_slice(&self.stack[base..]);
            start
        };
        self.stack.truncate(base);
        self.nodes += 1;
        self.edges += len;
        Ok(node as Node)
    }

    fn rehash(&mut self, size: usize, is_live: impl Fn(Node) -> bool) {
        for [hash, node] in std::mem::replace(&mut self.unique, vec![[EMPTY; 2]; size]) {
            if node != EMPTY && is_live(node) {
                let mut position = home(hash, size);
                while self.unique[position][1] != EMPTY {
                    position = (position + 1) & (size - 1);
                }
                self.unique[position] = [hash, node];
            }
        }
    }

    /// Runs one whole operation on sets.
    pub(super) fn operate(&mut self, operation: impl FnOnce(&mut Self) -> Result<Node, Halt>) -> Result<Set, Halt> {
        self.stack.clear();
        self.workspace.clear();
        self.work.tick(4)?;
        self.safe_point()?;
        let set = Set(Rc::new(operation(self)?));
        if self.sets.len() == self.sets.capacity() {
            self.sets.retain(|set| Rc::strong_count(set) > 1);
            self.sets.reserve(self.sets.len());
        }
        self.sets.push(Rc::clone(&set.0));
        Ok(set)
    }

    /// Runs work for at most so many units, and gives `None` if that is too few.
    pub fn attempt<T>(
        &mut self,
        units: usize,
        work: impl FnOnce(&mut Self) -> Result<T, Halt>,
    ) -> Result<Option<T>, Halt> {
        let outer = self.work.end;
        self.work.end = outer.min(self.work.done().saturating_add(units));
        let result = work(self);
        self.work.end = outer;
        match result {
            Err(Halt::Paused) if self.work.done() <= outer => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn peak_nodes(&self) -> usize {
        self.most_nodes.max(self.nodes)
    }

    /// About how much memory the nodes and the caches take.
    pub fn bytes(&self) -> usize {
        let caches: usize = self.systems.iter().flat_map(|system| &system.caches).map(Cache::bytes).sum();
        (3 * self.nodes + self.edges) * size_of::<Edge>() + self.algebra.bytes() + caches
    }

    #[inline]
    pub(super) fn safe_point(&mut self) -> Result<(), Halt> {
        if self.work.done() < self.next_look { Ok(()) } else { self.look_at_size() }
    }

    #[cold]
    fn look_at_size(&mut self) -> Result<(), Halt> {
        self.next_look = self.work.done() + SIZE_PERIOD;
        let bytes = self.bytes();
        if bytes > self.peak + self.peak / 16 {
            self.peak = bytes;
            // The largest table must still be able to double.
            if self.work.ask_room(bytes).is_err() {
                (self.is_cramped, self.threshold) = (true, bytes);
            }
        }
        if bytes >= self.threshold {
            self.collect();
            if !self.is_cramped {
                self.threshold = self.threshold.max(2 * self.bytes());
            } else if 4 * self.bytes() > 3 * self.threshold {
                return Err(Stopped::Memory.into());
            }
        }
        Ok(())
    }

    fn collect(&mut self) {
        let mut live = FixedBitSet::with_capacity(self.arena.len());
        live.insert_range(..2);
        self.sets.retain(|set| Rc::strong_count(set) > 1);
        self.mark(self.sets.iter().map(|set| **set).chain(self.workspace.nodes()).collect(), &mut live);
        if !self.is_cramped {
            // The result of a firing dies as soon as it is joined to others, and is dear to find again.
            let entries = self.systems.iter().flat_map(|system| &system.caches).flat_map(Cache::iter);
            let wanted = entries.filter(|entry| live.contains(entry[0] as usize) && live.contains(entry[1] as usize));
            self.mark(wanted.map(|entry| entry[3]).collect(), &mut live);
        }
        let is_live = |node: Node| live.contains(node as usize);
        for cache in self.systems.iter_mut().flat_map(|system| &mut system.caches).chain([&mut self.algebra]) {
            cache.retain(is_live);
        }
        self.most_nodes = self.peak_nodes();
        (self.nodes, self.edges, self.hole) = (0, 0, 0..0);
        self.holes.clear();
        let mut end = 2;
        for node in live.ones().skip(2) {
            if node > end + 1 {
                self.holes.push(((node - end) as u32, end as u32));
            }
            end = self.span(node as Node).end;
            self.nodes += 1;
            self.edges += end - node - 1;
        }
        self.arena.truncate(end);
        self.rehash((2 * self.nodes).next_power_of_two().max(256), is_live);
    }

    fn mark(&self, mut pending: Vec<Node>, live: &mut FixedBitSet) {
        pending.retain(|&node| !live.put(node as usize));
        while let Some(node) = pending.pop() {
            pending.extend(self.edges(node).iter().map(|edge| edge.child).filter(|&child| !live.put(child as usize)));
        }
    }

    pub fn singleton(&mut self, state: &[u32]) -> Result<Set, Halt> {
        self.operate(|forest| {
            forest.work.tick(state.len())?;
            (1..=forest.top).try_fold(FULL, |child, level| {
                forest.push(state[level as usize], child);
                forest.make(level, 0)
            })
        })
    }

    pub fn contains(&self, set: &Set, state: &[u32]) -> bool {
        self.leads_to(set.node(), state)
    }

    pub(super) fn leads_to(&self, mut node: Node, state: &[u32]) -> bool {
        while node > FULL {
            node = self.child(node, state[self.level(node) as usize]);
        }
        node == FULL
    }

    /// A state of a set that is not empty, which agrees with `near` where it can.
    pub fn pick(&self, set: &Set, near: &[u32]) -> State {
        let (mut state, mut node) = (near.to_vec(), set.node());
        for value in state[1..].iter_mut().rev() {
            let nearest = self.edges(node).iter().min_by_key(|edge| edge.value.abs_diff(*value));
            Edge { value: *value, child: node } = *nearest.expect("the set is not empty");
        }
        state
    }
}

fn home(hash: u32, size: usize) -> usize {
    ((u64::from(hash) * size as u64) >> 32) as usize
}
