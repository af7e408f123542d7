//! Soundness, liveness, quasi-liveness and stable places. Each speaks of every event or place, so it is
//! taken apart into few questions for the other strategies, after walks and reductions have done the bulk.

mod coverage;
mod inquiry;
mod liveness;
mod quasi_liveness;
mod reduction;
mod soundness;
mod structure;
mod walks;

use itertools::Itertools;

use inquiry::Inquiry;

use crate::engine::{Context, Evidence, Fit, Strategy};
use crate::model::trace::Witness;
use crate::model::{Check, Feature, Global, Query};

/// A note lists at most so many names.
const MOST_NAMED: usize = 12;

pub struct GlobalProperties;

struct Finding {
    holds: bool,
    evidence: Evidence,
    run: Option<Witness>,
    note: String,
}

impl Finding {
    fn proved(holds: bool, note: String) -> Self {
        Self { holds, evidence: Evidence::Exhaustive, run: None, note }
    }
}

impl Strategy for GlobalProperties {
    fn name(&self) -> &'static str {
        "the analysis of global properties"
    }

    fn takes(&self, check: &Check) -> Fit {
        match check.query {
            Query::Global(_) if check.network.has_parameters() => {
                Fit::Lacks("this property is decided only for a model with one initial state".into())
            }
            Query::Global(_) => Fit::Yes,
            _ => Fit::No,
        }
    }

    fn takes_global_properties(&self) -> bool {
        true
    }

    /// Reductions and structure theory are kept to plain nets, and each sub-question goes to those that support it.
    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Guards | Feature::Transfers | Feature::Actions => true,
            Feature::Parameters => false,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        for &index in checks {
            let Check { network, query: Query::Global(property) } = context.ledger.check(index) else { continue };
            let inquiry = &mut Inquiry::new(context);
            let finding = match property {
                Global::QuasiLive(actions) => quasi_liveness::decide(inquiry, network, actions),
                Global::Live(actions) => liveness::decide(inquiry, network, actions),
                Global::StablePlace(places) => quasi_liveness::stable_place(inquiry, network, places),
                Global::Sound { sink } => soundness::decide(inquiry, network, *sink),
            };
            match (finding, inquiry.cause.take()) {
                (Some(Finding { holds, evidence, run, note }), _) => {
                    context.ledger.concluded(index, holds, evidence, run, note, inquiry.work);
                }
                (None, Some(cause)) => context.ledger.remark(index, cause, inquiry.work),
                (None, None) => {}
            }
        }
    }
}

/// "`a`, `b` and 3 more".
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(MOST_NAMED).map(|name| format!("`{name}`")).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
