//! What walks have shown of a system, and the guesses that they leave standing.

use itertools::Itertools;

use super::cube::{Cube, normalised};
use super::novelty::Novelty;
use super::samples::{Origin, Samples, UNKNOWN};
use super::symmetry::Symmetry;
use super::walker::Walker;
use crate::engine::states::{self, holds};
use crate::engine::{Meter, Stopped};
use crate::kernel::proof::induction::{Literal, Set, Space, System, TransitionId, Values, is_contradictory};
use crate::model::{Network, Valuations};

/// Walks start from so many of the smallest values of the parameters.
const STARTS: usize = 48;
/// The steps that a walk towards a guess may try.
const TRIES: usize = 200;
const FIRST_SAMPLES: usize = 4096;
/// A search for rare values may multiply the samples by this.
const GROWTH: usize = 8;
/// All samples together have no more values than this.
const MOST_VALUES: usize = 1 << 23;

/// Whether a cube has a reachable state, as far as is known.
pub enum Sighting {
    Sample(usize),
    /// It may have a start, but none was found.
    Doubtful,
    None,
}

pub struct Observations<'a> {
    pub network: &'a Network,
    pub samples: Samples,
    walker: Option<Walker>,
    novelty: Option<Novelty>,
    random: fastrand::Rng,
}

impl<'a> Observations<'a> {
    /// With nothing but starts.
    pub fn new(network: &'a Network, system: &System) -> Self {
        let mut own = Self {
            network,
            samples: Samples::default(),
            walker: None,
            novelty: None,
            random: fastrand::Rng::with_seed(1),
        };
        for values in Valuations::new(network).take(STARTS) {
            let state = states::start(network, system, &values);
            own.samples.add(&state, Origin::Start(values));
        }
        own
    }

    /// Walks until there are about twice as many samples, within a limit on their size.
    pub fn walk(&mut self, system: &System, meter: &Meter) -> Result<(), Stopped> {
        let room = (MOST_VALUES / system.space.basic_count()).saturating_sub(self.samples.count());
        let more = self.samples.count().max(FIRST_SAMPLES.min(16 * self.network.size())).min(room);
        let walker = self.walker.get_or_insert_with(|| Walker::new(self.network, system));
        if self.samples.count() > 0 { walker.explore(system, &mut self.samples, more, meter) } else { Ok(()) }
    }

    /// Searches for rare combinations of values, until there are several times as many samples.
    pub fn search(&mut self, system: &System, meter: &Meter) -> Result<(), Stopped> {
        let Some(walker) = &self.walker else { return Ok(()) };
        let most = (GROWTH * self.samples.count()).min(MOST_VALUES / system.space.basic_count());
        self.novelty.get_or_insert_with(|| Novelty::new(system)).search(system, walker, &mut self.samples, most, meter)
    }

    pub fn sighting(&mut self, system: &System, cube: &[Literal]) -> Sighting {
        if let Some(sample) = self.samples.find(&system.space, cube) {
            Sighting::Sample(sample)
        } else if system.may_start_in(cube.iter()) {
            self.add_start_in(system, cube).map_or(Sighting::Doubtful, Sighting::Sample)
        } else {
            Sighting::None
        }
    }

    /// Gives each parameter in turn the least value that arithmetic does not rule out.
    fn add_start_in(&mut self, system: &System, cube: &[Literal]) -> Option<usize> {
        let space = &system.space;
        for start in &system.starts {
            let (mut literals, mut values) = ([cube, start].concat(), Vec::new());
            for parameter in self.network.parameters() {
                let (var, mut low, mut high) = (space.tokens(parameter.place, 1).var, parameter.least, 1 << 40);
                while low < high {
                    let middle = low.midpoint(high);
                    let is_too_low = is_contradictory(space, literals.iter().chain([&Literal::at_most(var, middle)]));
                    (low, high) = if is_too_low { (middle + 1, high) } else { (low, middle) };
                }
                literals.extend([Literal::at_least(var, low), Literal::at_most(var, low)]);
                values.push((parameter.place, low));
            }
            if self.network.allows_values(&values) {
                let state = states::start(self.network, system, &values);
                if cube.iter().all(|literal| holds(space, literal, &state)) {
                    return Some(self.samples.add(&state, Origin::Start(values)));
                }
            }
        }
        None
    }

    /// Adds the state after an enabled transition.
    pub fn step(&mut self, system: &System, sample: usize, transition: TransitionId) -> Result<usize, Stopped> {
        let mut state = self.samples.state(sample);
        states::apply(system, transition, &mut state, &mut Vec::new())?;
        Ok(self.samples.add_successor(&state, sample, &[transition]))
    }

    /// Makes a cube without a sighting as large as it can be without one. The rarest literals go
    /// first, since a sample is most to be expected in what is left.
    pub fn generalised(&mut self, system: &System, symmetry: &Symmetry, mut cube: Cube) -> Cube {
        let space = &system.space;
        let numbers = self.samples.numbers(space, &cube);
        let pairs = cube.into_iter().zip(numbers).sorted_by_cached_key(|(_, number)| self.samples.frequency(*number));
        let mut numbers: Vec<_>;
        (cube, numbers) = pairs.unzip();
        let mut index = 0;
        while index < cube.len() {
            let (literal, number) = (cube.remove(index), numbers.remove(index));
            if self.samples.matching(&numbers).next().is_some() || system.may_start_in(cube.iter()) {
                cube.insert(index, literal);
                numbers.insert(index, number);
                index += 1;
            }
        }
        for index in 0..cube.len() {
            let wider = self.widened(space, symmetry, &cube, index);
            let narrower = std::mem::replace(&mut cube[index], wider);
            if system.may_start_in(cube.iter()) {
                cube[index] = narrower;
            }
        }
        normalised(space, cube)
    }

    /// One literal of a cube without samples, with all the values that keep it so.
    pub fn widened(&mut self, space: &Space, symmetry: &Symmetry, cube: &[Literal], index: usize) -> Literal {
        let (mut numbers, var) = (self.samples.numbers(space, cube), cube[index].var);
        numbers.remove(index);
        let near = self.samples.matching(&numbers).collect_vec();
        // Only this literal keeps out a doubt that lacks its variable.
        let lacks = |&sample: &usize| {
            self.samples.is_doubt(sample)
                && (space.sum(var).is_some() || self.samples.value(space, var, sample) == UNKNOWN)
        };
        if near.iter().any(lacks) {
            return cube[index].clone();
        }
        let seen = near.iter().map(|&sample| self.samples.value(space, var, sample));
        let wider = match cube[index].values {
            Values::Among(ref own) => {
                let size = space.size(var).unwrap_or(0);
                let mut seen = Set::new(size, seen.map(|value| value as u32));
                symmetry.spread(&mut seen, var, &[&cube[..index], &cube[index + 1..]].concat());
                Some(space.among(var, (0..size).filter(|&value| own.contains(value) || !seen.contains(value))))
            }
            Values::Between(i64::MIN, _) => seen.min().map(|least| Literal::at_most(var, least.min(1 << 61) - 1)),
            Values::Between(..) => seen.max().map(|most| Literal::at_least(var, most.max(-1 << 61) + 1)),
        };
        wider.unwrap_or_else(|| cube[index].clone())
    }

    /// Tries to walk into a cube from samples that miss it by one literal, and says whether it did.
    pub fn challenge(&mut self, system: &System, cube: &[Literal], meter: &Meter) -> Result<bool, Stopped> {
        let Some(walker) = &mut self.walker else { return Ok(false) };
        let numbers = self.samples.numbers(&system.space, cube);
        for missing in self.random.choose_multiple(0..cube.len(), 6) {
            let others = [&numbers[..missing], &numbers[missing + 1..]].concat();
            let near =
                self.samples.matching(&others).filter(|&sample| !self.samples.is_doubt(sample)).take(256).collect_vec();
            for from in self.random.choose_multiple(near, 2) {
                meter.tick(TRIES)?;
                if walker.approach(system, &mut self.samples, from, cube, missing, TRIES) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
