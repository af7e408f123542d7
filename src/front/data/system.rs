//! A network whose arcs may carry commands, and its lowering to one whose arcs do not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::command::{CommandId, Commands, OnFault};
use super::split::{Case, Fault, Splitter, too_many_variants};
use super::term::{Store, Term, VariableId, VariableSpec};
use super::variables::Variables;
use super::{Allowance, Lowered};
use crate::front::source::Span;
use crate::front::syntax::limits::{EDGE_COST, NODE_COST, VARIANTS};
use crate::model::{
    Automaton, Channel, Condition, Counter, Effect, Event, EventId, Linear, LocalArc, Move, Network, PlaceId, Role,
    StateId, Transfer, Variable,
};

/// An arc that is not among its automaton's own, though its event is in the alphabet.
pub struct CommandedArc {
    pub automaton: usize,
    pub arc: LocalArc,
    pub command: CommandId,
}

/// One of several things that an event may do to counters.
#[derive(Clone)]
pub(super) struct Alternative {
    pub effects: Vec<Effect>,
    pub transfers: Vec<Transfer>,
}

/// The parts of a network. Counters are added first, since they shift the places of automata.
#[derive(Default)]
pub struct System {
    pub events: Vec<Event>,
    pub automata: Vec<Automaton>,
    pub counters: Vec<Counter>,
    pub commanded: Vec<CommandedArc>,
    /// The events that never happen.
    pub blocked: BTreeSet<EventId>,
    /// For each event, lists from each of which it takes one.
    pub(super) alternatives: BTreeMap<EventId, Vec<Vec<Alternative>>>,
    pub(super) channels: Vec<Channel>,
}

/// The moves of each participant of an event, by command.
type Offers = BTreeMap<usize, BTreeMap<CommandId, Vec<Move>>>;

/// A participant, with a command and the moves that carry it.
type Choice<'o> = (usize, CommandId, &'o [Move]);

impl System {
    /// Each automaton's first place, then the number of places.
    pub fn first_places(&self) -> Vec<usize> {
        let mut places = vec![self.counters.len()];
        for automaton in &self.automata {
            places.push(places[places.len() - 1] + automaton.states.len());
        }
        places
    }

    /// `counts` gives the sum for each [`Term::Count`]. Events and places keep their numbers: an event's further
    /// variants and the automata of variables come after them.
    pub fn lower(
        mut self,
        store: &Store,
        commands: &Commands,
        counts: &[Linear],
        allowance: &mut dyn Allowance,
        at: &Span,
    ) -> Lowered<Network> {
        let offers = self.take_offers();
        let places = self.first_places()[self.automata.len()];
        let variables = Variables::new(store, commands, counts, &mut self.automata, places, allowance)?;
        let mut lowering = Lowering {
            system: self,
            commands,
            variables,
            allowance,
            failures: BTreeMap::new(),
            reasons: FxHashMap::default(),
        };
        for (event, offers) in offers {
            lowering.split_event(event, &offers, at)?;
        }
        let Lowering { system, variables, .. } = lowering;
        let mut network = Network::new(system.events, system.automata, system.counters);
        network.channels = system.channels;
        for (variable, spec) in (0..).map(VariableId).zip(&store.variables) {
            let value = variables.tabulated(variable, &Term::Variable(variable)).expect("a value has 32 bits");
            network.variables.push(Variable { name: spec.name.clone(), value });
        }
        Ok(network)
    }

    /// Takes the events that need splitting out of the automata.
    fn take_offers(&mut self) -> BTreeMap<EventId, Offers> {
        let special = self.blocked.iter().chain(self.alternatives.keys());
        let mut offers: BTreeMap<_, _> = special.map(|&event| (event, Offers::new())).collect();
        for CommandedArc { automaton, arc, command } in std::mem::take(&mut self.commanded) {
            let own = offers.entry(arc.event).or_default().entry(automaton).or_default();
            own.entry(command).or_default().push(Move { from: arc.from, to: arc.to });
        }
        if offers.is_empty() {
            return offers;
        }
        for (id, automaton) in self.automata.iter_mut().enumerate() {
            for event in &automaton.alphabet {
                let own = offers.get_mut(event).map(|offers| offers.entry(id).or_default());
                // A property takes part even where it has no arc.
                if let Some(own) = own.filter(|_| automaton.role == Role::Property) {
                    own.entry(CommandId::NONE).or_default();
                }
            }
            automaton.arcs.retain(|arc| {
                let Some(offers) = offers.get_mut(&arc.event) else { return true };
                let moves = offers.entry(id).or_default().entry(CommandId::NONE).or_default();
                moves.push(Move { from: arc.from, to: arc.to });
                false
            });
        }
        offers
    }
}

struct Lowering<'a> {
    system: System,
    commands: &'a Commands,
    variables: Variables<'a>,
    allowance: &'a mut dyn Allowance,
    /// For an automaton whose commands fail the run, the one that goes to ERROR for it.
    failures: BTreeMap<usize, usize>,
    /// By statement.
    reasons: FxHashMap<(usize, Fault), Arc<str>>,
}

impl Lowering<'_> {
    /// Makes a variant for each choice of commands, each of their cases and each choice of alternatives.
    fn split_event(&mut self, id: EventId, offers: &Offers, whole: &Span) -> Lowered<()> {
        let (base, commands) = (self.system.events[id.index()].clone(), self.commands);
        let statements = |command: CommandId| &commands.get(command).statements;
        let place = |command: CommandId| statements(command).first().map(|&(first, _)| &commands.statements[first].1);
        let at = offers.values().flat_map(BTreeMap::keys).find_map(|&command| place(command)).unwrap_or(whole);
        let alternatives = self.system.alternatives.remove(&id).unwrap_or_default();
        let sizes = offers.values().map(BTreeMap::len).chain(alternatives.iter().map(Vec::len));
        if sizes.fold(1, usize::saturating_mul) > VARIANTS {
            return Err(too_many_variants(at));
        }

        let mut variants = 0;
        let choices =
            offers.iter().map(|(&id, own)| own.iter().map(move |(&command, moves)| (id, command, &moves[..])));
        let is_blocked = self.system.blocked.contains(&id);
        for choice in choices.multi_cartesian_product().take_while(|_| !is_blocked) {
            let at = choice.iter().find_map(|&(_, command, _)| place(command)).unwrap_or(at);
            let numbers = choice.iter().flat_map(|&(_, command, _)| statements(command)).map(|own| own.0).collect_vec();
            let own = numbers.iter().map(|&statement| commands.statements[statement].0.clone()).collect();
            for case in Splitter::cases(own, &self.variables, self.allowance, at)? {
                let Some(failing) = self.failing(&choice, &case) else { continue };
                for chosen in alternatives.iter().map(|list| list.iter()).multi_cartesian_product() {
                    let Some(mut event) = self.variant(&base, &case, &chosen) else { continue };
                    self.allowance
                        .spend(4 * NODE_COST + EDGE_COST * (event.effects.len() + 2 * event.transfers.len()), at)?;
                    event.fault = case.fault.map(|fault| self.reason(numbers[case.faulty[0]], fault));
                    let variant = if variants == 0 { id } else { EventId::new(self.system.events.len()) };
                    if variants == 0 {
                        self.system.events[id.index()] = event;
                    } else {
                        event.variant_of = Some(id);
                        self.system.events.push(event);
                    }
                    variants += 1;
                    self.add_moves(variant, &choice, &failing, at)?;
                    self.add_values(variant, &case, at)?;
                }
            }
        }
        // The event stays, and a process without an arc for it holds it back.
        if variants == 0 && offers.keys().all(|&id| self.system.automata[id].role == Role::Property) {
            self.system.events[id.index()].guard = Condition::FALSE;
        }
        Ok(())
    }

    fn reason(&mut self, statement: usize, fault: Fault) -> Arc<str> {
        let variable = |id: VariableId| &self.variables.store.variables[id.index()];
        let reason = self.reasons.entry((statement, fault)).or_insert_with(|| {
            let what = match fault {
                Fault::Evaluation => "an index is out of range or a divisor is 0".into(),
                Fault::Range(id) => {
                    let VariableSpec { name, low, high, .. } = variable(id);
                    format!("`{name}` would leave its range {low}..{high}")
                }
                Fault::Conflict(id) => format!("`{}` gets two different values", variable(id).name),
            };
            format!("{what}, at line {}", self.commands.statements[statement].1.line_and_column().0).into()
        });
        Arc::clone(reason)
    }

    /// Which of the participants go to ERROR in this case; `None` if their arcs are not for it.
    fn failing(&self, choice: &[Choice], case: &Case) -> Option<Vec<bool>> {
        let (mut failing, mut position) = (vec![false; choice.len()], 0);
        for (fails, &(_, command, _)) in failing.iter_mut().zip(choice) {
            for &(_, on_fault) in &self.commands.get(command).statements {
                match (on_fault, case.faulty.contains(&position)) {
                    (OnFault::Excluded, true) | (OnFault::Required, false) => return None,
                    (OnFault::Fails, true) => *fails = true,
                    _ => {}
                }
                position += 1;
            }
        }
        Some(failing)
    }

    /// `None` if it could never happen.
    fn variant(&self, base: &Event, case: &Case, alternatives: &[&Alternative]) -> Option<Event> {
        let mut event = base.clone();
        for alternative in alternatives {
            event.effects.extend(&alternative.effects);
            event.transfers.extend(alternative.transfers.iter().cloned());
        }
        // A bound on one counter needs no guard, and every engine is quicker without.
        let conjuncts = match Condition::all([std::mem::take(&mut event.guard), case.guard.clone()]) {
            Condition::All(parts) => parts,
            other => vec![other],
        };
        let mut guards = Vec::new();
        for conjunct in conjuncts {
            match &conjunct {
                Condition::NonNegative(Linear { tokens, constant, .. })
                    if let [(counter, weight)] = tokens[..]
                        && counter.index() < self.system.counters.len() =>
                {
                    require(&mut event.effects, counter, weight, *constant);
                }
                _ => guards.push(conjunct),
            }
        }
        event.guard = Condition::all(guards);
        event.effects.sort_unstable();
        (event.guard != Condition::FALSE && event.effects.iter().all(|one| one.allows(one.at_least))).then_some(event)
    }

    fn add_moves(&mut self, event: EventId, choice: &[Choice], failing: &[bool], at: &Span) -> Lowered<()> {
        let automata = &mut self.system.automata;
        for (&(id, command, moves), &fails) in choice.iter().zip(failing) {
            self.allowance.spend(EDGE_COST * (1 + moves.len()), at)?;
            let arc = |own: &Move| LocalArc { event, from: own.from, to: if fails { StateId::ERROR } else { own.to } };
            automata[id].arcs.extend(moves.iter().map(arc));
            automata[id].alphabet.push(event);
            if self.commands.get(command).fails {
                let failure = *self.failures.entry(id).or_insert_with(|| {
                    let (name, states) = (format!("part of {}", automata[id].name), ["RUNNING".into()].into());
                    automata.push(Automaton { name, states, role: Role::Data, ..Automaton::default() });
                    automata.len() - 1
                });
                automata[failure].arcs.push(LocalArc { event, from: StateId::INITIAL, to: StateId::ERROR });
            }
        }
        Ok(())
    }

    fn add_values(&mut self, event: EventId, case: &Case, at: &Span) -> Lowered<()> {
        let variables = &self.variables;
        let written = case.writes.iter().map(|(variable, value)| (*variable, Some(value)));
        let touched: BTreeMap<_, _> = case.reads.keys().map(|&variable| (variable, None)).chain(written).collect();
        for (variable, value) in touched {
            let Some(automaton) = variables.automaton(variable) else { continue };
            let olds = case.reads.get(&variable).unwrap_or(&variables.domains[variable.index()]);
            self.allowance.spend(2 * EDGE_COST * olds.len(), at)?;
            for &old in olds.iter() {
                let new = value.map_or(Some(old), |value| value.given(variable, old, variables.store).as_number());
                let new = new.expect("a case without a fault gives every variable a value");
                let (from, to) = (variables.state(variable, old), variables.state(variable, new));
                self.system.automata[automaton].arcs.push(LocalArc { event, from, to });
            }
        }
        Ok(())
    }
}

/// Demands `weight * counter + constant >= 0`.
fn require(effects: &mut Vec<Effect>, counter: PlaceId, weight: i64, constant: i64) {
    let position = effects.iter().position(|effect| effect.counter == counter).unwrap_or_else(|| {
        effects.push(Effect { counter, at_least: 0, at_most: None, change: 0 });
        effects.len() - 1
    });
    let (effect, bound) = (&mut effects[position], constant.div_euclid(weight.abs()));
    if weight > 0 {
        effect.at_least = effect.at_least.max(-bound);
    } else {
        effect.at_most = Some(effect.at_most.map_or(bound, |known| known.min(bound)));
    }
}
