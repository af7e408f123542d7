//! Many models by several engines: the plan, the child processes, and the results file.

mod child;
mod csv_file;
mod expected;
mod instance;
mod manifest;
pub mod page;
mod plan;
mod results;
mod summary;

pub use child::{Launcher, write_rows};
pub use instance::{Choices, Kind, definition};
pub use plan::{Batch, Run, Shard};
pub use results::{Column, Row, header, merge, read_results};
pub use summary::Summary;
