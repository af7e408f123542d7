//! Exact counts of states, and of the ways in which tests apply to them.
//!
//! The number of paths from the root flows down level by level, and so does, for each rule, the
//! number of paths on which that rule remains to be passed. That takes additions only, and one
//! level's numbers at a time.

use std::cell::RefCell;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::forest::{EMPTY, FULL, Node};
use super::rules::START;
use super::{Forest, Halt, IDENTITY, Level, NEVER, Rule, Set};

/// Tests are counted in batches, so that their flows have at most about so many entries.
const MOST_ENTRIES: usize = 1 << 24;

/// A natural number that takes no allocation while it is small.
#[derive(Clone)]
enum Count {
    Small(u128),
    Large(BigUint),
}

impl Count {
    const ZERO: Self = Self::Small(0);

    #[inline]
    fn add(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Small(sum), &Self::Small(more)) => {
                *self = sum.checked_add(more).map_or_else(|| Self::Large(BigUint::from(*sum) + more), Self::Small);
            }
            (Self::Small(sum), Self::Large(more)) => *self = Self::Large(more.clone() + *sum),
            (Self::Large(sum), &Self::Small(more)) => *sum += more,
            (Self::Large(sum), Self::Large(more)) => *sum += more,
        }
    }

    fn times(self, other: &Self) -> Self {
        match (self, other) {
            (count, Self::Small(1)) => count,
            (Self::Small(one), &Self::Small(other)) if one.checked_mul(other).is_some() => Self::Small(one * other),
            (count, &Self::Small(other)) => Self::Large(count.exact() * other),
            (count, Self::Large(other)) => Self::Large(count.exact() * other),
        }
    }

    fn exact(self) -> BigUint {
        match self {
            Self::Small(number) => number.into(),
            Self::Large(number) => number,
        }
    }
}

/// The nodes of one level. An edge has a value and its child's position in the next layer.
#[derive(Default)]
struct Layer {
    starts: Vec<usize>,
    edges: Vec<(u32, u32)>,
    /// How many times a value counts, if not once, and what that has come to so far.
    multiplicity: Option<Box<dyn Fn(u32) -> BigUint>>,
    known: RefCell<FxHashMap<u32, Count>>,
}

impl Layer {
    /// What so many paths come to when they go on with this value.
    fn through(&self, value: u32, count: &Count) -> Count {
        let Some(multiplicity) = &self.multiplicity else { return count.clone() };
        count.clone().times(self.known.borrow_mut().entry(value).or_insert_with(|| {
            let times = multiplicity(value);
            u128::try_from(&times).map_or(Count::Large(times), Count::Small)
        }))
    }

    fn edges(&self, node: u32) -> &[(u32, u32)] {
        &self.edges[self.starts[node as usize]..self.starts[node as usize + 1]]
    }
}

/// A set laid out for counting, from the top down.
pub struct Layers(Vec<Layer>);

impl Layers {
    /// Counts a level's values several times each. Where a test changes a value, the new one decides.
    pub fn weigh(&mut self, level: Level, multiplicity: impl Fn(u32) -> BigUint + 'static) {
        let depth = self.0.len() - level as usize;
        self.0[depth].multiplicity = Some(Box::new(multiplicity));
    }

    /// The values that a level has in some state, with repeats.
    pub fn values(&self, level: Level) -> impl Iterator<Item = u32> {
        self.0[self.0.len() - level as usize].edges.iter().map(|edge| edge.0)
    }

    fn width(&self) -> usize {
        self.0.iter().map(|layer| layer.starts.len()).max().unwrap_or(1)
    }
}

/// Numbers of paths to some nodes of a layer. A node may come twice.
type Flow = Vec<(u32, Count)>;

/// Adds up a flow with each node once.
struct Adder {
    sums: Vec<Count>,
    touched: Vec<u32>,
}

impl Adder {
    #[inline]
    fn add(&mut self, node: u32, count: &Count) {
        let sum = &mut self.sums[node as usize];
        if matches!(sum, Count::Small(0)) {
            self.touched.push(node);
        }
        sum.add(count);
    }

    fn merge(&mut self, flow: &mut Flow) {
        for (node, count) in flow.drain(..) {
            match &mut self.sums[node as usize] {
                sum @ Count::Small(0) => {
                    *sum = count;
                    self.touched.push(node);
                }
                sum => sum.add(&count),
            }
        }
        *flow = self.take();
    }

    fn take(&mut self) -> Flow {
        self.touched
            .drain(..)
            .map(|node| (node, std::mem::replace(&mut self.sums[node as usize], Count::ZERO)))
            .collect()
    }
}

/// The logarithm of a sum, from those of its terms. One of them must be finite.
fn add_logarithms(one: f64, other: f64) -> f64 {
    one.max(other) + (-(one - other).abs()).exp().ln_1p()
}

impl Forest<'_> {
    /// After a pause in a closure, the logarithm of about how many states it had found.
    pub fn progress(&self) -> Result<f64, Halt> {
        let mut known = FxHashMap::from_iter([(EMPTY, f64::NEG_INFINITY), (FULL, 0.0)]);
        self.workspace.nodes().try_fold(0.0, |sum, node| Ok(add_logarithms(sum, self.logarithm(node, &mut known)?)))
    }

    fn logarithm(&self, node: Node, known: &mut FxHashMap<Node, f64>) -> Result<f64, Halt> {
        if let Some(&logarithm) = known.get(&node) {
            return Ok(logarithm);
        }
        self.work.tick(self.span(node).len())?;
        let mut sum = f64::NEG_INFINITY;
        for edge in self.edges(node) {
            sum = add_logarithms(sum, self.logarithm(edge.child, known)?);
        }
        known.insert(node, sum);
        Ok(sum)
    }

    pub fn layers(&mut self, set: &Set) -> Result<Layers, Halt> {
        let mut nodes = vec![set.node()];
        let (mut layers, mut positions) = (Vec::new(), FxHashMap::<Node, u32>::default());
        for _ in 0..self.top {
            let (mut layer, mut children) = (Layer { starts: vec![0], ..Layer::default() }, Vec::new());
            for node in nodes {
                self.work.tick(2 + self.span(node).len())?;
                for edge in self.edges(node) {
                    let position = positions.entry(edge.child).or_insert_with(|| {
                        children.push(edge.child);
                        children.len() as u32 - 1
                    });
                    layer.edges.push((edge.value, *position));
                }
                layer.starts.push(layer.edges.len());
            }
            children.iter().for_each(|child| _ = positions.remove(child));
            layers.push(layer);
            nodes = children;
        }
        Ok(Layers(layers))
    }

    pub fn count_states(&mut self, layers: &Layers) -> Result<BigUint, Halt> {
        self.count_ways(layers, &[IDENTITY])
    }

    /// The number of paths through each test from each state, added up.
    pub fn count_ways(&mut self, layers: &Layers, tests: &[Rule]) -> Result<BigUint, Halt> {
        let mut tests: Vec<_> =
            tests.iter().filter(|&&test| test != NEVER).map(|&test| (self.rules.level(test), test)).collect();
        tests.sort_unstable();
        let tests: Vec<_> = tests.chunk_by(PartialEq::eq).map(|same| (same[0].1, same.len())).collect();
        let mut total = BigUint::ZERO;
        for batch in tests.chunks((MOST_ENTRIES / layers.width()).max(16)) {
            total += self.count_batch(layers, batch)?.exact();
        }
        Ok(total)
    }

    /// `tests` are sorted by level, and each comes with the number of times that it counts.
    fn count_batch(&mut self, layers: &Layers, mut tests: &[(Rule, usize)]) -> Result<Count, Halt> {
        let mut adder = Adder { sums: vec![Count::ZERO; layers.width()], touched: Vec::new() };
        let mut flows = FxHashMap::from_iter([(START, vec![(0, Count::Small(1))])]);
        for (layer, level) in layers.0.iter().zip((1..=self.top).rev()) {
            let mut below = FxHashMap::<Rule, Flow>::default();
            while let Some((&(test, times), rest)) = tests.split_last()
                && self.rules.level(test).max(1) == level
            {
                self.pass(layer, level, test, &flows[&START], &Count::Small(times as u128), &mut below)?;
                tests = rest;
            }
            for (rule, flow) in flows {
                if self.rules.level(rule) == level {
                    self.pass(layer, level, rule, &flow, &Count::Small(1), &mut below)?;
                } else if rule != START || !tests.is_empty() {
                    for (node, count) in &flow {
                        self.work.tick(1 + layer.edges(*node).len() / 2)?;
                        for &(value, child) in layer.edges(*node) {
                            match layer.multiplicity {
                                None => adder.add(child, count),
                                Some(_) => adder.add(child, &layer.through(value, count)),
                            }
                        }
                    }
                    below.entry(rule).or_default().append(&mut adder.take());
                }
            }
            below.values_mut().for_each(|flow| adder.merge(flow));
            flows = below;
        }
        let mut total = Count::ZERO;
        flows.values().flatten().for_each(|(_, count)| total.add(count));
        Ok(total)
    }

    /// Takes a flow through the arcs of its rule.
    fn pass(
        &mut self,
        layer: &Layer,
        level: Level,
        rule: Rule,
        flow: &Flow,
        times: &Count,
        below: &mut FxHashMap<Rule, Flow>,
    ) -> Result<(), Halt> {
        for (node, count) in flow {
            self.work.tick(1 + layer.edges(*node).len())?;
            for &(value, child) in layer.edges(*node) {
                let mut arcs = self.rules.arcs(rule, level, value);
                while let Some(arc) = arcs.next(&self.rules) {
                    below.entry(arc.next).or_default().push((child, layer.through(arc.to, count).times(times)));
                }
            }
        }
        Ok(())
    }
}
