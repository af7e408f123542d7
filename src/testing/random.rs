//! Small random networks, and every form of query about them.
//!
//! Everything is drawn from a list of bytes, in which 0 always picks the simplest option, so that
//! shrinking the list shrinks the case.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Budget;
use crate::engine::{Outcome, Value};
use crate::front::Question;
use crate::model::{
    Automaton, Bound, Check, Condition, Copies, Counter, Ctl, Effect, Event, EventId, EventSet, Fairness, Interval,
    Lasso, Linear, LocalArc, Ltl, LtlQuery, Network, Paths, PlaceId, Progress, Query, Role, Scenario, StateId,
};
use crate::portfolio::Board;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// So many cases from a fixed seed. `QUIPU_CASES` multiplies them, for a longer run.
pub fn seeded(cases: u32) -> Config {
    let factor: f64 = std::env::var("QUIPU_CASES").map_or(1.0, |text| text.parse().expect("QUIPU_CASES is a number"));
    Config {
        cases: (f64::from(cases) * factor).ceil() as u32,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// What a network is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Two to four plain processes, which may be nondeterministic.
    Processes,
    /// Also properties, ERROR, termination, priority, bounded counters and copies.
    Rich,
    /// A net with weights and inhibitor arcs, in which no transition adds to the tokens.
    BoundedNet,
    /// A net that may have infinitely many states.
    Net,
}

/// The kinds with finitely many states.
pub const FINITE: &[Kind] = &[Kind::Processes, Kind::Rich, Kind::Rich, Kind::BoundedNet];

/// What is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Deadlock,
    Error,
    /// `always` or `possibly`, without counts.
    State,
    /// `always`, `possibly` or `finally`, with counts.
    Counts,
    Intervals,
    Liveness,
    Bound,
    Progress,
    Ltl,
    Ctl,
}

/// The forms that both engines decide.
pub const SCENARIOS: &[Form] =
    &[Form::Deadlock, Form::Error, Form::State, Form::Counts, Form::Intervals, Form::Liveness, Form::Bound];

/// A source of choices.
#[derive(Clone, Debug)]
pub struct Dice(Vec<u8>);

pub fn dice() -> impl Strategy<Value = Dice> {
    proptest::collection::vec(any::<u8>(), 500).prop_map(Dice)
}

pub fn networks(kinds: &'static [Kind]) -> impl Strategy<Value = Network> {
    dice().prop_map(|mut dice| dice.network(kinds))
}

pub fn checks(kinds: &'static [Kind], forms: &'static [Form]) -> impl Strategy<Value = Check> {
    dice().prop_map(|mut dice| {
        let network = Arc::new(dice.network(kinds));
        let form = dice.pick(forms);
        Check::new(network.clone(), dice.query(&network, form))
    })
}

/// The answer of a plain search, which the other strategies are compared with.
pub fn searched(check: &Check) -> Outcome {
    let board = Board::new(vec![check.clone()], 1);
    crate::engine::explicit::decide(&board, &[0], &Budget::alone(Duration::from_secs(3600), 1, 2 << 30));
    board.outcome(0, None)
}

/// Limits on a sum of counts at the very edge of the truth: the tightest that holds, and one less.
pub fn edges() -> impl Strategy<Value = [Check; 2]> {
    dice().prop_filter_map("the sum has no limit", |mut dice| {
        let network = Arc::new(dice.network(&[Kind::Processes]));
        let sum = dice.sum(&network, true);
        let check = |query| Check::new(network.clone(), query);
        let bound = Bound { scenario: Scenario::reaching(Condition::TRUE), objective: sum.clone(), negated: false };
        let Value::Exact(most) = searched(&check(Query::Bound(bound))).value? else { return None };
        Some([most + 1, most].map(|passed| check(Query::always(!Condition::at_least(sum.clone(), passed as i64)))))
    })
}

/// The text with a few stretches dropped, doubled, or replaced by something troublesome.
pub fn mutations(text: String) -> impl Strategy<Value = Vec<u8>> {
    const PIECES: [&str; 24] = [
        "",
        "",
        "<",
        ">",
        "\"",
        "&",
        "/",
        "é",
        "\r\n",
        "-1",
        "999999999999999999",
        "<![CDATA[",
        "0",
        "2147483647",
        "N",
        "a",
        "ERROR",
        "(",
        "[",
        "..",
        "||",
        " minimal ",
        " property ",
        " forall [i:0..1] ",
    ];
    let edit = (any::<prop::sample::Index>(), prop_oneof![0..3usize, 0..40usize], 0..PIECES.len() + 6);
    proptest::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut bytes = text.clone().into_bytes();
        for (start, length, piece) in edits {
            let start = start.index(bytes.len());
            let stretch = start..(start + length).min(bytes.len());
            let new = PIECES.get(piece).map_or_else(|| bytes[stretch.clone()].repeat(2), |&piece| piece.into());
            bytes.splice(stretch, new);
        }
        bytes
    })
}

/// So many values from a fixed seed, for counting.
pub fn sample<S: Strategy>(strategy: S, size: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::new(Config { max_local_rejects: u32::MAX, ..seeded(1) });
    (0..size).map(|_| strategy.new_tree(&mut runner).expect("few are rejected").current()).collect()
}

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.0.pop().unwrap_or(0)) * limit / 256
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn several<T>(&mut self, least: usize, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..least + self.below(most - least + 1)).map(|_| make(self)).collect()
    }

    pub fn network(&mut self, kinds: &[Kind]) -> Network {
        let kind = self.pick(kinds);
        let names = (0..3 + self.below(5)).map(|number| format!("e{number}"));
        let mut events: Vec<_> = names.map(|name| Event { name, ..Event::default() }).collect();
        if matches!(kind, Kind::BoundedNet | Kind::Net) {
            return self.net(events, kind);
        }
        let is_rich = kind == Kind::Rich;
        let mut automata = self.several(2, 4, |dice| dice.automaton(events.len(), is_rich));
        automata.iter_mut().enumerate().for_each(|(number, automaton)| automaton.name = format!("P{number}"));
        let counters = if is_rich { self.below(5).saturating_sub(2) } else { 0 };
        let counters = (0..counters).map(|number| self.counter(number, &mut events)).collect();
        // An event that no process needs would always be enabled, and nothing would get stuck.
        for event in (0..events.len()).map(EventId::new) {
            if !automata.iter().any(|automaton| automaton.arcs.iter().any(|arc| arc.event == event)) {
                let owner = self.below(automata.len());
                let (from, to) = (self.state(&automata[owner]), self.state(&automata[owner]));
                automata[owner].arcs.push(LocalArc { event, from, to });
            }
        }
        let mut network = Network::new(events, automata, counters);
        if is_rich && self.one_in(5) {
            network.preferred = self.events(&network);
        }
        if is_rich && self.one_in(3) {
            let tokens = vec![(PlaceId::new(self.below(network.place_count())), 1)];
            network.termination = Condition::at_least(Linear { tokens, ..Linear::default() }, 1);
        }
        network
    }

    fn state(&mut self, automaton: &Automaton) -> StateId {
        StateId::new(self.below(automaton.states.len()))
    }

    /// A path or a ring through its states, with some more arcs.
    fn automaton(&mut self, events: usize, is_rich: bool) -> Automaton {
        let size = 1 + self.below(4);
        let mut automaton =
            Automaton { states: (0..size).map(|state| format!("S{state}")).collect(), ..Automaton::default() };
        for from in 0..size - usize::from(self.one_in(5)) {
            let (event, to) = (EventId::new(self.below(events)), StateId::new((from + 1) % size));
            automaton.arcs.push(LocalArc { event, from: StateId::new(from), to });
        }
        for _ in 0..self.below(4) {
            let (event, from) = (EventId::new(self.below(events)), self.state(&automaton));
            let to = if is_rich && self.one_in(10) { StateId::ERROR } else { self.state(&automaton) };
            automaton.arcs.push(LocalArc { event, from, to });
        }
        match self.below(if is_rich { 12 } else { 1 }) {
            8 => automaton.alphabet.push(EventId::new(self.below(events))),
            9 => automaton.role = Role::Property,
            10 | 11 => automaton.copies = Copies::Many(self.pick(&[2, 3])),
            _ => {}
        }
        automaton
    }

    fn counter(&mut self, number: usize, events: &mut [Event]) -> Counter {
        let (counter, most) = (PlaceId::new(number), self.pick(&[1, 2, 4]));
        for event in events {
            event.effects.extend(match self.below(8) {
                3 | 4 => Some(Effect { counter, at_least: 0, at_most: Some(most - 1), change: 1 }),
                5 | 6 => Some(Effect { counter, at_least: 1, at_most: None, change: -1 }),
                7 => Some(Effect { counter, at_least: 0, at_most: Some(0), change: 0 }),
                _ => None,
            });
        }
        Counter { name: format!("C{number}"), initial: self.pick(&[0, 1, most]) }
    }

    fn net(&mut self, mut transitions: Vec<Event>, kind: Kind) -> Network {
        let size = 3 + self.below(5);
        let place = |number| Counter { name: format!("p{number}"), initial: self.pick(&[1, 0, 0, 1, 2, 3]) };
        let places = (0..size).map(place).collect();
        for transition in &mut transitions {
            let (mut taken, mut given) = (vec![0; size], vec![0; size]);
            let inputs = self.pick(&[1, 1, 1, 2, 2, 3]);
            let outputs = inputs + self.pick(&[0, 0, 0, 0, 0, -1, i64::from(kind == Kind::Net)]);
            (0..inputs).for_each(|_| taken[self.below(size)] += 1);
            (0..outputs).for_each(|_| given[self.below(size)] += 1);
            let inhibitor = self.one_in(6).then(|| self.below(size));
            for place in (0..size).filter(|&place| taken[place] + given[place] > 0 || inhibitor == Some(place)) {
                let (at_least, change) = (taken[place], given[place] - taken[place]);
                let at_most = (inhibitor == Some(place)).then(|| at_least + self.pick(&[0, 1]));
                transition.effects.push(Effect { counter: PlaceId::new(place), at_least, at_most, change });
            }
        }
        Network::new(transitions, Vec::new(), places)
    }

    fn event(&mut self, network: &Network) -> EventId {
        EventId::new(self.below(network.events().len()))
    }

    /// One or two events.
    pub fn events(&mut self, network: &Network) -> EventSet {
        self.several(1, 2, |dice| dice.event(network)).into_iter().collect()
    }

    fn maybe_events(&mut self, network: &Network) -> EventSet {
        if self.one_in(2) { self.events(network) } else { EventSet::default() }
    }

    pub fn sum(&mut self, network: &Network, with_counts: bool) -> Linear {
        let mut sum = Linear::default();
        for _ in 0..=self.below(3) {
            let weight = self.pick(&[1, -1, 1, -1, 2, -2, 3]);
            if with_counts && !self.one_in(6) {
                sum.counts.push((self.event(network), weight));
            } else {
                sum.tokens.push((PlaceId::new(self.below(network.place_count())), weight));
            }
        }
        sum.normalised()
    }

    pub fn condition(&mut self, network: &Network, with_counts: bool, depth: usize) -> Condition {
        let parts = |dice: &mut Self| dice.several(2, 3, |dice| dice.condition(network, with_counts, depth - 1));
        let positive = match self.below(if depth == 0 { 9 } else { 14 }) {
            0..=4 => Condition::at_least(self.sum(network, with_counts), self.pick(&[1, 0, 1, 2, 3, 5])),
            5 => {
                let (sum, value) = (self.sum(network, with_counts), self.pick(&[1, 0, 2, -1]));
                Condition::all([Condition::at_least(sum.negated(), -value), Condition::at_least(sum, value)])
            }
            6 | 7 => Condition::Enabled(self.events(network)),
            8 => [Condition::Stuck, Condition::Failed, Condition::ended()][self.below(3)].clone(),
            9..=11 => Condition::all(parts(self)),
            _ => Condition::any(parts(self)),
        };
        if self.one_in(4) { !positive } else { positive }
    }

    fn maybe_condition(&mut self, network: &Network, with_counts: bool) -> Condition {
        if self.one_in(2) { self.condition(network, with_counts, 1) } else { Condition::TRUE }
    }

    fn interval(&mut self, network: &Network) -> Interval {
        let last = (!self.one_in(4)).then(|| self.events(network));
        Interval { without: self.maybe_events(network), last, condition: self.maybe_condition(network, true) }
    }

    /// Some intervals, and then one that may stop anywhere.
    fn open_ended(&mut self, network: &Network, condition: Condition) -> Scenario {
        let mut intervals = self.several(0, 1, |dice| dice.interval(network));
        intervals.push(Interval { without: self.maybe_events(network), last: None, condition });
        Scenario { intervals, lasso: None }
    }

    fn fairness(&mut self) -> Fairness {
        self.pick(&[Fairness::None, Fairness::Weak, Fairness::Strong])
    }

    pub fn query(&mut self, network: &Network, form: Form) -> Query {
        match form {
            Form::Deadlock => Query::deadlock_free(network),
            Form::Error => Query::error_free(),
            Form::State | Form::Counts => {
                let condition = self.condition(network, form == Form::Counts, 1);
                match self.below(5) {
                    0..=2 => Query::always(!condition),
                    3 => Query::Possibly(Scenario::reaching(condition)),
                    _ => Query::always(Condition::any([!Condition::Stuck, condition])),
                }
            }
            Form::Intervals => {
                let intervals = self.several(1, 3, |dice| dice.interval(network));
                Query::Never(vec![Scenario { intervals, lasso: None }])
            }
            Form::Liveness => self.liveness(network),
            Form::Bound => {
                let (with_counts, condition) = (!self.one_in(3), self.maybe_condition(network, false));
                let scenario =
                    if self.one_in(2) { self.open_ended(network, condition) } else { Scenario::reaching(condition) };
                Query::Bound(Bound { scenario, objective: self.sum(network, with_counts), negated: self.one_in(4) })
            }
            Form::Progress => Query::Progress(Progress {
                trigger: self.one_in(3).then(|| self.events(network)),
                required: self.several(1, 2, |dice| dice.events(network)),
            }),
            Form::Ltl => Query::Ltl(LtlQuery {
                formula: self.ltl(network, 3),
                fairness: self.fairness(),
                fair_choice: self.one_in(5),
                after_first_step: self.one_in(3),
            }),
            Form::Ctl => Query::Ctl(self.ctl(network, 3)),
        }
    }

    fn liveness(&mut self, network: &Network) -> Query {
        let ending = self.open_ended(network, Condition::ended());
        let mut endless = ending.clone();
        let last = endless.intervals.last_mut().expect("a scenario has an interval");
        last.condition = Condition::TRUE;
        let with_counts = self.one_in(3);
        endless.lasso = Some(Lasso {
            without: last.without.clone(),
            recurring: self.one_in(3).then(|| self.events(network)),
            eventually_always: self.maybe_condition(network, with_counts),
            fairness: self.fairness(),
        });
        Query::Never(if self.one_in(3) { vec![ending, endless] } else { vec![endless] })
    }

    /// `[](a -> <>b)` or `<>b`, which random formulas seldom are.
    pub fn response(&mut self, network: &Network) -> Query {
        let tokens = self.several(1, 2, |dice| (PlaceId::new(dice.below(network.place_count())), 1));
        let marked = Condition::at_least(Linear { tokens, ..Linear::default() }, 1);
        let goal = match self.below(4) {
            0 => Ltl::State(marked),
            1 => Ltl::State(!marked),
            2 => Ltl::Any(vec![Ltl::State(marked), Ltl::Event(self.events(network))]),
            _ => self.ltl(network, 0),
        };
        let mut formula = Ltl::Eventually(Box::new(goal));
        if !self.one_in(3) {
            formula = Ltl::Always(Box::new(Ltl::Any(vec![self.ltl(network, 0), formula])));
        }
        let (fairness, fair_choice, after_first_step) = (self.fairness(), self.one_in(5), self.one_in(3));
        Query::Ltl(LtlQuery { formula, fairness, fair_choice, after_first_step })
    }

    pub fn ltl(&mut self, network: &Network, depth: usize) -> Ltl {
        let inner = |dice: &mut Self| Box::new(dice.ltl(network, depth - 1));
        match self.below(if depth == 0 { 2 } else { 14 }) {
            0 => Ltl::State(self.condition(network, false, 0)),
            1 => Ltl::Event(self.events(network)),
            2 | 3 => Ltl::Not(inner(self)),
            4 => Ltl::All(vec![*inner(self), *inner(self)]),
            5 | 6 => Ltl::Any(vec![*inner(self), *inner(self)]),
            7 => Ltl::Next(inner(self)),
            8 | 9 => Ltl::Eventually(inner(self)),
            10 | 11 => Ltl::Always(inner(self)),
            12 => Ltl::Until(inner(self), inner(self)),
            _ => Ltl::WeakUntil(inner(self), inner(self)),
        }
    }

    pub fn ctl(&mut self, network: &Network, depth: usize) -> Ctl {
        let inner = |dice: &mut Self| Box::new(dice.ctl(network, depth - 1));
        let paths = self.pick(&[Paths::All, Paths::Some]);
        match self.below(if depth == 0 { 1 } else { 11 }) {
            0 | 1 => Ctl::State(self.condition(network, false, 0)),
            2 => Ctl::Not(inner(self)),
            3 => Ctl::All(vec![*inner(self), *inner(self)]),
            4 => Ctl::Any(vec![*inner(self), *inner(self)]),
            5 => Ctl::Next(paths, inner(self)),
            6 | 7 => Ctl::Eventually(paths, inner(self)),
            8 | 9 => Ctl::Always(paths, inner(self)),
            _ => Ctl::Until(paths, inner(self), inner(self)),
        }
    }
}

/// A random check as the portfolio and the exporters take it.
pub fn asked(check: &Check) -> Question {
    Question::new("random", check.network.clone(), check.query.clone())
}
