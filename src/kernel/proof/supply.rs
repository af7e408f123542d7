//! A guard needs tokens that something else has supplied.
//!
//! Before the first use of a flow, a place holds at most what it held at the start plus all that
//! the other flows ever add. If the flow is used, that amount reaches its guard. The same goes for
//! the segment run backwards from its end.

use serde::{Deserialize, Serialize};

use super::{Direction, Rejection};
use crate::kernel::encode::Encoding;
use crate::kernel::ilp::{Formula, Origin, Terms};
use crate::model::PlaceId;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Supply {
    pub segment: usize,
    pub direction: Direction,
    pub place: PlaceId,
    /// The guard: the lemma is about all flows that need at least this many tokens.
    pub needed: i64,
}

impl Supply {
    /// The flows that need so much, and the most that the place can hold before the first of them.
    pub fn parts(&self, encoding: &Encoding) -> (Terms, Terms) {
        let flows = &encoding.segments[self.segment].flows;
        let mut needy = Terms::new();
        let mut supply = vec![(encoding.points[self.direction.ends(self.segment).0][self.place.index()], 1)];
        for (flow, effect) in encoding.incidence.effects_on(self.place.index()) {
            let effect = self.direction.orient(effect);
            if effect.at_least >= self.needed {
                needy.push((flows[flow], 1));
            } else if effect.change > 0 {
                supply.push((flows[flow], effect.change));
            }
        }
        (needy, supply)
    }

    pub(super) fn apply(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        if self.segment >= encoding.segments.len() || self.place.index() >= encoding.incidence.place_count() {
            return Err("the supply lemma names no segment or place".into());
        }
        if !self.direction.may_read(&encoding.incidence, self.place) {
            return Err("the supply lemma has a place that one step both transfers and tests".into());
        }
        let (needy, supply) = self.parts(encoding);
        let program = &mut encoding.program;
        let cases = [!program.at_least(needy, 1), program.at_least(supply, self.needed)];
        program.require(&Formula::any(cases), Origin::Refinement);
        Ok(())
    }
}
