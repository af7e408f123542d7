//! LTL without fairness, by a depth-first search that merges components as it closes their cycles
//! (Couvreur 1999). It stops at the first component in which no `until` is pending on every edge.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

use crate::engine::buchi::{Buchi, SATISFIED, Transition};
use crate::engine::explicit::depth::{Cursor, Expander, Rounds};
use crate::engine::explicit::graph::{Assumption, Cycles, Digraph, Graph, NO_EVENT, ProductGraph};
use crate::engine::explicit::hints::Hint;
use crate::engine::explicit::instance::{Instance, Storage, Task};
use crate::engine::explicit::space::{Edge, Node, ROOT, Store};
use crate::engine::explicit::termination::ltl_of_ending_runs;
use crate::engine::meter::reserve;
use crate::engine::{Meter, Stopped};
use crate::model::trace::Witness;
use crate::model::{Condition, Fairness, LtlQuery, Query, Step};

/// A pump is looked for among so many steps at the start of a round's last path.
const LONGEST_STEM: usize = 256;

pub struct OnTheFly<'a> {
    index: usize,
    query: &'a LtlQuery,
    buchi: Buchi,
    rounds: Rounds,
}

impl<'a> OnTheFly<'a> {
    /// `None` if the query assumes fairness.
    pub fn new(index: usize, query: &'a LtlQuery, instance: &Instance) -> Option<Self> {
        let is_plain = query.fairness == Fairness::None && !query.fair_choice;
        is_plain.then(|| Self { index, query, buchi: automaton(query, instance), rounds: Rounds::default() })
    }
}

fn automaton(query: &LtlQuery, instance: &Instance) -> Buchi {
    if instance.always_ends() {
        Buchi::of_negation(&LtlQuery { formula: ltl_of_ending_runs(&query.formula.simplified()), ..*query })
    } else {
        Buchi::of_negation(query)
    }
}

impl<'a> Task<'a> for OnTheFly<'a> {
    fn checks(&self) -> Vec<usize> {
        vec![self.index]
    }

    fn storage(&self) -> Storage {
        Storage::Rounds
    }

    fn advance(&mut self, _: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        if let Query::Ltl(query) = &instance.ledger.check(self.index).query
            && !std::ptr::eq(query, self.query)
        {
            (self.query, self.buchi) = (query, automaton(query, instance));
        }
        let (seed, work) = self.rounds.next(instance.network.events().len());
        let mut expander = Expander::new(instance.packed(), seed, work);
        let conditions = self.buchi.terms.conditions.iter().chain([&Condition::Stuck]);
        let hints: Vec<_> = conditions.filter_map(|condition| instance.hints.get(condition)).collect();
        let hint = hints.get(expander.rng.usize(..=hints.len() * 3 / 2)).cloned().unwrap_or_default();
        let work = work + hint.len() * expander.state_cost();
        let mut search = Search {
            expander,
            hint,
            buchi: &mut self.buchi,
            meter: &instance.meter,
            keys: Store::new(2),
            is_closed: FixedBitSet::new(),
            path: Vec::new(),
            open: Vec::new(),
            roots: Vec::new(),
            links: Vec::new(),
        };
        let outcome = search.run(self.index, instance, work);
        instance.keep_layout(&search.expander.space);
        Ok(!self.rounds.survive(outcome)?)
    }
}

/// A node on the path from the root.
struct Frame {
    node: Node,
    cursor: Cursor,
    transitions: Rc<[Transition]>,
    /// The step of the network that is being tried, and with how many of the transitions it has been.
    edge: Option<Edge>,
    paired: usize,
}

/// The first node of a component that is still open.
struct Root {
    node: Node,
    /// The set of untils that is pending on the edge into it, and on every edge inside it, if any.
    entering: u32,
    inside: Option<u32>,
    first_link: usize,
}

/// An edge of the search tree, or one that merged components or fulfilled an until.
#[derive(Clone, Copy)]
struct Link {
    from: Node,
    edge: Edge,
    pending: u32,
}

struct Search<'a, 'b> {
    expander: Expander<'a>,
    hint: Hint,
    buchi: &'b mut Buchi,
    meter: &'b Meter<'b>,
    /// As in the search of the state graph. Nodes are numbered in the order of their visits.
    keys: Store,
    is_closed: FixedBitSet,
    path: Vec<Frame>,
    /// The nodes of the open components, and the links among them.
    open: Vec<Node>,
    links: Vec<Link>,
    roots: Vec<Root>,
}

impl Search<'_, '_> {
    /// Says whether the check is settled.
    fn run(&mut self, index: usize, instance: &Instance, work: usize) -> Result<bool, Stopped> {
        let end = self.meter.done() + work;
        self.keys.insert(&[ROOT.into(), self.buchi.initial.into()]);
        self.enter(ROOT, 0)?;
        let mut tries_prefix = true;
        while let Some(frame) = self.path.last() {
            let (from, states) = (frame.node, self.expander.space.store.len());
            if self.meter.done() > end {
                let stem = Witness::of_steps(self.steps(LONGEST_STEM));
                return Ok(instance.propose_pump(index, &stem, None, states));
            }
            if frame.transitions.iter().any(|transition| transition.to == SATISFIED)
                && std::mem::take(&mut tries_prefix)
                && instance.propose(index, Witness::of_steps(self.steps(usize::MAX)), states).is_ok()
            {
                return Ok(true);
            }
            let Some((edge, transition)) = self.next()? else {
                self.leave();
                continue;
            };
            self.keys.reserve(1, self.meter.budget)?;
            let position = u64::from(self.buchi.event_valuation(edge.event)) << 32 | u64::from(edge.to);
            let (to, is_new) = self.keys.insert(&[position, transition.to.into()]);
            let link = Link { from, edge: Edge { to, ..edge }, pending: transition.pending };
            if is_new {
                self.links.push(link);
                self.enter(to, transition.pending)?;
            } else if !self.is_closed.contains(to as usize) && self.merge(link) {
                instance.offer(index, self.lasso()?, states);
                return Ok(true);
            }
        }
        instance.decided(index, true, None, self.expander.space.store.len());
        Ok(true)
    }

    fn enter(&mut self, node: Node, entering: u32) -> Result<(), Stopped> {
        let &[position, obligations] = self.keys.get(node) else { unreachable!("keys have two words") };
        let (state, meter) = (position as Node, self.meter);
        let valuation =
            self.buchi.valuation(obligations as u32, |condition| self.expander.holds(state, condition, meter))?;
        let transitions = self.buchi.transitions(obligations as u32, (valuation, (position >> 32) as u32), meter)?;
        // A run that ends stays in its last state.
        let edge = self.expander.is_end(state, meter)?.then_some(Edge { event: NO_EVENT, to: state });
        let used = self.path.last().map_or(0, |parent| parent.cursor.hinted());
        reserve(&mut self.path, 1, meter.budget)?;
        reserve(&mut self.links, 2, meter.budget)?;
        self.path.push(Frame {
            node,
            cursor: self.expander.cursor(state, (&self.hint, used), meter)?,
            transitions,
            edge,
            paired: 0,
        });
        self.roots.push(Root { node, entering, inside: None, first_link: self.links.len().saturating_sub(1) });
        self.open.push(node);
        meter.tick(8)
    }

    /// The next edge of the product from the end of the path.
    fn next(&mut self) -> Result<Option<(Edge, Transition)>, Stopped> {
        let Some(frame) = self.path.last_mut().filter(|frame| !frame.transitions.is_empty()) else { return Ok(None) };
        if frame.edge.is_none() || frame.paired == frame.transitions.len() {
            (frame.edge, frame.paired) = (self.expander.next(&mut frame.cursor, self.meter)?, 0);
        }
        frame.paired += 1;
        Ok(frame.edge.map(|edge| (edge, frame.transitions[frame.paired - 1])))
    }

    fn leave(&mut self) {
        let node = self.path.pop().map(|frame| frame.node);
        if let Some(root) = self.roots.pop_if(|root| Some(root.node) == node) {
            self.links.truncate(root.first_link);
            while let Some(member) = self.open.pop_if(|member| *member >= root.node) {
                self.is_closed.grow_and_insert(member as usize);
            }
        }
    }

    /// Joins the components on the cycle that a link closes, and says whether the result is accepting.
    fn merge(&mut self, link: Link) -> bool {
        let (mut common, mut is_needed) = (link.pending, false);
        while let Some(root) = self.roots.pop_if(|root| root.node > link.edge.to) {
            common = self.buchi.intersection(common, root.entering);
            common = self.buchi.intersection(common, root.inside.unwrap_or(common));
            is_needed = true;
        }
        let root = self.roots.last_mut().expect("an open node is in an open component");
        common = self.buchi.intersection(common, root.inside.unwrap_or(common));
        if root.inside.replace(common) != Some(common) || is_needed {
            self.links.push(link);
        }
        self.buchi.sets.get(common).is_empty()
    }

    /// The first steps of the path.
    fn steps(&self, most: usize) -> Vec<Step> {
        let taken = self.path[..self.path.len() - 1].iter().take(most);
        let edges =
            taken.filter_map(|frame| Some((frame.cursor.node, frame.edge.filter(|edge| edge.event != NO_EVENT)?)));
        edges.map(|(from, edge)| self.expander.space.step(from, edge)).collect()
    }

    /// An accepted lasso among the links.
    fn lasso(&mut self) -> Result<Witness, Stopped> {
        self.links.sort_by_key(|link| link.from);
        let mut digraph = Digraph::default();
        for links in self.links.chunk_by(|one, next| one.from == next.from) {
            let edges: Vec<_> = links.iter().map(|link| link.edge).collect();
            digraph.expand(links[0].from, &edges, self.keys.len(), self.meter)?;
        }
        let product = Links { search: self, digraph };
        let mut cycles = Cycles::new(&product, &product.digraph, Assumption::None, self.meter)?;
        let accepting = cycles.fair_sets(&product.digraph.expanded)?;
        let (stem, cycle) = cycles.lasso(ROOT, |_| true, &accepting[0])?;
        let steps = |hops| product.steps(&self.expander.space, hops);
        Ok(Witness { cycle: steps(&cycle), ..Witness::of_steps(steps(&stem)) })
    }
}

struct Links<'a> {
    search: &'a Search<'a, 'a>,
    digraph: Digraph,
}

impl ProductGraph for Links<'_> {
    fn digraph(&self) -> &Digraph {
        &self.digraph
    }

    fn state(&self, node: Node) -> Node {
        self.search.keys.get(node)[0] as Node
    }

    fn pending(&self, position: usize) -> &[u32] {
        self.search.buchi.sets.get(self.search.links[position].pending)
    }
}
