//! Paths between states: shortest ones from a breadth-first search, and others from saturation itself.
//!
//! The layers of a breadth-first search can be far larger than the closure. So the other way repeats
//! the firings that built a node, whose results are in the cache, and finds the first that added the
//! state. That firing's source has the state before it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cache::Key;
use super::forest::Node;
use super::rules::START;
use super::saturation::Firing;
use super::{Forest, Halt, Level, Rule, Set, State};

/// The new values that one step gives.
pub type Changes = Vec<(Level, u32)>;

struct Tracer {
    state: State,
    /// From the last to the first.
    steps: Vec<Changes>,
    /// The firings that built a node, by their target and then in their order.
    histories: FxHashMap<Key, Rc<[Firing]>>,
}

impl Forest<'_> {
    /// Where a path within `care` from the set to `end` starts, and its steps. There must be one.
    pub fn path(&mut self, set: &Set, rule: Rule, care: &Set, end: State) -> Result<(State, Vec<Changes>), Halt> {
        let mut tracer = Tracer { state: end, steps: Vec::new(), histories: FxHashMap::default() };
        self.close_under(rule);
        self.operate(|forest| {
            // The histories hold nodes that nothing else does.
            let next_look = std::mem::replace(&mut forest.next_look, usize::MAX);
            let undone = forest.undo(&mut tracer, set.node(), START, care.node(), Vec::new());
            forest.next_look = next_look;
            undone.map(|_| set.node())
        })?;
        tracer.steps.reverse();
        Ok((tracer.state, tracer.steps))
    }

    /// Takes the tracer's state from the closure of a node's image back into the node. It adds what
    /// the rule's own step changed to `changes`, and returns them.
    fn undo(
        &mut self,
        tracer: &mut Tracer,
        mut node: Node,
        mut rule: Rule,
        mut care: Node,
        mut changes: Changes,
    ) -> Result<Changes, Halt> {
        while Self::trivial(node, rule, care).is_none() {
            let (level, history) = (self.level(node), self.history(tracer, node, rule, care)?);
            loop {
                let firing = self.first_to_add(&history, level, &tracer.state)?;
                tracer.state[level as usize] = firing.from;
                let change = (firing.from != firing.to).then_some((level, firing.to));
                if !firing.begins {
                    changes.extend(change);
                    (node, rule, care) = (firing.source, firing.rule, firing.care);
                    break;
                }
                let step = self.undo(tracer, firing.source, firing.rule, firing.care, change.into_iter().collect())?;
                tracer.steps.push(step);
            }
        }
        Ok(changes)
    }

    fn history(&mut self, tracer: &mut Tracer, node: Node, rule: Rule, care: Node) -> Result<Rc<[Firing]>, Halt> {
        if let Some(known) = tracer.histories.get(&[node, care, rule]) {
            return Ok(Rc::clone(known));
        }
        let mut firings = Vec::new();
        self.build(node, rule, care, |firing| firings.push(firing))?;
        firings.sort_by_key(|firing| firing.to);
        Ok(Rc::clone(tracer.histories.entry([node, care, rule]).or_insert(firings.into())))
    }

    fn first_to_add(&mut self, history: &[Firing], level: Level, state: &[u32]) -> Result<Firing, Halt> {
        let value = state[level as usize];
        let firings = &history[history.partition_point(|firing| firing.to < value)..];
        let firings = &firings[..firings.partition_point(|firing| firing.to == value)];
        let (last, earlier) = firings.split_last().expect("the state is in the closure");
        self.work.tick(4 + earlier.len() * (1 + level as usize / 16))?;
        Ok(*earlier.iter().find(|firing| self.leads_to(firing.result, state)).unwrap_or(last))
    }

    /// The same for a shortest path to any state of `goal`.
    pub fn shortest_path(
        &mut self,
        set: &Set,
        rule: Rule,
        care: &Set,
        goal: &Set,
        near: &[u32],
    ) -> Result<(State, Vec<Changes>), Halt> {
        let (mut layers, mut reached) = (Vec::new(), set.clone());
        let mut met = self.intersection(&reached, goal)?;
        while met.is_empty() {
            let next = self.image(&reached, rule, care)?;
            let more = self.union(&reached, &next)?;
            assert!(more != reached, "the goal is reachable");
            layers.push(std::mem::replace(&mut reached, more));
            met = self.intersection(&next, goal)?;
        }
        let (mut state, mut steps) = (self.pick(&met, near), Vec::new());
        for layer in layers.iter().rev() {
            let before = self.predecessor(&state, rule, layer)?;
            steps.push(Self::changes(&before, &state));
            state = before;
        }
        steps.reverse();
        Ok((state, steps))
    }

    /// A state of the set with a step to this one. There must be one.
    pub fn predecessor(&mut self, state: &[u32], rule: Rule, set: &Set) -> Result<State, Halt> {
        let target = self.singleton(state)?;
        let sources = self.preimage(&target, rule, set)?;
        Ok(self.pick(&sources, state))
    }

    pub fn changes(before: &[u32], after: &[u32]) -> Changes {
        (0..).zip(after.iter().copied()).filter(|&(level, value)| before[level as usize] != value).collect()
    }
}
