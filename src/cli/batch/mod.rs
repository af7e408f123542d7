//! Many models by several engines: the plan, the child processes, and the results file.

mod case;
mod child;
mod expected;
mod manifest;
pub mod page;
mod plan;
mod results;
mod sheet;
mod summary;

pub use case::{Case, Choices, Kind, definition};
pub use child::Launcher;
pub use plan::{Plan, Run, Shard};
pub use results::{Column, Row, header, merge, read_results};
pub use summary::Summary;
