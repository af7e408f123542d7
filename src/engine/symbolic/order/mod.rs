//! An endless supply of encodings and orders of their variables, the likeliest first.

mod hypergraph;
mod invariants;

use std::cell::OnceCell;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::encoding::{Encoding, Net, exclusive_sets};
use super::space::Layout;
use crate::engine::{Budget, Facts, Meter, Stopped};
use hypergraph::{Hypergraph, extent, positions};
use invariants::Invariants;

/// The work that one pass over an order may take, and more for each member of an edge.
const EFFORT: usize = 1 << 20;
const EFFORT_PER_MEMBER: usize = 20;
/// Each pass finds the invariants that are shortest in the order so far, and sifts by them.
const PASSES: usize = 3;
/// A random order is the best of so many.
const DRAWS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Seed {
    /// The order of declaration or Sloan's, whichever fewer events cross.
    Quick,
    Declaration,
    Force,
    Sloan,
    Random,
}

/// Where an order starts from and, if it is sifted, how much the invariants weigh against the events.
type Recipe = (Seed, Option<f64>);

const RECIPES: [Recipe; 6] = [
    (Seed::Quick, None),
    (Seed::Force, Some(1.0)),
    (Seed::Sloan, Some(1.0)),
    (Seed::Sloan, Some(0.0)),
    (Seed::Declaration, Some(1.0)),
    (Seed::Declaration, None),
];
const LATER_RECIPES: [Recipe; 3] = [(Seed::Random, Some(1.0)), (Seed::Random, Some(0.0)), (Seed::Random, Some(4.0))];

pub struct Layouts<'a> {
    facts: &'a Facts,
    meter: Meter<'a>,
    net: Rc<Net<'a>>,
    /// With the file's units as groups, with the groups that a search finds, and with none. One that
    /// repeats another, or that has overflowed, is `None`.
    encodings: Vec<Option<Orders<'a>>>,
    turn: usize,
    made: usize,
    /// The last order upside down, which comes next.
    reversed: Option<Layout<'a>>,
    random: fastrand::Rng,
}

/// What the orders of one encoding are made from.
struct Orders<'a> {
    encoding: Rc<Encoding<'a>>,
    /// The distinct sets of variables that transitions have.
    supports: Vec<Vec<usize>>,
    events: Hypergraph,
    invariants: OnceCell<Invariants>,
    known: FxHashSet<Vec<usize>>,
}

impl<'a> Layouts<'a> {
    pub fn new(facts: &'a Facts, sizes: &'a [u32], budget: &'a Budget) -> Result<Self, Stopped> {
        let meter = Meter::new(budget);
        let (net, random) = (Rc::new(Net::new(facts.network(), sizes, &meter)?), fastrand::Rng::with_seed(0));
        Ok(Self { facts, meter, net, encodings: Vec::new(), turn: 0, made: 0, reversed: None, random })
    }

    /// How often [`Self::next`] has been called.
    pub fn made(&self) -> usize {
        self.made
    }

    /// `None` where a recipe gives an order that has been tried.
    pub fn next(&mut self) -> Result<Option<Layout<'a>>, Stopped> {
        self.made += 1;
        if let Some(layout) = self.reversed.take() {
            return Ok(Some(layout));
        }
        loop {
            let (round, number) = (self.turn / 3, self.turn % 3);
            self.turn += 1;
            if round == 0 {
                self.encode()?;
            }
            // Places seldom do better one by one, so they get every other recipe if there are groups.
            let has_groups = self.encodings.iter().take(2).any(Option::is_some);
            let Some(orders) = self.encodings[number].as_mut().filter(|_| number < 2 || !has_groups || round % 2 == 1)
            else {
                continue;
            };
            let recipe = RECIPES.get(round).unwrap_or(&LATER_RECIPES[round % LATER_RECIPES.len()]);
            let order = orders.make(*recipe, self.facts, &mut self.random, &self.meter)?;
            if !orders.known.insert(order.clone()) {
                return Ok(None);
            }
            let layout = Layout::new(Rc::clone(&orders.encoding), order);
            self.reversed = Some(Layout { order: layout.order.iter().rev().copied().collect(), ..layout.clone() });
            return Ok(Some(layout));
        }
    }

    fn encode(&mut self) -> Result<(), Stopped> {
        let groups = match self.encodings.len() {
            0 => self.net.network.units.clone(),
            1 => exclusive_sets(&self.net),
            _ => Vec::new(),
        };
        let mut orders = None;
        if self.encodings.len() == 2 || groups.iter().any(|group| group.len() > 1) {
            let encoding = Encoding::new(&self.net, &groups, &self.meter)?;
            let variables =
                |encoding: &Encoding| encoding.readings.iter().map(|reading| reading.variable()).collect_vec();
            let is_known =
                self.encodings.iter().flatten().any(|known| variables(&known.encoding) == variables(&encoding));
            orders = (self.encodings.len() == 2 || !is_known).then(|| Orders::new(encoding));
        }
        self.encodings.push(orders);
        Ok(())
    }

    /// Makes no more layouts with an encoding whose groups have turned out to be wrong.
    pub fn give_up(&mut self, encoding: &Rc<Encoding<'a>>) {
        self.reversed.take_if(|layout| Rc::ptr_eq(&layout.encoding, encoding));
        for orders in &mut self.encodings {
            orders.take_if(|orders| Rc::ptr_eq(&orders.encoding, encoding));
        }
    }
}

impl<'a> Orders<'a> {
    fn new(encoding: Encoding<'a>) -> Self {
        let supports = (0..encoding.actions.len()).map(|transition| encoding.support(transition));
        let supports = supports.filter(|support| !support.is_empty()).sorted_unstable().dedup().collect_vec();
        let events = Hypergraph::new(encoding.variables.len(), supports.iter().map(|support| (support.clone(), 1.0)));
        Self { encoding: encoding.into(), supports, events, invariants: OnceCell::new(), known: FxHashSet::default() }
    }

    fn make(
        &self,
        (seed, share): Recipe,
        facts: &Facts,
        random: &mut fastrand::Rng,
        meter: &Meter,
    ) -> Result<Vec<usize>, Stopped> {
        let mut drawn = Vec::new();
        for _ in 0..if matches!(seed, Seed::Random) { DRAWS } else { 1 } {
            let mut order = (0..self.encoding.variables.len()).collect_vec();
            order = match seed {
                Seed::Quick => {
                    let sloan = self.events.sloan(meter)?;
                    if self.events.crossings(&sloan) < self.events.crossings(&order) { sloan } else { order }
                }
                Seed::Declaration => order,
                Seed::Force => self.events.force(order, meter)?,
                Seed::Sloan => self.events.sloan(meter)?,
                Seed::Random => {
                    random.shuffle(&mut order);
                    self.events.force(order, meter)?
                }
            };
            let score = share.map(|share| self.sift(&mut order, share, facts, meter)).transpose()?;
            drawn.push((score.unwrap_or(0.0), order));
        }
        let (_, mut order) = drawn.into_iter().min_by(|one, other| one.0.total_cmp(&other.0)).expect("one was drawn");
        self.orient(&mut order);
        Ok(order)
    }

    /// Returns a score, of which less is better. The invariants weigh `share` times as much as the events in all.
    fn sift(&self, order: &mut [usize], share: f64, facts: &Facts, meter: &Meter) -> Result<f64, Stopped> {
        let (effort, mut score) = (EFFORT + EFFORT_PER_MEMBER * self.events.size(), 0.0);
        if share == 0.0 {
            self.events.sift(order, effort, meter)?;
            return Ok(self.events.crossings(order));
        }
        let invariants = self.invariants.get_or_init(|| Invariants::new(&self.encoding, facts.invariants().sums()));
        for _ in 0..PASSES {
            let rows = invariants.shortest(order, effort, meter)?;
            let weight = share * self.supports.len() as f64 / rows.len().max(1) as f64;
            let edges = self.supports.iter().map(|support| (support.clone(), 1.0));
            let graph = Hypergraph::new(order.len(), edges.chain(rows.into_iter().map(|row| (row, weight))));
            graph.sift(order, effort, meter)?;
            score = graph.crossings(order);
        }
        Ok(score)
    }

    /// Turns an order so that events begin as low as they can, where saturation is cheapest.
    fn orient(&self, order: &mut [usize]) {
        let positions = positions(order);
        let extents = self.supports.iter().map(|support| extent(support.iter().copied(), &positions));
        let (above, below) =
            extents.fold((0, 0), |(above, below), (first, last)| (above + first, below + order.len() - 1 - last));
        if below > above {
            order.reverse();
        }
    }
}
