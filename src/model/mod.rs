//! What every front end produces and every engine reads: a network, and queries about its runs.

mod automaton;
mod condition;
mod data;
mod event;
mod feature;
mod ids;
mod leaving;
mod marking;
mod network;
mod product;
mod query;
mod restate;
mod simplify;
mod synchronise;
mod table;
mod temporal;
pub mod trace;
mod validation;
mod valuations;

pub use automaton::{Automaton, Copies, LocalArc, Role};
pub use condition::{Condition, Linear, Valuation, merge_terms};
pub use data::{Channel, Contents, Variable};
pub use event::{Effect, Event, Transfer};
pub use feature::Feature;
pub(crate) use ids::index_type;
pub use ids::{AutomatonId, EventId, EventSet, PlaceId, StateId};
pub use marking::{Marking, Move, Step};
pub use network::{Counter, Network, Parameter, Participant, Place};
pub use product::{Product, product};
pub use query::{Bound, Check, Fairness, Interval, Lasso, Query, Scenario};
pub use restate::Restatement;
pub use simplify::Start;
pub use synchronise::{Exit, Synchroniser};
pub use table::Table;
pub use temporal::{Ctl, Ltl, LtlQuery, Paths, Progress};
pub use valuations::Valuations;
