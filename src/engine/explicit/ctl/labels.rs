//! The states where a formula is true, among those that have been expanded.
//!
//! Nothing is known of the other states. Taking every subformula to be false there gives the
//! states where the formula is surely true; taking it to be true, those where it may be.

use fixedbitset::FixedBitSet;

use crate::engine::Stopped;
use crate::engine::explicit::graph::Digraph;
use crate::engine::explicit::space::Node;
use crate::engine::meter::{Meter, ask_room};
use crate::model::{Condition, Ctl, Paths};

const UNRANKED: u32 = u32::MAX;

/// CTL with only the operators that labelling needs.
#[derive(Debug)]
pub enum Formula {
    /// A position in the list of conditions.
    State(usize),
    Not(Box<Formula>),
    /// A conjunction if the flag is set, and else a disjunction.
    Join(bool, Vec<Formula>),
    SomeNext(Box<Formula>),
    Until(Paths, Box<Formula>, Box<Formula>),
}

impl Formula {
    /// Adds the formula's conditions to the list.
    pub fn new(formula: &Ctl, conditions: &mut Vec<Condition>) -> Self {
        let mut lower = |formula| Box::new(Self::new(formula, conditions));
        let not = |formula| Box::new(Self::Not(formula));
        let anything = Box::new(Self::Join(true, Vec::new()));
        match formula {
            Ctl::State(condition) => {
                conditions.push(condition.clone());
                Self::State(conditions.len() - 1)
            }
            Ctl::Not(inner) => Self::Not(lower(inner)),
            Ctl::All(parts) | Ctl::Any(parts) => {
                Self::Join(matches!(formula, Ctl::All(_)), parts.iter().map(|part| *lower(part)).collect())
            }
            Ctl::Next(Paths::Some, inner) => Self::SomeNext(lower(inner)),
            Ctl::Next(Paths::All, inner) => Self::Not(Box::new(Self::SomeNext(not(lower(inner))))),
            Ctl::Eventually(paths, inner) => Self::Until(*paths, anything, lower(inner)),
            Ctl::Always(paths, inner) => Self::Not(Box::new(Self::Until(paths.dual(), anything, not(lower(inner))))),
            Ctl::Until(paths, left, right) => Self::Until(*paths, lower(left), lower(right)),
        }
    }

    pub fn is_temporal(&self) -> bool {
        match self {
            Self::State(_) => false,
            Self::Not(inner) => inner.is_temporal(),
            Self::Join(_, parts) => parts.iter().any(Self::is_temporal),
            Self::SomeNext(_) | Self::Until(..) => true,
        }
    }
}

/// The expanded part of the graph, backwards. Its states go by their rank in order of expansion.
pub struct Backwards {
    ranks: Vec<u32>,
    first_sources: Vec<u32>,
    sources: Vec<u32>,
    /// For each state, how many of its edges lead to expanded states.
    degrees: Vec<u32>,
    /// The states with an edge to one that is not expanded.
    border: FixedBitSet,
}

impl Backwards {
    pub fn new(graph: &Digraph, meter: &Meter) -> Result<Self, Stopped> {
        let size = graph.expanded.len();
        ask_room((graph.bound() + graph.edge_count() + 3 * size) * size_of::<u32>(), meter.budget)?;
        let mut ranks = vec![UNRANKED; graph.bound()];
        graph.expanded.iter().zip(0..).for_each(|(&node, rank)| ranks[node as usize] = rank);
        let targets = |node| graph.edges(node).iter().map(|edge| ranks[edge.to as usize]).filter(|&to| to != UNRANKED);
        let (mut first_sources, mut degrees) = (vec![0_u32; size + 1], vec![0; size]);
        let mut border = FixedBitSet::with_capacity(size);
        for (rank, &node) in graph.expanded.iter().enumerate() {
            meter.tick(1 + graph.edges(node).len() / 4)?;
            for target in targets(node) {
                first_sources[target as usize] += 1;
                degrees[rank] += 1;
            }
            border.set(rank, (degrees[rank] as usize) < graph.edges(node).len());
        }
        (0..size).for_each(|rank| first_sources[rank + 1] += first_sources[rank]);
        let mut sources = vec![0; first_sources[size] as usize];
        for (&node, rank) in graph.expanded.iter().zip(0..) {
            meter.tick(1 + graph.edges(node).len() / 4)?;
            for target in targets(node) {
                first_sources[target as usize] -= 1;
                sources[first_sources[target as usize] as usize] = rank;
            }
        }
        Ok(Self { ranks, first_sources, sources, degrees, border })
    }

    fn sources(&self, rank: usize) -> &[u32] {
        &self.sources[self.first_sources[rank] as usize..self.first_sources[rank + 1] as usize]
    }

    /// Whether a set of ranks has the state.
    pub fn has(&self, set: &FixedBitSet, node: Node) -> bool {
        set.contains(self.ranks[node as usize] as usize)
    }
}

/// Labels the states for one formula's conditions.
pub struct Labeller<'a> {
    pub graph: &'a Backwards,
    pub conditions: &'a [FixedBitSet],
    pub meter: &'a Meter<'a>,
}

impl Labeller<'_> {
    /// The states where the formula surely has this truth value.
    pub fn surely(&self, formula: &Formula, truth: bool) -> Result<FixedBitSet, Stopped> {
        let mut states = self.label(formula, !truth)?;
        if !truth {
            states.toggle_range(..);
        }
        Ok(states)
    }

    /// The states where the formula is true, if what is unknown is as `hopeful` says.
    fn label(&self, formula: &Formula, hopeful: bool) -> Result<FixedBitSet, Stopped> {
        let size = self.graph.degrees.len();
        self.meter.tick(1 + size / 256)?;
        let mut states = FixedBitSet::with_capacity(size);
        match formula {
            Formula::State(position) => states.clone_from(&self.conditions[*position]),
            Formula::Not(inner) => {
                states = self.label(inner, !hopeful)?;
                states.toggle_range(..);
            }
            Formula::Join(conjunction, parts) => {
                states.set_range(.., *conjunction);
                for part in parts {
                    match conjunction {
                        true if !states.is_clear() => states &= self.label(part, hopeful)?,
                        false if !states.is_full() => states |= self.label(part, hopeful)?,
                        _ => break,
                    }
                }
            }
            Formula::SomeNext(inner) => {
                for rank in self.label(inner, hopeful)?.ones() {
                    self.meter.tick(1 + self.graph.sources(rank).len() / 8)?;
                    self.graph.sources(rank).iter().for_each(|&source| states.insert(source as usize));
                }
                if hopeful {
                    states |= &self.graph.border;
                }
            }
            Formula::Until(paths, left, right) => {
                states = self.label(right, hopeful)?;
                if !states.is_full() && (hopeful || !states.is_clear()) {
                    self.spread(*paths, self.label(left, hopeful)?, &mut states, hopeful)?;
                }
            }
        }
        Ok(states)
    }

    /// Adds the candidates from which some path, or every one, leads through candidates to `states`.
    fn spread(
        &self,
        paths: Paths,
        mut candidates: FixedBitSet,
        states: &mut FixedBitSet,
        hopeful: bool,
    ) -> Result<(), Stopped> {
        let Backwards { degrees, border, .. } = self.graph;
        if hopeful {
            states.extend(border.intersection(&candidates).filter(|&rank| paths == Paths::Some || degrees[rank] == 0));
        } else if paths == Paths::All {
            candidates.difference_with(border);
        }
        candidates.difference_with(states);
        let mut missing = if paths == Paths::All { degrees.clone() } else { Vec::new() };
        let mut undecided = candidates.count_ones(..);
        let mut queue: Vec<_> = states.ones().collect();
        let mut next = 0;
        while undecided > 0
            && let Some(&rank) = queue.get(next)
        {
            next += 1;
            self.meter.tick(1 + self.graph.sources(rank).len() / 8)?;
            for source in self.graph.sources(rank).iter().map(|&source| source as usize) {
                let is_last = |edges: &mut u32| std::mem::replace(edges, *edges - 1) == 1;
                if candidates.contains(source) && missing.get_mut(source).is_none_or(is_last) {
                    candidates.remove(source);
                    states.insert(source);
                    queue.push(source);
                    undecided -= 1;
                }
            }
        }
        Ok(())
    }
}
