//! The flow equations of one stretch of a run without ERROR.
//!
//! Count how often the stretch uses each flow. Each use changes each place by a fixed amount, so
//! the tokens at its end are those at its start plus the weighted counts. Each occurrence of an
//! event takes exactly one arc of each participant, so a class's arcs add up to its events.

use std::sync::Arc;

use super::Encoding;
use super::conditions::Reading;
use super::incidence::narrow;
use crate::kernel::ilp::{Formula, Meaning, Origin, Program, RowId, Terms, Var};
use crate::model::{EventId, PlaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentKind {
    /// Any number of steps.
    Run,
    /// Exactly one step.
    Step,
    /// One step or none.
    OptionalStep,
    /// Steps after which every process is where it was.
    Cycle,
    /// A cycle that may also draw on the idle members of a `copies(any)`.
    Pump,
}

impl SegmentKind {
    pub fn is_step(self) -> bool {
        matches!(self, Self::Step | Self::OptionalStep)
    }

    pub fn is_cycle(self) -> bool {
        matches!(self, Self::Cycle | Self::Pump)
    }
}

/// A stretch of the run. Segment `k` leads from point `k` to point `k + 1`.
#[derive(Clone, Debug)]
pub struct Segment {
    pub kind: SegmentKind,
    /// The scenario's interval that it belongs to.
    pub interval: usize,
    /// By flow; the constant 0 where the flow is forbidden.
    pub flows: Vec<Var>,
    /// The balance rows follow from here by place, then the synchronisation rows by choice.
    pub first_row: RowId,
}

impl Encoding {
    /// The variables of the initial state, and what the parameters satisfy.
    pub(super) fn add_start(&mut self) {
        let (incidence, network) = (&self.incidence, Arc::clone(&self.incidence.network));
        let mut start = Vec::with_capacity(incidence.place_count());
        let first_value = |program: &mut Program, place| match incidence.initial(place) {
            Some(tokens) => program.constant(tokens),
            None => {
                let least = network.parameter(PlaceId::new(place)).map_or(0, |parameter| parameter.least);
                program.variable(Some(least), None, Meaning::Tokens { point: 0, place: narrow(place) })
            }
        };
        start.extend((0..network.counters().len()).map(|place| first_value(&mut self.program, place)));
        for places in &incidence.owners {
            start.push(first_value(&mut self.program, places.start));
            start.resize(places.end, self.program.constant(0));
        }
        let at = Reading { tokens: &start, counts: Vec::new() };
        for (place, sum) in network.derived() {
            let mut terms = at.terms(sum);
            terms.push((start[place.index()], -1));
            self.program.equation(terms, sum.constant.saturating_neg(), Origin::Initial, Some(start[place.index()]));
        }
        let assumption = self.condition(network.assumption(), &at);
        self.program.require(&assumption, Origin::Initial);
        self.points.push(start);
    }

    /// Extends the run by a segment that uses only the allowed events.
    pub(super) fn add_segment(&mut self, kind: SegmentKind, interval: usize, allowed: impl Fn(EventId) -> bool) {
        let segment = narrow(self.segments.len());
        let start = self.points[segment as usize].clone();
        let first_row = RowId::new(self.program.rows.len());
        let (flows, end) = self.add_equations(segment, kind, &start, allowed);
        self.points.push(end);
        self.segments.push(Segment { kind, interval, flows, first_row });
        match kind {
            SegmentKind::Step | SegmentKind::OptionalStep => self.require_step(segment, kind == SegmentKind::Step),
            SegmentKind::Run => {}
            SegmentKind::Cycle | SegmentKind::Pump => return,
        }
        self.link_products(segment + 1);
    }

    /// If a segment has any of these events, the steps before the first of them are a part of its
    /// steps, and lead to where that event is possible. If it has none, no steps at all will do.
    pub fn add_prefix(&mut self, segment: usize, events: &[EventId]) {
        let (whole, start) = (self.segments[segment].flows.clone(), self.points[segment].clone());
        let zero = self.program.constant(0);
        // The number after the last segment's belongs to the step to ERROR.
        self.prefixes += 1;
        let number = narrow(self.segments.len() + self.prefixes);
        let allowed = |event: EventId| whole[event.index()] != zero && !events.contains(&event);
        let (part, tokens) = self.add_equations(number, SegmentKind::Run, &start, allowed);
        for (&part, &whole) in part.iter().zip(&whole).filter(|&(&part, _)| part != zero) {
            self.program.at_most(vec![(part, 1), (whole, -1)], 0, Origin::Refinement);
        }
        for condition in self.assumed.clone().iter().filter(|condition| !condition.has_counts()) {
            let formula = self.condition(condition, &Reading { tokens: &tokens, counts: Vec::new() });
            self.program.require(&formula, Origin::Refinement);
        }
        let mut cases = vec![!self.program.any_positive(events.iter().map(|event| whole[event.index()]))];
        for &event in events {
            cases
                .push(Formula::all([self.program.any_positive([whole[event.index()]]), self.possible(event, &tokens)]));
        }
        self.program.require(&Formula::any(cases), Origin::Refinement);
    }

    /// The balance rows, then the synchronisation rows. Returns the flows, and the tokens at the end.
    fn add_equations(
        &mut self,
        segment: u32,
        kind: SegmentKind,
        start: &[Var],
        allowed: impl Fn(EventId) -> bool,
    ) -> (Vec<Var>, Vec<Var>) {
        let flows = self.flow_variables(segment, kind, allowed);
        let (incidence, program) = (&self.incidence, &mut self.program);
        let zero = program.constant(0);
        let mut end = start.to_vec();
        for place in 0..incidence.place_count() {
            let changing =
                incidence.effects_on(place).filter(|&(flow, effect)| effect.change != 0 && flows[flow] != zero);
            let mut terms: Terms =
                changing.map(|(flow, effect)| (flows[flow], effect.change.saturating_neg())).collect();
            let capacity = incidence.capacity(place);
            let owner = incidence.owner_of(place);
            let may_differ = match kind {
                SegmentKind::Run | SegmentKind::Step | SegmentKind::OptionalStep => true,
                SegmentKind::Cycle => capacity.is_none() && owner.is_none(),
                SegmentKind::Pump => capacity.is_none(),
            };
            let defined = (may_differ && !terms.is_empty()).then(|| {
                program.variable(Some(0), capacity, Meaning::Tokens { point: segment + 1, place: narrow(place) })
            });
            if let Some(var) = defined {
                end[place] = var;
                terms.extend([(var, 1), (start[place], -1)]);
            }
            program.equation(terms, 0, Origin::Balance { segment, place: narrow(place) }, defined);
        }
        for (choice, &class) in incidence.choices.iter().enumerate() {
            let class = &incidence.classes[class];
            let arcs = class.flows.clone().map(|flow| (flows[flow], 1));
            let terms = arcs.chain(class.events.iter().map(|event| (flows[event.index()], -1))).collect();
            program.equation(terms, 0, Origin::Synchronisation { segment, choice: narrow(choice) }, None);
        }
        self.tie_transfers(&flows);
        (flows, end)
    }

    fn flow_variables(&mut self, segment: u32, kind: SegmentKind, allowed: impl Fn(EventId) -> bool) -> Vec<Var> {
        let upper = kind.is_step().then_some(1);
        let mut flows = vec![self.program.constant(0); self.incidence.flow_count()];
        let events = self.incidence.network.event_ids().filter(|&event| allowed(event)).map(EventId::index);
        let classes = self.incidence.classes.iter().filter(|class| class.events.iter().any(|&event| allowed(event)));
        for flow in events.chain(classes.flat_map(|class| class.flows.clone())) {
            flows[flow] = self.program.variable(Some(0), upper, Meaning::Flow { segment, flow: narrow(flow) });
        }
        self.add_transfer_variables(segment, &mut flows);
        flows
    }

    /// At most one event happens, and it is enabled at the segment's start. Transfers aside, at most one
    /// flow of a step touches any place, so what they need of it can be added up.
    fn require_step(&mut self, segment: u32, is_certain: bool) {
        let origin = Origin::Step { segment };
        let (incidence, program) = (&self.incidence, &mut self.program);
        let (flows, start) = (&self.segments[segment as usize].flows, &self.points[segment as usize]);
        let zero = program.constant(0);
        let events = &flows[..incidence.event_count()];
        let mut options: Vec<_> =
            events.iter().filter(|&&count| count != zero).map(|count| count.at_least(1)).collect();
        let total: Terms = events.iter().map(|&count| (count, 1)).collect();
        if is_certain {
            program.equation(total, 1, origin, None);
            program.clause(options, origin);
        } else if let Formula::Atom(moves) = program.at_least(total.clone(), 1) {
            program.at_most(total, 1, origin);
            options.push(!moves);
            program.clause(options, origin);
        }
        for (place, &tokens) in start.iter().enumerate() {
            let mut needs = Terms::new();
            let is_tested = |&(flow, _): &(usize, _)| flows[flow] != zero && !incidence.is_transfer(flow);
            for (flow, effect) in incidence.effects_on(place).filter(is_tested) {
                if effect.at_least > 0 {
                    needs.push((flows[flow], effect.at_least));
                }
                if let Some(limit) = effect.at_most {
                    let within = program.within(tokens, limit);
                    program.require(&Formula::any([Formula::Atom(flows[flow].at_most(0)), within]), origin);
                }
            }
            if !needs.is_empty() {
                needs.push((tokens, -1));
                program.at_most(needs, 0, origin);
            }
        }
        let (network, flows, start) = (Arc::clone(&incidence.network), flows.clone(), start.clone());
        for event in
            network.event_ids().filter(|event| flows[event.index()] != zero && network.event(*event).has_guard())
        {
            let cases = [Formula::Atom(flows[event.index()].at_most(0)), self.guard(event, &start)];
            self.program.require(&Formula::any(cases), origin);
        }
        self.transfer_all_in_step(&flows, &start);
        let preferred = &network.preferred;
        if !preferred.is_empty() {
            let low = network.event_ids().filter(|&event| !preferred.contains(event));
            let is_low = self.program.any_positive(low.map(|event| flows[event.index()]));
            let unopposed = Formula::all(preferred.iter().map(|event| !self.possible(event, &start)));
            self.program.require(&Formula::any([!is_low, unopposed]), origin);
        }
    }

    /// A member is in a state exactly when its product is in a tuple with that state.
    fn link_products(&mut self, point: u32) {
        let (incidence, tokens) = (&self.incidence, &self.points[point as usize]);
        let product_places = &incidence.owners[incidence.network.automata().len()..];
        for (product, places) in incidence.products.iter().zip(product_places) {
            for (slot, member) in product.members.iter().enumerate() {
                let mut rows: Vec<Terms> =
                    incidence.owners[member.index()].clone().map(|place| vec![(tokens[place], -1)]).collect();
                for (tuple, place) in product.tuples.iter().zip(places.clone()) {
                    rows[tuple[slot].index()].push((tokens[place], 1));
                }
                for terms in rows {
                    self.program.equation(terms, 0, Origin::Product { point }, None);
                }
            }
        }
    }
}
