//! Many models by several engines and solvers: the plan, the child processes, and the results file.

mod child;
mod csv_file;
mod digest;
mod expected;
mod instance;
mod manifest;
mod page;
mod plan;
mod results;
mod row;
mod sink;
mod sources;
mod summary;
mod values;

pub use child::{Launcher, mebibytes, write_rows};
pub use digest::digest;
pub use instance::Choices;
pub use plan::{Batch, Request, Run, Shard, Tool};
pub use results::{merge, read_results};
pub use row::{Column, Row};
pub use sink::{Output, Sink};
