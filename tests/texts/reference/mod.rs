//! A slow, plain interpreter of syntax trees. It is written from the manual, and shares no code with quipu.

pub mod component;
mod compose;
pub mod graph;
pub mod labels;
pub mod process;
mod product;
mod regex;
mod runs;
pub mod system;
mod temporal;

use std::fmt;

use itertools::Itertools;

use self::component::{Cell, initial, term};
use self::compose::{system, values};
use self::graph::Graph;
use self::labels::is_hidden;
use self::process::{Indices, apply};
use self::regex::breaks_match;
use self::runs::{Finish, breaks_pattern, greatest, has_run};
use self::system::System;
use self::temporal::{breaks_ltl, ctl, terminal_events};
use crate::syntax::*;

/// Why a text is not run: the manual leaves its meaning open, or it is too large.
pub type Unspecified = &'static str;

/// `copies(any)` and parameters are tried up to this size.
pub const MOST_COPIES: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Holds,
    Violated,
    Value(i64),
    Unbounded,
    /// No run has the stretch that a bound is about.
    NoValue,
    /// All that is known of a `max`.
    AtLeast(i64),
    /// All that is known of a `min`.
    AtMost(i64),
    /// It holds for the sizes that were tried.
    HoldsWhenSmall,
    Open,
}

impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Value(value) => write!(out, "{value}"),
            _ => write!(out, "{}", format!("{self:?}").to_lowercase()),
        }
    }
}

/// The values of the parameters that are tried, and whether there are others.
fn sizes(text: &Text) -> (Vec<Indices>, bool) {
    let mut ranges = Vec::new();
    if text.composites.iter().flat_map(|composite| &composite.parts).any(|part| part.to_string().contains("(any)")) {
        ranges.push(("any", 1..=MOST_COPIES));
    }
    for &name in text.parameters.iter().flat_map(|parameters| &parameters.names) {
        let given = text.defines.iter().find(|(other, _)| *other == name);
        ranges.push((name, given.map_or(0..=MOST_COPIES, |&(_, value)| value..=value)));
    }
    let is_assumed = |sizes: &Indices| {
        let components = values(text, sizes);
        let level =
            |(coefficient, wanted): &(i64, Term)| coefficient * term(&components, &[], wanted, &initial(&components));
        let mut assumptions = text.parameters.iter().flat_map(|parameters| &parameters.assumption);
        assumptions.all(|assumed| apply(assumed.sum.iter().map(level).sum(), assumed.relation, assumed.constant) != 0)
    };
    let all = ranges.iter().map(|(name, range)| range.clone().map(|value| (*name, value))).multi_cartesian_product();
    (
        all.map(Indices::from_iter).filter(is_assumed).collect(),
        ranges.iter().any(|(_, range)| range.start() < range.end()),
    )
}

/// The system for some size, to see what events and states the text has.
pub fn sample(text: &Text) -> Result<System, Unspecified> {
    system(text, sizes(text).0.last().ok_or("values that break `assume`")?)
}

pub struct Reference<'a> {
    text: &'a Text,
    /// One for each size that is tried.
    pub graphs: Vec<Graph<'a>>,
    pub has_parameters: bool,
}

impl<'a> Reference<'a> {
    pub fn new(text: &'a Text) -> Result<Self, Unspecified> {
        Self::of_one_copy(text, None)
    }

    /// The copies are alike, so what is true of the first is true of each.
    fn of_one_copy(text: &'a Text, name: Option<Name>) -> Result<Self, Unspecified> {
        let (all, has_parameters) = sizes(text);
        let mut graphs = Vec::new();
        for sizes in &all {
            let mut system = system(text, sizes)?;
            system.siblings = system
                .processes()
                .filter(|(_, process)| Some(process.name) == name)
                .map(|(index, _)| index)
                .skip(1)
                .collect();
            graphs.push(Graph::new(text, system));
        }
        Ok(Self { text, graphs, has_parameters })
    }

    /// Whether it has seen every state of the design.
    pub fn is_exhaustive(&self) -> bool {
        !self.has_parameters && self.graphs[0].is_complete
    }

    pub fn expect(&self, property: &Property) -> Expected {
        if self.graphs.iter().any(|graph| graph.system.is_weakly_minimised && !survives_minimal(graph, property)) {
            return Expected::Open;
        }
        match property {
            Property::Each(name, inner) => return Self::of_one_copy(self.text, Some(name)).unwrap().expect(inner),
            Property::QuasiLive if self.has_parameters => return Expected::Open,
            Property::Max(sum, stretch) => return self.bound(sum, stretch, 1),
            Property::Min(sum, stretch) => return self.bound(sum, stretch, -1),
            _ => {}
        }
        let verdicts = self.graphs.iter().map(|graph| is_violated(graph, property)).collect_vec();
        let needs_one = matches!(property, Property::Possibly(_));
        match (verdicts.contains(&Some(!needs_one)), verdicts.contains(&None), needs_one) {
            (true, _, false) => Expected::Violated,
            (true, _, true) => Expected::Holds,
            (false, true, _) => Expected::Open,
            (false, false, false) if self.has_parameters => Expected::HoldsWhenSmall,
            (false, false, true) if self.has_parameters => Expected::Open,
            (false, false, false) => Expected::Holds,
            (false, false, true) => Expected::Violated,
        }
    }

    fn bound(&self, sum: &Sum, stretch: &Option<Stretch>, sign: i64) -> Expected {
        let sum = sum.iter().map(|(coefficient, term)| (sign * coefficient, term.clone())).collect();
        match self.graphs.iter().filter_map(|graph| greatest(graph, &sum, stretch, sign < 0)).max() {
            Some(i64::MAX) => Expected::Unbounded,
            Some(value) if self.is_exhaustive() => Expected::Value(sign * value),
            Some(value) if sign > 0 => Expected::AtLeast(value),
            Some(value) => Expected::AtMost(-value),
            None if self.is_exhaustive() => Expected::NoValue,
            None => Expected::Open,
        }
    }
}

fn is_violated(graph: &Graph, property: &Property) -> Option<bool> {
    let at = |condition: Formula| Interval { condition: Some(condition), ..Interval::default() };
    let reaches = |condition| has_run(graph, &[], &at(condition), Finish::Anywhere);
    let event = |labels: &Vec<Label>| Interval { labels: labels.clone(), ..Interval::default() };
    match property {
        Property::DeadlockFree => reaches(Formula::Ending("deadlock")),
        Property::ErrorFree => reaches(Formula::Ending("ERROR")),
        Property::Always(_, condition) => reaches(condition.negated()),
        Property::Possibly(condition) | Property::Reachable(condition) => {
            reaches(condition.clone()).map(|found| !found)
        }
        Property::Finally(condition) => {
            reaches(Formula::Binary(Box::new(Formula::Ending("stuck")), "&&", Box::new(condition.negated())))
        }
        Property::During((from, to), condition) => has_run(
            graph,
            &[event(from)],
            &Interval { without: to.clone(), ..at(condition.negated()) },
            Finish::Anywhere,
        ),
        Property::Never(intervals, None) => has_run(graph, intervals, &Interval::default(), Finish::Anywhere),
        Property::Never(intervals, Some(Tail::End(last))) => has_run(graph, intervals, last, Finish::End),
        Property::Never(intervals, Some(Tail::Forever(last, fairness))) => {
            has_run(graph, intervals, last, Finish::Forever(fairness))
        }
        Property::Pattern(pattern, scope, fairness) => breaks_pattern(graph, pattern, scope, fairness),
        Property::InfinitelyOften(labels, fairness) => {
            let recurs = ["<>", "[]"]
                .iter()
                .fold(Formula::Happened(labels.clone()), |p, operator| Formula::Unary(operator, Box::new(p)));
            breaks_ltl(graph, &recurs, fairness)
        }
        Property::Ltl(formula, fairness) => breaks_ltl(graph, formula, fairness),
        Property::NeverMatches(regex, over) => breaks_match(graph, regex, over, false),
        Property::AlwaysMatches(regex, over) => breaks_match(graph, regex, over, true),
        _ if !graph.is_complete => None,
        Property::QuasiLive => {
            lacks_an_event(graph, &[graph.vertices.iter().flat_map(|vertex| vertex.enabled.clone()).collect()])
        }
        Property::Live => lacks_an_event(graph, &terminal_events(graph)),
        Property::Assert(formula) => {
            breaks_ltl(graph, &Formula::Unary("X", Box::new(formula.clone())), &Fairness::Choice)
        }
        Property::Ctl(formula) => Some(!ctl(graph, formula)[0]),
        Property::ProgressOfAll => {
            let actions = graph.system.root.alphabet.iter().filter(|action| !is_hidden(action));
            Some(terminal_events(graph).iter().any(|events| actions.clone().any(|action| !events.contains(action))))
        }
        Property::Progress(given, actions) => {
            let has = |events: &[Label], actions: &[Label]| actions.iter().any(|action| events.contains(action));
            let fails =
                |events: &Vec<Label>| given.as_ref().is_none_or(|given| has(events, given)) && !has(events, actions);
            Some(terminal_events(graph).iter().any(fails))
        }
        Property::Max(..) | Property::Min(..) | Property::Each(..) => unreachable!("`expect` has seen to it"),
    }
}

/// `None` if that depends on whether hidden actions count as events.
fn lacks_an_event(graph: &Graph, sets: &[Vec<Label>]) -> Option<bool> {
    let missing =
        graph.system.root.alphabet.iter().filter(|event| sets.iter().any(|set| !set.contains(event))).collect_vec();
    (missing.is_empty() || !missing.iter().all(|event| is_hidden(event))).then_some(!missing.is_empty())
}

/// Whether all observationally equivalent systems agree on the property.
fn survives_minimal(graph: &Graph, property: &Property) -> bool {
    let hidden = graph.vertices.iter().flat_map(|vertex| &vertex.edges).filter(|edge| is_hidden(&edge.event));
    if !graph.is_complete || hidden.clone().any(|edge| graph.vertices[edge.to].state.contains(&Cell::Failed)) {
        return matches!(property, Property::ErrorFree);
    }
    let counts = |sum: &Sum| sum.iter().all(|(_, term)| matches!(term, Term::Count(_) | Term::Time));
    match property {
        Property::ErrorFree => true,
        // `minimal` turns a livelock into a deadlock.
        Property::DeadlockFree => {
            let inner = product::Product::new(graph, vec![false], |_, edge| vec![is_hidden(&edge.event)]);
            graph.system.processes().all(|(_, process)| !process.automaton.has_end())
                && inner.components(&inner.select(|_, &is_hidden| is_hidden)).is_empty()
        }
        Property::Always(_, condition) | Property::Possibly(condition) | Property::During(_, condition) => {
            condition.subformulas().iter().all(|formula| match formula {
                Formula::Compare(comparison) => counts(&comparison.sum),
                other => !matches!(other, Formula::Enabled(_) | Formula::Ending(_)),
            })
        }
        Property::Pattern(pattern, ..) => !matches!(pattern, Pattern::Eventually(_) | Pattern::LeadsTo(..)),
        Property::Max(sum, _) | Property::Min(sum, _) => counts(sum),
        _ => false,
    }
}
