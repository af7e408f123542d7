//! What engines do to a run before they hand it in: fold repetitions, erase loops, find a pump.
//!
//! Nothing here is trusted, since every result is replayed.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::trace::{Block, Runner, Witness};
use crate::model::{Condition, EventId, Linear, Network, PlaceId, Role, StateId, Step};

/// A stretch with fewer rounds than this reads better written out.
const FEWEST_ROUNDS: usize = 5;
/// The longest round that is looked for in a list of steps.
const LONGEST_ROUND: usize = 256;
/// A pump is written out, up to this many steps.
const LONGEST_PUMP: i64 = 10_000;
/// How many starts, and how many early and late ends, are tried for a pump.
const PUMP_ATTEMPTS: usize = 4;

/// A step taken several times in a row.
#[derive(Clone, Debug)]
pub struct Firing {
    pub step: Step,
    pub times: i64,
}

impl Firing {
    /// The firings of a block, unless it repeats more than one step.
    pub fn of_block(block: &Block) -> Option<impl Iterator<Item = Self>> {
        let firings = block.steps.iter().map(|step| Self { step: step.clone(), times: block.times });
        (block.times == 1 || block.steps.len() == 1).then_some(firings)
    }
}

/// The blocks of a run, in which only single steps are repeated.
pub fn blocks(run: &[Firing]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for Firing { step, times } in run {
        append(&mut blocks, std::slice::from_ref(step), *times);
    }
    blocks
}

/// The same steps, with each stretch that comes round several times as one repeated block.
pub fn compress(blocks: Vec<Block>) -> Vec<Block> {
    let mut written = Vec::new();
    blocks.iter().for_each(|block| append(&mut written, &block.steps, block.times));
    let mut folded = Vec::new();
    for block in written {
        if block.times > 1 {
            append(&mut folded, &block.steps, block.times);
            continue;
        }
        // A step may have thousands of moves, so steps are compared by number.
        let mut known = FxHashMap::default();
        let numbers =
            block.steps.iter().zip(0..).map(|(step, fresh)| *known.entry(step).or_insert(fresh)).collect_vec();
        let mut rest = &block.steps[..];
        while !rest.is_empty() {
            let last = folded.last().filter(|last: &&Block| last.times > 1 && rest.starts_with(&last.steps));
            let (length, rounds) = last.map_or_else(
                || leading_repetition(&numbers[numbers.len() - rest.len()..]),
                |last| (last.steps.len(), 1),
            );
            append(&mut folded, &rest[..length], rounds as i64);
            rest = &rest[length * rounds..];
        }
    }
    folded
}

/// The length and the number of the rounds with which the steps begin; one step once if there are few.
fn leading_repetition(steps: &[usize]) -> (usize, usize) {
    for length in 1..=LONGEST_ROUND.min(steps.len() / FEWEST_ROUNDS) {
        let rounds =
            steps.chunks_exact(length).take_while(|round| round[0] == steps[0] && *round == &steps[..length]).count();
        if rounds >= FEWEST_ROUNDS {
            return (length, rounds);
        }
    }
    (1, 1)
}

/// Adds rounds to a list of blocks, joining them to the rounds that it ends with.
fn append(blocks: &mut Vec<Block>, round: &[Step], mut times: i64) {
    if round.is_empty() {
        return;
    }
    if let Some(last) = blocks.last_mut().filter(|last| last.times > 1 && last.steps == round)
        && let Some(total) = last.times.checked_add(times)
    {
        last.times = total;
    } else if times < FEWEST_ROUNDS as i64 {
        if blocks.last().is_none_or(|last| last.times > 1) {
            blocks.push(Block::once(Vec::new()));
        }
        let last = blocks.len() - 1;
        (0..times).for_each(|_| blocks[last].steps.extend_from_slice(round));
    } else {
        while let Some(last) = blocks.last_mut().filter(|last| last.times == 1 && last.steps.ends_with(round))
            && times < i64::MAX
        {
            last.steps.truncate(last.steps.len() - round.len());
            times += 1;
        }
        blocks.pop_if(|last| last.steps.is_empty());
        blocks.push(Block { steps: round.to_vec(), times });
    }
}

/// How often the round that the runner has just taken can be taken again, up to `limit` and for as
/// long as the counters fit 63 bits. `None` where only taking the steps can tell.
pub fn most_rounds(runner: &Runner, round: &[Step], limit: i64) -> Option<i64> {
    let network = runner.network;
    let changes = runner.changes(round);
    if !changes.is_empty() && !network.preferred.is_empty() || round.iter().any(|step| has_transfers(network, step)) {
        return None;
    }
    // Each changing place's tokens at the current step of the next round, and its drift.
    let start = |&(place, drift): &(PlaceId, i64)| (place, (i128::from(runner.marking.tokens[place.index()]), drift));
    let mut drifting: FxHashMap<_, _> = changes.iter().map(start).collect();
    let mut rounds = i128::from(limit.min(runner.rounds_within_guards(round, &changes).unwrap_or(0)));
    for effect in round.iter().flat_map(|step| step.effects(network)) {
        let Some((tokens, drift)) = drifting.get_mut(&effect.counter) else { continue };
        let highest = effect.at_most.unwrap_or(i64::MAX).min(i64::MAX - effect.change.max(0));
        let (fall, rise) = (*tokens - i128::from(effect.at_least), i128::from(highest) - *tokens);
        if fall < 0 || rise < 0 {
            return Some(0);
        }
        rounds = rounds.min(if *drift < 0 { fall } else { rise } / i128::from(*drift).abs() + 1);
        *tokens += i128::from(effect.change);
    }
    Some(rounds as i64)
}

/// What the transfers of a step add to their places, beyond what [`Step::effects`] has.
pub fn transfer_changes<'a>(
    network: &'a Network,
    step: &'a Step,
    tokens: impl Fn(PlaceId) -> i64 + 'a,
) -> impl Iterator<Item = (PlaceId, i128)> + 'a {
    network.event(step.event).transfers.iter().map(move |transfer| {
        let movers = network.participants(step.event).iter().zip(&step.moves);
        let staying = |place: &PlaceId| {
            let leaves = movers
                .clone()
                .any(|(participant, local)| network.place_of(participant.automaton, local.from) == *place);
            i128::from(tokens(*place)) - i128::from(leaves)
        };
        (transfer.place, transfer.sources.iter().map(staying).sum::<i128>() - staying(&transfer.place))
    })
}

/// What a step adds to each place that it touches, in a state with these tokens.
pub fn step_changes(network: &Network, step: &Step, tokens: impl Fn(PlaceId) -> i64) -> Vec<(PlaceId, i128)> {
    let mut changes: Vec<_> = transfer_changes(network, step, tokens).collect();
    for effect in step.effects(network) {
        match changes.iter_mut().find(|(place, _)| *place == effect.counter) {
            Some((_, change)) => *change += i128::from(effect.change),
            None => changes.push((effect.counter, effect.change.into())),
        }
    }
    changes
}

/// Every way in which an event may ever happen, implicit moves to ERROR included.
pub fn possible_steps(network: &Network, event: EventId) -> impl Iterator<Item = Step> {
    let choices = network.participants(event).iter().map(|participant| {
        let automaton = network.automaton(participant.automaton);
        let sources = if automaton.role == Role::Property {
            (0..automaton.states.len()).map(StateId::new).collect_vec()
        } else {
            network.arcs(participant).iter().map(|arc| arc.from).dedup().collect()
        };
        sources.into_iter().flat_map(|from| network.moves_from(participant, from)).collect_vec()
    });
    choices.multi_cartesian_product().map(move |moves| Step { event, moves: moves.into() })
}

pub fn has_transfers(network: &Network, step: &Step) -> bool {
    !network.event(step.event).transfers.is_empty()
}

/// 1 1 2 1 1 2 4 1 ... (Luby, Sinclair and Zuckerman 1993): each length gets the same total.
pub fn luby(mut index: u64) -> u64 {
    while !(index + 1).is_power_of_two() {
        index -= (1 << index.ilog2()) - 1;
    }
    index.div_ceil(2)
}

/// What a step adds to a sum, transfers aside.
pub fn gain(network: &Network, sum: &Linear, step: &Step) -> i128 {
    let tokens = step.effects(network).map(|effect| weight(&sum.tokens, effect.counter) * i128::from(effect.change));
    weight(&sum.counts, step.event) + tokens.sum::<i128>()
}

fn weight<K: Ord + Copy>(terms: &[(K, i64)], key: K) -> i128 {
    terms.binary_search_by_key(&key, |&(other, _)| other).map_or(0, |found| terms[found].1.into())
}

/// A number that looks random and depends only on its argument.
pub fn scramble(seed: u64) -> u64 {
    fastrand::Rng::with_seed(seed).u64(..)
}

/// What a change to a place adds to the fingerprint of a state, which is linear in the tokens.
pub fn fingerprint(place: PlaceId, change: i64) -> u64 {
    scramble(place.0.into()).wrapping_mul(change as u64)
}

/// Cuts each stretch that comes back to the same state, and to the same values of the condition's
/// sums and of the objective. A stretch with a transfer stays.
pub fn erase_loops(
    network: &Network,
    condition: &Condition,
    objective: Option<&Linear>,
    run: &[Firing],
) -> Vec<Firing> {
    let sums =
        condition.atoms().filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some(sum) } else { None });
    let mut count_keys = FxHashMap::<EventId, u64>::default();
    for (number, sum) in sums.chain(objective).enumerate() {
        for &(event, weight) in &sum.counts {
            let key = count_keys.entry(event).or_default();
            *key = key.wrapping_add(scramble(!number as u64).wrapping_mul(weight as u64));
        }
    }
    let mut prints = vec![0_u64];
    for Firing { step, times } in run {
        let own = if has_transfers(network, step) { scramble(1 << 40 | prints.len() as u64) } else { 0 };
        let changes = step.effects(network).map(|effect| fingerprint(effect.counter, effect.change));
        let change = changes.chain(count_keys.get(&step.event).copied()).fold(own, u64::wrapping_add);
        prints.push(prints[prints.len() - 1].wrapping_add(change.wrapping_mul(*times as u64)));
    }
    let last_visits: FxHashMap<_, usize> = prints.iter().copied().zip(0..).collect();
    let (mut kept, mut next) = (Vec::new(), last_visits[&0]);
    while let Some(firing) = run.get(next) {
        kept.push(firing.clone());
        next = last_visits[&prints[next + 1]];
    }
    kept
}

/// Offers the run with a stretch of its last interval as a cycle, for a few stretches that use
/// nothing up and raise the objective, if there is one. Says whether one was accepted.
pub fn offer_pump(
    network: &Network,
    witness: &Witness,
    objective: Option<&Linear>,
    mut offer: impl FnMut(Witness) -> bool,
) -> bool {
    let Some((last, earlier)) = witness.intervals.split_last() else { return false };
    let (head, tail) =
        last.split_at(last.iter().rposition(|block| Firing::of_block(block).is_none()).map_or(0, |at| at + 1));
    let run: Vec<_> = tail.iter().filter_map(Firing::of_block).flatten().collect();
    let gains: Vec<_> = run.iter().map(|firing| objective.map_or(1, |sum| gain(network, sum, &firing.step))).collect();
    // A bound's pump may take new members from a `copies(any)` in each round.
    let supplies = network.parameters().iter().map(|parameter| parameter.place);
    let supplies: Vec<_> = supplies.filter(|&place| objective.is_some() && network.is_supply(place)).collect();
    let rises = (0..run.len()).filter(|&end| gains[end] > 0);
    let (early, late) = if objective.is_some() { (PUMP_ATTEMPTS, PUMP_ATTEMPTS) } else { (0, 1) };
    let mut attempts = 0;
    for end in rises.clone().skip(1).take(early).chain(rises.rev().take(late)) {
        let (mut changes, mut shortages, mut total, mut length) = (FxHashMap::<_, i128>::default(), 0, 0, 0_i64);
        let times_at = |index: usize| if index == end { 1 } else { run[index].times };
        for start in (0..=end).rev() {
            length = length.saturating_add(times_at(start));
            if length > LONGEST_PUMP || attempts == 2 * PUMP_ATTEMPTS {
                break;
            }
            total += gains[start] * i128::from(times_at(start));
            for effect in run[start].step.effects(network).filter(|effect| !supplies.contains(&effect.counter)) {
                let change = changes.entry(effect.counter).or_default();
                shortages -= i32::from(*change < 0);
                *change += i128::from(effect.change) * i128::from(times_at(start));
                shortages += i32::from(*change < 0);
            }
            if shortages == 0 && total > 0 {
                attempts += 1;
                let cycle = (start..=end).flat_map(|index| vec![run[index].step.clone(); times_at(index) as usize]);
                let intervals = [earlier, &[[head, &blocks(&run[..start])].concat()]].concat();
                let (scenario, parameters) = (witness.scenario, witness.parameters.clone());
                if offer(Witness { scenario, parameters, intervals, cycle: cycle.collect(), exit: Vec::new() }) {
                    return true;
                }
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::random::seeded;

    fn steps(events: &[u32]) -> Vec<Step> {
        events.iter().map(|&event| Step { event: EventId(event), moves: Default::default() }).collect()
    }

    fn written_out(blocks: &[Block]) -> Vec<Step> {
        blocks.iter().flat_map(|block| (0..block.times).flat_map(|_| block.steps.clone())).collect()
    }

    #[test]
    fn rounds_on_both_sides_of_a_repetition_join_it() {
        let run = vec![
            Block::once(steps(&[2, 0, 1])),
            Block { steps: steps(&[0, 1]), times: 10 },
            Block::once(steps(&[0, 1, 3, 3, 3, 3, 3, 3])),
        ];
        let folded = [(steps(&[2]), 1), (steps(&[0, 1]), 12), (steps(&[3]), 6)];
        assert_eq!(compress(run), folded.map(|(steps, times)| Block { steps, times }));
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn compression_keeps_every_step(parts in prop::collection::vec((prop::collection::vec(0..2_u32, 0..12), 1..8_i64), 0..5)) {
            let run: Vec<_> = parts.iter().map(|(events, times)| Block { steps: steps(events), times: *times }).collect();
            prop_assert_eq!(written_out(&compress(run.clone())), written_out(&run));
        }
    }
}
