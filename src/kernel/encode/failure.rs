//! The last step of a run that reaches ERROR.
//!
//! Nothing follows such a step, so the run before it has no ERROR and its equations need no arc to
//! ERROR. That keeps a property's implicit arcs out of the program.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Encoding;
use super::incidence::narrow;
use crate::kernel::ilp::{Formula, Meaning, Origin, Terms, Var};
use crate::model::{EventId, Move, PlaceId, Role, StateId};

impl Encoding {
    /// An allowed event is enabled, and one of its participants can go to ERROR.
    pub(super) fn can_fail(&mut self, allowed: &dyn Fn(EventId) -> bool, tokens: &[Var]) -> Formula {
        let incidence = self.incidence.clone();
        let fallible: Vec<_> = incidence.network.automata().iter().map(|automaton| automaton.can_fail()).collect();
        // Events that fail for the same reason share a case, and usually one refutation.
        let mut groups: Vec<(Formula, Vec<EventId>)> = Vec::new();
        let mut positions = FxHashMap::default();
        for class in incidence.classes.iter().filter(|class| fallible.get(class.owner) == Some(&true)) {
            let position = *positions.entry(self.can_refuse(class, tokens)).or_insert_with_key(|refusal| {
                groups.push((refusal.clone(), Vec::new()));
                groups.len() - 1
            });
            groups[position].1.extend(class.events.iter().filter(|&&event| allowed(event)));
        }
        groups.retain(|(refusal, _)| *refusal != Formula::FALSE);
        self.prioritised(tokens, |this, rank| {
            Formula::any(groups.iter().map(|(refusal, events)| {
                let events = events.iter().filter(|&&event| rank(event));
                Formula::all([refusal.clone(), Formula::any(events.map(|&event| this.possible(event, tokens)))])
            }))
        })
    }

    /// Spells out the step to ERROR. Returns a 0/1 count for each event and the tokens afterwards,
    /// which are right only for the `read` places.
    pub(super) fn add_failing_step(
        &mut self,
        allowed: &dyn Fn(EventId) -> bool,
        read: &[PlaceId],
    ) -> (Vec<Var>, Vec<Var>) {
        let incidence = self.incidence.clone();
        let segment = narrow(self.segments.len());
        let origin = Origin::Step { segment };
        let before = self.points[self.segments.len()].clone();
        let zero = self.program.constant(0);
        let mut counts = vec![zero; incidence.event_count() + incidence.transfers.len()];
        let mut refusals: Vec<Formula> = Vec::new();
        for class in incidence.classes.iter().filter(|class| class.owner < incidence.network.automata().len()) {
            refusals.push(self.can_refuse(class, &before));
        }
        let refusals_of = |refusals: &[Formula], event: EventId| {
            Formula::any(
                incidence.event_classes[event.index()]
                    .iter()
                    .filter_map(|&class| refusals.get(class as usize).cloned()),
            )
        };
        let events: Vec<_> = incidence
            .network
            .event_ids()
            .filter(|&event| allowed(event) && refusals_of(&refusals, event) != Formula::FALSE)
            .collect();
        for event in &events {
            counts[event.index()] = self.program.variable(Some(0), Some(1), Meaning::Flow { segment, flow: event.0 });
        }
        self.program.equation(counts.iter().map(|&count| (count, 1)).collect(), 1, origin, None);
        self.program.clause(events.iter().map(|event| counts[event.index()].at_least(1)).collect(), origin);

        let mut changes: FxHashMap<usize, Terms> = FxHashMap::default();
        let mut movers: FxHashMap<usize, Terms> = FxHashMap::default();
        let read_owners: Vec<_> = read.iter().filter_map(|place| incidence.owner_of(place.index())).dedup().collect();
        for (index, (class, refusal)) in incidence.classes.iter().zip(&mut refusals).enumerate() {
            if read_owners.binary_search(&class.owner).is_ok()
                && class.events.iter().any(|event| counts[event.index()] != zero)
            {
                *refusal = self.add_moves(index, &counts, &before, [&mut changes, &mut movers], origin);
            }
        }
        for &event in &events {
            let count = counts[event.index()];
            let happens = Formula::all([self.possible(event, &before), refusals_of(&refusals, event)]);
            self.program.require(&Formula::any([Formula::Atom(count.at_most(0)), happens]), origin);
            for effect in &incidence.network.event(event).effects {
                changes.entry(effect.counter.index()).or_default().push((count, effect.change));
            }
        }
        self.add_transfer_variables(segment, &mut counts);
        self.tie_transfers(&counts);
        self.transfer_all(&counts, &before, |source| match incidence.owner_of(source) {
            Some(owner) if read_owners.binary_search(&owner).is_err() => None,
            _ => Some(movers.get(&source).cloned().unwrap_or_default()),
        });
        for (flow, moved) in counts.drain(incidence.event_count()..).enumerate() {
            for effect in &incidence.effects[incidence.event_count() + flow] {
                changes.entry(effect.counter.index()).or_default().push((moved, effect.change));
            }
        }
        let mut after = before;
        for place in read {
            let Some(mut terms) = changes.remove(&place.index()) else { continue };
            let tokens = self.program.variable(Some(0), None, Meaning::Tokens { point: segment + 1, place: place.0 });
            terms.extend([(after[place.index()], 1), (tokens, -1)]);
            self.program.equation(terms, 0, origin, Some(tokens));
            after[place.index()] = tokens;
        }
        (counts, after)
    }

    /// A 0/1 variable for each move of a class. It is noted, by place, among the changes and among
    /// the movers that leave. Returns the formula for "it goes to ERROR".
    fn add_moves(
        &mut self,
        index: usize,
        counts: &[Var],
        before: &[Var],
        [changes, movers]: [&mut FxHashMap<usize, Terms>; 2],
        origin: Origin,
    ) -> Formula {
        let class = self.incidence.classes[index].clone();
        let first_place = self.incidence.owners[class.owner].start;
        let mut failing = class.failing.clone();
        if self.incidence.network.automata()[class.owner].role == Role::Property {
            failing.extend(self.other_states(class.owner, &class.sources()));
        }
        let mut total: Terms = class.events.iter().map(|event| (counts[event.index()], -1)).collect();
        let mut to_error = Vec::new();
        for local in
            class.moves.iter().copied().chain(failing.into_iter().map(|from| Move { from, to: StateId::ERROR }))
        {
            let taken = self.program.variable(Some(0), Some(1), Meaning::FailingMove { class: narrow(index), local });
            let from = first_place + local.from.index();
            total.push((taken, 1));
            self.program.at_most(vec![(taken, 1), (before[from], -1)], 0, origin);
            changes.entry(from).or_default().push((taken, -1));
            movers.entry(from).or_default().push((taken, 1));
            if local.to == StateId::ERROR {
                to_error.push(taken);
            } else {
                changes.entry(first_place + local.to.index()).or_default().push((taken, 1));
            }
        }
        self.program.equation(total, 0, origin, None);
        self.program.any_positive(to_error)
    }
}
