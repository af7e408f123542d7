//! What each kind of lemma says of the model.

use itertools::Itertools;

use super::words::{Words, list, sum};
use crate::kernel::encode::Encoding;
use crate::kernel::proof::{Direction, Lemma, PlaceBound, Siphon, Threshold};

pub fn text(lemma: &Lemma, encoding: &Encoding, words: &Words) -> String {
    match lemma {
        Lemma::Supply(supply) => {
            let verb = if supply.direction == Direction::Forwards { "needs" } else { "leaves" };
            let (tokens, needed) = (words.tokens(supply.place.index()), supply.needed);
            format!("an event that {verb} {tokens} >= {needed} happens only if other events account for that many")
        }
        Lemma::Threshold(Threshold { event, .. }) => words.precondition(*event),
        Lemma::Prefix { events, .. } => match events[..] {
            [event] => words.precondition(event),
            _ => {
                format!("other events must enable the first {}", words.flows(events.iter().map(|event| event.index())))
            }
        },
        Lemma::Siphon(siphon) => {
            let flows = &encoding.segments[siphon.segment].flows;
            let is_whole = flows.iter().all(|&flow| encoding.program.constant_value(flow).is_none());
            let text = siphon_text(siphon, encoding, words);
            if is_whole { text } else { format!("in one part of the run, {text}") }
        }
    }
}

fn siphon_text(Siphon { direction, bounds, unused, .. }: &Siphon, encoding: &Encoding, words: &Words) -> String {
    let places = || bounds.iter().map(|bound| bound.parts().0.index());
    let until =
        if unused.is_empty() { String::new() } else { format!(" until {}", words.flows(unused.iter().copied())) };
    if bounds.iter().all(|bound| matches!(bound, PlaceBound::AtMost(_, 0))) {
        let total = sum(places().map(|place| (1, words.tokens(place))), 0);
        let is_marked =
            places().any(|place| encoding.program.columns[encoding.points[0][place].index()].lower > Some(0));
        return match direction {
            Direction::Forwards => format!("once {total} = 0, it stays so{until}"),
            Direction::Backwards if is_marked => format!("{total} >= 1{until}"),
            Direction::Backwards => format!("once {total} >= 1, it stays so{until}"),
        };
    }
    let comparisons = bounds.iter().map(|&bound| match (bound, direction) {
        (PlaceBound::AtMost(place, limit), Direction::Forwards) => (place, "<=", limit),
        (PlaceBound::AtLeast(place, limit), Direction::Forwards) => (place, ">=", limit),
        (PlaceBound::AtMost(place, limit), Direction::Backwards) => (place, ">", limit),
        (PlaceBound::AtLeast(place, limit), Direction::Backwards) => (place, "<", limit),
    });
    let texts =
        comparisons.map(|(place, relation, limit)| format!("{} {relation} {limit}", words.tokens(place.index())));
    let joined = list(texts.collect_vec(), if *direction == Direction::Forwards { "and" } else { "or" });
    format!("once {joined}, it stays so{until}")
}
