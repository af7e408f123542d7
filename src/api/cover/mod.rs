//! Test cases from a model: a few runs that together cover its events, its arcs or its states.

mod runs;

use std::sync::Arc;

use itertools::Itertools;

use self::runs::{Finding, cover};
use crate::engine::Verdict;
use crate::engine::replay::tour::Target;
use crate::front::Question;
use crate::front::source::Diagnostic;
use crate::model::{AutomatonId, Move, Network, PlaceId, Query, Role};
use crate::output::report::step::state_name;
use crate::output::report::{Coverage, Goal, GoalStatus, words};
use crate::{Design, Options};

/// What the runs of [`Design::cover`] must do between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// Take every event.
    #[default]
    Events,
    /// Take every arc of every process.
    Arcs,
    /// Enter every local state of every process, or mark every place of a net.
    States,
}

impl Design {
    /// A few short runs that together meet every goal. A goal that none meets is proved unreachable, or is unknown.
    ///
    /// ```
    /// use quipu::{Criterion, Design, GoalStatus, Options, Selection};
    ///
    /// let design = Design::parse("door", "DOOR = (open -> close -> DOOR) + {lock}.", &Selection::default())?;
    /// let coverage = design.cover(Criterion::Events, &Options::default())?;
    /// assert_eq!(coverage.traces().collect::<Vec<_>>(), ["open close"]);
    /// assert_eq!(coverage.goals.iter().find(|goal| goal.name == "lock").unwrap().status, GoalStatus::Unreachable);
    /// # Ok::<(), quipu::Diagnostic>(())
    /// ```
    pub fn cover(&self, criterion: Criterion, options: &Options) -> Result<Coverage, Diagnostic> {
        let network = &self.model().unfolded()?.replayed_network();
        let (names, targets): (Vec<_>, Vec<_>) = match criterion {
            Criterion::Events => events(network),
            Criterion::Arcs if network.automata().is_empty() => {
                return Err(Diagnostic::error("this model has no process, and so no arc to cover")
                    .hint("a net's transitions are its events, and its places are its states"));
            }
            Criterion::Arcs => arcs(network),
            Criterion::States => states(network),
        }
        .into_iter()
        .unzip();
        let (runs, findings) = cover(network, &targets, options);
        let goal = |(name, finding)| match finding {
            Finding::Covered(position) => {
                Goal { name, status: GoalStatus::Covered, test: Some(position + 1), note: String::new() }
            }
            Finding::Missed(outcome) if outcome.verdict == Verdict::Violated => {
                Goal { name, status: GoalStatus::Unreachable, test: None, note: words::provenance(&outcome) }
            }
            Finding::Missed(outcome) => Goal { name, status: GoalStatus::Unknown, test: None, note: outcome.note },
        };
        Ok(Coverage {
            model: self.name.clone(),
            target: self.model().target().into(),
            goals: names.into_iter().zip(findings).map(goal).collect(),
            subject: Question::new("cover", Arc::clone(network), Query::error_free()),
            runs,
        })
    }
}

fn processes(network: &Network) -> impl Iterator<Item = AutomatonId> {
    network.automaton_ids().filter(|&id| matches!(network.automaton(id).role, Role::Process | Role::Property))
}

fn events(network: &Network) -> Vec<(String, Target)> {
    let by_name = network.event_ids().into_group_map_by(|&event| &network.event(event).name);
    let in_order = by_name.into_iter().sorted_unstable_by_key(|(_, events)| events[0]);
    in_order.map(|(name, events)| (name.clone(), Target::Step(events, None))).collect()
}

fn arcs(network: &Network) -> Vec<(String, Target)> {
    let mut goals = Vec::new();
    for id in processes(network) {
        let automaton = network.automaton(id);
        // A process that reacts to an event has a loop wherever it does not.
        let written =
            automaton.arcs.iter().filter(|arc| arc.from != arc.to || !network.event(arc.event).reacting.contains(&id));
        let variants =
            written.map(|arc| ((arc.from, &network.event(arc.event).name, arc.to), arc.event)).into_group_map();
        for ((from, event, to), events) in variants.into_iter().sorted_unstable() {
            let name =
                format!("{}: {} -{event}-> {}", automaton.name, state_name(automaton, from), state_name(automaton, to));
            goals.push((name, Target::Step(events, Some((id, Move { from, to })))));
        }
    }
    goals
}

fn states(network: &Network) -> Vec<(String, Target)> {
    let of_net = if network.automata().is_empty() { 0..network.place_count() } else { 0..0 };
    let places = of_net.chain(processes(network).flat_map(|id| network.places_of(id))).map(PlaceId::new);
    places.map(|place| (network.place_name(place), Target::Token(place))).collect()
}
