//! Unfolds a coloured net from its initial marking on. A binding is built only once each token that it
//! needs is there at first, or is made by a binding that has been built.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::join::Join;
use super::{Bag, Colour, ColouredNet};
use crate::front::net::NUMBER_LIMIT;
use crate::model::merge_terms;

const MOST_BINDINGS: usize = 2_500_000;
const MOST_TOKENS: usize = 2_500_000;
const MOST_ARCS: usize = 25_000_000;
const MOST_WORK: usize = 1_000_000_000;
/// The work between two questions whether to go on.
const STRIDE: usize = 1 << 16;

/// Why there is no unfolding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("the unfolding of the coloured net is past the limit of {0}")]
    TooLarge(&'static str),
    #[error("the unfolding of the coloured net was stopped")]
    Stopped,
}

pub(super) struct Meter<'a> {
    work: usize,
    proceed: &'a dyn Fn() -> bool,
}

impl Meter<'_> {
    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<(), Halt> {
        let before = self.work;
        self.work += work;
        match self.work / STRIDE == before / STRIDE {
            true => Ok(()),
            false if self.work > MOST_WORK => Err(Halt::TooLarge("a billion trials of bindings")),
            false if (self.proceed)() => Ok(()),
            false => Err(Halt::Stopped),
        }
    }
}

/// A place of the unfolding.
#[derive(Clone, Copy)]
pub(super) struct Token {
    pub place: usize,
    pub colour: u64,
    pub initial: i64,
    /// Some binding that is built adds to it.
    pub rises: bool,
}

/// What a binding takes from a token's place, and what it changes.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub token: usize,
    pub taken: i64,
    pub change: i64,
}

pub(super) struct Binding {
    pub transition: usize,
    pub colours: Range<usize>,
    pub flows: Range<usize>,
    pub can_fire: bool,
}

#[derive(Default)]
pub(super) struct Unfolding {
    pub tokens: Vec<Token>,
    pub bindings: Vec<Binding>,
    /// Of each binding's variables.
    pub colours: Vec<u32>,
    pub flows: Vec<Flow>,
    numbers: FxHashMap<(usize, u64), usize>,
    /// By token: the bindings that need more of it than there is.
    waiting: FxHashMap<usize, Vec<usize>>,
    /// The tokens that may be present, and that the join has not been told of.
    news: Vec<usize>,
}

pub(super) fn unfold(net: &ColouredNet, proceed: &dyn Fn() -> bool) -> Result<Unfolding, Halt> {
    let (mut unfolding, mut join, meter) = (Unfolding::default(), Join::new(net), &mut Meter { work: 0, proceed });
    let variables: Vec<_> = net.transitions.iter().map(|transition| transition.variables()).collect();
    let mut terms = Vec::new();
    for (place, declared) in net.places.iter().enumerate() {
        evaluate(net, place, &declared.initial, &[], &mut terms)?;
        merge(&mut terms)?;
        meter.spend(terms.len())?;
        for (colour, count) in terms.drain(..) {
            let token = unfolding.token(place, colour)?;
            unfolding.tokens[token].initial = count;
            unfolding.news.push(token);
        }
    }
    let mut add = |unfolding: &mut Unfolding, transition: usize, binding: &[u32], meter: &mut Meter| {
        let (first_colour, first_flow) = (unfolding.colours.len(), unfolding.flows.len());
        unfolding.colours.extend(variables[transition].iter().map(|&variable| binding[variable]));
        unfolding.add_flows(net, transition, binding, &mut terms)?;
        let (colours, flows) = (first_colour..unfolding.colours.len(), first_flow..unfolding.flows.len());
        meter.spend(flows.len())?;
        unfolding.bindings.push(Binding { transition, colours, flows, can_fire: false });
        unfolding.fire(unfolding.bindings.len() - 1);
        match (unfolding.bindings.len() > MOST_BINDINGS, unfolding.flows.len() > MOST_ARCS) {
            (true, _) => Err(Halt::TooLarge("2.5 million transitions")),
            (_, true) => Err(Halt::TooLarge("25 million arcs")),
            _ => Ok(()),
        }
    };
    join.start(meter, &mut |transition, binding, meter| add(&mut unfolding, transition, binding, meter))?;
    while let Some(token) = unfolding.news.pop() {
        let Token { place, colour, .. } = unfolding.tokens[token];
        join.add(place, colour, meter, &mut |transition, binding, meter| {
            add(&mut unfolding, transition, binding, meter)
        })?;
    }
    Ok(unfolding)
}

impl Unfolding {
    pub fn token(&mut self, place: usize, colour: u64) -> Result<usize, Halt> {
        let number = *self.numbers.entry((place, colour)).or_insert_with(|| {
            self.tokens.push(Token { place, colour, initial: 0, rises: false });
            self.tokens.len() - 1
        });
        if number < MOST_TOKENS { Ok(number) } else { Err(TOO_MANY_TOKENS) }
    }

    fn add_flows(
        &mut self,
        net: &ColouredNet,
        transition: usize,
        binding: &[u32],
        terms: &mut Terms,
    ) -> Result<(), Halt> {
        let (first, transition) = (self.flows.len(), &net.transitions[transition]);
        for (arcs, is_input) in [(&transition.inputs, true), (&transition.outputs, false)] {
            for (place, bag) in arcs {
                evaluate(net, *place, bag, binding, terms)?;
                for (colour, count) in terms.drain(..).filter(|&(_, count)| count > 0) {
                    let token = self.token(*place, colour)?;
                    let (taken, change) = if is_input { (count, -count) } else { (0, count) };
                    self.flows.push(Flow { token, taken, change });
                }
            }
        }
        self.flows[first..].sort_unstable_by_key(|flow| flow.token);
        let mut end = first;
        for next in first..self.flows.len() {
            let flow = self.flows[next];
            if end > first && self.flows[end - 1].token == flow.token {
                let kept = &mut self.flows[end - 1];
                (kept.taken, kept.change) = (limited(kept.taken + flow.taken)?, limited(kept.change + flow.change)?);
            } else {
                self.flows[end] = flow;
                end += 1;
            }
        }
        self.flows.truncate(end);
        Ok(())
    }

    /// Lets the binding fire unless it must wait for a token, and then those that have waited for what it makes.
    fn fire(&mut self, binding: usize) {
        let mut pending = smallvec::SmallVec::<[usize; 4]>::from_elem(binding, 1);
        while let Some(binding) = pending.pop() {
            let flows = &self.flows[self.bindings[binding].flows.clone()];
            let lacks = |flow: &&Flow| !self.tokens[flow.token].rises && self.tokens[flow.token].initial < flow.taken;
            if let Some(flow) = flows.iter().find(lacks) {
                self.waiting.entry(flow.token).or_default().push(binding);
                continue;
            }
            self.bindings[binding].can_fire = true;
            for flow in flows.iter().filter(|flow| flow.change > 0) {
                let token = &mut self.tokens[flow.token];
                if !std::mem::replace(&mut token.rises, true) {
                    if token.initial == 0 {
                        self.news.push(flow.token);
                    }
                    pending.extend(self.waiting.remove(&flow.token).into_iter().flatten());
                }
            }
        }
    }
}

const TOO_MANY_TOKENS: Halt = Halt::TooLarge("2.5 million places");
const TOO_HEAVY: Halt = Halt::TooLarge("10^18 tokens");

/// Tokens of one place, each with a count.
type Terms = Vec<(u64, i64)>;

fn limited(count: i64) -> Result<i64, Halt> {
    if count.abs() <= NUMBER_LIMIT { Ok(count) } else { Err(TOO_HEAVY) }
}

fn merge(terms: &mut Terms) -> Result<(), Halt> {
    let total: i128 = terms.iter().map(|&(_, count)| i128::from(count.abs())).sum();
    if total > NUMBER_LIMIT.into() {
        return Err(TOO_HEAVY);
    }
    merge_terms(terms);
    Ok(())
}

/// Appends the bag's tokens.
fn evaluate(net: &ColouredNet, place: usize, bag: &Bag, binding: &[u32], terms: &mut Terms) -> Result<(), Halt> {
    match bag {
        Bag::Tuple(weight, colours) => {
            let first = terms.len();
            terms.push((0, *weight));
            for (&colour, &class) in colours.iter().zip(&net.places[place].classes) {
                let count = u64::from(net.count(class));
                if colour != Colour::All {
                    let digit = u64::from(net.value(colour, binding));
                    terms[first..].iter_mut().for_each(|(token, _)| *token = *token * count + digit);
                    continue;
                }
                if first + (terms.len() - first).saturating_mul(count as usize) > MOST_TOKENS {
                    return Err(TOO_MANY_TOKENS);
                }
                for (token, weight) in terms.split_off(first) {
                    for (digit, size) in (0..).zip(&net.classes[class].sizes) {
                        terms.push((token * count + digit, limited(weight.saturating_mul(*size))?));
                    }
                }
            }
        }
        Bag::Sum(parts) => parts.iter().try_for_each(|part| evaluate(net, place, part, binding, terms))?,
        Bag::Difference(left, right) => {
            let mut difference = Vec::new();
            evaluate(net, place, right, binding, &mut difference)?;
            difference.iter_mut().for_each(|(_, count)| *count = -*count);
            evaluate(net, place, left, binding, &mut difference)?;
            merge(&mut difference)?;
            terms.extend(difference.into_iter().filter(|&(_, count)| count > 0));
        }
    }
    Ok(())
}
