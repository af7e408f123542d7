//! A solution of a case's program, read as counts and tokens.

use crate::kernel::encode::Encoding;
use crate::kernel::ilp::Var;
use crate::model::{EventId, PlaceId};

pub struct Candidate<'a> {
    pub encoding: &'a Encoding,
    /// By variable.
    pub values: &'a [i64],
}

impl Candidate<'_> {
    fn read(&self, vars: &[Var]) -> Vec<i64> {
        vars.iter().map(|var| self.values[var.index()]).collect()
    }

    /// A sum over the variables, held within the range of its type.
    pub fn value(&self, terms: &[(Var, i64)]) -> i128 {
        let products = terms.iter().map(|&(var, weight)| i128::from(weight) * i128::from(self.values[var.index()]));
        products.fold(0, i128::saturating_add)
    }

    /// By flow.
    pub fn flows(&self, segment: usize) -> Vec<i64> {
        self.read(&self.encoding.segments[segment].flows)
    }

    /// By place.
    pub fn tokens(&self, point: usize) -> Vec<i64> {
        self.read(&self.encoding.points[point])
    }

    /// By event, whether any segment has it.
    pub fn used_events(&self) -> Vec<bool> {
        let segments = &self.encoding.segments;
        let is_used = |event: usize| segments.iter().any(|segment| self.values[segment.flows[event].index()] > 0);
        (0..self.encoding.incidence.event_count()).map(is_used).collect()
    }

    pub fn is_forbidden(&self, segment: usize, flow: usize) -> bool {
        self.encoding.program.constant_value(self.encoding.segments[segment].flows[flow]).is_some()
    }

    /// The value of each of the network's parameters.
    pub fn parameters(&self) -> Vec<(PlaceId, i64)> {
        let places = self.encoding.incidence.network.parameters().iter().map(|parameter| parameter.place);
        places.map(|place| (place, self.values[self.encoding.points[0][place.index()].index()])).collect()
    }

    /// The event of the step to ERROR, if the program chooses one.
    pub fn failing_event(&self) -> Option<EventId> {
        self.encoding.failing_event.iter().position(|var| self.values[var.index()] == 1).map(EventId::new)
    }

    pub fn objective(&self) -> Option<i128> {
        let objective = self.encoding.objective?;
        let value = i128::from(self.values[objective.view.var().index()]) * i128::from(objective.scale);
        Some(objective.offset + if objective.view.is_negative() { -value } else { value })
    }
}
