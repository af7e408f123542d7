//! Guesses, from a run for one value of the parameters, a run that reaches the goal for all of them.

use std::sync::Arc;

use itertools::Itertools;

use crate::engine::{Budget, Context, Means};
use crate::model::trace::{Schema, Witness};
use crate::model::{Check, Condition, Counter, Linear, Network, PlaceId, Query, Step, Valuations};

/// A guess is tried on so many values before the flow engine is asked about all.
const SAMPLES: usize = 200;
/// The guesses that are made from one run.
const MOST_GUESSES: usize = 2000;
const MOST_STEPS: usize = 200;

/// Whether it is proved that the witness's steps, each repeated as often as the parameters need,
/// reach the goal for all their values.
pub fn reaches_for_all(context: &Context, goal: &Condition, witness: &Witness, budget: &Budget) -> bool {
    let network = context.facts.network();
    let Some(start) = Schema::new(network) else { return false };
    let samples = Valuations::new(network).take(SAMPLES).collect_vec();
    let steps = || witness.blocks().flat_map(|block| &block.steps);
    let orders = [steps().unique().collect_vec(), steps().dedup().collect_vec()];
    orders.iter().dedup().filter(|order| order.len() <= MOST_STEPS).any(|order| {
        let mut search = Search { context, budget, goal, witness, samples: &samples, guesses: 0 };
        search.extend(&start, order)
    })
}

struct Search<'a> {
    context: &'a Context<'a>,
    budget: &'a Budget,
    goal: &'a Condition,
    witness: &'a Witness,
    samples: &'a [Vec<(PlaceId, i64)>],
    guesses: usize,
}

impl Search<'_> {
    fn extend(&mut self, run: &Schema, steps: &[&Step]) -> bool {
        self.guesses += 1;
        if self.guesses > MOST_GUESSES || !self.budget.proceed() {
            return false;
        }
        let Some((step, rest)) = steps.split_first() else {
            let Some(reached) = run.reaches(self.goal).filter(|reached| self.is_plausible(reached)) else {
                return false;
            };
            return self.is_proved(Condition::all(run.obligations.iter().cloned().chain([reached])));
        };
        self.repetitions(run, step).iter().filter_map(|times| run.then(step, times)).any(|next| {
            next.obligations[run.obligations.len()..].iter().all(|new| self.is_plausible(new))
                && self.extend(&next, rest)
        })
    }

    /// Until a place that it takes from is empty, or as often as in the witness, or once, or never.
    fn repetitions(&self, run: &Schema, step: &Step) -> Vec<Linear> {
        let taken = step.effects(self.context.facts.network()).filter(|effect| effect.change == -1);
        let occurrences = self.witness.blocks().flat_map(|block| block.steps.iter().map(|one| (one, block.times)));
        let seen = occurrences.filter(|&(one, _)| one == step).map(|(_, times)| times).fold(0, i64::saturating_add);
        let emptying = taken.map(|effect| run.tokens(effect.counter).clone());
        emptying.chain([seen, 1, 0].map(Linear::constant)).unique().collect()
    }

    fn is_plausible(&self, condition: &Condition) -> bool {
        self.samples.iter().all(|values| {
            condition.holds_of_tokens(&|place| values.iter().find(|given| given.0 == place).map_or(0, |given| given.1))
        })
    }

    /// Asks for the condition as an invariant of a network that has the same parameters and no event.
    fn is_proved(&self, condition: Condition) -> bool {
        let network = self.context.facts.network();
        let counters = vec![Counter { name: String::new(), initial: 0 }; network.place_count()];
        let mut values = Network::new(Vec::new(), Vec::new(), counters);
        values.set_initial(network.parameters().to_vec(), Vec::new(), network.assumption().clone());
        let check = Check::new(Arc::new(values), Query::always(condition.clone()));
        condition == Condition::TRUE || self.context.ask(Means::Flow, check, self.budget).certificate.is_some()
    }
}
