//! A run in compact form.

use itertools::Itertools;

use crate::model::{Network, PlaceId, Step};

/// How often part of a run is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounds {
    Times(i64),
    Forever,
}

/// Steps that are taken `times` times over.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub steps: Vec<Step>,
    /// At least 1.
    pub times: i64,
}

impl Block {
    pub fn once(steps: Vec<Step>) -> Self {
        Self { steps, times: 1 }
    }
}

/// A run that is claimed to answer a query, cut where the scenario's intervals end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Witness {
    /// Which of `Query::scenarios` it fits; 0 for a temporal query.
    pub scenario: usize,
    /// The values of the network's parameters, as for `Marking::initial`.
    pub parameters: Vec<(PlaceId, i64)>,
    /// One entry per interval; a single entry for a temporal query.
    pub intervals: Vec<Vec<Block>>,
    /// Repeated for ever after the intervals. For a bound, it raises the objective each time.
    pub cycle: Vec<Step>,
    /// Only for a bound with a cycle: the way from the cycle to the last interval's condition.
    pub exit: Vec<Block>,
}

impl Witness {
    /// A finite run of one interval.
    pub fn of_steps(steps: Vec<Step>) -> Self {
        Self { intervals: vec![vec![Block::once(steps)]], ..Self::default() }
    }

    /// The same run as one interval, as a temporal query has it.
    pub fn uncut(self) -> Self {
        Self { scenario: 0, intervals: vec![self.intervals.concat()], ..self }
    }

    /// The blocks before the cycle.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.intervals.iter().flatten()
    }

    /// The number of steps in those blocks, with their repetitions.
    pub fn length(&self) -> i128 {
        self.blocks().map(|block| i128::from(block.times) * block.steps.len() as i128).sum()
    }

    /// The run as reports print it: `a (b c)^1000 (d e)^forever`.
    pub fn text(&self, network: &Network) -> String {
        let prefix = blocks_text(network, self.blocks());
        if self.cycle.is_empty() {
            return prefix;
        }
        let gap = if prefix.is_empty() { "" } else { " " };
        format!("{prefix}{gap}({})^forever", names(network, &self.cycle))
    }
}

/// Blocks as reports print them.
pub fn blocks_text<'a>(network: &Network, blocks: impl IntoIterator<Item = &'a Block>) -> String {
    let texts = blocks.into_iter().filter(|block| !block.steps.is_empty()).map(|block| match block.times {
        1 => names(network, &block.steps),
        times => format!("({})^{times}", names(network, &block.steps)),
    });
    texts.format(" ").to_string()
}

fn names(network: &Network, steps: &[Step]) -> String {
    steps.iter().map(|step| &network.event(step.event).name).join(" ")
}
