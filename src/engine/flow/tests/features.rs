//! Parameters, guards, transfers and variants: no cut or lemma may rule out a run that exists.

use std::sync::Arc;

use itertools::{Itertools, iproduct};
use proptest::prelude::*;

use super::{TIME, decide};
use crate::engine::flow::Settings;
use crate::engine::flow::solver::{Solved, Solver};
use crate::engine::{Budget, Verdict};
use crate::kernel::encode::{Cut, Encoding, Events, Incidence, Occurrence, cases};
use crate::kernel::proof::{Direction, Lemma, PlaceBound, Siphon, Supply, Threshold, verify};
use crate::kernel::saved::{CertificateFile, Claim};
use crate::model::trace::{Runner, Witness, replay};
use crate::model::{
    Check, Condition, Copies, Counter, EventId, EventSet, Fairness, Lasso, Linear, Marking, Network, Parameter,
    PlaceId, Query, Scenario, StateId, Step, Transfer, Valuations,
};
use crate::testing::random::{Dice, FINITE, dice, sample, seeded};

fn sum(tokens: Vec<(PlaceId, i64)>) -> Linear {
    Linear { tokens, ..Linear::default() }
}

/// A random network with a parameter from 0 to 2 as its first place.
fn with_features(dice: &mut Dice) -> Arc<Network> {
    let plain = dice.network(FINITE);
    let (mut events, mut automata) = (plain.events().to_vec(), plain.automata().to_vec());
    let counters = [&[Counter { name: "N".into(), initial: 0 }], plain.counters()].concat();
    events.iter_mut().flat_map(|event| &mut event.effects).for_each(|effect| effect.counter.0 += 1);
    if let Some(first) = automata.first_mut().filter(|_| dice.one_in(2)) {
        first.copies = Copies::Derived;
    }
    let shape = Network::new(events.clone(), automata.clone(), counters.clone());
    let crowds = shape.automaton_ids().filter(|&id| !shape.automaton(id).is_single()).map(|id| shape.places_of(id));
    let groups = crowds.chain(std::iter::once(1..counters.len())).filter(|places| !places.is_empty()).collect_vec();
    for (number, event) in events.iter_mut().enumerate() {
        let comparison = |dice: &mut Dice| Condition::at_least(dice.sum(&shape, false), dice.pick(&[-1, 0, 0, 1, 2]));
        event.guard = match dice.below(8) {
            0 | 1 => comparison(dice),
            2 => Condition::any([comparison(dice), Condition::all([comparison(dice), comparison(dice)])]),
            _ => Condition::TRUE,
        };
        if !groups.is_empty() && dice.one_in(3) {
            let places = &groups[dice.below(groups.len())];
            let [from, to] = [(); 2].map(|()| PlaceId::new(places.start + dice.below(places.len())));
            let transfer = |place, sources: &[PlaceId]| Transfer { place, sources: sources.to_vec() };
            event.transfers = match dice.below(3) {
                _ if from == to && places.end == counters.len() => vec![transfer(from, &[])],
                _ if from == to => Vec::new(),
                0 => vec![transfer(from, &[to]), transfer(to, &[from])],
                1 if places.end == counters.len() => vec![transfer(to, &[from])],
                _ => vec![transfer(from, &[]), transfer(to, &[from, to])],
            };
        }
        event.variant_of = (number > 0 && dice.one_in(5)).then_some(EventId(0));
    }
    let mut network = Network::new(events, automata, counters);
    let size = |constant| Linear { constant, ..sum(vec![(PlaceId(0), 1)]) };
    let crowd = network.automaton_ids().filter(|&id| network.automaton(id).copies == Copies::Derived);
    let mut derived = crowd.map(|id| (network.place_of(id, StateId::INITIAL), size(1))).collect_vec();
    if network.counters().len() > 1 && dice.one_in(2) {
        derived.push((PlaceId(1), size(0)));
    }
    network.set_initial(vec![Parameter { place: PlaceId(0), least: 0 }], derived, !Condition::at_least(size(0), 3));
    network.preferred = plain.preferred;
    let chosen = network.action(EventId::new(dice.below(network.events().len())));
    network.fair =
        dice.one_in(4).then(|| network.event_ids().filter(|&event| network.action(event) == chosen).collect());
    Arc::new(network)
}

fn successors(network: &Network, marking: &Marking) -> Vec<Step> {
    marking.enabled(network).into_iter().flat_map(|event| marking.steps(network, event)).collect()
}

/// A scenario that a random run fits: with exactly its counts and tokens, or with its fair cycle.
fn fitted_scenario(dice: &mut Dice, network: &Network) -> Scenario {
    let parameters = vec![(PlaceId(0), dice.pick(&[0, 1, 2]))];
    let mut runner = Runner::new(network, &parameters);
    let (mut steps, mut markings) = (Vec::new(), Vec::new());
    for _ in 0..dice.below(14) {
        let options = successors(network, &runner.marking);
        if !options.is_empty() {
            markings.push(runner.marking.clone());
            steps.push(options[dice.below(options.len())].clone());
            runner.step(&steps[steps.len() - 1]).unwrap();
        }
    }
    if let Some(start) = markings.iter().position(|marking| *marking == runner.marking).filter(|_| dice.one_in(2)) {
        let cycle = steps.split_off(start);
        let without: EventSet =
            network.event_ids().filter(|&event| cycle.iter().all(|step| step.event != event)).collect();
        let witness = Witness { parameters, cycle, ..Witness::of_steps(steps) };
        for fairness in [Fairness::Strong, Fairness::Weak, Fairness::None] {
            let lasso =
                Lasso { without: without.clone(), recurring: None, eventually_always: Condition::TRUE, fairness };
            let scenario = Scenario { lasso: Some(lasso), ..Scenario::reaching(Condition::TRUE) };
            if replay(network, &Query::Possibly(scenario.clone()), &witness).is_ok() {
                return scenario;
            }
        }
    }
    let counts = network.event_ids().map(|event| Linear { counts: vec![(event, 1)], ..Linear::default() });
    let tokens = (0..network.place_count()).map(|place| sum(vec![(PlaceId::new(place), 1)]));
    let pinned = counts.chain(tokens).flat_map(|sum| {
        let value = sum.value(&runner) as i64;
        [Condition::at_least(sum.clone(), value), !Condition::at_least(sum, value + 1)]
    });
    let failure = if runner.marking.failed { Condition::Failed } else { !Condition::Failed };
    Scenario::reaching(Condition::all(pinned.chain([failure])))
}

/// Lemmas of every kind, made up with no regard to their truth.
fn guessed_lemmas(dice: &mut Dice, encoding: &Encoding) -> Vec<Lemma> {
    let (incidence, mut lemmas) = (&encoding.incidence, Vec::new());
    let mut random = fastrand::Rng::with_seed(dice.below(250) as u64);
    for (segment, direction) in iproduct!(0..encoding.segments.len(), [Direction::Forwards, Direction::Backwards]) {
        lemmas.extend(
            incidence.network.event_ids().map(|event| Lemma::Threshold(Threshold { segment, direction, event })),
        );
        for place in (0..incidence.place_count()).map(PlaceId::new) {
            lemmas.push(Lemma::Supply(Supply { segment, direction, place, needed: random.i64(1..3) }));
            for bound in [PlaceBound::AtMost(place, random.i64(0..2)), PlaceBound::AtLeast(place, random.i64(1..3))] {
                let unused = (0..incidence.flow_count()).filter(|_| random.bool()).collect();
                lemmas.push(Lemma::Siphon(Siphon { segment, direction, bounds: vec![bound], unused }));
            }
        }
    }
    let events = dice.events(&incidence.network).iter().collect();
    lemmas.push(Lemma::Prefix { segment: dice.below(encoding.segments.len()), events });
    lemmas
}

/// The greatest value of a sum over all parameter values, if there are few states.
fn greatest(network: &Network, sum: &Linear) -> Option<i64> {
    let mut markings = Valuations::new(network).map(|values| Marking::initial(network, &values)).collect_vec();
    let mut next = 0;
    while let Some(marking) = markings.get(next).cloned() {
        for step in successors(network, &marking) {
            let mut after = marking.clone();
            after.apply(network, &step);
            if !markings.contains(&after) {
                markings.push(after);
            }
        }
        next += 1;
        if markings.len() > 200 {
            return None;
        }
    }
    markings.iter().map(|marking| sum.tokens_value(&|place| marking.tokens[place.index()]) as i64).max()
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_cut_and_no_lemma_that_the_kernel_accepts_rules_out_a_run(mut dice in dice()) {
        let network = with_features(&mut dice);
        let query = Query::Possibly(fitted_scenario(&mut dice, &network));
        let mut cases = cases(&network, &query).unwrap();
        prop_assert_eq!(cases.len(), 1);
        for _ in 0..dice.below(3) {
            let (at, events) = (dice.pick(&[Occurrence::First, Occurrence::Last]), dice.events(&network));
            cases[0].cut(Cut { segment: dice.pick(&[0, 2]), at, events: Events::Several(events.iter().collect()) });
        }
        let mut encoding = Encoding::new(Arc::new(Incidence::new(Arc::clone(&network))), &cases[0]);
        for lemma in guessed_lemmas(&mut dice, &encoding) {
            lemma.apply(&mut encoding).ok();
        }
        let solved = Solver::new(&encoding.program, true).solve(&encoding.program, None, 100, &Budget::alone(TIME, 1, usize::MAX));
        prop_assert!(!matches!(solved, Solved::Refuted(_)), "{network:?} {query:?}");
    }
}

#[test]
fn limits_at_the_edge_of_the_truth_are_mostly_decided_for_all_parameter_values() {
    let (mut asked, mut decided) = (0, 0);
    for mut dice in sample(dice(), 300) {
        let network = with_features(&mut dice);
        let sum = dice.sum(&network, false);
        let Some(most) = greatest(&network, &sum) else { continue };
        let [tight, broken] = [most + 1, most]
            .map(|passed| Check::new(Arc::clone(&network), Query::always(!Condition::at_least(sum.clone(), passed))));
        for (check, expected) in [(&tight, Verdict::Holds), (&broken, Verdict::Violated)] {
            let found = decide(check, Settings::default());
            assert!(
                [expected, Verdict::Unknown].contains(&found.verdict) && !found.note.contains("report"),
                "{check:?}"
            );
            if let Some(proof) = found.certificate {
                let file = CertificateFile::new(Claim::default(), &proof, check).unwrap();
                assert_eq!(verify(&file.certificate(check).unwrap(), check), Ok(true));
                assert!(verify(&proof, &broken).is_err());
            }
            (asked, decided) = (asked + 1, decided + usize::from(found.verdict == expected));
        }
    }
    println!("{decided} of {asked}");
    assert!(100 * decided >= 95 * asked, "{decided} of {asked}");
}
