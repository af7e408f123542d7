//! Finds a stretch of a run that can be repeated for ever and raises a sum each time.

use super::position::Firing;
use super::shorten::gain;
use crate::model::{Linear, Network, Step};

/// How many of the run's steps that raise the sum are tried as the end of the stretch.
const ENDS: usize = 8;
const LONGEST_CYCLE: i64 = 10_000;

/// Where the stretch starts, and its steps. It takes no more from any place than it gives back.
pub fn find(network: &Network, objective: &Linear, run: &[Firing]) -> Option<(usize, Vec<Step>)> {
    let gains: Vec<_> = run.iter().map(|firing| gain(network, objective, &firing.step)).collect();
    let rises = (0..run.len()).filter(|&end| gains[end] > 0);
    let mut changes = vec![0i128; network.place_count()];
    for end in rises.clone().skip(1).take(ENDS / 2).chain(rises.rev().take(ENDS / 2)) {
        if run[end].step.effects(network).all(|effect| effect.change >= 0) {
            return Some((end, vec![run[end].step.clone()]));
        }
        changes.fill(0);
        let (mut debts, mut total, mut length) = (0, 0, 0);
        for (start, Firing { step, times }) in run[..=end].iter().enumerate().rev() {
            length += times;
            if length > LONGEST_CYCLE {
                break;
            }
            total += gains[start] * i128::from(*times);
            for effect in step.effects(network) {
                let change = &mut changes[effect.counter.index()];
                debts -= i32::from(*change < 0);
                *change += i128::from(effect.change) * i128::from(*times);
                debts += i32::from(*change < 0);
            }
            if debts == 0 && total > 0 {
                let steps = run[start..=end].iter().flat_map(|firing| (0..firing.times).map(|_| firing.step.clone()));
                return Some((start, steps.collect()));
            }
        }
    }
    None
}
