//! Traces as reports print them: `a b (c d)^1000 (e)^forever`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::front::source::{Diagnostic, Source, Span};
use crate::model::trace::Rounds;
use crate::model::{EventId, EventSet, Network};

/// A repetition inside another is written out, up to this many events.
const LONGEST_ROUND: usize = 10_000_000;

/// Events that are taken so many times. Each is a set, since hidden events can share a name.
#[derive(Debug)]
pub struct Group {
    /// At least one.
    pub events: Vec<EventSet>,
    pub rounds: Rounds,
}

struct Reader<'a> {
    source: &'a Source,
    position: usize,
}

fn is_gap(letter: char) -> bool {
    letter.is_whitespace() || letter == ','
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text()[self.position..]
    }

    fn take(&mut self, length: usize) -> Span {
        self.position += length;
        self.source.span(self.position - length..self.position)
    }

    fn eat(&mut self, text: &str) -> Option<Span> {
        self.rest().starts_with(text).then(|| self.take(text.len()))
    }

    fn word_length(&self) -> usize {
        let rest = self.rest();
        let ends =
            |&(at, letter): &(usize, char)| is_gap(letter) || "()".contains(letter) || rest[at..].starts_with("->");
        rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)
    }

    /// The longest known name that stands here. A net's names may have spaces and parentheses.
    fn known_name(&self, known: &FxHashMap<&str, EventSet>, longest: usize) -> Option<(usize, EventSet)> {
        let rest = self.rest();
        let ends_word = |after: &str| {
            after.chars().next().is_none_or(|next| is_gap(next) || "()".contains(next)) || after.starts_with("->")
        };
        (1..=longest.min(rest.len())).rev().find_map(|length| {
            let (name, _) = rest.split_at_checked(length).filter(|(_, after)| ends_word(after))?;
            Some((length, known.get(name)?.clone()))
        })
    }

    fn rounds(&mut self, closing: &Span) -> Result<Rounds, Diagnostic> {
        let advice = "write (a b)^1000 or (a b)^forever";
        self.eat("^").ok_or_else(|| closing.error("this group does not say how often it is taken").hint(advice))?;
        let word = self.take(self.word_length());
        match word.text().parse() {
            Ok(times @ 0..) => Ok(Rounds::Times(times)),
            _ if word.text() == "forever" => Ok(Rounds::Forever),
            _ => Err(word.error("expected a number of rounds below 2^63").hint(advice)),
        }
    }
}

pub fn parse(source: &Source, network: &Network) -> Result<Vec<Group>, Diagnostic> {
    let by_name = network.event_ids().into_group_map_by(|&event: &EventId| network.event(event).name.as_str());
    let known: FxHashMap<_, EventSet> =
        by_name.into_iter().map(|(name, events)| (name, events.into_iter().collect())).collect();
    let longest = known.keys().map(|name| name.len()).max().unwrap_or(0);
    let mut reader = Reader { source, position: 0 };
    let (mut groups, mut events) = (Vec::<Group>::new(), Vec::new());
    // Each open parenthesis, with the number of events before it.
    let mut open: Vec<(Span, usize)> = Vec::new();
    while let Some(next) = reader.rest().chars().next() {
        if is_gap(next) || reader.rest().starts_with("->") {
            reader.take(if is_gap(next) { next.len_utf8() } else { 2 });
        } else if groups.last().is_some_and(|last| last.rounds == Rounds::Forever) {
            return Err(reader.take(reader.word_length()).error("nothing can follow a loop that goes on for ever"));
        } else if let Some((length, named)) = reader.known_name(&known, longest) {
            reader.take(length);
            events.push(named);
        } else if let Some(span) = reader.eat("(") {
            open.push((span, events.len()));
        } else if let Some(span) = reader.eat(")") {
            let (_, start) = open.pop().ok_or_else(|| span.error("this closes no group"))?;
            let (rounds, body) = (reader.rounds(&span)?, events.split_off(start));
            match rounds {
                _ if body.is_empty() => return Err(span.error("this group is empty")),
                Rounds::Times(0) => {}
                _ if open.is_empty() => {
                    groups.push(Group { events: std::mem::take(&mut events), rounds: Rounds::Times(1) });
                    groups.push(Group { events: body, rounds });
                }
                Rounds::Times(times)
                    if body.len().saturating_mul(times as usize).saturating_add(start) <= LONGEST_ROUND =>
                {
                    events.extend(body.iter().cycle().take(body.len() * times as usize).cloned());
                }
                _ => return Err(span.error(format!("a group inside another may have {LONGEST_ROUND} events at most"))),
            }
        } else {
            let word = reader.take(reader.word_length());
            return Err(word
                .error(format!("the model has no event `{}`", word.text()))
                .suggest(word.text(), known.keys()));
        }
    }
    if let Some((span, _)) = open.pop() {
        return Err(span.error("this group is not closed"));
    }
    groups.push(Group { events, rounds: Rounds::Times(1) });
    groups.retain(|group| !group.events.is_empty());
    Ok(groups)
}
