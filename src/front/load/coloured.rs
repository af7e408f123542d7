//! A coloured net is asked through plain ones: its skeleton, and its unfoldings with and without merged colours.

use std::sync::OnceLock;

use super::{Model, Selection};
use crate::front::Question;
use crate::front::net::Net;
use crate::front::net::coloured::{ColouredNet, Halt, Skeleton, unfolded};
use crate::front::source::Diagnostic;
use crate::model::{Fairness, Query};

pub struct Coloured {
    net: ColouredNet,
    skeleton: Skeleton,
    merged_net: Option<ColouredNet>,
    merged: OnceLock<Result<Model, Halt>>,
    /// One network, first with the coloured names only, which are quick to index.
    unfolded: OnceLock<Result<[Model; 2], Halt>>,
}

/// An unfolding of a coloured net.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Merged,
    Unfolded,
    /// The same, for properties that name colours.
    WithColourNames,
}

fn model(net: Net) -> Model {
    Model::of_net(net, &Selection::default()).expect("nothing is selected")
}

/// The model, unless it was stopped: another try may have more time.
fn kept<T>(cell: &OnceLock<Result<T, Halt>>, build: impl FnOnce() -> Result<T, Halt>) -> Result<&T, Halt> {
    let built = match cell.get() {
        Some(built) => built,
        None => match build() {
            Err(Halt::Stopped) => return Err(Halt::Stopped),
            built => cell.get_or_init(|| built),
        },
    };
    built.as_ref().map_err(|&halt| halt)
}

impl Model {
    /// The model of a coloured net has the skeleton's names and network.
    pub(super) fn of_coloured(net: ColouredNet, named: Net, selection: &Selection) -> Result<Self, Diagnostic> {
        let (skeleton, plain) = Skeleton::new(&net, named);
        let (merged, unfolded) = <_>::default();
        let coloured = Coloured { merged_net: net.merged(), net, skeleton, merged, unfolded };
        Ok(Self { coloured: Some(Box::new(coloured)), ..Self::of_net(plain, selection)? })
    }

    pub fn is_coloured(&self) -> bool {
        self.coloured.is_some()
    }

    /// The model whose network has this one's states: itself, or the unfolding of a coloured net.
    pub fn unfolded(&self) -> Result<&Self, Diagnostic> {
        self.view(View::WithColourNames, &|| true).map_err(|halt| Diagnostic::error(halt.to_string()))
    }

    /// The model in which to follow a typed trace. Only merged colours have a `~` in their names.
    pub fn for_trace(&self, trace: &str) -> Result<&Self, Diagnostic> {
        let names_interval = |word: &str| word.rsplit_once('~').is_some_and(|(before, _)| before.contains('.'));
        if self.can_merge() && trace.split_whitespace().any(names_interval) {
            return self.view(View::Merged, &|| true).map_err(|halt| Diagnostic::error(halt.to_string()));
        }
        self.unfolded()
    }

    pub fn can_merge(&self) -> bool {
        self.coloured.as_ref().is_some_and(|coloured| coloured.merged_net.is_some())
    }

    /// An upper limit on the transitions of the unfolding.
    pub fn bindings(&self) -> f64 {
        self.coloured.as_ref().map_or(0.0, |coloured| coloured.net.bindings())
    }

    /// A model without colours is its own view. `proceed` is asked whether to go on unfolding.
    pub fn view(&self, view: View, proceed: &dyn Fn() -> bool) -> Result<&Self, Halt> {
        let (Some(coloured), Some(named)) = (&self.coloured, &self.net) else { return Ok(self) };
        match (view, &coloured.merged_net) {
            (View::Merged, Some(net)) => kept(&coloured.merged, || unfolded(net, named, proceed).map(model)),
            _ => {
                let both = kept(&coloured.unfolded, || {
                    let net = unfolded(&coloured.net, named, proceed)?;
                    Ok([model(net.clone()), model(Net { hides_own_names: false, ..net })])
                })?;
                Ok(&both[usize::from(view == View::WithColourNames)])
            }
        }
    }

    /// A question of any view as one of the skeleton, unless it names colours.
    pub fn folded(&self, question: &Question) -> Option<Question> {
        if std::sync::Arc::ptr_eq(&question.network, &self.network) {
            return Some(question.clone());
        }
        self.restated(question).ok().filter(|folded| folded.warnings.is_empty())
    }

    /// A question of another view as one of this model.
    pub fn restated(&self, question: &Question) -> Result<Question, Diagnostic> {
        let own = self.rebuild(&question.name, &question.text, &question.declarations, true)?;
        // The contest's formulas have no text of their own to watch.
        let watched = if question.watched.is_empty() { Vec::new() } else { own.watched };
        let Question { family, text, meaning, .. } = question.clone();
        Ok(Question { family, text, meaning, watched, ..own })
    }

    /// A question of the skeleton, changed so that a proof that no run fits it is one for the coloured net.
    pub fn relaxed(&self, folded: &Question) -> Option<Question> {
        let query = self.coloured.as_ref()?.skeleton.relaxed(&folded.query)?;
        Some(Question { query, opening: None, ..folded.clone() })
    }
}

/// Whether merging colours keeps the answer. Fairness and FSP's own properties tell the bindings apart.
pub fn is_colour_blind(query: &Query) -> bool {
    match query {
        Query::Ltl(query) => query.fairness == Fairness::None && !query.fair_choice && !query.after_first_step,
        Query::Progress(_) => false,
        _ => {
            query.scenarios().iter().filter_map(|one| one.lasso.as_ref()).all(|lasso| lasso.fairness == Fairness::None)
        }
    }
}
