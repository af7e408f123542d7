//! Properties of every form, about the events and states that a model has.

use itertools::Itertools;

use super::data::RELATIONS;
use super::features::Features;
use super::model::labels_of;
use super::{Tape, Tapes};
use crate::print;
use crate::reference::component::Component;
use crate::reference::labels::{begins, is_hidden, matches};
use crate::reference::system::System;
use crate::reference::{MOST_COPIES, Unspecified, sample};
use crate::syntax::*;

/// What properties can speak of.
#[derive(Clone)]
struct Vocabulary {
    events: Vec<Label>,
    labels: Vec<Label>,
    /// The terms whose value is part of a state.
    levels: Vec<Term>,
    fluents: Vec<Name>,
    /// A process that the design has only as copies.
    copied: Option<Name>,
    features: Features,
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
    let states = names
        .into_iter()
        .filter(|name| !lost.iter().any(|lost| begins(lost, &name.state)))
        .sorted()
        .dedup()
        .map(Term::At);
    let mut stores = Vec::new();
    for component in &system.components {
        stores.push(match component {
            Component::Counter(Counter { name, .. }) | Component::Channel(Channel { name, .. }, _) => {
                Term::Tokens(name)
            }
            Component::Value { name, .. } => Term::Value(name.clone()),
            Component::Process(_) => continue,
        });
    }
    let single = stores.iter().filter(|&term| stores.iter().filter(|&other| other == term).count() == 1);
    states.chain(single.flat_map(|term| vec![term.clone(); 3])).collect()
}

fn copied(text: &Text, system: &System) -> Option<Name> {
    text.composites.last()?.parts.iter().find_map(|part| {
        let Part::Copies(size, inner) = part else { return None };
        let (&Part::Process(name, _), Size(None, size)) = (&**inner, size.unwrap_or(Size(None, MOST_COPIES))) else {
            return None;
        };
        let instances = system.processes().filter(|(_, process)| process.name == name).count();
        (instances as i64 == size && text.process(name).modifier.is_none()).then_some(name)
    })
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
                let (sum, relation) = (self.sum(with_counts), self.tape.pick(&RELATIONS));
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
        let chosen = if self.words.features.has("chosen") && self.tape.chance(60) { self.labels() } else { Vec::new() };
        self.tape.pick(&[Fairness::None, Fairness::Weak(chosen.clone()), Fairness::Strong(chosen)])
    }

    fn regex(&mut self, over: &[Label], size: usize) -> Regex {
        match self.tape.weighted(if size == 0 { &[8, 1] } else { &[0, 0, 4, 2, 3] }) {
            0 => Regex::Event(self.tape.some(over)),
            1 => Regex::Any,
            2 => Regex::Then(Box::new(self.regex(over, size / 2)), Box::new(self.regex(over, (size - 1) / 2))),
            3 => Regex::Or(Box::new(self.regex(over, size / 2)), Box::new(self.regex(over, (size - 1) / 2))),
            _ => Regex::Repeat(Box::new(self.regex(over, size - 1)), self.tape.pick(&['*', '*', '+', '?'])),
        }
    }

    fn matching(&mut self) -> Property {
        let over = [self.labels(), self.labels()].concat().into_iter().unique().collect_vec();
        let size = self.tape.below(6);
        let regex = self.regex(&over, size);
        match self.tape.below(4) {
            0 | 1 => Property::NeverMatches(regex, over),
            2 => Property::AlwaysMatches(regex, over),
            _ => Property::AlwaysMatches(Regex::Repeat(Box::new(regex), '*'), over),
        }
    }

    /// One check, or the members of a family.
    fn checks(&mut self, name: String) -> Vec<Check> {
        let features = self.words.features;
        let each = self.words.copied.map_or(0, |_| features.weight("each", 20));
        let one = |property, declaration| vec![Check { name: name.clone(), property, declaration }];
        match self.tape.weighted(&[20, features.weight("lemmas", 4), features.weight("families", 1), each]) {
            0 => one(self.property(), Declaration::Plain),
            1 => {
                let with_counts = self.tape.chance(30);
                one(Property::Always("always", self.condition(with_counts)), Declaration::Lemma)
            }
            2 => {
                let (sum, relation) = (self.sum(true), self.tape.pick(&RELATIONS));
                let mut whole = format!("check {name}[i:0..2] = always {} {relation} i", print::sum(&sum));
                let member = |constant| Check {
                    name: format!("{name}.{constant}"),
                    property: Property::Always(
                        "always",
                        Formula::Compare(Comparison { sum: sum.clone(), relation, constant }),
                    ),
                    declaration: Declaration::Family(std::mem::take(&mut whole)),
                };
                (0..=2).map(member).collect()
            }
            _ => {
                let words = Vocabulary { fluents: Vec::new(), ..self.words.clone() };
                match (Writer { tape: Tape(self.tape.0.clone()), words: &words }).property() {
                    Property::Assert(_)
                    | Property::Progress(..)
                    | Property::ProgressOfAll
                    | Property::Max(..)
                    | Property::Min(..)
                    | Property::Live
                    | Property::QuasiLive => one(Property::DeadlockFree, Declaration::Plain),
                    property => one(Property::Each(words.copied.unwrap(), Box::new(property)), Declaration::Plain),
                }
            }
        }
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
        let (regular, live) = (self.words.features.weight("matches", 6), self.words.features.weight("live", 2));
        match self.tape.weighted(&[2, 1, 5, 2, 1, 2, 2, 4, 5, 1, 1, 1, 4, 2, 3, 5, regular, live]) {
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
            15 => self.bound(),
            16 => self.matching(),
            _ => self.tape.pick(&[Property::QuasiLive, Property::Live]),
        }
    }
}

pub fn add_checks(text: &mut Text, tapes: &Tapes) -> Result<(), Unspecified> {
    let system = sample(text)?;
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
    let features = Features::new(&tapes.features);
    if features.has("idle") {
        let states = levels(&system, false)
            .into_iter()
            .filter_map(|term| if let Term::At(name) = term { Some(name.state) } else { None });
        text.idle = states.unique().filter(|state| state != "END" && tape.chance(40)).take(4).collect();
    }
    let words = Vocabulary {
        events,
        labels,
        levels: levels(&system, tape.chance(25)),
        fluents,
        copied: copied(text, &system),
        features,
    };
    for (tape, number) in tapes.checks.iter().zip(1..) {
        text.checks.extend(Writer { tape: Tape(tape.iter()), words: &words }.checks(format!("Check{number}")));
    }
    Ok(())
}
