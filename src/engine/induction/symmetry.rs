//! Permutations of a system's variables and values that keep its transitions, and the orbits of cubes.
//!
//! They are found by colour refinement and compared by hashes. Neither the start nor the goal need be
//! symmetric. Nothing rests on them: the kernel checks every image.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::samples::UNKNOWN;
use crate::engine::{Meter, Stopped};
use crate::kernel::proof::induction::{Formula, Literal, Quantity, Set, Space, System, Term, Values, Var};
use crate::model::{Network, Place};

/// The search for symmetries stops after it has looked at so many edges.
const EFFORT: usize = 200_000_000;
const PIVOTS: usize = 4;
/// A cube with more images than this stays alone.
const LARGEST_ORBIT: usize = 300_000;

fn mix(left: u64, right: u64) -> u64 {
    let hash = (left.rotate_left(23) ^ right.wrapping_add(1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash ^ (hash >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn sum(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, |total, hash| total.wrapping_add(mix(hash, 0)))
}

/// A system as a graph on *slots*, which are the values of finite variables and the integers.
struct Graph {
    /// Labelled edges between slots: those of a move, a guard, an update or a variable.
    parts: Vec<Vec<(usize, usize, u64)>>,
    /// The parts of each transition, and each variable's alone.
    wholes: Vec<Vec<usize>>,
    size: usize,
}

impl Graph {
    fn new(system: &System, firsts: &[usize]) -> Self {
        let (space, slot) = (&system.space, |var: Var, value: u32| firsts[var.index()] + value as usize);
        let arcs =
            system.moves.iter().map(|own| own.arcs.iter().map(|arc| (slot(own.var, arc.0), slot(own.var, arc.1), 0)));
        let mut parts: Vec<Vec<_>> = arcs.map(Iterator::collect).collect();
        let mut wholes = Vec::new();
        for transition in &system.transitions {
            let first = parts.len();
            for (terms, least) in transition.guard.iter().map(|literal| space.comparison(literal)) {
                let edge = |term: &Term| {
                    (slot(term.var, term.value), slot(term.var, term.value), mix(term.weight as u64, least as u64))
                };
                parts.push(terms.iter().map(edge).collect());
            }
            for update in &transition.updates {
                let target = slot(update.var, 0);
                let sources = update.sources.iter().map(|&source| (slot(source, 0), target, 1));
                parts.push(sources.chain([(target, target, mix(update.change as u64, u64::MAX))]).collect());
            }
            wholes.push(transition.moves.iter().map(|moves| moves.index()).chain(first..parts.len()).collect());
        }
        for (var, pair) in (0..).map(Var).zip(firsts.windows(2)) {
            let is_place = matches!(space.quantity(var, 0), Some(Quantity::Tokens(_)));
            let label = |slot| if is_place { 2 + u64::from(space.size(var).is_some()) } else { mix(4, slot as u64) };
            wholes.push(vec![parts.len()]);
            parts.push((pair[0]..pair[1]).map(|slot| (slot, slot, label(slot))).collect());
        }
        let size = parts.iter().map(Vec::len).chain(wholes.iter().map(Vec::len)).sum();
        Self { parts, wholes, size }
    }

    /// A hash of each part and each whole, given the slots' colours.
    fn hashes(&self, colours: &[u64]) -> (Vec<u64>, Vec<u64>) {
        let edge = |&(from, to, label): &(usize, usize, u64)| mix(mix(colours[from], colours[to]), label);
        let parts = self.parts.iter().map(|edges| sum(edges.iter().map(edge))).collect_vec();
        let wholes = self.wholes.iter().map(|own| sum(own.iter().map(|&part| parts[part]))).collect();
        (parts, wholes)
    }

    /// Colours each slot by its surroundings, until that tells no more of them apart.
    fn refined(&self, mut colours: Vec<u64>, meter: &Meter) -> Result<Vec<u64>, Stopped> {
        let mut distinct = 0;
        loop {
            meter.tick(self.size / 8)?;
            let (mut parts, wholes) = self.hashes(&colours);
            for (own, &hash) in self.wholes.iter().zip(&wholes) {
                own.iter().for_each(|&part| parts[part] = parts[part].wrapping_add(mix(hash, 1)));
            }
            let mut next = colours.clone();
            for (edges, &hash) in self.parts.iter().zip(&parts) {
                for &(from, to, label) in edges {
                    next[from] = next[from].wrapping_add(mix(mix(hash, label), colours[to]));
                    next[to] = next[to].wrapping_add(mix(mix(colours[from], label), hash));
                }
            }
            colours = next;
            let count = colours.iter().collect::<FxHashSet<_>>().len();
            if count <= std::mem::replace(&mut distinct, count) {
                return Ok(colours);
            }
        }
    }

    /// A permutation that takes each pair's first slot to its second, if this finds one. Slots that
    /// still look alike are matched in the given order.
    fn extend(
        &self,
        colours: &[u64],
        order: &[usize],
        pairs: &[[usize; 2]],
        meter: &Meter,
    ) -> Result<Option<Vec<usize>>, Stopped> {
        let sorted = |side: usize| {
            let mut colours = colours.to_vec();
            (0..).zip(pairs).for_each(|(mark, pair)| colours[pair[side]] = mark);
            let colours = self.refined(colours, meter)?;
            Ok(order.iter().copied().sorted_by_key(|&slot| colours[slot]))
        };
        let mut images = vec![0; colours.len()];
        sorted(0)?.zip(sorted(1)?).for_each(|(slot, image)| images[slot] = image);
        let hash = |slots: Vec<u64>| sum(self.hashes(&slots).1.into_iter());
        let is_kept = hash(images.iter().map(|&slot| mix(slot as u64, 5)).collect())
            == hash((0..images.len() as u64).map(|slot| mix(slot, 5)).collect());
        Ok(is_kept.then_some(images))
    }
}

/// Generators of a group of symmetries.
#[derive(Default)]
pub struct Symmetry {
    /// By basic variable its first slot, then the number of slots.
    firsts: Vec<usize>,
    /// By slot, its variable and value.
    slots: Vec<(Var, u32)>,
    generators: Vec<Vec<usize>>,
    /// Swaps of a few like processes with each other one. Those that keep a short cube nearly always
    /// generate all the symmetries that do.
    swaps: Vec<Vec<usize>>,
}

/// The images of a cube, itself first.
pub struct Orbit {
    pub literals: Vec<Literal>,
    /// Positions among the literals.
    pub cubes: Vec<SmallVec<[u32; 4]>>,
    /// For each cube after the first, an earlier one and the generator that leads from there.
    parents: Vec<(usize, usize)>,
}

impl Symmetry {
    pub fn new(network: &Network, system: &System, meter: &Meter) -> Result<Self, Stopped> {
        let (space, mut symmetry) = (&system.space, Self::default());
        for var in (0..space.basic_count()).map(Var::new) {
            symmetry.firsts.push(symmetry.slots.len());
            symmetry.slots.extend((0..space.size(var).unwrap_or(1)).map(|value| (var, value)));
        }
        symmetry.firsts.push(symmetry.slots.len());
        // Like processes name their states alike, even where they start in different ones.
        let name = |(var, value)| match space.quantity(var, value) {
            Some(Quantity::Tokens(place)) if let Place::State(id, state) = network.place(place) => {
                (id.index(), network.automaton(id).states[state.index()].as_str())
            }
            _ => (var.index(), ""),
        };
        let order = (0..symmetry.slots.len()).sorted_by_cached_key(|&slot| name(symmetry.slots[slot])).collect_vec();
        let graph = Graph::new(system, &symmetry.firsts);
        let (colours, end) = (graph.refined(vec![0; order.len()], meter)?, meter.done() + EFFORT / 8);
        let classes = order.iter().copied().into_group_map_by(|&slot| colours[slot]).into_values();
        let (mut joined, mut failures) = (UnionFind::new(order.len()), 0);
        for class in classes.sorted_by_key(|class| (class.len(), class[0])) {
            let (first, mut swaps) = (class[0], Vec::new());
            for &other in &class[1..] {
                if joined.equiv(first, other) || failures > 8 || meter.done() > end {
                    continue;
                }
                let images =
                    if let Some(swap) = graph.extend(&colours, &order, &[[first, other], [other, first]], meter)? {
                        swaps.push_mut(swap)
                    } else if let Some(rotation) = graph.extend(&colours, &order, &[[first, other]], meter)? {
                        symmetry.generators.push_mut(rotation)
                    } else {
                        failures += 1;
                        break;
                    };
                images.iter().enumerate().for_each(|(slot, &image)| _ = joined.union(slot, image));
            }
            for (position, pivot) in swaps.iter().enumerate().take(PIVOTS) {
                let conjugate = |swap: &Vec<usize>| pivot.iter().map(|&slot| pivot[swap[slot]]).collect();
                symmetry.swaps.extend(swaps[position + 1..].iter().map(conjugate));
            }
            symmetry.swaps.extend_from_slice(&swaps);
            // One swap and the product of all generate the same permutations as they do.
            if swaps.len() > 2 {
                let compose = |left: Vec<usize>, right: Vec<usize>| left.iter().map(|&slot| right[slot]).collect();
                let cycle = swaps.iter().cloned().reduce(compose);
                swaps.splice(1.., cycle);
            }
            symmetry.generators.extend(swaps);
        }
        Ok(symmetry)
    }

    pub fn is_trivial(&self) -> bool {
        self.generators.is_empty()
    }

    /// Adds to some values of a variable those that look the same from the literals.
    pub fn spread(&self, values: &mut Set, var: Var, literals: &[Literal]) {
        let moved = |swap: &[usize], var: Var, value: u32| self.slots[swap[self.firsts[var.index()] + value as usize]];
        let keeps = |swap: &[usize], literal: &Literal| match &literal.values {
            Values::Among(set) => literals.iter().any(|other| {
                other.var == moved(swap, literal.var, 0).0
                    && set.iter().all(|value| other.values.contains(moved(swap, literal.var, value).1.into()))
            }),
            Values::Between(..) => {
                literal.var.index() + 1 >= self.firsts.len() || moved(swap, literal.var, 0).0 == literal.var
            }
        };
        let swaps = self
            .swaps
            .iter()
            .filter(|swap| moved(swap, var, 0).0 == var && literals.iter().all(|literal| keeps(swap, literal)));
        let (swaps, mut pending) = (swaps.collect_vec(), values.iter().collect_vec());
        while let Some(value) = pending.pop() {
            for image in swaps.iter().map(|swap| moved(swap, var, value).1) {
                if !values.contains(image) {
                    values.insert(image);
                    pending.push(image);
                }
            }
        }
    }

    fn image(&self, space: &mut Space, literal: &Literal, generator: usize) -> Option<Literal> {
        let moved =
            |var: Var, value: u32| self.slots[self.generators[generator][self.firsts[var.index()] + value as usize]];
        if let Values::Among(set) = &literal.values {
            return Some(space.among(moved(literal.var, 0).0, set.iter().map(|value| moved(literal.var, value).1)));
        }
        let (mut terms, least) = space.comparison(literal);
        terms.iter_mut().for_each(|term| (term.var, term.value) = moved(term.var, term.value));
        if let Formula::Literal(image) = space.at_least(terms, least) { Some(image) } else { None }
    }

    /// `None` if it is too large.
    pub fn orbit(&self, space: &mut Space, cube: &[Literal], meter: &Meter) -> Option<Orbit> {
        let first: SmallVec<_> = (0..).take(cube.len()).collect();
        let mut orbit = Orbit { literals: cube.to_vec(), cubes: vec![first.clone()], parents: Vec::new() };
        let mut positions: FxHashMap<_, u32> = cube.iter().cloned().zip(0..).collect();
        // By generator and literal.
        let mut images = vec![Vec::new(); self.generators.len()];
        let mut next = 0;
        while next < orbit.literals.len() {
            for (generator, own) in images.iter_mut().enumerate() {
                let image = self.image(space, &orbit.literals[next], generator)?;
                own.push(*positions.entry(image).or_insert_with_key(|image| {
                    orbit.literals.push(image.clone());
                    orbit.literals.len() as u32 - 1
                }));
            }
            next += 1;
            (next < LARGEST_ORBIT / 16 && meter.proceed(16)).then_some(())?;
        }
        let (mut seen, mut next) = (FxHashSet::from_iter([first]), 0);
        while next < orbit.cubes.len() {
            for (generator, own) in images.iter().enumerate() {
                let mut image: SmallVec<_> = orbit.cubes[next].iter().map(|&literal| own[literal as usize]).collect();
                image.sort_unstable();
                if seen.insert(image.clone()) {
                    orbit.cubes.push(image);
                    orbit.parents.push((next, generator));
                }
            }
            next += 1;
            (next < LARGEST_ORBIT && meter.proceed(4)).then_some(())?;
        }
        Some(orbit)
    }

    /// For a state in one cube of the orbit, the like state in the first.
    pub fn pulled_back(&self, space: &Space, orbit: &Orbit, mut position: usize, mut state: Vec<i64>) -> Vec<i64> {
        while let Some(&(parent, generator)) = position.checked_sub(1).map(|index| &orbit.parents[index]) {
            let mut before = vec![UNKNOWN; state.len()];
            for (&(var, value), &image) in self.slots.iter().zip(&self.generators[generator]) {
                let (there, wanted) = self.slots[image];
                if space.size(var).is_none() {
                    before[var.index()] = state[there.index()];
                } else if state[there.index()] == i64::from(wanted) {
                    before[var.index()] = value.into();
                }
            }
            (state, position) = (before, parent);
        }
        state
    }
}
