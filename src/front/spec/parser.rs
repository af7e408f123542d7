//! The grammar of a `.spec` file, read straight into a network.

use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use crate::front::net::{NUMBER_LIMIT, within};
use crate::front::source::{Diagnostic, Source};
use crate::model::{Condition, Counter, Effect, Event, Network, Parameter, PlaceId, Transfer};

type Read<T> = Result<T, Diagnostic>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    places: FxHashMap<&'a str, PlaceId>,
    /// By place: the last rule that updated it.
    updated_by: Vec<usize>,
}

/// The network, and the condition that is true in its targets.
pub(super) fn read(source: &Source) -> Read<(Network, Condition)> {
    let mut parser = Parser { lexer: Lexer::new(source), places: FxHashMap::default(), updated_by: Vec::new() };
    let mut counters = parser.variables()?;
    parser.lexer.expect("rules")?;
    let mut events = Vec::new();
    while !parser.lexer.eat("init") {
        events.push(parser.rule(events.len() + 1)?);
    }
    let (parameters, assumption) = parser.initial_markings(&mut counters)?;
    parser.lexer.expect("target")?;
    let mut targets = Vec::new();
    while targets.is_empty() || parser.lexer.is_name() {
        targets.push(Condition::all(parser.tests()?.iter().map(within)));
    }
    if parser.lexer.eat("invariants") {
        // These are hints that nobody has checked, so they are not used.
        while parser.lexer.is_name() {
            parser.tests()?;
        }
    }
    if !parser.lexer.token.is_empty() {
        return Err(parser.lexer.expected("a variable or the end of the file"));
    }
    let mut network = Network::new(events, Vec::new(), counters);
    network.set_initial(parameters, Vec::new(), assumption);
    Ok((network, Condition::any(targets)))
}

/// Leaves one effect for each place, which asks and does all that they did.
fn merge(effects: &mut Vec<Effect>) {
    effects.sort_unstable();
    effects.dedup_by(|later, kept| {
        let is_same = later.counter == kept.counter;
        if is_same {
            kept.at_least = kept.at_least.max(later.at_least);
            kept.at_most = kept.at_most.into_iter().chain(later.at_most).min();
            kept.change += later.change;
        }
        is_same
    });
}

impl Parser<'_> {
    fn variables(&mut self) -> Read<Vec<Counter>> {
        self.lexer.expect("vars")?;
        let mut counters = Vec::new();
        while self.lexer.is_name() {
            let name = self.lexer.token;
            if self.places.insert(name, PlaceId::new(counters.len())).is_some() {
                return Err(self.lexer.span().error(format!("the variable `{name}` is declared twice")));
            }
            counters.push(Counter { name: name.into(), initial: 0 });
            self.lexer.advance();
        }
        self.updated_by = vec![0; counters.len()];
        Ok(counters)
    }

    fn variable(&mut self) -> Read<PlaceId> {
        let name = self.lexer.token;
        let Some(&place) = self.places.get(name) else {
            if !self.lexer.is_name() {
                return Err(self.lexer.expected("a variable"));
            }
            let error = self.lexer.span().error(format!("no variable is called `{name:.80}`"));
            return Err(error.suggest(name, self.places.keys()));
        };
        self.lexer.advance();
        Ok(place)
    }

    /// Tests with commas between them, as effects that change nothing.
    fn tests(&mut self) -> Read<Vec<Effect>> {
        let mut tests = Vec::new();
        loop {
            if !self.lexer.eat("true") {
                let counter = self.variable()?;
                let (at_least, at_most) = self.range()?;
                tests.push(Effect { counter, at_least, at_most, change: 0 });
            }
            if !self.lexer.eat(",") {
                return Ok(tests);
            }
        }
    }

    fn range(&mut self) -> Read<(i64, Option<i64>)> {
        let lexer = &mut self.lexer;
        if lexer.eat(">=") {
            return Ok((lexer.number()?, None));
        }
        if lexer.eat("=") {
            return lexer.number().map(|value| (value, Some(value)));
        }
        if !lexer.eat("in") {
            return Err(lexer.expected("`>=`, `=` or `in`"));
        }
        lexer.expect("[")?;
        let least = lexer.number()?;
        lexer.expect(",")?;
        let most = lexer.number()?;
        lexer.expect("]")?;
        Ok((least, Some(most)))
    }

    fn rule(&mut self, number: usize) -> Read<Event> {
        let mut event = Event { name: format!("r{number}"), effects: self.tests()?, ..Event::default() };
        self.lexer.expect("->")?;
        if !self.lexer.eat(";") {
            self.update(&mut event, number)?;
            while self.lexer.eat(",") {
                self.update(&mut event, number)?;
            }
            self.lexer.expect(";")?;
        }
        merge(&mut event.effects);
        event.effects.retain(|effect| effect.at_least > 0 || effect.at_most.is_some() || effect.change != 0);
        event.transfers.sort_unstable_by_key(|transfer| transfer.place);
        Ok(event)
    }

    fn update(&mut self, event: &mut Event, rule: usize) -> Read<()> {
        let start = self.lexer.start;
        let place = self.variable()?;
        if std::mem::replace(&mut self.updated_by[place.index()], rule) == rule {
            return Err(self.lexer.since(start).error("this rule updates the variable twice"));
        }
        self.lexer.expect("'")?;
        self.lexer.expect("=")?;
        let (mut sources, mut change, mut sign) = (Vec::new(), 0, 1);
        loop {
            if sign > 0 && self.lexer.is_name() {
                sources.push(self.variable()?);
            } else {
                change += sign * self.lexer.number()?;
            }
            if change.abs() > NUMBER_LIMIT {
                return Err(self.lexer.too_large());
            }
            sign = match self.lexer.token {
                "+" => 1,
                "-" => -1,
                _ => break,
            };
            self.lexer.advance();
        }
        // The network itself keeps the result of a transfer from being negative.
        let at_least = if sources == [place] { (-change).max(0) } else { 0 };
        event.effects.push(Effect { counter: place, at_least, at_most: None, change });
        if sources != [place] {
            sources.sort_unstable();
            event.transfers.push(Transfer { place, sources });
        }
        Ok(())
    }

    /// A variable that is not mentioned may start with any value.
    fn initial_markings(&mut self, counters: &mut [Counter]) -> Read<(Vec<Parameter>, Condition)> {
        let start = self.lexer.start;
        let mut ranges = if self.lexer.token == "target" { Vec::new() } else { self.tests()? };
        ranges.extend(self.places.values().map(|&counter| Effect { counter, at_least: 0, at_most: None, change: 0 }));
        merge(&mut ranges);
        let (mut parameters, mut limits) = (Vec::new(), Vec::new());
        for (range, counter) in ranges.iter().zip(counters) {
            if range.at_most.is_some_and(|most| most < range.at_least) {
                return Err(self.lexer.since(start).error(format!("`init` leaves no value for `{}`", counter.name)));
            }
            counter.initial = range.at_least;
            if range.at_most != Some(range.at_least) {
                parameters.push(Parameter { place: range.counter, least: range.at_least });
                limits.push(within(&Effect { at_least: 0, ..*range }));
            }
        }
        Ok((parameters, Condition::all(limits)))
    }
}
