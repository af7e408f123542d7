//! A network as rules that can be taken backwards from a set that is closed upwards.

use itertools::Itertools;

use super::antichain::Minimal;
use crate::engine::runs::possible_steps;
use crate::engine::{Meter, Stopped};
use crate::model::{Condition, Effect, EventId, Linear, Network, PlaceId, Step, Table, Transfer, Valuations};

/// Multiplying out the rendezvous may make so many rules for each event and arc.
const MOST_GROWTH: usize = 8;
/// A guard or a goal may have so many alternatives.
const MOST_CUBES: usize = 1 << 16;

/// Sums that must all be at least 0.
type Cube = Vec<Linear>;

/// One way in which an event can happen.
pub struct Rule {
    pub step: Step,
    /// Sorted by place. The place past the network's last counts the steps to ERROR.
    pub effects: Vec<Effect>,
    pub transfers: Vec<Transfer>,
    /// The places that a mover leaves before the transfers.
    left: Vec<PlaceId>,
    guard: Vec<Cube>,
}

pub struct Rules {
    pub rules: Vec<Rule>,
    /// By place: the rules that may raise it.
    pub producers: Table<u32>,
    /// By place: its first value, unless that is open.
    pub initial: Vec<Option<i64>>,
    /// By place: it may start with any number of tokens, and more of them never get in the way.
    pub is_supply: Vec<bool>,
    goal: Vec<Cube>,
}

impl Rules {
    /// `None` if there would be too many.
    pub fn new(network: &Network, goal: &Condition) -> Option<Self> {
        let error = PlaceId::new(network.place_count());
        let arcs: usize =
            network.automata().iter().map(|automaton| automaton.arcs.len() + automaton.states.len()).sum();
        let mut rules = Vec::new();
        for event in network.event_ids() {
            let guard = cubes(&network.event(event).guard, &|_| None)?;
            for step in possible_steps(network, event) {
                let failure = step.fails().then_some(Effect { counter: error, at_least: 0, at_most: None, change: 1 });
                let effects = step.effects(network).chain(failure).sorted_unstable().collect();
                let movers = network.participants(event).iter().zip(&step.moves);
                let left =
                    movers.map(|(participant, local)| network.place_of(participant.automaton, local.from)).collect();
                rules.push(Rule {
                    step,
                    effects,
                    transfers: network.event(event).transfers.clone(),
                    left,
                    guard: guard.clone(),
                });
                if rules.len() > MOST_GROWTH * (network.events().len() + arcs) {
                    return None;
                }
            }
        }
        let enabling = |event: EventId| {
            let own = rules[rules.partition_point(|rule| rule.step.event < event)..].iter();
            let needs = |effect: &Effect| Condition::at_least(Linear::of_place(effect.counter), effect.at_least);
            let ways = own
                .take_while(|rule| rule.step.event == event)
                .map(|rule| Condition::all(rule.effects.iter().map(needs)));
            Condition::all([Condition::any(ways), network.event(event).guard.clone()])
        };
        let goal = cubes(goal, &|atom| match atom {
            Condition::Enabled(events) => Some(Condition::any(events.iter().map(enabling))),
            Condition::Failed => Some(Condition::at_least(Linear::of_place(error), 1)),
            _ => None,
        })?;

        let first_values = network.initial_tokens(&Valuations::new(network).next()?);
        let mut initial = first_values.into_iter().chain([0]).map(Some).collect_vec();
        let open = network.parameters().iter().map(|one| one.place).chain(network.derived().iter().map(|one| one.0));
        open.for_each(|place| initial[place.index()] = None);
        let rules = without_dead(rules, &initial);
        let mut is_supply = vec![false; initial.len()];
        network.parameters().iter().for_each(|one| is_supply[one.place.index()] = !is_tied(network));
        for rule in &rules {
            let limited = rule.effects.iter().filter(|effect| effect.at_most.is_some()).map(|effect| effect.counter);
            let guarded = rule.guard.iter().flatten().flat_map(|sum| &sum.tokens).map(|term| term.0);
            for place in limited.chain(guarded).chain(network.event(rule.step.event).transferred()) {
                is_supply[place.index()] = false;
            }
        }
        let raised =
            rules.iter().zip(0..).flat_map(|(rule, number)| rule.raised().map(move |place| (place.index(), number)));
        Some(Self { producers: Table::new(initial.len(), &raised.collect_vec()), rules, initial, is_supply, goal })
    }

    /// Markings of which every one that meets the goal covers one.
    pub fn targets(&self, meter: &Meter) -> Result<Vec<Minimal>, Stopped> {
        let mut found = Vec::new();
        for cube in &self.goal {
            solve(Vec::new(), &cube.iter().collect_vec(), 0, &mut found, meter)?;
        }
        Ok(found)
    }

    /// Appends markings of which one is covered wherever the rule leads to cover `after`.
    pub fn predecessors(
        &self,
        rule: u32,
        after: &Minimal,
        found: &mut Vec<Minimal>,
        meter: &Meter,
    ) -> Result<(), Stopped> {
        let rule = &self.rules[rule as usize];
        meter.tick(2 + after.len() / 4)?;
        let (mut before, mut transferred) = (Vec::with_capacity(after.len() + rule.effects.len()), Vec::new());
        for pair in after.iter().merge_join_by(&rule.effects, |term, effect| term.0.cmp(&effect.counter)) {
            let (term, effect) = pair.left_and_right();
            let place = term.map(|term| term.0).or(effect.map(|effect| effect.counter)).expect("one side is there");
            let wanted = term.map_or(0, |term| term.1);
            let (at_least, change) = effect.map_or((0, 0), |effect| (effect.at_least, effect.change));
            let mut needed = wanted.checked_sub(change).ok_or(Stopped::CounterTooLarge)?;
            if let Some(transfer) = rule.transfers.iter().find(|transfer| transfer.place == place) {
                let leaves = |place: &PlaceId| i64::from(rule.left.contains(place));
                let lost = transfer.sources.iter().map(leaves).sum::<i64>() - leaves(&place);
                let constant = needed.checked_add(lost).and_then(i64::checked_neg).ok_or(Stopped::CounterTooLarge)?;
                let tokens = transfer.sources.iter().map(|&source| (source, 1)).collect();
                transferred.push(Linear { tokens, constant, counts: Vec::new() }.normalised());
                needed = 0;
            }
            if needed.max(at_least) > 0 {
                before.push((place, needed.max(at_least)));
            }
        }
        let first = found.len();
        if transferred.is_empty() && matches!(&rule.guard[..], [only] if only.is_empty()) {
            found.push(before);
        } else {
            for cube in &rule.guard {
                solve(before.clone(), &transferred.iter().chain(cube).collect_vec(), 0, found, meter)?;
            }
        }
        let is_too_full = |marking: &mut Minimal| {
            rule.effects.iter().any(|effect| effect.at_most.is_some_and(|most| tokens(marking, effect.counter) > most))
        };
        found.extract_if(first.., is_too_full).for_each(drop);
        Ok(())
    }
}

/// Whether the parameters' values depend on each other, or other first values on theirs.
pub fn is_tied(network: &Network) -> bool {
    !network.derived().is_empty() || *network.assumption() != Condition::TRUE
}

impl Rule {
    fn raised(&self) -> impl Iterator<Item = PlaceId> {
        let filled =
            self.transfers.iter().filter(|transfer| !transfer.sources.is_empty()).map(|transfer| transfer.place);
        // A process that leaves a state which is then emptied may arrive in it again.
        let returns =
            self.left.iter().copied().filter(|&place| self.transfers.iter().any(|transfer| transfer.place == place));
        self.effects.iter().filter(|effect| effect.change > 0).map(|effect| effect.counter).chain(filled).chain(returns)
    }
}

/// The rules that need no place which stays empty for ever.
fn without_dead(rules: Vec<Rule>, initial: &[Option<i64>]) -> Vec<Rule> {
    let mut is_marked = initial.iter().map(|&tokens| tokens != Some(0)).collect_vec();
    let (mut waiting, mut lacks) = (Vec::new(), vec![0; rules.len()]);
    for (number, rule) in rules.iter().enumerate() {
        for effect in rule.effects.iter().filter(|effect| effect.at_least > 0 && !is_marked[effect.counter.index()]) {
            waiting.push((effect.counter.index(), number));
            lacks[number] += 1;
        }
    }
    let waiting = Table::new(initial.len(), &waiting);
    let mut pending = lacks.iter().positions(|&lack| lack == 0).collect_vec();
    while let Some(number) = pending.pop() {
        for place in rules[number].raised().filter(|place| !std::mem::replace(&mut is_marked[place.index()], true)) {
            for &other in &waiting[place.index()] {
                lacks[other] -= 1;
                if lacks[other] == 0 {
                    pending.push(other);
                }
            }
        }
    }
    rules.into_iter().zip(lacks).filter(|&(_, lack)| lack == 0).map(|(rule, _)| rule).collect()
}

/// Alternatives of which one is true wherever the condition is. An atom that is no comparison is
/// replaced by what `implied` says of it, if anything.
fn cubes(condition: &Condition, implied: &dyn Fn(&Condition) -> Option<Condition>) -> Option<Vec<Cube>> {
    let mut found = vec![Vec::new()];
    match condition {
        Condition::NonNegative(sum) => found[0].push(sum.clone()),
        Condition::Any(parts) => {
            found = parts.iter().map(|part| cubes(part, implied)).collect::<Option<Vec<_>>>()?.concat()
        }
        Condition::All(parts) => {
            for part in parts {
                let more = cubes(part, implied).filter(|more| more.len() * found.len() <= MOST_CUBES)?;
                found =
                    found.iter().cartesian_product(&more).map(|(left, right)| [&left[..], right].concat()).collect();
            }
        }
        atom => return implied(atom).map_or(Some(found), |weaker| cubes(&weaker, implied)),
    }
    Some(found)
}

pub fn tokens(marking: &Minimal, place: PlaceId) -> i64 {
    marking.binary_search_by_key(&place, |term| term.0).map_or(0, |position| marking[position].1)
}

/// Appends markings of which one is covered by each that covers `marking` and meets the sums.
///
/// A place with a negative weight only makes a sum harder to meet, so it is left where it is. Of the
/// first sum, only the terms from `first_term` on are raised.
fn solve(
    marking: Minimal,
    sums: &[&Linear],
    first_term: usize,
    found: &mut Vec<Minimal>,
    meter: &Meter,
) -> Result<(), Stopped> {
    meter.tick(1 + sums.len())?;
    let value = |sum: &Linear| sum.tokens_value(&|place| tokens(&marking, place));
    // The sums that no token helps come last, once every other has had its tokens.
    let can_rise = |sum: &Linear| sum.tokens.iter().any(|term| term.1 > 0);
    let Some(unmet) = sums.iter().position(|sum| can_rise(sum) && value(sum) < 0) else {
        if sums.iter().all(|sum| value(sum) >= 0) {
            found.push(marking);
        }
        return Ok(());
    };
    let (sum, deficit) = (sums[unmet], value(sums[unmet]).unsigned_abs());
    let others = sums[unmet + 1..].iter().chain(sums[..unmet].iter().filter(|sum| !can_rise(sum))).copied();
    let (others, all) = (others.clone().collect_vec(), [sum].into_iter().chain(others).collect_vec());
    let last = sum.tokens.iter().rposition(|term| term.1 > 0);
    for (term, &(place, weight)) in sum.tokens.iter().enumerate().skip(first_term).filter(|(_, term)| term.1 > 0) {
        let enough =
            i64::try_from(deficit.div_ceil(weight.unsigned_abs().into())).map_err(|_| Stopped::CounterTooLarge)?;
        for more in if Some(term) == last { enough } else { 1 }..=enough {
            let mut raised = marking.clone();
            match raised.binary_search_by_key(&place, |term| term.0) {
                Ok(position) => {
                    raised[position].1 = raised[position].1.checked_add(more).ok_or(Stopped::CounterTooLarge)?
                }
                Err(position) => raised.insert(position, (place, more)),
            }
            if more == enough {
                solve(raised, &others, 0, found, meter)?;
            } else {
                solve(raised, &all, term + 1, found, meter)?;
            }
        }
    }
    Ok(())
}
