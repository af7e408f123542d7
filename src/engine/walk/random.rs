//! Random walks. Each has its own biases, since a state that one bias all but never meets is
//! often common under another.

use super::walker::Walker;
use crate::engine::runs::scramble;
use crate::model::EventId;

/// How the next event is chosen.
#[derive(Clone, Copy)]
enum Bias {
    Uniform,
    /// Mostly the event that was enabled last, which drives one process far ahead.
    Recent,
    /// The best of some candidates by a ranking that is drawn for the walk.
    Ranked {
        salt: u64,
        candidates: usize,
    },
    /// The one of some candidates that this walk has taken least.
    Rare {
        candidates: usize,
    },
}

/// How often a chosen event is repeated. Repeats cost no more than one step, which is how nets with
/// thousands of tokens are crossed.
#[derive(Clone, Copy)]
pub enum Stride {
    Single,
    Whole,
    Random,
}

impl Stride {
    pub fn draw(walker: &mut Walker) -> Self {
        [Self::Single, Self::Single, Self::Whole, Self::Random][walker.rng.usize(..4)]
    }

    #[inline]
    pub fn times(self, walker: &mut Walker, event: EventId) -> i64 {
        const FAR: i64 = 1 << 20;
        match self {
            Self::Single => 1,
            Self::Whole | Self::Random => {
                let step = walker.position.some_step(event, &mut walker.rng);
                match walker.position.repeats(&step, i64::MAX) {
                    // Nothing limits it; a leap to the very end would hide every value between.
                    _ if walker.position.rules.changes[event.index()].iter().all(|&(_, change)| change > 0)
                        && step.moves.is_empty() =>
                    {
                        FAR >> walker.rng.u32(10..=20)
                    }
                    most if matches!(self, Self::Whole) || walker.rng.bool() => most,
                    most => walker.rng.i64(1..=most),
                }
            }
        }
    }
}

/// Goes on from where the walker is, for up to so many steps.
pub fn random_walk(walker: &mut Walker, steps: u64) {
    let candidates = 2 << walker.rng.u32(..5);
    let bias = match walker.rng.u32(..8) {
        0 | 1 => Bias::Uniform,
        2 | 3 => Bias::Recent,
        4 => Bias::Rare { candidates },
        _ => Bias::Ranked { salt: walker.rng.u64(..), candidates },
    };
    let stride = Stride::draw(walker);
    for _ in 0..steps {
        if !walker.can_step() {
            return;
        }
        let event = match bias {
            Bias::Recent if walker.rng.u8(..8) > 0 => walker.position.possible[walker.position.possible.len() - 1],
            Bias::Uniform | Bias::Recent => walker.any_event(),
            Bias::Ranked { salt, candidates } => {
                best_of(walker, candidates, |_, event| scramble(salt ^ u64::from(event.0)))
            }
            Bias::Rare { candidates } => {
                best_of(walker, candidates, |walker, event| walker.position.counts[event.index()] as u64)
            }
        };
        let times = stride.times(walker, event);
        walker.step(event, times);
    }
}

fn best_of(walker: &mut Walker, candidates: usize, rank: impl Fn(&Walker, EventId) -> u64) -> EventId {
    let candidates = candidates.min(2 * walker.position.possible.len());
    walker.position.work += candidates;
    let ranked = (0..candidates).map(|_| {
        let event = walker.any_event();
        (rank(walker, event), event)
    });
    ranked.min_by_key(|&(rank, _)| rank).map_or_else(EventId::default, |(_, event)| event)
}

/// A walk that takes back a step that leads away from the target, unless several have in a row.
pub fn descend(walker: &mut Walker, target: usize, steps: u64) {
    let stride = Stride::draw(walker);
    let patience = 1 << walker.rng.u32(..4);
    let (mut distance, mut refusals) = (walker.distance(target), 0);
    for _ in 0..steps {
        if !walker.can_step() || !walker.is_live(target) {
            return;
        }
        let choices = walker.position.possible.len();
        let event =
            if refusals == 0 && walker.rng.bool() { walker.position.possible[choices - 1] } else { walker.any_event() };
        let times = stride.times(walker, event);
        walker.step(event, times);
        let after = walker.distance(target);
        if (after > distance || walker.position.is_over()) && refusals < patience * (choices - 1) {
            walker.undo();
            refusals += 1;
        } else {
            (distance, refusals) = (after, 0);
        }
    }
}
