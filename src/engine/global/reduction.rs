//! Reductions that keep liveness and boundedness (Berthelot 1986; Murata 1989), and so a workflow net's soundness.
//! If every transition of the reduced net can fire, so can every one of the original.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;
use std::sync::Arc;

use itertools::{Itertools, chain, iproduct};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::structure::{given, is_plain};
use crate::engine::Budget;
use crate::model::trace::{Block, Witness, replay_run};
use crate::model::{Counter, Effect, Event, EventId, Network, PlaceId, Step};

/// A net with a larger number is left as it is, and no rule makes one, so that no sum can overflow.
const LARGEST: i64 = 1 << 40;
/// The most steps that one transition may stand for.
const LONGEST_RECIPE: usize = 1 << 22;
/// A rule may copy so many more arcs than it removes.
const MOST_GROWTH: usize = 4;
/// The rules may visit each arc so many times.
const EFFORT: usize = 200;

pub(super) struct Reduction {
    pub network: Arc<Network>,
    /// The new number of the place that was to be kept.
    pub kept: Option<PlaceId>,
    original: Arc<Network>,
    recipes: Vec<Recipe>,
    /// By event of the reduced net. Empty if that is the original.
    recipe_of: Vec<usize>,
    /// What has been fired, and how often, to give the reduced net's first marking.
    opening: Vec<(usize, i64)>,
}

/// The original's steps that a transition stands for.
#[derive(Clone, Copy)]
enum Recipe {
    Event(EventId),
    Sequence(usize, usize),
}

/// The weights of a node's arcs, by the node at their other end.
type Arcs = BTreeMap<usize, i64>;

#[derive(Clone, Default)]
struct Node {
    inputs: Arcs,
    outputs: Arcs,
    is_gone: bool,
    is_queued: bool,
    /// Of a place.
    tokens: i64,
    /// Of a transition, with its length in steps.
    recipe: (usize, usize),
}

/// The places, and then the transitions.
struct Graph {
    nodes: Vec<Node>,
    places: usize,
    transitions_left: usize,
    kept: Option<usize>,
    queue: VecDeque<usize>,
    /// A node that had arcs with this hash when it was last looked at.
    by_arcs: FxHashMap<u64, usize>,
    recipes: Vec<Recipe>,
    opening: Vec<(usize, i64)>,
    effort: usize,
}

impl Reduction {
    /// A net that is not plain stays as it is.
    pub fn new(original: &Arc<Network>, kept: Option<PlaceId>, budget: &Budget) -> Self {
        let (network, original) = (Arc::clone(original), Arc::clone(original));
        let Some(mut graph) = Graph::new(&original, kept) else {
            return Self { network, kept, original, recipes: Vec::new(), recipe_of: Vec::new(), opening: Vec::new() };
        };
        graph.reduce(budget);
        let (mut numbers, mut counters) = (vec![PlaceId(0); graph.places], Vec::new());
        let (mut events, mut recipe_of) = (Vec::new(), Vec::new());
        for (index, node) in graph.nodes.iter().enumerate().filter(|(_, node)| !node.is_gone) {
            if index < graph.places {
                numbers[index] = PlaceId::new(counters.len());
                counters.push(Counter { name: format!("p{index}"), initial: node.tokens });
                continue;
            }
            let effect = |place: &usize| {
                let [taken, given] = [&node.inputs, &node.outputs].map(|arcs| arcs.get(place).copied().unwrap_or(0));
                Effect { counter: numbers[*place], at_least: taken, at_most: None, change: given - taken }
            };
            let effects = node.inputs.keys().merge(node.outputs.keys()).dedup().map(effect).collect();
            events.push(Event { name: format!("t{index}"), effects, ..Event::default() });
            recipe_of.push(node.recipe.0);
        }
        let (network, kept) =
            (Arc::new(Network::new(events, Vec::new(), counters)), kept.map(|old| numbers[old.index()]));
        Self { network, kept, original, recipes: graph.recipes, recipe_of, opening: graph.opening }
    }

    /// The run of the original that a run of the reduced net stands for, up to any cycle. If the reduced net is
    /// stuck there and the original soon is too, the run goes on until then.
    pub fn lift(&self, run: Witness, budget: &Budget) -> Witness {
        if self.recipe_of.is_empty() {
            return run;
        }
        let opening = self.opening.iter().map(|&(recipe, times)| Block { steps: self.steps(vec![recipe]), times });
        let blocks = run.blocks().map(|block| Block {
            steps: self.steps(block.steps.iter().rev().map(|step| self.recipe_of[step.event.index()]).collect()),
            times: block.times,
        });
        let blocks = chain(opening, blocks).filter(|block| !block.steps.is_empty()).collect();
        let mut lifted = Witness { intervals: vec![blocks], ..Witness::default() };
        if replay_run(&self.network, &run).is_ok_and(|end| end.marking.is_stuck(&self.network)) {
            let last = self.put_off_steps(&lifted, budget).filter(|steps| !steps.is_empty());
            lifted.intervals[0].extend(last.map(Block::once));
        }
        lifted
    }

    /// The recipes are given last first.
    fn steps(&self, mut pending: Vec<usize>) -> Vec<Step> {
        let mut steps = Vec::new();
        while let Some(recipe) = pending.pop() {
            match self.recipes[recipe] {
                Recipe::Event(event) => steps.push(Step { event, moves: <_>::default() }),
                Recipe::Sequence(first, second) => pending.extend([second, first]),
            }
        }
        steps
    }

    fn put_off_steps(&self, run: &Witness, budget: &Budget) -> Option<Vec<Step>> {
        let end = replay_run(&self.original, run).ok()?.marking;
        let later = self.original.with_tokens(&end.tokens);
        let (steps, end) = super::walks::random_run(&later, 4 * later.size(), 0, budget)?;
        end.is_stuck(&later).then_some(steps)
    }
}

impl Graph {
    fn new(network: &Network, kept: Option<PlaceId>) -> Option<Self> {
        let effects = || network.events().iter().flat_map(|event| &event.effects);
        let tokens = network.counters().iter().map(|counter| counter.initial);
        if !is_plain(network)
            || chain(tokens.clone(), effects().map(|one| one.at_least.max(given(one)))).any(|number| number > LARGEST)
        {
            return None;
        }
        let mut graph = Self {
            nodes: tokens.map(|tokens| Node { tokens, ..Node::default() }).collect(),
            places: network.place_count(),
            transitions_left: network.events().len(),
            kept: kept.map(PlaceId::index),
            queue: VecDeque::new(),
            by_arcs: FxHashMap::default(),
            recipes: network.event_ids().map(Recipe::Event).collect(),
            opening: Vec::new(),
            effort: EFFORT * (network.size() + effects().count()),
        };
        for (number, event) in network.events().iter().enumerate() {
            graph.nodes.push(Node { recipe: (number, 1), ..Node::default() });
            for effect in &event.effects {
                graph.add_arc(effect.counter.index(), graph.places + number, effect.at_least);
                graph.add_arc(graph.places + number, effect.counter.index(), given(effect));
            }
        }
        Some(graph)
    }

    /// A change puts the nodes that it touches in the queue. A last pass over all finds what that has missed.
    fn reduce(&mut self, budget: &Budget) {
        let (mut has_changed, mut visits) = (true, 0);
        while std::mem::take(&mut has_changed) {
            (0..self.nodes.len()).for_each(|node| self.enqueue(node));
            while let Some(node) = self.queue.pop_front() {
                visits += 1;
                if self.effort == 0 || visits % 256 == 0 && !budget.proceed() {
                    return;
                }
                self.nodes[node].is_queued = false;
                if !self.nodes[node].is_gone {
                    self.effort = self.effort.saturating_sub(1 + self.degree(node));
                    has_changed |=
                        if node < self.places { self.visit_place(node) } else { self.visit_transition(node) };
                }
            }
        }
    }

    fn visit_place(&mut self, place: usize) -> bool {
        let Node { inputs, outputs, tokens, .. } = &self.nodes[place];
        if Some(place) == self.kept {
            return false;
        }
        // Such a place never holds anything up. A workflow net has none, so its tokens do not matter.
        let is_constant = inputs == outputs && outputs.values().all(|weight| weight <= tokens);
        if self.kept.is_none() && (is_constant || outputs.is_empty()) {
            self.remove(place);
            return true;
        }
        self.agglomerate(place) || self.merge_duplicate(place)
    }

    fn visit_transition(&mut self, transition: usize) -> bool {
        if self.is_needless_loop(transition) {
            self.remove(transition);
            return true;
        }
        let Node { inputs, outputs, .. } = &self.nodes[transition];
        for place in [inputs, outputs].map(|arcs| arcs.keys().copied().exactly_one().ok()).into_iter().flatten() {
            self.enqueue(place);
        }
        self.merge_duplicate(transition)
    }

    /// It changes nothing, and is enabled whenever some other transition is.
    fn is_needless_loop(&self, transition: usize) -> bool {
        let Node { inputs, outputs, .. } = &self.nodes[transition];
        let needs_more = |other: usize| {
            other != transition
                && inputs.iter().all(|(place, weight)| self.nodes[other].inputs.get(place) >= Some(weight))
        };
        inputs == outputs
            && inputs.keys().next().map_or(self.transitions_left > 1, |&place| {
                self.nodes[place].outputs.keys().take(16).any(|&other| needs_more(other))
            })
    }

    /// Of two places with the same arcs, the fuller never holds anything up. Two such transitions are one.
    fn merge_duplicate(&mut self, node: usize) -> bool {
        let own = &self.nodes[node];
        let hash = FxBuildHasher.hash_one((node < self.places, &own.inputs, &own.outputs));
        let Some(other) = self.by_arcs.insert(hash, node).filter(|&other| other != node) else { return false };
        let twin = &self.nodes[other];
        if twin.is_gone
            || (other < self.places) != (node < self.places)
            || twin.inputs != own.inputs
            || twin.outputs != own.outputs
        {
            return false;
        }
        let (kept, dropped) =
            if (twin.tokens, twin.recipe.1) <= (own.tokens, own.recipe.1) { (other, node) } else { (node, other) };
        self.by_arcs.insert(hash, kept);
        self.remove(dropped);
        true
    }

    /// Removes a place by joining each transition that fills it to each that empties it. Either the takers need
    /// nothing else, and so may fire at once; or the one giver does nothing else and has no rival, and so may wait.
    fn agglomerate(&mut self, place: usize) -> bool {
        let Node { inputs, outputs, tokens, .. } = &self.nodes[place];
        let is_simple = chain(inputs.values(), outputs.values()).all(|&weight| weight == 1)
            && !inputs.keys().any(|giver| outputs.contains_key(giver));
        if inputs.is_empty() || outputs.is_empty() || !is_simple {
            return false;
        }
        let (givers, takers, tokens) =
            (inputs.keys().copied().collect_vec(), outputs.keys().copied().collect_vec(), *tokens);
        let takers_are_free = takers.iter().all(|&taker| self.nodes[taker].inputs.len() == 1);
        let giver_can_wait = || {
            let Node { inputs, outputs, .. } = &self.nodes[givers[0]];
            outputs.len() == 1 && !inputs.is_empty() && inputs.keys().all(|&input| self.nodes[input].outputs.len() == 1)
        };
        let is_valid = takers_are_free && (tokens == 0 || takers.len() == 1)
            || givers.len() == 1 && tokens == 0 && giver_can_wait();
        if !is_valid || !self.is_worthwhile(&givers, &takers, tokens) {
            return false;
        }
        if tokens > 0 {
            self.opening.push((self.nodes[takers[0]].recipe.0, tokens));
            for (output, weight) in self.nodes[takers[0]].outputs.clone() {
                self.nodes[output].tokens += weight * tokens;
            }
        }
        self.remove(place);
        // The side with more transitions, or else more arcs, stays in place.
        let extends_givers = (givers.len(), self.degree(givers[0])) >= (takers.len(), self.degree(takers[0]));
        let (hosts, guests) = if extends_givers { (givers, takers) } else { (takers, givers) };
        for (&host, (position, &guest)) in iproduct!(&hosts, guests.iter().enumerate()) {
            let joined = if position + 1 == guests.len() { host } else { self.copy(host) };
            self.absorb(joined, guest);
            let ((first, steps), (second, more)) = (self.nodes[host].recipe, self.nodes[guest].recipe);
            self.recipes.push(if extends_givers {
                Recipe::Sequence(first, second)
            } else {
                Recipe::Sequence(second, first)
            });
            self.nodes[joined].recipe = (self.recipes.len() - 1, steps + more);
        }
        guests.into_iter().for_each(|guest| self.remove(guest));
        true
    }

    /// Whether joining keeps the net small, and its numbers within their limits.
    fn is_worthwhile(&self, givers: &[usize], takers: &[usize], tokens: i64) -> bool {
        let arcs = |side: &[usize]| side.iter().map(|&transition| self.degree(transition) - 1).sum::<usize>();
        let (given, taken) = (arcs(givers), arcs(takers));
        if given * takers.len() + taken * givers.len() > given + taken + givers.len() + takers.len() + MOST_GROWTH
            || givers.len().min(takers.len()) > 2
        {
            return false;
        }
        let fits = |(&giver, &taker): (&usize, &usize)| {
            let [few, many] =
                [giver, taker].into_iter().sorted_by_key(|&one| self.degree(one)).collect_array().expect("two");
            let (few, many) = (&self.nodes[few], &self.nodes[many]);
            few.recipe.1 + many.recipe.1 <= LONGEST_RECIPE
                && few.outputs.iter().all(|(place, weight)| weight + many.outputs.get(place).unwrap_or(&0) <= LARGEST)
        };
        let can_fire = |(&place, &weight): (&usize, &i64)| weight <= (LARGEST - self.nodes[place].tokens) / tokens;
        iproduct!(givers, takers).all(fits) && (tokens == 0 || self.nodes[takers[0]].outputs.iter().all(can_fire))
    }

    fn copy(&mut self, transition: usize) -> usize {
        self.nodes.push(Node::default());
        self.transitions_left += 1;
        self.absorb(self.nodes.len() - 1, transition);
        self.nodes.len() - 1
    }

    fn absorb(&mut self, host: usize, guest: usize) {
        let Node { inputs, outputs, .. } = self.nodes[guest].clone();
        inputs.into_iter().for_each(|(place, weight)| self.add_arc(place, host, weight));
        outputs.into_iter().for_each(|(place, weight)| self.add_arc(host, place, weight));
        self.enqueue(host);
    }

    fn add_arc(&mut self, from: usize, to: usize, weight: i64) {
        if weight > 0 {
            *self.nodes[from].outputs.entry(to).or_default() += weight;
            *self.nodes[to].inputs.entry(from).or_default() += weight;
        }
    }

    fn remove(&mut self, node: usize) {
        let Node { inputs, outputs, .. } =
            std::mem::replace(&mut self.nodes[node], Node { is_gone: true, ..Node::default() });
        self.transitions_left -= usize::from(node >= self.places);
        for neighbour in chain(inputs.into_keys(), outputs.into_keys()) {
            self.nodes[neighbour].inputs.remove(&node);
            self.nodes[neighbour].outputs.remove(&node);
            self.enqueue(neighbour);
        }
    }

    fn degree(&self, node: usize) -> usize {
        self.nodes[node].inputs.len() + self.nodes[node].outputs.len()
    }

    fn enqueue(&mut self, node: usize) {
        if !self.nodes[node].is_gone && !std::mem::replace(&mut self.nodes[node].is_queued, true) {
            self.queue.push_back(node);
        }
    }
}
