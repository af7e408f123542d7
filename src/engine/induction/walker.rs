//! Random walks on a system, for samples.

use std::hash::BuildHasher;

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::samples::Samples;
use crate::engine::states::{apply, holds, is_enabled};
use crate::engine::{Meter, Stopped};
use crate::kernel::proof::induction::{Literal, MovesId, System, TransitionId, Values, Var};
use crate::model::{Network, Table};

pub struct Walker {
    random: Rng,
    /// By basic variable, the slot of its first value. An integer has one, for any value above 0.
    slots: Vec<usize>,
    /// By slot, the transitions that wait for it more than for anything else. The phase has the rest.
    owned: Table<TransitionId>,
    /// By slot, the moves that leave it.
    leaving: Table<MovesId>,
    /// The variables that own a transition.
    actors: Vec<Var>,
    /// By transition, a hash of its event's name without the indices.
    kinds: Vec<u64>,
}

impl Walker {
    pub fn new(network: &Network, system: &System) -> Self {
        let space = &system.space;
        let mut slots = vec![0];
        for var in 0..space.basic_count() {
            slots.push(slots[var] + space.size(Var::new(var)).unwrap_or(1) as usize);
        }
        let (mut owned, mut leaving, mut actors) = (Vec::new(), Vec::new(), Vec::new());
        let phase = space.among(space.phase(), 0..space.size(space.phase()).unwrap_or(0));
        for id in system.transition_ids() {
            // Roughly the share of states in which a literal is true, in thousandths.
            let share = |literal: &Literal| match &literal.values {
                _ if literal.var.index() >= space.basic_count() || space.is_marker(literal.var) => None,
                Values::Among(set) => Some(u64::from(set.count()) * 1000 / u64::from(space.size(literal.var)?)),
                Values::Between(least, _) => (*least > 0).then_some(300),
            };
            let rarest =
                system.guard(id).filter_map(|literal| Some((share(literal)?, literal))).min_by_key(|one| one.0);
            let Literal { var, values } = rarest.map_or(&phase, |one| one.1);
            actors.push(*var);
            match values {
                Values::Among(set) => owned.extend(set.iter().map(|value| (slots[var.index()] + value as usize, id))),
                Values::Between(..) => owned.push((slots[var.index()], id)),
            }
        }
        for (id, moves) in (0..).map(MovesId).zip(&system.moves).filter(|(_, moves)| !moves.transitions.is_empty()) {
            let arcs = moves.arcs.iter().filter(|arc| arc.0 != arc.1);
            leaving.extend(arcs.map(|arc| (slots[moves.var.index()] + arc.0 as usize, id)));
        }
        let name = |event| network.event(event).name.replace(|letter: char| letter.is_ascii_digit(), "");
        let kinds = system.transitions.iter().map(|one| FxBuildHasher.hash_one(one.event.map(name))).collect();
        let count = slots[space.basic_count()];
        let (owned, leaving) = (Table::new(count, &owned), Table::new(count, &leaving));
        Self {
            random: Rng::with_seed(1),
            slots,
            owned,
            leaving,
            actors: actors.into_iter().sorted().dedup().collect(),
            kinds,
        }
    }

    fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| options[random.usize(..options.len())])
    }

    /// An enabled transition that the actor owns, if it soon finds one.
    fn proposal(
        &mut self,
        system: &System,
        actor: Var,
        state: &[i64],
        allows: impl Fn(u64) -> bool,
    ) -> Option<TransitionId> {
        let draw = self.random.u32(..) as usize;
        let options = self.options(system, actor, state);
        let (before, after) = options.split_at((draw * options.len()) >> 32);
        let allowed = after.iter().chain(before).copied().filter(|id| allows(self.kinds[id.index()]));
        allowed.take(64).find(|&id| is_enabled(system, id, state))
    }

    /// Adds about so many samples, or fewer if new states are hard to find. Each walk has its own
    /// speeds for the actors and leaves out some kinds of event, so that rare states are met.
    pub fn explore(
        &mut self,
        system: &System,
        samples: &mut Samples,
        more: usize,
        meter: &Meter,
    ) -> Result<(), Stopped> {
        let (wanted, stride) = (samples.count() + more, 1 + self.actors.len() / 8);
        let (mut tries, mut old, mut steps) = (more * (16 + 8 * self.actors.len()), Vec::new(), Vec::new());
        while samples.count() < wanted && tries > 0 && !self.actors.is_empty() {
            let mut last = match self.random.u8(..16) {
                0 => self.random.usize(..samples.count().min(16)),
                1..8 => self.random.usize(..samples.count()),
                _ => samples.count() - 1,
            };
            if samples.is_doubt(last) {
                continue;
            }
            let mut state = samples.state(last);
            let (salt, omitted, haste) = (self.random.u64(..) | 1, self.random.u64(..4), self.random.u32(..4));
            let allows = |kind: u64| kind.wrapping_mul(salt) >> 61 >= omitted;
            let mut actors = self.actors.clone();
            self.random.shuffle(&mut actors);
            let (mut turn, mut spent) = (0, actors.len());
            steps.clear();
            for _ in 0..8 * stride * (1 + self.random.usize(..8)) {
                // The least of several draws favours the first actors, and one may keep its turn.
                if self.random.u32(..1 << haste) == 0 {
                    turn = (0..=haste).map(|_| self.random.usize(..actors.len())).min().unwrap_or(0);
                }
                let mut turns = (turn..actors.len()).chain(0..turn).inspect(|_| spent += 1);
                let Some((next, id)) =
                    turns.find_map(|turn| Some((turn, self.proposal(system, actors[turn], &state, allows)?)))
                else {
                    break;
                };
                if apply(system, id, &mut state, &mut old).is_err() {
                    break;
                }
                turn = next;
                steps.push(id);
                if self.random.usize(..stride) == 0 && samples.is_new(&state) {
                    last = samples.add_successor(&state, last, &steps);
                    steps.clear();
                }
            }
            tries = tries.saturating_sub(spent);
            meter.tick(spent)?;
        }
        Ok(())
    }

    /// The transitions that can be taken.
    pub fn enabled<'a>(&'a self, system: &'a System, state: &'a [i64]) -> impl Iterator<Item = TransitionId> + 'a {
        let options = self.actors.iter().flat_map(|&actor| self.options(system, actor, state));
        options.copied().filter(|&id| is_enabled(system, id, state))
    }

    fn options(&self, system: &System, actor: Var, state: &[i64]) -> &[TransitionId] {
        match (state[actor.index()], system.space.size(actor)) {
            (value, Some(_)) => &self.owned[self.slots[actor.index()] + value as usize],
            (1.., None) => &self.owned[self.slots[actor.index()]],
            (_, None) => &[],
        }
    }

    /// Walks from a sample in which all literals of the cube but one are true, keeps them so, and tries
    /// to make that one true too. If it does, it adds the state as a sample.
    pub fn approach(
        &mut self,
        system: &System,
        samples: &mut Samples,
        from: usize,
        cube: &[Literal],
        missing: usize,
        tries: usize,
    ) -> bool {
        let (space, target) = (&system.space, cube[missing].var);
        let (mut state, mut old, mut steps) = (samples.state(from), Vec::new(), Vec::new());
        for _ in 0..tries {
            let proposal = if self.random.bool() {
                Self::pick(&mut self.random, &self.actors)
                    .and_then(|actor| self.proposal(system, actor, &state, |_| true))
            } else if space.size(target).is_some() {
                let leaving = &self.leaving[self.slots[target.index()] + state[target.index()] as usize];
                let moves = Self::pick(&mut self.random, leaving);
                let id = moves.and_then(|moves| Self::pick(&mut self.random, &system.moves[moves.index()].transitions));
                id.filter(|&id| is_enabled(system, id, &state))
                    .or_else(|| self.proposal(system, target, &state, |_| true))
            } else {
                let id = system.updaters.get(target.index()).and_then(|own| Self::pick(&mut self.random, own));
                id.filter(|&id| is_enabled(system, id, &state))
            };
            let Some(id) = proposal.filter(|&id| apply(system, id, &mut state, &mut old).is_ok()) else { continue };
            if cube.iter().enumerate().any(|(index, literal)| index != missing && !holds(space, literal, &state)) {
                old.iter().for_each(|&(var, value)| state[var.index()] = value);
                continue;
            }
            steps.push(id);
            if holds(space, &cube[missing], &state) {
                samples.add_successor(&state, from, &steps);
                return true;
            }
        }
        false
    }
}
