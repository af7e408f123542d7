//! A network as a place/transition net with the same states.
//!
//! Each local state and counter is a place, and each way for an event to happen is a transition. A
//! test of a sum reads a further place that always holds that sum, and so adds no state. A step to
//! ERROR changes nothing, since ERROR is no state.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};
use rustc_hash::FxHashMap;

use crate::model::{Condition, Copies, EventId, Linear, Move, Network, Participant, Place, PlaceId, Role, StateId};
use crate::output::report::words::printable;

/// Arcs and transitions together. The file would have about a gibibyte, which is as much as we read.
const MOST_ELEMENTS: usize = 10_000_000;

pub const PROLOGUE: &str =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- Exported by quipu, which may replace this file. -->\n";

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("a net has one initial marking; fix each parameter with -D, and give each `copies` a number")]
    Parameters,
    #[error("`{0}` resets a counter or moves copies by a reaction, and a transition moves a fixed number of tokens")]
    Transfer(String),
    #[error("`{0}` compares counts that have no bound, which no arc can test")]
    Unbounded(String),
    #[error("it would have more than {MOST_ELEMENTS} transitions and arcs")]
    TooLarge,
}

type Terms = Vec<(PlaceId, i64)>;

/// `terms >= least`.
type Test = (Terms, i128);

/// What a transition asks of a place of the net, and does to it.
#[derive(Clone, Copy, Default)]
struct Touch {
    at_least: i128,
    /// An inhibitor arc.
    below: Option<i128>,
    change: i128,
}

struct Transition {
    name: String,
    touches: BTreeMap<usize, Touch>,
}

struct Builder<'a> {
    network: &'a Network,
    /// By place of the network, the most tokens that it can have.
    bounds: Vec<Option<i128>>,
    /// The sums that have places of their own, each with its least value, and their positions.
    sums: Vec<(Terms, i128)>,
    positions: FxHashMap<Terms, usize>,
    transitions: Vec<Transition>,
    elements: usize,
}

pub fn text(network: &Network, name: &str) -> Result<String, NetError> {
    if network.has_parameters() {
        return Err(NetError::Parameters);
    }
    let initial = network.initial_tokens(&[]);
    let (sums, positions, transitions, elements) = <_>::default();
    let mut builder = Builder { network, bounds: bounds(network, &initial), sums, positions, transitions, elements };
    for event in network.event_ids() {
        builder.add_event(event)?;
    }
    builder.keep_sums()?;
    let mut places = (0..)
        .map(PlaceId::new)
        .zip(&initial)
        .map(|(id, &tokens)| (network.place_name(id), tokens.into()))
        .collect_vec();
    for (terms, least) in &builder.sums {
        let words = terms.iter().map(|&(place, weight)| format!("{weight:+}*{}", network.place_name(place)));
        let value: i128 =
            terms.iter().map(|&(place, weight)| i128::from(weight) * i128::from(initial[place.index()])).sum();
        places.push((format!("{} {}", -least, words.format(" ")), value - least));
    }
    Ok(document(name, &places, &builder.transitions))
}

fn bounds(network: &Network, initial: &[i64]) -> Vec<Option<i128>> {
    let bound = |index| match network.place(PlaceId::new(index)) {
        Place::Counter(_) => initial[index],
        Place::State(id, _) => {
            if let Copies::Many(size) = network.automaton(id).copies {
                size
            } else {
                1
            }
        }
    };
    let mut bounds = (0..initial.len()).map(|index| Some(i128::from(bound(index)))).collect_vec();
    for effect in network.events().iter().flat_map(|event| &event.effects).filter(|effect| effect.change > 0) {
        let bound = &mut bounds[effect.counter.index()];
        *bound =
            bound.zip(effect.at_most).map(|(bound, limit)| bound.max(i128::from(limit) + i128::from(effect.change)));
    }
    bounds
}

/// The moves of a participant, those of a property to ERROR included.
fn moves(network: &Network, participant: &Participant) -> Vec<Move> {
    let automaton = network.automaton(participant.automaton);
    let mut moves = network.arcs(participant).iter().map(|arc| Move { from: arc.from, to: arc.to }).collect_vec();
    if automaton.role == Role::Property {
        let refusing = (0..automaton.states.len())
            .map(StateId::new)
            .filter(|&state| network.arcs_from(participant, state).is_empty());
        moves.extend(refusing.map(|from| Move { from, to: StateId::ERROR }));
    }
    moves
}

fn at_least(tokens: Terms, least: i64) -> Condition {
    Condition::at_least(Linear { tokens, ..Linear::default() }, least)
}

/// What an event asks beyond the tokens that it takes.
fn guard(network: &Network, event: EventId) -> Condition {
    let event = network.event(event);
    let limits = event.effects.iter().filter_map(|effect| Some(at_least(vec![(effect.counter, -1)], -effect.at_most?)));
    Condition::all(limits.chain([event.guard.clone()]))
}

fn is_possible(network: &Network, event: EventId) -> Condition {
    let counters =
        network.event(event).effects.iter().map(|effect| at_least(vec![(effect.counter, 1)], effect.at_least));
    let processes = network.participants(event).iter().map(|participant| {
        let states = moves(network, participant).into_iter().map(|local| local.from).unique();
        at_least(states.map(|state| (network.place_of(participant.automaton, state), 1)).collect(), 1)
    });
    Condition::all(counters.chain(processes).chain([guard(network, event)]))
}

/// The ways for a condition to have this truth, as conjunctions that exclude one another.
fn conjunctions(condition: &Condition, truth: bool) -> Result<Vec<Vec<Test>>, NetError> {
    let (parts, passes) = match condition {
        Condition::NonNegative(sum) if truth => return Ok(vec![vec![(sum.tokens.clone(), -i128::from(sum.constant))]]),
        Condition::NonNegative(sum) => return Ok(vec![vec![(sum.negated().tokens, i128::from(sum.constant) + 1)]]),
        Condition::Not(inner) => return conjunctions(inner, !truth),
        Condition::All(parts) => (parts, true),
        Condition::Any(parts) => (parts, false),
        _ => unreachable!("a guard compares tokens"),
    };
    let both = |left: &[Vec<Test>], right: Vec<Vec<Test>>| {
        let size = |side: &[Vec<Test>]| side.iter().map(|tests| tests.len() + 1).sum::<usize>();
        if size(left).saturating_mul(right.len()) + size(&right).saturating_mul(left.len()) > MOST_ELEMENTS {
            return Err(NetError::TooLarge);
        }
        Ok(left.iter().cartesian_product(&right).map(|(one, other)| [&one[..], other].concat()).collect_vec())
    };
    // Either every part passes, or some part is the first that does not.
    let (mut passed, mut stopped) = (vec![Vec::new()], Vec::new());
    for part in parts {
        if truth != passes {
            stopped.extend(both(&passed, conjunctions(part, truth)?)?);
        }
        passed = both(&passed, conjunctions(part, passes)?)?;
    }
    Ok(if truth == passes { passed } else { stopped })
}

impl Builder<'_> {
    fn add_event(&mut self, id: EventId) -> Result<(), NetError> {
        let (network, event) = (self.network, self.network.event(id));
        if !event.transfers.is_empty() {
            return Err(NetError::Transfer(event.name.clone()));
        }
        let preferred = network.preferred.iter().filter(|_| !network.preferred.contains(id));
        let condition = Condition::all(preferred.map(|other| !is_possible(network, other)).chain([guard(network, id)]));
        let mut choices = Vec::new();
        for participant in network.participants(id) {
            let (automaton, moves) = (network.automaton(participant.automaton), moves(network, participant));
            let is_idle = automaton.is_single()
                && moves.len() == automaton.states.len()
                && moves.iter().all(|local| local.from == local.to);
            if !is_idle {
                choices.push(moves.into_iter().map(|local| (participant.automaton, local)).collect_vec());
            }
        }
        let ways = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
        for tests in conjunctions(&condition, true)? {
            let Some(tested) = self.tested(&tests, &event.name)? else { continue };
            self.spend(ways.saturating_mul(1 + 2 * (choices.len() + event.effects.len() + tested.len())))?;
            for chosen in choices.iter().multi_cartesian_product() {
                let fails = chosen.iter().any(|(_, local)| local.to == StateId::ERROR);
                let mut touches = tested.clone();
                let mut touch = |place: PlaceId, at_least: i64, change: i64| {
                    let touch = touches.entry(place.index()).or_default();
                    touch.at_least = touch.at_least.max(at_least.into());
                    touch.change += if fails { 0 } else { change.into() };
                };
                for effect in &event.effects {
                    touch(effect.counter, effect.at_least, effect.change);
                }
                for &&(automaton, local) in &chosen {
                    touch(network.place_of(automaton, local.from), 1, -1);
                    if !fails {
                        touch(network.place_of(automaton, local.to), 0, 1);
                    }
                }
                let name = if fails { format!("{}.ERROR", event.name) } else { event.name.clone() };
                self.transitions.push(Transition { name, touches });
            }
        }
        Ok(())
    }

    fn spend(&mut self, elements: usize) -> Result<(), NetError> {
        self.elements = self.elements.saturating_add(elements);
        if self.elements > MOST_ELEMENTS { Err(NetError::TooLarge) } else { Ok(()) }
    }

    /// The least that a sum can be, as far as the places' bounds show.
    fn least(&self, terms: &Terms) -> Option<i128> {
        let mut falling = terms.iter().filter(|&&(_, weight)| weight < 0);
        falling.try_fold(0_i128, |sum, &(place, weight)| {
            sum.checked_add(self.bounds[place.index()]?.checked_mul(weight.into())?)
        })
    }

    /// The place that holds a sum less its least value.
    fn place_of(&mut self, terms: &Terms, least: i128) -> usize {
        if let [(place, 1)] = terms[..] {
            return place.index();
        }
        let position = self.positions.entry(terms.clone()).or_insert_with(|| {
            self.sums.push((terms.clone(), least));
            self.sums.len() - 1
        });
        self.bounds.len() + *position
    }

    /// The tests as arcs, or `None` if one of them can never pass. Only a sum without a least value
    /// needs an inhibitor arc, which not every tool reads.
    fn tested(&mut self, tests: &[Test], event: &str) -> Result<Option<BTreeMap<usize, Touch>>, NetError> {
        let mut touches = BTreeMap::<_, Touch>::new();
        for (terms, needed) in tests {
            let negated: Terms = terms.iter().map(|&(place, weight)| (place, -weight)).collect();
            match (self.least(terms), self.least(&negated)) {
                (_, Some(least)) if -least < *needed => return Ok(None),
                (Some(least), _) if least >= *needed => {}
                (Some(least), _) => {
                    let touch = touches.entry(self.place_of(terms, least)).or_default();
                    touch.at_least = touch.at_least.max(needed - least);
                }
                (None, Some(least)) => {
                    let (touch, below) =
                        (touches.entry(self.place_of(&negated, least)).or_default(), 1 - needed - least);
                    touch.below = Some(touch.below.map_or(below, |other| other.min(below)));
                }
                (None, None) => return Err(NetError::Unbounded(event.into())),
            }
        }
        Ok(Some(touches))
    }

    /// Has every transition keep the places of sums up to date.
    fn keep_sums(&mut self) -> Result<(), NetError> {
        let mut readers = vec![Vec::new(); self.bounds.len()];
        for (sum, (terms, _)) in (self.bounds.len()..).zip(&self.sums) {
            for &(place, weight) in terms {
                readers[place.index()].push((sum, i128::from(weight)));
            }
        }
        for index in 0..self.transitions.len() {
            let touches = &mut self.transitions[index].touches;
            let own = touches.range(..readers.len()).filter(|(_, touch)| touch.change != 0);
            let changes = own
                .flat_map(|(&place, touch)| readers[place].iter().map(|&(sum, weight)| (sum, weight * touch.change)))
                .collect_vec();
            for &(sum, change) in &changes {
                touches.entry(sum).or_default().change += change;
            }
            self.spend(changes.len())?;
        }
        Ok(())
    }
}

fn document(name: &str, places: &[(String, i128)], transitions: &[Transition]) -> String {
    let named = |name: &str| html! { name { text { (printable(name)) } } };
    let mut text = format!(
        "{PROLOGUE}<pnml xmlns=\"http://www.pnml.org/version-2009/grammar/pnml\">\n\
         <net id=\"net\" type=\"http://www.pnml.org/version-2009/grammar/ptnet\">{}<page id=\"page\">\n",
        named(name).0
    );
    let mut add = |element: Markup| text.extend([&element.0, "\n"]);
    for (index, (name, tokens)) in places.iter().enumerate() {
        add(
            html! { place id={ "p" (index) } { (named(name)) @if *tokens > 0 { initialMarking { text { (tokens) } } } } },
        );
    }
    for (index, transition) in transitions.iter().enumerate() {
        add(html! { transition id={ "t" (index) } { (named(&transition.name)) } });
    }
    let mut arcs = 0_usize..;
    for (index, transition) in transitions.iter().enumerate() {
        for (place, touch) in &transition.touches {
            let (place, transition, taken) =
                (format!("p{place}"), format!("t{index}"), touch.at_least.max(-touch.change));
            let ends = [
                (&place, &transition, taken, false),
                (&transition, &place, taken + touch.change, false),
                (&place, &transition, touch.below.unwrap_or(0), true),
            ];
            for ((source, target, weight, inhibits), id) in ends.into_iter().filter(|arc| arc.2 > 0).zip(&mut arcs) {
                add(
                    html! { arc id={ "a" (id) } source=(source) target=(target) type=[inhibits.then_some("inhibitor")] {
                        @if weight > 1 { inscription { text { (weight) } } }
                    } },
                );
            }
        }
    }
    text + "</page></net>\n</pnml>\n"
}
