//! Finds the bindings whose input tokens are all known, each once, as the tokens become known one by one.
//! This is Datalog's semi-naive evaluation, with a transition as a rule.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::unfold::{Halt, Meter};
use super::{Colour, ColouredNet, Guard};

/// A transition's other inputs are looked at only once a binding is whole.
const MOST_PATTERNS: usize = 24;

/// An input tuple that stands for one token.
struct Pattern<'a> {
    place: usize,
    colours: &'a [Colour],
    /// By component, from the last: it gives its variable a value, and is not compared.
    binds: Vec<bool>,
}

enum Stage<'a> {
    /// Tries the tokens of an index, and with `true` passes over the new one.
    Match(Pattern<'a>, usize, bool),
    Choose(usize),
    Test(&'a Guard),
}

struct Plan<'a> {
    transition: usize,
    stages: Vec<Stage<'a>>,
}

/// A place's known tokens, by the value of some of their components.
struct Index {
    is_key: Vec<bool>,
    tokens: FxHashMap<u64, SmallVec<[u64; 1]>>,
}

pub(super) struct Join<'a> {
    net: &'a ColouredNet,
    /// By place: what to do with a new token that fits the pattern.
    plans: Vec<Vec<(Pattern<'a>, Plan<'a>)>>,
    /// For the transitions that have no pattern.
    unconditional: Vec<Plan<'a>>,
    /// By place.
    indices: Vec<Vec<Index>>,
}

/// Is given a transition and a colour for each variable.
pub(super) type Found<'a> = dyn FnMut(usize, &[u32], &mut Meter) -> Result<(), Halt> + 'a;

impl<'a> Join<'a> {
    pub fn new(net: &'a ColouredNet) -> Self {
        let (plans, indices) = net.places.iter().map(|_| (Vec::new(), Vec::new())).unzip();
        let mut join = Self { net, plans, unconditional: Vec::new(), indices };
        for (number, transition) in net.transitions.iter().enumerate() {
            let tuples =
                transition.inputs.iter().flat_map(|(place, bag)| bag.tuples().into_iter().map(|one| (*place, one)));
            let tuples = tuples
                .filter(|(_, (weight, colours, is_part))| *weight > 0 && !is_part && !colours.contains(&Colour::All));
            let tuples = tuples.map(|(place, (_, colours, _))| (place, colours));
            let is_ground = |(_, colours): &(_, &[Colour])| colours.iter().all(|colour| colour.variable().is_none());
            let tuples = tuples.sorted_by_key(is_ground).take(MOST_PATTERNS).collect_vec();
            let unbound = || vec![false; net.variables.len()];
            if tuples.is_empty() {
                let plan = join.plan(number, &[], 0, unbound());
                join.unconditional.push(plan);
            }
            for (first, &(place, colours)) in tuples.iter().enumerate() {
                let mut is_bound = unbound();
                let pattern = Pattern::new(place, colours, &mut is_bound);
                let plan = join.plan(number, &tuples, first, is_bound);
                join.plans[place].push((pattern, plan));
            }
        }
        join
    }

    /// A binding is found through the first of its patterns that has the newest of its tokens.
    fn plan(
        &mut self,
        transition: usize,
        tuples: &[(usize, &'a [Colour])],
        first: usize,
        mut is_bound: Vec<bool>,
    ) -> Plan<'a> {
        let own = &self.net.transitions[transition];
        let (mut stages, mut guards, variables) = (Vec::new(), own.guard.conjuncts(), own.variables());
        let mut left = (0..tuples.len()).filter(|&other| other != first).collect_vec();
        loop {
            stages.extend(guards.extract_if(.., |guard| guard.variables().all(|one| is_bound[one])).map(Stage::Test));
            let is_known = |colour: &Colour| colour.variable().is_none_or(|variable| is_bound[variable]);
            let openness = |other: usize| {
                let known = tuples[other].1.iter().filter(|colour| is_known(colour)).count();
                (known < tuples[other].1.len(), known == 0, tuples[other].1.len() - known)
            };
            if let Some(position) = left.iter().map(|&other| openness(other)).position_min() {
                let next = left.remove(position);
                let (place, colours) = tuples[next];
                let index = self.index(place, colours.iter().map(is_known).collect());
                stages.push(Stage::Match(
                    Pattern::new(place, colours, &mut is_bound),
                    index,
                    next < first && place == tuples[first].0,
                ));
            } else if let Some(&variable) = variables.iter().find(|&&variable| !is_bound[variable]) {
                is_bound[variable] = true;
                stages.push(Stage::Choose(variable));
            } else {
                return Plan { transition, stages };
            }
        }
    }

    fn index(&mut self, place: usize, is_key: Vec<bool>) -> usize {
        let indices = &mut self.indices[place];
        indices.iter().position(|index| index.is_key == is_key).unwrap_or_else(|| {
            indices.push(Index { is_key, tokens: FxHashMap::default() });
            indices.len() - 1
        })
    }

    /// Finds the bindings that wait for no token.
    pub fn start(&self, meter: &mut Meter, found: &mut Found) -> Result<(), Halt> {
        let binding = &mut vec![0; self.net.variables.len()];
        self.unconditional.iter().try_for_each(|plan| self.follow(plan, 0, 0, binding, meter, found))
    }

    /// Finds the bindings that need this token, and others that were added before.
    pub fn add(&mut self, place: usize, token: u64, meter: &mut Meter, found: &mut Found) -> Result<(), Halt> {
        let net = self.net;
        let mut digits: SmallVec<[u32; 8]> = net.digits(place, token).collect();
        digits.reverse();
        for index in &mut self.indices[place] {
            let key = key(net, place, &index.is_key, |component| digits[component]);
            index.tokens.entry(key).or_default().push(token);
        }
        let mut binding = SmallVec::<[u32; 32]>::from_elem(0, net.variables.len());
        for (pattern, plan) in &self.plans[place] {
            meter.spend(1)?;
            if pattern.fits(net, token, &mut binding) {
                self.follow(plan, 0, token, &mut binding, meter, found)?;
            }
        }
        Ok(())
    }

    fn follow(
        &self,
        plan: &Plan,
        mut stage: usize,
        new: u64,
        binding: &mut [u32],
        meter: &mut Meter,
        found: &mut Found,
    ) -> Result<(), Halt> {
        let net = self.net;
        while let Some(Stage::Test(guard)) = plan.stages.get(stage) {
            if !net.allows(guard, binding) {
                return Ok(());
            }
            stage += 1;
        }
        match plan.stages.get(stage) {
            Some(Stage::Match(pattern, index, skips_new)) => {
                let index = &self.indices[pattern.place][*index];
                let key =
                    key(net, pattern.place, &index.is_key, |component| net.value(pattern.colours[component], binding));
                for &token in index.tokens.get(&key).into_iter().flatten() {
                    meter.spend(1)?;
                    if !(*skips_new && token == new) && pattern.fits(net, token, binding) {
                        self.follow(plan, stage + 1, new, binding, meter, found)?;
                    }
                }
                Ok(())
            }
            Some(&Stage::Choose(variable)) => (0..net.count(net.variables[variable])).try_for_each(|colour| {
                meter.spend(1)?;
                binding[variable] = colour;
                self.follow(plan, stage + 1, new, binding, meter, found)
            }),
            _ => found(plan.transition, binding, meter),
        }
    }
}

fn key(net: &ColouredNet, place: usize, is_key: &[bool], colour: impl Fn(usize) -> u32) -> u64 {
    let components = net.places[place].classes.iter().enumerate().filter(|&(component, _)| is_key[component]);
    components.fold(0, |key, (component, &class)| key * u64::from(net.count(class)) + u64::from(colour(component)))
}

impl<'a> Pattern<'a> {
    /// Marks its variables as bound. Components are matched from the last to the first.
    fn new(place: usize, colours: &'a [Colour], is_bound: &mut [bool]) -> Self {
        let binds = |colour: &Colour| colour.variable().is_some_and(|one| !std::mem::replace(&mut is_bound[one], true));
        Self { place, colours, binds: colours.iter().rev().map(binds).collect() }
    }

    fn fits(&self, net: &ColouredNet, token: u64, binding: &mut [u32]) -> bool {
        izip!(net.digits(self.place, token), self.colours.iter().rev(), &self.binds).all(|(digit, &colour, &binds)| {
            if binds && let Colour::Variable(variable, shift) = colour {
                let count = net.count(net.variables[variable]);
                binding[variable] = (digit + count - shift) % count;
            }
            binds || net.value(colour, binding) == digit
        })
    }
}
