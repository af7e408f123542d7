//! Moves that an event causes in those that do not take it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::system::System;
use super::{Allowance, Lowered};
use crate::front::source::Span;
use crate::front::syntax::limits::EDGE_COST;
use crate::model::{AutomatonId, LocalArc, PlaceId, StateId, Transfer};

impl System {
    /// The arcs are sorted, with at most one for each event and state. Those of copies do not lead to ERROR.
    pub fn add_reactions(
        &mut self,
        id: usize,
        first_place: usize,
        arcs: &[LocalArc],
        allowance: &mut dyn Allowance,
        at: &Span,
    ) -> Lowered<()> {
        let automaton = &mut self.automata[id];
        let taken = automaton.alphabet.iter().copied().sorted_unstable().collect_vec();
        for own in
            arcs.iter().filter(|arc| arc.from != arc.to).copied().collect_vec().chunk_by(|a, b| a.event == b.event)
        {
            let event = own[0].event;
            let reaction = |state| own.binary_search_by_key(&state, |arc| arc.from).ok().map(|found| own[found].to);
            if !automaton.is_single() {
                let place = |state: StateId| PlaceId::new(first_place + state.index());
                let mut sources = BTreeMap::<StateId, Vec<PlaceId>>::new();
                for state in own.iter().flat_map(|arc| [arc.from, arc.to]).sorted_unstable().dedup() {
                    sources.entry(state).or_default();
                    sources.entry(reaction(state).unwrap_or(state)).or_default().push(place(state));
                }
                let transfers = sources.into_iter().map(|(state, sources)| Transfer { place: place(state), sources });
                self.events[event.index()].transfers.extend(transfers);
            } else if taken.binary_search(&event).is_err() {
                allowance.spend(EDGE_COST * automaton.states.len(), at)?;
                let arc = |from| LocalArc { event, from, to: reaction(from).unwrap_or(from) };
                automaton.arcs.extend((0..automaton.states.len()).map(StateId::new).map(arc));
                automaton.alphabet.push(event);
                self.events[event.index()].reacting.push(AutomatonId::new(id));
            }
        }
        Ok(())
    }
}
