//! Properties of every form, about the events and states that a model has.

use itertools::Itertools;

use super::model::labels_of;
use super::{Tape, Tapes};
use crate::reference::labels::{is_hidden, matches};
use crate::reference::system::System;
use crate::reference::{Unspecified, system};
use crate::syntax::*;

/// What properties can speak of.
struct Vocabulary {
    events: Vec<Label>,
    labels: Vec<Label>,
    /// The terms whose value is part of a state.
    levels: Vec<Term>,
    fluents: Vec<Name>,
}

fn levels(system: &System, may_name_minimised: bool) -> Vec<Term> {
    let mut lost = system.lost.clone();
    let mut names = Vec::new();
    let has_short_prefixes = system.processes().all(|(_, process)| process.prefixes.len() < 2);
    for (_, process) in system.processes() {
        let prefix = process.prefixes.first().filter(|_| has_short_prefixes);
        for state in process.automaton.states.iter().flat_map(|state| &state.names) {
            if process.is_minimised && !may_name_minimised {
                lost.push(state.clone());
            }
            let owners = [None, Some(process.name), prefix.copied()];
            names.extend(owners.map(|owner| StateName { owner, state: state.clone() }));
        }
    }
    let states = names.into_iter().filter(|name| !lost.contains(&name.state)).sorted().dedup().map(Term::At);
    let counters =
        system.counters().map(|(_, counter)| counter.name).counts().into_iter().filter(|&(_, uses)| uses == 1);
    let counters = counters.sorted().flat_map(|(name, _)| vec![Term::Tokens(name); 3]);
    states.chain(counters).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Logic {
    Ltl,
    Assert,
    Ctl,
}

struct Writer<'a> {
    tape: Tape<'a>,
    words: &'a Vocabulary,
}

impl Writer<'_> {
    fn labels(&mut self) -> Vec<Label> {
        self.tape.some(&self.words.labels)
    }

    fn sum(&mut self, with_counts: bool) -> Sum {
        let mut sum = Vec::new();
        for position in 0..=self.tape.weighted(&[4, 4, 1]) {
            let is_count = self.words.levels.is_empty() || with_counts && self.tape.chance(65);
            let term = if is_count { Term::Count(self.labels()) } else { self.tape.pick(&self.words.levels) };
            sum.push((self.tape.pick(if position == 0 { &[1, 1, 1, 2] } else { &[1, -1, -1, -1, 2, -2] }), term));
        }
        sum
    }

    fn atom(&mut self, with_counts: bool) -> Formula {
        let comparisons = if with_counts || !self.words.levels.is_empty() { 12 } else { 0 };
        match self.tape.weighted(&[comparisons, 2, 2 * self.words.fluents.len(), 2]) {
            0 => {
                let (sum, relation) =
                    (self.sum(with_counts), self.tape.pick(&["<=", "<=", ">=", "==", "!=", "<", ">"]));
                Formula::Compare(Comparison { sum, relation, constant: self.tape.pick(&[0, 0, 1, 1, 1, 2, 3, -1]) })
            }
            1 => Formula::Enabled(self.labels()),
            2 => Formula::Fluent(self.tape.pick(&self.words.fluents)),
            _ => Formula::Ending(self.tape.pick(&["deadlock", "terminated", "stuck", "ERROR"])),
        }
    }

    fn condition(&mut self, with_counts: bool) -> Formula {
        let atom = self.atom(with_counts);
        match self.tape.weighted(&[6, 1, 3]) {
            0 => atom,
            1 => atom.negated(),
            _ => Formula::Binary(
                Box::new(atom),
                self.tape.pick(&["||", "&&", "->", "<->"]),
                Box::new(self.atom(with_counts)),
            ),
        }
    }

    /// A formula with this many operators.
    fn formula(&mut self, logic: Logic, size: usize) -> Formula {
        if size == 0 {
            return match logic {
                Logic::Assert if !self.words.fluents.is_empty() && self.tape.chance(40) => {
                    Formula::Fluent(self.tape.pick(&self.words.fluents))
                }
                Logic::Assert => Formula::Happened(self.tape.some(&self.words.events)),
                Logic::Ltl if self.tape.chance(50) => Formula::Happened(self.labels()),
                Logic::Ltl | Logic::Ctl => self.atom(false),
            };
        }
        let (unary, binary): (&[Name], &[Name]) = match logic {
            Logic::Ltl => (&["[]", "<>", "[]", "<>", "X", "!"], &["->", "||", "&&", "U", "W", "R", "<->"]),
            Logic::Assert => (&["[]", "<>", "[]", "<>", "X", "!"], &["->", "||", "&&", "U", "W"]),
            Logic::Ctl => (&["AG", "EF", "AF", "EG", "AX", "EX", "!"], &["->", "||", "&&", "AU", "EU"]),
        };
        if self.tape.chance(35) {
            let left = self.tape.below(size);
            let operator = self.tape.pick(binary);
            Formula::Binary(
                Box::new(self.formula(logic, left)),
                operator,
                Box::new(self.formula(logic, size - 1 - left)),
            )
        } else {
            Formula::Unary(self.tape.pick(unary), Box::new(self.formula(logic, size - 1)))
        }
    }

    fn temporal(&mut self, logic: Logic) -> Formula {
        let size = 1 + self.tape.weighted(&[2, 4, 3, 1]);
        self.formula(logic, size)
    }

    fn fairness(&mut self) -> Fairness {
        self.tape.pick(&[Fairness::None, Fairness::Weak, Fairness::Strong])
    }

    fn interval(&mut self, has_labels: bool, with_counts: bool) -> Interval {
        Interval {
            labels: if has_labels { self.labels() } else { Vec::new() },
            without: if self.tape.chance(45) { self.labels() } else { Vec::new() },
            condition: self.tape.chance(30).then(|| self.condition(with_counts)),
        }
    }

    fn scenario(&mut self) -> Property {
        let tail = match self.tape.weighted(&[3, 1, 2]) {
            0 => None,
            1 => Some(Tail::End(self.interval(false, true))),
            _ => {
                let (has_labels, with_counts) = (self.tape.chance(40), self.tape.chance(30));
                Some(Tail::Forever(self.interval(has_labels, with_counts), self.fairness()))
            }
        };
        let intervals = usize::from(tail.is_none()) + self.tape.below(3);
        Property::Never((0..intervals).map(|_| self.interval(true, true)).collect(), tail)
    }

    fn pattern(&mut self) -> Property {
        let (a, b) = (self.labels(), self.labels());
        let are_apart = !self.words.events.iter().any(|event| matches(event, &a) && matches(event, &b));
        let pattern = match self.tape.below(7) {
            0 => Pattern::Never(a),
            1 => Pattern::Eventually(a),
            2 => Pattern::AtMost(a, self.tape.up_to(2)),
            3 => Pattern::Precedes(a, b),
            4 if are_apart => Pattern::Alternates(a, b),
            _ => Pattern::LeadsTo(a, b),
        };
        let scope = match self.tape.below(8) {
            0..3 => Scope::Global,
            3 => Scope::Before(self.labels()),
            4 => Scope::Until(self.labels()),
            5 => Scope::After(self.labels()),
            6 => Scope::Between(self.labels(), self.labels()),
            _ => Scope::AfterUntil(self.labels(), self.labels()),
        };
        let is_liveness = matches!(pattern, Pattern::Eventually(_) | Pattern::LeadsTo(..))
            && !matches!(scope, Scope::Before(_) | Scope::Between(..));
        Property::Pattern(pattern, scope, if is_liveness { self.fairness() } else { Fairness::None })
    }

    fn bound(&mut self) -> Property {
        let is_min = self.tape.chance(35);
        let stretch = self.tape.chance(45).then(|| (self.labels(), self.labels()));
        let sum = if self.tape.chance(15) { vec![(1, Term::Time)] } else { self.sum(true) };
        if is_min { Property::Min(sum, stretch) } else { Property::Max(sum, stretch) }
    }

    fn property(&mut self) -> Property {
        let with_counts = self.tape.chance(50);
        match self.tape.weighted(&[2, 1, 5, 2, 1, 2, 2, 4, 5, 1, 1, 1, 4, 2, 3, 5]) {
            0 => Property::DeadlockFree,
            1 => Property::ErrorFree,
            2 => Property::Always(
                self.tape.pick(&["always", "always", "always", "ltl []", "ctl AG"]),
                self.condition(with_counts),
            ),
            3 => Property::Possibly(self.condition(with_counts)),
            4 => Property::Reachable(self.condition(with_counts)),
            5 => Property::Finally(self.condition(with_counts)),
            6 => Property::During((self.labels(), self.labels()), self.condition(with_counts)),
            7 => self.scenario(),
            8 => self.pattern(),
            9 => Property::InfinitelyOften(self.labels(), self.fairness()),
            10 if with_counts => Property::ProgressOfAll,
            10 | 11 => {
                let given = self.tape.chance(50).then(|| self.tape.some(&self.words.events));
                Property::Progress(given, self.tape.some(&self.words.events))
            }
            12 => Property::Ltl(self.temporal(Logic::Ltl), self.fairness()),
            13 => Property::Assert(self.temporal(Logic::Assert)),
            14 => Property::Ctl(self.temporal(Logic::Ctl)),
            _ => self.bound(),
        }
    }
}

pub fn add_checks(text: &mut Text, tapes: &Tapes) -> Result<(), Unspecified> {
    let system = system(text, 1)?;
    let events = system.root.alphabet.iter().filter(|event| !is_hidden(event)).cloned().collect_vec();
    if events.is_empty() {
        return Err("no visible event");
    }
    let labels = labels_of(text)?;
    let mut tape = Tape(tapes.declarations[30..].iter());
    for name in &["Up", "Held"][..tape.weighted(&[5, 3, 1])] {
        let (on, off) = (tape.pick(&labels), tape.pick(&labels));
        if !events.iter().any(|event| [&on, &off].iter().all(|label| matches(event, std::slice::from_ref(label)))) {
            text.fluents.push(Fluent { name, on, off, initially: tape.chance(30) });
        }
    }
    for _ in 0..tape.below(4) {
        let low = tape.up_to(2);
        text.durations.push(Duration { label: tape.pick(&labels), low, high: low + tape.up_to(2) });
    }
    let fluents = text.fluents.iter().map(|fluent| fluent.name).collect();
    let words = Vocabulary { events, labels, levels: levels(&system, tape.chance(25)), fluents };
    for (tape, number) in tapes.checks.iter().zip(1..) {
        let property = Writer { tape: Tape(tape.iter()), words: &words }.property();
        text.checks.push(Check { name: format!("Check{number}"), property });
    }
    Ok(())
}
