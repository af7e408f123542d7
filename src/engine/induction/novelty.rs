//! A search that keeps only the states with a new combination of a few values (Lipovetzky and
//! Geffner 2012). Walks miss rare combinations, and each one missed is a false guess waiting to be made.

use std::hash::BuildHasher;

use fixedbitset::FixedBitSet;
use rustc_hash::FxBuildHasher;

use super::samples::Samples;
use super::walker::Walker;
use crate::engine::{Meter, Stopped, states};
use crate::kernel::proof::induction::System;

/// The combinations that were seen are bits of a table with this many address bits.
const ADDRESS_BITS: u32 = 26;
/// With more variables than this it combines two values, and otherwise three.
const FEW_VARIABLES: usize = 24;

pub struct Novelty {
    seen: FixedBitSet,
    /// The variables that can change.
    vars: Vec<usize>,
    /// The samples before this have been expanded.
    next: usize,
}

impl Novelty {
    pub fn new(system: &System) -> Self {
        let moves =
            |var: usize| system.moves_of.get(var).into_iter().flatten().any(|id| !system.moves[id.index()].is_idle);
        let vars =
            (0..system.space.basic_count()).filter(|&var| moves(var) || !system.updaters[var].is_empty()).collect();
        Self { seen: FixedBitSet::with_capacity(1 << ADDRESS_BITS), vars, next: 0 }
    }

    /// Adds the new successors of the samples, in turn, until none is left or there are so many samples.
    pub fn search(
        &mut self,
        system: &System,
        walker: &Walker,
        samples: &mut Samples,
        most: usize,
        meter: &Meter,
    ) -> Result<(), Stopped> {
        let (mut old, mut hashes) = (Vec::new(), Vec::new());
        while self.next < samples.count() && samples.count() < most {
            let (parent, state) = (self.next, samples.state(self.next));
            self.next += 1;
            if samples.is_doubt(parent) {
                continue;
            }
            for id in walker.enabled(system, &state) {
                meter.tick(self.vars.len())?;
                let mut after = state.clone();
                if states::apply(system, id, &mut after, &mut old).is_err() {
                    continue;
                }
                let hash = |var: usize| FxBuildHasher.hash_one(FxBuildHasher.hash_one((var, after[var])));
                hashes.clear();
                hashes.extend(self.vars.iter().map(|&var| hash(var)));
                let changed = old.iter().filter(|&&(var, value)| after[var.index()] != value);
                let novelties = changed.filter(|(var, _)| self.mark(hash(var.index()), &hashes)).count();
                if novelties > 0 && samples.is_new(&after) {
                    samples.add_successor(&after, parent, &[id]);
                }
            }
        }
        Ok(())
    }

    /// Marks the combinations of one value with the others, and says whether any is new.
    fn mark(&mut self, own: u64, hashes: &[u64]) -> bool {
        let mut is_new = false;
        for (position, &second) in hashes.iter().enumerate() {
            for &third in if hashes.len() <= FEW_VARIABLES { &hashes[..position] } else { &[0] } {
                let hash = own.wrapping_add(second).wrapping_add(third).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                is_new |= !self.seen.put((hash >> (64 - ADDRESS_BITS)) as usize);
            }
        }
        is_new
    }
}
