//! The run that shows a CTL verdict, as far as one run can.

use itertools::Itertools;

use super::labels::{Formula, Labeller};
use crate::engine::Stopped;
use crate::engine::explicit::graph::{Assumption, Cycles, Graph, Hop, ProductGraph};
use crate::engine::explicit::space::{Node, ROOT};
use crate::model::Paths;
use crate::model::trace::Witness;

/// A run from the initial state, where the formula surely has this truth value. There is none if
/// the verdict rests on every path.
pub fn illustrate(
    graph: &Graph,
    labeller: &Labeller,
    formula: &Formula,
    truth: bool,
) -> Result<Option<Witness>, Stopped> {
    let mut illustration =
        Illustration { graph, labeller, at: ROOT, stem: Vec::new(), cycle: Vec::new(), has_run: false };
    illustration.follow(formula, truth)?;
    let steps = |hops| graph.digraph.steps(&graph.space, hops);
    Ok(illustration
        .has_run
        .then(|| Witness { cycle: steps(&illustration.cycle), ..Witness::of_steps(steps(&illustration.stem)) }))
}

struct Illustration<'a> {
    graph: &'a Graph<'a>,
    labeller: &'a Labeller<'a>,
    at: Node,
    stem: Vec<Hop>,
    cycle: Vec<Hop>,
    has_run: bool,
}

impl Illustration<'_> {
    fn walk(&mut self, path: Vec<Hop>) {
        self.at = path.last().map_or(self.at, |hop| hop.edge.to);
        self.stem.extend(path);
        self.has_run = true;
    }

    /// Extends the run to show why the formula has this truth value where the run now is.
    fn follow(&mut self, formula: &Formula, truth: bool) -> Result<(), Stopped> {
        let (labeller, digraph) = (self.labeller, &self.graph.digraph);
        let surely = |formula, truth| {
            let states = labeller.surely(formula, truth)?;
            Ok::<_, Stopped>(move |node| labeller.graph.has(&states, node))
        };
        match (formula, truth) {
            (Formula::Not(inner), _) => self.follow(inner, !truth)?,
            (Formula::Join(conjunction, parts), _) if *conjunction == truth => {
                if let Ok(only) = parts.iter().filter(|part| part.is_temporal()).exactly_one() {
                    self.follow(only, truth)?;
                }
            }
            (Formula::Join(_, parts), _) => {
                for part in parts.iter().sorted_by_key(|part| part.is_temporal()) {
                    if surely(part, truth)?(self.at) {
                        return self.follow(part, truth);
                    }
                }
            }
            (Formula::SomeNext(inner), true) => {
                let holds = surely(inner, true)?;
                self.walk(digraph.hops(self.at).find(|hop| holds(hop.edge.to)).into_iter().collect());
                self.follow(inner, true)?;
            }
            (Formula::Until(Paths::Some, left, right), true) => {
                let (on_the_way, arrived) = (surely(left, true)?, surely(right, true)?);
                let path =
                    digraph.path_to(self.at, |node| on_the_way(node) || arrived(node), &arrived, labeller.meter)?;
                self.walk(path.expect("the labels promise a path"));
                self.follow(right, true)?;
            }
            (Formula::Until(Paths::All, left, _), false) => {
                let (fails, breaks) = (surely(formula, false)?, surely(left, false)?);
                let is_end = |node| breaks(node) || digraph.edges(node).is_empty();
                if let Some(path) = digraph.path_to(self.at, &fails, is_end, labeller.meter)? {
                    self.walk(path);
                    return Ok(());
                }
                let mut cycles = Cycles::new(digraph, digraph, Assumption::None, labeller.meter)?;
                let failing: Vec<_> = digraph.expanded.iter().copied().filter(|&node| fails(node)).collect();
                cycles.components.split(&failing, labeller.meter)?;
                let path =
                    digraph.path_to(self.at, &fails, |node| cycles.components.is_cyclic(node), labeller.meter)?;
                self.walk(path.expect("a path that neither ends nor breaks off has a cycle"));
                self.cycle = cycles.tour(&[self.at], self.at)?;
            }
            _ => {}
        }
        Ok(())
    }
}
