//! Lowers a regular expression over labels to an observer: its deterministic automaton.

use itertools::Itertools;
use regex_automata::dfa::{Automaton as _, StartKind, dense};
use regex_automata::util::primitives::StateID;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};
use rustc_hash::FxHashMap;

use super::describe::words;
use super::environment::{Bindings, Lowered};
use super::lowering::Lowering;
use super::syntax::tree::{Matches, Regular};
use crate::front::source::{Diagnostic, Span};
use crate::front::syntax::limits::NESTING;
use crate::model::{Automaton, Condition, EventId, EventSet, Linear, LocalArc, PlaceId, Query, Role, StateId};

/// `docs/limits.md` states this.
const MOST_STATES: usize = 10_000;
/// What building the automaton may take, in bytes.
const MOST_BYTES: usize = 4 << 20;
/// Follows every word, so that reading it shows whether a state accepts.
const END: char = '\0';

/// The expression's automaton over classes of events. State 0 is the first.
struct Dfa {
    /// By state and class.
    successors: Vec<Vec<usize>>,
    accepts: Vec<bool>,
}

impl Lowering<'_, '_> {
    /// `never matches` or `always matches`.
    pub fn matches(&mut self, property: &Matches, span: &Span, bindings: &Bindings) -> Lowered<Query> {
        let seen = self.events(&property.over, bindings)?;
        let mut sets = Vec::new();
        self.label_sets(&property.expression, &seen, bindings, &mut sets)?;
        // Events that are in the same sets need only one letter.
        let mut classes = FxHashMap::<Vec<bool>, usize>::default();
        let mut class_of = |event| {
            let next = classes.len();
            *classes.entry(sets.iter().map(|set| set.contains(event)).collect()).or_insert(next)
        };
        let letters: Vec<(EventId, usize)> = seen.iter().map(|event| (event, class_of(event))).collect();
        let members = |set: usize| {
            classes.iter().filter(|(within, _)| within[set]).map(|(_, &class)| class).sorted().collect_vec()
        };
        let text = spelled(&property.expression, classes.len(), &mut (0..sets.len()).map(members));
        let mut dfa = Dfa::new(&text, classes.len()).ok_or_else(|| too_large(span))?;

        let is_bad = if property.always { dfa.hopeless() } else { dfa.accepts.clone() };
        for (state, successors) in dfa.successors.iter_mut().enumerate().filter(|&(state, _)| is_bad[state]) {
            successors.fill(state);
        }
        self.env.spend(dfa.accepts.len() * letters.len(), span)?;
        let first = self.network(span)?.place_count();
        self.observer = Some(dfa.observer(&letters, &is_bad));
        let within = |states: &[bool]| {
            let places = states.iter().positions(|&is_in| is_in).map(|state| (PlaceId::new(first + state), 1));
            Condition::at_least(Linear { tokens: places.collect(), ..Linear::default() }, 1)
        };
        let unfinished = dfa.accepts.iter().map(|&accepts| property.always && !accepts).collect_vec();
        Ok(Query::always(!Condition::any([within(&is_bad), Condition::all([Condition::ended(), within(&unfinished)])])))
    }

    /// The events of each label in the expression, from left to right.
    fn label_sets(
        &mut self,
        expression: &Regular,
        seen: &EventSet,
        bindings: &Bindings,
        sets: &mut Vec<EventSet>,
    ) -> Lowered<()> {
        match expression {
            Regular::Any => {}
            Regular::Labels(pattern) => {
                let events = self.events(pattern, bindings)?;
                if !events.is_empty() && !events.iter().any(|event| seen.contains(event)) {
                    let error =
                        pattern.span.error(format!("`{}` is not among the events after `over`", words(&pattern.span)));
                    return Err(error.hint("add it there, or the expression could never see it"));
                }
                sets.push(events);
            }
            Regular::Sequence(parts) | Regular::Choice(parts) => {
                for part in parts {
                    self.label_sets(part, seen, bindings, sets)?;
                }
            }
            Regular::Repeated(inner, _) => self.label_sets(inner, seen, bindings, sets)?,
        }
        Ok(())
    }
}

fn too_large(span: &Span) -> Diagnostic {
    let error = span.error(format!("the automaton of this expression passes the limit of {MOST_STATES} states"));
    error.hint(
        "each `any` or choice after a `*` can double it; state the property as a `property` process or with counts",
    )
}

fn letter(class: usize) -> char {
    // The size limits keep the classes within the planes after the first, which have no gaps.
    let code = if class < 127 { class + 1 } else { class + 0x10000 };
    u32::try_from(code).ok().and_then(char::from_u32).unwrap_or(char::MAX)
}

/// In the syntax of the regex crates. `sets` gives the classes of each label in turn.
fn spelled(expression: &Regular, classes: usize, sets: &mut dyn Iterator<Item = Vec<usize>>) -> String {
    let one_of = |classes: Vec<usize>| match classes.is_empty() {
        true => "[a&&b]".into(),
        false => format!("[{}]", classes.into_iter().map(|class| letter(class).escape_unicode()).join("")),
    };
    let mut joined =
        |parts: &[Regular], by| format!("(?:{})", parts.iter().map(|part| spelled(part, classes, sets)).join(by));
    match expression {
        Regular::Sequence(parts) => joined(parts, ""),
        Regular::Choice(parts) => joined(parts, "|"),
        Regular::Repeated(inner, mark) => format!("(?:{}{mark})", spelled(inner, classes, sets)),
        Regular::Any => one_of((0..classes).collect()),
        Regular::Labels(_) => one_of(sets.next().unwrap_or_default()),
    }
}

impl Dfa {
    /// `None` past the limit of size.
    fn new(text: &str, classes: usize) -> Option<Self> {
        let config = dense::Config::new()
            .match_kind(MatchKind::All)
            .start_kind(StartKind::Anchored)
            .dfa_size_limit(Some(MOST_BYTES))
            .determinize_size_limit(Some(MOST_BYTES));
        let syntax = syntax::Config::new().nest_limit(8 * NESTING as u32);
        let bytes = dense::Builder::new()
            .configure(config)
            .syntax(syntax)
            .build(&format!("{text}{}", END.escape_unicode()))
            .ok()?;
        let after = |state, letter: char| {
            letter.encode_utf8(&mut [0; 4]).bytes().fold(state, |state, byte| bytes.next_state(state, byte))
        };
        let mut states = vec![bytes.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?];
        let mut numbers = FxHashMap::<StateID, usize>::from_iter([(states[0], 0)]);
        let mut dfa = Self { successors: Vec::new(), accepts: Vec::new() };
        while let Some(&state) = states.get(dfa.accepts.len()) {
            dfa.accepts.push(bytes.is_match_state(bytes.next_eoi_state(after(state, END))));
            let successors = (0..classes).map(|class| {
                *numbers.entry(after(state, letter(class))).or_insert_with_key(|&new| {
                    states.push(new);
                    states.len() - 1
                })
            });
            dfa.successors.push(successors.collect());
        }
        (states.len() <= MOST_STATES && letter(classes) != char::MAX).then_some(dfa)
    }

    /// The states from which no word is accepted.
    fn hopeless(&self) -> Vec<bool> {
        let mut sources = vec![Vec::new(); self.accepts.len()];
        for (state, successors) in self.successors.iter().enumerate() {
            for &successor in successors {
                sources[successor].push(state);
            }
        }
        let mut is_hopeless = vec![true; self.accepts.len()];
        let mut pending = self.accepts.iter().positions(|&accepts| accepts).collect_vec();
        while let Some(state) = pending.pop() {
            if std::mem::take(&mut is_hopeless[state]) {
                pending.extend(&sources[state]);
            }
        }
        is_hopeless
    }

    fn observer(&self, letters: &[(EventId, usize)], is_bad: &[bool]) -> Automaton {
        let arcs = self.successors.iter().enumerate().cartesian_product(letters).map(
            |((from, successors), &(event, class))| LocalArc {
                event,
                from: StateId::new(from),
                to: StateId::new(successors[class]),
            },
        );
        let name = |(state, &is_bad)| format!("{}{state}", if is_bad { "BROKEN" } else { "Q" });
        Automaton {
            name: "the expression".into(),
            states: is_bad.iter().enumerate().map(name).collect(),
            arcs: arcs.collect(),
            role: Role::Observer,
            ..Automaton::default()
        }
    }
}
