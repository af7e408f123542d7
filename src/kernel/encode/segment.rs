//! The flow equations of one stretch of a run without ERROR.
//!
//! Count how often the stretch uses each flow. Each use changes each place by a fixed amount, so
//! the tokens at its end are those at its start plus the weighted counts. Each occurrence of an
//! event takes exactly one arc of each participant, so a class's arcs add up to its events.

use super::Encoding;
use super::incidence::narrow;
use crate::kernel::ilp::{Formula, Meaning, Origin, RowId, Terms, Var};
use crate::model::{Copies, EventId};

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
    /// The variables of the initial state.
    pub(super) fn add_start(&mut self) {
        let incidence = &self.incidence;
        let mut start: Vec<_> =
            incidence.network.counters().iter().map(|counter| self.program.constant(counter.initial)).collect();
        for (owner, places) in incidence.owners.iter().enumerate() {
            start.push(match incidence.copies(owner) {
                Copies::One => self.program.constant(1),
                Copies::Many(size) => self.program.constant(size),
                Copies::Any | Copies::Derived => {
                    self.program.variable(Some(1), None, Meaning::Tokens { point: 0, place: narrow(places.start) })
                }
            });
            start.resize(places.end, self.program.constant(0));
        }
        self.points.push(start);
    }

    /// Extends the run by a segment that uses only the allowed events.
    pub(super) fn add_segment(&mut self, kind: SegmentKind, interval: usize, allowed: impl Fn(EventId) -> bool) {
        let segment = narrow(self.segments.len());
        let flows = self.flow_variables(kind, allowed);
        let (incidence, program) = (&self.incidence, &mut self.program);
        let zero = program.constant(0);
        let start = &self.points[segment as usize];
        let first_row = RowId::new(program.rows.len());
        let mut end = start.clone();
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
        self.points.push(end);
        self.segments.push(Segment { kind, interval, flows, first_row });
        match kind {
            SegmentKind::Step | SegmentKind::OptionalStep => self.require_step(segment, kind == SegmentKind::Step),
            SegmentKind::Run => {}
            SegmentKind::Cycle | SegmentKind::Pump => return,
        }
        self.link_products(segment + 1);
    }

    fn flow_variables(&mut self, kind: SegmentKind, allowed: impl Fn(EventId) -> bool) -> Vec<Var> {
        let segment = narrow(self.segments.len());
        let upper = kind.is_step().then_some(1);
        let mut flows = vec![self.program.constant(0); self.incidence.flow_count()];
        let events = self.incidence.network.event_ids().filter(|&event| allowed(event)).map(EventId::index);
        let classes = self.incidence.classes.iter().filter(|class| class.events.iter().any(|&event| allowed(event)));
        for flow in events.chain(classes.flat_map(|class| class.flows.clone())) {
            flows[flow] = self.program.variable(Some(0), upper, Meaning::Flow { segment, flow: narrow(flow) });
        }
        flows
    }

    /// At most one event happens, and it is enabled at the segment's start. At most one flow of a step
    /// touches any place, so what they need of it can be added up.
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
            for (flow, effect) in incidence.effects_on(place).filter(|&(flow, _)| flows[flow] != zero) {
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
        let preferred = incidence.network.preferred.clone();
        if !preferred.is_empty() {
            let low = incidence.network.event_ids().filter(|&event| !preferred.contains(event));
            let (is_low, start) = (program.any_positive(low.map(|event| flows[event.index()])), start.clone());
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
