//! The flows of resets, transfers and broadcasts.
//!
//! Over many steps, such a flow is free but for its event having happened. In a single step it is
//! exactly what the source holds, so a cut at the event tells what the equations alone cannot.

use std::collections::BTreeMap;

use super::Encoding;
use super::incidence::narrow;
use crate::kernel::ilp::{Formula, Meaning, Origin, Terms, Var};
use crate::model::EventId;

impl Encoding {
    /// Gives a variable to each transfer of the events that have one.
    pub(super) fn add_transfer_variables(&mut self, segment: u32, flows: &mut [Var]) {
        for (flow, &(event, _)) in (self.incidence.event_count()..).zip(&self.incidence.transfers) {
            if self.program.constant_value(flows[event.index()]).is_none() {
                flows[flow] = self.program.variable(Some(0), None, Meaning::Flow { segment, flow: narrow(flow) });
            }
        }
    }

    /// Nothing is transferred without its event, and each occurrence transfers what it has tested for.
    pub(super) fn tie_transfers(&mut self, flows: &[Var]) {
        let (incidence, program) = (&self.incidence, &mut self.program);
        for same in incidence.transfers.chunk_by(|left, right| left.0 == right.0) {
            let (event, count) = (same[0].0, flows[same[0].0.index()]);
            if program.constant_value(count).is_some() {
                continue;
            }
            let moves = program.any_positive(incidence.transfers_of(event).map(|(flow, _)| flows[flow]));
            program.require(&Formula::any([!moves, Formula::Atom(count.at_least(1))]), Origin::Transfer);
            for (flow, source) in incidence.transfers_of(event) {
                let mut effects = incidence.network.event(event).effects.iter();
                if let Some(test) = effects.find(|effect| effect.counter.index() == source && effect.at_least > 0) {
                    program.at_most(vec![(count, test.at_least), (flows[flow], -1)], 0, Origin::Transfer);
                }
            }
        }
    }

    pub(super) fn transfer_all_in_step(&mut self, flows: &[Var], start: &[Var]) {
        let incidence = self.incidence.clone();
        let movers = |source: usize| {
            let moves = incidence
                .effects_on(source)
                .filter(|&(flow, effect)| effect.at_least > 0 && !incidence.is_transfer(flow));
            Some(moves.filter(|_| incidence.owner_of(source).is_some()).map(|(flow, _)| (flows[flow], 1)).collect())
        };
        self.transfer_all(flows, start, movers);
    }

    /// In one step, an event transfers all that its movers leave behind. `movers` gives those that
    /// leave a place, or `None` if they have no variables.
    pub(super) fn transfer_all(&mut self, flows: &[Var], start: &[Var], movers: impl Fn(usize) -> Option<Terms>) {
        let mut by_source: BTreeMap<usize, Vec<(EventId, Var)>> = BTreeMap::new();
        for (flow, &(event, source)) in (self.incidence.event_count()..).zip(&self.incidence.transfers) {
            if self.program.constant_value(flows[flow]).is_none() {
                by_source.entry(source.index()).or_default().push((event, flows[flow]));
            }
        }
        for (source, transfers) in by_source {
            let Some(mut excess) = movers(source) else { continue };
            excess.extend(transfers.iter().map(|&(_, tokens)| (tokens, 1)).chain([(start[source], -1)]));
            self.program.at_most(excess.clone(), 0, Origin::Transfer);
            let happens = self.program.any_positive(transfers.iter().map(|(event, _)| flows[event.index()]));
            let takes_all = self.program.at_least(excess, 0);
            self.program.require(&Formula::any([!happens, takes_all]), Origin::Transfer);
        }
    }
}
