//! Linear programs over floating-point numbers. Only this folder needs the feature `highs`.

#[cfg(not(feature = "highs"))]
mod absent;
#[cfg(feature = "highs")]
mod highs;
mod types;
#[cfg(feature = "highs")]
mod warm;

#[cfg(not(feature = "highs"))]
pub use absent::Lp;
pub use types::{LpColumn, LpRow, LpStatus};
#[cfg(feature = "highs")]
pub use warm::Lp;
